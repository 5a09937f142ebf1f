import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import workbench as wb
from workbench.metrics import fisher_ratio, neighbour_accuracy, subspace_angle

GROUPS = np.arange(40) % 3


def points(seed=0):
    return np.random.default_rng(seed).normal(size=(40, 2)) + np.eye(3, 2)[GROUPS]


@given(seed=st.integers(0, 999), unit=st.sampled_from([1e-9, 1, 1e9]))
def test_fisher_ratio_is_the_trace_formula_in_any_units(seed, unit):
    scores = points(seed)
    means = np.array([scores[group == GROUPS].mean(0) for group in range(3)])[GROUPS]
    within, between = np.cov((scores - means).T, bias=True), np.cov(means.T, bias=True)
    assert fisher_ratio(scores * [1, unit], GROUPS) == pytest.approx(
        np.trace(np.linalg.solve(within, between))
    )


def test_fisher_ratio_of_a_view_skips_unknown_classes_and_positions():
    values, labels = points(), np.array(list("abc"), object)[GROUPS]
    values[0], labels[1] = np.nan, None
    view = wb.pca(wb.dataset(values, kind=labels))
    assert fisher_ratio(view, "kind") == pytest.approx(fisher_ratio(values[2:], GROUPS[2:]))
    assert fisher_ratio([0, 0, 1, 1], list("aabb")) == np.inf
    with pytest.raises(ValueError, match=r'no sample label "knd".*kind'):
        fisher_ratio(view, "knd")


def test_neighbour_accuracy_agrees_with_scikit_learn():
    standard = points() / points().std(0)
    expected = cross_val_score(KNeighborsClassifier(1), standard, GROUPS, cv=LeaveOneOut()).mean()
    assert neighbour_accuracy(points() * [1, 100], GROUPS) == pytest.approx(expected)


@given(seed=st.integers(0, 999), widths=st.tuples(st.integers(1, 3), st.integers(1, 3)))
def test_subspace_angle_combines_the_principal_angles(seed, widths):
    rng = np.random.default_rng(seed)
    first, second = (rng.normal(size=(6, width)) for width in widths)
    cosine = np.cos(scipy.linalg.subspace_angles(first, second)).prod()
    assert subspace_angle(first, second) == pytest.approx(np.degrees(np.arccos(cosine)))


def test_subspace_angle_at_its_ends_and_by_feature_name():
    assert subspace_angle([1, 0], [0, 1]) == pytest.approx(90)
    assert subspace_angle([1, 0], [1, 1e-10]) == pytest.approx(np.degrees(1e-10))
    ds = wb.examples.load("wine")
    assert subspace_angle(wb.pca(ds), wb.pca(ds.sortby("feature"))) < 1e-8


def test_labelled_groups_go_by_sample_and_a_trace_is_refused():
    ds = wb.dataset(points(), kind=GROUPS)
    view = wb.pca(ds)
    assert fisher_ratio(view.sortby("kind"), ds["kind"]) == pytest.approx(
        fisher_ratio(view, "kind")
    )
    with pytest.raises(ValueError, match="several views"):
        neighbour_accuracy(wb.ridge_trace(ds, gammas=[0, 1]), "kind")


def test_replicates_are_not_their_own_neighbours():
    rng, pot = np.random.default_rng(0), np.arange(300) // 3
    values = rng.normal(rng.normal(size=(100, 5))[pot], 0.01)
    labels = {"pot": pot, "kind": rng.integers(2, size=100)[pot]}
    plain = wb.dataset(values, **labels)
    accuracy = wb.metrics.neighbour_accuracy
    view = wb.pca(plain)
    points = (view["scores"] / view["scores"].std("sample")).values
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * (pot[:, None] == pot)
    expected = np.mean(labels["kind"][distances.argmin(axis=1)] == labels["kind"])
    assert accuracy(view, "kind") > 0.95 and expected < 0.65
    named = wb.pca(wb.dataset(values, samples=[f"pot {each}" for each in pot], **labels))
    recorded = wb.pca(wb.errors_from_replicates(plain, "pot", average=False))
    assert accuracy(view, "kind", by="pot") == accuracy(points, labels["kind"], by=pot) == expected
    assert accuracy(named, "kind") == accuracy(named["scores"], "kind") == expected
    assert accuracy(recorded, "kind") == expected
    assert accuracy(named, "kind", by="sample") > 0.95
    assert accuracy(recorded, "pot") > 0.9  # here the replicates are the classes
