"""A whole pursuit: one search for a joint view, or one for each axis of a stepwise view."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import takewhile, zip_longest

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Stack, Vector, fixed_signs
from workbench.kernels.pursuit import held_out, ridge
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.descent import descend
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.search import FIRST_STARTS, Optima, Search, best_of_each, confirmed
from workbench.kernels.pursuit.stability import alignments
from workbench.kernels.pursuit.terms import Goal, Method, Outcome, Trace, Views

POLISHED = 12  # the leading optima, whose order and identity are settled in double precision


def pursue(
    cloud: Cloud,
    goals: Sequence[Goal],
    method: Method,
    random: np.random.Generator,
    *,
    specimens: NDArray[np.intp] | None = None,
    exact: bool = True,
    report: Callable[[], None] = lambda: None,
) -> list[Outcome]:
    """Meet the goals in turn, deflating between them.

    Replicates share a code in ``specimens``.
    Without ``exact`` the objectives have five digits, which is all that a null draw needs.
    """
    guides: list[Outcome] = []
    if exact and method.gammas and any(goal.gamma is not None for goal in goals[:-1]):
        # A later axis points as it does at the suggested γs, so an earlier γ cannot flip it.
        suggested = [replace(goal, gamma=None, optimum=0) for goal in goals]
        guides = pursue(cloud, suggested, method, deepcopy(random), report=report)
    outcomes: list[Outcome] = []
    chosen: list[tuple[Goal, Matrix | None]] = []  # for the next goals: a setting, and a start
    for goal, stream, guide in zip_longest(goals, random.spawn(len(goals)), guides):
        if outcomes:
            cloud = cloud.deflated(outcomes[-1].view.vectors[0, :, 0], method.deflation)
        if goal.rivals and not chosen:
            run = list(takewhile(lambda each: each.rivals, goals[len(outcomes) :]))
            codes = np.arange(len(cloud.shares)) if specimens is None else specimens
            quick = held_out.QuickSearch(method.deflation, stream.spawn(1)[0], report)
            choice = held_out.choose(cloud, run, codes, quick)
            starts = [] if choice.loadings is None else np.hsplit(choice.loadings, len(run))
            chosen = list(zip_longest(choice.plan, starts))
        separation = choice.separation if chosen else None
        goal, known = chosen.pop(0) if chosen else (goal, None)
        landscape = Landscape(cloud.leading(goal.compress), goal.index, maximise=goal.maximise)
        search = Search(landscape, goal.count, stream, method.solver, report)
        if method.gammas:
            outcome = _along_grid(search, goal, method, exact, guide)
        else:
            outcome = _at_one_gamma(search, goal, method, exact, known)
        outcomes.append(replace(outcome, separation=separation))
    return outcomes


def resume(cloud: Cloud, goals: Sequence[Goal], method: Method, loadings: Matrix) -> list[Outcome]:
    """Descend from earlier ``loadings`` (p, all axes) alone, at the goals' fixed γ."""
    outcomes: list[Outcome] = []
    for goal, start in zip(goals, np.hsplit(loadings, len(goals)), strict=True):
        if outcomes:
            cloud = cloud.deflated(outcomes[-1].view.vectors[0, :, 0], method.deflation)
        landscape = Landscape(cloud.leading(goal.compress), goal.index, maximise=goal.maximise)
        gammas = np.array([goal.gamma], float)
        frames = landscape.frames((landscape.cloud.axes.T @ start)[None], gammas)
        frames, heights, converged = descend(landscape, frames, gammas)
        view = _views(landscape, gammas, frames, heights)
        hits = np.ones(1, int)
        outcomes.append(Outcome(goal, view, gammas[0], converged[0], view.objective, hits))
    return outcomes


def _at_one_gamma(
    search: Search, goal: Goal, method: Method, exact: bool, start: Matrix | None
) -> Outcome:
    gamma, settled, known, first = goal.gamma, True, [], FIRST_STARTS
    if gamma is None and not ridge.plentiful(search.landscape.cloud):
        gamma, settled, scouted = ridge.scout(search)
        if method.solver == "gradient":
            known, first = [scouted], FIRST_STARTS // 2
    gammas = np.array([gamma or 0.0])
    if start is not None and method.solver == "gradient":
        known = search.descend(gammas, [search.frames_of(start[None], gammas)])
    if method.starts is None:
        found = [search.confirm(gammas[0], known, first)]
    else:
        found = search.explore(gammas, method.starts)
    if exact:
        found = search.polish(gammas, found, POLISHED)
    return replace(_choose(search, gammas, found[0], goal, exact), settled=settled)


def _along_grid(
    search: Search, goal: Goal, method: Method, exact: bool, guide: Outcome | None
) -> Outcome:
    landscape, gammas = search.landscape, np.array(method.gammas, float)
    starts = method.starts or ridge.trace_starts(search, len(gammas))
    found = search.share(gammas, search.explore(gammas, starts))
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
    outcome = _choose(search, gammas[[level]], found[level], goal, exact)
    counts = np.array([len(each) for each in found])
    return replace(
        outcome,
        view=outcome.view if goal.optimum else views.at(level),
        converged=outcome.converged and bool(best.converged.all()),
        settled=settled,
        trace=Trace(views, counts, distances, suggested),
    )


def _choose(search: Search, gammas: Vector, optima: Optima, goal: Goal, exact: bool) -> Outcome:
    if (number := goal.optimum) >= len(optima):
        raise ValueError(
            f"There is no optimum {number}: the search found {len(optima)}, numbered from 0."
        )
    chosen = optima[number : number + 1]
    if exact and number:
        (chosen,) = search.polish(gammas, [chosen], 1)
    return Outcome(
        goal=goal,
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
