import gc
import io
import threading
import zipfile

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from explorer_support import control, explore, fetch, pick, upload
from tables import assert_close, measured

import workbench as wb
from workbench.app.explorer.downloads import DOWNLOADS
from workbench.data.checks import warn
from workbench.data.repeats import progress

__all__ = ["explore"]


def with_gaps(ds):
    return ds.where(ds["value"] != ds["value"][2, 3].item())


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (measured, "mlpca → pca"),
        (lambda: with_gaps(measured()), "mlpca → pca"),
        (lambda: wb.simulate.triangle(n_samples=60), "mlpca → pca"),
        (wb.simulate.line, "pca"),
        (lambda: measured("none"), "pca"),
        (lambda: wb.examples.load("wine"), "scale → pca"),
        (lambda: wb.examples.path("wine"), "scale → pca"),
        (lambda: wb.mlpca(measured(), 3), "mlpca → pca"),
        (lambda: wb.normalize(measured(), "area"), "normalize → mlpca → pca"),
        (lambda: with_gaps(wb.examples.load("wine")), "impute → scale → pca"),
        (lambda: wb.dataset(np.eye(5), sd=1 - np.eye(5)), "pca"),
        (lambda: pd.DataFrame({"x": [1, 2, 4]}), "pca"),
        (lambda: wb.examples.load("indian_pines")[:9, :9], "pca"),
    ],
)
def test_it_opens_on_a_view_that_suits_the_data(explore, make, steps):
    result = explore(make()).result
    assert result.attrs["steps"] == steps and np.isfinite(result["scores"]).all()


def test_with_errors_it_is_the_main_job_beside_plain_pca(explore):
    ds = measured()
    app = explore(ds)
    assert control(app, "Rank").value == 3
    assert_close(
        app.result["scores"], wb.pca(wb.mlpca(ds, 3, robust=True), weighted=True)["scores"]
    )
    assert_close(app.comparison.sources["Plain PCA"]["scores"], wb.pca(ds)["scores"])


def test_plain_pca_leaves_out_the_samples_or_features_with_gaps(explore):
    for shape, dim, place in [((20, 15), "sample", 2), ((12, 15), "feature", 3)]:
        ds = measured("by cell", *shape)
        plain = explore(with_gaps(ds)).comparison.sources[f"Plain PCA of complete {dim}s"]
        assert_close(plain["scores"], wb.pca(ds.drop_isel({dim: [place]}))["scores"])


def test_it_shows_the_misfit_and_where_the_codes_data_went(explore, tmp_path):
    app = explore(measured(), rank=3)
    chi2 = wb.mlpca(measured(), 3)["chi2"].item()
    assert app._controls.misfit.text == f"χ² is {chi2:.0f} on 108 degrees of freedom."
    assert fetch(app, "Copy as code")["text"] == app.code()
    assert str(tmp_path.resolve() / "source.nc") in app._downloads.code.text
    control(app, "Pin view").click()
    assert not app._downloads.code.text


def test_a_change_refits_only_the_later_steps(explore, monkeypatch):
    app = explore(measured())
    plain = app.comparison.sources["Plain PCA"]
    monkeypatch.setattr(wb, "mlpca", None)
    control(app, "Normalise").value = "snv"
    assert app.result.attrs["steps"] == "mlpca → snv → pca"
    assert app.comparison.sources["Plain PCA"] is plain


@pytest.fixture
def slow_snv(monkeypatch):
    """Make SNV wait until it is released, or cancelled if it ``listens``."""

    class Slow:
        started, released, listens = threading.Event(), threading.Event(), True

    def waiting(ds, real=wb.snv):
        Slow.started.set()
        with progress("snv", 1) as advance:
            while not Slow.released.wait(0.01):
                if Slow.listens:
                    advance(0)
        return real(ds)

    monkeypatch.setattr(wb, "snv", waiting)
    yield Slow
    Slow.released.set()


def test_cancel_stops_the_fit_and_puts_the_controls_back(explore, slow_snv):
    app = explore(measured())
    before = app.result
    control(app, "Normalise").value = "snv"
    assert slow_snv.started.wait(30)
    control(app, "Cancel").click()
    assert app.result is before and control(app, "Normalise").value == ""


def test_an_old_result_never_replaces_a_newer_one(explore, slow_snv):
    app, slow_snv.listens = explore(measured()), False
    app.update(normalisation="snv")
    assert slow_snv.started.wait(30)
    app.update(normalisation="msc")
    slow_snv.released.set()
    assert app.result.attrs["steps"] == "mlpca → msc → pca"


