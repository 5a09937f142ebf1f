"""How a plot of scores starts: its axes, its limits and the size of its points."""

import numbers
from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.views import transparency as fading
from workbench.views.points import component_positions

ELLIPSES = ("none", "hovered", "selected", "all")
ROTATION = (-55.0, 22.0)
POINT_SIZES = (1, 30)
MOST_ELLIPSES = 1000
FRAME_MARGIN = 0.06
FRAME_REACH = 0.3
FAINTEST_FRAMED = 0.75  # a transparency, under the default settings
STRAY_SHARE = 0.02
MOST_STRAYS = 30
MOST_SORTED_BARS = 20
MOST_NAMES = 300
FEWEST_FOR_ELLIPSE = 5  # samples; the ellipse of four is ten standard deviations wide
MOST_MARKED = 5  # selected samples get rings and error ellipses; more would bury one another
UNSELECTED = 0.25  # how much of its colour a point keeps while others are selected


def checked_axes(view: xr.Dataset, components: Sequence[Hashable] | None) -> list[int]:
    """Find the one to three components that a plot can show."""
    positions = component_positions(view, components)
    if len(positions) > 3:
        raise ValueError(f"A plot shows one, two or three components, not {len(positions)}.")
    return positions


def checked_limits(limits: Sequence[Sequence[float]], axes: int) -> list[tuple[float, float]]:
    """Return ``(low, high)`` for each axis, if that is what was given."""
    pairs = np.asarray(limits, dtype=float)
    if pairs.shape != (axes, 2) or not np.isfinite(pairs).all() or (np.diff(pairs) <= 0).any():
        raise ValueError(f"limits must be (low, high) for each of {axes} axes, not {limits!r}.")
    return [(low, high) for low, high in pairs.tolist()]


def check_range(option: str, value: object, low: float, high: float) -> None:
    """Refuse a number outside its range."""
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise ValueError(f"{option} must be between {low:g} and {high:g}, not {value!r}.")


def reliable_frame(
    scores: Array, qualities: Array, cutoffs: Sequence[float]
) -> list[tuple[float, float]]:
    """Return limits that hold what the cut-offs leave plain to see, but for a few faded strays."""
    faintest = cutoffs[0] ** (1 - FAINTEST_FRAMED) * cutoffs[1] ** FAINTEST_FRAMED
    opaque, visible = (
        scores[qualities <= most * (1 + fading.EQUAL)] for most in (cutoffs[0], faintest)
    )
    if not len(visible):
        return [(-1.0, 1.0)] * scores.shape[1]
    strays = int(STRAY_SHARE * len(visible))
    held = np.vstack([opaque, np.sort(visible, axis=0)[[strays, -1 - strays]]])
    low, high = held.min(axis=0), held.max(axis=0)
    reach = FRAME_REACH * (high - low)
    nearby = np.where((visible >= low - reach) & (visible <= high + reach), visible, low)
    low, high = nearby.min(axis=0), nearby.max(axis=0)
    margin = np.where(high > low, FRAME_MARGIN * (high - low), np.where(low, np.abs(low), 1))
    return list(zip((low - margin).tolist(), (high + margin).tolist(), strict=True))


def default_point_size(count: int) -> float:
    """Choose a diameter in pixels that suits the number of points."""
    return float(np.clip(np.round(2 * (15.5 - 3 * np.log10(count))) / 2, 2, 9))


def default_opacity(count: int) -> float:
    """Choose an opacity at which a crowd of points still shows its density."""
    return float(np.clip(np.round(np.sqrt(5000 / count), 2), 0.2, 0.9))
