"""Where features, samples or classes lie along an axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.spectral_axis import axis_gaps
from workbench.views.wording import LONGEST_NAME, axis_title

SLANTED_LETTER_INCHES = 0.055


class AxisLayout(NamedTuple):
    """Positions along an axis. ``names``, if any, label the positions 0, 1, 2, ...

    ``gaps`` are the places before which a range has been cut out.
    """

    positions: Array
    names: list[str] | None
    title: str
    gaps: Sequence[int] = ()

    @property
    def edges(self) -> Array:
        """The borders of cells that are centred on the positions."""
        where = self.positions
        if len(where) == 1:
            return where + np.array([-0.5, 0.5])
        middles = (where[1:] + where[:-1]) / 2
        return np.r_[2 * where[0] - middles[0], middles, 2 * where[-1] - middles[-1]]

    @property
    def depth(self) -> float:
        """The height in inches that a figure needs for the names, if they have to slant."""
        longest = min(max(map(len, self.names or [""])), LONGEST_NAME)
        return SLANTED_LETTER_INCHES * max(longest - 4, 0)


def named_axis(ds: xr.Dataset | xr.DataArray, dim: str) -> AxisLayout:
    """Place the samples or features one after another, under their names."""
    names = [str(name) for name in ds.get_index(dim)]
    return AxisLayout(np.arange(len(names), dtype=float), names, axis_title(ds[dim]))


def feature_axis(ds: xr.Dataset | xr.DataArray) -> AxisLayout:
    """Place the features at their own values if those are ordered numbers, or else by name."""
    index = ds.get_index("feature")
    ordered = index.is_monotonic_increasing or index.is_monotonic_decreasing
    if index.dtype.kind in "iuf" and ordered and len(index) > 1:
        positions = index.to_numpy(dtype=float)
        return AxisLayout(positions, None, axis_title(ds["feature"]), axis_gaps(positions))
    return named_axis(ds, "feature")
