"""The reweighting mechanism, around a fitter of its own and against independent answers."""

import numpy as np
import pytest
from awkward_cells import noisy, spoilt, two_batches
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import workbench as wb
from workbench.data.layout import to_table
from workbench.kernels.mlpca import gross_cells
from workbench.kernels.mlpca.censoring import Limits, truncated_moments
from workbench.kernels.mlpca.model import LowRank, ModelForm
from workbench.steps.decomposition.reweighting import fit_reweighted
from workbench.steps.errors.recorded import limits_of, noise_model_of


def rank_one(table, last):
    """A fitter that shares no code with MLPCA."""
    weights = np.where(np.isnan(table.values), 0, table.errors.sd**-2.0)
    weighted, profile = weights * np.nan_to_num(table.values), np.ones(weights.shape[1])
    for _ in range(30):
        amounts = weighted @ profile / (weights @ profile**2)
        profile = amounts @ weighted / (amounts**2 @ weights)
    return LowRank(None, amounts[:, None], profile[:, None])


def test_counts_get_the_poisson_maximum_likelihood_estimate():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(rng.uniform(2, 4, 40), rng.uniform(2, 4, 30)))
    table = to_table(wb.with_errors(wb.dataset(counts), counting=True))
    margins = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    found = fit_reweighted(table, ModelForm(1), rank_one).found
    np.testing.assert_allclose(found.estimate, margins, rtol=0.01)


def test_any_fitter_becomes_robust():
    ds, _, gross = spoilt(0, 0.02, shape=(60, 15, 1))
    weighed = fit_reweighted(to_table(ds), ModelForm(1), rank_one, robust=True)
    assert np.array_equal(weighed.results["outlier"][1], gross)
    assert np.array_equal(np.isnan(weighed.table.values), gross)


@pytest.mark.parametrize("share", [0, 0.02])
def test_a_tall_table_is_cleaned_as_well_from_a_sample_of_its_rows(monkeypatch, share):
    monkeypatch.setattr(gross_cells, "TALL", 400)
    ds, _, gross = spoilt(2, share, shape=(4000, 30, 3))
    flags = wb.mlpca(ds, 3, robust=True, intercept="column")["outlier"].values
    assert np.count_nonzero(flags != gross) <= 3


def test_ordinary_cells_are_fitted_once_as_they_are():
    table, given = to_table(spoilt(0, 0)[0]), []
    fit_reweighted(table, ModelForm(1), lambda t, last: given.append(t) or rank_one(t, last))
    assert len(given) == 1 and given[0] is table


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(-20, 20), st.floats(1e-3, 40))
def test_truncated_moments_are_scipys(low, width):
    _, shift, variance = truncated_moments(*np.array([[0.0], [1.0], [low], [low + width]]))
    assert shift[0] == pytest.approx(stats.truncnorm(low, low + width).mean(), abs=1e-3)
    assert variance[0] == pytest.approx(stats.truncnorm(low, low + width).var(), abs=1e-3)


def test_a_censored_population_is_the_maximum_likelihood_one():
    values = np.random.default_rng(0).normal(10, 2, (300, 1))
    below = values < 10
    limits = Limits(below, np.full(below.sum(), -np.inf), np.full(below.sum(), 10.0))

    def deviance(guess):
        law = stats.norm(*guess)
        return -law.logpdf(values[~below]).sum() - below.sum() * law.logcdf(10)

    best = optimize.minimize(deviance, [10, 2], method="Nelder-Mead").x
    found = limits.populations(np.where(below, 9.0, values))
    np.testing.assert_allclose(np.ravel(found), best, rtol=0.005)


def test_left_out_residuals_are_those_of_a_fit_without_the_cell():
    rng = np.random.default_rng(0)
    basis, sd, values = rng.normal(size=(7, 2)), rng.lognormal(size=7), rng.normal(size=7)
    scores = np.linalg.lstsq(basis / sd[:, None], values / sd)[0]
    found = LowRank(None, scores[None], basis)
    sizes = gross_cells.left_out_residuals(values[None], sd[None], sd[None] ** -2, found, None)
    others = np.linalg.pinv(basis[1:] / sd[1:, None])
    miss = values[0] - basis[0] @ others @ (values / sd)[1:]
    assert sizes[0, 0] == pytest.approx(
        abs(miss) / np.hypot(sd[0], np.linalg.norm(basis[0] @ others))
    )


@pytest.mark.parametrize("noise", ["counting", "proportional", "replicates"])
def test_a_noise_model_is_followed_through_scaling_and_selection(noise):
    ds = wb.convert_units(noisy(0, noise, (40, 9, 2))[0], np.arange(1.0, 10))
    table = to_table(
        wb.scale(ds.isel(feature=[7, 2, 3, 0])).isel(sample=slice(5, 30), feature=[2, 0])
    )
    assert noise_model_of(table).followed_by(table).all()


def test_a_noise_model_covers_only_the_cells_that_it_set():
    ds = wb.dataset(np.arange(12.0).reshape(4, 3), sd=0.7, features=list("abc"))
    ds = wb.with_errors(ds, proportional={"c": 0.1, "a": 0.2}, features=["c", "a"])
    table = to_table(wb.with_errors(ds, constant=1, only_zeros=True))
    expected = (table.values > 0) & [True, False, True]
    assert np.array_equal(noise_model_of(table).followed_by(table), expected)
    assert noise_model_of(to_table(wb.normalize(wb.with_errors(ds, counting=True)))) is None


def test_limits_are_followed_through_logarithms_and_scaling():
    ds = two_batches(0, samples=20)[0]
    below, logs = ds["below_limit"].values, np.log10(ds["value"].values)
    limits = limits_of(to_table(wb.scale(wb.log(ds, base=10))))
    expected = (logs + np.log10(2) - logs.mean(axis=0)) / logs.std(axis=0, ddof=1)
    np.testing.assert_allclose(limits.high, expected[below])
    assert np.isneginf(limits.low).all()
    assert limits_of(to_table(wb.normalize(ds))) is None
