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
@pytest.mark.parametrize(
    ("points", "count", "smoothness", "gap"),
    [(700, 3, 1e4, 1e-7), (60, whittaker.MANY + 30, 1e4, 1e-7), (1501, 3, 1e7, 1e-6)],
)
def test_curves_and_weights_are_those_of_pybaselines(method, points, count, smoothness, gap):
    spectra, solver = drifting(points, count), whittaker.smoother(points, smoothness)
    curves, weight_sums = whittaker.baselines(spectra, method, solver, lambda: None)
    theirs = [getattr(Baseline(), method)(spectrum, lam=smoothness) for spectrum in spectra.T]
    assert_allclose(curves.T, [curve for curve, _ in theirs], atol=gap)
    # Where the rounds run out, pybaselines returns the weights of the round that would come next.
    assert_allclose(weight_sums, sum(details["weights"] for _, details in theirs), 1e-4, 100 * gap)


@pytest.mark.parametrize("method", ["arpls", "asls"])
@pytest.mark.parametrize("count", [1, whittaker.MANY])
@pytest.mark.parametrize("slope", [0, 1])
def test_a_straight_line_is_its_own_baseline(method, count, slope):
    lines = np.outer(np.linspace(0, slope, 50), np.ones(count))
    solver = whittaker.smoother(50, 6.0)
    assert_allclose(whittaker.baselines(lines, method, solver, lambda: None)[0], lines, atol=1e-9)


@given(st.integers(5, 30) | st.integers(128, 260), st.floats(1e-3, 1e7))
def test_the_smoother_and_its_trace_are_the_dense_ones(points, smoothness):
    weights = np.random.default_rng(points).uniform(0.1, 1, points)
    differences = np.diff(np.eye(points), 2, axis=0)
    system = np.diag(weights) + smoothness * differences.T @ differences
    dense, solver = (
        np.linalg.solve(system, np.diag(weights)),
        whittaker.smoother(points, smoothness),
    )
    assert_allclose(solver.solve(weights[:, None], np.diag(weights)), dense, atol=5e-5)
    assert solver.trace(weights) == pytest.approx(np.trace(dense), rel=1e-3)


def test_the_stiffest_smoother_keeps_its_digits():
    # Away from the ends, a wave of frequency ω shrinks by 1 + λ (2 sin(ω/2))⁴.
    places, frequency = np.arange(100_000)[:, None], 1e13**-0.25
    wave = np.sin(frequency * places)
    smooth = whittaker.smoother(len(wave), 1e13).solve(np.ones_like(wave), wave.copy())
    assert_allclose(smooth[40_000:60_000], wave[40_000:60_000] / 2, atol=1e-5)
