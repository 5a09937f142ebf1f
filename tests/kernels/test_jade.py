import itertools

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernels.ica import jade, sources


def whitened(values):
    return np.linalg.svd(values - values.mean(axis=0), full_matrices=False)[0] * len(values) ** 0.5


def plain_contrast(white):
    """Σ cum(i, i, k, l)², straight from the definition."""
    eye = np.eye(white.shape[1])
    moments = np.einsum("ni,ni,nk,nl->ikl", white, white, white, white) / len(white)
    return np.sum((moments - eye - 2 * np.einsum("ik,il->ikl", eye, eye)) ** 2)


@pytest.mark.parametrize("count", [1, 4, 19])
def test_contrast_follows_the_definition(count):
    white = whitened(np.random.default_rng(0).exponential(size=(2500, count)))
    first, second = np.triu_indices(count)
    pairs, eye = white[:, :, None] * white[:, None], np.eye(count)
    cumulants = np.tensordot(pairs, pairs, (0, 0)) / 2500 - sum(
        np.einsum(f"{axes}->ijkl", eye, eye) for axes in ("ij,kl", "ik,jl", "il,jk")
    )
    expected = cumulants[..., first, second] * np.where(first == second, 1, 2**0.5)
    np.testing.assert_allclose(jade.cumulant_matrices(white), expected, atol=1e-11)
    assert jade.contrast(jade.cumulant_matrices(white)) == pytest.approx(plain_contrast(white))


def test_slope_and_curvature_match_finite_differences():
    rng = np.random.default_rng(1)
    white = whitened(rng.exponential(size=(300, 4)))
    matrices = jade.cumulant_matrices(white)
    for direction in rng.normal(size=(5, 6)):
        low, mid, high = (
            plain_contrast(white @ scipy.linalg.expm(jade._skew(step * direction, 4)))
            for step in (-1e-4, 0, 1e-4)
        )
        slope = jade._plane_terms(matrices)[1] @ direction
        bend = direction @ jade._curvature(matrices) @ direction
        assert slope == pytest.approx((high - low) / 2e-4, rel=1e-4)
        assert -bend == pytest.approx((high - 2 * mid + low) / 1e-8, rel=1e-4)


def test_exactly_independent_sources_are_recovered_exactly():
    levels = [[0, 0, 0, 1, 5], [-1, 1], [0, 1, 2, 3], [0, 0, 0, 0, 0, 0, 1]]
    truth = np.array(list(itertools.product(*levels)), dtype=float)
    white = whitened(truth @ np.random.default_rng(2).normal(size=(4, 4)))
    rotation, converged = jade.jade(white)
    assert converged
    np.testing.assert_allclose(np.abs(sources.paired(truth, white @ rotation)[1]), 1, atol=1e-12)


@given(st.integers(0, 10**6), st.integers(2, 7), st.integers(1, 200))
def test_no_turn_of_any_plane_improves_the_answer(seed, count, spare):
    rng = np.random.default_rng(seed)
    white = whitened(rng.normal(size=(count + spare, count)) ** rng.integers(1, 4, count))
    rotation, converged = jade.jade(white)
    assert converged
    np.testing.assert_allclose(rotation.T @ rotation, np.eye(count), atol=1e-12)
    best = plain_contrast(white @ rotation)
    planes = np.eye(count * (count - 1) // 2)
    for plane, angle in itertools.product(planes, (-0.5, -0.01, 0.01, 0.5)):
        turn = scipy.linalg.expm(jade._skew(angle * plane, count))
        assert plain_contrast(white @ rotation @ turn) <= best * (1 + 1e-9)


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(jade, "MAX_NEWTON_STEPS", 1)
    assert not jade.jade(whitened(np.random.default_rng(0).normal(size=(100, 6))))[1]


def test_source_figures_match_their_definitions():
    draws = np.random.default_rng(3).laplace(size=(2000, 2)) * [1, 1e6] + 7
    kurtosis, negentropy = sources.shape_figures(draws)
    np.testing.assert_allclose(kurtosis, scipy.stats.kurtosis(draws, fisher=False))
    gaussian, _ = scipy.integrate.quad(
        lambda z: np.log(np.cosh(z)) * scipy.stats.norm.pdf(z), -12, 12
    )
    expected = (np.log(np.cosh(scipy.stats.zscore(draws))).mean(axis=0) - gaussian) ** 2
    np.testing.assert_allclose(negentropy, expected)


def test_durbin_watson_is_that_of_the_residual_rows():
    values = np.random.default_rng(4).normal(size=(6, 40)).cumsum(axis=1)
    space = sources.signal_space(values, 6)
    found = sources.durbin_watson(values, space.axes)
    signals = sources.unmix(space, 2).sources
    residual = values - values.mean(axis=1, keepdims=True) - values @ signals @ signals.T
    np.testing.assert_allclose(found[:, 1], (np.diff(residual) ** 2).sum(1) / (residual**2).sum(1))
    assert np.isnan(found[:, 5]).all()
