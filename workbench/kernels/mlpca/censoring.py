"""Cells that are known only to lie below a limit, as measurements that a weighted fit can take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from workbench.kernels.arrays import Mask, Matrix, Vector

FAR = 30.0  # in sd: a normal distribution further than this from a limit just piles up at it
POPULATION_ROUNDS = 30
# The population counts as this many times wider than it is: it is only there to settle what the
# sample's measured cells leave open.
DIFFIDENCE = 2.0


@dataclass(frozen=True)
class Limits:
    """Which ``cells`` (n, p) are censored, and the interval of each, in row order."""

    cells: Mask
    low: Vector  # may be −∞
    high: Vector

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        return np.nonzero(self.cells)[1]

    def populations(self, values: Matrix) -> tuple[Vector, Vector]:
        """Return each feature's mean and sd, by expectation–maximisation."""
        columns, table = self.columns, values.copy()
        # Starting from the lowest limit keeps a high one from passing for a high value.
        lowest = np.full(values.shape[1], np.inf)
        np.minimum.at(lowest, columns, values[self.cells])
        table[self.cells] = lowest[columns]
        counts = np.count_nonzero(~np.isnan(values), axis=0).clip(1)
        unseen = (self.high - values[self.cells]) ** 2
        least = np.full(values.shape[1], np.inf)
        np.minimum.at(least, columns, unseen / 3)
        least[np.isinf(least)], unseen = 0.0, np.zeros_like(unseen)
        for _ in range(POPULATION_ROUNDS):
            mean = np.nansum(table, axis=0) / counts
            squares = np.nansum((table - mean) ** 2, axis=0)
            squares += np.bincount(columns, unseen, len(mean))
            spread = np.sqrt(np.maximum(squares / counts, least))
            table[self.cells], unseen = self.expected(mean, spread)
        return mean, spread

    def expected(self, mean: Vector, spread: Vector) -> tuple[Vector, Vector]:
        """Return each cell's mean and variance, knowing only its feature's population."""
        mean, spread = mean[self.columns], spread[self.columns]
        spread = np.where(spread > 0, spread, 1e-6 * np.abs(self.high) + 1e-100)
        centre, shift, variance = truncated_moments(mean, spread, self.low, self.high)
        # A skewed population has no tail below 0 to lose: being under a limit never raises a mean.
        expected = np.minimum(centre + spread * shift, np.maximum(mean, self.low))
        return expected, spread**2 * variance

    def as_measured(
        self, estimate: Vector | None, sd: Vector, mean: Vector, spread: Vector
    ) -> tuple[Vector, Vector]:
        """Return the values and sd whose χ² has the censored likelihood's slope and curvature.

        The ``estimate`` and measurement ``sd`` are by cell, and the population is by feature. Well
        inside its interval, a cell has next to no weight.
        """
        expected, variance = self.expected(mean, spread)
        weight = 1 / (DIFFIDENCE**2 * variance + sd**2)
        if estimate is None:
            return expected, weight**-0.5
        estimate = np.where(np.isnan(estimate), expected, estimate)
        # It is the true value that cannot be negative; its noise can.
        centre, shift, variance = truncated_moments(estimate, sd, self.low - 3 * sd, self.high)
        total = weight + (1 - variance) / sd**2
        values = centre + (weight * (expected - centre) + shift / sd) / total
        return values, np.maximum(total**-0.5, sd)


def truncated_moments(mean: Vector, sd: Vector, low: Vector, high: Vector) -> tuple[Vector, ...]:
    """Return a centre, and the mean and variance of a truncated normal about it, in units of sd."""
    centre = np.clip(mean, low - FAR * sd, high + FAR * sd)
    a, b = np.maximum((low - centre) / sd, -2 * FAR), np.minimum((high - centre) / sd, 2 * FAR)
    side = np.where(a + b > 0, -1.0, 1.0)  # the lower tail keeps its digits
    a, b = np.minimum(side * a, side * b), np.maximum(side * a, side * b)
    middle, width = (a + b) / 2, b - a
    narrow = width < 1e-2
    a = np.where(narrow, b - 1, a)
    log_mass = log_ndtr(b) + np.log1p(-np.exp(log_ndtr(a) - log_ndtr(b))) + np.log(2 * np.pi) / 2
    at_a, at_b = np.exp(-(a**2) / 2 - log_mass), np.exp(-(b**2) / 2 - log_mass)
    shift = at_a - at_b
    variance = np.clip(1 + a * at_a - b * at_b - shift**2, 0, 1)
    return centre, side * np.where(narrow, middle, shift), np.where(narrow, width**2 / 12, variance)
