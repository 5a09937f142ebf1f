"""The data as pursuit sees them: centred, reduced to their rank and whitened."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.kernels.arrays import Matrix, Vector, fixed_signs
from workbench.kernels.principal import centred, principal_axes

# A direction in which the features cancel to this share holds only rounding (of float32, or of a
# file's digits). Kurtosis ignores scale, so pursuit would find structure in it.
CANCELLATION = 1e-6
LIKE_QUALITY = 1.2  # samples whose weights lie within this factor scatter alike


@dataclass(frozen=True)
class Cloud:
    """Samples along their r principal axes. Whitening is only a change of coordinates."""

    whitened: Matrix  # (n, r), with weighted mean 0 and covariance I
    spread: Vector  # (r,) standard deviation along each axis, descending
    shares: Vector  # (n,) sample weights, summing to 1
    axes: Matrix  # (p, r) orthonormal, in the user's features
    projection: Matrix  # (p, r) from centred values to coordinates; the axes, until deflated
    total_variance: float  # of the data, before any compression or deflation

    @property
    def rank(self) -> int:
        return len(self.spread)

    @property
    def coordinates(self) -> Matrix:
        return self.whitened * self.spread

    @property
    def effective_samples(self) -> float:
        """Kish's count: n for equal weights."""
        return float(1 / (self.shares @ self.shares))

    def leading(self, count: int | None) -> "Cloud":
        """Keep the first ``count`` principal axes, or all."""
        names = ("whitened", "spread", "axes", "projection")
        return replace(self, **{name: getattr(self, name)[..., :count] for name in names})

    def deflated(self, vector: Vector, deflation: str) -> "Cloud":
        """Remove a unit ``vector`` on the leading axes, or its score, and so lose one rank."""
        removed = vector = np.pad(vector, (0, self.rank - len(vector)))
        if deflation == "scores":
            covariance = self.spread**2 * vector
            removed = covariance / (covariance @ vector)
        remainder = np.eye(self.rank) - np.outer(vector, removed)
        left, spread, right = np.linalg.svd(self.spread[:, None] * remainder)
        signs = fixed_signs(self.axes @ right[:-1].T)
        turn = right[:-1].T * signs
        return Cloud(
            self.whitened @ (left[:, :-1] * signs),
            spread[:-1],
            self.shares,
            self.axes @ turn,
            self.projection @ (remainder @ turn),
            self.total_variance,
        )

    def redrawn(self, random: np.random.Generator, quality: Vector) -> "Cloud":
        """Return one Gaussian cloud with exactly these singular values and weights.

        Samples of like ``quality`` (n,) are mixed among themselves by a random rotation, so they
        keep their own scatter about the centre: bad samples stay as wild as they were.
        """
        draws = random.standard_normal(self.whitened.shape)
        grades = np.log(quality.max() / quality) // np.log(LIKE_QUALITY)
        if grades.any():
            deviations = self.whitened - quality @ self.whitened / quality.sum()
            for rows in grades == np.unique(grades)[:, None]:
                scatter = np.linalg.qr(deviations[rows], mode="r")
                turn, signs = np.linalg.qr(draws[rows, : len(scatter)])
                draws[rows] = turn * np.sign(signs.diagonal()) @ scatter
        draws -= self.shares @ draws
        triangle = np.linalg.qr(np.sqrt(self.shares)[:, None] * draws, mode="r")
        return replace(self, whitened=draws @ np.linalg.inv(triangle))


def reduce(
    values: Matrix, weights: Vector | None = None, compress: int | None = None
) -> tuple[Cloud, Vector]:
    """Return the cloud of ``values`` (n, p), on at most ``compress`` axes, and their mean (p,)."""
    count = len(values)
    shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    deviations, mean, noise = centred(values, weights)
    scaled = np.sqrt(shares)[:, None] * deviations
    wanted = min(compress or count, count - 1)
    spread, axes = principal_axes(scaled, max(wanted, 1), noise=noise / np.sqrt(count))
    variances = np.einsum("np,np->p", scaled, scaled)
    real = spread > CANCELLATION * np.sqrt(variances @ axes**2)
    spread, axes = spread[real], axes[:, real]
    return Cloud(deviations @ (axes / spread), spread, shares, axes, axes, variances.sum()), mean
