"""Savitzky–Golay smoothing and derivatives."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from workbench.data.arrays import Array
from workbench.data.checks import quoted, whole_number
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.spectral_axis import unbroken_runs
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Jacobian, Shared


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
        width, half = table.values.shape[1], self.window // 2
        weights = np.empty((width, self.window))
        columns = np.empty((width, self.window), np.int32)
        stencils = self._stencils()
        for features in state["runs"]:
            places = np.arange(len(features))
            starts = np.clip(places - half, 0, len(features) - self.window)
            weights[features] = stencils[places - starts]
            columns[features] = features[starts[:, None] + np.arange(self.window)]
        row_starts = self.window * np.arange(width + 1)
        matrix = csr_array((weights.ravel(), columns.ravel(), row_starts), shape=(width, width))
        return Shared(matrix).of_rows(table.values), [Shared(matrix)]

    def _stencils(self) -> Array:
        """Return the weights that give the fit's derivative at each place in a window."""
        half = max(self.window // 2, 1)
        places, degrees = (
            (np.arange(self.window) - self.window // 2) / half,
            np.arange(self.order + 1),
        )
        factors = [math.perm(degree, self.derivative) for degree in degrees]
        slopes = places[:, None] ** np.maximum(degrees - self.derivative, 0) * factors
        return slopes @ np.linalg.pinv(places[:, None] ** degrees) / half**self.derivative
