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


def test_keys_refits_and_the_picture_after_a_restart(lab):
    lab.command("notebook:select-all")
    lab.command("notebook:delete-cell")
    driver = lab.show(
        "import workbench as wb\n"
        "wine = wb.panels.scores(wb.pca(wb.scale(wb.examples.load('wine'))), point_size=5)\nwine"
    )
    page, notebook = lab.page, "jupyterapp.shell.currentWidget"
    still = page.get_by_alt_text("Still picture")
    assert still.count() == 1 and not still.is_visible()

    driver.root.get_by_label("Held-out positions").click()
    lab.wait_until("wine.held_out")
    driver.press("What sets them apart")
    driver.lasso([(1.5, -1), (3.5, -1), (3.5, 3), (1.5, 3)])
    driver.root.get_by_text("in the selection:").wait_for()

    cell = page.evaluate(f"{notebook}.content.activeCellIndex")
    driver.root.get_by_label("Size", exact=True).focus()
    for key in ("ArrowUp", "ArrowUp", "a", "ArrowUp"):
        page.keyboard.press(key)
    lab.wait_until("wine.point_size == 6.5")
    driver.root.get_by_label("Marker", exact=True).focus()
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    lab.wait_until("wine.marker == 'cultivar'")
    assert page.evaluate(f"{notebook}.content.activeCellIndex") == cell

    driver.click([0, 0])
    page.keyboard.press("Shift+Enter")
    lab.wait_until("not wine.held_out")  # the cell ran again
    page.locator(".wb-scatter[data-camera]").click()
    assert page.evaluate(f"{notebook}.context.model.dirty")
    page.keyboard.press("Control+s")
    page.wait_for_function(f"!{notebook}.context.model.dirty")

    page.evaluate(f"{notebook}.sessionContext.restartKernel()")
    page.reload()
    page.get_by_text("model not found").wait_for(state="attached", timeout=90_000)
    assert not page.get_by_text("model not found").is_visible()
    assert still.bounding_box()["width"] > 300
