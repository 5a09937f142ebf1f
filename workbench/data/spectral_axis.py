"""The feature axis, for whatever treats a sample as a curve: its order, its gaps, and new axes."""

from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.data.table import Table

GAP = 3.5  # times the spacing nearby
MOST_RESAMPLED_CELLS = 100_000_000
_ROUNDING = 1e-6  # of a step: points that are closer are the same


def cube_coordinates(table: Table) -> list[str]:
    """Return the axes of a cube that ``unfold`` laid along the features."""
    return [
        str(name)
        for name, coord in table.labels.coords.items()
        if coord.dims == ("feature",) and "unfolded" in coord.attrs
    ]


def unbroken_runs(table: Table) -> list[Array]:
    """Return the features' positions in axis order, split where a range has been cut out.

    Features with names, not numbers, make one run in the order that they stand in.
    """
    if len(axes := cube_coordinates(table)) > 1:
        raise ValueError(
            f"These features were unfolded from {quoted(axes)}, so a sample is not one curve. "
            "Unfold along one axis to smooth it or to take its baseline."
        )
    order = np.arange(len(table.features))
    if table.features.dtype.kind not in "fiu" or len(order) < 3:
        return [order]
    axis = table.features.to_numpy(float)
    if not table.features.is_monotonic_decreasing:
        order = np.argsort(axis)
    return np.split(order, axis_gaps(axis[order]))


def axis_gaps(positions: Array) -> list[int]:
    """Return the places on an ordered axis before which a range has been cut out.

    Each step is compared with those nearby, so the spacing may drift, as it does from nm to cm⁻¹.
    Where the steps scatter anyway, as in a list of peaks, a gap must be longer in proportion.
    """
    steps = np.abs(np.diff(positions)).clip(np.finfo(np.float32).tiny)
    if steps.max() <= GAP * steps.min():
        return []
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 3, mode="reflect"), 7)
    ratios = steps / np.median(nearby, axis=1)
    scatter = np.quantile(np.maximum(ratios, 1 / ratios), 0.8, method="lower")
    return (1 + np.flatnonzero(ratios > GAP * scatter)).tolist()


def checked_axis(axis: Any) -> float | Array:
    """Return a user's new axis: its points, or one number for their spacing."""
    try:
        points = np.asarray(axis["feature"] if isinstance(axis, xr.Dataset) else axis, float)
    except (TypeError, ValueError, KeyError):
        points = np.array(np.nan)
    if points.ndim == 0 and 0 < points < np.inf:
        return points.item()
    if points.ndim != 1 or len(np.unique(points[np.isfinite(points)])) < max(len(points), 2):
        raise ValueError(
            "axis must be two or more different numbers, such as np.arange(400, 700, 2), or one "
            f"positive number for their spacing; not {str(axis)[:60]}."
        )
    return points


def even_axis(low: float, high: float, spacing: float, rows: int, *, beyond: bool) -> Array:
    """Return the multiples of ``spacing`` between two ends, or the bins that cover those ends."""
    margin = 0.5 if beyond else _ROUNDING
    first, last = np.ceil(low / spacing - margin), np.floor(high / spacing + margin)
    check_resampled_size(rows, last - first + 1)
    if last <= first:
        raise ValueError(
            f"A spacing of {spacing:g} leaves fewer than two points from {low:g} to {high:g}."
        )
    return np.round(np.arange(first, last + 1) * spacing, 12 - int(np.log10(spacing)))


def check_resampled_size(rows: int, points: float) -> None:
    """Refuse a new axis that is too fine, before its memory is taken."""
    if rows * points > MOST_RESAMPLED_CELLS:
        raise ValueError(
            f"{rows:,} spectra of {points:,.0f} points are more than the limit of "
            f"{MOST_RESAMPLED_CELLS:,} cells. Choose a coarser axis."
        )


def resampling_weights(axis: Array, wanted: Array, method: str = "interpolate") -> Any:
    """Return the sparse matrix (wanted, axis) that moves a spectrum to another axis.

    A point that the spectrum does not reach has an empty row. Either axis may be in any order.
    """
    from scipy.sparse import csr_array  # slow to import

    old, new = np.argsort(axis, kind="stable"), np.argsort(wanted)
    weigh = _between_neighbours if method == "interpolate" else _into_bins
    rows, columns, shares = weigh(axis[old].astype(float), wanted[new].astype(float))
    if method == "bin":
        shares = shares / np.bincount(rows, shares)[rows]
    weights = csr_array((shares, (new[rows], old[columns])), shape=(len(wanted), len(axis)))
    weights.eliminate_zeros()  # or a missing neighbour would spoil a point that needs none
    return weights


def resampled(values: Array, weights: Any) -> Array:
    """Return spectra (n, p) on the new axis, NaN where they do not reach."""
    moved = np.ascontiguousarray(values @ weights.T)
    moved[:, np.diff(weights.indptr) == 0] = np.nan
    return moved


def _between_neighbours(axis: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """Linear interpolation, never past the ends or across a range that was cut out."""
    if len(axis) < 2:
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    right = np.searchsorted(axis, wanted).clip(1, len(axis) - 1)
    share = (wanted - axis[right - 1]) / np.diff(axis).clip(np.finfo(np.float32).tiny)[right - 1]
    on_a_point = np.minimum(np.abs(share), np.abs(share - 1)) < _ROUNDING
    share = np.where(on_a_point, share.round(), share)
    rows = np.flatnonzero(
        on_a_point | ((share > 0) & (share < 1) & ~np.isin(right, axis_gaps(axis)))
    )
    return (
        np.r_[rows, rows],
        np.r_[right[rows] - 1, right[rows]],
        np.r_[1 - share[rows], share[rows]],
    )


def _into_bins(axis: Array, centres: Array) -> tuple[Array, Array, Array]:
    """Bins meet halfway between their centres, and share a point that lies on their border."""
    above = np.append(np.diff(centres), centres[-1] - centres[-2]) / 2
    below = np.append(above[0], above[:-1])
    gaps = np.array(axis_gaps(centres), int)
    above[gaps - 1], below[gaps] = np.minimum(above, below)[[gaps - 1, gaps]]
    nudge = _ROUNDING * above.min()
    points = np.r_[axis - nudge, axis + nudge]
    rows = np.digitize(points, centres - below) - 1
    inside = (rows >= 0) & (points <= (centres + above)[rows])
    return rows[inside], np.flatnonzero(inside) % len(axis), np.full(inside.sum(), 0.5)
