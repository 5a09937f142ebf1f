import numpy as np
import pandas as pd
import pursuit_data
import pytest
import xarray as xr
from browser_support import new_page

import workbench as wb
from workbench.views import comparison


@pytest.fixture(scope="module")
def views():
    olive = pursuit_data.olive_oil()
    pursuit = wb.significance(wb.projection_pursuit(olive, gamma=0), null="gaussian", draws=9)
    return {"PCA": wb.pca(olive), "</script><b>": pursuit, "One": wb.pca(olive, 1)}


@pytest.fixture(scope="module")
def noisy():
    return wb.mlpca(wb.simulate.triangle(n_samples=90), 3)


def cell(driver, which):
    return driver.root.locator(".wb-cell").nth(which).inner_text()


def test_the_fisher_ratio_leaves_out_invisible_points(show):
    view = wb.pca(wb.normalize(wb.mlpca(wb.simulate.triangle(n_samples=90), 2)))
    shown = view.isel(sample=(wb.transparency(view) <= 0.98).values)
    faded, whole = (
        f"Fisher ratio {wb.metrics.fisher_ratio(v, 'group'):.3g}" for v in (shown, view)
    )
    assert faded != whole
    panel = wb.panels.compare({"MLPCA": view}, color="group")
    driver = show(panel)
    assert faded in cell(driver, 0)
    driver.set(fade=False)
    assert whole in cell(driver, 0)
    for panel.fade, expected in (True, faded), (False, whole):
        texts = panel.figure().axes[0].texts
        assert any(expected in " ".join(text.get_text().split()) for text in texts)


def test_each_view_shows_its_merits(show, views):
    driver, pursuit = show(wb.panels.compare(views), width=716), views["</script><b>"]
    text = cell(driver, 1)
    assert "</script><b>" in text and "Kurtosis 4.91" in text and "p 0.1" in text
    assert f"Variance {pursuit['explained'].sum().item():.1%}" in text
    assert "not Gaussian" in driver.root.locator(".wb-note").inner_text()
    for label in ("region", "area"):
        driver.choose("Colour", label)
        assert f"Fisher ratio {wb.metrics.fisher_ratio(pursuit, label):.3g}" in cell(driver, 1)
    driver.choose("Colour", "None")
    assert "Fisher" not in cell(driver, 1)


def test_a_lasso_in_one_view_selects_in_all(show, views):
    driver, scores = show(wb.panels.compare(views)), views["</script><b>"]["scores"].values
    edge = np.sort(scores[:, 0])[np.diff(np.sort(scores[:, 0]))[100:400].argmax() + 100 :][
        :2
    ].mean()
    (low, _), (bottom, top) = driver.camera(1)["limits"]
    driver.lasso([(edge, 0), (edge, top), (low, top), (low, bottom), (edge, bottom)], which=1)
    expected = np.flatnonzero(scores[:, 0] < edge)
    assert sorted(driver.get("selection")) == expected.tolist()
    assert all(f"{len(expected)} selected" in cell(driver, which) for which in range(3))
    before = driver.scatter(0).screenshot()
    driver.hover(scores[scores[:, 0].argmax()], which=1)
    assert driver.scatter(0).screenshot() != before


def test_matching_undoes_a_turn_and_a_mirror(show):
    white = np.linalg.qr((raw := np.random.default_rng(0).normal(size=(40, 2))) - raw.mean(0)).Q
    turn = np.array([[0.6, 0.8], [0.8, -0.6]])
    pair = [
        xr.Dataset({"scores": (("sample", "component"), s)}) for s in (white, white @ turn * [9, 1])
    ]
    driver = show(wb.panels.compare(pair))
    driver.root.get_by_label("Turn to match the first").check()
    driver.settle()
    driver.click(white[5] * 40**0.5, which=1)
    assert driver.get("selection") == [5]


