import numpy as np
import pytest
import sklearn.decomposition
from sklearn.datasets import load_wine

import workbench as wb
from workbench.kernels import common_factors

WINE = load_wine().data
AUTOSCALED = (WINE - WINE.mean(axis=0)) / WINE.std(axis=0, ddof=1)


def test_maximum_likelihood_agrees_with_scikit_learn():
    ours = wb.factor_analysis(wb.dataset(AUTOSCALED), 3)
    peer = sklearn.decomposition.FactorAnalysis(3, tol=1e-10, max_iter=10**4, svd_method="lapack")
    inflation = np.sqrt(178 / 177)  # scikit-learn divides by n
    scores = peer.fit_transform(AUTOSCALED * inflation) / inflation
    np.testing.assert_allclose(ours["unique_variance"], peer.noise_variance_, atol=1e-4)
    np.testing.assert_allclose(abs(ours["loadings"]), abs(peer.components_.T), atol=1e-3)
    np.testing.assert_allclose(abs(ours["scores"]), abs(scores), atol=2e-3)


@pytest.mark.parametrize("method", ["ml", "gls"])
@pytest.mark.parametrize("rotation", [None, "varimax"])
def test_the_units_of_a_feature_do_not_matter(method, rotation):
    raw, scaled = (
        wb.factor_analysis(wb.dataset(values), 3, method=method, rotation=rotation)
        for values in (WINE * np.logspace(-9, 9, 13), AUTOSCALED)
    )
    np.testing.assert_allclose(raw["scores"], scaled["scores"], atol=1e-4)


def test_least_squares_fits_the_smallest_variance_too():
    result = wb.factor_analysis(wb.dataset(WINE), 2, method="uls")
    modelled = (result["loadings"] ** 2).sum("component") + result["unique_variance"]
    np.testing.assert_allclose(modelled, WINE.var(axis=0, ddof=1), rtol=1e-8)


def test_varimax_keeps_the_model_and_bartlett_scores_are_unbiased():
    ds = wb.dataset(AUTOSCALED)
    plain = wb.factor_analysis(ds, 3)["loadings"].values
    result = wb.factor_analysis(ds, 3, rotation="varimax", scores="bartlett")
    turned = result["loadings"].values
    np.testing.assert_allclose(turned @ turned.T, plain @ plain.T, atol=1e-10)
    np.testing.assert_allclose(result["projection"].values.T @ turned, np.eye(3), atol=1e-10)
    assert (turned**2).var(axis=0).sum() > (plain**2).var(axis=0).sum()


def test_ppca_agrees_with_scikit_learn():
    result = wb.ppca(wb.dataset(AUTOSCALED), 3)
    peer = sklearn.decomposition.PCA(3).fit(AUTOSCALED)
    loadings = result["loadings"].values
    model = loadings @ loadings.T + float(result["noise_variance"]) * np.eye(13)
    np.testing.assert_allclose(model, peer.get_covariance(), atol=1e-10)
    posterior = AUTOSCALED @ np.linalg.solve(model, loadings)
    np.testing.assert_allclose(result["scores"], posterior, atol=1e-10)


def test_gls_needs_more_samples_than_features():
    with pytest.raises(ValueError, match=r'there are 10 and 13\. Use "ml"'):
        wb.factor_analysis(wb.dataset(WINE[:10]), method="gls")


def test_an_undetermined_model_says_so():
    with pytest.warns(UserWarning, match="5 features determine at most 2 factors"):
        wb.factor_analysis(wb.dataset(WINE[:, :5]), 3)


def test_no_convergence_warns_and_is_flagged(monkeypatch):
    monkeypatch.setattr(common_factors, "MAX_STEPS", 1)
    with pytest.warns(wb.ConvergenceWarning):
        assert not wb.factor_analysis(wb.dataset(WINE))["converged"]
