"""What a reader who was only sent the report gets from it, on screen and on paper."""

import base64
import html
import io
import re

import numpy as np
import pytest
from browser_support import Driver, browser, new_page
from PIL import Image
from view_support import HOSTILE

import workbench as wb

__all__ = ["browser"]

KINDS = np.repeat(["oak", HOSTILE], 15)


@pytest.fixture(scope="module")
def mixtures():
    """Two far groups of mixtures of two parts, of which the first is the ``dose``."""
    random = np.random.default_rng(0)
    amounts = random.normal(np.repeat([[1, 6], [6, 1]], 15, axis=0), 0.2)
    values = random.normal(amounts @ [[3, 2, 1, 0.1, 1], [0.1, 1, 2, 3, 1]], 0.02)
    names = ["Fe", "Cu", "Zn", "Pb", "Ni"]
    return wb.dataset(values, sd=0.02, features=names, kind=KINDS, dose=amounts[:, 0])


@pytest.fixture
def written(tmp_path):
    """Write a report, and return its body without the panels' code."""

    def write(views, **options):
        text = wb.report(views, tmp_path / "r.html", **options).read_text("utf-8")
        return text.partition("<body>")[2].partition('<script type="module">')[0]

    return write


def openings(page):
    return [html.unescape(text) for text in re.findall(r'class="opening">(.*?)</p>', page)]


def banner(page):
    return "".join(re.findall(r"This file contains</b> (.*?)\.", page))


def pictures(page):
    return re.findall(r'image/png;base64,(.*?)"', page)


