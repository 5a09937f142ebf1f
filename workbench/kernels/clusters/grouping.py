"""From a table to its clusters: who is in them, the axes that show them, and their stability."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from workbench.kernels.arrays import Matrix, Vector, fixed_signs
from workbench.kernels.clusters.partitions import Codes, at_best_depth, pooled
from workbench.kernels.clusters.search import Found, peels_off_outliers, search, search_again
from workbench.kernels.clusters.space import BLUR, LEAST_BLUR, Space
from workbench.kernels.pursuit.modes import unimodal_p_value

MOST_SPECIMENS = 2000  # that are searched; the others are then assigned
MOST_DISCRIMINANTS = 10
SURELY_MULTIMODAL = 0.01
RESAMPLES, TRAINING_SHARE, MOST_TRAINING = 10, 0.7, 700
STABLE = 0.7  # a mean Jaccard index
STEPS_BACK = 2  # to fewer clusters, where some are not stable
UNEVEN_ERRORS = 4.0  # between the error variances of poor and good samples
FEWEST_IN_TIER = 20


@dataclass(frozen=True)
class Specimens:
    """The specimens that stand for a table, each the mean of its replicates."""

    rows: Codes  # their samples' positions in the table
    units: Codes  # the specimen of each of those

    @classmethod
    def drawn(cls, specimens: Codes, rng: np.random.Generator) -> "Specimens":
        numbers = np.unique(specimens, return_inverse=True)[1]
        whole = cls(np.arange(len(numbers)), numbers)
        return whole.only(np.sort(rng.permutation(len(whole))[:MOST_SPECIMENS]))

    def __len__(self) -> int:
        return int(self.units.max()) + 1

    def only(self, chosen: Codes) -> "Specimens":
        """Keep the specimens of these ascending numbers."""
        kept = np.isin(self.units, chosen)
        return Specimens(self.rows[kept], np.searchsorted(chosen, self.units[kept]))

    def means(self, values: Matrix) -> Matrix:
        return group_means(values[self.rows], self.units)


@dataclass(frozen=True)
class Grouping:
    """The clusters of some samples."""

    rows: Codes
    codes: Codes
    depth: int  # the number of principal axes that they need
    blur: float
    stability: Vector  # (k,)


def group_means(values: Matrix, codes: Codes) -> Matrix:
    """Return the mean (k, p) of each group's rows."""
    weights = 1 / np.bincount(codes)[codes]
    return csr_array((weights, (codes, np.arange(len(codes))))) @ values


