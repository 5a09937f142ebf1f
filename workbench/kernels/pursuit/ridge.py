"""The ridge trace, and the choice of γ from it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.search import Optima, Search, best_of_each
from workbench.kernels.pursuit.stability import procrustes_map, settle

GAMMAS = np.arange(21) / 20
PLENTY = 10  # samples for each dimension searched, from which no ridge is needed
TRACE_STARTS = 100  # at each γ
FEWEST_TRACE_STARTS = 168  # over all of them
TRACE_BUDGET = 2e8  # multiplications, for one step of all the starts at one γ
SCOUT_STARTS, SCOUT_FINALISTS = 48, 6
SCOUT_STAGES = (2, 8, 20)  # the γ judged so far: the trace usually settles early


def plentiful(cloud: Cloud) -> bool:
    return cloud.effective_samples >= PLENTY * cloud.rank - 1e-6


def trace_starts(search: Search, levels: int) -> int:
    """Return the starts for each γ: fewer on a large, tall table.

    With plenty of samples the optima change little with γ, so a start at one γ serves them all.
    """
    if not plentiful(search.landscape.cloud):
        return TRACE_STARTS
    affordable = TRACE_BUDGET / max(search.landscape.cost(search.count), 1)
    return int(np.clip(affordable, np.ceil(FEWEST_TRACE_STARTS / levels), TRACE_STARTS))


def ahead(search: Search) -> int:
    """Return for how many further γ a view must last.

    One axis can cut real classes into two false clusters, and hold them for several γ.
    """
    return 4 if search.count == 1 else 2


def distances(landscape: Landscape, gammas: Vector, found: Sequence[Optima]) -> Matrix:
    """Return the Procrustes map. Whitened data are orthonormal, so σV stands for the scores."""
    vectors = landscape.vectors(best_of_each(found).frames, gammas)
    return procrustes_map(landscape.cloud.spread[:, None] * vectors)


def suggest(search: Search, gammas: Vector, distances: Matrix) -> tuple[int, bool]:
    """Return the level of the suggested γ, and whether the trace is settled there."""
    if gammas[0] == 0 and plentiful(search.landscape.cloud):
        return 0, True
    return settle(distances, int(gammas[0] == 0), ahead(search))


def scout(search: Search) -> tuple[float, bool, Optima]:
    """Follow the trace only until it settles. Returns that γ, whether it did, and its optima."""
    search = replace(search, solver="gradient")
    found: list[Optima] = []
    for judged in SCOUT_STAGES:
        gammas = GAMMAS[1:][: judged + ahead(search)]
        found += search.race(gammas[len(found) :], SCOUT_STARTS, SCOUT_FINALISTS)
        found = search.share(gammas, found)
        level, settled = suggest(search, gammas, distances(search.landscape, gammas, found))
        if settled and level < judged:
            break
    return float(gammas[level]), settled, found[level][:1]
