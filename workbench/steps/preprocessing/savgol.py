"""Savitzky–Golay smoothing and derivatives."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.linalg
import xarray as xr
from scipy.sparse import csr_array

from workbench.data.arrays import Array, blocks
from workbench.data.checks import quoted, whole_number
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.spectral_axis import unbroken_runs
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Jacobian, Shared

_STRIP = 16  # features filtered by one product


def savgol(ds: xr.Dataset, window: int = 11, order: int = 2, *, derivative: int = 0) -> xr.Dataset:
    """Smooth or differentiate each spectrum by local polynomials.

    The values are those of ``scipy.signal.savgol_filter``: derivatives are per point, in the
    direction that the axis runs, and the ends come from the first and last window's polynomial.
    Where a range has been cut out of a numeric axis, each side is filtered by itself.

    Parameters
    ----------
    ds
        Spectra with no missing cells.
    window
        An odd number of points.
    order
        The polynomial's degree, below ``window``.
    derivative
        0 smooths; at most ``order``.

    Returns
    -------
    xarray.Dataset
        The filtered spectra. The errors are now correlated between neighbouring features.

    See Also
    --------
    baseline, snv

    References
    ----------
    A. Savitzky and M. J. E. Golay, *Anal. Chem.* 36 (1964) 1627–1639.

    Examples
    --------
    >>> import workbench as wb
    >>> parabola = wb.dataset([[1.0, 4, 9, 16, 25]])
    >>> wb.savgol(parabola, 3, derivative=1)["value"].values
    array([[ 2.,  4.,  6.,  8., 10.]])
    """
    window, order = whole_number("window", window), whole_number("order", order, least=0)
    derivative = whole_number("derivative", derivative, least=0)
    if window % 2 == 0:
        raise ValueError(f"window must be odd, such as {window + 1}, so that it has a centre.")
    if not derivative <= order < window:
        raise ValueError(
            f"derivative ≤ order < window must hold, not {derivative}, {order}, {window}."
        )
    return run(SavitzkyGolay(window, order, derivative), ds)


@dataclass(frozen=True)
class SavitzkyGolay(Transform):
    call = "savgol"
    title = "Savitzky–Golay filter"
    choices = (
        Choice("filter", "smooth", "Smooth", {"derivative": 0}, 0),
        Choice("filter", "first derivative", "1st derivative", {"derivative": 1}, 1),
        Choice("filter", "second derivative", "2nd derivative", {"derivative": 2}, 2),
    )
    window: int
    order: int
    derivative: int

    @property
    def keeps_units(self) -> bool:  # type: ignore[override]
        return self.derivative == 0

    def fit(self, table: Table) -> State:
        runs = unbroken_runs(table)
        if len(shortest := min(runs, key=len)) < self.window:
            raise ValueError(
                f"window={self.window} is longer than the unbroken run of {len(shortest)} features "
                f"({quoted(table.features[shortest])}). Shorten it, or drop those features."
            )
        return {"runs": runs}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        stencils, half = _stencils(self.window, self.order, self.derivative), self.window // 2
        order = np.concatenate(state["runs"])
        in_order = (np.diff(order) == 1).all()
        given = table.values if in_order else table.values[:, order]
        # All rows are filtered as one long signal. The ends of each run are then put right.
        values, start = _correlated(given.ravel(), stencils[half]).reshape(given.shape), 0
        for end in np.cumsum([len(features) for features in state["runs"]]):
            values[:, start : start + half] = given[:, start:][:, : self.window] @ stencils[:half].T
            values[:, end - half : end] = given[:, end - self.window : end] @ stencils[half + 1 :].T
            start = end
        values = values if in_order else values[:, np.argsort(order)]
        return values, [Shared(_matrix(state["runs"], stencils))] if table.errors else []


@lru_cache(maxsize=8)
def _stencils(window: int, order: int, derivative: int) -> Array:
    """Return the weights that give the fit's derivative at each place in a window."""
    half = max(window // 2, 1)
    places, degrees = (np.arange(window) - window // 2) / half, np.arange(order + 1)
    factors = [math.perm(degree, derivative) for degree in degrees]
    slopes = places[:, None] ** np.maximum(degrees - derivative, 0) * factors
    return slopes @ np.linalg.pinv(places[:, None] ** degrees) / half**derivative


def _correlated(signal: Array, weights: Array) -> Array:
    """Return the weighted sum around each point, but for half a window at either end.

    Products with a small band matrix take half the time of scipy's convolution.
    """
    band = scipy.linalg.convolution_matrix(weights, _STRIP)
    width, half = -(-len(band) // _STRIP) * _STRIP, len(weights) // 2
    sums, count = np.empty(len(signal)), max(len(signal) // width - 2, 0)
    for rows in blocks(count, width, 2**16):
        for start in range(0, width, _STRIP):
            given = signal[start:][: count * width].reshape(count, width)[rows, : len(band)]
            out = sums[start + half :][: count * width].reshape(count, width)[rows, :_STRIP]
            np.matmul(given, band, out=out)
    sums[count * width + half : len(sums) - half] = np.correlate(signal[count * width :], weights)
    return sums


def _matrix(runs: list[Array], stencils: Array) -> csr_array:
    """Return the filter as a sparse matrix, which carries the errors."""
    window, width = len(stencils), sum(map(len, runs))
    weights, columns = np.empty((width, window)), np.empty((width, window), np.int32)
    for features in runs:
        places = np.arange(len(features))
        starts = np.clip(places - window // 2, 0, len(features) - window)
        weights[features] = stencils[places - starts]
        columns[features] = features[starts[:, None] + np.arange(window)]
    row_starts = window * np.arange(width + 1)
    return csr_array((weights.ravel(), columns.ravel(), row_starts), shape=(width, width))
