"""Centre and scale each feature."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.data.history.record import State
from workbench.data.history.step import Transform, run
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Diagonal, Jacobian


def center(ds: xr.Dataset) -> xr.Dataset:
    """Subtract each feature's plain mean. The errors stay as they are.

    Centring before ``mlpca`` is not an intercept, because bad cells spoil the mean: use
    ``mlpca(..., intercept="column")``.
    """
    return run(Center(), ds)


def scale(ds: xr.Dataset, method: str = "auto") -> xr.Dataset:
    """Centre each feature and divide it by its spread.

    Parameters
    ----------
    ds
        Any dataset. Missing cells stay missing, and a constant feature becomes 0.
    method
        ``"auto"`` divides by the standard deviation (n − 1), ``"pareto"`` by its square root,
        and ``"range"`` by the range. The errors are divided likewise.
    """
    return run(Scale(one_of("method", method, ("auto", "pareto", "range"))), ds)


def _mean(values: Array) -> Array:
    # Measured from one of its own values, a constant feature has exactly that mean.
    anchor = np.nanmax(values, axis=0)
    return anchor + np.nanmean(values - anchor, axis=0)


@dataclass(frozen=True)
class Center(Transform):
    call = "center"
    takes_missing = keeps_units = True

    def fit(self, table: Table) -> State:
        return {"mean": _mean(table.values)}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        return table.values - state["mean"], []


@dataclass(frozen=True)
class Scale(Transform):
    call = "scale"
    takes_missing = True
    method: str

    def fit(self, table: Table) -> State:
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
