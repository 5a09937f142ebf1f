import numpy as np
import pytest
from scipy import stats
from tables import measured

import workbench as wb


def awkward(sd):
    """Names that look like formulas, gaps, and a sample and a feature that are undetermined."""
    values = measured("none", 12, 6)["value"].values.copy()
    values[0, 1:] = values[3, 2] = values[1:, 5] = np.nan
    values[7, 0] += 1
    names = [f"$a_{{{number}$" for number in range(12)]
    return wb.mlpca(wb.dataset(values, sd=sd, samples=names, features=names[:6]), 2)


VIEWS = {
    "spectra": lambda: wb.pca(measured("none", 12, 60)),
    "every dimension": lambda: wb.pca(measured("none", 12, 2)),
    "weighted": lambda: awkward(0.01),
    "unweighted": lambda: awkward(None),
}


@pytest.mark.parametrize("name", VIEWS)
def test_every_figure_draws(name):
    view = VIEWS[name]()
    figures = [draw(view) for draw in (wb.plot.distances, wb.plot.residuals, wb.plot.biplot)]
    for figure in (*figures, wb.plot.contributions(view, view["sample"].values[7])):
        figure.draw_without_rendering()
        assert np.isfinite(figure.axes[0].get_ylim()).all()


def test_the_outlier_is_named_and_its_feature_stands_out():
    values = measured("none", 40, 15)["value"].values.copy()
    values[17, 4] += 0.3
    view = wb.pca(wb.dataset(values), 3)
    assert wb.plot.distances(view).axes[0].texts[0].get_text() == "17"
    bars = wb.plot.contributions(view, 17).axes[1].patches
    assert np.argmax([bar.get_height() for bar in bars]) == 4


@pytest.mark.parametrize("sd", [0.01, None])
def test_a_blunder_stands_out_on_both_sides_of_the_map(sd):
    values = measured("none", 40, 15)["value"].values.copy()
    values[17, 4] += 0.3
    _, below, beside, _ = wb.plot.residuals(wb.mlpca(wb.dataset(values, sd=sd), 3)).axes
    assert np.argmax([bar.get_height() for bar in below.patches]) == 4
    assert np.argmax(beside.patches[0].get_data().values) == 17


def test_a_long_map_keeps_its_extremes():
    values = np.random.default_rng(0).normal(size=(5000, 4)) * [100, 1, 1, 1]
    values[1234, 2] = -50
    cells = wb.plot.residuals(wb.pca(wb.dataset(values), 1)).axes[0].collections[0].get_array()
    assert cells.shape == (1000, 4)
    assert cells.min() < -45


def test_biplot_arrows_are_the_loadings_at_one_scale():
    view = wb.pca(wb.scale(wb.examples.load("wine")))
    named = [text for text in wb.plot.biplot(view).axes[0].texts if text.get_text()]
    ratios = [text.xy / view["loadings"].sel(feature=text.get_text()).values for text in named]
    assert len(named) == 12
    np.testing.assert_allclose(ratios, ratios[0][0])


def test_the_pp_plot_takes_values_fits_and_one_fit():
    values = stats.chi2.ppf([0.875, 0.125, 0.375, 0.625], 4)
    line = wb.plot.chi2_pp(values, dof=4).axes[0].lines[-1]
    np.testing.assert_allclose(line.get_ydata(), line.get_xdata())
    fits = [wb.mlpca(wb.simulate.tiny(seed=seed), 2, starts=2) for seed in range(3)]
    lines = wb.plot.chi2_pp({"sets": fits, "samples": fits[0]}).axes[0].lines
    assert [len(line.get_xdata()) for line in lines[1:]] == [3, 6]
    with pytest.raises(ValueError, match="dof="):
        wb.plot.chi2_pp(values)
    with pytest.raises(ValueError, match=r"wb\.mlpca"):
        wb.plot.chi2_pp(wb.pca(measured()))
