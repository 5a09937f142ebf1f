"""Undo a linear filter, so that the errors that went through it are independent again."""

from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from workbench.kernels.arrays import Matrix

NULL = 1e-11  # a variance below this share of the largest is 0
RIDGE = 1e-14  # the same share, for the factorisation
FIRST_BLOCK = 16


class InverseFilter:
    """The pseudo-inverse of a dense or sparse S (p, q), and what S can neither give nor take.

    ``silent`` (p, m) spans the outputs that no input reaches, and ``lost`` (q, l) the inputs that
    leave no trace. A smoothing filter has a few of each. More than ``most`` are refused.
    """

    def __init__(self, matrix: Any, most: int) -> None:
        from scipy.sparse.linalg import splu  # slow to import

        self.matrix, (outputs, inputs) = matrix, matrix.shape
        gram, rng = matrix @ matrix.T, np.random.default_rng(0)
        largest = float(abs(gram).sum(axis=1).max())
        self.least = NULL * largest
        if scipy.sparse.issparse(gram):
            ridge = RIDGE * largest * scipy.sparse.eye_array(outputs)
            self._solve = splu((gram + ridge).tocsc()).solve
        else:
            gram[np.diag_indices(outputs)] += RIDGE * largest
            factors = scipy.linalg.lu_factor(gram.T, overwrite_a=True)
            self._solve = partial(scipy.linalg.lu_solve, factors)
        self.silent = self._silent(rng, most)
        lost = rng.standard_normal((inputs - outputs + self.silent.shape[1], inputs))
        for _ in range(2):
            lost = np.linalg.qr((lost - self.inputs(self.outputs(lost))).T)[0].T
        self.lost = lost.T

    def outputs(self, rows: Matrix) -> Matrix:
        return np.asarray(self.matrix @ rows.T).T

    def inputs(self, rows: Matrix) -> Matrix:
        """Return the shortest inputs that give these rows, apart from their silent part."""
        heard = rows - rows @ self.silent @ self.silent.T
        solved = self._solve(heard.T)
        solved -= self.silent @ (self.silent.T @ solved)
        return np.asarray(self.matrix.T @ solved).T

    def _silent(self, rng: np.random.Generator, most: int) -> Matrix:
        """Find them by inverse iteration, on a block that grows until it holds others too."""
        (outputs, inputs), size = self.matrix.shape, FIRST_BLOCK
        while True:
            block = rng.standard_normal((outputs, size := min(size, outputs)))
            for _ in range(3):
                block = np.linalg.qr(self._solve(block))[0]
            heard = np.linalg.qr(self.matrix.T @ block, mode="r")
            _, gains, axes = np.linalg.svd(heard)
            count = np.count_nonzero(gains**2 > self.least)
            if size - count + max(inputs - outputs, 0) > most:
                raise ValueError(
                    "These errors are correlated, and their covariance is singular in more than "
                    f"{most:,} directions, which is too many for so many samples. Run mlpca first, "
                    "before the steps that correlate the errors or thin out the features."
                )
            if count >= FIRST_BLOCK // 4 or size == outputs:
                return block @ axes[count:].T
            size *= 2
