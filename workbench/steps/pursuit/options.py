"""The options that projection pursuit, its traces and its test share."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from workbench.data.alignment import procrustes
from workbench.data.arrays import Array
from workbench.data.checks import ConvergenceWarning, one_of, warn, whole_number, within_rank
from workbench.data.history.chain import Chain
from workbench.data.history.record import MASK, SELECT, Entry
from workbench.data.history.step import Model
from workbench.data.repeats import progress
from workbench.data.table import Table
from workbench.data.uncertainty.sample_weights import sample_weights
from workbench.kernels.pursuit.cloud import Cloud, reduce
from workbench.kernels.pursuit.indices import INDICES
from workbench.kernels.pursuit.pursue import pursue
from workbench.kernels.pursuit.search import SOLVERS
from workbench.kernels.pursuit.terms import Goal, Method, Outcome

RULES = ("auto", "held-out", "stable")  # for choosing γ
INDEX_NAMES = {
    "kurtosis": "kurtosis",
    "recentered": "re-centred kurtosis",
    "skewness": "squared skewness",
}
MOST_GAMMAS = 201
LARGEST_GAMMA = 1000
MOST_STARTS = 1_000_000
MOST_START_CELLS = 100_000_000  # starts × γ values × rank × axes, all held while they are merged


@dataclass(frozen=True)
class PursuitOptions(Model):
    """The arguments of :func:`workbench.projection_pursuit`, in the terms of the kernels."""

    prefix = "PP"
    n_components: int = 2
    _: KW_ONLY
    seek: Any = "clusters"
    mode: str = "joint"
    gamma: Any = "auto"
    compress: Any = None
    index: str = "auto"
    n_features: Any = None
    deflation: str = "scores"
    weighted: bool = False
    by: str | None = None
    starts: Any = "auto"
    solver: str = "gradient"
    gammas: Any = None
    optimum: Any = 0
    seed: int = 0

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Return the step with these options as plain values, or say what is wrong with them."""
        for name in options:
            one_of("An option", name, [field.name for field in fields(cls)])
        given = cls(**options)
        count = whole_number("n_components", given.n_components)
        one_of("mode", given.mode, ("joint", "stepwise"))
        one_of("index", given.index, ("auto", *INDICES))
        one_of("deflation", given.deflation, ("scores", "vectors"))
        one_of("solver", given.solver, SOLVERS)
        if given.index == "skewness" and given.joint and count > 1:
            raise ValueError('Skewness is defined for one axis at a time: add mode="stepwise".')
        if given.solver != "gradient" and given.index not in ("auto", "kurtosis"):
            raise ValueError('The quasi-power iteration takes only index="kurtosis".')
        gamma = given._by_axis("gamma", _gamma_or_rule)
        return replace(
            given,
            n_components=count,
            seek=given._by_axis(
                "seek", lambda seek: one_of("seek", seek, ("clusters", "outliers"))
            ),
            gamma=gamma,
            compress=None if given.compress is None else checked_compress(given.compress, count),
            n_features=_n_features(given.n_features, count),
            weighted=bool(one_of("weighted", given.weighted, (False, True))),
            starts=_starts(given.starts),
            gammas=None if given.gammas is None else _grid(given.gammas, gamma),
            optimum=given._by_axis("optimum", lambda one: whole_number("optimum", one, least=0)),
            seed=whole_number("seed", given.seed, least=0),
        )

    def _by_axis(self, name: str, check: Callable[[Any], Any]) -> Any:
        value = getattr(self, name)
        value = value.values if isinstance(value, xr.DataArray) else value
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(value, list | tuple):
            return check(value)
        if self.joint:
            raise ValueError(
                f'Give one {name} for a joint view, or one for each axis with mode="stepwise".'
            )
        if len(value) != self.n_components:
            raise ValueError(f"{name} has {len(value)} entries for {self.n_components} axes.")
        return [check(each) for each in value]

    @property
    def joint(self) -> bool:
        return self.mode == "joint"

    def turn(self, moved: Array, fixed: Array) -> Array:
        return procrustes(moved, fixed, rotate=self.joint)

    @property
    def goals(self) -> list[Goal]:
        """One search for a joint view, or one for each axis."""
        searches = 1 if self.joint else self.n_components
        # A single optimum is the first axis's: the later axes then have lists of their own.
        optima = self.optimum if isinstance(self.optimum, list) else [self.optimum]
        seeks, gammas = (
            value if isinstance(value, list) else [value] * searches
            for value in (self.seek, self.gamma)
        )
        return [
            Goal(
                count=self.n_components // searches,
                maximise=seek == "outliers" or self.index == "skewness",
                gamma=None if gamma in RULES else gamma,
                optimum=optimum,
                index="kurtosis" if self.index == "auto" else self.index,
                rivals=self.rivals(seek, gamma),
            )
            for seek, gamma, optimum in zip(seeks, gammas, optima + [0] * searches, strict=False)
        ]

    def rivals(self, seek: str, gamma: Any) -> tuple[str, ...]:
        """Return the indices that held-out samples choose among, if they choose this search."""
        return ()

    @property
    def method(self) -> Method:
        starts = None if self.starts == "auto" else self.starts
        gammas = None if self.gammas is None else tuple(self.gammas)
        return Method(self.deflation, self.solver, starts, gammas)

    def weights(self, table: Table) -> Array | None:
        # Kurtosis is a fourth moment, so it takes the squares of the weights that PCA does.
        return sample_weights(table) ** 2 if self.weighted else None

    def cloud(self, table: Table) -> tuple[Cloud, Array]:
        """Return the cloud to search, and its centre."""
        cloud, mean = reduce(table.values, self.weights(table), self.compress)
        within_rank("n_components", self.n_components, cloud.rank)
        cells = len(self.gammas or [0]) * cloud.rank * self.goals[0].count
        if self.starts != "auto" and self.starts * cells > MOST_START_CELLS:
            raise ValueError(
                f"starts={self.starts:,} would not fit in memory: the most for this search is "
                f"{MOST_START_CELLS // cells:,}. Use fewer, or lower the rank with compress=."
            )
        return cloud, mean

    def search(self, cloud: Cloud, specimens: Array | None = None) -> list[Outcome]:
        """Run the searches, with a progress bar if they last."""
        with progress(self.call.replace("_", " ")) as advance:
            random = np.random.default_rng(self.seed)
            outcomes = pursue(
                cloud, self.goals, self.method, random, specimens=specimens, report=advance
            )
        warn_if_unconverged(outcomes, self.solver)
        return outcomes

    def by_search(self, values: Sequence[Any]) -> Array:
        """Stack one value for each search: the value itself if joint, else by component."""
        return np.asarray(values[0] if self.joint else values)

    @property
    def search_dims(self) -> tuple[str, ...]:
        return () if self.joint else ("component",)

    @property
    def objective_name(self) -> str:
        return INDEX_NAMES[self.goals[0].index]


