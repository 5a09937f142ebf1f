"""The scores panel in a browser, with no kernel."""

import base64
import io

import numpy as np
import pytest
import xarray as xr
from PIL import Image
from view_support import HOSTILE, foreign_view, grid_view

import workbench as wb

BLUE, ORANGE, WHITE = np.array([0, 114, 178]), np.array([230, 159, 0]), np.array([255] * 3)
LEFT_COLUMN = [(-1.08, -1.08), (-0.5, -1.08), (-0.5, 1.08), (-1.08, 1.08)]


@pytest.fixture
def grid(show):
    return show(wb.panels.scores(grid_view(), opacity=1))


def census(driver):
    return driver.root.locator(".wb-census").inner_text()


def test_click_lasso_and_nearest(grid):
    grid.click([0, 0])
    assert grid.get("selection") == [4]
    grid.lasso(LEFT_COLUMN)
    assert grid.get("selection") == [0, 3, 6]
    assert grid.scatter().get_attribute("data-ellipses") == "3"
    assert grid.root.locator("[data-series='3']").is_visible()
    grid.page.keyboard.down("Shift")
    grid.click([1, 1])
    grid.click([-1, -1])
    grid.page.keyboard.up("Shift")
    assert grid.get("selection") == [3, 6, 8]
    grid.click([0.5, 0.5])
    assert grid.get("selection") == []
    grid.press("Nearest")
    grid.set(nearest=2)
    grid.click([0.6, -1])
    assert grid.get("selection") == [2, 1]


def test_legend_hides_a_class_which_then_cannot_be_selected(grid):
    np.testing.assert_allclose(grid.color_at([-1, -1]), ORANGE, atol=1)
    grid.press("low")
    np.testing.assert_allclose(grid.color_at([-1, -1]), WHITE)
    assert census(grid) == "11 samples · 1 too uncertain to show · 1 undetermined · 3 hidden"
    grid.lasso(LEFT_COLUMN)
    assert grid.get("selection") == [3, 6]
    grid.root.get_by_role("button", name="middle").dblclick()
    assert grid.get("hidden") == {"row": ["high", "low", "(missing)"]}


def test_tooltip_and_profile_of_the_hovered_sample(grid):
    grid.hover([1, 1])
    tip = grid.scatter().locator(".wb-tip").inner_text().split("\n")
    assert tip[:7] == ["i", "row", "high", "mass", "4.5", "day", "2024-03-09"]
    assert "1 ± 0.1" in tip
    assert grid.scatter().get_attribute("data-ellipses") == "1"
    grid.click([1, 1])
    profiles = grid.root.locator("[data-series='1']")
    profiles.hover(position={"x": 120, "y": 50})
    assert "32 ± 0.5" in profiles.locator(".wb-tip").inner_text()


def test_dragging_a_cutoff_fades_points_as_python_says(grid):
    grid.drag_cutoff("Opaque", -60)
    tau = float(wb.transparency(grid_view(), cutoffs=grid.get("cutoffs"))[8])
    assert 0.2 < tau < 0.8
    np.testing.assert_allclose(grid.color_at([1, 1]), BLUE + tau * (WHITE - BLUE), atol=1)
    grid.press("Reset")
    np.testing.assert_allclose(grid.color_at([1, 1]), BLUE, atol=1)


@pytest.mark.parametrize(("dark", "scale"), [(False, 1), (True, 2)])
def test_colour_at_low_opacity(show, dark, scale):
    view = foreign_view(np.full((500, 2), 5.0))
    driver = show(wb.panels.scores(view, opacity=0.005), dark=dark, scale=scale)
    page = 17 if dark else 255
    np.testing.assert_allclose(driver.color_at([5, 5]), BLUE + (page - BLUE) * 0.995**500, atol=1)


def test_pan_and_zoom(grid):
    grid.press("Move")
    grid.drag(grid.pixels([(0, 0), (0.5, 0.25)]))
    np.testing.assert_allclose(grid.get("limits"), [(-1.62, 0.62), (-1.37, 0.87)], atol=0.01)
    before = grid.pixels([0, 0])
    grid.page.mouse.wheel(0, -120)
    grid.page.wait_for_function(
        "document.querySelector('[data-panel]').model.get('limits')[0][1] < .6"
    )
    grid.settle()
    np.testing.assert_allclose(grid.pixels([0, 0]), before, atol=1)
    grid.press("Reset the view")
    assert grid.get("limits") is None


