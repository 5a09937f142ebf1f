"""Held-out positions in the scores, ridge and compare panels, and what sets a selection apart."""

import numpy as np
import pytest
from view_support import grid_view

import workbench as wb

SWITCH = "Held-out positions"


@pytest.fixture(scope="module")
def noise():
    return wb.dataset(np.random.default_rng(0).normal(size=(20, 60)), sd=0.01)


def drawn(figure, which=0):
    return np.sort(figure.axes[which].collections[0].get_offsets(), axis=0)


def assert_first_sample_at(driver, scores, which=0):
    driver.root.locator("[data-gliding]").first.wait_for(state="detached")
    driver.settle()
    driver.click(scores[0], which)
    assert driver.get("selection") == [0]
    driver.set(selection=[])


def test_scores_move_in_the_panel_and_in_figures(show, noise):
    view = wb.pca(noise)
    held = wb.cross_validate(view)["scores"].values
    panel = wb.panels.scores(view, held_out=True, limits=[(-9, 9), (-9, 9)])
    assert panel.limits and "held_out=True" in panel.code("view")
    for figure in (panel.figure(), wb.plot.scores(view, held_out=True)):
        np.testing.assert_allclose(drawn(figure), np.sort(held, axis=0))
        assert figure.axes[0].get_xlabel() == "PC 1, held out"
    driver = show(panel)
    assert_first_sample_at(driver, held)
    driver.root.get_by_label(SWITCH).uncheck()
    assert_first_sample_at(driver, view["scores"].values)
    driver.root.get_by_label(SWITCH).check()
    assert_first_sample_at(driver, held)


def test_compared_views_move_together(show, noise):
    views = {"Plain": wb.pca(noise), "Scaled": wb.pca(wb.scale(noise))}
    held = wb.cross_validate(views["Scaled"])["scores"].values
    panel = wb.panels.compare(views)
    panel.held_out = True
    for figure in (panel.figure(), wb.plot.compare(views, held_out=True)):
        np.testing.assert_allclose(drawn(figure, 1), np.sort(held, axis=0))
    assert_first_sample_at(show(panel), held, 1)


@pytest.mark.parametrize("mode", ["joint", "stepwise"])
def test_the_ridge_is_held_out_at_every_gamma(show, mode):
    trace = wb.ridge_trace(wb.simulate.few_samples(n_features=6), gammas=[0.1, 1, 10], mode=mode)
    panel = wb.panels.ridge(trace, held_out=True, gamma=0.1)
    panel.gamma = 10
    held = wb.cross_validate(panel.trace)["scores"].sel(gamma=10).values
    np.testing.assert_allclose(drawn(panel.figure(), 2), np.sort(held, axis=0))
    assert_first_sample_at(show(panel), held)


def test_the_switch_says_why_it_is_off(show, noise):
    driver = show(wb.panels.scores(wb.pca(noise)))
    assert driver.root.get_by_label(SWITCH).is_disabled()
    assert "needs Python" in driver.root.locator(".wb-held-out").inner_text()
    with pytest.raises(ValueError, match='"Theirs": These scores have no record'):
        wb.panels.compare({"Theirs": grid_view()}, held_out=True)
    already = show(wb.panels.scores(wb.cross_validate(wb.pca(noise))))
    assert already.root.get_by_label(SWITCH).is_checked()


def test_what_sets_a_selection_apart(show):
    values = np.random.default_rng(0).uniform(9, 11, size=(30, 4))
    values[:10] *= [1, 3, 1, 0.5]
    view = wb.pca(wb.scale(wb.dataset(values, features=["Cu", "Fe", "Ni", "Zn"])))
    panel = wb.panels.scores(view, selection=range(10), detail="differences")
    driver = show(panel)
    tab = driver.root.locator(".wb-differences")
    ratio = np.median(values[:10, 3]) / np.median(values[10:, 3])
    assert "Higher in the selection: Fe" in tab.inner_text()
    assert f"Lower in the selection: Zn (×{ratio:.3g})" in tab.inner_text()
    bars = [row.split() for row in tab.locator("li").all_inner_texts()]
    assert (bars[0], bars[-1]) == (["Fe", "1"], ["Zn", "−1"])
    driver.set(selection=[20])
    assert "needs Python" in tab.inner_text() and "Fe" not in tab.inner_text()
    assert panel.snapshot(profiles=False)["_differences"] == {}
    panel.selection = view["sample"]
    assert "but not all" in panel.snapshot()["_differences"]["error"]


def test_clusters_open_in_their_colours_with_the_verdict(show):
    values = np.random.default_rng(0).normal(size=(30, 3)) + np.repeat([0, 9], 15)[:, None]
    found = wb.cluster(wb.dataset(values).assign_coords(batch=("sample", ["a", "b"] * 15)))
    for result in (found, wb.rank_features(found, "cluster")):
        driver = show(wb.panels.scores(result))
        assert driver.get("color") == "cluster"
        assert driver.root.locator(".wb-note").inner_text().startswith(found["verdict"].item())
