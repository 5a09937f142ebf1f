"""Choosing the ridge, the compression and the index by samples that the search has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.pursuit import ridge
from workbench.kernels.pursuit.cloud import Cloud, reduce
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.search import Search
from workbench.kernels.pursuit.separation import held_out_separation
from workbench.kernels.pursuit.terms import Goal

GAMMAS = (2.0, 1.0, 0.5, 0.25, 0.1)
PLENTIFUL_GAMMAS = (1.0, 0.25, 0.0)
VIEW_STARTS, FOLD_STARTS = 64, 16
STEPS = 40  # enough to settle which samples go together
FEWEST_SPECIMENS = 6
MOST_SAMPLES, MOST_FOR_EACH_AXIS = 1000, 40  # the larger of these is enough to choose by
NOISE = 1.5  # noise seldom reaches this over √specimens on one axis, or half of it on more
TIE = 0.07  # in separation
SPARE_AXIS = 4  # ties

Plan = tuple[Goal, ...]  # one setting of a view's searches: one if joint, else one for each axis


@dataclass(frozen=True)
class Choice:
    """The plan that held-out samples chose."""

    plan: Plan
    loadings: Matrix | None = None  # (p, all axes) of the view that they judged
    separation: tuple[float, float] = (np.nan, np.nan)  # of that view, and of PCA's


@dataclass(frozen=True)
class QuickSearch:
    """Short searches, which are repeated for many plans and many parts of the samples."""

    deflation: str
    random: np.random.Generator
    report: Callable[[], None]

    def views(self, cloud: Cloud, plans: Sequence[Plan], known: Stack | None = None) -> Stack:
        """Return loadings (kinds, plans, p, all axes).

        The first kind is the best found. With ``known`` loadings (plans, p, all axes), the second
        is where these descend to.
        """
        count = plans[0][0].count
        starts = None if known is None else known[..., :count]
        found = self._optima(cloud, [plan[0] for plan in plans], starts)
        views = np.pad(found, [(0, 0)] * 3 + [(0, len(plans[0]) - 1)])
        for kind, number in np.ndindex(views.shape[:2]):
            view, rest = views[kind, number], cloud
            for axis, goal in enumerate(plans[number][1:], 1):
                rest = rest.deflated(rest.axes.T @ view[:, axis - 1], self.deflation)
                starts = None if known is None else known[[number]][..., [axis]]
                view[:, [axis]] = self._optima(rest, [goal], starts)[kind, 0]
        return views

    def _optima(self, cloud: Cloud, goals: Sequence[Goal], known: Stack | None) -> Stack:
        found: list[Stack] = []
        kinds, count = 1 if known is None else 2, goals[0].count
        for (index, compress), alike in groupby(goals, lambda goal: (goal.index, goal.compress)):
            searched, gammas = cloud.leading(compress), np.array([goal.gamma for goal in alike])
            if searched.rank == count:
                found += [np.stack([searched.axes] * kinds)] * len(gammas)
                continue
            landscape = Landscape(searched, index, maximise=goals[0].maximise)
            search = Search(landscape, count, self.random, report=self.report)
            starts = search.starts(gammas, VIEW_STARTS if known is None else FOLD_STARTS)
            if known is not None:
                warm = search.frames_of(known[len(found) :][: len(gammas)], gammas)
                starts = [np.dstack([warm[..., [at]], cold]) for at, cold in enumerate(starts)]
            ends = search.descend(gammas, starts, steps=STEPS)
            for gamma, end in zip(gammas, ends, strict=True):
                frames = end.frames[..., np.array([end.heights.argmin(), 0])[:kinds]]
                found.append(searched.axes @ landscape.vectors(frames, np.full(kinds, gamma)))
        return np.stack(found, axis=1)


def choose(
    cloud: Cloud, goals: Sequence[Goal], specimens: NDArray[np.intp], quick: QuickSearch
) -> Choice:
    """Choose one setting for the ``goals``. PCA stands unless a pursuit is clearly better."""
    axes, plain = sum(goal.count for goal in goals), _plan(goals)
    if cloud.rank == axes:
        return Choice(plain)
    pca = tuple(replace(goal, compress=goal.count) for goal in plain)
    rows, codes = shuffled(cloud, specimens, quick.random)
    count, values, shares = codes.max() + 1, cloud.coordinates[rows], cloud.shares[rows]
    folds = codes % (10 if count < 100 else 5)
    if count < FEWEST_SPECIMENS:
        return Choice(pca)

    plans = [pca, *_plans(cloud, goals)]
    views, refits = quick.views(reduce(values, shares)[0], plans)[0], []
    for fold in range(folds.max() + 1):
        training = reduce(values[folds != fold], shares[folds != fold])[0]
        if training.rank < axes:
            return Choice(pca)
        refits.append(quick.views(training, plans, views))
    judged = np.flatnonzero(steering(shares))[:MOST_SAMPLES]
    verdicts = [
        held_out_separation(values[judged] @ view, values[judged] @ refit, folds[judged])
        for view, refit in zip(views, np.stack(refits, axis=2).swapaxes(0, 1), strict=True)
    ]
    figures, groups = (np.array(each) for each in zip(*verdicts, strict=True))
    best, nearest = figures.T

    # Each fold's best view decides whether there are clusters. But the folds may each prefer
    # another real view, so those nearest to the whole view decide which plan shows the most.
    noise = NOISE / min(axes, 2) / np.sqrt(min(count, len(judged)))
    tie, chosen = min(TIE, noise), 0
    real = best > max(best[0], 0) / 2
    real[0] = False
    # Too few groups for the axes are bent into arcs, so it must pay well to give up PCA's.
    lead = np.where((groups <= axes) & (best[0] > noise), SPARE_AXIS * tie, tie)
    if np.any(real & (best > noise) & ((best + nearest) / 2 > best[0] + lead)):
        chosen = int(np.argmax(real & (nearest >= nearest[real].max() - tie / 2)))
    # With plenty of samples, plain pursuit is as safe as any, and it is the published view.
    enough = best[chosen] - np.clip(best[chosen] / 5, tie, TIE)
    if ridge.plentiful(cloud) and best[at := plans.index(plain)] >= enough:
        chosen = at
    loadings = cloud.axes @ views[chosen] if chosen else None
    return Choice(plans[chosen], loadings, (best[chosen], best[0]))


def shuffled(
    cloud: Cloud, specimens: NDArray[np.intp], random: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return enough of the rows to find the views by, and random numbers for their specimens.

    The order of the rows in the table has no effect.
    """
    most = max(MOST_SAMPLES, MOST_FOR_EACH_AXIS * cloud.rank)
    rows = random.permutation(np.argsort(cloud.whitened[:, 0], kind="stable"))[:most]
    _, firsts, codes = np.unique(specimens[rows], return_index=True, return_inverse=True)
    return rows, np.argsort(np.argsort(firsts))[codes]


