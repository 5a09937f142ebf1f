"""The order and the gaps of the feature axis, for whatever treats a sample as a curve."""

import numpy as np

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.data.table import Table

GAP = 3.5  # times the spacing nearby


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
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 3, mode="reflect"), 7)
    ratios = steps / np.median(nearby, axis=1)
    scatter = np.quantile(np.maximum(ratios, 1 / ratios), 0.8, method="lower")
    return (1 + np.flatnonzero(ratios > GAP * scatter)).tolist()
