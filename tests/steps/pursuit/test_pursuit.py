import numpy as np
import pursuit_data
import pytest
import scipy.stats
import xarray as xr

import workbench as wb
from workbench.data.history.step import step_of
from workbench.data.layout import record_of, to_table
from workbench.metrics import fisher_ratio, neighbour_accuracy, subspace_angle

STEPWISE = {"mode": "stepwise"}
VECTORS = {"mode": "stepwise", "deflation": "vectors"}


@pytest.fixture(scope="module")
def olive():
    return pursuit_data.olive_oil()


@pytest.mark.parametrize(
    ("count", "options", "reference"),
    [
        (2, STEPWISE, [1.3636, 1.6588]),
        (3, VECTORS, [1.3636, 1.4484, 1.6844]),
        (2, {}, 4.9146),
        (2, {"seek": "outliers"}, 24.884),
        (1, {"seek": "outliers"}, 15.5455),
        (2, {"solver": "shifted-quasi-power", "starts": 6}, 4.9146),
        (1, {"solver": "quasi-power", "starts": 6}, 1.3636),
    ],
)
def test_olive_oil_reference_values(olive, count, options, reference):
    view = wb.projection_pursuit(olive, count, gamma="stable", **options)
    np.testing.assert_allclose(view["kurtosis"], reference, rtol=4e-5)
    np.testing.assert_allclose(view["objective"], view["kurtosis"])
    assert (view["gamma"] == 0).all() and view["converged"].all()


def test_olive_oil_recentered_reference_value(olive):
    view = wb.projection_pursuit(olive, index="recentered", gamma=0)
    assert view["objective"] == pytest.approx(4.853, abs=5e-4)
    assert view["kurtosis"] > 4.9146


def test_deflations_give_uncorrelated_or_orthogonal_axes(olive):
    by_scores, by_vectors = (
        wb.projection_pursuit(olive, 3, gamma=0, **how) for how in (STEPWISE, VECTORS)
    )
    np.testing.assert_allclose(np.corrcoef(by_scores["scores"].T), np.eye(3), atol=1e-9)
    loadings = by_vectors["loadings"].values
    np.testing.assert_allclose(loadings.T @ loadings, np.eye(3), atol=1e-9)
    assert neighbour_accuracy(by_vectors.sel(component=[1, 3]), "region") > 0.9975


@pytest.mark.parametrize(
    ("name", "options", "reference", "accuracy"),
    [
        ("salmon", {"compress": 7, "gamma": 0, **STEPWISE}, [1.3161, 1.4269], 1),
        ("salmon", {"compress": 7, "gamma": 0}, 4.9931, 1),
        ("salmon", {"gamma": 0.25}, 5.0850, 1),
        ("soybean", {"gamma": 0.2}, 5.1666, 1),
        ("soybean", {"gamma": [0.1, 0.25], **VECTORS}, [1.1487, 1.5734], 1),
        ("cow_diet", {"gamma": 0.3}, 5.9801, 0.72),
    ],
)
def test_wide_reference_values(test_data, name, options, reference, accuracy):
    view = wb.projection_pursuit(getattr(pursuit_data, name)(test_data), **options)
    np.testing.assert_allclose(view["objective"], reference, atol=6e-5)
    assert neighbour_accuracy(view, "group") == pytest.approx(accuracy, abs=0.005)


def test_soybean_falls_into_false_clusters_with_no_ridge(test_data):
    view = wb.projection_pursuit(pursuit_data.soybean(test_data), gamma=0, starts=2000, **STEPWISE)
    assert view["kurtosis"][0] == pytest.approx(1.002, abs=5e-4) and view["kurtosis"][1] < 1.01
    assert neighbour_accuracy(view, "group") < 0.7


def test_an_unconfirmed_search_says_so():
    noise = wb.dataset(np.random.default_rng(0).normal(size=(80, 35)))
    with pytest.warns(UserWarning, match="3,200 starts reached the best view"):
        assert not wb.projection_pursuit(noise, 1, gamma=0)["confirmed"]


