"""What a step is, and the one mechanism that validates, propagates and records it.

A method is a frozen dataclass whose fields are the options of its public function, which is then
``return run(MyStep(options), ds)``.
"""

from __future__ import annotations

import importlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from workbench.data import checks, threads
from workbench.data.arrays import ALL, Array, blocks
from workbench.data.history.record import Entry, State
from workbench.data.layout import to_dataset, to_table
from workbench.data.table import Results, Table
from workbench.data.uncertainty.linear_maps import Jacobian

_STEPS: dict[str, type[Step]] = {}


@dataclass(frozen=True)
class Step:
    """A method with its options. Fields hold JSON values or arrays; tuples return as lists.

    A step never sees a sample or feature that is wholly missing: it comes back as NaN.
    """

    call: ClassVar[str]  # the public function's name
    takes_missing: ClassVar[bool] = False
    annotates: ClassVar[bool] = False  # adds to the last step's results; new samples skip it
    declares_errors: ClassVar[bool] = False  # sees every cell, and may merge samples
    weighs_by_errors: ClassVar[bool] = False  # ``apply`` gives other values without them
    sees_empty: ClassVar[bool] = False  # wholly missing samples and features are left in
    axes_turn: ClassVar[bool] = True  # a view's axes mean little by themselves, unlike sources

    def __init_subclass__(cls) -> None:
        if "call" in vars(cls):
            _STEPS[cls.call] = cls

    def fit(self, table: Table) -> State:
        """Return what is learnt from the data: arrays and JSON values."""
        return {}

    def refit(self, table: Table, state: State) -> State:
        """Fit perturbed data, starting from ``state`` and keeping the choices made there."""
        return self.fit(table)

    def apply(self, table: Table, state: State) -> Table:
        """Return the new table and its results. This must hold for new samples too."""
        return table

    def labels_read(self, table: Table) -> list[str]:
        """Name the sample labels that the step reads, so that the record keeps them."""
        return []

    def suits_new_samples(self, table: Table, state: State) -> bool:
        """For a step that declares errors: whether ``apply`` can give them to other samples."""
        return False

    def describe(self, table: Table, state: State) -> Results:
        """Return the results that hold for the fitted samples only, given ``apply``'s table."""
        return {}


@dataclass(frozen=True)
class Transform(Step):
    """A step that maps each sample's values to new values."""

    keeps_units: ClassVar[bool] = False

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        """Return the new values, and the Jacobian's factors in the order that they apply."""
        raise NotImplementedError

    def apply(self, table: Table, state: State) -> Table:
        values, jacobian = self.transform(table, state)
        errors = table.errors and table.errors.propagate(jacobian)
        if self.keeps_units:
            return replace(table, values=values, errors=errors)
        attrs = {key: value for key, value in table.attrs.items() if key != "units"}
        attrs["long_name"] = f"{attrs.get('long_name', 'value')}, after {self.call}"
        return replace(table, values=values, errors=errors, attrs=attrs)


@dataclass(frozen=True)
class LinearView(Step):
    """A step whose scores are ``(value − offset) @ projection``.

    Its state has ``projection`` (p, q) and ``offset`` (p,), and may have ``loadings`` (p, q)
    and ``explained`` (q,).
    """

    prefix: ClassVar[str]  # names the axes: "PC" gives PC 1, PC 2

    def apply(self, table: Table, state: State) -> Table:
        projection, offset = state["projection"], state["offset"]
        scores = np.empty((len(table.values), projection.shape[1]))
        for rows in blocks(len(scores), len(offset), 2**17):
            scores[rows] = (table.values[rows] - offset) @ projection
        covariances = table.errors.project(projection) if table.errors else None
        loadings: Any = state.get("loadings", projection)
        results = view_results(self.prefix, scores, covariances, loadings, state.get("explained"))
        linear = {
            "projection": (("feature", "component"), projection),
            "offset": ("feature", offset),
        }
        return table.with_results(results | linear)


def view_results(
    prefix: str,
    scores: Array,
    covariances: Array | None,
    loadings: Array,
    explained: Array | None = None,
) -> dict[str, Any]:
    """Return the variables that every view has, from (n, q), (n, q, q), (p, q) and (q,)."""
    numbers = np.arange(1, scores.shape[1] + 1)
    attrs: dict[Hashable, Any] = {"prefix": prefix}
    results: dict[str, Any] = {"component": ("component", numbers)}
    if covariances is not None:
        attrs["ancillary_variables"] = "scores_cov"
        results["component_"] = ("component_", numbers)
        results["scores_cov"] = (("sample", "component", "component_"), covariances)
    results["scores"] = (("sample", "component"), scores, attrs)
    results["loadings"] = (("feature", "component"), loadings)
    if explained is not None:
        results["explained"] = ("component", explained, {"long_name": "share of total variance"})
    return results


def run(step: Step, ds: xr.Dataset | Table) -> xr.Dataset:
    """Fit a step to a dataset and return the result, with the step on its record."""
    table = ds if isinstance(ds, Table) else to_table(ds)
    with threads.suited_to(table.values.size):
        return to_dataset(advance(step, table), given=table)


def advance(step: Step, table: Table, fitted: Entry | None = None, *, refit: bool = False) -> Table:
    """Take a table through a step: fitted afresh, as ``fitted``, or refitted from there."""
    warned: list[str] = []
    token = checks.recorded_warnings.set(warned)
    try:
        samples, features = _cells_to_use(step, table, fitted)
        given = table if step.annotates else replace(table, results={})
        whole = samples is ALL and features is ALL
        inner = given if whole else given.take(samples, features)
        if fitted is None:
            state = step.fit(inner)
        else:
            state = step.refit(inner, fitted.state) if refit else fitted.state
        result = step.apply(inner, state)
        if fitted is None:
            result = result.with_results(step.describe(result, state))
    finally:
        checks.recorded_warnings.reset(token)
    if not whole:
        result = _put_back(result, inner, table, samples, features)
    read = (
        fitted.labels if fitted else {n: table.label(n).variable for n in step.labels_read(table)}
    )
    entry = Entry(step.call, vars(step), state, warned, None if features is ALL else features, read)
    return replace(result, record=table.record.then(entry))


def step_of(entry: Entry) -> Step:
    """Return the step that an entry records."""
    if entry.call not in _STEPS:
        # Looking up the public function imports its module, which registers the step.
        getattr(importlib.import_module("workbench"), entry.call, None)
    if entry.call not in _STEPS:
        raise ValueError(f'The record has a step "{entry.call}" that this version does not know.')
    return _STEPS[entry.call](**entry.options)


def complete_table(ds: xr.Dataset, call: str, *, takes_missing: bool = False) -> Table:
    """Return the cells that a step would see, for a call that returns no table."""
    table = to_table(ds)
    return table.take(*_present(table, call, takes_missing=takes_missing))


def _cells_to_use(step: Step, table: Table, fitted: Entry | None) -> tuple[Any, Any]:
    if step.declares_errors or step.sees_empty:
        return ALL, ALL
    if fitted is None:
        return _present(table, step.call, takes_missing=step.takes_missing)
    features = ALL if fitted.used_features is None else fitted.used_features
    return _present(table, step.call, features, takes_missing=step.takes_missing)


def _present(
    table: Table, call: str, features: Any = None, *, takes_missing: bool
) -> tuple[Any, Any]:
    """Return the samples, and unless they are given the features, that are not wholly missing."""
    if not np.isnan(table.values.sum()):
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
            "Estimate them first with wb.mlpca(ds, rank), or drop them."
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
