"""Sparse pursuit: the few features that best reproduce a view, and how often resamples agree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.pursuit.cloud import Cloud, reduce
from workbench.kernels.pursuit.held_out import QuickSearch, shuffled
from workbench.kernels.pursuit.terms import Outcome

RESAMPLES = 40
RESAMPLED = 0.8  # of the specimens, without replacement: a repeated sample is a small cluster
EXCHANGES = 3  # rounds, in which each feature may give way to a better one
MOST_EXCHANGED = 20  # among more features, one poor choice hardly matters
NEW = 1e-9  # a feature with less of its variance left is one that the others already give


def select(values: Matrix, outcomes: Sequence[Outcome], most: int) -> Mask:
    """Mark at most ``most`` features, from which regression best gives the outcomes' scores."""
    scores = np.hstack([each.view.scores[0] for each in outcomes])
    return _regressors(values, scores, outcomes[0].view.cloud.shares, most)


def cloud_of(values: Matrix, weights: Vector | None, selected: Mask) -> Cloud:
    """Return the cloud of the ``selected`` features, with axes that are 0 in the others."""
    cloud = reduce(values[:, selected], weights)[0]
    axes = np.zeros((len(selected), cloud.rank))
    axes[selected] = cloud.axes
    deviations = values - cloud.shares @ values
    total = np.einsum("n,np,np->", cloud.shares, deviations, deviations)
    return replace(cloud, axes=axes, projection=axes, total_variance=total)


def frequencies(
    values: Matrix,
    cloud: Cloud,
    outcomes: Sequence[Outcome],
    most: int,
    specimens: NDArray[np.intp],
    quick: QuickSearch,
) -> Vector:
    """Return how often each feature is selected when part of the specimens are searched again."""
    plan = tuple(replace(each.goal, gamma=each.gamma) for each in outcomes)
    known = cloud.axes.T @ np.dstack([each.view.loadings for each in outcomes])
    coordinates, chosen = cloud.coordinates, np.zeros(values.shape[1])
    for _ in range(RESAMPLES):
        rows, codes = shuffled(cloud, specimens, quick.random)
        rows = rows[codes < RESAMPLED * (codes.max() + 1)]
        part, centre = reduce(coordinates[rows], cloud.shares[rows])
        if part.rank >= known.shape[2]:
            scores = (coordinates[rows] - centre) @ quick.views(part, [plan], known)[0, 0]
            chosen += _regressors(values[rows], scores, part.shares, most)
    return chosen / RESAMPLES


def _regressors(values: Matrix, scores: Matrix, shares: Vector, most: int) -> Mask:
    """Forward selection by orthogonal least squares, then exchanges of one feature at a time."""
    roots = np.sqrt(shares)[:, None]
    deviations = values - values[0]  # so that a constant feature is exactly 0
    deviations = roots * (deviations - shares @ deviations)
    targets = np.linalg.qr(roots * scores).Q
    lengths, products = np.einsum("np,np->p", deviations, deviations), targets.T @ deviations

    def best_beside(others: list[int]) -> list[int]:
        basis = np.linalg.qr(deviations[:, others]).Q
        shared = basis.T @ deviations
        left = lengths - np.einsum("kp,kp->p", shared, shared)
        new = np.flatnonzero(left > NEW * lengths)
        gains = ((products - targets.T @ basis @ shared)[:, new] ** 2).sum(axis=0) / left[new]
        return [int(new[gains.argmax()])] if new.size else []

    chosen: list[int] = []
    while len(chosen) < most and (added := best_beside(chosen)):
        chosen += added
    for _ in range(EXCHANGES if len(chosen) <= MOST_EXCHANGED else 0):
        before = set(chosen)
        for _ in before:
            chosen = chosen[1:] + (best_beside(chosen[1:]) or chosen[:1])
        if set(chosen) == before:
            break
    return np.isin(np.arange(values.shape[1]), chosen)
