"""Projection indices and their slopes, for many views at once.

Scores are (q, n, m): axis, sample, view. They have mean 0 and covariance I. ``penalty`` (n, m) is
the ridge term λᵢ tr(A). Each index returns its value (m,) and its slopes with respect to the
scores and to the penalty.
"""

from collections.abc import Callable

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector

Slopes = tuple[Vector, Stack, Matrix]
Index = Callable[[Stack, Vector, Matrix | float], Slopes]

NEWTON_STEPS = 40


def kurtosis(scores: Stack, shares: Vector, penalty: Matrix | float) -> Slopes:
    """Mardia's kurtosis: the mean of aᵢ², with aᵢ the squared distance from the mean."""
    distance = np.einsum("qnm,qnm->nm", scores, scores)
    distance += penalty
    pull = distance * (2 * shares)[:, None]
    return np.einsum("nm,nm->m", pull, distance) / 2, scores * (2 * pull), pull


def skewness(scores: Stack, shares: Vector, penalty: Matrix | float) -> Slopes:
    """The squared skewness of one axis. It is only maximised, and so has no penalty."""
    squares = scores[0] ** 2 * shares[:, None]
    third = np.einsum("nm,nm->m", squares, scores[0])
    floor = 1e-12  # the search takes a logarithm, and symmetric data have no skewness
    return third**2 + floor, (6 * third * squares)[None], np.zeros_like(squares)


def recentered(scores: Stack, shares: Vector, penalty: Matrix | float) -> Slopes:
    """Kurtosis about q·m, where m is the point about which the scores have no skew."""
    count = len(scores)
    third = np.einsum("abnm,cnm->mabc", scores * scores[:, None], scores * shares[:, None])
    balance, jacobian = (part.astype(scores.dtype) for part in balance_point(third))
    centre = count * balance.T

    # About the centre c the second moment is I + c cᵀ, whose inverse is I − c cᵀ/(1 + c·c).
    offsets = scores - centre[:, None]
    along = np.einsum("qnm,qm->nm", offsets, centre / (1 + (centre**2).sum(axis=0)))
    solved = offsets - along * centre[:, None]
    distance = np.einsum("qnm,qnm->nm", offsets, solved) + penalty
    pull = distance * (2 * shares)[:, None]
    slope = 2 * pull * solved

    # The centre moves with the scores; one adjoint solve per view carries that into the slope.
    by_balance = -count * np.einsum("qnm,nm->mq", slope, 1 + along)
    adjoint = -np.linalg.solve(jacobian.mT, by_balance[..., None])[..., 0].T
    point = balance.T
    stretch = 1 + (point**2).sum(axis=0)
    on_adjoint = np.einsum("qnm,qm->nm", scores, adjoint)
    on_point = np.einsum("qnm,qm->nm", scores, point)
    squares = np.einsum("qnm,qnm->nm", scores, scores)
    slope += shares[:, None] * (
        2 * on_adjoint * (stretch * scores - on_point * point[:, None])
        + (stretch * squares - on_point**2) * adjoint[:, None]
    )
    return np.einsum("nm,nm->m", pull, distance) / 2, slope, pull


def balance_point(third: Stack) -> tuple[Matrix, Stack]:
    """Solve Σ aᵢ (zᵢ − m) = 0 for m (views, q), given the third moments T (views, q, q, q).

    For white scores this reads (1 + s) t − T(m, m) − (q (1 + s) + 2) m = 0, with s = m·m and t
    the trace of T. Also returns the Jacobian of that equation at m.
    """
    third = third.astype(float)
    count = third.shape[1]
    trace = np.einsum("maac->mc", third)
    # The exact root for one axis, and a close start for more.
    size = np.linalg.norm(trace, axis=1, keepdims=True) + 1e-300
    scale = np.sqrt((count + 2) / (3 * count))
    point = trace / size * 2 * scale * np.sinh(np.arcsinh(size / (2 * count * scale**3)) / 3)
    for _ in range(NEWTON_STEPS):
        stretch = 1 + (point**2).sum(axis=1, keepdims=True)
        folded = np.einsum("mabc,mc->mab", third, point)
        damping = count * stretch + 2
        residual = stretch * trace - np.einsum("mab,mb->ma", folded, point) - damping * point
        jacobian = 2 * ((trace - count * point)[:, :, None] * point[:, None] - folded)
        jacobian -= damping[:, :, None] * np.eye(count)
        step = np.linalg.solve(jacobian, residual[..., None])[..., 0]
        length = np.linalg.norm(step, axis=1, keepdims=True)
        point = point - step / np.maximum(1, 2 * length / np.sqrt(stretch))
        if length.max() < 1e-10:
            break
    return point, jacobian


INDICES: dict[str, Index] = {"kurtosis": kurtosis, "recentered": recentered, "skewness": skewness}


def plain_kurtosis(scores: Matrix, shares: Vector) -> float:
    """Return Mardia's kurtosis of any centred scores (n, q); q(q + 2) for a Gaussian."""
    triangle = np.linalg.qr(np.sqrt(shares)[:, None] * scores, mode="r")
    white = scores @ np.linalg.pinv(triangle)
    return float(kurtosis(white.T[:, :, None], shares, 0.0)[0][0])
