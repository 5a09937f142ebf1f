"""The scores panel in real JupyterLab, talking to a real kernel."""

import numpy as np

SET_UP = """
import numpy as np, workbench as wb
view = wb.pca(wb.simulate.triangle(n_features=1000), weighted=True)  # too many profiles to embed
panel = wb.panels.scores(view)
panel
"""


def test_drag_a_cutoff_lasso_and_read_the_selection(lab):
    driver = lab.show(SET_UP)
    opaque, transparent = lab.evaluate("panel.transparency.cutoffs")
    driver.drag_cutoff("Transparent", 25)
    lab.wait_until(f"panel.cutoffs and panel.cutoffs[1] > {2 * transparent}")
    assert np.isclose(lab.evaluate("panel.cutoffs[0]"), opaque)

    (left, right), (bottom, top) = driver.camera()["limits"]
    corners = np.round(driver.pixels([(left, bottom), ((left + right) / 2, top)]))
    (x0, y0), (x1, y1) = corners + np.array([[5, -5], [0, 5]])
    driver.drag([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
    lab.wait_until("panel.selection")
    x, y = driver.pixels(lab.evaluate("view.scores.values.tolist()")).T
    seen = np.array(lab.evaluate("panel.transparency.values.tolist()")) < 0.98
    expected = np.flatnonzero(seen & (x > x0) & (x < x1) & (y < y0) & (y > y1))
    assert len(expected) > 40
    samples = np.array(lab.evaluate("view.sample.values.tolist()"))
    assert lab.evaluate("panel.selection") == samples[expected].tolist()
    assert lab.evaluate("panel.data['profiles']") is None
    driver.root.locator("[data-series='40']").wait_for()

    second = lab.show("panel.selection = view.sample[:3]; panel")
    for each in (second, driver):
        each.root.locator("[data-series='3']").wait_for(state="attached")

    far = [lab.show("panel") for _ in range(5)]  # the first ones are then well off screen
    lab.command("apputils:change-theme", theme="JupyterLab Dark")
    dark = lab.page.locator("[style*='color-scheme: dark']")
    for each in (driver, second, *far)[::-1]:
        each.root.evaluate("root => root.scrollIntoView()")
        each.root.and_(dark).wait_for()
    lab.run("panel.close()")
    lab.page.locator(".wb-panel").first.wait_for(state="detached")
    assert not lab.page.errors
