"""Measurement errors from the scatter of replicates. NaN marks a missing cell."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.special import gammaln

from workbench.data.arrays import blocks
from workbench.data.uncertainty.low_rank import SparsePlusLowRank
from workbench.kernels.arrays import Mask, Matrix, Vector

Groups = NDArray[np.intp]  # each row's group, numbered from 0

# The trend counts as at least 4 degrees of freedom, so no cell gets a weight far above it.
_PRIOR_DOF = 2.0 ** np.arange(2, 9)
# How the sd may follow the signal: a power of it, levelling off below a share of the mean signal.
_TRENDS = ((0, 1), (0.5, 0.5), (0.5, 0.03), (1, 1), (1, 0.3), (1, 0.03))
_ROUNDS, _MOST_DRIFTS = 3, 40
_CLEAR = 2.0  # a drift has this many times the variance that noise could show
_SLIGHT = 0.1  # a correlated share of the noise; scans of unequal quality alone give up to 0.05
_ROUNDING = 1e-14  # in an eigenvalue, as a share of the largest
_DESCENTS = (10, 20, 40, 80, 160)  # the most steps in each
_LEAST_NOISE = 1e-8  # as a share of a feature's error variance
_SPREAD_OF_LOG_VARIANCES = 2.0  # among features; keeps one from falling to 0 by chance


class Scatter(NamedTuple):
    """For each group and feature: the cells present, their mean and their squared deviations."""

    counts: Matrix
    means: Matrix
    squares: Matrix

    @property
    def dof(self) -> Matrix:
        return np.maximum(self.counts - 1, 0)


def scatter(values: Matrix, groups: Groups) -> Scatter:
    """Summarise (n, p) values by group, as (g, p) arrays."""
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    counts = members @ np.isfinite(values).astype(float)
    means = members @ np.nan_to_num(values) / np.where(counts > 0, counts, np.nan)
    deviations = np.nan_to_num(values - means[groups])
    deviations[np.abs(deviations) <= 4 * np.spacing(np.abs(values))] = 0  # the mean's rounding
    return Scatter(counts, means, members @ deviations**2)


def pooled_sd(found: Scatter) -> Vector:
    """Return each feature's sd over all groups, 0 where its replicates never differ."""
    return np.sqrt(found.squares.sum(axis=0) / np.maximum(found.dof.sum(axis=0), 1))


class Residuals(NamedTuple):
    """Deviations from the group means, enlarged to the size of errors; singletons are left out."""

    errors: Matrix
    signals: Matrix  # the group means
    shares: Vector  # of a degree of freedom that each row is worth: (m − 1)/m in a group of m


def residuals(values: Matrix, groups: Groups, found: Scatter) -> Residuals:
    """Return the errors that the replicates show, and their signals."""
    sizes = found.counts.max(axis=1)[groups]
    rows = (sizes > 1) & np.isfinite(values).any(axis=1)
    enlargement = np.sqrt(found.counts / np.where(found.dof > 0, found.dof, np.nan))
    signals = found.means[groups[rows]]
    errors = (values[rows] - signals) * enlargement[groups[rows]]
    errors[:, ~found.squares.any(axis=0)] = np.nan
    return Residuals(errors, signals, 1 - 1 / sizes[rows])


