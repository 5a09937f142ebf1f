import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernels import stacks
from workbench.kernels.mlpca.model import ModelForm
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.problem import Problem
from workbench.kernels.mlpca.weights import CellWeights
from workbench.kernels.mlpca.whitening import softened, whiten


@given(st.integers(1, 9), st.integers(0, 99))
def test_stacked_systems_agree_with_lapack(size, seed):
    rng = np.random.default_rng(seed)
    roots, right = rng.normal(size=(7, size, size + 3)), rng.normal(size=(size, 7))
    matrices = roots @ roots.mT
    lower = stacks.cholesky(matrices.T[stacks.pairs(size)], size)
    expected = np.linalg.solve(matrices, right.T[:, :, None])[:, :, 0].T
    np.testing.assert_allclose(stacks.solve(lower, right), expected, atol=1e-9)
    inverse_roots = stacks.inverse_factor(lower).T
    np.testing.assert_allclose(inverse_roots @ inverse_roots.mT, np.linalg.inv(matrices), atol=1e-9)


def test_an_undetermined_unknown_solves_to_zero():
    lower = stacks.cholesky(np.ones((3, 1)), 2)
    assert stacks.solve(lower, np.full((2, 1), 3.0)).ravel().tolist() == [3, 0]


def noise_and_joint(kind, rng, rows=7, columns=5):
    def covariance(*shape):
        root = rng.normal(size=(*shape, shape[-1] + 3))
        return root @ root.mT

    if kind == "cells":
        sd = np.exp(rng.normal(size=(rows, columns)))
        return Noise(kind, sd), np.diag(sd.ravel() ** 2)
    if kind == "table":
        joint = covariance(rows * columns)
        return Noise(kind, joint.reshape((rows, columns) * 2)), joint
    array = covariance(columns) if kind == "shared" else covariance(rows, columns)
    blocks = np.broadcast_to(array, (rows, columns, columns))
    return Noise(kind, array), scipy.linalg.block_diag(*blocks)


@pytest.mark.parametrize("kind", ["cells", "shared", "rows", "table"])
def test_a_missing_cell_is_deleted_from_the_covariance_before_inverting(kind):
    rng = np.random.default_rng(0)
    noise, joint = noise_and_joint(kind, rng)
    table, seen = rng.normal(size=(7, 5)), rng.random((7, 5)) > 0.2
    frame = whiten(table * seen, seen, noise, ModelForm(2))
    whitened = frame.table(table)  # whatever stands in a missing cell must not count
    kept = joint[np.ix_(seen.ravel(), seen.ravel())]
    expected = table[seen] @ np.linalg.solve(kept, table[seen])
    assert np.vdot(whitened, frame.weights.weigh(whitened[None])) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["cells", "shared", "rows", "table"])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_the_gradient_agrees_with_finite_differences(kind, row, column):
    rng = np.random.default_rng(1)
    seen = np.arange(35).reshape(7, 5) % 11 > 0
    values = rng.normal(size=(7, 5)) * seen
    frame = whiten(values, seen, noise_and_joint(kind, rng)[0], ModelForm(2))
    fixed = rng.normal(size=(row, 5)), rng.normal(size=(column, 7))
    problem = Problem(frame.table(values), frame.weights, 2, *fixed)
    right = problem.right_factor(rng.normal(size=(2, 3, 5)), rng.normal(size=(column, 3, 5)))
    step = 1e-6 * rng.normal(size=right.shape)
    step[:row] = 0
    change = (problem.slope(right + step).chi2 - problem.slope(right - step).chi2) / 2
    slope = problem.slope(right)
    np.testing.assert_allclose(change, -2 * (slope.downhill * step[row:]).sum(axis=(0, 2)), 1e-4)
    if isinstance(problem.weights, CellWeights):
        quick = problem.quick_slope(right)
        np.testing.assert_allclose(quick.chi2, slope.chi2)
        np.testing.assert_allclose(quick.downhill, slope.downhill, atol=1e-9)
        steps = [each.alternate(slope.downhill) for each in (quick, slope)]
        np.testing.assert_allclose(*steps, atol=1e-9)


def test_softening_caps_only_the_cells_that_the_scores_follow():
    weights = np.array([[1e8, 1.0, 1.0, 0.0]])
    np.testing.assert_allclose(softened(weights, 1), [[20, 1, 1, 0]], rtol=0.05)
    even = np.ones((2, 3))
    assert softened(even, 1) is even
