"""The default pursuit, the test of one mode and sparse pursuit: all rest on held-out samples."""

import numpy as np
import pursuit_data
import pytest
import scipy.stats

import workbench as wb
from workbench.data.history.step import step_of
from workbench.data.layout import record_of, to_table
from workbench.kernels.pursuit.separation import held_out_separation
from workbench.metrics import neighbour_accuracy, subspace_angle


def replicated(seed=0):
    """Fifteen specimens of noise, each measured four times."""
    rng, specimen = np.random.default_rng(seed), np.repeat(np.arange(15), 4)
    values = rng.normal(size=(15, 80))[specimen] + rng.normal(0, 0.05, (60, 80))
    return wb.dataset(values, specimen=specimen)


@pytest.mark.parametrize(("apart", "share"), [(0, 0.5), (6, 0.5), (8, 0.1)])
def test_the_separation_of_gaussian_classes(apart, share):
    scores = np.random.default_rng(0).normal(size=(1000, 1))
    scores[: round(1000 * share)] += apart
    found, groups = held_out_separation(scores, np.tile(scores, (1, 5, 1, 1)), np.arange(1000) % 5)
    entropy = scipy.stats.entropy([share, 1 - share])
    if apart:
        assert groups == 2
        assert found == pytest.approx(entropy * np.log(apart / 2 / 1.33), abs=0.04)
    else:
        assert abs(found) < 0.1


@pytest.mark.parametrize("shape", [(30, 500), (60, 1000)])
def test_wide_noise_is_a_blob(shape):
    ds = wb.dataset(np.random.default_rng(1).normal(size=shape))
    view = wb.projection_pursuit(ds)
    assert pursuit_data.spread_of_radii(view) > 0.3
    assert view["choice"].item().startswith("PCA") and view["compress"] == 2
    np.testing.assert_allclose(view["scores"], wb.pca(ds)["scores"], atol=1e-8)
    assert wb.significance(view, draws=10)["p_value"] > 0.05


def test_two_classes_in_a_wide_table_are_two_clouds():
    view = wb.projection_pursuit(pursuit_data.classes((40, 500), [0.5, 0.5], 12))
    assert neighbour_accuracy(view, "group") == 1 and pursuit_data.spread_of_radii(view) > 0.2


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.8, 0.2), (0.7, 0.2, 0.1)])
def test_unequal_classes_are_kept(shares):
    view = wb.projection_pursuit(pursuit_data.classes((100, 20), shares, 10))
    assert pursuit_data.balanced_accuracy(view) >= 0.97


def test_a_small_class_that_pca_misses_takes_the_recentred_index():
    ds = pursuit_data.classes((200, 6), (0.8, 0.2), 10, hidden=True)
    view = wb.projection_pursuit(ds)
    assert "re-centred" in view["choice"].item() and "re-centred" in view["objective"].long_name
    assert pursuit_data.balanced_accuracy(view) > 0.97 > pursuit_data.balanced_accuracy(wb.pca(ds))
    assert view["separation"] > view["pca_separation"] + 0.2


def test_plentiful_clusters_keep_the_published_view():
    assert wb.projection_pursuit(pursuit_data.olive_oil())["kurtosis"] == pytest.approx(
        4.9146, 1e-4
    )


@pytest.mark.parametrize(
    ("name", "mode"), [("salmon", "joint"), ("soybean", "joint"), ("soybean", "stepwise")]
)
def test_published_classes_are_found(test_data, name, mode):
    view = wb.projection_pursuit(getattr(pursuit_data, name)(test_data), mode=mode)
    assert neighbour_accuracy(view, "group") >= 0.97
    assert wb.significance(view)["p_value"] <= 0.05


@pytest.mark.parametrize("options", [{}, {"n_features": 5, "gamma": 0.1, "mode": "stepwise"}])
def test_a_refit_keeps_the_choices(options):
    coffee = wb.examples.load("coffee").isel(feature=slice(None, None, 10))
    view = wb.projection_pursuit(coffee, **options)
    entry = record_of(view).entries[-1]
    refitted = step_of(entry).refit(to_table(coffee), entry.state)
    assert subspace_angle(refitted["loadings"], view) < 0.01
    assert neighbour_accuracy(view, "origin") >= 0.97


def test_replicates_are_held_out_together():
    ds = replicated()
    assert wb.significance(wb.projection_pursuit(ds, gamma=1), draws=10)["p_value"] < 0.05
    recorded = wb.projection_pursuit(wb.errors_from_replicates(ds, "specimen"))
    for view in (wb.projection_pursuit(ds, by="specimen"), recorded):
        assert view["choice"].item().startswith("PCA")
        assert wb.significance(view, draws=10)["p_value"] > 0.05


