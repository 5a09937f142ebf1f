"""Distances to the PCA model of each class, with 1, 2, ..., k components, and their limits."""

from typing import Any

import numpy as np

from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.limits import FEWEST_FOR_QUANTILES, Reference
from workbench.kernels.principal import centred, principal_axes

LEVEL = 0.95


def fit_classes(values: Matrix, members: Mask, most: int) -> list[dict[str, Any]]:
    """Return the mean, the axes and the scores' sd of each class in ``members`` (n, g)."""
    classes = []
    for rows in members.T:
        mean, singular, axes = np.full(values.shape[1], np.nan), np.empty(0), values[:0].T
        if rows.any():
            deviations, mean, noise = centred(values[rows])
            singular, axes = principal_axes(deviations, most, noise=noise)
        classes.append({"mean": mean, "axes": axes, "sd": singular / rows.sum() ** 0.5})
    return classes


def distances(classes: list[dict[str, Any]], values: Matrix, most: int) -> tuple[Stack, Stack]:
    """Return T² and Q, each (k, n, g). A class of lower rank uses all its components."""
    t2, q = np.zeros((2, most, len(values), len(classes)))
    for at, each in enumerate(classes):
        deviations, rank = values - each["mean"], min(most, len(each["sd"]))
        squares = (deviations @ each["axes"][:, :rank]).T ** 2
        t2[:rank, :, at], q[:rank, :, at] = squares / each["sd"][:rank, None] ** 2, squares
        total = np.vecdot(deviations, deviations)
        left = total - q[..., at].cumsum(axis=0)
        q[..., at] = np.where(left < 1e-12 * total, 0, left)  # rounding
    return t2.cumsum(axis=0), q


def limits(t2: Stack, q: Stack, members: Mask) -> Stack:
    """Return the T² and the Q (k, g, 2) that each bring a sample to the limit alone.

    They come from the distances of held-out ``members``. Each distance is divided by its own
    limit, and a limit is then set on the sum.
    """
    found = np.full((len(t2), members.shape[1], 2), np.nan)
    for count, at in np.ndindex(found.shape[:2]):
        both = np.stack([t2[count, members[:, at], at], q[count, members[:, at], at]])
        if (both := both[:, ~np.isnan(both).any(axis=0)]).size:
            own = np.array([_limit(each) for each in both]).clip(1e-150)
            found[count, at] = own * _limit((both / own[:, None]).sum(axis=0))
    return found.clip(1e-150)


def _limit(held_out: Vector) -> float:
    # A small class's own quantiles could only widen the limit, which would let strangers in.
    shaped = len(held_out) >= FEWEST_FOR_QUANTILES
    return float(Reference.of(held_out, shaped=shaped).limit(LEVEL))


def combined(t2: Stack, q: Stack, limits: Stack) -> Stack:
    """Return the distance (k, n, g) to each class, which is 1 at its limit."""
    return np.sqrt(t2 / limits[:, None, :, 0] + q / limits[:, None, :, 1])
