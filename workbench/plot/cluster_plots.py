"""Figures of clusters, and of the features that set groups apart."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.cluster.hierarchy import leaves_list

from workbench.data.arrays import Array
from workbench.data.checks import whole_number
from workbench.data.layout import to_table
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.marks import color_bar
from workbench.plot.drawing.points import Styling, styling
from workbench.plot.drawing.style import (
    DIVERGING,
    INK,
    MUTED,
    PALETTE,
    new_figure,
    styled,
)
from workbench.plot.drawing.ticks import log_ticks
from workbench.steps.clusters.rank_features import as_measured
from workbench.steps.clusters.trees import autoscaled, sample_tree, tree_of
from workbench.views.axes import feature_axis
from workbench.views.ranking import feature_names, groups_compared, top_features
from workbench.views.wording import axis_title, brief, caption

MOST_NAMES = 80  # along an axis
NAME_INCHES = 0.13  # from one name to the next
LETTER_INCHES = 0.06
MOST_JOINED_FEATURES = 1000
MOST_DOTS = 300  # in a box
MOST_BOXES = 36
COLOR_LIMIT = 3  # standard deviations


@styled
def dendrogram(ds: xr.Dataset, *, linkage: str | None = None, color: str | None = "auto") -> Figure:
    """Draw the tree of hierarchical clustering.

    A tree has branches even in pure noise. ``cluster`` says whether they are real.

    Parameters
    ----------
    ds
        A table, a view (joined by its scores) or the result of ``cluster``; up to 5,000 samples.
    linkage
        ``"ward"``, ``"average"``, ``"complete"`` or ``"single"``, on Euclidean distances. By
        default that of ``cluster``, or else Ward's.
    color
        The label that colours the samples, and the branches that hold one class.

    Returns
    -------
    matplotlib.figure.Figure
        The tree, with the samples' names if there are at most 80.

    See Also
    --------
    heatmap, workbench.cluster

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.dendrogram(wb.scale(wb.examples.load("wine")))
    """
    rows, tree, rule = sample_tree(to_table(ds), linkage)
    look, order = styling(ds, color, None), rows[leaves_list(tree)]
    figure = new_figure(max(6.4, 2 + _room(len(rows))), 3.8 + _depth(ds, order))
    axes, strip = figure.subplots(2, sharex=True, height_ratios=(24, 1))
    _draw_tree(axes, tree, look.colors[rows] if look.color else None)
    axes.set_ylabel(f"Distance ({rule.capitalize() if rule == 'ward' else rule} linkage)")
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(axis="x", length=0)
    _draw_strip(strip, look, order)
    _name_samples(strip, ds, order)
    draw_legend(figure, axes, look)
    return figure


@styled
def heatmap(
    ds: xr.Dataset,
    *,
    top: int | None = None,
    linkage: str | None = None,
    color: str | None = "auto",
) -> Figure:
    """Draw the autoscaled values as colours, with like samples and like features side by side.

    Parameters
    ----------
    ds
        Any dataset of up to 5,000 samples. Missing cells are black.
    top
        After ``rank_features``, the number of features to show; 25 by default. The samples are
        still joined by all the features, since a chosen few would show the groups even in noise.
    linkage, color
        As for ``dendrogram``.

    Returns
    -------
    matplotlib.figure.Figure
        A column for each sample and a row for each feature, with their trees. A whole spectrum,
        or more than 1,000 features, keeps its order.

    See Also
    --------
    dendrogram, feature_boxes

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.heatmap(wb.scale(wb.examples.load("wine")))
    """
    table, scale = to_table(ds), feature_axis(ds)
    rows, tree, rule = sample_tree(table, linkage, fill=True)
    ranked = top is not None or "effect" in table.results
    columns = (
        top_features(ds, 25 if top is None else top) if ranked else np.arange(len(table.features))
    )
    look, order = styling(ds, color, None), rows[leaves_list(tree)]
    values = autoscaled(table.values[np.ix_(order, columns)]).T
    spectrum = scale.names is None and not ranked and len(columns) > MOST_NAMES
    names = np.array(feature_names(ds))[columns]

    height = max(_room(len(columns)) * 1.15, 2.2) if len(columns) <= MOST_NAMES else 4.5
    width = max(_room(len(rows)), 4.2)
    figure = new_figure(width + 3.2 + _length(names), height + 1.6 + _depth(ds, order))
    grid = figure.add_gridspec(3, 2, height_ratios=(0.9, 0.13, height), width_ratios=(0.6, width))
    axes = figure.add_subplot(grid[2, 1])
    above, strip = (figure.add_subplot(grid[row, 1], sharex=axes) for row in (0, 1))
    _draw_tree(above, tree, look.colors[rows] if look.color else None)
    _draw_strip(strip, look, order)
    above.set_axis_off()
    strip.set_axis_off()
    if not spectrum and 1 < len(columns) <= MOST_JOINED_FEATURES:
        joined, beside = tree_of(np.nan_to_num(values), rule), figure.add_subplot(grid[2, 0])
        values, names = values[leaves_list(joined)], names[leaves_list(joined)]
        _draw_tree(beside, joined, None, sideways=True)
        beside.set_axis_off()

    shades = DIVERGING.with_extremes(bad=INK)
    cells = axes.imshow(values, shades, aspect="auto", vmin=-COLOR_LIMIT, vmax=COLOR_LIMIT)
    cells.set_interpolation("nearest" if max(values.shape) < 500 else "auto")
    axes.spines[:].set_visible(False)
    axes.yaxis.tick_right()
    axes.yaxis.set_label_position("right")
    step = 1 if len(names) <= MOST_NAMES else -(-len(names) // 10)
    axes.set_yticks(range(0, len(names), step), map(brief, names[::step]), fontsize=8)
    if step > 1:
        axes.set_ylabel(caption(f"{scale.title}, {len(names):,} in all"))
    _name_samples(axes, ds, order)
    color_bar(axes, cells, "Standard deviations", shrink=min(1, 2.2 / height), aspect=16, pad=0.02)
    draw_legend(figure, axes, look)
    return figure


@styled
def feature_ranking(ranked: xr.Dataset, *, top: int = 20) -> Figure:
    """Draw the features with the largest effects, sorted, and how stable their places are.

    Parameters
    ----------
    ranked
        The result of ``rank_features``.
    top
        The number of features, up to 80.

    Returns
    -------
    matplotlib.figure.Figure
        Bars in the colour of the group in which each feature is highest, and their stability.

    See Also
    --------
    feature_boxes, workbench.rank_features

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.feature_ranking(wb.rank_features(wb.examples.load("wine"), "cultivar"))
    """
    columns = top_features(ranked, whole_number("top", top, most=MOST_NAMES))
    label, highest = groups_compared(ranked)
    names, places = np.array(feature_names(ranked))[columns], np.arange(len(columns))
    shown = np.unique(highest[columns])
    key = [brief(label.classes[code]) for code in shown]
    figure = new_figure(5.0 + _length(names) + _length(key), 1.0 + 0.21 * max(len(columns), 5))
    bars, dots = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    bars.barh(places, ranked["effect"].values[columns], 0.72, color=_colors(highest[columns]))
    bars.set_yticks(places, map(brief, names))
    bars.set(xlim=(0, 1), ylim=(len(columns) - 0.5, -0.5), xlabel="Effect (Cliff's delta)")
    dots.plot(ranked["stability"].values[columns], places, "o", color=INK, ms=4, clip_on=False)
    dots.set(xlim=(0, 1), xlabel="Stability")
    dots.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    dots.grid(axis="y", linewidth=0.5)
    dots.tick_params(axis="y", length=0)
    dots.spines["left"].set_visible(False)
    patches = [Patch(color=color) for color in _colors(shown)]
    title = "Highest in" if label.name == "selected" else f"Highest in\n{brief(label.title)}"
    figure.legend(patches, key, title=title, loc="outside right upper", alignment="left")
    return figure


@styled
def feature_boxes(ranked: xr.Dataset, *, top: int = 6, log: bool | None = None) -> Figure:
    """Draw box plots of the top features in each group, in the values as measured.

    Parameters
    ----------
    ranked
        The result of ``rank_features``.
    top
        The number of features, up to 36.
    log
        Use logarithmic axes. By default a feature gets one if it spans a factor of 100. A feature
        with values of 0 or less never does.

    Returns
    -------
    matplotlib.figure.Figure
        One plot for each feature. A box spans the quartiles, its line is the median, and its
        whiskers reach at most 1.5 box lengths. Dots are the samples; of many, only outliers.

    See Also
    --------
    feature_ranking, workbench.rank_features

    Examples
    --------
    >>> import workbench as wb
    >>> ranked = wb.rank_features(wb.examples.load("wine"), "cultivar")
    >>> figure = wb.plot.feature_boxes(ranked, top=3)
    """
    columns = top_features(ranked, whole_number("top", top, most=MOST_BOXES))
    label, names, table = (
        groups_compared(ranked)[0],
        feature_names(ranked),
        as_measured(to_table(ranked)),
    )
    codes = np.unique(label.codes[label.codes >= 0])
    key, width = [brief(label.classes[code]) for code in codes], max(2.3, 0.8 + 0.24 * len(codes))
    upright = len(key) * _length(key) > width - 0.7
    across = min(len(columns), max(int(8 // width), 1))
    down = -(-len(columns) // across)
    figure = new_figure(0.4 + width * across, 0.4 + 1.9 * down + upright * _length(key))
    for place, column in enumerate(columns, 1):
        axes, values = figure.add_subplot(down, across, place), table.values[:, column]
        known = ~np.isnan(values) & (label.codes >= 0)
        _draw_boxes(axes, [values[known & (label.codes == code)] for code in codes], _colors(codes))
        named = not upright or place > (down - 1) * across  # long names go under the last row
        axes.set_xticks(range(len(key)), key if named else [], rotation=90 * upright)
        axes.set_title(brief(names[column]), fontsize=9)
        low, high = (values[known].min(), values[known].max()) if known.any() else (0, 0)
        if low > 0 and (high > 100 * low if log is None else log):
            axes.set_yscale("log")
            log_ticks(axes.yaxis)
    figure.supylabel(caption(axis_title(xr.DataArray(0, name="value", attrs=table.attrs))), size=9)
    if label.name != "selected":
        figure.supxlabel(caption(label.title), size=9)
    return figure


def _draw_boxes(axes: Axes, groups: list[Array], colors: list[str]) -> None:
    lines = {"color": INK, "linewidth": 0.8}
    look = {f"{part}props": dict(lines) for part in ("box", "whisker", "median")}
    drawn = axes.boxplot(groups, positions=range(len(groups)), widths=0.6, showcaps=False, **look)  # type: ignore[arg-type]
    rng = np.random.default_rng(0)
    for place, (values, color, fliers) in enumerate(
        zip(groups, colors, drawn["fliers"], strict=True)
    ):
        dots = values if max(map(len, groups)) <= MOST_DOTS else np.asarray(fliers.get_ydata())
        fliers.set_data(place + rng.uniform(-0.22, 0.22, len(dots)), dots)
        fliers.set(markersize=3, markerfacecolor=color, markeredgewidth=0, alpha=0.6, zorder=1)
        drawn["medians"][place].set_linewidth(1.6)


def _draw_tree(axes: Axes, tree: Array, colors: Array | None, *, sideways: bool = False) -> None:
    """Draw the leaves at 0, 1, 2, ... A branch whose leaves (n, 4) share a colour takes it."""
    count, grey = len(tree) + 1, np.array(to_rgba(MUTED))
    places, heights = np.empty(2 * count - 1), np.r_[np.zeros(count), tree[:, 2]]
    places[leaves_list(tree)] = np.arange(count)
    shades, lines = np.tile(grey, (2 * count - 1, 1)), np.empty((2 * count - 2, 3, 2))
    shades[:count] = grey if colors is None else colors
    for node, pair in enumerate(tree[:, :2].astype(int), count):
        places[node] = places[pair].mean()
        shades[node] = shades[pair[0]] if (shades[pair[0]] == shades[pair[1]]).all() else grey
        for child in pair:
            lines[child] = np.c_[places[[child, child, node]], heights[[child, node, node]]]
    width = 1.0 if count <= 200 else 0.6
    segments = list(lines[..., ::-1] if sideways else lines)
    axes.add_collection(LineCollection(segments, colors=shades[:-1], linewidths=width))
    along, up = (-0.5, count - 0.5), (0, 1.03 * heights.max() or 1)
    axes.set(xlim=up[::-1], ylim=along[::-1]) if sideways else axes.set(xlim=along, ylim=up)


def _draw_strip(axes: Axes, look: Styling, order: Array) -> None:
    colors = look.colors[order] if look.color else np.zeros((len(order), 4))
    axes.imshow(colors[None], aspect="auto", interpolation="nearest")
    axes.spines[:].set_visible(False)
    axes.set_yticks([])


def _sample_names(ds: xr.Dataset, order: Array) -> list[str]:
    names = ds["name" if "name" in ds.coords else "sample"].to_index()
    return [brief(name) for name in names[order]] if len(order) <= MOST_NAMES else []


def _name_samples(axes: Axes, ds: xr.Dataset, order: Array) -> None:
    names = _sample_names(ds, order)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.tick_params(length=0)
    axes.set_xlabel("" if names else f"{len(order):,} samples")


def _room(count: int) -> float:
    return NAME_INCHES * count if count <= MOST_NAMES else 0


def _length(names: Array | list[str]) -> float:
    return LETTER_INCHES * max((len(brief(name)) for name in names), default=0)


def _depth(ds: xr.Dataset, order: Array) -> float:
    return _length(_sample_names(ds, order))


def _colors(codes: Array) -> list[str]:
    return [PALETTE[code % len(PALETTE)] for code in codes]
