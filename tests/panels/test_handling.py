"""How the scatter view answers a mouse, a finger and a newcomer."""

import re

import numpy as np
import pytest
from view_support import foreign_view, grid_view

import workbench as wb

BLUE, ORANGE, WHITE = np.array([0, 114, 178]), np.array([230, 159, 0]), np.array([255] * 3)
TALL = "body { padding-bottom: 2000px }"


@pytest.fixture
def grid(show):
    return show(wb.panels.scores(grid_view(), opacity=1), style=TALL)


def test_a_lasso_dims_the_rest_and_draws_no_ellipses(grid):
    grid.lasso([(-1.08, -0.5), (1.08, -0.5), (1.08, 1.08), (-1.08, 1.08)])
    assert len(grid.get("selection")) == 6
    grid.page.mouse.move(0, 0)
    grid.settle()
    assert grid.scatter().get_attribute("data-ellipses") == "0"
    np.testing.assert_allclose(grid.color_at([1, 1]), BLUE, atol=1)
    np.testing.assert_allclose(grid.color_at([-1, -1]), WHITE + (ORANGE - WHITE) / 4, atol=1)

    axes = wb.plot.scores(grid_view(), selection=list("defghi")).axes[0]
    colors = 255 * axes.collections[0].get_facecolors()[:, :3]
    np.testing.assert_allclose(colors[:3], [WHITE + (ORANGE - WHITE) / 4] * 3)
    assert len(axes.collections) == 1


def test_a_third_axis_keeps_the_cutoffs_and_reset_turns_back(grid):
    grid.drag_cutoff("Opaque", -30)
    cutoffs = grid.get("cutoffs")
    grid.choose("Z", "Component 3")
    assert grid.get("cutoffs") == cutoffs

    grid.page.mouse.move(*grid.pixels([0, 0, 0]))
    grid.page.mouse.wheel(0, 40)
    grid.page.wait_for_function("scrollY > 0")
    assert grid.get("limits") is None

    grid.set(rotation=[10, 10], selection=[1, 2])
    grid.press("Reset the view")
    assert grid.get("rotation") == [-55, 22]
    grid.set(rotation=[10, 10])
    grid.page.mouse.dblclick(*grid.pixels([0.5, 0.5, 0.5]))
    assert (grid.get("rotation"), grid.get("selection")) == ([-55, 22], [1, 2])


def test_cutoffs_that_meet_part_either_way(grid):
    for pixels in (-25, 25):
        grid.set(cutoffs=[0.01, 0.01])
        grid.drag_cutoff("Transparent", pixels)
        opaque, transparent = grid.get("cutoffs")
        assert opaque < transparent and (opaque if pixels > 0 else transparent) == 0.01


def test_one_slider_fades_and_with_it_off_the_frame_holds_the_wild_point(grid):
    assert not grid.root.get_by_label("Quality", exact=True).is_visible()
    slider, default = grid.root.get_by_label("Fade", exact=True), wb.transparency(grid_view())
    slider.press("End")
    grid.settle()
    assert wb.transparency(grid_view(), cutoffs=grid.get("cutoffs"))[8] > default[8] + 0.5
    assert (grid.color_at([1, 1]) > BLUE + 30).all()
    slider.press("Home")
    grid.settle()
    assert not grid.get("fade") and grid.camera()["limits"][1][1] > 50
    assert wb.plot.scores(grid_view(), fade=False).axes[0].get_ylim()[1] > 50
    grid.press("Reset")
    assert grid.get("fade") and slider.input_value() == "0"


def test_the_hint_on_3d_shows_only_where_a_third_component_can_be_fitted(show):
    ds = wb.simulate.triangle(n_samples=30)
    for view, hinted in (wb.pca(ds), True), (wb.cluster(ds, 3), False):
        panel = wb.panels.scores(view)
        state = panel.snapshot() | {"_has_kernel": True}
        panel.snapshot = lambda state=state, **_: state
        assert ("For 3-D, fit three components." in show(panel).root.inner_text()) == hinted


def test_times_stand_upright_and_repeated_names_are_kept(show):
    values = np.random.default_rng(0).uniform(size=(60, 2)) @ [[1, 2, 0], [0, 1, 3]]
    times = np.datetime64("2024-05-01T00:00") + np.arange(60) * np.timedelta64(7, "h")
    dated, numbered = (
        show(wb.panels.components(wb.mcr(wb.dataset(values, samples=names), 2), by="sample"))
        for names in (times.astype(str), np.arange(60))
    )
    assert dated.camera()["down"] == numbered.camera()["down"]  # slanted names would take room
    view = wb.pca(wb.dataset(values, samples=["oil", "fat"] * 30))
    named = show(wb.panels.scores(view, names=True, selection=[3]))
    assert named.scatter().get_attribute("data-names") == '["fat #3"]'


