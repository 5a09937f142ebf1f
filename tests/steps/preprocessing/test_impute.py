import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import KNNImputer

import workbench as wb

CELLS = ("sample", "feature")


def mixtures(rows=60, columns=12, noise=0.05, seed=0):
    """Return measured values, their sd, and a tenth of the cells to hide."""
    rng = np.random.default_rng(seed)
    truth = rng.lognormal(0, 0.5, (rows, 3)) @ rng.lognormal(0, 1, (3, columns))
    sd = noise * truth
    return rng.normal(truth, sd), sd, rng.random(truth.shape) < 0.1


def gapped(values, hidden, **errors):
    return wb.dataset(np.where(hidden, np.nan, values), **errors)


@settings(max_examples=15)
@given(st.integers(1, 9), st.integers(1, 6), st.integers(0, 99), st.booleans())
def test_only_gaps_change_and_positive_features_stay_positive(rows, columns, seed, errors):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0, 2, (rows, columns)) * 10.0 ** rng.integers(-9, 9, columns)
    values[:, -1] = rng.choice([0.0, 3.0]) if seed % 3 == 0 else values[:, -1]
    hidden = rng.random(values.shape) < 0.3
    hidden[0] = hidden[:, 0] = False
    ds = gapped(values, hidden, sd=0.1 * values + 1e-12 if errors else None)
    filled = wb.impute(ds)
    np.testing.assert_array_equal(filled["imputed"], hidden)
    for name in ("value", "value_sd")[: 1 + errors]:
        np.testing.assert_array_equal(filled[name].values[~hidden], ds[name].values[~hidden])
        assert np.isfinite(filled[name]).all()
    assert (filled["value"].values[values > 0] > 0).all()
    assert not errors or (filled["value_sd"] > 0).all()


def test_the_units_do_not_matter():
    values, _, hidden = mixtures()
    units = 10.0 ** np.arange(-6, 6)
    first, second = (wb.impute(gapped(values * u, hidden), 3)["value"] / u for u in (1, units))
    np.testing.assert_allclose(first, second, rtol=1e-5)


def test_the_rank_is_found_and_exact_data_are_recovered():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 20))
    hidden = rng.random(truth.shape) < 0.1
    assert wb.impute(gapped(rng.normal(truth, 0.1), hidden))["rank"] == 4
    np.testing.assert_allclose(wb.impute(gapped(truth, hidden), 4)["value"], truth, atol=0.02)


def test_noise_is_filled_with_its_centre_and_says_so():
    rng = np.random.default_rng(0)
    hidden = rng.random((80, 30)) < 0.1
    filled = wb.impute(gapped(rng.normal(size=hidden.shape), hidden))
    assert filled["value"].values[hidden].std() < 0.3
    assert filled["held_out_error"] == pytest.approx(0.8, abs=0.1)


def test_it_beats_nearest_neighbours_on_spectra():
    values = wb.examples.load("coffee")["value"].values[:, ::20]
    hidden = mixtures(*values.shape)[2]
    ds = gapped(values, hidden)
    ours, theirs = wb.impute(ds)["value"].values, KNNImputer().fit_transform(ds["value"].values)
    assert np.abs(ours - values).sum() < 0.5 * np.abs(theirs - values).sum()


@pytest.mark.parametrize("shape", [(600, 12), (60, 200)])
def test_the_sd_covers_hidden_cells_of_fitted_and_of_new_samples(shape):
    values, sd, hidden = mixtures(*shape)
    ds, half = gapped(values, hidden, sd=sd), shape[0] // 2
    filled = wb.impute(ds.isel(sample=slice(half)))
    placed = wb.project(filled, ds)
    inside = (np.abs(placed["value"] - values) < 1.96 * placed["value_sd"]).values
    for rows in slice(half), slice(half, None):
        assert 0.92 < inside[rows][hidden[rows]].mean() < 0.98


def test_cross_validation_fills_each_fold_from_the_others():
    values, sd, hidden = mixtures()
    held_out = wb.cross_validate(wb.impute(gapped(values, hidden, sd=sd), 3), folds=3)
    np.testing.assert_array_equal(held_out["imputed"], hidden)
    assert np.median(np.abs(held_out["value"].values / values - 1)[hidden]) < 0.08


@pytest.mark.parametrize("kind", ["shared", "each", "table", "pqn"])
def test_correlated_errors_of_measured_cells_stay(kind, tmp_path):
    values, sd, hidden = mixtures(10, 5)
    cov = 0.01 * 0.7 ** np.abs(np.subtract.outer(np.arange(5), np.arange(5)))
    covs = {
        "shared": cov,
        "each": cov * np.arange(1, 11)[:, None, None],
        "table": np.kron(np.eye(10) + 0.3, cov).reshape(10, 5, 10, 5),
    }
    if kind == "pqn":
        ds = wb.normalize(gapped(values, hidden, sd=sd), "pqn")
    else:
        ds = gapped(values, hidden, cov=covs[kind])
    wb.save(wb.impute(ds, 2), tmp_path / "filled.nc")
    filled = wb.load(tmp_path / "filled.nc")
    np.testing.assert_array_equal(
        filled["value_sd"].values[~hidden], ds["value_sd"].values[~hidden]
    )
    expected = np.nan_to_num(wb.covariance(ds).values)
    np.einsum("ijj->ij", expected)[hidden] = filled["value_sd"].values[hidden] ** 2
    np.testing.assert_allclose(wb.covariance(filled), expected, atol=1e-12)
    assert np.isfinite(wb.pca(filled.isel(feature=slice(1, None)))["scores_cov"]).all()


