import base64
import hashlib
import html
import re

import numpy as np
import pytest
from browser_support import Driver, browser, new_page
from view_support import HOSTILE, grid_view

import workbench as wb
from workbench.app.report import report

__all__ = ["browser"]


@pytest.fixture(scope="module")
def air():
    data = wb.examples.load("st_louis")
    return data.pipe(wb.mlpca, rank=7, starts=2).pipe(wb.normalize).pipe(wb.pca, weighted=True)


def opened(browser, path, **options):
    page = new_page(browser, offline=True, **options)
    page.requests = requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    return page


def code_in(path):
    blocks = re.findall(r"<pre[^>]*><code>(.*?)</code>", path.read_text("utf-8"), re.DOTALL)
    return [html.unescape(block) for block in blocks]


def test_st_louis_is_small_live_and_offline(browser, air, tmp_path):
    path = wb.report(air, tmp_path / "air.html")
    assert path.stat().st_size < 1_000_000
    with opened(browser, path, color_scheme="dark") as page:
        driver = Driver(page, page.locator(".wb-panel"))
        driver.drag_cutoff("Transparent", 20)
        driver.lasso([(-0.2, -0.1), (0.2, -0.1), (0.2, 0.2), (-0.2, 0.2)])
        assert len(driver.get("selection")) > 40
        assert page.locator("[data-series='40']").is_visible()
        assert "color-scheme: dark" in driver.root.get_attribute("style")
        text = page.locator("body").inner_text()
        for fact in ("contains the data", "rank 7", "χ² 2138.4", "norm length", np.__version__):
            assert fact in text
        assert re.search(r"SHA-256.*\s+[0-9a-f]{64}", text)
        assert not page.errors and page.requests == [path.as_uri()]


def test_hostile_text_stays_text(browser, tmp_path):
    values = np.random.default_rng(0).normal(size=(6, 3))
    data = wb.dataset(values, features=[HOSTILE, "<!--<script>", "c"], kind=[HOSTILE, "b"] * 3)
    panel = wb.panels.scores(wb.pca(data), hidden={"kind": [HOSTILE]})
    path = report(
        {HOSTILE: panel, "Other": grid_view()}, tmp_path / "r.html", title=HOSTILE, notes=HOSTILE
    )
    with opened(browser, path) as page:
        page.locator(".wb-panel[data-painted]").nth(1).wait_for()
        for part in ("h1", "h2", ".prose", ".wb-legend", "pre"):
            assert HOSTILE in page.locator(part).first.text_content()
        assert page.title() == HOSTILE
        assert page.locator("img").count() == 0 and not page.errors


def test_the_code_and_attached_files_reproduce_each_view(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    first, second = (wb.dataset(random.normal(size=(9, 4)), sd=0.1) for _ in range(2))
    views = [wb.pca(wb.scale(first).isel(sample=[0, 2, 3, 7])), wb.pca(second), wb.pca(first)]
    monkeypatch.chdir(tmp_path)
    path = report(views, "r.html")
    text = path.read_text("utf-8")
    files = re.findall(r'download="(.*?)" href="[^,]*,(.*?)"', text)
    assert len(files) == 2
    for name, content in files:
        (tmp_path / name).write_bytes(base64.b64decode(content))
    for view, code in zip(views, code_in(path), strict=True):
        exec(code, names := {})
        np.testing.assert_allclose(names["view"]["scores"], view["scores"])
    assert "Keep 4 of 9 samples." in text and "The whole input is attached" in text
    assert (
        hashlib.sha256(first.value.values.tobytes() + first.value_sd.values.tobytes()).hexdigest()
        in text
    )


def test_the_code_names_a_label_that_it_cannot_make(air, tmp_path):
    view = air.assign_coords(shift=("sample", np.arange(air.sizes["sample"]) % 2))
    (code,) = code_in(report(wb.panels.scores(view, color="shift"), tmp_path / "r.html"))
    assert "# The label 'shift' came from outside" in code
    (code,) = code_in(report(air, tmp_path / "r.html"))
    assert "#" not in code


def test_profiles_can_be_left_out(browser, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 5))
    panel = wb.panels.scores(wb.pca(wb.dataset(values)))
    encoded = base64.b64encode(values.astype(np.float32).tobytes()).decode()
    path = report(panel, tmp_path / "r.html", profiles=False)
    text = path.read_text("utf-8")
    assert encoded not in text and "download=" not in text and "are left out" in text
    assert encoded in report(panel, tmp_path / "whole.html").read_text("utf-8")
    with opened(browser, path) as page:
        page.locator("[data-message*='not in this page']").wait_for()
        assert not page.errors


def test_warnings_are_reported(tmp_path):
    values = np.random.default_rng(0).normal(size=(12, 5))
    with pytest.warns(UserWarning) as caught:
        view = wb.factor_analysis(wb.dataset(values), n_components=3)
    text = html.unescape(report(view, tmp_path / "r.html").read_text("utf-8"))
    assert str(caught[0].message) in text


@pytest.mark.parametrize(
    ("views", "name", "message"),
    [
        ([], "r.html", "at least one"),
        ("r.html", "r.html", "not this str"),
        (grid_view().drop_vars("scores"), "r.html", r"wb\.pca"),
        (grid_view(), "data.csv", r'end in "\.html"'),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, views, name, message):
    (tmp_path / name).write_text("old", encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        report(views, tmp_path / name)
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ["old"]
