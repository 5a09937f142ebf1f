import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from view_support import HOSTILE, foreign_view, grid_view

import workbench as wb
from workbench.plot.drawing.style import png
from workbench.views.labels import automatic_color, read_label


def drawn(figure):
    """The points' positions and opacities."""
    points = figure.axes[0].collections[0]
    return np.asarray(points.get_offsets()), points.get_facecolors()[:, 3]


def test_points_are_faded_as_transparency_says_and_the_wild_one_is_not_framed():
    view = grid_view()
    figure = wb.plot.scores(view, opacity=1, cutoffs=(1e-4, 1))
    tau = wb.transparency(view, cutoffs=(1e-4, 1)).values[:9]
    positions, alpha = drawn(figure)
    np.testing.assert_allclose(alpha, 1 - tau[::-1])
    np.testing.assert_allclose(positions, view.scores[8::-1, :2])
    np.testing.assert_allclose(figure.axes[0].get_xlim(), (-1.12, 1.12))
    assert wb.plot.scores(view, fade=False).axes[0].get_xlim()[1] > 40


@pytest.mark.parametrize(
    ("count", "sd", "framed"),
    [(1, 0.01, True), (1, 0.4, False), (30, 0.8, True), (30, 99, False)],
    ids=["precise outlier", "faded stray", "faded class", "wild samples"],
)
def test_what_the_first_view_frames(count, sd, framed):
    scores = np.random.default_rng(0).normal(size=(300, 2))
    scores[:count] += 15
    view = foreign_view(scores, np.where(np.arange(300) < count, sd, 0.01))
    assert (wb.plot.scores(view).axes[0].get_xlim()[1] > 15) == framed


def test_a_figure_accounts_for_the_samples_that_it_leaves_out():
    def notes(view, **options):
        return [text.get_text() for text in wb.plot.scores(view, **options).axes[0].texts]

    assert notes(grid_view()) == ["Not shown: 1 too uncertain, 1 undetermined"]
    assert notes(grid_view(), components=[1, 2, 3], limits=[(-2, 0.5)] + [(-2, 2)] * 2) == [
        "Not shown: 1 too uncertain, 1 undetermined, 3 out of view"
    ]
    assert notes(grid_view().isel(sample=slice(9))) == []
    assert notes(foreign_view(np.eye(2), [9, 9])) == ["Most errors exceed the spread of the scores"]


def test_a_faded_stray_is_pointed_to_from_the_frame():
    scores = np.vstack([[0.5, -30], np.random.default_rng(0).normal(size=(299, 2))])
    axes = wb.plot.scores(foreign_view(scores, [0.6] + [0.01] * 299)).axes[0]
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), [[0.5, axes.get_ylim()[0]]])


def test_one_component_gets_a_95_percent_interval():
    figure = wb.plot.scores(foreign_view([[1], [9]], [2, 2]), selection=[0])
    (bar,) = figure.axes[0].collections[-1].get_segments()
    assert np.ptp(bar[:, 1]) == pytest.approx(2 * 1.96 * 2)


def test_ellipse_is_the_95_percent_contour():
    cov = np.array([[4.0, 1.5], [1.5, 1.0]])
    figure = wb.plot.scores(foreign_view([[1, 2], [9, 9]], [cov, cov]), selection=[0])
    (outline,) = figure.axes[0].collections[-1].get_segments()
    gaps = outline - [1, 2]
    np.testing.assert_allclose((gaps @ np.linalg.inv(cov) * gaps).sum(axis=1), 5.9915, rtol=1e-4)


def test_titles_legend_and_p_value():
    view = wb.pca(wb.simulate.triangle())
    view["p_value"] = ((), 0.01, {"long_name": "against one Gaussian cloud"})
    figure = wb.plot.scores(view, hidden={"group": ["B"]})
    assert figure.axes[0].get_xlabel() == f"PC 1 ({float(view.explained[0]):.1%})"
    assert figure.axes[0].get_title("left") == "p = 0.01 (against one Gaussian cloud)"
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["A", "C"]


