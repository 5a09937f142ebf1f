"""Centre and scale each feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of, quoted, require_errors
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.layout import to_table
from workbench.data.table import Table
from workbench.data.uncertainty.declaring import per_cell
from workbench.data.uncertainty.linear_maps import Diagonal, Jacobian


def center(ds: xr.Dataset) -> xr.Dataset:
    """Subtract each feature's plain mean. The errors stay as they are.

    Centring before ``mlpca`` is not an intercept, because bad cells spoil the mean: use
    ``mlpca(..., intercept="column")``.

    Parameters
    ----------
    ds
        Any dataset. Missing cells stay missing.

    Returns
    -------
    xarray.Dataset
        Values whose mean is 0 in each feature.

    See Also
    --------
    scale

    Examples
    --------
    >>> import workbench as wb
    >>> wb.center(wb.dataset([[1.0], [3.0]]))["value"].values.ravel()
    array([-1.,  1.])
    """
    return run(Center(), ds)


def scale(ds: xr.Dataset, method: str = "auto") -> xr.Dataset:
    """Centre each feature and divide it by its spread, or divide it by its usual error.

    Parameters
    ----------
    ds
        Any dataset. Missing cells stay missing. Centring makes a constant feature 0.
    method
        ``"auto"`` divides by the standard deviation (n − 1), ``"pareto"`` by its square root,
        and ``"range"`` by the range. ``"error"`` divides by the median of the feature's
        ``value_sd`` and does not centre, so a trace element counts as much as a major one that is
        measured equally well. The errors are divided likewise.

    Returns
    -------
    xarray.Dataset
        The scaled values, with their errors.

    See Also
    --------
    center, normalize

    Examples
    --------
    >>> import workbench as wb
    >>> wb.scale(wb.dataset([[10.0], [20.0], [30.0]]))["value"].values.ravel()
    array([-1.,  0.,  1.])
    >>> wb.scale(wb.dataset([[500.0, 0.2]], sd=[50.0, 0.01]), "error")["value"].values
    array([[10., 20.]])
    """
    return run(Scaling(one_of("method", method, ("auto", "pareto", "range", "error"))), ds)


def convert_units(ds: xr.Dataset, factor: Any, *, units: str | None = None) -> xr.Dataset:
    """Multiply the values and their errors by a factor, as from mg/L to µg/L.

    Parameters
    ----------
    ds
        Any dataset. Missing cells stay missing.
    factor
        One number, or one for each feature; a dict or Series goes by name.
    units
        The new units, for the axes of figures.

    Returns
    -------
    xarray.Dataset
        The data in the new units.

    See Also
    --------
    scale, normalize

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.convert_units(wb.dataset([[0.5, 2.0]], sd=0.1), 1000, units="µg/L")
    >>> ds["value"].values, ds["value_sd"].values
    (array([[ 500., 2000.]]), array([[100., 100.]]))
    """
    table = to_table(ds)
    factors = per_cell(table.take(slice(1)), factor, "factor")[0]
    if (bad := ~np.isfinite(factors) | (factors == 0)).any():
        raise ValueError(f"The factor is 0 or not a number for {quoted(table.features[bad])}.")
    alike = (factors == factors[0]).all()
    return run(ConvertUnits(float(factors[0]) if alike else factors, units), table)


@dataclass(frozen=True)
class ConvertUnits(Transform):
    call = "convert_units"
    takes_missing = True
    factor: Any
    units: str | None

    def fit(self, table: Table) -> State:
        whole = (table.whole or [table])[0].features
        return {"factors": np.broadcast_to(self.factor, len(whole))[whole.isin(table.features)]}

    def apply(self, table: Table, state: State) -> Table:
        attrs = {key: value for key, value in table.attrs.items() if key != "units"}
        return replace(
            super().apply(table, state), attrs=attrs | ({"units": self.units} if self.units else {})
        )

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        return table.values * state["factors"], [Diagonal(state["factors"][None])]


def _mean(values: Array) -> Array:
    # Measured from one of its own values, a constant feature has exactly that mean.
    anchor = np.nanmax(values, axis=0)
    return anchor + np.nanmean(values - anchor, axis=0)


def _median_sd(table: Table) -> Array:
    require_errors(table, 'scale(ds, "error")')
    sd = table.sd
    if (exact := ~(sd > 0).any(axis=0)).any():
        raise ValueError(
            f"The sd is 0 throughout {quoted(table.features[exact])}, so there is no error to "
            "divide by. Drop it, or give it one with wb.with_errors(ds, ..., only_zeros=True)."
        )
    return np.nanmedian(np.where(sd > 0, sd, np.nan), axis=0)


@dataclass(frozen=True)
class Center(Transform):
    call = "center"
    title = "Centring"
    takes_missing = keeps_units = True

    def fit(self, table: Table) -> State:
        return {"mean": _mean(table.values)}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        return table.values - state["mean"], []


@dataclass(frozen=True)
class Scaling(Transform):
    call = "scale"
    title = "Scaling"
    choices = (
        Choice("scaling", "auto", "Autoscale", {"method": "auto"}, 0),
        Choice("scaling", "pareto", "Pareto", {"method": "pareto"}, 1),
        Choice("scaling", "range", "Range", {"method": "range"}, 2),
        Choice("scaling", "error", "By median error", {"method": "error"}, 3),
    )
    takes_missing = True
    method: str

    def fit(self, table: Table) -> State:
        if self.method == "error":
            return {"mean": np.zeros(len(table.features)), "spread": _median_sd(table)}
        values, mean = table.values, _mean(table.values)
        extent = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
        if self.method == "range":
            spread = extent
        else:
            freedom = np.maximum(np.isfinite(values).sum(axis=0) - 1, 1)
            sd = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / freedom)
            spread = sd if self.method == "auto" else np.sqrt(sd)
        # Scaling must not blow up the rounding in a feature that is constant.
        varies = extent > 64 * np.finfo(float).eps * np.abs(mean)
        return {"mean": mean, "spread": np.where(varies, spread, np.where(mean, np.abs(mean), 1.0))}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        spread = state["spread"]
        return (table.values - state["mean"]) / spread, [Diagonal(1 / spread[None])]
