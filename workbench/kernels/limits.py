"""Control limits for Hotelling's T² and the residual sum of squares Q."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.special

from workbench.kernels.arrays import Matrix, Vector

FEWEST_FOR_QUANTILES = 39  # which leaves two samples beyond a 95% limit
MOST_BEND = 1.25  # of the tail's slope to the shoulder's; more means a group of outliers


def t2_limit(samples: int, components: int, level: float) -> float:
    """Return the usual F limit, k (n − 1) / (n − k) · F(k, n − k)."""
    spare = samples - components
    if spare < 1:
        return np.nan
    return components * (samples - 1) / spare * scipy.special.fdtri(components, spare, level)


def residual_moments(residuals: Matrix) -> Vector:
    """Return θ₁, θ₂ and θ₃: the sums of the powers of the residual variances along their axes."""
    rows, columns = residuals.shape
    gram = residuals.T @ residuals if columns <= rows else residuals @ residuals.T
    gram /= max(rows - 1, 1)
    return np.array([np.trace(gram), np.vdot(gram, gram), np.vdot(gram @ gram, gram)])


def q_limit(moments: Vector, level: float) -> float:
    """Return Jackson and Mudholkar's limit, which takes a power h of Q to be Gaussian."""
    if moments[0] <= 0:
        return 0.0
    second, third = moments[1] / moments[0] ** 2, moments[2] / moments[0] ** 3
    # One large residual axis among many small ones makes h negative, and the formula then gives
    # the lower tail. Its value at h = 0, a log-normal, errs on the safe side.
    power = max(1 - 2 * third / (3 * second**2), 1e-6)
    shift = scipy.special.ndtri(level) * np.sqrt(2 * second) + second * (power - 1)
    return float(moments[0] * max(1 + power * shift, 0.0) ** (1 / power))


def own_t2_limit(samples: int, components: int, level: float) -> float:
    """Return the exact limit for the fitted samples themselves, from the beta distribution."""
    spare = (samples - components - 1) / 2
    share = scipy.special.betaincinv(components / 2, spare, level) if spare > 0 else np.nan
    return (samples - 1) ** 2 / samples * share


def long_tail_limit(
    values: Vector, weights: Vector, gaussian: Callable[[float], float], level: float
) -> float:
    """Return the ``gaussian`` limit, or a log-normal one if the distances have a longer tail.

    It is fitted to their median and ninth decile, which a few outliers hardly move. A group of
    outliers bends the tail, and then gets the ``gaussian`` limit.
    """
    usual, used = float(gaussian(level)), (weights > 0) & (values > 0)
    if used.sum() < 10 or not gaussian(0.5) > 0:
        return usual
    order, shares = np.argsort(values[used]), weights[used] / weights[used].sum()
    places = shares[order].cumsum() - shares[order] / 2
    logs = np.log(values[used][order])
    median, quartile, decile, own = np.interp([0.5, 0.75, 0.9, level], places, logs)
    shoulder, tail = (np.array([quartile, decile]) - median) / scipy.special.ndtri([0.75, 0.9])
    by_chance = 1 + 2 * np.sqrt(shares @ shares)  # about 1.5 standard errors
    is_long = decile - median > by_chance * np.log(gaussian(0.9) / gaussian(0.5))
    if not is_long or tail > MOST_BEND * shoulder:
        return usual
    return max(usual, float(np.exp(min(median + tail * scipy.special.ndtri(level), own))))


class Reference(NamedTuple):
    """The distribution of a distance, such as Q, that ordinary samples have.

    Its cube root is nearly Gaussian if it is a scaled χ² (Wilson and Hilferty), which gives
    Student's t for one more sample. With enough samples, their own quantiles correct the shape.
    """

    mean: float
    sd: float
    dof: float
    expected: Vector  # quantiles of t
    found: Vector  # the same quantiles of the standardised cube roots

    @classmethod
    def of(
        cls, values: Vector, weights: Vector | None = None, *, shaped: bool = True
    ) -> "Reference":
        weights = np.isfinite(values) * (1.0 if weights is None else weights)
        order = np.argsort(values[weights > 0])
        roots, shares = np.cbrt(values[weights > 0][order]), weights[weights > 0][order]
        if len(roots) < 2:
            return cls(np.nan, np.nan, np.nan, np.zeros(1), np.zeros(1))
        shares = shares / shares.sum()
        count, mean = 1 / (shares @ shares), shares @ roots
        sd = np.sqrt(shares @ (roots - mean) ** 2 * (count + 1) / (count - 1))
        if not (shaped and count > 4 and sd):
            return cls(mean, sd, count - 1, np.zeros(1), np.zeros(1))
        # The k-th of n values has k/(n + 1) of new ones below it. The outermost say too little.
        ends = scipy.special.stdtrit(count - 1, np.array([2, count - 1]) / (count + 1))
        expected = np.linspace(ends[0], ends[1], 101)
        places = (count * (shares.cumsum() - shares / 2) + 0.5) / (count + 1)
        found = np.interp(scipy.special.stdtr(count - 1, expected), places, (roots - mean) / sd)
        if count < FEWEST_FOR_QUANTILES:  # a few samples can show a long tail, but not a short one
            found = np.maximum(found, expected)
        return cls(mean, sd, count - 1, expected, found)

    def limit(self, level: float, stretch: Vector | float = 1.0) -> Vector:
        """Return the limit for one more sample, whose sd may be ``stretch`` times the others'."""
        t = scipy.special.stdtrit(self.dof, level)
        t += np.interp(t, self.expected, self.found - self.expected)
        return np.maximum(self.mean + stretch * self.sd * t, 0) ** 3

    def p_values(self, values: Vector, stretch: Vector | float = 1.0) -> Vector:
        """Return the share of ordinary samples that lie further."""
        t = (np.cbrt(values) - self.mean) / (stretch * (self.sd or np.nan))
        return scipy.special.stdtr(
            self.dof, np.interp(t, self.found, self.found - self.expected) - t
        )


def moment_limit(values: Vector, level: float) -> float:
    """Return the limit that a new value stays below, given those of held-out samples."""
    return float(Reference.of(values).limit(level))
