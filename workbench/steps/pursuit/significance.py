"""Could one population have given this view?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr
from scipy.special import ndtr

from workbench.data.arrays import ALL, Array
from workbench.data.checks import one_of, whole_number
from workbench.data.history.record import State
from workbench.data.history.runner import complete, run
from workbench.data.history.step import Diagnostic
from workbench.data.layout import to_table
from workbench.data.repeats import MOST_REPEATS, progress, repeat
from workbench.data.table import Results, Table
from workbench.data.uncertainty.sample_weights import sample_weights
from workbench.kernels.pursuit import modes, sparse
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.held_out import steering
from workbench.kernels.pursuit.pursue import pursue
from workbench.kernels.pursuit.terms import Goal
from workbench.steps.pursuit.options import searched_table
from workbench.steps.pursuit.projection_pursuit import Pursuit
from workbench.steps.validation.specimens import specimen_labels, specimens_of

TIE = 2e-5  # the relative precision of a null draw's objective; closer than this is as extreme
TREND_DRAWS = 19  # fewer cannot show how the objective follows γ
DRAWS = {"unimodal": modes.SPLITS, "gaussian": 99}
WORDING = {
    "unimodal": {
        "long_name": "against one mode",
        "comment": "A small p means that held-out samples show a gap in some direction.",
    },
    "gaussian": {
        "long_name": "against one Gaussian cloud",
        "comment": "A small p means “not Gaussian”, which need not mean “clustered”.",
    },
}


def significance(
    result: xr.Dataset,
    *,
    null: str = "auto",
    draws: int | None = None,
    by: str | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Test whether the data behind a pursuit view hold clusters, or outliers.

    The test for clusters finds a valley between two groups in half of the samples, and asks
    whether the other half leave that valley empty too. One skewed, heavy-tailed or uniform
    population does not pass it. It tests the data: to see whether the clusters of this view are
    the real ones, use :func:`cross_validate`.

    Parameters
    ----------
    result
        From :func:`projection_pursuit`.
    null
        ``"unimodal"``: the data have one mode in every direction. ``"gaussian"``: they are one
        Gaussian cloud. That test gives the same search to Gaussian clouds with the data's size and
        singular values; its small p means "not Gaussian", which need not mean "clustered".
        ``"auto"`` is ``"unimodal"``, or ``"gaussian"`` if any axis seeks outliers.
    draws
        The number of random splits, 30 by default; or of Gaussian clouds, 99 by default, for
        which the smallest possible p is 1/(1 + draws).
    by
        A label that replicates share, for ``"unimodal"``. By default it is the pursuit's, or as
        in :func:`cross_validate`.
    seed
        Fixes the draws, whatever workers ``joblib.parallel_config`` gives them to.

    Returns
    -------
    xarray.Dataset
        The result with ``p_value`` and its ``statistic``. For ``"unimodal"`` that is a standard
        normal deviate, which combines each draw's ``split_statistic``; the median split gives
        ``valley_score`` for its held-out samples, and the three ``valley_windows`` that were
        counted. For ``"gaussian"`` it is the objective (for stepwise axes, their geometric mean),
        and each draw has its ``null_gamma`` and ``null_statistic``.

    See Also
    --------
    projection_pursuit, plot.null_distribution

    Examples
    --------
    >>> import workbench as wb
    >>> oil = wb.scale(wb.examples.load("olive_oil"))
    >>> bool(wb.significance(wb.projection_pursuit(oil))["p_value"] < 0.001)
    True
    """
    table = to_table(result)
    pursuit = Pursuit(**searched_table(table, Pursuit, "significance")[1].options)
    if one_of("null", null, ("auto", *DRAWS)) == "auto":
        null = "gaussian" if "outliers" in np.ravel(pursuit.seek) else "unimodal"
    if by is not None and null == "gaussian":
        raise ValueError(
            'by is for null="unimodal". Gaussian clouds have no replicates, so average yours first.'
        )
    draws = whole_number("draws", DRAWS[null] if draws is None else draws, most=MOST_REPEATS)
    seed = whole_number("seed", seed, least=0)
    return run(Significance(draws, seed, null, pursuit.by if by is None else by), table)


