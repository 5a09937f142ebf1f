"""Alternating least squares, sped up by remembering recent steps (preconditioned L-BFGS).

All starts advance together, and each leaves the batch when it has converged.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from workbench.kernels.arrays import Mask, Stack, Vector
from workbench.kernels.mlpca.problem import Problem
from workbench.kernels.stacks import Solver

MEMORY = 8
RESTART = 50  # steps after which the loadings, which drift, are made orthonormal again

# A step, the change of gradient over it, and 1 / their product (0 where the step is no guide).
Memory = tuple[Stack, Stack, Vector]


@dataclass(frozen=True)
class Ends:
    """Where each start ended."""

    right: Stack
    onward: Stack  # one untried step further if converged, to begin a finer descent from
    chi2: Vector
    converged: Mask


def descend(
    problem: Problem,
    starts: Stack,
    expected_chi2: float,
    *,
    tolerance: float,
    steps: int,
    tick: Callable[[], None],
) -> Ends:
    """Descend from each start until a step promises less than ``tolerance`` times its χ²."""
    quick = problem.is_quick(expected_chi2, tolerance)
    slope_at = problem.quick_slope if quick else problem.slope
    active = np.arange(starts.shape[1])
    ends = Ends(starts.copy(), starts.copy(), np.empty(len(active)), np.zeros(len(active), bool))
    right = starts
    history: list[Memory] = []
    for count in range(steps):
        tick()
        if count % RESTART == 0:
            right, history = problem.orthonormal(right), []
            slope = slope_at(right)
            chi2, downhill = slope.chi2, slope.downhill
            step = slope.alternate(downhill)
        promised = _dot(step, downhill)
        # A bare alternation can crawl far from the optimum, so it must promise much less.
        going = promised > problem.resolution(chi2, tolerance if history else tolerance / 100)
        trial = right.copy()
        trial[problem.first :] += step
        if not going.all() or count == steps - 1:
            ends.right[:, active], ends.chi2[active], ends.converged[active] = right, chi2, ~going
            ends.onward[:, active] = np.where(going[:, None], right, trial)
            if not going.any() or count == steps - 1:
                break
            active, chi2, promised = active[going], chi2[going], promised[going]
            right, trial, downhill, step = (a[:, going] for a in (right, trial, downhill, step))
            history = [(s[:, going], y[:, going], rho[going]) for s, y, rho in history]

        slope = slope_at(trial)
        better = slope.chi2 <= chi2 - 1e-4 * promised
        change = downhill - slope.downhill
        product = _dot(step, change)
        rho = 1 / np.where(better & (product > 0), product, np.inf)
        history = [*history[1 - MEMORY :], (step, change, rho)]
        onward = direction(slope.downhill, history, slope.alternate)
        chi2, better = np.where(better, slope.chi2, chi2), better[:, None]
        right, step = np.where(better, trial, right), np.where(better, onward, step / 4)
        downhill = np.where(better, slope.downhill, downhill)
    least = float(ends.chi2.min())
    if quick and not problem.is_quick(least, tolerance):  # χ² proved too small to resolve that way
        return descend(problem, ends.right, least, tolerance=tolerance, steps=steps, tick=tick)
    return ends


def direction(downhill: Stack, history: list[Memory], alternate: Solver) -> Stack:
    """Return the two-loop L-BFGS step, which starts from a scaled alternation."""
    shares = []
    for step, change, rho in reversed(history):
        shares.append(rho * _dot(step, downhill))
        downhill = downhill - shares[-1][:, None] * change
    _, change, rho = history[-1]
    stiffness = np.where(rho > 0, rho * _dot(change, alternate(change)), 1.0)
    onward = alternate(downhill) / stiffness.clip(1e-6)[:, None]
    for (step, change, rho), share in zip(history, reversed(shares), strict=True):
        onward += (share - rho * _dot(change, onward))[:, None] * step
    return onward


def _dot(first: Stack, second: Stack) -> Vector:
    return np.einsum("ksj,ksj->s", first, second)
