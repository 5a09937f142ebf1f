"""The inverse error covariance, in each of the forms that need iteration.

Everything here serves several starts at once: tables are (starts, n, p), bases (k, starts, p)
and scores (k, starts, n).
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.sparse
from numpy.typing import NDArray

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.stacks import Solver

STIFFNESS = 1e-4  # an exact direction gets this share of the least variance that is not 0
EXACT = 1e-9  # a direction that keeps less of its variance has none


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
        return np.stack([table - self.unseen(table) for table in tables])

    def grams(self, basis: Stack) -> Stack:
        return stacks.pair_products(basis).sum(axis=2, keepdims=True) - self.unseen_grams(basis)

    def unseen(self, table: Matrix) -> Matrix:
        """Return each row's part along its blind directions."""
        return (self.by_row * np.einsum("mj,mj->m", self.blind, table[self.owners])) @ self.blind

    def unseen_grams(self, basis: Stack) -> Stack:
        products = stacks.pair_products(stacks.times(basis, self.blind.T))
        by_row = products.reshape(-1, len(self.owners)) @ self.by_row.T
        return by_row.reshape(*products.shape[:2], -1)


class SourceWeights(Weights):
    """Independent errors, changed along a few directions in each row, and blind along others.

    Offset and gain errors add Fᵢᵀ Cᵢ Fᵢ to a row's covariance. So does normalising, which leaves
    some directions exact. A filter has ``lost`` (q, l) the same directions in every row, and a
    cell that is missing after it hides one more.
    """

    def __init__(
        self, cells: Matrix, factors: Stack, core: Stack, lost: Matrix, hidden: dict[int, Matrix]
    ) -> None:
        """``factors`` is (n, m, q), and is overwritten. ``hidden`` has (k, q) for some rows."""
        self.cells, self.lost, self.gaps = cells, lost, None
        self.cost = cells.size * (1 + 2 * factors.shape[1] + lost.shape[1])
        normal = np.empty((len(cells), lost.shape[1], lost.shape[1]))
        for place, direction in enumerate(lost.T):
            normal[:, place] = cells @ (lost * direction[:, None])
        self.regain = np.linalg.inv(normal)
        roots, blind = np.sqrt(cells), []
        variances = np.empty((len(cells), min(factors.shape[1:])))
        for row, directions in hidden.items():
            axes = np.linalg.qr((np.vstack([lost.T, directions]) * roots[row]).T)[0]
            blind.append(axes.T[lost.shape[1] :] * roots[row])
            scaled = factors[row] * roots[row]
            factors[row] = (scaled - scaled @ axes @ axes.T) / roots[row]
        if blind:
            owners = np.repeat(list(hidden), [len(each) for each in blind])
            self.gaps = GapWeights(len(cells), np.vstack(blind), owners)
        self.relief = factors[:, : variances.shape[1]]
        for rows in np.array_split(np.arange(len(cells)), 1 + factors.size // 2**20):
            part = factors[rows]
            part -= (part * cells[rows, None]) @ lost @ self.regain[rows] @ lost.T
            axes, triangle = np.linalg.qr((part * roots[rows, None]).mT)
            changes, turn = np.linalg.eigh(triangle @ core[rows] @ triangle.mT)
            variances[rows], self.relief[rows] = 1 + changes, (axes @ turn).mT * roots[rows, None]
        self.variances = variances  # along ``relief``, as a share of the independent ones
        self.gains = 1 / variances.clip(STIFFNESS) - 1

    def weigh(self, tables: Stack) -> Stack:
        weighted = self.cells * tables
        if self.lost.size:
            shadows = stacks.times(weighted, self.lost).swapaxes(0, 1) @ self.regain
            weighted -= self.cells * stacks.times(shadows.swapaxes(0, 1), self.lost.T)
        if self.gains.size:
            shadows = tables.swapaxes(0, 1) @ self.relief.mT * self.gains[:, None]
            weighted += (shadows @ self.relief).swapaxes(0, 1)
        if self.gaps is not None:
            weighted -= np.stack([self.gaps.unseen(table) for table in tables])
        return weighted

    def grams(self, basis: Stack) -> Stack:
        size, starts, columns = basis.shape
        grams = CellWeights(self.cells).grams(basis)
        if self.lost.size:
            shadows = stacks.times(basis[:, :, None] * self.lost.T, self.cells.T)
            shadows = shadows.transpose(1, 3, 0, 2)
            regained = shadows @ self.regain @ shadows.mT
            grams -= regained.transpose(2, 3, 0, 1)[stacks.pairs(size)]
        if self.gains.size:
            shadows = stacks.times(basis, self.relief.reshape(-1, columns).T)
            products = stacks.pair_products(shadows.reshape(size, starts, *self.gains.shape))
            grams += np.einsum("asim,im->asi", products, self.gains)
        return grams if self.gaps is None else grams - self.gaps.unseen_grams(basis)

    def column_solver(self, scores: Stack) -> Solver:
        """Steps that ignored the exact combinations would be far too stiff: add them (Woodbury)."""
        solve, exact = super().column_solver(scores), self.exact_for_all
        if not len(exact):
            return solve
        (size, starts, _), count = scores.shape, len(exact)
        pulls = np.einsum("ab,ej->aebj", np.eye(size), exact).reshape(size * count, size, 1, -1)
        moves = np.stack([solve(np.repeat(pull, starts, axis=1)) for pull in pulls])
        give = np.einsum("cbsj,ej->sbec", moves, exact).reshape(starts, size * count, -1)
        stiff = np.linalg.pinv(np.einsum("asi,bsi->sab", scores, scores), hermitian=True)
        give += STIFFNESS * np.kron(stiff, np.eye(count))
        hold = np.linalg.pinv(give, hermitian=True)

        def held(downhill: Stack) -> Stack:
            step = solve(downhill)
            strain = (step @ exact.T).swapaxes(0, 1).reshape(starts, -1, 1)
            return step - np.einsum("sc,cbsj->bsj", (hold @ strain)[:, :, 0], moves)

        return held

    @cached_property
    def exact_for_all(self) -> Matrix:
        """The (k, q) combinations of cells that have no error in any row, at unit sd."""
        complete = np.count_nonzero(self.variances < EXACT, axis=1).argmax()
        exact = self.relief[complete, self.variances[complete] < EXACT]
        if not len(exact):
            return exact
        variances = np.divide(1, self.cells, out=np.zeros_like(self.cells), where=self.cells > 0)
        rows = np.count_nonzero(self.variances < EXACT, axis=1) == len(exact)
        shadows = self.relief @ (exact * variances[:, None]).mT
        plain = exact * variances[rows].mean(axis=0) @ exact.T
        change = (shadows.mT * (self.variances - 1)[:, None] @ shadows)[rows].mean(axis=0)
        shares, axes = scipy.linalg.eigh(plain + change, plain)
        return axes[:, shares < EXACT].T @ exact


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
