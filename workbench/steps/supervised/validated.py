"""A model that tests itself: the whole chain is refitted in folds, and the choice nested in them.

The number of components is the best one on the folds. The figures that a model reports come from
a second level: each fold chooses its own number, on folds of its own samples, so no sample helps
to choose the model that is tested on it.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data import checks
from workbench.data.arrays import Array
from workbench.data.history.chain import Chain, Fold
from workbench.data.history.record import State
from workbench.data.history.step import (
    Diagnostic,
    ErrorModel,
    LinearView,
    Model,
    Select,
    Transform,
    view_results,
)
from workbench.data.repeats import MOST_REPEATS
from workbench.data.sharing import has_gaps
from workbench.data.table import Results, Table
from workbench.kernels.limits import moment_limit
from workbench.steps.supervised.latent import Placed, has_errors_to_use
from workbench.steps.supervised.targets import FEWEST_SPECIMENS, Reference
from workbench.steps.validation.specimens import (
    REPLICATE_SET,
    deal_folds,
    specimen_labels,
    specimens,
)

MOST_COMPONENTS = 20  # that "auto" tries
LIMIT_COMPONENTS = 200
NEAR_BEST = 1.02  # fewer components are preferred if their error is within this of the least
MANY_SAMPLES, FEW_INNER_FOLDS = 500, 3  # with so many, two thirds choose as well as nine tenths
UNLIKE_LEVEL = 0.99  # of T², and of Q

Answers = dict[str, Array]  # each (k, n, ...): from the models with 1, 2, ..., k components


class Learnt(NamedTuple):
    """The models with 1, 2, ..., k components, and the error (k,) of each on any inner folds.

    Where each model extends the one before it, they are all the same state.
    """

    models: list[State]
    errors: Array | None


class Tested(NamedTuple):
    """One fold's answers for the samples that it did not see, and the count that it chose."""

    rows: Array
    answers: Answers
    chosen: int
    fitted_rows: Array
    fitted_scores: Array | None


class HeldOut(NamedTuple):
    """All folds together, for the samples with a reference."""

    by_count: Answers
    nested: dict[str, Array]  # each (n, ...), from the count that the sample's fold chose
    folds: list[Tested]


def checked_options(
    n_components: Any, weighted: Any, folds: Any, together: Any, seed: Any
) -> dict[str, Any]:
    """Return the options that all these models have, checked."""
    if isinstance(n_components, str):
        checks.one_of("n_components, if not a number,", n_components, ["auto"])
    else:
        n_components = checks.whole_number("n_components", n_components, most=LIMIT_COMPONENTS)
    return {
        "n_components": n_components,
        "weighted": bool(checks.one_of("weighted", weighted, (False, True))),
        "folds": checks.whole_number("folds", folds, least=3, most=MOST_REPEATS),
        "together": together,
        "seed": checks.whole_number("seed", seed, least=0),
    }


