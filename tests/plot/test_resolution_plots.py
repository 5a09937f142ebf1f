import numpy as np
import pytest
from resolution_studies import mixtures

import workbench as wb
from workbench.plot.drawing.style import png


@pytest.fixture(scope="module")
def air():
    return wb.examples.load("st_louis")


@pytest.fixture(scope="module")
def sources(air):
    return wb.ambiguity(wb.mcr(air, 3))


def heights(figure):
    return np.array([[bar.get_height() for bar in axes.patches] for axes in figure.axes])


def test_the_profiles_add_up_to_each_species(sources):
    np.testing.assert_allclose(heights(wb.plot.profiles(sources)).sum(axis=0), 100)
    amounts = heights(figure := wb.plot.profiles(sources, measure="concentration"))
    np.testing.assert_allclose(amounts.sum(axis=0), sources["value"].mean("sample"))
    assert figure.axes[0].get_yscale() == "log" and png(figure, dpi=30)


def test_a_spectrum_has_the_band_of_its_ambiguity():
    result = wb.ambiguity(wb.mcr(mixtures("overlapping", 0)[0], 3))
    for draw, name in ((wb.plot.profiles, "loadings"), (wb.plot.source_contributions, "scores")):
        edge = draw(result, components=[2]).axes[0].collections[0].get_paths()[0].vertices[:, 1]
        assert edge.max() == pytest.approx(result[f"{name}_high"].values[:, 1].max())


def test_the_line_breaks_between_campaigns(sources):
    figure = wb.plot.source_contributions(sources, components=[1], by="Date")
    line = figure.axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(line[~np.isnan(line)], sources["scores"][:, 0])
    assert np.isnan(line).sum() >= 2 and png(figure, dpi=30)


def test_the_observed_values_are_the_measurements_of_the_selection(air, sources):
    figure = wb.plot.observed_fitted(sources.isel(sample=slice(50)), features=["Zn"])
    observed, fitted = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(observed, air["value"].sel(feature="Zn")[:50])
    np.testing.assert_allclose(fitted, sources["value"].sel(feature="Zn")[:50])


def test_each_figure_says_what_it_needs(air, sources):
    np.testing.assert_allclose(
        heights(wb.plot.signal_to_noise(sources))[0], sources["signal_to_noise"]
    )
    with pytest.raises(ValueError, match="needs uncertainties"):
        wb.plot.signal_to_noise(wb.mcr(wb.dataset(air["value"].values), 2))
    with pytest.raises(ValueError, match=r"needs the result of wb\.mcr"):
        wb.plot.profiles(wb.pca(air))
    with pytest.raises(ValueError, match='not "Au"'):
        wb.plot.observed_fitted(sources, features=["Au"])


def test_ica_points_to_mcr_only_where_its_weights_are_negative(air):
    figure = wb.plot.proportions(wb.ica(air, 4))
    assert "wb.mcr" in figure.get_supxlabel()
    assert figure.axes[0].get_ylabel() == "Mixing weight"
    assert "comment" not in wb.ica(wb.scale(air), 4)["scores"].attrs


def test_a_match_keeps_its_sign():
    ds, _, profiles = mixtures("selective", 0)
    library = {"mirror": 1 - profiles[:, 0], "rough": profiles[:, 0] ** 1.5}
    result = wb.mcr(ds, 3)
    first = int(result["loadings"].argmax("feature").argmin("component"))
    assert wb.match(result, library)["best"][first] == "rough"
