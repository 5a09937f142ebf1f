"""Iterative reweighting, around any weighted fit of low rank.

Three kinds of cell need the estimate before they can be weighed: those whose sd follows the signal,
those below a limit, and gross ones. Each round turns them into ordinary measurements, and refits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.kernels.arrays import Mask, Matrix, Vector
from workbench.kernels.mlpca import gross_cells
from workbench.kernels.mlpca.censoring import Limits
from workbench.kernels.mlpca.model import LowRank, ModelForm

ROUNDS, UNDAMPED_ROUNDS = 25, 2
CLEARING_ROUNDS = (
    8  # after these a flag stays, so that a borderline cell cannot keep the loop going
)
TOLERANCE = 0.01  # on the rms change of a row's sd and values, as a share of the sd
LEAST_SIGNAL = 0.25  # as a share of the value: an estimate near 0 must not make a cell exact
ENOUGH_ROWS = 200  # to describe the features, for the sake of new samples alone


@dataclass(frozen=True)
class Measured:
    """A table that is NaN where missing, and what is known of its cells."""

    values: Matrix
    sd: Matrix | None  # None if the errors are unknown, and taken to be equal
    sd_at: Callable[[Matrix], Matrix] | None = None  # a noise model: each cell's sd at a signal
    zero: Vector | float = 0.0  # the value at which there is no signal
    limits: Limits | None = None
    robust: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the stated errors are all that a fit needs."""
        return not (self.needs_estimate or self.robust)

    @property
    def needs_estimate(self) -> bool:
        """Whether any cell's sd or value follows its estimate."""
        return self.sd_at is not None or self.limits is not None


class Features(NamedTuple):
    """What the fitted samples showed of each feature, by which new samples are weighed too."""

    mean: Vector
    spread: Vector
    sd: Vector  # of a typical measured cell; NaN if there is none
    misfit: Vector  # the sd of its left-out residuals, which is 1 if the model and errors are right


class Working(NamedTuple):
    """The cells as one round fits them."""

    values: Matrix  # NaN for an outlier
    sd: Matrix
    signal: Matrix  # at which the noise model was evaluated
    outlier: Mask


Fitter = Callable[[Working, LowRank | None], LowRank]  # also gets its last answer, to start from


def describe_features(measured: Measured) -> Features:
    """Return what can be said of the features before any fit."""
    enough = ENOUGH_ROWS if measured.is_plain else gross_cells.TALL
    rows = slice(None, None, 1 if measured.limits else 1 + len(measured.values) // enough)
    values = measured.values[rows]
    unmeasured = np.isnan(values)
    if measured.limits is None:
        counts = np.count_nonzero(~unmeasured, axis=0).clip(1)
        mean = np.nansum(values, axis=0) / counts
        spread = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / counts)
    else:
        mean, spread = measured.limits.populations(values)
        unmeasured |= measured.limits.cells
    if measured.sd is None:
        sd = np.full(len(mean), 0.1 * np.sqrt(np.mean(spread**2)) or 1.0)
    else:
        sd = gross_cells.medians(np.where(unmeasured, np.nan, measured.sd[rows]), 0)
    return Features(mean, spread, np.where(sd > 0, sd, np.nan), np.ones(len(mean)))


def reweight(
    measured: Measured, fitter: Fitter, features: Features, form: ModelForm | None = None
) -> tuple[LowRank, Working, Features]:
    """Fit until the weights agree with the estimate. Return the last fit and what it was given.

    With a ``form``, the fitter finds a whole model of that form, and the ``features`` are brought
    up to date. Without, it scores each row on a fixed model, and no row affects another.
    """
    outlier = np.zeros(measured.values.shape, bool)
    working, estimate = _working(measured, features, None, outlier), None
    if measured.robust and form is not None:
        start, weights = gross_cells.resistant_fit(
            working.values,
            working.sd,
            form,
            measured.sd_at
            and (lambda estimate: _working(measured, features, estimate, outlier).sd),
        )
        estimate = start.estimate if measured.needs_estimate else None
        working = _working(measured, features, estimate, outlier)
        features, outlier = _judged(measured, features, working, start, form, weights)
        del weights
        working = _working(measured, features, estimate, outlier)
    found, move, steps = fitter(working, None), np.zeros((1, 1)), np.ones((1, 1))
    for count in range(ROUNDS):
        if measured.sd is None and form is not None and measured.limits is not None:
            features = features._replace(sd=_residual_sd(measured, working, found, form, features))
        if not measured.needs_estimate:
            pass
        elif estimate is None or count < UNDAMPED_ROUNDS:
            estimate = found.estimate
        else:  # a cell whose own weight moves its estimate may swing, and takes ever shorter steps
            before, move = move, np.nan_to_num(found.estimate - estimate)
            steps = np.where(move * before < 0, steps / 2, np.minimum(1.2 * steps, 1))
            estimate = estimate + steps * move
        if measured.robust:
            features, outlier = _judged(measured, features, working, found, form)
            outlier |= working.outlier & (count >= CLEARING_ROUNDS)
        onward = _working(measured, features, estimate, outlier)
        changes = _changes(working, onward)
        if (changes.max() if form is None else changes.mean()) < TOLERANCE**2:
            break
        if form is None:
            moving, pairs = changes[:, None] >= TOLERANCE**2, zip(onward, working, strict=True)
            onward = Working._make(a if a is b else np.where(moving, a, b) for a, b in pairs)
        working = onward
        found = fitter(working, found)
    return found, working, features


