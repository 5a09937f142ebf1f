"""MLPCA of an image: loadings from a sample of the pixels, and scores block by block."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import workbench as wb
from workbench.data.history import in_blocks


def pixels(count, specks=0, seed=0):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(0, 0.5, (count, 4))
    amounts[specks:, 3] = 0
    truth = amounts @ rng.uniform(0.2, 3, (4, 20))
    sd = 0.01 * truth * rng.lognormal(0, 0.5, truth.shape)
    return rng.normal(truth, sd), sd, truth


ERRORS = {
    "none": lambda values, sd: wb.dataset(values),
    "by cell": lambda values, sd: wb.dataset(values, sd=sd),
    "model by sample": lambda values, sd: wb.center(
        wb.with_errors(wb.dataset(values), proportional=0.01, constant=sd[:, :1]).isel(
            sample=slice(None, None, -1)
        )
    ),
}


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("declare", ERRORS.values(), ids=ERRORS)
@pytest.mark.filterwarnings("ignore:A few cells steer")
def test_blocks_give_what_one_pass_gives(monkeypatch, declare, robust):
    values, sd, _ = pixels(400)
    values[3], values[7, 2:], values[300, 5], values[200, 1] = np.nan, np.nan, np.nan, 90
    ds = declare(values, sd)
    options = {"intercept": "both", "robust": robust, "max_samples": 100}
    whole = wb.mlpca(ds, 3, **options)
    monkeypatch.setattr(in_blocks, "BLOCK_CELLS", 1000)
    fit = wb.mlpca(ds, 3, **options)
    xr.testing.assert_allclose(fit.drop_vars("_seal"), whole.drop_vars("_seal"), atol=1e-8)
    assert wb.replay(fit).equals(fit)


@pytest.mark.filterwarnings("ignore:A few cells steer")
@pytest.mark.parametrize("specks", [0, 6])
def test_a_sample_gives_honest_errors_for_every_pixel_and_finds_specks(specks):
    values, sd, truth = pixels(20_000, specks)
    ds, rank = wb.dataset(values, sd=sd), 3 + bool(specks)
    fit, full = wb.mlpca(ds, rank, max_samples=1000), wb.mlpca(ds, rank)
    assert 1 <= fit["chi2"] / full["chi2"] < 1.01
    sizes = np.abs(fit["value"] - truth) / fit["value_sd"]
    assert sizes[:6].max() < 4.5
    assert (sizes < stats.norm.ppf(0.975)).mean() == pytest.approx(0.95, abs=0.01)


def test_right_errors_pass_the_test_of_a_sampled_fit():
    fits = [
        wb.mlpca(wb.dataset(values, sd=sd), 3, max_samples=150)
        for values, sd, _ in (pixels(3000, seed=seed) for seed in range(30))
    ]
    assert stats.kstest([float(fit["chi2_p_value"]) for fit in fits], "uniform").pvalue > 0.01
    assert np.mean([fit["chi2"] / fit["dof"] for fit in fits]) == pytest.approx(1, abs=0.004)


def test_a_feature_that_few_samples_have_is_not_lost():
    values, sd, truth = pixels(10_000)
    values[20:, 4] = np.nan
    fit = wb.mlpca(wb.dataset(values, sd=sd), 3, max_samples=200)
    np.testing.assert_allclose(fit["value"][:, 4], truth[:, 4], rtol=0.1)


def test_too_few_samples_for_the_rank_are_refused():
    with pytest.raises(ValueError, match="max_samples must be a whole number of at least 30"):
        wb.mlpca(wb.dataset(pixels(100)[0]), 3, max_samples=5)