@pytest.mark.parametrize(
    ("analyse", "panel", "words", "table"),
    [
        (wb.cluster, "scores", "finds 2 separate clusters", "Stability"),
        (lambda ds: wb.rank_features(ds, "kind"), None, "groups of “kind” is in", "Fold change"),
        (lambda ds: wb.mcr(ds, 2, starts=1), "components", "as well as their errors", "Signal (%)"),
        (lambda ds: wb.pls(ds, "dose", 2), "predictions", "held-out sample (RMSECV)", "RMSEC"),
        (lambda ds: wb.pcr(ds, "dose", 2), "predictions", "sample's dose", "RMSECV"),
        (lambda ds: wb.plsda(ds, "kind", 1), "predictions", "puts 100% of", "Predicted oak"),
        (lambda ds: wb.simca(ds, "kind", 1), "predictions", "would give 50%", "Predicted oak"),
        (lambda ds: wb.ica(ds, 2), "components", "2 components found in 30", "Kurtosis"),
        (
            lambda ds: wb.predict(wb.pls(ds, "dose", 2), ds.drop_vars("dose")),
            "predictions",
            "the dose that the model predicts",
            "dose, from",
        ),
    ],
)
def test_each_result_gets_its_panel_verdict_and_table(
    written, mixtures, analyse, panel, words, table
):
    page = written(analyse(mixtures))
    (opening,) = openings(page)
    assert words in opening and 2 <= len(re.findall(r"\.( |$)", opening)) <= 3
    assert re.findall(r'data-panel="(\w+)"', page) == [panel] * bool(panel)
    assert f"<th>{table}</th>" in page and pictures(page) and HOSTILE not in page
    prose = re.sub(r"<(script|pre|code)\b.*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    assert not re.findall(r"\w+_\w+|`", prose)


def test_the_opening_counts_the_faint_points_as_they_are_drawn(written):
    view = wb.mlpca(wb.simulate.triangle(n_samples=90), 2)
    tau = wb.transparency(view).values
    faint, gone = ((tau > 0.02) & (tau <= 0.98)).sum(), (tau > 0.98).sum()
    views = [view, wb.panels.scores(view, fade=False), wb.pca(wb.dataset(view["value"].values))]
    faded, plain, unknown = openings(written(views))
    assert f"{faint} are faint and {gone} are too faint to see" in faded
    assert "Fading is off" in plain and "errors are not known" in unknown


def test_the_title_notes_and_sentences_come_first_and_figures_are_kept(written, mixtures):
    view = wb.pca(mixtures)
    views = {"Scores": view, "Loadings": wb.plot.loadings(view)}
    page = written(views, title="Oaks", notes={"Question": "Why?", "Conclusion": "Lead."})
    order = ("Oaks", "Question", "Why?", "Lead.", "Each point", "contains", "data-panel", "<pre")
    places = [page.index(part) for part in order]
    assert places == sorted(places) and '<img alt="Loadings"' in page


def test_the_banner_lists_only_what_the_file_holds(written, mixtures):
    named = mixtures.assign_coords(sample=[f"tree {n}" for n in range(30)])
    everything = "the samples’ names, their labels, the results and measured values"
    assert banner(written(wb.pca(named))) == everything
    bare = wb.pca(mixtures).drop_vars(["kind", "dose"])
    assert banner(written(bare, profiles=False)) == "the results"
    assert not banner(written([wb.panels.oblique(), wb.panels.errors(named)], profiles=False))


def test_no_picture_or_profile_holds_measurements_that_were_left_out(written, mixtures):
    view = wb.mlpca(mixtures, 2)
    picked = wb.panels.components(view, selection=[3])
    without = pictures(written(picked, profiles=False))
    assert without == pictures(written(wb.panels.components(view)))
    assert len(pictures(written(picked))) == len(without) + 1
    assert not pictures(written(wb.panels.errors(mixtures), profiles=False))
    whole, bare = written(view), written(view, profiles=False)
    for measured_or_estimated in (mixtures, view):
        cells = measured_or_estimated["value"].values.astype(np.float32)
        encoded = base64.b64encode(cells.tobytes()).decode()
        assert encoded in whole and encoded not in bare


def test_selected_samples_keep_their_spectra_when_not_all_fit(
    browser, mixtures, tmp_path, monkeypatch
):
    monkeypatch.setattr("workbench.panels.payload.MOST_EMBEDDED_PROFILE_BYTES", 500)
    monkeypatch.setattr("workbench.app.report.document.MOST_ATTACHED_BYTES", 0)
    view = wb.pca(mixtures)
    views = [make(view, selection=[20, 4]) for make in (wb.panels.scores, wb.panels.components)]
    path = wb.report(views, tmp_path / "r.html")
    assert banner(path.read_text("utf-8")).endswith("values of the selected samples")
    with new_page(browser) as page:
        page.goto(path.as_uri())
        for root in page.locator(".wb-panel").all():
            driver = Driver(page, root)
            kept = root.evaluate("root => root.parentNode.model.get('data').profiles.value.view")
            spectra = np.frombuffer(bytes(kept if isinstance(kept, list) else kept.values()), "f4")
            np.testing.assert_allclose(spectra, mixtures["value"][[20, 4]].values.ravel(), 1e-6)
            root.get_by_text("2 samples, with").wait_for()
            driver.set(selection=[4, 5])
            root.get_by_text("1 of 2 samples").wait_for()
            driver.set(selection=[5])
            root.locator("[data-message*='report was written']").wait_for()
        assert not page.errors


def test_paper_is_the_same_from_a_light_and_a_dark_browser(browser, mixtures, tmp_path):
    path, sheets = wb.report(wb.cluster(mixtures), tmp_path / "r.html"), []
    for scheme in ("light", "dark"):
        with new_page(browser, color_scheme=scheme) as page:
            page.goto(path.as_uri())
            panel, still = page.locator(".wb-panel[data-painted]"), page.locator(".still > img")
            panel.wait_for()
            assert still.is_hidden()
            page.emulate_media(media="print")
            page.set_viewport_size({"width": 672, "height": 1000})  # A4, less the margins
            assert panel.is_hidden() and page.get_by_text("Python code").is_hidden()
            box, shape = (
                still.bounding_box(),
                still.evaluate("i => i.naturalWidth / i.naturalHeight"),
            )
            assert 500 < box["width"] <= 672
            assert box["width"] / box["height"] == pytest.approx(shape, rel=0.01)
            sheets.append(np.array(Image.open(io.BytesIO(page.screenshot(full_page=True)))))
    assert np.array_equal(*sheets) and sheets[0].mean() > 230