def test_axes_swap_and_a_third_one_rotates(grid):
    grid.choose("X", "Component 2")
    assert grid.get("components") == [1, 0]
    grid.choose("Z", "Component 3")
    x, y = grid.pixels([0, 0, 0])
    grid.drag([(x, y), (x + 100, y + 20)])
    assert grid.get("rotation") == [-100, 31]
    grid.click([1, -1, -1])
    assert grid.get("selection") == [6]
    grid.choose("Y", "None")
    grid.click([3, -1])
    assert grid.get("selection") == [2]


def test_3d_view_matches_the_figure(show):
    from mpl_toolkits.mplot3d.proj3d import proj_transform

    panel = wb.panels.scores(grid_view(), components=(1, 2, 3), rotation=(130, 40))
    scores = grid_view().scores.values[:9]
    on_paper = np.column_stack(proj_transform(*scores.T, panel.figure().axes[0].get_proj())[:2])
    on_screen = show(panel).pixels(scores) * [1, -1]
    for axis in (0, 1):
        assert np.corrcoef(on_paper[:, axis], on_screen[:, axis])[0, 1] > 0.99999


def test_keyboard_alone(grid):
    grid.scatter().focus()
    for key in "nn +":
        grid.page.keyboard.press(key)
    assert grid.get("selection") == [1] and grid.get("limits")[0][1] < 1
    grid.root.get_by_role("slider", name="Transparent cut-off").press("ArrowRight")
    assert grid.get("cutoffs")[1] > wb.transparency(grid_view()).attrs["cutoffs"][1]


def test_every_choice_can_be_made(grid):
    grid.root.get_by_text("Fading rule").click()
    for menu in grid.root.locator(".wb-side select").all():
        for index in range(menu.locator("option").count()):
            menu.select_option(index=index)
            grid.settle()
    names = ("quality", "transform", "mapping", "color", "ellipses")
    assert [grid.get(name) for name in names] == ["mass", "rank", "step", "sample", "all"]


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (foreign_view([[1.0]]), "1 sample"),
        (foreign_view([[1], [2], [3]], [0.01, 0.01, 9]), "3 samples · 1 too uncertain to show"),
        (foreign_view([[np.nan, np.nan]], [np.nan]), "1 sample · 1 undetermined"),
        (grid_view().isel(feature=[0], sample=[0, 1]).transpose(..., "sample"), "2 samples"),
    ],
)
def test_small_and_odd_views(show, view, expected):
    panel = wb.panels.scores(view, selection=view["sample"][:1], ellipses="all")
    assert census(show(panel)) == f"{expected} · 1 selected"
    assert panel._repr_mimebundle_()


def test_labels_stay_text(show):
    view = grid_view().assign_coords(sample=[HOSTILE + name for name in "abcdefghijk"])
    view = view.assign_coords({HOSTILE: ("sample", [HOSTILE, "__proto__"] * 5 + ["x"])})
    view["p_value"] = ((), 0.02, {"long_name": HOSTILE})
    driver = show(wb.panels.scores(view, color=HOSTILE))
    driver.hover([0, 0])
    for part in (".wb-legend", ".wb-scatter .wb-tip", ".wb-note"):
        assert HOSTILE in driver.root.locator(part).text_content()
    assert driver.page.locator("b, img").count() == 0


def test_nothing_overflows_at_700_pixels_and_the_theme_is_followed(show):
    driver = show(wb.panels.scores(grid_view(), tool="nearest"), width=716)
    assert driver.root.evaluate("(root) => root.scrollWidth <= root.clientWidth")
    driver.page.evaluate("document.body.style.setProperty('--jp-layout-color0', '#123456')")
    driver.page.wait_for_timeout(100)
    driver.settle()
    assert driver.color_at([0.5, 0.5]).tolist() == [0x12, 0x34, 0x56]


def test_two_views_share_a_model_and_closing_leaves_no_listener(grid):
    grid.page.evaluate("""() => {
      window.first = document.querySelector("[data-panel]");
      const el = document.body.appendChild(document.createElement("div"));
      window.closeSecond = modules["panels/scores.js"].render({ model: first.model, el });
    }""")
    grid.click([0, 0])
    grid.page.locator(".wb-census", has_text="1 selected").nth(1).wait_for()
    grid.page.evaluate("closeSecond(); first.close()")
    assert grid.page.evaluate("[...first.model.listeners.values()].every((set) => !set.size)")
    assert grid.page.locator(".wb-panel").count() == 0
    tools = grid.page.context.new_cdp_session(grid.page)
    window = tools.send("Runtime.evaluate", {"expression": "window"})["result"]["objectId"]
    listeners = tools.send("DOMDebugger.getEventListeners", {"objectId": window})["listeners"]
    assert "resize" not in [listener["type"] for listener in listeners]


