"""Find the cells that lie far from what all the others say of them."""

from collections.abc import Callable

import numpy as np

from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca.fitting import leading_axes
from workbench.kernels.mlpca.model import LowRank, ModelForm

GROSS = 4.5  # in sd: 7 normal errors in a million are larger
MAD_TO_SD = 1.4826
ONE_BY_ONE = 3  # so many cells of a row may be taken out just for being its worst
START_ROUNDS, CLIP, CAUCHY = 12, 3.0, 2.5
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

    In a plain fit such a cell takes a component for itself, and has no residual to show. This one
    starts from a clipped table, and alternates with Cauchy weights that narrow as the fit improves.
    """
    seen = ~np.isnan(values)
    centre, unit = medians(values, 0), medians(np.where(seen, sd, np.nan), 0)
    unit[unit == 0] = 1.0
    sizes = np.abs(values - centre)
    spread = np.maximum(MAD_TO_SD * medians(sizes, 0), 1e-3 * unit)
    reach = CLIP * spread * np.maximum(MAD_TO_SD * medians(sizes / spread, 1), 1)[:, None]
    clipped = centre + np.where(seen, np.clip(values - centre, -reach, reach), 0.0)
    offset = clipped.mean(axis=0) * form.column
    level = np.ones((int(form.row), len(unit))) / unit
    axes = leading_axes((clipped - offset) / unit, form.rank, level)
    basis = np.vstack([axes, level]).T * unit[:, None]
    scores = _solved(np.broadcast_to(unit**-2, values.shape), clipped - offset, basis)
    found, table = LowRank(None, scores, basis, offset), np.where(seen, values, 0.0)
    ones, typical = np.ones((len(values), int(form.column))), np.inf
    for count in range(START_ROUNDS):
        sd = sd if sd_at is None else sd_at(found.estimate)
        sizes = np.abs(values - found.estimate) / sd
        scale = misfit(sizes, 1e-9)
        weights = np.where(seen, 1 / (sd**2 * (1 + (sizes / (CAUCHY * scale)) ** 2)), 0.0)
        scores = _solved(weights, table - offset, basis)
        levels = scores[:, form.rank :].sum(axis=1, keepdims=True)
        right = _solved(weights.T, (table - levels).T, np.hstack([scores[:, : form.rank], ones]))
        basis = np.hstack([right[:, : form.rank], basis[:, form.rank :]])
        offset = right[:, form.rank :].sum(axis=1)
        found = LowRank(None, scores, basis, offset)
        before, typical = typical, float(np.log(scale).mean())
        if count >= 3 and typical > before + np.log(SETTLED):
            break
    return found, weights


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
