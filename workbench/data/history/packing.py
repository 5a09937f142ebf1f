"""Lossless plain forms of labels and settings: JSON text, and arrays of numbers or text.

Nothing here is pickled, so unpacking runs no code.
"""

import datetime
import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array

_ALIGNMENT = 16


def flatten(data: Any) -> tuple[Array, dict[str, Any]]:
    """Return an array of numbers or text, and the note that :func:`unflatten` needs."""
    if isinstance(data, xr.Variable):
        data = data.to_index().array if isinstance(data, xr.IndexVariable) else data.data
    dtype = data.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories, note = flatten(dtype.categories.array)
        note = {"categories": categories.tolist(), "stored": categories.dtype.str, "note": note}
        return np.asarray(data.codes), {"type": "category", "ordered": dtype.ordered, **note}
    if isinstance(dtype, pd.DatetimeTZDtype):
        instants, note = flatten(np.asarray(data.tz_convert(None)))
        return instants, {"type": "zoned", "zone": str(dtype.tz), "note": note}
    if isinstance(dtype, pd.IntervalDtype):
        sides = [flatten(pd.Index(side).array) for side in (data.left, data.right)]
        pairs = np.array(
            [json.dumps(pair) for pair in zip(*(s.tolist() for s, _ in sides), strict=True)], object
        )
        return pairs, {"type": "interval", "closed": dtype.closed, "note": sides[0][1]}
    if isinstance(data, pd.api.extensions.ExtensionArray) and not isinstance(
        data, pd.arrays.NumpyExtensionArray | pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray
    ):
        plain, note = flatten(np.asarray(data, dtype=object))
        return plain, {"type": "extension", "dtype": str(dtype), "note": note}
    array = np.asarray(data)
    note = {"type": "numpy", "dtype": array.dtype.str}
    if array.dtype.kind in "Mmb":
        return array.view("i1" if array.dtype.kind == "b" else "i8"), note
    if array.dtype.kind not in "OUTS":
        return array, note
    note["dtype"] = array.dtype.str if array.dtype.kind in "US" else "O"
    cells = array.ravel().tolist()
    if _joined(cells) is not None:
        return array.astype(object, copy=False), note
    text = [json.dumps(cell, default=_tagged) for cell in cells]
    return np.array(text, object).reshape(array.shape), note | {"type": "json"}


def _joined(cells: list[Any]) -> str | None:
    """Return the cells with a NUL between them, if they are all text with none of their own."""
    try:
        text = "\0".join(cells)
    except TypeError:
        return None
    return text if text.count("\0") == max(len(cells) - 1, 0) else None


def unflatten(array: Array, note: dict[str, Any]) -> Any:
    """Undo :func:`flatten`."""
    match note["type"]:
        case "category":
            categories = unflatten(np.array(note["categories"], note["stored"]), note["note"])
            return pd.Categorical.from_codes(array, pd.Index(categories), ordered=note["ordered"])
        case "zoned":
            instants = pd.DatetimeIndex(unflatten(array, note["note"]), tz="UTC")
            return instants.tz_convert(note["zone"]).array
        case "interval":
            sides = np.array([json.loads(pair) for pair in array]).T.copy()
            left, right = (unflatten(side, note["note"]) for side in sides)
            return pd.arrays.IntervalArray.from_arrays(left, right, note["closed"])
        case "extension":
            return pd.array(unflatten(array, note["note"]), dtype=note["dtype"])
        case "json":
            cells = (json.loads(cell, object_hook=_untagged) for cell in array.flat)
            return np.fromiter(cells, object, array.size).reshape(array.shape).astype(note["dtype"])
    dtype = np.dtype(note["dtype"])
    return array.view(dtype) if dtype.kind in "Mmb" else array.astype(dtype, copy=False)


_SCALARS: dict[str, tuple[type, Any]] = {
    "timestamp": (pd.Timestamp, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, pd.Timedelta),
}
_MISSING = {"NA": pd.NA, "NaT": pd.NaT}


def _tagged(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Index([value])[0]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pd.Period):
        return {"$": "period", "ordinal": value.ordinal, "freq": value.freqstr}
    if isinstance(value, bytes):
        return {"$": "bytes", "hex": value.hex()}
    for name, missing in _MISSING.items():
        if value is missing:
            return {"$": name}
    for name, (kind, _) in _SCALARS.items():
        if isinstance(value, kind):
            return {"$": name, "text": str(value)}
    raise ValueError(
        f"Cannot store {value!r}, a {type(value).__name__}. "
        "Labels and attributes can be text, numbers, dates, or lists of them."
    )


def _untagged(item: dict[str, Any]) -> Any:
    if item.get("$") == "period":
        return pd.Period(ordinal=item["ordinal"], freq=item["freq"])
    if item.get("$") == "bytes":
        return bytes.fromhex(item["hex"])
    if item.get("$") in _MISSING:
        return _MISSING[item["$"]]
    return _SCALARS[item["$"]][1](item["text"]) if item.get("$") in _SCALARS else item


def pack(tree: Any) -> tuple[str, Array]:
    """Return nested settings as JSON text, and their arrays and variables as read-only bytes."""
    arrays: list[tuple[int, Array]] = []
    size = 0

    def store(value: Any) -> Any:
        nonlocal size
        if isinstance(value, xr.Variable):
            plain, note = flatten(value)
            return {
                "$": "variable",
                "dims": value.dims,
                "data": plain,
                "note": note,
                "attrs": value.attrs,
            }
        if not isinstance(value, np.ndarray):
            return _tagged(value)
        if value.dtype.kind in "OT":
            if value.size and (text := _joined(value.ravel().tolist())) is not None:
                utf8 = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
                return {"$": "text", "utf8": utf8, "shape": value.shape}
            if not value.size:
                return store(value.astype(str))
            plain, note = flatten(value)
            return {"$": "objects", "data": plain, "note": note}
        arrays.append((start := size, value))
        size += -(-value.nbytes // _ALIGNMENT) * _ALIGNMENT
        return {"$": "array", "at": start, "dtype": value.dtype.str, "shape": value.shape}

    text = json.dumps(tree, default=store)
    buffer = np.zeros(size, np.uint8)
    for start, array in arrays:
        np.ndarray(array.shape, array.dtype, buffer, start)[...] = array
    buffer.flags.writeable = False
    return text, buffer


def unpack(text: str, buffer: Array) -> Any:
    """Undo :func:`pack`. The arrays are views of ``buffer``."""

    def restore(item: dict[str, Any]) -> Any:
        match item.get("$"):
            case "array":
                dtype, count = np.dtype(item["dtype"]), int(np.prod(item["shape"]))
                return np.frombuffer(buffer, dtype, count, item["at"]).reshape(item["shape"])
            case "text":
                cells = item["utf8"].tobytes().decode(errors="surrogatepass").split("\0")
                return np.array(cells, object).reshape(item["shape"])
            case "objects":
                return unflatten(item["data"], item["note"])
            case "variable":
                return xr.Variable(
                    item["dims"], unflatten(item["data"], item["note"]), item["attrs"]
                )
        return _untagged(item)

    return json.loads(text, object_hook=restore)
