"""The figures of clusters show the numbers that they claim to."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.stats import zscore

import workbench as wb

LONG = "A name with $money^$ in it that goes on and on and on, number "
VALUES = np.exp(np.random.default_rng(0).normal(size=(12, 5)) + 3 * np.eye(5)[np.arange(12) % 3])


def table(values=VALUES, prefix=""):
    return wb.dataset(
        values,
        samples=[f"{prefix}s{row}" for row in range(12)],
        features=[f"{prefix}f{column}" for column in range(values.shape[1])],
        kind=[f"{prefix}k{row % 3}" for row in range(12)],
    )


def words(labels):
    return [label.get_text() for label in labels]


def test_the_dendrogram_is_scipys_tree_with_the_linkage_of_the_clusters():
    axes, strip = wb.plot.dendrogram(
        wb.cluster(table(), 3, method="hierarchical", linkage="average")
    ).axes
    tree = linkage(VALUES, "average")
    assert words(strip.get_xticklabels()) == [f"s{row}" for row in leaves_list(tree)]
    tops = [line[-1, 1] for line in axes.collections[0].get_segments()]
    assert np.allclose(np.unique(tops), tree[:, 2])


def test_each_cell_of_the_heatmap_lies_under_its_names():
    values = VALUES.copy()
    values[2, 3] = np.nan
    axes = wb.plot.heatmap(table(values)).axes[0]
    rows, columns = (
        [int(name[1:]) for name in words(t)]
        for t in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    expected = zscore(values, ddof=1, nan_policy="omit")[np.ix_(rows, columns)].T
    assert np.allclose(axes.images[0].get_array().filled(np.nan), expected, equal_nan=True)


def test_the_ranking_is_sorted_and_the_boxes_hold_the_values_as_measured():
    ranked = wb.rank_features(wb.scale(wb.log(table())), "kind")
    bars, best = wb.plot.feature_ranking(ranked, top=3).axes[0], ranked.sortby("rank")
    assert words(bars.get_yticklabels()) == best["feature"].values[:3].tolist()
    assert [bar.get_width() for bar in bars.patches] == best["effect"].values[:3].tolist()
    boxes = wb.plot.feature_boxes(ranked, top=1).axes[0]
    dots = np.concatenate([line.get_ydata() for line in boxes.lines if line.get_marker() == "o"])
    assert np.array_equal(np.sort(dots), np.sort(VALUES[:, ranked["rank"].values.argmin()]))


@pytest.mark.filterwarnings("error")  # such as that the layout has collapsed
@pytest.mark.parametrize("name", ["dendrogram", "heatmap", "feature_ranking", "feature_boxes"])
def test_long_names_and_lost_groups_leave_room_for_the_plot(name):
    ranked = wb.rank_features(table(prefix=LONG), "kind")
    figure = getattr(wb.plot, name)(ranked.isel(sample=np.arange(12) % 3 > 0))
    figure.draw_without_rendering()
    assert (figure.axes[0].bbox.size / figure.dpi > 1.2).all()


def test_the_boxes_keep_the_order_of_a_categorical_label():
    doses = pd.Categorical.from_codes(np.arange(12) % 3, ["low", "mid", "high"])
    ranked = wb.rank_features(table().assign_coords(dose=("sample", doses)), "dose")
    assert words(wb.plot.feature_boxes(ranked, top=1).axes[0].get_xticklabels()) == [*doses[:3]]


def test_unranked_features_are_refused():
    with pytest.raises(ValueError, match="not ranked yet"):
        wb.plot.feature_boxes(table())
