import numpy as np
import pytest
from resolution_studies import mixtures

import workbench as wb


@pytest.fixture(scope="module")
def result():
    return wb.ambiguity(wb.mcr(mixtures("overlapping", 0)[0], 3))


def read_signal(driver):
    plot = driver.root.locator(".wb-signal")
    plot.hover()
    place, value = plot.locator(".wb-tip span").all_inner_texts()[1::2]
    return int(place), float(value.split(" (")[0])


def test_the_keyboard_moves_through_the_solutions_that_the_figure_draws(show, result):
    driver = show(wb.panels.components(result, component=2))
    before = read_signal(driver)
    driver.root.get_by_label("Equally good solutions").press("End")
    driver.choose("Profiles", "% of species")
    assert driver.get("rotation") == 10
    driver.page.mouse.move(0, 0)
    place, value = read_signal(driver)
    assert before[1] == pytest.approx(result["loadings"].values[place, 1], rel=1e-3)
    turn = result["rotation"].values[-1]
    amounts = (result["scores"].values @ np.linalg.inv(turn)).mean(axis=0)
    parts = amounts * (turn @ result["loadings"].values[place])
    assert value == pytest.approx(100 * parts[1] / parts.sum(), rel=1e-3)
    figure = wb.panels.components(result, component=2, rotation=10, measure="percent").figure()
    assert figure.axes[0].lines[-1].get_ydata()[place] == pytest.approx(value, rel=1e-3)
    driver.choose("Fit", "All features")
    assert driver.root.locator(".wb-fit").is_visible() and "r² = " in driver.root.inner_text()


def test_a_source_shows_its_episodes_until_fading_is_asked_for(show):
    panel = wb.panels.components(sources := wb.mcr(wb.examples.load("st_louis"), 7), component=7)
    words = show(panel).root.inner_text()
    assert "418 samples" in words and "418 samples ·" not in words
    panel.fade = True
    assert "418 samples ·" in show(panel).root.inner_text()
    assert eval(panel.code("sources"), {"wb": wb, "sources": sources}).fade


def test_settings_that_do_not_apply_are_refused(result):
    with pytest.raises(ValueError, match="at most 10"):
        wb.panels.components(result, rotation=11)
    with pytest.raises(ValueError, match="needs all the components"):
        wb.panels.components(result.isel(component=[0, 1]), rotation=1)
    with pytest.raises(ValueError, match="measure must be one of"):
        wb.panels.components(wb.pca(result), measure="percent")


def test_a_report_shows_this_panel_and_can_withhold_the_measurements(result, tmp_path):
    assert "wb.panels.components(" in wb.report(result, tmp_path / "r.html").read_text("utf-8")
    panel = wb.panels.components(result)
    assert panel.snapshot()["data"]["cells"] and not panel.snapshot(profiles=False)["data"]["cells"]
