"""Save and load any dataset, whole, as NetCDF."""

import io
import os
import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.history.packing import flatten, pack, unflatten, unpack
from workbench.io.atomic import replacing

FORMAT_VERSION = 1
VERSION, LAYOUT, ARRAYS = "workbench_format", "workbench_layout", "workbench_arrays"
_READABLE_ATTRIBUTES = ("units", "long_name", "comment", "ancillary_variables", "steps")
_TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def save(ds: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write a dataset or result to a NetCDF file, with its errors, labels and record.

    If the save fails or is interrupted, an existing file at ``path`` stays as it was.
    """
    if not isinstance(ds, xr.Dataset):
        raise ValueError(f"save takes a dataset and then a path, not a {type(ds).__name__}.")
    levels = {
        dim: list(index.names)
        for dim, index in ds.indexes.items()
        if dim in ds.dims and isinstance(index, pd.MultiIndex)
    }
    ds = ds.reset_index(list(levels))
    stored_as = _safe_names([*ds.variables, *ds.dims])
    plain, entries = {}, []
    for name, variable in ds.variables.items():
        array, note = flatten(variable)
        array = array if array.size else array.astype(str if array.dtype == object else array.dtype)
        dims = [stored_as[dim] for dim in variable.dims]
        plain[stored_as[name]] = xr.Variable(dims, array, _readable(variable.attrs, note))
        entry = {"name": name, "stored": stored_as[name], "dims": variable.dims, "note": note}
        entries.append(entry | {"attrs": variable.attrs, "coord": name in ds.coords})
    layout, arrays = pack({"variables": entries, "attrs": ds.attrs, "levels": list(levels.items())})
    plain[ARRAYS] = xr.Variable("workbench_byte", arrays)
    attrs = {**_readable(ds.attrs), VERSION: FORMAT_VERSION, LAYOUT: layout}
    # Checksums turn a damaged file into an error, not into other numbers.
    encoding = {
        name: {"fletcher32": True, "_FillValue": None}
        for name, variable in plain.items()
        if variable.ndim and variable.size and variable.dtype.kind in "fiu"
    }
    with replacing(path) as scratch:
        xr.Dataset(plain, attrs=attrs).to_netcdf(scratch, engine="h5netcdf", encoding=encoding)


def load(path: Any) -> xr.Dataset:
    """Read a file that :func:`save` wrote. No code in the file is run.

    ``path`` may also be an open binary file.
    """
    import h5py  # xarray would spend ten times as long on dimensions that the layout gives

    if isinstance(path, str | os.PathLike):
        path = Path(path).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f'There is no file "{path}".')
    name = getattr(path, "name", "the file")
    try:
        with h5py.File(io.BytesIO(path) if isinstance(path, bytes | memoryview) else path) as file:
            version = np.asarray(file.attrs.get(VERSION, 0)).item()
            if version == FORMAT_VERSION:
                return _restored(file)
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


def _restored(file: Any) -> xr.Dataset:
    layout = unpack(file.attrs[LAYOUT], file[ARRAYS][()])
    coords: dict[Hashable, xr.Variable] = {}
    data: dict[Hashable, xr.Variable] = {}
    for entry in layout["variables"]:
        stored = file[entry["stored"]]
        plain = stored.asstr()[...] if stored.dtype == object else stored[...]
        array = unflatten(np.asarray(plain, stored.dtype), entry["note"])
        variable = xr.Variable(entry["dims"], array, entry["attrs"])
        (coords if entry["coord"] else data)[entry["name"]] = variable
    return xr.Dataset(data, coords, layout["attrs"]).set_index(dict(layout["levels"]))


def _safe_names(names: Iterable[Hashable]) -> dict[Hashable, str]:
    """Give each name a distinct form that NetCDF accepts."""
    safe: dict[Hashable, str] = {}
    for name in dict.fromkeys(names):
        candidate = re.sub(r"\W", "_", str(name), flags=re.ASCII)[:200] or "_"
        while candidate in (*safe.values(), ARRAYS, "workbench_byte"):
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
