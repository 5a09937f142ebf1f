import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernels import common_factors

CRITERIA = {
    "ml": lambda s, model: np.trace(np.linalg.solve(model, s)) + np.linalg.slogdet(model)[1],
    "uls": lambda s, model: np.sum((s - model) ** 2),
    "gls": lambda s, model: np.trace(
        np.linalg.matrix_power(np.eye(len(s)) - np.linalg.solve(s, model), 2)
    ),
}


def sample(rng, rows, columns):
    values = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns))
    values += rng.normal(size=(rows, columns)) * rng.uniform(0.5, 1.5, columns)
    return values - values.mean(axis=0)


@pytest.mark.parametrize("method", CRITERIA)
def test_a_general_optimiser_finds_the_same_model(method):
    rng = np.random.default_rng(0)
    values = sample(rng, 200, 7)
    covariance = np.cov(values.T)

    def model(x):
        return x[:14].reshape(7, 2) @ x[:14].reshape(7, 2).T + np.diag(x[14:] ** 2)

    start = np.r_[np.linalg.eigh(covariance)[1][:, -2:].ravel(), np.ones(7)]
    direct = scipy.optimize.minimize(lambda x: CRITERIA[method](covariance, model(x)), start)
    fit = common_factors.fit_factors(common_factors.correlations(values, 2), method)
    ours = fit.loadings @ fit.loadings.T + np.diag(fit.unique)
    assert fit.converged
    assert CRITERIA[method](covariance, ours) <= direct.fun + 1e-8
    np.testing.assert_allclose(ours, model(direct.x), atol=2e-3)


@pytest.mark.parametrize("method", CRITERIA)
def test_an_exact_model_is_recovered(method):
    rng = np.random.default_rng(1)
    loadings, unique = rng.normal(size=(8, 2)), rng.uniform(0.2, 1, 8)
    white = np.linalg.qr(sample(rng, 50, 8))[0] * 7
    values = white @ np.linalg.cholesky(loadings @ loadings.T + np.diag(unique)).T
    np.testing.assert_allclose(
        common_factors.fit_factors(common_factors.correlations(values, 2), method).unique,
        unique,
        rtol=1e-4,
    )


def test_least_squares_needs_no_covariance_matrix_for_wide_data(monkeypatch):
    values = sample(np.random.default_rng(2), 20, 60)
    dense = common_factors.fit_factors(common_factors.correlations(values, 2), "uls")
    monkeypatch.setattr(common_factors, "DENSE_FEATURES", 10)
    np.testing.assert_allclose(
        common_factors.fit_factors(common_factors.correlations(values, 2), "uls").unique,
        dense.unique,
        rtol=1e-5,
    )


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_varimax_finds_a_simple_structure_from_any_rotation(seed, count):
    rng = np.random.default_rng(seed)
    simple = np.repeat(np.eye(count), 3, axis=0) * rng.uniform(0.5, 2, (3 * count, 1))
    blended = simple @ np.linalg.qr(rng.normal(size=(count, count)))[0]
    turned = np.abs(blended @ common_factors.varimax(blended))
    np.testing.assert_allclose(turned.sum(axis=1), simple.sum(axis=1), atol=1e-7)


def test_score_weights_follow_their_formulas():
    rng = np.random.default_rng(3)
    loadings, unique = rng.normal(size=(6, 2)), rng.uniform(0.2, 1, 6)
    weighted = loadings / unique[:, None]
    np.testing.assert_allclose(
        common_factors.score_weights(loadings, unique, "bartlett"),
        weighted @ np.linalg.inv(loadings.T @ weighted),
    )
    np.testing.assert_allclose(
        common_factors.score_weights(loadings, unique, "regression"),
        np.linalg.solve(loadings @ loadings.T + np.diag(unique), loadings),
    )


@pytest.mark.parametrize("rows", [40, 200])
def test_substitution_ends_where_the_general_search_does(rows, monkeypatch):
    data = common_factors.correlations(sample(np.random.default_rng(rows), rows, 120), 2)
    with monkeypatch.context() as patch:
        patch.delattr(common_factors, "_search_logarithms")
        quick = common_factors.fit_factors(data, "ml")
    monkeypatch.setattr(common_factors, "_substitute", lambda *_: None)
    np.testing.assert_allclose(
        quick.unique, common_factors.fit_factors(data, "ml").unique, rtol=1e-5
    )
