"""Figures of calibrations and class models. They show held-out answers wherever there are any."""

import textwrap
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from workbench.data.checks import one_of
from workbench.plot.drawing import points
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.marks import FEW_FEATURES, FeatureValues, draw_cells, draw_series
from workbench.plot.drawing.style import INK, MUTED, PALETTE, new_figure, styled
from workbench.plot.drawing.ticks import number_ticks
from workbench.views.axes import AxisLayout, feature_axis
from workbench.views.points import require_result, sample_positions
from workbench.views.predictions import Column, Predictions
from workbench.views.wording import caption, plain

MOST_INTERVALS = 400
MOST_NUMBERED_CLASSES = 20
LOOK = ("color", "marker", "hidden", "point_size", "opacity", "selection")
SHADES = LinearSegmentedColormap.from_list("share", ["#ffffff", PALETTE[0]])


@styled
def predicted(
    model: xr.Dataset,
    new: xr.Dataset | None = None,
    *,
    target: str | None = None,
    n_components: int | None = None,
    **look: Any,
) -> Figure:
    """Plot the held-out predictions against the measured values, with 95% intervals.

    Parameters
    ----------
    model
        From :func:`workbench.pls` or :func:`workbench.pcr`, or from :func:`workbench.predict`.
    new
        Other samples to show, raw or predicted. One with no measured value lies on the diagonal.
    target
        Which target; the first by default.
    n_components
        Show the held-out predictions with another number of components, without intervals.
    **look
        ``color``, ``marker``, ``hidden``, ``point_size``, ``opacity`` and ``selection``, as in
        :func:`scores`.

    Returns
    -------
    matplotlib.figure.Figure
        Its title gives RMSECV, the bias and R².

    See Also
    --------
    workbench.panels.predictions : The same plot, with selection and controls.
    prediction_residuals, validation_curve, coefficients

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.predicted(wb.pls(wb.examples.load("glucose"), "glucose"))
    """
    shown = _calibration(model, new)
    return _scatter_figure(shown, shown.main_axes, shown.position(target), n_components, look)


@styled
def prediction_residuals(
    model: xr.Dataset,
    new: xr.Dataset | None = None,
    *,
    target: str | None = None,
    n_components: int | None = None,
    **look: Any,
) -> Figure:
    """Plot the errors of the held-out predictions against the measured values.

    Parameters
    ----------
    model, new, target, n_components, **look
        As for :func:`predicted`.

    Returns
    -------
    matplotlib.figure.Figure
        About 95% of the intervals should cross zero. A bend shows that the response is not linear.

    See Also
    --------
    predicted

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.prediction_residuals(wb.pls(wb.examples.load("glucose"), "glucose"))
    """
    shown = _calibration(model, new)
    return _scatter_figure(
        shown, ("measured", "residual"), shown.position(target), n_components, look
    )


@styled
def coomans(
    model: xr.Dataset,
    new: xr.Dataset | None = None,
    *,
    classes: Sequence[Hashable] | None = None,
    n_components: int | None = None,
    **look: Any,
) -> Figure:
    """Plot each sample's held-out distance to two SIMCA class models (a Coomans plot).

    Parameters
    ----------
    model
        From :func:`workbench.simca`, or from :func:`workbench.predict`.
    classes
        The two classes; the first two by default. A single one is plotted against sample order.
    new, n_components, **look
        As for :func:`predicted`.

    Returns
    -------
    matplotlib.figure.Figure
        The dashed lines are the limits. Both classes accept the samples at the lower left, and
        neither accepts those at the upper right.

    See Also
    --------
    confusion, workbench.panels.predictions

    Examples
    --------
    >>> import workbench as wb
    >>> model = wb.simca(wb.scale(wb.examples.load("wine")), "cultivar", 3)
    >>> figure = wb.plot.coomans(model, classes=(0, 2))
    """
    require_result(model, "class_distance", "wb.simca(ds, by)")
    shown = Predictions.of(model, new)
    return _scatter_figure(shown, class_axes(shown, classes), 0, n_components, look)


def class_axes(shown: Predictions, classes: Sequence[Hashable] | None) -> tuple[str, str]:
    """Name the columns that show the classes apart: two distances, or else two scores."""
    if "class_distance" in shown.dataset:
        wanted = shown.names[:2] if classes is None else np.array(classes, object).ravel()
        if not 1 <= len(wanted) <= 2:
            raise ValueError(f"classes names one class or two, not {len(wanted)}.")
        names = [f"class{shown.position(name)}" for name in wanted]
    else:
        names = [f"score{at}" for at in range(min(2, shown.dataset.sizes["component"]))]
    return ("order", names[0]) if len(names) == 1 else (names[0], names[1])


