"""Choose a rank from how χ² falls, in a way that survives errors stated only up to a factor."""

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Vector

Counts = NDArray[np.intp]

# Real errors never follow their model exactly, which lifts gains of no chemical meaning to this.
IMPERFECT = 5.0
CLEAR = 2.0  # a gain of this many times the last one stands out
CLIFF = 10.0  # and one of this many times the next overrules the χ² test
LEVEL = 0.01  # of the χ² test
MISFIT = 2.0  # χ² per degree of freedom past which the stated errors are plainly too small
TRIMMED = 0.01  # the share of held-out cells, the worst predicted, that do not count
TIE = 0.005  # a higher rank must predict better by this share


def gains(
    ranks: Counts, chi2: Vector, dof: Counts, rows: int, columns: int
) -> tuple[Vector, Vector]:
    """Return each rank's gain, and the most that noise is likely to give. The first has neither.

    The gain is the fall in χ² from the rank before, over what one more component takes from pure
    noise of the size left: about 1 for noise. ``rows`` and ``columns`` are less any intercepts.
    """
    every = np.arange(ranks[-1])
    left, right = np.sqrt(rows - every), np.sqrt(columns - every)
    # The largest eigenvalue of an n × p noise matrix: its centre and scale (Tracy–Widom).
    edge = (left + right) ** 2
    wobble = np.cbrt(1 / left + 1 / right) / (left + right)
    expected = np.diff(np.cumsum(edge)[ranks - 1], prepend=np.nan)
    free = np.where(dof > 0, dof, np.nan)
    gain = -np.diff(chi2, prepend=np.nan) / (chi2 / free) / expected
    # Unequal weights give noise a tenth more, and few degrees of freedom a shaky denominator.
    return gain, 1.1 * (1 + 3 * wobble[ranks - 1]) * (1 + 40 / free)


def typical_miss(misses: Vector) -> float:
    """Return the mean size of errors of prediction, without the worst few."""
    kept = max(1, int((1 - TRIMMED) * len(misses)))
    mean = np.partition(misses, kept - 1)[:kept].mean() if len(misses) else np.nan
    return float(mean) if np.isfinite(mean) else np.nan


def best_predicting(ranks: Counts, errors: Vector, rounding: float = 0.0) -> int:
    """Return the lowest rank that predicts about as well as any."""
    least = np.fmin.reduce(errors)
    return int(ranks[np.argmax(errors <= (1 + TIE) * least + rounding)])


def suggest(
    ranks: Counts, gain: Vector, limit: Vector, p_values: Vector, predicting: int
) -> tuple[int, str]:
    """Return a rank and the reason for it. Held-out cells, best at ``predicting``, decide last."""
    judged = np.flatnonzero(np.isfinite(gain))
    real = judged[gain[judged] > limit[judged]]
    passing = np.flatnonzero(p_values > LEVEL)
    if not len(judged):
        if len(passing):
            return int(ranks[passing[0]]), "It passes the χ² test, with no other rank to compare."
        return int(ranks[0]), "There is no other rank to compare it with."
    if not len(real):
        return int(ranks[0]), "No higher rank lowers χ² by more than noise would."
    if real[-1] < judged[-1]:
        return int(ranks[real[-1]]), "No higher rank lowers χ² by more than noise would."

    # Every rank still helps, as with most real data: the last gain is the best guess at no gain.
    background = gain[judged[-1]]
    clear = judged[gain[judged] >= CLEAR * background]
    if background < IMPERFECT and len(clear):
        last = clear[-1]
        if gain[last] >= CLIFF * gain[last + 1] or not len(passing) or passing[0] <= last:
            return int(ranks[last]), "Adding more components no longer improves the fit much."
    if background < IMPERFECT and len(passing):
        return int(ranks[passing[0]]), "It is the lowest rank that passes the χ² test."
    if predicting < ranks[judged[-1]]:
        return predicting, "χ² keeps falling, but no higher rank predicts held-out cells better."
    return int(ranks[judged[-1]]), "χ² is still falling, so the rank may be higher."
