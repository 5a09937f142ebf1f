"""The parts of G Gᵀ that are wanted, for a root G, without ever forming the whole."""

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
    multiply,
    take,
    transposed_times,
)

FEW_AXES = 16  # up to here, a table of the products of every two axes is small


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


def row_squares(root: Root, shape: tuple[int, int]) -> Array:
    """Return the diagonal of G Gᵀ, (n or 1, p)."""
    match root:
        case (Diagonal(scale),):
            return scale**2
        case (Diagonal(scale), *rest):
            return scale**2 * row_squares(tuple(rest), shape)
        case (Shared(matrix),):
            return (matrix**2).sum(axis=1)[None]
        case (Shared(matrix), Diagonal(scale)):
            return Shared(matrix**2).of_rows(scale**2)
    squares = np.empty(shape)
    banded = all(isinstance(f, Diagonal) or (isinstance(f, Shared) and f.sparse) for f in root)
    if banded and shape[1] > 100:
        # For a single sample every factor is shared, and the product stays sparse.
        for row in range(shape[0]):
            *outer, inner = take(root, slice(row, row + 1))
            product: Root = (inner,)
            for factor in reversed(outer):
                assert not isinstance(factor, PerSample)
                product = multiply(factor, product)
            squares[row] = row_squares(product, (1, shape[1]))
        return squares
    for rows in blocks(shape[0], shape[1] * inner_width(root)):
        part = expanded(take(root, rows))
        squares[rows] = np.einsum("ijk,ijk->ij", part, part)
    return squares