def steering(weights: Vector) -> Mask:
    """Mark the samples that weigh enough to steer a view. The others would blur any valley."""
    return np.asarray(weights >= np.median(weights) / 2)


def _plan(
    goals: Sequence[Goal], gamma: float = 0.0, compress: int | None = None, rival: int = 0
) -> Plan:
    # Each stepwise axis that is removed leaves one component fewer.
    return tuple(
        replace(
            goal,
            gamma=gamma,
            compress=compress and compress - axis,
            index=goal.rivals[rival],
            rivals=(),
        )
        for axis, goal in enumerate(goals)
    )


def _plans(cloud: Cloud, goals: Sequence[Goal]) -> list[Plan]:
    """Return the plans to try, from the nearest to PCA to the freest."""
    axes, others = sum(goal.count for goal in goals), range(1, len(goals[0].rivals))
    if ridge.plentiful(cloud):
        ridges = [_plan(goals, gamma) for gamma in PLENTIFUL_GAMMAS]
        return ridges + [_plan(goals, rival=rival) for rival in others]
    safe = max(axes + 5, int(cloud.effective_samples / ridge.PLENTY))
    sizes = [size if size < cloud.rank else None for size in (axes + 2, axes + 5, safe)]
    return [
        *(_plan(goals, compress=size) for size in dict.fromkeys(sizes)),
        *(_plan(goals, gamma) for gamma in GAMMAS),
        *(_plan(goals, compress=sizes[-1], rival=rival) for rival in others),
    ]
