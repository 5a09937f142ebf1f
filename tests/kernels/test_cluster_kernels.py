"""The evidence for a partition and the mixture, against closed forms and known truths."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_t

from workbench.kernels.clusters.mixture import Mixture, fit_clusters
from workbench.kernels.clusters.partitions import evidence
from workbench.kernels.clusters.space import Space


@given(st.integers(0, 1000))
def test_memberships_follow_from_scipys_densities(seed):
    rng = np.random.default_rng(seed)
    roots, points = rng.normal(size=(7, 2, 4)), rng.normal(size=(4, 2))
    spreads, errors = np.split(roots @ roots.mT, [3])
    mixture = Mixture(rng.dirichlet([2] * 3), rng.normal(size=(3, 2)), spreads, 8.0)
    for point, error, found in zip(
        points, errors, mixture.memberships(points, errors), strict=True
    ):
        parts = zip(mixture.means, spreads, strict=True)
        densities = [multivariate_t(mean, own + error, df=8).logpdf(point) for mean, own in parts]
        assert np.allclose(found, softmax(np.log(mixture.shares) + densities))


def test_the_mixture_recovers_the_spread_beneath_the_errors():
    rng, codes = np.random.default_rng(0), np.arange(3000) % 2
    sd = rng.choice([0.2, 3.0], 3000)
    points = rng.normal(6 * codes, np.hypot(1 + codes, sd))[:, None]
    found = fit_clusters(points, sd[:, None, None] ** 2, (points[:, 0] > 3) * 1, free=True)
    assert found.means.ravel() == pytest.approx([0, 6], abs=0.2)
    assert found.covariances.ravel() ** 0.5 == pytest.approx([1, 2], rel=0.12)


def test_no_partition_of_a_gaussian_cloud_has_evidence():
    every = (np.arange(1, 2**11)[:, None] >> np.arange(12)) & 1
    clouds = (Space.of(np.random.default_rng(seed).normal(size=(12, 3))) for seed in range(100))
    assert np.mean([evidence(space.whitened, every).max() > 3 for space in clouds]) <= 0.05


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_uniform_cloud_just_fails_to_break_even(count):
    values = np.linspace(0, 1, 3000, endpoint=False)[:, None]
    found = evidence(Space.of(values, 0).whitened, (count * values.T).astype(int))
    assert -0.02 < found[0] / len(values) < 0
