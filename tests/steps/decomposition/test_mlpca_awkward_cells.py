"""Gross cells, noise models and limits in MLPCA: slices of the studies in benchmarks/mlpca.py."""

import warnings

import awkward_cells as awkward
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb

ERRORS = ["equal", "stated", "proportional", "unknown"]


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("share", [0, 1e-9, 0.02])
def test_gross_cells_are_flagged_and_do_not_turn_the_fit(errors, share):
    for seed in range(3):
        angle, missed, wrongly_flagged = awkward.robust_figures(seed, share, errors)
        assert angle < 5 and missed == wrongly_flagged == 0


@pytest.mark.parametrize(("shape", "skew"), [((20, 400, 3), 0.5), ((600, 20, 3), 1.2)])
def test_so_they_are_in_wide_and_in_skewed_tables(shape, skew):
    angle, missed, wrongly_flagged = awkward.robust_figures(0, 0.02, "equal", shape, skew=skew)
    assert angle < 5 and missed + wrongly_flagged <= 2


@pytest.mark.parametrize("intercept", ["none", "column", "row", "both"])
def test_a_robust_fit_is_the_plain_fit_without_the_gross_cells(intercept):
    ds, _, gross = awkward.spoilt(1, 0.01)
    ds = ds.where(ds["value"].copy(data=np.arange(gross.size).reshape(gross.shape) % 37 > 0))
    ours = wb.mlpca(ds, 3, intercept=intercept, robust=True)
    assert np.array_equal(ours["outlier"], gross & ds["value"].notnull().values)
    plain = wb.mlpca(ds.where(ds["value"].copy(data=~gross)), 3, intercept=intercept)
    assert float(ours["chi2"]) == pytest.approx(float(plain["chi2"]), rel=1e-3)
    assert int(ours["dof"]) == int(plain["dof"]) and "outlier" not in plain


def test_pure_noise_has_no_gross_cells_and_an_odd_sample_keeps_its_own():
    values = np.random.default_rng(0).normal(size=(40, 100))
    assert not wb.mlpca(wb.dataset(values), 2, robust=True)["outlier"].any()
    ds = awkward.spoilt(0, 0, "equal", (60, 100, 3))[0]
    values = ds["value"].values + 0.1 * values[0] * (np.arange(60) == 7)[:, None]
    fit = wb.mlpca(wb.dataset(values, sd=0.02), 3, robust=True)
    assert fit["outlier"].sum() <= 4 and fit["sample_chi2"].argmax("sample") == 7


@pytest.mark.parametrize("errors", ERRORS)
def test_new_samples_are_flagged_each_by_itself(errors):
    ds, _, gross = awkward.spoilt(2, 0.02, errors)
    fit = wb.mlpca(ds.isel(sample=slice(60)), 3, robust=True)
    new, few = (wb.project(fit, ds.isel(sample=slice(60, end))) for end in (90, 65))
    assert np.array_equal(new["outlier"], gross[60:])
    np.testing.assert_allclose(few["scores"], new["scores"][:5])


@pytest.mark.parametrize("step", [wb.snv, wb.savgol])
def test_a_spike_is_found_in_preprocessed_spectra(step):
    raw = awkward.spectra(30, 200)
    values = raw["value"].values.copy()
    values[4, 100] += 1
    spiked = wb.dataset(values, sd=raw["value_sd"].values, features=np.arange(200))
    ours, clean = wb.mlpca(step(spiked), 3, robust=True), wb.mlpca(step(raw), 3)
    assert ours["outlier"][4, 100] and ours["outlier"].sum() <= 11
    assert wb.metrics.subspace_angle(ours["loadings"].values, clean["loadings"].values) < 2


@pytest.mark.parametrize("errors", ["equal", "unknown"])
def test_a_plain_fit_names_the_cell_that_steers_it(errors):
    ds, _, gross = awkward.spoilt(0, 1e-9, errors)
    ((row, column),) = np.argwhere(gross)
    with pytest.warns(UserWarning, match=f'steer this fit: "{column}" in sample "{row}"\\. '):
        wb.mlpca(ds, 3)


