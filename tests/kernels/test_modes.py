"""Hartigan's dip, and the held-out test of more than one mode."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from workbench.kernels.pursuit.dip import dip, dip_p_value
from workbench.kernels.pursuit.modes import combined_evidence, held_out_splits, unimodal_p_value
from workbench.kernels.pursuit.valleys import discriminants
from workbench.simulate import hidden_clusters


def dip_by_definition(values):
    """The nearest convex-then-concave function, by a linear programme for each mode."""
    points, count = np.sort(values), len(values)
    distances = []
    for mode in range(count):
        # The function may jump at its mode, which is therefore listed twice.
        ranks = np.insert(np.arange(count), mode, mode)
        unit, places = np.eye(count + 1), np.arange(count + 1)
        arriving, leaving = places != mode + 1, places != mode
        lower = np.where(leaving, ranks + 1, ranks) / count
        upper = np.where(arriving, ranks, ranks + 1) / count
        rises = np.diff(unit, axis=0)
        slopes = rises / np.maximum(np.diff(points[ranks]), 1e-12)[:, None]
        shape = np.vstack(
            [-rises, -np.diff(slopes[:mode], axis=0), np.diff(slopes[mode + 1 :], axis=0)]
        )
        slack = np.r_[-np.ones(2 * count + 2), np.zeros(len(shape))]
        rows = np.c_[np.vstack([unit, -unit, shape]), slack]
        limits = np.r_[upper, -lower, np.zeros(len(shape))]
        distances.append(linprog(np.eye(count + 2)[-1], rows, limits, bounds=(0, 1)).fun)
    return max(min(distances), 1 / (2 * count))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(4, 14), st.floats(0, 8))
def test_the_dip_is_the_distance_to_the_nearest_unimodal_distribution(seed, count, gap):
    values = np.random.default_rng(seed).normal(size=count) + gap * (np.arange(count) % 2)
    assert dip(values) == pytest.approx(dip_by_definition(values), abs=1e-7)


def test_the_dip_of_tied_values():
    assert dip(np.repeat([0.0, 1], 50)) == 0.25
    assert dip(np.ones(10)) == 0.05


def test_the_dips_p_value_is_uniform_for_uniform_values():
    p = np.array([dip_p_value(row) for row in np.random.default_rng(1).random((300, 400))])
    assert np.mean(p <= 0.1) == pytest.approx(0.1, abs=0.05)
    assert p.mean() == pytest.approx(0.5, abs=0.06)
    assert dip_p_value(two_classes(0, 6)[:, 0]) == 0.001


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
