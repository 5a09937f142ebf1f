"""Searching for the best optimum at one γ, or at several in one batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Stack, Vector
from workbench.kernels.pursuit.descent import descend
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.quasi_power import quasi_power

SEARCH_PRECISION: Any = np.float32  # finds the same basins, much faster on large tables
SOLVERS = ("gradient", "quasi-power", "shifted-quasi-power")
CONFIRMATIONS = 6  # independent starts that must reach the best optimum
FIRST_STARTS = 200
MOST_STARTS = 3200
ROUND_STARTS = 2500  # that descend at once, over all γ: bounds the memory
HEAT_STEPS = 20  # enough to tell the promising starts from the rest
EXTRA_RIDGE = 2.0
BORROWED = 2  # optima offered to each neighbouring γ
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


@dataclass(frozen=True)
class Search:
    """Draws starts for views of ``count`` axes on one landscape, and descends from them."""

    landscape: Landscape
    count: int
    random: np.random.Generator
    solver: str = "gradient"
    report: Callable[[], None] = lambda: None  # called between batches; may raise to cancel

    def starts(self, gammas: Vector, number: int) -> list[Stack]:
        """Return ``number`` independent starts (q, r, number) for each γ.

        Under a small ridge, one axis sticks in false clusters wherever it starts, although real
        ones lie far deeper. So each start first descends a little under a larger ridge.
        """
        frames = [self._drawn(gamma, number) for gamma in gammas]
        if (
            self.count > 1
            or self.landscape.maximise
            or self.solver != "gradient"
            or not any(gammas)
        ):
            return frames
        larger = np.repeat(gammas, number)
        larger += EXTRA_RIDGE * self.random.random(len(larger)) ** 2 * (larger > 0)
        eased = descend(self.landscape, np.dstack(frames), larger, HEAT_STEPS, self.report)[0]
        return np.dsplit(eased, len(gammas))

    def _drawn(self, gamma: float, number: int) -> Stack:
        """Draw frames (q, r, number) that range from isotropic to near the leading axes.

        On wide data the best optimum is far more often reached from the leading axes, while
        isotropic starts find clusters that hide in the weak ones.
        """
        cloud = self.landscape.cloud
        frames = self.random.standard_normal(
            (self.count, cloud.rank, number), dtype=SEARCH_PRECISION
        )
        shrinkage = self.landscape.shrinkage(np.array([gamma], float))
        lean = np.maximum(self.random.uniform(-1 if gamma == 0 else -0.3, 2, number), 0)
        frames *= np.sqrt(shrinkage) * np.arange(1.0, cloud.rank + 1)[:, None] ** -lean
        if self.landscape.maximise:
            # A maximum points at a far sample, so a share of the starts does too.
            reach = cloud.whitened**2 @ shrinkage[:, 0] * np.sqrt(cloud.shares)
            far = np.argsort(-reach, kind="stable")[: number // 4]
            frames[0, :, : len(far)] = cloud.whitened[far].T * np.sqrt(shrinkage) + 1e-3
        return frames

    def frames_of(self, loadings: Stack, gammas: Vector) -> Stack:
        """Return the starts (q, r, m) that are nearest to some ``loadings`` (m, p, q)."""
        vectors = self.landscape.cloud.axes.T @ loadings
        vectors += 1e-12 * self.random.standard_normal(vectors.shape)  # in case none is near
        return self.landscape.frames(vectors, gammas).astype(SEARCH_PRECISION)

    def explore(self, gammas: Vector, starts: int) -> list[Optima]:
        """Return the optima that ``starts`` starts reach at each γ."""
        found: list[list[Optima]] = [[] for _ in gammas]
        most = max(ROUND_STARTS // len(gammas), 1)
        for first in range(0, starts, most):
            frames = self.starts(gammas, min(most, starts - first))
            solve = self.descend if self.solver == "gradient" else self._iterate
            for earlier, ends in zip(found, solve(gammas, frames, hits=1), strict=True):
                earlier[:] = [distinct(*earlier, ends)]
        return [each[0] for each in found]

    def confirm(self, gamma: float, known: Sequence[Optima], starts: int) -> Optima:
        """Double the starts until enough of them agree on the best optimum."""
        gammas = np.array([gamma])
        found = distinct(*known, *self.explore(gammas, starts))
        while not confirmed(found) and found.hits.sum() < MOST_STARTS:
            found = distinct(found, *self.explore(gammas, int(found.hits.sum())))
        return found

    def race(self, gammas: Vector, starts: int, finalists: int) -> list[Optima]:
        """Find good optima at each γ cheaply: only the leaders of a short heat descend fully."""
        heats = self.descend(gammas, self.starts(gammas, starts), steps=HEAT_STEPS)
        leaders = [heat.frames[..., np.argsort(heat.heights)[:finalists]] for heat in heats]
        return [distinct(ends) for ends in self.descend(gammas, leaders)]

    def share(self, gammas: Vector, found: Sequence[Optima]) -> list[Optima]:
        """Start each γ from its neighbours' best optima until none gains.

        A jump between neighbours is then real, and no missed optimum.
        """
        found = list(found)
        changed = set(range(len(gammas)))
        while True:
            offers = {
                level: [found[near].frames[..., :BORROWED] for near in donors]
                for level in range(len(gammas))
                if (donors := sorted({level - 1, level + 1} & changed))
            }
            if not offers:
                return found
            frames = [np.concatenate(offer, axis=-1) for offer in offers.values()]
            changed = set()
            for level, ends in zip(offers, self.descend(gammas[list(offers)], frames), strict=True):
                if ends.heights.min() < found[level].heights[0] - SAME_HEIGHT / 10:
                    found[level] = distinct(found[level], ends[np.argsort(ends.heights)[:1]])
                    changed.add(level)

    def polish(self, gammas: Vector, found: Sequence[Optima], count: int) -> list[Optima]:
        """Finish the first ``count`` optima at each γ in double precision.

        The published iteration is left as it ended.
        """
        if self.solver != "gradient":
            return list(found)
        ends = self.descend(gammas, [each.frames[..., :count].astype(float) for each in found])
        return [
            distinct(replace(end, hits=each.hits[:count]), each[count:])
            for end, each in zip(ends, found, strict=True)
        ]

    def descend(
        self, gammas: Vector, frames: Sequence[Stack], *, hits: int = 0, steps: int | None = None
    ) -> list[Optima]:
        """Descend from each γ's frames, all as one batch."""
        sizes = np.array([each.shape[-1] for each in frames])
        batch = np.concatenate(frames, axis=-1), np.repeat(gammas, sizes)
        ends = Optima(
            *descend(self.landscape, *batch, steps, self.report), np.full(sizes.sum(), hits)
        )
        return [ends[last - size : last] for size, last in zip(sizes, sizes.cumsum(), strict=True)]

    def _iterate(self, gammas: Vector, frames: Sequence[Stack], *, hits: int) -> list[Optima]:
        landscape, found = self.landscape, []
        options = {"maximise": landscape.maximise, "shifted": self.solver != "quasi-power"}
        for gamma, starts in zip(gammas, frames, strict=True):
            each_gamma = np.full(starts.shape[-1], gamma)
            runs = []
            for start in landscape.vectors(starts, each_gamma):
                self.report()
                runs.append(quasi_power(landscape.cloud, start, gamma, **options))
            vectors, converged = (np.array(part) for part in zip(*runs, strict=True))
            ends = landscape.frames(vectors, each_gamma)
            heights = landscape(ends, each_gamma)[0]
            found.append(Optima(ends, heights, converged, np.full(len(runs), hits)))
        return found


def confirmed(found: Optima) -> bool:
    """Say whether enough starts reached the best height, at one optimum or at tied ones."""
    return bool(found.hits[found.heights < found.heights[0] + SAME_HEIGHT].sum() >= CONFIRMATIONS)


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
