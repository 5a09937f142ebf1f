import contextlib
import io
import os
import re
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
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

        expect(app.get_by_text("MLPCA is left out").last).to_be_visible()
        app.get_by_label("Estimate by MLPCA").check()
        expect(app.get_by_text("A scan suggests MLPCA")).to_be_visible()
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


@contextlib.contextmanager
def served(folder, *arguments):
    """Run the command, and yield its process and the address that it prints."""
    log = folder / ".log"
    private = {
        f"JUPYTER_{kind}_DIR": str(folder / f".{kind}") for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    private["JUPYTERLAB_WORKSPACES_DIR"] = str(folder / ".workspaces")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [sys.executable, "-m", "workbench", *arguments, "--no-browser", "--port", port]
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        server = subprocess.Popen(command, cwd=folder, env=os.environ | private, **streams)
    try:
        deadline = time.monotonic() + 120
        while not (found := re.search(r"http://\S+token=\w{9,}", log.read_text("utf-8"))):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.1)
        yield server, found.group()
    finally:
        end(server)
        print(log.read_text("utf-8"))  # shown if a test failed


def end(server):
    """Ask a server to stop, then kill whatever is left of it and its kernels."""
    if server.poll() is None:
        family = [parent := psutil.Process(server.pid), *parent.children(recursive=True)]
        server.terminate()
        for process in psutil.wait_procs(family, timeout=10)[1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait(10)


ENDLESS_SNV = """
import time, workbench as wb
from workbench.data.repeats import progress
def endless(ds):
    with progress("snv", 1) as advance:
        while True:
            time.sleep(0.01)
            advance(0)
wb.snv = endless
app = wb.explore(wb.examples.load("wine"))
before = app.result
app
"""


def test_cancel_leaves_the_view_and_the_controls_as_they_were(browser, tmp_path):
    with jupyterlab(browser, tmp_path, width=1600) as lab:
        lab.run(ENDLESS_SNV)
        app = lab.page.locator(".wb-explorer")
        normalise = app.get_by_label("Normalise")
        unchosen = normalise.input_value()
        normalise.select_option(label="SNV")
        app.get_by_role("button", name="Cancel").click()
        expect(normalise).to_have_value(unchosen)
        expect(app).not_to_have_class(re.compile("wb-x-stale"))
        expect(app.locator(".wb-scatter").first).to_be_visible()
        assert lab.evaluate("app.result is before and not app.error")


def test_the_plain_command_opens_the_quick_start(browser, tmp_path):
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    with served(tmp_path, "--allow-root", *offline) as (_, address), new_page(browser) as page:
        page.goto(address)
        expect(page.locator(".jp-Notebook")).to_contain_text("wb.mlpca")
    assert (tmp_path / "workbench-course" / "00-quick-start.ipynb").is_file()


class App:
    """The page of ``workbench app``."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.error, self.pins = page.locator(".wb-x-message"), page.locator(".wb-x-pin")

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()
        expect(self.page.locator(".wb-x-stale")).to_have_count(0)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def upload(self, label, name, content):
        content = content.encode() if isinstance(content, str) else content
        self.field(label).set_input_files({"name": name, "mimeType": "", "buffer": content})

    def download(self, title):
        self.choose("File", title)
        with self.page.expect_download() as download:
            self.press("Download")
        return download.value.path().read_bytes()

    def lasso_the_left(self):
        panel = Driver(self.page, self.page.locator(".wb-panel").first)
        panel.scatter().scroll_into_view_if_needed()
        x, y, width, height = panel.scatter().bounding_box().values()
        corners = np.array([(0.02, 0.03), (0.35, 0.03), (0.35, 0.97), (0.02, 0.97)])
        panel.drag(corners[[1, 2, 3, 0]] * (width, height) + (x, y))

    def kernels(self):
        children = psutil.Process(self.server.pid).children()
        return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="module")
def app(browser, tmp_path_factory):
    """One server and one page for the tests below, which each open their own data."""
    with (
        served(tmp_path_factory.mktemp("app"), "app") as (server, address),
        new_page(browser, width=1300, height=1000) as page,
    ):
        assert re.match(r"http://(127\.0\.0\.1|localhost):", address)
        elsewhere = []
        page.route(
            lambda url: not url.startswith((address.partition("?")[0], "blob:")),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        assert page.goto(address).ok
        page.get_by_label("Upload data").wait_for(state="attached", timeout=120_000)
        yield App(page, server)
    assert not elsewhere


def soil(sd=False):
    rng = np.random.default_rng(0)
    truth = rng.uniform(1, 3, (30, 2)) @ rng.uniform(1, 3, (2, 5))
    cells = 0.02 * truth if sd else rng.normal(truth, 0.02 * truth)
    names = pd.Index([f"plot {n}" for n in range(30)], name="Sample")
    return pd.DataFrame(cells, names, ["Fe", "Cu", "Zn", "Pb", "Mn"]).to_csv()


def test_the_start_page_takes_dropped_files_and_offers_examples(app):
    app.sees("What a file should look like")
    app.upload("Choose files", "one.csv", "Fe,Cu\n1.5,2\n")
    expect(app.error).to_contain_text("only one sample")
    app.press("Dismiss")
    dropped = app.page.evaluate_handle(
        """(files) => {
          const transfer = new DataTransfer();
          for (const [name, text] of files) transfer.items.add(new File([text], name));
          return transfer;
        }""",
        [["soil_unc.csv", soil(sd=True)], ["soil.csv", soil()]],
    )
    app.page.locator(".wb-x-zone").dispatch_event("drop", {"dataTransfer": dropped})
    app.sees("Errors: soil_unc.csv")
    expect(app.page.locator(".wb-x-card")).to_have_count(len(wb.examples.names()))
    app.choose("Example", "Olive Oil")
    app.sees("Sardinia")


def test_the_work_outlives_new_errors_a_broken_file_and_a_reload(app):
    app.upload("Upload data", "soil.csv", soil())
    app.sees("soil.csv as it was read")
    app.press("Done")
    app.lasso_the_left()
    app.press("Exclude selected")
    app.sees("Excluded samples: plot")
    excluded = app.page.locator(".wb-x-excluded").inner_text()
    app.lasso_the_left()
    app.page.get_by_placeholder("Class name").fill("sandy")
    app.press("Name selected")
    app.sees("sandy")
    app.press("Pin view")
    app.sees("1. PCA")

    app.upload("Upload data", "broken.xlsx", b"PK\x03\x04 cut short")
    expect(app.error).to_contain_text("broken.xlsx")
    app.press("Dismiss")
    expect(app.error).to_be_hidden()
    app.upload("Add sd file", "unc.csv", soil(sd=True))
    app.sees("A scan suggests MLPCA of rank 2")
    assert excluded.partition(": ")[2].encode() in app.download("Report (HTML)")
    (kernel,) = app.kernels()
    app.page.reload()
    for text in ("A scan suggests MLPCA of rank 2", excluded, "sandy", "1. PCA"):
        app.sees(text)
    assert not psutil.wait_procs([kernel], timeout=20)[1] and len(app.kernels()) == 1


def test_a_click_in_the_preview_corrects_the_reading(app):
    app.upload("Upload data", "odd.csv", soil() + "plot 30,oops,8.5,7.5,9.5,8.5\n")
    expect(app.error).to_contain_text("“Missing marks”")
    app.press("Treat “oops” as missing")
    app.sees("31 samples × 5 features")
    app.upload("Upload data", "soil.csv", soil())
    app.sees("30 samples × 5 features")
    app.choose("Role of Mn", "Label")
    app.sees("30 samples × 4 features")
    app.press("Undo")
    app.sees("30 samples × 5 features")
    app.press("Transpose")
    app.sees("5 samples × 30 features")


def test_ticks_pins_and_a_result_that_reopens(app):
    app.choose("Example", "Wine")
    app.page.get_by_text("Features: 13 of 13").click()
    app.field("proline").uncheck()
    app.sees("Excluded features: proline")
    app.press("Pin view")
    app.sees("1. Autoscale → PCA")
    app.choose("Method", "Pursuit: clusters")
    app.sees("Held-out samples chose")
    app.press("Pin view")
    expect(app.pins).to_have_count(2)
    app.press("Test significance")
    expect(app.pins.last).to_contain_text(re.compile(r"p [<=] 0\.\d+ \(\d+ held-out splits\)"))
    expect(app.pins.last).to_be_in_viewport()
    app.press("Remove")
    expect(app.pins).to_have_count(1)
    expect(app.pins).to_contain_text("Pursuit")
    app.choose("Method", "PCA")
    app.choose("Scale", "Pareto")
    app.choose("Features by", "cultivar")
    app.sees("Fold change")
    result = app.download("Result (NetCDF)")
    app.choose("Example", "Olive Oil")
    app.sees("Sardinia")
    app.upload("Upload data", "result.nc", result)
    app.sees("178 samples × 12 features")
    expect(app.field("Scale").locator("option:checked")).to_have_text("Pareto")
    app.sees("Fold change")


def test_a_calibration_takes_new_samples(app):
    app.upload("Upload data", "soil.csv", soil())
    app.sees("30 samples × 5 features")
    app.choose("Role of Mn", "Label")
    app.sees("30 samples × 4 features")
    app.choose("Method", "PLS")
    app.sees("Chosen by cross-validation")
    app.upload("Upload new samples", "new.csv", soil().replace("plot", "field"))
    table = io.BytesIO(app.download("New predictions (Excel)"))
    found = pd.read_excel(table, engine="openpyxl")
    np.testing.assert_allclose(found["predicted, Mn"], found["Mn"], rtol=0.1)


def test_a_folder_of_spectra_is_one_table(app, tmp_path):
    for number, peak in enumerate(np.random.default_rng(0).uniform(1, 2, (6, 12))):
        spectrum = pd.DataFrame({"Wavelength (nm)": range(400, 520, 10), "Absorbance": peak})
        spectrum.to_csv(tmp_path / f"scan{number}.csv", index=False)
    (tmp_path / "README.txt").write_text("Notes", encoding="utf-8")
    app.field("Choose a folder").set_input_files(tmp_path)
    app.sees("6 samples × 12 features")


def test_a_file_too_large_for_one_message(app, tmp_path):
    values = np.random.default_rng(0).normal(size=(5000, 90))
    np.savetxt(tmp_path / "large.csv", values, delimiter=",")
    assert (tmp_path / "large.csv").stat().st_size > 11e6
    app.field("Upload data").set_input_files(tmp_path / "large.csv")
    app.sees("5,000 samples × 90 features")


def test_the_page_says_when_python_is_gone(app):
    app.choose("Example", "Wine")
    app.sees("178 samples × 13 features")
    expect(app.page.locator(".wb-x-gone")).to_be_hidden()
    end(app.server)
    app.choose("Scale", "Range")
    expect(app.page.locator(".wb-x-gone")).to_contain_text("Python is not answering")
