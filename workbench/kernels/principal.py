"""Leading singular vectors, by the cheapest route that is accurate."""

import numpy as np
import scipy.linalg

from workbench.data.arrays import blocks
from workbench.kernels.arrays import Matrix, Vector, fixed_signs

# Squaring halves the digits, so the Gram matrix serves only for eigenvalues above this share.
GRAM_FLOOR = 1e-7
TALL_ROWS, TALL_COLUMNS = 20_000, 500


def principal_axes(values: Matrix, count: int, *, noise: float = 0.0) -> tuple[Vector, Matrix]:
    """Return up to ``count`` singular values (k,) and right singular vectors (p, k).

    Axes at rounding level are left out, so fewer than ``count`` means that the rank is k.
    ``noise`` is the norm of any rounding error already in ``values``, as centring leaves.
    """
    rows, columns = values.shape
    side = min(rows, columns)
    count = min(count, side)
    short = values if columns <= rows else values.T  # its columns are the short side
    squares, vectors = _by_block_lanczos(short, count) or _largest(short.T @ short, count)
    if squares[0] > GRAM_FLOOR * squares[-1] > 0:
        singular, vectors = np.sqrt(squares[::-1]), vectors[:, ::-1]
        axes = vectors if columns <= rows else _times(values.T, vectors) / singular
    else:
        square = np.linalg.qr(values, mode="r") if columns < rows else values
        _, singular, right = np.linalg.svd(square, full_matrices=False)
        singular, axes = singular[:count], right[:count].T
    real = singular > max(noise, singular[0] * max(rows, columns) * np.finfo(float).eps)
    return singular[real], (axes * fixed_signs(axes))[:, real]


def principal_components(
    values: Matrix, count: int, weights: Vector | None = None
) -> tuple[Vector, Matrix, Vector]:
    """Return each axis's share of the (weighted) variance, up to ``count`` axes, and the mean."""
    rows, columns = values.shape
    if columns <= TALL_COLUMNS and rows >= TALL_ROWS:  # such as an image, which is not copied
        shares = np.ones(rows) if weights is None else weights
        parts = [(values[part], shares[part]) for part in blocks(rows, columns, 2**17)]
        first = values[np.argmax(shares)]
        mean = first + sum(share @ (part - first) for part, share in parts) / shares.sum()
        gram = np.zeros((columns, columns))
        for part, share in parts:
            deviations = (part - mean) * np.sqrt(share)[:, None]
            gram += deviations.T @ deviations
        squares, axes = (part[..., ::-1] for part in _largest(gram, min(count, columns)))
        if squares[-1] > GRAM_FLOOR * squares[0] + rows * (1e-14 * np.linalg.norm(mean)) ** 2:
            return squares / np.trace(gram), axes * fixed_signs(axes), mean
    deviations, mean, noise = centred(values, weights)
    if weights is not None:
        deviations *= np.sqrt(weights)[:, None]
    singular, axes = principal_axes(deviations, count, noise=noise)
    return (singular / (np.linalg.norm(deviations) or 1)) ** 2, axes, mean


def _largest(gram: Matrix, count: int) -> tuple[Vector, Matrix]:
    """Return the largest eigenvalues of XᵀX, in rising order, and their vectors."""
    side = len(gram)
    if count >= side - 1:  # LAPACK's subset routine can fail on many equal eigenvalues
        squares, vectors = np.linalg.eigh(gram)
        return squares[side - count :], vectors[:, side - count :]
    return scipy.linalg.eigh(gram, subset_by_index=(side - count, side - 1), check_finite=False)


def _by_block_lanczos(values: Matrix, count: int) -> tuple[Vector, Matrix] | None:
    """Do the same without forming XᵀX, or give up as soon as that promises to be slower.

    It needs few passes over the table where the wanted components stand above the noise. A block
    of ``count`` vectors finds equal eigenvalues too.
    """
    length, side = values.shape
    # As many passes as take half the time of the Gram matrix and its eigenvalues.
    cost = min(20 * count, 60 + 5 * count) + 10
    passes = min(int(side * (1 + 3 * side / length) / cost), side // count - 1)
    if passes < 6:
        return None
    basis, images = np.empty((side, 0)), np.empty((side, 0))
    block, excesses = np.random.default_rng(0).standard_normal((side, count)), []
    for done in range(1, passes + 1):
        for _ in range(2):  # once is not enough where the block adds little that is new
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis = np.hstack([basis, block])
        block = _times(values.T, _times(values, block))
        images = np.hstack([images, block])
        squares, turn = (part[..., -count:] for part in np.linalg.eigh(basis.T @ images))
        vectors = basis @ turn
        if not squares[-1] > 0:
            return None
        residuals = np.linalg.norm((images @ turn - vectors * squares) / squares[-1], axis=0)
        excess = (residuals / (1e-11 * squares.clip(0) / squares[-1] + 1e-14)).max()
        if excess <= 1:
            return squares, vectors
        excesses.append(np.log(excess))
        if done > 5 and excesses[-1] > (passes - done) * (excesses[-3] - excesses[-1]) / 2:
            return None
    return None


def _times(values: Matrix, block: Matrix) -> Matrix:
    """BLAS copies a table before it multiplies it by a matrix, which few columns do not repay."""
    if block.shape[1] > 3:
        return values @ block
    return np.column_stack([values @ column for column in np.ascontiguousarray(block.T)])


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
    varies = deviations[0] != deviations[-1]
    if not varies.all():  # which spares most tables a pass
        varies = deviations.any(axis=0)
    varying = mean[varies]
    noise = 2 * np.finfo(float).eps * np.sqrt(len(values)) * np.linalg.norm(varying)
    return deviations, mean, float(noise)
