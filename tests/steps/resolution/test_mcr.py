import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from resolution_studies import matched, mixtures
from tables import STRUCTURES, assert_close, measured

import workbench as wb
from workbench.data.layout import to_table


@pytest.fixture(scope="module")
def air():
    return wb.examples.load("st_louis")


@pytest.fixture(scope="module")
def sources(air):
    return wb.mcr(air, 7)


def error_of(result, amounts, profiles):
    """The largest error of the profiles, as a share of their height."""
    truth = matched(result, amounts, profiles)[1]
    return float((np.abs(result["loadings"].values - truth) / truth.max(axis=0)).max())


def test_st_louis_has_its_known_sources(air, sources):
    product = sources["scores"].values @ sources["loadings"].values.T
    chi2 = (((air["value"] - product) / air["value_sd"]) ** 2).sum()
    assert float(sources["chi2"]) == pytest.approx(float(chi2)) and chi2 <= 2373.0
    assert_close(sources["value"], product)
    assert sources["scores"].min() >= 0 and sources["loadings"].min() >= 0
    assert_close(sources["loadings"].sum("feature"), np.ones(7))
    markers = sources["share"].sel(feature=["Zn", "Cu", "Pb", "SO4", "NO3", "OC"])
    assert len(set(markers.argmax("component").values)) == 6
    assert markers.max("component").min() > 0.7


def test_the_search_is_reported(air):
    result = wb.mcr(air, 7, starts=16)
    assert result.sizes["start"] == 16 and result.sizes["solution"] > 1
    assert result["solution_starts"][0] == result["starts_agreed"] < 16
    assert (np.diff(result["solution_chi2"]) > 1).all()
    assert_close(result["solution_loadings"].isel(solution=0), result["loadings"])


def test_baltimore(test_data):
    con, unc = (test_data / f"files/Dataset-Baltimore_{part}.txt" for part in ("con", "unc"))
    assert wb.mcr(wb.read(con, sd=unc), 7)["chi2"] <= 13992.5


def test_carbohydrates_come_out_pure(test_data):
    carbs = np.load(test_data / "reference/carbs_raman.npz")
    result = wb.mcr(wb.dataset(carbs["D"]), 3)
    assert np.corrcoef(result["loadings"].T, carbs["S"].T)[:3, 3:].max(axis=0).min() >= 0.995
    pure = result["scores"].values[carbs["C"].max(axis=1) == 1]
    assert (pure.max(axis=1) / pure.sum(axis=1)).min() >= 0.97


@pytest.mark.parametrize("structure", STRUCTURES[1:])
def test_no_general_solver_improves_on_it_under_any_errors(structure):
    ds = measured(structure, 6, 7, size=0.05)
    rng = np.random.default_rng(0)
    truth = (
        rng.random((6, 2)).round() + np.eye(6, 2),
        np.eye(2, 7) + [[0, 0, 1, 1, 0, 0, 1]] * np.eye(2, 1),
    )
    errors = to_table(ds).errors
    values = truth[0] @ truth[1] + errors.draw(rng)
    cov = errors.joint() if errors.coupled else scipy.linalg.block_diag(*errors.dense())
    given = cov.reshape(6, 7, 6, 7) if errors.coupled else errors.dense()
    result = wb.mcr(wb.dataset(values, cov=given[0] if structure == "shared" else given), 2)
    whitener = np.linalg.inv(np.linalg.cholesky(cov))

    def residuals(x):
        return whitener @ (values - x[:12].reshape(6, 2) @ x[12:].reshape(7, 2).T).ravel()

    found = np.r_[result["scores"].values.ravel(), result["loadings"].values.ravel()]
    assert float(result["chi2"]) == pytest.approx((residuals(found) ** 2).sum())
    best = scipy.optimize.least_squares(residuals, found, bounds=(0, np.inf), max_nfev=50)
    assert result["chi2"] <= 2 * best.cost * 1.002
    assert result["chi2"] > wb.mlpca(wb.dataset(values, cov=given), 2)["chi2"] + 0.1  # bounds bite


@settings(max_examples=5)
@given(st.integers(0, 99), st.floats(-9, 9))
def test_the_units_of_the_features_do_not_matter(seed, power):
    ds = mixtures("sources", seed, features=12)[0]
    units = 10 ** (power * np.linspace(0, 1, 12))
    other = wb.dataset(ds["value"].values * units, sd=ds["value_sd"].values * units)
    assert_close(wb.mcr(other, 3)["value"] / units, wb.mcr(ds, 3)["value"], 1e-3)


def test_missing_cells_are_estimated_and_an_empty_row_is_undetermined():
    ds, amounts, profiles = mixtures("selective", 0)
    gaps = np.random.default_rng(0).random(ds["value"].shape) < 0.2
    gaps[0, 2:] = True
    result = wb.mcr(ds.where(xr.DataArray(~gaps, dims=("sample", "feature"))), 3)
    assert result["scores"][0].isnull().all()
    assert_close(result["value"][1:], (amounts @ profiles.T)[1:], 0.03)


