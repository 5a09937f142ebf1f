"""Search for the partition of the samples that is least likely to be chance.

Clusters share one covariance here, so the best partition has the least Wilks' Λ. Its evidence is
−log P(Λ) for one Gaussian cloud, less the log of the number of partitions that could have been
tried. That pays for any search, however many axes it had. A uniform cloud just breaks even.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import gammaln

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.clusters.space import Space
from workbench.kernels.pursuit.cloud import reduce
from workbench.kernels.pursuit.descent import descend
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.search import SEARCH_PRECISION

Codes: TypeAlias = NDArray[np.intp]  # each sample's group, from 0

DEPTHS = (1, 2, 3, 5, 8, 13, 20, 32, 64, 128)  # the numbers of principal axes to search in
SAMPLES_PER_AXIS = 3
FINALISTS = 5  # splits that are refined, for each depth and number of parts
SWEEPS = 15
PURSUIT_STARTS, PURSUIT_STEPS = 24, 20
TIGHTEST = 1e-6  # the least share of an axis's variance that lies within the parts


@dataclass(frozen=True)
class Partition:
    """Each sample's part, as found along the first ``depth`` principal axes."""

    codes: Codes
    depth: int
    evidence: float

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def depths_for(space: Space) -> list[int]:
    """List the numbers of principal axes that so many samples can support."""
    most = min(space.rank, max(len(space.whitened) // SAMPLES_PER_AXIS, 1))
    return sorted({min(depth, most) for depth in DEPTHS})


def evidence(whitened: Matrix, codes: Codes) -> Vector:
    """Return the log odds against chance of each of m partitions (m, n) into k parts."""
    (samples, depth), count = whitened.shape, codes.max() + 1
    if count == 1:
        return np.zeros(len(codes))
    sizes, _, within = _moments(whitened, _indicators(codes, count))
    freedom = depth * (count - 1)
    bartlett = -(samples - 1 - (depth + count) / 2) * np.linalg.slogdet(within)[1]
    ratio = np.maximum(bartlett / freedom, 1)
    surprise = freedom / 2 * (ratio - 1 - np.log(ratio))  # Chernoff's bound on the tail of χ²
    tried = gammaln(samples + count) - gammaln(sizes + 1).sum(axis=1) - gammaln(count)
    return np.where(sizes.min(axis=1) > 0, surprise - tried + gammaln(count + 1), -np.inf)


def at_best_depth(space: Space, codes: Codes) -> Partition:
    """Return a given partition with the depth at which it has most evidence."""
    found = {d: evidence(space.whitened[:, :d], codes[None])[0] for d in depths_for(space)}
    depth = max(found, key=found.__getitem__)
    return Partition(codes, depth, found[depth])


def growing(
    space: Space, depths: Sequence[int], rng: np.random.Generator, first: int = 1
) -> Iterator[Partition]:
    """Yield the best partitions into ever more parts. Each grows from those before it."""
    tree = linkage(space.coordinates[:, : depths[-1]], "ward")
    codes = fcluster(tree, first, "maxclust")[None] - 1
    best = {depth: refined(space.whitened[:, :depth], codes, codes.max() + 1) for depth in depths}
    leader = max(best.values(), key=lambda each: each.evidence)
    yield leader
    for count in range(leader.count + 1, len(space.whitened)):
        carried = fcluster(tree, count, "maxclust")[None] - 1
        for depth in best:
            near, parent = space.leading(depth), best[depth]
            pursue = count == 2 or depth == leader.depth
            starts = np.vstack([carried, _splits(near, parent.codes, rng if pursue else None)])
            best[depth] = refined(near.whitened, starts, count)
            carried = np.vstack([carried[0], best[depth].codes])
        leader = max(best.values(), key=lambda each: each.evidence)
        if leader.count < count:
            return
        yield leader


def refined(whitened: Matrix, starts: Codes, count: int) -> Partition:
    """Improve each start (m, n) by expectation-maximisation, and return the best."""
    shares, codes = _indicators(starts, count), starts
    for _ in range(SWEEPS):
        sizes, means, within = _moments(whitened, shares)
        slopes = np.linalg.solve(within, means.mT).mT
        levels = np.log(sizes + 1e-300) - np.vecdot(slopes, means) / 2
        odds = slopes @ whitened.T + levels[:, :, None]
        before, codes = codes, odds.argmax(axis=1)
        if (codes == before).all():
            break
        odds -= odds.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum(odds, -50), out=odds)
        shares /= shares.sum(axis=1, keepdims=True)
    codes = np.vstack([codes, starts])
    found = evidence(whitened, codes) if codes.max() + 1 == count else np.array([-np.inf])
    return Partition(codes[found.argmax()], whitened.shape[1], found.max())


def pooled(points: Matrix, codes: Codes) -> tuple[Matrix, Matrix]:
    """Return the parts' means (k, r) and their pooled covariance (r, r), for whitened points."""
    _, means, within = _moments(points, _indicators(codes[None], codes.max() + 1))
    return means[0], within[0]


def _indicators(codes: Codes, count: int) -> Stack:
    return (codes[:, None] == np.arange(count)[:, None]).astype(float)


def _moments(whitened: Matrix, shares: Stack) -> tuple[Matrix, Stack, Stack]:
    """Return the parts' sizes (m, k), means (m, k, r) and pooled covariance (m, r, r)."""
    sizes, sums = shares.sum(axis=2), shares @ whitened
    means = sums / np.maximum(sizes, 1e-300)[:, :, None]
    between = sums.mT @ means / len(whitened)
    return sizes, means, (1 + TIGHTEST) * np.eye(whitened.shape[1]) - between


def _splits(space: Space, codes: Codes, rng: np.random.Generator | None) -> Codes:
    """Return the most promising ways (m, n) to cut one part in two.

    The cuts run across each part's longest axes, as measured and as whitened. With ``rng`` they
    also run across the directions that pursuit finds, where clusters hide from both.
    """
    count, samples = codes.max() + 1, len(codes)
    means, within = pooled(space.whitened, codes)
    residuals = space.whitened - means[codes]
    white = residuals @ np.linalg.inv(np.linalg.cholesky(within)).T
    hidden = white[:, :0] if rng is None else _pursued(residuals, rng)
    gains, cuts = [], []
    for part in np.flatnonzero(np.bincount(codes) > 1):
        rows = np.flatnonzero(codes == part)
        own = white[rows]
        longest = [
            x @ np.linalg.eigh(x.T @ x)[1][:, -2:]
            for x in (space.coordinates[rows] - space.coordinates[rows].mean(axis=0), own)
        ]
        order = np.argsort(np.hstack([*longest, hidden[rows]]).T, axis=1)
        sums = np.cumsum(own[order], axis=1)[:, :-1]
        left = np.arange(1, len(rows))
        right = len(rows) - left
        explained = np.vecdot(sums, sums) * (len(rows) / samples / left / right)
        gain = -samples / 2 * np.log(np.maximum(1 - explained, TIGHTEST))
        # At half the price of its choices, a cut near the middle beats one that peels off a sample.
        gain += (gammaln(left + 1) + gammaln(right + 1) - gammaln(len(rows) + 1)) / 2
        gains += list(gain.max(axis=1))
        cuts += [rows[o[: at + 1]] for o, at in zip(order, gain.argmax(axis=1), strict=True)]
    chosen = np.unique(-np.round(gains, 6), return_index=True)[1][:FINALISTS]
    starts = np.tile(codes, (len(chosen), 1))
    for start, number in zip(starts, chosen, strict=True):
        start[cuts[number]] = count
    return starts


def _pursued(residuals: Matrix, rng: np.random.Generator) -> Matrix:
    """Return scores (n, m) of low kurtosis, for even classes, and high skew, for uneven ones."""
    cloud = reduce(residuals)[0]
    if cloud.rank < 2:
        return cloud.whitened
    found = []
    for index in ("kurtosis", "skewness"):
        starts = rng.standard_normal((1, cloud.rank, PURSUIT_STARTS), dtype=SEARCH_PRECISION)
        landscape = Landscape(cloud, index, maximise=index == "skewness")
        frames, heights, _ = descend(landscape, starts, np.zeros(PURSUIT_STARTS), PURSUIT_STEPS)
        found.append(cloud.whitened @ frames[0][:, np.argsort(heights)[:3]])
    return np.hstack(found)
