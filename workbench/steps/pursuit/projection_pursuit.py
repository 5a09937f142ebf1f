"""Projection pursuit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import Signature, signature
from itertools import zip_longest
from typing import Any, Self

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import warn, within_rank
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import LinearView
from workbench.data.layout import to_table
from workbench.data.repeats import progress
from workbench.data.table import Results, Table
from workbench.kernels.pursuit import sparse
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.held_out import QuickSearch
from workbench.kernels.pursuit.pursue import pursue, resume
from workbench.kernels.pursuit.terms import Outcome
from workbench.steps.pursuit.options import INDEX_NAMES, PursuitOptions, searched_table
from workbench.steps.validation.specimens import specimen_labels, specimens_of


def projection_pursuit(ds: xr.Dataset, n_components: int = 2, **options: Any) -> xr.Dataset:
    """Project the centred data onto the directions that show clusters, or outliers.

    By default, held-out samples choose the ridge, the compression and the index. If no pursuit
    shows clearer clusters in them than PCA does, the view is PCA's. ``choice`` says which it is.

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
        may list one for each axis. ``"auto"`` lets held-out samples choose. ``"stable"`` is the
        published rule: 0 with ten samples for each dimension searched, and otherwise the first
        stable point of the ridge trace. For outliers and skewness, ``"auto"`` is ``"stable"``.
    compress
        Search at most this many principal components.
    index
        ``"kurtosis"``; ``"recentered"`` kurtosis, for classes of unequal size; or
        ``"skewness"``, which is stepwise and always maximised. ``"auto"`` is kurtosis, unless
        held-out samples choose the re-centred one.
    n_features
        Sparse pursuit: use at most this many features in the whole view.
    deflation
        What stepwise mode removes after each axis: its ``"scores"``, which leaves the axes
        uncorrelated, or its ``"vectors"``, which leaves them orthogonal.
    weighted
        Let uncertain samples count for less, so that they cannot steer the axes.
    by
        A label that replicates share, so that they are held out together. By default, as in
        :func:`cross_validate`.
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
        Fixes the random starts and the folds.

    Returns
    -------
    xarray.Dataset
        What :func:`pca` returns; ``kurtosis``, ``objective`` and ``gamma``; each distinct local
        optimum's ``optimum_objective`` and ``optimum_hits``; the number of ``starts``; and whether
        the view ``converged`` and the best optimum was ``confirmed``. Where held-out samples chose,
        also their ``choice`` in words, ``compress``, and the held-out ``separation`` of the view
        and ``pca_separation``: about 0 for one cloud. In stepwise mode these have a ``component``
        dimension. With ``n_features``, each feature has ``selected``, and its ``stability``: the
        share of resamples that chose it.

    See Also
    --------
    significance : Whether the clusters are more than chance.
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
    >>> int(wb.projection_pursuit(oil, n_features=4)["selected"].sum())
    4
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
    return run(Pursuit(**entry.options).with_optimum(optimum), table)


