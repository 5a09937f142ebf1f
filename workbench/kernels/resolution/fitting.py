"""The search for the best non-negative fit, from the purest samples and from random starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.mlpca import fitting as mlpca
from workbench.kernels.mlpca.model import ModelForm, Subspace, padded
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.scoring import score
from workbench.kernels.mlpca.search import BATCH_CELLS, FINE, Plan, Progress, settled
from workbench.kernels.resolution.alternation import Ends, Mixture, alternate
from workbench.kernels.resolution.constrained import TINY, Constraints
from workbench.kernels.resolution.objective import CorrelatedObjective, Objective, weigh

# Shares of χ². Alternation has a long tail, so these are looser than those of MLPCA.
RACE, FINAL, ROUGH_FINAL = 4e-5, 1e-7, 2e-6
AGREEMENT, TIE = 3e-3, 2e-5  # among the starts, and at the end
RACE_STEPS, FINAL_STEPS = 400, 5000
FIRST_STARTS, MORE_STARTS, MOST_STARTS = 4, 10, 24
MISFIT = 2.0  # with more χ² than this for each degree of freedom, the first starts are not enough
PRACTICE_ROWS = 500  # and 50 for each component, on which a random start first settles
MOST_KEPT = 5  # distinct solutions


@dataclass(frozen=True)
class Resolution:
    """The best fit, the other optima, and how the search went."""

    model: Subspace  # its loadings (p, k) are the profiles
    contributions: Matrix  # (n, k)
    chi2: float
    dof: int
    converged: bool
    start_chi2: Vector
    agreed: int
    solutions: Stack  # (p, m, k), the best first
    solution_chi2: Vector
    solution_starts: NDArray[np.intp]

    def after(self, searched: "Resolution") -> "Resolution":
        """Return this fit, which began from an earlier one, with the account of that search."""
        kept = {name: getattr(self, name) for name in ("model", "contributions", "chi2", "dof")}
        solutions = np.concatenate([self.solutions, searched.solutions[:, 1:]], axis=1)
        return replace(searched, **kept, converged=self.converged, solutions=solutions)


def fit(
    values: Matrix,
    noise: Noise,
    rank: int,
    rules: tuple[Constraints, Constraints],
    plan: Plan,
    *,
    warm: Subspace | None = None,
    progress: Progress = lambda share: None,
) -> Resolution:
    """Minimise χ² for an (n, p) table that is NaN where missing.

    ``rules`` hold for the contributions and the profiles. From a ``warm`` model there is one
    descent and no search, and the components keep their order; any that it lacks begin at random.
    """
    shape = ModelForm(rank)
    rows, columns = mlpca.determined(~np.isnan(values), shape)
    if not (rows.all() and columns.all()):
        values, noise = values[np.ix_(rows, columns)], noise.take(rows, columns)
    left_rules, right_rules = rules[0].take(rows), rules[1].take(columns)
    tick = partial(progress, 0)
    objective, frame, weights, trusted = weigh(values, noise, rank, tick)
    dof = shape.dof(len(values), values.shape[1] - frame.idle, int(np.isnan(values).sum()))
    mixture = searched = Mixture(objective, left_rules, right_rules)
    table = values
    if isinstance(objective, CorrelatedObjective):
        # Steps are short under correlated errors, so the search resolves MLPCA's estimate.
        table, least = _estimate(values, noise, shape, plan, warm, columns)
        searched = replace(mixture, objective=Objective(table, weights, least))
    starts = _Starts(table, trusted, frame.columns, rank, searched, plan.seed)
    race = partial(_race, searched, tick, starts)
    if warm is None:
        # Unequal weights make traps that can catch every one of a few starts.
        draw = _practised(starts, table, weights, tick)
        doubtful = np.inf if frame.uniform else MISFIT * dof
        ends = _search(race, starts, draw, plan, progress, doubtful)
    else:
        right = starts.random(1)
        right[: warm.loadings.shape[1], 0] = np.nan_to_num(warm.loadings[columns].T)
        ends = race(*starts.held(right))
    groups = _optima(searched, ends.chi2)
    # Equal fits differ by a rotation, and the purest samples lead to the likeliest one.
    leaders = [0 if 0 in group else int(group[0]) for group in groups[:MOST_KEPT]]
    contenders = sorted({leaders[0], int(groups[0][0])})
    end = alternate(
        mixture,
        ends.left[:, contenders],
        ends.right[:, contenders],
        tolerance=FINAL if plan.tolerances == FINE else ROUGH_FINAL,
        steps=FINAL_STEPS,
        tick=tick,
    )
    best = int(np.argmax(end.chi2 <= end.chi2.min() + mixture.resolution(end.chi2.min(), TIE)))
    left, right = ends.left[:, leaders], ends.right[:, leaders]
    left[:, 0], right[:, 0] = end.left[:, best], end.right[:, best]
    chi2 = objective.chi2(left, right, *objective.for_right(left, right))
    ends.chi2[leaders[0]] = chi2[0]
    profiles, scales, order = _canonical(left, right, mixture, reorder=warm is None)
    model = Subspace(profiles[:, 0], 0 * frame.columns, 1 / frame.columns, frame.floor)
    return Resolution(
        model.spread(columns),
        padded((left[:, 0].T * scales)[:, order], rows),
        float(chi2[0]),
        dof
        + left_rules.equalities(rank, len(values))
        + right_rules.equalities(rank, columns.sum()),
        bool(end.converged[best]),
        ends.chi2,
        len(groups[0]),
        padded(profiles, columns),
        chi2,
        np.array([len(group) for group in groups[:MOST_KEPT]]),
    )


def _estimate(
    values: Matrix, noise: Noise, shape: ModelForm, plan: Plan, warm: Subspace | None, columns: Mask
) -> tuple[Matrix, float]:
    """Return MLPCA's estimate, and its χ²."""
    if warm is not None:
        warm = replace(warm, loadings=warm.loadings[columns], offset=warm.offset[columns])
    model = mlpca.fit(values, noise, shape, replace(plan, starts=None), warm=warm).model
    scored = score(values, noise, shape, model)
    return np.nan_to_num(scored.coefficients @ scored.basis.T), float(np.nansum(scored.chi2))


