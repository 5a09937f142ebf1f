"""Drive panels in a real browser: in a page of their own, or in JupyterLab.

A test module takes the fixtures from ``tests/panels/conftest.py``, or imports them from here:
``show(panel)`` gives a ``Driver``, and ``lab`` a running notebook.
"""

import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from workbench.panels import page as pages

DARK = "--jp-layout-color0: #111; --jp-ui-font-color1: rgba(255, 255, 255, .87); background: #111"
SETTLED = """async (root) => {
  const frame = () => new Promise(requestAnimationFrame);
  for (let calm = 0; calm < 2; calm = "busy" in root.dataset ? 0 : calm + 1) await frame();
}"""


class Driver:
    """One panel on a page. ``get`` and ``set`` work in a stand-alone page only."""

    def __init__(self, page, root):
        self.page, self.root = page, root
        root.and_(page.locator("[data-painted]")).wait_for()
        self.settle()

    def settle(self):
        """Wait until everything that is due has been drawn."""
        self.root.evaluate(SETTLED)

    def get(self, name):
        return self.root.evaluate("(root, name) => root.parentNode.model.get(name)", name)

    def set(self, **settings):
        """Set traits in their JSON form: samples and components are positions."""
        for change in settings.items():
            self.root.evaluate("(root, change) => root.parentNode.model.set(...change)", change)
        self.settle()

    def choose(self, label, option):
        menu = self.root.get_by_label(label, exact=True)
        menu.evaluate("(menu) => menu.closest('details')?.setAttribute('open', '')")
        menu.select_option(label=option)
        self.settle()

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def scatter(self, which=0):
        return self.root.locator(".wb-scatter").nth(which)

    def camera(self, which=0):
        return json.loads(self.scatter(which).get_attribute("data-camera"))

    def pixels(self, scores, which=0):
        """Where scores (..., d) are on the page."""
        self.scatter(which).scroll_into_view_if_needed()
        camera, box = self.camera(which), self.scatter(which).bounding_box()
        centred = np.asarray(scores, dtype=float) - camera["middle"]
        inside = centred @ np.transpose([camera["across"], camera["down"]]) + camera["origin"]
        return inside + np.array([box["x"], box["y"]])

    def hover(self, scores, which=0):
        self.page.mouse.move(*self.pixels(scores, which))
        self.settle()

    def click(self, scores, which=0):
        self.page.mouse.click(*self.pixels(scores, which))
        self.settle()

    def drag(self, path):
        """Drag through pixels of the page."""
        self.page.mouse.move(*path[0])
        self.page.mouse.down()
        for point in path[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()
        self.settle()

    def lasso(self, corners, which=0):
        """Draw a lasso through corners given in the scores' units."""
        self.drag(self.pixels(corners, which))

    def touch(self, *paths):
        """Move a finger along each path of pixels, in a page opened with ``has_touch=True``."""
        session = self.page.context.new_cdp_session(self.page)
        for step, places in enumerate([*zip(*paths, strict=True), ()]):
            kind = "touchEnd" if not places else "touchMove" if step else "touchStart"
            fingers = [{"x": x, "y": y, "id": at} for at, (x, y) in enumerate(places)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        self.settle()

    def drag_cutoff(self, name, pixels):
        """Drag the "Opaque" or the "Transparent" cut-off to the right."""
        handle = self.root.get_by_role("slider", name=f"{name} cut-off")
        handle.scroll_into_view_if_needed()
        box = handle.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + 6
        self.drag([(x, y), (x + pixels / 2, y), (x + pixels, y)])

    def color_at(self, scores, which=0):
        """The red, green and blue that the screen shows at some scores."""
        x, y = np.floor(self.pixels(scores, which))
        shot = self.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
        return np.array(Image.open(io.BytesIO(shot)).convert("RGB").getpixel((0, 0)))

    def screenshot(self, path):
        self.settle()
        self.root.screenshot(path=path)


@contextmanager
def chromium():
    """The Chromium on PATH, or Playwright's own; None if there is neither."""
    with sync_playwright() as playwright:
        names = (
            "chromium",
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        )
        path = next(filter(None, map(shutil.which, names)), None)
        yield path and playwright.chromium.launch(executable_path=path)


def new_page(browser, *, width=900, height=900, scale=1, **options):
    """A page whose ``errors`` collects uncaught exceptions and console errors."""
    viewport = {"width": width, "height": height}
    page = browser.new_page(viewport=viewport, device_scale_factor=scale, **options)
    page.errors = errors = []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    return page


def open_panels(browser, panels, *, dark=False, style="", **options):
    """Show panels in a page with no kernel, and return a driver for each."""
    page = new_page(browser, **options)
    page.set_content(
        f"<!doctype html><style>{pages.stylesheet(panels)}{style}</style>"
        f'<body style="{DARK if dark else ""}">{"".join(map(pages.mount_point, panels))}'
        f'<script type="module">{pages.script(panels)}; window.modules = modules;</script>'
    )
    assert not page.errors, page.errors
    return [Driver(page, page.locator(".wb-panel").nth(i)) for i in range(len(panels))]


class Lab:
    """A notebook that is open in JupyterLab."""

    def __init__(self, page):
        self.page = page
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'",
            timeout=120_000,
        )
        page.locator("#jupyterlab-splash").wait_for(state="detached")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async (call) => { await jupyterapp.commands.execute(...call); }", [name, arguments]
        )

    def run(self, code):
        """Run code in a new cell at the end of the notebook."""
        self.page.evaluate(
            """(source) => {
              const notebook = jupyterapp.shell.currentWidget.content;
              const cells = notebook.model.sharedModel;
              cells.addCell({ cell_type: "code", source, metadata: { trusted: true } });
              notebook.deselectAll();
              notebook.activeCellIndex = notebook.widgets.length - 1;
            }""",
            code,
        )
        self.command("notebook:run-cell")
        failures = self.page.locator("[data-mime-type='application/vnd.jupyter.error']")
        assert not failures.count(), failures.all_inner_texts()

    def show(self, code):
        """Run a cell that displays one panel, and return its driver."""
        self.run(code)
        panel = self.page.locator(".jp-Cell.jp-mod-active .wb-panel")
        panel.wait_for(timeout=60_000)
        panel.scroll_into_view_if_needed()
        return Driver(self.page, self.page.locator(".wb-panel").nth(self._panels() - 1))

    def _panels(self):
        return self.page.locator(".wb-panel").count()

    def evaluate(self, expression):
        """The value of a Python expression in the kernel, by way of JSON."""
        reply = self.page.evaluate(
            """async (value) => {
              const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
              const request = { code: "", silent: true, user_expressions: { value } };
              return (await kernel.requestExecute(request).done).content.user_expressions.value;
            }""",
            f"__import__('json').dumps({expression}, default=str).encode().hex()",
        )
        assert reply["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def wait_until(self, expression, seconds=20):
        """Wait for a Python expression to be true: the browser's changes take a moment."""
        deadline = time.monotonic() + seconds
        while not self.evaluate(f"bool({expression})"):
            assert time.monotonic() < deadline, f"never became true: {expression}"
            time.sleep(0.05)


@contextmanager
def jupyterlab(browser, folder, **options):
    """Start JupyterLab on loopback in a folder, with an empty notebook open."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    nbformat.write(notebook, folder / "test.ipynb")
    private = ("JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTER_RUNTIME", "JUPYTERLAB_SETTINGS")
    places = {f"{name}_DIR": folder / f".{name}" for name in (*private, "JUPYTERLAB_WORKSPACES")}
    environment = os.environ | {name: str(path) for name, path in places.items()}
    environment |= {"JUPYTER_TOKEN": secrets.token_hex(), "IPYTHONDIR": str(folder / ".ipython")}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LabApp.extension_manager=readonly"]
    news = places["JUPYTERLAB_SETTINGS_DIR"] / "@jupyterlab" / "apputils-extension"
    news.mkdir(parents=True)  # or a question about news pops up over the notebook
    (news / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}', "utf-8")
    log = folder / ".log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while not list(places["JUPYTER_RUNTIME_DIR"].glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.1)
        (details,) = places["JUPYTER_RUNTIME_DIR"].glob("jpserver-*.json")
        address = json.loads(details.read_text("utf-8"))
        with new_page(browser, **{"width": 1300, "height": 1100} | options) as page:
            page.goto(f"{address['url']}lab/tree/test.ipynb?token={address['token']}")
            yield Lab(page)
    finally:
        server.terminate()
        try:
            server.wait(30)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def browser():
    """One for each module, so that Playwright's event loop never outlives its tests."""
    with chromium() as launched:
        if not launched:
            reason = "no Chromium was found; `playwright install chromium` fetches one"
            (pytest.fail if os.environ.get("WORKBENCH_REQUIRE_BROWSER") else pytest.skip)(reason)
        yield launched


@pytest.fixture
def show(browser):
    """``show(panel, dark=, width=, scale=)`` opens a page; any error in it fails the test."""
    opened = []

    def show_panel(panel, **options):
        (driver,) = open_panels(browser, [panel], **options)
        opened.append(driver.page)
        return driver

    yield show_panel
    for page in opened:
        page.close()
    assert not [error for page in opened for error in page.errors]


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with jupyterlab(browser, tmp_path_factory.mktemp("lab")) as notebook:
        yield notebook
