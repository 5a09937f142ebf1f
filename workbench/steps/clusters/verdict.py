"""Say in words whether clusters are separate, overlap, or are not to be trusted."""

from itertools import combinations

import numpy as np

from workbench.data.arrays import Array
from workbench.kernels.clusters.grouping import STABLE

SIGNIFICANT = 0.05
MOST_OVERLAP = 0.001  # of a separate cluster's membership lies in others, as at 6 sd apart
SURE = 0.9  # the least stability of a separate cluster
VISIBLE = 4.0  # sd between the means of two clusters that a plot shows apart


def verdict(overlap: Array, stability: Array, p_value: float, *, chosen: bool) -> str:
    """Word a result, whose number of clusters was ``chosen`` by the method or else by the user."""
    count, gap = len(overlap), p_value <= SIGNIFICANT
    if count == 1:
        said = "One cluster: no groups stand out from chance." if chosen else "One cluster."
        return said + " But held-out samples show a gap in the table." * gap
    touching = _touching(overlap, stability)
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


def where_to_look(
    scores: Array, codes: Array, axes: Array, overlap: Array, stability: Array, p_value: float
) -> str:
    """Name the ``axes`` that show a gap which the verdict speaks of, if the first two hide it."""
    separate = ~_touching(overlap, stability) & (p_value <= SIGNIFICANT)
    if len(axes) < 3 or not separate.any():
        return ""
    groups = {k: scores[codes == k] for k in np.unique(codes) if (codes == k).sum() > 1}
    pairs = [pair for pair in combinations(groups, 2) if separate[list(pair)].any()]

    def gap(pair: tuple[int, int], plane: tuple[int, int]) -> float:
        first, second = (groups[k][:, plane] for k in pair)
        step, spread = first.mean(axis=0) - second.mean(axis=0), np.cov(first.T) + np.cov(second.T)
        spread += 1e-12 * np.diag(scores[:, plane].var(axis=0))  # for identical samples
        return float(np.sqrt(step @ np.linalg.pinv(spread / 2) @ step))

    hidden = sorted((size, pair) for pair in pairs if (size := gap(pair, (0, 1))) < VISIBLE)
    if not hidden:
        return ""
    worst, planes = hidden[0][1], sorted(combinations(range(len(axes)), 2), key=sum)
    gaps = np.array([gap(worst, plane) for plane in planes])
    first, second = planes[np.argmax(gaps >= 0.8 * gaps.max())]  # the earliest good one
    which = f"the gap between clusters {worst[0] + 1} and {worst[1] + 1}"
    if gaps.max() < VISIBLE or (first, second) == (0, 1):
        return f" No two axes alone show {which} well."
    said = f" Axes {axes[first]} and {axes[second]} show {which}"
    return said + ("; later axes show others." if len(hidden) > 1 else ".")


def _touching(overlap: Array, stability: Array) -> Array:
    return (overlap > MOST_OVERLAP) | (stability < SURE)


def _those(which: Array, singular: str, plural: str) -> str:
    *first, last = map(str, np.flatnonzero(which) + 1)
    if first:
        return f"Clusters {', '.join(first)} and {last} {plural}"
    return f"Cluster {last} {singular}"
