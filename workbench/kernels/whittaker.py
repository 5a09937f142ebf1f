"""Baselines by reweighted Whittaker smoothing, for many spectra at once.

The smoother solves (W + λ DᵀD) z = W y, with D the second differences. Spectra are columns here,
(p, n), so that each step of the elimination is one pass over all of them.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse

from workbench.kernels.arrays import Matrix, Stack, Vector

ASYMMETRY = 0.01  # the weight that asls gives a point above the baseline
TOLERANCE, ROUNDS = 1e-3, 51  # on the relative change of a spectrum's weights
MANY = 250  # from so many spectra on, a loop over the points beats LAPACK's loop over the cells
KNOTS_PER_BEND = 4  # the curve bends over about λ^¼ points
LEAST_SPACING, FEWEST_KNOTS = 4, 32
_FIRST, _SECOND = np.triu_indices(4)  # the pairs of B-splines that overlap in an interval


class Smoother:
    """Solves (W + λ DᵀD) z = W y for every point."""

    batch_cells = 2**21  # enough spectra for the loop over the points to pay

    def __init__(self, points: int, smoothness: float) -> None:
        # The diagonal of λ DᵀD and the two below it, padded with 0 at the end.
        stencils = ((1, 4, 1), (-2, -2, 0), (1, 0, 0))
        self.penalty = smoothness * np.array(
            [np.convolve(np.ones(points - 2), s) for s in stencils]
        )

    def by_point(self, count: int) -> bool:
        """Say whether so many spectra are solved a point at a time, and so laid out in C order."""
        return count >= MANY

    def bands(self, weights: Matrix) -> Stack:
        """Return each column's normal matrix, as its lower bands (n, unknowns, bands)."""
        bands = np.tile(self.penalty.T, (weights.shape[1], 1, 1))
        bands[:, :, 0] += weights.T
        return bands

    def solve(self, weights: Matrix, sums: Matrix) -> Matrix:
        """Return (W + λ DᵀD)⁻¹ of each column of ``sums``, which may be overwritten.

        Each has its own column of ``weights``, or all share one.
        """
        if self.by_point(weights.shape[1]):
            return _eliminated(self.penalty, weights, sums)
        return _end_to_end(self.bands(weights), sums.T).T

    def trace(self, weights: Vector) -> float:
        """Return that of (W + λ DᵀD)⁻¹ W, as the slope of the log determinant in log W."""
        step = 0.03
        less, more = (
            np.log(scipy.linalg.cholesky_banded(bands.T, lower=True)[0]).sum()
            for bands in self.bands(np.outer(weights, np.exp([-step, step])))
        )
        return float(more - less) / step


