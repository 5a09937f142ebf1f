"""The held-out test of more than one mode."""

import numpy as np
import pytest
from hypothesis import settings

from workbench.kernels.pursuit.modes import combined_evidence, held_out_splits, unimodal_p_value
from workbench.kernels.pursuit.valleys import discriminants
from workbench.simulate import hidden_clusters


@settings(max_examples=15, deadline=None, derandomize=True)
def two_classes(seed, apart, shape=(100, 10)):
    values = np.random.default_rng(seed).normal(size=shape)
    values[::2, 0] += apart
    return values


def p_value(values, specimens=None):
    specimens = np.arange(len(values)) if specimens is None else specimens
    return unimodal_p_value(values, specimens, np.random.default_rng(0))


def test_the_scores_of_a_discriminant_leave_each_sample_out():
    values = two_classes(0, 3, (12, 30))
    values -= values.mean(axis=0)
    left, singular, _ = np.linalg.svd(values, full_matrices=False)
    groups, scores = discriminants(left, singular**2 / (singular**2 + 20), values[:, :1], 1)
    for row in range(12):
        others, wanted = np.delete(values, row, 0), np.delete(groups[:, 0], row)
        centred = others - others.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + 20 * np.eye(30), centred.T @ wanted)
        assert scores[row, 0] == pytest.approx((values[row] - others.mean(axis=0)) @ weights)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_two_classes_are_found_in_any_units(scale):
    assert p_value(scale * (two_classes(1, 6) + 1000)) < 0.01


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(30, 500)),
        lambda rng: rng.lognormal(size=(100, 10)),
        lambda rng: rng.standard_t(3, (100, 10)),
        lambda rng: rng.random((100, 3)),
        lambda rng: rng.poisson(2, (200, 4)),
    ],
    ids=["wide", "log-normal", "heavy tails", "uniform", "counts"],
)
def test_one_population_has_one_mode(draw):
    assert min(p_value(draw(np.random.default_rng(seed))) for seed in range(2)) > 0.05


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_that_hide_among_many_features_are_found(classes):
    values = hidden_clusters(classes, n_samples=800, n_features=24)["value"].values
    splits = held_out_splits(values, np.arange(800), np.random.default_rng(0), 4)
    assert combined_evidence(splits) > 3


def test_replicates_are_not_taken_for_clusters():
    rng, specimens = np.random.default_rng(0), np.repeat(np.arange(12), 8)
    values = rng.normal(size=(12, 40))[specimens] + rng.normal(0, 0.05, (96, 40))
    assert p_value(values) < 0.05 < p_value(values, specimens)
    for split in held_out_splits(values, specimens, rng, 3):
        assert len(set(specimens[split.rows])) == len(split.rows) == 6


def test_too_little_to_test():
    assert p_value(two_classes(0, 50, (7, 2))) == p_value(np.ones((20, 3))) == 1
    assert p_value(np.eye(20, 1)) > 0.05
