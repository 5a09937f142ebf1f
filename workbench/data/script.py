"""Print a dataset's record as the Python that makes it again."""

import importlib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.factors import Array
from workbench.data.labels import fingerprint
from workbench.data.layout import CELLS, record_of, to_dataset, to_table
from workbench.data.record import MASK, SELECT, Entry, Record

LONGEST_LITERAL = 200  # numbers; a larger array goes in a file


@dataclass(frozen=True)
class Script:
    """Code, and the datasets that it expects to find saved beside it, by file name."""

    code: str
    files: dict[str, xr.Dataset]


def script(ds: xr.Dataset, *, name: str = "view") -> Script:
    """Return a script that leaves ``ds`` in the variable ``name``."""
    record = record_of(ds)
    files: dict[str, xr.Dataset] = {}
    arrays: list[Array] = []
    head = ["import workbench as wb", ""]
    if any(entry.call == MASK for entry in record.entries):
        head.insert(0, "import xarray as xr")
    if any(entry.borrowed for entry in record.entries):
        head.append("# These samples were projected with a model that was fitted elsewhere.")
        return Script("\n".join([*head, f'{name} = wb.load("{name}.nc")\n']), {f"{name}.nc": ds})
    if call := record.origin.get("call"):
        opening = f"wb.{call}({_arguments(call, record.origin['arguments'], arrays, first=True)})"
        opening += _selection(record.origin.get("selection", {}), arrays)
    else:
        files["source.nc"] = to_dataset(to_table(record.source())) if record.entries else ds
        opening = 'wb.load("source.nc")'
    lines = [f"data = {opening}"]
    for place, (entry, labels) in enumerate(zip(record.entries, _assigned(record), strict=True)):
        target = name if place else "data"
        for label, values in labels.items():
            lines.append(
                f'{target}.coords[{_literal(label, [])}] = "sample", {_literal(values, arrays)}'
            )
        lines.append(f"{name} = {_statement(entry, target, arrays)}")
    if not record.entries:
        lines.append(f"{name} = data")
    if arrays:
        files["settings.nc"] = xr.Dataset(
            {
                f"array{place}": ([f"axis{place}_{axis}" for axis in range(array.ndim)], array)
                for place, array in enumerate(arrays)
            }
        )
        head.append('settings = wb.load("settings.nc")')
    return Script("\n".join([*head, *lines, ""]), files)


def _assigned(record: Record) -> Iterator[dict[str, Array]]:
    """Yield for each entry the labels that it read, and that the script's data may not have."""
    as_opened = record.origin.get("labels", {}) if record.origin.get("call") else None
    source = record.source() if any(entry.labels for entry in record.entries) else xr.Dataset()
    known = {
        name: label
        for name, label in source.variables.items()
        if label.dims == ("sample",)
        and (as_opened is None or as_opened.get(name) == fingerprint(label))
    }
    for entry in record.entries:
        if entry.call == SELECT and "sample" in entry.options:
            kept = entry.options["sample"]["kept"]
            known = {
                n: label[kept]
                for n, label in known.items()
                if len(label) == entry.options["sample"]["of"]
            }
        yield {
            name: np.asarray(label.values)
            for name, label in entry.labels.items()
            if name != "sample" and not (name in known and known[name].equals(label))
        }
        known.update(entry.labels.items())


def _statement(entry: Entry, target: str, arrays: list[Array]) -> str:
    if entry.call == SELECT:
        return target + _selection(entry.options, arrays)
    if entry.call == MASK:
        kept = ~entry.options["cells"]
        dims, kept = (CELLS[:1], kept[:, 0]) if (kept == kept[:, :1]).all() else (CELLS, kept)
        return f"{target}.where(xr.DataArray({_literal(kept, arrays)}, dims={_literal(dims, [])}))"
    arguments = _arguments(entry.call, entry.options, arrays)
    return f"wb.{entry.call}({', '.join(filter(None, [target, arguments]))})"


def _selection(selection: dict[str, Any], arrays: list[Array]) -> str:
    calls = ""
    for dim, choice in selection.items():
        kept = choice["kept"]
        if np.array_equal(kept, np.arange(kept[0], kept[0] + len(kept))):
            calls += f".isel({dim}=slice({kept[0]}, {kept[-1] + 1}))"
        elif (np.diff(kept) > 0).all() and 2 * len(kept) > choice["of"]:
            dropped = np.setdiff1d(np.arange(choice["of"]), kept)
            calls += f".drop_isel({dim}={_literal(dropped, arrays)})"
        else:
            calls += f".isel({dim}={_literal(kept, arrays)})"
    return calls


def _arguments(call: str, options: dict[str, Any], arrays: list[Array], first: bool = False) -> str:
    """Return the options that differ from the function's defaults. The ``first`` has no name."""
    function: Any = reduce(getattr, call.split("."), importlib.import_module("workbench"))
    parameters = inspect.signature(function).parameters
    written = []
    for place, (key, value) in enumerate(options.items()):
        text = _literal(value, arrays)
        if first and not place:
            written.append(text)
        elif key not in parameters or text != _literal(parameters[key].default, []):
            written.append(f"{key}={text}")
    return ", ".join(written)


def _literal(value: Any, arrays: list[Array]) -> str:
    if isinstance(value, np.ndarray):
        # A number for each sample may be a measurement, which a report can be asked to withhold.
        by_sample = value.dtype.kind == "f" and value.ndim > 1 and len(value) > 1
        if value.size > LONGEST_LITERAL or by_sample or not all(map(_is_plain, value.flat)):
            arrays.append(value)
            return f'settings["array{len(arrays) - 1}"].values'
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(_literal(item, arrays) for item in value)}]"
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in text else text


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, str) or (np.asarray(cell).dtype.kind in "biuf" and np.isfinite(cell))
