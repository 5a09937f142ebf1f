"""NetCDF files that other programs wrote."""

import io

import numpy as np
import xarray as xr

from workbench.io import vocabulary
from workbench.io.contents import Contents
from workbench.io.options import Options
from workbench.io.source import Unreadable, check_cells, listed, parsing


def open_netcdf(data: bytes) -> xr.Dataset:
    """Load the whole file, unless it would unpack past the size limit."""
    engine = "scipy" if data.startswith(b"CDF") else "h5netcdf"
    with parsing("a NetCDF file"), xr.open_dataset(io.BytesIO(data), engine=engine) as ds:
        check_cells(max((variable.size for variable in ds.variables.values()), default=0))
        return ds.load()


def choose_variable(ds: xr.Dataset, name: str | None, sd: str | None) -> tuple[str, str | None]:
    """Return the names of the values and of their uncertainties."""
    numeric = {str(k): v for k, v in ds.data_vars.items() if v.ndim > 1 and v.dtype.kind in "fiu"}
    for given in (name, sd):
        if given is not None and given not in numeric:
            raise Unreadable(f'It has no numeric array "{given}". It has {listed(numeric)}.')
    if name is None:
        linked = {
            word
            for v in numeric.values()
            for word in v.attrs.get("ancillary_variables", "").split()
        }
        plain = {
            k: v
            for k, v in numeric.items()
            if k != sd and k not in linked and not vocabulary.names_errors(k)
        }
        largest = [
            k for k, v in plain.items() if v.size == max(other.size for other in plain.values())
        ]
        if len(largest) != 1:
            raise Unreadable(
                f'It holds the arrays {listed(largest)}. Choose one, as in variable="{largest[0]}".'
                if largest
                else "It holds no numeric array with two dimensions or more."
            )
        name = largest[0]
    if sd is None:
        linked = set(ds[name].attrs.get("ancillary_variables", "").split())
        for key in numeric:
            for error in vocabulary.error_names(key):
                own = error.base == vocabulary.plain(name) or (key in linked and not error.base)
                if own and not error.relative and error.multiple in (None, 1):
                    sd = key
    if sd is not None and set(ds[sd].dims) != set(ds[name].dims):
        raise Unreadable(
            f'"{sd}" has the dimensions {ds[sd].dims}, but "{name}" has {ds[name].dims}.'
        )
    return name, sd


def netcdf_contents(ds: xr.Dataset, name: str, sd: str | None, options: Options) -> Contents:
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
        contents.sd = ds[sd].to_numpy().astype(float) / (options.coverage or 1)
        contents.multiples = {options.coverage or 1}
    if rows in ds.coords:
        contents.samples, contents.named = ds[rows].to_numpy(), True
    if columns in ds.coords:
        contents.features = ds[columns].to_numpy()
    contents.value_attrs = _described(ds[name], "value")
    contents.sample_attrs = _described(ds[rows], "sample")
    contents.feature_attrs = _described(ds[columns], "feature")
    for dim, labels in ((rows, contents.labels), (columns, contents.feature_labels)):
        labels |= {
            str(k): np.asarray(v) for k, v in ds.variables.items() if v.dims == (dim,) and k != dim
        }
    return contents


def _described(array: xr.DataArray, our_name: str) -> dict[str, str]:
    attrs = {} if array.name == our_name else {"long_name": str(array.name)}
    return attrs | {
        key: str(array.attrs[key]) for key in ("long_name", "units") if key in array.attrs
    }
