"""Scale rows and columns so that the errors are about 1, and tame the cells that stay far above.

``precision`` is 1/sd here, and 0 in a missing cell.
"""

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Vector

Mask = NDArray[np.bool_]

# Past this ratio of sd, geometric means are being led by a few extreme cells.
EXTREME = 1e3
# A cell this many times as precise as those that determine its row is fitted exactly anyway,
# and more weight would only drown its neighbours in rounding.
MOST_PRECISE = 1e5
SOFT_CAP = 20.0  # on a ratio of weights


def balance(
    sd: Matrix, seen: Mask, unknowns: int, typical: Vector | None = None
) -> tuple[Vector, Vector, Matrix]:
    """Split the precision into a row factor (n,), a column factor (p,) and the rest (n, p).

    Each row has so many ``unknowns``. ``typical`` is the sd to assume in a column with no cell.
    """
    sd = np.broadcast_to(sd, seen.shape)
    complete = bool(seen.all() and sd.min() > 0)
    if complete and typical is not None:
        rest = typical / sd
        if rest.max() < MOST_PRECISE * rest.min():
            return np.ones(len(sd)), 1 / typical, rest
    if complete:
        logs = np.log(sd)
        columns = np.ones(len(sd)) @ logs / len(sd)
        rows = logs @ np.ones(len(columns)) / len(columns) - columns.mean()
    else:
        seen = seen & (sd > 0)
        sd = np.where(seen, sd, 1.0)
        logs, counts = np.log(sd), seen.sum(axis=0)
        unseen = 0.0 if typical is None else np.log(typical)
        columns = np.where(counts > 0, logs.sum(axis=0) / counts.clip(1), unseen)
        rows = (logs.sum(axis=1) - seen @ columns) / seen.sum(axis=1).clip(1)
    rows, columns = np.exp(-rows), np.exp(-columns)
    rest = np.divide(1 / columns, sd, out=logs)
    rest *= 1 / rows[:, None]
    if not complete:
        rest *= seen
    if rest.max() < EXTREME:
        return rows, columns, rest

    # Some users mark a cell as unknown with an sd of 1e10: go by the precise cells alone.
    rest *= rows[:, None]
    if typical is None:
        levels = _largest(rest.T, max(unknowns, len(rest) // 10))
    else:
        levels = 1 / (typical * columns)
    rest /= levels
    rows = _largest(rest, unknowns)
    return rows, columns * levels, (rest / rows[:, None]).clip(max=MOST_PRECISE)


def softened(weights: Matrix, unknowns: int) -> Matrix:
    """Return the weights as the loadings feel them: the very array, if none stands out.

    A row's scores follow its few heaviest cells, whatever the loadings are, so those cells resist
    a change of loadings no more than the next heaviest does. Steps sized by the plain weights would
    be far too short.
    """
    if weights.max() < SOFT_CAP**2:
        return weights
    cap = SOFT_CAP * _largest(weights, unknowns + 1)[:, None]
    return weights * cap / (weights + cap)


def _largest(table: Matrix, place: int) -> Vector:
    """Return each row's ``place``-th largest element, or its least positive one if it has fewer."""
    ordered = np.sort(table, axis=1)
    places = np.count_nonzero(table, axis=1).clip(1, place)
    found = ordered[np.arange(len(table)), -places]
    return np.where(found > 0, found, 1.0)
