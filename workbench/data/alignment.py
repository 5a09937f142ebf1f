"""Procrustes alignment of one view with another."""

import numpy as np

from workbench.data.arrays import Array


def procrustes(moved: Array, fixed: Array, *, rotate: bool = True) -> Array:
    """Return the orthogonal R that brings ``moved @ R`` closest to ``fixed``, both (n, q).

    Without ``rotate``, R only reorders the axes and changes their signs.
    """
    overlap = moved.T @ fixed
    if rotate:
        left, _, right = np.linalg.svd(overlap, full_matrices=False)
        return left @ right
    from scipy.optimize import linear_sum_assignment  # slow to import

    turn, pairs = np.zeros_like(overlap), linear_sum_assignment(np.abs(overlap), maximize=True)
    turn[pairs] = np.where(overlap[pairs] < 0, -1, 1)
    return turn
