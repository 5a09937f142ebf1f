"""How well the groups of a view stay apart in samples that were held out.

The figure is Σ −πⱼ ln πⱼ · ln(dⱼ / d₀), over the groups of the best partition. πⱼ is a group's
share, and dⱼ its distance from the nearest other group, over the sum of their sds. d₀ is what
slicing one Gaussian gives. So one cloud has about 0, and each further clear group adds to it.
Unlike kurtosis, it sees groups of any size, and a long tail is no group.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import entr

from workbench.kernels.arrays import Matrix, Stack, Vector

MOST_GROUPS = 6
CLEAR = 6.0  # the d beyond which tighter groups are no better
POOLED = 2  # a group's variance is shrunk to the pair's, which counts as this many samples
FLOOR = 0.02  # on the variances within groups, which a fit to few samples takes to 0


def held_out_separation(view: Matrix, refits: Stack, folds: NDArray[np.intp]) -> tuple[Vector, int]:
    """Judge the groups of a ``view`` (n, q) by each of k sets of ``refits`` (k, folds, n, q).

    A refit has the scores of all the samples, in a view that was found without its fold. Returns
    each set's figure, and the number of groups that is best by the first set.
    """
    view, refits = _white(view), _white(refits)
    figures, counts = [], []
    for groups in _partitions(view):
        members = np.eye(groups.max() + 1)[groups]
        sizes = members.sum(axis=0)
        distances = np.array([_distances(members, each, folds) for each in refits])
        # A few samples lie close together by chance, which 1/size makes up for.
        clarity = np.log(np.clip(distances, 0.1, CLEAR) / _sliced(len(sizes))) - 1 / sizes
        figures.append(clarity @ entr(sizes / len(view)))
        counts.append(len(sizes))
    if not figures:
        return np.zeros(len(refits)), 1
    return np.max(figures, axis=0), counts[np.argmax(figures, axis=0)[0]]


def _sliced(count: int) -> float:
    """Return d₀: 1.33 for the halves of a Gaussian, rising to the √3 of thin, uniform slices."""
    return float(3**0.5 - 1.6 / count**2)


def _white(scores: Stack) -> Stack:
    return np.linalg.qr(scores - scores.mean(axis=-2, keepdims=True)).Q * scores.shape[-2] ** 0.5


def _partitions(view: Matrix) -> list[NDArray[np.intp]]:
    """Return Ward's partitions, each after two rounds of k-means in its pooled covariance."""
    tree, found = linkage(view, "ward"), []
    for count in range(2, min(MOST_GROUPS, len(view) // 3) + 1):
        groups = fcluster(tree, count, "maxclust") - 1
        for _ in range(2):
            members = np.eye(groups.max() + 1)[groups]
            centres = members.T @ view / members.sum(axis=0)[:, None]
            solved = np.linalg.solve(_scatter(view - centres[groups], 1e-6), centres.T)
            nearest = np.argmax(view @ solved - np.vecdot(centres, solved.T) / 2, axis=1)
            groups = np.unique(nearest, return_inverse=True)[1]
        if groups.any():
            found.append(groups)
    return found


def _scatter(deviations: Stack, floor: float) -> Stack:
    count, axes = deviations.shape[-2:]
    return deviations.mT @ deviations / count + floor * np.eye(axes)


def _distances(members: Matrix, refits: Stack, folds: NDArray[np.intp]) -> Vector:
    """Return each group's dⱼ, from the held-out samples' places between each two groups.

    Each refit draws its own line between two groups, so it may arrange them in its own way.
    """
    rows, groups = np.arange(len(folds)), members.argmax(axis=1)
    training = (folds != np.arange(len(refits))[:, None])[..., None]
    counts = (training * members).sum(axis=1)
    centres = members.T @ (training * refits) / np.maximum(counts, 1)[..., None]
    within = _scatter(training * (refits - centres[:, groups]), FLOOR)
    lines = (centres[:, :, None] - centres[:, None]) @ np.linalg.inv(within)[:, None]
    lines /= np.linalg.norm(lines, axis=-1, keepdims=True) + 1e-300
    # (sample, other group): how far the sample lies on its own side of the middle.
    middles = (centres[folds, groups][:, None] + centres[folds]) / 2
    margins = np.vecdot(refits[folds, rows][:, None] - middles, lines[folds, groups])
    margins *= (counts[folds, groups][:, None] > 0) & (counts[folds] > 0)
    sizes = members.sum(axis=0)[:, None]
    means = members.T @ margins / sizes
    squares = members.T @ (margins - means[groups]) ** 2
    pooled = (squares + squares.T) / np.maximum(sizes + sizes.T - 2, 1)
    sd = np.sqrt((squares + POOLED * pooled) / (sizes - 1 + POOLED))
    distances = (means + means.T) / (sd + sd.T + 1e-12)
    np.fill_diagonal(distances, np.inf)
    return distances.min(axis=1)
