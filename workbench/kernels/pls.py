"""Partial least squares, for several weightings of one table at once."""

from typing import NamedTuple

import numpy as np

from workbench.kernels.arrays import Matrix, Stack

EXHAUSTED = 1e-13  # scores this small beside the table are rounding


class Axes(NamedTuple):
    """One model for each of f weightings. Components past the table's rank are 0."""

    weights: Stack  # W (f, k, p)
    rotations: Stack  # R (f, k, p), which gives the scores of centred values
    loadings: Stack  # P (f, k, p)
    scores: Stack  # T (f, k, n), also of the rows with no weight


def pls_axes(values: Matrix, targets: Matrix, shares: Matrix, count: int) -> Axes:
    """Return the first ``count`` components of NIPALS, by Dayal and MacGregor's first algorithm.

    ``values`` (n, p) are roughly centred, and ``targets`` (n, m) are NaN where missing. Each row of
    ``shares`` (f, n) weighs the samples and sums to 1. A fold is a row with zeros, so all folds
    share each pass over the table.
    """
    fits, (rows, columns) = len(shares), values.shape
    known = shares[:, None] * ~np.isnan(targets.T)
    aims = np.nan_to_num(targets.T)
    means = np.vecdot(known, aims) / known.sum(axis=2).clip(1e-300)
    aims = known * (aims - means[..., None])
    cross = (aims.reshape(-1, rows) @ values).reshape(fits, -1, columns)
    weights, rotations, loadings = np.zeros((3, fits, count, columns))
    scores = np.zeros((fits, count, rows))
    least = EXHAUSTED**2 * np.vdot(values, values) / rows + 1e-300
    for a in range(count):
        if cross.shape[1] == 1:
            w = cross[:, 0]
        else:
            w = (np.linalg.eigh(cross @ cross.mT)[1][:, None, :, -1] @ cross)[:, 0]
        w = w / np.sqrt(np.vecdot(w, w)).clip(1e-300)[:, None]
        r = w - ((loadings[:, :a] @ w[..., None]).mT @ rotations[:, :a])[:, 0]
        t = r @ values.T
        t -= np.vecdot(t, shares)[:, None]
        weighted = t * shares
        variance = np.vecdot(weighted, t)
        real = (variance > least)[:, None]
        p = weighted @ values * (real / np.maximum(variance, least)[:, None])
        cross -= (aims @ t[..., None]) * p[:, None]
        weights[:, a], rotations[:, a], loadings[:, a] = w * real, r * real, p
        scores[:, a] = t * real
    return Axes(weights, rotations, loadings, scores)


def importance(weights: Matrix, explained: Matrix) -> Matrix:
    """Return VIP (p,) from weights (p, k) and the targets' variance (k,) that each explains."""
    squares = weights**2 / (weights**2).sum(axis=0).clip(1e-300)
    return np.sqrt(len(weights) * squares @ explained / max(explained.sum(), 1e-300))
