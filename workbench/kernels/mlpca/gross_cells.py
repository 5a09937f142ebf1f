"""Find the cells that lie far from what all the others say of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from workbench.data.arrays import blocks
from workbench.kernels import stacks
from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca.fitting import leading_axes
from workbench.kernels.mlpca.model import LowRank, ModelForm

GROSS = 4.5  # in sd: 7 normal errors in a million are larger
BLATANT = 20.0  # in robust sd, to be named although nobody asked
ALONE = 0.55  # the leverage of a row or column that has a component nearly to itself
LEAST_DOF = 30  # a smaller table can be fitted well by leaving out almost any cell
MAD_TO_SD = 1.4826
ONE_BY_ONE = 3  # so many cells of a row may be taken out just for being its worst
STAGES, START_ROUNDS = 5, 10
CLIP, CAUCHY = 3.0, 2.5  # in robust sd
ENOUGH = 200  # rows or columns, for a start
TALL = 5_000  # rows that settle the loadings of a resistant fit; more are only scored
SETTLED = 0.9  # the start ends when a round leaves this share of the typical residual


def medians(table: Matrix, axis: int) -> Vector:
    """Return the medians of what is not NaN, or 0; several times as fast as ``np.nanmedian``."""
    ordered = np.sort(table if axis else table.T, axis=1)
    counts, lines = np.count_nonzero(ordered == ordered, axis=1), np.arange(len(ordered))
    middle = (ordered[lines, (counts - 1) // 2] + ordered[lines, counts // 2]) / 2
    return np.where(counts > 0, middle, 0.0)


def misfit(sizes: Matrix, least: float) -> Vector:
    """Return each feature's robust sd from absolute residuals, and at least the typical one's."""
    scales = MAD_TO_SD * medians(sizes[:: 1 + len(sizes) // (2 * ENOUGH)], 0)
    return np.maximum(scales, max(least, np.sort(scales)[len(scales) // 2]))


def left_out_residuals(
    values: Matrix, sd: Matrix, weights: Matrix, found: LowRank, form: ModelForm | None
) -> Matrix:
    """Return how far each cell is from a fit without it, in sd of that difference.

    ``weights`` are those of the fit. With a ``form``, the loadings were fitted to these cells too.
    """
    sizes, pairs = np.empty(values.shape), _products(found.basis)
    of_scores = _covariances(pairs @ weights.T, found.basis.shape[1])
    if form is not None:
        design = np.hstack([found.scores[:, : form.rank], np.ones((len(values), int(form.column)))])
        products = _products(design)
        of_loadings = _covariances(products @ weights, design.shape[1])
    for rows, part in _in_blocks(found):
        variance = np.abs(of_scores[:, rows].T @ pairs)
        kept = np.maximum(1 - weights[rows] * variance, 1e-9)
        variance /= kept
        if form is not None:
            by_column = np.abs(products[:, rows].T @ of_loadings)
            kept_by_column = np.maximum(1 - weights[rows] * by_column, 1e-9)
            variance += by_column / kept_by_column
            kept *= kept_by_column
        variance += np.square(sd[rows])
        sizes[rows] = np.abs(values[rows] - part.estimate) / (kept * np.sqrt(variance))
        sizes[rows][kept < 1e-6] = np.nan  # no other cell can check this one
    return sizes


def _in_blocks(found: LowRank) -> Iterator[tuple[slice, LowRank]]:
    """Yield runs of rows that stay in the cache through many passes, and their part of a fit."""
    for rows in blocks(len(found.scores), len(found.basis), 2**16):
        yield rows, replace(found, scores=found.scores[rows])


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
    if len(values) <= TALL or sd_at is not None:
        return _resistant_fit(values, sd, form, sd_at)[:2]
    rows = evenly(len(values), TALL)
    found, _, path = _resistant_fit(values[rows], sd[rows], form, None)
    found = replace(found, scores=np.empty((len(values), found.basis.shape[1])))
    weights, scale = np.empty(values.shape), path.rounds[-1][1]
    for block, part in _in_blocks(found):
        table = values[block] - found.offset
        gaps = np.isnan(table)
        table[gaps], weights[block] = 0, 1 / np.square(np.where(gaps, np.inf, sd[block]))
        part.scores[:] = _solved(weights[block], table, found.basis)
        squares = (table - part.scores @ found.basis.T) ** 2 * weights[block]
        if (suspect := (squares > (GROSS * scale) ** 2).any(axis=1)).any():
            followed = path.followed_by(values[block][suspect], sd[block][suspect], found)
            part.scores[suspect], weights[block][suspect] = followed
    return found, weights


@dataclass(frozen=True)
class _Path:
    """The way that a resistant fit took, along which other rows can be scored."""

    centre: Vector
    spread: Vector
    unit: Vector
    rounds: list[tuple[LowRank, Vector]]  # the fit that each began with, and its misfit

    def clipped(self, values: Matrix) -> Matrix:
        sizes = np.abs(values - self.centre) / self.spread
        reach = CLIP * self.spread * np.maximum(MAD_TO_SD * medians(sizes, 1), 1)[:, None]
        table = np.where(np.isnan(values), self.centre, values)
        return np.clip(table, self.centre - reach, self.centre + reach)

    def followed_by(self, values: Matrix, sd: Matrix, last: LowRank) -> tuple[Matrix, Matrix]:
        """Return the rows' scores on the ``last`` fit, and the weights that gave them."""
        sd, table = np.where(np.isnan(values), np.inf, sd), np.nan_to_num(values)
        first = self.rounds[0][0]
        scores = _solved(self.unit[None] ** -2, self.clipped(values) - first.offset, first.basis)
        estimate = replace(first, scores=scores).estimate
        for found, scale in [*self.rounds, (last, self.rounds[-1][1])]:
            weights = _cauchy(np.abs(values - estimate) / sd, scale) / sd**2
            scores = _solved(weights, table - found.offset, found.basis)
            estimate = replace(found, scores=scores).estimate
        return scores, weights


