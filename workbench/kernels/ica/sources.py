"""Source signals of mixtures: whitening, unmixing, and figures that describe a source.

Rows are mixtures, and the sources are independent along the columns. A source is kept centred and
of unit length, so sources are orthonormal and ``values @ sources`` gives the proportions.
"""

import warnings
from typing import NamedTuple

import numpy as np

from workbench.kernels.arrays import Matrix, Vector, fixed_signs
from workbench.kernels.ica.jade import jade
from workbench.kernels.principal import centred, principal_axes

GAUSSIAN_LOG_COSH = 0.374567207491438  # E log cosh z for a standard normal z
FASTICA_STEPS = 1000


class SignalSpace(NamedTuple):
    """The leading principal axes of the row-centred mixtures."""

    singular: Vector
    axes: Matrix  # (p, k), orthonormal and centred
    total: float  # the sum of squares of all the row-centred values


class Unmixed(NamedTuple):
    """Sources in order of the sum of squares that each explains."""

    sources: Matrix  # (p, m)
    explained: Vector  # share of the total
    converged: bool


def row_centred(values: Matrix) -> tuple[Matrix, float]:
    """Return the values less each row's mean, and the norm of the rounding in them."""
    deviations, _, noise = centred(values.T)
    return deviations.T, noise


def signal_space(values: Matrix, count: int) -> SignalSpace:
    """Return up to ``count`` axes; fewer means that the row-centred rank is no higher."""
    deviations, noise = row_centred(values)
    singular, axes = principal_axes(
        deviations, min(count, max(values.shape[1] - 1, 1)), noise=noise
    )
    return SignalSpace(singular, axes, float(np.linalg.norm(deviations) ** 2))


def unmix(space: SignalSpace, count: int, *, method: str = "jade", seed: int = 0) -> Unmixed:
    """Rotate the first ``count`` axes to independent sources, each with positive skewness."""
    axes = space.axes[:, :count]
    white = axes * np.sqrt(len(axes))
    rotation, converged = jade(white) if method == "jade" else _fastica(white, seed)
    explained = space.singular[:count] ** 2 @ rotation**2 / space.total
    order = np.argsort(-explained, kind="stable")
    sources = axes @ rotation[:, order]
    return Unmixed(sources * upright_signs(sources), explained[order], converged)


def _fastica(white: Matrix, seed: int) -> tuple[Matrix, bool]:
    # Imported here so that JADE never waits for scikit-learn to load.
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    model = FastICA(whiten=False, max_iter=FASTICA_STEPS, tol=1e-8, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(white)
    return model.components_.T, bool(model.n_iter_ < FASTICA_STEPS)


def upright_signs(sources: Matrix) -> Vector:
    """Return ±1 to make each skewness positive, or for a symmetric source its largest element."""
    sources = np.asfortranarray(sources)
    white = standardised(sources)
    skewness = np.vecdot(white.T**2, white.T) / len(white)
    return np.where(np.abs(skewness) > 1e-6, np.sign(skewness), fixed_signs(sources))


def standardised(signals: Matrix) -> Matrix:
    """Return each column with mean 0 and variance 1; a constant column becomes 0."""
    deviations = centred(signals)[0]
    spread = np.sqrt(np.einsum("pm,pm->m", deviations, deviations) / len(signals))
    return deviations / np.where(spread > 0, spread, 1.0)


def shape_figures(sources: Matrix) -> tuple[Vector, Vector]:
    """Return each column's plain kurtosis (3 for a Gaussian) and its negentropy (0).

    Negentropy is taken as (E log cosh s − E log cosh z)², for s standardised and z Gaussian.
    """
    size = np.abs(standardised(np.asfortranarray(sources)))
    log_cosh = size + np.log1p(np.exp(-2 * np.minimum(size, 40))) - np.log(2)
    return np.mean(np.square(size**2), axis=0), (log_cosh.mean(axis=0) - GAUSSIAN_LOG_COSH) ** 2


def paired(reference: Matrix, sources: Matrix) -> tuple[np.ndarray, Vector]:
    """Give each reference column its own source; return their positions and correlations."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and plain ICA needs none

    correlation = standardised(reference).T @ standardised(sources) / len(sources)
    rows, order = linear_sum_assignment(np.abs(correlation), maximize=True)
    return order, np.clip(correlation[rows, order], -1, 1)


def durbin_watson(values: Matrix, axes: Matrix) -> Matrix:
    """Return the statistic (n, k) of each row's residual after 1, 2, … k of the axes.

    The residual does not depend on how those axes are rotated, so no unmixing is needed. It is NaN
    where nothing but rounding is left.
    """
    result = np.full((len(values), axes.shape[1]), np.nan)
    block = max(1, 2**16 // values.shape[1])
    for start in range(0, len(values), block):
        rows = values[start : start + block]
        residual = row_centred(rows)[0]
        rounding = 1e-22 * np.vecdot(residual, residual) + 1e-30 * np.vecdot(rows, rows)
        for position, axis in enumerate(axes.T):
            residual -= np.outer(residual @ axis, axis)
            steps, size = np.diff(residual), np.vecdot(residual, residual)
            out = result[start : start + block, position]
            np.divide(np.vecdot(steps, steps), size, out=out, where=size > rounding)
    return result
