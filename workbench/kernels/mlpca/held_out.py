"""How well a model predicts cells that neither its loadings nor the row's scores have seen."""

import numpy as np

from workbench.kernels.arrays import Mask, Matrix
from workbench.kernels.mlpca.model import ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.weights import CellWeights
from workbench.kernels.mlpca.whitening import whiten

LEAST_SHARE = 1e-9  # of a cell's weight left once the scores are fitted, for it to be predictable
BLOCK = 256


class HeldOutRows:
    """Rows that a model was not fitted to. Each cell is predicted from the others of its row."""

    def __init__(self, values: Matrix, noise: Noise, shape: ModelForm) -> None:
        self.values, self.shape = values, shape
        self.seen: Mask = ~np.isnan(values)
        self.frame = whiten(np.nan_to_num(values), self.seen, noise, shape)
        weights, columns = self.frame.weights, self.frame.weights.cells.shape[1]
        if columns != values.shape[1]:  # the cells are those that went into a filter
            self.seen = weights.cells > 0
        if isinstance(weights, CellWeights):
            self.precision = weights.exact
        else:
            units = (np.eye(min(BLOCK, columns - j), columns, j) for j in range(0, columns, BLOCK))
            self.precision = np.vstack([weights.grams(unit[None])[0] for unit in units]).T

    def misses(self, model: Subspace) -> Matrix:
        """Return the size of each prediction's error in sd, inf if it cannot be made.

        With W a row's inverse covariance and P = W − W V (Vᵀ W V)⁻¹ Vᵀ W, leaving out cell j gives
        the error (P x)ⱼ / Pⱼⱼ, with no refit.
        """
        weights, level = self.frame.weights, np.ones((int(self.shape.row), len(model.offset)))
        basis = np.vstack([np.nan_to_num(model.loadings).T, level])
        axes = np.linalg.qr(self.frame.forward(basis).T)[0].T
        table = self.frame.table(np.nan_to_num(self.values - model.offset))
        scores, roots, known = weights.score(table, axes)
        pull = weights.weigh((table - scores @ axes)[None])[0]
        left = self.precision.copy()
        for root in roots.transpose(2, 0, 1):
            left -= weights.weigh((root @ axes)[None])[0] ** 2
        predictable = known[:, None] & (left > LEAST_SHARE * self.precision)
        misses = np.abs(pull) * np.sqrt(self.precision.clip(0)) / np.where(predictable, left, 1.0)
        return np.where(predictable, misses, np.inf)[self.seen]
