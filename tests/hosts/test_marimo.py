"""The example of docs/reference/hosts.md, and every other panel, in a running marimo notebook."""

import os
import re
import secrets
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from browser_support import Driver, browser, new_page
from playwright.sync_api import expect

__all__ = ["browser"]
pytest.importorskip("marimo")

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "hosts.md"
OTHERS = """
_wine = wb.scale(wb.examples.load("wine"), "auto")
_noisy = wb.simulate.triangle(n_features=1000)
large = wb.panels.scores(wb.pca(_noisy), selection=_noisy.sample[:3])  # it asks for its profiles
mo.vstack([
    large,
    wb.panels.errors(wb.simulate.triangle()),
    wb.panels.compare({"PCA": wb.pca(_wine), "ICA": wb.ica(_wine, 2)}),
    wb.panels.components(wb.ica(_wine, 2)),
    wb.panels.ridge(wb.ridge_trace(_wine, gammas=[0, 1])),
    wb.panels.predictions(wb.plsda(_wine, "cultivar")),
    wb.panels.oblique(),
])
"""


@contextmanager
def marimo(cells, folder):
    """Serve a notebook on loopback, and yield its address."""
    bodies = [f"@app.cell\ndef _():\n{textwrap.indent(cell, '    ')}\n" for cell in cells]
    source = "import marimo\napp = marimo.App()\n" + "".join(bodies)
    (folder / "notebook.py").write_text(source, "utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    command = [sys.executable, "-m", "marimo", "run", "notebook.py", "--headless"]
    command += ["--host=127.0.0.1", f"--port={port}", "--token", f"--token-password={token}"]
    private = {f"XDG_{kind}_HOME": str(folder) for kind in ("CONFIG", "CACHE", "STATE")}
    environment = os.environ | private | {"MARIMO_SERVER_SKIP_UPDATE_CHECK": "1"}
    server = subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/?access_token={token}"
    finally:
        server.kill()
        server.wait()


def test_every_panel_is_drawn_and_a_lasso_reruns_a_cell(browser, tmp_path):
    section = PAGE.read_text("utf-8").split("## marimo")[1].split("\n## ")[0]
    example = re.findall(r"^```py\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
    with marimo([*example, OTHERS], tmp_path) as address, new_page(browser, width=1200) as page:
        page.goto(address)
        panels = page.locator(".wb-panel[data-painted]")
        expect(panels).to_have_count(8, timeout=120_000)
        expect(page.get_by_text("0 wines are selected")).to_be_visible(timeout=60_000)
        first = Driver(page, panels.first)
        (left, right), (bottom, top) = first.camera()["limits"]
        corners = first.pixels([(left, bottom), (right, top)])
        (x0, y0), (x1, y1) = corners[0] + (2, -2), corners[1] + (-2, 2)
        first.drag([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
        expect(page.get_by_text("178 wines are selected")).to_be_visible(timeout=60_000)
        panels.nth(1).locator("[data-series='3']").wait_for(state="attached")
        assert not page.errors
