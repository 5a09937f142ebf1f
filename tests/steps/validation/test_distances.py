import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from tables import assert_close, measured

import workbench as wb

WINE = wb.scale(wb.examples.load("wine"))


def test_t2_and_q_agree_with_scipy():
    found = wb.distances(wb.pca(WINE, 3))
    values = WINE["value"].values
    _, singular, axes = np.linalg.svd(values)
    scores = values @ axes[:3].T
    t2 = cdist(scores, [[0, 0, 0]], "mahalanobis", VI=np.linalg.inv(np.cov(scores.T)))[:, 0] ** 2
    assert_close(found["t2"], t2)
    assert_close(found["t2_contribution"].sum("feature"), t2)
    assert_close(found["q"], ((values @ axes[3:].T) ** 2).sum(axis=1))
    assert found["t2_limit"] == pytest.approx(3 * 177 / 175 * stats.f.ppf(0.95, 3, 175))
    draws = np.random.default_rng(0).chisquare(1, (100_000, 10)) @ singular[3:] ** 2 / 177
    assert found["q_limit"].if_normal == pytest.approx(np.quantile(draws, 0.95), rel=0.02)


def test_they_agree_with_chemotools():
    outliers = pytest.importorskip("chemotools.outliers")
    from sklearn.decomposition import PCA

    values, found = WINE["value"].values, wb.distances(wb.pca(WINE, 3), level=0.99)
    for name, peer in ("t2", outliers.HotellingT2), ("q", outliers.QResiduals):
        theirs = peer(PCA(3).fit(values), confidence=0.99).fit(values)
        assert_close(found[name], theirs.predict_residuals(values))
        assert found[f"{name}_limit"].if_normal == pytest.approx(theirs.critical_value_)


@pytest.mark.parametrize("name", ["wine", "st_louis"])
def test_the_limits_hold_for_the_fitted_samples_of_skewed_data(name):
    view = wb.pca(wb.scale(wb.dataset(wb.examples.load(name)["value"].values)), 3)
    for level, most in (0.95, 0.07), (0.99, 0.025):
        found = wb.distances(view, level=level)
        assert (found["q"] > found["q_limit"].if_normal).mean() > most
        assert 0 < (found["q"] > found["q_limit"]).mean() < most


@pytest.mark.parametrize("count", [1, 10, 20, 40])
def test_outliers_do_not_pass_for_a_long_tail(count):
    rng = np.random.default_rng(count)
    values = rng.normal(size=(200, 13))
    values[:count, 3:] *= 8 / np.linalg.norm(values[:count, 3:], axis=1, keepdims=True)
    found = wb.distances(wb.pca(wb.dataset(values * np.r_[12, 9, 7, np.ones(10)]), 3), level=0.99)
    assert (found["q"][:count] > found["q_limit"]).all()
    assert found["q_limit"] < 1.25 * found["q_limit"].if_normal


def test_the_q_limit_stays_an_upper_one_when_one_residual_axis_dominates():
    sizes = np.r_[100, 4, np.ones(200)]
    found = wb.distances(
        wb.pca(wb.dataset(np.random.default_rng(0).normal(0, sizes, (3000, 202))), 1)
    )
    assert 0.02 < (found["q"] > found["q_limit"]).mean() < 0.07


@pytest.mark.parametrize("method", [wb.projection_pursuit, wb.ica, wb.ppca, wb.mlpca])
def test_any_linear_view_has_distances(method):
    ds = measured("none", 40, 15)
    found = wb.distances(method(ds, 2))
    assert found["t2"].sum() == pytest.approx(2 * 39)
    assert_close(found["q"], (found["residual"] ** 2).sum("feature"))
    assert np.abs(found["residual"].values @ found["loadings"].values).max() < 1e-9
    if method is wb.ica:
        assert np.abs(found["residual"].sum("feature")).max() < 1e-9


def test_selecting_samples_keeps_the_limits_and_selecting_components_changes_the_model():
    view = wb.pca(WINE, 3)
    whole, some = wb.distances(view), wb.distances(view.isel(sample=[5, 2], feature=[0, 1]))
    for name in "t2", "q", "t2_limit", "q_limit":
        assert_close(some[name], whole.isel(sample=[5, 2])[name])
    assert_close(wb.distances(view.sel(component=[1, 2]))["q"], wb.distances(wb.pca(WINE))["q"])


def test_new_samples_are_judged_by_the_training_limits(tmp_path):
    raw = wb.examples.load("wine")
    view = wb.pca(wb.scale(raw), 3)
    wb.save(wb.project(view, raw.isel(sample=[7])), tmp_path / "new.nc")
    new, old = wb.distances(wb.load(tmp_path / "new.nc")), wb.distances(view).isel(sample=[7])
    for name in "t2", "q", "t2_contribution":
        assert_close(new[name], old[name])
    assert_close(new["q_limit"], wb.distances(wb.project(view, raw))["q_limit"])


@pytest.mark.parametrize("scaled", [False, True])
def test_limits_hold_for_new_samples_of_a_wide_table(scaled):
    alarms = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        ds = wb.dataset(
            rng.normal(size=(220, 3)) @ rng.normal(size=(3, 500)) + rng.normal(size=(220, 500))
        )
        fitted = ds.isel(sample=slice(20))
        view = wb.pca(wb.scale(fitted) if scaled else fitted, 3)
        found = wb.distances(wb.project(view, ds.isel(sample=slice(20, None))))
        alarms.append([(found[name] > found[f"{name}_limit"]).mean() for name in ("q", "t2")])
    assert (np.abs(np.mean(alarms, axis=0) - 0.055) < 0.04).all()


