from functools import partial

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from tables import assert_close, measured, spectra

import workbench as wb

VALUES = spectra(features=40)
RAW = wb.dataset(VALUES, sd=0.01, samples=list("abcdefghijkl"))
CENTRED = VALUES - VALUES.mean(0)


def scatter_corrected(reference):
    gains, offsets = np.polyfit(reference, VALUES.T, 1)
    return (VALUES - offsets[:, None]) / gains[:, None]


CASES = {
    "length": (wb.normalize, VALUES / np.linalg.norm(VALUES, axis=1)[:, None]),
    "area": (partial(wb.normalize, norm="area"), VALUES / VALUES.sum(1)[:, None]),
    "center": (wb.center, CENTRED),
    "auto": (wb.scale, scipy.stats.zscore(VALUES, ddof=1)),
    "pareto": (partial(wb.scale, method="pareto"), CENTRED / VALUES.std(0, ddof=1) ** 0.5),
    "range": (partial(wb.scale, method="range"), CENTRED / np.ptp(VALUES, axis=0)),
    "snv": (wb.snv, scipy.stats.zscore(VALUES, axis=1, ddof=1)),
    "msc": (wb.msc, scatter_corrected(VALUES.mean(0))),
    "median msc": (partial(wb.msc, reference="median"), scatter_corrected(np.median(VALUES, 0))),
    "log": (partial(wb.log, base=10), np.log10(VALUES)),
    "clr": (wb.clr, np.log(VALUES / scipy.stats.gmean(VALUES, axis=1)[:, None])),
    "detrend": (partial(wb.baseline, method="polynomial", order=1), scipy.signal.detrend(VALUES)),
}
STEPS = {name: step for name, (step, _) in CASES.items()} | {
    "pqn": partial(wb.normalize, norm="pqn"),
    "savgol": wb.savgol,
    "arpls": wb.baseline,
}


@pytest.mark.parametrize(("step", "expected"), CASES.values(), ids=CASES)
def test_values_agree_with_the_definition(step, expected):
    assert_close(step(RAW)["value"], expected)
    assert_close(step(wb.dataset(VALUES))["value"], expected)


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_units_and_order_do_not_change_the_view(step):
    plain = wb.pca(step(RAW))
    for unit in (1e-9, 1e9):
        scaled = wb.pca(step(wb.dataset(VALUES * unit, sd=0.01 * unit)))
        size = (scaled["scores"].std() / plain["scores"].std()).item()
        assert_close(scaled["scores"] / size, plain["scores"], 1e-6)
        assert_close(scaled["scores_cov"] / size**2, plain["scores_cov"], 1e-6)
    order = np.random.default_rng(0).permutation
    shuffled = step(RAW.isel(sample=order(12), feature=order(40))).sortby(["sample", "feature"])
    assert_close(shuffled["value"], plain["value"], 1e-6)


@pytest.mark.parametrize(
    ("window", "order", "derivative"), [(1, 0, 0), (5, 2, 0), (11, 3, 1), (21, 4, 2)]
)
def test_savgol_agrees_with_scipy(window, order, derivative):
    expected = scipy.signal.savgol_filter(VALUES, window, order, derivative)
    for axis in (np.arange(40), -np.geomspace(1, 100, 40), [f"X{i}" for i in range(40)]):
        result = wb.savgol(wb.dataset(VALUES, features=axis), window, order, derivative=derivative)
        assert_close(result["value"], expected)


def test_savgol_does_not_reach_across_a_cut():
    result = wb.savgol(RAW.drop_sel(feature=range(15, 25)), 7)["value"]
    sides = [scipy.signal.savgol_filter(side, 7, 2) for side in (VALUES[:, :15], VALUES[:, 25:])]
    assert_close(result, np.hstack(sides))


