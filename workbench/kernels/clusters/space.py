"""The coordinates in which clusters are sought: principal axes, whitened with a little blur."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.pursuit.cloud import reduce

MOST_AXES = 128
# Detail with less than this share of the variance makes no clusters. Without the blur, the faintest
# axes of spectra set each day's or each vial's few measurements apart.
BLUR, LEAST_BLUR = 1e-3, 1e-7
STEP_BLUR = 0.2  # the sd, in steps, that blurs counts and rounded values


@dataclass(frozen=True)
class Space:
    """Samples along r axes. The first d of them span the first d principal axes."""

    coordinates: Matrix  # (n, r) the principal scores
    whitened: Matrix  # (n, r) with mean 0; their covariance and the blur's add up to I
    projection: Matrix  # (p, r) from centred values to ``whitened``
    steps: Matrix  # how far one count moves a sample, for each feature that is coarsely rounded
    mean: Vector  # (p,)

    @classmethod
    def of(cls, values: Matrix, blur: float = BLUR) -> "Space":
        """Reduce values (n, p)."""
        cloud, mean = reduce(values, compress=MOST_AXES)
        gaps = np.diff(np.sort(values, axis=0), axis=0)
        coarse = ((gaps == 0).mean(axis=0) >= 0.5) & gaps.any(axis=0)
        steps = np.ma.median(np.ma.masked_equal(gaps[:, coarse], 0), axis=0).data
        added = blur * values.shape[1] * values.var(axis=0)
        added[coarse] += (STEP_BLUR * steps) ** 2
        axes = cloud.axes / cloud.spread
        turn = np.linalg.inv(np.linalg.cholesky(np.eye(cloud.rank) + (axes.T * added) @ axes)).T
        axes = axes @ turn
        return cls(
            cloud.coordinates, cloud.whitened @ turn, axes, steps[:, None] * axes[coarse], mean
        )

    @property
    def rank(self) -> int:
        return self.whitened.shape[1]

    def leading(self, count: int) -> "Space":
        """Keep the first ``count`` axes."""
        names = ("coordinates", "whitened", "projection", "steps")
        return replace(self, **{name: getattr(self, name)[:, :count] for name in names})

    def place(self, values: Matrix) -> Matrix:
        """Return the whitened coordinates of other samples."""
        return (values - self.mean) @ self.projection
