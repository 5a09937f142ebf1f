"""The scores panel in headless Chromium: redraws while a cut-off is dragged, and faint colours."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

import workbench as wb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser_support import chromium, open_panels

TARGETS = {4_000: None, 30_000: 16, 300_000: 100}
# Times everything that the panel does in a frame. Reading a pixel back makes the browser finish
# the canvas work that it would otherwise put off.
STOPWATCH = """() => {
  const request = requestAnimationFrame;
  const root = document.querySelector(".wb-panel");
  const context = root.querySelector(".wb-scatter canvas").getContext("2d");
  window.frames_ms = [];
  window.requestAnimationFrame = (job) => request((now) => {
    const [start, before] = [performance.now(), root.dataset.painted];
    job(now);
    if (root.dataset.painted === before) return;
    context.getImageData(0, 0, 1, 1);
    frames_ms.push(performance.now() - start);
  });
}"""


def view_of(scores, sd, **labels):
    cov = sd[:, None, None] ** 2 * np.eye(2)
    variables = {"scores": (("sample", "component"), scores)}
    variables["scores_cov"] = (("sample", "component", "component_"), cov)
    return xr.Dataset(variables, {name: ("sample", label) for name, label in labels.items()})


def task_seconds(tools):
    """CPU time of the page's thread: events, script, style, layout and painting."""
    metrics = tools.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def redraw_milliseconds(browser, count, scale):
    """Drag the opaque cut-off about where nearly every point is drawn, in three classes."""
    random = np.random.default_rng(0)
    group = random.integers(3, size=count)
    scores = np.array([[0, 0], [4, 0], [2, 3]])[group] + random.normal(size=(count, 2))
    view = view_of(scores, 10 ** random.uniform(-2, -0.1, count), group=group)
    (panel,) = open_panels(browser, [wb.panels.scores(view)], width=862, height=700, scale=scale)
    assert "too uncertain" not in panel.root.locator(".wb-census").inner_text()
    panel.page.add_style_tag(content=".wb-scatter { flex: none !important; height: 500px }")
    panel.settle()
    box = panel.root.get_by_role("slider", name="Opaque cut-off").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + 6
    panel.page.evaluate(STOPWATCH)
    tools = panel.page.context.new_cdp_session(panel.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    before = task_seconds(tools)
    panel.drag([(x - 2 * step, y) for step in range(41)])
    spent = task_seconds(tools) - before
    times = panel.page.evaluate("frames_ms")
    panel.page.close()
    return 1000 * spent / len(times), np.median(times)


def stack_color(browser, opacity, count=500):
    """The colour of a stack of points on the screen, and by arithmetic."""
    view = view_of(np.zeros((count, 2)), np.zeros(count))
    (panel,) = open_panels(browser, [wb.panels.scores(view, opacity=opacity)])
    blue = np.array([0, 114, 178])
    return panel.color_at([0.004, 0.006]), blue + (255 - blue) * (1 - opacity) ** count


if __name__ == "__main__":
    with chromium() as browser:
        print(f"Chromium {browser.version}; plot of 600 × 500 CSS pixels; time per redraw")
        for count, target in TARGETS.items():
            for scale in (1, 2):
                cpu, wall = redraw_milliseconds(browser, count, scale)
                aim = f" (target {target})" if target else ""
                print(
                    f"{count:>7,} points at {scale}×: CPU {cpu:.1f} ms{aim}, median wall {wall:.1f}"
                )
        for opacity in (0.01, 0.005, 0.001):
            seen, exact = stack_color(browser, opacity)
            print(f"500 points at opacity {opacity}: {seen}, exactly {exact.round(1)}")
