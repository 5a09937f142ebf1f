"""Save and load any dataset, whole, as NetCDF."""

import io
import os
import re
import zlib
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.history.migration import upgraded
from workbench.data.history.packing import flatten, pack, unflatten, unpack
from workbench.data.history.privacy import shareable
from workbench.data.history.record import SEAL, SOURCE_CELLS, as_bytes
from workbench.data.lazy import refuse_loading
from workbench.data.sharing import detached, handed_over
from workbench.io.atomic import replacing

FORMAT_VERSION = 2
VERSION, LAYOUT, ARRAYS = "workbench_format", "workbench_layout", "workbench_arrays"
LAYOUT_CHECKSUM = "workbench_checksum"
_READABLE_ATTRIBUTES = ("units", "long_name", "comment", "ancillary_variables", "steps")
# What the NetCDF library leaves in a cell that was never written. Bytes use all their values.
_DEFAULT_FILLS = {"i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}
_DEFAULT_FILLS |= {"i8": 2 - 2**63, "u8": 2**64 - 2, "f4": 15 * 2**119, "f8": 15 * 2**119}
_TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def save(ds: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write a dataset or result to a NetCDF file, with its errors, labels and record.

    If the save fails or is interrupted, an existing file at ``path`` stays as it was.

    Parameters
    ----------
    ds
        Any dataset or result.
    path
        The file to write. Its name usually ends in ``.nc``.

    See Also
    --------
    load : Opens the file again.
    export : Writes tables for a spreadsheet.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.examples.load("wine"))
    >>> wb.save(view, "wine.nc")
    >>> wb.load("wine.nc").identical(view)
    True
    """
    if not isinstance(ds, xr.Dataset):
        advice = " Save the whole result, or use .to_dataset()." * isinstance(ds, xr.DataArray)
        raise ValueError(
            f"save takes a dataset and then a path, not a {type(ds).__name__}.{advice}"
        )
    refuse_loading(ds)
    levels = {
        dim: list(index.names)
        for dim, index in ds.indexes.items()
        if dim in ds.dims and isinstance(index, pd.MultiIndex)
    }
    ds = shareable(upgraded(ds)).reset_index(list(levels))
    stored_as = _safe_names([*ds.variables, *ds.dims])
    plain, entries = {}, []
    for name, variable in ds.variables.items():
        array, note = flatten(variable)
        array = array if array.size else array.astype(str if array.dtype == object else array.dtype)
        dims = [stored_as[dim] for dim in variable.dims]
        plain[stored_as[name]] = xr.Variable(dims, array, _readable(variable.attrs, note))
        entry = {"name": name, "stored": stored_as[name], "dims": variable.dims, "note": note}
        entry["checksum"] = None if _hdf5_checks(array) else _checksum(array)
        attributes = _source_apart(ds, plain) if name == SEAL else variable.attrs
        entries.append(entry | {"attrs": attributes, "coord": name in ds.coords})
    layout, arrays = pack({"variables": entries, "attrs": ds.attrs, "levels": list(levels.items())})
    plain[ARRAYS] = xr.Variable("workbench_byte", arrays)
    attrs = {VERSION: FORMAT_VERSION, LAYOUT: layout, LAYOUT_CHECKSUM: _checksum(layout)}
    checked = {"fletcher32": True, "_FillValue": None}
    encoding = {name: checked for name, variable in plain.items() if _hdf5_checks(variable)}
    stored = xr.Dataset(plain, attrs=_readable(ds.attrs) | attrs)
    with replacing(path) as scratch:
        stored.to_netcdf(scratch, engine="h5netcdf", encoding=encoding)


def _source_apart(ds: xr.Dataset, plain: dict[str, xr.Variable]) -> dict[str, Any]:
    """Return the record, and add its source's cells to ``plain`` unless they are the dataset's."""
    record = dict(ds.variables[SEAL].attrs)
    for key in filter(record.__contains__, SOURCE_CELLS):
        cells, name = record[key], SOURCE_CELLS[key]
        # As bits, since NaN equals nothing.
        if name in ds and np.array_equal(cells.view("u8"), as_bytes(ds[name].values).view("u8")):
            record[key] = name
        else:
            record[key] = stored = f"workbench_{key}"
            plain[stored] = xr.Variable("workbench_cell", cells.view(float))
    return record


def load(path: Any) -> xr.Dataset:
    """Read a file that :func:`save` wrote. No code in the file is run.

    Checksums cover the numbers, labels and attributes, so a damaged file gives an error.
    Variables that another program has added to the file are read too.

    Parameters
    ----------
    path
        A path, bytes or an open binary file.

    Returns
    -------
    xarray.Dataset
        The dataset or result as it was saved, with its errors, labels and record of steps.

    See Also
    --------
    save : Writes the file.
    read : Opens files from instruments and other programs.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.save(wb.dataset([[1.0, 2.0]], sd=0.1, features=["Fe", "Cu"]), "soil.nc")
    >>> wb.load("soil.nc")["value_sd"].values
    array([[0.1, 0.1]])
    """
    import h5py  # xarray would spend ten times as long on dimensions that the layout gives

    if isinstance(path, str | os.PathLike):
        path = Path(path).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f'There is no file "{path}".')
    name = getattr(path, "name", "the file")
    path = io.BytesIO(path) if isinstance(path, bytes | memoryview) else path
    try:
        with h5py.File(path) as file:
            version = np.asarray(file.attrs.get(VERSION, 0)).item()
            if 1 <= version <= FORMAT_VERSION:
                return upgraded(_restored(file, path))
    except (OSError, ValueError, KeyError, RuntimeError) as cause:
        raise ValueError(
            f'Cannot load "{name}": it is damaged, or was not written by wb.save ({cause}). '
            "wb.read opens other kinds of file."
        ) from None
    if not version:
        raise ValueError(f'"{name}" was not written by wb.save. Open it with wb.read.')
    raise ValueError(
        f'"{name}" has format version {version}, and this workbench reads up to '
        f"{FORMAT_VERSION}. Upgrade the workbench to open it."
    )


def _restored(file: Any, origin: Any) -> xr.Dataset:
    _verify(file.attrs[LAYOUT], file.attrs.get(LAYOUT_CHECKSUM), "its layout")
    layout = unpack(file.attrs[LAYOUT], file[ARRAYS][()])
    coords: dict[Hashable, xr.Variable] = {}
    data: dict[Hashable, xr.Variable] = {}
    for entry in layout["variables"]:
        stored = file[entry["stored"]]
        plain = np.asarray(
            (stored.asstr() if stored.dtype == object else stored)[...], stored.dtype
        )
        _verify(plain, entry.get("checksum"), f'"{entry["name"]}"')
        plain = handed_over(plain) if entry["name"] in SOURCE_CELLS.values() else plain
        variable = xr.Variable(entry["dims"], unflatten(plain, entry["note"]), entry["attrs"])
        (coords if entry["coord"] else data)[entry["name"]] = variable
    variables = coords | data
    record = variables[SEAL].attrs if SEAL in variables else {}
    places = {key: record[key] for key in SOURCE_CELLS if key in record}
    for key, place in places.items():
        own = variables.get(place) if place == SOURCE_CELLS[key] else None
        record[key] = as_bytes(
            detached(own.values) if own is not None else handed_over(file[place][()])
        )
    ours = {ARRAYS, *places.values(), *(entry["stored"] for entry in layout["variables"])}
    if added := [name for name, item in file.items() if name not in ours and _is_variable(item)]:
        for name, variable in _added(origin, added, layout["variables"]).items():
            (coords if variable.ndim == 1 else data)[name] = variable
    return xr.Dataset(data, coords, layout["attrs"]).set_index(dict(layout["levels"]))


def _added(origin: Any, names: list[str], entries: list[Any]) -> dict[Hashable, xr.Variable]:
    """Return the variables that another program wrote, along our own dimensions."""
    ours = [*(entry["name"] for entry in entries), *(d for entry in entries for d in entry["dims"])]
    dims: dict[Hashable, Hashable] = {stored: name for name, stored in _safe_names(ours).items()}
    with xr.open_dataset(origin, engine="h5netcdf", decode_cf=False) as whole:
        found = decoded(xr.Dataset({name: whole.variables[name].load() for name in names}))
    return {
        name: xr.Variable([dims.get(dim, dim) for dim in v.dims], v.values, v.attrs)
        for name, v in found.variables.items()
    }


def _is_variable(item: Any) -> bool:
    """A NetCDF dimension with no values of its own is also stored as an array."""
    return hasattr(item, "shape") and "not a netCDF variable" not in str(item.attrs.get("NAME"))


def decoded(stored: xr.Dataset) -> xr.Dataset:
    """Apply NetCDF's conventions. xarray leaves out the default fill values."""
    for variable in stored.variables.values():
        fill = _DEFAULT_FILLS.get(variable.dtype.str[1:])
        if fill is not None and not {"_FillValue", "missing_value"} & set(variable.attrs):
            fill = variable.dtype.type(fill)
            variable.attrs |= {"_FillValue": fill} if (variable.values == fill).any() else {}
    return xr.decode_cf(stored).load()


def _hdf5_checks(array: Any) -> bool:
    """HDF5 has checksums for arrays of numbers. Text and single numbers need ours."""
    return bool(array.ndim and array.size and array.dtype.kind in "fiu")


def _checksum(content: Any) -> int:
    return zlib.crc32(ascii(np.asarray(content, object).tolist()).encode())


def _verify(content: Any, checksum: int | None, what: str) -> None:
    if checksum is not None and checksum != _checksum(content):  # format 1 has none
        raise ValueError(f"the checksum of {what} is wrong")


def _safe_names(names: Iterable[Hashable]) -> dict[Hashable, str]:
    """Give each name a distinct form that NetCDF accepts."""
    safe: dict[Hashable, str] = {}
    for name in dict.fromkeys(names):
        candidate = re.sub(r"\W", "_", str(name), flags=re.ASCII)[:200] or "_"
        candidate = "_" * candidate.startswith("workbench_") + candidate  # those names are ours
        while candidate in safe.values():
            candidate += "_"
        safe[name] = candidate
    return safe


def _readable(attrs: Any, note: dict[str, Any] | None = None) -> dict[str, str]:
    """Return the attributes that help other programs; ``load`` reads the layout instead."""
    readable = {key: attrs[key] for key in _READABLE_ATTRIBUTES if isinstance(attrs.get(key), str)}
    note = note["note"] if note and note["type"] == "zoned" else note
    if note and note["type"] == "numpy" and (dtype := np.dtype(note["dtype"])).kind == "M":
        readable["units"] = f"{_TIME_UNITS[np.datetime_data(dtype)[0]]} since 1970-01-01"
    return readable