@styled
def validation_curve(model: xr.Dataset, *, target: str | None = None) -> Figure:
    """Plot the cross-validated error against the number of components.

    Parameters
    ----------
    model
        From :func:`workbench.pls`, ``pcr``, ``plsda`` or ``simca``.
    target
        Which target; the first by default.

    Returns
    -------
    matplotlib.figure.Figure
        A ring marks the model's own number. The lowest point of the curve is a little too good,
        because it was picked. The model's ``rmsecv`` and ``accuracy`` allow for that.

    See Also
    --------
    predicted, confusion

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.validation_curve(wb.pls(wb.examples.load("glucose"), "glucose"))
    """
    require_result(model, "predicted_cv_curve", "wb.pls, wb.pcr, wb.plsda or wb.simca")
    shown, figure = Predictions.of(model), new_figure(5.2, 3.2)
    _draw_curve(figure.add_subplot(), shown, shown.position(target), shown.chosen)
    return figure


@styled
def coefficients(
    model: xr.Dataset, *, target: str | None = None, n_components: int | None = None
) -> Figure:
    """Plot the regression coefficients against the features, and VIP where there is any.

    Parameters
    ----------
    model
        From :func:`workbench.pls`, ``pcr`` or ``plsda``, which has VIP only.
    target, n_components
        As for :func:`predicted`. VIP is always that of the model's own number of components.

    Returns
    -------
    matplotlib.figure.Figure
        The coefficients apply to the values as the model received them. A feature whose VIP is
        above the dashed line at 1 matters more than the average one.

    See Also
    --------
    loadings, predicted

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.coefficients(wb.pls(wb.examples.load("glucose"), "glucose"))
    """
    shown = Predictions.of(model)
    series = {}
    if shown.is_calibration:
        series["Coefficient"] = shown.coefficients(shown.position(target))[
            shown.count(n_components) - 1
        ]
    else:
        require_result(model, "vip", "wb.pls, wb.pcr or wb.plsda")
    series |= {"VIP": model["vip"].values} if "vip" in model else {}
    figure = new_figure(6.4, 0.8 + 1.9 * len(series) + feature_axis(model).depth)
    grid = figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
    for axes, (title, values) in zip(grid, series.items(), strict=True):
        _draw_by_feature(axes, model, values, title)
        axes.label_outer()
    return figure


@styled
def confusion(
    model: xr.Dataset, new: xr.Dataset | None = None, *, n_components: int | None = None
) -> Figure:
    """Plot the held-out confusion matrix: each known class against the class that was predicted.

    Parameters
    ----------
    model
        From :func:`workbench.plsda` or :func:`workbench.simca`, or from :func:`workbench.predict`.
    new, n_components
        As for :func:`predicted`. New samples get a row of their own.

    Returns
    -------
    matplotlib.figure.Figure
        The numbers count samples, and the shade is their share of the row.

    See Also
    --------
    coomans, workbench.panels.predictions

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.confusion(wb.plsda(wb.scale(wb.examples.load("wine")), "cultivar"))
    """
    shown = Predictions.of(model, new)
    if shown.is_calibration:
        raise ValueError("This figure needs the result of wb.plsda or wb.simca.")
    side = min(3.4 + 0.25 * len(shown.names), 8)
    figure, count = new_figure(side + 1, side), shown.count(n_components)
    _draw_confusion(figure.add_subplot(), shown, count)
    title = textwrap.fill(shown.merits(0, count), int(14 * figure.get_figwidth()))
    figure.suptitle(plain(title), fontsize=8.5)
    return figure


def _scatter_figure(
    shown: Predictions, pair: tuple[str, str], at: int, n_components: int | None, look: Any
) -> Figure:
    """Draw two of the columns against each other."""
    figure, count = new_figure(6.2, 4.6), shown.count(n_components)
    style = _draw_scatter(axes := figure.add_subplot(), shown, pair, at, count, look)
    axes.set_title(plain(textwrap.fill(shown.merits(at, count), 70)), fontsize=8.5)
    draw_legend(figure, axes, style)
    return figure


