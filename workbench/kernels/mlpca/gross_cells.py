"""Find the cells that lie far from what all the others say of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca.fitting import leading_axes
from workbench.kernels.mlpca.model import LowRank, ModelForm

GROSS = 4.5  # in sd: 7 normal errors in a million are larger
MAD_TO_SD = 1.4826
ONE_BY_ONE = 3  # so many cells of a row may be taken out just for being its worst
STAGES, START_ROUNDS = 5, 10
CLIP, CAUCHY = 3.0, 2.5  # in robust sd
SETTLED = 0.9  # the start ends when a round leaves this share of the typical residual


def medians(table: Matrix, axis: int) -> Vector:
    """Return the medians of what is not NaN, or 0; several times as fast as ``np.nanmedian``."""
    ordered = np.sort(table if axis else table.T, axis=1)
    counts, lines = np.count_nonzero(ordered == ordered, axis=1), np.arange(len(ordered))
    middle = (ordered[lines, (counts - 1) // 2] + ordered[lines, counts // 2]) / 2
    return np.where(counts > 0, middle, 0.0)


def misfit(sizes: Matrix, least: float) -> Vector:
    """Return each feature's robust sd from absolute residuals, and at least the typical one's."""
    scales = MAD_TO_SD * medians(sizes, 0)
    return np.maximum(scales, max(least, np.sort(scales)[len(scales) // 2]))


def left_out_residuals(
    values: Matrix, sd: Matrix, weights: Matrix, found: LowRank, form: ModelForm | None
) -> Matrix:
    """Return how far each cell is from a fit without it, in sd of that difference.

    ``weights`` are those of the fit. With a ``form``, the loadings were fitted to these cells too.
    """
    variance = _variances(weights, found.basis)
    kept = (1 - weights * variance).clip(1e-9)
    variance /= kept
    if form is not None:
        ones = np.ones((len(values), int(form.column)))
        by_column = _variances(weights.T, np.hstack([found.scores[:, : form.rank], ones])).T
        kept_by_column = (1 - weights * by_column).clip(1e-9)
        variance += by_column / kept_by_column
        kept *= kept_by_column
    sizes = np.abs(values - found.estimate) / (kept * np.sqrt(sd**2 + variance))
    sizes[kept < 1e-6] = np.nan  # no other cell can check this one
    return sizes


def flagged(sizes: Matrix, before: Mask, unknowns: int) -> Mask:
    """Return the gross cells, from left-out residuals of a fit without those flagged ``before``.

    A gross cell spoils the residuals of its whole row. So another is taken only if it stands out in
    that row, or is the worst. A sample that is unusual all over keeps nearly all its cells.
    """
    large = sizes > GROSS
    rows = np.flatnonzero((large & ~before).any(axis=1))
    cells = large & before
    if len(rows):
        sizes, taken = sizes[rows], cells[rows]
        spare = np.count_nonzero(sizes == sizes, axis=1) - unknowns
        worst = np.where(large[rows] & ~taken, sizes, 0).argmax(axis=1)
        allowed = taken.sum(axis=1) < np.minimum(ONE_BY_ONE, spare // 2)
        taken[np.flatnonzero(allowed), worst[allowed]] = True
        more = taken | (sizes > GROSS * np.maximum(MAD_TO_SD * medians(sizes, 1), 1)[:, None])
        cells[rows] = np.where((more.sum(axis=1) <= spare // 2)[:, None], more, taken)
    return cells


def resistant_fit(
    values: Matrix, sd: Matrix, form: ModelForm, sd_at: Callable[[Matrix], Matrix] | None = None
) -> tuple[LowRank, Matrix]:
    """Return a rough fit that gross cells have not bent, and its weights.

    In a plain fit such a cell takes a component for itself, and has no residual to show. Here the
    rank grows in stages, each begun from a table that the stage before has cleaned. Then the fit
    alternates with Cauchy weights, which narrow as it improves.
    """
    seen = ~np.isnan(values)
    centre, unit = medians(values, 0), medians(np.where(seen, sd, np.nan), 0)
    unit[unit == 0] = 1.0
    sizes = np.abs(values - centre)
    spread = np.maximum(MAD_TO_SD * medians(sizes, 0), 1e-3 * unit)
    reach = CLIP * spread * np.maximum(MAD_TO_SD * medians(sizes / spread, 1), 1)[:, None]
    table = np.where(seen, values, centre)
    cleaned = np.clip(table, centre - reach, centre + reach)

    def trust(estimate: Matrix) -> tuple[Matrix, Matrix, float]:
        """Return each cell's share of its full weight, that weight, and the log typical misfit."""
        errors = sd if sd_at is None else sd_at(estimate)
        sizes = np.abs(values - estimate) / errors
        scale = misfit(sizes, 1e-9)
        shares = np.where(seen, 1 / (1 + (sizes / (CAUCHY * scale)) ** 2), 0.0)
        return shares, shares / np.where(seen, errors, 1.0) ** 2, float(np.log(scale).mean())

    for rank in [*np.unique(np.linspace(1, form.rank, STAGES).astype(int)), form.rank]:
        found = _principal(cleaned, unit, replace(form, rank=rank))
        found = _alternated(table, trust(found.estimate)[1], found, replace(form, rank=rank))
        shares, weights, typical = trust(found.estimate)
        cleaned = found.estimate + shares * (table - found.estimate)
    for _ in range(START_ROUNDS):
        found, before = _alternated(table, weights, found, form), typical
        _, weights, typical = trust(found.estimate)
        if typical > before + np.log(SETTLED):
            break
    return found, weights


