"""rank_features agrees with Mann and Whitney, and is not misled by skew, gaps or replicates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

import workbench as wb
from workbench.data.history.record import SEAL
from workbench.steps.clusters.rank_features import Contrasts

KIND = np.array(["ill", "well"])[np.arange(40) % 2]


def peaks(seed=0):
    values = np.exp(np.random.default_rng(seed).normal(size=(40, 60)))
    values[KIND == "ill", 0] *= 20
    values[KIND == "well", 1] *= 8
    return values


def table(values):
    names = [f"patient {number}" for number in range(len(values))]
    return wb.dataset(values, samples=names, features=[f"M{n}" for n in range(60)], kind=KIND)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_the_effect_is_the_mean_size_of_cliffs_delta(seed, count):
    rng = np.random.default_rng(seed)
    values, codes = (
        rng.integers(0, 5, (17, 3)) * 1.0,
        np.r_[:count, rng.integers(0, count, 17 - count)],
    )
    groups = [values[codes == code] for code in range(count)]
    pairs = [(a, b) for at, a in enumerate(groups) for b in groups[:at]]
    wins = sum(
        np.abs(2 * mannwhitneyu(a, b, method="asymptotic").statistic - len(a) * len(b))
        for a, b in pairs
    )
    effect = Contrasts(values, np.arange(17)).ranked(codes, resample=False).effect
    assert np.allclose(effect, wins / sum(len(a) * len(b) for a, b in pairs))


def test_changed_features_lead_with_their_direction_and_fold_change():
    values = peaks()
    values[0, 5] = 1e9
    ranked = wb.rank_features(table(values), "kind")
    assert ranked["rank"][:2].values.tolist() == [1, 2]
    assert ranked["highest_in"][:2].values.tolist() == ["ill", "well"]
    assert ranked["fold_change"][0] == np.median(values[::2, 0]) / np.median(values[1::2, 0])
    assert ranked["stability"][:2].min() > 0.95 and ranked["stability"][2:].max() < 0.85


def test_stability_is_that_of_a_plain_bootstrap():
    values, rng, wins = peaks(), np.random.default_rng(1), 0
    for _ in range(300):
        ill, well = (values[first::2][rng.integers(0, 20, 20)] for first in (0, 1))
        effect = np.abs(np.sign(ill[:, None] - well).mean(axis=(0, 1)))
        wins += effect >= np.sort(effect)[-10]
    assert np.abs(wb.rank_features(table(values), "kind")["stability"] - wins / 300).max() < 0.16


def test_gaps_neither_hide_a_feature_nor_make_one():
    values = peaks()
    values[:12, 0] = np.nan
    values[:, 2] = [9, 1, 9, 1, *[np.nan] * 36]  # perfect, in four samples
    values[KIND == "ill", 3] = np.nan  # never detected in one group
    values[:, 4] = np.nan
    ranked = wb.rank_features(table(values), "kind")
    assert set(ranked["rank"][[0, 1, 3]].values) == {1, 2, 3} and ranked["highest_in"][3] == "well"
    assert ranked["effect"][2] < 0.35 and ranked["effect"][4] == 0


def test_replicates_count_once():
    once = wb.rank_features(table(peaks()), "kind")
    names = np.repeat(once["sample"].values, 3)
    thrice = wb.dataset(peaks().repeat(3, axis=0), samples=names, kind=KIND.repeat(3))
    assert np.allclose(
        wb.rank_features(thrice, "kind")["stability"].values, once["stability"].values
    )


def test_it_looks_behind_scaling_and_estimates_but_not_behind_normalising():
    ds = wb.normalize(table(peaks()))
    view = wb.pca(wb.scale(wb.mlpca(wb.with_errors(wb.log(ds), sd=0.1), 2)))
    later, plain = (
        wb.rank_features(each.isel(sample=slice(4, None)), "kind") for each in (view, ds)
    )
    for name in ("effect", "fold_change"):
        assert np.allclose(later[name].values, plain[name].values)
    assert np.allclose(later["scores"], view["scores"][4:])


def test_a_lasso_is_compared_with_the_rest_and_leaves_no_names_on_the_record():
    ds = table(peaks())
    names = ds["sample"].values[KIND == "ill"].tolist()
    ranked = wb.rank_features(ds, names)
    assert np.array_equal(ranked["rank"], wb.rank_features(ds, "kind")["rank"])
    assert ranked["highest_in"][0] == "selected" and "patient" not in ranked[SEAL].attrs["record"]
    assert wb.rank_features(ds, ds["kind"] == "ill")["effect"].equals(ranked["effect"])
    assert np.array_equal(Contrasts.of(ds).selected(np.arange(0, 40, 2)).rank, ranked["rank"])
    assert wb.replay(ranked)["effect"].equals(ranked["effect"])


def test_clusters_get_no_p_values():
    ranked = wb.rank_features(wb.cluster(wb.log(table(peaks())), 2), "cluster")
    assert "p_value" not in ranked and ranked["stability"].dims == ("feature",)
    assert ranked["cluster_stability"].dims == ("category",)
    assert wb.rank_features(ranked, "kind")["cluster_stability"].dims == ("category",)


@pytest.mark.parametrize(
    ("by", "words"),
    [
        ("age", 'no sample label "age"'),
        ("sample", "makes no groups"),
        (["patient 1", "Ann"], 'no sample "Ann"'),
        ([], "two groups are needed"),
        ([True, False], "2 values for 40 samples"),
    ],
)
def test_bad_groups_are_named(by, words):
    with pytest.raises(ValueError, match=words):
        wb.rank_features(table(peaks()), by)
