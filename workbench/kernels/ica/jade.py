"""JADE: the rotation that jointly diagonalises the fourth-order cumulant matrices.

The m(m + 1)/2 matrices are held as one array (m, m, k), so that rotating them all is two matrix
products. The contrast is the sum of their squared diagonals. A few steps that apply every Jacobi
angle at once find the basin, and damped Newton steps finish: Jacobi alone converges linearly, and
slowly where sources are nearly Gaussian. LAPACK is called directly, as a scan makes thousands of
tiny solves.
"""

from functools import cache

import numpy as np
from scipy.linalg import lapack

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.stacks import pair_products, pairs, positions

# The cumulants take 4·m⁴ bytes, and a step holds four such arrays: about 0.5 GB at this limit.
MAX_SOURCES = 70
MAX_JACOBI_STEPS = 30
MAX_NEWTON_STEPS = 300
NEWTON_ANGLE = 0.05  # radians; Newton takes over when no Jacobi angle is larger
TOLERANCE = 1e-8  # radians
BLOCK_POINTS = 1000  # whose pairwise products are held at a time
BAND = 4  # values of j in one product: more repeat work, and fewer make it too thin to be fast


def jade(white: Matrix) -> tuple[Matrix, bool]:
    """Return the rotation R (m, m) that unmixes ``white @ R``, and whether the search converged.

    The columns of ``white`` (points, m) are centred, uncorrelated and of unit variance.
    """
    if white.shape[1] == 1:
        return np.eye(1), True
    matrices, rough = _jacobi(cumulant_matrices(white))
    fine, converged = _newton(matrices)
    return rough @ fine, converged


def cumulant_matrices(white: Matrix) -> Stack:
    """Return cum(zᵢ, zⱼ, zₖ, zₗ) as (i, j, pair k ≤ l), times √2 where the pair stands for two."""
    count = white.shape[1]
    first, second = pairs(count)
    same = (first == second).astype(float)
    cumulants = _fourth_moments(white) - np.outer(same, same) - np.diag(1 + same)
    return (cumulants * np.sqrt(2 - same))[positions(count)]


def _fourth_moments(white: Matrix) -> Matrix:
    """Return the mean product of every two pairs, computing only those with i ≤ j ≤ k ≤ l."""
    points, count = white.shape
    first, second = (pair.astype(np.uint8) for pair in pairs(count))
    numbers, moments = positions(count), np.zeros((len(first), len(first)))
    band = count if count < 4 * BAND else BAND
    for start in range(0, points, BLOCK_POINTS):
        products = pair_products(white[start : start + BLOCK_POINTS].T)
        for low in range(0, count, band):
            ending, later = second // band == low // band, numbers[low, low]
            moments[ending, later:] += products[ending] @ products[later:].T
    # Every other moment is one of those, with its four indices sorted.
    least, most = np.minimum.outer(first, first), np.maximum.outer(second, second)
    middle = np.maximum.outer(first, first), np.minimum.outer(second, second)
    return moments[numbers[least, np.minimum(*middle)], numbers[np.maximum(*middle), most]] / points


def contrast(matrices: Stack) -> float:
    """Return the sum of the squared diagonals, which JADE maximises."""
    diagonals = matrices.diagonal()
    return float(np.vdot(diagonals, diagonals))


def _jacobi(matrices: Stack) -> tuple[Stack, Matrix]:
    """Turn every plane by its own best angle at once, shortening the turn until it helps."""
    total = np.eye(len(matrices))
    for _ in range(MAX_JACOBI_STEPS):
        cosine, sine = _plane_terms(matrices)
        angles = np.arctan2(sine, cosine) / 4
        if np.abs(angles).max() < NEWTON_ANGLE:
            break
        skew = _skew(angles, len(matrices))
        skew /= max(1.0, lapack.dgesdd(skew, compute_uv=False)[1][0])
        before = contrast(matrices)
        for halvings in range(10):
            rotation = _cayley(skew / 2**halvings)
            turned = _rotated(matrices, rotation)
            if contrast(turned) > before:
                break
        else:
            break
        matrices, total = turned, total @ rotation
    return matrices, total