def test_errors_appear_in_the_panel_and_keep_the_view(explore):
    app = explore(measured())
    before = app.result
    control(app, "Rank").value = 40
    assert "largest possible" in app.error and app.result is before
    assert control(app, "Rank").value == 3 and "wb-x-stale" not in app._dom_classes
    control(app, "Rank").value = 4
    assert not app.error and app.result is not before


def test_exclude_name_pin_and_undo(explore):
    app = explore(measured(samples=20))
    app.panel.selection = ["s1", "s2"]
    control(app, "Class name").value = 'odd "ones"'
    control(app, "Name selected").click()
    assert app.panel.color == "class" and (app.result["class"] == 'odd "ones"').sum() == 2
    control(app, "Pin view").click()
    app.panel.selection = ["s2", "s7"]
    control(app, "Exclude selected").click()
    assert app.result["value"].shape == (18, 15)
    control(app, "Features").value = (0, 2)
    control(app, "Exclude").click()
    assert app.result["value"].shape == (18, 12) and app.panel.color == "class"
    assert len(app.comparison.sources) == 3
    names = {}
    exec(app.code(), names)
    xr.testing.assert_allclose(names["view"]["scores"], app.result["scores"])
    for shape in [(18, 15), (20, 15), (20, 15), (20, 15)]:
        control(app, "Undo").click()
        assert app.result["value"].shape == shape
    assert "class" not in app.result.coords and not app.pinned and not app.error
    for _ in range(4):
        app.redo()
    assert app.result["value"].shape == (18, 12) and app.pinned and "class" in app.result.coords


@pytest.mark.parametrize(
    "choices",
    [
        {"projection": "clusters", "tested": True},
        {"projection": "outliers", "mode": "stepwise", "gamma": 0.25},
        {"projection": "ica", "mlpca": False},
        {"projection": "factors", "mlpca": False, "components": 1},
        {"projection": "ppca", "mlpca": False, "filter": "smooth", "transform": "log"},
        {"noise": "proportional", "noise_size": 2, "scaling": "pareto"},
        {"noise": "replicates", "replicates": "batch", "rank": 2},
    ],
    ids=str,
)
def test_the_code_gives_the_same_scores(explore, choices):
    app, names = explore(measured(), **choices), {}
    exec(app.code(), names)
    xr.testing.assert_allclose(names["view"]["scores"], app.result["scores"], rtol=1e-12)
    assert ("p_value" in app.result) == ("tested" in choices)


def test_saving_the_source_replaces_no_file(explore, tmp_path):
    (tmp_path / "source.nc").write_text("mine", encoding="utf-8")
    app = explore(measured())
    assert app.code() == app.code() and 'wb.load("source-2.nc")' in app.code()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["source-2.nc", "source.nc"]
    assert (tmp_path / "source.nc").read_text(encoding="utf-8") == "mine"


def test_every_download_is_what_its_name_says(explore):
    app, files = explore(measured()), {}
    for name in DOWNLOADS.values():
        control(app, "File").value = name
        files[name] = fetch(app, "Download")["bytes"]
    assert files["figure.png"][1:4] == b"PNG" and files["figure.pdf"][1:4] == b"PDF"
    assert b"<svg" in files["figure.svg"] and b"Plain PCA" in files["report.html"]
    assert wb.load(io.BytesIO(files["result.nc"])).identical(app.result)
    assert len(pd.read_csv(io.BytesIO(files["scores.csv"]))) == 12
    assert len(pd.read_excel(io.BytesIO(files["tables.xlsx"]), "loadings", engine="openpyxl")) == 15
    assert zipfile.ZipFile(io.BytesIO(files["analysis.zip"])).namelist() == [
        "analysis.py",
        "source.nc",
    ]


def test_examples_uploads_and_reading_options(explore):
    app = explore()
    assert app.result is None
    control(app, "Example").value = "wine"
    assert app.result.sizes["sample"] == 178
    upload(app, "Upload data", "empty.csv", b"")
    assert "empty.csv" in app.error and app.result.sizes["sample"] == 178
    upload(app, "Upload data", "con.csv", b"id,Fe,Cu,pH\na,1,2,7\nb,2,5,6\nc,4,1,7\n")
    pick(app, "pH", "label")
    upload(app, "Add sd file", "unc.csv", b"id,Fe,Cu\na,1,1\nb,1,1\nc,1,3\n")
    assert app.result["value_sd"].sel(sample="c", feature="Cu") == 3


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"projection": "cluster"}, '"clusters"'),
        ({"rnak": 2}, '"rank"'),
        ({"intercept": "columns"}, '"column"'),
        ({"components": "2"}, "whole number"),
        ({"without_samples": ["s1", "s99"]}, 'no sample "s99"'),
        ({"noise": "replicates", "replicates": "bach"}, "batch"),
    ],
)
def test_misspelt_choices_are_named(choices, words):
    with pytest.raises(ValueError, match=words):
        wb.explore(measured(), **choices)


