"""Hartigan's dip: how far values on a line are from having one mode.

J. A. Hartigan and P. M. Hartigan, Ann. Statist. 13 (1985) 70–84.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from workbench.kernels.arrays import Vector

NULL_DRAWS = 999
LARGEST_NULL = 100  # samples: for more, dip × (√n + ROOT_SHIFT) has the same distribution
ROOT_SHIFT = 0.6


def dip(values: Vector) -> float:
    """Return the largest distance from the empirical distribution to the nearest unimodal one."""
    points, counts = np.unique(values, return_counts=True)
    above = np.cumsum(counts, dtype=float)
    below, twice = above - counts, 1.0
    # The distribution is convex left of the mode and concave right of it. Narrow the interval
    # that holds the mode, and keep the worst misfit of the parts that fall outside.
    while len(points) > 1:
        floor, floor_knots = _hull(points, below, convex=True)
        roof, roof_knots = _hull(points, above, convex=False)
        widest = np.argmax(roof - floor)
        first, last = floor_knots[floor_knots <= widest][-1], roof_knots[roof_knots >= widest][0]
        if (roof - floor)[widest] <= twice or last - first == len(points) - 1:
            break
        twice = np.max(np.r_[twice, (above - floor)[:first], (roof - below)[last + 1 :]])
        kept = slice(first, last + 1)
        points, below, above = points[kept], below[kept], above[kept]
    return float(twice / (2 * len(values)))


def dip_p_value(values: Vector) -> float:
    """Return the share of uniform samples with as large a dip; at least 0.001.

    The values must be independent, and their direction must not have been fitted to them.
    """
    null = _scaled_null(min(len(values), LARGEST_NULL))
    return float((1 + np.count_nonzero(null >= _scaled(values) - 1e-9)) / (1 + NULL_DRAWS))


def _hull(points: Vector, heights: Vector, *, convex: bool) -> tuple[Vector, NDArray[np.intp]]:
    """Return the greatest convex minorant, or the least concave majorant, and its knots."""
    widths = np.diff(points)
    knots = isotonic_regression(np.diff(heights) / widths, weights=widths, increasing=convex).blocks
    return np.interp(points, points[knots], heights[knots]), knots


def _scaled(values: Vector) -> float:
    return dip(values) * (len(values) ** 0.5 + ROOT_SHIFT)


@cache
def _scaled_null(count: int) -> Vector:
    return np.array([_scaled(row) for row in np.random.default_rng(0).random((NULL_DRAWS, count))])