def _principal(table: Matrix, unit: Vector, form: ModelForm) -> LowRank:
    """Return the least-squares fit of a complete table, each column counted in its own unit."""
    offset = table.mean(axis=0) * form.column
    scaled = (table - offset) / unit
    level = np.ones((int(form.row), len(unit))) / unit
    level_axis = level / np.linalg.norm(1 / unit)
    levels = scaled @ level_axis.T
    axes = leading_axes(scaled - levels @ level_axis, form.rank, level_axis)
    scores = np.hstack([scaled @ axes.T, levels / np.linalg.norm(1 / unit)])
    return LowRank(None, scores, (np.vstack([axes, level]) * unit).T, offset)


def _alternated(table: Matrix, weights: Matrix, found: LowRank, form: ModelForm) -> LowRank:
    """Return the fit after one step of weighted alternating least squares."""
    rank, ones = form.rank, np.ones((len(table), int(form.column)))
    scores = _solved(weights, table - found.offset, found.basis)
    levels = scores[:, rank:].sum(axis=1, keepdims=True)
    right = _solved(weights.T, (table - levels).T, np.hstack([scores[:, :rank], ones]))
    basis = np.hstack([right[:, :rank], found.basis[:, rank:]])
    return LowRank(None, scores, basis, right[:, rank:].sum(axis=1))


def _solved(weights: Matrix, table: Matrix, basis: Matrix) -> Matrix:
    """Return each row's weighted least-squares scores on a (p, k) basis."""
    solve = stacks.solver(stacks.pair_products(basis.T) @ weights.T, basis.shape[1])
    return solve(basis.T @ (weights * table).T).T


def _variances(weights: Matrix, basis: Matrix) -> Matrix:
    """Return the variance (n, p) of the estimates that those scores give."""
    size = basis.shape[1]
    products = stacks.pair_products(np.where(np.isnan(basis), 0.0, basis).T)
    inverse = stacks.inverse_factor(stacks.cholesky(products @ weights.T, size))
    columns, rows = stacks.pairs(size)
    covariances = np.einsum("kan,kbn->abn", inverse, inverse)[columns, rows]
    return (covariances.T * np.where(columns == rows, 1.0, 2.0) @ products).clip(0)
