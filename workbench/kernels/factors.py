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
from workbench.kernels.principal import principal_axes

# The least share of a feature's variance that is its own. Without a floor, the likelihood of a
# duplicate column or of noise-free data has no maximum.
UNIQUE_FLOOR = 1e-6
MAX_STEPS = 2000
DENSE_FEATURES = 200

# From the unique variances to the criterion, its gradient in their logarithms, and the best W.
Criterion = Callable[[Vector], tuple[float, Vector, Matrix]]


class Factors(NamedTuple):
    """A fitted model, in the units of the data."""

    loadings: Matrix  # (p, m)
    unique: Vector  # the diagonal of Ψ
    converged: bool


def fit_factors(deviations: Matrix, count: int, method: str) -> Factors:
    """Fit centred values with no constant column by ``"ml"``, ``"uls"`` or ``"gls"``."""
    sd = deviations.std(axis=0, ddof=1)
    # Only unweighted least squares depends on the features' scales.
    scales = np.full_like(sd, sd.max()) if method == "uls" else sd
    root = deviations / (scales * np.sqrt(len(deviations) - 1))  # S = rootᵀ root
    if len(root) > root.shape[1]:
        root = np.linalg.qr(root, mode="r")
    variances = (sd / scales) ** 2
    criterion = {"ml": _likelihood, "uls": _unweighted, "gls": _generalised}[method](root, count)
    if method == "uls":
        # The criterion is nearly quadratic in Ψ itself, with the same curvature for every feature.
        searches = [_search_plain(criterion, variances, s) for s in _starts(root, count)]
    else:
        searches = [_search_logarithms(criterion, start) for start in _starts(root, count)]
    least = min(value for value, _, _ in searches)
    # Ties go to the first start, so that rounding never chooses between equal fits.
    _, unique, converged = next(s for s in searches if s[0] <= least + 1e-9 * (abs(least) + 1e-3))
    return Factors(criterion(unique)[2] * scales[:, None], unique * scales**2, converged)


def _starts(root: Matrix, count: int) -> list[Vector]:
    """Return guesses at Ψ: what PCA leaves, what regression on the rest leaves, fixed shares."""
    variances = np.sum(root**2, axis=0)
    unit = root / np.sqrt(variances)
    singular, axes = principal_axes(unit, count)
    shares = [1 - axes**2 @ singular**2, np.full(len(axes), 0.5), np.full(len(axes), 0.05)]
    if len(root) == root.shape[1]:
        shares.append((1 - count / (2 * len(axes))) / np.diag(_inverse(unit)))
    return [variances * np.clip(share, UNIQUE_FLOOR, 1) for share in shares]


def _search_logarithms(criterion: Criterion, start: Vector) -> tuple[float, Vector, bool]:
    bounds = np.full_like(start, np.log(UNIQUE_FLOOR)), np.zeros_like(start)
    value, logs, done = _minimise(lambda x: criterion(np.exp(x))[:2], np.log(start), *bounds)
    return value, np.exp(logs), done


def _search_plain(
    criterion: Criterion, variances: Vector, start: Vector
) -> tuple[float, Vector, bool]:
    def objective(unique: Vector) -> tuple[float, Vector]:
        value, slope, _ = criterion(unique)
        return value, slope / unique

    low = UNIQUE_FLOOR * variances
    _, unique, converged = _minimise(objective, start, low, variances)
    # Features of small variance hardly move the criterion; exact coordinate steps settle them.
    for _ in range(3):
        value, slope = objective(unique)
        unique = np.clip(unique - slope / 2, low, variances)
    return value, unique, converged


def _minimise(
    objective: Callable[[Vector], tuple[float, Vector]], start: Vector, low: Vector, high: Vector
) -> tuple[float, Vector, bool]:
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
    return float(found.fun), found.x, bool(left < 1e-3)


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
        value = off_diagonal + np.sum((variances - unique) ** 2) - strength @ strength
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
            turned[:, plane], rotation[:, plane] = (
                turned[:, plane] @ turn,
                rotation[:, plane] @ turn,
            )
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
