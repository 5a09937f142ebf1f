"""The parts of G Gᵀ that are wanted, for a root G, without ever forming the whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.data.arrays import Array, blocks
from workbench.data.uncertainty.linear_maps import (
    Diagonal,
    PerSample,
    Root,
    Shared,
    expanded,
    inner_width,
    is_shared,
    merged,
    multiples,
    take,
    times,
    transposed_times,
)
from workbench.data.uncertainty.low_rank import SparsePlusLowRank

FEW_AXES = 16  # up to here, a table of the products of every two axes is small
FEW_SOURCES = 100  # up to here, dense roots for many samples at once beat a loop over sparse ones


def grams(root: Root, columns: Array) -> Array:
    """Return Qᵀ Gᵢ Gᵢᵀ Q, (n or 1, q, q), for Q (p, q)."""
    *outer, inner = root
    count = columns.shape[1]
    if isinstance(inner, Diagonal) and count <= FEW_AXES and all(map(is_shared, outer)):
        half = transposed_times(tuple(outer), columns[None])[0]
        pairs = (half[:, :, None] * half[:, None]).reshape(len(half), -1)
        products = (inner.scale**2 @ pairs).reshape(-1, count, count)
        return (products + products.mT) / 2
    halves = transposed_times(root, columns[None])
    return halves.mT @ halves


def mean_times(root: Root, columns: Array) -> Array:
    """Return the mean of Gᵢ Gᵢᵀ X over the samples, for X (p, q)."""
    match root:
        case ():
            return columns
        case (Diagonal(scale),):
            return np.mean(scale**2, axis=0)[:, None] * columns
        case (first, *rest) if is_shared(first):
            inner = mean_times(tuple(rest), first.transposed().times(columns[None])[0])
            return first.times(inner[None])[0]
    first = root[0]
    count = len(first.matrices if isinstance(first, PerSample) else first.scale)  # type: ignore[union-attr]
    parts = (take(root, rows) for rows in blocks(count, columns.size))
    total = sum(times(g, transposed_times(g, columns[None])).sum(axis=0) for g in parts)
    return np.divide(total, count)


def row_squares(root: Root, shape: tuple[int, int]) -> Array:
    """Return the diagonal of G Gᵀ, (n or 1, p)."""
    match root:
        case (Diagonal(scale),):
            return scale**2
        case (Diagonal(scale), *rest):
            return scale**2 * row_squares(tuple(rest), shape)
        case (Shared(SparsePlusLowRank() as matrix), Diagonal(scale)):
            if multiples(root) is None:
                return matrix.weighted_row_squares(scale**2)
        case (Shared(matrix), Diagonal(scale)):
            return Shared(matrix**2).of_rows(scale**2)
    return _of_each_sample(_row_squares, root, shape)


def whole(root: Root, shape: tuple[int, int]) -> Array:
    """Return G Gᵀ, (n or 1, p, p)."""
    return _of_each_sample(_gram, root, (*shape, shape[1]))


def _of_each_sample(part: Callable[[Any], Array], root: Root, shape: tuple[int, ...]) -> Array:
    """Return a ``part`` of each sample's G Gᵀ, with the roots kept as compact as they can be."""
    if (sizes := multiples(root)) is not None:
        return np.multiply.outer(sizes**2, part(merged(take(root, slice(1)))))
    parts = np.empty(shape)
    if isinstance(root[-1], PerSample) or inner_width(root) <= FEW_SOURCES:
        for rows in blocks(shape[0], shape[1] * max(inner_width(root), *shape[2:], 1)):
            parts[rows] = part(expanded(take(root, rows)))
    else:
        for row in range(shape[0]):
            parts[row] = part(merged(take(root, slice(row, row + 1))))
    return parts


def _row_squares(matrix: Any) -> Array:
    if isinstance(matrix, SparsePlusLowRank):
        return matrix.row_squares()
    return np.vecdot(matrix, matrix) if isinstance(matrix, np.ndarray) else (matrix**2).sum(axis=1)


def _gram(matrix: Any) -> Array:
    if isinstance(matrix, SparsePlusLowRank):
        return matrix.gram()
    return matrix @ matrix.mT if isinstance(matrix, np.ndarray) else (matrix @ matrix.T).toarray()
