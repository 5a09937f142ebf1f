"""Control limits for Hotelling's T² and the residual sum of squares Q."""

import numpy as np
import scipy.special

from workbench.kernels.arrays import Matrix, Vector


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