def _newton(matrices: Stack) -> tuple[Matrix, bool]:
    """Climb by Levenberg–Marquardt steps until no plane has an angle left to turn."""
    count = len(matrices)
    total, damping = np.eye(count), 0.03
    for _ in range(MAX_NEWTON_STEPS):
        cosine, sine = _plane_terms(matrices)
        before = contrast(matrices)
        # A plane in which the contrast is flat to rounding has no best angle.
        flat = 1e-5 * max(before, 1.0)
        if np.abs(np.arctan2(sine, cosine + flat)).max() < 4 * TOLERANCE:
            return total, True
        curvature, scales = _curvature(matrices), 4 * np.hypot(sine, cosine) + 1e-7 * flat
        while True:
            damped = np.diag(damping * scales) + curvature
            _, angles, no_maximum = lapack.dposv(damped.T, sine, overwrite_a=True)
            if not no_maximum:
                rotation = _cayley(_skew(angles, count))
                turned = _rotated(matrices, rotation)
                if contrast(turned) >= before * (1 - 1e-13):
                    break
            damping = max(3 * damping, 0.02)
        matrices, total, damping = turned, total @ rotation, damping / 10
    return total, False


def _plane_terms(matrices: Stack) -> tuple[Vector, Vector]:
    """Return c and s for each plane i < j: a turn by θ adds (c cos 4θ + s sin 4θ − c)/4."""
    diagonals = matrices.diagonal().T.copy()
    overlap = diagonals @ diagonals.T
    own = overlap.diagonal()
    cosine = own[:, None] + own - 2 * overlap - 4 * np.vecdot(matrices, matrices)
    pull = (matrices @ diagonals[:, :, None])[..., 0]
    planes = pairs(len(matrices), 1)
    return cosine[planes], 4 * (pull.T - pull)[planes]


def _curvature(matrices: Stack) -> Matrix:
    """Return minus the Hessian of the contrast in the plane angles.

    The contrast is a sum over the axes, so two planes interact only through an axis they share.
    """
    count = len(matrices)
    diagonals = matrices.diagonal().T.copy()
    weighted = (diagonals @ matrices.reshape(count**2, -1).T).reshape(count, count, count)
    pull = np.einsum("iai->ai", weighted)
    by_axis = 8 * matrices @ matrices.mT + 4 * weighted - 2 * (pull + pull.T)
    signs, cells = _shared_axes(count)
    planes = count * (count - 1) // 2
    summed = np.bincount(cells, (by_axis * signs).ravel(), planes**2)
    return np.asarray(summed, dtype=float).reshape(planes, planes)


@cache
def _shared_axes(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sign and the place in the Hessian of each axis's term for two other axes."""
    signs = np.sign(np.subtract.outer(np.arange(count), np.arange(count))).astype(np.int8)
    plane = positions(count, 1)
    cells = plane[:, :, None] * (count * (count - 1) // 2) + plane[:, None, :]
    return -signs[:, :, None] * signs[:, None, :], cells.ravel()


def _skew(angles: Vector, count: int) -> Matrix:
    upper = np.zeros((count, count))
    upper[pairs(count, 1)] = angles
    return upper - upper.T


def _cayley(skew: Matrix) -> Matrix:
    """Return a rotation that agrees with exp(skew) to second order."""
    twice = 2 * np.eye(len(skew))
    return lapack.dgesv(twice - skew, twice + skew)[2]


def _rotated(matrices: Stack, rotation: Matrix) -> Stack:
    rows_turned = rotation.T @ matrices.reshape(len(rotation), -1)
    return rotation.T @ rows_turned.reshape(matrices.shape)
