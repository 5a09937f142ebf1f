"""What a step is, and its kinds.

A method is a frozen dataclass whose fields are the options of its public function, which is then
``return run(MyStep(options), ds)``.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.alignment import procrustes
from workbench.data.arrays import ALL, Array, blocks
from workbench.data.history import registry
from workbench.data.history.privacy import codes
from workbench.data.history.record import MASK, SELECT, Entry, State
from workbench.data.table import Results, Table
from workbench.data.uncertainty.linear_maps import Jacobian
from workbench.data.uncertainty.noise_pull import noise_pull, widened


@dataclass(frozen=True)
class Step:
    """A method with its options. Fields hold JSON values or arrays; tuples return as lists."""

    call: ClassVar[str]  # the public function's name
    title: ClassVar[str] = ""
    choices: ClassVar[tuple[registry.Choice, ...]] = ()
    takes_missing: ClassVar[bool] = False
    makes_features: ClassVar[bool] = False  # its result has other features than its input
    labels_made: ClassVar[tuple[str, ...]] = ()  # results that stay through later steps

    def __init_subclass__(cls) -> None:
        if "call" in vars(cls):
            cls.title, cls.choices = vars(cls).get("title", ""), vars(cls).get("choices", ())
            registry.register(cls)

    @property
    def options(self) -> dict[str, Any]:
        return vars(self)

    def fit(self, table: Table) -> State:
        """Return what is learnt from the data: arrays and JSON values."""
        return {}

    def refit(self, table: Table, state: State) -> State:
        """Fit perturbed data, starting from ``state`` and keeping the choices made there."""
        return self.fit(table)

    def apply(self, table: Table, state: State) -> Table:
        """Return the new table and its results. This must hold for new samples too."""
        return table

    def fit_apply(self, table: Table) -> tuple[State, Table]:
        """Return the state, and what it makes of the samples that it was fitted to."""
        state = self.fit(table)
        return state, self.apply(table, state)

    def describe(self, table: Table, state: State) -> Results:
        """Return the results that hold for the fitted samples only, given ``apply``'s table."""
        return {}

    def labels_read(self, table: Table) -> list[str]:
        """Name the labels whose groups the step uses."""
        return []

    def kept_label(self, name: str, label: xr.Variable) -> xr.Variable:
        """Return what the record keeps of a label that the step reads: anonymous codes."""
        return codes(label)

    def references(self, labels: Mapping[str, xr.Variable]) -> Array | None:
        """Return which samples the step is calibrated on, such as QCs. Every fold needs some."""
        return None

    def for_samples(self, rows: Array) -> Step:
        """Return the step for some of its samples, if its options go by sample."""
        return self

    def for_new_samples(self, table: Table) -> Step | None:
        """Return the step that ``project`` applies, or None if new samples skip it."""
        return self

    def as_fitted(self, state: State) -> Step:
        """Return the step that gave this state, where one call has steps of two kinds."""
        return self

    def matched(
        self, held_out: dict[str, xr.Variable], fitted: Table, whole: Table
    ) -> dict[str, xr.Variable]:
        """Put a fold's results in the terms of the ``whole`` fit of the ``fitted`` samples."""
        return held_out


def step_of(entry: Entry) -> Step:
    """Return the step that an entry records."""
    return registry.step_class(entry.call)(**entry.options).as_fitted(entry.state)


@dataclass(frozen=True)
class Transform(Step):
    """A step that maps each sample's values to new values."""

    keeps_units: ClassVar[bool] = False

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        """Return the new values, and the Jacobian's factors in the order that they apply."""
        raise NotImplementedError

    def apply(self, table: Table, state: State) -> Table:
        values, jacobian = self.transform(table, state)
        errors = table.errors and table.errors.propagate(jacobian, table.values)
        if self.keeps_units:
            return replace(table, values=values, errors=errors)
        attrs = {key: value for key, value in table.attrs.items() if key != "units"}
        attrs["long_name"] = f"{attrs.get('long_name', 'value')}, after {self.call}"
        return replace(table, values=values, errors=errors, attrs=attrs)


@dataclass(frozen=True)
class ErrorModel(Step):
    """A step that gives a table its errors. It sees every cell, and may average replicates."""

    takes_missing = True

    @property
    def averages(self) -> bool:
        """Whether the samples that share the labels it reads become one."""
        return False


