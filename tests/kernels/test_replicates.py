import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.covariance import ledoit_wolf_shrinkage

from workbench.kernels import replicates


def known(errors, signals=None):
    return replicates.Residuals(errors, signals, np.ones(len(errors)))


@given(st.integers(0, 999))
def test_residuals_hold_the_covariance_within_groups(seed):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(0, 8, 20), return_inverse=True)[1]
    values = rng.normal(5, 1, (20, 3))
    errors, _, shares = replicates.residuals(values, groups, replicates.scatter(values, groups))
    blocks = [values[groups == k] for k in set(groups) if (groups == k).sum() > 1]
    assert_allclose(errors.T * shares @ errors, sum((len(b) - 1) * np.cov(b.T) for b in blocks))
    assert_allclose(shares.sum(), 20 - len(set(groups)))


@pytest.mark.parametrize("shape", [(60, 8), (30, 90)])
def test_shrinkage_agrees_with_scikit_learn(shape):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=shape) + 0.7 * rng.normal(size=(shape[0], 1))
    errors /= np.sqrt(np.mean(errors**2, axis=0))
    # The peer also counts the variance of the diagonal, which we keep; and it divides by n.
    count, covariance = len(errors), errors.T @ errors / len(errors)
    off_diagonal = np.sum(covariance**2) - shape[1]
    diagonal = np.sum(np.mean(errors**4, axis=0) - 1) / count
    peer = ledoit_wolf_shrinkage(errors, assume_centered=True) - diagonal / off_diagonal
    unit = errors / np.sqrt(count)
    assert_allclose(replicates.ledoit_wolf(unit, np.ones(count)), peer * count / (count - 1))


@given(st.integers(1, 12), st.integers(1, 30), st.integers(0, 99), st.sampled_from([0, 1]))
def test_the_correlation_is_always_safe_to_invert(count, width, seed, own):
    rng = np.random.default_rng(seed)
    errors = own * rng.normal(size=(count, width)) + rng.choice([-1, 1], (count, 1))
    root = replicates.correlation_root(*replicates.shrunk_correlation(known(errors))).toarray()
    assert_allclose(np.diag(root @ root.T), 1)
    assert np.linalg.eigvalsh(root @ root.T)[0] > (0.99 / (count + 1) if count < 5 else 0.9e-8)


@pytest.mark.parametrize("drift", [0, 3, 25])
def test_fresh_errors_have_about_the_chi_square_that_the_estimate_predicts(drift):
    rng = np.random.default_rng(0)
    shapes = drift * np.array([np.ones(60), np.linspace(-1, 1, 60)])
    seen, fresh = np.split(rng.normal(size=(548, 60)) + rng.normal(size=(548, 2)) @ shapes, [48])
    root = replicates.correlation_root(*replicates.shrunk_correlation(known(seen))).toarray()
    whitened = np.linalg.solve(root, (fresh / np.sqrt(np.mean(seen**2, axis=0))).T)
    assert 0.95 < np.mean(whitened**2) < 1.2


@pytest.mark.parametrize("shape", [(40, 6), (12, 90)])
@pytest.mark.parametrize("drift", [1, 1000])
def test_the_root_gives_the_shrunk_correlation(shape, drift):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=shape).cumsum(axis=1) + drift * rng.normal(size=(shape[0], 1))
    factor, shrinkage = replicates.shrunk_correlation(known(errors))
    dense = (1 - shrinkage) * factor.T @ factor
    np.fill_diagonal(dense, 1)
    root = replicates.correlation_root(factor, shrinkage).toarray()
    whitened = np.linalg.solve(np.linalg.cholesky(dense), root)
    assert_allclose(whitened @ whitened.T, np.eye(shape[1]), atol=1e-6)


def test_the_parts_are_recovered_at_the_maximum_of_the_dense_likelihood():
    rng = np.random.default_rng(0)
    signals = rng.uniform(0, 10, (400, 12))
    z = rng.normal(size=(4, 400, 12))
    own = np.linspace(0.05, 0.2, 12)
    errors = own * z[0] + 0.3 * z[1, :, :1] + signals * (0.05 * z[2, :, :1] + 0.02 * z[3])
    parts = replicates.fit_parts(known(errors, signals), np.ones(12))
    assert_allclose(parts[1:], [0.3, 0.05, 0.02], rtol=0.12)
    assert_allclose(parts.independent, own, rtol=0.35)

    def likelihood(b, c, d):
        covariances = (
            np.diag(parts.independent**2 + (d * x) ** 2) + b**2 + c**2 * np.outer(x, x)
            for x in signals
        )
        return sum(
            multivariate_normal.logpdf(e, cov=cov)
            for e, cov in zip(errors, covariances, strict=True)
        )

    best = likelihood(*parts[1:])
    assert all(
        likelihood(*parts[1:] * (1 + step)) < best for step in 0.02 * np.r_[np.eye(3), -np.eye(3)]
    )


def test_a_proportional_part_is_found_among_many_features():
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, 1000)
    bands = np.exp(-(((axis - np.c_[[0.3, 0.5, 0.7]]) / 0.07) ** 2))
    signals, z = rng.uniform(0.5, 2, (100, 3)) @ bands + 0.1, rng.normal(size=(4, 100, 1000))
    errors = 0.015 * z[0] + 0.05 * z[1, :, :1] + signals * (0.02 * z[2, :, :1] + 0.01 * z[3])
    parts = replicates.fit_parts(known(errors, signals), np.ones(1000))
    assert_allclose(parts[1:], [0.05, 0.02, 0.01], rtol=0.15)
