"""Say in words whether clusters are separate, overlap, or are not to be trusted."""

import numpy as np

from workbench.data.arrays import Array
from workbench.kernels.clusters.grouping import STABLE

SIGNIFICANT = 0.05
MOST_OVERLAP = 0.001  # of a separate cluster's membership lies in others, as at 6 sd apart
SURE = 0.9  # the least stability of a separate cluster


def verdict(overlap: Array, stability: Array, p_value: float, *, chosen: bool) -> str:
    """Word a result, whose number of clusters was ``chosen`` by the method or else by the user."""
    count, gap = len(overlap), p_value <= SIGNIFICANT
    if count == 1:
        said = "One cluster: no groups stand out from chance." if chosen else "One cluster."
        return said + " But held-out samples show a gap in the table." * gap
    touching = (overlap > MOST_OVERLAP) | (stability < SURE)
    if not gap:
        verb = "overlap" if touching.any() else "may overlap"
        said = f"{count} clusters, which {verb}: held-out samples confirm no gap."
    elif not touching.any():
        said = f"{count} separate clusters."
    elif touching.all() or count == 2:
        said = f"{count} clusters, which overlap."
    elif touching.sum() == 1:
        said = f"{count} clusters. Cluster {touching.argmax() + 1} overlaps with another."
    else:
        said = f"{count} clusters. {_those(~touching, 'is', 'are')} separate; the others overlap."
    if (unstable := stability < STABLE).any():
        said += f" {_those(unstable, 'changes', 'change')} when samples are left out."
    return said


def _those(which: Array, singular: str, plural: str) -> str:
    *first, last = map(str, np.flatnonzero(which) + 1)
    if first:
        return f"Clusters {', '.join(first)} and {last} {plural}"
    return f"Cluster {last} {singular}"
