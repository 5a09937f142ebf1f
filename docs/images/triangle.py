"""Take the README's picture: ``python docs/images/triangle.py``. It needs Chromium."""

import sys
from pathlib import Path

import workbench as wb

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from browser_support import chromium, open_panels

# Both panels have their default settings. The style only crops them and adds the captions.
STYLE = """
body { display: grid; grid-template-columns: 440px 690px; gap: 16px; width: fit-content;
       margin: 0; padding: 12px; font: 600 15px "Liberation Sans", sans-serif; color: #24292f; }
.wb-panel { font-family: "Liberation Sans", sans-serif; }
.wb-detail, .wb-held-out,
[data-panel]:first-of-type :is(.wb-side, .wb-toolbar > :last-child) { display: none; }
[data-panel]::before { display: block; margin: 0 2px 8px; }
[data-panel]:first-of-type::before { content: "Plain PCA"; }
[data-panel]:last-of-type::before { content: "The same data: MLPCA, weighted PCA, transparency"; }
"""

data = wb.simulate.triangle()
plain = wb.pca(wb.dataset(data["value"].values, group=data["group"].values))
careful = data.pipe(wb.mlpca, rank=5).pipe(wb.pca, weighted=True)

with chromium() as browser:
    panels = [wb.panels.scores(plain), wb.panels.scores(careful)]
    left, _ = open_panels(browser, panels, style=STYLE, width=1200, scale=2)
    left.page.locator("body").screenshot(path=Path(__file__).with_suffix(".png"))
