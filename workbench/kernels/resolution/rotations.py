"""The rotations of a resolution that keep it non-negative, within the noise.

Profiles T S with contributions T⁻ᵀ C have the same product for every T. Both factors are taken as
estimated without their bounds, and a rotation is allowed if noise can explain its negative values.
An affine-scaling interior-point method then pushes many elements to their extremes at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.resolution.constrained import TINY, Constraints

BAND = 1.96
LEAST_ROOM = 4.0  # the rise in χ² that EPA PMF's displacement allows
PUSHES, SETTLINGS = 30, 4
LONGEST_STEP = 0.5  # below 1, so that two components cannot pass through each other
MOST_TARGETS, FEWEST_TARGETS, SAMPLE_TARGETS = 200, 8, 5  # in all, and for each component
MOST_COLUMNS, BATCH_CELLS = 2000, 250_000
PEAK = 0.8  # above this share of its maximum, a unimodal curve may rise or fall
SLOPES = 12  # along each run
PATH_STEPS = 10  # on each side


@dataclass(frozen=True)
class Factor:
    """Contributions or profiles (k, m), with the covariance (m, k, k) of each column.

    ``signs`` says whether an element must be above 0 (1) or below it (−1), or is free (0).
    """

    values: Matrix
    covariances: Stack
    signs: Matrix | None = None

    @cached_property
    def _packed(self) -> Matrix:
        columns, rows = stacks.pairs(len(self.values))
        return (self.covariances[:, columns, rows] * (2 - (columns == rows))).T.copy()

    @cached_property
    def products(self) -> Matrix:
        return stacks.pair_products(self.values).T.copy()

    def rotated(self, turns: Stack) -> tuple[Stack, Stack]:
        """Return the values and their variances, (d, k, m), after each of d rotations."""
        columns, rows = stacks.pairs(len(self.values))
        variances = stacks.times(turns[..., columns] * turns[..., rows], self._packed)
        return stacks.times(turns, self.values), np.abs(variances, out=variances)

    def scaled(self, scales: Matrix) -> "Factor":
        """Multiply the values by factors (k, 1) or (1, m)."""
        return Factor(self.values * scales, self.covariances * (scales * scales[:, None]).T)

    def take(self, columns: NDArray[np.intp]) -> "Factor":
        signs = None if self.signs is None else self.signs[:, columns]
        return Factor(self.values[:, columns], self.covariances[columns], signs)


class Ranges(NamedTuple):
    """The ends (2, k, m) of the contributions, the profiles and the shares of each feature."""

    left: Stack
    right: Stack
    shares: Stack
    path: Stack  # rotations (steps, k, k), with none in the middle


def ranges(
    left: Factor,
    right: Factor,
    fitted: tuple[Matrix, Matrix],
    rules: tuple[Constraints, Constraints],
    tick: Callable[[float], None],
) -> Ranges:
    """Return the ranges of both factors, with each profile at the sum of the ``fitted`` one."""
    rank, sums = len(right.values), fitted[1].sum(axis=1)
    # The search goes by each feature's noise: the plain sum of a trace source is barely known.
    units = np.sqrt(np.einsum("jaa,a->j", right.covariances, fitted[0].mean(axis=1) ** 2)) + TINY
    sizes = fitted[1] @ (1 / units)
    left, plain = left.scaled(sizes[:, None]), right.scaled(1 / sizes[:, None])
    right = plain.scaled(1 / units[None])
    held = np.zeros(rank, bool)
    if (fixed := rules[1].fixed) is not None:
        held = (fixed > 0).any(axis=1) & ((~np.isnan(fixed)).sum(axis=1) >= rank)
    region = _Region(
        _inequalities(left, fitted[0], rules[0]),
        _inequalities(right, fitted[1], rules[1]),
        ~np.eye(rank, dtype=bool) & ~held[:, None],
    )
    targets = _targets(left, right)
    size = max(1, BATCH_CELLS // max(rank * region.size, rank**4))
    found = [np.eye(rank)[None]]
    for batch in np.array_split(np.arange(len(targets.signs)), -(-len(targets.signs) // size)):
        found.append(region.pushed(_Targets._make(part[batch] for part in targets)))
        tick(len(batch) / len(targets.signs))
    turns = np.concatenate(found)
    amounts, profiles, shares = _envelopes(left, plain, turns)
    path = region.path(turns, right) / sizes
    path *= sums[:, None] / (path @ fitted[1]).clip(0).sum(axis=2, keepdims=True)
    own = shares_of(*fitted)
    return Ranges(
        _bounded(amounts / sums[:, None], fitted[0], rules[0]),
        _bounded(profiles.clip(max=1) * sums[:, None], fitted[1], rules[1]),
        _bounded(shares.clip(max=1), own, Constraints()),
        path,
    )


def shares_of(amounts: Stack, profiles: Stack) -> Stack:
    """Return the part of each feature that each component gives, (..., k, p)."""
    parts = profiles * np.nanmean(amounts, axis=-1, keepdims=True)
    totals = parts.sum(axis=-2, keepdims=True)
    return parts / np.where(totals == 0, np.inf, totals)


def _bounded(ends: Stack, fitted: Matrix, rules: Constraints) -> Stack:
    ends = np.array([np.fmin(ends[0], fitted).clip(0), np.fmax(ends[1], fitted)])
    return ends if rules.fixed is None else np.where(np.isnan(rules.fixed), ends, fitted)


def _inequalities(factor: Factor, fitted: Matrix, rules: Constraints) -> Factor:
    """Return a factor with one more column for each known zero and each step along a run."""
    values, covariances = factor.values, factor.covariances
    parts = [(values, covariances, np.ones(values.shape))]
    if rules.fixed is not None:
        zeros = rules.fixed == 0
        which = zeros.any(axis=0)
        parts.append((values[:, which], covariances[which], -1.0 * zeros[:, which]))
    for run in rules.runs:
        # Neighbours differ mostly by their noise, so the steps are longer.
        lag, curves = 1 + len(run) // SLOPES, fitted[:, run]
        early = np.arange(0, len(run) - lag, 1 + lag // 2)
        late, peaks = early + lag, curves.argmax(axis=1)[:, None]
        slopes = 1.0 * (late <= peaks) - (early >= peaks)
        slopes *= np.maximum(curves[:, early], curves[:, late]) < PEAK * curves.max(axis=1)[:, None]
        early, late = run[early], run[late]
        steps = values[:, late] - values[:, early]
        parts.append((steps, covariances[early] + covariances[late], slopes))
    columns, errors, signs = zip(*parts, strict=True)
    whole = Factor(np.hstack(columns), np.concatenate(errors), np.hstack(signs))
    if (count := whole.values.shape[1]) <= MOST_COLUMNS:
        return whole
    # Leaving out inequalities can only widen the ranges.
    shares = whole.values / (np.abs(whole.values).sum(axis=0) + _noise(whole) + TINY)
    tightest = np.argsort(shares, axis=1)[:, : MOST_COLUMNS // 200]
    return whole.take(np.union1d(tightest, np.linspace(0, count - 1, MOST_COLUMNS).astype(int)))


def _noise(factor: Factor) -> Vector:
    """Return the size that a column needs, to stand clear of its errors."""
    return 5 * np.sqrt(np.einsum("maa->m", factor.covariances))


class _Targets(NamedTuple):
    """The elements to push: each one's component, its column (d, k), its side and its direction."""

    components: NDArray[np.intp]
    columns: Matrix
    of_profiles: Mask
    signs: Vector


