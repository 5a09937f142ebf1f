"""Baselines by reweighted Whittaker smoothing, for many spectra at once.

The smoother solves (W + λ DᵀD) z = W y, with D the second differences. Spectra are columns here,
(p, n), so that each step of the elimination is one pass over all of them.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from workbench.kernels.arrays import Matrix, Vector

ASYMMETRY = 0.01  # the weight that asls gives a point above the baseline
TOLERANCE, ROUNDS = 1e-3, 51  # on the relative change of a spectrum's weights
MANY = 250  # from so many spectra on, a loop over the points beats LAPACK's loop over the cells


def baselines(
    spectra: Matrix, method: str, smoothness: float, tick: Callable[[], None]
) -> tuple[Matrix, Vector]:
    """Return each column's ``"asls"`` or ``"arpls"`` baseline, and the sum of their weights."""
    bands = penalty(len(spectra), smoothness)
    curves, weight_sums = np.empty_like(spectra), np.zeros(len(spectra))
    active, weights = np.arange(spectra.shape[1]), np.ones_like(spectra)
    for round_ in range(1, ROUNDS + 1):
        tick()
        solve = _eliminated
        if len(active) < MANY:
            solve, spectra, weights = _end_to_end, *map(np.asfortranarray, (spectra, weights))
        smooth = solve(bands, weights, weights * spectra)
        following = _REWEIGHTINGS[method](spectra - smooth, weights)
        change = following - weights
        going = _squares(change) >= TOLERANCE**2 * _squares(weights)
        going &= round_ < ROUNDS
        if not going.all():
            curves[:, active[~going]] = smooth[:, ~going]
            weight_sums += weights @ ~going
            active = active[going]
            spectra, following = spectra.compress(going, 1), following.compress(going, 1)
        if not len(active):
            break
        weights = following
    return curves, weight_sums


def smoother(weights: Vector, smoothness: float) -> Matrix:
    """Return (W + λ DᵀD)⁻¹ W."""
    bands = penalty(len(weights), smoothness)
    bands[0] += weights
    return scipy.linalg.solveh_banded(bands, np.diag(weights), lower=True)


def penalty(points: int, smoothness: float) -> Matrix:
    """Return the diagonal of λ DᵀD and the two below it, (3, p), padded with 0 at the end."""
    stencils = ((1, 4, 1), (-2, -2, 0), (1, 0, 0))
    return smoothness * np.array([np.convolve(np.ones(points - 2), s) for s in stencils])


def _asymmetric(residuals: Matrix, weights: Matrix) -> Matrix:
    """Eilers and Boelens (2005): a point above the baseline hardly counts."""
    return 1 - ASYMMETRY - (1 - 2 * ASYMMETRY) * (residuals > 0)


def _logistic(residuals: Matrix, weights: Matrix) -> Matrix:
    """Baek and others (2015): a point counts until it stands clear of the noise below the curve."""
    below = np.minimum(residuals, 0)
    counts = np.count_nonzero(below, axis=0)
    mean = below.sum(axis=0) / counts.clip(1)
    variance = (_squares(below) - counts * mean**2) / (counts - 1).clip(1)
    sd = np.sqrt(variance.clip(np.finfo(float).tiny))
    following = 1 / (1 + np.exp(((residuals - (2 * sd - mean)) * (2 / sd)).clip(-40, 200)))
    following[:, counts < 2] = weights[:, counts < 2]  # no noise to judge by, so it is done
    return following


_REWEIGHTINGS = {"asls": _asymmetric, "arpls": _logistic}


def _squares(columns: Matrix) -> Vector:
    return np.einsum("ij,ij->j", columns, columns)


def _end_to_end(bands: Matrix, weights: Matrix, sums: Matrix) -> Matrix:
    """Solve for all spectra as one long banded system: the padding keeps them apart."""
    joined = np.tile(bands.T, (weights.shape[1], 1))
    joined[:, 0] += weights.T.ravel()
    solved = scipy.linalg.solveh_banded(
        joined.T, sums.T.ravel(), overwrite_ab=True, lower=True, check_finite=False
    )
    return solved.reshape(-1, len(weights)).T


def _eliminated(bands: Matrix, weights: Matrix, sums: Matrix) -> Matrix:
    """Solve by L D Lᵀ, a point at a time. Overwrites ``sums``."""
    pivots = weights + bands[0, :, None]
    near, far = np.empty_like(pivots), np.empty_like(pivots)  # L's two diagonals below its own
    coupling = bands[1, 0]
    for j in range(len(pivots) - 1):
        pivot, known = pivots[j], sums[j]
        one = np.divide(coupling, pivot, out=near[j])
        two = np.divide(bands[2, j], pivot, out=far[j])
        pivots[j + 1] -= one * coupling
        sums[j + 1] -= one * known
        if j + 2 < len(pivots):
            pivots[j + 2] -= two * bands[2, j]
            sums[j + 2] -= two * known
        coupling = bands[1, j + 1] - one * bands[2, j]
    sums /= pivots
    sums[-2] -= near[-2] * sums[-1]
    for j in range(len(pivots) - 3, -1, -1):
        sums[j] -= near[j] * sums[j + 1] + far[j] * sums[j + 2]
    return sums
