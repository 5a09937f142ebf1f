import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.data.layout import to_table
from workbench.data.uncertainty.linear_maps import merged
from workbench.kernels.mlpca.filters import inverse_of

MODELS = ["covariance", "feature", "cell", "parametric"]


def replicated(counts=(3,) * 12, width=5, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(counts)), counts)
    truth = rng.uniform(5, 10, (len(counts), width))[groups]
    noise = np.linspace(0.1, 0.3, width) * rng.normal(size=truth.shape)
    return truth + noise + 0.2 * rng.normal(size=(len(groups), 1)), groups


def estimate(values, groups, **options):
    return wb.errors_from_replicates(wb.dataset(values, vial=groups), "vial", **options)


@pytest.mark.parametrize("model", ["feature", "covariance"])
def test_pooled_sd_with_unequal_counts_and_gaps(model):
    values, groups = replicated([1, 2, 5, 3, 4])
    values[4, 1] = np.nan
    by = pd.DataFrame(values).groupby(groups)
    pooled = np.sqrt((by.var() * (by.count() - 1)).sum() / (by.count() - 1).sum())
    ds = estimate(values, groups, model=model)
    assert_allclose(ds["value_sd"], np.where(np.isnan(values), np.nan, pooled))
    assert ds["replicate_dof"] == 10


def test_the_default_covariance_nears_the_truth():
    truth = np.diag(np.linspace(0.1, 0.3, 5) ** 2) + 0.04
    assert_allclose(
        wb.covariance(estimate(*replicated([3] * 3000)).isel(sample=0)), truth, atol=0.004
    )


@pytest.mark.parametrize(("vials", "width"), [(20, 30), (15, 200), (100, 30), (6, 60)])
@pytest.mark.parametrize("drift", ["none", "offset", "offset and slope", "one band"])
def test_chi_square_is_about_its_degrees_of_freedom_under_drift(vials, width, drift):
    rng, axis = np.random.default_rng(0), np.linspace(-1, 1, width)
    shapes = {"offset": axis**0, "slope": axis, "band": np.exp(-((axis / 0.3) ** 2))}
    groups = np.repeat(np.arange(vials), 3)
    values = (rng.uniform(1, 5, (vials, 2)) @ rng.uniform(0, 1, (2, width)))[groups]
    values += 0.05 * rng.normal(size=values.shape)
    for name in shapes.keys() & drift.split():
        values += 0.5 * np.random.default_rng(len(name)).normal(size=(3 * vials, 1)) * shapes[name]
    fit = wb.mlpca(estimate(values, groups), 2)
    assert 0.85 < fit["chi2"] / fit["dof"] < 1.2


@pytest.mark.parametrize("drift", [0, 3])
def test_a_wide_covariance_does_not_learn_the_noise_of_scans_of_unequal_quality(drift, tmp_path):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 3)
    errors = rng.normal(size=(30, 6000)) * rng.lognormal(0, 0.2, (30, 1))
    errors += drift * rng.normal(size=(30, 1))
    wb.save(estimate(errors, groups), tmp_path / "wide.nc")
    stated = to_table(wb.replay(wb.load(tmp_path / "wide.nc"))).errors
    differences = (errors[::3] - errors[1::3]) / np.sqrt(2)
    whitened = inverse_of(merged(stated.root), 0).inputs(differences)
    assert np.mean(whitened**2) > 0.75


@pytest.mark.parametrize("model", MODELS)
def test_means_have_the_error_of_a_mean(model):
    counts = np.tile([1, 2, 5], 500)
    values, groups = replicated(counts)
    truth = np.random.default_rng(0).uniform(5, 10, (len(counts), 5))
    means = estimate(values, groups, model=model, average=True)
    assert_allclose(means["value"], pd.DataFrame(values).groupby(groups).mean())
    assert_array_equal(means["replicates"], counts)
    scaled = ((means["value"] - truth) / means["value_sd"]).values
    assert_allclose([scaled[counts == m].std() for m in (1, 2, 5)], 1, atol=0.1)


def test_averaging_keeps_the_labels_that_replicates_share():
    values, _ = replicated([2, 2])
    ds = wb.dataset(values, samples=list("bbaa"), site=list("xxyy"), scan=[1, 2, 1, 2])
    means = wb.errors_from_replicates(ds, "sample", average=True)
    assert means["sample"].values.tolist() == ["b", "a"]
    assert means["site"].values.tolist() == ["x", "y"]
    assert "scan" not in means.coords
    assert wb.errors_from_replicates(ds, ["name", "site"], average=True)["sample"][0] == "b, x"


def test_samples_without_a_label_are_not_replicates_of_each_other():
    values, _ = replicated([2, 1, 1])
    assert estimate(values, ["a", "a", None, None], average=True).sizes["sample"] == 3


def test_steadied_cells_beat_both_the_raw_and_the_pooled_sd():
    rng = np.random.default_rng(0)
    truth = np.exp(rng.normal(size=(30, 20)))
    sd = 0.05 * truth * np.exp(0.4 * rng.normal(size=truth.shape))
    groups = np.repeat(np.arange(30), 3)
    values = truth[groups] + sd[groups] * rng.normal(size=(90, 20))

    def miss(estimated):
        return np.sqrt(np.mean(np.log(estimated / sd) ** 2))

    cell, pooled = (
        estimate(values, groups, model=m)["value_sd"].values[::3] for m in ("cell", "feature")
    )
    assert miss(cell) < 0.6 * min(miss(values.reshape(30, 3, 20).std(axis=1, ddof=1)), miss(pooled))


def test_a_chance_zero_gets_no_great_weight():
    values, groups = replicated()
    values[:3, 0] = values[0, 0]
    sd = estimate(values, groups, model="cell")["value_sd"].values[:, 0]
    assert sd[0] > 0.4 * np.median(sd)