@dataclass(frozen=True)
class Significance(Diagnostic):
    call = "significance"
    draws: int
    seed: int
    null: str = "gaussian"
    by: str | None = None

    def labels_read(self, table: Table) -> list[str]:
        return specimen_labels(table, self.by) if self.null == "unimodal" else []

    def fit(self, table: Table) -> State:
        searched, entry = searched_table(table, Pursuit, self.call)
        pursuit, given = Pursuit(**entry.options), complete(searched, self.call)
        if self.null == "gaussian":
            return self._against_gaussian(given, pursuit, entry.state)
        rows = np.flatnonzero(~np.isnan(table.values).all(axis=1))
        kept = steering(weights) if (weights := pursuit.weights(given)) is not None else ALL
        specimens = specimens_of(table, self.by)[rows][kept]
        if (count := len(np.unique(specimens))) < modes.FEWEST_SPECIMENS:
            raise ValueError(
                f"The test needs {modes.FEWEST_SPECIMENS} independent samples, and these are "
                f'{count}, with replicates counted once. If all are independent, pass by="sample".'
            )
        with progress(self.call, self.draws) as advance:
            random = np.random.default_rng(self.seed)
            splits = modes.held_out_splits(
                given.values[kept], specimens, random, self.draws, advance
            )
        statistic = modes.combined_evidence(splits)
        median = sorted(splits, key=lambda split: split.evidence)[len(splits) // 2]
        scores = np.full(len(table.values), np.nan)
        scores[rows[kept][median.rows]] = median.scores
        return {
            "p_value": float(ndtr(-statistic)),
            "statistic": statistic,
            "split_statistic": np.array([split.evidence for split in splits]),
            "valley_score": scores,
            "valley_windows": median.windows,
        }

    def _against_gaussian(self, table: Table, pursuit: Pursuit, fitted: State) -> State:
        goals = [replace(goal, optimum=0) for goal in pursuit.goals]
        cloud, quality = pursuit.cloud(table)[0], sample_weights(table)
        task = partial(_null_draw, cloud, quality, goals, pursuit)
        null = np.array(repeat(task, range(self.draws), seed=self.seed, label="significance"))
        # Axes that seek the opposite of the first count by their reciprocals.
        powers = np.array([1 if goal.maximise == goals[0].maximise else -1 for goal in goals])
        own = np.reshape([fitted["objective"], fitted["gamma"]], (1, 2, -1))
        searches = np.concatenate([own, null])
        # Held-out samples give nearly every null cloud PCA's view, which shows no trend with γ.
        held_out = [bool(goal.rivals) for goal in goals]
        logs = np.where(held_out, np.log(searches[:, 0]), _at_first_gamma(searches))
        logs = logs @ powers / len(goals)
        observed, statistics = np.exp(logs[0]), np.exp(logs[1:])
        lead = np.log(statistics / observed) * (1 if goals[0].maximise else -1)
        name = pursuit.objective_name + (" with ridge" if searches[:, 1].any() else "")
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
        p_value = {"p_value": ((), state["p_value"], WORDING[self.null])}
        if self.null == "unimodal":
            evidence = {"long_name": "evidence for a valley, z", "extreme": "high"}
            across = {"long_name": "held-out score across the valley"}
            return p_value | {
                "statistic": ((), state["statistic"], evidence),
                "split_statistic": ("split", state["split_statistic"], evidence),
                "valley_score": ("sample", state["valley_score"], across),
                "valley_windows": (("window", "end"), state["valley_windows"], across),
            }
        gammas = state["null_gamma"]
        return p_value | {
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
    pursuit: Pursuit,
    _: int,
    random: np.random.Generator,
) -> Array:
    """Return the objective and the γ (2, searches) that the search finds in a Gaussian cloud."""
    cloud = cloud.redrawn(random, quality)
    outcomes = pursue(cloud, goals, pursuit.method, random, exact=False)
    if pursuit.n_features:
        values = cloud.coordinates @ cloud.axes.T
        selected = sparse.select(values, outcomes, pursuit.n_features)
        cloud = sparse.cloud_of(values, cloud.shares, selected)
        outcomes = pursue(cloud, goals, pursuit.method, random, exact=False)
    return np.array([(each.view.objective[0], each.gamma) for each in outcomes]).T