def test_pqn_undoes_dilution_despite_one_large_change():
    profile = np.tile(VALUES[0], (5, 1))
    profile[2, 7] *= 50
    result = wb.normalize(wb.dataset(profile * np.array([[1], [2], [3], [4], [5]])), "pqn")[
        "value"
    ].values
    assert_close(result / result[0, 0], profile / profile[0, 0])


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize("points", [200, 1500])
def test_baseline_recovers_peaks_at_any_resolution(method, points):
    axis = np.linspace(0, 1, points)
    peaks = sum(np.exp(-(((axis - centre) / 0.012) ** 2)) for centre in (0.2, 0.5, 0.7))
    noise = np.random.default_rng(0).normal(0, 0.002, (2, points))
    result = wb.baseline(wb.dataset(peaks + noise + np.outer([1, 2], 2 + np.sin(2 * axis))), method)
    assert np.abs(result["value"] - peaks).max() < 0.08


def test_baseline_removes_offset_errors():
    result = wb.baseline(wb.dataset(VALUES, cov=1e-4 * np.eye(40) + 1))
    assert result["value_sd"].max() < 0.03


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize("errors", ["independent", "drifting", "smoothed"])
def test_mlpca_after_baseline_finds_the_concentrations(method, errors):
    rng, axis = np.random.default_rng(1), np.linspace(0, 1, 150)
    amounts, drifts = rng.uniform(0.5, 2, (30, 3)), 0.3 * np.array([np.ones(150), axis])
    peaks = amounts @ np.exp(-0.5 * ((axis - np.array([[0.3], [0.5], [0.7]])) / 0.02) ** 2)
    values = rng.normal(peaks + rng.normal(size=(30, 2)) @ drifts, 0.01)
    ds = wb.dataset(values, cov=1e-4 * np.eye(150) + (errors == "drifting") * drifts.T @ drifts)
    fit = wb.mlpca(wb.baseline(wb.savgol(ds, 5) if errors == "smoothed" else ds, method), 3)
    residuals = np.linalg.lstsq(np.c_[fit["scores"], np.ones(30)], amounts)[1]
    assert (residuals / 30 < 0.01 * amounts.var(axis=0)).all()
    assert fit["chi2"] / fit["dof"] < 3


def test_missing_cells_pass_through_cellwise_steps():
    values = np.where(VALUES[2, 3] == VALUES, np.nan, VALUES)
    result = wb.scale(wb.log(wb.dataset(values, sd=0.1)))
    assert_close(result["value"], scipy.stats.zscore(np.log(values), ddof=1, nan_policy="omit"))
    assert result["value_sd"].isnull().sum() == 1


def with_row(row):
    return wb.dataset(np.vstack([VALUES[:2], row]), samples=["a", "b", "odd"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wb.normalize(with_row(np.zeros(40))), 'sample "odd": the length is 0'),
        (lambda: wb.normalize(with_row([1, -1 + 1e-9] * 20), "area"), 'sample "odd": the area'),
        (lambda: wb.normalize(wb.snv(RAW), "area"), "12 samples"),
        (lambda: wb.baseline(RAW, smoothness=1e17), "up to 1e"),
        (lambda: wb.snv(with_row(np.full(40, 0.1))), 'sample "odd": the spectrum is flat'),
        (lambda: wb.msc(with_row(np.ones(40))), 'sample "odd"'),
        (lambda: wb.msc(wb.center(RAW)), "before centring"),
        (lambda: wb.log(with_row(-np.ones(40))), 'sample "odd".*shift above 1'),
        (lambda: wb.clr(with_row(np.zeros(40))), 'sample "odd"'),
        (lambda: wb.normalize(with_row([1, np.nan] * 20)), r'sample "odd".*wb.impute'),
        (lambda: wb.normalize(RAW, "lenght"), '"length", "area", "pqn"'),
        (lambda: wb.scale(RAW, "paretto"), '"auto", "pareto", "range"'),
        (lambda: wb.baseline(RAW, "als"), '"arpls", "asls", "polynomial"'),
        (lambda: wb.savgol(RAW, 10), "odd"),
        (lambda: wb.savgol(RAW, 5, derivative=3), "derivative ≤ order"),
        (lambda: wb.savgol(measured(features=7)), "run of 7 features"),
        (lambda: wb.baseline(wb.dataset(np.ones((2, 250_001)), sd=1)), "up to 250,000"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
