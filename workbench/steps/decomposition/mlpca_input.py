"""What MLPCA and the rank scan ask of a table, and its errors in the solver's terms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.arrays import Array
from workbench.data.checks import name_cells, one_of, quoted, warn, whole_number
from workbench.data.history.chain import steps_of
from workbench.data.history.step import ErrorModel, Transform
from workbench.data.repeats import MOST_REPEATS
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, PerSample, Shared
from workbench.kernels.mlpca.filling import equal_errors
from workbench.kernels.mlpca.filters import is_nearly_square
from workbench.kernels.mlpca.fitting import determined, fit
from workbench.kernels.mlpca.gross_cells import steering
from workbench.kernels.mlpca.model import LowRank, ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise, Sources
from workbench.kernels.mlpca.scoring import score
from workbench.kernels.mlpca.search import FINE, ROUGH, Plan, Progress
from workbench.steps.decomposition.reweighting import Solver

INTERCEPTS = ("none", "column", "row", "both")
MAX_COVARIANCE_CELLS = 25_000_000  # 200 MB, of which the solver holds two
MAX_SCORE_COVARIANCE_CELLS = 60_000_000  # about 2 GB in all
MAX_SHARED_FEATURES = 6_000
MOST_NAMED = 5


def shape_of(rank: int, intercept: str) -> ModelForm:
    return ModelForm(rank, row=intercept in ("row", "both"), column=intercept in ("column", "both"))


def plan_of(starts: int | str, seed: int, effort: float = 1.0, *, rough: bool = False) -> Plan:
    return Plan(None if isinstance(starts, str) else starts, seed, effort, ROUGH if rough else FINE)


def search_options(intercept: Any, starts: Any, seed: Any) -> tuple[str, int | str, int]:
    """Return the options that both calls have, checked."""
    if isinstance(starts, str):
        one_of("starts, if not a number,", starts, ["auto"])
    return (
        one_of("intercept", intercept, INTERCEPTS),
        starts if isinstance(starts, str) else whole_number("starts", starts, most=MOST_REPEATS),
        whole_number("seed", seed, least=0),
    )


def largest_rank(table: Table, intercept: str, at_most: int) -> int:
    """Return the largest rank, up to ``at_most``, that the table has the cells for."""
    seen = ~np.isnan(table.values)
    rank = min(at_most, shape_of(0, intercept).largest_rank(*seen.shape))
    while rank > 0 and not determined(seen, shape_of(rank, intercept))[0].any():
        rank -= 1
    return rank


def affordable_rank(table: Table) -> int:
    return math.isqrt(MAX_SCORE_COVARIANCE_CELLS // max(table.values.shape))


def check_rank(table: Table, rank: int, intercept: str) -> None:
    """Refuse a rank that the table has too few cells for, or that would fill the memory."""
    if (largest := largest_rank(table, intercept, rank)) < rank:
        model = "" if intercept == "none" else f' with intercept="{intercept}"'
        rows, columns = table.values.shape
        gaps = " and its missing cells" if np.isnan(table.values).any() else ""
        raise ValueError(
            f"rank={rank} is more than this {rows:,} × {columns:,} table{gaps} can bear{model}: "
            f"the largest possible is {largest}."
        )
    if rank > (most := affordable_rank(table)):
        raise ValueError(
            f"MLPCA keeps a rank × rank matrix for each of {max(table.values.shape):,} rows or "
            f"columns, which limits the rank to {most} here. Lower it, or fit some of the samples "
            "and take the rest through wb.project."
        )


def noise_of(table: Table) -> Noise:
    """Return the table's errors in their most compact form; equal ones if it has none."""
    errors, (rows, columns) = table.errors, table.values.shape
    if errors is None:
        return equal_errors(table.values)
    if errors.own_term is not None:  # a model's scores can follow each sample's size by themselves
        errors = errors.rescaled_at(-table.values)
    if errors.independent:
        noise = Noise("cells", errors.sd)
    elif errors.coupled:
        noise = Noise("table", errors.joint().reshape(rows, columns, rows, columns))
    elif (scales := _row_scales(errors)) is not None and not _keeps_its_form(errors):
        _check_shared_size(table)
        noise = Noise("shared", errors.take(slice(1)).dense()[0], row_scale=scales)
    elif (sources := _sources(table, errors)) is not None:
        noise = Noise("sources", errors.sd, sources=sources)
    else:
        _check_size_by_sample(table)
        noise = Noise("rows", errors.dense())
    _check_positive(table, noise)
    return noise


def _row_scales(errors: Errors) -> Array | None:
    """Return each sample's errors as a multiple of the first one's, if they are all alike."""
    if errors.basis is not None or any(isinstance(factor, PerSample) for factor in errors.root):
        return None
    scales = np.ones(errors.shape[0])
    for factor in errors.root:
        if isinstance(factor, Diagonal):
            first = factor.scale[0]
            ratios = factor.scale @ first / (first @ first or 1.0)
            if not ratios.all() or not np.allclose(factor.scale, np.outer(ratios, first), 1e-12, 0):
                return None
            scales *= np.abs(ratios)
    return scales