def searched_table(table: Table, search: type[PursuitOptions], asker: str) -> tuple[Table, Entry]:
    """Return the table that a search was run on, with its record so far, and the search's entry."""
    chain, edits = Chain(table, table.record.entries).split()
    if not chain.entries or (entry := chain.entries[-1]).call != search.call:
        raise ValueError(
            f"{asker} takes the result of wb.{search.call}(ds), with no step after it."
        )
    if entry.borrowed:
        raise ValueError(
            f"{asker} needs the samples that the search was run on, and these came through "
            "wb.project. Give it the original result."
        )
    cuts = [edit for edit in edits if edit.call in (SELECT, MASK)]
    if any(
        cut.call == MASK or any(len(dim["kept"]) < dim["of"] for dim in cut.options.values())
        for cut in cuts
    ):
        raise ValueError(
            f"{asker} needs all the samples, features and components that wb.{search.call} was "
            "fitted to. Select afterwards, or fit the selection afresh."
        )
    record = replace(table.record, entries=(*chain.entries[:-1], *cuts))
    return replace(table, results={}, record=record), entry


def warn_if_unconverged(outcomes: Sequence[Outcome], solver: str) -> None:
    if not all(outcome.converged for outcome in outcomes):
        advice = "a larger gamma, or compress=" if solver == "gradient" else 'solver="gradient"'
        warn(f"The pursuit stopped before its view had settled. Try {advice}.", ConvergenceWarning)


def checked_compress(compress: Any, count: int) -> int:
    if whole_number("compress", compress) < count:
        raise ValueError(f"compress={compress} leaves too few dimensions for {count} axes.")
    return int(compress)


def _n_features(number: Any, count: int) -> int | None:
    if number is not None and whole_number("n_features", number) < count:
        raise ValueError(f"n_features={number} is too few for {count} axes.")
    return None if number is None else int(number)


def _gamma_or_rule(gamma: Any) -> Any:
    named = isinstance(gamma, str) and gamma in RULES
    return gamma if named else _gamma(gamma, '"stable", "auto" or a')


def _gamma(gamma: Any, kind: str = "a") -> float:
    real = isinstance(gamma, numbers.Real) and not isinstance(gamma, bool)
    if not (real and math.isfinite(gamma) and 0 <= gamma <= LARGEST_GAMMA):
        raise ValueError(f"gamma must be {kind} number from 0 to {LARGEST_GAMMA}, not {gamma!r}.")
    return round(float(gamma), 12)  # so that 3 × 0.05 is the 0.15 that users select


def _grid(gammas: Any, wanted: Any) -> list[float]:
    if np.ndim(gammas) != 1 or not 1 <= len(gammas) <= MOST_GAMMAS:
        raise ValueError(f"gammas must list 1 to {MOST_GAMMAS} values, as in [0, 0.1, 0.2].")
    extra = wanted if isinstance(wanted, list) else [wanted]
    return sorted({*map(_gamma, np.asarray(gammas).tolist()), *extra} - set(RULES))


def _starts(starts: Any) -> Any:
    if isinstance(starts, str):
        return one_of("starts, if not a number,", starts, ["auto"])
    return whole_number("starts", starts, most=MOST_STARTS)
