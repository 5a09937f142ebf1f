"""Tables whose errors are unknown: PCA, with each missing cell at its expected value.

Least-squares imputation can give extreme values with no sign of it in the residuals.
So for filling, scores are shrunk by the ratio of noise to signal on each axis, as in probabilistic
PCA. Complete rows, and tables with no noise, are not affected.
"""

from dataclasses import replace

import numpy as np

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca.fitting import Fit, determined, fit, leading_axes
from workbench.kernels.mlpca.model import ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import Plan, Progress
from workbench.kernels.mlpca.weights import CellWeights

TOLERANCE = 1e-6  # on the change of the filled cells, as a share of the noise
STEPS = 2000
# While the filled cells move, this share of their squared change counts as noise. A table with next
# to none would otherwise lose its ridge before they are right, and keep them wild.
DOUBT = 0.1
MOST_LEVERAGE = 0.99
MEMORY = 8  # steps that the mixing remembers
REACH = 10.0  # noise sd by which a cell may leap ahead: a wild one takes an axis for itself


def equal_errors(values: Matrix) -> Noise:
    return Noise("cells", np.broadcast_to(1.0, values.shape))


def fit_unweighted(
    values: Matrix,
    shape: ModelForm,
    progress: Progress = lambda share: None,
    tolerance: float = TOLERANCE,
) -> tuple[Fit, Vector]:
    """Alternate PCA and filling. Returns the fit, whose χ² is a sum of squares, and the ridge."""
    rows, columns = determined(~np.isnan(values), shape)
    table = np.ascontiguousarray(values[np.ix_(rows, columns)])
    gaps = _Gaps(np.isnan(table))
    dof = shape.dof(len(table), table.shape[1], len(gaps.places))
    guess = np.nanmean(table, axis=0)[gaps.columns]
    rounding = 1e-12 * np.nanmax(np.abs(table))
    mixer, change = Mixer(len(guess)), np.zeros_like(guess)
    settled = not len(guess)
    for _ in range(0 if settled else STEPS):
        progress(0)
        table.put(gaps.places, guess)
        basis, deviations = _plain_pca(table, shape)
        _, noise, ridge = _misfit(deviations, basis, gaps, dof, DOUBT * np.mean(change**2))
        change = gaps.expected(deviations, basis, ridge) - deviations.take(gaps.places)
        if settled := np.abs(change).max() <= tolerance * np.sqrt(noise) + rounding:
            break
        reach = REACH * np.sqrt(noise)
        leverage = _leverage(deviations @ basis[:, : shape.rank], ridge, shape)[gaps.rows]
        leap = mixer.onward(guess, change / (1 - leverage[gaps.owners])) - guess - change
        guess = guess + change + leap / max(1.0, np.abs(leap).max() / (reach + rounding))
    found = fit(table, equal_errors(table), shape, Plan())
    squares, _, ridge = _misfit(table - found.model.offset, _basis(found.model, shape), gaps, dof)
    model = found.model.spread(columns)
    return replace(found, model=model, chi2=squares, dof=dof, converged=bool(settled)), ridge


def filled(values: Matrix, shape: ModelForm, model: Subspace, ridge: Vector) -> Matrix:
    """Return the table with its gaps filled, in those rows that have enough cells."""
    deviations = values - model.offset
    missing = np.isnan(deviations)
    gaps = _Gaps(missing & ((~missing).sum(axis=1, keepdims=True) >= shape.per_row))
    if not len(gaps.places):
        return values
    expected = gaps.expected(np.nan_to_num(deviations), np.nan_to_num(_basis(model, shape)), ridge)
    table = values.copy()
    table.put(gaps.places, expected + model.offset[gaps.columns])
    return table


class Mixer:
    """Anderson mixing: aims for the point where the last few steps say that the change is 0."""

    def __init__(self, size: int) -> None:
        self._moves, self._turns = np.zeros((2, MEMORY, size))
        self._end, self._change = np.zeros((2, size))
        self._count = 0

    def onward(self, point: Vector, change: Vector) -> Vector:
        """Return the point to try next, where the plain iteration would add ``change``."""
        end = point + change
        if self._count:
            slot = (self._count - 1) % MEMORY
            self._moves[slot], self._turns[slot] = end - self._end, change - self._change
        moves, turns = self._moves[: self._count], self._turns[: self._count]
        self._end, self._change, self._count = end, change, self._count + 1
        step = change - np.linalg.lstsq(turns @ turns.T, turns @ change, rcond=1e-12)[0] @ moves
        if step @ change > 0:
            return point + step
        # A step backwards aims for a fixed point that the plain iteration is running away from.
        self._count = 1
        return end


class _Gaps:
    """The cells to fill, in row order."""

    def __init__(self, missing: Mask) -> None:
        self.places = np.flatnonzero(missing)
        rows, self.columns = np.divmod(self.places, missing.shape[1])
        self.rows, self.owners = np.unique(rows, return_inverse=True)
        self.own_places = self.owners * missing.shape[1] + self.columns
        self.seen = CellWeights(1.0 - missing[self.rows])

    def expected(self, deviations: Matrix, basis: Matrix, ridge: Vector) -> Vector:
        """Return what the other cells of its row say of each, on a (p, k) basis."""
        size = basis.shape[1]
        grams = self.seen.grams(basis.T)
        grams[np.diag(stacks.positions(size))] += ridge[:, None]
        sums = basis.T @ self.seen.weigh(deviations[self.rows]).T
        scores = stacks.solver(grams, size)(sums)
        return (scores.T @ basis.T).take(self.own_places)


def _plain_pca(table: Matrix, shape: ModelForm) -> tuple[Matrix, Matrix]:
    """Return the basis and the deviations that `fit` would give, without its many passes."""
    deviations = table - table.mean(axis=0) if shape.column else table
    level = np.full((int(shape.row), table.shape[1]), table.shape[1] ** -0.5)
    within = deviations - deviations.mean(axis=1, keepdims=True) if shape.row else deviations
    return np.vstack([leading_axes(within, shape.rank, level), level]).T, deviations


def _misfit(
    deviations: Matrix, basis: Matrix, gaps: _Gaps, dof: int, doubt: float = 0.0
) -> tuple[float, float, Vector]:
    """Return the squared residuals of the measured cells, the noise variance and the ridge."""
    scores = deviations @ basis
    residuals = scores @ basis.T
    residuals -= deviations
    residuals.put(gaps.places, 0.0)
    squares = float(np.vdot(residuals, residuals))
    noise = squares / max(dof, 1)
    signal = np.maximum((scores**2).mean(axis=0) - noise, 1e-3 * noise)
    return squares, noise, (noise + doubt) / np.where(signal > 0, signal, 1.0)


def _leverage(scores: Matrix, ridge: Vector, shape: ModelForm) -> Vector:
    """Return the share of a row's expected values that only echoes what it was filled with.

    A row that has an axis nearly to itself would otherwise take thousands of steps.
    """
    sizes = (scores**2).sum(axis=0) * (1 + ridge[: shape.rank])
    leverage = scores**2 @ (1 / sizes.clip(np.finfo(float).tiny)) + shape.column / len(scores)
    return leverage.clip(max=MOST_LEVERAGE)


def _basis(model: Subspace, shape: ModelForm) -> Matrix:
    """Return the orthonormal axes of a row: the loadings, and its own level if it has one."""
    level = np.count_nonzero(~np.isnan(model.offset)) ** -0.5
    return np.hstack([model.loadings, np.full((len(model.offset), int(shape.row)), level)])
