"""The scores plot, as a figure."""

import numbers
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from workbench.data.checks import one_of
from workbench.plot import points
from workbench.plot.legend import draw_legend
from workbench.plot.marks import BAND
from workbench.plot.scales import number_ticks
from workbench.plot.style import MUTED, RULE, new_figure, styled
from workbench.views import transparency as fading
from workbench.views.points import (
    Array,
    Shown,
    check_view,
    component_positions,
    sample_positions,
    shown,
)
from workbench.views.wording import caption, component_titles, p_value_note, plain

ELLIPSES = ("none", "hovered", "selected", "all")
ROTATION = (-55.0, 22.0)
MOST_ELLIPSES = 1000
# The radius, in standard deviations, of the ellipse that holds 95% of a 2-D Gaussian.
ELLIPSE_RADIUS = float(np.sqrt(-2 * np.log(0.05)))
FRAME_MARGIN = 0.06
FRAME_REACH = 0.3
FAINTEST_FRAMED = 0.75  # a transparency, under the default settings
STRAY_SHARE = 0.02


@styled
def scores(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    color: str | None = "auto",
    marker: str | None = "auto",
    hidden: Mapping[str, Sequence[str]] | None = None,
    point_size: float | None = None,
    opacity: float | None = None,
    quality: str | ArrayLike = "eigenvalue",
    transform: str = "log",
    mapping: str = "ramp",
    cutoffs: Sequence[float] | None = None,
    fade: bool = True,
    ellipses: str = "selected",
    selection: Sequence[Hashable] = (),
    limits: Sequence[Sequence[float]] | None = None,
    rotation: Sequence[float] = ROTATION,
    ax: Axes | None = None,
) -> Figure:
    """Plot the samples' scores, each faded by its uncertainty.

    Parameters
    ----------
    view
        Any result with ``scores``, and ``scores_cov`` if errors are known.
    components
        One, two or three components; the first two by default. One is plotted against the
        samples' order.
    color, marker
        Names of labels, or None. By default both show the first label that holds a few classes;
        failing that, the colour shows the first that holds dates.
    hidden
        Classes to leave out, as in ``{"region": ["Sardinia"]}``.
    point_size, opacity
        Diameter in pixels, and opacity of a reliable point; by default they suit the sample count.
    quality, transform, mapping, cutoffs
        As in :func:`workbench.transparency`.
    fade
        False draws every point alike.
    ellipses
        Which points get a 95% error ellipse: ``"none"``, ``"selected"`` or ``"all"``.
    selection
        Samples to ring.
    limits
        ``(low, high)`` for each axis; by default they frame the reliable points.
    rotation
        Azimuth and elevation of a 3-D view, in degrees.
    ax
        Axes to draw on, without a legend, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A line under the plot counts any samples that are too uncertain to show, or out of view.
    """
    check_view(view)
    positions = checked_axes(view, components)
    one_of("ellipses", ellipses, ELLIPSES)
    cloud = shown(view, positions)
    count = len(cloud.scores)
    style = points.styling(view, color, marker, hidden)
    size = points.default_point_size(count) if point_size is None else point_size
    opacity = points.default_opacity(count) if opacity is None else opacity
    check_range("point_size", size, 1, 30)
    check_range("opacity", opacity, 0, 1)
    selected = np.isin(np.arange(count), sample_positions(view, selection))

    qualities, automatic, swamped = _assess(view, cloud, quality, fade)
    used = automatic if cutoffs is None else fading.checked_cutoffs(cutoffs)
    tau = fading.fade(qualities, transform, mapping, used)
    titles = [caption(component_titles(view)[position]) for position in positions]
    if len(positions) == 1:
        cloud, titles = _against_order(cloud), ["Sample order", *titles]
    if limits is None:
        limits = _frame(cloud.scores, qualities, automatic)
    limits = checked_limits(limits, len(titles))
    low, high = np.transpose(limits)
    inside = ((cloud.scores >= low) & (cloud.scores <= high)).all(axis=1)

    figure: Any = new_figure(6.2, 4.6) if ax is None else ax.get_figure(root=True)
    if len(titles) == 3:  # where nothing is clipped
        axes, placed = ax or figure.add_subplot(projection="3d"), inside
        plane = _dress_space(axes, titles, limits, rotation)
    else:
        axes, placed, plane = ax or figure.add_subplot(), cloud.placed, None
        _dress_plane(axes, titles, limits)
        points.draw_strays(axes, cloud.scores, style, tau, ~inside)
    if len(positions) == 1:
        number_ticks(axes.xaxis, cloud.scores[:, 0])
    points.draw_points(axes, cloud.scores, style, opacity * (1 - tau) * placed, size)
    selected &= placed & style.visible
    if selected.any():
        points.draw_rings(axes, cloud.scores[selected], size)
    if cloud.cov is not None and ellipses in ("selected", "all"):
        strength = np.where(selected, 0.9 - 0.6 * tau, 0.4 * (1 - tau) * (ellipses == "all"))
        known = placed & style.visible & np.isfinite(cloud.cov).all(axis=(1, 2))
        rows = np.flatnonzero(known & (strength > 0))
        rows = rows[:: max(1, -(-len(rows) // MOST_ELLIPSES))]
        colors = np.column_stack([style.colors[rows, :3], strength[rows]])
        radius = BAND if len(positions) == 1 else ELLIPSE_RADIUS
        points.draw_ellipses(
            axes, Shown(cloud.scores[rows], cloud.cov[rows]), colors, radius, plane
        )
    points.note_absentees(axes, style, tau, np.isnan(qualities), ~inside, swamped)
    if note := p_value_note(view):
        axes.set_title(plain(textwrap.fill(note, 80)), loc="left", fontsize=8, color=MUTED)
    if ax is None:
        draw_legend(figure, axes, style)
    return figure


def first_limits(
    view: xr.Dataset, positions: Sequence[int], quality: str | ArrayLike, fade: bool
) -> list[tuple[float, float]]:
    """Return the limits that :func:`scores` chooses for two or three components."""
    cloud = shown(view, positions)
    return _frame(cloud.scores, *_assess(view, cloud, quality, fade)[:2])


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


def _assess(
    view: xr.Dataset, cloud: Shown, quality: str | ArrayLike, fade: bool
) -> fading.Assessment:
    assessment = fading.assess(view, cloud, quality)
    return assessment if fade else fading.Assessment(np.where(cloud.placed, 0.0, np.nan))


def _frame(scores: Array, qualities: Array, cutoffs: Sequence[float]) -> list[tuple[float, float]]:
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


def _against_order(cloud: Shown) -> Shown:
    order = np.arange(1.0, len(cloud.scores) + 1)
    cov = None if cloud.cov is None else np.pad(cloud.cov, ((0, 0), (1, 0), (1, 0)))
    return Shown(np.column_stack([order, cloud.scores]), cov)


def _dress_plane(axes: Axes, titles: list[str], limits: Sequence[Sequence[float]]) -> None:
    axes.axhline(0, color=RULE, linewidth=0.7, zorder=0)
    axes.axvline(0, color=RULE, linewidth=0.7, zorder=0)
    axes.set(xlabel=titles[0], ylabel=titles[1], xlim=limits[0], ylim=limits[1])


def _dress_space(
    axes: Any, titles: list[str], limits: Sequence[Sequence[float]], rotation: Sequence[float]
) -> Array:
    """Set up 3-D axes, and return the screen's two directions in the scores' units."""
    if axes.name != "3d":
        raise ValueError('Three components need axes made with projection="3d".')
    axes.set_proj_type("ortho")
    axes.set_box_aspect((1, 1, 1), zoom=0.88)
    axes.view_init(azim=rotation[0], elev=rotation[1])
    for name, title, limit in zip("xyz", titles, limits, strict=True):
        axes.set(**{f"{name}label": title, f"{name}lim": limit})
        getattr(axes, f"{name}axis").set_pane_color((0.97, 0.975, 0.98, 1))
    axes.locator_params(nbins=5)
    azimuth, elevation = np.radians(rotation)
    right = [-np.sin(azimuth), np.cos(azimuth), 0]
    up = [*(-np.sin(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)])), np.cos(elevation)]
    return np.array([right, up]) / np.diff(limits).ravel()