def _resistant_fit(
    values: Matrix, sd: Matrix, form: ModelForm, sd_at: Callable[[Matrix], Matrix] | None
) -> tuple[LowRank, Matrix, _Path]:
    sd = np.where(np.isnan(values), np.inf, sd)
    centre, unit = medians(values, 0), medians(np.where(np.isinf(sd), np.nan, sd), 0)
    unit[unit == 0] = 1.0
    spread = np.maximum(MAD_TO_SD * medians(np.abs(values - centre), 0), 1e-3 * unit)
    path = _Path(centre, spread, unit, [])
    table, clipped = np.where(np.isnan(values), centre, values), path.clipped(values)
    rows, columns = (evenly(count, ENOUGH + 10 * form.rank) for count in values.shape)
    part, cleaned = np.ix_(rows, columns), clipped[np.ix_(rows, columns)]
    few, few_sd, few_filled = values[part], sd[part], table[part]
    for rank in [*np.unique(np.linspace(1, form.rank, STAGES).astype(int)), form.rank]:
        stage = replace(form, rank=rank)
        found = _principal(cleaned, unit[columns], stage)
        found = _alternated(few_filled, _trust(few, few_sd, found)[0] / few_sd**2, found, stage)
        cleaned = found.estimate + _trust(few, few_sd, found)[0] * (few_filled - found.estimate)
    if few.size < values.size:
        found = _with_loadings(clipped[rows], np.ones((1, len(rows))), found.scores, form)
        scores = _solved(unit[None] ** -2, clipped - found.offset, found.basis)
        found = replace(found, scores=scores)
    typical = np.inf
    for _ in range(START_ROUNDS):
        sd = sd if sd_at is None else np.where(np.isnan(values), np.inf, sd_at(found.estimate))
        shares, scale = _trust(values, sd, found)
        path.rounds.append((found, scale))
        found = _alternated(table, weights := shares / sd**2, found, form)
        before, typical = typical, np.log(scale).mean()
        if typical > before + np.log(SETTLED):
            break
    return found, weights, path