@styled
def overview(shown: Predictions, pair: tuple[str, str], at: int, count: int, look: Any) -> Figure:
    """Draw what the panel shows, with ``pair`` as its second plot."""
    figure = new_figure(9.6, 6.2)
    grid = figure.add_gridspec(2, 2, height_ratios=(2, 1))
    first, second = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[0, 1])
    if shown.is_calibration:
        _draw_scatter(first, shown, shown.main_axes, at, count, look)
        values = shown.coefficients(at)[count - 1]
        _draw_by_feature(figure.add_subplot(grid[1, 1]), shown.dataset, values, "Coefficient")
    else:
        _draw_confusion(first, shown, count)
    if "vip" in shown.dataset and not shown.is_calibration:
        _draw_by_feature(figure.add_subplot(grid[1, 1]), shown.dataset, shown.dataset["vip"], "VIP")
    if shown.tried > 1:
        _draw_curve(figure.add_subplot(grid[1, 0]), shown, at, count)
    style = _draw_scatter(second, shown, pair, at, count, look)
    first.set_title(plain(textwrap.fill(shown.merits(at, count), 60)), fontsize=8.5)
    draw_legend(figure, second, style)
    return figure


def _calibration(model: xr.Dataset, new: xr.Dataset | None) -> Predictions:
    require_result(model, "predicted_low", "wb.pls or wb.pcr")
    return Predictions.of(model, new)


def _draw_scatter(
    axes: Axes, shown: Predictions, pair: tuple[str, str], at: int, count: int, look: Any
) -> points.Styling:
    for name in look:
        one_of("An option", name, LOOK)
    color, marker, hidden, size, opacity, selection = map((shown.default_look | look).get, LOOK)
    style = points.styling(shown.dataset, color, marker, hidden, size, opacity)
    columns = shown.sample_columns() | (shown.target_columns(at) if shown.is_calibration else {})
    x, y = (columns[name] for name in pair)
    where = np.column_stack([x.at(count), y.at(count)])
    placed = np.isfinite(where).all(axis=1)
    if count == shown.chosen:
        _draw_intervals(axes, where[:, 0], y, style, placed & style.visible)
    rows = sample_positions(shown.dataset, () if selection is None else selection)
    points.draw_points(axes, where, style, 1.0 * placed, rows)
    points.draw_rings(axes, where[rows], style.size)
    guide: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": "--", "zorder": 0}
    if pair == ("measured", "predicted") and placed.any():
        axes.axline((where[placed][0, 0],) * 2, slope=1, **guide)
    for column, rule in ((x, axes.axvline), (y, axes.axhline)):
        if column.rule is not None:
            rule(column.rule, **guide)
    if pair[0] == "order":
        number_ticks(axes.xaxis, where[:, 0])
    axes.set(xlabel=caption(x.title), ylabel=caption(y.title))
    return style


def _draw_intervals(axes: Axes, x: Any, y: Column, style: points.Styling, on_show: Any) -> None:
    if y.low is not None and y.high is not None:
        rows = np.flatnonzero(on_show)
        rows = rows[:: max(1, -(-len(rows) // MOST_INTERVALS))]
        colors: Any = style.colors[rows]
        axes.vlines(
            x[rows], y.low[rows], y.high[rows], colors, alpha=0.4, linewidth=0.8, zorder=0.5
        )


def _draw_curve(axes: Axes, shown: Predictions, at: int, count: int) -> None:
    values, title = shown.curve(at) or (np.empty(0), "")
    counts = np.arange(1, len(values) + 1)
    axes.plot(counts, values, marker="o", markersize=3.5, clip_on=False)
    axes.plot(count, values[count - 1 : count], "o", ms=10, mfc="none", mec=INK, clip_on=False)
    axes.set(xlabel="Number of components", ylabel=caption(title), ylim=(0, None))
    number_ticks(axes.xaxis, counts)


def _draw_by_feature(axes: Axes, ds: xr.Dataset, values: Any, title: str) -> None:
    scale = feature_axis(ds)
    bars = scale.names is not None or len(scale.positions) <= FEW_FEATURES
    draw_series(axes, scale, [FeatureValues(np.asarray(values))], bars=bars)
    axes.set_ylabel(title)
    if title == "VIP":
        axes.axhline(1, color=MUTED, linewidth=0.8, linestyle="--")


def _draw_confusion(axes: Axes, shown: Predictions, count: int) -> None:
    table = shown.confusion(count)
    shares = table / table.sum(axis=1, keepdims=True).clip(1)
    x, y = (
        AxisLayout(np.arange(len(names), dtype=float), names, title)
        for names, title in (
            (shown.assignable, "Predicted class"),
            (shown.row_names, "Known class"),
        )
    )
    draw_cells(axes, x, y, shares, downward=True, cmap=SHADES, vmin=0, vmax=1)
    if len(table) <= MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(table):
            color = "white" if shares[row, column] > 0.6 else INK
            axes.text(column, row, f"{table[row, column]:,}", ha="center", va="center", color=color)
