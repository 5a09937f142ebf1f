"""Peak tables, clusters, pure components and predictions in the explorer."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from explorer_support import control, download, explore, upload

import workbench as wb

__all__ = ["explore"]


def peaks():
    """Every fifth run is a QC, the signal drifts, and the ill have three times the "acid 3"."""
    rng, run = np.random.default_rng(0), np.arange(50)
    kind = np.where(run % 5 == 0, "QC", np.where(run % 2, "ill", "well"))
    amounts = 1000 * np.where(kind[:, None] == "QC", 1, rng.lognormal(0, 0.2, (50, 8)))
    amounts[kind == "ill", 3] *= 3
    amounts *= rng.normal(1 - run[:, None] / 150, 0.03, (50, 8))
    amounts[:, 7] *= rng.lognormal(0, 0.8, 50)
    table = pd.DataFrame(amounts, columns=[f"acid {n}" for n in range(8)])
    return table.assign(Sample=[f"u{n}" for n in run], Class=kind, Order=run + 1)


def ran(app):
    """Run the downloaded script, and return its variables."""
    zipfile.ZipFile(io.BytesIO(download(app, "analysis.zip"))).extractall()
    exec(Path("analysis.py").read_text("utf-8"), names := {})
    return names


def test_a_peak_table_goes_from_upload_to_named_features_and_reopens(explore):
    app = explore()
    assert not upload(app, "Upload data", "peaks.csv", peaks().to_csv(index=False).encode())
    assert control(app, "QCs").value == ("Class", "QC")
    control(app, "Drift along").value = "Order"
    control(app, "Drop unreliable features").value = True
    control(app, "Errors").value = "qc"
    control(app, "Features by").value = "Class"
    table = download(app, "ranked-features.csv")
    best = pd.read_csv(io.BytesIO(table))
    assert best.loc[0, ["feature", "highest_in"]].tolist() == ["acid 3", "ill"]
    assert "acid 7" not in set(best["feature"]) and "QC" not in app.result["Class"]
    assert "acid 3" in app.panel.value and b"Cliff" in download(app, "report.html")
    assert app._notices.findings.text.startswith("7 of 8 features")
    figure = download(app, "figure.png")
    ran(app)
    assert Path("ranked-features.csv").read_bytes() == table
    assert Path("ranked-features.png").read_bytes() == figure

    again = explore()
    assert not upload(again, "Upload data", "result.nc", download(app, "result.nc"))
    assert again.recipe == app.recipe
    xr.testing.assert_allclose(again.result["scores"].variable, app.result["scores"].variable)


def test_clusters_are_coloured_judged_and_explained(explore):
    app = explore(wb.examples.load("wine"))
    control(app, "Clusters").value = "kmeans"
    control(app, "How many").value = 3
    assert app.panel.color == "cluster" and set(app.result["cluster"].values) == {1, 2, 3}
    assert app._notices.findings.text == app.result["verdict"].item()
    control(app, "Features by").value = "cluster"
    assert app.panel.entry == "ranking"
    xr.testing.assert_allclose(ran(app)["view"]["effect"], app.result["effect"])
    control(app, "Clusters").value = ""
    assert app.panel.entry == "scores" and not app.error


def test_one_cluster_is_an_answer_and_the_comparison_stays(explore):
    noise = wb.dataset(np.random.default_rng(0).normal(size=(40, 5)), sd=0.1)
    app = explore(noise, mlpca=False, cluster="auto", rank_by="cluster")
    assert "One cluster" in app._notices.findings.text and app.panel.entry == "scores"
    assert app.comparison.color == "cluster"


def test_pure_components_come_with_advice_and_bands(explore):
    rng = np.random.default_rng(0)
    truth = rng.lognormal(0, 0.6, (40, 2)) @ rng.uniform(0.1, 3, (2, 10))
    app = explore(wb.dataset(rng.normal(truth, 0.02 * truth), sd=0.02 * truth))
    control(app, "Method").value = "mcr"
    assert app.result.attrs["steps"] == "mcr" and app.result.sizes["component"] == 2
    assert "suggests 2 components" in app._controls.count_advice.text
    control(app, "Show the ambiguity").click()
    assert app.panel.entry == "components" and "loadings_low" in app.result
    control(app, "Method").value = "pca"
    assert app.result.attrs["steps"] == "mlpca → pca"


def test_a_calibration_predicts_uploaded_samples(explore):
    rng = np.random.default_rng(0)
    amounts = rng.uniform(1, 5, (36, 2))
    table = pd.DataFrame(amounts @ rng.uniform(0, 1, (2, 12)) + rng.normal(0, 0.01, (36, 12)))
    table = table.rename(columns=lambda n: 400 + 10 * n).assign(sugar=amounts[:, 0])
    app = explore()
    upload(app, "Upload data", "known.csv", table[:30].to_csv(index=False).encode())
    app.update(without_features=[400], projection="pls")
    assert app.recipe.target == "sugar" and app.panel.entry == "predictions"
    assert upload(app, "Upload new samples", "other.csv", b"a,b\n1.5,2\n2.5,3\n")
    new = table[30:].drop(columns="sugar").to_csv(index=False).encode()
    assert not upload(app, "Upload new samples", "new.csv", new)
    sheet = pd.read_excel(io.BytesIO(download(app, "predictions.xlsx")), engine="openpyxl")
    predicted = sheet["predicted, sugar"]
    np.testing.assert_allclose(predicted, amounts[30:, 0], atol=0.1)
    np.testing.assert_allclose(ran(app)["predictions"]["predicted"].values.ravel(), predicted)


def test_a_class_that_the_user_named_can_be_modelled(explore):
    wine = wb.examples.load("wine")
    app = explore(wine.drop_vars("cultivar"))
    assert "plsda" not in dict(control(app, "Method").options).values()
    app.panel.selection = wine["sample"].values[:59].tolist()
    control(app, "Class name").value = "first"
    control(app, "Name selected").click()
    control(app, "Method").value = "plsda"
    assert not app.error and (app.result["predicted"] == app.result["class"]).mean() > 0.9
    np.testing.assert_allclose(ran(app)["view"]["scores"], app.result["scores"])


def test_a_tested_view_keeps_its_one_pin(explore):
    app = explore(wb.examples.load("wine"), projection="outliers", components=1)
    control(app, "Pin view").click()
    assert len(app.pinned) == 1
    control(app, "Test significance").click()
    ((name, pinned),) = app.pinned.items()
    assert name.endswith("(99 draws)") and "p_value" in pinned and app.comparison is None
