"""The fitted model, and the one way of writing it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from workbench.kernels.arrays import Mask, Matrix, Vector, fixed_signs


@dataclass(frozen=True)
class ModelForm:
    """Which model: X̂ = T Vᵀ, plus 1 cᵀ if ``column``, plus r 1ᵀ if ``row``."""

    rank: int
    row: bool = False
    column: bool = False

    @property
    def per_row(self) -> int:
        """The number of parameters that each row has to itself."""
        return self.rank + self.row

    @property
    def per_column(self) -> int:
        return self.rank + self.column

    def largest_rank(self, rows: int, columns: int) -> int:
        return min(rows - self.column, columns - self.row)

    def dof(self, rows: int, columns: int, missing: int) -> int:
        return max(0, (rows - self.per_column) * (columns - self.per_row) - missing)


@dataclass(frozen=True)
class Subspace:
    """What new samples need. The arrays are NaN for a feature that is undetermined."""

    loadings: Matrix  # (p, d), orthonormal
    offset: Vector  # the column intercept, or zeros
    typical_sd: Vector
    floor: float  # the variance given to directions with no stated error

    def spread(self, kept: Mask) -> "Subspace":
        """Return the model for more features, of which these are the ones ``kept``."""
        arrays = (self.loadings, self.offset, self.typical_sd)
        loadings, offset, typical_sd = (padded(array, kept) for array in arrays)
        return Subspace(loadings, offset, typical_sd, self.floor)


def padded(array: Matrix, kept: Mask) -> Matrix:
    """Return the array with a row of NaN wherever one was not ``kept``."""
    whole = np.full((len(kept), *array.shape[1:]), np.nan)
    whole[kept] = array
    return whole


@dataclass(frozen=True)
class LowRank:
    """Any fitter's answer: its own ``model``, and the factors of its estimate."""

    model: Any
    scores: Matrix  # (n, k), with any row intercept last; NaN for an undetermined row
    basis: Matrix  # (p, k)
    offset: Vector | float = 0.0

    @cached_property
    def estimate(self) -> Matrix:
        return self.scores @ self.basis.T + self.offset


def canonical(left: Matrix, right: Matrix, shape: ModelForm) -> tuple[Matrix, Vector]:
    """Return the loadings (p, d) and column intercept of the model ``left.T @ right``.

    The intercept is the mean of the estimated rows. The loadings are the principal axes of what is
    left, orthogonal to 1 if there is a row intercept.
    """
    offset = np.zeros(right.shape[1])
    if shape.column:
        mean = left.mean(axis=1)
        offset, left = mean @ right, left - mean[:, None]
    free = slice(int(shape.row), shape.per_row)
    scores, loadings = left[free].T, right[free].T
    if shape.row:
        loadings = loadings - loadings.mean(axis=0)
    # With the largest rows first and pivoting, features in tiny units keep their digits.
    order = np.argsort(-np.abs(loadings).max(axis=1))
    basis, triangle, pivots = scipy.linalg.qr(loadings[order], mode="economic", pivoting=True)
    spread = np.linalg.qr(scores[:, pivots], mode="r") @ triangle.T
    axes = basis[np.argsort(order)] @ np.linalg.svd(spread)[2].T
    return axes * fixed_signs(axes), offset