def test_plain_words(show):
    exact = show(wb.panels.scores(foreign_view(np.eye(3, 2))))
    assert "Fade" not in exact.root.inner_text()
    assert "For 3-D" not in exact.root.inner_text()  # a page with no kernel can fit nothing

    driver = show(wb.panels.scores(wb.distances(wb.mlpca(wb.simulate.triangle(n_samples=30), 2))))
    assert not re.findall(r"\w+_\w+", driver.root.text_content())
    driver.root.get_by_text("Fading rule").click()
    driver.root.get_by_text("What the words mean").press("Enter")
    driver.root.locator("dt").first.wait_for()
    terms = driver.root.locator("dt").all_inner_texts()
    assert {"Fade", "τ", "Quality", "Held-out positions"} <= set(terms) and "VIP" not in terms


def test_on_a_phone(show):
    panel = wb.panels.scores(grid_view(), selection=["a"])
    phone = show(panel, width=360, height=700, has_touch=True, style=TALL)
    assert phone.page.evaluate("document.documentElement.scrollWidth") <= 360
    start = phone.pixels([0.5, 0.5])
    phone.touch(np.linspace(start, start - np.array([70, 0]), 5))
    assert phone.get("selection") == [0]

    phone.page.touchscreen.tap(*phone.pixels([1, 1]))
    phone.scatter().locator(".wb-tip strong", has_text="i").wait_for()
    assert phone.get("selection") == [8]

    middle, apart = phone.pixels([0, 0]), np.linspace([0, 30], [0, 60], 6)
    phone.touch(middle - apart, middle + apart)
    assert np.diff(phone.get("limits")[0]) == pytest.approx(2.24 / 2, rel=0.05)
    assert phone.get("selection") == [8]

    before = phone.page.evaluate("scrollY")
    phone.touch(np.linspace(middle, middle - np.array([0, 120]), 6))
    phone.page.wait_for_function(f"scrollY > {before + 50}")
    assert phone.get("selection") == [8]


def test_names_and_group_ellipses_match_the_figure(show):
    scores = np.random.default_rng(0).normal(size=(24, 2)) @ [[1, 0.6], [0, 0.5]]
    scores[1] = scores[0]
    view = foreign_view(
        scores, sample=[f"s{i}" for i in range(24)], kind=["a", "b"] * 11 + ["c"] * 2
    )
    panel = wb.panels.scores(view, names=True, class_ellipses=True, hotelling=True)
    driver, axes = show(panel), panel.figure().axes[0]
    assert driver.scatter().get_attribute("data-regions") == "3" and len(axes.collections) == 4
    np.testing.assert_allclose(driver.camera()["limits"], [axes.get_xlim(), axes.get_ylim()])
    written = driver.scatter().get_attribute("data-names")
    assert ('"s0"' in written) + ('"s1"' in written) <= 1 and written.count("s") > 12
    driver.set(selection=[5])
    assert driver.scatter().get_attribute("data-names") == '["s5"]'
    driver.root.get_by_label("Class ellipses").uncheck()
    driver.settle()
    assert driver.scatter().get_attribute("data-regions") == "1"


def test_sorted_loadings_and_a_colour_bar_with_ticks(show):
    driver = show(wb.panels.scores(grid_view(), detail="loadings", color="mass"))
    for at, bars in enumerate(driver.root.locator(".wb-bars").all()):
        loadings = grid_view()["loadings"].isel(component=at).to_series()
        names = bars.locator("li > :first-child").all_inner_texts()
        assert names == loadings.sort_values(ascending=False).index.tolist()
    assert at == 1
    assert driver.root.locator(".wb-tick").all_inner_texts() == list("12345")


def test_the_chosen_one_of_16_cards_is_in_sight(show):
    view = wb.pca(wb.dataset(np.random.default_rng(0).normal(size=(20, 18))), 16)
    driver = show(wb.panels.components(view, component=16), width=600)
    for component in (15, 0):
        cards = driver.root.locator(".wb-cards").bounding_box()
        card = driver.root.locator(".wb-card").nth(component).bounding_box()
        assert cards["y"] <= card["y"] <= cards["y"] + cards["height"] - card["height"]
        driver.set(component=0)


def test_a_tap_leaves_a_tooltip_on_any_chart_and_a_swipe_changes_no_setting(show):
    values = np.random.default_rng(0).normal(size=(20, 6))
    model = wb.pls(wb.dataset(values).assign_coords(y=("sample", values.sum(axis=1))), "y", 2)
    phone = show(wb.panels.predictions(model), width=360, has_touch=True, style=TALL)
    curve = phone.root.locator(".wb-error-curve")
    curve.scroll_into_view_if_needed()
    box = curve.bounding_box()
    start = np.array([box["x"] + box["width"] - 30, box["y"] + 60])
    phone.touch(np.linspace(start, start + np.array([0, 60]), 5))
    assert phone.get("n_components") == 2
    curve.tap(position={"x": box["width"] - 30, "y": 60})
    curve.locator(".wb-tip").wait_for()
    assert phone.get("n_components") > 2
