"""Projection pursuit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import Signature, signature
from itertools import zip_longest
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import warn
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import LinearView
from workbench.data.layout import to_table
from workbench.data.table import Results, Table
from workbench.kernels.pursuit.pursue import resume
from workbench.kernels.pursuit.terms import Outcome
from workbench.steps.pursuit.options import PursuitOptions, searched_table


def projection_pursuit(ds: xr.Dataset, n_components: int = 2, **options: Any) -> xr.Dataset:
    """Project the centred data onto the directions that show clusters, or outliers.

    Parameters
    ----------
    ds
        Raw data or the result of any step.
    n_components
        The number of axes.
    seek
        ``"clusters"`` minimises kurtosis, and ``"outliers"`` maximises it. In stepwise mode, it
        may list one for each axis.
    mode
        ``"joint"`` finds all the axes together, and ``"stepwise"`` one after another.
    gamma
        The ridge, which keeps few samples from falling into false clusters; in stepwise mode, it
        may list one for each axis. ``"auto"`` is 0 with ten samples for each dimension searched,
        and otherwise the first stable point of the ridge trace.
    compress
        Search only this many principal components.
    index
        ``"kurtosis"``; ``"recentered"`` kurtosis, for classes of unequal size; or
        ``"skewness"``, which is stepwise and always maximised.
    deflation
        What stepwise mode removes after each axis: its ``"scores"``, which leaves the axes
        uncorrelated, or its ``"vectors"``, which leaves them orthogonal.
    weighted
        Let uncertain samples count for less, so that they cannot steer the axes.
    starts
        The number of random starts. ``"auto"`` adds starts until six reach the best optimum.
    solver
        ``"gradient"``, or the far slower published iteration: ``"quasi-power"`` or
        ``"shifted-quasi-power"``.
    gammas
        Take the view from the whole :func:`ridge_trace` over these values, exactly as it is there.
    optimum
        Which local optimum to show, from 0, the best. See :func:`choose_optimum`.
    seed
        Fixes the random starts.

    Returns
    -------
    xarray.Dataset
        What :func:`pca` returns; ``kurtosis``, ``objective`` and ``gamma``; each distinct local
        optimum's ``optimum_objective`` and ``optimum_hits``; the number of ``starts``; and whether
        the view ``converged`` and the best optimum was ``confirmed``. In stepwise mode these have
        a ``component`` dimension.

    See Also
    --------
    significance : Whether the view is more than chance.
    ridge_trace, choose_optimum, cross_validate

    References
    ----------
    S. Hou and P. D. Wentzell, *Anal. Chim. Acta* 704 (2011) 1–15.

    S. Hou and P. D. Wentzell, *J. Chemometrics* 28 (2014) 370–384 (re-centred kurtosis).

    Examples
    --------
    >>> import workbench as wb
    >>> oil = wb.scale(wb.examples.load("olive_oil"))
    >>> round(float(wb.projection_pursuit(oil, gamma=0)["kurtosis"]), 2)  # 8 for a Gaussian
    4.91
    """
    return run(Pursuit.checked(n_components=n_components, **options), ds)


# Shift+Tab lists the options, which stand once, in the step.
_given = [*signature(projection_pursuit).parameters.values()][:1]
projection_pursuit.__signature__ = Signature(  # type: ignore[attr-defined]
    [*_given, *signature(PursuitOptions).parameters.values()], return_annotation=xr.Dataset
)


def choose_optimum(result: xr.Dataset, optimum: int | Sequence[int]) -> xr.Dataset:
    """Make another local optimum of a pursuit the view. The second best is often useful.

    Parameters
    ----------
    result
        From :func:`projection_pursuit`.
    optimum
        A value of ``result["optimum"]``, where 0 is the best. In stepwise mode it is the first
        axis's, or a list with one for each axis; the axes after a changed one are found afresh.

    Returns
    -------
    xarray.Dataset
        The result of the same call with ``optimum=``, which repeats the search.

    See Also
    --------
    projection_pursuit, plot.optima

    Examples
    --------
    >>> import workbench as wb
    >>> oil = wb.scale(wb.examples.load("olive_oil"))
    >>> best = wb.projection_pursuit(oil, gamma=0)
    >>> bool(wb.choose_optimum(best, 1)["kurtosis"] > best["kurtosis"])
    True
    """
    table, entry = searched_table(to_table(result), Pursuit, "choose_optimum")
    return run(Pursuit.checked(**entry.options | {"optimum": optimum}), table)


@dataclass(frozen=True)
class Pursuit(PursuitOptions, LinearView):
    call = "projection_pursuit"
    choices = (
        Choice("projection", "clusters", "Pursuit: clusters", {"seek": "clusters"}, 1),
        Choice("projection", "outliers", "Pursuit: outliers", {"seek": "outliers"}, 2),
    )
    test = "significance"

    def fit(self, table: Table) -> State:
        cloud, mean = self.cloud(table)
        outcomes = self.search(cloud)
        for outcome in outcomes:
            if self.starts == "auto" and self.gammas is None and not outcome.confirmed:
                warn(
                    f"Fewer than six of {outcome.hits.sum():,} starts reached the best "
                    "view, so there may be a better one. Many rival optima are a mark of noise: "
                    "check with wb.significance, or try a larger gamma or compress=."
                )
        return self._view(mean, outcomes) | {
            "kurtosis": self.by_search([each.view.kurtosis[0] for each in outcomes]),
            "starts": self.by_search([each.hits.sum() for each in outcomes]),
            "confirmed": self.by_search([each.confirmed for each in outcomes]),
            "settled": all(each.settled for each in outcomes),
            "optimum_objective": self._padded([each.objectives for each in outcomes], np.nan),
            "optimum_hits": self._padded([each.hits for each in outcomes], 0),
        }

    def refit(self, table: Table, state: State) -> State:
        cloud, mean = self.cloud(table)
        chosen = zip(self.goals, np.atleast_1d(state["gamma"]), strict=True)
        goals = [replace(goal, gamma=gamma) for goal, gamma in chosen]
        return self._view(mean, resume(cloud, goals, self.method, state["loadings"]))

    def _view(self, mean: Array, outcomes: Sequence[Outcome]) -> State:
        views = [outcome.view for outcome in outcomes]
        return {
            "projection": np.hstack([view.projection[0] for view in views]),
            "offset": mean,
            "loadings": np.hstack([view.loadings[0] for view in views]),
            "explained": np.hstack([view.explained[0] for view in views]),
            "gamma": self.by_search([each.gamma for each in outcomes]),
            "objective": self.by_search([view.objective[0] for view in views]),
            "converged": self.by_search([each.converged for each in outcomes]),
        }

    def _padded(self, lists: Sequence[Array], filler: float) -> Array:
        return self.by_search(list(np.array(list(zip_longest(*lists, fillvalue=filler))).T))

    def describe(self, table: Table, state: State) -> Results:
        attrs: dict[str, dict[str, Any]] = {
            "kurtosis": {"long_name": "kurtosis of the scores"},
            "objective": {"long_name": self.objective_name, "comment": "includes the ridge"},
            "gamma": {"long_name": "γ", "comment": self._gamma_comment(state)},
            "starts": {"long_name": "random starts"},
            "converged": {"long_name": "the view settled"},
            "confirmed": {"long_name": "at least six starts reached the best objective"},
        }
        dims, objective = self.search_dims, state["optimum_objective"]
        return {name: (dims, state[name], notes) for name, notes in attrs.items()} | {
            "optimum": ("optimum", np.arange(objective.shape[-1])),
            "optimum_objective": ((*dims, "optimum"), objective, attrs["objective"]),
            "optimum_hits": ((*dims, "optimum"), state["optimum_hits"], {"long_name": "starts"}),
        }

    def _gamma_comment(self, state: State) -> str:
        if all(goal.gamma is not None for goal in self.goals):
            return "as given"
        if not np.any(state["gamma"]):
            return "chosen: the samples are plentiful, so no ridge is needed"
        if state["settled"]:
            return "chosen: the first stable point of the ridge trace"
        return "chosen: the ridge trace is nowhere stable, and changes least here"