@dataclass(frozen=True, kw_only=True)
class Validated(Model):
    """The fitting and testing that calibrations and class models share."""

    panel = "predictions"
    test = "permutation_test"
    stops_early: ClassVar[bool] = False  # whether ``learn`` uses inner folds to see when to stop
    n_components: int | str
    weighted: bool
    folds: int
    together: str | None
    seed: int

    def reference(self, table: Table) -> Reference:
        """Return the known answers."""
        raise NotImplementedError

    def learn(
        self, table: Table, reference: Reference, most: int, inner: Array | None, least: int = 0
    ) -> Learnt:
        """Fit up to ``most`` components, and test them on the ``inner`` fold numbers if given.

        A method that pays for each count may stop when more do not help, from ``least`` on.
        """
        raise NotImplementedError

    def answers(self, model: State, table: Table) -> Answers:
        """Return what a model, and each one that it extends, says of some samples."""
        raise NotImplementedError

    def error(self, answers: Answers, reference: Reference) -> Array:
        """Return the error (k,) by which the number of components is chosen."""
        raise NotImplementedError

    def conclude(
        self, state: State, held_out: HeldOut, reference: Reference, table: Table
    ) -> State:
        """Return what the held-out samples add to the state: limits, and the figures to report."""
        raise NotImplementedError

    def check_specimens(self, reference: Reference, units: Array) -> None:
        """Refuse a design with too few independent samples."""

    def fitted_scores(self, model: State, table: Table) -> Array | None:
        """Return the scores (k, n) that a fold's held-out scores are aligned by, if wanted."""
        return None

    def uses_errors(self, table: Table) -> bool:
        return self.weighted and has_errors_to_use(table)

    def labels_read(self, table: Table) -> list[str]:
        return specimen_labels(table, self.together)

    def fit(self, table: Table) -> State:
        reference = self.reference(table)
        design = self.design(table, reference)
        learnt = self._learn(table, reference, design.numbers if self.stops_early else None)
        wanted = None if isinstance(self.n_components, str) else self.n_components
        checks.within_rank("n_components", wanted or 1, len(learnt.models))
        held_out = self.hold_out(design, table, reference, len(learnt.models))
        count = wanted or fewest_near_best(self.error(held_out.by_count, reference))
        state = {"n_components": count, "model": learnt.models[count - 1], "names": reference.names}
        state |= {"fold": design.numbers, "units": design.units}
        return state | self.conclude(state | {"all": learnt.models}, held_out, reference, table)

    def refit(self, table: Table, state: State) -> State:
        count = state["n_components"]
        models = self.learn(table, self.reference(table), count, None).models
        checks.within_rank("n_components", count, len(models))
        return state | {"model": state["model"] | models[count - 1]}

    def describe(self, table: Table, state: State) -> Results:
        return {
            "n_components": state["n_components"],
            "fold": ("sample", state["fold"], {"long_name": "Cross-validation fold"}),
            REPLICATE_SET: ("sample", state["units"], {"long_name": "Set of replicates"}),
        }

    def design(self, table: Table, reference: Reference) -> "Design":
        """Deal the samples that have a reference into folds, with replicates together."""
        whole, rows = table.whole or (table, np.arange(len(table.values)))
        self._refuse_picked_features(chain := Chain.of(whole))
        chain = chain.without(Diagnostic | LinearView | Validated)
        present = np.full((len(whole.values), 1), np.nan)
        present[rows[reference.known]] = 0
        # Only the labels matter to the folds, and which samples take part.
        outline = Table(present, None, whole.labels)
        classes = self.classes if len(reference.names) > 1 else None
        strata = np.full(len(present), -1)
        strata[rows] = np.where(reference.known, np.argmax(reference.values, axis=1), -1)
        units = specimens(chain, outline, self.together, strata if classes else None)[1][rows]
        if self.classes is None and self.together is None:
            units, apart = _with_equal_references(units, reference, self.folds), units
            if units is not apart:
                sets = np.full(len(present), np.nan)
                sets[rows] = units
                outline = outline.with_results({REPLICATE_SET: ("sample", sets)})
        self.check_specimens(reference, units)
        if (count := len(np.unique(units[reference.known]))) < FEWEST_SPECIMENS:
            raise ValueError(
                f"{self.call} needs at least {FEWEST_SPECIMENS} independent samples, and there are "
                f'{count}. If the replicates are independent, pass together="sample".'
            )
        folds, numbers = deal_folds(
            chain, outline, self.folds, by=self.together, classes=classes, seed=self.seed
        )
        if not chain.entries:  # no step will read the labels, which are slow to split
            sizes = zip(("sample", "feature"), whole.values.shape, strict=True)
            blank = xr.Dataset({f"{dim}s": (dim, np.zeros(size)) for dim, size in sizes})
            chain = Chain(replace(chain.source, labels=blank), ())
        return Design(chain, folds, numbers[rows], pd.factorize(units)[0], rows, whole)

    def _refuse_picked_features(self, chain: Chain) -> None:
        """A choice of features by hand, such as by VIP, cannot be made again in each fold."""
        informed = None
        for entry, step in chain:
            if informed and isinstance(step, Select) and step.feature:
                raise ValueError(
                    f"Features were selected after {informed} on all the samples. A "
                    "fold cannot repeat that choice, so even noise would seem to predict well. Fit "
                    "all the features, or write the selection as a step "
                    "(see docs/predict/calibration.md)."
                )
            read = [name for name in self.targets if name in entry.labels]
            if read and not isinstance(step, ErrorModel | Transform):
                informed = f"{entry.call} had used {checks.quoted(read)}"

    def hold_out(self, design: "Design", table: Table, reference: Reference, most: int) -> HeldOut:
        """Refit the chain and the models without each fold, and gather their answers."""
        places = np.full(len(design.whole.values), -1)
        places[design.rows] = np.arange(len(design.rows))
        columns = design.whole.features.isin(table.features)
        task = partial(self._test, reference, design.numbers, places, columns, most)
        folds = design.chain.cross_validate(design.folds, task, seed=self.seed)
        fewest = min(most, *(len(fold.answers["q"]) for fold in folds))
        counts = np.arange(fewest if isinstance(self.n_components, str) else most)
        by_count, nested = {}, {}
        for name, first in folds[0].answers.items():
            by_count[name] = np.full((len(counts), len(design.rows), *first.shape[2:]), np.nan)
            nested[name] = by_count[name][0].copy()
            for fold in folds:  # a fold of lower rank answers with all that it has
                by_count[name][:, fold.rows] = fold.answers[name].take(counts, 0, mode="clip")
                nested[name][fold.rows] = fold.answers[name].take(fold.chosen - 1, 0, mode="clip")
        return HeldOut(by_count, nested, folds)

    def _learn(
        self, table: Table, reference: Reference, numbers: Array | None, least: int = 0
    ) -> Learnt:
        wanted = 0 if isinstance(self.n_components, str) else self.n_components
        most = max(wanted, min(MOST_COMPONENTS, reference.known.sum() - 3), 1)
        if numbers is None or not self.needs_inner_folds:
            return self.learn(table, reference, most, None, least)
        if reference.known.sum() > MANY_SAMPLES:
            numbers = pd.factorize(numbers, sort=True)[0] % FEW_INNER_FOLDS
        return self.learn(table, reference, most, numbers, least)

    @property
    def needs_inner_folds(self) -> bool:
        return self.n_components == "auto"

    def _test(
        self,
        reference: Reference,
        numbers: Array,
        places: Array,
        columns: Array,
        least: int,
        fold: Fold,
        _: np.random.Generator,
    ) -> Tested:
        columns = columns & ~np.isnan(fold.fitted.values).all(axis=0)
        training, fitted_rows = _complete(fold.fitted, places[fold.fitted_rows], columns)
        testing, rows = _complete(fold.held_out, places[fold.held_out_rows], columns)
        models, errors = self._learn(
            training, reference.take(fitted_rows), numbers[fitted_rows], least
        )
        checks.within_rank("n_components", 1, len(models))
        count = self.n_components
        if isinstance(count, str):
            assert errors is not None
            count = fewest_near_best(errors)
        if models[0] is models[-1]:
            answers = self.answers(models[0], testing)
        else:
            each = [self.answers(model, testing) for model in models]
            answers = {name: np.stack([one[name][-1] for one in each]) for name in each[0]}
        return Tested(rows, answers, count, fitted_rows, self.fitted_scores(models[-1], training))


