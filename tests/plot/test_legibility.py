"""Odd but valid results still make figures that can be read."""

from itertools import combinations

import numpy as np
import pytest

import workbench as wb
from workbench.plot.drawing.style import png

LONG = "A name with $money^$ in it that goes on and on and on, well past any axis, number "


@pytest.fixture(scope="module")
def wordy():
    random = np.random.default_rng(0)
    values = random.normal(5, size=(80, 4))
    values[7] += 9
    ds = wb.dataset(
        values,
        sd=random.uniform(0.01, 0.1, values.shape),
        samples=[f"{LONG}{row}" for row in range(80)],
        features=[f"{LONG}{column}" for column in range(4)],
        kind=[f"{LONG}{row % 3}" for row in range(80)],
        forty=[f"class {row % 40}" for row in range(80)],
        twenty=[f"m{row % 20}" for row in range(80)],
    )
    ds["value"].attrs |= {"long_name": LONG, "units": "$^$"}
    return wb.pca(ds)


@pytest.mark.filterwarnings("error")  # such as that the layout has collapsed
@pytest.mark.parametrize(
    "name", ["loadings", "biplot", "distances", "residuals", "proportions", "sd_map"]
)
def test_long_names_leave_room_for_the_plot_and_can_be_told_apart(wordy, name):
    figure = getattr(wb.plot, name)(wordy)
    figure.draw_without_rendering()
    assert (figure.axes[0].bbox.size / figure.dpi > 1.7).all()
    axes = figure.axes[0]
    for texts in (axes.get_xticklabels(), axes.get_yticklabels(), axes.texts):
        words = [text.get_text() for text in texts if text.get_text()]
        assert len(set(words)) == len(words) and all(len(word) < 50 for word in words)


@pytest.mark.parametrize("draw", [wb.plot.scores, lambda view, **o: wb.plot.compare([view], **o)])
def test_forty_classes_and_twenty_markers_are_all_listed_in_the_clear(wordy, draw):
    figure = draw(wordy, color="forty", marker="twenty")
    figure.draw_without_rendering()
    assert [len(legend.get_texts()) for legend in figure.legends] == [40, 20]
    boxes = [each.get_window_extent() for each in (*figure.legends, figure.axes[0])]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_whole_numbers_get_whole_ticks_and_whole_cells():
    ds = wb.dataset(np.random.default_rng(0).normal(size=(4, 3)), sd=0.1)
    view = wb.pca(ds, 1)
    for name in ("scores", "loadings", "sources", "residuals", "sd_map"):
        assert not (getattr(wb.plot, name)(view).axes[0].get_xticks() % 1).any(), name
    assert wb.plot.sd_map(ds).axes[0].get_xlim() == (-0.5, 2.5)


@pytest.mark.parametrize(
    ("low", "high", "some"),
    [(2, 5, {"3", "4"}), (0.03, 0.8, {"0.05", "0.5"}), (1e-6, 1e-3, {"10⁻⁵"})],
)
def test_a_log_axis_is_labelled_whatever_its_span(low, high, some):
    values = np.geomspace(low, high, 12).reshape(4, 3)
    axes = wb.plot.sd_against_signal(wb.dataset(values, sd=values)).axes[0]
    assert some <= {label.get_text() for label in axes.get_yticklabels()}


@pytest.mark.parametrize(
    ("features", "breaks"), [(np.r_[0:20, 60:80], [20]), (np.geomspace(1, 1e4, 40), [])]
)
def test_a_curve_does_not_cross_a_region_that_was_left_out(features, breaks):
    ds = wb.dataset(np.random.default_rng(0).normal(size=(4, 40)), sd=0.1, features=features)
    curve = wb.plot.loadings(wb.pca(ds)).axes[0].lines[-1].get_ydata()
    assert np.flatnonzero(np.isnan(curve)).tolist() == breaks


def test_a_picture_leaves_its_figure_as_it_was(wordy):
    figure = wb.plot.scores(wordy)
    before = figure.dpi, figure.canvas
    assert int.from_bytes(png(figure, dpi=50)[20:24], "big") == pytest.approx(230, abs=1)
    assert (figure.dpi, figure.canvas) == before
