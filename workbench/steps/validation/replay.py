"""Take a table through the entries of a record again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xarray as xr

from workbench.data import threads
from workbench.data.arrays import ALL
from workbench.data.history.record import MASK, SELECT, Entry, Record
from workbench.data.history.step import advance, step_of
from workbench.data.layout import to_dataset, to_table
from workbench.data.table import Table


def replay(result: xr.Dataset) -> xr.Dataset:
    """Compute a result again from its record: the same source, selections, steps and seeds."""
    final = to_table(result)
    table = source_of(final.record, "replay")
    table = follow_all(final.record.entries, table, afresh=True)
    return to_dataset(replace(table, labels=final.labels))


def source_of(record: Record, call: str) -> Table:
    """Return the table that the first step received, with a record of no steps yet."""
    if not record.entries:
        raise ValueError(f"{call} needs the result of a step such as wb.pca, not raw data.")
    return replace(to_table(record.source()), record=replace(record, entries=()))


def follow(entry: Entry, table: Table, *, afresh: bool = False, refit: bool = False) -> Table:
    """Take a table through one entry: as it was fitted, fitted afresh, or refitted from there."""
    record = table.record.then(entry)
    if entry.call == SELECT:
        kept = {dim: choice["kept"] for dim, choice in entry.options.items()}
        table = table.take(kept.pop("sample", ALL), kept.pop("feature", ALL))
        results = {n: r.isel(kept, missing_dims="ignore") for n, r in table.results.items()}
        return replace(table, results=results, record=record)
    if entry.call == MASK:
        values = np.where(entry.options["cells"], np.nan, table.values)
        left = xr.Variable("sample", ~entry.options["cells"].all(axis=1))
        results = {n: r.where(left) if "sample" in r.dims else r for n, r in table.results.items()}
        return replace(table, values=values, results=results, record=record)
    if entry.labels:  # the user may have assigned them after the first step
        table = replace(table, labels=table.labels.assign_coords(entry.labels))
    step = step_of(entry)
    with threads.suited_to(table.values.size):
        if entry.borrowed:
            return replace(advance(step, table, entry), record=record)
        return advance(step, table, None if afresh else entry, refit=refit)


def follow_all(entries: Iterable[Entry], table: Table, **how: bool) -> Table:
    """Take a table through several entries, as :func:`follow` does through one."""
    for entry in entries:
        table = follow(entry, table, **how)
    return table


def around_last_fit(record: Record) -> tuple[list[Entry], Entry, list[Entry]]:
    """Return the entries before the step that made the view, that step, and later ones on cells."""
    entries = [entry for entry in record.entries if entry.selects or not step_of(entry).annotates]
    last = max(place for place, entry in enumerate(entries) if not entry.selects)
    return (
        entries[:last],
        entries[last],
        [only(e, "sample", "feature") for e in entries[last + 1 :]],
    )


def only(entry: Entry, *dims: str) -> Entry:
    """Return a selection along some dimensions alone. Other entries stay as they are."""
    if entry.call != SELECT:
        return entry
    return replace(entry, options={dim: entry.options[dim] for dim in dims if dim in entry.options})
