"""The test against one Gaussian cloud."""

from functools import partial

import joblib
import numpy as np
import pursuit_data
import pytest
import scipy.stats
import xarray as xr

import workbench as wb

significance = partial(wb.significance, null="gaussian")
pursuit = partial(wb.projection_pursuit, gamma="stable")


@pytest.fixture(scope="module")
def view():
    return pursuit(pursuit_data.olive_oil())


def test_olive_oil_is_not_one_gaussian_cloud(view):
    tested = significance(view, draws=19)
    assert tested["p_value"] == 1 / 20
    assert tested["statistic"] == pytest.approx(view["objective"].item())
    assert "not Gaussian" in tested["p_value"].attrs["comment"]
    xr.testing.assert_equal(tested["scores"].variable, view["scores"].variable)
    assert "p_value" not in wb.pca(tested)


def test_salmon_is_flagged_and_each_draw_chooses_its_gamma(test_data):
    tested = significance(pursuit(pursuit_data.salmon(test_data)), draws=19)
    assert tested["p_value"] == 1 / 20
    assert len(np.unique(tested["null_gamma"])) > 1


def test_real_clusters_that_needed_a_large_gamma_are_flagged():
    view = pursuit(wb.simulate.few_samples(2, seed=504), 1, starts=30)
    tested = significance(view, draws=19)
    assert view["gamma"] > tested["null_gamma"].median() and tested["p_value"] == 0.05
    assert wb.metrics.neighbour_accuracy(view, "group") > 0.95


@pytest.mark.parametrize(
    ("shape", "options"),
    [((60, 3), {}), ((12, 30), {"gamma": 0.3, "seek": "outliers"})],
)
def test_p_is_uniform_on_noise(shape, options):
    """With three draws, each of the four possible p is as likely as any other."""
    ranks = []
    for seed in range(60):
        noise = np.random.default_rng(seed).normal(size=shape) * np.linspace(1, 4, shape[1])
        found = pursuit(wb.dataset(noise), 1, starts=20, **options)
        ranks.append(round(4 * significance(found, draws=3, seed=100 + seed)["p_value"].item()))
    assert scipy.stats.chisquare(np.bincount(ranks, minlength=5)[1:]).pvalue > 0.01


def unequal(seed, *, clustered):
    """Three classes, or one Gaussian cloud, in a plane; the samples' sd span two decades."""
    rng = np.random.default_rng(seed)
    values, sd = np.zeros((120, 5)), 0.12 * 10 ** (0.5 * rng.normal(size=(120, 1)))
    corners = np.array([(-0.5, -0.29), (0.5, -0.29), (0, 0.58)])[np.arange(120) % 3]
    values[:, :2] = rng.normal(corners, 0.1) if clustered else rng.normal(0, 0.42, (120, 2))
    return wb.dataset(rng.normal(values, sd), sd=sd * np.ones(5))


@pytest.mark.parametrize("options", [{"weighted": True}, {"seek": "outliers"}])
def test_unequal_errors_alone_are_neither_clusters_nor_outliers(options):
    views = (pursuit(unequal(s, clustered=False), starts=10, **options) for s in range(30))
    p = [significance(view, draws=3, seed=s)["p_value"] for s, view in enumerate(views)]
    assert np.mean(p) == pytest.approx(0.625, abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_flagged_despite_unequal_errors(seed):
    view = pursuit(unequal(seed, clustered=True), weighted=True, starts=20)
    assert significance(view, draws=19)["p_value"] == 0.05


def test_perfect_false_clusters_are_not_significant():
    noise = wb.dataset(np.random.default_rng(0).normal(size=(20, 60)))
    found = pursuit(noise, gamma=0, mode="stepwise", starts=20)
    np.testing.assert_allclose(found["kurtosis"], 1)
    assert significance(found, draws=9)["p_value"] == 1


@pytest.mark.parametrize("seek", ["outliers", ["outliers", "clusters"], ["clusters", "outliers"]])
def test_either_direction_counts_as_extreme(seek):
    found = pursuit(pursuit_data.olive_oil(), seek=seek, mode="stepwise")
    tested = significance(found, draws=9)
    assert tested["p_value"] == 0.1 and tested["null_gamma"].dims == ("draw", "component")


def test_the_workers_do_not_change_the_answer(view):
    with joblib.parallel_config(backend="threading", n_jobs=2):
        shared = significance(view, draws=4)
    xr.testing.assert_equal(shared["null_statistic"], significance(view, draws=4)["null_statistic"])


def test_only_the_fitted_view_can_be_tested(view):
    raw = wb.examples.load("olive_oil")
    for other, message in [
        (wb.pca(view), "result of wb.projection_pursuit"),
        (raw, "result of wb.projection_pursuit"),
        (view.isel(sample=slice(99)), "needs all the samples"),
        (view.isel(component=[0]), "needs all the samples"),
        (wb.project(view, raw), "wb.project"),
    ]:
        with pytest.raises(ValueError, match=message):
            significance(other)
    assert significance(view.sortby("area"), draws=3)["p_value"] == 0.25


def test_each_draw_repeats_the_held_out_choice():
    view = wb.projection_pursuit(wb.simulate.hidden_clusters(3, n_samples=90, n_features=4))
    tested = significance(view, draws=4)
    assert tested["p_value"] == 0.2 and tested["statistic"] == pytest.approx(
        view["objective"].item()
    )