def shrunk_correlation(found: Residuals) -> tuple[Matrix, float]:
    """Return F (k, p) and λ, such that the correlation is (1 − λ) FᵀF off the diagonal.

    Shrinking a strong drift would bury the small noise under it, on which χ² and the error
    ellipses depend. So drifts are kept whole, and only what they leave is shrunk. λ is the mean
    share of a feature's variance that ends up independent.
    """
    errors = _unit_columns(np.nan_to_num(found.errors) * np.sqrt(found.shares)[:, None])
    dof, noise = found.shares.sum(), np.ones(errors.shape[1])
    for _ in range(_ROUNDS):  # each feature's noise is known only once the drifts are
        drifts, rest, noise = _without_drifts(errors, noise, dof)
    # The drifts have spent some degrees of freedom, so chance correlations are that much larger.
    share = min(ledoit_wolf(_unit_columns(rest), found.shares) * dof / (dof - len(drifts)), 1)
    # In a wide table even a slight share, packed into so few directions, outweighs the noise along
    # them. It would do little for new samples, and hide the very errors that these ones have.
    if dof / len(noise) < 1 - share < _SLIGHT:
        share = 1.0
    factor = np.vstack([drifts, np.sqrt(1 - share) * rest]) if share < 1 else drifts
    if len(factor) > len(noise):
        factor = np.asarray(np.linalg.qr(factor, mode="r"), float)
    own = np.maximum(share * noise, _LEAST_NOISE)
    variances = np.sum(factor**2, axis=0) + own
    shrinkage = float(np.mean(own / variances))
    return factor / np.sqrt(variances * ((1 - shrinkage) or 1)), shrinkage


def _without_drifts(errors: Matrix, noise: Vector, dof: float) -> tuple[Matrix, Matrix, Vector]:
    """Return the patterns (k, p) that stand clear of the noise, the rest, and its variances."""
    width, scaled = np.count_nonzero(errors.any(axis=0)), errors / np.sqrt(noise)
    most = int(min(width / 2, dof / 2, dof - 4, _MOST_DRIFTS) + 1e-6)
    if most < 1:
        return errors[:0], errors, noise
    singular, axes = _patterns(scaled, most)
    taken = np.arange(1, len(singular) + 1)
    level = (np.sum(scaled**2) - np.cumsum(singular**2)) / ((width - taken) * (dof - taken))
    # Noise alone reaches about this far, by the law of Marchenko and Pastur.
    edge = level * (np.sqrt(width - taken + 1) + np.sqrt(dof - taken + 1)) ** 2
    count = np.max(taken, where=singular**2 > _CLEAR * edge, initial=0)
    axes, patterns = axes[:, :count], axes[:, :count].T * np.sqrt(noise)
    rest = errors - scaled @ axes @ patterns
    left = (1 - count / dof) * np.maximum(1 - np.sum(axes**2, axis=1), 0.25)  # of the noise
    noise = np.maximum(np.sum(rest**2, axis=0) / left, _LEAST_NOISE)
    return singular[:count, None] * patterns, rest, noise


def _patterns(rows: Matrix, most: int | None = None) -> tuple[Vector, Matrix]:
    """Return the leading singular values and axes (p, k), as far as their squares have digits."""
    tall = len(rows) > rows.shape[1]
    squares, vectors = np.linalg.eigh(rows.T @ rows if tall else rows @ rows.T)
    kept = np.flatnonzero(squares > _ROUNDING * squares.max(initial=0))[::-1][:most]
    singular, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return singular, vectors if tall else rows.T @ (vectors / singular)


def ledoit_wolf(unit: Matrix, shares: Vector) -> float:
    """Return the sampling variance of the correlations of the unit columns, over their squares.

    It stays above 1/(ν + 1), since a few errors cannot show their own variance.
    """
    dof, squares = shares.sum(), unit**2
    gram = unit @ unit.T if len(unit) < unit.shape[1] else unit.T @ unit
    correlations = np.sum(gram**2) - np.count_nonzero(unit.any(axis=0))
    products = np.sum((squares.sum(axis=1) ** 2 - np.sum(squares**2, axis=1)) / shares)
    if dof < 1.5 or correlations <= 1e-12:
        return 1.0
    variance = (dof * products - correlations) / (dof - 1)
    return float(np.clip(variance / correlations, 1 / (dof + 1), 1))


def _unit_columns(columns: Matrix) -> Matrix:
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > 0, lengths, 1)


def correlation_root(factor: Matrix, shrinkage: float) -> SparsePlusLowRank:
    """Return G, a diagonal matrix plus one of low rank, with G Gᵀ the shrunk correlation matrix."""
    common = np.sqrt(1 - shrinkage) * factor
    own = np.sqrt(np.maximum(1 - np.sum(common**2, axis=0), _LEAST_NOISE / 100))
    singular, axes = _patterns(common / own)
    side = axes * np.sqrt(np.expm1(np.log1p(singular**2) / 2))  # the root of 1 + s², less 1
    return SparsePlusLowRank.identity_plus(side, side) * own[:, None]


