"""The search among local optima: rounds of random starts, until they agree or the effort is spent.

Effort is counted in arithmetic, never in seconds, so a seed gives the same answer on any machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.mlpca.descent import Ends, descend
from workbench.kernels.mlpca.problem import Problem
from workbench.kernels.mlpca.weights import CellWeights

BUDGET = 4.5e6  # for one step of all starts, in the units of `_work`
BATCH_CELLS = 8_000_000
HOPS, FEW = 3, 4  # so many rounds around the best optimum, if fewer starts than this reached it
RACE_STEPS, FINAL_STEPS = 200, 5000

# Hot starts reach the best optimum most often; cold ones find those that hot ones never do.
TEMPERATURES = (30.0, 1.0, 0.01, 10.0)
COOLING = np.geomspace(1, 1 / 30, 4)

Progress = Callable[[float], None]  # receives the share of the work done since the last call
Tick = Callable[[], None]


class Tolerances(NamedTuple):
    """Shares of χ²: what a step must promise, among starts and at the end, and what is a tie."""

    race: float
    final: float
    agreement: float


FINE, ROUGH = Tolerances(1e-7, 1e-12, 1e-5), Tolerances(1e-4, 1e-7, 1e-3)


@dataclass(frozen=True)
class Plan:
    """How hard to search: a fixed number of ``starts``, or up to a share of the usual most."""

    starts: int | None = None
    seed: int = 0
    effort: float = 1.0
    tolerances: Tolerances = FINE


@dataclass(frozen=True)
class Found:
    """The best right factor (K, p), and how the search went."""

    right: Matrix
    chi2: float
    converged: bool
    start_chi2: Vector
    agreed: int


def search(problem: Problem, plan: Plan, progress: Progress) -> Found:
    """Search from the planned starts, or from as many as the problem turns out to need."""
    rng, tick = np.random.default_rng(plan.seed), partial(progress, 0)
    race = partial(descend, problem, tolerance=plan.tolerances.race, steps=RACE_STEPS, tick=tick)
    agreeing = partial(_agreeing, problem, plan.tolerances.agreement)
    affordable = BUDGET / _work(problem)
    most = plan.starts or int(plan.effort * np.clip(affordable, 12, 256))
    # Local optima come from rows that their few best cells can bend, so long, even rows have few.
    roomy = problem.has_plain_weights and problem.values.shape[1] >= 20 * problem.last
    fewest = 2 if roomy else 3
    rounds: list[Ends] = []
    chi2 = np.empty(0)
    while len(chi2) < most and (
        plan.starts or len(chi2) < fewest or not _settled(agreeing(chi2), len(chi2))
    ):
        batch = int(np.clip(affordable / 3, fewest, 80 if rounds else 16))
        batch = min(batch, max(1, BATCH_CELLS // _cells_held(problem)))
        numbers = np.arange(len(chi2), min(len(chi2) + batch, most))
        rounds.append(race(*_annealed(problem, numbers, rng, tick)))
        chi2 = np.concatenate([chi2, rounds[-1].chi2])
        progress(len(numbers) / (most + 1))
    best = int(np.argmin(chi2))
    right = np.concatenate([done.onward for done in rounds], axis=1)[:, best]
    for _ in range(int(plan.effort * HOPS)):
        if plan.starts or agreeing(chi2) >= min(len(chi2), FEW):
            break
        hopped = race(_nearby(problem, right, batch, rng), chi2[best])
        if hopped.chi2.min() >= chi2[best] * (1 - plan.tolerances.agreement):
            break
        right, chi2[best] = hopped.onward[:, np.argmin(hopped.chi2)], hopped.chi2.min()
    found = polish(problem, right, plan, progress, chi2[best])
    agreed = agreeing(chi2)
    chi2[best] = found.chi2
    return replace(found, start_chi2=chi2, agreed=agreed)


def polish(problem: Problem, right: Matrix, plan: Plan, progress: Progress, chi2: float) -> Found:
    """Descend from one right factor to the end. ``chi2`` is about what to expect."""
    tolerance, tick = plan.tolerances.final, partial(progress, 0)
    end = descend(problem, right[:, None], chi2, tolerance=tolerance, steps=FINAL_STEPS, tick=tick)
    return Found(end.right[:, 0], float(end.chi2[0]), bool(end.converged[0]), end.chi2, 1)


def _work(problem: Problem) -> float:
    """Return the rough cost of one step from one start, in units of about a nanosecond."""
    size = problem.last + len(problem.fixed_left)
    products = problem.weights.cost * size * (size + 3) / 16
    return products + 5 * sum(problem.values.shape) * size**2


def _cells_held(problem: Problem) -> int:
    """Return the size of the largest arrays that one start needs."""
    return max(problem.values.size, max(problem.values.shape) * problem.last**2)


def _agreeing(problem: Problem, agreement: float, chi2: Vector) -> int:
    least = chi2.min(keepdims=True)
    return int((chi2 <= least + 10 * problem.resolution(least, agreement / 10)).sum())


def _settled(agreed: int, starts: int) -> bool:
    """Say whether one optimum draws so many starts that a better one is unlikely."""
    return agreed == starts or (agreed >= 9 and agreed >= 0.7 * starts)


def _draws(problem: Problem, count: int, rng: np.random.Generator) -> Stack:
    """Return random loadings of about unit length, which do not depend on the columns' order."""
    columns = problem.values.shape[1]
    places = np.argsort(np.argsort(problem.column_totals, kind="stable"))
    draws = rng.standard_normal((count, problem.rank, columns)) / np.sqrt(columns)
    return draws.swapaxes(0, 1)[:, :, places]