@dataclass(frozen=True)
class Model(Step):
    """A step that gives each sample ``scores``.

    One that predicts labels names them in ``targets``, and the record keeps their values.
    """

    prefix: ClassVar[str]  # names the axes: "PC" gives PC 1, PC 2
    panel: ClassVar[str] = "scores"
    test: ClassVar[str | None] = None  # the diagnostic that gives it a p-value

    @property
    def targets(self) -> list[str]:
        return []

    @property
    def classes(self) -> str | None:
        """The label whose classes every fold should share alike."""
        return None

    def kept_label(self, name: str, label: xr.Variable) -> xr.Variable:
        return label if name in self.targets else codes(label)

    def turn(self, moved: Array, fixed: Array) -> Array:
        """Return the map that makes another fit's centred scores comparable with these."""
        return procrustes(moved, fixed)

    def alignment(self, moved: Array, fixed: Array, weights: Array) -> tuple[Array, Array]:
        """Return R and s such that another fit's scores ``moved @ R + s`` match ``fixed``."""
        known = (weights > 0) & np.isfinite(moved).all(axis=1) & np.isfinite(fixed).all(axis=1)
        moved, fixed, shares = moved[known], fixed[known], weights[known] / weights[known].sum()
        centre, target, roots = shares @ moved, shares @ fixed, np.sqrt(shares)[:, None]
        turn = self.turn(roots * (moved - centre), roots * (fixed - target))
        return turn, target - centre @ turn


@dataclass(frozen=True)
class LinearView(Model):
    """A model whose scores are ``(value − offset) @ projection``. The values stay as they are.

    Its state has ``projection`` (p, q) and ``offset`` (p,), and may have ``loadings`` (p, q)
    and ``explained`` (q,).
    """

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

    def fit_apply(self, table: Table) -> tuple[State, Table]:
        state, view = super().fit_apply(table)
        if view.errors is None or (cov := view.results.get("scores_cov")) is None:
            return state, view
        return state, view.with_results(
            {"scores_cov": (cov.dims, widened(cov.values, noise_pull(view)))}
        )

    def span(self, loadings: Array) -> Array:
        """Return the directions (p, k) that the view accounts for; the rest is its residual."""
        return loadings


@dataclass(frozen=True)
class Estimate(Model):
    """A model that weighs each cell by its error, and replaces the values by its estimate."""

    takes_missing = True


@dataclass(frozen=True)
class Diagnostic(Step):
    """A step that adds to the results of the model before it. It sees every cell."""

    takes_missing = True

    def for_new_samples(self, table: Table) -> Step | None:
        return None


@dataclass(frozen=True)
class Addition(Step):
    """A step that adds answers to the view before it. New samples and folds go through it."""

    takes_missing = True


@dataclass(frozen=True)
class Edit(Step):
    """A change that a user makes by hand, such as a selection. The results stay."""

    takes_missing = True


@dataclass(frozen=True)
class Select(Edit):
    """Keep some samples, features or components, as ``sel`` and ``isel`` do."""

    call = SELECT
    # For each dimension, the positions that were ``kept`` and how many they were ``of``.
    sample: Any = None
    feature: Any = None
    component: Any = None
    component_: Any = None

    @property
    def options(self) -> dict[str, Any]:
        return {dim: choice for dim, choice in vars(self).items() if choice}

    def apply(self, table: Table, state: State) -> Table:
        kept = {dim: choice["kept"] for dim, choice in self.options.items()}
        table = table.take(kept.pop("sample", ALL), kept.pop("feature", ALL))
        results = {n: r.isel(kept, missing_dims="ignore") for n, r in table.results.items()}
        return replace(table, results=results)

    def for_samples(self, rows: Array) -> Step:
        if not self.sample:
            return self
        kept = pd.Index(rows).get_indexer_non_unique(self.sample["kept"])[0]
        return replace(self, sample={"kept": kept[kept >= 0], "of": len(rows)})

    def for_new_samples(self, table: Table) -> Step | None:
        return others if (others := replace(self, sample=None)).options else None


@dataclass(frozen=True)
class Mask(Edit):
    """Treat some cells as missing, as ``where`` does."""

    call = MASK
    cells: Any

    def apply(self, table: Table, state: State) -> Table:
        left = xr.Variable("sample", ~self.cells.all(axis=1))
        results = {n: r.where(left) if "sample" in r.dims else r for n, r in table.results.items()}
        return replace(table, values=np.where(self.cells, np.nan, table.values), results=results)

    def for_samples(self, rows: Array) -> Step:
        return Mask(self.cells[rows])

    def for_new_samples(self, table: Table) -> Step | None:
        return None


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
