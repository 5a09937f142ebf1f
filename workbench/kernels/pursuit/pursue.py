"""A whole pursuit: one search for a joint view, or one for each axis of a stepwise view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Stack, Vector, fixed_signs
from workbench.kernels.pursuit import ridge
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.descent import descend
from workbench.kernels.pursuit.indices import plain_kurtosis
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.optima import Optima, distinct
from workbench.kernels.pursuit.search import Search, confirmed

POLISHED = 12  # the leading optima, whose order and identity are settled in double precision


@dataclass(frozen=True)
class Goal:
    """What one search looks for."""

    count: int
    maximise: bool
    gamma: float | None  # None chooses it
    optimum: int = 0  # which local optimum becomes the view; 0 is the best


@dataclass(frozen=True)
class Method:
    """What all the searches of a pursuit share."""

    index: str = "kurtosis"
    deflation: str = "scores"
    solver: str = "gradient"
    starts: int | None = None  # None searches until the best optimum is confirmed
    gammas: tuple[float, ...] | None = None  # search this whole ascending grid, sharing optima


@dataclass(frozen=True)
class Views:
    """Several views of one cloud."""

    cloud: Cloud
    vectors: Stack  # (k, r, q) on the cloud's axes
    objective: Vector

    @property
    def loadings(self) -> Stack:
        return self.cloud.axes @ self.vectors

    @property
    def projection(self) -> Stack:
        return self.cloud.projection @ self.vectors

    @property
    def scores(self) -> Stack:
        return self.cloud.whitened @ (self.cloud.spread[:, None] * self.vectors)

    @property
    def kurtosis(self) -> Vector:
        return np.array([plain_kurtosis(each, self.cloud.shares) for each in self.scores])


@dataclass(frozen=True)
class Trace:
    """The best view at each γ of a grid."""

    views: Views
    optima: NDArray[np.int64]  # how many distinct ones were found at each γ
    distances: Matrix
    suggested: int


@dataclass(frozen=True)
class Outcome:
    """What one search found."""

    view: Views  # just the chosen one
    gamma: float
    converged: bool
    objectives: Vector  # of every distinct optimum, best first
    hits: NDArray[np.int64]
    confirmed: bool = False
    settled: bool = True  # False where γ was to be chosen and the trace has no stable part
    trace: Trace | None = None


def pursue(
    cloud: Cloud,
    goals: Sequence[Goal],
    method: Method,
    random: np.random.Generator,
    *,
    exact: bool = True,
    report: Callable[[], None] = lambda: None,
) -> list[Outcome]:
    """Meet the goals in turn, deflating between them.

    Without ``exact`` the objectives have five digits, which is all that a null draw needs.
    """
    outcomes: list[Outcome] = []
    for goal, stream in zip(goals, random.spawn(len(goals)), strict=True):
        if outcomes:
            cloud = cloud.deflated(outcomes[-1].view.vectors[0, :, 0], method.deflation)
        landscape = Landscape(cloud, method.index, maximise=goal.maximise)
        search = Search(landscape, goal.count, stream, method.solver, report)
        outcomes.append(_meet(search, goal, method, exact))
    return outcomes


def resume(cloud: Cloud, goals: Sequence[Goal], method: Method, loadings: Matrix) -> list[Outcome]:
    """Descend from earlier ``loadings`` (p, all axes) alone, at the goals' fixed γ."""
    outcomes: list[Outcome] = []
    for goal, start in zip(goals, np.hsplit(loadings, len(goals)), strict=True):
        if outcomes:
            cloud = cloud.deflated(outcomes[-1].view.vectors[0, :, 0], method.deflation)
        landscape = Landscape(cloud, method.index, maximise=goal.maximise)
        gammas = np.array([goal.gamma], float)
        frames = landscape.frames((cloud.axes.T @ start)[None], gammas)
        frames, heights, converged = descend(landscape, frames, gammas)
        view = _views(landscape, gammas, frames, heights)
        outcomes.append(Outcome(view, gammas[0], converged[0], view.objective, np.ones(1, int)))
    return outcomes


def _meet(search: Search, goal: Goal, method: Method, exact: bool) -> Outcome:
    landscape, gamma, settled = search.landscape, goal.gamma, True
    if method.gammas is None:
        known = None
        if gamma is None and not ridge.plentiful(landscape.cloud):
            gamma, settled, known = ridge.scout(search)
        gammas, level = np.array([gamma or 0.0]), 0
        if method.starts is None:
            found = [search.confirm(gammas[0], known if method.solver == "gradient" else None)]
        else:
            found = search.explore(gammas, method.starts)
    else:
        gammas = np.array(method.gammas, float)
        found = search.share(gammas, search.explore(gammas, method.starts or ridge.TRACE_STARTS))
        if exact:
            found = _with_polished_leaders(search, gammas, found, 1)
        suggested, settled = ridge.suggest(landscape, gammas, found)
        level = suggested if gamma is None else method.gammas.index(gamma)

    here = gammas[level : level + 1]
    if exact:
        (found[level],) = _with_polished_leaders(search, here, [found[level]], POLISHED)
    optima = found[level]
    if goal.optimum >= len(optima):
        raise ValueError(
            f"There is no optimum {goal.optimum}: the search found {len(optima)}, numbered from 0."
        )
    chosen = optima[goal.optimum : goal.optimum + 1]
    if exact:
        (chosen,) = search.polish(here, [chosen])

    trace = None
    if method.gammas is not None:
        frames = np.stack([each.frames[..., 0] for each in found], axis=-1)
        trace = Trace(
            _views(landscape, gammas, frames, np.array([each.heights[0] for each in found])),
            np.array([len(each) for each in found]),
            ridge.distances(landscape, gammas, found),
            suggested,
        )
    return Outcome(
        view=_views(landscape, here, chosen.frames, chosen.heights),
        gamma=float(here[0]),
        converged=bool(chosen.converged[0]),
        objectives=landscape.objective(optima.heights),
        hits=optima.hits,
        confirmed=confirmed(optima),
        settled=settled,
        trace=trace,
    )


def _with_polished_leaders(
    search: Search, gammas: Vector, found: Sequence[Optima], count: int
) -> list[Optima]:
    leaders = search.polish(gammas, [each[:count] for each in found])
    return [distinct(first, each[count:]) for first, each in zip(leaders, found, strict=True)]


def _views(landscape: Landscape, gammas: Vector, frames: Stack, heights: Vector) -> Views:
    vectors = landscape.vectors(frames.astype(float), gammas)
    for each in vectors:
        each *= fixed_signs(landscape.cloud.axes @ each)
    return Views(landscape.cloud, vectors, landscape.objective(heights.astype(float)))
