"""Estimate a dataset's errors from replicate measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of, quoted, warn
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import ErrorModel, Step
from workbench.data.labels import free_name
from workbench.data.layout import CELLS, to_table
from workbench.data.table import Results, Table, groups_of
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, Shared
from workbench.data.uncertainty.low_rank import compact
from workbench.kernels import replicates
from workbench.steps.errors.with_errors import below_limit
from workbench.steps.peak_tables.qc import UsesQCs, checked_qc, is_proportional, qc_values

MODELS = ("covariance", "feature", "relative", "cell", "parametric")
NOISE_FLOOR = 0.1  # a relative sd levels off below this share of the replicates' mean
MOST_REPLICATES = 10  # beside QCs, groups larger than this are classes
MAX_COVARIANCE_FEATURES = 250_000


def errors_from_replicates(
    ds: xr.Dataset,
    by: str | Sequence[str] | None = None,
    *,
    qc: Any = None,
    model: str = "auto",
    average: bool = False,
) -> xr.Dataset:
    """Estimate the errors from replicates or pooled QCs, in place of any that were stated.

    Groups may differ in size and have missing cells. A sample that was measured once adds nothing
    to the estimate, and gets the errors that the others show.

    Parameters
    ----------
    ds
        A dataset with a row for each replicate.
    by
        The label that replicates of one sample share, or a list of labels that they share.
    qc
        In place of ``by``, the pooled QCs: a label and its value, such as ``("Class", "QC")``.
    model
        ``"relative"``: one relative sd for each feature. This is the default for QCs, but after a
        logarithm or centring it is ``"feature"``. The default for replicates is
        ``"covariance"``: one covariance for all samples (up to 250,000 features), with drifts
        kept whole and other correlations shrunk, so that it is safe to invert. ``"feature"``: one
        sd for each feature. ``"cell"``: an sd for each sample and feature, steadied by the trend
        of all the others. ``"parametric"``: an independent part for each feature, plus an offset,
        a multiplicative and a proportional part, as in spectra.
    average
        Return one row for each sample: the mean of its replicates, with the error of that mean.

    Returns
    -------
    xarray.Dataset
        With ``value_sd`` and ``replicate_dof``; ``shrinkage`` for a covariance; ``sd_independent``,
        ``sd_offset``, ``sd_multiplicative`` and ``sd_proportional`` for the parametric model.

    See Also
    --------
    with_errors : State the errors yourself.

    References
    ----------
    O. Ledoit and M. Wolf, *J. Multivariate Anal.* 88 (2004) 365–411 (shrinkage).

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.dataset([[1.0, 10], [1.2, 12], [5.0, 30], [5.2, 32]], pot=["a", "a", "b", "b"])
    >>> means = wb.errors_from_replicates(ds, "pot", model="feature", average=True)
    >>> means["value_sd"].sel(sample="a").values
    array([0.1, 1. ])
    """
    one_of("model", model, ("auto", *MODELS))
    one_of("average", average, (False, True))
    table = to_table(ds, trust_errors=False)
    if qc is not None:
        if by is not None or average:
            raise ValueError("QCs give the errors of the other samples: leave out by and average.")
        step = ErrorsFromReplicates(None, model, False, checked_qc(table, qc))
        relative = is_proportional(table, table.values[step.is_qc(table.labels)])
        usual = "relative" if relative else "feature"
        return run(replace(step, model=usual) if model == "auto" else step, table)
    names = [by] if isinstance(by, str) else by
    if not isinstance(names, list | tuple) or {type(name) for name in names} != {str}:
        raise ValueError(
            "by is the name of the label that replicates share, or a list of such names. Add one "
            'with ds.assign_coords(batch=("sample", [...])). For pooled QCs, use qc=.'
        )
    _refuse_classes(table, names)
    model = "covariance" if model == "auto" else model
    return run(
        ErrorsFromReplicates(by if isinstance(by, str) else list(names), model, bool(average)),
        table,
    )


def _refuse_classes(table: Table, names: Sequence[str]) -> None:
    label = table.label(names[0])
    if len(names) == 1 and label.dtype.kind not in "biuf" and (marks := qc_values(label)):
        sizes = label.to_index().value_counts().drop(marks)
        if len(sizes) and sizes.median() > MOST_REPLICATES:
            raise ValueError(
                f'"{names[0]}" has QCs beside large groups ({quoted(sizes.index)}), which look '
                f'like classes, not replicates. For the QCs alone: qc=("{names[0]}", "{marks[0]}").'
            )


@dataclass(frozen=True)
class ErrorsFromReplicates(UsesQCs, ErrorModel):
    call = "errors_from_replicates"
    by: str | list[str] | None
    model: str
    average: bool
    qc: list[Any] | None = None

    def labels_read(self, table: Table) -> list[str]:
        if self.qc:
            return self.qc[:1]
        names = [self.by] if isinstance(self.by, str) else self.by or []
        # Reading moves repeated sample names to "name".
        return ["name" if n == "sample" and "name" in table.labels else n for n in names]

    @property
    def averages(self) -> bool:
        return self.average

    def for_new_samples(self, table: Table) -> Step | None:
        return replace(self, by=[], average=False, qc=None)

    def fit(self, table: Table) -> State:
        groups = self._groups(table)
        # A substitute for a cell below its limit would pass for perfect repeatability.
        below = below_limit(table)
        values = np.where(below, np.nan, table.values)
        found = replicates.scatter(values, groups)
        self._check(table, groups, found)
        state: State = {"replicate_dof": len(groups) - len(found.counts)}
        if self.model == "parametric":
            errors = replicates.residuals(values, groups, found)
            parts = replicates.fit_parts(errors, _pooled_sd(table, found))
            return state | {f"sd_{name}": sd for name, sd in parts._asdict().items()}
        if self.model == "relative":
            sizes = np.nan_to_num(np.abs(found.means))
            level = np.sum(found.dof * sizes, axis=0) / found.dof.sum(axis=0).clip(1)
            level = np.where(level > 0, level, sizes.max(axis=0) + ~sizes.any(axis=0))
            scales = np.hypot(sizes, NOISE_FLOOR * level)
            relative = replicates.pooled_sd(found._replace(squares=found.squares / scales**2))
            relative = np.where(relative > 0, relative, np.median(relative[relative > 0]))
            return state | {
                "sd_proportional": relative,
                "sd_independent": relative * NOISE_FLOOR * level,
            }
        state["sd"] = _pooled_sd(table, found)
        if self.model == "cell":
            trend = replicates.fit_trend(found, state["sd"])
            state |= {"trend": trend._asdict(), "trend_dof": trend.dof}
        elif self.model == "covariance":
            errors = replicates.residuals(values, groups, found)
            state["factor"], state["shrinkage"] = replicates.shrunk_correlation(errors)
        return state

    def refit(self, table: Table, state: State) -> State:
        # The parametric fit is slow, and has too few parameters to learn any one sample's noise.
        return state if self.model == "parametric" else self.fit(table)

    def apply(self, table: Table, state: State) -> Table:
        sd, scale = state.get("sd"), np.ones((1, 1))
        groups = self._groups(table)
        if "trend" in state:
            found = replicates.scatter(np.where(below_limit(table), np.nan, table.values), groups)
            sd = replicates.steadied_sd(found, state["sd"], replicates.Trend(**state["trend"]))
        if self.average:
            found = replicates.scatter(table.values, groups)
            labels = _merged(table, groups, self.labels_read(table))
            table = replace(table, values=found.means, labels=labels)
            counts = np.where(found.counts > 0, found.counts, np.bincount(groups)[:, None])
            counts = counts[:1] if (counts == counts[0]).all() else counts
            scale = 1 / np.sqrt(counts[:, :1] if (counts == counts[:, :1]).all() else counts)
        elif self.model == "cell":
            if "trend" not in state and not self.by:
                return replace(table, errors=None)  # format 1 kept only the fitted groups' sd
            sd = np.asarray(sd)[groups]
        errors = _parametric(table.values, state) if sd is None else _pooled(table, sd, state)
        if (below := below_limit(table)).any():  # L/2 is uncertain by 5L/6, however often measured
            scale = np.where(below, np.fmax(scale, table.values * 5 / 3 / errors.sd), scale)
        if (scale != 1).any():
            errors = errors.propagate([Diagonal(scale)])
        return replace(table, errors=errors)

    def describe(self, table: Table, state: State) -> Results:
        results: State = {name: value for name, value in state.items() if np.isscalar(value)}
        if self.model == "parametric":
            results["sd_independent"] = "feature", state["sd_independent"]
        if self.model == "relative":
            results["rsd"] = "feature", state["sd_proportional"]
        return results

    def _groups(self, table: Table) -> Array:
        names = self.labels_read(table) or ["sample"]
        return groups_of(self.kept_label(name, table.label(name).variable) for name in names)

    def _check(self, table: Table, groups: Array, found: replicates.Scatter) -> None:
        if len(found.counts) == len(groups):
            repeating = [
                name
                for name, label in table.labels.variables.items()
                if label.dims == ("sample",) and not label.to_index().dropna().is_unique
            ]
            hint = (
                f"The labels that repeat are {quoted(repeating)}."
                if repeating
                else "No label repeats."
            )
            raise ValueError(
                f"No two samples share by={self.by!r}, so there are no replicates. {hint}"
            )
        if not found.squares.any():
            raise ValueError(
                "The replicates never differ, so they show no error. If they are copies or were "
                "rounded, state the errors with wb.with_errors."
            )
        if self.model == "covariance" and len(table.features) > MAX_COVARIANCE_FEATURES:
            raise ValueError(
                f"A covariance can cover {MAX_COVARIANCE_FEATURES:,} features, and there are "
                f'{len(table.features):,}. Select a range, or use model="feature" or "cell".'
            )


def _pooled_sd(table: Table, found: replicates.Scatter) -> Array:
    """A feature that shows no scatter borrows the others' relative sd, not an infinite weight."""
    sd = replicates.pooled_sd(found)
    if (silent := sd == 0).any():
        present = np.isfinite(table.values).sum(axis=0)
        size = np.sqrt(np.nansum(table.values**2, axis=0) / np.maximum(present, 1))
        relative = np.median(sd[~silent] / size[~silent])
        sd[silent] = np.where(size[silent] > 0, relative * size[silent], np.median(sd[~silent]))
        if (named := silent & found.counts.any(axis=0) & (size > 0)).any():
            warn(
                f"The replicates of {quoted(table.features[named])} show no scatter. They get the "
                f"median relative sd of the other features, {relative:.2%}."
            )
    return sd