def evenly(count: int, most: int) -> NDArray[np.intp]:
    """Return up to ``most`` positions, spread evenly."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _trust(values: Matrix, sd: Matrix, found: LowRank) -> tuple[Matrix, Vector]:
    """Return each cell's share of its full weight, and each feature's misfit."""
    sizes = np.abs(values - found.estimate) / sd
    scale = misfit(sizes, 1e-9)
    return _cauchy(sizes, scale), scale


def _cauchy(sizes: Matrix, scale: Vector) -> Matrix:
    return np.fmax(1 / (1 + (sizes / (CAUCHY * scale)) ** 2), 0.0)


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
    scores = _solved(weights, table - found.offset, found.basis)
    return _with_loadings(table, weights.T, scores, form)


def _with_loadings(table: Matrix, weights: Matrix, scores: Matrix, form: ModelForm) -> LowRank:
    """Return the best fit that has these scores, for weights (p or 1, n)."""
    rank, (rows, columns) = form.rank, table.shape
    table = table - scores[:, rank:] if form.row else table
    right = _solved(
        weights, table.T, np.hstack([scores[:, :rank], np.ones((rows, int(form.column)))])
    )
    basis = np.hstack([right[:, :rank], np.ones((columns, int(form.row)))])
    return LowRank(None, scores, basis, right[:, rank:].sum(axis=1))


def _solved(weights: Matrix, table: Matrix, basis: Matrix) -> Matrix:
    """Return each row's weighted least-squares scores on a (p, k) basis."""
    solve = stacks.solver(stacks.pair_products(basis.T) @ weights.T, basis.shape[1])
    return solve(basis.T @ (weights * table).T).T


def _products(basis: Matrix) -> Matrix:
    return stacks.pair_products(np.nan_to_num(basis).T)


def _covariances(grams: Matrix, size: int) -> Matrix:
    """Invert packed matrices. Each element counts as often as it stands in its matrix."""
    inverse = stacks.inverse_factor(stacks.cholesky(grams, size))
    columns, rows = stacks.pairs(size)
    covariances = np.einsum("kan,kbn->abn", inverse, inverse)[columns, rows]
    return covariances * stacks.multiplicities(size)[:, None]


def steering(
    values: Matrix, sd: Matrix | None, found: LowRank, unit: Vector, form: ModelForm
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows and columns of gross cells that have taken components of a plain fit.

    With the estimate as U S Vᵀ, such a cell is a large element of U Vᵀ. Only if there is one is a
    resistant fit made, of a small part of the table around it.
    """
    scores = np.nan_to_num(found.scores[:, : form.rank])
    left = np.linalg.qr(scores)
    right = np.linalg.qr(np.nan_to_num(found.basis[:, : form.rank] / unit[:, None]))
    turn, _, back = np.linalg.svd(left.R @ right.R.T)
    sides = left.Q @ turn, right.Q @ back.T
    leverages = [np.vecdot(side, side) for side in sides]
    suspects = [np.argsort(-leverage)[: 4 * form.rank] for leverage in leverages]
    holds = np.abs(sides[0][suspects[0]] @ sides[1][suspects[1]].T)
    least = np.clip(6 * np.sqrt(form.rank / values.size), 0.25, 0.6)
    alone = max(leverage.max() for leverage in leverages) > ALONE
    if not alone or holds.max() < least or form.dof(len(values), len(unit), 0) < LEAST_DOF:
        return suspects[0][:0], suspects[1][:0]
    rows, columns = (
        np.r_[some, np.setdiff1d(evenly(count, ENOUGH // 2), some)]
        for some, count in zip(suspects, values.shape, strict=True)
    )
    values, floor = values[np.ix_(rows, columns)], 1e-6 if sd is None else 1.0
    sd = np.ones(values.shape) if sd is None else sd[np.ix_(rows, columns)]
    resistant, weights = resistant_fit(values, sd, form)
    sizes = left_out_residuals(values, sd, weights, resistant, form)
    sizes = (sizes / misfit(sizes, floor))[: len(holds), : holds.shape[1]]
    gross = (sizes > BLATANT) & (holds > least / 2)
    places = np.nonzero(gross & (holds[gross] >= least).any())
    return rows[places[0]], columns[places[1]]
