"""Predict a table's unknown cells from the known ones of their row, by a Bayesian factor model.

A standardised cell is zᵢⱼ = μⱼ + vⱼᵀ tᵢ + e, with tᵢ ~ N(0, I). The variance of e is the feature's
own, ψⱼ, plus what the cell's stated variance has above the feature's best cells. The loadings
have a posterior too (variational Bayes), which keeps wide and small tables from being overfitted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca.censoring import truncated_moments
from workbench.kernels.principal import principal_axes

RANKS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 30)
HIDDEN, ENOUGH_HIDDEN, CHOOSING_FOLDS = 0.1, 2000, 4
TIE = 0.01  # a higher rank must predict better by this share
PATIENCE = 2  # ranks in a row that do not
TRIAL_STEPS, STEPS, TOLERANCE = 12, 30, 1e-2  # the last is on a step, as a share of the noise
LEAST_VARIANCE = 1e-10  # of a standardised feature
PRIOR_CELLS = 2.0  # a feature's own variance leans on the others' as much as on so many cells
CENSORING_ROUNDS = 6
BLOCK_CELLS = 2**21
# Where each scale turns logarithmic, as a quantile of a feature's positive values.
SCALES = {"linear": None, "logarithmic above the median": 0.5, "logarithmic": 0.05}
Z_95 = 1.96

Places = NDArray[np.intp]


class Cells(NamedTuple):
    """Four (n, p) arrays."""

    values: Matrix  # NaN where missing or censored
    sd: Matrix  # 0 if unknown
    low: Matrix  # the interval of a censored cell; from −inf to inf elsewhere
    high: Matrix

    def take(self, rows: Places) -> "Cells":
        return Cells(*(array[rows] for array in self))


@dataclass(frozen=True)
class Scale:
    """z = (asinh(x / knee) − centre) / spread: a logarithm above the knee, and linear below it."""

    knee: Vector
    centre: Vector
    spread: Vector
    lowest: Vector  # for a gap: −inf, unless the feature is never negative
    least_variance: Vector  # stated for the feature's best cells; ψ includes it

    @classmethod
    def of(cls, cells: Cells, name: str) -> "Scale":
        # A high limit says nothing of where its feature lies, but the lowest one does.
        limit = cells.high.min(axis=0)
        under = cells.high <= np.fmax(limit, np.fmin.reduce(cells.values, axis=0))
        under &= np.isfinite(cells.high)
        floor = np.where(under, cells.low, -np.inf).max(axis=0)
        middle = (np.where(np.isfinite(floor), floor, limit - 2) + limit) / 2
        values = np.where(under, middle, cells.values)
        largest, least = np.fmax.reduce(np.abs(values)), np.fmin.reduce(values)
        largest = np.where(largest > 0, largest, 1.0)
        if (share := SCALES[name]) is None:
            knee = 1e4 * largest
        else:
            small = _quantile(np.where(values > 0, values, np.nan), share) / 2
            knee = np.fmax(np.fmax(small, -2 * least), 1e-12 * largest)
        bent = np.arcsinh(values / knee)
        centre = np.nan_to_num(_quantile(bent, 0.5))
        distances = np.abs(bent - centre)
        # A quantile, as a blunder or a cell marked unknown by its sd may be of any size.
        spread = _quantile(distances, 0.9) / 1.645
        spread = np.where(spread > 0, spread, np.fmax.reduce(distances) / 3)
        flat = np.where(np.isfinite(limit), 0.1, 1e-9) * np.arcsinh(largest / knee)
        spread = np.where(spread > 0, spread, flat)
        scale = cls(knee, centre, spread, np.where(least >= 0, least / 2, -np.inf), 0 * knee)
        return replace(scale, least_variance=np.nan_to_num(_quantile(scale.variance(cells), 0.1)))

    def forward(self, values: Matrix) -> Matrix:
        return (np.arcsinh(values / self.knee) - self.centre) / self.spread

    def backward(self, z: Matrix, columns: Places) -> Matrix:
        bent = z * self.spread[columns] + self.centre[columns]
        return self.knee[columns] * np.sinh(bent.clip(-200, 200))

    def variance(self, cells: Cells) -> Matrix:
        """Return the stated variance of each z, less the feature's least; NaN if unmeasured."""
        # By the slope at their own values, low cells would lose their weight and bias the fit up.
        run = np.maximum(np.hypot(cells.values, self.knee), self.knee * np.cosh(self.centre))
        return ((cells.sd / run / self.spread) ** 2 - self.least_variance).clip(0)