def _nearby(problem: Problem, right: Matrix, count: int, rng: np.random.Generator) -> Stack:
    """Return starts around an optimum: where there are many, a good one has better neighbours."""
    starts = np.repeat(problem.orthonormal(right[:, None]), count, axis=1)
    reach = np.geomspace(0.05, 0.5, count)[:, None]
    starts[problem.first : problem.last] += reach * _draws(problem, count, rng)
    return starts


def _annealed(
    problem: Problem, numbers: NDArray[np.intp], rng: np.random.Generator, tick: Tick
) -> tuple[Stack, float]:
    """Return starts and their least χ², from alternations that shrink the scores less and less.

    Local optima come from rows with few precise cells, which bend the loadings to fit themselves
    with wild scores. Treating the scores as drawn from their own spread forbids that at first. At
    temperature 1 the ridge is the noise variance over the score variance, both as fitted so far, so
    nothing depends on the units or on a common factor in the errors.
    """
    guide, cells = problem.guide, problem.weights.cells
    rounding = float(np.finfo(guide.values.dtype).eps) * guide.total
    drawn = problem.right_factor(_draws(problem, len(numbers), rng))
    right, ridge = guide.orthonormal(drawn), np.full((problem.rank, 1), cells.mean())
    for temperature in np.outer(COOLING, np.take(TEMPERATURES, numbers, mode="wrap")):
        tick()
        slope = guide.quick_slope(right, ridge * temperature)
        step = slope.alternate(slope.downhill)
        chi2 = (slope.chi2 - (step * slope.downhill).sum(axis=(0, 2))).clip(rounding)
        right, variances = _on_principal_axes(guide, slope.left, right[guide.first :] + step)
        noise = chi2 / cells.size
        ridge = noise / (variances + 1e-6 * noise + np.finfo(float).tiny)
    if not isinstance(problem.weights, CellWeights):
        # Independent weights only resemble correlated ones, so some starts skip their guidance.
        right = np.where(numbers[:, None] % 4 == 3, drawn, right)
    return right, float(chi2.min())


def _on_principal_axes(problem: Problem, left: Stack, moved: Stack) -> tuple[Stack, Matrix]:
    """Return the right factor turned to its principal axes, and the score variance on each."""
    scores = left[problem.first : problem.last].swapaxes(0, 1)
    loadings = moved[: problem.rank].swapaxes(0, 1)
    for fixed in problem.fixed_right:
        loadings = loadings - (loadings @ fixed / (fixed @ fixed))[..., None] * fixed
    spread = scores @ scores.swapaxes(1, 2) / scores.shape[2]
    diagonals = np.einsum("saa->sa", spread)
    diagonals += 1e-10 * diagonals + np.finfo(float).tiny
    scaled = np.linalg.cholesky(spread).swapaxes(1, 2) @ loadings
    _, sizes, axes = np.linalg.svd(scaled, full_matrices=False)
    return problem.right_factor(axes.swapaxes(0, 1), moved[problem.rank :]), sizes.T**2
