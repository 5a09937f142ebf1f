import numpy as np
import pytest
import scipy.stats

import workbench as wb
from workbench.plot.drawing.style import png


@pytest.fixture(scope="module")
def few():
    ds = wb.simulate.few_samples(3)
    return ds.assign_coords(feature=[rf"_$\x{number}$" for number in range(29)])


@pytest.mark.parametrize("mode", ["joint", "stepwise"])
@pytest.mark.parametrize(
    ("scan", "grid"),
    [(wb.ridge_trace, {"gammas": [0, 0.1, 0.5]}), (wb.compression_trace, {"compress": [2, 3, 5]})],
)
def test_a_trace_draws_every_coefficient_and_its_map(few, scan, grid, mode):
    trace = scan(few, mode=mode, **grid)
    curves, stability = wb.plot.ridge_trace(trace), wb.plot.stability(trace)
    drawn = np.array(curves.axes[1].collections[0].get_segments())[..., 1]
    np.testing.assert_allclose(drawn, trace["loadings"].values[..., 1].T)
    assert len(curves.legends[0].get_texts()) == 7
    first_map = trace["procrustes"].values.reshape(-1, 3, 3)[0]
    np.testing.assert_allclose(stability.axes[0].collections[0].get_array(), first_map)
    assert png(curves, dpi=20) and png(stability, dpi=20)  # the names are no formulas


@pytest.mark.parametrize("mode", ["joint", "stepwise"])
def test_the_histograms_count_every_start_and_draw(few, mode):
    view = wb.projection_pursuit(few, gamma=0.5, mode=mode, starts=50)
    result = wb.significance(view, null="gaussian", draws=5)
    for axes in wb.plot.optima(result).axes:
        assert axes.patches[0].get_data().values.sum() == 50
    (axes,) = wb.plot.null_distribution(result).axes
    assert axes.patches[0].get_data().values.sum() == 5
    assert axes.lines[0].get_xdata()[0] == result["statistic"]
    assert "not Gaussian" in axes.get_title("left")


def test_the_test_of_one_mode_shows_its_valley(few):
    result = wb.significance(wb.projection_pursuit(few, gamma=0.5), draws=3)
    figure = wb.plot.null_distribution(result)
    null, valley = figure.axes
    assert null.lines[0].get_xdata()[0] == result["statistic"]
    assert valley.patches[-1].get_data().values.sum() == 15
    assert [span.get_x() for span in valley.patches[:3]] == list(result["valley_windows"][:, 0])
    assert "against one mode" in figure.get_suptitle()


def test_the_polar_plot_marks_pca_and_pursuit():
    ds = wb.simulate.hidden_clusters(n_features=2)
    _, pca, kurtosis, pursuit = wb.plot.polar(ds).axes[1].lines
    assert kurtosis.get_ydata()[0] == pytest.approx(scipy.stats.kurtosis(ds["value"][:, 0]) + 3)
    for mark, view in [(pca, wb.pca(ds, 1)), (pursuit, wb.projection_pursuit(ds, 1))]:
        angle = mark.get_xdata()[0]
        assert wb.metrics.subspace_angle([np.cos(angle), np.sin(angle)], view) < 0.3


@pytest.mark.parametrize(
    ("figure", "advice"),
    [
        ("ridge_trace", "wb.ridge_trace"),
        ("stability", "wb.ridge_trace"),
        ("optima", "wb.projection_pursuit"),
        ("null_distribution", "wb.significance"),
        ("polar", "two features"),
    ],
)
def test_the_wrong_input_names_the_right_one(few, figure, advice):
    with pytest.raises(ValueError, match=advice):
        getattr(wb.plot, figure)(wb.pca(few))
