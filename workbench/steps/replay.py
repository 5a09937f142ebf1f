"""Take a table through the entries of a record again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xarray as xr

from workbench.data.factors import ALL
from workbench.data.layout import to_dataset, to_table
from workbench.data.record import MASK, SELECT, Entry, Record
from workbench.data.step import advance, step_of
from workbench.data.table import Table


def replay(result: xr.Dataset) -> xr.Dataset:
    """Compute a result again from its record: the same source, selections, steps and seeds."""
    final = to_table(result)
    table = source_of(final.record, "replay")
    # A step may have used a label that the user added after the first one.
    added = {
        name: final.labels[name].reset_coords(drop=True).reindex(sample=table.samples).variable
        for name, label in final.labels.coords.items()
        if label.dims == ("sample",) and name not in table.labels
    }
    table = replace(table, labels=table.labels.assign_coords(added))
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
        return replace(table.take(kept.get("sample", ALL), kept.get("feature", ALL)), record=record)
    if entry.call == MASK:
        values = np.where(entry.options["cells"], np.nan, table.values)
        return replace(table, values=values, record=record)
    step = step_of(entry)
    if entry.borrowed:
        return replace(advance(step, table, entry), record=record)
    return advance(step, table, None if afresh else entry, refit=refit)


def follow_all(entries: Iterable[Entry], table: Table, **how: bool) -> Table:
    """Take a table through several entries, as :func:`follow` does through one."""
    for entry in entries:
        table = follow(entry, table, **how)
    return table


def around_last_fit(record: Record) -> tuple[list[Entry], Entry, list[Entry]]:
    """Return the entries before the step that made the view, that step, and later selections."""
    entries = [entry for entry in record.entries if entry.selects or not step_of(entry).annotates]
    last = max(place for place, entry in enumerate(entries) if not entry.selects)
    return entries[:last], entries[last], entries[last + 1 :]