class _Starts:
    """Pairs of factors to start from. They meet the fixed values."""

    def __init__(
        self, table: Matrix, trusted: Mask, scales: Vector, rank: int, mixture: Mixture, seed: int
    ) -> None:
        self.table, self.scales = table.clip(0), scales
        self.levels = self.table.sum(axis=0, where=trusted) / trusted.sum(axis=0).clip(1)
        np.copyto(self.table, self.levels, where=~trusted)
        self.rank, self.mixture, self.rng = rank, mixture, np.random.default_rng(seed)

    def random(self, count: int) -> Stack:
        """Return sparse profiles, which do not depend on the columns' order."""
        places = np.argsort(np.argsort(self.levels * self.scales, kind="stable"))
        draws = self.rng.random((count, self.rank, len(places)))[:, :, places]
        return self._fixed(draws.swapaxes(0, 1) ** 4 * self.levels)

    def purest_samples(self) -> Stack:
        """Return the samples that are least like the known profiles and each other."""
        fixed = self.mixture.right.fixed
        found = np.full((self.rank, len(self.scales)), np.nan) if fixed is None else fixed.copy()
        open_ = np.isnan(found).any(axis=1)
        chosen = _purest(self.table * self.scales, found[~open_] * self.scales, open_.sum())
        found[open_] = self.table[chosen]
        return self._fixed(found[:, None])

    def purest_features(self) -> Stack:
        """Return the profiles that go with the features that are least like each other."""
        columns = (self.table * self.scales).T
        amounts = columns[_purest(columns, columns[:0], self.rank)]
        return self._fixed((np.linalg.pinv(amounts.T) @ self.table).clip(0)[:, None])

    def _fixed(self, right: Stack) -> Stack:
        """Scale each profile to its known values, and put those in."""
        if (fixed := self.mixture.right.fixed) is None:
            return right
        known, free = np.nansum(fixed, axis=1)[:, None, None], np.isnan(fixed)[:, None]
        own = (right * ~free).sum(axis=2, keepdims=True)
        ratios = np.divide(known, own, out=np.ones(own.shape), where=(known > 0) & (own > 0))
        return np.where(free, right * ratios, fixed[:, None])

    def held(self, right: Stack) -> tuple[Stack, Stack]:
        """Return contributions of 0 with these profiles."""
        return np.zeros((*right.shape[:2], len(self.table))), np.ascontiguousarray(right)


def _purest(rows: Matrix, known: Matrix, count: int) -> list[int]:
    """Choose rows by successive projections, each as far as it can be from those before."""
    sizes = rows.sum(axis=1)
    sizes += 0.1 * sizes.mean() + TINY  # a faint row looks pure by its noise
    squares, chosen = np.einsum("ij,ij->i", rows, rows), list[int]()
    for _ in range(count):
        shadows = rows @ np.linalg.qr(np.vstack([known, rows[chosen]]).T)[0]
        chosen.append(
            int(np.argmax(np.sqrt(np.abs(squares - np.vecdot(shadows, shadows))) / sizes))
        )
    return chosen