def _keeps_its_form(errors: Errors) -> bool:
    """Say whether errors that are alike in all samples are better undone than made dense."""
    match errors.root:
        case (Shared() as first,) | (Shared() as first, Diagonal()) if first.sparse:
            return errors.shape[1] > MAX_SHARED_FEATURES or is_nearly_square(first.matrix)
    return False


def _sources(table: Table, errors: Errors) -> Sources | None:
    """Return the errors as independent ones that were filtered or normalised, if they are."""
    rows, columns = errors.shape
    if errors.common is not None:
        return None
    match errors.root:
        case (Diagonal(sd),):
            matrix = None
        case (Shared(matrix), Diagonal(sd)):
            pass
        case (Shared(matrix),):
            sd = np.ones((1, matrix.shape[1]))
        case _:
            return None
    if matrix is not None:
        _check_shared_size(table, inverted=isinstance(matrix, np.ndarray))
    sd = np.broadcast_to(np.abs(sd), (rows, sd.shape[1]))
    if errors.basis is None or errors.core is None:
        return Sources(sd, matrix, np.empty((rows, 0, columns)), np.empty((rows, 0, 0)))
    return Sources(sd, matrix, errors.basis.mT, errors.core)


def _check_shared_size(table: Table, *, inverted: bool = True) -> None:
    columns, missing = table.values.shape[1], int(np.isnan(table.values).sum())
    if inverted and columns > MAX_SHARED_FEATURES:
        raise ValueError(
            f"MLPCA can invert a covariance of {MAX_SHARED_FEATURES:,} features, and there are "
            f"{columns:,}. Run mlpca first, before the steps that correlate the errors, or select "
            "fewer features."
        )
    if missing > (most := MAX_COVARIANCE_CELLS // columns):
        raise ValueError(
            f"With correlated errors and {columns:,} features, MLPCA can take {most:,} missing "
            f"cells, and there are {missing:,}. Drop the emptiest features, or declare independent "
            "errors with wb.with_errors(ds, sd=...)."
        )


def _check_size_by_sample(table: Table) -> None:
    rows, columns = table.values.shape
    if rows * columns**2 > MAX_COVARIANCE_CELLS:
        calls: list[str] = []  # the steps since the errors were declared
        for step in steps_of(table):
            if isinstance(step, ErrorModel | Transform):
                calls = [] if isinstance(step, ErrorModel) else [*calls, step.call]
        way_out = (
            f"Run mlpca first, then {', '.join(calls)}: that carries the errors at any size."
            if calls
            else "Give one covariance for all samples or an sd for each cell, or select fewer "
            "samples or features."
        )
        raise ValueError(
            "These errors are correlated and differ by sample. MLPCA takes such errors up to "
            f"samples × features² = {MAX_COVARIANCE_CELLS:,}, and this table has {rows:,} × "
            f"{columns:,}². {way_out}"
        )


def _check_positive(table: Table, noise: Noise) -> None:
    if noise.sd.min() > 0:
        return
    seen = ~np.isnan(table.values)
    zero = seen & (noise.sd == 0)
    if noise.kind in ("rows", "sources"):  # a lone exact cell is one more null direction
        uncertain = seen & ~zero
        zero &= ~(uncertain.any(axis=0) & uncertain.any(axis=1, keepdims=True))
    if zero.any():
        raise ValueError(
            f"The sd is 0 in {name_cells(table, zero)}. Weighing needs a positive uncertainty: "
            "drop the feature, or give it one, as in "
            "wb.with_errors(ds, proportional=0.05, only_zeros=True)."
        )


def fitter(shape: ModelForm, plan: Plan, warm: Subspace | None, progress: Progress) -> Solver:
    """Return MLPCA for `fit_reweighted`. Its ``model`` is a `Fit`."""

    def solve(table: Table, last: LowRank | None) -> LowRank:
        start = warm if last is None else last.model.model
        effort = plan if last is None else replace(plan, tolerances=ROUGH)
        found = fit(table.values, noise_of(table), shape, effort, warm=start, progress=progress)
        if last is not None:
            found = replace(found, start_chi2=last.model.start_chi2, agreed=last.model.agreed)
        return replace(found.factors, model=found)

    return solve


def scorer(shape: ModelForm, model: Subspace) -> Solver:
    """Return the projection on a model for `score_reweighted`. Its ``model`` is a `Scored`."""

    def solve(table: Table, last: LowRank | None) -> LowRank:
        scored = score(table.values, noise_of(table), shape, model)
        return LowRank(scored, scored.coefficients, scored.basis, model.offset)

    return solve


def warn_of_steering(table: Table, found: LowRank, unit: Array, shape: ModelForm) -> None:
    """Name the gross cells that have taken components of a plain fit, if there are any."""
    sd = None if table.errors is None else table.errors.sd
    rows, columns = steering(table.values, sd, found, unit, shape)
    if len(rows):
        cells = [
            f"{quoted(table.features[[column]])} in sample {quoted(table.samples[[row]])}"
            for row, column in zip(rows[:MOST_NAMED], columns, strict=False)
        ]
        more = f" and {len(rows) - MOST_NAMED} more" if len(rows) > MOST_NAMED else ""
        warn(
            f"A few cells steer this fit: {', '.join(cells)}{more}. They lie far from what the "
            "other cells predict, and take components for themselves. Check them, or leave such "
            "cells out with robust=True."
        )