@pytest.mark.parametrize("errors", [False, True])
@pytest.mark.parametrize("before", [lambda ds: ds, wb.log])
def test_batches_with_different_limits_do_not_become_clusters(errors, before):
    values, sd, _ = mixtures(120, 8)
    batch = np.arange(120) % 2
    limits = np.outer(np.where(batch, 10, 0.1), values.mean(axis=0) * (np.arange(8) < 3))
    below = values < limits
    sd = np.where(below, 5 * limits / 6, sd) if errors else None
    ds = wb.dataset(np.where(below, limits / 2, values), sd=sd, batch=batch)
    ds = before(ds.assign(below_limit=(CELLS, below)))
    filled = wb.impute(ds)
    np.testing.assert_array_equal(filled["imputed"], below)
    raw, ours = (wb.metrics.neighbour_accuracy(wb.pca(wb.scale(d)), "batch") for d in (ds, filled))
    assert raw > 0.95 and ours < 0.62


def test_a_censored_cell_stays_under_its_limit():
    values, _, _ = mixtures()
    limits = np.quantile(values, [0.3], axis=0) * np.ones((60, 1))
    limits[:, 0] = 100 * values.max()  # a feature that was never detected
    below = values < limits
    below[:, -3:] = False
    ds = wb.dataset(np.where(below, limits / 2, values)).assign(below_limit=(CELLS, below))
    filled = wb.impute(ds)["value"].values
    assert ((filled > 0) & (filled < limits))[below].all()
    below[:, 0] = False
    assert np.abs(filled - values)[below].mean() < 0.4 * np.abs(limits / 2 - values)[below].mean()


def test_a_cell_below_an_unknown_limit_is_below_what_was_measured():
    values = mixtures()[0]
    below = values < np.quantile(values, 0.2, axis=0)
    below[:, 4:] = False
    ds = gapped(values, below).assign(below_limit=(CELLS, below))
    filled = wb.impute(ds)["value"]
    assert ((filled > 0) & (filled < ds["value"].min("sample"))).values[below].all()


@pytest.mark.parametrize(
    ("rank", "message"), [("best", "auto"), (0, "rank"), (12, "possible is 11")]
)
def test_a_bad_rank_is_explained(rank, message):
    with pytest.raises(ValueError, match=message):
        wb.impute(wb.dataset(mixtures()[0]), rank)


def test_pqn_finds_the_dilution_from_the_cells_that_a_sample_has():
    rng = np.random.default_rng(0)
    values = np.outer(rng.lognormal(size=20), rng.lognormal(size=15))
    hidden = rng.random(values.shape) < 0.2
    result = wb.normalize(gapped(values, hidden, sd=0.01 * values), "pqn")
    np.testing.assert_array_equal(result["value_sd"].isnull(), hidden)
    np.testing.assert_allclose(result["value"].min("sample"), result["value"].max("sample"), 0.01)
    with pytest.raises(ValueError, match=r"wb\.impute"):
        wb.normalize(gapped(values, hidden))


def test_scaling_by_error_divides_by_the_median_sd():
    values, sd, hidden = mixtures()
    scaled = wb.scale(ds := gapped(values, hidden, sd=sd), "error")
    np.testing.assert_allclose(scaled["value"], ds["value"] / ds["value_sd"].median("sample"))
    np.testing.assert_allclose(scaled["value_sd"].median("sample"), 1)
    with pytest.raises(ValueError, match="uncertaint"):
        wb.scale(wb.dataset(values), "error")
    with pytest.raises(ValueError, match="sd is 0 throughout"):
        wb.scale(wb.dataset(values, sd=sd * np.arange(12)), "error")


def test_a_choice_made_on_some_of_the_features_fills_them_all(monkeypatch):
    monkeypatch.setattr("workbench.steps.preprocessing.impute.MOST_FEATURES_CHOOSING", 100)
    rng = np.random.default_rng(0)
    whole = rng.normal(rng.normal(size=(40, 3)) @ rng.normal(size=(3, 600)), 0.1)
    gaps = rng.random(whole.shape) < 0.1
    filled = wb.impute(wb.dataset(np.where(gaps, np.nan, whole), sd=0.1))
    misses = (filled["value"].values - whole)[gaps]
    assert misses.std() < 0.12
    covered = np.abs(misses) < 1.96 * filled["value_sd"].values[gaps]
    assert covered.mean() == pytest.approx(0.95, abs=0.025)