def test_gross_cells_are_left_out_and_flagged():
    ds, *truth = mixtures("selective", 1)
    values, cells = ds["value"].values.copy(), ([3, 11, 20], [5, 30, 44])
    values[cells] += 20
    result = wb.mcr(wb.dataset(values, sd=ds["value_sd"].values), 3, robust=True)
    assert result["outlier"].values[cells].all() and result["outlier"].sum() <= 6
    assert error_of(result, *truth) < 0.03


def test_closure_gives_the_true_fractions():
    ds, amounts, _ = mixtures("selective", 2)
    sums = amounts.sum(axis=1, keepdims=True)
    ds = wb.dataset(ds["value"].values / sums, sd=ds["value_sd"].values / sums)
    result = wb.mcr(ds, 3, closure=100)
    assert_close(result["scores"].sum("component"), np.full(40, 100))
    order = result["loadings"].argmax("feature").values.argsort()
    assert_close(result["scores"].values[:, order], 100 * amounts / sums, 0.03)
    assert np.abs(result["scores_cov"].sum("component_")).max() < 1e-9


def peaks(curves):
    steps = np.diff(np.pad(curves, ((1, 1), (0, 0))), axis=0)
    signs = [np.sign(step[np.abs(step) > 1e-9 * np.abs(step).max()]) for step in steps.T]
    return max(int((np.diff(each) < 0).sum()) for each in signs)


def test_each_run_has_one_maximum():
    _, amounts, profiles = mixtures("chromatogram", 0)
    truth = np.vstack([amounts, amounts * [0.2, 1, 2]]) @ profiles.T
    noisy = truth + np.random.default_rng(0).normal(0, 0.01, truth.shape)
    ds = wb.dataset(noisy, sd=0.01, run=np.repeat(["a", "b"], 40))
    result = wb.mcr(ds, 3, unimodal=True, runs="run")
    assert peaks(result["scores"].values[:40]) == peaks(result["scores"].values[40:]) == 1
    assert peaks(wb.mcr(ds, 3)["scores"].values[:40]) > 1
    assert result["reduced_chi2"] < 1.1
    shuffled = np.random.default_rng(0).permutation(80)
    assert_close(wb.project(result, ds.isel(sample=shuffled))["value"], truth[shuffled], 0.02)


def test_unimodal_profiles_and_closure_together():
    times = np.linspace(0, 6, 30)[:, None]
    first, second = np.exp(-times), 2 * (np.exp(-times / 2) - np.exp(-times))
    amounts = np.hstack([first, second, 1 - first - second])
    truth = amounts @ mixtures("selective", 0)[2].T
    ds = wb.dataset(truth + np.random.default_rng(0).normal(0, 0.01, truth.shape), sd=0.01)
    result = wb.mcr(ds, 3, closure=1, unimodal="both")
    assert peaks(result["scores"].values) == peaks(result["loadings"].values) == 1
    assert_close(result["scores"].sum("component"), np.ones(30), 1e-6)
    assert result["reduced_chi2"] < 1.15


def test_known_spectra_give_concentrations_with_honest_errors():
    ds, amounts, profiles = mixtures("overlapping", 0, samples=300)
    result = wb.mcr(ds.isel(sample=slice(100)), 3, known=profiles.T)
    assert_close(result["loadings"], profiles)
    new = wb.project(result, ds.isel(sample=slice(100, None)))
    z = (new["scores"].values - amounts[100:]) / np.einsum("iaa->ia", new["scores_cov"]) ** 0.5
    assert 0.92 <= np.mean(np.abs(z) < 1.96) <= 0.98


def test_known_zeros_remove_the_ambiguity():
    ds, amounts, profiles = mixtures("overlapping", 0, noise=0.001)
    assert error_of(wb.mcr(ds, 3), amounts, profiles) > 0.1
    absent = np.arange(40)[:, None] % 3 == np.arange(3)
    amounts = amounts * ~absent
    noise = np.random.default_rng(0).normal(0, 0.001, (40, 60))
    ds = wb.dataset(amounts @ profiles.T + noise, sd=0.001)
    result = wb.mcr(ds, 3, absent={a + 1: np.flatnonzero(absent[:, a]) for a in range(3)})
    assert not result["scores"].values[absent].any()
    assert_close(result["loadings"], profiles / profiles.sum(axis=0), 0.01)
    assert wb.cross_validate(result, folds=3)["scores"].values[absent].max() == 0


