"""Take new samples through the fitted steps of a result."""

from dataclasses import replace

import numpy as np
import xarray as xr

from workbench.data.checks import quoted
from workbench.data.errors import Errors
from workbench.data.layout import to_dataset, to_table
from workbench.data.record import SELECT, Entry, Record
from workbench.data.spectral_axis import cube_coordinates
from workbench.data.step import step_of
from workbench.steps.distances import with_training
from workbench.steps.replay import follow, source_of


def project(result: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Take new samples through the fitted steps of a result, with the training means and scales.

    Parameters
    ----------
    result
        The result of any chain of steps, also after ``save`` and ``load``.
    new
        Raw samples, as the training samples were before the first step. Features are matched by
        name. If they have no errors, they take the training set's error model where it has one
        that holds for all samples.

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
    table, brings_errors = start, given.errors is not None
    trained_with_errors = source.errors is not None
    for entry in record.entries:
        if entry.call == SELECT and "feature" in entry.options:
            table = follow(replace(entry, options={"feature": entry.options["feature"]}), table)
        if entry.selects or (step := step_of(entry)).annotates:
            continue
        trained_with_errors |= step.declares_errors
        if step.declares_errors and (brings_errors or not step.suits_new_samples(entry.state)):
            continue
        if step.weighs_by_errors and trained_with_errors and table.errors is None:
            raise ValueError(
                f"{step.call} weighed the training cells by their uncertainties, and the new "
                "samples have none. Give them with wb.read(..., sd=...) or wb.with_errors."
            )
        table = follow(replace(entry, borrowed=True), table)
    return to_dataset(with_training(table, fitted), given=start)


def _changes_values(entry: Entry) -> bool:
    return not entry.selects and not step_of(entry).declares_errors
