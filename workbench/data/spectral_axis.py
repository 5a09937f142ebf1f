"""The order and the gaps of the feature axis, for steps that treat a sample as a curve."""

import numpy as np

from workbench.data.factors import Array
from workbench.data.table import Table

GAP = 3.5  # times the spacing nearby


def unbroken_runs(table: Table) -> list[Array]:
    """Return the features' positions in axis order, split where a range has been cut out.

    Features with names, not numbers, make one run in the order that they stand in.
    """
    order = np.arange(len(table.features))
    if table.features.dtype.kind not in "fiu" or len(order) < 3:
        return [order]
    axis = table.features.to_numpy(float)
    if not table.features.is_monotonic_decreasing:
        order = np.argsort(axis)
    steps = np.abs(np.diff(axis[order]))
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 3, mode="reflect"), 7)
    return np.split(order, np.flatnonzero(steps > GAP * np.median(nearby, axis=1)) + 1)
