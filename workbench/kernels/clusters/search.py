"""Choose the clusters: split the samples ever finer, join what has no valley, keep the best."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from workbench.kernels.clusters.partitions import (
    Codes,
    Partition,
    at_best_depth,
    depths_for,
    growing,
    refined,
)
from workbench.kernels.clusters.space import Space
from workbench.kernels.clusters.valleys import CHANCE, FEWEST, joined

MOST_PARTS = 24
PATIENCE = 3  # further parts to try, once they explain no more
LONG_PATIENCE = 7  # or once they only describe the clusters' shapes and outliers
# A large resample splits off only its last few parts, and takes the earlier ones from a tree.
LEAST_REGROWN, REGROWN_CELLS = 4, 80_000
SURE_CHANCE = 0.01  # one valley must be this clear, or the answer is one cluster
STRAY_RATIO = 5  # a cluster this many times smaller than the mean needs a valley, even if forced
LEAST_EVIDENCE = 3.0  # odds of 20 to 1


@dataclass(frozen=True)
class Found:
    """The clusters, and the finer parts from which they were joined."""

    clusters: Partition
    parts: Partition

    @property
    def evidence(self) -> float:
        return self.clusters.evidence


def search(
    space: Space,
    count: int | None,
    rng: np.random.Generator,
    *,
    faint: bool = False,
    behind: Space | None = None,
) -> list[Found]:
    """Return the clusters with most evidence, and then the best of ever fewer clusters.

    There are ``count`` of them, or else any number from one.
    With ``faint``, clusters that are small or have little evidence beat the answer one.
    Clusters in a view have no more evidence than they have in the table ``behind`` it.
    """
    path = growing(space, depths_for(space), rng)
    finest = next(path)
    one = best = Found(finest, finest)
    tried, kept, sure = [], [], bool(count)
    for parts in islice(path, 0 if count == 1 else MOST_PARTS + (count or 0)):
        finest = max(finest, parts, key=lambda each: each.evidence)
        if parts.count >= (count or 2):
            tried.append(parts)
            found = _clusters(space, parts, _fewest(space), count, behind)
            if count or (found.clusters.count > 1 and found.evidence > LEAST_EVIDENCE):
                kept.append(found)
                sure = sure or bool(_joined(space, parts, _fewest(space), None, SURE_CHANCE).any())
                best = max(kept, key=lambda each: each.evidence)
        gain_ended = min(finest.count + PATIENCE, best.parts.count + LONG_PATIENCE)
        if parts.count >= max(gain_ended, (count or 0) + 1):
            break
    if not (sure or faint):
        kept = []
    elif not kept and faint:
        small = (_clusters(space, parts, FEWEST, count, None) for parts in tried)
        kept = [found for found in small if found.clusters.count > 1]
    choices: list[Found] = []
    for found in sorted(kept, key=lambda each: -each.evidence):
        if not choices or found.clusters.count < choices[-1].clusters.count:
            choices.append(found)
    return choices or [one]


def search_again(space: Space, found: Found, rows: Codes, rng: np.random.Generator) -> Codes:
    """Find as many clusters among some ``rows``: afresh, unless the old ones fit better."""
    old = np.unique(found.parts.codes[rows], return_inverse=True)[1]
    first = max(old.max() + 1 - max(LEAST_REGROWN, REGROWN_CELLS // space.whitened.size), 1)
    *_, fresh = islice(growing(space, [space.rank], rng, first), old.max() + 2 - first)
    parts = max(refined(space.whitened, old[None], old.max() + 1), fresh, key=lambda p: p.evidence)
    return joined(space, parts.codes, _fewest(space), min(found.clusters.count, parts.count))


def peels_off_outliers(space: Space, found: Partition) -> bool:
    """Say whether a forced number of clusters was reached with a few stray samples."""
    if np.bincount(found.codes).min() >= len(found.codes) / found.count / STRAY_RATIO:
        return False
    return bool(_joined(space, found, _fewest(space), None, SURE_CHANCE).max() + 1 < found.count)


def _fewest(space: Space) -> int:
    return int(np.clip(len(space.whitened) // 10, 4, 8))


def _joined(space: Space, parts: Partition, fewest: int, count: int | None, chance: float) -> Codes:
    # A valley can be clearer along a few more axes than were worth their price in the search.
    depth = max(parts.depth, min(len(parts.codes) // 8, 8))
    return joined(space.leading(depth), parts.codes, fewest, count, chance)


def _clusters(
    space: Space,
    parts: Partition,
    fewest: int,
    count: int | None,
    behind: Space | None,
) -> Found:
    found = at_best_depth(space, _joined(space, parts, fewest, count, CHANCE))
    if behind is not None:
        found = replace(
            found, evidence=min(found.evidence, at_best_depth(behind, found.codes).evidence)
        )
    return Found(found, parts)