def test_turning_carries_the_covariance(noisy):
    _, planes = comparison.aligned({"a": wb.pca(noisy), "b": wb.pca(noisy, weighted=True)})
    turned = comparison.turned(planes["b"], planes["a"])
    turn = np.linalg.lstsq(planes["b"]["scores"].values, turned["scores"].values)[0]
    np.testing.assert_allclose(
        turned["scores_cov"], turn.T @ planes["b"]["scores_cov"].values @ turn
    )


def test_cutoffs_move_in_proportion_in_views_of_other_units(show, noisy):
    view = wb.pca(noisy)
    other = xr.Dataset(
        {"scores": view["scores"].variable * 1e3, "scores_cov": view["scores_cov"].variable * 1e6},
        {"sample": view["sample"].values},
    )
    panel = wb.panels.compare(small=view, large=other)
    driver = show(panel)
    census = driver.root.locator(".wb-census")
    before = census.all_inner_texts()
    driver.drag_cutoff("Transparent", 60)
    first, second = census.all_inner_texts()
    assert first == second != before[0]
    panel.cutoffs = driver.get("cutoffs")
    opacities = [axes.collections[0].get_facecolors()[:, 3] for axes in panel.figure().axes]
    np.testing.assert_allclose(*opacities, atol=1e-9)


def test_a_weighted_view_shows_its_own_kurtosis(noisy):
    view = wb.projection_pursuit(noisy, weighted=True)
    merits = dict(wb.panels.compare([view]).data["cells"][0]["merits"])
    assert merits["Weighted kurtosis"] == f"{view['kurtosis'].item():.2f}"


def test_views_are_linked_by_sample_not_by_position(show):
    ds = wb.dataset(
        np.random.default_rng(0).normal(size=(6, 3)),
        samples=list("uvwxyz"),
        kind=pd.Categorical(list("aaabbb"), ["b", "a"]),
        when=pd.date_range("2024", periods=6, tz="Europe/Rome"),
    )
    some, others = wb.pca(ds.isel(sample=[3, 2, 1, 0])), wb.pca(ds.isel(sample=slice(2, None)))
    panel = wb.panels.compare({"some": some, "others": others}, selection=["z", "w"])
    assert panel.dataset["kind"].values.tolist() == list("baaabb") and panel.color == "kind"
    xr.testing.assert_equal(panel.selected["scores"], others["scores"].sel(sample=["z", "w"]))
    driver = show(panel)
    driver.click(others["scores"].sel(sample="x").values, which=1)
    assert driver.get("selection") == [0]


@pytest.mark.parametrize("mode", ["joint", "stepwise"])
def test_one_pursuit_gives_a_gallery_of_its_optima(mode):
    result = wb.projection_pursuit(pursuit_data.olive_oil(), mode=mode)
    gallery = wb.panels.compare(result, match=True)
    listed = np.atleast_2d(result["optimum_objective"])[0]
    shown = [np.ravel(view["objective"])[0] for view in gallery.views.values()]
    assert len(shown) >= 4 and len(gallery.figure().axes) == len(shown)
    np.testing.assert_allclose(shown, listed[: len(shown)])


def test_bad_input_names_the_way_out(views):
    pca = views["PCA"]
    renamed = wb.pca(wb.dataset(np.eye(3), samples=list("abc")))
    for given, message in [
        ([pca] * 7, "up to 6"),
        ({}, "up to 6"),
        (pca, "Name two or more"),
        ([pca, pursuit_data.olive_oil()], "Project the data first"),
        ({"a": pca, "b": renamed}, '"b" has no sample in common with "a"'),
    ]:
        with pytest.raises(ValueError, match=message):
            wb.panels.compare(given)


@pytest.mark.parametrize("profiles", [True, False])
def test_both_panels_work_in_a_report(browser, tmp_path, views, noisy, profiles):
    panels = {"Views": wb.panels.compare(views), "Ridge": wb.panels.ridge(noisy, gamma=0.3)}
    wb.report(panels, tmp_path / "report.html", profiles=profiles)
    with new_page(browser) as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.locator(".wb-panel[data-painted]").nth(1).wait_for()
        assert "wb.ridge_trace(" in page.locator("body").text_content() and not page.errors