def test_a_saved_step_keeps_the_rule_that_it_was_made_with():
    ds = wb.simulate.few_samples(3)
    entry = record_of(wb.projection_pursuit(ds, index="kurtosis")).entries[-1]
    assert step_of(entry).goals[0].rivals == ("kurtosis",)
    released = type(step_of(entry))(gamma="auto", index="kurtosis")
    assert not released.goals[0].rivals and released.with_optimum(1).gamma == "stable"


def test_the_null_follows_what_is_sought():
    oil = pursuit_data.olive_oil()
    clusters, outliers = (
        wb.significance(wb.projection_pursuit(oil, seek=seek, gamma=0), draws=3)
        for seek in ("clusters", "outliers")
    )
    assert clusters["p_value"] < 1e-6 and clusters["p_value"].long_name == "against one mode"
    assert clusters["valley_score"].count() == 286
    assert outliers["p_value"] == 0.25 and "Gaussian" in outliers["p_value"].long_name


def test_one_normalised_log_normal_population_has_one_mode():
    for seed in range(3):
        ds = wb.normalize(wb.dataset(np.random.default_rng(seed).lognormal(size=(100, 10))))
        assert wb.significance(wb.projection_pursuit(ds, gamma=0), draws=10)["p_value"] > 0.05


@pytest.mark.parametrize("noise", ["normal", "log-normal", "t3"])
def test_two_classes_are_significant_among_any_features(noise):
    ds = pursuit_data.classes((100, 10), (0.5, 0.5), 6, noise=noise)
    assert wb.significance(wb.projection_pursuit(ds, gamma=0), draws=10)["p_value"] <= 0.05


def test_an_empty_sample_is_left_out_of_the_test():
    values = pursuit_data.classes((41, 3), (0.5, 0.5), 10)["value"].values.copy()
    values[3] = np.nan
    tested = wb.significance(wb.projection_pursuit(wb.dataset(values), gamma=0), draws=5)
    assert tested["p_value"] < 0.05 and tested["valley_score"].count() == 20
    assert tested["valley_score"][3].isnull()


def test_folds_with_equal_singular_values():
    assert wb.projection_pursuit(wb.dataset(np.eye(20)))["scores"].notnull().all()


def test_bad_requests_name_the_way_out():
    ds = replicated()
    view = wb.projection_pursuit(ds.isel(sample=slice(28)), gamma=1)
    for call, message in [
        (lambda: wb.significance(view, null="uniform"), '"unimodal", "gaussian"'),
        (lambda: wb.significance(view, by="specimen"), "8 independent samples, and these are 7"),
        (lambda: wb.significance(view, by="specimen", null="gaussian"), "average yours"),
        (lambda: wb.projection_pursuit(ds, by="pot"), 'no sample label "pot"'),
        (lambda: wb.projection_pursuit(ds, n_features=1), "too few for 2 axes"),
        (lambda: wb.ridge_trace(ds, n_features=5), "not of a trace"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_sparse_pursuit_names_the_features_that_hold_the_classes():
    ds = pursuit_data.classes((90, 40), (1 / 3,) * 3, 10, rotated=False)
    view = wb.projection_pursuit(ds, n_features=3)
    assert np.flatnonzero(view["selected"]).tolist() == [0, 1, 2]
    assert not view["projection"][3:].any() and not view["loadings"][3:].any()
    assert view["stability"][:3].min() > 0.9 and view["stability"].sum() == pytest.approx(3)
    total = ds["value"].var("sample").sum()
    np.testing.assert_allclose(view["explained"], view["scores"].var("sample") / total)
    assert wb.significance(view, null="gaussian", draws=1)["p_value"] == 0.5


def test_salmon_from_eight_features(test_data):
    view = wb.projection_pursuit(pursuit_data.salmon(test_data), n_features=8)
    assert view["loadings"].any("component").sum() <= 8
    assert neighbour_accuracy(view, "group") >= 0.97


def test_sparse_clusters_in_noise_fall_apart():
    noise = wb.dataset(np.random.default_rng(0).normal(size=(40, 200)))
    view = wb.projection_pursuit(noise, 1, n_features=8, gamma=0.1, starts=50)
    held_out = wb.cross_validate(view, folds=4)["scores"][:, 0]
    assert view["kurtosis"] < 1.5 and abs(np.corrcoef(held_out, view["scores"][:, 0])[0, 1]) < 0.5
