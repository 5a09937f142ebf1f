"""The trees of hierarchical clustering, for figures."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.data.history.chain import steps_of
from workbench.data.history.runner import complete
from workbench.data.history.step import Model
from workbench.data.table import Table
from workbench.steps.clusters.cluster import LINKAGES, Cluster, Clustering, check_tree_size


def sample_tree(
    table: Table, linkage: str | None, *, fill: bool = False
) -> tuple[Array, Array, str]:
    """Return the positions of the samples that have values, their tree, and its linkage.

    They are joined by what ``cluster`` used or would use. ``fill`` puts missing cells at the mean.
    """
    steps = steps_of(table)
    if linkage is None:
        linkage = next((s.linkage for s in steps[::-1] if isinstance(s, Clustering)), "ward")
    one_of("linkage", linkage, LINKAGES)
    check_tree_size(len(table.values))
    models = [step for step in steps if isinstance(step, Model)]
    if "scores" in table.results and not (models and isinstance(models[-1], Cluster)):
        points = table.result("scores", "sample", "component")
        rows = np.flatnonzero(~np.isnan(points).any(axis=1))
        points = points[rows]
    else:
        present = complete(table, "A dendrogram", takes_missing=fill)
        rows, points = table.samples.get_indexer(present.samples), present.values
        points = np.where(np.isnan(points), np.nanmean(points, axis=0), points)
    if len(rows) < 2:
        raise ValueError("A tree needs at least two samples.")
    return rows, tree_of(points, linkage), linkage


def tree_of(points: Array, linkage: str) -> Array:
    """Return scipy's linkage matrix, by Euclidean distances."""
    return hierarchy.linkage(pdist(points), linkage)


def autoscaled(values: Array) -> Array:
    """Return each cell's distance from its column's mean in standard deviations, or NaN."""
    cells = np.ma.masked_invalid(values)
    spread = cells.std(axis=0, ddof=1).filled(0)
    return ((cells - cells.mean(axis=0)) / np.where(spread > 0, spread, np.inf)).filled(np.nan)
