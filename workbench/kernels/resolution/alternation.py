"""Alternating non-negative least squares, with extrapolation (Ang and Gillis, 2019).

All starts advance together, and each leaves the batch when it has converged.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from workbench.kernels.arrays import Mask, Stack, Vector
from workbench.kernels.resolution.constrained import Constraints, improve
from workbench.kernels.resolution.objective import Objective

WINDOW = 6  # steps between looks at how far χ² has fallen
# Leaps begin at 0. Early ones would coast along the rotations, away from the purest samples.
NUDGE, GROWTH, CAP_GROWTH, SHRINK = 0.03, 1.1, 1.03, 2.0
REVIVALS = 8  # in the first so many steps, a component that has vanished starts again
ROUNDING = 100 * float(np.finfo(float).eps)


@dataclass(frozen=True)
class Mixture:
    """What is fitted: χ², and the constraints on the contributions and on the profiles."""

    objective: Objective
    left: Constraints
    right: Constraints

    def resolution(self, chi2: Vector, tolerance: float) -> Vector:
        """Return the least change of χ² that counts."""
        return tolerance * chi2 + ROUNDING * self.objective.total


@dataclass(frozen=True)
class Ends:
    """Where each start ended."""

    left: Stack
    right: Stack
    chi2: Vector
    converged: Mask


def alternate(
    mixture: Mixture,
    left: Stack,
    right: Stack,
    *,
    tolerance: float,
    steps: int,
    tick: Callable[[], None] = lambda: None,
    draw: Callable[[int], Stack] | None = None,
) -> Ends:
    """Descend until χ² falls by less than ``tolerance`` of itself in a step.

    ``draw`` gives so many random sets of profiles.
    """
    objective, count = mixture.objective, right.shape[1]
    ends = Ends(left.copy(), right.copy(), np.full(count, np.inf), np.zeros(count, bool))
    active, ahead_left, ahead_right = np.arange(count), left, right
    leap, cap = np.zeros(count), np.ones(count)
    chi2, least, earlier = (np.full(count, np.inf) for _ in range(3))
    for step in range(steps):
        reach = leap[:, None]
        equations = objective.for_left(ahead_left, ahead_right)
        moved = improve(*equations, left, mixture.left)
        ahead_left, left = _beyond(left, moved, reach, mixture.left), moved
        equations = objective.for_right(ahead_left, ahead_right)
        moved = improve(*equations, right, mixture.right)
        ahead_right, right = _beyond(right, moved, reach, mixture.right), moved
        before, chi2 = chi2, objective.chi2(ahead_left, right, *equations)
        worse, least = chi2 > before, np.minimum(least, chi2)
        if worse.any():
            ahead_left[:, worse], ahead_right[:, worse] = left[:, worse], right[:, worse]
        leap, cap = (
            np.where(worse, leap / SHRINK, np.minimum(cap, leap * GROWTH + NUDGE)),
            np.where(worse, leap + NUDGE, np.minimum(1, cap * CAP_GROWTH)),
        )
        if draw and step < REVIVALS and (dead := ~ahead_right.any(axis=2)).any():
            ahead_right[dead] = right[dead] = draw(len(active))[dead]
        if (step + 1) % WINDOW and step < steps - 1:
            continue
        tick()
        # A leap that overshot says nothing about what is left to gain.
        limit = WINDOW * mixture.resolution(least, tolerance)
        going = (earlier - least > limit) | ((chi2 - least > limit) & (leap > NUDGE))
        ends.left[:, active], ends.right[:, active] = left, right
        ends.chi2[active], ends.converged[active], earlier = chi2, ~going, least
        if not going.any():
            break
        if not going.all():
            left, right, ahead_left, ahead_right = (
                each.compress(going, axis=1) for each in (left, right, ahead_left, ahead_right)
            )
            active, leap, cap, chi2, least, earlier = (
                each[going] for each in (active, leap, cap, chi2, least, earlier)
            )
    return ends


def _beyond(old: Stack, new: Stack, reach: Stack, rules: Constraints) -> Stack:
    """Go on in the direction of the last step."""
    ahead = new - old
    ahead *= reach
    ahead += new
    np.maximum(ahead, 0, out=ahead)
    if rules.total is not None:
        ahead *= rules.total / np.maximum(ahead.sum(axis=0), 1e-300)
    return ahead