def tiers(specimens: Specimens, doubts: Vector | None) -> list[Specimens]:
    """Return all the specimens and, if their error variances differ widely, the best measured."""
    found = [specimens]
    if doubts is not None:
        own = specimens.means(doubts[:, None])[:, 0]
        order = np.argsort(own, kind="stable")
        for size in (len(own) // 2, len(own) // 4):
            if size >= FEWEST_IN_TIER and own.mean() > UNEVEN_ERRORS * own[order[:size]].mean():
                found.append(specimens.only(np.sort(order[:size])))
    return found


def modes_p_value(values: Matrix, choices: list[Specimens], rng: np.random.Generator) -> float:
    """Test each tier for more than one mode, with Bonferroni's correction."""
    found = [unimodal_p_value(values[tier.rows], tier.units, rng) for tier in choices]
    return min(len(found) * min(found), 1.0)


def by_evidence(
    values: Matrix,
    choices: list[Specimens],
    count: int | None,
    p_value: float,
    rng: np.random.Generator,
    behind: Matrix | None = None,
) -> Grouping:
    """Search each tier, and keep the one that shows the clusters best.

    Where ``values`` are the scores of a view, the clusters must also hold in the table ``behind``
    it, since the view may have been fitted to its noise.
    """
    attempts = [(BLUR, False)]
    if count is None and p_value <= SURELY_MULTIMODAL:  # so look harder
        attempts += [(LEAST_BLUR, False)] + [(BLUR, True)] * (behind is None)
    for blur, faint in attempts:
        tried = []
        for tier in choices:
            space = Space.of(tier.means(values), blur)
            whole = None if behind is None else Space.of(tier.means(behind), blur)
            tried.append((search(space, count, rng, faint=faint, behind=whole), tier))
        choice, tier = max(tried, key=lambda each: (each[0][0].clusters.count, each[0][0].evidence))
        if choice[0].clusters.count > 1:
            break
    means, checked = tier.means(values), []
    if count and peels_off_outliers(Space.of(means, blur), choice[0].clusters):
        codes = classical(means, count, "kmeans", int(rng.integers(2**31)))[tier.units]
        alone = Specimens(np.arange(len(tier.rows)), tier.units)
        plain = by_distance(values[tier.rows], alone, codes, "kmeans", rng)
        return replace(plain, rows=tier.rows)
    for found in choice[: STEPS_BACK + 1]:
        codes, depth = found.clusters.codes, found.clusters.depth
        stability = _stability(codes, partial(_found_again, means, blur, found, rng), rng)
        checked.append(Grouping(tier.rows, codes[tier.units], depth, blur, stability))
        if stability.min() >= STABLE:
            return checked[-1]
    return checked[0]


def _found_again(
    values: Matrix, blur: float, found: Found, rng: np.random.Generator, rows: Codes
) -> Codes:
    space = Space.of(values[rows], blur).leading(min(found.parts.depth, max(len(rows) // 2, 1)))
    if not space.rank:
        return np.zeros(len(values), int)
    codes = search_again(space, found, rows, rng)
    means, within = pooled(space.whitened, codes)
    return cdist(space.place(values), means, "mahalanobis", VI=np.linalg.inv(within)).argmin(axis=1)


def classical(values: Matrix, count: int, method: str, seed: int) -> Codes:
    """Return the clusters of k-means, or of hierarchical clustering with the linkage named."""
    if method == "kmeans":
        from sklearn.cluster import KMeans

        distinct = len(np.unique(values @ np.random.default_rng(0).random(values.shape[1])))
        codes = KMeans(min(count, distinct), n_init=10, random_state=seed).fit_predict(values)
    else:
        codes = cut_tree(linkage(values, method), min(count, len(values)))[:, 0]
    return np.unique(codes, return_inverse=True)[1]


def by_distance(
    values: Matrix, specimens: Specimens, codes: Codes, method: str, rng: np.random.Generator
) -> Grouping:
    """Describe the clusters (n,) that :func:`classical` gave."""
    rows = np.union1d(specimens.rows, np.unique(codes, return_index=True)[1])
    units = len(specimens) + np.arange(len(rows))
    units[np.searchsorted(rows, specimens.rows)] = specimens.units
    values, codes, units = values[rows], codes[rows], np.unique(units, return_inverse=True)[1]

    def again(training: Codes) -> Codes:
        own = classical(values[training], codes.max() + 1, method, int(rng.integers(2**31)))
        return cdist(values, group_means(values[training], own)).argmin(axis=1)

    depth = at_best_depth(Space.of(values), codes).depth
    return Grouping(rows, codes, depth, BLUR, _stability(codes, again, rng, units))


def _stability(
    codes: Codes,
    again: Callable[[Codes], Codes],
    rng: np.random.Generator,
    units: Codes | None = None,
) -> Vector:
    """Return each cluster's mean Jaccard index with its best match, among the samples left out.

    ``again`` clusters some rows, and assigns all of them. Each cluster loses a like share.
    """
    count, units = codes.max() + 1, np.arange(len(codes)) if units is None else units
    if count == 1:
        return np.ones(1)
    strata = codes[np.unique(units, return_index=True)[1]]
    share, totals, trials = min(TRAINING_SHARE, MOST_TRAINING / len(strata)), *np.zeros((2, count))
    for _ in range(RESAMPLES):
        order = np.lexsort([rng.random(len(strata)), strata])
        kept = np.isin(
            units, order[np.diff((np.arange(len(order) + 1) * share + rng.random()) // 1) > 0]
        )
        both = overlaps(codes[~kept], again(np.flatnonzero(kept))[~kept], count, count)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        totals += (both / np.maximum(either, 1)).max(axis=1)
        trials += both.any(axis=1)
    return totals / np.maximum(trials, 1)


def overlaps(one: Codes, other: Codes, rows: int, columns: int) -> Codes:
    """Count the samples (rows, columns) that each two clusters share."""
    return np.bincount(one * columns + other, minlength=rows * columns).reshape(rows, columns)


def discriminants(space: Space, codes: Codes, depth: int) -> tuple[Matrix, int]:
    """Return axes (p, q) with uncorrelated scores of unit variance, and how many are Fisher's.

    Those separate the clusters, best first. Principal axes of the rest make up a plane.
    """
    count = min(int(codes.max()), depth, space.rank, MOST_DISCRIMINANTS)
    turn = np.eye(space.rank)[:, :2]
    fisher = np.zeros((space.rank, count))
    fisher[:depth] = np.linalg.eigh(pooled(space.whitened[:, :depth], codes)[1])[1][:, :count]
    if count == 1:  # the leading axis that is least like the discriminant
        turn = turn[:, np.argsort(np.abs(fisher[:2, 0]) > 0.7, kind="stable")]
    turn = np.hstack([fisher, turn])[:, : min(max(count, 2), space.rank)]
    triangle = np.linalg.qr(space.whitened @ turn / np.sqrt(len(codes)), mode="r")
    axes = space.projection @ turn @ np.linalg.inv(triangle)
    return axes * fixed_signs(axes), count


def optimism(specimens: int, depth: int, count: int) -> float:
    """Return how much wider a cluster is for new samples than along axes fitted to its own."""
    spare = max(specimens - count, 1)
    return (spare / max(spare - depth, spare / 3)) ** 2
