"""The report, and the scores panel in it, in Firefox. Playwright cannot drive a stock Firefox."""

import base64
import io
import json
import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait
from view_support import HOSTILE

import workbench as wb

DARK = 0


@pytest.fixture(scope="module")
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and (geckodriver := shutil.which("geckodriver"))):
        reason = "Firefox and geckodriver were not both found"
        (pytest.fail if os.environ.get("WORKBENCH_REQUIRE_BROWSER") else pytest.skip)(reason)
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    for argument in ("--headless", "--width=1100", "--height=1300"):
        options.add_argument(argument)
    options.set_preference("layout.css.prefers-color-scheme.content-override", DARK)
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        yield driver


@pytest.fixture(scope="module")
def groups():
    """Two far groups, along the first feature."""
    values = np.random.default_rng(0).normal(size=(30, 5))
    values[15:, 0] += 20
    return wb.dataset(values, sd=1.0, kind=np.repeat(["oak", HOSTILE], 15))


def find(firefox, selector):
    return firefox.find_elements(By.CSS_SELECTOR, selector)


def wait_until(firefox, condition):
    WebDriverWait(firefox, 30, poll_frequency=0.05).until(lambda _: condition())


def show(firefox, path, panels=1):
    firefox.get(path.as_uri())
    wait_until(firefox, lambda: len(find(firefox, "[data-painted]:not([data-busy])")) == panels)


def test_a_report_draws_its_panels_and_folds_its_code(firefox, groups, tmp_path):
    views = [
        wb.pca(groups),
        wb.plsda(groups, "kind", 1),
        wb.ica(groups, 2),
        wb.panels.errors(groups),
    ]
    show(firefox, wb.report(views, tmp_path / "r.html", title=HOSTILE), panels=4)
    (body,) = find(firefox, "body")
    assert firefox.title == HOSTILE and "Each point is one of 30 samples" in body.text
    assert all("dark" in panel.get_attribute("style") for panel in find(firefox, ".wb-panel"))
    assert not any(picture.is_displayed() for picture in find(firefox, "img"))
    assert "wb.pca(" not in body.text
    find(firefox, "footer summary")[0].click()
    assert "wb.pca(" in body.text


def test_the_scores_panel_paints_its_points_and_takes_a_lasso(firefox, groups, tmp_path):
    view = wb.pca(groups)
    show(firefox, wb.report(wb.panels.scores(view, fade=False, opacity=1), tmp_path / "r.html"))
    (scatter,) = find(firefox, ".wb-scatter")
    camera, corner = json.loads(scatter.get_attribute("data-camera")), scatter.location
    axes = np.transpose([camera["across"], camera["down"]])
    pixels = (view["scores"].values - camera["middle"]) @ axes + camera["origin"]
    pixels = (pixels + np.array([corner["x"], corner["y"]])).astype(int)
    screen = np.array(Image.open(io.BytesIO(firefox.get_screenshot_as_png())).convert("RGB"))
    assert (np.ptp(screen[pixels[:, 1], pixels[:, 0]], axis=1) > 80).all()  # coloured, not grey

    (left, top), (right, bottom) = pixels[:15].min(axis=0) - 6, pixels[:15].max(axis=0) + 6
    actions = ActionBuilder(firefox, duration=10)
    actions.pointer_action.move_to_location(left, top).pointer_down()
    for point in ((right, top), (right, bottom), (left, bottom)):
        actions.pointer_action.move_to_location(*point)
    actions.pointer_action.pointer_up()
    actions.perform()
    wait_until(firefox, lambda: find(firefox, "[data-series='15']"))
    selection = "return document.querySelector('[data-panel]').model.get('selection')"
    assert sorted(firefox.execute_script(selection)) == list(range(15))


def test_the_still_picture_is_what_prints(firefox, groups, tmp_path):
    show(firefox, wb.report(wb.pca(groups), tmp_path / "r.html"))
    a4 = PrintOptions()
    a4.page_width, a4.page_height = 21.0, 29.7
    pdf = base64.b64decode(firefox.print_page(a4))
    (still,) = find(firefox, ".still > img")
    (width,) = {int(width) for width in re.findall(rb"/Subtype /Image\s+/Width (\d+)", pdf)}
    assert width == pytest.approx(still.get_property("naturalWidth"), abs=2)  # Firefox pads it
