"""The order and the gaps of the feature axis, for steps that treat a sample as a curve."""

import numpy as np

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.data.table import Table

GAP = 3.5  # times the spacing nearby


def cube_coordinates(table: Table) -> list[str]:
    """Return the axes of a cube that ``unfold`` laid along the features."""
    return [
        str(name)
        for name, coord in table.labels.coords.items()
        if coord.dims == ("feature",) and "unfolded" in coord.attrs
    ]


def unbroken_runs(table: Table) -> list[Array]:
    """Return the features' positions in axis order, split where a range has been cut out.

    Features with names, not numbers, make one run in the order that they stand in.
    """
    if len(axes := cube_coordinates(table)) > 1:
        raise ValueError(
            f"These features were unfolded from {quoted(axes)}, so a sample is not one curve. "
            "Unfold along one axis to smooth it or to take its baseline."
        )
    order = np.arange(len(table.features))
    if table.features.dtype.kind not in "fiu" or len(order) < 3:
        return [order]
    axis = table.features.to_numpy(float)
    if not table.features.is_monotonic_decreasing:
        order = np.argsort(axis)
    steps = np.abs(np.diff(axis[order]))
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 3, mode="reflect"), 7)
    return np.split(order, np.flatnonzero(steps > GAP * np.median(nearby, axis=1)) + 1)
