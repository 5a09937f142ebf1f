"""What subtracting a smooth baseline does to the errors: it takes away a few slow ones."""

from collections.abc import Callable

import numpy as np
import scipy.fft
import scipy.linalg

from workbench.kernels.arrays import Matrix

# Whichever allows more. The default smoothness needs about 50, and 724 features keep them all.
MOST_DIRECTIONS, MOST_CELLS = 64, 2**19

Map = Callable[[Matrix], Matrix]  # multiplies columns (p, k) by a matrix


def taken_by(
    smooth: Map, transposed: Map, covariance: Map, width: int, trace: float
) -> tuple[Matrix, Matrix]:
    """Return L and R (p, r) such that the baseline's Jacobian is L Rᵀ.

    The smoother S has the weights held fixed, and would take all the slow errors. But the noise
    moves the weights, and so the curve: a model that believed the slow parts to be exact would fit
    nothing else. So the Jacobian is S M, where M spares each slow error up to the noise's level.
    """
    rng, slow = np.random.default_rng(0), min(2 * int(trace) + 4, width // 2)
    most = max(MOST_DIRECTIONS, MOST_CELLS // width)
    unspared = _unspared(covariance, width, slow, min(slow, most), rng)
    # S shrinks a wave by the fourth power of its frequency, so little is left beyond 2 × slow.
    # If that is still too many, these are the directions in which it takes the most variance.
    probes = rng.standard_normal((width, width if width <= most else min(2 * slow, most)))
    left = _orthonormal(smooth(unspared(covariance(unspared(transposed(probes))))))
    return left, unspared(transposed(left))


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
