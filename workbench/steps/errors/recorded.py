"""What the record says of a table's cells: the noise model that they follow, and their limits.

Both hold through selections, centring, scaling and changes of units. Limits also hold through
logarithms. Any other step mixes the cells, and the propagated errors are then all that is known.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.data.history.record import Entry
from workbench.data.history.step import ErrorModel, Estimate, Select, Step, Transform, step_of
from workbench.data.layout import CELLS
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, RankOne, is_local
from workbench.kernels.mlpca.censoring import Limits
from workbench.steps.errors.with_errors import WithErrors, modelled_variance
from workbench.steps.preprocessing.log import CentredLogRatio, Log
from workbench.steps.preprocessing.scale import Center, ConvertUnits, Scaling


class NoiseModel(NamedTuple):
    """The parts of `with_errors`, each (n or 1, p), for the signal (value − zero) / gain."""

    constant: Array
    proportional: Array
    counting: Array
    zero: Array
    gain: Array

    def followed_by(self, table: Table) -> Array:
        """Return the cells whose errors are this model's, at their own values."""
        errors = table.errors
        if errors is None or not replace(errors, basis=None, core=None).independent:
            return np.zeros(table.values.shape, bool)
        if errors.basis is not None and (errors.basis.shape[2] != 2 or errors.added is None):
            return np.zeros(table.values.shape, bool)
        stated = replace(errors, basis=None, core=None).sd
        return np.abs(self._sd(errors, table.values) - stated) < 1e-6 * stated

    def errors_at(self, errors: Errors, values: Array, cells: Array) -> Errors:
        """Return the errors, with those of some ``cells`` as they would be at other values."""
        sd = self._sd(errors, values)
        sd = np.where(cells & (sd > 0), sd, replace(errors, basis=None, core=None).sd)
        if errors.basis is None:
            return Errors(errors.shape, (Diagonal(sd),))
        offsets, gains = errors.basis[:, :, 0], errors.basis[:, :, 1]
        gains = np.where(cells, offsets * (values - self.zero) / self.gain, gains)
        return replace(errors, root=(Diagonal(sd),), basis=np.stack([offsets, gains], axis=2))

    def _sd(self, errors: Errors, values: Array) -> Array:
        # The offset error of parametric replicates began as 1, so it also shows their averaging.
        gain = self.gain if errors.basis is None else errors.basis[:, :, 0]
        signal = (values - self.zero) / self.gain
        variance = modelled_variance(signal, self.constant, self.proportional, self.counting)
        return np.abs(gain) * np.sqrt(variance)


def noise_model_of(table: Table) -> NoiseModel | None:
    """Return the declared noise model, if there is one and it depends on the signal."""
    width = len(table.features)
    zero, gain, open_ = np.zeros(width), np.ones(width), np.ones(width, bool)
    model = NoiseModel(*np.zeros((5, 1, width)))._replace(gain=gain[None])
    for past in _steps_back(table):
        step, state = past.step, past.entry.state
        if isinstance(step, Center | Scaling | ConvertUnits):
            shift, factor = past.affine(table)
            zero, gain = zero + gain * shift, gain * factor
            continue
        if isinstance(step, WithErrors) and step.only_zeros:
            continue
        parts: Any = (None, None, None)
        columns = past.columns
        if isinstance(step, WithErrors):
            fixed = np.hypot(_or_zero(step.constant), _or_zero(step.detection_limit) / 2)
            parts = fixed, step.proportional, step.counting
            if step.features is not None:
                columns = pd.Index(step.features).get_indexer(table.features)
        elif isinstance(step, ErrorModel) and "sd_proportional" in state:
            parts = state["sd_independent"][None], state["sd_proportional"], None
        found = [_cells(_or_zero(part), past.rows, columns) for part in parts]
        here = open_ & (columns >= 0)
        pairs = zip([*found, zero, gain], model, strict=True)
        model = NoiseModel(*(np.where(here, new, old) for new, old in pairs))
        if not (open_ := open_ & ~here).any():
            break
    return model if model.proportional.any() or model.counting.any() else None


