import contextlib
import os
import re
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from browser_support import Driver, browser, jupyterlab, new_page
from playwright.sync_api import expect

import workbench as wb

__all__ = ["browser"]
expect.set_options(timeout=60_000)


def semicolon_file(path):
    """Olive oils as a European spreadsheet saves them, with an error column for each acid."""
    oil = wb.examples.load("olive_oil").isel(sample=slice(None, None, 5))
    table = oil["value"].to_pandas()
    for acid in list(table):
        table[f"{acid} Error"] = 0.02 + 0.02 * table[acid]
    table.insert(0, "region", oil["region"].values)
    table.to_csv(path, sep=";", decimal=",", index=False)
    return path


def test_a_whole_analysis_in_jupyterlab(browser, tmp_path):
    with jupyterlab(
        browser, tmp_path, width=1600, permissions=["clipboard-read", "clipboard-write"]
    ) as lab:
        lab.run("import workbench as wb\napp = wb.explore()\napp")
        app = lab.page.locator(".wb-explorer")
        app.get_by_label("Upload data").set_input_files(semicolon_file(tmp_path / "oil.csv"))
        expect(app.get_by_text("115 samples × 8 features")).to_be_visible()
        expect(app.locator(".wb-scatter")).to_have_count(3)

        app.get_by_label("Rank", exact=True).fill("5")
        app.get_by_label("Rank", exact=True).press("Tab")
        lab.wait_until("app.recipe.rank == 5 and not app.error")
        scores = np.array(lab.evaluate("app.result['scores'].values.tolist()"))
        expect(app).not_to_have_class(re.compile("wb-x-stale"))
        lab.page.wait_for_timeout(500)  # for the new panel to take the old one's place
        panel = Driver(lab.page, app.locator(".wb-panel").first)
        order = np.sort(scores[:, 0])
        widest = np.argmax(np.diff(order[-30:-5]))
        left, right = order[-30:][widest : widest + 2].mean(), order[-1] + 0.02 * np.ptp(order)
        low, high = np.quantile(scores[:, 1], [0, 1]) + 0.02 * np.ptp(scores[:, 1]) * np.array(
            [-1, 1]
        )
        panel.lasso([(left, low), (right, low), (right, high), (left, high)])
        lab.wait_until("app.panel.selection")
        lassoed = lab.evaluate("app.panel.selection")
        assert sorted(lassoed) == np.flatnonzero(scores[:, 0] > left).tolist()
        app.get_by_role("button", name="Exclude selected").click()
        lab.wait_until(f"app.result.sizes['sample'] == {115 - len(lassoed)}")

        app.get_by_role("button", name="Pin view").click()
        lab.wait_until("app.pinned")
        app.get_by_label("Method").select_option(value="Pursuit: clusters")
        lab.wait_until("'kurtosis' in app.result")
        expect(app.locator(".wb-scatter")).to_have_count(4)
        with lab.page.expect_download() as download:
            app.get_by_role("button", name="Download").click()
        assert "projection_pursuit" in download.value.path().read_text("utf-8")

        app.get_by_role("button", name="Copy as code").click()
        expect(app.locator(".wb-x-code")).to_contain_text("wb.projection_pursuit")
        code = lab.page.evaluate("navigator.clipboard.readText()")
        shown = lab.evaluate("app.result['scores'].values.tolist()")
    assert "rank=5" in code
    check = (
        f"{code}\nimport numpy\nnumpy.testing.assert_allclose(view['scores'], {shown}, rtol=1e-12)"
    )
    subprocess.run([sys.executable, "-c", check], cwd=tmp_path, check=True, timeout=120)


@pytest.fixture
def served(tmp_path):
    """``served(*arguments)`` starts the command, and returns the address that it prints."""
    servers, log = [], tmp_path / ".log"
    private = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / f".{kind}") for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    private["JUPYTERLAB_WORKSPACES_DIR"] = str(tmp_path / ".workspaces")

    def start(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        command = [sys.executable, "-m", "workbench", *arguments, "--no-browser", "--port", port]
        with log.open("wb") as output:
            options = {
                "cwd": tmp_path,
                "env": os.environ | private,
                "stdin": subprocess.DEVNULL,
                "stdout": output,
                "stderr": output,
            }
            servers.append(subprocess.Popen(command, **options))
        deadline = time.monotonic() + 120
        while not (found := re.search(r"http://\S+token=\w{9,}", log.read_text("utf-8"))):
            assert servers[0].poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.1)
        return found.group()

    yield start
    for server in servers:
        end(server)
    print(log.read_text("utf-8"))  # shown if the test failed


def end(server):
    """Ask a server to stop, then kill whatever is left of it and its kernels."""
    if server.poll() is None:
        family = [parent := psutil.Process(server.pid), *parent.children(recursive=True)]
        server.terminate()
        for process in psutil.wait_procs(family, timeout=10)[1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait(10)


def test_the_app_under_voila_takes_a_file_too_large_for_one_message(browser, served, tmp_path):
    address = served("app")
    assert re.match(r"http://(127\.0\.0\.1|localhost):", address)
    np.savetxt(
        tmp_path / "large.csv", np.random.default_rng(0).normal(size=(5000, 90)), delimiter=","
    )
    assert (tmp_path / "large.csv").stat().st_size > 11e6
    with new_page(browser, width=1300) as page:
        elsewhere = []
        page.route(
            lambda url: not url.startswith((address.partition("?")[0], "blob:")),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        assert page.goto(address).ok
        page.get_by_label("Example").select_option(value="Olive Oil", timeout=120_000)
        expect(page.locator(".wb-panel[data-painted]")).to_contain_text("Sardinia")
        page.get_by_role("button", name="Errors").click()
        expect(page.locator(".wb-x-error")).to_contain_text("uncertainties")
        expect(page.locator(".widget-toggle-button.mod-active")).to_contain_text("Scores")
        page.get_by_label("Upload data").set_input_files(tmp_path / "large.csv")
        expect(page.get_by_text("5,000 samples × 90 features")).to_be_visible()
    assert not elsewhere


def test_the_plain_command_opens_the_quick_start(browser, served, tmp_path):
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    address = served("--allow-root", *offline)
    with new_page(browser) as page:
        page.goto(address)
        expect(page.locator(".jp-Notebook")).to_contain_text("wb.mlpca")
    assert (tmp_path / "workbench-course" / "00-quick-start.ipynb").is_file()
