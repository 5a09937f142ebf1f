"""Go back before the fitted steps, to fit them again: otherwise, or to a part of the samples."""

from dataclasses import replace

import numpy as np
import xarray as xr

from workbench.data.history.record import MASK, SELECT, Entry
from workbench.data.history.step import LinearView, step_of
from workbench.data.layout import to_table
from workbench.data.table import Table
from workbench.steps.validation.replay import around_last_fit, follow_all, source_of


def fitted_input(result: xr.Dataset, call: str, asker: str) -> tuple[Table, Entry]:
    """Return the table that gave a result of ``call``, with its record so far, and the entry."""
    table = to_table(result)
    called = any(entry.call == call for entry in table.record.entries)
    before, entry, edits = around_last_fit(table.record) if called else ([], None, [])
    if entry is None or entry.call != call:
        raise ValueError(f"{asker} takes the result of wb.{call}(ds), with no step after it.")
    if entry.borrowed:
        raise ValueError(
            f"{asker} needs the samples that the search was run on, and these came through "
            "wb.project. Give it the original result."
        )
    reordered = all(
        edit.call == SELECT and all(len(dim["kept"]) == dim["of"] for dim in edit.options.values())
        for edit in edits
    )
    if not reordered or result.sizes.get("component") != entry.options["n_components"]:
        raise ValueError(
            f"{asker} needs all the samples, features and components that wb.{call} was fitted to. "
            "Select afterwards, or fit the selection afresh."
        )
    record = replace(table.record, entries=(*before, *(edit for edit in edits if edit.options)))
    return replace(table, results={}, record=record), entry


def unfitted(table: Table, call: str) -> tuple[Table, list[Entry]]:
    """Return these samples as they were measured, and the steps that lead from there."""
    entries = table.record.entries
    steps = {at: step_of(e) for at, e in enumerate(entries) if not e.selects}
    # Declaring errors can merge samples and a mask names them, so both are taken as they were.
    fixed = [at for at, step in steps.items() if step.declares_errors]
    fixed += [at for at, entry in enumerate(entries) if entry.call == MASK]
    start = max(fixed, default=-1) + 1
    idle = {at for at, step in steps.items() if step.annotates or isinstance(step, LinearView)}
    if not any(at >= start and at not in idle for at in steps):
        return table, []
    measured = follow_all(entries[:start], source_of(table.record, call))
    rows, chain = np.arange(len(measured.samples)), []
    for at, entry in list(enumerate(entries))[start:]:
        options = dict(entry.options)
        if entry.call == SELECT and "sample" in options:
            rows = rows[options.pop("sample")["kept"]]
        if at not in idle:
            chain.append(replace(entry, options=options))
    if len(rows) > len(table.samples):  # some are wholly missing
        rows = measured.samples.get_indexer(table.samples)
    if (rows < 0).any():
        raise ValueError("Drop the samples that are wholly missing before renaming the others.")
    return measured.take(rows), chain
