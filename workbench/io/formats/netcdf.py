"""NetCDF files of any program."""

import io

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.migration import upgraded
from workbench.data.history.record import is_recorded
from workbench.io import saving
from workbench.io.contents import Contents
from workbench.io.formats import cdf5
from workbench.io.options import ReadOptions
from workbench.io.source import Source, Unreadable, check_cells, listed, parsing
from workbench.io.table import vocabulary


def read(source: Source, options: ReadOptions) -> Contents | xr.Dataset:
    """Return a table's contents, a cube, or a dataset of the workbench."""
    ds = _open(source.data)
    saved = saving.VERSION in ds.attrs
    if saved or is_recorded(ds := upgraded(ds)):  # the latter by ds.to_netcdf
        if options != ReadOptions():
            raise Unreadable(
                "It holds a dataset of the workbench, which is read whole: leave out the keywords."
            )
        return saving.load(_named(source)) if saved else ds
    name, sd = _choose_variable(ds, options.variable, options.sd_part)
    if ds[name].ndim == 2:
        return _contents(ds, name, sd, options).choose_columns(options)
    rivals = [
        key for key in ds.data_vars if key not in (name, sd) and ds[key].ndim >= ds[name].ndim
    ]
    ds = ds.drop_vars(rivals)
    if sd is None:
        return ds
    ds = ds.rename({name: "value", sd: "value_sd"})
    return ds.assign(value_sd=ds["value_sd"] / (options.coverage or 1))


def _named(source: Source) -> io.BytesIO:
    file = io.BytesIO(source.data)
    file.name = source.name
    return file


def _open(data: bytes) -> xr.Dataset:
    """Load the whole file, unless it would unpack past the size limit."""
    engine = "scipy" if data.startswith(b"CDF") else "h5netcdf"
    with parsing("a NetCDF file"):
        if data.startswith(b"CDF\x05"):
            return saving.decoded(cdf5.undecoded(data))
        with xr.open_dataset(io.BytesIO(data), engine=engine, decode_cf=False) as ds:
            check_cells(max((variable.size for variable in ds.variables.values()), default=0))
            return saving.decoded(ds.load())


def _choose_variable(ds: xr.Dataset, name: str | None, sd: str | None) -> tuple[str, str | None]:
    """Return the names of the values and of their uncertainties."""
    numeric = {str(k): v for k, v in ds.data_vars.items() if v.ndim > 1 and v.dtype.kind in "fiu"}
    ancillary = {k: v.attrs.get("ancillary_variables", "").split() for k, v in numeric.items()}
    for given in (name, sd):
        if given is not None and given not in numeric:
            raise Unreadable(f'It has no numeric array "{given}". It has {listed(numeric)}.')
    if name is None:
        errors = {sd}.union(*ancillary.values())
        plain = [key for key in numeric if key not in errors and not vocabulary.names_errors(key)]
        largest = [key for key in plain if ds[key].size == max(ds[other].size for other in plain)]
        if len(largest) != 1:
            raise Unreadable(
                f'It holds the arrays {listed(largest)}. Choose one, as in variable="{largest[0]}".'
                if largest
                else "It holds no numeric array with two dimensions or more."
            )
        name = largest[0]
    if sd is None:
        for key in numeric:
            for error in vocabulary.error_names(key):
                own = error.base == vocabulary.plain(name) if error.base else key in ancillary[name]
                if own and not error.relative and error.multiple in (None, 1):
                    sd = key
    if sd is not None and set(ds[sd].dims) != set(ds[name].dims):
        raise Unreadable(
            f'"{sd}" has the dimensions {ds[sd].dims}, but "{name}" has {ds[name].dims}.'
        )
    return name, sd


def _contents(ds: xr.Dataset, name: str, sd: str | None, options: ReadOptions) -> Contents:
    """A two-dimensional variable, with whatever lies along one of its dimensions as labels."""
    rows, columns = map(str, ds[name].dims)
    across = (
        rows == "feature" or columns == "sample" or vocabulary.AXIS.search(vocabulary.plain(rows))
    )
    if options.samples == "columns" or (options.samples == "auto" and across):
        rows, columns = columns, rows
    ds = ds.transpose(rows, columns, ...)
    contents = Contents(ds[name].to_numpy().astype(float))
    if sd is not None:
        contents.state_errors(ds[sd].to_numpy().astype(float), options.coverage)
    if rows in ds.coords:
        contents.samples, contents.named = _label(ds[rows]), True
    if columns in ds.coords:
        contents.features = _label(ds[columns])
    contents.value_attrs = _described(ds[name], "value")
    contents.sample_attrs = _described(ds[rows], "sample")
    contents.feature_attrs = _described(ds[columns], "feature")
    for dim, labels in ((rows, contents.labels), (columns, contents.feature_labels)):
        labels |= {
            str(k): _label(v) for k, v in ds.variables.items() if v.dims == (dim,) and k != dim
        }
    return contents


def _label(variable: xr.DataArray | xr.Variable) -> Array:
    """Classic NetCDF keeps text as padded bytes."""
    label = variable.to_numpy()
    if label.dtype.kind != "S":
        return label
    return np.strings.strip(np.strings.decode(label, "utf-8", "replace"))


def _described(array: xr.DataArray, our_name: str) -> dict[str, str]:
    attrs = {} if array.name == our_name else {"long_name": str(array.name)}
    return attrs | {
        key: str(array.attrs[key]) for key in ("long_name", "units") if key in array.attrs
    }
