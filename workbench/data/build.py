"""Build a dataset from what users have in memory."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.labels import free_name, is_text, with_unique_axes
from workbench.data.layout import CELLS, to_dataset
from workbench.data.table import Table
from workbench.data.uncertainty.declaring import as_floats, declare_errors


def dataset(
    values: Any,
    *,
    sd: Any = None,
    cov: Any = None,
    samples: Any = None,
    features: Any = None,
    **labels: Any,
) -> xr.Dataset:
    """Build a dataset from a table of measurements and, if known, their errors.

    Parameters
    ----------
    values
        Samples in rows and features in columns: an array, a DataFrame or a DataArray. NaN is
        missing. A DataFrame's text, date and categorical columns become labels.
    sd
        Standard uncertainties: one number, or one for each feature, sample or cell. Labelled
        tables are matched by name. A cell whose sd is NaN is missing.
    cov
        In place of ``sd``, an error covariance: (p, p) for all samples, (n, p, p) for each, or
        (n, p, n, p) across samples (up to 5,000 cells).
    samples, features
        Names, or a numeric axis such as wavelengths. Repeated sample names go in ``name``.
    **labels
        Further facts about each sample, such as ``origin=[...]``.

    Returns
    -------
    xarray.Dataset
        ``value`` and, with errors, ``value_sd``. It shares no memory with the arguments.

    See Also
    --------
    read : Builds a dataset from a file.
    with_errors : Adds errors to a dataset that has none.
    unfold : Turns a cube into a table.

    Examples
    --------
    >>> import workbench as wb
    >>> soil = wb.dataset(
    ...     [[12.1, 0.25], [23.4, 0.31], [9.8, 0.12]],
    ...     sd=[0.5, 0.02],
    ...     samples=["A1", "A2", "A3"],
    ...     features=["Fe", "Cu"],
    ...     site=["north", "south", "north"],
    ... )
    >>> soil["value_sd"].sel(sample="A2", feature="Cu").item()
    0.02
    """
    return labelled(values, sd=sd, cov=cov, samples=samples, features=features, labels=labels)


def labelled(
    values: Any,
    *,
    sd: Any = None,
    cov: Any = None,
    samples: Any = None,
    features: Any = None,
    labels: Mapping[Any, Any] | None = None,
) -> xr.Dataset:
    """Do as :func:`dataset` does, for labels with any names."""
    table = _table_of(values)
    given = {"sample": samples, "feature": features}
    names = {
        dim: _along(table, dim, f"{dim}s", data) for dim, data in given.items() if data is not None
    }
    renamed = replace(table, labels=table.labels.assign_coords(names))
    # Labelled errors and labels go by the table's own names if it has any, else by the new ones.
    known = table if isinstance(values, pd.DataFrame | xr.DataArray) else renamed
    added: dict[Hashable, xr.Variable] = {}
    taken = set(renamed.labels.variables)
    for name, data in (labels or {}).items():
        taken.add(free := free_name(name, taken))
        added[free] = _along(known, "sample", name, _in_order(data, known.samples))
    table, coords = declare_errors(known, sd=sd, cov=cov), renamed.labels.assign_coords(added)
    return to_dataset(replace(table, labels=with_unique_axes(coords)))


def _table_of(values: Any) -> Table:
    if isinstance(values, xr.Dataset):
        raise ValueError('This is a dataset already. Pass one variable of it, such as ds["value"].')
    if isinstance(values, pd.DataFrame):
        return _table_of_frame(values)
    if isinstance(values, xr.DataArray) and (
        values.dims[:1] == ("feature",) or values.dims[1:] == ("sample",)
    ):
        values = values.transpose()
    array = as_floats(values, "values")
    if array.ndim != 2 or not array.size:
        advice = " Turn a cube into a table with wb.unfold." if array.ndim > 2 else ""
        raise ValueError(
            f"values must be a table, samples by features, not of shape {array.shape}.{advice}"
        )
    coords = {
        dim: xr.Variable(dim, np.arange(size)) for dim, size in zip(CELLS, array.shape, strict=True)
    }
    if not isinstance(values, xr.DataArray):
        return Table(array, None, xr.Dataset(coords=coords))
    dims = dict(zip(values.dims, CELLS, strict=True))
    flat = [dim for dim in dims if isinstance(values.indexes.get(dim), pd.MultiIndex)]
    for name, coord in values.reset_index(flat).coords.items():
        if coord.ndim:
            attrs = ({"long_name": name} if dims.get(name, name) != name else {}) | coord.attrs
            variable = xr.Variable([dims[dim] for dim in coord.dims], coord.variable.data, attrs)
            coords[dims.get(name) or free_name(name, coords)] = variable
    attrs = {key: value for key, value in values.attrs.items() if key != "ancillary_variables"}
    return Table(array, None, xr.Dataset(coords=coords), attrs)


def _table_of_frame(frame: pd.DataFrame) -> Table:
    frame = frame.infer_objects()
    numeric = np.array([dtype.kind in "fiuc" for dtype in frame.dtypes], bool)
    if not numeric.any():
        raise ValueError("The DataFrame has no numeric columns. wb.read finds numbers in text.")
    table = _table_of(as_floats(frame.loc[:, numeric], "values"))
    columns = [
        (name, frame.iloc[:, place]) for place, name in enumerate(frame) if not numeric[place]
    ]
    for name, column in columns:
        _refuse_damaged_numbers(name, column)
    features = frame.columns[numeric].to_flat_index().infer_objects()
    if isinstance(frame.columns, pd.MultiIndex):
        features = features.map(lambda parts: " ".join(map(str, parts)))
    coords = {"sample": table.labels.variables["sample"]}
    coords["feature"] = _along(table, "feature", "features", features)
    if isinstance(index := frame.index, pd.MultiIndex):
        columns[:0] = index.to_frame(index=False).items()
    else:
        coords["sample"] = _along(table, "sample", "samples", index)
    for name, column in columns:
        coords[free_name(name, coords)] = _along(table, "sample", name, column)
    return replace(table, labels=xr.Dataset(coords=coords))


def _refuse_damaged_numbers(name: Hashable, column: "pd.Series[Any]") -> None:
    """A measurement with a stray "<0.05" in it must not turn quietly into a label."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return
    cells = column.dropna()
    numbers = pd.to_numeric(cells.astype(str), errors="coerce")
    if 0.5 <= numbers.notna().mean() < 1 and (numbers.dropna() % 1 != 0).any():
        raise ValueError(
            f'The column "{name}" is mostly numbers, but holds "{cells[numbers.isna()].iloc[0]}". '
            'Read the file with wb.read, or mark the column as a label with .astype("category").'
        )


def _in_order(data: Any, samples: "pd.Index[Any]") -> Any:
    """Match a Series to the samples by name, if it has exactly their names."""
    named = isinstance(data, pd.Series) and not samples.equals(pd.RangeIndex(len(samples)))
    if named and data.index.is_unique and samples.isin(data.index).all():
        return data.reindex(samples)
    return data


def _along(table: Table, dim: str, name: Hashable, data: Any) -> xr.Variable:
    """Return one label for each sample or feature."""
    size, attrs = table.values.shape[CELLS.index(dim)], {}
    if isinstance(data, xr.DataArray | xr.Variable):
        data, attrs = data.data, dict(data.attrs)
    if np.ndim(data) == 0:
        data = [data] * size
    if np.shape(data) != (size,):
        raise ValueError(f"{name} has the shape {np.shape(data)}, but there are {size} {dim}s.")
    if isinstance(data, np.ndarray):
        return xr.Variable(dim, data, attrs, fastpath=is_text(data))  # with no search for dates
    array = pd.Series(data).array
    special = isinstance(array.dtype, pd.CategoricalDtype | pd.DatetimeTZDtype)
    return xr.Variable(dim, array if special else np.asarray(array), attrs)
