"""Tables whose errors are unknown: PCA, with each missing cell at its expected value.

Least squares would let a row with gaps take wild scores, and with no errors nothing would show it.
So for filling, scores are shrunk by the ratio of noise to signal on each axis, as in probabilistic
PCA. Complete rows, and tables with no noise, are not affected.
"""

from dataclasses import replace

import numpy as np

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.mlpca import stacks
from workbench.kernels.mlpca.fitting import Fit, determined, fit
from workbench.kernels.mlpca.model import Model, Shape
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import Plan, Progress
from workbench.kernels.mlpca.weights import CellWeights

TOLERANCE = 1e-6  # on the change of the filled cells, as a share of the noise
STEPS = 2000


def equal_errors(values: Matrix) -> Noise:
    return Noise("cells", np.broadcast_to(1.0, values.shape))


def fit_unweighted(
    values: Matrix, shape: Shape, progress: Progress = lambda share: None
) -> tuple[Fit, Vector]:
    """Alternate PCA and filling. Returns the fit, whose χ² is a sum of squares, and the ridge."""
    rows, columns = determined(~np.isnan(values), shape)
    values = values[np.ix_(rows, columns)]
    gaps = np.isnan(values)
    dof = shape.dof(len(values), values.shape[1], int(gaps.sum()))
    table = np.where(gaps, np.nanmean(values, axis=0), values)
    rounding = 1e-12 * np.abs(table).max()
    for _ in range(STEPS):
        progress(0)
        found = fit(table, equal_errors(table), shape, Plan())
        basis, deviations = _basis(found.model, shape), table - found.model.offset
        scores = deviations @ basis
        squares = float(np.sum((deviations - scores @ basis.T) ** 2, where=~gaps))
        noise = squares / max(dof, 1)
        signal = np.maximum((scores**2).mean(axis=0) - noise, 1e-3 * noise)
        ridge = noise / np.where(signal > 0, signal, 1.0)
        before, table = table, filled(values, shape, found.model, ridge)
        if settled := np.abs(table - before).max() <= TOLERANCE * np.sqrt(noise) + rounding:
            break
    model = found.model.spread(columns)
    return replace(found, model=model, chi2=squares, dof=dof, converged=bool(settled)), ridge


def filled(values: Matrix, shape: Shape, model: Model, ridge: Vector) -> Matrix:
    """Return the table with its gaps filled, in those rows that have enough cells."""
    seen = ~np.isnan(values - model.offset)
    rows = ~seen.all(axis=1) & (seen.sum(axis=1) >= shape.per_row)
    if not rows.any():
        return values
    basis, seen = np.nan_to_num(_basis(model, shape)).T, seen[rows]
    grams = CellWeights(seen * 1.0).grams(basis)
    grams[np.diag(stacks.positions(len(basis)))] += ridge[:, None]
    sums = basis @ np.where(seen, values[rows] - model.offset, 0.0).T
    scores = stacks.solve(stacks.cholesky(grams, len(basis)), sums)
    table = values.copy()
    table[rows] = np.where(seen, values[rows], scores.T @ basis + model.offset)
    return table


def _basis(model: Model, shape: Shape) -> Matrix:
    """Return the orthonormal axes of a row: the loadings, and its own level if it has one."""
    level = np.count_nonzero(~np.isnan(model.offset)) ** -0.5
    return np.hstack([model.loadings, np.full((len(model.offset), int(shape.row)), level)])
