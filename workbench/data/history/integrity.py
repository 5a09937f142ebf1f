"""Work out what the user did to a dataset with xarray since we returned it."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history import seal
from workbench.data.history.record import MASK, SELECT, Entry, Record, Stamp
from workbench.data.history.seal import Finding
from workbench.data.table import Table
from workbench.data.uncertainty import error_variables

EDITED = (
    "The values or their sd were changed outside the workbench (by arithmetic, assignment, "
    "averaging, smoothing or interpolation), so the uncertainty no longer fits them. Use the step "
    "that carries it: wb.center, wb.scale, wb.normalize, wb.log, wb.savgol, or "
    "wb.errors_from_replicates to average. Or declare the errors afresh with "
    "wb.with_errors(ds, sd=...)."
)
JOINED_FITS = (
    "This dataset joins the results of different fits, which have no common scale or axes. "
    "Join the raw datasets and fit once, or take all their samples through one fit with "
    "wb.project(result, samples)."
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


class Spoilt(ValueError):
    """The errors no longer fit the values. ``with_errors`` can still declare new ones."""


def account_for_changes(
    table: Table, ds: xr.Dataset, sd: Array | None, record: Record, stamp: Stamp
) -> Record:
    """Return the record brought up to date."""
    if seal.NAME not in ds.variables or set(ds[seal.NAME].dims) != {"sample", "feature"}:
        raise Spoilt(EDITED)
    then = {"sample": stamp.samples.to_index(), "feature": stamp.features.to_index()}
    now = {"sample": table.samples, "feature": table.features}
    places = {dim: _places(then[dim], now[dim]) for dim in then}
    cells = ds.variables[seal.NAME].transpose("sample", "feature").values
    finding, masked = seal.examine(cells, table.values, sd, stamp.key, *places.values())
    if finding is not Finding.INTACT and stamp.error_variables:
        known = now["feature"].isin(then["feature"])
        if len(known) > len(then["feature"]) or known.any() != known.all():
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
    selection = {
        dim: place
        for dim, place in places.items()
        if not np.array_equal(place, range(len(then[dim])))
    }
    if not record.entries:
        renamed = any(not then[dim][places[dim]].equals(now[dim]) for dim in then)
        if finding is not Finding.INTACT or was_masked or renamed:
            return Record()
        return Record(record.origin | _summary(selection, then)) if selection else record
    if finding is not Finding.INTACT:
        raise ValueError(RELABELLED)
    for dim, numbers in stamp.components.items():
        if dim in table.results and table.results[dim].ndim:
            then[dim] = pd.Index(numbers)
            if not then[dim].equals(axes := pd.Index(table.results[dim].values)):
                selection[dim] = _places(then[dim], axes)
    added = [Entry(SELECT, _summary(selection, then)["selection"])] if selection else []
    if was_masked:
        added.append(Entry(MASK, {"cells": masked}))
    return record.then(*added)


def unrecorded(table: Table, ds: xr.Dataset, sd: Array | None) -> Record:
    """Return a new record for a dataset from elsewhere, or one of ours that lost its attributes."""
    if sd is not None and seal.NAME in ds.variables:
        cells = ds.variables[seal.NAME].set_dims(("sample", "feature")).values
        if cells.shape != sd.shape or not seal.holds_without_key(cells, table.values, sd):
            raise Spoilt(EDITED)
        root = ds.variables.get(f"{error_variables.PREFIX}_0")
        if root is not None and "kind" not in root.attrs:
            raise Spoilt(LOST_ERRORS)
    return Record()


def restarted(record: Record) -> Record:
    """Return the record of a dataset whose values were edited: it is a new source."""
    lost = [*record.origin.get("edited_after", []), *(entry.call for entry in record.entries)]
    return Record({"edited_after": lost} if lost else {})


def _places(then: "pd.Index[Any]", now: "pd.Index[Any]") -> Array:
    places = np.arange(len(now)) if then.equals(now) else then.get_indexer(now)
    # With unknown labels, suppose a plain renaming. The seal then says whether that holds.
    return places if (places >= 0).all() else np.arange(len(now)) % len(then)


def _summary(selection: dict[str, Array], then: dict[str, Any]) -> dict[str, Any]:
    return {
        "selection": {dim: {"kept": kept, "of": len(then[dim])} for dim, kept in selection.items()}
    }


def _errors_were_stacked(ds: xr.Dataset) -> bool:
    """Whether concat gave each sample its own table's covariance."""
    root = ds.variables.get(f"{error_variables.PREFIX}_0")
    return root is not None and "sample" in root.dims and not np.isnan(root.values).any()
