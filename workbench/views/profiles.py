"""What a panel shows of each sample's row: the measurements, and any estimate of them."""

import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.measurements import measured_and_estimated
from workbench.data.history.record import is_recorded
from workbench.data.history.step import Estimate
from workbench.data.layout import CELLS, to_table
from workbench.steps.preprocessing.impute import Impute
from workbench.views.wording import axis_title

Curves = dict[str, Array]  # (n, p) each: ``value``, and perhaps ``value_sd`` and ``estimate``


def profiles_of(ds: xr.Dataset) -> tuple[Curves, str]:
    """Return the curves of every sample, and the title of their axis."""
    pair = measured_and_estimated(to_table(ds), Estimate | Impute) if is_recorded(ds) else None
    if pair is None:
        names = [name for name in ("value", "value_sd") if name in ds]
        return {name: ds[name].transpose(*CELLS).values for name in names}, axis_title(ds["value"])
    measured, estimated = pair
    curves = {"value": measured.values, "estimate": estimated.values}
    if measured.errors is not None:
        curves["value_sd"] = measured.sd
    return curves, axis_title(xr.DataArray(name="value", attrs=measured.attrs))
