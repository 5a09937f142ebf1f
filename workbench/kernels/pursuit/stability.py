"""How much a view changes along a scan, and where it settles."""

import numpy as np

from workbench.data.alignment import procrustes
from workbench.kernels.arrays import Matrix, Stack

STABLE = 0.01  # the Procrustes distance within which two views count as the same


def procrustes_map(scores: Stack) -> Matrix:
    """Return 1 − (Σ singular values of AᵀB)² for every two of the centred views (g, n, q)."""
    unit = scores / np.linalg.norm(scores, axis=(1, 2), keepdims=True)
    products = np.tensordot(unit, unit, (1, 1)).swapaxes(1, 2)
    agreement = np.linalg.svd(products, compute_uv=False).sum(axis=-1)
    distances = np.clip(1 - agreement * agreement.T, 0, 1)
    np.fill_diagonal(distances, 0)
    return distances


def settle(distances: Matrix, first: int = 0, ahead: int = 2) -> tuple[int, bool]:
    """Return the first level from ``first`` on that is close to the next ``ahead``, and True.

    Near the end, the last two will do. Where no level is close, return the closest, and False.
    """
    levels = range(first, len(distances) - 2)
    if not levels:
        return min(first, len(distances) - 1), False
    drift = np.array([distances[level, level : level + ahead + 1].max() for level in levels])
    level = np.argmin(np.maximum(drift, STABLE))
    return levels[level], bool(drift[level] <= STABLE)


def alignments(scores: Stack, anchor: int) -> Stack:
    """Return the turns (g, q, q) that match each view to its neighbour towards ``anchor``."""
    turns = np.tile(np.eye(scores.shape[2]), (len(scores), 1, 1))
    for level in (*range(anchor + 1, len(scores)), *range(anchor - 1, -1, -1)):
        near = level - 1 if level > anchor else level + 1
        turns[level] = procrustes(scores[level], scores[near] @ turns[near])
    return turns
