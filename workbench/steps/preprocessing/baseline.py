"""Subtract a smooth baseline from each spectrum."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from workbench.data.arrays import Array, blocks
from workbench.data.checks import one_of, whole_number
from workbench.data.history.chain import steps_of
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import ErrorModel, Estimate, Transform
from workbench.data.repeats import progress
from workbench.data.spectral_axis import unbroken_runs
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Jacobian, Shared, typical, with_sources
from workbench.data.uncertainty.low_rank import SparsePlusLowRank, compact
from workbench.kernels import slow_errors, whittaker
from workbench.steps.preprocessing.savgol import SavitzkyGolay

MAX_FEATURES_WITH_ERRORS = 250_000
MAX_SMOOTHNESS = 1e13  # beyond this the smoother's equations lose all their digits
NARROW_WINDOW = (
    0.05  # of one bend of the curve: such a filter leaves enough noise to hide its error
)
USUAL_WEIGHT = {"arpls": 0.7, "asls": 0.1}


def baseline(
    ds: xr.Dataset, method: str = "arpls", *, smoothness: float | None = None, order: int = 2
) -> xr.Dataset:
    """Subtract each spectrum's baseline.

    Parameters
    ----------
    ds
        Spectra with no missing cells; with errors, up to 250,000 features.
    method
        ``"arpls"`` and ``"asls"`` are reweighted smoothers, which pass under positive peaks and
        give the curves of pybaselines. Their Jacobian is approximate: that of the smoother with
        the weights held at their mean over the samples, which takes slow errors down to the level
        of the noise. After `savgol` the curve's own error is added. ``"polynomial"`` subtracts a
        least-squares fit (detrending), and its Jacobian is exact.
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


class _Run(NamedTuple):
    """An unbroken run of features, its smoother, and their mean weights."""

    features: Array
    solver: whittaker.Smoother
    weights: Array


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
        if self.method == "polynomial":
            return {}
        return {"smoothness": smoothness, "window": _window(table)}

    def apply(self, table: Table, state: State) -> Table:
        result = super().apply(table, state)
        if table.errors is None or result.errors is None or not state.get("window"):
            return result
        runs = []
        for features in _parts(table):
            solver = whittaker.smoother(len(features), state["smoothness"])
            runs.append(_Run(features, solver, np.full(len(features), USUAL_WEIGHT[self.method])))
        if state["window"] * _trace(runs) < NARROW_WINDOW * table.values.shape[1]:
            return result
        return replace(result, errors=_with_wobble(runs, table.errors, result.errors))

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        if self.method == "polynomial":
            left = right = _polynomials(table, self.order)
            drift = table.values @ right @ left.T
        else:
            drift, runs = self._smoothed(table, state["smoothness"])
            if table.errors is None:
                return table.values - drift, []
            left, right = _taken_by(runs, table.errors)
        jacobian = compact(SparsePlusLowRank.identity_plus(-left, right))
        return table.values - drift, [Shared(jacobian)]

    def _smoothed(self, table: Table, smoothness: float) -> tuple[Array, list[_Run]]:
        drift, count = np.empty(table.values.shape), len(table.values)
        runs = []
        with progress("baseline", drift.size) as advance:
            for features in _parts(table):
                solver = whittaker.smoother(len(features), smoothness)
                weights = np.zeros(len(features))
                for rows in blocks(count, len(features), solver.batch_cells):
                    spectra = table.values[rows].take(features, axis=1).T
                    floor, height = spectra.min(axis=0), np.ptp(spectra, axis=0)
                    scaled = (spectra - floor) / np.where(height, height, 1.0)
                    curves, sums = whittaker.baselines(
                        scaled, self.method, solver, lambda: advance(0)
                    )
                    drift[rows, features] = (floor + height * curves).T
                    weights += sums / count
                    advance(spectra.size)
                runs.append(_Run(features, solver, weights))
        return drift, runs


def _parts(table: Table) -> list[Array]:
    """Across a gap the baseline jumps, so each side has its own, if it is long enough for one."""
    parts = unbroken_runs(table)
    return parts if min(map(len, parts)) >= 5 else [np.concatenate(parts)]


def _window(table: Table) -> int:
    """Return the reach of the filters that the measurement errors have been through, or 0."""
    window = 0
    for step in steps_of(table):
        if isinstance(step, SavitzkyGolay):
            window += step.window
        elif isinstance(step, ErrorModel | Estimate):
            window = 0
    return window


def _solved(runs: list[_Run], columns: Array) -> Array:
    found = np.empty(columns.shape)
    for each in runs:
        found[each.features] = each.solver.solve(each.weights[:, None], columns[each.features])
    return found


def _trace(runs: list[_Run]) -> float:
    return sum(each.solver.trace(each.weights) for each in runs)


def _with_wobble(runs: list[_Run], before: Errors, errors: Errors) -> Errors:
    """Add the curve's own error to the ``errors`` after its subtraction, for even weights."""
    given, left = typical(before.root), typical(errors.root)
    if given is None or left is None:
        return errors
    sd, weight = Errors((1, errors.shape[1]), (Shared(left),)).sd[0], runs[0].weights[0]
    if not sd.any():
        return errors
    level = max(slow_errors.noise_level(given, _trace(runs)), float(np.mean(sd**2)))
    sources = slow_errors.wobble(lambda columns: _solved(runs, weight * columns), level, left, sd)
    return replace(errors, root=with_sources(errors.root, sources))


def _taken_by(runs: list[_Run], errors: Errors) -> tuple[Array, Array]:
    """Return the two factors of the baseline's Jacobian."""
    weights = np.empty((errors.shape[1], 1))
    for each in runs:
        weights[each.features, 0] = each.weights
    solved = partial(_solved, runs)
    return slow_errors.taken_by(
        lambda columns: solved(weights * columns),
        lambda columns: weights * solved(columns),
        errors.take(slice(None, None, 1 + errors.shape[0] // 100)).mean_times,
        len(weights),
        _trace(runs),
    )


def _polynomials(table: Table, order: int) -> Array:
    numeric = table.features.dtype.kind in "fiu"
    axis = table.features.to_numpy(float) if numeric else np.arange(len(table.features))
    places = 2 * (axis - axis.min()) / np.ptp(axis) - 1
    return np.linalg.qr(np.polynomial.legendre.legvander(places, order)).Q