def test_limits_hold_for_held_out_coffee():
    coffee, alarms = wb.examples.load("coffee"), []
    for fold in range(5):
        out = np.random.default_rng(0).permutation(60) % 5 == fold
        view = wb.pca(coffee.isel(sample=~out), 3)
        found = wb.distances(wb.project(view, coffee.isel(sample=out)))
        alarms.append((found["q"] > found["q_limit"]).mean())
    assert 0.01 < np.mean(alarms) < 0.09


def test_mlpca_limits_hold_for_fitted_and_new_samples_and_find_a_bad_cell():
    ds = wb.simulate.tiny(n_samples=2000, n_features=12, rank=2, intercept="none")
    fit = wb.mlpca(ds.isel(sample=slice(1000)), 2)
    for result in fit, wb.project(fit, ds.isel(sample=slice(1000, None))):
        found = wb.distances(result)
        assert 0.03 < (found["sample_chi2"] > found["sample_chi2_limit"]).mean() < 0.07
        assert stats.kstest(found["sample_p_value"], "uniform").pvalue > 0.01
        np.testing.assert_allclose(found["feature_chi2"] / found["feature_dof"], 1, atol=0.2)
    values, sd = ds["value"].values.copy(), ds["value_sd"].values
    values[3, 5] += 20 * sd[3].max()
    values[8, 1] = np.nan
    found = wb.distances(wb.mlpca(wb.dataset(values, sd=sd), 2))
    assert found["sample_p_value"].argmin("sample") == 3
    assert_close(found["weighted_residual"], (values - found["value"].values) / sd)
    assert found["feature_chi2"].sum() == pytest.approx(float(found["chi2"]))
    assert found["feature_dof"].sum() == pytest.approx(int(found["dof"]))


def test_a_view_of_every_dimension_leaves_no_residual():
    found = wb.distances(wb.pca(WINE, 13))
    assert found["q"].max() == found["q_limit"] == 0


def test_the_next_step_drops_them():
    assert "t2" not in wb.pca(wb.distances(wb.pca(WINE)))


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match=r"linear view.*wb\.pca"):
        wb.distances(WINE)
    with pytest.raises(ValueError, match="between 0 and 1"):
        wb.distances(wb.pca(WINE), level=95)


def test_wild_samples_do_not_hide_an_outlier_from_a_weighted_view():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(1000, 6)) * [3, 2, 0.3, 0.3, 0.3, 0.3]
    truth[0] = [15, 0, 3, 0, 0, 0]
    sd = np.where(np.arange(1000) < 980, 0.01, 50)[:, None]
    view = wb.pca(wb.dataset(rng.normal(truth, sd), sd=sd), weighted=True)
    found = wb.distances(view).isel(sample=slice(980))
    assert found["t2"][0] > found["t2_limit"] and found["q"][0] > found["q_limit"]
    assert float((found["t2"] > found["t2_limit"]).mean()) == pytest.approx(0.05, abs=0.02)


def mixtures():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.ones(3), 400) @ rng.uniform(size=(3, 20)) ** 2
    return rng.normal(truth, sd := 0.005 + 0.03 * truth), sd


@pytest.mark.parametrize(("closure", "free"), [(None, 3), (1, 2)])
def test_a_resolution_has_distances(closure, free):
    values, sd = mixtures()
    ds = wb.dataset(values, sd=sd)
    fit = wb.mcr(ds.isel(sample=slice(100)), 3, closure=closure)
    found, scores = wb.distances(fit), fit["scores"].values[:, :free]
    t2 = cdist(scores, [scores.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(scores.T)))
    np.testing.assert_allclose(found["t2"], t2[:, 0] ** 2, rtol=1e-6)
    usual = free * 99 / (100 - free) * stats.f.ppf(0.95, free, 100 - free)
    assert found["t2_limit"].if_normal == pytest.approx(usual)
    new = wb.distances(wb.project(fit, ds.isel(sample=slice(100, None))))
    assert 0.02 < (new["sample_chi2"] > new["sample_chi2_limit"]).mean() < 0.09


@pytest.mark.parametrize("method", [wb.mlpca, wb.mcr])
def test_gross_cells_and_cells_below_a_limit_are_no_ordinary_residuals(method):
    values, sd = (cells[:80] for cells in mixtures())
    values[3, 5] += 1
    below = values < 0.1
    cells = np.where(
        below, "<0.1", np.char.add(np.char.add(values.astype(str), "±"), sd.astype(str))
    )
    ds = wb.read("\n".join(map(",".join, [[f"f{j}" for j in range(20)], *cells])).encode())
    found = wb.distances(method(wb.scale(ds, "error"), 3, robust=True))
    assert found["outlier"][3, 5] and found["residual"][3, 5] > 10
    assert (found["weighted_residual"].isnull() == (below | found["outlier"])).all()
    assert_close((found["weighted_residual"] ** 2).sum("feature"), found["sample_chi2"])
    plain = wb.distances(method(wb.dataset(values), 3, robust=True))
    assert plain["q"][3] < 0.1 < plain["residual"][3, 5] ** 2
