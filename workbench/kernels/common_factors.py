"""Factor analysis: the covariance S as W Wᵀ + Ψ, with Ψ diagonal.

For a given Ψ the best W is an eigenproblem, so each criterion is minimised over Ψ alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse.linalg

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.principal import principal_axes, triangle

# The least share of a feature's variance that is its own. Without a floor, the likelihood of a
# duplicate column or of noise-free data has no maximum.
UNIQUE_FLOOR = 1e-6
MAX_STEPS = 2000
CRAWLING = 0.8  # the share of one step that the next may have
DENSE_FEATURES = 200

# From the unique variances to the criterion, its gradient in their logarithms, and the best W.
Criterion = Callable[[Vector], tuple[float, Vector, Matrix]]


class Factors(NamedTuple):
    """A fitted model, in the units of the data."""

    loadings: Matrix  # (p, m)
    unique: Vector  # the diagonal of Ψ
    converged: bool


class Correlations(NamedTuple):
    """The correlation matrix as ``root.T @ root``, and as many principal axes as are wanted."""

    root: Matrix  # at most p rows
    sd: Vector
    singular: Vector  # fewer than wanted if the rank is lower
    axes: Matrix


def correlations(deviations: Matrix, count: int, mean: Vector | float = 0.0) -> Correlations:
    """Summarise centred values with no constant column. Their ``mean`` sets the rounding."""
    root = triangle(deviations) if len(deviations) > deviations.shape[1] else deviations
    lengths = np.linalg.norm(root, axis=0)
    root, sd = root / lengths, lengths / np.sqrt(len(deviations) - 1)
    rounding = np.finfo(float).eps * max(3 * np.linalg.norm(mean / sd), len(deviations))
    return Correlations(root, sd, *principal_axes(root, count, noise=float(rounding)))


def fit_factors(data: Correlations, method: str) -> Factors:
    """Fit a factor for each of the data's axes, by ``"ml"``, ``"uls"`` or ``"gls"``."""
    # Only unweighted least squares depends on the features' scales.
    scales = np.full_like(data.sd, data.sd.max()) if method == "uls" else data.sd
    root, variances = data.root * (data.sd / scales), (data.sd / scales) ** 2  # S = rootᵀ root
    build = {"ml": _likelihood, "uls": _unweighted, "gls": _generalised}[method]
    criterion = build(root, len(data.singular))
    found: list[tuple[float, Factors]] = []
    for start in _starts(data):
        if method == "ml" and (settled := _substitute(data, start, found)):
            found.append(settled)
            continue
        if method == "uls":
            # The criterion is nearly quadratic in Ψ itself, and curves alike for every feature.
            unique, converged = _search_plain(criterion, variances, variances * start)
        else:
            unique, converged = _search_logarithms(criterion, start)
        value, _, loadings = criterion(unique)
        found.append((value, Factors(loadings, unique, converged)))
    least = min(value for value, _ in found)
    # Ties go to the first start, so that rounding never chooses between equal fits.
    best = next(fit for value, fit in found if value <= least + 1e-9 * (abs(least) + 1e-6))
    return Factors(best.loadings * scales[:, None], best.unique * scales**2, best.converged)


def _starts(data: Correlations) -> list[Vector]:
    """Guess each feature's own share: what PCA leaves, fixed ones, what regression leaves."""
    size, count = data.axes.shape
    shares = [1 - data.axes**2 @ data.singular**2, np.full(size, 0.5), np.full(size, 0.05)]
    if len(data.root) == size:
        shares.append((1 - count / (2 * size)) / np.diag(_inverse(data.root)))
    return [np.clip(share, UNIQUE_FLOOR, 1) for share in shares]


def _substitute(
    data: Correlations, unique: Vector, known: list[tuple[float, Factors]]
) -> tuple[float, Factors] | None:
    """Maximise the likelihood by Ψ ← diag(S − W Wᵀ), with one power step for W each time.

    Where many features share each factor this takes a few thin products. Elsewhere it crawls,
    and gives up. A start that comes upon a ``known`` optimum ends there.
    """
    directions, last = data.axes / unique[:, None], np.inf
    for step in range(MAX_STEPS):
        scores, sd = np.linalg.qr(data.root @ directions).Q, np.sqrt(unique)[:, None]
        axes, singular, _ = np.linalg.svd(data.root.T @ scores / sd, full_matrices=False)
        strength = np.maximum(singular**2, 1)
        loadings = sd * axes * np.sqrt(strength - 1)
        left = 1 - np.sum(loadings**2, axis=1)
        following = left.clip(UNIQUE_FLOOR)
        if (change := np.abs(np.log(following / unique)).max()) < 1e-9:
            value = np.sum(np.log(unique) + left / unique) + np.sum(np.log(strength))
            return float(value), Factors(loadings, unique, True)
        if step > 5 and change > CRAWLING * last:
            break
        for optimum in known:
            if np.abs(following / optimum[1].unique - 1).max() < 0.01:
                return optimum
        directions, unique, last = sd * axes / following[:, None], following, change
    return None


def _search_logarithms(criterion: Criterion, start: Vector) -> tuple[Vector, bool]:
    bounds = np.full_like(start, np.log(UNIQUE_FLOOR)), np.zeros_like(start)
    logs, done = _minimise(lambda x: criterion(np.exp(x))[:2], np.log(start), *bounds)
    return np.exp(logs), done


