import base64
import hashlib
import html
import re

import numpy as np
import pandas as pd
import pytest
from browser_support import Driver, browser, new_page
from view_support import HOSTILE, grid_view

import workbench as wb
from workbench.app.report.document import report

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


def detached(path):
    """Save a report's attachments beside it, and return their names."""
    files = re.findall(r'download="(.*?)" href="[^,]*,(.*?)"', path.read_text("utf-8"))
    for name, content in files:
        path.with_name(name).write_bytes(base64.b64decode(content))
    return [name for name, _ in files]


def reopened(panel):
    """Write a report in the working folder, and return the panel that its code opens."""
    path = report(panel, "r.html")
    detached(path)
    (code,) = code_in(path)
    exec(code.replace("\nwb.panels.", "\npanel = wb.panels."), names := {})
    return names["panel"]


def test_st_louis_is_small_live_and_offline(browser, air, tmp_path):
    path = wb.report(air, tmp_path / "air.html")
    assert path.stat().st_size < 1_000_000
    with opened(browser, path, color_scheme="dark") as page:
        driver = Driver(page, page.locator(".wb-panel"))
        driver.drag_cutoff("Transparent", 20)
        driver.lasso([(-0.2, -0.1), (0.2, -0.1), (0.2, 0.2), (-0.2, 0.2)])
        assert len(driver.get("selection")) > 40
        assert page.locator("[data-series='80']").is_visible()
        assert "color-scheme: dark" in driver.root.get_attribute("style")
        text = page.locator("body").inner_text()
        assert all(fact in text for fact in ("file contains", "rank 7", "χ² 2138", "norm length"))
        folded = ("SHA-256", "import workbench", np.__version__)
        assert not any(fact in text for fact in folded)
        for summary in page.locator(":is(main, footer) > details > summary").all():
            summary.click()
        text = page.locator("body").inner_text()
        assert all(fact in text for fact in folded)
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
        assert page.locator("img:not(.still > *)").count() == 0 and not page.errors


def test_the_code_and_attached_files_reproduce_each_view(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    first, second = (wb.dataset(random.normal(size=(9, 4)), sd=0.1) for _ in range(2))
    views = [wb.pca(wb.scale(first).isel(sample=[0, 2, 3, 7])), wb.pca(second), wb.pca(first)]
    monkeypatch.chdir(tmp_path)
    path = report(views, "r.html")
    text = path.read_text("utf-8")
    assert detached(path) == ["source.nc", "source-2.nc"]
    for view, code in zip(views, code_in(path), strict=True):
        exec(code, names := {})
        np.testing.assert_allclose(names["view"]["scores"], view["scores"])
    assert "Keep 4 of 9 samples." in text and "every sample that a step used" in text
    assert (
        hashlib.sha256(first.value.values.tobytes() + first.value_sd.values.tobytes()).hexdigest()
        in text
    )


def test_the_code_makes_the_labels_that_the_panel_shows(air, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    count = air.sizes["sample"]
    view = air.assign_coords(shift=("sample", np.arange(count) % 2))
    panel = wb.panels.scores(view, color="shift", quality=np.linspace(1, 2, count))
    again = reopened(panel)
    assert again.settings == panel.settings and again.dataset["shift"].equals(view["shift"])
    np.testing.assert_allclose(again.transparency, panel.transparency)


def test_the_code_makes_a_comparison(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (np.random.default_rng(seed).normal(size=(9, 4)) for seed in (0, 1))
    views = {
        HOSTILE: wb.pca(wb.dataset(first)),
        'load("source.nc")': wb.pca(wb.dataset(second).isel(sample=slice(2, None))),
        "Scaled": wb.pca(wb.scale(wb.dataset(first))),
    }
    panel = wb.panels.compare(views, match=True, selection=[3], quality=np.arange(1.0, 10))
    again = reopened(panel)
    assert again.settings == panel.settings and list(again.views) == list(views)
    for name, view in views.items():
        np.testing.assert_allclose(again.views[name]["scores"], view["scores"])


def test_a_label_that_was_dropped_or_replaced_is_nowhere_in_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"Patient{number}" for number in range(6)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 3)), names)
    view = wb.pca(wb.dataset(table, who=names, ward=names))
    view = view.drop_vars("who").assign_coords(sample=list("abcdef"), ward=("sample", [1, 2] * 3))
    assert reopened(wb.panels.scores(view)).dataset.drop_attrs().equals(view.drop_attrs())
    assert "Patient" not in (tmp_path / "r.html").read_text("utf-8")
    source = wb.load("source.nc")
    assert "Patient" not in repr((tmp_path / "source.nc").read_bytes())
    assert source["sample"].values.tolist() == list("abcdef") and "who" not in source


def test_a_result_is_accounted_for_once_with_what_reading_made_of_it(tmp_path):
    data = wb.read(b"id,Fe,Cu,Zn\na,1.5,<2,3\nb,2.5,5,1\nc,4.5,3,2\nd,3.5,4,7\n")
    view = wb.pca(data)
    panels = [view, wb.panels.compare([view, wb.pca(wb.scale(data))])]
    text = report(panels, tmp_path / "r.html").read_text("utf-8")
    assert text.count("Cells below a detection limit, set to half of it: 1.") == 2
    assert re.search("<h3>“View 1” and “[^”]+” in “View 2”</h3>", text)


def test_samples_that_were_excluded_before_the_first_step_are_accounted_for(tmp_path):
    view = wb.pca(wb.examples.load("wine").drop_isel(sample=[3, 9]))
    assert "Keep 176 of 178 samples." in report(view, tmp_path / "r.html").read_text("utf-8")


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
