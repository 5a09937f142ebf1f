"""Find clusters in a table, or in the scores of a view."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

from workbench.data.arrays import Array
from workbench.data.checks import one_of, warn, whole_number
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Addition, LinearView, Step
from workbench.data.layout import to_table
from workbench.data.table import Results, Table
from workbench.kernels.clusters import grouping
from workbench.kernels.clusters.grouping import Grouping, Specimens
from workbench.kernels.clusters.mixture import Mixture, fit_clusters
from workbench.kernels.clusters.space import Space
from workbench.steps.clusters.rank_features import RANKING
from workbench.steps.clusters.verdict import verdict, where_to_look
from workbench.steps.validation.specimens import specimen_labels, specimens_of

METHODS = ("auto", "kmeans", "hierarchical")
LINKAGES = ("ward", "average", "complete", "single")
MOST_CLUSTERS = 30
MOST_IN_TREE = 5000  # samples; a tree needs the distance of every pair
FEW_SPECIMENS = 8
BY_CLUSTER = ("shares", "means", "covariances", "centres", "overlap", "stability")  # in the state


def cluster(
    ds: xr.Dataset,
    n_clusters: int | str = "auto",
    *,
    method: str = "auto",
    linkage: str = "ward",
    by: str | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Find the clusters, how sure each sample's place is, and whether they are separate.

    By default, clusters need a valley of low density between them, and more evidence than a search
    finds in noise. So the answer can be one cluster.

    Parameters
    ----------
    ds
        A table with no missing cells, or a view. A view is clustered in its scores, and is kept.
    n_clusters
        The number of clusters, up to 30. With ``"auto"`` the default method chooses it.
    method
        ``"auto"`` searches with principal axes, projection pursuit and mixtures. ``"kmeans"`` and
        ``"hierarchical"`` (up to 5,000 samples) use Euclidean distances, and ignore the errors.
    linkage
        For hierarchical clustering: ``"ward"``, ``"average"``, ``"complete"`` or ``"single"``.
    by
        A label that replicates share. They count once. By default they are found as in
        ``cross_validate``; pass ``"sample"`` if all samples are independent.
    seed
        The same seed gives the same result.

    Returns
    -------
    xarray.Dataset
        The label ``cluster``, numbered from 1 by size, which stays through later steps.
        ``membership`` (sample, category) is the probability of each cluster, given the sample's
        own errors, and ``predicted`` the answer for the sample as if it were new. ``stability``
        (category) is how well each cluster is found again from 70% of the samples: the mean Jaccard
        index among the others. ``overlap`` (category) is the share of its membership that lies in
        other clusters. ``p_value`` tests for more than one mode on held-out samples, and
        ``verdict`` says all this in words. A table gets ``scores`` on the discriminant axes.

    See Also
    --------
    rank_features : The features that set the clusters apart.
    predict, cross_validate, plot.scores, plot.dendrogram, plot.heatmap

    References
    ----------
    J. Bovy, D. W. Hogg and S. T. Roweis, *Ann. Appl. Stat.* 5 (2011) 1657–1677.

    C. Hennig, *Comput. Stat. Data Anal.* 52 (2007) 258–271.

    Examples
    --------
    >>> import workbench as wb
    >>> found = wb.cluster(wb.scale(wb.examples.load("coffee")))
    >>> print(found["verdict"].item())
    3 separate clusters.
    """
    if not (isinstance(n_clusters, str) and n_clusters == "auto"):
        n_clusters = whole_number("n_clusters", n_clusters, most=MOST_CLUSTERS)
    one_of("method", method, METHODS)
    if one_of("linkage", linkage, LINKAGES) != "ward" and method != "hierarchical":
        raise ValueError(f'linkage="{linkage}" goes with method="hierarchical".')
    table, seed = to_table(ds), whole_number("seed", seed, least=0)
    kind = ClusterScores if "scores" in table.results else Cluster
    return run(kind(n_clusters, method, linkage, by, seed), table)


