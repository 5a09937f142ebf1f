"""JADE: the rotation that jointly diagonalises the fourth-order cumulant matrices.

The m(m + 1)/2 matrices are held as one array (m, m, k), so that rotating them all is two matrix
products. The contrast is the sum of their squared diagonals. A few steps that apply every Jacobi
angle at once find the basin, and damped Newton steps finish: Jacobi alone converges linearly, and
slowly where sources are nearly Gaussian.
"""

from functools import cache

import numpy as np
import scipy.linalg

from workbench.kernels.arrays import Matrix, Stack, Vector

# The cumulants take 4·m⁴ bytes, and a step holds four such arrays: 0.4 GB at this limit.
MAX_SOURCES = 70
MAX_JACOBI_STEPS = 30
MAX_NEWTON_STEPS = 300
NEWTON_ANGLE = 0.05  # radians; Newton takes over when no Jacobi angle is larger
TOLERANCE = 1e-8  # radians
BLOCK_CELLS = 2**18  # pairwise products held at a time

_pairs = cache(np.triu_indices)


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
    points, count = white.shape
    first, second = _pairs(count, 0)
    moments = np.zeros((len(first), len(first)))
    block = max(BLOCK_CELLS // len(first), 2 * len(first))
    for start in range(0, points, block):
        signals = np.ascontiguousarray(white[start : start + block].T)
        products = np.empty((len(first), signals.shape[1]))
        for source, row in enumerate(np.flatnonzero(first == second)):
            np.multiply(signals[source], signals[source:], out=products[row : row + count - source])
        moments += products @ products.T
    same = (first == second).astype(float)
    moments /= points
    moments -= np.outer(same, same) + np.diag(1 + same)
    moments *= np.sqrt(2 - same)
    return moments[_pair_numbers(count, diagonal=True)]


def contrast(matrices: Stack) -> float:
    """Return the sum of the squared diagonals, which JADE maximises."""
    return float(np.sum(np.einsum("iik->ik", matrices) ** 2))


def _jacobi(matrices: Stack) -> tuple[Stack, Matrix]:
    """Turn every plane by its own best angle at once, shortening the turn until it helps."""
    total = np.eye(len(matrices))
    for _ in range(MAX_JACOBI_STEPS):
        cosine, sine = _plane_terms(matrices)
        angles = np.arctan2(sine, cosine) / 4
        if np.abs(angles).max() < NEWTON_ANGLE:
            break
        skew = _skew(angles, len(matrices))
        skew /= max(1.0, float(np.linalg.norm(skew, 2)))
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
            angles = _damped_step(curvature, damping * scales, sine)
            if angles is not None:
                rotation = _cayley(_skew(angles, count))
                turned = _rotated(matrices, rotation)
                if contrast(turned) >= before * (1 - 1e-13):
                    break
            damping = max(3 * damping, 0.02)
        matrices, total, damping = turned, total @ rotation, damping / 10
    return total, False


def _damped_step(curvature: Matrix, damping: Vector, slope: Vector) -> Vector | None:
    """Solve for the angles, or return None where the damped model has no maximum."""
    damped = curvature.copy()
    damped[np.diag_indices_from(damped)] += damping
    try:
        factor = scipy.linalg.cho_factor(damped.T, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return None
    return scipy.linalg.cho_solve(factor, slope, check_finite=False)


def _plane_terms(matrices: Stack) -> tuple[Vector, Vector]:
    """Return c and s for each plane i < j: a turn by θ adds (c cos 4θ + s sin 4θ − c)/4."""
    diagonals = np.einsum("iik->ik", matrices)
    overlap = diagonals @ diagonals.T
    own = np.diag(overlap)
    cosine = own[:, None] + own - 2 * overlap - 4 * np.vecdot(matrices, matrices)
    pull = (matrices @ diagonals[:, :, None])[..., 0]
    planes = _pairs(len(matrices), 1)
    return cosine[planes], 4 * (pull.T - pull)[planes]


def _curvature(matrices: Stack) -> Matrix:
    """Return minus the Hessian of the contrast in the plane angles.

    The contrast is a sum over the axes, so two planes interact only through an axis they share.
    """
    count = len(matrices)
    diagonals = np.einsum("iik->ik", matrices)
    weighted = (diagonals @ matrices.reshape(count**2, -1).T).reshape(count, count, count)
    pull = np.einsum("iai->ai", weighted)
    by_axis = 8 * matrices @ matrices.mT + 4 * weighted - 2 * (pull + pull.T)
    signs = np.sign(np.subtract.outer(np.arange(count), np.arange(count)))
    by_axis *= -signs[:, :, None] * signs[:, None, :]
    plane, planes = _pair_numbers(count, diagonal=False), count * (count - 1) // 2
    cells = plane[:, :, None] * planes + plane[:, None, :]
    summed = np.bincount(cells.ravel(), by_axis.ravel(), planes**2)
    return np.asarray(summed, dtype=float).reshape(planes, planes)


def _pair_numbers(count: int, *, diagonal: bool) -> np.ndarray:
    """Return the position of each unordered pair (i, j) in the upper triangle."""
    first, second = _pairs(count, 0 if diagonal else 1)
    numbers = np.zeros((count, count), dtype=np.intp)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    return numbers


def _skew(angles: Vector, count: int) -> Matrix:
    upper = np.zeros((count, count))
    upper[_pairs(count, 1)] = angles
    return upper - upper.T


def _cayley(skew: Matrix) -> Matrix:
    """Return a rotation that agrees with exp(skew) to second order."""
    identity = np.eye(len(skew))
    return np.linalg.solve(identity - skew / 2, identity + skew / 2).astype(float)


def _rotated(matrices: Stack, rotation: Matrix) -> Stack:
    rows_turned = rotation.T @ matrices.reshape(len(rotation), -1)
    return rotation.T @ rows_turned.reshape(matrices.shape)
