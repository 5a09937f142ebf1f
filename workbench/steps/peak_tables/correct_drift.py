"""Correct each feature for the instrument's drift, as the pooled QCs show it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import name_samples, quoted, warn
from workbench.data.history.privacy import hashes
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.layout import to_table
from workbench.data.table import Results, Table
from workbench.data.uncertainty.linear_maps import Diagonal, Jacobian
from workbench.kernels import drift
from workbench.steps.peak_tables.qc import FEWEST_QCS, UsesQCs, checked_qc, is_proportional

REACH = 0.25  # a curve serves samples up to this share of its run beyond either end


def correct_drift(ds: xr.Dataset, *, qc: Any, order: str, batch: str | None = None) -> xr.Dataset:
    """Correct each feature for drift, by a smooth curve through the pooled QCs of each batch.

    Each value is divided by the curve, and all batches come to one level. A feature whose QCs show
    no clear drift gets a level line. Logarithms and centred values have the curve subtracted.

    Each QC is corrected by a curve that was fitted without it. So the scatter that is left in the
    QCs is what other samples have too, and ``errors_from_replicates`` can use it.

    Parameters
    ----------
    ds
        A peak table. Missing cells stay missing.
    qc
        A label and the value that marks the QCs, as in :func:`filter_features`.
    order
        The label with each sample's place in the run: a number or a time.
    batch
        The label with each sample's batch, if there are several. Each needs three QCs or more.

    Returns
    -------
    xarray.Dataset
        The corrected values, whose errors include that of the curve. ``qc_rsd_before`` and
        ``qc_rsd`` are each feature's relative standard deviation in the QCs, before and after.

    See Also
    --------
    filter_features, errors_from_replicates

    Examples
    --------
    >>> import workbench as wb
    >>> import numpy as np
    >>> run = np.arange(40)
    >>> peaks = np.random.default_rng(0).normal(100, 2, (40, 5)) * (1 - run[:, None] / 100)
    >>> ds = wb.dataset(peaks, run=run, pooled=run % 3 == 0)
    >>> steady = wb.correct_drift(ds, qc="pooled", order="run")
    >>> [round(float(steady[name].median()), 2) for name in ("qc_rsd_before", "qc_rsd")]
    [0.16, 0.02]
    """
    table = to_table(ds)
    return run(CorrectDrift(checked_qc(table, qc), order, batch), table)


@dataclass(frozen=True)
class CorrectDrift(UsesQCs, Transform):
    call = "correct_drift"
    title = "Drift correction"
    takes_missing = keeps_units = True
    qc: list[Any]
    order: str
    batch: str | None

    def labels_read(self, table: Table) -> list[str]:
        return [self.qc[0], self.order, *([self.batch] if self.batch else [])]

    def kept_label(self, name: str, label: xr.Variable) -> xr.Variable:
        if name == self.order:
            return xr.Variable("sample", _numbers(label, name))
        if name == self.batch:  # a fold or a new sample finds its batch's curve by this
            return label if label.dtype == np.uint64 else xr.Variable("sample", hashes(label))
        return super().kept_label(name, label)

    def fit(self, table: Table) -> State:
        qcs = table.values[self.is_qc(table.labels)]
        state: State = {"divides": bool(is_proportional(table, qcs))}
        levels = pd.DataFrame(_scaled(qcs, state)).mean().to_numpy()
        if (unseen := np.isnan(levels)).any():
            warn(f"The QCs lack {quoted(table.features[unseen])}, which stay as they are.")
        state |= {"level": np.nan_to_num(levels), "qc_rsd_before": drift.relative_sd(qcs)}
        batches = self._batches(table).items()
        return state | {"curves": {key: self._fitted(table, rows, state) for key, rows in batches}}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        order = _numbers(table.label(self.order).variable, self.order)
        is_qc = self.is_qc(table.labels) if self.qc[0] in table.labels else order < -np.inf
        shift, variance = np.empty((2, *table.values.shape))
        for key, rows in self._batches(table).items():
            curve, own = state["curves"].get(key), rows[is_qc[rows]]
            # Samples that bring a run's worth of their own QCs are corrected by those.
            if by_own := curve is None or len(own) >= max(FEWEST_QCS, 0.6 * curve["count"]):
                curve = self._fitted(table, rows, state)
            places = (order[rows] - curve["start"]) / curve["length"]
            if (far := np.abs(places - 0.5) > 0.5 + REACH).any():
                raise ValueError(
                    f"The run of the fitted QCs does not reach {self._name(table, rows[far])}. "
                    "Give them together with their own QCs."
                )
            spread = np.array(
                [np.interp(places, drift.GRID, one) for one in np.eye(len(drift.GRID))]
            ).T
            shift[rows], variance[rows] = spread @ curve["drift"].T, spread @ curve["variance"].T
            if by_own:
                shift[own], variance[own] = curve["left_out"].T, curve["left_out_variance"].T
        gain = np.exp(-shift) if state["divides"] else np.ones_like(shift)
        values = table.values * gain if state["divides"] else table.values - shift
        if table.errors is not None:
            added = variance * (values**2 if state["divides"] else 1)
            sd = np.where(table.errors.sd > 0, table.errors.sd, np.inf)
            gain = np.sqrt(gain**2 + added / sd**2)
        return values, [Diagonal(gain)]

    def describe(self, table: Table, state: State) -> Results:
        after = drift.relative_sd(table.values[self.is_qc(table.labels)])
        found = {"qc_rsd_before": ("feature", state["qc_rsd_before"]), "qc_rsd": ("feature", after)}
        return found if state["divides"] else {}

    def _batches(self, table: Table) -> dict[str, Array]:
        for name in filter(None, (self.order, self.batch)):
            if (lacking := table.label(name).isnull().values).any():
                raise ValueError(f'"{name}" is missing for {name_samples(table, lacking)}.')
        if not self.batch:
            return {"": np.arange(len(table.values))}
        keys = self.kept_label(self.batch, table.label(self.batch).variable).values
        return {str(key): np.flatnonzero(keys == key) for key in pd.unique(keys)}

    def _fitted(self, table: Table, rows: Array, state: State) -> State:
        own = rows[self.is_qc(table.labels)[rows]] if self.qc[0] in table.labels else rows[:0]
        if len(own) < FEWEST_QCS - 1:  # a fold may leave one out
            raise ValueError(
                f"{self._name(table, rows)} have {len(own)} QCs; a curve needs {FEWEST_QCS}."
            )
        order = _numbers(table.label(self.order).variable, self.order)
        start, length = order[rows].min(), np.ptp(order[rows]) or 1.0
        deviations = _scaled(table.values[own], state) - state["level"]
        curves = drift.fit_curves((order[own] - start) / length, deviations.T)
        return {"start": start, "length": length, "count": len(own), **curves._asdict()}

    def _name(self, table: Table, rows: Array) -> str:
        named = name_samples(table, np.isin(np.arange(len(table.values)), rows))
        return (
            f'{named} of "{self.batch}" = "{table.label(self.batch).values[rows[0]]}"'
            if self.batch
            else named
        )


def _scaled(qcs: Array, state: State) -> Array:
    """Return the QCs on the scale where drift adds. A peak of 0 was not found."""
    return np.log(np.where(qcs > 0, qcs, np.nan)) if state["divides"] else qcs


def _numbers(label: xr.Variable, name: str) -> Array:
    index = label.to_index()
    if index.dtype.kind == "M":
        return np.asarray((index - pd.Timestamp(0, tz=index.tz)) / pd.Timedelta(seconds=1))
    if index.dtype.kind not in "iuf":
        raise ValueError(f'order must be numbers or times, and "{name}" has {quoted(index, 3)}.')
    return index.to_numpy(float)