def check_tree_size(samples: int) -> None:
    """Refuse a tree whose distances would not fit in memory."""
    if samples > MOST_IN_TREE:
        raise ValueError(
            f"Hierarchical clustering takes at most {MOST_IN_TREE:,} samples, not {samples:,}. "
            "Select some, or use wb.cluster with its default method."
        )


@dataclass(frozen=True)
class Clustering(Step):
    """What clustering a table and clustering a view share.

    The state has ``projection`` and ``offset``, which give the discriminant scores, and the
    mixture in the first of those.
    """

    labels_made: ClassVar[tuple[str, ...]] = ("cluster",)
    n_clusters: int | str
    method: str
    linkage: str
    by: str | None
    seed: int

    def points(self, table: Table) -> Array:
        """Return what is clustered, (n, p)."""
        raise NotImplementedError

    def doubts(self, table: Table) -> Array | None:
        """Return each point's total error variance."""
        raise NotImplementedError

    def errors_along(self, table: Table, axes: Array) -> Array | None:
        """Return the points' error covariances (n, d, d) along axes (p, d)."""
        raise NotImplementedError

    def plotted(self, table: Table, state: State) -> tuple[Array, Array]:
        """Return the scores that the result will show, and the numbers of their axes."""
        raise NotImplementedError

    def labels_read(self, table: Table) -> list[str]:
        return specimen_labels(table, self.by)

    def fit(self, table: Table) -> State:
        return self._fitted(table, specimens_of(table, self.by), None)

    def _fitted(self, table: Table, units: Array, behind: Array | None) -> State:
        points, rng = self.points(table), np.random.default_rng(self.seed)
        specimens = Specimens.drawn(units, rng)
        count = self._checked_count(specimens.means(points), len(points))
        tiers = grouping.tiers(specimens, self.doubts(table))
        p_value = grouping.modes_p_value(points if behind is None else behind, tiers, rng)
        state: State = {}
        if self.method == "auto" or count is None:
            found = grouping.by_evidence(points, tiers, count, p_value, rng, behind)
            count = len(found.stability)
        if self.method != "auto":
            rule = self.linkage if self.method == "hierarchical" else self.method
            state["codes"] = codes = grouping.classical(points, count, rule, self.seed)
            found = grouping.by_distance(points, specimens, codes, rule, rng)
            if self.method == "kmeans":
                state["centres"] = grouping.group_means(points, codes)
        state |= self._mixture(table, found, units, specimens.rows)
        state = self._by_size(table, state | {"stability": found.stability})
        chosen = self.n_clusters == "auto"
        if not chosen and len(found.stability) != self.n_clusters:
            warn(f"So many samples are identical that there are {len(found.stability)} clusters.")
        figures = state["overlap"], state["stability"], p_value
        scores, axes = self.plotted(table, state)
        codes = state["codes"] if "codes" in state else self._memberships(table, state)[1]
        said = verdict(*figures, chosen=chosen) + where_to_look(scores, codes, axes, *figures)
        return {"clusters": len(found.stability), "p_value": p_value, "verdict": said} | state

    def _by_size(self, table: Table, state: State) -> State:
        """Number the clusters from the largest, and add their ``overlap``."""
        membership, codes = self._memberships(table, state)
        codes, count = state.get("codes", codes), membership.shape[1]
        sizes = np.bincount(codes, minlength=count)
        lost = np.bincount(codes, 1 - membership[np.arange(len(codes)), codes], count)
        order = np.lexsort([*state["means"].T[:1], -sizes])
        state = state | {"overlap": lost / sizes.clip(1)}
        if "codes" in state:
            state["codes"] = np.argsort(order)[codes]
        return {name: each[order] if name in BY_CLUSTER else each for name, each in state.items()}

    def _checked_count(self, means: Array, samples: int) -> int | None:
        count = None if isinstance(self.n_clusters, str) else self.n_clusters
        if self.method == "hierarchical":
            check_tree_size(samples)
        size = f"{len(means)} sample{'s' * (len(means) > 1)}."
        if replicated := len(means) < samples:
            size = (
                f"{len(means)} set{'s' * (len(means) > 1)} of replicates. If the {samples:,} "
                'samples are independent, pass by="sample".'
            )
        if len(means) < (least := max(4, (count or 0) + 1)):
            raise ValueError(f"cluster needs at least {least} independent samples, and has {size}")
        if replicated and len(means) < FEW_SPECIMENS:
            warn(f"Clusters can hardly be seen in {size}")
        if not np.ptp(means, axis=0).any():
            raise ValueError("The samples do not differ, so there are no clusters to find.")
        return count

    def _mixture(self, table: Table, found: Grouping, units: Array, rows: Array) -> State:
        """Fit the axes to the samples that were grouped, and the mixture to ``rows`` as well."""
        points = self.points(table)
        space = Space.of(points[found.rows], found.blur)
        depth = min(found.depth, space.rank)
        axes, separating = grouping.discriminants(space, found.codes, depth)
        rows = np.concatenate([found.rows, np.setdiff1d(rows, found.rows)])
        scores = (points[rows] - space.mean) @ axes
        errors = self.errors_along(table, axes[:, :separating]) if separating else None
        mixture = fit_clusters(
            scores[:, :separating],
            None if errors is None else errors[rows],
            found.codes,
            free=self.method == "auto",
        )
        optimism = grouping.optimism(len(np.unique(units[found.rows])), depth, len(mixture.shares))
        mixture = mixture._replace(covariances=optimism * mixture.covariances)
        loadings = (points[found.rows] - space.mean).T @ scores[: len(found.rows)] / len(found.rows)
        view = {"projection": axes, "offset": space.mean, "loadings": loadings}
        return view | {"principal_axes": depth, "blur": np.array([found.blur])} | mixture._asdict()

    def refit(self, table: Table, state: State) -> State:
        codes = self._memberships(table, state)[1]
        if len(np.unique(codes)) < state["clusters"]:
            return state
        rows = Specimens.drawn(np.arange(len(codes)), np.random.default_rng(self.seed)).rows
        rows = np.union1d(rows, np.unique(codes, return_index=True)[1])
        found = Grouping(
            rows, codes[rows], state["principal_axes"], state["blur"][0], state["stability"]
        )
        return state | self._mixture(table, found, np.arange(len(codes)), rows)

    def _memberships(self, table: Table, state: State) -> tuple[Array, Array]:
        """Return each sample's memberships (n, k), and its cluster from 0."""
        points, axes = self.points(table), state["projection"][:, : state["means"].shape[1]]
        errors = self.errors_along(table, axes) if axes.size else None
        mixture = Mixture(*(state[name] for name in Mixture._fields))
        membership = mixture.memberships(points @ axes - state["offset"] @ axes, errors)
        if "centres" in state:
            return membership, cdist(points, state["centres"]).argmin(axis=1)
        return membership, membership.argmax(axis=1)

    def answers(self, table: Table, state: State) -> Results:
        """Return the results that hold for new samples too."""
        membership, codes = self._memberships(table, state)
        placed = ~np.isnan(self.points(table).sum(axis=1))
        numbers, membership[~placed] = _numbered(codes, placed), np.nan
        about = {"long_name": "held-out test of more than one mode", "comment": state["verdict"]}
        return {
            "category": ("category", 1 + np.arange(state["clusters"])),
            "cluster": ("sample", numbers, {"long_name": "Cluster"}),
            "predicted": ("sample", numbers, {"long_name": "Predicted cluster"}),
            "membership": (("sample", "category"), membership),
            "stability": ("category", state["stability"], {"long_name": "Stability"}),
            "overlap": ("category", state["overlap"]),
            "p_value": ((), state["p_value"], about),
            "verdict": state["verdict"],
        }

    def describe(self, table: Table, state: State) -> Results:
        if "codes" not in state:
            return {}
        found = table.results["cluster"].copy()  # a tree cannot place a sample, but it held these
        found.values[found.notnull().values] = state["codes"] + 1
        return {"cluster": found}

    def matched(self, held_out: Any, fitted: Table, whole: Table) -> Any:
        from scipy.optimize import linear_sum_assignment  # slow to import

        theirs, ours = (each.results["predicted"].values - 1 for each in (fitted, whole))
        both = ~np.isnan(theirs + ours)
        sizes = (each.results["category"].size for each in (fitted, whole))
        shared = grouping.overlaps(theirs[both].astype(int), ours[both].astype(int), *sizes)
        names = shared.argmax(axis=1)  # for the clusters that a fold has over
        pairs = linear_sum_assignment(shared, maximize=True)
        real = shared[pairs] > 0
        names[pairs[0][real]] = pairs[1][real]
        membership, predicted = held_out["membership"], held_out["predicted"]
        known = predicted.notnull().values
        codes = names[np.nan_to_num(predicted.values, nan=1).astype(int) - 1]
        return held_out | {
            "membership": xr.Variable(
                membership.dims, membership.values @ np.eye(shared.shape[1])[names]
            ),
            "predicted": xr.Variable("sample", _numbered(codes, known), predicted.attrs),
        }


