"""Find the same components in two resolutions."""

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Vector


def pair_up(first: Matrix, second: Matrix) -> tuple[NDArray[np.intp], Vector]:
    """Return the column of ``first`` that goes with each of ``second``, and their correlations.

    Rows with a NaN are left out, and a constant column has the correlation 0.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    known = ~np.isnan(first.sum(axis=1) + second.sum(axis=1))
    first, second = (each[known] - each[known].mean(axis=0) for each in (first, second))
    sizes = np.outer(np.linalg.norm(second, axis=0), np.linalg.norm(first, axis=0))
    alike = second.T @ first / np.where(sizes > 0, sizes, np.inf)
    pairs = linear_sum_assignment(alike, maximize=True)
    return pairs[1], alike[pairs]
