"""A result's own samples and new ones, in one dataset for panels and figures."""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.labels import free_name
from workbench.data.layout import verify
from workbench.steps.validation.project import project
from workbench.views.points import check_view

FITTED, NEW = "fitted", "new"


def with_new(result: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Put new samples beside a result's own, to show both in one panel or figure.

    Parameters
    ----------
    result
        Any result with ``scores``.
    new
        Raw samples, or what ``project`` or ``predict`` made of them with this result.

    Returns
    -------
    xarray.Dataset
        All the samples, with the label ``set``: ``"fitted"`` or ``"new"``. If the two share any
        sample name, the new names begin with ``"new: "``. It is for showing: it has no record and
        no ``value_sd``, so do not give it to a step.

    See Also
    --------
    project, predict : Place the new samples alone.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.examples.load("wine")
    >>> view = wb.pca(wb.scale(wine.isel(sample=slice(0, None, 2))))
    >>> both = wb.with_new(view, wine.isel(sample=slice(1, None, 2)))
    >>> figure = wb.plot.scores(both, color="cultivar", marker="set")
    """
    check_view(result)
    if not isinstance(new, xr.Dataset) or "scores" not in new:
        new = project(result, new)
    verify(new)
    new = new if "sample" in new.dims else new.expand_dims("sample")
    if "loadings" in result and not result.variables["loadings"].equals(
        new.variables.get("loadings")
    ):
        raise ValueError(
            "The new samples were placed by another fit, so they have other axes. Give them raw."
        )
    names = result.get_index("sample"), new.get_index("sample")
    if names[1].isin(names[0]).any():
        names = names[0], pd.Index([f"{NEW}: {name}" for name in names[1]])
    own = [_shown(result), _shown(new)]
    joined = {
        name: _joined(name, own, list(map(len, names))) if "sample" in variable.dims else variable
        for name, variable in (own[1] | own[0]).items()
    }
    if "set" in joined:
        joined[free_name("set", joined)] = joined.pop("set")
    coords = {"sample": names[0].append(names[1])}
    coords["set"] = ("sample", np.repeat([FITTED, NEW], list(map(len, names))))
    coords |= {n: joined.pop(n) for n in list(joined) if n in result.coords or n in new.coords}
    return xr.Dataset(joined, coords, result.attrs)


def _shown(ds: xr.Dataset) -> dict[str, xr.Variable]:
    return {
        str(name): variable.to_base_variable()
        for name, variable in ds.variables.items()
        if name not in ("sample", "value_sd") and not str(name).startswith("_")
    }


def _joined(name: str, parts: list[dict[str, xr.Variable]], sizes: list[int]) -> xr.Variable:
    """Join a variable of the samples, with NaN for a part that lacks it."""
    first = next(part[name] for part in parts if name in part)
    pieces = [
        part[name].set_dims(first.sizes | {"sample": size})
        if name in part
        else first.isel(sample=[0] * size).where(False)
        for part, size in zip(parts, sizes, strict=True)
    ]
    if len({piece.dtype.kind in "OU" for piece in pieces}) > 1:
        pieces = [piece.astype(object) for piece in pieces]
    return xr.Variable(first.dims, xr.Variable.concat(pieces, "sample").data, first.attrs)
