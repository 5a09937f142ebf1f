"""One table of cases holds the browser's transparency and framing to Python's."""

import re
from itertools import product

import numpy as np
import pytest
from view_support import foreign_view, grid_view, random_view

import workbench as wb
from workbench.views.transparency import MAPPINGS, QUALITIES, TRANSFORMS

SCORES = random_view(12).scores.values
VIEWS = {
    "correlated": random_view(),
    "many": random_view(600),
    "wild and undetermined": grid_view(),
    "tiny units": foreign_view(1e-9 * SCORES, 1e-9 * np.geomspace(0.01, 3, 12)),
    "equal": foreign_view(SCORES, np.ones(12)),
    "ties and exact samples": foreign_view(SCORES, np.repeat([0, 0.3, 0.4, 2], 3)),
    "one place": foreign_view(0 * SCORES, np.linspace(0.1, 1, 12)),
    "swamped": foreign_view(SCORES, np.linspace(5, 50, 12)),
    "no errors": foreign_view(SCORES),
}
CASES = [
    dict(zip(("components", "quality", "transform", "mapping", "cutoffs"), case, strict=True))
    for case in product(
        [[2], [3, 1], [1, 2, 3]], [*QUALITIES, "own"], TRANSFORMS, MAPPINGS, [None, [0.002, 0.7]]
    )
    if case[1] == "eigenvalue" or case[2:4] in [("log", "ramp"), ("rank", "sigmoid")]
]
IN_BROWSER = """(root, cases) => {
  const { view, samples } = modules["core/panel.js"].decode(root.parentNode.model.get("data"));
  return cases.map((settings) => {
    const cloud = modules["scatter/cloud.js"].cloudOf(view, settings.components.map((c) => c - 1));
    const panel = { get: (name) => ({ fade: true, ...settings })[name] };
    return new modules["scatter/fading/fading.js"].Fading(panel, cloud, samples).tau.join(" ");
  });
}"""


@pytest.mark.parametrize("name", VIEWS)
def test_both_languages_agree(show, name):
    view = VIEWS[name]
    view = view.assign(own=("sample", np.arange(view.sizes["sample"]) % 7 * 0.15))
    panel = wb.panels.scores(view)
    driver = show(panel)
    for case, tau in zip(CASES, driver.root.evaluate(IN_BROWSER, CASES), strict=True):
        expected = wb.transparency(view, **case)
        np.testing.assert_allclose(
            np.array(tau.split(), float), expected, atol=1e-5, err_msg=str(case)
        )
    axes = panel.figure().axes[0]
    np.testing.assert_allclose(driver.camera()["limits"], [axes.get_xlim(), axes.get_ylim()])
    census, note = (
        driver.root.locator(".wb-census").inner_text(),
        "".join(t.get_text() for t in axes.texts),
    )
    left_out = r"(\d+) (?:too uncertain|undetermined|out of view)|(exceed)"
    assert re.findall(left_out, census) == re.findall(left_out, note)
