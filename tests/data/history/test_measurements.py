"""An estimate never passes for the data."""

import numpy as np
import pytest

import workbench as wb
from workbench.views.profiles import profiles_of

VIEWS = {
    "pca": wb.pca,
    "ppca": wb.ppca,
    "factor_analysis": lambda ds: wb.factor_analysis(ds, 2),
    "ica": lambda ds: wb.ica(ds, 2),
    "pursuit": lambda ds: wb.projection_pursuit(ds, starts=4, gamma=0.1),
    "trace": lambda ds: wb.ridge_trace(ds, gammas=[0.1, 1], starts=4),
}


def noisy(level=0.0):
    rng = np.random.default_rng(0)
    return rng.normal(level + 0.5 * rng.normal(size=(60, 2)) @ rng.normal(size=(2, 20)))


@pytest.mark.filterwarnings("ignore")  # a table of exactly low rank has no unique variances
@pytest.mark.parametrize("method", VIEWS)
def test_no_view_of_an_estimate_explains_more_than_pca_of_the_data(method):
    ds = wb.dataset(noisy(), sd=1)
    view = VIEWS[method](wb.mlpca(ds, 3, intercept="column"))
    most = float(wb.pca(ds, 3)["explained"].sum())
    assert (view["explained"].sum("component") > 0.1).all()
    assert (view["explained"].sum("component") < most).all() and most < 0.6
    for again in wb.replay(view), wb.project(view, ds):
        np.testing.assert_allclose(again["explained"], view["explained"], rtol=1e-6)


def test_with_equal_errors_the_shares_are_those_of_plain_pca():
    ds = wb.dataset(noisy(), sd=1)
    view = wb.pca(wb.mlpca(ds, 2, intercept="column"))
    np.testing.assert_allclose(view["explained"], wb.pca(ds)["explained"])


def test_gaps_and_later_steps_are_followed():
    values = noisy(10)
    values[3, 4] = np.nan
    estimate = wb.mlpca(wb.dataset(values, sd=1), 3)
    view = wb.pca(wb.normalize(estimate.isel(sample=slice(2, None)), "area"))
    curves = profiles_of(view)[0]
    np.testing.assert_array_equal(curves["estimate"], view["value"])
    filled = np.where(np.isnan(values), estimate["value"], values)
    np.testing.assert_allclose(curves["value"], (values / filled.sum(axis=1, keepdims=True))[2:])
    assert view["explained"].sum() < 0.6


def test_measurements_that_a_later_step_refuses_are_shown_as_they_were():
    values = noisy(10)
    values[0, 0] = -1
    estimate = wb.mlpca(wb.dataset(values, sd=1), 2)
    view = wb.pca(wb.log(estimate), 1)
    curves = profiles_of(view)[0]
    np.testing.assert_array_equal(curves["value"], values)
    np.testing.assert_allclose(curves["estimate"], estimate["value"])
    assert view["explained"].sum() < 0.5


def test_an_imputed_cell_is_no_measurement():
    values = noisy(10)
    values[3, 4] = np.nan
    view = wb.pca(wb.scale(wb.impute(wb.dataset(values), 2)))
    curves = profiles_of(view)[0]
    np.testing.assert_array_equal(curves["value"], view["value"].where(~np.isnan(values)))
    np.testing.assert_array_equal(curves["estimate"], view["value"])
