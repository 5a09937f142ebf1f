"""Print datasets' records as the Python that makes them again."""

import itertools
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.chain import Chain, lacking_labels
from workbench.data.history.privacy import with_folders
from workbench.data.history.record import MASK, SELECT, Entry, Record
from workbench.data.history.registry import listing
from workbench.data.history.step import step_of
from workbench.data.layout import CELLS, to_dataset, to_table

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
    inputs: str = "by name",
) -> Script:
    """Return a script that leaves a dataset in ``view``, or several in the variables named.

    ``taken(name, ds)`` says whether a file name is in use for something other than ``ds``. The
    user's files are read ``"by name"`` or ``"by path"``, or replaced by a ``"copy"``.
    """
    writer = _Writer(taken, inputs)
    for variable, ds in ({"view": views} if isinstance(views, xr.Dataset) else views).items():
        writer.add(variable, ds)
    return writer.finish()


@dataclass
class _Writer:
    taken: Taken
    inputs: str
    lines: list[str] = field(default_factory=list)
    files: dict[str, xr.Dataset] = field(default_factory=dict)
    arrays: list[Any] = field(default_factory=list)  # too large or odd to spell out
    opening: str = ""  # what ``data`` holds
    imports: set[str] = field(default_factory=set)

    def add(self, variable: str, ds: xr.Dataset) -> None:
        table = to_table(ds)
        chain, target = Chain.of(table), "data"
        self.lines.append("")
        if any(entry.borrowed for entry in chain.entries):
            self.lines.append("# These samples were projected with a model fitted elsewhere.")
            self.lines.append(f"{variable} = {self._load(variable, ds)}")
            return
        opening = self._reopened(table.record.origin)
        labelled = bool(opening) and not table.record.origin.get("relabelled")
        source = chain.source.labels if not opening else xr.Dataset()
        if not opening:
            raw = replace(chain.source, record=Record())
            opening = self._load("source", to_dataset(raw) if chain.entries else ds)
        if opening != self.opening:
            self.opening = opening
            self.lines.append(f"data = {opening}")
        for entry in chain.entries:
            for name, label in {} if labelled else lacking_labels(source, entry).items():
                # The record has only codes, so the result's own label is better, if it agrees.
                coded = name in lacking_labels(table.labels, entry)
                cells = self._literal((label if coded else table.labels[name]).values)
                self.lines.append(
                    f'{variable} = {target}.assign_coords({{{spelt(name)}: ("sample", {cells})}})'
                )
                source, target = source.drop_vars([name], errors="ignore"), variable
            self.lines.append(f"{variable} = {self._statement(entry, target)}")
            target = variable
        labels = table.labels.drop_vars(
            [n for n, v in table.labels.variables.items() if v.ndim != 1]
        )
        if not labelled and not _has_labels(source, chain.lineage()[0], labels):
            self.lines.append(f"labels = {self._load('labels', labels.drop_attrs(deep=False))}")
            target += ".assign_coords(labels.coords)" + ".assign(labels)" * bool(labels.data_vars)
        if target != variable:
            self.lines.append(f"{variable} = {target}")

    def _reopened(self, origin: dict[str, Any]) -> str:
        """Return the call that gives the source again, if there is one that may be used."""
        call, arguments = origin.get("call"), origin.get("arguments", {})
        if "path" in arguments and self.inputs != "by name":
            arguments = self.inputs == "by path" and with_folders(origin)
        if not call or not arguments:
            return ""
        first, *others = arguments
        listed = [spelt(arguments[first]), *(f"{key}={spelt(arguments[key])}" for key in others)]
        return f"wb.{call}({', '.join(listed)}){self._selection(origin.get('selection', {}))}"

    def finish(self) -> Script:
        head = [*sorted(self.imports), "import workbench as wb"]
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

    def _statement(self, entry: Entry, target: str) -> str:
        if entry.call == SELECT:
            return target + self._selection(entry.options)
        if entry.call == MASK:
            self.imports.add("import xarray as xr")
            kept = ~entry.options["cells"]
            dims, kept = (CELLS[:1], kept[:, 0]) if (kept == kept[:, :1]).all() else (CELLS, kept)
            return f"{target}.where(xr.DataArray({self._literal(kept)}, dims={spelt(dims)}))"
        try:
            found = listing(entry.call)
        except ValueError:  # a user's step, whose code has not been run here
            found = None
        defaults = found.options if found else {}
        written = {
            key: self._literal(value)
            for key, value in (step_of(entry).options if found else entry.options).items()
            if not found or key in defaults
        }
        changed = [
            f"{k}={text}" for k, text in written.items() if text != spelt(defaults.get(k, ...))
        ]
        if found and found.function:
            return f"wb.{entry.call}({', '.join([target, *changed])})"
        module = sys.modules.get(found.step.__module__) if found else None
        if module and getattr(module, "__file__", None) and module.__name__ != "__main__":
            self.imports.add(f"import {module.__name__}")
        else:
            self.lines.append(f"# {spelt(entry.call)} is a step of your own. Run its code first.")
        return f"wb.extending.call_step({', '.join([spelt(entry.call), target, *changed])})"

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

    def _literal(self, value: Any) -> str:
        if not isinstance(value, np.ndarray):
            return spelt(value)
        # A number for each cell may be a measurement, which a report can be asked to withhold.
        by_cell = value.dtype.kind == "f" and value.ndim > 1 and len(value) > 1
        if value.size > LONGEST_LITERAL or by_cell or not all(map(_is_plain, value.flat)):
            self.arrays.append(value)
            return f'settings["array{len(self.arrays) - 1}"].data'
        return spelt(value.tolist())


def _has_labels(source: xr.Dataset, rows: Array, labels: xr.Dataset) -> bool:
    """Say whether the steps leave these labels by themselves, on top of the source's."""
    if (
        "feature" not in source.indexes
        or not labels.indexes["feature"].isin(source.indexes["feature"]).all()
    ):
        return False
    own = source.isel(sample=rows).sel(feature=labels["feature"].values).variables
    return all(name in own and own[name].equals(v) for name, v in labels.variables.items())


def spelt(value: Any) -> str:
    """Return a value as Python code."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spelt, value))}]"
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in text else text


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, str) or (np.asarray(cell).dtype.kind in "biuf" and np.isfinite(cell))