def test_a_profile_can_be_known_in_part(air):
    result = wb.mcr(air, 5, known={"no metals": pd.Series({"Zn": 0.0, "Pb": 0.0})})
    assert not result["loadings"].sel(component=1, feature=["Zn", "Pb"]).any()


def test_a_weak_species_has_three_times_its_sd(air):
    sd = air["value_sd"].where(air["feature"] != "Ni", 3 * air["value_sd"]).values
    expected = wb.mcr(wb.dataset(air["value"].values, sd=sd), 3)
    assert_close(wb.mcr(air, 3, weak="Ni")["value"], expected["value"], 1e-6)


def test_a_total_is_apportioned_and_does_not_steer():
    ds = mixtures("selective", 0)[0]
    wild = ds["value"].values.sum(axis=1) * np.random.default_rng(0).uniform(0.8, 1.2, 40)
    sd = np.c_[ds["value_sd"].values, np.full(40, 0.3)]
    result = wb.mcr(wb.dataset(np.c_[ds["value"].values, wild], sd=sd), 3, total=60)
    without = wb.mcr(ds, 3)
    assert_close(result["value"][:, :60], without["value"], 1e-3)
    assert result["dof"] == without["dof"]
    assert_close(result["loadings"][60], np.full(3, 0.5), 0.1)


def test_the_signal_to_noise_ratio_is_that_of_pmf():
    ds = wb.dataset([[3.0, 0.5], [5, 2], [0.5, 1]], sd=1)
    assert_close(wb.mcr(ds, 1)["signal_to_noise"], [2, 1 / 3])


def test_a_zero_feature_and_slightly_negative_values_are_fitted():
    ds, *truth = mixtures("selective", 0)
    assert ds["value"].min() < 0
    values = np.c_[ds["value"].values, np.zeros(40)]
    for result in (wb.mcr(wb.dataset(values), 3), wb.mcr(wb.dataset(values, sd=0.01), 3)):
        assert not result["loadings"][60].any() and not result["share"][60].any()
        assert error_of(result.isel(feature=slice(60)), *truth) < 0.03


def test_folds_are_aligned_by_order_and_scale_alone():
    result = wb.mcr(mixtures("selective", 0)[0], 3)
    held_out = wb.cross_validate(result, folds=4)["scores"]
    assert held_out.min() >= 0
    assert_close(held_out, result["scores"], 0.03)