def _numbered(codes: Array, known: Array) -> Array:
    return codes + 1 if known.all() else np.where(known, codes + 1, np.nan)


@dataclass(frozen=True)
class Cluster(Clustering, LinearView):
    call = "cluster"
    title = "Clusters"
    prefix = "Axis"

    def as_fitted(self, state: State) -> Step:
        return ClusterScores(**self.options) if "view" in state else self

    def points(self, table: Table) -> Array:
        return table.values

    def plotted(self, table: Table, state: State) -> tuple[Array, Array]:
        return table.values @ state["projection"], 1 + np.arange(state["projection"].shape[1])

    def doubts(self, table: Table) -> Array | None:
        return np.vecdot(table.errors.sd, table.errors.sd) if table.errors else None

    def errors_along(self, table: Table, axes: Array) -> Array | None:
        return table.errors.project(axes) if table.errors else None

    def apply(self, table: Table, state: State) -> Table:
        return super().apply(table, state).with_results(self.answers(table, state))


@dataclass(frozen=True)
class ClusterScores(Clustering, Addition):
    """``cluster`` on a view."""

    def points(self, table: Table) -> Array:
        return table.result("scores", "sample", "component")

    def plotted(self, table: Table, state: State) -> tuple[Array, Array]:
        return self.points(table), table.results["component"].values

    def doubts(self, table: Table) -> Array | None:
        errors = self.errors_along(table, np.eye(self.points(table).shape[1]))
        return None if errors is None else np.trace(errors, axis1=1, axis2=2)

    def errors_along(self, table: Table, axes: Array) -> Array | None:
        if "scores_cov" not in table.results:
            return None
        return axes.T @ np.nan_to_num(table.score_covariances()) @ axes

    def fit(self, table: Table) -> State:
        placed, rows = self._placed(table)
        used = ~np.isnan(placed.values).any(axis=0)
        if "projection" in table.results:  # a sparse view
            used &= table.result("projection", "feature", "component").any(axis=1)
        behind = placed.values if used.all() else placed.values[:, used] if used.any() else None
        state = self._fitted(placed, specimens_of(table, self.by)[rows], behind)
        return state | {"view": table.results["component"].values}

    def refit(self, table: Table, state: State) -> State:
        return self.fit(table)  # the view's axes may have turned

    def _placed(self, table: Table) -> tuple[Table, Array]:
        rows = np.flatnonzero(np.isfinite(self.points(table)).all(axis=1))
        if not rows.size:
            raise ValueError("No sample has scores in this view, so there is nothing to cluster.")
        return table if len(rows) == len(table.values) else table.take(rows), rows

    def apply(self, table: Table, state: State) -> Table:
        kept = {  # an earlier ranking and earlier classes share names with these answers
            name: result
            for name, result in table.results.items()
            if "category" not in result.dims and name not in RANKING
        }
        return replace(table, results=kept).with_results(self.answers(table, state))


ClusterScores.call = Cluster.call  # set afterwards, so that the registry lists the call once
