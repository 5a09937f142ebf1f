import numpy as np
import pytest

import workbench as wb
from workbench.app.cli import main
from workbench.app.explorer import advice
from workbench.app.explorer.pipeline import Pipeline


def first(ds, **choices):
    pipeline = Pipeline(ds)
    return pipeline.follow(pipeline.first_recipe(**choices)[0])


def levels():
    rng, kind = np.random.default_rng(0), np.arange(60) % 2
    values = np.outer(1 + kind, rng.uniform(1, 3, 10)) * rng.lognormal(0, 0.05, (60, 10))
    return wb.dataset(values, kind=kind)


@pytest.mark.parametrize(
    ("name", "label"), [("wine", "cultivar"), ("olive_oil", "area"), ("levels", "kind")]
)
def test_declaring_errors_does_not_make_it_worse(name, label):
    ds = levels() if name == "levels" else wb.examples.load(name)
    without, declared = (
        wb.metrics.neighbour_accuracy(first(ds, noise=noise).view, label)
        for noise in ("given", "proportional")
    )
    assert declared > without - 0.02


def test_mlpca_that_does_not_fit_the_errors_is_left_out_unless_it_is_asked_for():
    wine = wb.with_errors(wb.examples.load("wine"), proportional=0.01)
    analysis = first(wine)
    assert not analysis.recipe.mlpca and "MLPCA is left out" in analysis.advice
    assert "mlpca" in first(wine, mlpca=True).view.attrs["steps"]


def test_st_louis_shows_the_metals_and_most_samples():
    view = first(wb.examples.load("st_louis")).view
    assert (np.abs(view["loadings"]).max("component").sel(feature=["Cu", "Mn", "Pb"]) > 0.3).all()
    assert (wb.transparency(view) > 0.98).sum() < 30


def test_gaps_are_imputed_and_the_measurements_stay():
    wine = wb.examples.load("wine")
    gapped = wine.where(wine["value"] != wine["value"][2, 3].item())
    view = first(gapped, scaling=None).view
    assert (
        view["value"]
        .where(gapped["value"].notnull())
        .equals(gapped["value"].assign_coords(view["value"].coords))
    )


def test_gross_cells_are_named_and_take_no_component(tmp_path, capsys):
    rng = np.random.default_rng(0)
    truth = rng.lognormal(0, 0.4, (90, 3)) @ rng.uniform(0.2, 3, (3, 20))
    values = rng.normal(truth, 0.03 * truth)
    values[np.arange(0, 90, 10), np.arange(9)] *= 10
    ds = wb.dataset(values, sd=0.03 * truth)
    app = wb.explore(ds)
    assert app.result is not None and app.recipe.rank == 3
    assert "9 gross cells" in app._notices.warnings.text
    assert '"1" in sample "10"' in app._notices.warnings.text
    app.close()
    wb.save(ds, tmp_path / "blunders.nc")
    assert main(["report", str(tmp_path / "blunders.nc"), "-o", str(tmp_path / "r.html")]) == 0
    assert "9 gross cells" in (tmp_path / "r.html").read_text("utf-8")
    assert "9 gross cells" in capsys.readouterr().err


def test_errors_that_are_only_too_small_still_get_mlpca():
    ds = wb.simulate.triangle(n_samples=90)
    analysis = first(wb.dataset(ds["value"].values, sd=ds["value_sd"].values / 5))
    assert analysis.recipe.mlpca and "times too small" in analysis.advice


@pytest.mark.parametrize("specks", [0, 8])
def test_the_scan_of_an_image_takes_few_pixels_but_finds_a_rare_material(monkeypatch, specks):
    monkeypatch.setattr(advice, "FITTED_SAMPLES", 300)
    monkeypatch.setattr(advice, "FITTED_CELLS", 0)
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(0, 0.4, (20_000, 4))
    amounts[specks:, 3] = 0
    values = rng.normal(amounts @ rng.uniform(0.2, 3, (4, 20)), 0.03)
    scan = advice.scan_ranks(wb.dataset(values, sd=0.03), "view", "none", True)
    assert scan["suggested_rank"] == 3 + bool(specks)
    assert scan["dof"].max() < 400 * 20