def test_a_dense_screen_drafts_a_changing_cloud_and_sharpens_it_at_rest(show):
    scores = np.random.default_rng(0).normal(size=(10_000, 2))
    scores[:500] = 6  # a stack, clear of the cloud
    view = xr.Dataset({"scores": (("sample", "component"), scores)})
    panel = show(wb.panels.scores(view, opacity=0.005), scale=2)
    canvas = panel.scatter().locator("canvas")
    sharp = canvas.evaluate("(canvas) => canvas.toDataURL()")
    drafted, picture = panel.root.evaluate(
        """async (root) => {
          for (const opacity of [0.5, 0.1, 0.005]) {
            root.parentNode.model.set("opacity", opacity);
            await new Promise(requestAnimationFrame);
          }
          const plot = root.querySelector(".wb-scatter");
          return ["draft" in plot.dataset, plot.querySelector("canvas").toDataURL()];
        }"""
    )
    assert drafted and picture != sharp
    box = canvas.bounding_box()
    x, y = 2 * (panel.pixels([6, 6]) - [box["x"], box["y"]])
    for url in (picture, sharp):
        image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        exact = BLUE + (WHITE - BLUE) * 0.995**500
        assert np.abs(image.convert("RGB").getpixel((int(x), int(y))) - exact).max() <= 1
    panel.root.locator(".wb-scatter:not([data-draft])").wait_for()
    assert canvas.evaluate("(canvas) => canvas.toDataURL()") == sharp


def test_the_dark_end_of_the_ramp_stands_out_on_a_dark_page(show):
    view = foreign_view([[0, 0], [1, 1], [2, 0]], mass=[0.5, 1.5, 2.5])
    driver = show(wb.panels.scores(view, color="mass", opacity=1), dark=True)
    luminance = ((driver.color_at([0, 0]) / 255) ** 2.2) @ [0.2126, 0.7152, 0.0722]
    assert (luminance + 0.05) / (0.0056 + 0.05) > 3  # WCAG's contrast for graphics, against #111


def test_one_component_gets_a_95_percent_interval_and_a_stray_an_arrowhead(show):
    view = foreign_view([[0], [1], [50]], [1, 1, 1])
    settings = {"limits": [(0, 4), (-3, 3)], "selection": [0]}
    driver = show(wb.panels.scores(view, **settings), scale=2)

    def inked(across, up):
        x, y = driver.pixels([across, up])
        shot = driver.page.screenshot(clip={"x": x - 3, "y": y - 3, "width": 6, "height": 6})
        return np.array(Image.open(io.BytesIO(shot)).convert("RGB"))[..., 0].min() < 200

    assert inked(1, 1.85) and not inked(1, 2.2)
    assert inked(3, 2.97) and not inked(2, 2.97)


def test_long_names_keep_what_tells_them_apart(show):
    names = [f"Samples from the upper reach of the river at site {site}" for site in "AB"]
    driver = show(wb.panels.scores(foreign_view(np.eye(4, 2), site=names * 2)))
    assert driver.root.locator(".wb-legend button").all_inner_texts() == ["…A", "…B"]


def test_a_profile_does_not_cross_a_region_that_was_left_out(show):
    values = np.random.default_rng(0).normal(size=(4, 40))
    view = wb.pca(wb.dataset(values, sd=0.1, features=np.r_[0:20, 200:220]))
    chart = show(wb.panels.scores(view, selection=[0])).root.locator(".wb-detail .wb-chart").first
    red, _, blue = np.array(Image.open(io.BytesIO(chart.screenshot())).convert("RGB"), int).T
    inked = (blue - red > 25).any(axis=1)
    assert inked[:130].any() and inked[-60:].any() and not inked[200:-200].any()


def test_profiles_show_the_measurements_beside_their_estimate(show):
    view = wb.pca(wb.normalize(wb.mlpca(wb.simulate.triangle(n_samples=30), 2)))
    panel = wb.panels.scores(view, selection=view["sample"][:1])
    driver = show(panel)
    assert driver.root.locator("[data-series='2']").first.is_visible()
    assert "Solid: measured, with 95% bands. Dashed: estimate." in driver.root.inner_text()
    assert panel.snapshot(profiles=False)["data"]["profiles"] is None
