"""Subtract a smooth baseline from each spectrum."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.arrays import Array, blocks
from workbench.data.checks import one_of, whole_number
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.repeats import progress
from workbench.data.spectral_axis import unbroken_runs
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Jacobian, Shared
from workbench.kernels import whittaker

MAX_FEATURES_WITH_ERRORS = 8_000  # the Jacobian is dense
MAX_SMOOTHNESS = 1e13  # beyond this the smoother's equations lose all their digits
BATCH_CELLS = 2**21


def baseline(
    ds: xr.Dataset, method: str = "arpls", *, smoothness: float | None = None, order: int = 2
) -> xr.Dataset:
    """Subtract each spectrum's baseline.

    Parameters
    ----------
    ds
        Spectra with no missing cells; with errors, up to 8,000 features.
    method
        ``"arpls"`` and ``"asls"`` are reweighted smoothers, which pass under positive peaks and
        give the curves of pybaselines. Their Jacobian is approximate: that of the smoother with
        the weights held at their mean over the samples, which takes slow errors down to the level
        of the noise. ``"polynomial"`` subtracts a least-squares fit (detrending), and its Jacobian
        is exact.
    smoothness
        The smoothers' λ; larger is stiffer. The default, 10⁶ for 1,000 points and growing with
        the fourth power of their number, gives the same curve at any resolution.
    order
        The polynomial's degree.

    Returns
    -------
    xarray.Dataset
        The spectra less their baselines. The errors are now correlated between features.

    See Also
    --------
    savgol : A derivative also removes a baseline.

    References
    ----------
    S.-J. Baek, A. Park, Y.-J. Ahn and J. Choo, *Analyst* 140 (2015) 250–257 (arPLS).

    Examples
    --------
    >>> import workbench as wb
    >>> coffee = wb.examples.load("coffee")
    >>> wb.baseline(coffee.isel(sample=[0, 1])).attrs["steps"]
    'baseline'
    """
    one_of("method", method, ("arpls", "asls", "polynomial"))
    if smoothness is not None and not 0 < smoothness <= MAX_SMOOTHNESS:
        raise ValueError(
            f"smoothness must be a positive number up to {MAX_SMOOTHNESS:g}, not {smoothness!r}. "
            'For a stiffer baseline use method="polynomial".'
        )
    stiffness = None if smoothness is None else float(smoothness)
    return run(Baseline(method, stiffness, whole_number("order", order, least=0)), ds)


@dataclass(frozen=True)
class Baseline(Transform):
    call = "baseline"
    choices = (Choice("filter", "baseline", "Baseline", {}, 3),)
    keeps_units = True
    method: str
    smoothness: float | None
    order: int

    def fit(self, table: Table) -> State:
        width = table.values.shape[1]
        least = self.order + 2 if self.method == "polynomial" else 5
        if width < least:
            raise ValueError(f"This baseline needs at least {least} features, not {width}.")
        if table.errors is not None and width > MAX_FEATURES_WITH_ERRORS:
            raise ValueError(
                f"baseline carries errors for up to {MAX_FEATURES_WITH_ERRORS:,} features, not "
                f"{width:,}. Select a range, or subtract the baseline before declaring the errors."
            )
        smoothness = self.smoothness or min(1e6 * (width / 1000) ** 4, MAX_SMOOTHNESS)
        return {} if self.method == "polynomial" else {"smoothness": smoothness}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        if self.method == "polynomial":
            basis = _polynomials(table, self.order)
            drift = table.values @ basis @ basis.T
            smoother = basis @ basis.T if table.errors else None
        else:
            runs = unbroken_runs(table)
            drift, smoother = self._smoothed(table, runs, state["smoothness"])
        if smoother is None:
            return table.values - drift, []
        return table.values - drift, [Shared(np.eye(len(smoother)) - smoother)]

    def _smoothed(
        self, table: Table, runs: list[Array], smoothness: float
    ) -> tuple[Array, Array | None]:
        count, width = table.values.shape
        # Across a gap the baseline jumps, so each side has its own, if it is long enough for one.
        runs = runs if min(map(len, runs)) >= 5 else [np.concatenate(runs)]
        drift = np.empty((count, width))
        smoother = None if table.errors is None else np.zeros((width, width))
        with progress("baseline", drift.size) as advance:
            for features in runs:
                weights = np.zeros(len(features))
                for rows in blocks(count, len(features), BATCH_CELLS):
                    spectra = np.ascontiguousarray(table.values[rows, features].T)
                    floor, height = spectra.min(axis=0), np.ptp(spectra, axis=0)
                    scaled = (spectra - floor) / np.where(height, height, 1.0)
                    curves, sums = whittaker.baselines(
                        scaled, self.method, smoothness, lambda: advance(0)
                    )
                    drift[rows, features] = (floor + height * curves).T
                    weights += sums / count
                    advance(spectra.size)
                if smoother is not None:
                    smoother[np.ix_(features, features)] = whittaker.smoother(weights, smoothness)
        if table.errors is not None and smoother is not None:
            smoother = _sparing_noise(smoother, table.errors)
        return drift, smoother


def _sparing_noise(smoother: Array, errors: Errors) -> Array:
    """Return a smoother that takes only the slow errors that stand above the noise.

    With fixed weights it would take them all. But the noise moves the weights, and so the curve: a
    model that believed the slow parts to be exact would fit nothing else.
    """
    width = len(smoother)
    slow = min(2 * int(np.trace(smoother)) + 4, width // 2)
    waves = np.cos(np.pi * np.outer((np.arange(width) + 0.5) / width, np.arange(2 * slow)))
    waves /= np.linalg.norm(waves, axis=0)
    some = errors.take(slice(None, None, 1 + errors.shape[0] // 100))
    covariance = some.project(waves).mean(axis=0)
    noise = np.median(covariance.diagonal()[slow:])
    variances, axes = np.linalg.eigh(covariance[:slow, :slow])
    spared = np.sqrt(np.divide(noise, variances, out=np.ones(slow), where=variances > noise))
    directions = waves[:, :slow] @ axes
    return smoother - (smoother @ directions * spared) @ directions.T


def _polynomials(table: Table, order: int) -> Array:
    numeric = table.features.dtype.kind in "fiu"
    axis = table.features.to_numpy(float) if numeric else np.arange(len(table.features))
    places = 2 * (axis - axis.min()) / np.ptp(axis) - 1
    return np.linalg.qr(np.polynomial.legendre.legvander(places, order)).Q
