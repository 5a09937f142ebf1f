"""The search among local optima: rounds of random starts, until they agree or the effort is spent.

Effort is counted in arithmetic, never in seconds, so a seed gives the same answer on any machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.kernels import stacks
from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.mlpca.descent import Ends, descend
from workbench.kernels.mlpca.problem import Problem

BUDGET = 4.5e6  # for one step of all starts, in the units of `_work`
BATCH_CELLS = 8_000_000
HOPS, FEW = 3, 4  # so many rounds around the best optimum, if fewer starts than this reached it
POWER_STEPS, RACE_STEPS, FINAL_STEPS = 2, 200, 5000
LEAST_WEIGHT = 1e-4  # a cell with less may hold any number, so it must not steer a start

Progress = Callable[[float], None]  # receives the share of the work done since the last call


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
        plan.starts or len(chi2) < fewest or not settled(agreeing(chi2), len(chi2))
    ):
        batch = int(np.clip(affordable / 3, fewest, 80 if rounds else 16))
        batch = min(batch, max(1, BATCH_CELLS // _cells_held(problem)))
        count = min(batch, most - len(chi2))
        rounds.append(
            race(_starts(problem, len(chi2) + np.arange(count), rng), problem.values.size)
        )
        chi2 = np.concatenate([chi2, rounds[-1].chi2])
        progress(count / (most + 1))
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


def settled(agreed: int, starts: int) -> bool:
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


def guiding_cells(problem: Problem) -> Matrix:
    """Return the table with 0 in the cells that must not steer a start."""
    poor = problem.weights.cells <= LEAST_WEIGHT
    return problem.values * ~poor if problem.values[poor].any() else problem.values


def _starts(problem: Problem, numbers: NDArray[np.intp], rng: np.random.Generator) -> Stack:
    """Return random starts, pulled towards the table's leading axes by power iteration.

    The noise of a few very uncertain cells can own those axes. So every other start sees such cells
    shrunk to 0, although that bends the axes of a table that has none.
    """
    starts = problem.right_factor(_draws(problem, len(numbers), rng))
    for shrunk in np.unique(numbers % 2):
        table, these = guiding_cells(problem), numbers % 2 == shrunk
        if shrunk:
            shares = 1 + problem.weights.cells
            table = np.multiply(
                np.divide(problem.weights.cells, shares, out=shares), table, out=shares
            )
        for _ in range(POWER_STEPS):
            loadings = starts[problem.first : problem.last, these]
            pulled = stacks.times(stacks.times(loadings, table.T), table)
            starts[:, these] = problem.orthonormal(problem.right_factor(pulled))
    return starts
