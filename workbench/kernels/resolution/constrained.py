"""Many small least-squares problems with non-negative unknowns, solved together.

Each minimises ½ xᵀ G x − bᵀ x. The unknowns lie along the first axis and the problems along the
rest: ``grams`` G is (k, k, starts, m or 1), and ``sums`` b and x are (k, starts, m).
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Stack, Vector

FEW_SYSTEMS = 120  # below this, a LAPACK call for each beats passes over them all
BLOCK_EXCHANGES = 6  # then one unknown at a time, which cannot cycle
SWEEPS, LAST_SWEEPS = 2, 2000
ROUNDING = 1e-12
TINY = 1e-300


@dataclass(frozen=True)
class Constraints:
    """What holds for one factor (k, m), besides being non-negative."""

    fixed: Matrix | None = None  # NaN where free
    total: float | None = None  # of each column
    runs: tuple[NDArray[np.intp], ...] = ()  # positions along which each row has one maximum

    def equalities(self, size: int, count: int) -> int:
        """Count the conditions on a (size, count) factor that a mere rotation could not meet."""
        sums = 0 if self.total is None else max(0, count - size)
        if self.fixed is None:
            return int(sums)
        turns = size - 1 + (self.fixed > 0).any(axis=1)
        return int(sums + ((~np.isnan(self.fixed)).sum(axis=1) - turns).clip(0).sum())

    def take(self, kept: Mask) -> "Constraints":
        """Return the constraints on some of the m columns."""
        places = np.cumsum(kept) - 1
        runs = tuple(places[run[kept[run]]] for run in self.runs if kept[run].any())
        return replace(self, fixed=None if self.fixed is None else self.fixed[:, kept], runs=runs)


def improve(grams: Stack, sums: Stack, start: Stack, rules: Constraints) -> Stack:
    """Return the solution, or with unimodality a step towards it."""
    if rules.runs:
        return _unimodal_sweeps(grams, sums, start, rules, SWEEPS)
    return by_pivoting(grams, sums, start, rules)


def solution(grams: Stack, sums: Stack, start: Stack, rules: Constraints) -> Stack:
    """Return the solution. With unimodality, it is the best near the one without."""
    found = by_pivoting(grams, sums, start, rules)
    return _unimodal_sweeps(grams, sums, found, rules, LAST_SWEEPS) if rules.runs else found


def by_pivoting(grams: Stack, sums: Stack, start: Stack, rules: Constraints) -> Stack:
    """Solve exactly, but for unimodality, by block principal pivoting from the zeros of a start."""
    size, shape = len(sums), sums.shape
    grams = np.broadcast_to(grams, (size, *shape)).reshape(size, size, -1)
    sums, free = sums.reshape(size, -1), start.reshape(size, -1) > 0
    allowed, known = np.ones(free.shape, bool), None
    if rules.fixed is not None:
        fixed = np.broadcast_to(rules.fixed[:, None], shape).reshape(size, -1)
        allowed, known = np.isnan(fixed), np.nan_to_num(fixed)
        sums, free = sums - np.einsum("abm,bm->am", grams, known), free & allowed
    if rules.total is not None:
        free |= allowed & ~free.any(axis=0)
    found, open_ = np.empty(sums.shape), np.arange(sums.shape[1])
    for exchange in range(BLOCK_EXCHANGES + 10 * size):
        x, price = _on_free(grams, sums, free, rules.total)
        found[:, open_] = x
        uphill = np.einsum("abm,bm->am", grams, x) + price - sums
        wrong = np.where(free, x < 0, allowed & (uphill < -ROUNDING * np.abs(sums)))
        going = np.flatnonzero(wrong.any(axis=0))
        if not len(going):
            break
        if exchange >= BLOCK_EXCHANGES:
            wrong &= np.cumsum(wrong, axis=0) == 1
        grams, sums, open_ = grams.take(going, 2), sums.take(going, 1), open_[going]
        free, allowed = (free ^ wrong).take(going, 1), allowed.take(going, 1)
    np.maximum(found, 0, out=found)
    return (found if known is None else found + known).reshape(shape)


def _on_free(
    grams: Stack, sums: Matrix, free: Mask, total: float | None
) -> tuple[Matrix, Vector | float]:
    """Solve with the other unknowns at 0. Also return the Lagrange multiplier of the total."""
    size, count = sums.shape
    sides = [sums * free] if total is None else [sums * free, free.astype(float)]
    if count < FEW_SYSTEMS:
        masked = grams * (free[:, None] & free)
        diagonal = np.einsum("aam->am", masked)
        diagonal += np.where(diagonal > 0, stacks.PIVOT_FLOOR * diagonal, 1.0)
        solved = list(np.linalg.solve(masked.T, np.array(sides).T).T)
    else:
        packed = grams[stacks.pairs(size)]
        packed[stacks.positions(size).diagonal()] *= free  # with no pivot, an unknown solves to 0
        lower = stacks.cholesky(packed, size)
        solved = [stacks.solve(lower, side) for side in sides]
    if total is None:
        return solved[0], 0.0
    price = (solved[0].sum(axis=0) - total) / np.maximum(solved[1].sum(axis=0), TINY)
    return solved[0] - price * solved[1], price


def _unimodal_sweeps(
    grams: Stack, sums: Stack, start: Stack, rules: Constraints, sweeps: int
) -> Stack:
    """Fit one row at a time by unimodal regression. A total is met by an augmented Lagrangian."""
    grams = np.broadcast_to(grams, (len(sums), *sums.shape))
    found, stiffness = start.copy(), np.zeros(sums.shape[1:])
    if rules.total is not None:
        exact = by_pivoting(grams, sums, start, rules)
        pulls = sums - np.einsum("ab...,b...->a...", grams, exact)
        stiffness = np.einsum("aa...->...", grams) / len(sums)
        sums = sums - (pulls * exact).sum(axis=0) / rules.total + stiffness * rules.total
        grams = grams + stiffness
    weights = np.maximum(np.einsum("aa...->a...", grams), TINY)
    fixed = np.full(found[:, 0].shape, np.nan) if rules.fixed is None else rules.fixed
    for _ in range(sweeps):
        before = found.copy()
        for a, row in enumerate(found):
            wanted = row + (sums[a] - np.einsum("k...,k...->...", grams[a], found)) / weights[a]
            held = ~np.isnan(fixed[a])
            wanted[:, held] = fixed[a, held]
            heavy = np.where(held, weights[a].max() / ROUNDING, weights[a])
            row[:] = wanted
            for run in rules.runs:
                for s, line in enumerate(row):
                    line[run] = unimodal(wanted[s, run], heavy[s, run], before[a, s, run].argmax())
            np.maximum(row, 0, out=row)
            row[:, held] = fixed[a, held]
        if rules.total is not None:
            sums = sums - stiffness * (found.sum(axis=0) - rules.total)
        if np.abs(found - before).max() <= 1e-10 * found.max():
            break
    return found


def unimodal(values: Vector, weights: Vector, peak: int) -> Vector:
    """Return the closest curve with one maximum, which is by ``peak`` or at the highest value."""
    from scipy.optimize import isotonic_regression  # slow to import

    def split_at(end: int) -> Vector:
        rising = isotonic_regression(values[:end], weights=weights[:end])
        falling = isotonic_regression(values[end:], weights=weights[end:], increasing=False)
        return np.concatenate([rising.x, falling.x])

    ends = {int(peak), int(peak) + 1, int(values.argmax())}
    return min(map(split_at, sorted(ends)), key=lambda curve: weights @ (curve - values) ** 2)
