"""A sparse matrix plus one of low rank, which is the form of drifts and of their removal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.data.arrays import Array, Positions, blocks


@dataclass(frozen=True)
class SparsePlusLowRank:
    """S + L Rᵀ. Products, scaling and selection keep the form, so it never takes p × q cells."""

    sparse: Any  # S, a scipy CSR array (p, q)
    left: Array  # L, (p, r)
    right: Array  # R, (q, r)

    __array_ufunc__ = None  # so that numpy leaves ``array @ self`` to this class

    def __post_init__(self) -> None:
        # One memory order means that a replay sums in the same order, and agrees to the last bit.
        for side in ("left", "right"):
            object.__setattr__(self, side, np.ascontiguousarray(getattr(self, side)))

    @classmethod
    def identity_plus(cls, left: Array, right: Array) -> SparsePlusLowRank:
        """Return I + L Rᵀ."""
        from scipy.sparse import eye_array  # slow to import

        return cls(eye_array(len(left), format="csr"), left, right)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    @property
    def T(self) -> SparsePlusLowRank:
        return SparsePlusLowRank(self.sparse.T, self.right, self.left)

    def __getitem__(self, rows: Positions) -> SparsePlusLowRank:
        return SparsePlusLowRank(self.sparse[rows], self.left[rows], self.right)

    def __mul__(self, scale: Array) -> SparsePlusLowRank:
        """Scale the rows by (p, 1) numbers, or the columns by (1, q)."""
        sparse = (self.sparse * scale).tocsr()
        if scale.shape[1] == 1:
            return SparsePlusLowRank(sparse, self.left * scale, self.right)
        return SparsePlusLowRank(sparse, self.left, self.right * scale.T)

    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            product = self.left @ (self.right.T @ other)
            product += self.sparse @ other
            return product
        if not isinstance(other, SparsePlusLowRank):
            return SparsePlusLowRank(self.sparse @ other, self.left, other.T @ self.right)
        left = np.hstack([self @ other.left, self.left])
        right = np.hstack([other.right, other.sparse.T @ self.right])
        return SparsePlusLowRank(self.sparse @ other.sparse, left, right)

    def __rmatmul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return (self.T @ other.T).T
        return SparsePlusLowRank(other @ self.sparse, other @ self.left, self.right)

    def toarray(self) -> Array:
        return self.sparse.toarray() + self.left @ self.right.T

    def gram(self) -> Array:
        """Return M Mᵀ."""
        half = self._cross() @ self.left.T
        return (self.sparse @ self.sparse.T).toarray() + half + half.T

    def row_squares(self) -> Array:
        """Return the diagonal of M Mᵀ."""
        return ((self.sparse**2).sum(axis=1) + 2 * np.vecdot(self._cross(), self.left)).clip(0)

    def _cross(self) -> Array:
        """Return X such that M Mᵀ = S Sᵀ + X Lᵀ + L Xᵀ."""
        cross = self.left @ (self.right.T @ self.right / 2)
        cross += self.sparse @ self.right
        return cross

    def weighted_row_squares(self, weights: Array) -> Array:
        """Return the diagonal of M diag(w) Mᵀ, (n, p), for each row w of the ``weights`` (n, q)."""
        (rows, columns), rank = self.shape, self.left.shape[1]
        if 2 * rows * columns < (rows + columns) * rank**2:  # then dense rows take less arithmetic
            return np.hstack(
                [weights @ self[part].toarray().T ** 2 for part in blocks(rows, columns)]
            )
        entries = self.sparse.tocoo(copy=True)
        for part in blocks(entries.nnz, rank, 2**15):
            under = np.vecdot(self.left[entries.row[part]], self.right[entries.col[part]])
            entries.data[part] *= entries.data[part] + 2 * under
        squares = np.ascontiguousarray(weights @ entries.T)
        # All samples' Rᵀ diag(w) R come from one table of the products of every two columns.
        first, second = np.triu_indices(rank)
        grams = np.zeros((len(weights), len(first)))
        for part in blocks(columns, len(first)):
            grams += weights[:, part] @ _pair_products(self.right[part]).T
        grams[:, first != second] *= 2
        for part in blocks(rows, len(first)):
            squares[:, part] += grams @ _pair_products(self.left[part])
        return squares.clip(0, out=squares)


def compact(matrix: Any) -> Any:
    """Return a matrix as it is, or as a dense one if its two factors take more room than that."""
    if isinstance(matrix, SparsePlusLowRank):
        rows, columns = matrix.shape
        if rows * columns <= matrix.left.size + matrix.right.size:
            return matrix.toarray()
    return matrix


def with_columns(matrix: Any, columns: Array) -> Any:
    """Return [M, C] for a dense M or a `SparsePlusLowRank`, in its form."""
    if isinstance(matrix, np.ndarray):
        return np.hstack([matrix, columns])
    from scipy.linalg import block_diag  # slow to import

    sparse, count = matrix.sparse.tocsr(copy=True), columns.shape[1]
    sparse.resize(matrix.shape[0], matrix.shape[1] + count)
    right = block_diag(matrix.right, np.eye(count))
    return compact(SparsePlusLowRank(sparse, np.hstack([matrix.left, columns]), right))


def _pair_products(rows: Array) -> Array:
    columns = np.ascontiguousarray(rows.T)
    return np.concatenate([column * columns[place:] for place, column in enumerate(columns)])
