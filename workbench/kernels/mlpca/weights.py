"""The inverse error covariance, in each of the forms that need iteration.

Everything here serves several starts at once: tables are (starts, n, p), bases (k, starts, p)
and scores (k, starts, n).
"""

from abc import ABC, abstractmethod

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.stacks import Solver


class Weights(ABC):
    """Σ⁻¹ for an (n, p) table.

    ``cells`` are independent weights that resemble it, to guide starts and steps. ``cost`` is the
    number of multiplications in weighing one table.
    """

    cells: Matrix
    cost: int

    @abstractmethod
    def weigh(self, tables: Stack) -> Stack:
        """Return Σ⁻¹ applied to each table."""

    @abstractmethod
    def grams(self, basis: Stack) -> Stack:
        """Return B Σᵢ⁻¹ Bᵀ for every row i, packed."""

    def overlaps(self, basis: Stack, left: Vector, right: Matrix) -> Stack:
        """Return B Σ⁻¹ applied to each start's table ``outer(left, right)``, row by row."""
        return (basis.swapaxes(0, 1) @ self.weigh(left[:, None] * right[:, None]).mT).swapaxes(0, 1)

    def row_solver(self, basis: Stack) -> Solver:
        """Return the solver of the normal equations for the scores on a basis."""
        return stacks.solver(self.grams(basis), len(basis))

    def column_solver(self, scores: Stack) -> Solver:
        """Return the same for the loadings. It may be approximate: it only aims a step."""
        return stacks.solver(stacks.times(stacks.pair_products(scores), self.cells), len(scores))

    def score(self, table: Matrix, basis: Matrix) -> tuple[Matrix, Stack, Mask]:
        """Project each row on one (k, p) basis.

        Returns the scores (n, k), roots R (n, k, k) of their covariances R Rᵀ, and which rows
        are determined.
        """
        lower = stacks.cholesky(self.grams(basis[:, None])[:, 0], len(basis))
        scores = stacks.solve(lower, basis @ self.weigh(table[None])[0].T)
        known: Mask = np.diagonal(lower).min(axis=1) > 0
        return scores.T, stacks.inverse_factor(lower).T, known


class CellWeights(Weights):
    """Independent errors: 1/sd² for each cell, and 0 where it is missing."""

    def __init__(self, exact: Matrix, cells: Matrix | None = None) -> None:
        self.exact, self.cells, self.cost = exact, exact if cells is None else cells, exact.size

    def weigh(self, tables: Stack) -> Stack:
        return self.exact * tables

    def grams(self, basis: Stack) -> Stack:
        return stacks.times(stacks.pair_products(basis), self.exact.T)

    def overlaps(self, basis: Stack, left: Vector, right: Matrix) -> Stack:
        return stacks.times(basis * right, self.exact.T) * left


class RowWeights(Weights):
    """Errors correlated along each row in its own way: (n, p, p) precision matrices."""

    def __init__(self, precision: Stack, cells: Matrix) -> None:
        self.precision, self.cells, self.cost = precision, cells, precision.size

    def weigh(self, tables: Stack) -> Stack:
        return (tables.swapaxes(0, 1) @ self.precision).swapaxes(0, 1)

    def grams(self, basis: Stack) -> Stack:
        size, starts, columns = basis.shape
        weighted = stacks.times(basis.swapaxes(0, 1), self.precision.reshape(-1, columns).T)
        grams = weighted.reshape(starts, -1, columns) @ basis.transpose(1, 2, 0)
        return grams.reshape(starts, size, -1, size).transpose(1, 3, 0, 2)[stacks.pairs(size)]


