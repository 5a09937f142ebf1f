"""Join the parts that have no valley of density between them.

A skewed or curved cloud is fitted better by several Gaussians, but it is still one cluster.
"""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import bdtr

from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.clusters.partitions import Codes, pooled
from workbench.kernels.clusters.space import Space

CHANCE = 0.05  # a valley is real if level ground would be so empty less often than this
PEAK = 1.3  # half the width of a peak, in its standard deviations
BORROWED = 3  # a pair's covariance borrows this many samples per axis from the pooled one
FEWEST = 3  # samples that make a cluster, if they are remote
REMOTE = 6.0  # from their centre to the next, in the two groups' standard deviations added
GOLDEN = 0.618034  # its multiples fill an interval evenly

Group = tuple[int, ...]  # of parts


def joined(
    space: Space, codes: Codes, fewest: int, count: int | None = None, chance: float = CHANCE
) -> Codes:
    """Join the nearest parts with no valley, until all have one or until ``count`` are left.

    A part with under ``fewest`` samples first goes to the nearest large one, unless it is remote:
    a few replicates or outliers always have empty space around them.
    """
    points, sizes = space.whitened, np.bincount(codes)
    means, within = pooled(points, codes)
    groups: dict[int, Group] = {part: (part,) for part in np.flatnonzero(sizes >= fewest).tolist()}
    large = list(groups)
    if len(large) < (count or 1):
        large = np.argsort(-sizes, kind="stable")[: count or 1].tolist()
        groups = {part: (part,) for part in large}
    for part in sorted(set(range(len(sizes))) - set(large)):
        steps = means[large] - means[part]
        host = large[np.vecdot(steps, np.linalg.solve(within, steps.T).T).argmin()]
        if sizes[part] >= FEWEST and _remote(space.coordinates, codes == part, codes == host):
            groups[part] = (part,)
        else:
            groups[host] += (part,)

    @cache
    def members(group: Group) -> tuple[Matrix, Vector, Matrix]:
        own = points[np.isin(codes, group)]
        deviations = own - (mean := own.mean(axis=0))
        return own, mean, deviations.T @ deviations

    @cache
    def discriminant(one: Group, other: Group) -> tuple[float, Vector]:
        (a, a_mean, a_scatter), (b, b_mean, b_scatter) = members(one), members(other)
        prior = BORROWED * space.rank
        covariance = (a_scatter + b_scatter + prior * within) / (len(a) + len(b) + prior)
        direction = np.linalg.solve(covariance, b_mean - a_mean)
        return float((b_mean - a_mean) @ direction), np.asarray(direction, float)

    @cache
    def divided(one: Group, other: Group) -> bool:
        direction = discriminant(one, other)[1]
        step = np.abs(space.steps @ direction).max(initial=0)
        scores = (members(group)[0] @ direction for group in (one, other))
        return valley(*(_spread_over(step, each) for each in scores)) < chance

    left = list(groups.values())
    while len(left) > (count or 1):
        pairs = sorted(combinations(left, 2), key=lambda pair: discriminant(*pair)[0])
        pair = next((pair for pair in pairs if not divided(*pair)), pairs[0] if count else None)
        if pair is None:
            break
        left = [group for group in left if group not in pair] + [pair[0] + pair[1]]
    return np.argmax([np.isin(codes, group) for group in left], axis=0)


def _spread_over(step: float, scores: Vector) -> Vector:
    """Spread counts evenly over their step, which is no valley."""
    return np.sort(scores) + step * (np.arange(len(scores)) * GOLDEN % 1 - 0.5)


def _remote(points: Matrix, few: Mask, many: Mask) -> bool:
    along = points @ (points[few].mean(axis=0) - points[many].mean(axis=0))
    gap = along[few].mean() - along[many].mean()
    return bool(gap > REMOTE * (along[few].std(ddof=1) + along[many].std()))


def valley(low: Vector, high: Vector) -> float:
    """Return the chance of so few values between two groups, were it as dense as either peak."""
    values = np.concatenate([low, high])
    marks = [0.16, 0.5, 0.84]
    below, centres, above = np.transpose(
        [np.interp(marks, np.linspace(0, 1, len(each)), np.sort(each)) for each in (low, high)]
    )
    if (gap := centres[1] - centres[0]) <= 0:
        return 1.0
    spreads = np.maximum((above - below) / 2, 1e-3 * gap)
    reach = gap / spreads.sum()  # from each centre to the border, in its standard deviations
    half = min(PEAK, 0.45 * reach) * spreads
    peaks = (np.abs(values[:, None] - centres) <= half).sum(axis=0)
    sizes = np.array([len(low), len(high)])
    tails, chances = 2 * np.log(sizes / sizes.min()), [1.0]  # a larger group reaches further
    for margin in (min(0.5 * reach, 3), 0.7 * reach):
        start, end = centres + np.sqrt(margin**2 + tails) * spreads * [1, -1]
        if start >= end:
            continue
        inside = np.count_nonzero((values > start) & (values < end))
        chances.append(bdtr(inside, inside + peaks, (end - start) / (end - start + 2 * half)).max())
    return float(min(chances))
