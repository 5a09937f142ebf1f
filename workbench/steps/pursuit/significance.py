"""Could one Gaussian cloud have given this view?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import whole_number
from workbench.data.history.record import State
from workbench.data.history.runner import complete, run
from workbench.data.history.step import Diagnostic
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.data.table import Results, Table
from workbench.data.uncertainty.sample_weights import sample_weights
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.pursue import pursue
from workbench.kernels.pursuit.terms import Goal, Method
from workbench.steps.pursuit.options import searched_table
from workbench.steps.pursuit.projection_pursuit import Pursuit

TIE = 2e-5  # the relative precision of a null draw's objective; closer than this is as extreme
TREND_DRAWS = 19  # fewer cannot show how the objective follows γ
WORDING = {
    "long_name": "against one Gaussian cloud",
    "comment": "A small p means “not Gaussian”, which need not mean “clustered”.",
}


def significance(result: xr.Dataset, *, draws: int = 99, seed: int = 0) -> xr.Dataset:
    """Test whether one Gaussian cloud could have given a pursuit view.

    Each draw is a Gaussian cloud with the data's size and singular values, in which samples with
    large errors scatter as widely as they do in the data. It gets the same search, the choice of γ
    included. A small p means "not Gaussian", and not "clustered": a uniform cloud, designed
    mixtures or normalised noise give one too.

    Parameters
    ----------
    result
        From :func:`projection_pursuit`.
    draws
        The number of null clouds. The smallest possible p is 1/(1 + draws).
    seed
        Fixes the draws, whatever workers ``joblib.parallel_config`` gives them to.

    Returns
    -------
    xarray.Dataset
        The result with ``p_value``, its ``statistic`` (the objective; for stepwise axes, their
        geometric mean), and each draw's ``null_gamma`` and ``null_statistic``, which is
        adjusted to the view's γ.

    See Also
    --------
    projection_pursuit, plot.null_distribution

    Examples
    --------
    >>> import workbench as wb
    >>> oil = wb.scale(wb.examples.load("olive_oil"))
    >>> float(wb.significance(wb.projection_pursuit(oil, 1), draws=19)["p_value"])
    0.05
    """
    draws = whole_number("draws", draws, most=MOST_REPEATS)
    return run(Significance(draws, whole_number("seed", seed, least=0)), result)


@dataclass(frozen=True)
class Significance(Diagnostic):
    call = "significance"
    draws: int
    seed: int

    def fit(self, table: Table) -> State:
        table, entry = searched_table(table, Pursuit, self.call)
        table = complete(table, self.call)
        pursuit = Pursuit(**entry.options)
        goals = [replace(goal, optimum=0) for goal in pursuit.goals]
        cloud, quality = pursuit.cloud(table)[0], sample_weights(table)
        task = partial(_null_draw, cloud, quality, goals, pursuit.method)
        null = np.array(repeat(task, range(self.draws), seed=self.seed, label="significance"))
        # Axes that seek the opposite of the first count by their reciprocals.
        powers = np.array([1 if goal.maximise == goals[0].maximise else -1 for goal in goals])
        own = np.reshape([entry.state["objective"], entry.state["gamma"]], (1, 2, -1))
        logs = _at_first_gamma(np.concatenate([own, null])) @ powers / len(goals)
        observed, statistics = np.exp(logs[0]), np.exp(logs[1:])
        lead = np.log(statistics / observed) * (1 if goals[0].maximise else -1)
        name = pursuit.objective_name + (" with ridge" if null[:, 1].any() else "")
        return {
            "p_value": (1 + np.count_nonzero(lead > -TIE)) / (1 + self.draws),
            "statistic": observed,
            "null_statistic": statistics,
            "null_gamma": pursuit.by_search(list(null[:, 1].T)).T,
            "attrs": {
                "long_name": name + ("" if len(goals) == 1 else ", geometric mean of the axes"),
                "extreme": "high" if goals[0].maximise else "low",
            },
        }

    def describe(self, table: Table, state: State) -> Results:
        gammas = state["null_gamma"]
        return {
            "p_value": ((), state["p_value"], WORDING),
            "statistic": ((), state["statistic"], state["attrs"]),
            "null_statistic": ("draw", state["null_statistic"], state["attrs"]),
            "null_gamma": (("draw", "component")[: gammas.ndim], gammas),
        }


def _at_first_gamma(searches: Array) -> Array:
    """Return the log objectives (clouds, axes), moved along their common trend to the first γ.

    The objective changes so much with γ that it would mostly tell which γ was chosen. The trend is
    fitted to the data and the draws alike, which keeps the test exact.
    """
    logs, gammas = np.log(searches[:, 0]), searches[:, 1] - searches[0, 1]
    if len(searches) <= TREND_DRAWS:
        return logs
    offsets = gammas - gammas.mean(axis=0)
    return logs - gammas * np.sum(offsets * logs, axis=0) / (np.sum(offsets**2, axis=0) + 1e-300)


def _null_draw(
    cloud: Cloud,
    quality: Array,
    goals: Sequence[Goal],
    method: Method,
    _: int,
    random: np.random.Generator,
) -> Array:
    """Return the objective and the γ (2, searches) that the search finds in a Gaussian cloud."""
    outcomes = pursue(cloud.redrawn(random, quality), goals, method, random, exact=False)
    return np.array([(each.view.objective[0], each.gamma) for each in outcomes]).T