def _race(
    mixture: Mixture, tick: Callable[[], None], starts: _Starts, left: Stack, right: Stack
) -> Ends:
    """Descend far enough to rank the starts. Unimodality comes last, as it traps a poor start."""
    descend = partial(alternate, tolerance=RACE, steps=RACE_STEPS, tick=tick, draw=starts.random)
    free = Mixture(mixture.objective, *(replace(r, runs=()) for r in (mixture.left, mixture.right)))
    ends = descend(free, left, right)
    if mixture.left.runs or mixture.right.runs:
        return descend(mixture, ends.left, ends.right)
    return ends


def _practised(
    starts: _Starts, table: Matrix, weights: Matrix, tick: Callable[[], None]
) -> Callable[[int], Stack]:
    """Return the maker of random starts. On a tall table they first descend on some of its rows."""
    size, mixture = PRACTICE_ROWS + 50 * starts.rank, starts.mixture
    if len(table) < 3 * size:
        return starts.random
    rows = starts.rng.permutation(len(table)) < size
    objective = Objective(np.nan_to_num(table[rows]), weights[rows])
    part = Mixture(objective, replace(mixture.left, runs=()).take(rows), mixture.right)

    def draw(count: int) -> Stack:
        left = np.zeros((starts.rank, count, size))
        return _race(part, tick, starts, left, np.ascontiguousarray(starts.random(count))).right

    return draw


def _search(
    race: partial[Ends],
    starts: _Starts,
    draw: Callable[[int], Stack],
    plan: Plan,
    progress: Progress,
    doubtful: float,
) -> Ends:
    """Run the planned starts, or rounds of them until they agree. The first two are the purest."""
    most = plan.starts or max(FIRST_STARTS, int(plan.effort * MOST_STARTS))
    room = max(1, BATCH_CELLS // (8 * max(starts.table.shape) * starts.rank**2))
    rounds: list[Ends] = []
    chi2 = np.empty(0)
    while len(chi2) < most and (
        plan.starts
        or len(chi2) < FIRST_STARTS + MORE_STARTS * (chi2.min(initial=np.inf) > doubtful)
        or not settled(len(_optima(starts.mixture, chi2)[0]), len(chi2))
    ):
        wanted = FIRST_STARTS - len(chi2) if len(chi2) < FIRST_STARTS else MORE_STARTS
        count = min(room, wanted, most - len(chi2))
        right = draw(count)
        for at, purest in enumerate((starts.purest_samples, starts.purest_features)):
            if 0 <= at - len(chi2) < count:
                right[:, at - len(chi2)] = purest()[:, 0]
        rounds.append(race(*starts.held(right)))
        chi2 = np.concatenate([chi2, rounds[-1].chi2])
        progress(count / (most + 1))
    left, right = (
        np.concatenate([getattr(done, side) for done in rounds], axis=1)
        for side in ("left", "right")
    )
    return Ends(left, right, chi2, np.concatenate([done.converged for done in rounds]))


def _optima(mixture: Mixture, chi2: Vector) -> list[NDArray[np.intp]]:
    """Group the starts that fit alike, the best first."""
    order, groups = np.argsort(chi2, kind="stable"), []
    while len(order):
        least = chi2[order[0]]
        alike = chi2[order] <= least + 1e3 * mixture.resolution(least, AGREEMENT / 1e3)
        groups.append(order[alike])
        order = order[~alike]
    return groups


def _canonical(
    left: Stack, right: Stack, mixture: Mixture, *, reorder: bool
) -> tuple[Stack, Vector, NDArray[np.intp]]:
    """Return the profiles (p, m, k), each with the sum 1 and the largest component first.

    Closure and known values fix the scale, and a component with constraints keeps its place.
    Also return what the first solution's profiles were divided by, and their order.
    """
    sums, rank = right.sum(axis=2), len(right)
    sizes = sums * left.sum(axis=2)
    scaled, placed = np.full(rank, mixture.left.total is not None), np.full(rank, not reorder)
    for fixed in (mixture.left.fixed, mixture.right.fixed):
        if fixed is not None:
            scaled |= (fixed > 0).any(axis=1)
            placed |= ~np.isnan(fixed).all(axis=1)
    scales = np.where(scaled[:, None] | (sums == 0), 1, sums)
    order, loose = np.indices(sums.shape)[0], np.flatnonzero(~placed)
    order[loose] = loose[np.argsort(-sizes[loose], axis=0, kind="stable")]
    profiles = np.take_along_axis(right / scales[:, :, None], order[:, :, None], axis=0)
    return profiles.T, scales[:, 0], order[:, 0]
