import numpy as np
import pandas as pd
import pytest
import xarray as xr

import workbench as wb
from workbench.plot.drawing.style import png
from workbench.views import components as parts


@pytest.fixture(scope="module")
def result():
    return wb.ica(wb.simulate.mixtures(n_features=100), 3)


def test_a_spectrum_is_a_curve_under_its_best_matches(result):
    library = result["true_sources"].T.assign_coords(source=["$a^$", "b", "c"])
    figure = wb.plot.sources(result, components=[2], library=library, beside=wb.pca(result, 3))
    (axes,) = figure.axes
    _, source, matched, _ = axes.lines
    found = wb.match(result, library).sel(component=2)
    np.testing.assert_allclose(source.get_ydata(), result["loadings"].sel(component=2))
    np.testing.assert_allclose(matched.get_ydata(), found["best_spectrum"])
    assert axes.get_legend().get_texts()[1].get_text().startswith("PC ")
    assert axes.get_xlabel() == "Raman shift (cm⁻¹)"
    assert png(wb.plot.sources(result, library=library), dpi=30)


def test_another_programs_result_needs_no_labels():
    arrays = {
        "scores": (("sample", "component"), np.eye(2)),
        "loadings": (("feature", "component"), np.eye(5, 2)),
    }
    drawn = wb.plot.proportions(xr.Dataset(arrays)).axes[1].collections[0].get_offsets()
    np.testing.assert_array_equal(drawn[np.argsort(drawn[:, 0]), 1], [0, 1])


def test_named_features_are_bars():
    view = wb.pca(wb.scale(wb.examples.load("wine")))
    heights = [bar.get_height() for bar in wb.plot.sources(view).axes[1].patches]
    np.testing.assert_allclose(heights, view["loadings"].sel(component=2))


def test_landscapes_and_maps_are_the_refolded_arrays():
    cube = wb.simulate.mixtures("eem", n_features=20).sortby("emission", ascending=False)
    eem = wb.ica(wb.unfold(cube), 3)
    mesh = wb.plot.sources(eem, library=cube["true_sources"]).axes[0].collections[0]
    np.testing.assert_allclose(mesh.get_array(), wb.refold(eem["loadings"])[::-1, :, 0])
    cube = wb.simulate.mixtures("image", n_samples=6, n_features=30)["value"][:5]
    image = wb.ica(wb.unfold(cube.where(cube["x"] != 2).transpose("x", "y", ...)), 3)
    mesh = wb.plot.proportions(image).axes[2].collections[0]
    np.testing.assert_allclose(
        mesh.get_array().filled(np.nan), wb.refold(image["scores"])[..., 2].T
    )


def test_further_axes_are_averaged():
    values = np.random.default_rng(0).exponential(size=(6, 4, 5, 3))
    view = wb.pca(wb.unfold(xr.DataArray(values, dims=("sample", "em", "ex", "time"))))
    grid = parts.unfolded_plane(view, "feature")
    assert grid.note == "mean over time"
    np.testing.assert_allclose(grid.mean(view["value"].values[0]), values[0].mean(axis=2))


def test_histograms_are_densities_with_the_kurtosis(result):
    for axes, kurtosis in zip(
        wb.plot.source_histograms(result).axes, result["kurtosis"], strict=True
    ):
        density, edges, _ = axes.patches[0].get_data()
        assert density @ np.diff(edges) == pytest.approx(1)
        assert f"kurtosis {float(kurtosis):.3g}" in axes.get_legend().get_title().get_text()


def test_proportions_by_class_carry_the_p_value(result):
    view = wb.oriented_ica(result, 2, "main_source", permutations=19)
    figure = wb.plot.proportions(view)
    axes = figure.axes[0]
    across, up = axes.collections[1].get_offsets().T
    names = np.array([label.get_text() for label in axes.get_xticklabels()])
    np.testing.assert_array_equal(
        names[np.round(across).astype(int)][np.argsort(up)],
        view["main_source"][np.argsort(view["scores"].values[:, 0])],
    )
    assert figure.get_supxlabel().startswith("p = 0.05 (19 permutations")


def test_any_kind_of_label_makes_an_axis(result):
    view = result.assign_coords(
        day=("sample", pd.date_range("2024-01-01", periods=40, freq="12h")),
        dose=("sample", np.linspace(0, 1, 40)),
        code=("sample", np.arange(40) % 15),
    )
    np.testing.assert_allclose(parts.abscissa(view, "day").positions, np.arange(40) / 2)
    np.testing.assert_allclose(parts.abscissa(view, "dose").positions, view["dose"])
    assert parts.abscissa(view, "code").names == [str(code) for code in range(15)]
    with pytest.raises(ValueError, match="main_source"):
        wb.plot.proportions(view, by="map")


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_scan_shows_its_agreement_and_verdict(noise):
    scan = wb.ica_scan(wb.simulate.mixtures(n_features=100, noise=noise), 3, repeats=2)
    figure = wb.plot.ica_scan(scan)
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), scan["agreement"])
    assert "agree at 3" in figure.get_suptitle()
    assert png(figure, dpi=30)
    assert len(wb.plot.ica_scan(scan.drop_vars("durbin_watson")).axes) == 1


def test_points_too_many_to_draw_one_by_one_are_still_framed(result, monkeypatch):
    monkeypatch.setattr("workbench.plot.drawing.points.MOST_VECTOR_POINTS", 10)
    view = result.drop_vars("scores_cov", errors="ignore")
    axes = wb.plot.proportions(view, components=[1], by="sample").axes[0]
    assert axes.get_xlim()[1] >= 39 and axes.get_ylim()[1] >= view["scores"][:, 0].max()
