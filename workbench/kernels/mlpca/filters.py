"""Undo a linear filter, so that the errors that went through it are independent again."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from workbench.data.uncertainty.low_rank import SparsePlusLowRank
from workbench.kernels.arrays import Matrix, Vector

NULL = 1e-11  # a variance below this share of the largest is 0
RIDGE = 1e-14  # the same share, for the factorisation
FIRST_BLOCK = 16
NEARLY_SQUARE = 1.2


class InverseFilter(ABC):
    """The pseudo-inverse of a filter M (p, q), and what M can neither give nor take.

    ``silent`` (p, m) spans the outputs that no input reaches, and `lost` (q, l) the inputs that
    leave no trace. A smoothing filter has a few of each. ``least`` is the variance that means 0.
    """

    matrix: Any
    silent: Matrix
    least: float

    def outputs(self, rows: Matrix) -> Matrix:
        return np.asarray(self.matrix @ rows.T).T

    @abstractmethod
    def inputs(self, rows: Matrix) -> Matrix:
        """Return the shortest inputs that give these rows, apart from their silent part."""

    @abstractmethod
    def transposed(self, rows: Matrix) -> Matrix:
        """Return the rows times the pseudo-inverse, where `inputs` multiplies by its transpose."""

    @property
    def lost_count(self) -> int:
        outputs, inputs = self.matrix.shape
        return int(inputs - outputs + self.silent.shape[1])

    def lost(self, holding: Matrix | None = None) -> Matrix:
        """Return them all, or just enough to hold the lost part of some rows (k, q)."""
        if holding is None or len(holding) >= self.lost_count:
            shape = self.lost_count, self.matrix.shape[1]
            holding = np.random.default_rng(0).standard_normal(shape)
        for _ in range(2):
            holding = np.linalg.qr((holding - self.inputs(self.outputs(holding))).T)[0].T
        return holding.T

    def _heard(self, rows: Matrix) -> Matrix:
        return rows - rows @ self.silent @ self.silent.T if self.silent.size else rows


def inverse_of(matrix: Any, most: int) -> InverseFilter:
    """Invert a filter in any of its forms. More than ``most`` silent outputs are refused."""
    if isinstance(matrix, SparsePlusLowRank):
        return _Updated(matrix, _Factorised(matrix.sparse, most))
    return _Factorised(matrix, most)


def ridged_inverse(matrix: Any, ridge: Vector) -> InverseFilter:
    """Invert [M, diag(√ridge)], whose inputs whiten the covariance M Mᵀ + diag(ridge)."""
    added = scipy.sparse.diags_array(np.sqrt(ridge))
    if isinstance(matrix, np.ndarray):
        return inverse_of(np.hstack([matrix, added.toarray()]), len(ridge))
    if not isinstance(matrix, SparsePlusLowRank):
        return inverse_of(scipy.sparse.hstack([matrix, added], format="csr"), len(ridge))
    sparse = scipy.sparse.hstack([matrix.sparse, added], format="csr")
    right = np.pad(matrix.right, ((0, len(ridge)), (0, 0)))
    return inverse_of(SparsePlusLowRank(sparse, matrix.left, right), len(ridge))


def is_nearly_square(matrix: Any) -> bool:
    """Say whether a filter has about one input for each output, as binning has not."""
    kept = without_unused_inputs(matrix, np.ones((1, matrix.shape[1])))[0]
    return bool(kept.shape[1] <= NEARLY_SQUARE * kept.shape[0])


def refuse_beyond(most: int, directions: int) -> None:
    if directions > most:
        raise ValueError(
            "These errors are correlated, and their covariance is singular in more than "
            f"{most:,} directions, which is too many for so many samples. Run mlpca first, "
            "before the steps that correlate the errors or thin out the features."
        )


def row_lengths(matrix: Any) -> Vector:
    """Return the scales that balance a filter's rows, whatever drifts it adds or takes away."""
    matrix = matrix.sparse if isinstance(matrix, SparsePlusLowRank) else matrix
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return np.where(lengths > 0, lengths, 1.0)


def without_unused_inputs(matrix: Any, sd: Matrix) -> tuple[Any, Matrix]:
    """Drop the inputs that a selection of features has cut off, from a filter and their ``sd``."""
    if not isinstance(matrix, SparsePlusLowRank):
        used = np.flatnonzero(abs(matrix).sum(axis=0))
        return matrix[:, used], sd[:, used]
    used = abs(matrix.sparse).sum(axis=0) > 0
    rest, variances = matrix.right[~used], sd[:, ~used] ** 2
    if len(rest) <= rest.shape[1]:
        return matrix, sd
    # They still reach the low-rank part, as r sums. Those that are independent on average take
    # their place, which is exact if the samples' errors are alike.
    covariance = rest.T * variances.mean(axis=0) @ rest
    scales = np.sqrt(np.diag(covariance)).clip(np.finfo(float).tiny ** 0.5)
    sizes, axes = np.linalg.eigh(covariance / scales / scales[:, None])
    axes = axes[:, sizes > RIDGE * sizes[-1]]
    sums = np.sqrt(variances @ (rest / scales @ axes) ** 2)
    empty = scipy.sparse.csr_array((matrix.shape[0], axes.shape[1]))
    sparse = scipy.sparse.hstack([matrix.sparse[:, used], empty], format="csr")
    right = np.vstack([matrix.right[used], axes.T * scales])
    return SparsePlusLowRank(sparse, matrix.left, right), np.hstack([sd[:, used], sums])


