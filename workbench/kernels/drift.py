"""Smooth curves through QC samples, by Gaussian-process regression. NaN marks a missing cell."""

from typing import NamedTuple

import numpy as np

from workbench.kernels.arrays import Matrix, Vector

# The drift's variance over the noise's, and its length as a share of the run.
CURVES = [
    (0.0, 1.0),
    *((size, length) for length in (1, 0.4, 0.15) for size in (1, 4, 16, 64, 256)),
]
LEVEL_VARIANCE = 1e6  # a batch's own level is free
CLEAR = 2.0  # a curve must lower −2 log L by this much to beat a level line
GRID = np.linspace(0, 1, 65)
BLOCK_CELLS = 2**21


class Curves(NamedTuple):
    """Each feature's drift on ``GRID`` (p, g) and at each QC when it is left out (p, m)."""

    drift: Matrix
    variance: Matrix
    left_out: Matrix
    left_out_variance: Matrix


def relative_sd(values: Matrix) -> Vector:
    """Return each column's sd over its mean, or NaN if it has under two values."""
    counts = np.isfinite(values).sum(axis=0)
    counts = np.where(counts > 1, counts, np.nan)
    mean = np.nansum(values, axis=0) / counts
    sd = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (counts - 1))
    return sd / np.where(mean, np.abs(mean), np.nan)


def fit_curves(places: Vector, deviations: Matrix) -> Curves:
    """Fit the QCs' deviations (p, m) from their overall level, at ``places`` from 0 to 1."""
    length = max(1, BLOCK_CELLS // (len(places) * max(len(places), len(GRID))))
    parts = [_fit(places, deviations[at : at + length]) for at in range(0, len(deviations), length)]
    return Curves(*map(np.concatenate, zip(*parts, strict=True)))


def _kernel(first: Vector, second: Vector, size: float, length: float) -> Matrix:
    return LEVEL_VARIANCE + size * np.exp(-0.5 * ((first[:, None] - second) / length) ** 2)


def _fit(places: Vector, deviations: Matrix) -> Curves:
    """Give each feature the curve of the greatest marginal likelihood."""
    seen, y = np.isfinite(deviations), np.nan_to_num(deviations)
    patterns, pattern = np.unique(seen, axis=0, return_inverse=True)
    both, dof = patterns[:, :, None] & patterns[:, None], np.maximum(seen.sum(axis=1) - 1, 1)
    best = np.full(len(y), np.inf)
    found = Curves(*np.zeros((2, len(y), len(GRID))), *np.zeros((2, *y.shape)))
    for size, length in CURVES:
        covariance = both * _kernel(places, places, size, length) + np.eye(len(places))
        inverse = both * np.linalg.inv(covariance)
        pulls = (inverse[pattern] @ y[:, :, None])[:, :, 0]
        noise = np.vecdot(y, pulls) / dof
        deviance = dof * np.log(noise + 1e-300) + np.linalg.slogdet(covariance)[1][pattern]
        deviance += np.where(dof < 3, np.inf, CLEAR) if size else 0
        rows = np.flatnonzero(deviance < best)
        best[rows], across = deviance[rows], _kernel(places, GRID, size, length)
        unexplained = LEVEL_VARIANCE + size - np.einsum("mg,umg->ug", across, inverse @ across)
        precision = np.where(seen, np.einsum("umm->um", inverse)[pattern], 1)[rows]
        found.drift[rows] = pulls[rows] @ across
        found.variance[rows] = noise[rows, None] * unexplained[pattern[rows]].clip(0, size + 1)
        found.left_out[rows] = y[rows] - pulls[rows] / precision
        found.left_out_variance[rows] = noise[rows, None] * (1 / precision - 1).clip(0, size + 1)
    return found
