"""The quasi-power iteration of Hou and Wentzell, one start at a time, as courses teach it."""

import numpy as np

from workbench.kernels.arrays import Matrix
from workbench.kernels.pursuit.cloud import Cloud

TOLERANCE = 1e-10
MAX_STEPS = 10_000


def quasi_power(
    cloud: Cloud, start: Matrix, gamma: float, *, maximise: bool, shifted: bool
) -> tuple[Matrix, bool]:
    """Iterate V ← orth((B + c I) V) from ``start`` (r, q) until the subspace stops changing.

    The shift c is tr(B)/r, or 0 if not ``shifted``. Returns V and whether it converged.
    """
    data, shares, rank = cloud.coordinates, cloud.shares, cloud.rank
    identity = np.eye(rank)
    ridge = gamma * (data**2).sum(axis=1) / rank
    covariance = np.diag(cloud.spread**2 + (shares @ ridge if maximise else 0))
    vectors = np.linalg.qr(start).Q
    for _ in range(MAX_STEPS):
        inverse = np.linalg.inv(vectors.T @ covariance @ vectors)
        scores = data @ vectors
        distance = (scores @ inverse * scores).sum(axis=1)
        if not maximise:
            distance += ridge * inverse.trace()
        moment = (data.T * (shares * distance)) @ data
        if maximise:
            power = moment / covariance.diagonal()[:, None]
        else:
            power = np.linalg.solve(moment + (shares * distance) @ ridge * identity, covariance)
        shift = power.trace() / rank if shifted else 0.0
        previous, vectors = vectors, np.linalg.qr(power @ vectors + shift * vectors).Q
        if np.linalg.norm(vectors - previous @ (previous.T @ vectors)) < TOLERANCE:
            return vectors, True
    return vectors, False