class _Factorised(InverseFilter):
    """For a dense or sparse filter, from the factors of M Mᵀ."""

    def __init__(self, matrix: Any, most: int) -> None:
        from scipy.sparse.linalg import splu  # slow to import

        self.matrix, outputs = matrix, matrix.shape[0]
        gram = matrix @ matrix.T
        largest = float(abs(gram).sum(axis=1).max())
        self.least = NULL * largest
        if scipy.sparse.issparse(gram):
            ridge = RIDGE * largest * scipy.sparse.eye_array(outputs)
            self._solve = splu((gram + ridge).tocsc()).solve
        else:
            gram[np.diag_indices(outputs)] += RIDGE * largest
            factors = scipy.linalg.lu_factor(gram.T, overwrite_a=True)
            self._solve = partial(scipy.linalg.lu_solve, factors)
        self.silent = self._silent(most)

    def inputs(self, rows: Matrix) -> Matrix:
        return np.asarray(self.matrix.T @ self._solved(rows).T).T

    def transposed(self, rows: Matrix) -> Matrix:
        return self._solved(self.outputs(rows))

    def _solved(self, rows: Matrix) -> Matrix:
        return self._heard(self._solve(self._heard(rows).T).T)

    def _silent(self, most: int) -> Matrix:
        """Find them by inverse iteration, on a block that grows until it holds others too."""
        outputs, size, rng = self.matrix.shape[0], FIRST_BLOCK, np.random.default_rng(0)
        while True:
            block = rng.standard_normal((outputs, size := min(size, outputs)))
            for _ in range(3):
                block = np.linalg.qr(self._solve(block))[0]
            heard = np.linalg.qr(self.matrix.T @ block, mode="r")
            _, gains, axes = np.linalg.svd(heard)
            count = np.count_nonzero(gains**2 > self.least)
            refuse_beyond(most, size - int(count))
            if count >= FIRST_BLOCK // 4 or size == outputs:
                return block @ axes[count:].T
            size *= 2


class _Updated(InverseFilter):
    """For S + L Rᵀ, from the inverse of S, by a Woodbury identity that allows singular matrices.

    With Z and N the silent and lost directions of S, the inputs of y are x = S⁺(y − L t) + N a,
    where t and a solve the few equations Rᵀ x = t and Zᵀ(y − L t) = 0.
    """

    def __init__(self, matrix: SparsePlusLowRank, base: InverseFilter) -> None:
        self.matrix, self.least, self._base = matrix, base.least, base
        left, right, rank = matrix.left, matrix.right, matrix.left.shape[1]
        self._moves = np.hstack([-base.inputs(left.T).T, base.lost(right.T)])  # x − S⁺y by (t, a)
        system = np.pad(-(right.T @ self._moves), ((0, base.silent.shape[1]), (0, 0)))
        system[:rank, :rank] += np.eye(rank)
        system[rank:, :rank] = base.silent.T @ left
        # As if R were orthonormal, so that a singular value is a gain of the filter.
        gram = right.T @ right
        root = np.linalg.cholesky(gram + np.diag(NULL * np.diag(gram) + ~gram.any(axis=0)))
        before = scipy.linalg.block_diag(np.linalg.inv(root), np.eye(len(system) - rank))
        after = scipy.linalg.block_diag(root, np.eye(system.shape[1] - rank))
        equations, gains, unknowns = np.linalg.svd(before @ system @ after)
        equations, unknowns = before.T @ equations, after @ unknowns.T
        count = np.count_nonzero(gains**2 > self.least)
        self._solver = equations[:, :count] / gains[:count] @ unknowns[:, :count].T
        self._free = np.linalg.qr(self._moves @ unknowns[:, count:])[0]
        on_inputs, on_silent = np.vsplit(equations[:, count:], [rank])
        silent = base.transposed((right @ on_inputs).T).T + base.silent @ on_silent
        self.silent = np.linalg.qr(silent)[0]

    def inputs(self, rows: Matrix) -> Matrix:
        heard = self._heard(rows)
        inputs = self._base.inputs(heard)
        sides = np.hstack([inputs @ self.matrix.right, heard @ self._base.silent])
        return self._shortest(inputs + sides @ self._solver @ self._moves.T)

    def transposed(self, rows: Matrix) -> Matrix:
        rows, right = self._shortest(rows), self.matrix.right
        on_inputs, on_silent = np.hsplit(rows @ self._moves @ self._solver.T, [right.shape[1]])
        outputs = self._base.transposed(rows + on_inputs @ right.T)
        return self._heard(outputs + on_silent @ self._base.silent.T)

    def _shortest(self, inputs: Matrix) -> Matrix:
        return inputs - inputs @ self._free @ self._free.T if self._free.size else inputs
