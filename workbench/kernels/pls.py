"""Partial least squares, for several weightings of one table at once."""

from typing import NamedTuple

import numpy as np

from workbench.kernels.arrays import Matrix, Stack

TINY = 1e-300
EXHAUSTED = 1e-13  # scores this small beside the table are rounding


class Axes(NamedTuple):
    """The model of the first weighting, with as many components k as it has, and all scores."""

    weights: Matrix  # W (p, k)
    rotations: Matrix  # R (p, k), which gives the scores of centred values
    loadings: Matrix  # P (p, k)
    scores: Stack  # T (f, k, n), also of the rows with no weight; 0 past a weighting's rank


def pls_axes(values: Matrix, targets: Matrix, shares: Matrix, count: int) -> Axes:
    """Return up to ``count`` components of NIPALS, deflating only XᵀY (Dayal and MacGregor).

    ``values`` (n, p) are roughly centred, and ``targets`` (n, m) are NaN where missing. Each row of
    ``shares`` (f, n) weighs the samples and sums to 1. A fold is a row with zeros, so all folds
    share each pass over the table.
    """
    fits, (rows, columns) = len(shares), values.shape
    known = shares[:, None] * ~np.isnan(targets.T)
    aims = np.nan_to_num(targets.T)
    means = np.vecdot(known, aims) / known.sum(axis=2).clip(TINY)
    aims = known * (aims - means[..., None])
    cross = (aims.reshape(-1, rows) @ values).reshape(fits, -1, columns)
    weights, loadings = np.zeros((2, count, columns))
    # Scores of variance 1. A row of ones comes first, so that orthogonalising also centres.
    scores, sizes = np.ones((fits, count + 1, rows)), np.zeros(count)
    least = EXHAUSTED**2 * np.vdot(values, values) / rows
    for a in range(count):
        if cross.shape[1] == 1:
            w = cross[:, 0]
        else:
            w = (np.linalg.eigh(cross @ cross.mT)[1][:, None, :, -1] @ cross)[:, 0]
        t = (values @ w.T).T.copy()  # BLAS is a quarter faster with the table first
        earlier = scores[:, : a + 1]
        t -= ((earlier @ (t * shares)[..., None]).mT @ earlier)[:, 0]
        variance, squares = np.vecdot(t * shares, t), np.vecdot(w, w) + TINY
        t *= ((variance > least * squares) / np.sqrt(variance + TINY))[:, None]
        p = (values.T @ (t * shares).T).T
        scores[:, a + 1], loadings[a], weights[a] = t, p[0], w[0] / squares[0] ** 0.5
        sizes[a] = (variance[0] / squares[0]) ** 0.5
        cross -= (aims @ t[..., None]) * p[:, None]
    real = np.flatnonzero(scores[0, 1:].any(axis=1))
    weights, sizes = weights[real], sizes[real, None]
    loadings = loadings[real] / sizes
    rotations = np.linalg.solve(np.tril(weights @ loadings.T), weights).astype(float)
    return Axes(weights.T, rotations.T, loadings.T, scores[:, 1 + real] * sizes)


def importance(weights: Matrix, explained: Matrix) -> Matrix:
    """Return VIP (p,) from weights (p, k) and the targets' variance (k,) that each explains."""
    squares = weights**2 / (weights**2).sum(axis=0).clip(TINY)
    return np.sqrt(len(weights) * squares @ explained / max(explained.sum(), TINY))