def _search_plain(criterion: Criterion, variances: Vector, start: Vector) -> tuple[Vector, bool]:
    def objective(scaled: Vector) -> tuple[float, Vector]:
        value, slope, _ = criterion(scaled * unit)
        return value / unit**2, slope / scaled / unit**2

    # The optimiser's tolerances are absolute, and one large feature can make the misfit tiny.
    unit, low = np.sqrt(max(criterion(start)[0], 1e-16)), UNIQUE_FLOOR * variances
    scaled, converged = _minimise(objective, start / unit, low / unit, variances / unit)
    unique = scaled * unit
    # Features of small variance hardly move the criterion; exact coordinate steps settle them.
    for _ in range(3):
        unique = np.clip(unique - criterion(unique)[1] / unique / 2, low, variances)
    return unique, converged


def _minimise(
    objective: Callable[[Vector], tuple[float, Vector]], start: Vector, low: Vector, high: Vector
) -> tuple[Vector, bool]:
    found = scipy.optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(low, high),
        options={"maxiter": MAX_STEPS, "ftol": 1e-15, "gtol": 1e-9, "maxcor": 20},
    )
    # The line search gives up at rounding level, so judge by the gradient, not by its verdict.
    left = np.abs(np.clip(found.x - found.jac, low, high) - found.x).max()
    return found.x, bool(left < 1e-3)


def _likelihood(root: Matrix, count: int) -> Criterion:
    """tr(Σ⁻¹S) + log |Σ|."""

    def criterion(unique: Vector) -> tuple[float, Vector, Matrix]:
        scaled = root / np.sqrt(unique)
        singular, axes = principal_axes(scaled, count)
        strength = np.maximum(singular**2, 1)
        common = axes * np.sqrt(strength - 1)
        # Summing the residual itself keeps the digits that Σ s/ψ − Σ θ would cancel.
        left = np.sum((scaled - scaled @ axes @ axes.T) ** 2, axis=0)
        left += axes**2 @ np.minimum(singular**2, 1)
        value = np.sum(np.log(unique)) + np.sum(np.log(strength)) + np.sum(left)
        loadings = np.pad(common, ((0, 0), (0, count - len(singular))))
        return float(value), 1 - left, loadings * np.sqrt(unique)[:, None]

    return criterion


def _unweighted(root: Matrix, count: int) -> Criterion:
    """tr(S − Σ)²."""
    size = root.shape[1]
    variances = np.sum(root**2, axis=0)
    off_diagonal = np.sum((root @ root.T) ** 2) - variances @ variances
    dense = root.T @ root if size <= max(DENSE_FEATURES, 2 * count) else None
    guess = np.random.default_rng(0).standard_normal(size)

    def leading(unique: Vector) -> tuple[Vector, Matrix]:
        if dense is not None:
            top = (size - count, size - 1)
            return scipy.linalg.eigh(dense - np.diag(unique), subset_by_index=top)
        reduced = scipy.sparse.linalg.LinearOperator(
            (size, size), lambda vector: root.T @ (root @ vector) - unique * vector, dtype=float
        )
        return scipy.sparse.linalg.eigsh(reduced, count, which="LA", v0=guess)

    def criterion(unique: Vector) -> tuple[float, Vector, Matrix]:
        strength, axes = leading(unique)
        strength = np.maximum(strength[::-1], 0)
        loadings = axes[:, ::-1] * np.sqrt(strength)
        if dense is None:
            value = off_diagonal + np.sum((variances - unique) ** 2) - strength @ strength
        else:  # features of very different scales leave a misfit that the formula above rounds off
            value = np.sum((dense - np.diag(unique) - loadings @ loadings.T) ** 2)
        misfit = variances - unique - np.sum(loadings**2, axis=1)
        return float(value), -2 * misfit * unique, loadings

    return criterion


def _generalised(root: Matrix, count: int) -> Criterion:
    """tr(I − S⁻¹Σ)²."""
    inverse = _inverse(root)

    def criterion(unique: Vector) -> tuple[float, Vector, Matrix]:
        sd = np.sqrt(unique)
        ratios, axes = np.linalg.eigh(inverse * np.outer(sd, sd))
        fitted = np.clip(ratios[:count], np.finfo(float).eps, 1)
        misfit = ratios - 1
        misfit[:count] = np.maximum(misfit[:count], 0)
        loadings = sd[:, None] * axes[:, :count] * np.sqrt(1 / fitted - 1)
        return float(misfit @ misfit), 2 * axes**2 @ (ratios * misfit), loadings

    return criterion


def _inverse(root: Matrix) -> Matrix:
    """Invert a correlation matrix, taking no direction to be quieter than the floor."""
    squares, axes = np.linalg.eigh(root.T @ root)
    return axes / np.maximum(squares, UNIQUE_FLOOR) @ axes.T


def varimax(loadings: Matrix) -> Matrix:
    """Return the rotation that maximises the variance of the squared, row-normalised loadings."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    turned = loadings / np.where(lengths > 0, lengths, 1.0)
    rotation = np.eye(loadings.shape[1])
    planes = np.transpose(np.triu_indices(len(rotation), 1))
    for _ in range(MAX_STEPS):
        largest = 0.0
        for plane in planes:
            squares = (turned[:, plane] @ [1, 1j]) ** 2
            moment = np.sum((squares - squares.mean()) ** 2)
            angle = float(np.angle(moment + 1e-12)) / 4
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            turned[:, plane] @= turn
            rotation[:, plane] @= turn
            largest = max(largest, abs(angle))
        if largest < 1e-10:
            break
    return rotation


def score_weights(loadings: Matrix, unique: Vector, kind: str) -> Matrix:
    """Return the projection (p, m) to ``"bartlett"`` (unbiased) or ``"regression"`` scores."""
    sd = np.sqrt(unique)[:, None]
    left, singular, right = np.linalg.svd(loadings / sd, full_matrices=False)
    if kind == "regression":
        gains = singular / (1 + singular**2)
    else:
        gains = 1 / np.where(singular > 1e-12 * singular[0], singular, np.inf)
    return (left * gains) @ right / sd
