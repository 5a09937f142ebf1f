"""MLPCA on errors that were filtered or normalised, against the same errors as dense matrices."""

import numpy as np
import pytest
from awkward_cells import PREPROCESSING, spectra

import workbench as wb
from workbench.data.layout import to_table
from workbench.data.uncertainty.errors import Errors
from workbench.steps.decomposition.mlpca_input import noise_of


def densely(ds):
    return wb.dataset(ds["value"].values, cov=wb.covariance(ds).values)


def assert_same_fit(ours, dense):
    sd = dense["value_sd"].values.mean(axis=1, keepdims=True)
    assert float(ours["chi2"]) == pytest.approx(float(dense["chi2"]), rel=1e-4)
    assert np.abs((ours["value"].values - dense["value"].values) / sd).max() < 0.2
    assert np.abs((ours["value_sd"].values - dense["value_sd"].values) / sd).max() < 0.05


@pytest.mark.parametrize("name", PREPROCESSING)
def test_the_structure_gives_the_dense_answer(name):
    ds = PREPROCESSING[name](spectra(14, 45))
    assert noise_of(to_table(ds)).kind == "sources"
    ours, dense = wb.mlpca(ds, 3), wb.mlpca(densely(ds), 3)
    assert_same_fit(ours, dense)
    assert int(ours["dof"]) == int(dense["dof"])


@pytest.mark.parametrize("name", ["normalize", "snv", "savgol", "snv, derivative"])
def test_so_it_does_with_intercepts_and_missing_cells(name):
    ds = PREPROCESSING[name](spectra(14, 45))
    seen = np.ones(ds["value"].shape, bool)
    seen[1, 20:23] = seen[4, 30] = False
    ds = ds.where(ds["value"].copy(data=seen))
    assert_same_fit(*(wb.mlpca(each, 3, intercept="both") for each in (ds, densely(ds))))


def test_smoothing_before_or_after_is_nearly_the_same_on_a_wide_table():
    raw = spectra(80, 700)
    before, after = wb.mlpca(wb.savgol(raw), 3), wb.savgol(wb.mlpca(raw, 3))
    assert np.abs((before["value"] - after["value"]) / after["value_sd"]).mean() < 0.3
    assert float(before["chi2"] / before["dof"]) == pytest.approx(1, abs=0.02)
    new = wb.project(before, raw.isel(sample=[3, 5]))
    np.testing.assert_allclose(new["scores"], before["scores"][[3, 5]], atol=1e-6)


@pytest.mark.parametrize("name", ["normalize", "snv", "savgol"])
def test_the_rank_is_found_on_a_wide_table(name):
    scan = wb.rank_scan(PREPROCESSING[name](spectra(40, 900)), starts=2)
    assert int(scan["suggested_rank"]) == 3


