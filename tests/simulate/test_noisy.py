import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

import workbench as wb

SIMULATIONS = [wb.simulate.triangle, wb.simulate.line, wb.simulate.hard, wb.simulate.tiny]


@pytest.mark.parametrize("simulate", SIMULATIONS)
def test_the_errors_are_as_stated_and_the_truth_adds_up(simulate):
    ds = simulate(n_samples=600)
    errors = ((ds["value"] - ds["true_value"]) / ds["value_sd"]).values.ravel()
    assert stats.kstest(errors, "norm").pvalue > 0.001
    model = ds["true_scores"] @ ds["true_loadings"] + ds["true_offset"]
    np.testing.assert_allclose(model, ds["true_value"], atol=1e-12)
    assert simulate().identical(simulate())
    assert not simulate(seed=1)["value"].equals(simulate()["value"])


@pytest.mark.parametrize("errors", ["sample", "cell"])
def test_triangle_follows_its_recipe(errors):
    ds = wb.simulate.triangle(n_samples=3000, alpha=0.2, sigma_log=0.4, errors=errors)
    centres = ds["true_value"].groupby("group").mean().values
    np.testing.assert_allclose(pdist(centres), 1, atol=0.02)
    assert (ds["value_sd"] > 0.2).mean() == pytest.approx(0.2, abs=0.02)
    assert np.log10(ds["value_sd"]).std() == pytest.approx(0.4, abs=0.02)


def test_an_intercept_finds_the_line():
    fit = wb.mlpca(wb.simulate.line(n_samples=400), 1, intercept="column")
    np.testing.assert_allclose(fit["value"].diff("feature"), 5, atol=0.5)


def test_bad_options_are_explained():
    with pytest.raises(ValueError, match="alpha"):
        wb.simulate.triangle(alpha=1)
    with pytest.raises(ValueError, match='"sample", "cell"'):
        wb.simulate.triangle(errors="row")
