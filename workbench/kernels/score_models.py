"""Regression and discriminants on the first 1, 2, ..., k scores, all from one factorisation.

With a Cholesky factor of their covariance, the scores become uncorrelated one after another, so
each larger model is the one before it plus a term. Fits have a leading axis of weightings.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Stack

Fit = dict[str, Any]
RIDGE = 1e-13  # keeps a factor finite where there are more scores than samples


def decorrelation(covariance: Stack, ridge: float = RIDGE) -> Stack:
    """Return the lower triangular A with A C Aᵀ = I. A score that never varies is ignored."""
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))[..., None, :]
    inverse = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
    correlation = covariance * inverse * inverse.mT
    np.einsum("...ii->...i", correlation)[:] = 1 + ridge
    return np.linalg.inv(np.linalg.cholesky(correlation)) * inverse


def regress(scores: Stack, targets: Matrix, weights: Stack) -> Fit:
    """Fit targets (n, m) to scores (f, k, n), with weights (f, m, n) that are 0 where missing."""
    shares = weights / weights.sum(axis=2, keepdims=True).clip(1e-300)
    aims = np.nan_to_num(targets.T)
    centre, mean = shares @ scores.mT, np.vecdot(shares, aims)
    deviations = scores[:, None] - centre[..., None]
    weighted = deviations * shares[:, :, None]
    turn = decorrelation(weighted @ deviations.mT)
    slopes = (turn @ (weighted @ (aims - mean[..., None])[..., None]))[..., 0]
    return {"centre": centre, "mean": mean, "turn": turn, "slopes": slopes}


def regression_answers(fit: Fit, scores: Stack) -> tuple[Stack, Stack]:
    """Return the predictions and the squared Mahalanobis distances, each (f, m, k, n)."""
    plain = fit["turn"] @ (scores[:, None] - fit["centre"][..., None])
    terms = plain * fit["slopes"][..., None]
    return fit["mean"][..., None, None] + terms.cumsum(axis=2), (plain**2).cumsum(axis=2)


def score_coefficients(fit: Fit) -> Stack:
    """Return the first weighting's coefficients of the scores, (m, model, k)."""
    return (fit["turn"][0] * fit["slopes"][0][..., None]).cumsum(axis=1)


def discriminate(scores: Stack, members: Matrix, weights: Matrix) -> Fit:
    """Fit a linear discriminant to scores (f, k, n), for 0/1 members (n, g) and weights (f, n)."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    priors = shares @ members
    weighted = scores * shares[:, None]
    means = weighted @ members / priors.clip(1e-300)[:, None]
    within = scores - means @ members.T
    covariance = (within * shares[:, None]) @ within.mT
    # A score that splits the classes exactly has no spread within them.
    np.einsum("fii->fi", covariance)[:] += 1e-10 * np.vecdot(weighted, scores)
    turn = decorrelation(covariance, 1e-10)
    return {"turn": turn, "means": turn @ means, "priors": priors}


def discriminant_answers(fit: Fit, scores: Stack) -> NDArray[np.intp]:
    """Return the likeliest class, (f, k, n)."""
    plain, means = fit["turn"] @ scores, fit["means"][..., None]
    with np.errstate(divide="ignore"):
        evidence = np.log(fit["priors"])[..., None] + np.zeros(plain.shape[2])
    choice = np.empty(plain.shape, np.intp)
    for at in range(plain.shape[1]):
        evidence += (plain[:, None, at] - means[:, at] / 2) * means[:, at]
        choice[:, at] = evidence.argmax(axis=1)
    return choice