class Design(NamedTuple):
    """The chain before a model, and how its samples are held out."""

    chain: Chain
    folds: list[Array]  # rows of the chain's source
    numbers: Array  # each sample's fold from 1, or 0 if it has no reference
    units: Array  # each sample's specimen
    rows: Array  # each sample's place in the ``whole`` table, which has the empty ones too
    whole: Table


def _with_equal_references(units: Array, reference: Reference, folds: int) -> Array:
    """Join the specimens that have equal reference values, as replicates do.

    A large set of them is left apart: it is a level of a design, or the blanks. The result is the
    very ``units`` if nothing is joined, or if a specimen has several values, as over time.
    """
    values = np.nan_to_num(reference.values, nan=np.inf)
    sets = np.unique(values, axis=0, return_inverse=True)[1]
    small = reference.known & (np.bincount(sets)[sets] <= reference.known.sum() / min(folds, 8))
    joined = np.where(small, sets, len(sets) + units)
    pairs = len(set(zip(units, joined, strict=True)))
    return joined if len(set(joined)) < len(set(units)) == pairs else units


def _complete(table: Table, places: Array, columns: Array) -> tuple[Table, Array]:
    """Return the samples and features of a fold that have values, and the samples' places."""
    if columns.all() and (places >= 0).all() and not has_gaps(table.values):
        return table, places
    rows = (places >= 0) & ~np.isnan(table.values[:, columns]).any(axis=1)
    part = replace(table, results={}).take(np.flatnonzero(rows), np.flatnonzero(columns))
    return part, places[rows]


def fewest_near_best(errors: Array) -> int:
    """Return the least number of components whose error is about the least."""
    return 1 + int(np.argmax(errors <= NEAR_BEST * np.nanmin(errors)))


def inner_weights(inner: Array | None, known: Array) -> tuple[Array, Array]:
    """Return weights (f, n) for all samples and then without each fold, and each sample's row."""
    if inner is None:
        return known[None].astype(float), np.zeros(len(known), int)
    numbers = np.unique(inner[known])
    kept = np.vstack([known, known & (inner != numbers[:, None])])
    return kept.astype(float), np.where(known, 1 + np.searchsorted(numbers, inner), 0)


def distance_limits(held_out: HeldOut, count: int) -> State:
    """Return the limits of T² and Q that samples like the held-out ones stay within."""
    distances = {name: held_out.by_count[name][count - 1] for name in ("t2", "q")}
    return {
        f"{name}_limit": moment_limit(each[~np.isnan(each)], UNLIKE_LEVEL)
        for name, each in distances.items()
    }


def latent_results(prefix: str, state: State, placed: Placed, t2: Array) -> dict[str, Any]:
    """Return the scores of the chosen components, and how unlike the fitted samples each is."""
    count = state["n_components"]
    covariances = None if placed.covariances is None else placed.covariances[:, :count, :count]
    loadings, q = state["model"]["space"]["loadings"][:, :count], placed.q[count - 1]
    unlike = (t2 > state["t2_limit"]) | (q > state["q_limit"])
    return view_results(prefix, placed.scores[:count].T, covariances, loadings) | {
        "t2": ("sample", t2, {"long_name": "Hotelling's T²"}),
        "q": ("sample", q, {"long_name": "Q, the squared residual"}),
        "t2_limit": state["t2_limit"],
        "q_limit": state["q_limit"],
        "level": UNLIKE_LEVEL,
        "unlike": ("sample", unlike, {"long_name": "Unlike the calibration set"}),
    }


def counts_tried(count: int) -> xr.Variable:
    """Return the coordinate of the models that were compared."""
    return xr.Variable("tried", np.arange(1, count + 1), {"long_name": "Number of components"})
