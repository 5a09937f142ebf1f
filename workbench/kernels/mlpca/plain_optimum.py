"""The short way to an optimum that plainly has no rival.

A descent gains digits at a rate set by the ratio of the strongest component left out to the weakest
one fitted. If it gains them fast, leaves only noise, and owes no component to a single row, another
optimum has nothing to gain. Such a descent needs no line search, hence no χ², and its gradients
can be in single precision.
"""

from typing import Any

import numpy as np

from workbench.kernels.arrays import Matrix, Stack
from workbench.kernels.mlpca.descent import MEMORY, Memory, direction
from workbench.kernels.mlpca.problem import Problem
from workbench.kernels.mlpca.search import POWER_STEPS, Found, Plan, Progress, guiding_cells, polish
from workbench.kernels.mlpca.weights import CellWeights
from workbench.kernels.stacks import Solver

SINGLE: Any = np.float32
LEAST_CELLS = 50_000  # on a smaller table, a batch of starts costs little more than one
FAST = 0.3  # each step promises at most this share of what the one before did
FREE_STEPS = 2  # but for the first ones
# Shares of χ². The step that promises less than the first is the last. Double precision then checks
# that less than the second is left: with a million cells, 0.01 sd of any parameter.
LAST_GAIN, LEFT_OVER = 1e-9, 1e-10
ROUNDING = 1e-13  # what single precision can leave in χ², as a share of that of the model 0
LARGEST = 1e25  # for that χ², which keeps every product from overflowing
SPARE_AXES = 3
MISFIT = 25.0  # χ² for each cell, past which what is left is not noise
ALONE = 0.25  # the leverage of a row that may owe a component to one gross cell


def plain_optimum(problem: Problem, plan: Plan, progress: Progress) -> tuple[Matrix, Found] | None:
    """Return the left factor and the optimum, or None as soon as a search proves necessary."""
    if plan.starts or problem.values.size < LEAST_CELLS:
        return None
    with np.errstate(all="ignore"):  # an overflow only ends the attempt
        if (rushed := _rushed(problem, plan.seed, progress)) is None:
            return None
    right, alternate = rushed
    left = problem.left_factor(right)
    chi2, downhill = problem.gradient(left, right)
    axes = np.linalg.qr(left[problem.first :, 0].T).Q
    if np.vecdot(axes, axes).max() > ALONE or not chi2[0] < MISFIT * problem.values.size:
        return None
    if np.vdot(alternate(downhill), downhill) < LEFT_OVER * chi2[0]:
        return left[:, 0], Found(right[:, 0], float(chi2[0]), True, chi2, 1)
    found = polish(problem, right[:, 0], plan, progress, chi2[0])
    return problem.left_factor(found.right[:, None])[:, 0], found


def _start(single: Problem, rng: np.random.Generator) -> Stack:
    """Return about the table's leading axes, by power iteration with a few to spare."""
    table = guiding_cells(single)
    axes = rng.standard_normal((single.last + SPARE_AXES, table.shape[1]), SINGLE)
    for _ in range(POWER_STEPS):
        axes = np.linalg.svd(axes @ table.T @ table, full_matrices=False).Vh
    return single.right_factor(axes[: single.rank, None])


def _in_single_precision(problem: Problem) -> Problem:
    weights = CellWeights(problem.weights.cells.astype(SINGLE))
    fixed = problem.fixed_right.astype(SINGLE), problem.fixed_left.astype(SINGLE)
    return Problem(problem.values.astype(SINGLE), weights, problem.rank, *fixed)


def _rushed(problem: Problem, seed: int, progress: Progress) -> tuple[Stack, Solver] | None:
    """Return where one start ends and the solver for a step from there, or None if it is slow."""
    single = _in_single_precision(problem)
    if not single.total < LARGEST:
        return None
    right, rounding = _start(single, np.random.default_rng(seed)), ROUNDING * single.total
    slope = single.quick_slope(right)
    step, before = slope.alternate(slope.downhill), np.inf
    history: list[Memory] = []
    while True:
        progress(0)
        promised = float(np.vdot(step, slope.downhill))
        right[single.first :] += step
        if 0 <= promised <= max(LAST_GAIN * slope.chi2[0], rounding):
            return right.astype(float), slope.alternate
        if not 0 < promised < (FAST * before if len(history) > FREE_STEPS else np.inf):
            return None
        downhill, slope, before = slope.downhill, single.quick_slope(right), promised
        change = downhill - slope.downhill
        product = np.vdot(step, change)
        history = [*history[1 - MEMORY :], (step, change, np.array([max(1 / product, 0)], SINGLE))]
        step = direction(slope.downhill, history, slope.alternate)