def _pooled(table: Table, sd: Array, state: State) -> Errors:
    if state.get("shrinkage", 1) == 1:
        return Errors.from_sd(np.broadcast_to(sd, table.values.shape))
    root = replicates.correlation_root(state["factor"], state["shrinkage"]) * sd[:, None]
    return Errors(table.values.shape, (Shared(compact(root)),))


def _parametric(values: Array, state: State) -> Errors:
    signal = np.nan_to_num(values)
    cells = (Diagonal(np.hypot(state["sd_independent"], state["sd_proportional"] * signal)),)
    if "sd_offset" not in state:
        return Errors(signal.shape, cells)
    b, c = state["sd_offset"], state["sd_multiplicative"]
    basis = np.stack([np.ones_like(signal), signal], axis=2)
    core = np.tile(np.diag([b**2, c**2]), (len(signal), 1, 1))
    return Errors(signal.shape, cells, basis, core)


def _merged(table: Table, groups: Array, by: list[str]) -> xr.Dataset:
    """One row of labels for each group: those that its replicates agree on, and their number."""
    labels, first = table.labels, np.unique(groups, return_index=True)[1]
    varying = [
        name
        for name, label in labels.variables.items()
        if "sample" in label.dims and not label.equals(label.isel(sample=first[groups]))
    ]
    merged = labels.drop_vars(varying).isel(sample=first, missing_dims="ignore")
    if "below_limit" in varying:
        flags = labels["below_limit"].transpose(*CELLS).to_numpy().astype(float)
        merged["below_limit"] = CELLS, replicates.scatter(flags, groups).means == 1
    shared = pd.DataFrame({name: table.label(name).to_index()[first] for name in by})
    keys = pd.Index(shared[by[0]] if len(by) == 1 else shared.map(str).agg(", ".join, axis=1))
    names = np.asarray(keys) if keys.is_unique and not keys.hasnans else np.arange(len(keys))
    count = free_name("replicates", merged.variables)
    return merged.assign_coords({"sample": names, count: ("sample", np.bincount(groups))})