def test_first_choices_shape_the_first_view_and_wait_for_data(explore):
    app = explore(measured("none"), noise="proportional", without_samples="s1")
    assert app.result.attrs["steps"] == "with_errors → mlpca → pca"
    assert app.result.sizes["sample"] == 11
    app = explore(scaling="pareto")
    control(app, "Example").value = "wine"
    assert 'method="pareto"' in app.code()


def test_the_buttons_name_the_panel_on_show(explore, slow_snv):
    app = explore(measured("none"))
    kinds = app._stage.kinds
    assert kinds.options == ("Scores", "Components")
    app.update(normalisation="snv", projection="ica")
    app.cancel()
    assert (kinds.value, app.panel.entry) == ("Scores", "scores")
    app.update(projection="ica", noise="constant")
    assert (app.panel.entry, kinds.value) == ("components", "Components")
    kinds.value = "Errors"
    assert app.panel.entry == "errors"
    app.update(noise="given")
    assert (app.error, app.panel.entry, kinds.value) == ("", "components", "Components")


def test_pinning_and_naming_keep_the_zoom_and_a_refit_keeps_the_selection(explore):
    app = explore(measured(), components=3)
    camera = {"components": [1, 3], "limits": [[-1.0, 1.0], [-2.0, 2.0]], "cutoffs": [0.1, 0.2]}
    for name, value in camera.items():
        setattr(app.panel, name, value)
    app.panel.selection = ["s1"]
    control(app, "Pin view").click()
    control(app, "Class name").value = "odd"
    control(app, "Name selected").click()
    assert app.panel.settings.items() >= camera.items() and not app.panel.selection
    app.comparison.selection = ["s2", "s3"]
    app.update(rank=4, without_samples=["s3"])
    assert app.panel.selection == app.comparison.selection == ["s2"] and app.panel.limits is None


def test_a_pinned_view_is_named_in_the_order_of_its_steps(explore):
    app = explore(with_gaps(wb.examples.load("wine")), rank=3)
    control(app, "Pin view").click()
    assert list(app.pinned) == ["1. Autoscale → MLPCA 3 → PCA"]


def test_replicates_are_sought_in_a_label_that_repeats(explore):
    labels = {"vial": ("sample", range(12)), "pot": ("sample", np.arange(12) // 2)}
    app = explore(measured("none").assign_coords(labels))
    control(app, "Errors").value = "replicates"
    assert [name for name, _ in control(app, "Same in").options] == ["pot", "batch"]
    assert not app.error and app.result["value_sd"].notnull().all()


def test_it_says_what_reading_made_of_a_file(explore, monkeypatch):
    read, app = wb.read, explore()
    monkeypatch.setattr(wb, "read", lambda *a, **k: warn("Units differ.") or read(*a, **k))
    upload(app, "Upload data", "con.csv", b"id,Fe,Cu\na,1.5,<2\nb,2.5,5\nc,4.5,3\n")
    assert not app.error and app._notices.reading.text == "Units differ."
    assert "below a detection limit" in app._opener.about.text


def test_the_zip_holds_data_that_was_read_from_a_file(explore, tmp_path):
    wb.export(measured(), "mine.csv")
    app, names = explore("mine.csv"), {}
    control(app, "File").value = "analysis.zip"
    zipfile.ZipFile(io.BytesIO(fetch(app, "Download")["bytes"])).extractall()
    (tmp_path / "mine.csv").unlink()
    exec((tmp_path / "analysis.py").read_text("utf-8"), names)
    xr.testing.assert_allclose(names["view"]["scores"], app.result["scores"])


def test_closing_leaves_no_widget_or_thread():
    registry = widgets.widget._instances
    gc.collect()
    before, threads = set(registry), set(threading.enumerate())
    app = wb.explore(measured())
    for rank in (2, 4):
        app.update(rank=rank)
        assert not app.error
    app.close()
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
    assert set(registry) <= before and set(threading.enumerate()) <= threads


def test_exclusions_from_python_and_on_joined_tables_add_up(explore):
    app = explore(xr.concat([measured("none")] * 2, "sample"), without_samples=[0, 1])
    app.panel.selection = [5]
    control(app, "Exclude selected").click()
    assert app.result.sizes["sample"] == 21 and not app.error
