"""Array types and the small conventions that every solver shares."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Stack: TypeAlias = NDArray[np.float64]  # one matrix for each entry of the first axis
Mask: TypeAlias = NDArray[np.bool_]


def fixed_signs(loadings: Matrix) -> Vector:
    """Return ±1 for each column, such that its largest element becomes positive.

    Near-ties go to the first element, so that rounding cannot flip a view.
    """
    size = np.abs(loadings)
    largest = np.argmax(size >= size.max(axis=0) * (1 - 1e-6), axis=0)
    return np.where(loadings[largest, np.arange(loadings.shape[1])] < 0, -1.0, 1.0)