def test_clean_tables_get_no_such_warning():
    with warnings.catch_warnings(action="error"):
        for seed in range(5):
            wb.mlpca(awkward.spoilt(seed, 0, "equal", (12, 10, 2), skew=1.5)[0], 4)
            wb.mlpca(wb.simulate.tiny(seed=seed), 2)
        wb.mlpca(wb.examples.load("st_louis"), 7)


@pytest.mark.parametrize("noise", ["counting", "proportional", "replicates"])
@pytest.mark.parametrize("intercept", ["none", "column"])
def test_a_noise_model_does_not_bias_fitted_or_new_samples(noise, intercept):
    assert np.abs(awkward.bias(0, noise, intercept=intercept)).max() < 0.03


def test_nor_does_it_after_scaling_or_for_new_samples_with_no_errors():
    ds, truth = awkward.noisy(0, "counting")
    fit = wb.mlpca(wb.convert_units(ds, 10), 2)
    new = wb.project(fit, wb.dataset(ds["value"].values))
    assert float(fit["value"].mean()) == pytest.approx(10 * truth.mean(), rel=0.03)
    np.testing.assert_allclose(new["value"], fit["value"])


def test_the_bootstrap_reweights_its_draws():
    fit = wb.mlpca(awkward.noisy(0, "proportional", (60, 30, 2))[0], 2)
    ratio = wb.bootstrap(fit, draws=20)["scores_cov"][:, 0, 0] / fit["scores_cov"][:, 0, 0]
    assert 0.8 < ratio.median() < 1.6


@pytest.mark.parametrize(
    ("errors", "prepare"), [("unknown", wb.center), ("stated", wb.log), ("proportional", wb.log)]
)
def test_batches_with_other_limits_stay_one_population(errors, prepare):
    ds = awkward.two_batches(0, errors, samples=300)[0]
    assert max(awkward.batch_figures(ds, prepare, 4)) < 0.62
    assert min(awkward.batch_figures(ds.drop_vars("below_limit"), prepare, 4)) > 0.9


@pytest.mark.parametrize("high", [1.0, 10.0])
def test_censored_cells_are_estimated_and_count_for_no_degrees_of_freedom(high):
    ds, truth = awkward.two_batches(0, "stated", high=high)
    fit, below = wb.mlpca(ds, 3), ds["below_limit"].values
    assert np.mean(fit["value"].values[below] / truth[below]) == pytest.approx(1, abs=0.03)
    assert int(fit["dof"]) == 197 * 5 - below.sum()
    assert float(fit["chi2"] / fit["dof"]) == pytest.approx(1, abs=0.15)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    shape=st.sampled_from([(4, 3), (12, 5), (5, 14)]),
    errors=st.sampled_from([{}, {"sd": 0.1}, {"counting": True}, {"proportional": 0.1}]),
    oddity=st.sampled_from(["exact", "constant", "gaps", "all below", "some below"]),
    intercept=st.sampled_from(["none", "column", "both"]),
    robust=st.booleans(),
)
def test_odd_tables_give_estimates_that_project_onto_themselves(
    seed, shape, errors, oddity, intercept, robust
):
    rng = np.random.default_rng(seed)
    values, below = 10 * awkward.mixtures(rng, *shape, 2)[0], np.zeros(shape, bool)
    if oddity != "exact":
        values *= rng.lognormal(sigma=0.1, size=shape)
    if oddity == "gaps":
        values[0, 1:] = values[2, 0] = np.nan
    below[:, 0], below[1:3, 1] = oddity == "all below", oddity == "some below"
    values[below] = 2.0
    if oddity == "constant":
        values[:, 1] = 3.0
    ds = wb.dataset(values).assign(below_limit=(("sample", "feature"), below))
    ds = wb.with_errors(ds, **errors) if errors else ds
    fit = wb.mlpca(ds, 1 + (min(shape) > 3), intercept=intercept, robust=robust)
    assert np.isfinite(fit["value"][1:]).all()
    np.testing.assert_allclose(wb.project(fit, ds)["value"], fit["value"], atol=1e-6)
