"""The one mechanism that checks a step's input, runs it and records it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.data import checks, threads
from workbench.data.arrays import ALL, Array
from workbench.data.history import registry
from workbench.data.history.record import Entry, State
from workbench.data.history.step import (
    Addition,
    Diagnostic,
    Edit,
    Estimate,
    Model,
    Step,
    Transform,
    step_of,
)
from workbench.data.labels import free_name
from workbench.data.layout import to_dataset, to_table
from workbench.data.sharing import has_gaps
from workbench.data.table import Table
from workbench.data.uncertainty.sample_weights import weights_around_gaps


def run(step: Step, ds: xr.Dataset | Table) -> xr.Dataset:
    """Fit a step to a dataset and return the result, with the step on its record."""
    table = ds if isinstance(ds, Table) else to_table(ds)
    return to_dataset(advance(step, table), given=table)


def call_step(call: str, ds: xr.Dataset, /, **options: Any) -> xr.Dataset:
    """Run the step of a name, built in or your own, with these options."""
    found = registry.listing(call)
    return found.function(ds, **options) if found.function else run(found.step(**options), ds)


def advance(step: Step, table: Table, fitted: Entry | None = None, *, refit: bool = False) -> Table:
    """Take a table through a step: fitted afresh, as ``fitted``, or refitted from there.

    Transforms and models never see a sample or feature that is wholly missing: it returns as NaN.
    """
    samples: Any = ALL
    features: Any = ALL
    if isinstance(step, Transform | Model):
        used = (
            None
            if fitted is None
            else ALL
            if fitted.used_features is None
            else fitted.used_features
        )
        samples, features = _present(table, step.call, used, takes_missing=step.takes_missing)
    given = table if isinstance(step, Addition | Diagnostic | Edit) else replace(table, results={})
    whole = samples is ALL and features is ALL
    rows = np.arange(len(table.values))[samples]
    inner = given if whole else replace(given.take(samples, features), whole=(table, rows))
    with checks.recording_warnings() as warned, threads.limited_for(table.values.size):
        if fitted is None:
            state, result = step.fit_apply(inner)
            result = result.with_results(step.describe(result, state))
        else:
            state = step.refit(inner, fitted.state) if refit else fitted.state
            result = step.apply(inner, state)
    if not whole and step.makes_features:  # those that were set aside have no place to return to
        labels = table.labels.drop_dims("feature").merge(
            result.labels.drop_dims("sample"), combine_attrs="override"
        )
        result = _put_back(result, inner, replace(table, labels=labels), samples, ALL)
    elif not whole:
        result = _put_back(result, inner, table, samples, features)
    if isinstance(step, Model) and "explained" in state and fitted is None:
        result, state = _explaining_the_data(step, table, result, state)
    for name in step.labels_made:
        result = _with_result_as_label(result, name, step.call)
    if fitted is not None:
        return replace(result, record=table.record.then(replace(fitted, state=state)))
    targets = step.targets if isinstance(step, Model) else []
    names = [*step.labels_read(table), *targets]
    read = {name: step.kept_label(name, table.label(name).variable) for name in names}
    state = state | {"targets": targets} if targets else state
    entry = Entry(
        step.call, step.options, state, warned, None if features is ALL else features, read
    )
    return replace(result, record=table.record.then(entry))


def _explaining_the_data(
    step: Model, table: Table, view: Table, state: State
) -> tuple[Table, State]:
    """Make ``explained`` a share of the measurements, if the view is of their estimate."""
    from workbench.data.history.measurements import share_of_measured  # it runs steps itself

    if not any(isinstance(step_of(entry), Estimate) for entry in table.record.entries):
        return view, state
    weighted = step.options.get("weighted")
    weights = weights_around_gaps(table) if weighted else np.ones(len(table.values))
    shares = view.results["explained"]
    shares = shares * share_of_measured(table, view.results["scores"].values, weights)
    shares.attrs = view.results["explained"].attrs
    return view.with_results({"explained": shares}), state | {"explained": shares.values}


def _with_result_as_label(table: Table, name: str, call: str) -> Table:
    """Make a result the first label. It replaces one from the same call, but not a user's own."""
    results, labels = dict(table.results), table.labels
    if name in labels.variables and labels[name].attrs.get("made_by") != call:
        labels = labels.rename({name: free_name(name, labels.variables)})
    made = results.pop(name).copy(deep=False)
    made.attrs["made_by"] = call
    labels = labels.drop_vars(name, errors="ignore")
    coords = xr.Coordinates({name: made, **labels.coords.variables}, dict(labels.xindexes))
    return replace(
        table, labels=xr.Dataset(labels.data_vars, coords, labels.attrs), results=results
    )


def complete(table: Table, call: str, *, takes_missing: bool = False) -> Table:
    """Return the cells that a model would see, for a call that is none."""
    return table.take(*_present(table, call, takes_missing=takes_missing))


def _present(
    table: Table, call: str, features: Any = None, *, takes_missing: bool
) -> tuple[Any, Any]:
    """Return the samples, and unless they are given the features, that are not wholly missing."""
    if not has_gaps(table.values):
        return ALL, ALL if features is None else features
    missing = np.isnan(table.values)
    if features is None:
        empty = missing.all(axis=0)
        features = np.flatnonzero(~empty) if empty.any() else ALL
    used = np.zeros(missing.shape[1], bool)
    used[features] = True
    present: Any = ~missing[:, used].all(axis=1)
    if not present.any():
        raise ValueError(f"Every cell is missing, so {call} has nothing to work on.")
    gaps = missing & present[:, None] & used
    if gaps.any() and not takes_missing:
        raise ValueError(
            f"{call} cannot take the missing values in {checks.name_cells(table, gaps)}. "
            "Fill them first with wb.impute(ds), or drop them."
        )
    return ALL if present.all() else np.flatnonzero(present), features


def _put_back(result: Table, inner: Table, outer: Table, samples: Any, features: Any) -> Table:
    """Return ``result`` at the size of ``outer``, with NaN in what the step did not see."""
    places: dict[str, Array] = {}
    for dim, kept in (("sample", samples), ("feature", features)):
        if kept is not ALL:
            places[dim] = np.full(outer.labels.sizes[dim], -1)
            places[dim][kept] = np.arange(len(kept))
    results = {
        name: outer.results[name] if inner.results.get(name) is value else _padded(value, places)
        for name, value in result.results.items()
    }
    if result.values is inner.values and result.errors is inner.errors:
        return replace(outer, results=results)
    values = _padded(xr.Variable(("sample", "feature"), result.values), places).values
    spread = (places.get("sample", ALL), places.get("feature", ALL))
    errors = result.errors and result.errors.take(*spread)
    return replace(outer, values=values, errors=errors, attrs=result.attrs, results=results)


def _padded(variable: xr.Variable, places: Mapping[str, Array]) -> xr.Variable:
    for dim, place in places.items():
        if dim in variable.dims:
            seen, attrs = xr.Variable(dim, place >= 0), variable.attrs
            variable = variable.isel({dim: place}).where(
                seen, *([False] * (variable.dtype == bool))
            )
            variable.attrs = attrs
    return variable