@dataclass(frozen=True)
class Pursuit(PursuitOptions, LinearView):
    call = "projection_pursuit"
    choices = (
        Choice("projection", "clusters", "Pursuit: clusters", {"seek": "clusters"}, 1),
        Choice("projection", "outliers", "Pursuit: outliers", {"seek": "outliers"}, 2),
    )
    test = "significance"

    @classmethod
    def checked(cls, **options: Any) -> Self:
        # On a record, "auto" beside a named index is the ridge trace's rule: saved files mean that.
        step = super().checked(**options)
        return step if step.index == "auto" else step._with_auto_as("held-out")

    def with_optimum(self, optimum: Any) -> Self:
        step = self if self.index == "auto" else self._with_auto_as("stable")
        return self.checked(**step.options | {"optimum": optimum})

    def _with_auto_as(self, rule: str) -> Self:
        if isinstance(self.gamma, list):
            return replace(self, gamma=[rule if each == "auto" else each for each in self.gamma])
        return replace(self, gamma=rule) if self.gamma == "auto" else self

    def rivals(self, seek: str, gamma: Any) -> tuple[str, ...]:
        asked = gamma == "held-out" or gamma == self.index == "auto"
        # An outlier is one sample, which no other sample can confirm.
        if not asked or seek == "outliers" or self.index == "skewness" or self.gammas:
            return ()
        if self.index != "auto":
            return (self.index,)
        return ("kurtosis", "recentered") if self.solver == "gradient" else ("kurtosis",)

    @property
    def holds_out(self) -> bool:
        return self.n_features is not None or any(goal.rivals for goal in self.goals)

    def labels_read(self, table: Table) -> list[str]:
        return specimen_labels(table, self.by) if self.holds_out or self.by else []

    def fit(self, table: Table) -> State:
        specimens = specimens_of(table, self.by) if self.holds_out else None
        chosen = self._choose_features(table, specimens) if self.n_features else {}
        cloud, mean = self._cloud_of(table, chosen)
        outcomes = self.search(cloud, specimens)
        for outcome in outcomes:
            if self.starts == "auto" and self.gammas is None and not outcome.confirmed:
                warn(
                    f"Fewer than six of {outcome.hits.sum():,} starts reached the best "
                    "view, so there may be a better one. Many rival optima are a mark of noise: "
                    "check with wb.cross_validate, or try a larger gamma or compress=."
                )
        found = {
            "kurtosis": self.by_search([each.view.kurtosis[0] for each in outcomes]),
            "starts": self.by_search([each.hits.sum() for each in outcomes]),
            "confirmed": self.by_search([each.confirmed for each in outcomes]),
            "settled": all(each.settled for each in outcomes),
            "optimum_objective": self._padded([each.objectives for each in outcomes], np.nan),
            "optimum_hits": self._padded([each.hits for each in outcomes], 0),
        }
        if any(each.separation for each in outcomes):
            found["choice"] = [self._in_words(each) for each in outcomes]
            found["compress"] = self.by_search([each.view.cloud.rank for each in outcomes])
            if not chosen:  # features that were chosen with every sample would flatter it
                figures = [each.separation or (np.nan, np.nan) for each in outcomes]
                found["separation"], found["pca_separation"] = self.by_search(figures).T
        return self._view(mean, outcomes) | found | chosen

    def refit(self, table: Table, state: State) -> State:
        cloud, mean = self._cloud_of(table, state)
        settings = state.get("settings", [{}] * len(self.goals))
        chosen = zip(self.goals, np.atleast_1d(state["gamma"]), settings, strict=True)
        goals = [replace(goal, gamma=gamma, **setting) for goal, gamma, setting in chosen]
        kept = {"selected": state["selected"]} if self.n_features else {}
        return self._view(mean, resume(cloud, goals, self.method, state["loadings"])) | kept

    def _choose_features(self, table: Table, specimens: Any) -> State:
        cloud, random = self.cloud(table)[0], np.random.default_rng(self.seed)
        goals = [replace(goal, optimum=0) for goal in self.goals]
        with progress("choosing features") as advance:
            full = pursue(cloud, goals, self.method, random, specimens=specimens, report=advance)
            selected = sparse.select(table.values, full, self.n_features)
            quick = QuickSearch(self.deflation, random, advance)
            stability = sparse.frequencies(
                table.values, cloud, full, self.n_features, specimens, quick
            )
        return {"selected": selected, "stability": stability}

    def _cloud_of(self, table: Table, state: State) -> tuple[Cloud, Array]:
        if not self.n_features:
            return self.cloud(table)
        weights = self.weights(table)
        cloud = sparse.cloud_of(table.values, weights, state["selected"])
        within_rank("n_components", self.n_components, cloud.rank)
        return cloud, np.average(table.values, axis=0, weights=weights)

    def _view(self, mean: Array, outcomes: Sequence[Outcome]) -> State:
        views = [outcome.view for outcome in outcomes]
        return {
            "projection": np.hstack([view.projection[0] for view in views]),
            "offset": mean,
            "loadings": np.hstack([view.loadings[0] for view in views]),
            "explained": np.hstack([view.explained[0] for view in views]),
            "gamma": self.by_search([each.gamma for each in outcomes]),
            "settings": [{"index": o.goal.index, "compress": o.goal.compress} for o in outcomes],
            "objective": self.by_search([view.objective[0] for view in views]),
            "converged": self.by_search([each.converged for each in outcomes]),
        }

    def _padded(self, lists: Sequence[Array], filler: float) -> Array:
        return self.by_search(list(np.array(list(zip_longest(*lists, fillvalue=filler))).T))

    def _in_words(self, outcome: Outcome) -> str:
        goal = outcome.goal
        if outcome.separation is None:
            return "not chosen by held-out samples"
        if goal.compress == goal.count:
            return "PCA: no pursuit showed clearer clusters in held-out samples"
        within = f" of {goal.compress} principal components" if goal.compress else ""
        return f"{INDEX_NAMES[goal.index]}{within}, with γ = {outcome.gamma:g}"

    def describe(self, table: Table, state: State) -> Results:
        indices = dict.fromkeys(INDEX_NAMES[each["index"]] for each in state["settings"])
        attrs: dict[str, dict[str, Any]] = {
            "kurtosis": {"long_name": "kurtosis of the scores"},
            "objective": {"long_name": " or ".join(indices), "comment": "includes the ridge"},
            "gamma": {"long_name": "γ", "comment": self._gamma_comment(state)},
            "choice": {"long_name": "chosen by held-out samples"},
            "compress": {"long_name": "principal components searched"},
            "separation": {"long_name": "held-out separation"},
            "pca_separation": {"long_name": "held-out separation of PCA"},
            "starts": {"long_name": "random starts"},
            "converged": {"long_name": "the view settled"},
            "confirmed": {"long_name": "at least six starts reached the best objective"},
        }
        dims, objective = self.search_dims, state["optimum_objective"]
        if "choice" in state:
            state = state | {"choice": self.by_search(state["choice"])}
        results = {name: (dims, state[name], attrs[name]) for name in attrs if name in state}
        if self.n_features:
            often = {"long_name": "share of resamples that chose the feature"}
            results["selected"] = (("feature",), state["selected"], {"long_name": "in the view"})
            results["stability"] = (("feature",), state["stability"], often)
        return results | {
            "optimum": ("optimum", np.arange(objective.shape[-1])),
            "optimum_objective": ((*dims, "optimum"), objective, attrs["objective"]),
            "optimum_hits": ((*dims, "optimum"), state["optimum_hits"], {"long_name": "starts"}),
        }

    def _gamma_comment(self, state: State) -> str:
        if "choice" in state:
            return "chosen by held-out samples: " + "; ".join(dict.fromkeys(state["choice"]))
        if all(goal.gamma is not None for goal in self.goals):
            return "as given"
        if not np.any(state["gamma"]):
            return "chosen: the samples are plentiful, so no ridge is needed"
        if state["settled"]:
            return "chosen: the first stable point of the ridge trace"
        return "chosen: the ridge trace is nowhere stable, and changes least here"
