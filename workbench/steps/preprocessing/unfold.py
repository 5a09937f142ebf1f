"""Turn an image or a cube into a table, and a result back into maps and landscapes.

Each axis of the cube becomes a plain coordinate along ``sample`` or ``feature``. Its attribute
``unfolded`` remembers the whole axis, so cells return to their places after any selection.
"""

import json
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.build import labelled
from workbench.data.checks import quoted
from workbench.data.history.record import is_recorded
from workbench.data.labels import free_name
from workbench.data.layout import CELLS, VIEW_RESULTS
from workbench.data.lazy import rows_in_a_block, with_numbers

MARK = "unfolded"


class Axis(NamedTuple):
    """An axis of the cube, and where each sample or feature lies along it."""

    name: Hashable  # of its coordinate in the table
    dim: str
    order: int
    ticks: xr.DataArray  # the whole axis
    numbered: bool  # the cube had no coordinate for it, as with pixels
    places: np.ndarray


def unfold(
    cube: xr.DataArray | xr.Dataset,
    features: str | Sequence[str] | None = None,
    *,
    sd: Any = None,
) -> xr.Dataset:
    """Lay out a hyperspectral image, an EEM cube or any labelled array as samples by features.

    Parameters
    ----------
    cube
        A DataArray; or a Dataset, of which ``value`` or else the variable with the most dimensions
        is taken, with ``value_sd`` if it has one. NaN masks a pixel or a scatter region.
    features
        The dimensions that make up one sample's measurement; the others count the samples. By
        default all but ``sample`` if there is such a dimension, and otherwise the last.
    sd
        Standard uncertainties: one number, or an array that broadcasts to the cube.

    Returns
    -------
    xarray.Dataset
        A dataset for any method, with the cube's axes and coordinates as labels. A cube that Dask
        holds stays lazy. A method then loads at most 16 million cells, of random samples.

    See Also
    --------
    refold : The way back.

    Examples
    --------
    >>> import workbench as wb
    >>> image = wb.unfold(wb.examples.load("indian_pines"))
    >>> image["value"].shape
    (21025, 100)
    """
    values, extras = _measurement(cube)
    stated = extras.pop("value_sd", None)
    sd = stated if sd is None else sd
    inner = _feature_dims(values, features)
    groups = {"sample": [dim for dim in values.dims if dim not in inner], "feature": inner}

    def flat(variable: xr.Variable) -> xr.Variable:
        touched = {new: old for new, old in groups.items() if set(old) & set(variable.dims)}
        leading = {dim: values.sizes[dim] for old in touched.values() for dim in old}
        rest = {dim: size for dim, size in variable.sizes.items() if dim not in leading}
        shape = [np.prod([leading[dim] for dim in old]) for old in touched.values()]
        is_lazy = variable.chunks is not None and len(touched) == 2
        plain = xr.Variable(variable.dims, variable.data if is_lazy else variable.values)
        plain = plain.set_dims(leading | rest)
        if is_lazy:  # blocks of whole lines stay blocks of the table
            lines = rows_in_a_block(plain.size // plain.shape[0])
            plain = plain.chunk(dict.fromkeys(plain.dims, -1) | {plain.dims[0]: lines})
        data = plain.data.reshape(*shape, *rest.values())
        return xr.Variable((*touched, *rest), data, variable.attrs)

    coords: dict[Hashable, xr.Variable] = {}
    for new, old in groups.items():
        for dim in old:
            label = new if len(old) == 1 else free_name(dim, coords)
            coords[label] = flat(_marked(values, dim, shared=len(old) > 1))
    for name, coord in values.coords.items():
        if name not in values.dims and coord.ndim:
            coords[free_name(name, coords)] = flat(coord.variable)
    table = xr.DataArray(flat(values.variable), coords)
    if values.name not in (None, "value"):
        table.attrs.setdefault("long_name", str(values.name))
    if table.chunks is None:
        ds = labelled(table, sd=None if sd is None else flat(_spread(sd, values)).values)
    else:  # its cells are checked as they are loaded
        ds = with_numbers(table.astype(float).to_dataset(name="value"))
        if sd is not None:
            ds["value_sd"] = flat(_spread(sd, values).chunk()).astype(float)
    for name, variable in extras.items():
        ds[name if variable.dims == (name,) else free_name(name, ds.variables)] = flat(variable)
    return ds


def _measurement(cube: Any) -> tuple[xr.DataArray, dict[Hashable, xr.Variable]]:
    """Return the measured array, and whatever else the cube holds."""
    if not isinstance(cube, xr.Dataset):
        return cube if isinstance(cube, xr.DataArray) else xr.DataArray(cube), {}
    if is_recorded(cube):
        raise ValueError("This dataset is a table already, so there is nothing to unfold.")
    most = max((array.ndim for array in cube.data_vars.values()), default=0)
    names = ["value"] if "value" in cube else [n for n in cube.data_vars if cube[n].ndim == most]
    if len(names) != 1:
        raise ValueError(
            f"Say which variable to unfold, as in wb.unfold(cube[name]), of {quoted(names)}."
        )
    values = cube[names[0]]
    # What varies with fewer of the cube's axes, such as a class map, is a label.
    labels = [n for n in cube.data_vars if set(cube[n].dims) < set(values.dims) and n != "value_sd"]
    values = values.assign_coords({name: cube.variables[name] for name in labels})
    taken = {names[0], *values.coords}
    return values, {name: v for name, v in cube.variables.items() if name not in taken}


def _feature_dims(values: xr.DataArray, features: str | Sequence[str] | None) -> list[Hashable]:
    dims = list(values.dims)
    if features is None:
        wanted = [dim for dim in dims if dim != "sample"] if "sample" in dims else dims[-1:]
    else:
        wanted = list(np.atleast_1d(np.asarray(features, object)))
    if not set() < set(wanted) < set(dims) or len(set(wanted)) < len(wanted):
        raise ValueError(
            f"features must name some of the dimensions {quoted(dims, len(dims))} and leave at "
            f"least one for the samples, not {features!r}. For a single measurement, add one with "
            'cube.expand_dims("sample").'
        )
    return wanted


def _marked(values: xr.DataArray, dim: Hashable, *, shared: bool) -> xr.Variable:
    """Return an axis's coordinate, with all that ``refold`` needs to restore it."""
    axis = values[dim]
    memo: dict[str, Any] = {"dim": str(dim), "order": values.dims.index(dim)}
    if dim not in values.coords:
        memo["size"] = axis.size
    elif not (index := values.get_index(dim)).is_unique and shared:
        repeated = quoted(index[index.duplicated()].unique())
        raise ValueError(f'The axis "{dim}" repeats {repeated}. Give each position its own label.')
    elif shared:
        ticks = axis.values.astype(str) if axis.dtype.kind == "O" else axis.values
        axis = xr.DataArray(ticks, dims=[dim], attrs=axis.attrs)
        listed = ticks.astype(np.int64) if ticks.dtype.kind in "mM" else ticks
        memo |= {"ticks": listed.tolist(), "dtype": ticks.dtype.str}
    named = {} if dim in CELLS else {"long_name": str(dim)}
    return xr.Variable([dim], axis.values, named | axis.attrs | {MARK: json.dumps(memo)})


def _spread(sd: Any, values: xr.DataArray) -> xr.Variable:
    """Give each cell of the cube its sd."""
    try:
        if isinstance(sd, xr.DataArray):
            sd = xr.align(
                values, sd.reindex_like(values) if _covers(sd, values) else sd, join="exact"
            )[1]
            sd = sd.variable
        if isinstance(sd, xr.Variable):
            return sd.set_dims(values.sizes)
        if np.ndim(sd) == 1 and values.shape.count(len(sd)) > 1:
            raise ValueError(f"more than one axis has the length {len(sd)}")
        return xr.Variable(values.dims, np.broadcast_to(sd, values.shape))
    except ValueError as cause:
        raise ValueError(
            f"sd does not fit the cube {dict(values.sizes)}: {cause}. Give one number, or a "
            "DataArray on the cube's own axes."
        ) from None


def _covers(sd: xr.DataArray, values: xr.DataArray) -> bool:
    shared = set(sd.indexes) & set(values.indexes)
    return all(values.indexes[dim].isin(sd.indexes[dim]).all() for dim in shared)


def cube_axes(data: xr.Dataset | xr.DataArray, along: str) -> list[Axis]:
    """Return the axes that were unfolded into ``"sample"`` or ``"feature"``, in order."""
    axes = []
    for name, coord in data.coords.items():
        if coord.dims != (along,) or MARK not in coord.attrs:
            continue
        memo, own = json.loads(coord.attrs[MARK]), coord.values
        if "ticks" in memo:
            ticks = np.array(memo["ticks"], memo["dtype"])
        else:
            ticks = np.arange(memo["size"]) if "size" in memo else own
        places = np.arange(len(own)) if ticks is own else pd.Index(ticks).get_indexer(own)
        if (places < 0).any():  # the user has relabelled the axis, say from pixels to µm
            ticks, places = np.unique(own, return_inverse=True)
            memo.pop("size", None)
        attrs = {key: value for key, value in coord.attrs.items() if key != MARK}
        if attrs.get("long_name") == memo["dim"]:
            del attrs["long_name"]
        whole = xr.DataArray(ticks, dims=memo["dim"], name=memo["dim"], attrs=attrs)
        axes.append(Axis(name, memo["dim"], memo["order"], whole, "size" in memo, places))
    return sorted(axes, key=lambda axis: axis.order)


def refold(array: xr.DataArray) -> xr.DataArray:
    """Give a variable of an unfolded dataset the axes of its cube.

    Parameters
    ----------
    array
        Any variable along ``sample`` or ``feature``. ``result["scores"]`` of an image becomes
        maps, ``result["loadings"]`` of an EEM cube landscapes, and ``ds["value"]`` the cube.

    Returns
    -------
    xarray.DataArray
        NaN wherever a pixel or a region was masked or dropped.

    See Also
    --------
    unfold

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.unfold(wb.examples.load("indian_pines")))
    >>> wb.refold(view["scores"]).shape
    (145, 145, 2)
    """
    if not isinstance(array, xr.DataArray):
        raise ValueError('refold takes one variable, such as result["scores"] or ds["value"].')
    grids = {along: axes for along in CELLS if (axes := cube_axes(array, along))}
    if not grids:
        raise ValueError(
            f'"{array.name}" has no axis that came from wb.unfold, so there is nothing to refold.'
        )
    machinery = {array.name, *VIEW_RESULTS} - set(array.dims)
    marks = {axis.name for axes in grids.values() for axis in axes}
    dropped = [n for n in array.coords if n in machinery | marks or str(n).startswith("_")]
    folded = array.drop_vars([*dropped, *(set(grids) & set(array.coords) - marks)])
    folded = folded.rename({along: f"_{along}" for along in grids})
    for along, axes in grids.items():
        folded = _fold(folded, f"_{along}", axes)
    axes = sorted((axis for axes in grids.values() for axis in axes), key=lambda axis: axis.order)
    folded = folded.assign_coords({a.dim: a.ticks.variable for a in axes if not a.numbered})
    return folded.transpose(*(axis.dim for axis in axes), ...)


def _fold(array: xr.DataArray, along: str, axes: list[Axis]) -> xr.DataArray:
    shape = [axis.ticks.size for axis in axes]
    cells = np.ravel_multi_index([axis.places for axis in axes], shape)
    in_place = np.array_equal(cells, np.arange(np.prod(shape)))
    if not in_place and len(np.unique(cells)) < len(cells):
        raise ValueError(
            f"Several {along[1:]}s share a position on {quoted([axis.dim for axis in axes])}, as "
            "after joining two images. Select one image first, or join the cubes and then unfold."
        )
    if not in_place:
        array = array.assign_coords({along: cells}).reindex({along: np.arange(np.prod(shape))})
    grid = {axis.dim: axis.ticks.size for axis in axes}

    def folded(variable: xr.Variable) -> xr.Variable:
        if along not in variable.dims:
            return variable
        first = variable.transpose(along, ...)
        data = first.data if first.chunks else first.values
        return xr.Variable(
            (*grid, *first.dims[1:]), data.reshape(*shape, *data.shape[1:]), first.attrs
        )

    coords = {name: folded(c.variable) for name, c in array.coords.items() if name != along}
    return xr.DataArray(folded(array.variable), coords, name=array.name)
