import numpy as np
import pandas as pd
import pytest
import scipy.stats

import workbench as wb
from workbench.kernels.ica import oriented


def noise(seed, rows=40, columns=500, groups=3):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return wb.dataset(values, group=np.arange(rows) % groups)


def wilks(result):
    scores = result["scores"].to_pandas()
    within = scores - scores.groupby(result["group"].values).transform("mean")
    return np.linalg.det(within.cov()) / np.linalg.det(scores.cov())


@pytest.mark.parametrize(("rows", "decay"), [(40, 0), (150, 0), (150, 1)])
def test_it_is_ica_of_both_blocks_with_proportions_from_the_signals_alone(rows, decay):
    ds = noise(0, rows, columns=80)
    ds = wb.dataset(ds["value"] / np.arange(1, 81) ** decay)
    signals = ds["value"].values - ds["value"].values.mean(axis=0)
    signals -= signals.mean(axis=1, keepdims=True)
    members = np.eye(3)[ds["group"].values]
    members -= members.mean(axis=0)
    both = np.hstack([signals, members * np.linalg.norm(signals) / np.linalg.norm(members)])
    expected = wb.ica(wb.dataset(both), 4)["loadings"].values[:80]
    result = wb.oriented_ica(ds, 4, "group", permutations=1)
    found = result["loadings"].values
    np.testing.assert_allclose(np.abs(np.corrcoef(expected.T, found.T)[:4, 4:]).max(axis=1), 1)
    np.testing.assert_allclose(result["scores"], np.linalg.lstsq(found, signals.T)[0].T, atol=1e-9)


def test_each_shuffle_is_a_whole_refit():
    ds = noise(1, columns=60)
    result = wb.oriented_ica(ds, 3, "group", permutations=3, seed=5)
    assert result["wilks_lambda"] == pytest.approx(wilks(result))
    for null, rng in zip(
        result["null_wilks_lambda"], np.random.default_rng(5).spawn(3), strict=True
    ):
        shuffled = ds.assign_coords(group=("sample", rng.permutation(ds["group"].values)))
        assert null == pytest.approx(wilks(wb.oriented_ica(shuffled, 3, "group", permutations=1)))


def test_f_of_one_component_is_that_of_anova():
    result = wb.oriented_ica(noise(2), 1, "group", permutations=1)
    groups = [scores.values.ravel() for _, scores in result["scores"].groupby("group")]
    assert result["wilks_f"] == pytest.approx(scipy.stats.f_oneway(*groups).statistic)


def test_f_of_two_groups_is_hotellings():
    assert oriented.rao_f(0.4, 30, 5, 2) == pytest.approx(0.6 / 0.4 * (30 - 5 - 1) / 5)


def test_noise_is_separated_but_seldom_significant():
    results = [wb.oriented_ica(noise(s, 24, 100), 2, "group", permutations=19) for s in range(120)]
    p_values = np.array([result["p_value"] for result in results])
    assert np.median([result["wilks_lambda"] for result in results]) < 0.1
    assert scipy.stats.binomtest(int((p_values <= 0.05).sum()), 120, 0.05).pvalue > 0.01
    assert p_values.mean() == pytest.approx(0.525, abs=0.08)


def test_replicates_are_shuffled_as_one(tmp_path):
    vial, p_values = np.repeat(np.arange(12), 4), []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(12, 30))[vial] + 0.1 * rng.normal(size=(48, 30))
        ds = wb.dataset(values, vial=vial, group=vial % 2)
        given = wb.oriented_ica(ds, 3, "group", permutations=19, together="vial")
        p_values.append(given["p_value"])
    assert np.mean(p_values) > 0.3 and "among 12 specimens" in given["p_value"].attrs["long_name"]
    named = wb.dataset(values, samples=vial, group=vial % 2)
    for known in (named, wb.errors_from_replicates(ds, "vial")):
        wb.save(wb.oriented_ica(known, 3, "group", permutations=19), tmp_path / "view.nc")
        again = wb.replay(wb.load(tmp_path / "view.nc"))
        np.testing.assert_allclose(again["null_wilks_lambda"], given["null_wilks_lambda"])


def test_the_cow_diets_differ(test_data):
    cows = pd.read_csv(test_data / "reference/cow_diet.csv", index_col=0)
    ds = wb.scale(wb.dataset(cows.drop(columns="Diet"), Diet=cows["Diet"]))
    result = wb.oriented_ica(ds, 3, "Diet")
    assert result["p_value"] <= 0.01
    assert "199 permutations" in result["p_value"].attrs["long_name"]
    assert "p_value" not in wb.pca(result)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", None, "a", "b", "a"], 'missing for sample "2"'),
        (["a"] * 6, "two groups are needed"),
        (list("abcdef"), "makes no groups"),
        (list("aabcde"), "largest possible is 1"),
    ],
)
def test_labels_that_make_no_groups_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        wb.oriented_ica(wb.dataset(noise(0, 6)["value"].values, kind=labels), 2, "kind")
