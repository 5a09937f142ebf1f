"""The distinct places where descents ended, and how often each was reached."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Stack, Vector

# Two ends are one optimum when they agree this well, which single precision easily does.
SAME_HEIGHT = 1e-4
SAME_SUBSPACE = 0.01  # the sum of the squared sines of the angles between them


@dataclass(frozen=True)
class Optima:
    """Local optima at one γ."""

    frames: Stack  # (q, r, k)
    heights: Vector  # (k,) lower is better
    converged: NDArray[np.bool_]
    hits: NDArray[np.int64]  # independent starts that ended here; 0 if borrowed from another γ

    def __len__(self) -> int:
        return len(self.heights)

    def __getitem__(self, which: slice | NDArray[np.intp]) -> "Optima":
        return Optima(
            self.frames[..., which], self.heights[which], self.converged[which], self.hits[which]
        )


def joined(found: Sequence[Optima]) -> Optima:
    parts = zip(*(vars(each).values() for each in found), strict=True)
    return Optima(*(np.concatenate(part, axis=-1) for part in parts))


def best_of_each(found: Sequence[Optima]) -> Optima:
    return joined([each[:1] for each in found])


def distinct(*found: Optima) -> Optima:
    """Pool the optima, merge those that coincide, and put the best first."""
    ends = joined(found)
    ends = ends[np.argsort(ends.heights, kind="stable")]
    frames = np.ascontiguousarray(ends.frames.T)
    # Only ends of nearly one height can coincide. In each such run, the best end that is still
    # free claims its twins.
    run = np.cumsum(np.diff(ends.heights, prepend=-np.inf) > SAME_HEIGHT)
    owner, free = np.arange(len(ends)), np.arange(len(ends))
    while free.size:
        leader = free[np.searchsorted(run[free], run[free])]
        near = np.flatnonzero(ends.heights[free] - ends.heights[leader] <= SAME_HEIGHT)
        cosines = frames[free[near]].mT @ frames[leader[near]]
        twins = near[frames.shape[2] - (cosines**2).sum(axis=(1, 2)) < SAME_SUBSPACE]
        owner[free[twins]] = leader[twins]
        free = free[(owner[free] == free) & (free != leader)]
    leaders = np.unique(owner)
    return replace(ends[leaders], hits=np.bincount(owner, ends.hits)[leaders].astype(np.int64))
