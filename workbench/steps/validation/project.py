"""Take new samples through the fitted steps of a result."""

from dataclasses import replace

import numpy as np
import xarray as xr

from workbench.data import threads
from workbench.data.checks import quoted
from workbench.data.history.record import SELECT, Entry, Record
from workbench.data.history.step import step_of
from workbench.data.layout import to_dataset, to_table
from workbench.data.spectral_axis import cube_coordinates
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.steps.validation.distances import with_training
from workbench.steps.validation.replay import follow, only, source_of


@threads.suited_to()
def project(result: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Take new samples through the fitted steps of a result, with the training means and scales.

    Parameters
    ----------
    result
        The result of any chain of steps, also after ``save`` and ``load``.
    new
        Raw samples, as the training samples were before the first step. Features are matched by
        name. If they have no errors, they take the training set's error model where it has one
        that holds for all samples. Steps that changed the training errors change theirs too.

    Returns
    -------
    xarray.Dataset
        The new samples in the layout of ``result``. Nothing is refitted.
    """
    fitted, given = to_table(result), to_table(new)
    record = fitted.record
    source = source_of(record, "project")
    if lost := record.origin.get("edited_after"):
        raise ValueError(
            f"The values were changed with xarray after {lost[-1]}, and the record cannot repeat "
            "that on new samples. Use workbench steps all the way."
        )
    if done := [e.call for e in given.record.entries if _changes_values(e)]:
        raise ValueError(
            f"The new samples have been through {quoted(done)} already. "
            "project does every step itself: give it the raw samples."
        )
    places = given.features.get_indexer(source.features)
    if (places < 0).any():
        raise ValueError(
            f"The new samples lack features of the fit: {quoted(source.features[places < 0])}."
        )
    start = replace(given.take(features=places), results={}, record=Record())
    for axis in cube_coordinates(source):
        if not np.array_equal(start.labels.get(axis, []), source.labels[axis]):
            raise ValueError(f'The new samples must have the same "{axis}" axis as the fit.')
    if start.errors is None and source.errors is not None and source.errors.shared:
        start = replace(start, errors=Errors(start.values.shape, source.errors.root))
    table = _through(record.entries, start, source, own_errors=given.errors is not None)
    return to_dataset(with_training(table, fitted), given=start)


def _through(entries: tuple[Entry, ...], table: Table, source: Table, *, own_errors: bool) -> Table:
    known, as_measured = source.errors is not None, True  # of the training samples, so far
    for entry in entries:
        if (
            entry.call == SELECT
            and (entry := only(entry, "feature", "component", "component_")).options
        ):
            table = follow(entry, table)
        if entry.selects or (step := step_of(entry)).annotates:
            continue
        if step.declares_errors:
            # The samples' own errors stand in for a first declaration, or one that is not theirs.
            suits = step.suits_new_samples(table, entry.state)
            stand_in, known = own_errors and as_measured and not (known and suits), True
            if stand_in or not suits:
                table = table if stand_in else replace(table, errors=None)
                continue
        as_measured &= step.declares_errors
        if step.weighs_by_errors and known and table.errors is None:
            raise ValueError(
                f"{step.call} weighed the training cells by their uncertainties, and the new "
                "samples have none. Give them with wb.read(..., sd=...) or wb.with_errors."
            )
        table = follow(replace(entry, labels={}, borrowed=True), table)
    return table


def _changes_values(entry: Entry) -> bool:
    return not entry.selects and not step_of(entry).declares_errors
