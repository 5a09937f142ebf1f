import numpy as np
import pytest

import workbench as wb


@pytest.fixture(scope="module")
def few():
    ds = wb.simulate.few_samples(3)
    sd = np.random.default_rng(0).lognormal(-1.5, 0.7, ds["value"].shape)
    names = ["</script><b>", *(f"$f{number}" for number in range(1, 29))]
    return wb.dataset(ds["value"].values, sd=sd, features=names, group=ds["group"].values)


@pytest.fixture(scope="module")
def trace(few):
    return wb.ridge_trace(few)


@pytest.fixture(scope="module")
def stepwise(few):
    return wb.ridge_trace(few, mode="stepwise", gammas=np.arange(11) / 10)


def slide(driver, label, level):
    driver.root.get_by_label(label, exact=True).fill(str(level))
    driver.root.locator("[data-gliding]").wait_for(state="detached")
    driver.settle()


def assert_shows(driver, view, row=4):
    """Pointing where Python has a sample finds that sample, with Python's uncertainty."""
    driver.hover(view["scores"].values[row])
    tip = driver.scatter().locator(".wb-tip")
    assert tip.locator("strong").inner_text().split()[-1] == str(row)
    sd = float(tip.inner_text().split("±")[2].split()[0])
    assert sd == pytest.approx(np.sqrt(view["scores_cov"].values[row, 1, 1]), rel=0.06)


def test_the_view_is_the_pursuit_on_show(trace):
    panel = wb.panels.ridge(trace)
    assert panel.gamma == trace["suggested_gamma"]
    panel.gamma = 3 * 0.2
    assert panel.gamma == panel.view["gamma"] == 0.6
    np.testing.assert_allclose(panel.view["scores"], trace["scores"].sel(gamma=0.6), atol=1e-9)
    np.testing.assert_allclose(panel.transparency, wb.transparency(panel.view), atol=1e-9)
    assert panel.figure().axes[-1].get_title("left") == "γ = 0.6"


def test_an_earlier_gamma_refits_the_later_axes(stepwise):
    panel = wb.panels.ridge(stepwise, gamma=[0.9, 0.3])
    for gamma in ([0.9, 0.3], [0.1, 0.3], [0.1, 0.7]):
        panel.gamma = gamma
        assert panel.view["gamma"].values.tolist() == gamma
        assert abs(np.corrcoef(panel.dataset["scores"].T)[0, 1]) < 1e-9
        for name in ("scores", "scores_cov"):
            np.testing.assert_allclose(panel.dataset[name], panel.view[name], atol=1e-9)


def test_bad_input_names_the_way_out(few, trace):
    for given, settings, message in [
        (trace, {"gamma": 0.22}, "gammas="),
        (trace, {"gamma": [0.2, 0.3]}, "value of the trace"),
        (trace.isel(gamma=slice(5)), {}, "whole grid"),
        (trace.isel(sample=slice(5)), {}, "all the samples"),
        (wb.compression_trace(few, compress=[2, 3]), {}, r"wb\.plot\.stability"),
    ]:
        with pytest.raises(ValueError, match=message):
            wb.panels.ridge(given, **settings)


def test_the_slider_moves_the_points_with_no_kernel(show, trace):
    driver = show(wb.panels.ridge(trace, fade=False), width=716)
    slide(driver, "γ", 16)
    assert driver.get("gamma") == [16] and driver.get("request") == ""
    assert_shows(driver, wb.panels.ridge(trace, gamma=0.8).view)
    driver.press(f"Suggested: {trace['suggested_gamma'].item():g}")
    assert driver.get("gamma") == [round(20 * trace["suggested_gamma"].item())]


def test_points_glide_through_places_between(show, trace):
    driver = show(wb.panels.ridge(trace, gamma=0))
    driver.page.clock.install(time=0)
    driver.page.clock.pause_at(1)
    driver.root.get_by_label("γ", exact=True).fill("20")
    widths = []
    for _ in range(5):
        driver.page.clock.run_for(80)
        widths.append(np.ptp(driver.camera()["limits"][0]))
    assert widths[0] < widths[1] < widths[2] < widths[3] == widths[4]


def test_pointing_at_a_curve_names_its_feature_as_text(show, few):
    single = wb.ridge_trace(few.isel(feature=[0]), 1)
    driver = show(wb.panels.ridge(single))
    plot = driver.root.locator(".wb-trace")
    box = plot.bounding_box()
    plot.hover(position={"x": box["width"] / 2, "y": (box["height"] - 32) / 2})
    assert plot.locator(".wb-tip strong").inner_text() == "</script><b>"
    plot.click(position={"x": box["width"] - 16, "y": 50})
    assert driver.get("gamma") == [20]


def test_with_no_kernel_only_the_last_stepwise_slider_moves(show, stepwise):
    panel = wb.panels.ridge(stepwise, fade=False)
    driver = show(panel, dark=True)
    assert driver.root.get_by_label("γ of PP 1", exact=True).is_disabled()
    assert "needs a running Python kernel" in driver.root.inner_text()
    slide(driver, "γ of PP 2", 9)
    panel.gamma = [panel.gamma[0], 0.9]
    assert_shows(driver, panel.view)


def test_the_browser_gets_the_covariance_between_stepwise_axes(stepwise):
    panel = wb.panels.ridge(stepwise)
    panel.gamma = [panel.gamma[0], 0.9]
    sent = panel._trace["cov"][9, :, 1]
    np.testing.assert_allclose(sent, panel.view["scores_cov"][:, 1], rtol=1e-5, atol=1e-8)


def test_empty_samples_and_features_are_left_out(show, few):
    values = few["value"].values.copy()
    values[2], values[:, 3] = np.nan, np.nan
    trace = wb.ridge_trace(wb.dataset(values, sd=0.1), mode="stepwise", gammas=[0.1, 0.2])
    panel = wb.panels.ridge(trace)
    assert "1 undetermined" in show(panel).root.inner_text()
    assert panel.figure().axes


def test_in_jupyterlab_the_slider_refits_and_python_gets_the_view(lab):
    driver = lab.show(
        "import workbench as wb\n"
        "ds = wb.with_errors(wb.simulate.few_samples(3), sd=0.1)\n"
        "trace = wb.ridge_trace(ds, mode='stepwise')\n"
        "panel = wb.panels.ridge(trace, gamma=[0.1, 0.3])\npanel"
    )
    slide(driver, "γ of PP 1", 18)
    lab.wait_until("panel.gamma == [0.9, 0.3]")
    driver.root.get_by_text("Local optima").wait_for()
    driver.root.locator("[data-gliding]").wait_for(state="detached")
    driver.click(lab.evaluate("panel.view['scores'].values[7].tolist()"))
    lab.wait_until("panel.selection == [7]")