class Logarithm(NamedTuple):
    """The values are ``gain`` (p,) times natural logarithms, plus a level for each feature."""

    gain: Array
    centred: bool  # by `clr`

    def errors_at(self, errors: Errors, shift: Array) -> Errors:
        """Return the errors as the logarithm gives them at values that are ``shift`` higher."""
        if self.centred:  # take off the two terms of the centring
            assert errors.basis is not None and errors.core is not None
            basis, core = errors.basis[:, :, :-2], errors.core[:, :-2, :-2]
            errors = replace(errors, basis=basis, core=core, own_term=None)
            errors = errors if basis.size else replace(errors, basis=None, core=None)
        ratios = np.exp(-np.nan_to_num(shift / self.gain).clip(-1, 1))
        moved = errors.propagate([Diagonal(ratios, linear=False)])
        if errors.basis is not None and moved.basis is not None:  # a gain is constant at any value
            terms = errors.basis / self.gain[:, None]
            constant = np.isclose(terms, terms[:, :1], 1e-9, 0).all(axis=1, keepdims=True)
            moved = replace(moved, basis=np.where(constant, errors.basis, moved.basis))
        centring = RankOne(-self.gain[None] / len(self.gain), 1 / self.gain[None])
        return moved.propagate([centring]) if self.centred else moved


def logarithm_of(table: Table) -> Logarithm | None:
    """Return the logarithm that the table went through last, if its errors can drift."""
    errors, gain = table.errors, np.ones(len(table.features))
    if errors is None or errors.common is not None:
        return None
    terms = 0 if errors.basis is None else errors.basis.shape[2]
    if not (spreads := not all(map(is_local, errors.root))) and not terms:
        return None
    for past in _steps_back(table):
        if isinstance(past.step, Log):
            return Logarithm(gain / np.log(past.step.base), False)
        if isinstance(past.step, CentredLogRatio) and errors.basis is not None:
            whole = np.allclose(errors.basis[:, :, -2], -gain / len(gain), 1e-9, 0)
            return Logarithm(gain, True) if whole and (spreads or terms > 2) else None
        if not isinstance(past.step, Center | Scaling | ConvertUnits):
            return None
        gain = gain * past.affine(table)[1]
    return None


def limits_of(table: Table) -> Limits | None:
    """Return the cells that were read as ``<L``, with 0 and L in the table's present units."""
    if "below_limit" not in table.labels:
        return None
    cells = table.labels["below_limit"].transpose(*CELLS).to_numpy() == 1
    cells &= ~np.isnan(table.values)
    columns, halves = np.nonzero(cells)[1], table.values[cells]
    done: list[Any] = []
    for past in _steps_back(table):
        if isinstance(past.step, Log):
            done.append(past.step)
            halves = past.step.base**halves - past.step.shift
        elif isinstance(past.step, Center | Scaling | ConvertUnits):
            done.append([part[columns] for part in past.affine(table)])
            halves = (halves - done[-1][0]) / done[-1][1]
        elif not isinstance(past.step, ErrorModel):
            return None
    ends = np.stack([np.zeros_like(halves), 2 * halves])
    for step in reversed(done):
        if isinstance(step, Log):
            with np.errstate(divide="ignore"):
                ends = np.log((ends + step.shift).clip(0)) / np.log(step.base)
        else:
            ends = step[0] + step[1] * ends
    low, high = np.sort(ends, axis=0)
    usable = (halves > 0) & np.isfinite(high)
    cells[cells.copy()] = usable
    return Limits(cells, low[usable], high[usable]) if usable.any() else None


@dataclass(frozen=True)
class _Past:
    """An earlier step, and where the present samples and features were in its result."""

    entry: Entry
    step: Step
    rows: Array
    columns: Array

    def affine(self, table: Table) -> tuple[Array, Array]:
        """Return what the step made of 0, and its factor, for each feature."""
        assert isinstance(self.step, Transform)
        probe = replace(table, values=np.zeros((1, 1)), errors=None)
        shift, jacobian = self.step.transform(probe, self.entry.state)
        factor = np.ones_like(shift)
        for diagonal in jacobian:
            assert isinstance(diagonal, Diagonal)
            factor = factor * diagonal.scale
        used = self.entry.used_features
        columns = self.columns if used is None else np.searchsorted(used, self.columns)
        return shift[0].take(columns, mode="clip"), factor[0].take(columns, mode="clip")


def _steps_back(table: Table) -> Iterator[_Past]:
    """Yield the steps that changed the values or the errors, the latest first."""
    whole, rows = table.whole or (table, np.arange(len(table.values)))
    columns = whole.features.get_indexer(table.features)
    for entry in reversed(table.record.entries):
        step = step_of(entry)
        if isinstance(step, Select):
            rows = np.take(step.sample["kept"], rows, mode="clip") if step.sample else rows
            columns = np.take(step.feature["kept"], columns) if step.feature else columns
        elif isinstance(step, Transform | ErrorModel | Estimate):
            yield _Past(entry, step, rows, columns)


def _or_zero(part: Any) -> Any:
    return 0.0 if part is None else part


def _cells(part: Any, rows: Array, columns: Array) -> Array:
    part = np.atleast_2d(part).take(columns, axis=1, mode="clip")
    return part if len(part) == 1 else part.take(rows, axis=0, mode="clip")
