"""The scores plot, as a figure."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from workbench.plot import points
from workbench.plot.style import (
    MUTED,
    RULE,
    component_titles,
    new_figure,
    p_value_note,
    plain,
    styled,
)
from workbench.steps import transparency as fading
from workbench.steps.shown import Array, Shown, check_view, component_positions, shown

ELLIPSES = ("none", "hovered", "selected", "all")
ROTATION = (-55.0, 22.0)
MOST_ELLIPSES = 1000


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
    """
    check_view(view)
    positions = checked_axes(view, components)
    fading.check_choice("transform", transform, fading.TRANSFORMS)
    fading.check_choice("mapping", mapping, fading.MAPPINGS)
    fading.check_choice("ellipses", ellipses, ELLIPSES)
    cloud = shown(view, positions)
    count = len(cloud.scores)
    style = points.styling(view, color, marker, hidden)
    size = points.default_point_size(count) if point_size is None else point_size
    opacity = points.default_opacity(count) if opacity is None else opacity
    check_range("point_size", size, 1, 30)
    check_range("opacity", opacity, 0, 1)
    selected = np.isin(np.arange(count), sample_positions(view, selection))

    qualities, automatic = fading.assess(view, cloud, quality)
    used = automatic if cutoffs is None else fading.checked_cutoffs(cutoffs)
    placed = cloud.placed
    if not fade:
        qualities = np.where(placed, 0.0, np.nan)
    tau = fading.fade(qualities, transform, mapping, used)
    titles = [plain(component_titles(view)[position]) for position in positions]
    if len(positions) == 1:
        cloud, titles = _against_order(cloud), ["Sample order", *titles]
    if limits is None:
        limits = points.frame(cloud.scores, qualities, automatic)
    limits = checked_limits(limits, len(titles))

    figure: Any = new_figure(6.2, 4.6) if ax is None else ax.get_figure(root=True)
    if len(titles) == 3:
        axes = ax or figure.add_subplot(projection="3d")
        plane = _dress_space(axes, titles, limits, rotation)
        low, high = np.transpose(limits)
        placed &= ((cloud.scores >= low) & (cloud.scores <= high)).all(axis=1)
    else:
        axes, plane = ax or figure.add_subplot(), None
        _dress_plane(axes, titles, limits)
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
        points.draw_ellipses(axes, Shown(cloud.scores[rows], cloud.cov[rows]), colors, plane)
    if note := p_value_note(view):
        axes.set_title(plain(textwrap.fill(note, 85)), fontsize=8, color=MUTED)
    if ax is None:
        points.draw_legend(figure, axes, style)
    return figure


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


def check_range(option: str, value: float, low: float, high: float) -> None:
    """Refuse a number outside its range."""
    if not low <= value <= high:
        raise ValueError(f"{option} must be between {low:g} and {high:g}, not {value!r}.")


def sample_positions(ds: xr.Dataset, samples: Any) -> list[int]:
    """Find samples by their ``sample`` values."""
    index = ds.get_index("sample")
    if isinstance(samples, xr.DataArray):
        samples = samples.variable.data if samples.ndim else samples.values[()]
    wanted = list(samples) if pd.api.types.is_list_like(samples) else [samples]
    if not wanted:
        return []
    if not index.is_unique:
        raise ValueError(
            f'The sample "{index[index.duplicated()][0]}" occurs more than once, so a selection '
            "would be ambiguous. Number the samples, and keep their names in a label."
        )
    positions = index.get_indexer(pd.Index(wanted))
    if (positions < 0).any():
        raise ValueError(
            f'There is no sample "{wanted[(positions < 0).argmax()]}". A selection holds values '
            f'of "sample", such as "{index[0]}".'
        )
    return positions.tolist()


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
