"""The rule for a covariance that gives some directions no error at all.

A pseudo-inverse would give them weight 0, the opposite of what is meant: after normalising, the
model 0 would fit perfectly. They get a very small variance instead, unless the data refute that.
"""

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Vector

NULL = 1e-11  # an eigenvalue of a correlation matrix below this share of the largest is 0
STIFFNESS = 1e-4  # such a direction gets this share of the least variance that is not


def null_directions(variances: Vector) -> NDArray[np.bool_]:
    """Say which of the ascending eigenvalues are 0."""
    return variances <= NULL * variances[-1]


def least_floor(variances: Vector) -> float:
    """Return the variance that stands for "exact"."""
    return float(max(STIFFNESS * variances[~null_directions(variances)][0], NULL * variances[-1]))


def floor_from_data(shadow: Matrix, factors: int, least: float) -> tuple[float, int]:
    """Return the variance for shared null directions, and how many of them hold no information.

    ``shadow`` (n, m) is the data along them. Whatever in it the model's ``factors`` cannot explain
    is error that the covariance missed, as one estimated from a few replicates does.
    """
    rows, count = shadow.shape
    squares = np.linalg.svd(shadow, compute_uv=False) ** 2
    if min(rows, count) > factors:
        left_over = float(squares[factors:].sum()) / ((rows - factors) * (count - factors))
        if left_over > 2 * least:
            return left_over, 0
    return least, count - int((squares > 4 * least * (rows + count)).sum())


def inverse_root(covariance: Matrix, absorbed: int) -> Matrix:
    """Return R with Rᵀ R = Σ⁻¹, for a covariance whose null directions are its own.

    The scores can meet ``absorbed`` exact conditions. More than that cannot be meant as exact,
    and are trusted like the best-measured direction.
    """
    sd = np.sqrt(np.diag(covariance).clip(0))
    sd = np.where(sd > np.sqrt(NULL) * 1e-3 * sd.max(), sd, sd.max())
    variances, axes = np.linalg.eigh(covariance / sd / sd[:, None])
    null = null_directions(variances)
    variances[null] = least_floor(variances) if null.sum() <= absorbed else variances[~null][0]
    return (axes / np.sqrt(variances)).T / sd