@pytest.mark.parametrize("model", MODELS)
def test_units_types_and_order_change_nothing(model):
    values, groups = replicated()
    values = np.round(100 * values)
    sd = estimate(values, groups, model=model)["value_sd"].values
    for factor in (1e-9, 1e9):
        assert_allclose(
            estimate(factor * values, groups, model=model)["value_sd"], factor * sd, rtol=1e-3
        )
    for dtype in (int, np.float32):
        assert_allclose(estimate(values.astype(dtype), groups, model=model)["value_sd"], sd)
    rows = np.random.default_rng(1).permutation(len(values))
    shuffled = estimate(values[rows, ::-1], groups[rows], model=model)
    assert_allclose(shuffled["value_sd"], sd[rows, ::-1], rtol=1e-3)


def test_order_and_offset_leave_the_covariance_alone():
    values, groups = replicated()
    rows = np.random.default_rng(1).permutation(len(values))
    ours, other = estimate(values, groups), estimate(values[rows] + 1e8, groups[rows])
    assert_allclose(wb.covariance(other)[0], wb.covariance(ours)[0], rtol=1e-5)


@pytest.mark.filterwarnings("ignore:The replicates of")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("average", [False, True])
def test_awkward_features_stay_finite_and_fit(model, average):
    values, groups = replicated(width=7)
    values[:, 0], values[:, 1], values[:, 2], values[:, 3] = 0.1, 0, np.nan, values[:, 4]
    values[:3, 5] = np.nan
    ds = estimate(values, groups, model=model, average=average)
    assert (ds["value_sd"].values[np.isfinite(ds["value"].values)] > 1e-4).all()
    assert np.isfinite(wb.mlpca(ds, 2)["chi2"])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("counts", "width"), [([2], 1), ([2, 1], 40), ([3, 3], 1)])
def test_the_least_data(model, counts, width):
    assert (estimate(*replicated(counts, width), model=model)["value_sd"] > 0).all()


def test_a_feature_without_scatter_is_named():
    values, groups = replicated()
    values[:, 2] = 0.1
    with pytest.warns(UserWarning, match='"2" show no scatter'):
        estimate(values, groups)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("average", [False, True])
def test_cells_below_a_limit_do_not_pass_for_precise(model, average):
    text = b"name,a,b\nx,<0.6,1\nx,<0.6,1.1\ny,2,3\ny,2.02,3.2\nz,3,4\nz,3.02,4.1\n"
    ds = wb.errors_from_replicates(wb.read(text), "name", model=model, average=average)
    assert_allclose(ds["value_sd"][0, 0], 0.5)
    assert ds["below_limit"][0, 0]


def test_refusals():
    values, groups = replicated()
    ds = wb.dataset(values, vial=groups, scan=np.arange(len(groups)))
    for by, options, cause in [
        ("scan", {}, 'no replicates.*"vial"'),
        ("vail", {}, '"vial"'),
        ("vial", {"model": "pooled"}, '"covariance", "feature"'),
        (groups, {}, "name of the label"),
    ]:
        with pytest.raises(ValueError, match=cause):
            wb.errors_from_replicates(ds, by, **options)
    with pytest.raises(ValueError, match="never differ"):
        estimate(np.full((4, 2), 0.1), [0, 0, 0, 1])
    with pytest.raises(ValueError, match="250,000 features"):
        estimate(*replicated([2], 250_001))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("average", [False, True])
def test_the_record_survives_and_replays(model, average, tmp_path):
    view = wb.pca(estimate(*replicated([2, 3] * 5), model=model, average=average))
    wb.save(view, tmp_path / "v.nc")
    assert_allclose(wb.replay(wb.load(tmp_path / "v.nc"))["scores_cov"], view["scores_cov"])
    assert np.isfinite(wb.bootstrap(view, draws=20)["scores_cov"]).all()


@pytest.mark.parametrize("model", ["covariance", "feature", "parametric"])
def test_new_samples_get_the_pooled_errors(model):
    values, groups = replicated()
    view = wb.pca(estimate(values, groups, model=model))
    assert_allclose(wb.project(view, wb.dataset(values[:2]))["scores_cov"], view["scores_cov"][:2])


@pytest.mark.parametrize("model", MODELS)
def test_metals_with_no_sd_file(test_data, model):
    metals = wb.read(test_data / "reference/metals_uvvis.csv")
    scores = wb.mlpca(wb.errors_from_replicates(metals, "mixture", model=model), 3)["scores"].values
    known, mixture = np.c_[metals["Cr"], metals["Ni"], metals["Co"]], metals["mixture"].values
    predicted = np.empty_like(known)
    for out in (mixture == k for k in set(mixture)):
        predicted[out] = scores[out] @ np.linalg.lstsq(scores[~out], known[~out])[0]
    assert (np.sqrt(np.mean((predicted - known) ** 2, axis=0)) < 0.03 * known.mean(axis=0)).all()


def test_corn_loses_its_instruments(test_data):
    def share(view):
        scores = view["scores"].to_pandas()
        means = scores.groupby(view["instrument"].values).transform("mean")
        return means.var().sum() / scores.var().sum()

    corn = wb.read(test_data / "reference/corn_nir_3instruments.csv")
    assert share(wb.pca(corn)) == pytest.approx(0.33, abs=0.01)
    unequal = wb.errors_from_replicates(corn.isel(sample=slice(200)), "name", average=True)
    assert np.isfinite(wb.mlpca(unequal, 3)["scores"]).all()
    corn = wb.errors_from_replicates(corn, "sample")
    assert max(share(wb.mlpca(corn, rank)) for rank in range(2, 11)) < 0.01
