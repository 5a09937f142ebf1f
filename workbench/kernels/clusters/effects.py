"""How well each feature sets groups apart, from the order of its values alone."""

from typing import NamedTuple

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.clusters.partitions import Codes

RESAMPLES = 100
MOST_WEIGHTS = 5_000_000  # resamples × samples; a large table is steady, and gets fewer resamples
TOP = 10  # features, or a quarter of them if that is fewer
BLOCK_CELLS = 2**20


class Ranking(NamedTuple):
    """One number for each feature."""

    effect: Vector  # from 0 to 1
    stability: Vector
    rank: Codes  # from 1
    highest: Codes  # the group with the highest values
    fold_change: Vector  # that group's median over the other samples'


def rank(
    values: Matrix, codes: Codes, rng: np.random.Generator, *, resample: bool = True
) -> Ranking:
    """Rank the features of independent samples (n, p) with gaps, in groups 0 to k − 1."""
    groups = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    sizes = np.array([len(rows) for rows in groups])
    resample &= np.sort(sizes)[-2] > 1
    draws = int(np.clip(MOST_WEIGHTS // len(codes), 20, RESAMPLES)) * resample
    # The first row of each group's weights is the data itself, and the others are its bootstrap.
    weights = [np.vstack([np.ones(n), rng.multinomial(n, np.full(n, 1 / n), draws)]) for n in sizes]
    width = max(BLOCK_CELLS // (len(groups) * max(len(codes), (draws + 1) * len(groups))), 1)
    blocks = (values[:, first : first + width] for first in range(0, values.shape[1], width))
    found = zip(*(_described(block, groups, weights) for block in blocks), strict=True)
    effects, highest, distance, fold_change = (np.concatenate(each, axis=-1) for each in found)

    effects = effects.round(9)
    order = np.lexsort([-distance, -effects[0]])
    stability = np.full(len(order), np.nan)
    if draws:
        top = min(TOP, -(-len(order) // 4))
        bars = np.partition(effects[1:], -top, axis=1)[:, [-top]]
        stability = ((effects[1:] >= bars) & (effects[1:] > 0)).mean(axis=0)
    return Ranking(effects[0], stability, np.argsort(order) + 1, highest, fold_change)


def _described(
    values: Matrix, groups: list[Codes], weights: list[Matrix]
) -> tuple[Matrix, Codes, Vector, Vector]:
    """Return the effects (draws, p), the highest group, and its distance and ratio to the rest."""
    sizes = np.array([len(rows) for rows in groups], float)
    deltas, pairs = _deltas(values, groups, weights), np.outer(sizes, sizes) - np.diag(sizes**2)
    effects = np.einsum("gh,ghdp->dp", pairs / pairs.sum(), np.abs(deltas))
    highest = deltas[:, :, 0].sum(axis=1).argmax(axis=0)
    inside = np.zeros(values.shape, bool)
    for code, rows in enumerate(groups):
        inside[rows] = highest == code
    high, low = (_medians(np.where(side, values, np.nan)) for side in (inside, ~inside))
    deviations = np.abs(values - np.where(inside, high, low))
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = (
            (high - low) * np.isfinite(deviations).sum(axis=0) / np.nansum(deviations, axis=0)
        )
        amounts = (low > 0) & (high > 0) & ((values < 0).mean(axis=0) < 0.1)
        return effects, highest, np.nan_to_num(distance), np.where(amounts, high / low, np.nan)


def _deltas(values: Matrix, groups: list[Codes], weights: list[Matrix]) -> Stack:
    """Return Cliff's delta (k, k, draws, p) of each group against each other one.

    It shrinks with the share of missing cells, as its z-score does. Where the groups differ more in
    how often the feature was measured at all, that difference stands in for it.
    """
    seen = ~np.isnan(values)
    counts = np.array([w @ seen[rows] for rows, w in zip(groups, weights, strict=True)])
    # A sample's placement in a group is the share of that group below it, less the share above.
    order = np.argsort(values, axis=0)
    ordered, places = np.take_along_axis(values, order, 0), np.arange(len(values))[:, None]
    steps = np.ones((len(values) + 1, values.shape[1]), bool)
    steps[1:-1] = ordered[1:] != ordered[:-1]
    tie_starts = np.maximum.accumulate(np.where(steps[:-1], places, 0), axis=0)
    tie_ends = np.minimum.accumulate(np.where(steps[1:], places + 1, len(values))[::-1], axis=0)[
        ::-1
    ]
    means, placements = np.empty((len(groups), *counts.shape)), np.empty(values.shape)
    for other, members in enumerate(groups):
        below = np.zeros(steps.shape)
        np.cumsum((np.bincount(members, minlength=len(values)) > 0)[order], axis=0, out=below[1:])
        both = sum(np.take_along_axis(below, ends, 0) for ends in (tie_starts, tie_ends))
        np.put_along_axis(placements, order, both / np.maximum(counts[other, 0], 1) - 1, 0)
        placements *= seen
        means[:, other] = [w @ placements[rows] for rows, w in zip(groups, weights, strict=True)]
    means /= np.maximum(counts, 1)[:, None]
    # Resampling each side against the other's fixed values is right to first order (Hájek).
    deltas = (means - means.swapaxes(0, 1) - means[:, :, :1]).clip(-1, 1)
    sizes = np.array([len(rows) for rows in groups])[:, None, None]
    own, full = counts[:, :1], sizes * sizes[:, None] / (sizes + sizes[:, None])
    deltas *= np.sqrt(own * own[:, None] / np.maximum(own + own[:, None], 1) / full)
    measured = (counts / sizes)[:, None] - counts / sizes
    return np.where(np.abs(measured) > np.abs(deltas), measured, deltas)


def _medians(values: Matrix) -> Vector:
    """``np.nanmedian`` along the samples, many times as fast for a short table."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.array([np.maximum(counts - 1, 0) // 2, counts // 2])
    return np.take_along_axis(np.sort(values, axis=0), middle, 0).mean(axis=0)
