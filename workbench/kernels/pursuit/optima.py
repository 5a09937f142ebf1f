"""The distinct places where descents ended, and how often each was reached."""

from dataclasses import dataclass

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


def distinct(*found: Optima) -> Optima:
    """Pool the optima, merge those that coincide, and put the best first."""
    ends = Optima(
        np.concatenate([each.frames for each in found], axis=-1),
        np.concatenate([each.heights for each in found]),
        np.concatenate([each.converged for each in found]),
        np.concatenate([each.hits for each in found]),
    )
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
        free = np.delete(free, np.union1d(twins, np.flatnonzero(free == leader)))
    leaders = np.unique(owner)
    hits = np.bincount(owner, ends.hits)[leaders].astype(np.int64)
    return Optima(ends.frames[..., leaders], ends.heights[leaders], ends.converged[leaders], hits)
