"""The panels and the explorer in a live notebook whose kernel, like Colab's, sends from no thread.

.ci/installs runs this on Colab's versions too, where the widgets are those of ipywidgets 7.
"""

import numpy as np
from browser_support import Driver, browser, lab
from playwright.sync_api import expect

import workbench as wb

__all__ = ["browser", "lab"]

SET_UP = """
import sys, types, workbench as wb
sys.modules["google.colab"] = types.ModuleType("google.colab")
view = wb.pca(wb.simulate.triangle(n_features=1000), weighted=True)  # too many profiles to embed
panel = wb.panels.scores(view)
panel
"""


def test_numbers_are_read_to_the_last_digit(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 10)) * 10.0 ** rng.integers(-12, 12, size=(200, 10))
    lines = [f"s{i}," + ",".join(map(repr, row)) for i, row in enumerate(values.tolist())]
    (path := tmp_path / "table.csv").write_text(
        "\n".join(["id,a,b,c,d,e,f,g,h,i,j", *lines]), "utf-8"
    )
    np.testing.assert_array_equal(wb.read(path)["value"], values)


def test_a_panel_and_the_explorer_talk_to_the_kernel(lab, tmp_path):
    panel = lab.show(SET_UP)
    panel.click(lab.evaluate("view.scores.values[panel.transparency.values.argmin()].tolist()"))
    lab.wait_until("len(panel.selection) == 1")
    panel.root.locator("[data-series='1']").wait_for()

    wb.examples.load("wine")["value"].to_pandas().to_csv(path := tmp_path / "wine.csv")
    lab.run("panel.close()\napp = wb.explore()\napp")
    app = lab.page.locator(".wb-explorer")
    app.get_by_label("Upload data").first.set_input_files(path)
    Driver(lab.page, app.locator(".wb-panel").first)
    app.get_by_label("Method").select_option(value="ICA")
    lab.wait_until("app.result.attrs['steps'].endswith('ica') and not app.error")
    expect(app.locator(".wb-panel").first).to_contain_text("IC", timeout=60_000)
    with lab.page.expect_download() as download:
        app.get_by_role("button", name="Download").click()
    assert "ica" in download.value.path().read_text("utf-8")
    output = lab.page.locator(".jp-OutputArea-child", has=app)
    assert output.evaluate("output => output.scrollWidth <= output.clientWidth"), "it is cut off"
    # ipywidgets 7's own script stumbles when it removes the view of a widget that it has closed.
    assert not [error for error in lab.page.errors if "AnyView.remove" not in error]