class SplineSmoother(Smoother):
    """Solves it among the cubic splines with a knot at every so many points.

    A stiff curve is such a spline to within a hundred-thousandth of the noise. The equations are
    fewer, and they keep the digits that λ would take from those for every point.
    """

    batch_cells = 2**16  # the passes over the cells are now the cost, so they stay in the cache

    def __init__(self, points: int, smoothness: float, spacing: int) -> None:
        t = (np.arange(spacing) + 0.5) / spacing
        ends, middles = np.array([1 - t, t]), np.array([t, 1 - t])
        middles = 3 * middles**3 - 6 * middles**2 + 4
        self.pieces = np.array([ends[0] ** 3, *middles, ends[1] ** 3]) / 6  # (4, spacing)
        self.products = self.pieces[_FIRST] * self.pieces[_SECOND]
        self.points, self.intervals = points, -(-points // spacing)
        places = np.arange(points)
        columns = (places // spacing)[:, None] + np.arange(4)
        entries = (
            self.pieces.T[places % spacing].ravel(),
            columns.ravel(),
            4 * np.arange(points + 1),
        )
        basis = scipy.sparse.csr_array(entries)
        bends = basis[2:] - 2 * basis[1:-1] + basis[:-2]
        penalty = smoothness * (bends.T @ bends)
        self.penalty = np.array([np.pad(penalty.diagonal(k), (0, k)) for k in range(5)])

    def by_point(self, count: int) -> bool:
        return False

    def bands(self, weights: Matrix) -> Stack:
        bands = np.tile(self.penalty.T, (weights.shape[1], 1, 1))
        sums = self._by_interval(self.products, weights)
        for first, second, part in zip(_FIRST, _SECOND, sums, strict=True):
            bands[:, first : first + self.intervals, second - first] += part
        return bands

    def solve(self, weights: Matrix, sums: Matrix) -> Matrix:
        right = np.zeros((sums.shape[1], self.intervals + 3))
        for first, part in enumerate(self._by_interval(self.pieces, sums)):
            right[:, first : first + self.intervals] += part
        found = _end_to_end(self.bands(weights), right)
        fours = np.stack([found[:, k : k + self.intervals].ravel() for k in range(4)])
        return (fours.T @ self.pieces).reshape(len(found), -1)[:, : self.points].T

    def _by_interval(self, shapes: Matrix, columns: Matrix) -> Stack:
        """Return the sum of each shape times each column in each interval, (k, n, intervals)."""
        rows = np.empty((columns.shape[1], self.intervals * shapes.shape[1]))
        rows[:, : self.points], rows[:, self.points :] = columns.T, 0
        sums = shapes @ rows.reshape(-1, shapes.shape[1]).T
        return sums.reshape(len(shapes), len(rows), -1)


def smoother(points: int, smoothness: float) -> Smoother:
    """Return the quicker smoother for this λ."""
    spacing = int(min(smoothness**0.25 / KNOTS_PER_BEND, points / FEWEST_KNOTS))
    if spacing < LEAST_SPACING:
        return Smoother(points, smoothness)
    return SplineSmoother(points, smoothness, spacing)


def baselines(
    spectra: Matrix, method: str, solver: Smoother, tick: Callable[[], None]
) -> tuple[Matrix, Vector]:
    """Return each column's ``"asls"`` or ``"arpls"`` baseline, and the sum of their weights."""
    spectra = np.asarray(spectra, order="C" if solver.by_point(spectra.shape[1]) else "F")
    curves, weight_sums = np.empty_like(spectra), np.zeros(len(spectra))
    active, weights = np.arange(spectra.shape[1]), np.ones_like(spectra)
    for round_ in range(1, ROUNDS + 1):
        tick()
        if not solver.by_point(len(active)):
            spectra, weights = map(np.asfortranarray, (spectra, weights))
        smooth = solver.solve(weights, weights * spectra)
        following = _REWEIGHTINGS[method](spectra - smooth, weights)
        change = following - weights
        going = _squares(change) >= TOLERANCE**2 * _squares(weights)
        going &= round_ < ROUNDS
        if not going.all():
            curves[:, active[~going]] = smooth[:, ~going]
            weight_sums += weights @ ~going
            active = active[going]
            spectra, following = spectra.compress(going, 1), following.compress(going, 1)
        if not len(active):
            break
        weights = following
    return curves, weight_sums


def _asymmetric(residuals: Matrix, weights: Matrix) -> Matrix:
    """Eilers and Boelens (2005): a point above the baseline hardly counts."""
    return 1 - ASYMMETRY - (1 - 2 * ASYMMETRY) * (residuals > 0)


def _logistic(residuals: Matrix, weights: Matrix) -> Matrix:
    """Baek and others (2015): a point counts until it stands clear of the noise below the curve."""
    below = np.minimum(residuals, 0)
    counts = np.count_nonzero(below, axis=0)
    mean = below.sum(axis=0) / counts.clip(1)
    variance = (_squares(below) - counts * mean**2) / (counts - 1).clip(1)
    sd = np.sqrt(variance.clip(np.finfo(float).tiny))
    following = 1 / (1 + np.exp(((residuals - (2 * sd - mean)) * (2 / sd)).clip(-40, 200)))
    following[:, counts < 2] = weights[:, counts < 2]  # no noise to judge by, so it is done
    return following


_REWEIGHTINGS = {"asls": _asymmetric, "arpls": _logistic}


def _squares(columns: Matrix) -> Vector:
    return np.einsum("ij,ij->j", columns, columns)


def _end_to_end(bands: Stack, sums: Matrix) -> Matrix:
    """Solve for all rows as one long banded system: the padding keeps them apart."""
    joined = bands.reshape(-1, bands.shape[2]).T
    right = sums.reshape(-1, joined.shape[1]).T  # several columns if the rows share their bands
    solved = scipy.linalg.solveh_banded(
        joined, right, overwrite_ab=True, lower=True, check_finite=False
    )
    return solved.T.reshape(sums.shape)


def _eliminated(bands: Matrix, weights: Matrix, sums: Matrix) -> Matrix:
    """Solve by L D Lᵀ, a point at a time. Overwrites ``sums``."""
    pivots = weights + bands[0, :, None]
    near, far = np.empty_like(pivots), np.empty_like(pivots)  # L's two diagonals below its own
    coupling = bands[1, 0]
    for j in range(len(pivots) - 1):
        pivot, known = pivots[j], sums[j]
        one = np.divide(coupling, pivot, out=near[j])
        two = np.divide(bands[2, j], pivot, out=far[j])
        pivots[j + 1] -= one * coupling
        sums[j + 1] -= one * known
        if j + 2 < len(pivots):
            pivots[j + 2] -= two * bands[2, j]
            sums[j + 2] -= two * known
        coupling = bands[1, j + 1] - one * bands[2, j]
    sums /= pivots
    sums[-2] -= near[-2] * sums[-1]
    for j in range(len(pivots) - 3, -1, -1):
        sums[j] -= near[j] * sums[j + 1] + far[j] * sums[j + 2]
    return sums
