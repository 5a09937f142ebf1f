"""A whole pursuit: one search for a joint view, or one for each axis of a stepwise view."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector, fixed_signs
from workbench.kernels.pursuit import ridge
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.descent import descend
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.search import Optima, Search, best_of_each, confirmed
from workbench.kernels.pursuit.stability import alignments
from workbench.kernels.pursuit.terms import Goal, Method, Outcome, Trace, Views

POLISHED = 12  # the leading optima, whose order and identity are settled in double precision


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
    guides: list[Outcome] = []
    if exact and method.gammas and any(goal.gamma is not None for goal in goals[:-1]):
        # A later axis points as it does at the suggested γs, so an earlier γ cannot flip it.
        suggested = [replace(goal, gamma=None, optimum=0) for goal in goals]
        guides = pursue(cloud, suggested, method, deepcopy(random), report=report)
    outcomes: list[Outcome] = []
    for goal, stream, guide in zip_longest(goals, random.spawn(len(goals)), guides):
        if outcomes:
            cloud = cloud.deflated(outcomes[-1].view.vectors[0, :, 0], method.deflation)
        landscape = Landscape(cloud, method.index, maximise=goal.maximise)
        search = Search(landscape, goal.count, stream, method.solver, report)
        if method.gammas:
            outcomes.append(_along_grid(search, goal, method, exact, guide))
        else:
            outcomes.append(_at_one_gamma(search, goal, method, exact))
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


def _at_one_gamma(search: Search, goal: Goal, method: Method, exact: bool) -> Outcome:
    gamma, settled, known = goal.gamma, True, None
    if gamma is None and not ridge.plentiful(search.landscape.cloud):
        gamma, settled, known = ridge.scout(search)
    gammas = np.array([gamma or 0.0])
    if method.starts is None:
        found = [search.confirm(gammas[0], known if method.solver == "gradient" else None)]
    else:
        found = search.explore(gammas, method.starts)
    if exact:
        found = search.polish(gammas, found, POLISHED)
    return replace(_choose(search, gammas, found[0], goal.optimum, exact), settled=settled)


def _along_grid(
    search: Search, goal: Goal, method: Method, exact: bool, guide: Outcome | None
) -> Outcome:
    landscape, gammas = search.landscape, np.array(method.gammas, float)
    found = search.share(gammas, search.explore(gammas, method.starts or ridge.TRACE_STARTS))
    if exact:
        found = search.polish(gammas, found, 1)
    best, distances = best_of_each(found), ridge.distances(landscape, gammas, found)
    suggested, settled = ridge.suggest(search, gammas, distances)
    views = _views(landscape, gammas, best.frames, best.heights)
    vectors = views.vectors @ alignments(landscape.cloud.spread[:, None] * views.vectors, suggested)
    views = replace(views, vectors=vectors)
    if guide is not None and np.vdot(guide.view.scores, views.at(suggested).scores) < 0:
        views = replace(views, vectors=-vectors)

    level = suggested if goal.gamma is None else gammas.tolist().index(goal.gamma)
    outcome = _choose(search, gammas[[level]], found[level], goal.optimum, exact)
    counts = np.array([len(each) for each in found])
    return replace(
        outcome,
        view=outcome.view if goal.optimum else views.at(level),
        converged=outcome.converged and bool(best.converged.all()),
        settled=settled,
        trace=Trace(views, counts, distances, suggested),
    )


def _choose(search: Search, gammas: Vector, optima: Optima, number: int, exact: bool) -> Outcome:
    if number >= len(optima):
        raise ValueError(
            f"There is no optimum {number}: the search found {len(optima)}, numbered from 0."
        )
    chosen = optima[number : number + 1]
    if exact and number:
        (chosen,) = search.polish(gammas, [chosen], 1)
    return Outcome(
        view=_views(search.landscape, gammas, chosen.frames, chosen.heights),
        gamma=float(gammas[0]),
        converged=bool(chosen.converged[0]),
        objectives=search.landscape.objective(optima.heights),
        hits=optima.hits,
        confirmed=confirmed(optima),
    )


def _views(landscape: Landscape, gammas: Vector, frames: Stack, heights: Vector) -> Views:
    vectors = landscape.vectors(frames, gammas)
    for each in vectors:
        each *= fixed_signs(landscape.cloud.axes @ each)
    return Views(landscape.cloud, vectors, landscape.objective(heights.astype(float)))
