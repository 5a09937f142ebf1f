"""Take the picture of the explorer, in JupyterLab."""

import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent.parent / "tests"))
from browser_support import chromium, jupyterlab  # noqa: E402

with (
    tempfile.TemporaryDirectory() as folder,
    chromium() as browser,
    jupyterlab(browser, Path(folder), width=1500, height=1400) as lab,
):
    lab.run("import workbench as wb\napp = wb.explore(wb.examples.load('st_louis'))\napp")
    lab.page.locator(".wb-panel[data-painted]").nth(1).wait_for(timeout=90_000)
    lab.evaluate("setattr(app.panel, 'detail', 'loadings')")
    lab.page.wait_for_timeout(1500)
    whole, first = (
        lab.page.locator(name).first.bounding_box() for name in (".wb-explorer", ".wb-panel")
    )
    whole["height"] = first["y"] + first["height"] - whole["y"] + 2
    lab.page.screenshot(path=HERE / "explorer.png", clip=whole)
