"""Thousands of small symmetric systems, solved together.

The systems lie along the *last* axes, so each step of the factorisation is one pass over
contiguous memory: several times as fast as a LAPACK call for each. A symmetric matrix is
*packed*: its lower triangle, column after column, along the first axis.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Stack, Vector

Solver = Callable[[Stack], Stack]

# A pivot below this share of its diagonal element is rounding: that unknown is undetermined.
PIVOT_FLOOR = 1e-13
FEW_CELLS = 4000  # below this, copies of an array cost less than a loop over it


@cache
def pairs(size: int, offset: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the column and row of each packed element. ``offset=1`` leaves out the diagonal."""
    return np.triu_indices(size, offset)


@cache
def positions(size: int, offset: int = 0) -> NDArray[np.intp]:
    """Return the index that unpacks: ``packed[positions(size)]`` is (size, size, ...)."""
    columns, rows = pairs(size, offset)
    index = np.zeros((size, size), dtype=np.intp)
    index[rows, columns] = index[columns, rows] = np.arange(len(rows))
    return index


def multiplicities(size: int) -> Vector:
    """Return how often each packed element stands in its matrix: once on the diagonal, or twice."""
    return 2.0 - np.equal(*pairs(size))


def pair_products(factors: Stack) -> Stack:
    """Return the packed outer products of (k, ...) factors."""
    if factors.size < FEW_CELLS:
        columns, rows = pairs(len(factors))
        return factors[columns] * factors[rows]
    factors, size = np.ascontiguousarray(factors), len(factors)
    products = np.empty((size * (size + 1) // 2, *factors.shape[1:]), factors.dtype)
    for j, start in enumerate(positions(size).diagonal()):
        np.multiply(factors[j], factors[j:], out=products[start : start + size - j])
    return products


def times(factors: Stack, table: Matrix) -> Stack:
    """Return ``factors @ table`` as one matrix product, however many leading axes there are."""
    return (factors.reshape(-1, len(table)) @ table).reshape(*factors.shape[:-1], table.shape[1])


def cholesky(packed: Stack, size: int) -> Stack:
    """Return the lower factors (size, size, ...) of packed matrices, their diagonals inverted.

    An undetermined unknown gets 0 on the diagonal, and solves to 0. The upper triangle is unset.
    """
    lower = np.empty((size, size, *packed.shape[1:]), packed.dtype)
    start = 0
    for j in range(size):
        column = packed[start : start + size - j]
        start += size - j
        floor = PIVOT_FLOOR * column[0]
        if j:
            column = column - np.einsum("ik...,k...->i...", lower[j:, :j], lower[j, :j])
        pivot = np.where(column[0] > floor, column[0], np.inf)
        np.divide(1, np.sqrt(pivot, out=pivot), out=lower[j, j])
        np.multiply(column[1:], lower[j, j], out=lower[j + 1 :, j])
    return lower


def forward(lower: Stack, right: Stack) -> Stack:
    """Return L⁻¹ b for right-hand sides (size, ...)."""
    solved = np.empty_like(right, order="C")
    solved[0] = right[0] * lower[0, 0]
    for j in range(1, len(lower)):
        known = np.einsum("k...,k...->...", lower[j, :j], solved[:j])
        np.multiply(right[j] - known, lower[j, j], out=solved[j])
    return solved


def solve(lower: Stack, right: Stack) -> Stack:
    """Return (L Lᵀ)⁻¹ b for right-hand sides (size, ...)."""
    solved = forward(lower, right)
    solved[-1] *= lower[-1, -1]
    for j in range(len(lower) - 2, -1, -1):
        solved[j] -= np.einsum("k...,k...->...", lower[j + 1 :, j], solved[j + 1 :])
        solved[j] *= lower[j, j]
    return solved


def solver(packed: Stack, size: int) -> Solver:
    return partial(solve, cholesky(packed, size))


def inverse_factor(lower: Stack) -> Stack:
    """Return L⁻¹ (size, size, n) for factors (size, size, n)."""
    return forward(lower, np.broadcast_to(np.eye(len(lower))[:, :, None], lower.shape))
