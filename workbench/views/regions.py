"""Ellipses that should hold 95% of new samples: of each class, and of all (Hotelling's T²)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.data.arrays import Array
from workbench.views.framing import FEWEST_FOR_ELLIPSE, FRAME_MARGIN
from workbench.views.labels import Label
from workbench.views.transparency import INVISIBLE


class Region(NamedTuple):
    """``shape`` is a covariance, scaled so that the outline is at one standard deviation."""

    code: int | None  # of the class; None for all samples
    centre: Array
    shape: Array


def regions_of(
    scores: Array, tau: Array, visible: Array, classes: Label | None, *, hotelling: bool
) -> list[Region]:
    """Outline the samples that are not too uncertain to show. A hidden class has no ellipse."""
    if scores.shape[1] < 2:
        return []
    counted = tau <= INVISIBLE
    groups: dict[int | None, Array] = {None: counted} if hotelling else {}
    if classes is not None and classes.kind == "class":
        codes = np.where(counted & visible, classes.codes, -1)
        large = np.bincount(codes[codes >= 0]) >= FEWEST_FOR_ELLIPSE
        groups |= {int(code): codes == code for code in np.flatnonzero(large)}
    return [
        Region(code, *prediction_ellipse(scores[rows]))
        for code, rows in groups.items()
        if rows.sum() >= FEWEST_FOR_ELLIPSE
    ]


def prediction_ellipse(scores: Array) -> tuple[Array, Array]:
    """Return the centre and shape that hold a new Gaussian sample 95% of the time, in any plane."""
    n = len(scores)
    # 2 (n² − 1) / (n (n − 2)) times the quantile of F(2, n − 2), which has a closed form.
    limit = (n * n - 1) / n * (0.05 ** (-2 / (n - 2)) - 1)
    return scores.mean(axis=0), limit * np.cov(scores.T)


def holding(
    limits: Sequence[Sequence[float]], regions: Sequence[Region]
) -> Sequence[Sequence[float]]:
    """Widen limits until they hold some regions."""
    ends = list(np.transpose(limits))
    for _, centre, shape in regions:
        reach = (1 + FRAME_MARGIN) * np.sqrt(np.diag(shape))
        ends += [centre - reach, centre + reach]
    return np.column_stack([np.min(ends, axis=0), np.max(ends, axis=0)]).tolist()