@pytest.mark.parametrize("components", [[2], [3, 1], [1, 2, 3]])
@pytest.mark.parametrize(("color", "marker"), [("day", "row"), ("mass", "mass"), (None, None)])
def test_every_kind_of_view_renders_and_leaves_its_input_alone(components, color, marker):
    view = grid_view().transpose(..., "sample")
    before = view.copy(deep=True)
    options = {"color": color, "marker": marker, "ellipses": "all", "selection": ["e", "k"]}
    figure = wb.plot.scores(view, components=components, **options)
    figure.savefig(io.BytesIO(), format="svg")
    assert f"Component {components[-1]}" in [
        axis.get_label_text() for axis in figure.axes[0]._axis_map.values()
    ]
    assert view.identical(before)


def test_labels_are_never_formulas():
    view = grid_view().assign_coords(feature=[HOSTILE, "b", "c", "d"])
    view = view.assign_coords({"$a_$": ("sample", [HOSTILE, "_b"] * 5 + ["_b"])})
    figure = wb.plot.scores(view, color="$a_$")
    assert len(figure.legends[0].get_texts()) == 2
    assert png(figure, dpi=30) and png(wb.plot.loadings(view), dpi=30)


def test_a_stack_of_faint_points_has_the_right_colour_in_the_right_place():
    view = foreign_view(np.tile([0.5, 0.7], (500, 1)))
    figure = wb.plot.scores(view, opacity=0.005, point_size=12, limits=[(0, 1), (0, 1)])
    image = Image.open(io.BytesIO(png(figure, dpi=100))).convert("RGB")
    x, y = figure.axes[0].transData.transform([0.5, 0.7])
    blue = np.array([0, 114, 178])
    expected = blue + (255 - blue) * 0.995**500
    np.testing.assert_allclose(image.getpixel((x, image.height - y)), expected, atol=2)


def test_loadings_are_bars_for_names_and_curves_for_a_spectrum():
    view = grid_view()
    axes = wb.plot.loadings(view, components=[2]).axes[0]
    expected = view.loadings.sel(component=2).to_series().sort_values(ascending=False)
    np.testing.assert_allclose([bar.get_width() for bar in axes.patches], expected)
    assert [name.get_text() for name in axes.get_yticklabels()] == expected.index.tolist()
    view = view.assign_coords(feature=("feature", [9, 7, 4, 1], {"units": "cm⁻¹"}))
    axes = wb.plot.loadings(view.assign(loadings_sd=0.1 * abs(view.loadings))).axes[0]
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), view.loadings.sel(component=2))
    assert axes.get_xlim() == pytest.approx((9.08, 0.92)) and axes.get_xlabel() == "Feature (cm⁻¹)"
    assert len(axes.collections) == 2


@pytest.mark.parametrize(
    ("values", "kind", "classes", "codes"),
    [
        (["b", None, "a"], "class", ["a", "b"], [1, -1, 0]),
        (pd.Categorical(["lo", "hi", None], ["lo", "hi"]), "class", ["lo", "hi"], [0, 1, -1]),
        (["d10", "d2", "d2.05"], "class", ["d2", "d2.05", "d10"], [2, 0, 1]),
        ([True, False, True], "class", ["False", "True"], [1, 0, 1]),
        ([10, np.nan, 2], "class", ["2", "10"], [1, -1, 0]),
        (np.array([1, "a", None], object), "class", ["1", "a"], [0, 1, -1]),
        ([0.5, np.inf, 0.5], "number", ["0.5"], [0, -1, 0]),
        (
            pd.to_datetime(["2024-03-01", None, "2024-03-01"]).tz_localize("Asia/Tokyo"),
            "date",
            ["2024-03-01"],
            [0, -1, 0],
        ),
    ],
)
def test_labels(values, kind, classes, codes):
    label = read_label(foreign_view(np.eye(3), tag=values), "tag")
    assert (label.kind, label.classes, label.codes.tolist()) == (kind, classes, codes)


def test_automatic_colour_prefers_classes_to_dates_and_never_takes_names():
    assert automatic_color(grid_view()) == "row"
    assert automatic_color(grid_view().drop_vars("row")) == "day"
    assert automatic_color(grid_view().drop_vars(["row", "day"])) is None


def test_a_figure_shows_itself_without_pyplot():
    code = """
import sys, numpy, workbench as wb
from IPython.core.formatters import DisplayFormatter
figure = wb.plot.scores(wb.pca(wb.dataset(numpy.eye(3))))
assert "image/png" in DisplayFormatter().format(figure)[0]
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