NAN = np.nan
EVERYWHERE = {1: np.ones(12, bool)}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_components": 13}, "the largest possible is 12"),
        ({"closure": -1}, "must be a positive number"),
        ({"unimodal": "up"}, "unimodal must be one of"),
        ({"runs": "day"}, 'no sample label "day"'),
        ({"weak": ["Zn"]}, 'weak names "Zn"'),
        ({"known": np.ones((4, 15))}, "known has 4 profiles"),
        ({"known": np.ones((2, 15))}, "a multiple or a mixture"),
        ({"known": np.zeros((1, 15))}, "is 0 at every feature"),
        ({"known": -np.ones((1, 15))}, "is negative"),
        ({"known": np.arange(15)[None] % 2, "unimodal": "loadings"}, "more than one maximum"),
        ({"absent": EVERYWHERE}, "Component 1 is absent from every sample"),
        ({"absent": {1: "s0", 2: "s0", 3: "s0"}, "closure": 1}, 'absent from sample "s0"'),
        ({"absent": {1: "blank"}}, 'absent names "blank"'),
        ({"absent": {4: "s0"}}, "at most 3"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        wb.mcr(measured(), **{"n_components": 3} | options)


def test_bad_tables_are_named():
    with pytest.raises(ValueError, match=r"of the signal is negative.*Centring"):
        wb.mcr(wb.center(measured()), 2)
    with pytest.raises(ValueError, match="No value is above 0"):
        wb.mcr(wb.dataset(np.zeros((4, 5))), 2)
    _, amounts, profiles = mixtures("selective", 0)
    with pytest.raises(ValueError, match="only 3 can be told apart"):
        wb.mcr(wb.dataset(amounts @ profiles.T), 5)


def test_the_scan_counts_the_components_and_sees_which_are_stable():
    scan = wb.rank_scan(mixtures("sources", 0, samples=60, features=60)[0], 4, method="mcr")
    assert scan["suggested_rank"] == 3
    assert scan["reduced_chi2"].sel(rank=3) == pytest.approx(1, abs=0.1)
    assert scan["stability"].sel(rank=3) > 0.95 > scan["stability"].sel(rank=4)
    assert "Stability" in wb.plot.rank_scan(scan).axes[2].get_ylabel()


def test_cells_below_a_limit_do_not_bias_the_profiles(tmp_path):
    ds, amounts, profiles = mixtures("sources", 0, 0.05, samples=150, features=12)
    values, truth = ds["value"].values.copy(), amounts @ profiles.T
    limit = np.median(values[:, 0])
    low = values[:, 0] < limit
    text = pd.DataFrame(values, columns=list("abcdefghijkl")).astype(object)
    text.loc[low, "a"] = f"<{limit}"
    text.to_csv(path := tmp_path / "limits.csv", index=False)
    result = wb.mcr(wb.with_errors(wb.read(path), proportional=0.07), 3)
    assert result["value"].values[low, 0].mean() == pytest.approx(truth[low, 0].mean(), rel=0.06)


def test_errors_from_replicates_give_intervals_that_hold_on_new_ones():
    rng = np.random.default_rng(0)
    _, amounts, profiles = mixtures("selective", 0, samples=60, features=80)
    drifts = np.cumsum(rng.normal(0, 0.003, (180, 80)), axis=1)
    values = np.repeat(amounts, 3, axis=0) @ profiles.T + drifts + 0.2
    ds = wb.dataset(values, pot=np.arange(180) // 3)
    result = wb.mcr(wb.errors_from_replicates(ds.isel(sample=slice(36)), "pot"), 3)
    new = wb.project(result, ds.isel(sample=slice(36, None)))
    scores = new["scores"].values.reshape(-1, 3, 3)
    claimed = np.einsum("iaa->a", new["scores_cov"]) / new.sizes["sample"]
    assert (scores.var(axis=1, ddof=1).mean(axis=0) < 2 * claimed).all()


def test_a_block_bootstrap_says_which_components_come_back():
    ds = mixtures("sources", 0, samples=80, features=12)[0]
    episode = np.zeros((80, 12))
    episode[40:44, 5] = 3 * ds["value"].values[:, 5].max()
    ds = wb.dataset(ds["value"].values + episode, sd=ds["value_sd"].values)
    result = wb.mcr(ds, 4)
    rare = int(
        (result["scores"][40:44].sum("sample") / result["scores"].sum("sample")).argmax("component")
    )
    found = wb.bootstrap(result, draws=20, block=8)
    assert np.delete(found["recovered"].values, rare).min() >= 0.9
    assert 0.4 < found["recovered"][rare] < 1  # some draws miss the episode
    assert (found["scores_cov"][:, 0, 0] >= result["scores_cov"][:, 0, 0]).all()
    with pytest.raises(ValueError, match="may be at most 20"):
        wb.bootstrap(result, block=21)


def test_binary_mixtures_do_not_trap_the_search():
    ds, *truth = mixtures("selective", 1001)  # half of all random starts end at 100 times the χ²
    assert error_of(wb.mcr(ds, 3), *truth) < 0.02


def test_a_tall_table_keeps_a_source_that_few_samples_have(monkeypatch):
    rng = np.random.default_rng(0)
    amounts, profiles = rng.gamma(1, size=(3000, 3)), rng.uniform(size=(3, 15)) ** 3
    amounts[3:, 2], amounts[:3, 2] = 0, 3
    sd = 0.01 * np.exp(0.3 * rng.normal(size=(3000, 15)))
    ds = wb.dataset(rng.normal(amounts @ profiles, sd), sd=sd)
    quick = wb.mcr(ds, 3)
    monkeypatch.setattr("workbench.kernels.resolution.fitting.PRACTICE_ROWS", 3000)
    assert float(quick["chi2"]) == pytest.approx(float(wb.mcr(ds, 3)["chi2"]), rel=1e-3)
    assert quick["chi2"] < 1.1 * quick["dof"]


def replicated_bands(width):
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, width)
    bands = np.exp(-(((axis - np.c_[[0.3, 0.7]]) / 0.06) ** 2))
    truth = np.vstack([np.eye(2), rng.uniform(0.2, 1, (4, 2))]).repeat(3, axis=0) @ bands
    values = rng.normal(truth + rng.normal(0, 0.01, (18, 1)), 0.01)
    ds = wb.dataset(values, pot=np.arange(18) // 3)
    return wb.errors_from_replicates(ds, "pot", model="covariance"), bands


def test_a_replicate_covariance_has_no_limit_of_width():
    ds, bands = replicated_bands(6500)
    fit = wb.mcr(ds, 2, starts=1)
    assert np.corrcoef(fit["loadings"].values.T, bands)[:2, 2:].max(axis=0).min() > 0.995
    assert float(fit["chi2"]) == pytest.approx(float(wb.mlpca(ds, 2)["chi2"]), rel=0.01)


def test_undoing_a_filter_without_a_dense_matrix_gives_the_same_fit(monkeypatch):
    ds = wb.savgol(replicated_bands(80)[0])
    dense = wb.mcr(ds, 2, starts=1)
    monkeypatch.setattr("workbench.kernels.resolution.objective.MOST_DENSE", 0)
    np.testing.assert_allclose(wb.mcr(ds, 2, starts=1)["value"], dense["value"], atol=1e-5)
