"""Weigh a table's cells by the estimate: for noise models, cells below a limit and gross cells.

A model calls `fit_reweighted` in ``fit`` and keeps the state that comes back. It passes that to
`score_reweighted` in ``apply``. Where no cell needs this, its solver runs once, on that table.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from workbench.data.arrays import Array
from workbench.data.history.record import State
from workbench.data.layout import CELLS
from workbench.data.table import Results, Table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal
from workbench.kernels.mlpca.model import LowRank, ModelForm
from workbench.kernels.mlpca.reweighting import (
    Features,
    Measured,
    Working,
    describe_features,
    reweight,
)
from workbench.steps.errors.recorded import NoiseModel, limits_of, logarithm_of, noise_model_of

NO_CELLS = np.zeros((1, 1), bool)
RESCALINGS, SETTLED = 4, 0.05  # the most rounds; the last one's move, as a share of the residual

# Gets the working table and its own last answer, to start from. While cells are being reweighted
# that table has errors even if the user's has none; the last call is then without them.
Solver = Callable[[Table, LowRank | None], LowRank]


class Reweighted(NamedTuple):
    """The solver's last answer, and the table that it answers."""

    found: LowRank
    table: Table  # outliers are missing; with no errors known, censored cells hold their estimates
    state: State
    results: Results  # ``outlier``, if the fit is robust
    censored: Array  # a mask that broadcasts to the table


def fit_reweighted(
    table: Table, form: ModelForm, solver: Solver, *, robust: bool = False
) -> Reweighted:
    """Fit a model of some form, with weights that agree with its estimate."""
    cells = _Cells(table, noise_model_of(table), robust)
    return cells.solve(solver, describe_features(cells.measured), form)


def score_reweighted(
    table: Table, state: State | None, solver: Solver, *, robust: bool = False
) -> Reweighted:
    """Score samples, old or new, on a fixed model. With no ``state`` they are taken as stated."""
    if state is None:
        return Reweighted(solver(table, None), table, {}, {}, NO_CELLS)
    # New samples that bring their own errors have no noise model on their record.
    fitted = state["noise_model"] and NoiseModel(**state["noise_model"])
    cells = _Cells(table, noise_model_of(table) or fitted, robust)
    return cells.solve(solver, Features(**state["features"]), None)


def redrawn(table: Table, rng: np.random.Generator, factor: float = 1.0) -> Table:
    """Return a table with ``factor`` times a draw of its errors added, as if measured that way."""
    assert table.errors is not None
    values, cells = (
        table.values + factor * table.errors.draw(rng),
        _Cells(table, noise_model_of(table)),
    )
    if (limits := cells.measured.limits) is not None:
        values[limits.cells] = table.values[limits.cells]
    return replace(table, values=values, errors=cells.errors_at(values))


def _without_own_noise(
    solver: Solver, form: ModelForm | None, table: Table, last: LowRank | None
) -> LowRank:
    """Solve so that a normalised sample cannot explain its noise; see `Errors.rescaled_at`.

    Scores are found at their own estimate. A model is not, or it could leave the signal to the
    errors and fit noise. It needs only the part of a change of size that its scores cannot follow.
    """
    if table.errors is not None and (logarithm := logarithm_of(table)) is not None:
        # With its slope at the noisy values, a drift could explain their noise. An sd cannot.
        found = last or solver(replace(table, errors=Errors.from_sd(table.errors.sd)), None)
        errors = logarithm.errors_at(table.errors, found.estimate - table.values)
        return solver(replace(table, errors=errors), last)
    if table.errors is None or table.errors.own_term is None or (form and not form.column):
        return solver(table, last)
    if form:
        counts = np.isfinite(table.values).sum(axis=0).clip(1)
        shift = np.nansum(table.values, axis=0) / counts - table.values
        return solver(replace(table, errors=table.errors.rescaled_at(shift)), last)
    found = last or solver(table, None)
    for _ in range(RESCALINGS):
        last, errors = found, table.errors.rescaled_at(found.estimate - table.values)
        found = solver(replace(table, errors=errors), last)
        moves, residuals = found.estimate - last.estimate, table.values - found.estimate
        if (np.nansum(moves**2, axis=1) <= SETTLED**2 * np.nansum(residuals**2, axis=1)).all():
            break
    return found


@dataclass(frozen=True)
class _Cells:
    table: Table
    model: NoiseModel | None
    robust: bool = False

    @cached_property
    def modelled(self) -> Array | None:
        cells = self.model and self.model.followed_by(self.table)
        return cells if cells is not None and cells.any() else None

    @cached_property
    def measured(self) -> Measured:
        table = self.table
        sd = None if table.errors is None else table.errors.sd
        measured = Measured(table.values, sd, limits=limits_of(table), robust=self.robust)
        if self.model is None or self.modelled is None:
            return measured
        return replace(measured, sd_at=lambda at: self.errors_at(at).sd, zero=self.model.zero[0])

    def errors_at(self, values: Array) -> Errors:
        assert self.table.errors is not None
        if self.model is None or self.modelled is None:
            return self.table.errors
        return self.model.errors_at(self.table.errors, values, self.modelled)

    def solve(self, solver: Solver, features: Features, form: ModelForm | None) -> Reweighted:
        table, results, solver = self.table, {}, partial(_without_own_noise, solver, form)
        if self.measured.is_plain:
            found = solver(table, None)
        else:
            found, working, features = reweight(
                self.measured, lambda cells, last: solver(self._table(cells), last), features, form
            )
            table = self._table(working) if table.errors else self._unweighted(working, found)
            found = found if table.errors else solver(table, found)
            if self.robust:
                results["outlier"] = CELLS, working.outlier, {"long_name": "left out of the fit"}
        shared = self.model is not None and all(len(part) == 1 for part in self.model)
        model = self.model._asdict() if self.model and shared else None
        state = {"features": features._asdict(), "noise_model": model}
        limits = self.measured.limits
        return Reweighted(found, table, state, results, limits.cells if limits else NO_CELLS)

    def _table(self, working: Working) -> Table:
        table, limits = replace(self.table, values=working.values), self.measured.limits
        if table.errors is None or table.errors.independent:
            same = working.sd is self.measured.sd
            return table if same else replace(table, errors=Errors.from_sd(working.sd))
        errors = self.errors_at(working.signal)
        if limits is None:
            return replace(table, errors=errors)
        own = replace(errors, basis=None, core=None)
        if errors.basis is not None and own.independent:  # a limit shares no offset or gain
            root = (Diagonal(np.where(limits.cells, working.sd, own.sd)),)
            basis = errors.basis * ~limits.cells[:, :, None]
            return replace(table, errors=replace(errors, root=root, basis=basis))
        ratios = np.divide(working.sd, errors.sd, out=np.ones(errors.shape), where=limits.cells)
        return replace(table, errors=errors.propagate([Diagonal(ratios)]))

    def _unweighted(self, working: Working, found: LowRank) -> Table:
        values = working.values.copy()
        if (limits := self.measured.limits) is not None:
            values[limits.cells] = np.clip(found.estimate[limits.cells], limits.low, limits.high)
        return replace(self.table, values=values)