class Trend(NamedTuple):
    """How the variance follows the signal, and the degrees of freedom that this is worth."""

    power: float
    floor: float
    signal: Vector  # each feature's usual size
    level: Vector  # as a multiple of the pooled variance; 0 where replicates never differ
    dof: float

    def variances(self, found: Scatter, squares: Matrix) -> Matrix:
        """Return it for each group (g, p), raised or lowered by the group's own scatter."""
        size, dof = np.nan_to_num(np.abs(found.means)) / self.signal, found.dof * (self.level > 0)
        trend = np.where(self.level > 0, (size**2 + self.floor**2) ** self.power * self.level, 1)
        steady = _PRIOR_DOF[0]
        return (
            trend * (((squares / trend).sum(axis=1) + steady) / (dof.sum(axis=1) + steady))[:, None]
        )


def fit_trend(found: Scatter, pooled: Vector) -> Trend:
    """Fit a level for each feature and a power of the signal, by the marginal likelihood."""
    dof, squares = found.dof * found.squares.any(axis=0), found.squares / pooled**2
    size = np.nan_to_num(np.abs(found.means))
    signal, fits = np.maximum(size.mean(axis=0), pooled), []
    for power, floor in _TRENDS:
        shape = ((size / signal) ** 2 + floor**2) ** power
        level = (squares / shape).sum(axis=0) / np.maximum(dof.sum(axis=0), 1)
        trend = Trend(power, floor, signal, level, 0.0)
        variances = trend.variances(found, squares)
        fits += [
            (
                round(_marginal_likelihood(squares, dof, variances, prior), 6),
                trend._replace(dof=prior),
            )
            for prior in _PRIOR_DOF
        ]
    return max(fits, key=lambda fit: fit[0])[1]


def steadied_sd(found: Scatter, pooled: Vector, trend: Trend) -> Matrix:
    """Return each group's sd (g, p): its own variance, averaged with the trend's."""
    squares, dof = found.squares / pooled**2 * (trend.level > 0), found.dof * (trend.level > 0)
    expected = (trend.dof - 2) * trend.variances(found, squares)
    # With no scatter of its own a cell has the trend's variance, and not the usual lower guess.
    return pooled * np.sqrt((expected + squares) / (trend.dof + np.where(dof > 0, dof, -2)))


def _marginal_likelihood(squares: Matrix, dof: Matrix, trend: Matrix, prior: float) -> float:
    """Of sums of squares whose variances are inverse χ² about the trend, up to a constant."""
    tally = np.bincount(dof.astype(int).ravel())
    constants = tally @ (gammaln((prior + np.arange(len(tally))) / 2) - gammaln(prior / 2))
    scale = (prior - 2) * trend  # which makes the trend their mean
    return float(
        constants - np.sum(dof * np.log(scale) + (prior + dof) * np.log1p(squares / scale)) / 2
    )


class Parts(NamedTuple):
    """The standard deviations a, b, c and d of Σ = diag(a²) + b² 1 1ᵀ + c² x xᵀ + d² diag(x²)."""

    independent: Vector
    offset: float
    multiplicative: float
    proportional: float