def replicated(width, offset=0.3, gain=0.0, model="covariance"):
    """Return ten mixtures that were measured three times with drifts, and the truth."""
    rng, axis = np.random.default_rng(1), np.linspace(0, 1, width)
    amounts = rng.uniform(0.5, 2, (10, 3)).repeat(3, axis=0)
    truth = amounts @ (np.exp(-(((axis - np.c_[[0.3, 0.5, 0.7]]) / 0.06) ** 2)) + 0.1)
    offsets, gains = rng.normal(size=(2, 30, 1))
    values = rng.normal(truth * (1 + gain * gains) + offset * offsets, 0.01)
    ds = wb.dataset(values, pot=np.arange(30) // 3, amount=amounts[:, 0])
    return wb.errors_from_replicates(ds, "pot", model=model), truth


@pytest.mark.parametrize("name", ["savgol", "first derivative", "polynomial baseline"])
def test_a_replicate_covariance_gives_the_dense_answers(name):
    ds = PREPROCESSING[name](replicated(150)[0])
    dense = wb.dataset(ds["value"].values, cov=wb.covariance(ds)[0].values, amount=ds["amount"])
    assert noise_of(to_table(ds)).kind == "sources"
    ours, theirs = wb.mlpca(ds, 3), wb.mlpca(dense, 3)
    assert float(ours["chi2"]) == pytest.approx(float(theirs["chi2"]), rel=1e-6)
    assert ours["dof"] == theirs["dof"]
    np.testing.assert_allclose(ours["value"], theirs["value"], atol=1e-6)
    predicted = (wb.pls(each, "amount", 3)["predicted"] for each in (ds, dense))
    np.testing.assert_allclose(*predicted, atol=1e-6)


def test_a_wide_replicate_covariance_is_never_made_dense(monkeypatch):
    ds, truth = replicated(7000)
    monkeypatch.delattr(Errors, "dense")
    fit = wb.mlpca(ds.isel(feature=slice(100, None)), 3)
    assert float(fit["chi2"] / fit["dof"]) == pytest.approx(1, abs=0.1)
    assert np.mean(np.abs(fit["value"] - truth[:, 100:]) < 1.96 * fit["value_sd"]) > 0.9
    assert np.abs(wb.pls(ds, "amount", 3)["predicted"][:, 0] - ds["amount"]).max() < 0.01


@pytest.mark.parametrize(
    ("name", "intercept", "drifts"),
    [
        ("normalize", "none", (0.01, 0.02)),
        ("normalize", "none", (0.1, 0.1, "parametric")),
        ("area", "column", (0.1, 0.1)),
        ("snv", "none", (0.01, 0.02)),
        ("msc", "none", (0.01, 0.02)),
    ],
)
def test_drifts_do_not_shrink_the_estimate_of_a_normalised_table(name, intercept, drifts):
    raw, truth = replicated(1500, *drifts)
    ds = PREPROCESSING[name](raw)
    truth = wb.project(ds, wb.dataset(truth))["value"].values
    fit = wb.mlpca(ds, 2 if name == "area" else 3, intercept=intercept)
    misses = fit["value"].values - truth
    assert misses.std() < 0.5 * np.std(ds["value"].values - truth)
    assert np.mean(np.abs(misses) < 1.96 * fit["value_sd"].values) > 0.9
    assert float(fit["chi2"] / fit["dof"]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("drifts", [(0.01, 0.02), (0.1, 0.1, "parametric")])
@pytest.mark.parametrize(
    "names",
    [
        ("snv", "normalize"),
        ("normalize", "snv"),
        ("normalize", "savgol", "area"),
        ("area", "first derivative", "snv"),
        ("normalize", "msc"),
        ("savgol",),
        ("polynomial baseline",),
    ],
    ids=" then ".join,
)
def test_nor_after_any_chain_of_filters_and_normalisations(names, drifts):
    ds, truth = replicated(600, *drifts)
    for name in names:
        ds = PREPROCESSING[name](ds)
    truth = wb.project(ds, wb.dataset(truth))["value"].values
    fit = wb.mlpca(ds, 3)
    misses = fit["value"].values - truth
    assert misses.std() < np.std(ds["value"].values - truth)  # a gain passes for signal
    assert np.mean(np.abs(misses) < 1.96 * fit["value_sd"].values) > 0.9
    assert float(fit["chi2"] / fit["dof"]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("average", [False, True])
def test_a_gain_error_is_followed_through_scaling_and_a_filter(average):
    raw = replicated(60, 0.1, 0.1)[0]
    raw = wb.errors_from_replicates(raw, "pot", model="parametric", average=average)
    scaled = wb.scale(raw)
    table = to_table(wb.savgol(scaled))
    matrix = wb.savgol(wb.dataset(np.eye(60)))["value"].values.T
    expected = matrix @ wb.covariance(scaled).values @ matrix.T
    np.testing.assert_allclose(table.errors.dense(), expected, atol=1e-10)
    rest = table.errors.basis[:, :, table.errors.own_term] - table.values
    assert np.ptp(rest, axis=0).max() < 1e-9  # so it holds no sample's noise


def test_normalising_twice_gives_the_errors_of_the_last_normalisation():
    raw = replicated(60, 0.1, 0.1)[0]
    twice, once = wb.covariance(wb.snv(wb.normalize(raw))), wb.covariance(wb.snv(raw))
    np.testing.assert_allclose(twice, once, atol=1e-12)


def peaks_on_slopes(width, uneven):
    rng, axis = np.random.default_rng(3), np.linspace(0, 1, width)
    peaks = rng.uniform(0.5, 2, (40, 3)) @ np.exp(-(((axis - np.c_[[0.3, 0.5, 0.7]]) / 0.028) ** 2))
    sd = 0.01 * (rng.uniform(0.5, 2, peaks.shape) if uneven else 1)
    slopes = rng.normal(0, 0.3, (40, 2)) @ [np.ones(width), axis]
    return wb.dataset(rng.normal(peaks + slopes, sd), sd=sd)


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize(
    ("width", "window", "uneven"), [(100, 11, False), (150, 11, True), (800, 61, False)]
)
def test_smoothing_and_a_baseline_fit_in_either_order(width, window, uneven, method):
    raw = peaks_on_slopes(width, uneven)
    first = wb.baseline(wb.savgol(raw, window), method)
    for ds in (first, wb.savgol(wb.baseline(raw, method), window)):
        fit = wb.mlpca(ds, 3)
        assert float(fit["chi2"] / fit["dof"]) == pytest.approx(1, abs=0.25)
    again = wb.project(first, raw)
    np.testing.assert_allclose(again["value_sd"], first["value_sd"])


@pytest.mark.parametrize("method", ["arpls", "asls"])
def test_the_sd_after_smoothing_and_a_baseline_is_the_scatter_of_repeats(method):
    spectrum = sum(np.exp(-(((np.arange(150) - at) / 3) ** 2)) for at in (45, 75, 105))
    repeats = wb.dataset(np.random.default_rng(0).normal(spectrum, 0.01, (200, 150)), sd=0.01)
    ds = wb.baseline(wb.savgol(repeats), method)
    assert float(ds["value_sd"].mean() / ds["value"].std("sample").mean()) == pytest.approx(1, 0.25)


@pytest.mark.parametrize("name", ["normalize", "snv"])
def test_drifts_in_each_sample_s_own_covariance_do_not_shrink_the_estimate(name):
    raw, truth = replicated(120, 0.1, 0.1)
    covariances = wb.covariance(raw).values * np.linspace(0.9, 1.1, 30)[:, None, None]
    ds = PREPROCESSING[name](wb.dataset(raw["value"].values, cov=covariances))
    fit = wb.mlpca(ds, 3)
    misses = fit["value"].values - wb.project(ds, wb.dataset(truth))["value"].values
    assert np.mean(np.abs(misses) < 1.96 * fit["value_sd"].values) > 0.9


@pytest.mark.parametrize("step", [wb.log, wb.clr])
@pytest.mark.parametrize("model", ["covariance", "parametric"])
def test_drifts_do_not_bias_the_estimate_of_logarithms(step, model):
    rng, axis = np.random.default_rng(1), np.linspace(0, 1, 50)
    logs = rng.normal(0, 0.3, (24, 2)) @ [np.sin(5 * axis), np.exp(-(((axis - 0.6) / 0.1) ** 2))]
    truth = np.exp(1 + logs).repeat(3, axis=0)
    values = rng.normal(truth * rng.normal(1, 0.02, (72, 1)) + rng.normal(0, 0.08, (72, 1)), 0.01)
    raw = wb.dataset(values, pot=np.arange(72) // 3)
    ds = wb.scale(step(wb.errors_from_replicates(raw.isel(sample=slice(60)), "pot", model=model)))
    fit, expected = wb.mlpca(ds, 2, intercept="column"), wb.project(ds, wb.dataset(truth))["value"]
    for found in (fit, wb.project(fit, raw.isel(sample=slice(60, None)))):
        assert (abs(found["value"] - expected) < 1.96 * found["value_sd"]).mean() > 0.88