def _working(
    measured: Measured, features: Features, estimate: Matrix | None, outlier: Mask
) -> Working:
    values, signal = measured.values, measured.values
    sd = np.broadcast_to(features.sd, values.shape) if measured.sd is None else measured.sd
    if measured.sd_at is not None:
        signal = _signal(measured, features, estimate)
        sd = measured.sd_at(signal)
    if (limits := measured.limits) is not None:
        cells, noise = limits.cells, features.sd[limits.columns]
        if measured.sd is not None:  # a limit is about three sd, or more
            noise = np.fmin(noise, np.minimum((limits.high - limits.low) / 3, measured.sd[cells]))
        values, sd = values.copy(), sd.copy()
        values[cells], sd[cells] = limits.as_measured(
            None if estimate is None else estimate[cells], noise, features.mean, features.spread
        )
    values = np.where(outlier, np.nan, values) if outlier.any() else values
    return Working(values, sd, signal, outlier)


def _signal(measured: Measured, features: Features, estimate: Matrix | None) -> Matrix:
    """Return the values at which to evaluate the noise model."""
    own = measured.values - measured.zero
    if estimate is None:
        # A cell that is low by chance would pin the first fit, and then confirm its own weight.
        usual = np.hypot(features.mean - measured.zero, features.spread)
        shares = np.abs(own) / np.where(usual > 0, usual, np.nan)
        typical = gross_cells.medians(shares, 1)[:, None] * usual
        return measured.zero + np.copysign((np.abs(own) + typical) / 2, own)
    signal = estimate - measured.zero
    return measured.zero + np.copysign(
        np.fmax(np.abs(signal), LEAST_SIGNAL * np.abs(own)), np.where(np.isnan(signal), own, signal)
    )


def _judged(
    measured: Measured,
    features: Features,
    working: Working,
    found: LowRank,
    form: ModelForm | None,
    weights: Matrix | None = None,
) -> tuple[Features, Mask]:
    """Return the features with their misfit, and the gross cells."""
    if weights is None:
        weights = np.where(np.isnan(working.values), np.inf, working.sd)
        weights[np.isnan(found.scores[:, 0])] = weights[:, np.isnan(found.basis[:, 0])] = np.inf
        np.reciprocal(np.square(weights, out=weights), out=weights)
    sizes = gross_cells.left_out_residuals(measured.values, working.sd, weights, found, form)
    if measured.limits is not None:
        sizes[measured.limits.cells] = np.nan
    if form is not None:
        least = 1e-6 if measured.sd is None else 1.0
        features = features._replace(misfit=gross_cells.misfit(sizes, least))
    sizes /= features.misfit
    return features, gross_cells.flagged(sizes, working.outlier, found.basis.shape[1])


def _residual_sd(
    measured: Measured, working: Working, found: LowRank, form: ModelForm, features: Features
) -> Vector:
    """Return the one sd that the measured cells show, for each feature."""
    assert measured.limits is not None
    residuals = np.where(measured.limits.cells, np.nan, working.values - found.estimate)
    dof = form.dof(len(residuals), len(features.sd), int(np.isnan(residuals).sum()))
    if not dof:
        return features.sd
    least = 1e-4 * np.sqrt(np.mean(features.spread**2))
    return np.full_like(features.sd, max(np.sqrt(np.nansum(residuals**2) / dof), least))


def _changes(before: Working, after: Working) -> Vector:
    """Return each row's mean squared change. A cell that is flagged or cleared counts as 1."""
    changes = np.count_nonzero(before.outlier != after.outlier, axis=1) / after.values.shape[1]
    if after.sd is not before.sd:
        seen = ~np.isnan(before.values + after.values)
        sd = np.where(seen, np.maximum(before.sd, after.sd), 1.0)
        moves = ((after.sd - before.sd) ** 2 + (after.values - before.values) ** 2) / sd**2
        changes += np.where(seen, moves, 0.0).mean(axis=1)
    return changes