def fit_parts(found: Residuals, pooled: Vector) -> Parts:
    """Fit by maximum likelihood. A feature that shows no errors keeps its ``pooled`` sd."""
    used = np.isfinite(found.errors).any(axis=0)
    errors, signals = found.errors.compress(used, 1), found.signals.compress(used, 1)
    present = np.isfinite(errors)
    noise, size = (np.sqrt(np.mean(array[present] ** 2)) or 1.0 for array in (errors, signals))
    errors, signals = np.nan_to_num(errors) / noise, np.nan_to_num(signals) / size
    likelihood = _Likelihood(errors, signals, present, found.shares)
    variances = np.sum(errors**2, axis=0) / np.maximum(present.sum(axis=0), 1)
    variances = np.where(variances > 0, variances, 1)
    logs = np.log(np.append(variances, [np.median(variances)] * 3) / 4)
    low, high = logs - 30, logs + 15
    # The parts are known to very different precisions, which stalls a descent. So each is measured
    # in its own standard error, and those are renewed as the fit settles.
    for steps in _DESCENTS:
        units = likelihood.standard_errors(logs)
        best = optimize.minimize(
            likelihood.deviance_in(units),
            logs / units,
            jac=True,
            bounds=optimize.Bounds(low / units, high / units),
            options={"ftol": 1e-11, "maxiter": steps},
        )
        logs = best.x * units
    sd = np.exp(logs / 2) * noise
    independent = pooled.copy()
    independent[used] = sd[:-3]
    return Parts(independent, float(sd[-3]), float(sd[-2] / size), float(sd[-1] / size))


class _Likelihood(NamedTuple):
    """That of the logarithms of a², b², c² and d², in that order."""

    errors: Matrix
    signals: Matrix
    present: Mask
    shares: Vector

    def standard_errors(self, logs: Vector) -> Vector:
        """Return rough ones, from the diagonal of the Fisher information."""
        own = np.exp(logs[:-3]) / (np.exp(logs[:-3]) + np.exp(logs[-1]) * self.signals**2)
        by_feature = self.shares @ (self.present * own**2) + 2 / _SPREAD_OF_LOG_VARIANCES**2
        proportional = np.sum(self.shares @ (self.present * (1 - own) ** 2)) + 1
        return np.r_[by_feature, [self.shares.sum()] * 2, proportional] ** -0.5

    def deviance_in(self, units: Vector) -> Callable[[Vector], tuple[float, Vector]]:
        """Return −2 log L and its gradient, as a function of the logarithms in these units."""

        def deviance(scaled: Vector) -> tuple[float, Vector]:
            logs = scaled * units
            spread = (logs[:-3] - logs[:-3].mean()) / _SPREAD_OF_LOG_VARIANCES
            total, variances = spread @ spread, np.exp(logs)
            gradient = np.append(2 * spread / _SPREAD_OF_LOG_VARIANCES, [0, 0, 0])
            for rows in blocks(len(self.errors), len(logs), 2**15):
                part, slope = self._deviance(rows, variances)
                total, gradient = total + part, gradient + slope
            return total, gradient * units

        return deviance

    def _deviance(self, rows: slice, variances: Vector) -> tuple[float, Vector]:
        """Σ is inverted by the Woodbury identity, on the basis (b, c x)."""
        errors, x, present, shares = (array[rows] for array in self)
        a, roots, d = variances[:-3], np.sqrt(variances[-3:-1]), variances[-1]
        squared = x * x
        diagonal = a + d * squared
        weights = present / diagonal
        weighted = weights * x
        ones, mixed, both = weights.sum(axis=1), weighted.sum(axis=1), np.vecdot(weighted, x)
        inner = np.array([[ones, mixed], [mixed, both]]).T * np.outer(roots, roots) + np.eye(2)
        inverse = np.linalg.inv(inner)
        pulls = np.column_stack([np.vecdot(weights, errors), np.vecdot(weighted, errors)]) * roots
        shared = (inverse @ pulls[:, :, None])[:, :, 0]
        offset, gain = (shared * roots).T[:, :, None]
        rest = errors - offset - gain * x
        by_row = np.vecdot(np.log(diagonal), present) + np.vecdot(weights * rest, rest)
        total = shares @ (by_row + np.linalg.slogdet(inner)[1] + np.sum(shared**2, axis=1))
        # The variance of each cell's offset and gain, once the row is known.
        (bb, bc), (_, cc) = (inverse * np.outer(roots, roots)).T[..., None]
        by_cell = weights * (1 - weights * (bb + 2 * bc * x + cc * squared + rest**2))
        by_shape = shares @ (1 - np.diagonal(inverse, axis1=1, axis2=2) - shared**2)
        proportional = d * (shares @ np.vecdot(by_cell, squared))
        return total, np.r_[a * (shares @ by_cell), by_shape, proportional]
