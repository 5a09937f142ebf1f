"""Work out what the user did to a dataset with xarray since we returned it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history import seal
from workbench.data.history.privacy import label_changes, positions
from workbench.data.history.record import MASK, SEAL, SELECT, Entry, Record, Stamp
from workbench.data.history.seal import Finding
from workbench.data.table import Table
from workbench.data.uncertainty import error_variables

EDITED = (
    "The values or their sd were changed outside the workbench (by arithmetic, assignment, "
    "averaging, smoothing or interpolation), so the uncertainty no longer fits them. Use the step "
    "that carries it: wb.convert_units, wb.center, wb.scale, wb.normalize, wb.log, wb.savgol, or "
    "wb.errors_from_replicates to average. Or declare the errors afresh with "
    "wb.with_errors(ds, sd=...)."
)
JOINED_FITS = (
    "This dataset joins the results of different fits, which have no common scale or axes. "
    "Join the raw datasets and fit once, or take all their samples through one fit with "
    "wb.project(result, samples). To show new samples beside the fitted ones, use "
    "wb.with_new(result, new)."
)
JOINED_ERRORS = (
    "This dataset joins tables with different error covariances, and xarray kept only one. "
    "Declare the errors of the whole with wb.with_errors(ds, cov=...)."
)
JOINED_FEATURES = (
    "Features were added to a table with correlated errors, which say nothing of the new ones. "
    "Declare the errors of the whole with wb.with_errors(ds, cov=...)."
)
LOST_ERRORS = (
    'The correlated part of the errors was dropped: it lives in the coordinates named "_error…". '
    "Drop labels by name, or declare the errors afresh with wb.with_errors(ds, sd=...)."
)
RELABELLED = (
    "Since the last step, samples or features were both selected and renamed, so the record cannot "
    "tell which they are. Rename them before the first step, or add the new names as a label."
)
UNSEALED = (
    "value and value_sd were taken out of their dataset, and then changed, joined, or cut along "
    'both axes, so it is not known whether they still fit each other. Keep "_seal" with them, '
    "change units with wb.convert_units, or declare the errors afresh with wb.with_errors."
)
SCORES_EDITED = (
    "The scores were changed outside the workbench, so scores_cov no longer fits them. Change an "
    "axis's sign with wb.flip(view, 1), and its scale with wb.standardize_scores(view)."
)


class Spoilt(ValueError):
    """The errors no longer fit the values. ``with_errors`` can still declare new ones."""


def account_for_changes(
    table: Table, ds: xr.Dataset, sd: Array | None, record: Record, stamp: Stamp
) -> Record:
    """Return the record brought up to date."""
    if set(ds.variables[SEAL].dims) != {"sample", "feature"}:
        raise Spoilt(EDITED)
    record, places, gone = label_changes(table.labels, record, stamp)
    sizes = {"sample": len(stamp.samples), "feature": len(stamp.features)}
    cells = ds.variables[SEAL].transpose("sample", "feature").data
    finding, masked = seal.examine(cells, table.values, sd, stamp.key, *places.values())
    if finding is not Finding.INTACT and stamp.error_variables:
        known = table.features.isin(stamp.features.to_index())
        if len(known) > sizes["feature"] or known.any() != known.all():
            raise Spoilt(JOINED_FEATURES)
    if finding is Finding.EDITED:
        raise Spoilt(EDITED)
    if finding is Finding.JOINED_FITS:
        raise ValueError(JOINED_FITS)
    if finding is Finding.JOINED_ERRORS and not _errors_were_stacked(ds):
        raise Spoilt(JOINED_ERRORS)
    if any(name not in ds.variables for name in stamp.error_variables):
        raise Spoilt(LOST_ERRORS)
    was_masked = masked is not None and masked.any()
    if record.entries and finding is not Finding.INTACT:
        raise ValueError(RELABELLED)
    for dim, numbers in stamp.components.items():
        if dim in table.results and table.results[dim].ndim:
            sizes[dim] = len(numbers)
            places[dim] = positions(pd.Index(numbers), pd.Index(table.results[dim].values))
    selection = {
        dim: {"kept": kept, "of": sizes[dim]}
        for dim, kept in places.items()
        if not np.array_equal(kept, range(sizes[dim]))
    }
    if not record.entries:
        if finding is not Finding.INTACT or was_masked or gone & {"sample", "feature"}:
            return restarted(record)
        return Record(record.origin | {"selection": selection}) if selection else record
    if stamp.scores and _changed(table, stamp, places) == {"scores"}:
        raise ValueError(SCORES_EDITED)
    added = [Entry(SELECT, selection)] if selection else []
    return record.then(*added, *([Entry(MASK, {"cells": masked})] if was_masked else []))


def score_marks(results: Mapping[str, xr.Variable]) -> dict[str, xr.Variable]:
    """Return a short hash of each score and each covariance, for a view that has both."""
    if not {"scores", "scores_cov"} <= set(results) or results["scores"].ndim != 2:
        return {}
    hashed = {name: results[name] for name in ("scores", "scores_cov")}
    return {
        name: xr.Variable(
            v.dims, pd.util.hash_array(v.values.ravel()).astype("u2").reshape(v.shape)
        )
        for name, v in hashed.items()
    }


def _changed(table: Table, stamp: Stamp, places: dict[str, Array]) -> set[str]:
    """Name those of ``scores`` and ``scores_cov`` that have other numbers now."""
    changed = set()
    for name, now in score_marks(table.results).items():
        then = stamp.scores[name].isel(places, missing_dims="ignore")
        if (
            then.sizes != now.sizes
            or (
                (now.values != then.transpose(*now.dims).values)
                & ~np.isnan(table.results[name].values)
            ).any()
        ):
            changed.add(name)
    return changed


def unrecorded(table: Table, ds: xr.Dataset, sd: Array | None) -> Record:
    """Return a new record for a dataset from elsewhere, or one of ours that lost its own."""
    if "workbench_format" in ds.attrs and f"{error_variables.PREFIX}_0" in ds.variables:
        raise Spoilt("This file has correlated errors that xarray cannot restore. Use wb.load.")
    if sd is not None and SEAL in ds.variables:
        cells = ds.variables[SEAL].set_dims(("sample", "feature")).values
        if cells.shape != sd.shape or not seal.holds_without_key(cells, table.values, sd):
            raise Spoilt(EDITED)
        root = ds.variables.get(f"{error_variables.PREFIX}_0")
        if root is not None and "kind" not in root.attrs:
            raise Spoilt(LOST_ERRORS)
    elif sd is not None and "checksums" in (attrs := ds.variables["value_sd"].attrs):
        if not np.size(attrs["checksums"]):
            raise Spoilt(LOST_ERRORS)
        known = np.isin(seal.margin_sums(table.values, sd), attrs["checksums"])
        whole = len(known) == len(attrs["checksums"])
        if not (known.all() if whole else known[: len(sd)].all() or known[len(sd) :].all()):
            raise Spoilt(UNSEALED)
    return Record({"edited_after": [ds.attrs["steps"]]} if "steps" in ds.attrs else {})


def restarted(record: Record) -> Record:
    """Return the record of a dataset whose values were edited: it is a new source."""
    lost = [*record.origin.get("edited_after", []), *(entry.call for entry in record.entries)]
    notes = {"edited_after": lost, "exposed": record.origin.get("exposed")}
    return Record({key: note for key, note in notes.items() if note})


def _errors_were_stacked(ds: xr.Dataset) -> bool:
    """Whether concat gave each sample its own table's covariance."""
    root = ds.variables.get(f"{error_variables.PREFIX}_0")
    return root is not None and "sample" in root.dims and not np.isnan(root.values).any()
