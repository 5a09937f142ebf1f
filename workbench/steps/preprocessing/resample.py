"""Move spectra to another axis, by interpolation or in bins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.checks import one_of, quoted
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.spectral_axis import (
    check_resampled_size,
    checked_axis,
    cube_coordinates,
    even_axis,
    resampled,
    resampling_weights,
)
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Shared


def resample(ds: xr.Dataset, axis: Any, *, method: str = "interpolate") -> xr.Dataset:
    """Interpolate or bin spectra onto another axis, with their errors.

    Nothing is extrapolated: a new point is missing if it lies past the ends of the spectra, in a
    range that was cut out, or if it needs a missing cell. Labels of the old features are dropped.

    Parameters
    ----------
    ds
        Spectra with a numeric ``feature`` axis.
    axis
        The new points; another dataset, to take its points; or one number for their spacing.
    method
        ``"interpolate"`` draws a straight line between neighbours. ``"bin"`` takes the mean of
        the points nearest to each new one, which lowers the noise. ``"sum"`` adds them up, as in
        NMR bucketing. A point on the border of two bins counts half in each.

    Returns
    -------
    xarray.Dataset
        The spectra on the new axis. New points that share an old one have correlated errors.

    See Also
    --------
    read : Its ``axis=`` joins files that were measured on different axes.
    savgol

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.dataset([[1.0, 3, 5, 9]], sd=0.2, features=[400, 402, 404, 406])
    >>> binned = wb.resample(ds, [401, 405], method="bin")
    >>> binned["value"].values, binned["value_sd"].values.round(3)
    (array([[2., 7.]]), array([[0.141, 0.141]]))
    """
    one_of("method", method, ("interpolate", "bin", "sum"))
    return run(Resample(checked_axis(axis), method), ds)


@dataclass(frozen=True)
class Resample(Transform):
    call = "resample"
    title = "Resampling"
    takes_missing = True
    makes_features = True
    axis: Any
    method: str = "interpolate"

    def fit(self, table: Table) -> State:
        if table.features.dtype.kind not in "fiu" or len(cube_coordinates(table)) > 1:
            raise ValueError(
                "resample needs features along one numeric axis, such as wavelengths, not "
                f"{quoted(cube_coordinates(table) or table.features)}."
            )
        old, count, points = table.features.to_numpy(float), len(table.values), self.axis
        if np.ndim(points) == 0:
            beyond = self.method != "interpolate"
            points = even_axis(old.min(), old.max(), points, count, beyond=beyond)
            points = points[::-1] if old[0] > old[-1] else points
        check_resampled_size(count, len(points))
        return {"points": np.array(points, float)}

    def apply(self, table: Table, state: State) -> Table:
        old, points = table.features.to_numpy(float), state["points"]
        weights = resampling_weights(old, points, self.method)
        if not weights.nnz:
            raise ValueError(
                f"The new axis ({points.min():g} to {points.max():g}) misses the features "
                f"({old.min():g} to {old.max():g}). Check that both have the same units."
            )
        values, errors = resampled(table.values, weights), table.errors
        if errors is not None and errors.independent and np.bincount(weights.indices).max() == 1:
            errors = Errors.from_sd(np.sqrt(errors.sd**2 @ weights.power(2).T))
        elif errors is not None:
            errors = replace(errors.propagate([Shared(weights)]), shape=values.shape)
        about = table.labels["feature"].attrs
        about = {key: about[key] for key in ("long_name", "units") if key in about}
        labels = table.labels.drop_dims("feature").assign_coords(feature=("feature", points, about))
        return replace(table, values=values, errors=errors, labels=labels)
