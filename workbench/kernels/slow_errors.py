"""What subtracting a smooth baseline does to the errors: it swaps a few slow ones for its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
import scipy.linalg

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.mlpca.filters import ridged_inverse

# Whichever allows more. The default smoothness needs about 50, and 724 features keep them all.
MOST_DIRECTIONS, MOST_CELLS = 64, 2**19
RIDGE = 1e-10  # a share of a feature's variance that is as good as none
NEGLIGIBLE = 0.1  # a curve's variance, as a share of the other errors' in its direction
# Weights that jump between neighbours ripple the curve more than even ones would. The factor, and
# the passes that part the ripple from the slow waves, were set by simulation.
RIPPLE, PASSES = 10.0, 16

Map = Callable[[Matrix], Matrix]  # multiplies columns (p, k) by a matrix


def taken_by(
    smooth: Map, transposed: Map, covariance: Map, width: int, trace: float
) -> tuple[Matrix, Matrix]:
    """Return L and R (p, r) such that the baseline's Jacobian is L Rᵀ.

    The smoother S has the weights held fixed, and would take all the slow errors. But the noise
    moves the weights, and so the curve: a model that believed the slow parts to be exact would fit
    nothing else. So the Jacobian is S M, where M spares each slow error up to the noise's level.
    """
    rng, slow = np.random.default_rng(0), _slow_count(trace, width)
    most = max(MOST_DIRECTIONS, MOST_CELLS // width)
    unspared = _unspared(covariance, width, slow, min(slow, most), rng)
    # S shrinks a wave by the fourth power of its frequency, so little is left beyond 2 × slow.
    # If that is still too many, these are the directions in which it takes the most variance.
    probes = rng.standard_normal((width, width if width <= most else min(2 * slow, most)))
    left = _orthonormal(smooth(unspared(covariance(unspared(transposed(probes))))))
    return left, unspared(transposed(left))


def noise_level(matrix: Any, trace: float) -> float:
    """Return the variance of the slow waves, drifts apart, in errors with the covariance M Mᵀ."""
    slow = _slow_count(trace, width := matrix.shape[0])
    sizes = np.zeros((width, count := min(slow, MOST_DIRECTIONS)))
    sizes[np.arange(count) * slow // count, np.arange(count)] = 1
    waves = scipy.fft.idct(sizes, axis=0, norm="ortho")
    return float(np.median(np.sum((matrix.T @ waves) ** 2, axis=0)))


def wobble(smooth: Map, level: float, matrix: Any, sd: Vector) -> Matrix:
    """Return the curve's own error sources (p, k), where they count beside errors with the root M.

    Noise moves the weights, which shakes the curve about as white noise of that ``level`` would
    through the symmetric smoother. This is lost among independent errors. But a filter leaves next
    to none in some directions, and a fit would take the curve as exact there.
    """
    width, scales = len(sd), np.where(sd > 0, sd, sd.max())[:, None]
    inverse = ridged_inverse(matrix * (1 / scales), np.full(width, RIDGE))

    def shaken(columns: Matrix) -> Matrix:
        ripple = curve = smooth(columns * np.sqrt(level))
        for _ in range(PASSES):
            ripple = ripple - smooth(ripple)
        return curve + RIPPLE * ripple

    count = min(width, max(MOST_DIRECTIONS, MOST_CELLS // width // 4))
    probes = shaken(np.random.default_rng(0).standard_normal((width, count)))
    pulls = inverse.transposed(inverse.inputs((probes / scales).T)).T / scales
    curves = shaken(_orthonormal(shaken(pulls)))
    triangle = np.linalg.qr(inverse.inputs((curves / scales).T).T, mode="r")
    _, gains, turn = np.linalg.svd(triangle)
    return curves @ turn[gains**2 > NEGLIGIBLE].T


def _slow_count(trace: float, width: int) -> int:
    return min(2 * int(trace) + 4, width // 2)


def _unspared(covariance: Map, width: int, slow: int, count: int, rng: np.random.Generator) -> Map:
    """Return M, which is symmetric and leaves all but the first ``slow`` cosine waves alone.

    Among those, it looks at the ``count`` directions with the largest errors.
    """

    def amplitudes(columns: Matrix) -> Matrix:
        return scipy.fft.dct(columns, axis=0, norm="ortho")

    def waves(sizes: Matrix) -> Matrix:
        return scipy.fft.idct(sizes, n=width, axis=0, norm="ortho")

    faster = np.zeros((2 * slow, count))
    faster[slow + np.arange(count) * slow // count, np.arange(count)] = 1
    faster = waves(faster)
    noise = np.median(np.einsum("jk,jk->k", faster, covariance(faster)))
    axes = np.eye(count)
    if count < slow:
        probes = waves(rng.standard_normal((slow, count)))
        axes = _orthonormal(amplitudes(covariance(probes))[:slow])
    variances, turn = np.linalg.eigh(axes.T @ amplitudes(covariance(waves(axes)))[:slow])
    spared = np.sqrt(np.divide(noise, variances, out=np.ones(count), where=variances > noise))
    axes = axes @ turn

    def unspared(columns: Matrix) -> Matrix:
        sizes = amplitudes(columns)
        sizes[:slow] = axes * (1 - spared) @ (axes.T @ sizes[:slow])
        return waves(sizes)

    return unspared


def _orthonormal(columns: Matrix) -> Matrix:
    return scipy.linalg.qr(columns, mode="economic", overwrite_a=True, check_finite=False)[0]
