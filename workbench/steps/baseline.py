"""Subtract a smooth baseline from each spectrum."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import xarray as xr

from workbench.data.checks import one_of, whole_number
from workbench.data.factors import Array, Jacobian, Shared
from workbench.data.record import State
from workbench.data.repeats import progress
from workbench.data.spectral_axis import unbroken_runs
from workbench.data.step import Transform, run
from workbench.data.table import Table

MAX_FEATURES_WITH_ERRORS = 8_000  # the Jacobian is dense


def baseline(
    ds: xr.Dataset, method: str = "arpls", *, smoothness: float | None = None, order: int = 2
) -> xr.Dataset:
    """Subtract each spectrum's baseline.

    Parameters
    ----------
    ds
        Spectra with no missing cells; with errors, up to 8,000 features.
    method
        ``"arpls"`` and ``"asls"`` are pybaselines' reweighted smoothers, which pass under
        positive peaks. Their Jacobian is approximate: that of the smoother with the weights held
        at their mean over the samples. ``"polynomial"`` subtracts a least-squares fit
        (detrending), and its Jacobian is exact.
    smoothness
        The smoothers' λ; larger is stiffer. The default, 10⁶ for 1,000 points and growing with
        the fourth power of their number, gives the same curve at any resolution.
    order
        The polynomial's degree.
    """
    one_of("method", method, ("arpls", "asls", "polynomial"))
    if smoothness is not None and not 0 < smoothness < np.inf:
        raise ValueError(f"smoothness must be a positive number, not {smoothness!r}.")
    stiffness = None if smoothness is None else float(smoothness)
    return run(Baseline(method, stiffness, whole_number("order", order, least=0)), ds)


@dataclass(frozen=True)
class Baseline(Transform):
    call = "baseline"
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
        # Beyond 1e13 the smoother's equations lose all their digits.
        smoothness = self.smoothness or min(1e6 * (width / 1000) ** 4, 1e13)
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
        from pybaselines import Baseline as Fitter
        from pybaselines.utils import ParameterWarning

        count, width = table.values.shape
        # Across a gap the baseline jumps, so each side has its own, if it is long enough for one.
        runs = runs if min(map(len, runs)) >= 5 else [np.concatenate(runs)]
        drift = np.empty((count, width))
        smoother = None if table.errors is None else np.zeros((width, width))
        with progress("baseline", count * len(runs)) as advance, warnings.catch_warnings():
            # It only says that a spectrum with no points left below its baseline was done early.
            warnings.simplefilter("ignore", ParameterWarning)
            for features in runs:
                fit, weights = getattr(Fitter(), self.method), np.zeros(len(features))
                for row, spectrum in enumerate(table.values[:, features]):
                    floor, height = spectrum.min(), np.ptp(spectrum) or 1.0
                    curve, details = fit((spectrum - floor) / height, lam=smoothness)
                    drift[row, features] = floor + height * curve
                    weights += details["weights"] / count
                    advance()
                if smoother is not None:
                    smoother[np.ix_(features, features)] = _whittaker(weights, smoothness)
        return drift, smoother


def _polynomials(table: Table, order: int) -> Array:
    numeric = table.features.dtype.kind in "fiu"
    axis = table.features.to_numpy(float) if numeric else np.arange(len(table.features))
    places = 2 * (axis - axis.min()) / np.ptp(axis) - 1
    return np.linalg.qr(np.polynomial.legendre.legvander(places, order)).Q


def _whittaker(weights: Array, smoothness: float) -> Array:
    """Return (W + λ DᵀD)⁻¹ W, for second differences D."""
    from pybaselines.utils import difference_matrix

    differences = difference_matrix(len(weights), 2)
    penalty = smoothness * (differences.T @ differences)
    bands = np.array([np.pad(penalty.diagonal(k), (0, k)) for k in range(3)])
    bands[0] += weights
    return scipy.linalg.solveh_banded(bands, np.diag(weights), lower=True)
