import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernels.resolution.constrained import Constraints, solution, unimodal


def problems(seed, size, count):
    rng = np.random.default_rng(seed)
    designs = rng.random((count, size + 3, size)) + 2 * rng.random((count, size + 3, 1))
    targets = rng.normal(1, 2, (count, size + 3))
    grams = (designs.mT @ designs).T[:, :, None]
    return designs, targets, grams, np.einsum("mja,mj->am", designs, targets)[:, None]


@given(st.integers(0, 99), st.integers(1, 7), st.sampled_from([3, 320]))
def test_it_agrees_with_lawson_and_hanson(seed, size, count):
    designs, targets, grams, sums = problems(seed, size, count)
    found = solution(grams, sums, 0 * sums, Constraints())[:, 0].T
    expected = [scipy.optimize.nnls(*pair)[0] for pair in zip(designs, targets, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("count", [5, 320])
def test_a_total_and_known_zeros_agree_with_a_heavy_penalty(count):
    designs, targets, grams, sums = problems(0, 4, count)
    fixed = np.full((4, count), np.nan)
    fixed[1, ::2] = 0
    found = solution(grams, sums, sums, Constraints(fixed, 2.0))[:, 0].T
    for design, target, zeros, x in zip(designs, targets, fixed.T == 0, found, strict=True):
        heavy = np.vstack([design, 1e5 * np.ones(4), 1e5 * zeros])
        expected = scipy.optimize.nnls(heavy, np.r_[target, 2e5, 0])[0]
        np.testing.assert_allclose(x, expected, atol=1e-6)


def test_a_second_peak_is_levelled_to_its_weighted_mean():
    values, weights = np.array([0, 2, 1, 5, 3, 4.0]), np.array([1, 3, 1, 1, 1, 1.0])
    np.testing.assert_allclose(unimodal(values, weights, 3), [0, 1.75, 1.75, 5, 3.5, 3.5])