class FactorWeights(Weights):
    """Independent errors, plus a few that move a whole row, such as an offset or a gain.

    By Woodbury's identity a row's precision is diag(``cells``) − Zᵀ Z, with ``relief`` Z (n, m, p).
    """

    def __init__(self, cells: Matrix, factors: Stack) -> None:
        """The errors that move a row have the covariance Fᵀ F, with ``factors`` F (n, m, p)."""
        pulled = factors * cells[:, None]
        lower = np.linalg.cholesky(np.eye(factors.shape[1]) + pulled @ factors.mT)
        self.relief = np.linalg.inv(lower) @ pulled
        self.cells, self.cost = cells, cells.size + 2 * factors.size

    def weigh(self, tables: Stack) -> Stack:
        relieved = tables.swapaxes(0, 1) @ self.relief.mT @ self.relief
        return self.cells * tables - relieved.swapaxes(0, 1)

    def grams(self, basis: Stack) -> Stack:
        rows, count, columns = self.relief.shape
        shadows = stacks.times(basis, self.relief.reshape(-1, columns).T)
        relieved = stacks.pair_products(shadows.reshape(*basis.shape[:2], rows, count))
        return CellWeights(self.cells).grams(basis) - relieved.sum(axis=3)


class GapWeights(Weights):
    """Unit weights, but for the directions in which each row is blind.

    This is a shared covariance after whitening, where a missing cell has become a direction.
    ``blind`` (m, p) is orthonormal within each row; ``owners`` (m,) says whose each one is.
    """

    def __init__(self, rows: int, blind: Matrix, owners: NDArray[np.intp]) -> None:
        self.blind, self.owners = blind, owners
        index = (owners, np.arange(len(owners)))
        self.by_row = scipy.sparse.csr_array((np.ones(len(owners)), index), (rows, len(owners)))
        self.cells = (1 - self.by_row @ blind**2).clip(0)
        self.cost = self.cells.size + 2 * blind.size

    def weigh(self, tables: Stack) -> Stack:
        weighted = tables.copy()
        for table in weighted:
            unseen = np.einsum("mj,mj->m", self.blind, table[self.owners])
            table -= (self.by_row * unseen) @ self.blind
        return weighted

    def grams(self, basis: Stack) -> Stack:
        whole = stacks.pair_products(basis).sum(axis=2, keepdims=True)
        unseen = stacks.pair_products(stacks.times(basis, self.blind.T))
        by_row = unseen.reshape(whole.size, -1) @ self.by_row.T
        return whole - by_row.reshape(*whole.shape[:2], -1)


class TableWeights(RowWeights):
    """Errors correlated across rows too: one (n, p, n, p) precision matrix."""

    def weigh(self, tables: Stack) -> Stack:
        return np.tensordot(tables, self.precision)

    def grams(self, basis: Stack) -> Stack:
        return RowWeights(np.einsum("ijil->ijl", self.precision), self.cells).grams(basis)

    def row_solver(self, basis: Stack) -> Solver:
        return _dense_solver(self._score_covariance(basis))

    def column_solver(self, scores: Stack) -> Solver:
        normal = np.einsum("asi,ijkl,bsk->sajbl", scores, self.precision, scores, optimize=_CHAIN)
        return _dense_solver(_inverses(normal))

    def _score_covariance(self, basis: Stack) -> Stack:
        normal = np.einsum("asj,ijkl,bsl->saibk", basis, self.precision, basis, optimize=_CHAIN)
        return _inverses(normal)

    def score(self, table: Matrix, basis: Matrix) -> tuple[Matrix, Stack, Mask]:
        joint = self._score_covariance(basis[:, None])[0]
        scores = np.tensordot(joint, basis @ self.weigh(table[None])[0].T)
        variances, axes = np.linalg.eigh(np.einsum("aibi->iab", joint))
        roots = axes * np.sqrt(variances.clip(0))[:, None, :]
        return scores.T, roots, super().score(table, basis)[2]


_CHAIN = ["einsum_path", (1, 2), (0, 1)]


def _inverses(normal: Stack) -> Stack:
    """Invert (starts, k, m, k, m) normal matrices; an undetermined unknown stays finite."""
    size = normal.shape[1] * normal.shape[2]
    matrices = normal.reshape(-1, size, size).copy()
    diagonals = np.einsum("sii->si", matrices)
    diagonals += np.where(diagonals > 0, stacks.PIVOT_FLOOR * diagonals, 1.0)
    return np.asarray(np.linalg.inv(matrices), float).reshape(normal.shape)


def _dense_solver(inverses: Stack) -> Solver:
    return lambda right: np.einsum("saibk,bsk->asi", inverses, right)