def _targets(left: Factor, right: Factor) -> _Targets:
    rank = len(right.values)
    features = _spread_out(right, max(FEWEST_TARGETS, min(30, MOST_TARGETS // rank)))
    columns = np.vstack([features, _spread_out(left, SAMPLE_TARGETS)])
    component, column, sign = np.indices((rank, len(columns), 2)).reshape(3, -1)
    return _Targets(component, columns[column], column < len(features), np.where(sign, -1.0, 1.0))


def _spread_out(factor: Factor, count: int) -> Matrix:
    """Return columns that point in different directions. Those alike have their extremes alike."""
    columns = factor.values.T
    if len(columns) <= count:
        return columns
    rays = columns / (np.linalg.norm(columns, axis=1) + _noise(factor) + TINY)[:, None]
    gaps, chosen = np.linalg.norm(rays, axis=1), []
    for _ in range(count):
        chosen.append(np.argmax(gaps))
        gaps = np.minimum(gaps, np.linalg.norm(rays - rays[chosen[-1]], axis=1))
    return columns[np.unique(chosen)]


class _Place(NamedTuple):
    """The inequalities of one factor after some rotations, in sd: below 0 where they are broken."""

    factor: Factor
    turns: Stack
    slack: Stack
    scales: Stack  # from values to slack

    @classmethod
    def of(cls, factor: Factor, turns: Stack) -> "_Place":
        assert factor.signs is not None
        values, variances = factor.rotated(turns)
        scales = np.divide(factor.signs, np.sqrt(variances + TINY, out=variances), out=variances)
        return cls(factor, turns, values * scales, scales)

    def model(self, room: Vector) -> tuple[Stack, Stack]:
        """Return half the gradient (d, k, k) and Hessian (d, k, k, k) for mixing into each row.

        An inequality that holds resists by the inverse square of its slack.
        """
        pull = stacks.times(np.minimum(self.slack, 0) * self.scales, self.factor.values.T)
        weights = self.scales**2 / (1 + np.maximum(self.slack, 0) ** 2 / room[:, None, None])
        grams = stacks.times(weights, self.factor.products)[..., stacks.positions(pull.shape[1])]
        return pull @ self.turns.mT, self.turns[:, None] @ grams @ self.turns.mT[:, None]

    def change(self, mixing: Stack) -> Stack:
        return stacks.times(mixing @ self.turns, self.factor.values) * self.scales


@dataclass(frozen=True)
class _Region:
    """The allowed rotations. Each one keeps the profiles' sums at 1."""

    left: Factor
    right: Factor
    free: Mask  # (k, k): which profile may be mixed into which

    @property
    def size(self) -> int:
        return self.left.values.shape[1] + self.right.values.shape[1]

    @cached_property
    def own_cost(self) -> float:
        same = np.eye(len(self.free))[None]
        return float(_cost(_Place.of(self.left, same), _Place.of(self.right, same))[0][0])

    def pushed(self, targets: _Targets) -> Stack:
        """Return the rotation that takes each target furthest."""
        turns = np.tile(np.eye(len(self.free)), (len(targets.signs), 1, 1))
        best, furthest, duals = turns.copy(), np.full(len(turns), -np.inf), turns.copy()
        for count in range(PUSHES + SETTLINGS):
            reached, uphill = _goal(targets, turns, duals)
            allowed, step = self._step(turns, duals, uphill if count < PUSHES else None)
            better = allowed & (reached > furthest)
            best[better], furthest[better] = turns[better], reached[better]
            turns, duals = _moved(turns, duals, step)
        return best

    def path(self, turns: Stack, profiles: Factor) -> Stack:
        """Return allowed rotations that lead between the two most different ones."""
        rank = len(self.free)
        columns = profiles.values / (np.abs(profiles.values).sum(axis=0) + _noise(profiles) + TINY)
        spots = (turns @ np.linalg.qr(columns.T)[1].T).reshape(len(turns), -1)
        squares = np.vecdot(spots, spots)
        gaps = squares[:, None] + squares - 2 * spots @ spots.T
        first, last = turns[list(np.unravel_index(gaps.argmax(), gaps.shape))]
        shares = np.linspace(-1, 1, 2 * PATH_STEPS + 1)[:, None, None]
        path = np.eye(rank) + np.abs(shares) * (np.where(shares < 0, first, last) - np.eye(rank))
        duals = np.linalg.pinv(path).mT
        for _ in range(PUSHES):  # the region is not convex
            allowed, step = self._step(path, duals, None)
            if allowed.all():
                break
            path, duals = _moved(path, duals, step)
        return np.where(allowed[:, None, None], path, np.eye(rank))

    def _step(self, turns: Stack, duals: Stack, uphill: Stack | None) -> tuple[Mask, Stack]:
        """Say which rotations are allowed, and return a step E: T is to become (I + E) T."""
        left, right = _Place.of(self.left, duals), _Place.of(self.right, turns)
        cost, broken = _cost(left, right)
        # A true 0 comes out negative half of the time, and then costs 1 on average.
        limit = LEAST_ROOM + np.maximum(self.own_cost, broken + 2 * np.sqrt(2.5 * broken))
        allowed, rank = cost <= limit + 1, len(self.free)
        room = np.maximum(limit - cost, LEAST_ROOM)
        (left_pull, left_grams), (pull, grams) = left.model(room), right.model(room)
        gradient, hessian = pull - left_pull.mT, np.zeros((len(turns), *[rank] * 4))
        np.einsum("dabac->dabc", hessian)[:] = grams
        np.einsum("dbaca->dabc", hessian)[:] += left_grams
        hessian = hessian[:, self.free][:, :, self.free]
        diagonal = np.einsum("dii->di", hessian)
        diagonal += 1e-12 * diagonal + 1
        sides = np.array([-gradient] if uphill is None else [-gradient, uphill])[:, :, self.free]
        solved = np.zeros((len(sides), *turns.shape))
        solved[:, :, self.free] = np.linalg.solve(hessian, sides.transpose(1, 2, 0)).transpose(
            2, 0, 1
        )
        if uphill is None:
            return allowed, solved[0] * ~allowed[:, None, None]
        back, onward = solved
        onward = onward * (LONGEST_STEP / (_sizes(onward) + TINY))[:, None, None]
        slack = np.concatenate(
            [left.slack + left.change(-back.mT), right.slack + right.change(back)], axis=2
        )
        rates = np.concatenate([left.change(-onward.mT), right.change(onward)], axis=2)
        return allowed, back + _reach(slack, rates, limit)[:, None, None] * onward


def _cost(*places: _Place) -> tuple[Vector, Vector]:
    """Return the sum of squares of the broken inequalities, and their number."""
    broken = np.concatenate([np.minimum(place.slack, 0) for place in places], axis=2)
    return np.einsum("dam,dam->d", broken, broken), np.count_nonzero(broken, axis=(1, 2))


def _reach(slack: Stack, rates: Stack, limit: Vector) -> Vector:
    """Return how far, up to 1, each line of slacks goes before its cost passes the limit."""
    slack, rates = slack.reshape(len(slack), -1), rates.reshape(len(rates), -1)
    # No one inequality may use up the limit, so this is an upper bound.
    ratios = -rates / (np.maximum(slack, 0) + np.sqrt(limit)[:, None])
    reach = 1 / np.maximum(ratios.max(axis=1), 1)
    for _ in range(3):  # Newton's method on the root of the cost, which is convex
        broken = np.minimum(slack + reach[:, None] * rates, 0)
        size, slope = np.sqrt(np.vecdot(broken, broken)), np.vecdot(broken, rates)
        excess = np.maximum(size - np.sqrt(limit), 0)
        reach = np.maximum(reach - excess * size / np.where(slope > 0, slope, np.inf), 0)
    return reach


def _sizes(steps: Stack) -> Vector:
    return np.abs(steps).sum(axis=2).max(axis=1)


def _moved(turns: Stack, duals: Stack, steps: Stack) -> tuple[Stack, Stack]:
    mixing = steps / np.maximum(_sizes(steps) / LONGEST_STEP, 1)[:, None, None]
    mixing += np.eye(steps.shape[1])
    mixing /= mixing.sum(axis=2, keepdims=True)
    return mixing @ turns, np.asarray(np.linalg.solve(mixing.mT, duals), float)


def _goal(targets: _Targets, turns: Stack, duals: Stack) -> tuple[Vector, Stack]:
    """Return each target's signed value, and its gradient in the step E."""
    every, own = np.arange(len(turns)), targets.components
    maps = np.where(targets.of_profiles[:, None, None], turns, duals)
    column = np.einsum("dab,db->da", maps, targets.columns) * targets.signs[:, None]
    value, uphill = column[every, own], np.zeros(turns.shape)
    uphill[every, :, own] = -column * ~targets.of_profiles[:, None]
    uphill[every, own] += np.where(
        targets.of_profiles[:, None], column - value[:, None], value[:, None]
    )
    return value, uphill


def _envelopes(left: Factor, right: Factor, turns: Stack) -> list[Stack]:
    """Return the ends, over the rotations and their noise, of the contributions, the profiles at
    the sum 1, and the shares."""
    ends = [np.full((2, *side.values.shape), np.nan) for side in (left, right, right)]
    size = max(1, BATCH_CELLS // max(left.values.size, right.values.size))
    for batch in np.array_split(turns, -(-len(turns) // size)):
        amounts, of_amounts = left.rotated(np.asarray(np.linalg.pinv(batch).mT, float))
        profiles, variances = right.rotated(batch)
        of_sums, positive = variances.sum(axis=2, keepdims=True), profiles.clip(0)
        # Clipping raises a sum, by noise alone along a baseline.
        sums = np.maximum(profiles.sum(axis=2, keepdims=True), positive.sum(axis=2)[..., None] / 2)
        sums = np.where(sums > 0, sums, np.nan)
        means = amounts.mean(axis=2, keepdims=True)
        totals = (profiles * means).sum(axis=1, keepdims=True)
        to_share = means / np.where(totals > 0, totals, np.nan)
        # The scale is uncertain too.
        of_profiles = variances + (positive / sums) ** 2 * of_sums - 2 * variances * positive / sums
        sides = (
            (amounts * sums, of_amounts * sums**2 + amounts**2 * of_sums),
            (profiles / sums, np.abs(of_profiles) / sums**2),
            (profiles * to_share, variances * to_share**2),
        )
        for (low, high), (values, squares) in zip(ends, sides, strict=True):
            reach = BAND * np.sqrt(squares)
            np.fmin(low, np.fmin.reduce(values - reach), out=low)
            np.fmax(high, np.fmax.reduce(values + reach), out=high)
    return ends
