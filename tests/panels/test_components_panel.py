import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from view_support import grid_view

import workbench as wb
from workbench.plot.drawing.style import RAMP, png
from workbench.views import components as parts

ROWS, COLUMNS = 9, 12


@pytest.fixture(scope="module")
def cube():
    values = wb.simulate.mixtures("image", n_samples=COLUMNS, n_features=50)["value"][:ROWS]
    return values.where((values["x"] != 0) | (values["y"] != 0))


@pytest.fixture(scope="module")
def image(cube):
    return wb.ica(wb.unfold(cube), 3)


def pixel(driver, x, y, shape=(COLUMNS, ROWS)):
    """Where a pixel of the map is on the page."""
    chart = driver.root.locator(".wb-map")
    chart.scroll_into_view_if_needed()
    left, top, right, bottom = map(float, chart.get_attribute("data-box").split(","))
    corner = chart.bounding_box()
    across, down = (x + 0.5) / shape[0], (y + 0.5) / shape[1]
    return corner["x"] + left + across * (right - left), corner["y"] + top + down * (bottom - top)


def read_spectrum(driver):
    """Point at the spectrum, and return the position and the value in its tooltip."""
    plot = driver.root.locator(".wb-spectrum[data-series='1']")
    plot.hover()
    cells = plot.locator(".wb-tip span").all_inner_texts()
    return [float(cell.split(" ±")[0].replace("−", "-")) for cell in cells[1::2]]


def test_arrow_keys_that_outrun_the_screen_all_count(show, image):
    driver = show(wb.panels.components(image))
    driver.page.mouse.click(*pixel(driver, 7, 2))
    driver.settle()
    driver.root.locator(".wb-map").evaluate(
        """(map) => ["ArrowDown", "ArrowLeft"].forEach(
          (key) => map.dispatchEvent(new KeyboardEvent("keydown", { key })))"""
    )
    assert driver.get("selection") == [3 * COLUMNS + 6]


def test_clicking_a_pixel_shows_its_spectrum(show, cube, image):
    driver = show(wb.panels.components(image))
    driver.page.mouse.click(*pixel(driver, 7, 2))
    driver.settle()
    assert driver.get("selection") == [2 * COLUMNS + 7]
    assert "Pixel x = 7, y = 2" in driver.root.inner_text()
    shift, value = read_spectrum(driver)
    assert value == pytest.approx(
        cube[2, 7].sel(wavenumber=shift, method="nearest").item(), rel=1e-3
    )
    driver.root.locator(".wb-map").press("ArrowDown")
    driver.root.locator(".wb-map").press("Shift+ArrowLeft")
    assert driver.get("selection") == [3 * COLUMNS + 7, 3 * COLUMNS + 6]
    driver.page.mouse.click(*pixel(driver, 0, 0))
    driver.settle()
    assert "(masked)" in driver.root.inner_text()


def test_the_map_has_the_colours_of_the_chosen_component(show, image):
    driver = show(wb.panels.components(image), width=716)
    driver.root.locator(".wb-card").nth(1).click()
    driver.settle()
    assert driver.get("component") == 1
    scores = wb.refold(image["scores"]).values[..., 1]
    low, high = parts.map_range(scores.ravel())
    screen = Image.open(io.BytesIO(driver.page.screenshot())).convert("RGB")
    for x, y in [(0, 0), (1, 0), (11, 8), (4, 6)]:
        expected = RAMP((scores[y, x] - low) / (high - low))[:3] if x else to_rgb("white")
        # Off the centre, where the axes' lines through zero show in a masked pixel.
        seen = screen.getpixel(tuple(map(int, pixel(driver, x + 0.25, y + 0.25))))
        np.testing.assert_allclose(seen, np.multiply(expected, 255), atol=1)


def test_a_large_image_fetches_the_spectrum_from_the_kernel(lab):
    lab.run("import workbench as wb\ncube = wb.simulate.mixtures('image', n_samples=60)")
    driver = lab.show("panel = wb.panels.components(wb.ica(wb.unfold(cube), 3))\npanel")
    assert lab.evaluate("panel.data['profiles']") is None
    driver.page.mouse.click(*pixel(driver, 40, 11, shape=(60, 60)))
    lab.wait_until("panel.selection == [11 * 60 + 40]")
    shift, value = read_spectrum(driver)
    expected = lab.evaluate(f"cube.value[11, 40].sel(wavenumber={shift}, method='nearest').item()")
    assert value == pytest.approx(expected, rel=1e-3)
    lab.run("panel.component = 3")
    driver.root.locator(".wb-card[aria-pressed='true']", has_text="IC 3").wait_for()


def test_classes_matches_and_the_p_value_are_shown(show):
    ds = wb.simulate.mixtures(n_features=80)
    view = wb.oriented_ica(ds, 2, "main_source", permutations=19)
    library = ds["true_sources"].T.assign_coords(source=["<b>a</b>", "<b>b</b>", "<b>c</b>"])
    driver = show(wb.panels.components(view, library, beside=wb.mlpca(ds, 3)), dark=True)
    text = driver.root.inner_text()
    assert f"{wb.match(view, library)['best'].values[0]} (r = " in text
    assert "p = 0.05" in text
    scores = view["scores"].values[:, 0]
    low, high = scores.min() - 0.05, scores.max() + 0.05
    driver.lasso([(0.6, low), (1.4, low), (1.4, high), (0.6, high)])
    assert (
        sorted(driver.get("selection")) == np.flatnonzero(ds["main_source"] == "source 2").tolist()
    )
    driver.choose("By", "Sample")
    driver.click((5, scores[5]))
    assert driver.get("selection") == [5]


@pytest.mark.parametrize("method", [wb.ica, wb.pca, wb.mlpca])
@pytest.mark.filterwarnings("error:constrained_layout")
def test_landscapes_of_any_method(show, method):
    cube = wb.simulate.mixtures("eem", n_features=20)
    view = method(wb.unfold(cube), 3)
    panel = wb.panels.components(view, cube["true_sources"], component=2, selection=[4])
    landscape = show(panel).root.locator(".wb-tiles-signal .wb-chart").first
    landscape.hover()
    tip = landscape.locator(".wb-tip")
    value = float(tip.locator("strong").inner_text().split(": ")[1].replace("−", "-"))
    excitation, emission = map(float, tip.locator("span").all_inner_texts()[1::2])
    where = {"excitation": excitation, "emission": emission, "component": 2}
    assert value == pytest.approx(
        wb.refold(view["loadings"]).sel(where, method="nearest").item(), rel=1e-3
    )
    assert png(panel.figure(), dpi=30)


def test_settings_are_checked_and_reproduce_the_view(image):
    panel = wb.panels.components(image, component=3, selection=[20])
    assert wb.panels.components(image, **panel.settings).settings == panel.settings
    assert panel.figure().axes[0].get_title(loc="left").startswith("IC 3")
    with pytest.raises(ValueError, match=r"\[1, 2, 3\]"):
        panel.component = 0
    with pytest.raises(ValueError, match="map"):
        panel.by = "mpa"
    with pytest.raises(ValueError, match="Project the data first"):
        wb.panels.components(wb.simulate.mixtures())


def test_the_proportions_count_the_samples_that_they_leave_out(show):
    panel = wb.panels.components(grid_view())
    assert "1 too uncertain to show" in show(panel).root.locator(".wb-census").inner_text()
    assert "1 too uncertain" in panel.figure().axes[2].texts[0].get_text()
