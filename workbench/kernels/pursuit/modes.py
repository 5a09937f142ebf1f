"""A held-out test of more than one mode.

Half the specimens choose a direction, and three windows along it: a peak, a valley and a peak.
The other half are counted in those windows. Where a density has one mode, a valley is at least as
dense as one of its two sides, so the counts take a binomial test, however skewed the cloud is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtr, ndtri

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.pursuit.valleys import best_valley

SPLITS = 30
FEWEST_SPECIMENS = 8
MOST_TRAINING = 1000  # specimens; any more are held out
WEAKEST = 0.99  # the largest p of one split, so that a window on a peak does not undo the others


@dataclass(frozen=True)
class Split:
    """What the held-out part of one split showed."""

    evidence: float  # the standard normal deviate of its p-value; large for a real valley
    share: float  # of the specimens that were held out
    rows: NDArray[np.intp]
    scores: Vector  # of those rows, along the direction
    windows: Matrix  # (3, 2) the ends of the left peak, the valley and the right peak


def unimodal_p_value(
    values: Matrix, specimens: NDArray[np.intp], rng: np.random.Generator
) -> float:
    """Test whether every projection of ``values`` (n, p) could have one mode.

    ``specimens`` (n,) has a code for each row, which replicates share. With fewer than eight
    specimens, p is 1.
    """
    return float(ndtr(-combined_evidence(held_out_splits(values, specimens, rng))))


def combined_evidence(splits: list[Split]) -> float:
    """Return the splits' mean evidence, over the largest sd that it can have under the null.

    A split's evidence is, to first order, a sum over its held-out samples. Of the terms that join
    k samples, a split therefore has the share k s (1 − s)^(k − 1), where s ≥ 1/2 is held out. That
    is at most s, and so is the variance of the mean over all splits (Hoeffding's decomposition).
    """
    if not splits:
        return -np.inf
    variance = splits[0].share + (1 - splits[0].share) / len(splits)
    return float(np.mean([split.evidence for split in splits]) / np.sqrt(variance))


def held_out_splits(
    values: Matrix,
    specimens: NDArray[np.intp],
    rng: np.random.Generator,
    count: int = SPLITS,
    report: Callable[[], None] = lambda: None,
) -> list[Split]:
    """Test ``count`` random splits; none if the specimens are too few or all alike."""
    if len(np.unique(specimens)) < FEWEST_SPECIMENS or not np.ptp(values, axis=0).any():
        return []
    values, splits = _dithered(values, rng), []
    for _ in range(count):
        # Replicates are not independent, so one of them stands for its specimen.
        order = rng.permutation(len(values))
        rows = rng.permutation(order[np.unique(specimens[order], return_index=True)[1]])
        training, held_out = np.split(rows, [min(len(rows) // 2, MOST_TRAINING)])
        centre = values[training].mean(axis=0)
        direction, windows = best_valley(values[training] - centre, rng)
        scores = (values @ direction)[held_out] - centre @ direction
        share = len(held_out) / len(rows)
        splits.append(Split(_evidence(scores, windows), share, held_out, scores, windows))
        report()
    return splits


def _dithered(values: Matrix, rng: np.random.Generator) -> Matrix:
    """Centre the values, and spread counts and rounded ones over their step: that is no valley."""
    dithered = np.asarray(values - values.mean(axis=0), float)
    for first in range(0, values.shape[1], 256):
        block = dithered[:, first : first + 256]
        gaps = np.diff(np.sort(block, axis=0), axis=0)
        steps = np.where(gaps > 0, gaps, np.inf).min(axis=0)
        tied = np.flatnonzero((gaps == 0).any(axis=0) & np.isfinite(steps))
        block[:, tied] += steps[tied] * rng.uniform(-0.5, 0.5, (len(block), len(tied)))
    return dithered


def _evidence(scores: Vector, windows: Matrix) -> float:
    """Return the normal deviate of the mid-p of the valley's weaker contrast with a peak."""
    counts = ((scores >= windows[:, :1]) & (scores < windows[:, 1:])).sum(axis=1)
    widths = windows[:, 1] - windows[:, 0]
    trials, chance = counts[1] + counts[::2], widths[1] / (widths[1] + widths[::2])
    fewer = bdtr(counts[1] - 1, trials, chance) if counts[1] else 0
    mid_p = (fewer + bdtr(counts[1], trials, chance)).max() / 2
    return float(-ndtri(np.clip(mid_p, 1e-100, WEAKEST)))