@pytest.mark.parametrize("name", ["salmon", "soybean"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("mode", ["joint", "stepwise"])
def test_the_published_rule_finds_the_classes(test_data, name, seed, mode):
    ds = getattr(pursuit_data, name)(test_data)
    view = wb.projection_pursuit(ds, gamma="stable", mode=mode, seed=seed)
    assert neighbour_accuracy(view, "group") >= 0.97
    assert (view["gamma"] > 0).all() and view["confirmed"].all()
    assert "stable point" in view["gamma"].attrs["comment"]


@pytest.mark.parametrize("gamma", ["stable", 0.05])
def test_one_axis_finds_real_clusters_among_countless_false_ones(gamma):
    rng, group = np.random.default_rng(3), np.arange(120) % 2
    values = rng.normal(size=(120, 300)) * 3 / np.sqrt(np.arange(1, 301))
    values[:, -1] = 3 * group + 0.35 * rng.normal(size=120)
    view = wb.projection_pursuit(wb.dataset(values), 1, gamma=gamma)
    assert view["confirmed"] and abs(np.corrcoef(view["scores"][:, 0], group)[0, 1]) > 0.99


@pytest.mark.parametrize("classes", [2, 3])
def test_the_ridge_beats_pca_and_plain_pursuit_on_few_samples(classes):
    ratios = []
    for seed in range(15):
        ds, count = wb.simulate.few_samples(classes, seed=seed), classes - 1
        views = [wb.projection_pursuit(ds, count, gamma=gamma, starts=100) for gamma in (0.5, 0)]
        ratios.append([fisher_ratio(view, "group") for view in (*views, wb.pca(ds, count))])
    regularised, plain, pca = np.median(ratios, axis=0)
    assert regularised > 1.5 * max(plain, pca)


@pytest.mark.parametrize("classes", [2, 3])
def test_hidden_clusters_are_found(classes):
    ds = wb.simulate.hidden_clusters(classes)
    assert subspace_angle(wb.projection_pursuit(ds, classes - 1), ds["true_loadings"]) < 20


@pytest.mark.parametrize("index", ["recentered", "skewness"])
def test_unbalanced_classes_need_another_index(index):
    values, minority = np.random.default_rng(0).normal(size=(400, 5)), np.arange(400) < 80
    values[:, 0] += 6 * minority
    plain, other = (
        wb.projection_pursuit(wb.dataset(values), 1, index=name, gamma=0)["scores"][:, 0]
        for name in ("kurtosis", index)
    )
    assert abs(np.corrcoef(plain, minority)[0, 1]) < 0.5
    assert abs(np.corrcoef(other, minority)[0, 1]) > 0.9


def test_each_axis_may_seek_its_own_and_reports_its_own_kurtosis(olive):
    view = wb.projection_pursuit(olive, seek=["outliers", "clusters"], gamma=[0.1, 0], **STEPWISE)
    np.testing.assert_allclose(view["kurtosis"], scipy.stats.kurtosis(view["scores"], fisher=False))
    assert view["kurtosis"][0] > 5 and view["kurtosis"][1] < 2
    assert view["gamma"].values.tolist() == [0.1, 0]


@pytest.mark.parametrize("options", [{}, STEPWISE, {"compress": 4}])
def test_layout_and_uncertainty(options):
    values = wb.simulate.hidden_clusters(3)["value"].values + 5
    sd = np.random.default_rng(0).uniform(0.1, 1, values.shape)
    view = wb.projection_pursuit(wb.dataset(values, sd=sd), **options)
    projection = view["projection"].values
    np.testing.assert_allclose(view["scores"], (values - values.mean(0)) @ projection, atol=1e-10)
    expected = np.einsum("np,pa,pb->nab", sd**2, projection, projection)
    np.testing.assert_allclose(view["scores_cov"], expected, atol=1e-12)
    np.testing.assert_allclose(
        view["explained"], view["scores"].var("sample") / values.var(0).sum()
    )


def test_weights_keep_bad_samples_from_steering():
    ratios = []
    for seed in range(4):
        ds = wb.simulate.triangle(errors="sample", alpha=0.5, sigma_log=0.5, seed=seed)
        estimate, good = wb.mlpca(ds, 5), (ds["value_sd"].max("feature") < 0.2).values
        views = [wb.projection_pursuit(estimate, weighted=weighted) for weighted in (False, True)]
        scores = [*(view["scores"] for view in views), estimate["value"] @ ds["true_loadings"]]
        ratios.append([fisher_ratio(each[good], ds["group"][good]) for each in scores])
    plain, weighted, true = np.median(ratios, axis=0)
    assert plain < weighted and weighted > 0.9 * true


def test_any_optimum_can_become_the_view(olive):
    best = wb.projection_pursuit(olive, gamma=0, starts=300)
    assert best["optimum_hits"].sum() == best["starts"] == 300
    assert (best["optimum_objective"].diff("optimum") > 0).all()
    for number in best["optimum"].values[1:]:
        other = wb.choose_optimum(wb.significance(best, draws=1), number)
        assert other["kurtosis"] == pytest.approx(best["optimum_objective"][number].item())
        assert other.attrs["steps"] == "scale → projection_pursuit" and "p_value" not in other
    xr.testing.assert_allclose(wb.replay(other)["scores"], other["scores"])
    with pytest.raises(ValueError, match="no optimum 99: the search found"):
        wb.choose_optimum(best, 99)


def test_choosing_a_stepwise_optimum_refits_the_later_axes(olive):
    best = wb.projection_pursuit(olive, **STEPWISE)
    first, second = wb.choose_optimum(best, 1), wb.choose_optimum(best, [0, 1])
    listed = best["optimum_objective"].values
    assert first["objective"][0] == pytest.approx(listed[0, 1])
    assert abs(np.corrcoef(first["scores"].T)[0, 1]) < 1e-9
    np.testing.assert_allclose(second["objective"], listed.diagonal())


@pytest.mark.parametrize("options", [{}, STEPWISE])
def test_a_refit_follows_the_optimum_that_was_chosen(olive, options):
    measured = wb.with_errors(olive, sd=0.002)
    view = wb.projection_pursuit(measured, optimum=1, gamma=0, **options)
    moved = wb.dataset(olive["value"] + np.random.default_rng(0).normal(0, 0.002, (572, 8)))
    entry = record_of(view).entries[-1]
    refitted = step_of(entry).refit(to_table(moved), entry.state)
    afresh = wb.projection_pursuit(moved, optimum=1, gamma=0, **options)
    np.testing.assert_allclose(refitted["projection"], afresh["projection"], atol=1e-5)
    variances = wb.bootstrap(view, draws=20)["scores_cov"].mean("sample").values.diagonal()
    assert (variances > 0.9 * 0.002**2).all()
    assert (variances < 0.01 * view["scores"].var("sample")).all()


@pytest.mark.parametrize("options", [{}, STEPWISE])
def test_a_saved_result_projects_new_samples(olive, tmp_path, options):
    raw, view = wb.examples.load("olive_oil"), wb.projection_pursuit(olive, **options)
    wb.save(wb.significance(view, draws=2), tmp_path / "view.nc")
    new = wb.project(wb.load(tmp_path / "view.nc"), raw.isel(sample=slice(5)))
    np.testing.assert_allclose(new["scores"], view["scores"][:5])
