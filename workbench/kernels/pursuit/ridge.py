"""The ridge trace, and the choice of γ from it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.optima import Optima
from workbench.kernels.pursuit.search import Search
from workbench.kernels.pursuit.stability import procrustes_map, settle

GAMMAS = np.arange(21) / 20
PLENTY = 10  # samples for each dimension searched, from which no ridge is needed
TRACE_STARTS = 100
SCOUT_STARTS, SCOUT_FINALISTS = 48, 6
SCOUT_REACH = (4, 10, 20)  # the trace is extended in stages, as it usually settles early


def plentiful(cloud: Cloud) -> bool:
    return cloud.effective_samples >= PLENTY * cloud.rank - 1e-6


def best_vectors(landscape: Landscape, gammas: Vector, found: Sequence[Optima]) -> Stack:
    """Return V (g, r, q) of the best optimum at each γ."""
    frames = np.stack([each.frames[..., 0] for each in found], axis=-1)
    return landscape.vectors(frames.astype(float), gammas)


def distances(landscape: Landscape, gammas: Vector, found: Sequence[Optima]) -> Matrix:
    """Return the Procrustes map. Whitened data are orthonormal, so σV stands for the scores."""
    return procrustes_map(landscape.cloud.spread[:, None] * best_vectors(landscape, gammas, found))


def suggest(landscape: Landscape, gammas: Vector, found: Sequence[Optima]) -> tuple[int, bool]:
    """Return the level of the suggested γ, and whether the trace is settled there."""
    if gammas[0] == 0 and plentiful(landscape.cloud):
        return 0, True
    return settle(distances(landscape, gammas, found), first=int(gammas[0] == 0))


def scout(search: Search) -> tuple[float, bool, Optima]:
    """Follow the trace only until it settles. Returns that γ, whether it did, and its optima."""
    search = replace(search, solver="gradient")
    found: list[Optima] = []
    for reach in SCOUT_REACH:
        gammas, known = GAMMAS[1 : reach + 1], len(found)
        found += search.race(gammas[known:], SCOUT_STARTS, SCOUT_FINALISTS)
        found = search.share(gammas, found, fresh=known)
        level, settled = suggest(search.landscape, gammas, found)
        if settled:
            break
    return float(gammas[level]), settled, found[level][:1]
