"""χ² of the model ``left.T @ right``, as normal equations for each factor with the other fixed.

Factors hold several starts at once, in the user's units: the contributions ``left`` are
(k, starts, n) and the profiles ``right`` are (k, starts, p).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.mlpca.model import ModelForm
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import LEAST_WEIGHT
from workbench.kernels.mlpca.whitening import Frame, UnfilteredFrame, whiten

POWER_STEPS = 30
MOST_DENSE = 300  # up to so many features, one dense product is the quickest way to undo a filter


class Objective:
    """χ² for independent errors. ``weights`` is 1/sd², and 0 where a cell is missing."""

    def __init__(self, values: Matrix, weights: Matrix, least: float = 0.0) -> None:
        self.weighted = values * weights
        self.total = least + float(np.vdot(values, self.weighted))  # χ² of the model 0
        # Samples with the same weights share one normal matrix.
        self.weights = weights[:1] if (weights == weights[0]).all() else weights

    def for_left(self, left: Stack, right: Stack) -> tuple[Stack, Stack]:
        """Return the matrices and right-hand sides of the contributions."""
        return _grams(right, self.weights.T), stacks.times(right, self.weighted.T)

    def for_right(self, left: Stack, right: Stack) -> tuple[Stack, Stack]:
        """Return those of the profiles."""
        return _grams(left, self.weights), stacks.times(left, self.weighted)

    def chi2(self, left: Stack, right: Stack, grams: Stack, sums: Stack) -> Vector:
        """Return each start's χ², given `for_right`'s equations. It is good to ε · ``total``."""
        pulled = np.einsum("absj,bsj->asj", grams, right) - 2 * sums
        return np.abs(self.total + np.einsum("asj,asj->s", pulled, right))


class CorrelatedObjective(Objective):
    """χ² for any errors. Each set of equations is a bound on it that touches at the present fit.

    The bound has independent weights D, so large that D − Σ⁻¹ is positive semi-definite.
    """

    def __init__(self, values: Matrix, weights: Matrix, frame: Frame, *, coupled: bool) -> None:
        self.frame, self.coupled, self.table = frame, coupled, frame.table(values)
        self.total = float(np.vdot(self.table, frame.weights.weigh(self.table[None])))
        width = values.shape[1]
        dense = isinstance(frame, UnfilteredFrame) and width <= MOST_DENSE
        self._forward = frame.forward(np.eye(width)) if dense else None
        roots = np.sqrt(np.where(weights > 0, weights, np.inf))
        probe = np.random.default_rng(0).standard_normal(values.shape)
        for _ in range(POWER_STEPS):
            pull = frame.weights.weigh(frame.table(probe / roots)[None])[0]
            probe = self._transposed(pull * frame.rows[:, None]) / roots
            sizes = np.linalg.norm(probe, axis=None if coupled else 1, keepdims=True)
            probe /= np.where(sizes > 0, sizes, 1)
        self.weights = 1.1 * sizes * weights

    def _whitened(self, right: Stack) -> Stack:
        if self._forward is None:
            return _by_row(self.frame.forward, right)
        return stacks.times(right, self._forward)

    def _transposed(self, pulls: Stack) -> Stack:
        if self._forward is None:
            return _by_row(self.frame.transposed, pulls)
        return stacks.times(pulls, self._forward.T)

    def residuals(self, left: Stack, right: Stack) -> tuple[Stack, Stack]:
        """Return each start's whitened residuals, and those times their inverse covariance."""
        model = (left * self.frame.rows).transpose(1, 2, 0) @ self._whitened(right).swapaxes(0, 1)
        residuals = self.table - model
        return residuals, self.frame.weights.weigh(residuals)

    def for_left(self, left: Stack, right: Stack) -> tuple[Stack, Stack]:
        basis, rows = self._whitened(right), self.frame.rows
        if self.coupled:
            grams = _grams(right, self.weights.T)
        else:  # the rows are problems of their own, so their exact matrices are known
            grams = (self.frame.weights.grams(basis) * rows**2)[stacks.positions(len(right))]
        downhill = (basis.swapaxes(0, 1) @ self.residuals(left, right)[1].mT).swapaxes(0, 1)
        return grams, downhill * rows + np.einsum("absi,bsi->asi", grams, left)

    def for_right(self, left: Stack, right: Stack) -> tuple[Stack, Stack]:
        grams = _grams(left, self.weights)
        pulls = (left * self.frame.rows).swapaxes(0, 1) @ self.residuals(left, right)[1]
        downhill = self._transposed(pulls.swapaxes(0, 1))
        return grams, downhill + np.einsum("absj,bsj->asj", grams, right)

    def chi2(self, left: Stack, right: Stack, grams: Stack, sums: Stack) -> Vector:
        return np.abs(np.einsum("sij,sij->s", *self.residuals(left, right)))


class Weighed(NamedTuple):
    """A table's χ², and what the search needs to know of its errors."""

    objective: Objective
    frame: Frame
    weights: Matrix  # 1/sd², whatever the correlations
    trusted: Mask  # the cells that may steer a start


def cell_weights(values: Matrix, noise: Noise, rank: int) -> tuple[Matrix, Frame]:
    """Return 1/sd², or 0 where a cell is missing, and the frame that balances those."""
    seen, sd = ~np.isnan(values), noise.sd
    frame = whiten(values, seen, Noise("cells", sd), ModelForm(rank))
    if frame.uniform and (sd == sd[0]).all():  # with no rounding between the rows
        return np.broadcast_to(sd[0] ** -2.0, seen.shape), frame
    return frame.weights.cells * np.outer(frame.rows, frame.columns) ** 2, frame


def weigh(
    values: Matrix, noise: Noise, rank: int, tick: Callable[[], None] = lambda: None
) -> Weighed:
    """Weigh a table that is NaN where missing, as MLPCA does."""
    weights, frame = cell_weights(values, noise, rank)
    seen, trusted = ~np.isnan(values), frame.weights.cells > LEAST_WEIGHT
    table = values if seen.all() else np.where(seen, values, 0.0)
    if noise.kind == "cells":
        return Weighed(Objective(table, weights), frame, weights, trusted)
    frame = whiten(table, seen, noise, ModelForm(rank), tick=tick)
    objective = CorrelatedObjective(table, weights, frame, coupled=noise.kind == "table")
    return Weighed(objective, frame, weights, trusted)


def _by_row(function: Callable[[Matrix], Matrix], stack: Stack) -> Stack:
    return function(stack.reshape(-1, stack.shape[-1])).reshape(*stack.shape[:-1], -1)


def _grams(factor: Stack, weights: Matrix) -> Stack:
    """Return F diag(w) Fᵀ for each column w of weights, which may be one number for all of F."""
    if len(weights) == 1:
        return np.einsum("asi,bsi->abs", factor, factor)[..., None] * weights[0]
    if len(weights) < weights.shape[1]:  # unpacking would cost more than it saves
        return stacks.times(factor[:, None] * factor, weights)
    return stacks.times(stacks.pair_products(factor), weights)[stacks.positions(len(factor))]
