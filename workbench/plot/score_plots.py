"""Figures of the scores: alone, under arrows for the features, or several views side by side."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.data.labels import sample_names
from workbench.plot.drawing import points
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.marks import BAND, name_points
from workbench.plot.drawing.style import INK, MUTED, PALETTE, RULE, new_figure, styled
from workbench.plot.drawing.ticks import number_ticks
from workbench.views import comparison, framing
from workbench.views import transparency as fading
from workbench.views.axes import feature_axis
from workbench.views.held_out import held_out_view, held_out_views
from workbench.views.labels import color_and_marker
from workbench.views.points import (
    Cloud,
    check_view,
    cloud_of,
    component_positions,
    sample_positions,
)
from workbench.views.regions import Region, holding, regions_of
from workbench.views.wording import brief, caption, component_titles, p_value_note, plain

# The radius, in standard deviations, of the ellipse that holds 95% of a 2-D Gaussian.
ELLIPSE_RADIUS = float(np.sqrt(-2 * np.log(0.05)))
SHORTEST_ARROW = 0.15  # as a share of the longest: shorter ones only pile up at the origin
ARROW = {"arrowstyle": "-|>", "color": INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}


@styled
def scores(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    held_out: bool = False,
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
    names: bool = False,
    class_ellipses: bool = False,
    hotelling: bool = False,
    selection: Sequence[Hashable] = (),
    limits: Sequence[Sequence[float]] | None = None,
    rotation: Sequence[float] = framing.ROTATION,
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
    held_out
        Place each sample with a fit that has not seen it, by :func:`workbench.cross_validate`.
        Groups that were fitted to noise then fall apart.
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
        Which points get a 95% error ellipse: ``"none"``, ``"selected"`` (up to five) or ``"all"``.
    names
        Write the names of the selected samples, or else of all, as far as there is room.
    class_ellipses, hotelling
        Outline where 95% of new samples should fall: for each class of ``color`` that has five
        samples or more, and for all samples together (Hotelling's T² ellipse).
    selection
        Samples to bring out. The others are dimmed.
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

    See Also
    --------
    workbench.panels.scores : The same plot, with selection and controls.
    loadings : What the axes are made of.

    References
    ----------
    .. [1] Wentzell and Hou (2012). Exploratory data analysis with noisy measurements. Journal of
       Chemometrics 26, 264–281.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> figure = wb.plot.scores(view, components=(1, 3), color="cultivar")
    >>> figure.savefig("scores.png")
    """
    check_view(view)
    positions = framing.checked_axes(view, components)
    one_of("ellipses", ellipses, framing.ELLIPSES)
    view = held_out_view(view) if held_out else view
    cloud = cloud_of(view, positions)
    style = points.styling(view, color, marker, hidden, point_size, opacity)
    selection_rows = sample_positions(view, selection)
    selected = np.isin(np.arange(len(cloud.scores)), selection_rows)

    qualities, automatic, swamped = _assess(view, cloud, quality, fade)
    used = automatic if cutoffs is None else fading.checked_cutoffs(cutoffs)
    tau = fading.fade(qualities, transform, mapping, used)
    titles = [caption(component_titles(view)[position]) for position in positions]
    classes = style.color if class_ellipses else None
    regions = regions_of(cloud.scores, tau, style.visible, classes, hotelling=hotelling)
    if len(positions) == 1:
        cloud, titles = _against_order(cloud), ["Sample order", *titles]
    if limits is None:
        limits = holding(framing.reliable_frame(cloud.scores, qualities, automatic), regions)
    limits = framing.checked_limits(limits, len(titles))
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
    points.draw_points(axes, cloud.scores, style, (1 - tau) * placed, selection_rows)
    _draw_regions(axes, regions, plane)
    if names:
        named = inside & style.visible & (tau <= fading.INVISIBLE) & (selected | ~selected.any())
        points.draw_names(axes, cloud.scores[named], [*sample_names(view, named)], style.size)
    selected &= placed & style.visible & (len(selection_rows) <= framing.MOST_MARKED)
    points.draw_rings(axes, cloud.scores[selected], style.size)
    if cloud.cov is not None and ellipses in ("selected", "all"):
        strength = np.where(selected, 0.9 - 0.6 * tau, 0.4 * (1 - tau) * (ellipses == "all"))
        known = placed & style.visible & np.isfinite(cloud.cov).all(axis=(1, 2))
        rows = np.flatnonzero(known & (strength > 0))
        rows = rows[:: max(1, -(-len(rows) // framing.MOST_ELLIPSES))]
        colors = np.column_stack([style.colors[rows, :3], strength[rows]])
        radius = BAND if len(positions) == 1 else ELLIPSE_RADIUS
        points.draw_ellipses(
            axes, Cloud(cloud.scores[rows], cloud.cov[rows]), colors, radius, plane
        )
    points.note_absentees(axes, style, tau, np.isnan(qualities), ~inside, swamped)
    if note := p_value_note(view):
        axes.set_title(plain(textwrap.fill(note, 80)), loc="left", fontsize=8, color=MUTED)
    if ax is None:
        draw_legend(figure, axes, style)
    return figure


def _assess(view: xr.Dataset, cloud: Cloud, quality: Any, fade: bool) -> fading.Assessment:
    assessment = fading.assess(view, cloud, quality)
    return assessment if fade else fading.Assessment(np.where(cloud.placed, 0.0, np.nan))


def _draw_regions(axes: Axes, regions: list[Region], plane: Array | None) -> None:
    for code, centre, shape in regions:
        color, dash = (MUTED, "--") if code is None else (PALETTE[code % len(PALETTE)], "-")
        outline = Cloud(centre[np.newaxis], shape[np.newaxis])
        points.draw_ellipses(
            axes, outline, to_rgba_array(color), 1, plane, linewidths=1.0, linestyles=dash
        )


def _against_order(cloud: Cloud) -> Cloud:
    order = np.arange(1.0, len(cloud.scores) + 1)
    cov = None if cloud.cov is None else np.pad(cloud.cov, ((0, 0), (1, 0), (1, 0)))
    return Cloud(np.column_stack([order, cloud.scores]), cov)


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


@styled
def biplot(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    arrows: int = 12,
    **options: Any,
) -> Figure:
    """Plot the scores, with an arrow for each of the features that weigh most.

    Parameters
    ----------
    view
        Any result with ``scores`` and ``loadings``.
    components
        Two components; the first two by default.
    arrows
        The most features to show. Of a spectrum, only peaks of the loadings are shown.
    **options
        As in :func:`scores`. All arrows share one scale, chosen to fill the frame.

    Returns
    -------
    matplotlib.figure.Figure
        Samples that lie in the direction of an arrow tend to be high in that feature.

    See Also
    --------
    scores : The samples alone.
    loadings : Every feature's loading.

    References
    ----------
    .. [1] Gabriel (1971). The biplot graphic display of matrices with application to principal
       component analysis. Biometrika 58, 453–467.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> figure = wb.plot.biplot(view, arrows=6)
    """
    check_view(view)
    positions = component_positions(view, components)
    if "loadings" not in view or len(positions) != 2:
        raise ValueError('A biplot needs two components and their "loadings", as in wb.pca(ds, 2).')
    tips = np.nan_to_num(view["loadings"].transpose("feature", "component").values[:, positions])
    chosen = _strongest(np.hypot(*tips.T), arrows, peaks=feature_axis(view).names is None)
    if (limits := options.pop("limits", None)) is None:
        cloud, quality = cloud_of(view, positions), options.get("quality", "eigenvalue")
        qualities, automatic, _ = _assess(view, cloud, quality, options.get("fade", True))
        limits = framing.reliable_frame(cloud.scores, qualities, automatic)
    frame = np.array(framing.checked_limits(limits, 2))
    tips = (
        tips[chosen] * 0.75 / np.abs(tips[chosen] / np.abs(frame).max(axis=1)).max(initial=1e-300)
    )
    low = np.minimum(frame[:, 0], 1.3 * tips.min(axis=0, initial=0))
    high = np.maximum(frame[:, 1], 1.3 * tips.max(axis=0, initial=0))
    figure = scores(view, components=components, limits=np.c_[low, high].tolist(), **options)
    axes = options.get("ax") or figure.axes[0]
    for tip in tips:
        axes.annotate("", tip, (0, 0), arrowprops=ARROW, in_layout=False)
    features = view.get_index("feature")[chosen]
    names = [f"{name:.6g}" if isinstance(name, float) else name for name in features]
    name_points(axes, tips, names, outward=True)
    return figure


def _strongest(lengths: Array, most: int, *, peaks: bool) -> list[int]:
    """Find the longest arrows; in a spectrum, only those that are longer than their neighbours."""
    if peaks and len(lengths) > 3 * most:
        padded = np.pad(lengths, len(lengths) // 50 + 1)
        around = np.lib.stride_tricks.sliding_window_view(padded, len(padded) - len(lengths) + 1)
        lengths = lengths * (lengths >= around.max(axis=1))
    longest = np.argsort(-lengths)[:most]
    return [int(at) for at in longest if lengths[at] > SHORTEST_ARROW * lengths.max()]


def compare(views: comparison.Views, *, match: bool = False, **settings: Any) -> Figure:
    """Plot up to six views side by side, each with its figures of merit.

    Parameters
    ----------
    views
        Results by name, or a list of them. Each shows its first two components. One pursuit
        result gives a gallery of its best local optima.
    match
        Turn or mirror each view to look as much like the first as it can.
    **settings
        Options of :func:`workbench.plot.scores`. ``cutoffs`` are the first uncertain view's; the
        others' move in proportion.

    Returns
    -------
    matplotlib.figure.Figure
        One plot for each view, with one legend.

    See Also
    --------
    workbench.panels.compare : The same, with a shared selection.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.examples.load("wine")
    >>> figure = wb.plot.compare({"Raw": wb.pca(wine), "Autoscaled": wb.pca(wb.scale(wine))})
    """
    named = comparison.named_views(views)
    named = held_out_views(named) if settings.pop("held_out", False) else named
    return draw_aligned(*comparison.aligned(named), match=match, **settings)


@styled
def draw_aligned(
    labels: xr.Dataset, planes: Mapping[str, xr.Dataset], *, match: bool, **settings: Any
) -> Figure:
    """Draw what ``comparison.aligned`` returns, which for large tables is half of the work."""
    first = next(iter(planes.values()))
    drawn = [comparison.turned(plane, first) if match else plane for plane in planes.values()]
    look = {name: settings[name] for name in ("color", "marker", "hidden") if name in settings}
    color = color_and_marker(labels, settings.get("color", "auto"), None)[0]
    cutoffs = _cutoffs(drawn, settings.pop("cutoffs", None), settings.get("quality", "eigenvalue"))
    settings.setdefault("point_size", comparison.small_point_size(first.sizes["sample"]))

    across = comparison.views_per_row(len(planes))
    down = -(-len(planes) // across)
    figure = new_figure(3.2 * across + 1.3, 3.2 * down + 0.2)
    grid = [figure.add_subplot(down, across, slot + 1) for slot in range(len(planes))]
    for axes, (name, plane), view, own in zip(grid, planes.items(), drawn, cutoffs, strict=True):
        scores(view.drop_vars("p_value", errors="ignore"), ax=axes, cutoffs=own, **settings)
        cloud = cloud_of(view, component_positions(view, None))
        quality, fade = settings.get("quality", "eigenvalue"), settings.get("fade", True)
        qualities, automatic, _ = _assess(view, cloud, quality, fade)
        curve = settings.get("transform", "log"), settings.get("mapping", "ramp")
        tau = fading.fade(qualities, *curve, automatic if own is None else tuple(own))
        figures = comparison.merits(plane) | (
            comparison.separation(plane, color.name, tau) if color else {}
        )
        pairs = [
            f"{what} {value}".replace(" ", "\N{NO-BREAK SPACE}") for what, value in figures.items()
        ]
        lines = textwrap.wrap("   ".join(pairs), 46)
        axes.set_title(textwrap.fill(brief(name, 70), 38), pad=6 + 10 * max(len(lines), 2))
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        top = (0, 2 + 10 * max(len(lines), 2))
        axes.annotate("\n".join(lines), (0, 1), top, **place, va="top", fontsize=8, color=MUTED)
    draw_legend(figure, grid, points.styling(labels, **look))
    if note := comparison.p_value_notes(planes):
        figure.supxlabel(plain(textwrap.fill(note, 55 * across)), fontsize=8, color=MUTED)
    return figure


def _cutoffs(views: Sequence[xr.Dataset], cutoffs: Any, quality: Any) -> list[Any]:
    """Give each view cut-offs in its own units, as ``LinkedFading`` does in the browser."""
    if cutoffs is None:
        return [None] * len(views)
    given = np.array(fading.checked_cutoffs(cutoffs))
    units = [
        fading.assess(view, cloud_of(view, component_positions(view, None)), quality).automatic[0]
        for view in views
    ]
    lead = next((unit for view, unit in zip(views, units, strict=True) if "scores_cov" in view), 0)
    return [given * (unit / lead if unit and lead else 1) for unit in units]
