import numpy as np
import pytest

import workbench as wb


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: wb.simulate.hidden_clusters(n_features=2), (100, 2)),
        (wb.simulate.hidden_clusters, (200, 10)),
        (lambda: wb.simulate.hidden_clusters(3), (300, 10)),
        (lambda: wb.simulate.few_samples(3), (30, 29)),
    ],
)
def test_sizes_and_seeds(make, shape):
    assert make()["value"].shape == shape
    assert make().identical(make())


@pytest.mark.parametrize(
    ("simulation", "classes", "means", "variances"),
    [
        ("hidden_clusters", 2, [[-1], [1]], [0.2]),
        ("hidden_clusters", 3, [[-1, -0.58], [1, -0.58], [0, 1.15]], [0.1, 0.2]),
        ("few_samples", 2, [[-1.5], [1.5]], [0.2]),
        ("few_samples", 3, [[-2, -1.16], [2, -1.16], [0, 2.3]], [0.1, 0.1]),
    ],
)
def test_the_true_loadings_show_the_classes(simulation, classes, means, variances):
    ds = getattr(wb.simulate, simulation)(classes, n_samples=9000)
    groups = (ds["value"] @ ds["true_loadings"]).groupby("group")
    np.testing.assert_allclose(groups.mean().transpose("group", ...), means, atol=0.03)
    np.testing.assert_allclose(groups.var().mean("group"), variances, rtol=0.05)


def test_other_class_counts_are_refused():
    with pytest.raises(ValueError, match="n_classes must be one of 2, 3"):
        wb.simulate.few_samples(4)


def test_a_table_as_wide_as_a_spectrum_keeps_its_classes():
    ds = wb.simulate.few_samples(2, n_samples=60, n_features=32_768)
    along = (ds["value"] @ ds["true_loadings"]).groupby("group")
    np.testing.assert_allclose(along.mean(), [[-1.5], [1.5]], atol=0.3)
    np.testing.assert_allclose(along.var(), 0.2, atol=0.15)
