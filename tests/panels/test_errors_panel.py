import numpy as np
import pytest

import workbench as wb

VALUES = [[1.0, 10], [100, 1000]]


@pytest.fixture
def ds():
    return wb.dataset(
        VALUES, sd=[[0.5, 1], [4, 20]], samples=["<b>a</b>", "z"], features=["Fe", "Cu"]
    )


def hover(driver, chart, across, down):
    """Point at a share of a chart's plotting area, and return its tooltip."""
    chart = driver.root.locator(".wb-chart").nth(chart)
    left, top, right, bottom = map(float, chart.get_attribute("data-box").split(","))
    chart.hover(position={"x": left + across * (right - left), "y": top + down * (bottom - top)})
    return chart.locator(".wb-tip").inner_text()


def test_the_panel_words_and_shows_the_errors(show, ds):
    panel = wb.panels.errors(ds)
    driver = show(panel)
    assert driver.root.locator(".wb-verdict").inner_text() == panel.summary
    assert hover(driver, 1, 0.25, 0.25).split() == [
        "sd:",
        "0.5",
        "Feature",
        "Fe",
        "Sample",
        "<b>a</b>",
    ]
    assert hover(driver, 0, 0.96, 0.04).startswith("1000 ± 20")
    driver.press("Relative")
    driver.settle()
    assert driver.get("relative") is True
    assert hover(driver, 1, 0.75, 0.75).startswith("sd (% of the value): 2\n")


def test_correlated_errors_add_their_matrix(show):
    driver = show(wb.panels.errors(wb.dataset(VALUES, cov=[[4, -1], [-1, 1]])), dark=True)
    assert hover(driver, 2, 0.75, 0.25).startswith("correlation: −0.5")


def test_the_figure_follows_the_setting(ds):
    assert (
        wb.panels.errors(ds, relative=True).figure().axes[0].get_ylabel() == "sd (% of the value)"
    )


def test_a_report_can_leave_out_the_values(show, ds):
    panel = wb.panels.errors(ds)
    assert panel.snapshot(profiles=False)["data"]["cells"] is None
    panel.data = {**panel.data, "cells": None}
    assert "leaves out" in show(panel).root.locator(".wb-chart").get_attribute("data-message")


def test_niton_reaches_a_scores_panel_in_four_lines(test_data):
    xrf = wb.read(test_data / "files/niton_bodmerton.csv")
    with pytest.raises(ValueError, match=r'sd is 0.*"SiO2".*proportional=0.05, only_zeros=True'):
        wb.mlpca(xrf, 2)
    xrf = wb.with_errors(xrf, proportional=0.05, only_zeros=True)
    view = wb.pca(wb.mlpca(xrf, 2))
    assert np.isfinite(wb.panels.scores(view).data["view"]["cov"]).all()
