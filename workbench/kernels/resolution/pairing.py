"""Find the same components in two resolutions."""

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Vector


def pair_up(
    first: Matrix, second: Matrix, weights: Vector | None = None
) -> tuple[NDArray[np.intp], Vector]:
    """Return the column of ``first`` that goes with each of ``second``, and their correlations.

    Rows count by their ``weights``, and not if they hold a NaN. A constant column has r = 0.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    known = ~np.isnan(first.sum(axis=1) + second.sum(axis=1))
    shares = (
        known[known] / known.sum() if weights is None else weights[known] / weights[known].sum()
    )
    first, second = (
        np.sqrt(shares)[:, None] * (each[known] - shares @ each[known]) for each in (first, second)
    )
    sizes = np.outer(np.linalg.norm(second, axis=0), np.linalg.norm(first, axis=0))
    alike = second.T @ first / np.where(sizes > 0, sizes, np.inf)
    pairs = linear_sum_assignment(alike, maximize=True)
    return pairs[1], alike[pairs]
