"""Memberships from a mixture in which each sample adds its own error to a cluster's covariance.

With Gaussian clusters this is extreme deconvolution (Bovy, Hogg and Roweis, 2011). Here they are
Student's t, so that an outlier neither stretches a cluster nor gets a sure answer.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.clusters.partitions import TIGHTEST, Codes

FREEDOMS = (4.0, 8.0, 16.0, 64.0)  # of Student's t
BORROWED = 10  # samples' worth of the pooled covariance in each cluster's own
SWEEPS = 30
BLOCK_CELLS = 2**19


class Mixture(NamedTuple):
    shares: Vector  # (k,)
    means: Matrix  # (k, d)
    covariances: Stack  # (k, d, d), without the errors
    freedom: float

    def memberships(self, points: Matrix, errors: Stack | None) -> Matrix:
        """Return the probability (n, k) of each cluster, given errors (n, d, d)."""
        found, step = [], max(BLOCK_CELLS // max(self.covariances.size, 1), 1)
        for first in range(0, len(points), step):
            rows = slice(first, first + step)
            terms = _Terms.of(self, points[rows], None if errors is None else errors[rows])
            found.append(softmax(terms.log_odds(self.shares, self.freedom), axis=0).T)
        return np.vstack(found)


class _Terms(NamedTuple):
    precisions: Stack  # (k, n or 1, d, d)
    pulls: Stack  # (k, n, d), the precision times the deviation
    distances: Matrix  # (k, n), squared
    volumes: Matrix  # (k, n or 1), log determinants

    @classmethod
    def of(cls, mixture: Mixture, points: Matrix, errors: Stack | None) -> "_Terms":
        totals = mixture.covariances[:, None] + (0 if errors is None else errors)
        precisions, deviations = (
            np.asarray(np.linalg.inv(totals), float),
            points - mixture.means[:, None],
        )
        pulls = (precisions @ deviations[..., None])[..., 0]
        return cls(precisions, pulls, np.vecdot(pulls, deviations), np.linalg.slogdet(totals)[1])

    def log_odds(self, shares: Vector, freedom: float) -> Matrix:
        half = self.pulls.shape[2] / 2
        level = gammaln(freedom / 2 + half) - gammaln(freedom / 2) - half * np.log(freedom)
        tails = (freedom / 2 + half) * np.log1p(self.distances / freedom)
        return level + np.log(shares)[:, None] - self.volumes / 2 - tails


def _fitted(points: Matrix, errors: Stack | None, start: Matrix, *, free: bool) -> Mixture:
    """Fit from memberships (n, k), which stay as they are unless ``free``."""
    shares, floor = start.T, TIGHTEST * np.eye(points.shape[1])
    sizes = shares.sum(axis=1) + 1e-12
    means = shares @ points / sizes[:, None]
    deviations = points - means[:, None]
    scatter = (shares[..., None] * deviations).mT @ deviations
    mixture = Mixture(sizes / sizes.sum(), means, _shrunk(scatter, sizes) + floor, FREEDOMS[1])
    before = -np.inf
    for _ in range(SWEEPS):
        terms = _Terms.of(mixture, points, errors)
        odds = np.array([terms.log_odds(mixture.shares, each) for each in FREEDOMS])
        fits = logsumexp(odds, axis=1).sum(axis=1) if free else (odds * shares).sum(axis=(1, 2))
        freedom = FREEDOMS[fits.argmax()]
        if free:
            shares = softmax(odds[fits.argmax()], axis=0)
        sizes = shares.sum(axis=1)
        if abs(fits.max() - before) < 1e-4 * len(points) or sizes.min() < 1:
            break
        before, own = fits.max(), mixture.covariances
        weights = shares * (freedom + points.shape[1]) / (freedom + terms.distances)
        true = terms.pulls @ own  # each sample's expected deviation, without its error
        shifts = np.einsum("kn,knd->kd", weights, true) / weights.sum(axis=1)[:, None]
        true -= shifts[:, None]
        scatter = (weights[..., None] * true).mT @ true
        if errors is not None:
            precision = (shares[..., None, None] * terms.precisions).sum(axis=1)
            scatter += sizes[:, None, None] * own - own @ precision @ own
        covariances = _shrunk(scatter, sizes) + floor
        mixture = Mixture(sizes / sizes.sum(), mixture.means + shifts, covariances, freedom)
    return mixture


def _shrunk(scatter: Stack, sizes: Vector) -> Stack:
    common = scatter.sum(axis=0) / sizes.sum()
    return (scatter + BORROWED * common) / (sizes + BORROWED)[:, None, None]


def fit_clusters(points: Matrix, errors: Stack | None, codes: Codes, *, free: bool) -> Mixture:
    """Fit to the first points, whose ``codes`` are known. If ``free``, refine on all of them."""
    known, count = slice(len(codes)), codes.max() + 1
    if count == 1:
        return Mixture(np.ones(1), np.zeros((1, 0)), np.zeros((1, 0, 0)), FREEDOMS[-1])
    start = np.eye(count)[codes]
    fixed = _fitted(points[known], None if errors is None else errors[known], start, free=False)
    if not free:
        return fixed
    refined = _fitted(points, errors, fixed.memberships(points, errors), free=True)
    sizes = np.bincount(refined.memberships(points, errors).argmax(axis=1), minlength=count)
    return refined if (sizes >= start.sum(axis=0) / 2).all() else fixed  # no cluster may melt away
