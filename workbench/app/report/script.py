"""Print datasets' records as the Python that makes them again."""

import importlib
import inspect
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.app.report.script_labels import Labels, plan_labels
from workbench.data.history.record import MASK, SELECT, Entry
from workbench.data.layout import CELLS, to_table

LONGEST_LITERAL = 200  # numbers; a larger array goes in a file

Taken = Callable[[str, xr.Dataset], bool]


@dataclass(frozen=True)
class Script:
    """Code, and the datasets that it expects to find saved beside it, by file name."""

    code: str
    files: dict[str, xr.Dataset]


def script(
    views: xr.Dataset | Mapping[str, xr.Dataset],
    *,
    taken: Taken = lambda name, ds: False,
    self_contained: bool = False,
) -> Script:
    """Return a script that leaves a dataset in ``view``, or several in the variables named.

    ``taken(name, ds)`` says whether a file name is in use for something other than ``ds``. A
    ``self_contained`` script reads none of the user's files.
    """
    writer = _Writer(taken, self_contained)
    for variable, ds in ({"view": views} if isinstance(views, xr.Dataset) else views).items():
        writer.add(variable, ds)
    return writer.finish()


@dataclass
class _Writer:
    taken: Taken
    self_contained: bool
    lines: list[str] = field(default_factory=list)
    files: dict[str, xr.Dataset] = field(default_factory=dict)
    arrays: list[Any] = field(default_factory=list)  # too large or odd to spell out
    opening: str = ""  # what ``data`` holds
    needs_xarray: bool = False

    def add(self, variable: str, ds: xr.Dataset) -> None:
        table = to_table(ds)
        entries, origin = table.record.entries, table.record.origin
        self.lines.append("")
        if any(entry.borrowed for entry in entries):
            self.lines.append(
                "# These samples were projected with a model that was fitted elsewhere."
            )
            self.lines.append(f"{variable} = {self._load(variable, ds)}")
            return
        call = origin.get("call")
        reopened = bool(call) and not (self.self_contained and call == "read")
        plan = plan_labels(table, reopened=reopened)
        if reopened:
            opening = f"wb.{call}({self._arguments(str(call), origin['arguments'], first=True)})"
            opening += self._selection(origin.get("selection", {}))
        else:
            opening = self._load("source", plan.source() if entries else ds)
        if opening != self.opening:
            self.opening = opening
            self.lines.append(f"data = {opening}")
        target = "data"
        for entry, labels in zip(entries, plan.before, strict=True):
            target = self._assign(variable, target, labels)
            self.lines.append(f"{variable} = {self._statement(entry, target)}")
            target = variable
        target = self._assign(variable, target, plan.last_coords)
        if self._assign(variable, target, plan.last_variables, "assign") == "data":
            self.lines.append(f"{variable} = data")

    def finish(self) -> Script:
        head = ["import xarray as xr"] * self.needs_xarray + ["import workbench as wb"]
        if self.arrays:
            settings = {
                f"array{place}": ([f"axis{place}_{axis}" for axis in range(array.ndim)], array)
                for place, array in enumerate(self.arrays)
            }
            head += ["", f"settings = {self._load('settings', xr.Dataset(settings))}"]
        return Script("\n".join([*head, *self.lines, ""]), self.files)

    def _load(self, stem: str, ds: xr.Dataset) -> str:
        """Return the call that loads a dataset, from the first name that is free or holds it."""
        for number in itertools.count(1):
            name = f"{stem}.nc" if number == 1 else f"{stem}-{number}.nc"
            if self.files[name].identical(ds) if name in self.files else not self.taken(name, ds):
                break
        self.files[name] = ds
        return f'wb.load("{name}")'

    def _assign(
        self, variable: str, target: str, labels: Labels, how: str = "assign_coords"
    ) -> str:
        """Write the lines that give ``target`` some labels, and say which variable has them."""
        for name, label in labels.items():
            parts = [_spelt(label.dims[0]), self._label(label)]
            if words := {key: text for key, text in label.attrs.items() if isinstance(text, str)}:
                parts.append(repr(words))
            self.lines.append(
                f"{variable} = {target}.{how}({{{_spelt(name)}: ({', '.join(parts)})}})"
            )
            target = variable
        return target

    def _label(self, label: xr.Variable) -> str:
        if isinstance(label.dtype, pd.CategoricalDtype | pd.DatetimeTZDtype):
            return self._stored(label.to_index().array)
        values = label.values
        if len(values) > LONGEST_LITERAL and pd.api.types.infer_dtype(values, False) == "string":
            usual = pd.Series(values).mode()[0]
            if len(rows := np.flatnonzero(values != usual)) <= LONGEST_LITERAL:
                others = ", ".join(f"{row}: {_spelt(str(values[row]))}" for row in rows)
                return f"[{{{others}}}.get(i, {_spelt(str(usual))}) for i in range({len(values)})]"
        return self._literal(values)

    def _statement(self, entry: Entry, target: str) -> str:
        if entry.call == SELECT:
            return target + self._selection(entry.options)
        if entry.call == MASK:
            self.needs_xarray, kept = True, ~entry.options["cells"]
            dims, kept = (CELLS[:1], kept[:, 0]) if (kept == kept[:, :1]).all() else (CELLS, kept)
            return f"{target}.where(xr.DataArray({self._literal(kept)}, dims={_spelt(dims)}))"
        arguments = self._arguments(entry.call, entry.options)
        return f"wb.{entry.call}({', '.join(filter(None, [target, arguments]))})"

    def _selection(self, selection: dict[str, Any]) -> str:
        calls = ""
        for dim, choice in selection.items():
            kept = choice["kept"]
            if np.array_equal(kept, np.arange(kept[0], kept[0] + len(kept))):
                calls += f".isel({dim}=slice({kept[0]}, {kept[-1] + 1}))"
            elif (np.diff(kept) > 0).all() and 2 * len(kept) > choice["of"]:
                dropped = np.setdiff1d(np.arange(choice["of"]), kept)
                calls += f".drop_isel({dim}={self._literal(dropped)})"
            else:
                calls += f".isel({dim}={self._literal(kept)})"
        return calls

    def _arguments(self, call: str, options: dict[str, Any], first: bool = False) -> str:
        """Return the options that differ from the defaults. The ``first`` goes without its name."""
        function: Any = reduce(getattr, call.split("."), importlib.import_module("workbench"))
        parameters = inspect.signature(function).parameters
        written = []
        for place, (key, value) in enumerate(options.items()):
            text = self._literal(value)
            if first and not place:
                written.append(text)
            elif key not in parameters or text != _spelt(parameters[key].default):
                written.append(f"{key}={text}")
        return ", ".join(written)

    def _literal(self, value: Any) -> str:
        if not isinstance(value, np.ndarray):
            return _spelt(value)
        # A number for each cell may be a measurement, which a report can be asked to withhold.
        by_cell = value.dtype.kind == "f" and value.ndim > 1 and len(value) > 1
        if value.size > LONGEST_LITERAL or by_cell or not all(map(_is_plain, value.flat)):
            return self._stored(value)
        return _spelt(value.tolist())

    def _stored(self, array: Any) -> str:
        self.arrays.append(array)
        return f'settings["array{len(self.arrays) - 1}"].data'


def _spelt(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in text else text


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, str) or (np.asarray(cell).dtype.kind in "biuf" and np.isfinite(cell))
