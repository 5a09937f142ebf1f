"""Leading singular vectors, by the cheapest route that is accurate."""

import numpy as np
import scipy.linalg

from workbench.kernels.arrays import Matrix, Vector, fixed_signs

# Squaring halves the digits, so the Gram matrix serves only for eigenvalues above this share.
GRAM_FLOOR = 1e-7


def principal_axes(values: Matrix, count: int, *, noise: float = 0.0) -> tuple[Vector, Matrix]:
    """Return up to ``count`` singular values (k,) and right singular vectors (p, k).

    Axes at rounding level are left out, so fewer than ``count`` means that the rank is k.
    ``noise`` is the norm of any rounding error already in ``values``, as centring leaves.
    """
    rows, columns = values.shape
    side = min(rows, columns)
    count = min(count, side)
    gram = values.T @ values if columns <= rows else values @ values.T
    if count >= side - 1:  # LAPACK's subset routine can fail on many equal eigenvalues
        squares, vectors = (part[..., side - count :] for part in np.linalg.eigh(gram))
    else:
        squares, vectors = scipy.linalg.eigh(
            gram, subset_by_index=(side - count, side - 1), check_finite=False
        )
    if squares[0] > GRAM_FLOOR * squares[-1] > 0:
        singular, vectors = np.sqrt(squares[::-1]), vectors[:, ::-1]
        axes = vectors if columns <= rows else values.T @ vectors / singular
    else:
        square = np.linalg.qr(values, mode="r") if columns < rows else values
        _, singular, right = np.linalg.svd(square, full_matrices=False)
        singular, axes = singular[:count], right[:count].T
    real = singular > max(noise, singular[0] * max(rows, columns) * np.finfo(float).eps)
    return singular[real], (axes * fixed_signs(axes))[:, real]


def triangle(values: Matrix) -> Matrix:
    """Return R (p, p) with Rᵀ R = Xᵀ X, for a table with more rows than columns."""
    gram = values.T @ values
    upper, failed = scipy.linalg.lapack.dpotrf(gram)
    if not failed and (np.diag(upper) ** 2 > GRAM_FLOOR * np.diag(gram)).all():
        return upper
    return np.asarray(np.linalg.qr(values, mode="r"))


def centred(values: Matrix, weights: Vector | None = None) -> tuple[Matrix, Vector, float]:
    """Return the centred values, their (weighted) mean, and the norm of the rounding in them."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    # Subtracting a row first makes a constant column exactly 0 and spares digits under an offset.
    deviations = values - values[np.argmax(shares)]
    shift = shares @ deviations
    deviations -= shift
    mean = values[np.argmax(shares)] + shift
    varying = mean[deviations.any(axis=0)]
    noise = 2 * np.finfo(float).eps * np.sqrt(len(values)) * np.linalg.norm(varying)
    return deviations, mean, float(noise)
