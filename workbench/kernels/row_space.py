"""A wide table in the coordinates of its own rows, where repeated fits cost next to nothing."""

from dataclasses import dataclass

import numpy as np

from workbench.kernels.arrays import Matrix

WIDE, LEAST_CELLS = 3, 20_000  # features for each sample
FLOOR = 1e-9  # eigenvalues of X Xᵀ down to this share of the largest keep seven digits


@dataclass(frozen=True)
class RowSpace:
    """The ``coordinates`` have the lengths and angles of the rows of a centred table."""

    values: Matrix  # (n, p)
    coordinates: Matrix  # (n, r)
    recipes: Matrix | None = None  # (n, r): each axis as a sum of the rows

    @classmethod
    def of(cls, values: Matrix) -> "RowSpace":
        """Keep the features as the coordinates, unless others are much fewer and as exact."""
        rows, columns = values.shape
        if columns < WIDE * rows or values.size < LEAST_CELLS or rows < 2:
            return cls(values, values)
        squares, vectors = np.linalg.eigh(values @ values.T)
        if not squares[1] > FLOOR * squares[-1]:  # centring has made the first 0
            return cls(values, values)
        lengths = np.sqrt(squares[1:])
        return cls(values, vectors[:, 1:] * lengths, vectors[:, 1:] / lengths)

    def in_features(self, axes: Matrix) -> Matrix:
        """Return (p, k) for axes (r, k)."""
        return axes if self.recipes is None else ((self.recipes @ axes).T @ self.values).T
