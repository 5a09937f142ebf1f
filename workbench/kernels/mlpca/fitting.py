"""Fit the model by whichever route the errors allow."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.data.arrays import blocks
from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca.model import LowRank, ModelForm, Subspace, canonical, padded
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.plain_optimum import plain_optimum
from workbench.kernels.mlpca.problem import Problem
from workbench.kernels.mlpca.search import Found, Plan, Progress, polish, search
from workbench.kernels.mlpca.weights import CellWeights
from workbench.kernels.mlpca.whitening import Frame, softened, whiten
from workbench.kernels.principal import principal_axes

NEGLIGIBLE = 0.1  # a cell with less of its column's weight cannot spoil the size of a step


@dataclass(frozen=True)
class Fit:
    """A model, how well it fits, and how the search went."""

    model: Subspace
    chi2: float
    dof: int
    converged: bool
    start_chi2: Vector
    agreed: int
    factors: LowRank  # the solver's own, which give the estimate without scoring


def determined(seen: Mask, shape: ModelForm) -> tuple[Mask, Mask]:
    """Return the rows and columns with enough cells, not counting cells of those that lack them."""
    rows, columns = np.ones(seen.shape[0], dtype=bool), np.ones(seen.shape[1], dtype=bool)
    if seen.all() and shape.rank <= shape.largest_rank(*seen.shape):
        return rows, columns
    while True:
        rows = seen[:, columns].sum(axis=1) >= shape.per_row
        before, columns = columns, columns & (seen[rows].sum(axis=0) >= shape.per_column)
        if np.array_equal(before, columns):
            return rows, columns


def fit(
    values: Matrix,
    noise: Noise,
    shape: ModelForm,
    plan: Plan,
    *,
    warm: Subspace | None = None,
    progress: Progress = lambda share: None,
) -> Fit:
    """Minimise χ² for an (n, p) table that is NaN where missing. Some of it must be `determined`.

    From a ``warm`` model there is one descent and no search; any components that it lacks begin as
    those of its residuals.
    """
    seen = ~np.isnan(values)
    rows, columns = determined(seen, shape)
    if not (rows.all() and columns.all()):
        values, seen = values[np.ix_(rows, columns)], seen[np.ix_(rows, columns)]
        noise = noise.take(rows, columns)
    missing = seen.size - np.count_nonzero(seen)
    sd = noise.sd
    if noise.sources is not None and (complete := seen.all(axis=1, keepdims=True)).any():
        # Only a mean of whole rows meets the exact conditions that each of them meets.
        sd = np.where(complete, sd.mean(axis=1, keepdims=True), 0.0)
    values, mean, levels = _levelled(values, seen if missing else None, sd, shape)
    frame = whiten(values, seen, noise, shape, tick=lambda: progress(0))
    problem = Problem(
        frame.table(values),
        frame.weights,
        shape.rank,
        frame.forward(np.ones((int(shape.row), seen.shape[1]))),
        np.tile(frame.rows, (int(shape.column), 1)),
    )
    del values  # which may be a copy
    start = None if warm is None else _warm_start(problem, frame, warm, columns, mean)
    dof = shape.dof(len(seen), seen.shape[1] - frame.idle, int(missing))
    left, found = _by_svd(problem) if frame.uniform else _solve(problem, start, plan, progress)
    left, right = left / frame.rows, frame.backward(found.right)
    loadings, offset = canonical(left, right, shape)
    model = Subspace(loadings, offset + mean, 1 / frame.columns, frame.floor).spread(columns)
    left[: problem.first] += levels
    scores, basis = (np.roll(side[: problem.last].T, -problem.first, 1) for side in (left, right))
    intercept = padded(right[problem.last :].sum(axis=0) + mean, columns)
    factors = LowRank(model, padded(scores, rows), padded(basis, columns), intercept)
    return Fit(model, found.chi2, dof, found.converged, found.start_chi2, found.agreed, factors)


def _levelled(
    values: Matrix, seen: Mask | None, sd: Matrix, shape: ModelForm
) -> tuple[Matrix, Vector, Vector]:
    """Take out what the intercepts will absorb, so that an offset costs no digits.

    Returns the table with 0 in missing cells, and what was taken from columns and rows.
    """
    mean, levels = np.zeros(values.shape[1]), np.zeros(len(values))
    values = values if seen is None else np.where(seen, values, 0.0)
    if not (shape.row or shape.column):
        return values, mean, levels
    usable = sd > 0 if seen is None else seen & (sd > 0)
    weights = np.where(usable, sd, np.inf)
    weights = np.broadcast_to(
        np.reciprocal(np.square(weights, out=weights), out=weights), values.shape
    )
    if shape.column:
        mean = np.einsum("ij,ij->j", values, weights) / weights.sum(axis=0)
        values = values - mean
    if shape.row:
        totals = weights.sum(axis=1)
        levels = np.divide(
            np.vecdot(values, weights), totals, out=values.mean(axis=1), where=totals > 0
        )
        values = values - levels[:, None]
        if shape.column:  # the row intercepts are to sum to 0
            mean, levels = mean + levels.mean(), levels - levels.mean()
    return values if seen is None else values * seen, mean, levels


def _warm_start(
    problem: Problem, frame: Frame, warm: Subspace, columns: Mask, mean: Vector
) -> Matrix:
    known = np.nan_to_num(np.vstack([warm.loadings[columns].T, warm.offset[columns] - mean]))
    known = frame.forward(known)[:, None]
    loadings, intercept = known[:-1], known[-1:]
    if lacking := problem.rank - len(loadings):
        smaller = replace(problem, rank=len(loadings))
        right = smaller.orthonormal(smaller.right_factor(loadings, intercept))
        residuals = smaller.left_factor(right)[:, 0].T @ right[:, 0]
        residuals -= problem.values
        for rows in blocks(*residuals.shape):
            residuals[rows] *= np.sqrt(problem.weights.cells[rows])
        added = leading_axes(residuals, lacking)
        loadings = np.concatenate([loadings, added[:, None]])
    return problem.right_factor(loadings, intercept)[:, 0]


def _solve(
    problem: Problem,
    start: Matrix | None,
    plan: Plan,
    progress: Progress,
) -> tuple[Matrix, Found]:
    rows, columns = problem.values.shape
    if rows < columns and isinstance(problem.weights, CellWeights):
        # The descent is shorter when it moves the smaller factor and solves for the larger.
        cells = CellWeights(problem.weights.cells.T)
        turned = Problem(
            problem.values.T, cells, problem.rank, problem.fixed_left, problem.fixed_right
        )
        if start is not None:
            start = _swapped(
                problem, problem.left_factor(problem.orthonormal(start[:, None]))[:, 0]
            )
        left, found = _solve(turned, start, plan, progress)
        return _swapped(turned, found.right), replace(found, right=_swapped(turned, left))
    if isinstance(problem.weights, CellWeights):
        if start is None and (plain := plain_optimum(problem, plan, progress)):
            return plain
        exact = problem.weights.exact
        if exact.max() > NEGLIGIBLE * exact.sum(axis=0).min():
            problem = replace(problem, weights=CellWeights(exact, softened(exact, problem.last)))
    if start is None:
        found = search(problem, plan, progress)
    else:
        found = polish(problem, start, plan, progress, problem.values.size)
    return problem.left_factor(found.right[:, None])[:, 0], found


def _swapped(problem: Problem, factor: Matrix) -> Matrix:
    """Reorder a factor for the transposed problem, in which the intercepts trade places."""
    first, last = problem.first, problem.last
    return np.vstack([factor[last:], factor[first:last], factor[:first]])


def _by_svd(problem: Problem) -> tuple[Matrix, Found]:
    fixed_left, fixed_right = problem.fixed_left, problem.fixed_right
    residuals = problem.values
    intercept = fixed_left @ residuals / (fixed_left**2).sum(axis=1, keepdims=True)
    residuals = residuals - fixed_left.T @ intercept
    levels = fixed_right @ residuals.T / (fixed_right**2).sum(axis=1, keepdims=True)
    residuals -= levels.T @ fixed_right
    loadings = leading_axes(residuals, problem.rank, fixed_right)
    scores = loadings @ residuals.T
    residuals -= scores.T @ loadings
    chi2 = float(np.vdot(residuals, residuals))
    right = np.vstack([fixed_right, loadings, intercept])
    return np.vstack([levels, scores, fixed_left]), Found(right, chi2, True, np.array([chi2]), 1)


def leading_axes(table: Matrix, count: int, avoid: Matrix | None = None) -> Matrix:
    """Return (count, p) orthonormal axes, arbitrary past the table's rank."""
    avoid = np.empty((0, table.shape[1])) if avoid is None else avoid
    axes = np.vstack([avoid, principal_axes(table, count)[1].T])
    padded = np.pad(axes, ((0, len(avoid) + count - len(axes)), (0, 0)))
    return np.linalg.qr(padded.T)[0].T[len(avoid) :]
