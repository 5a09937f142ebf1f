"""χ² as a function of the loadings alone, the scores being solved for (variable projection).

Factors hold several starts at once: ``left`` is (K, starts, n) and ``right`` is (K, starts, p).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.data.arrays import ALL, blocks
from workbench.kernels import stacks
from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.mlpca.weights import CellWeights, Weights
from workbench.kernels.stacks import Solver

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Slope:
    """What a descent needs to know of a point, for each start."""

    chi2: Vector
    downhill: Stack  # minus half the gradient in ``right[first:]``
    alternate: Solver  # turns ``downhill`` into the step that alternating least squares takes


@dataclass(frozen=True)
class Problem:
    """Minimise the weighted squares of ``values - left.T @ right``.

    An intercept is one more factor with a side fixed. The factors are ordered: row intercept,
    the ``rank`` free ones, column intercept. The fixed sides were ones before the table was scaled.
    """

    values: Matrix
    weights: Weights
    rank: int
    fixed_right: Matrix  # (1, p) with a row intercept, else (0, p)
    fixed_left: Matrix  # (1, n) with a column intercept, else (0, n)

    @property
    def first(self) -> int:
        """The first free factor: ``right[first:]`` is what a solver moves."""
        return len(self.fixed_right)

    @property
    def last(self) -> int:
        """One past the last free factor: ``right[:last]`` is the basis of the rows."""
        return self.first + self.rank

    @cached_property
    def weighted(self) -> Matrix:
        return self.weights.weigh(self.values[None])[0]

    @cached_property
    def column_totals(self) -> Vector:
        return np.einsum("ij,ij->j", self.values, self.weighted)

    @cached_property
    def total(self) -> float:
        """χ² of the model 0."""
        return abs(float(self.column_totals.sum()))

    @property
    def has_plain_weights(self) -> bool:
        """Whether the errors are independent, and no weight had to be softened."""
        return isinstance(self.weights, CellWeights) and self.weights.cells is self.weights.exact

    def resolution(self, chi2: Vector, tolerance: float) -> Vector:
        """Return the least change of χ² that counts, given the rounding in the residuals."""
        rounding = 4 * EPSILON * np.sqrt(self.total)
        return tolerance * chi2 + rounding * (np.sqrt(chi2 / self.values.size) + 100 * rounding)

    def right_factor(self, loadings: Stack, intercept: Stack | float = 0.0) -> Stack:
        """Return the right factor that has these (rank, starts, p) loadings."""
        shape = loadings.shape[1:]
        first = np.broadcast_to(self.fixed_right[:, None], (self.first, *shape))
        last = np.broadcast_to(
            np.asarray(intercept, loadings.dtype), (len(self.fixed_left), *shape)
        )
        return np.concatenate([first, loadings, last])

    def orthonormal(self, right: Stack) -> Stack:
        """Return the same subspaces with orthonormal loadings, the intercept orthogonal to them."""
        basis = np.linalg.qr(right[: self.last].transpose(1, 2, 0))[0]
        intercept = right[self.last :]
        intercept = intercept - _each(_each(intercept, basis), basis.swapaxes(1, 2))
        return self.right_factor(basis.transpose(2, 0, 1)[self.first :], intercept)

    def left_factor(self, right: Stack) -> Stack:
        """Return the best left factor."""
        basis = right[: self.last]
        sums, solve = stacks.times(basis, self.weighted.T), self.weights.row_solver(basis)
        if not len(self.fixed_left):
            return solve(sums)
        scores = solve(sums - self.weights.overlaps(basis, self.fixed_left[0], right[-1]))
        return np.concatenate([scores, np.broadcast_to(self.fixed_left, (1, *scores.shape[1:]))])

    def gradient(self, left: Stack, right: Stack) -> tuple[Vector, Stack]:
        """Return χ² and ``downhill`` from the residuals, a block of rows at a time."""
        chi2, downhill = np.zeros(right.shape[1]), np.zeros(right[self.first :].shape)
        count, starts, weights = len(self.values), right.shape[1], self.weights
        separate = isinstance(weights, CellWeights)
        for rows in blocks(count, starts * right.shape[2]) if separate else [ALL]:
            values, scores = self.values[rows], left[..., rows].swapaxes(0, 1)
            if values.strides[0] < values.strides[1]:  # passes are quick only in the table's order
                residuals = (right.transpose(1, 2, 0) @ scores).mT
            else:
                residuals = np.ascontiguousarray(scores.mT) @ right.swapaxes(0, 1)
            np.subtract(values, residuals, out=residuals)
            part = CellWeights(weights.exact[rows]) if isinstance(weights, CellWeights) else weights
            pull = part.weigh(residuals)
            chi2 += np.abs(np.einsum("sij,sij->s", residuals, pull))
            downhill += _each(left[self.first :, :, rows], pull)
        return chi2, downhill

    def slope(self, right: Stack) -> Slope:
        """Evaluate χ² and its gradient from the residuals."""
        left = self.left_factor(right)
        return Slope(*self.gradient(left, right), self.weights.column_solver(left[self.first :]))

    def quick_slope(self, right: Stack) -> Slope:
        """Evaluate them from the normal equations alone; only for independent errors.

        Never forming the residuals halves the time, but χ² is then good to ε · ``total`` only.
        """
        assert isinstance(self.weights, CellWeights)
        left, first, size = self.left_factor(right), self.first, len(right)
        grams = stacks.times(stacks.pair_products(left), self.weights.exact)
        sums = stacks.times(left, self.weighted)
        downhill = sums - np.einsum("absj,bsj->asj", grams[stacks.positions(size)], right)
        chi2 = np.abs(self.total - np.einsum("asj,asj->s", sums + downhill, right))
        if self.has_plain_weights:
            alternate = stacks.solver(grams[first * size :], size - first)
        else:
            alternate = self.weights.column_solver(left[first:])
        return Slope(chi2, downhill[first:], alternate)

    def is_quick(self, chi2: float, tolerance: float) -> bool:
        """Say whether `quick_slope` resolves this share of such a χ²."""
        precise = 100 * EPSILON * self.total < tolerance * chi2
        return precise and isinstance(self.weights, CellWeights)


def _each(factors: Stack, tables: Stack) -> Stack:
    """Multiply each start's (k, starts, m) factor by that start's own table."""
    return (factors.swapaxes(0, 1) @ tables).swapaxes(0, 1)
