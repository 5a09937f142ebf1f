"""Projection pursuit along a grid of γ, or of the number of components kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import within_rank
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import view_results
from workbench.data.layout import COMPONENTS
from workbench.data.repeats import repeat
from workbench.data.table import Results, Table
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.pursue import pursue
from workbench.kernels.pursuit.ridge import GAMMAS
from workbench.kernels.pursuit.stability import alignments, procrustes_map, settle
from workbench.kernels.pursuit.terms import Outcome, Views
from workbench.steps.pursuit.options import (
    MOST_GAMMAS,
    PursuitOptions,
    checked_compress,
    warn_if_unconverged,
)

MOST_TRACE_CELLS = 100_000_000
FEWEST_SIZES, MOST_SIZES = 4, 20  # of a compression trace, by default


def ridge_trace(
    ds: xr.Dataset,
    n_components: int = 2,
    *,
    gammas: Sequence[float] | None = None,
    mode: str = "joint",
    **options: Any,
) -> xr.Dataset:
    """Follow the best pursuit view as the ridge γ grows.

    Neighbouring γ share their optima and are aligned in sign and rotation, so a jump is real.

    Parameters
    ----------
    ds
        Raw data or the result of any step.
    n_components
        The number of axes.
    gammas
        The grid: 0, 0.05, … 1 by default.
    mode
        ``"joint"``, or ``"stepwise"``, where each axis has its own trace, given the axes before it.
    **options
        Any other option of :func:`projection_pursuit`. ``gamma`` fixes the earlier axes of a
        stepwise trace, and ``starts`` is 100 at each γ by default, or fewer for a large table.

    Returns
    -------
    xarray.Dataset
        Along ``gamma``: ``loadings``, ``projection``, ``scores`` (and ``scores_cov``),
        ``explained``, ``objective``, ``kurtosis`` and the count of local ``optima``. Also the
        ``procrustes`` distance between every two γ, ``suggested_gamma`` and whether the trace is
        ``settled`` there, and the ``chosen_gamma`` that later axes were given.

    See Also
    --------
    panels.ridge, plot.ridge_trace, compression_trace

    References
    ----------
    S. Hou, *Improved Projection Methods for Exploratory Data Analysis in Chemistry*, PhD thesis,
    Dalhousie University, 2012.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> wb.ridge_trace(wine, gammas=[0, 0.5, 1], starts=10)["scores"].shape
    (3, 178, 2)
    """
    grid = GAMMAS if gammas is None else gammas
    return run(RidgeTrace.checked(n_components=n_components, gammas=grid, mode=mode, **options), ds)


def compression_trace(
    ds: xr.Dataset,
    n_components: int = 2,
    *,
    compress: Sequence[int] | None = None,
    gamma: float | str | Sequence[float | str] = 0,
    **options: Any,
) -> xr.Dataset:
    """Follow the best pursuit view as more principal components are searched.

    Parameters
    ----------
    ds
        Raw data or the result of any step.
    n_components
        The number of axes.
    compress
        The numbers of components: by default up to twenty of them, from ``n_components`` to half
        the number of samples.
    gamma, **options
        As in :func:`projection_pursuit`, but with no ridge by default.

    Returns
    -------
    xarray.Dataset
        As from :func:`ridge_trace`, along ``compress``, with ``suggested_compress``.

    See Also
    --------
    ridge_trace, plot.stability

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> wb.compression_trace(wine, compress=[3, 4, 5])["scores"].shape
    (3, 178, 2)
    """
    step = CompressionTrace.checked(n_components=n_components, gamma=gamma, **options)
    if compress is not None:
        if np.ndim(compress) != 1 or not 1 <= len(compress) <= MOST_GAMMAS:
            raise ValueError(f"compress must list 1 to {MOST_GAMMAS} sizes, as in range(2, 12).")
        sizes = {checked_compress(size, n_components) for size in np.asarray(compress).tolist()}
        step = replace(step, compress=sorted(sizes))
    return run(step, ds)


@dataclass(frozen=True)
class Scan(PursuitOptions):
    """A linear view at each level of a grid."""

    dim: ClassVar[str]
    axis_title: ClassVar[str]

    def __post_init__(self) -> None:
        for name in ("n_features", "by"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is an option of wb.projection_pursuit, not of a trace.")

    def check_size(self, table: Table, levels: int) -> None:
        count = self.n_components
        cells = levels * len(table.values) * count * (1 + count * (table.errors is not None))
        if cells > MOST_TRACE_CELLS:
            raise ValueError(
                f"The scores at {levels} values of {self.dim} would take {cells / 125e6:.1f} GB, "
                f"and the limit is {MOST_TRACE_CELLS / 125e6} GB. Use fewer values or samples."
            )

    def gathered(self, searches: Sequence[Sequence[Views]]) -> State:
        """Join the views of each search, which may come in several parts, along the grid."""

        def collect(name: str) -> list[Array]:
            return [np.concatenate([getattr(part, name) for part in parts]) for parts in searches]

        by_axis = ("projection", "loadings", "explained")
        return {name: np.concatenate(collect(name), axis=-1) for name in by_axis} | {
            name: self.by_search(collect(name)).T for name in ("objective", "kurtosis")
        }

    def apply(self, table: Table, state: State) -> Table:
        dim, projection = self.dim, state["projection"]
        centred, errors = table.values - state["offset"], table.errors
        views = [
            view_results(
                self.prefix, centred @ axes, errors.project(axes) if errors else None, *rest
            )
            for axes, *rest in zip(projection, state["loadings"], state["explained"], strict=True)
        ]
        results = {
            name: first
            if name in COMPONENTS
            else xr.Variable.concat([xr.as_variable(view[name]) for view in views], dim)
            for name, first in views[0].items()
        }
        results[dim] = (dim, state["levels"], {"long_name": self.axis_title})
        results["projection"] = ((dim, "feature", "component"), projection)
        return table.with_results(results | {"offset": ("feature", state["offset"])})

    def describe(self, table: Table, state: State) -> Results:
        dim, along = self.dim, (self.dim, *self.search_dims)
        each = ("component",)[: np.ndim(state["suggested"])]
        distance = {"long_name": "Procrustes distance"}
        return {
            f"{dim}_": (f"{dim}_", state["levels"], {"long_name": self.axis_title}),
            "objective": (along, state["objective"], {"long_name": self.objective_name}),
            "kurtosis": (along, state["kurtosis"]),
            "optima": (along, state["optima"], {"long_name": "local optima found"}),
            "procrustes": ((*each, dim, f"{dim}_"), state["procrustes"], distance),
            f"suggested_{dim}": (each, state["suggested"]),
            "settled": (each, state["settled"], {"long_name": "stable at the suggestion"}),
            "converged": ((), state["converged"]),
        }


@dataclass(frozen=True)
class RidgeTrace(Scan):
    call = "ridge_trace"
    dim, axis_title = "gamma", "γ"

    def fit(self, table: Table) -> State:
        self.check_size(table, len(self.gammas))
        cloud, mean = self.cloud(table)
        outcomes = self.search(cloud)
        traces = [each.trace for each in outcomes if each.trace]
        return self.gathered([[trace.views] for trace in traces]) | {
            "levels": np.array(self.gammas),
            "offset": mean,
            "optima": self.by_search([trace.optima for trace in traces]).T,
            "procrustes": self.by_search([trace.distances for trace in traces]),
            "suggested": self.by_search([self.gammas[trace.suggested] for trace in traces]),
            "chosen": self.by_search([each.gamma for each in outcomes]),
            "settled": self.by_search([each.settled for each in outcomes]),
            "converged": all(each.converged for each in outcomes),
        }

    def describe(self, table: Table, state: State) -> Results:
        chosen = {"chosen_gamma": (self.search_dims, state["chosen"])}
        return {**super().describe(table, state), **chosen}


@dataclass(frozen=True)
class CompressionTrace(Scan):
    call = "compression_trace"
    dim, axis_title = "compress", "components searched"

    def fit(self, table: Table) -> State:
        count = self.n_components
        # With under two samples to a dimension, every view is one of false clusters.
        last = np.clip(len(table.values) // 2 + 1, count + FEWEST_SIZES, count + MOST_SIZES)
        sizes = self.compress or range(count, last)
        self.check_size(table, len(sizes))
        cloud, mean = replace(self, compress=sizes[-1]).cloud(table)
        if self.compress:
            within_rank("compress", sizes[-1], cloud.rank)
        sizes = [size for size in sizes if size <= cloud.rank]
        fits = repeat(partial(self._pursue, cloud), sizes, seed=self.seed, label="compression")
        outcomes = [outcome for fit in fits for outcome in fit]
        warn_if_unconverged(outcomes, self.solver)

        # On the whole cloud's axes, σV stands for the scores.
        searches = [[outcome.view for outcome in search] for search in zip(*fits, strict=True)]
        stand_ins = [
            cloud.spread[:, None] * (cloud.axes.T @ np.vstack([view.projection for view in views]))
            for views in searches
        ]
        distances = procrustes_map(np.concatenate(stand_ins, axis=-1))
        level, settled = settle(distances, first=int(sizes[0] == count))  # that view is PCA's
        aligned = [
            [
                replace(view, vectors=view.vectors @ turn)
                for view, turn in zip(views, alignments(scores, level), strict=True)
            ]
            for views, scores in zip(searches, stand_ins, strict=True)
        ]
        return self.gathered(aligned) | {
            "levels": np.array(sizes),
            "offset": mean,
            "optima": np.array([self.by_search([len(each.hits) for each in fit]) for fit in fits]),
            "procrustes": distances,
            "suggested": sizes[level],
            "settled": settled,
            "converged": all(each.converged for each in outcomes),
        }

    def _pursue(self, cloud: Cloud, size: int, random: np.random.Generator) -> list[Outcome]:
        return pursue(cloud.leading(size), self.goals, self.method, random)
