import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pybaselines import Baseline

from workbench.kernels import whittaker


def drifting(points, count):
    rng, axis = np.random.default_rng(points), np.linspace(0, 1, points)[:, None]
    peaks = np.exp(-(((axis - rng.uniform(size=count)) / 0.03) ** 2))
    return peaks + np.sin(rng.uniform(1, 3, count) * axis) + rng.normal(0, 0.01, peaks.shape)


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize(("points", "count"), [(700, 3), (60, whittaker.MANY + 30)])
def test_curves_and_weights_are_those_of_pybaselines(method, points, count):
    spectra = drifting(points, count)
    curves, weight_sums = whittaker.baselines(spectra, method, 1e4, lambda: None)
    theirs = [getattr(Baseline(), method)(spectrum, lam=1e4) for spectrum in spectra.T]
    assert_allclose(curves.T, [curve for curve, _ in theirs], atol=1e-7)
    # Where the rounds run out, pybaselines returns the weights of the round that would come next.
    assert_allclose(weight_sums, sum(details["weights"] for _, details in theirs), 1e-4, 1e-5)


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize("count", [1, whittaker.MANY])
@pytest.mark.parametrize("slope", [0, 1])
def test_a_straight_line_is_its_own_baseline(method, count, slope):
    lines = np.outer(np.linspace(0, slope, 50), np.ones(count))
    assert_allclose(whittaker.baselines(lines, method, 6.0, lambda: None)[0], lines, atol=1e-9)


@given(st.integers(5, 30), st.floats(1e-3, 1e6))
def test_the_smoother_solves_its_equations(points, smoothness):
    weights = np.random.default_rng(points).uniform(0.1, 1, points)
    differences = np.diff(np.eye(points), 2, axis=0)
    system = np.diag(weights) + smoothness * differences.T @ differences
    assert_allclose(system @ whittaker.smoother(weights, smoothness), np.diag(weights), atol=1e-6)
