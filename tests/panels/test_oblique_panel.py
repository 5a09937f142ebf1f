import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import workbench as wb

RANGES = wb.panels.oblique().data["ranges"]
toys = st.fixed_dictionaries({name: st.floats(*ends) for name, ends in RANGES.items()})


def covariance_of(toy):
    cross = toy["correlation"] * toy["sd_x"] * toy["sd_y"]
    return np.array([[toy["sd_x"] ** 2, cross], [cross, toy["sd_y"] ** 2]])


def grips(driver):
    chart = driver.root.locator(".wb-chart")
    box, places = chart.bounding_box(), json.loads(chart.get_attribute("data-grips"))
    return {
        name: np.add(place, (box["x"], box["y"]), dtype=float) for name, place in places.items()
    }


def table(driver):
    return np.array(driver.root.locator("td").all_inner_texts(), dtype=float).reshape(2, 3)


@given(toys)
def test_the_oblique_projection_has_the_least_chi2_and_the_smaller_sd(toy):
    found = wb.panels.oblique(**toy).projections
    direction = np.array([np.cos(np.radians(toy["angle"])), np.sin(np.radians(toy["angle"]))])

    def chi2(score):
        residual = [toy["x"], toy["y"]] - score * direction
        return residual @ np.linalg.solve(covariance_of(toy), residual)

    assert found["score"]["MLPCA"] == pytest.approx(minimize_scalar(chi2).x, abs=1e-4)
    assert found["score"]["PCA"] == pytest.approx(direction @ [toy["x"], toy["y"]])
    np.testing.assert_allclose(found["chi2"], [chi2(s) for s in found["score"]], atol=1e-9)
    assert found["sd"]["MLPCA"] <= found["sd"]["PCA"] + 1e-12


def test_it_shows_what_mlpca_does():
    panel = wb.panels.oblique(correlation=-0.6, angle=45)
    # Precise samples fix the line.
    values = [[panel.x, panel.y], [1, 1], [2, 2], [-3, -3]]
    cov = np.stack([covariance_of(panel.settings), *[1e-8 * np.eye(2)] * 3])
    fit = wb.mlpca(wb.dataset(values, cov=cov), 1).isel(sample=0)
    fitted = abs(fit["scores"].item()), fit["scores_cov"].item() ** 0.5, fit["sample_chi2"].item()
    np.testing.assert_allclose(panel.projections.loc["MLPCA"], fitted, rtol=1e-4)


@pytest.mark.parametrize("bad", [{"sd_x": 0}, {"correlation": 1}, {"x": np.nan}, {"angle": "30"}])
def test_an_impossible_setting_is_refused(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be between"):
        wb.panels.oblique(**bad)


def test_the_code_and_the_figure_follow_the_settings():
    panel = wb.panels.oblique(x=2, y=0, sd_x=1, sd_y=1, angle=60)
    assert eval(panel.code("view")).settings == panel.settings
    legend = [text.get_text() for text in panel.figure().axes[0].get_legend().get_texts()]
    assert legend[-2:] == ["PCA: 1.00 ± 1.00", "MLPCA: 1.00 ± 1.00"]


def test_dragging_the_ellipse_moves_only_the_oblique_projection(show):
    driver = show(wb.panels.oblique())
    before, at = table(driver), grips(driver)
    unit = (at["major"] - at["point"])[0] / 1.5
    driver.drag([at["major"], at["point"] + [unit, unit]])
    toy = {name: driver.get(name) for name in RANGES}
    # Semi-axes of √2 along (1, −1) and, as before, 0.5 across it.
    np.testing.assert_allclose(covariance_of(toy), [[1.125, -0.875], [-0.875, 1.125]], atol=0.05)
    after = table(driver)
    assert after[0, 0] == before[0, 0] and abs(after[1, 0] - before[1, 0]) > 0.5
    np.testing.assert_allclose(after, wb.panels.oblique(**toy).projections, atol=0.0051)
    driver.press("Equal")
    np.testing.assert_array_equal(*table(driver))


def test_no_drag_leaves_the_ranges_that_python_accepts(show):
    driver = show(wb.panels.oblique())
    for name in ("minor", "major", "line", "point"):
        for end in (grips(driver)["point"], (880.0, 5.0)):
            driver.drag([grips(driver)[name], end])
            panel = wb.panels.oblique(**{name: driver.get(name) for name in RANGES})
            np.testing.assert_allclose(table(driver), panel.projections, atol=0.0051)
    assert (panel.x, panel.y) == (RANGES["x"][1], RANGES["y"][1])


def test_a_chart_survives_being_hidden_for_less_than_a_frame(show):
    """JupyterLab hides the whole page until the next frame when the theme changes."""
    driver = show(wb.panels.oblique())
    before = driver.root.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    driver.root.evaluate(
        """(root) => new Promise((done) => {
          root.style.display = "none";
          dispatchEvent(new Event("resize"));
          requestAnimationFrame(() => done((root.style.display = "")));
        })"""
    )
    driver.settle()
    redrawn = driver.root.locator("canvas").evaluate("canvas => canvas.toDataURL()") == before
    assert redrawn
