import numpy as np
import pytest

import workbench as wb
from workbench.kernels.mlpca.filling import Mixer, filled, fit_unweighted
from workbench.kernels.mlpca.model import ModelForm


def with_gaps(values, share):
    return np.where(np.random.default_rng(0).random(values.shape) < share, np.nan, values)


def test_mixing_solves_a_slow_linear_iteration_in_a_few_steps():
    rates, target = np.array([0.999, 0.99, 0.9, 0.5]), np.array([1.0, -2, 3, 4])
    mixer, point = Mixer(4), np.zeros(4)
    for _ in range(12):
        point = mixer.onward(point, (1 - rates) * (target - point))
    np.testing.assert_allclose(point, target, rtol=1e-6)


def test_mixing_does_not_seek_a_fixed_point_that_repels():
    mixer, point = Mixer(1), np.array([0.01])
    for _ in range(100):
        point = mixer.onward(point, 0.2 * point * (1 - point**2))
    np.testing.assert_allclose(point, 1)


@pytest.mark.parametrize("row", [False, True])
@pytest.mark.parametrize("column", [False, True])
def test_the_model_is_the_pca_of_the_table_that_it_fills(row, column):
    values = with_gaps(wb.scale(wb.examples.load("wine"))["value"].values + 1, 0.2)
    shape = ModelForm(3, row, column)
    found, ridge = fit_unweighted(values, shape)
    table = filled(values, shape, found.model, ridge)
    table -= column * table.mean(axis=0)
    table -= row * table.mean(axis=1, keepdims=True)
    axes = np.linalg.svd(table, full_matrices=False).Vh[:3]
    np.testing.assert_allclose(np.abs(axes @ found.model.loadings), np.eye(3), atol=1e-5)


def test_wide_spectra_with_gaps_settle_in_few_steps():
    values, steps = with_gaps(wb.examples.load("coffee")["value"].values, 0.1), []
    assert fit_unweighted(values, ModelForm(8, column=True), steps.append)[0].converged
    assert len(steps) < 200  # plain alternation takes thousands


@pytest.mark.parametrize("seed", range(8))
def test_too_high_a_rank_with_no_noise_leaves_no_cell_wild(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 16))
    values, shape = with_gaps(truth, 0.3), ModelForm(4, row=seed % 2 == 1, column=seed > 3)
    found, ridge = fit_unweighted(values, shape)
    assert np.abs(filled(values, shape, found.model, ridge) - truth).max() < np.abs(truth).max()