@dataclass(frozen=True)
class Factors:
    """What new samples need. The last of the k + 1 factors is the constant 1."""

    loadings: Matrix  # (k + 1, p)
    doubt: Matrix  # their posterior covariances, packed
    unique: Vector  # ψ
    noise: Vector  # a feature's usual stated variance


class Imputer(NamedTuple):
    scale: Scale
    factors: Factors

    def predict(self, cells: Cells, wanted: Mask) -> tuple[Vector, Vector]:
        """Return the median and sd of what measuring each ``wanted`` cell would have given."""
        found = np.zeros((2, *wanted.shape))
        todo = np.flatnonzero(wanted.any(axis=1))
        size = max(1, BLOCK_CELLS // max(wanted.shape[1], len(self.factors.loadings) ** 2))
        for rows in (todo[start : start + size] for start in range(0, len(todo), size)):
            evidence = _Evidence(cells.take(rows), self.scale)
            for _ in range(CENSORING_ROUNDS * evidence.censored.any()):
                evidence.censor(self.factors, _Scores.of(evidence, self.factors))
            at = np.nonzero(wanted[rows])
            mean, variance = evidence.left_out(self.factors, _Scores.of(evidence, self.factors), at)
            mean, variance = evidence.within_limits(mean, variance, at)
            low, value, high = self.scale.backward(
                mean + np.outer([-Z_95, 0, Z_95], np.sqrt(variance)), at[1]
            )
            value = np.where(evidence.censored[at], value, value.clip(self.scale.lowest[at[1]]))
            found[:, rows[at[0]], at[1]] = value, (high - low) / (2 * Z_95)
        return found[0][wanted], found[1][wanted]


class Choice(NamedTuple):
    """What held-out cells say of a model."""

    error: float  # their mean error, as a share of their feature's spread
    rank: int
    scale: str


def choose(cells: Cells, ranks: list[int], seed: int, tick: Callable[[], None]) -> Choice:
    """Return the rank and the scale that best predict hidden cells."""
    folds = _hidden(cells, np.random.default_rng([seed, 0]), CHOOSING_FOLDS)
    if not folds:
        return Choice(np.nan, ranks[0], "linear")
    linear = Scale.of(cells, "linear")
    spreads = np.hypot(linear.spread * linear.knee, cells.sd)
    yardstick = np.concatenate([spreads[hidden] for hidden in folds])

    @cache
    def trial(rank: int, scale: str) -> Choice:
        misses = _held_out(cells, folds, partial(fit, rank, scale, tick, steps=TRIAL_STEPS))[0]
        return Choice(float(np.mean(misses / yardstick)), rank, scale)

    scale = min(trial(ranks[:4][-1], scale) for scale in SCALES).scale
    best, idle = trial(ranks[0], scale), 0
    for rank in ranks[1:]:
        found = trial(rank, scale)
        best, idle = (found, 0) if found.error < (1 - TIE) * best.error else (best, idle + 1)
        if idle == PATIENCE:
            break
    return min(trial(best.rank, scale) for scale in SCALES)


def widening(cells: Cells, choice: Choice, seed: int, tick: Callable[[], None]) -> float:
    """Return the factor on the model's sd with which ±1.96 sd holds 95% of newly hidden cells."""
    folds = _hidden(cells, np.random.default_rng([seed, 1]), round(1 / HIDDEN))
    if not folds:
        return 1.0
    misses, sd = _held_out(cells, folds, partial(fit, choice.rank, choice.scale, tick))
    ratios = misses / sd.clip(np.finfo(float).tiny)
    return float(np.quantile(ratios, 0.95, method="weibull")) / Z_95 or 1.0


def _held_out(cells: Cells, folds: list[Mask], fitted: Callable[[Cells], Imputer]) -> Matrix:
    """Return the size of each hidden cell's error, and the sd that the model gave it."""
    found = []
    for hidden in folds:
        rest = cells._replace(values=np.where(hidden, np.nan, cells.values))
        value, sd = fitted(rest).predict(rest, hidden)
        found.append([np.abs(value - cells.values[hidden]), sd])
    return np.hstack(found)


def fit(
    rank: int, scale_name: str, tick: Callable[[], None], cells: Cells, steps: int = STEPS
) -> Imputer:
    """Alternate the posteriors of the scores and of the loadings, from a start by PCA."""
    scale = Scale.of(cells, scale_name)
    evidence = _Evidence(cells, scale)
    factors = _start(evidence, rank)
    if evidence.censored.any():
        steps *= 3  # much of a feature may lie below what was measured of it
    for _ in range(steps):
        tick()
        scores = _Scores.of(evidence, factors)
        if evidence.censored.any():
            evidence.censor(factors, scores)
        before, factors = factors, _recentred(_improved(evidence, factors, scores), scores)
        moved = ((factors.loadings - before.loadings) ** 2).sum(axis=0)
        if np.mean(moved / (factors.unique + factors.noise)) < TOLERANCE**2:
            break
    return Imputer(scale, factors)


class _Evidence:
    """Each cell as a standardised value ``z`` with a stated ``variance``, inf if it is missing.

    A censored cell gets the value and variance that would tell as much as its interval does
    (expectation propagation). A limit far above its feature so tells nothing.
    """

    def __init__(self, cells: Cells, scale: Scale) -> None:
        self.measured, self.censored = ~np.isnan(cells.values), np.isfinite(cells.high)
        self.z = np.where(self.measured, scale.forward(cells.values), 0.0)
        self.variance = np.where(self.measured, scale.variance(cells), np.inf)
        self.low, self.high = scale.forward(cells.low), scale.forward(cells.high)

    def weights(self, factors: Factors) -> Matrix:
        return 1 / (self.variance + factors.unique)

    def left_out(
        self, factors: Factors, scores: "_Scores", at: tuple[Places, ...]
    ) -> tuple[Vector, Vector]:
        """Return the mean and variance of some cells, given only the other cells of their rows."""
        mean, variance = (scores.mean.T @ factors.loadings)[at], scores.variance(factors)[at]
        own = (variance * self.weights(factors)[at]).clip(max=0.99)
        rest = (factors.unique + factors.noise)[at[1]]
        return (mean - own * self.z[at]) / (1 - own), variance / (1 - own) + rest

    def within_limits(
        self, mean: Vector, variance: Vector, at: tuple[Places, ...]
    ) -> tuple[Vector, Vector]:
        """Return the mean and variance of some cells, once their intervals are known too."""
        sd = np.sqrt(variance)
        centre, shift, share = truncated_moments(mean, sd, self.low[at], self.high[at])
        return centre + sd * shift, variance * share

    def censor(self, factors: Factors, scores: "_Scores") -> None:
        at = np.nonzero(self.censored)
        mean, variance = self.left_out(factors, scores, at)
        inside, narrowed = self.within_limits(mean, variance, at)
        gain = (1 - narrowed / variance).clip(1e-9, 1.0)
        self.z[at] = mean + (inside - mean) / gain
        self.variance[at] = variance * (1 - gain) / gain + factors.noise[at[1]]


class _Scores(NamedTuple):
    mean: Matrix  # (k + 1, n)
    cov: Matrix  # packed

    @classmethod
    def of(cls, evidence: _Evidence, factors: Factors) -> "_Scores":
        size, weights = len(factors.loadings), evidence.weights(factors)
        places = stacks.positions(size)
        grams = (stacks.pair_products(factors.loadings) + factors.doubt) @ weights.T
        sums = factors.loadings[:-1] @ (weights * evidence.z).T - grams[places[-1, :-1]]
        free = places[stacks.pairs(size - 1)]
        mean, cov = np.ones((size, len(weights))), np.zeros(grams.shape)
        mean[:-1], cov[free] = _posterior(grams[free], np.ones(size - 1), sums)
        return cls(mean, cov)

    def variance(self, factors: Factors) -> Matrix:
        """Return the posterior variance of each μⱼ + vⱼᵀ tᵢ."""
        twice = stacks.multiplicities(len(self.mean))[:, None]
        both = stacks.pair_products(factors.loadings) + factors.doubt
        return (twice * self.cov).T @ both + (
            twice * stacks.pair_products(self.mean)
        ).T @ factors.doubt


def _posterior(grams: Matrix, precision: Vector, sums: Matrix) -> tuple[Matrix, Matrix]:
    """Return the means (k, m) and packed covariances of m regressions with a Gaussian prior."""
    size = len(precision)
    grams[stacks.positions(size).diagonal()] += precision[:, None]
    root = np.ascontiguousarray(
        stacks.inverse_factor(stacks.cholesky(grams, size)).transpose(2, 0, 1)
    )
    cov = root.mT @ root
    return (cov @ sums.T[:, :, None])[:, :, 0].T, cov.transpose(1, 2, 0)[stacks.pairs(size)]


def _start(evidence: _Evidence, rank: int) -> Factors:
    table = evidence.z.clip(-6, 6) / (1 + evidence.variance)
    mean = table.mean(axis=0)
    singular, axes = principal_axes(table - mean, rank)
    loadings = np.zeros((rank + 1, len(mean)))
    loadings[: len(singular)], loadings[-1] = (axes * singular).T / np.sqrt(len(table)), mean
    unique = (table.var(axis=0) - (loadings[:-1] ** 2).sum(axis=0)).clip(0)
    noise = np.nan_to_num(_quantile(np.where(evidence.measured, evidence.variance, np.nan), 0.5))
    doubt = np.zeros(((rank + 1) * (rank + 2) // 2, len(mean)))
    return Factors(loadings, doubt, (unique + unique.mean()) / 2 + 1e-3, noise)


def _improved(evidence: _Evidence, factors: Factors, scores: _Scores) -> Factors:
    size, weights = len(factors.loadings), evidence.weights(factors)
    places = stacks.positions(size)
    moments = stacks.pair_products(scores.mean) + scores.cov
    sizes = (factors.loadings**2 + factors.doubt[places.diagonal()]).mean(axis=1)
    precision = np.append(1 / (sizes[:-1] + LEAST_VARIANCE), 0.1)
    loadings, doubt = _posterior(moments @ weights, precision, scores.mean @ (weights * evidence.z))
    factors = replace(factors, loadings=loadings, doubt=doubt)
    squares = (evidence.z - scores.mean.T @ loadings) ** 2 + scores.variance(factors)
    shares = (weights * (factors.unique + factors.noise)).clip(max=1) ** 2
    excess = shares * (squares - np.where(weights > 0, evidence.variance, 0.0))
    sums, counts = excess.sum(axis=0).clip(0), shares.sum(axis=0)
    usual = np.quantile(sums / counts.clip(1), 0.1)
    unique = (sums + PRIOR_CELLS * usual) / (counts + PRIOR_CELLS)
    return replace(factors, unique=np.maximum(unique, LEAST_VARIANCE))


def _recentred(factors: Factors, scores: _Scores) -> Factors:
    """Return the same model for scores of mean 0 and covariance I. Plain EM only creeps there."""
    size, count = scores.mean.shape
    places = stacks.positions(size)
    moments = scores.mean @ scores.mean.T / count + scores.cov.mean(axis=1)[places]
    turn = np.linalg.cholesky(moments[::-1, ::-1])[::-1, ::-1].T
    doubt = turn @ factors.doubt[places].transpose(2, 0, 1) @ turn.T
    packed = doubt.transpose(1, 2, 0)[stacks.pairs(size)]
    return replace(factors, loadings=turn @ factors.loadings, doubt=packed)


def _quantile(table: Matrix, share: float) -> Vector:
    """Return a quantile of each column, ignoring NaN. `np.nanquantile` loops over the columns."""
    places = np.rint(share * ((~np.isnan(table)).sum(axis=0) - 1)).astype(int)
    return np.sort(table, axis=0)[places, np.arange(table.shape[1])]


def _hidden(cells: Cells, rng: np.random.Generator, most: int) -> list[Mask]:
    """Return sets of cells to hide, until there are enough. Each leaves every feature two cells."""
    measured = ~np.isnan(cells.values)
    dealt, folds = rng.integers(round(1 / HIDDEN), size=measured.shape), list[Mask]()
    for fold in range(most):
        hidden = measured & (dealt == fold)
        hidden &= (measured & ~hidden).sum(axis=0) >= 2
        if hidden.any() and sum(map(np.count_nonzero, folds)) < ENOUGH_HIDDEN:
            folds.append(hidden)
    return folds
