"""Work out which labels a script must assign itself, and which its source can do without."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import xarray as xr

from workbench.data.arrays import ALL
from workbench.data.history.record import SELECT, Entry
from workbench.data.history.step import step_of
from workbench.data.labels import fingerprint
from workbench.data.layout import to_dataset, to_table
from workbench.data.table import Table

Labels = dict[Hashable, xr.Variable]


@dataclass(frozen=True)
class LabelPlan:
    """The labels that the user assigned, by the place where a script must do so."""

    before: list[Labels]  # each entry that reads them
    last_coords: Labels
    last_variables: Labels
    _source: Table
    _unused: list[Hashable]

    def source(self) -> xr.Dataset:
        """Return the first step's input, less the labels that were dropped or replaced later.

        It may be handed on, and whoever drops the patients' names does not mean to send them.
        """
        labels = self._source.labels.drop_vars(self._unused)
        if "sample" in self._unused:
            labels = labels.assign_coords(sample=range(len(self._source.values)))
        return to_dataset(replace(self._source, labels=labels))


def plan_labels(final: Table, *, reopened: bool) -> LabelPlan:
    """Follow the source's labels through the record, and compare them with those at the end.

    The script either calls the origin again (``reopened``), or loads a saved copy of the source.
    """
    record = final.record
    source = to_table(record.source()) if record.entries else final
    table, doubtful = replace(source, errors=None, results={}), set[Hashable]()
    if reopened:
        as_opened = record.origin.get("labels", {})
        changed = {
            name
            for name, label in _along(source, "sample").items()
            if name != "sample" and as_opened.get(name) != fingerprint(label)
        }
        # A selection changes every fingerprint. Such a label is spelt out if a step reads it.
        doubtful = changed & set(as_opened) if "selection" in record.origin else set()
        table = replace(table, labels=table.labels.drop_vars(changed - doubtful))
    before = []
    for entry in record.entries:
        read: Labels = {name: label for name, label in entry.labels.items() if name != "sample"}
        before.append(
            {n: label for n, label in read.items() if n in doubtful or _lacks(table, n, label)}
        )
        doubtful -= set(read)
        table = _follow(entry, replace(table, labels=table.labels.assign_coords(before[-1])))
    shown = _along(final, "sample") | _along(final, "feature")
    last = {name: label for name, label in shown.items() if _lacks(table, name, label)}
    needed = {*shown} - {*last} | {name for entry in record.entries for name in entry.labels}
    return LabelPlan(
        before,
        {name: label for name, label in last.items() if name in final.labels.coords},
        {name: label for name, label in last.items() if name not in final.labels.coords},
        source,
        [name for name in _along(source, "sample") if name not in needed],
    )


def _along(table: Table, dim: str) -> Labels:
    return {name: label for name, label in table.labels.variables.items() if label.dims == (dim,)}


def _lacks(table: Table, name: Hashable, label: xr.Variable) -> bool:
    return name not in table.labels.variables or not table.labels.variables[name].equals(label)


def _follow(entry: Entry, table: Table) -> Table:
    """Take the labels through an entry. Only selecting and averaging alter them."""
    if entry.call == SELECT:
        kept = {dim: choice["kept"] for dim, choice in entry.options.items()}
        return table.take(kept.get("sample", ALL), kept.get("feature", ALL))
    if entry.options.get("average"):
        return replace(step_of(entry).apply(table, entry.state), errors=None)
    return table
