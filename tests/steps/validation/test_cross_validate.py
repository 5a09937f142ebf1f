from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import assert_close, measured

import workbench as wb
from workbench.data.history import registry
from workbench.data.history.chain import Chain
from workbench.extending import LinearView, run


def noise(shape, seed=0, **labels):
    return wb.dataset(np.random.default_rng(seed).normal(size=shape), **labels)


@pytest.mark.parametrize("seed", range(3))
def test_held_out_scores_of_wide_noise_collapse(seed):
    view = wb.pca(noise((30, 800), seed))
    assert wb.cross_validate(view)["scores"].std() < 0.3 * view["scores"].std()


def test_real_structure_stays_and_agrees_with_scikit_learn():
    wine = wb.examples.load("wine")
    view = wb.pca(wb.scale(wine))
    held_out = wb.cross_validate(view, folds=4)
    assert_close(held_out["scores"], view["scores"], 0.15)
    assert held_out["loadings"].equals(view["loadings"])
    rows, values = (held_out["fold"] == 2).values, wine["value"].values
    theirs = make_pipeline(StandardScaler(), PCA(2)).fit(values[~rows]).transform(values[rows])
    theirs *= np.sqrt(1 - 1 / (~rows).sum())  # scikit-learn's sd divides by n
    ours = held_out["scores"].values[rows]
    assert_close(np.linalg.norm(ours - ours[0], axis=1), np.linalg.norm(theirs - theirs[0], axis=1))


@dataclass(frozen=True)
class NearestMean(LinearView):
    """A classifier that separates any two classes of wide data that it has seen."""

    call, prefix = "nearest_mean", "Axis"
    by: str

    targets = property(lambda self: [self.by])
    classes = property(lambda self: self.by)

    def fit(self, table):
        names = np.unique(labels := table.label(self.by).values)
        first, second = (table.values[labels == name].mean(axis=0) for name in names)
        return {
            "projection": (second - first)[:, None],
            "offset": (first + second) / 2,
            "names": names,
        }

    def apply(self, table, state):
        view = super().apply(table, state)
        side = (view.results["scores"].values[:, 0] > 0).astype(int)
        return view.with_results({"predicted": ("sample", state["names"][side])})


def shuffled_specimens(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 200)).repeat(3, 0) + 0.1 * rng.normal(size=(90, 200))
    kind = rng.permutation(np.repeat(["ill", "well"], 15)).repeat(3)
    return wb.dataset(values, samples=[f"p{i // 3}" for i in range(90)], kind=kind)


def test_a_classifier_of_shuffled_specimens_is_at_chance():
    right = {"fitted": [], "held out": [], "split": [], "compared": []}
    for seed in range(6):
        model = run(NearestMean("kind"), wb.scale(ds := shuffled_specimens(seed)))
        results = model, wb.cross_validate(model), wb.cross_validate(model, by="sample")
        for name, result in zip(right, results, strict=False):
            right[name].append((result["predicted"] == result["kind"]).mean())
        right["compared"].append(wb.compare_classifiers(wb.scale(ds), "kind", 2)["accuracy"].mean())
    means = {name: np.mean(shares) for name, shares in right.items()}
    assert means["fitted"] > 0.99 and means["split"] > 0.9
    assert 0.4 < means["held out"] < 0.6 and 0.4 < means["compared"] < 0.6


def test_a_target_that_was_dropped_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match='"kind" was dropped, but nearest_mean predicts it'):
        wb.save(
            run(NearestMean("kind"), shuffled_specimens(0)).drop_vars("kind"), tmp_path / "m.nc"
        )


@given(st.lists(st.integers(0, 7), min_size=16, max_size=30), st.integers(2, 9), st.booleans())
def test_replicates_share_a_fold_even_after_their_label_is_dropped(pots, folds, reverse):
    pots = np.array([*pots, 8, 8, 9, 9, 10, 10])
    ds = wb.errors_from_replicates(noise((len(pots), 4), pot=pots), "pot", model="feature")
    view = wb.pca(ds.drop_vars("pot").isel(sample=slice(None, None, -1 if reverse else 1)))
    fold = wb.cross_validate(view, folds=folds)["fold"].sortby("sample").values
    assert (pd.Series(fold).groupby(pots).nunique() == 1).all()
    assert set(fold) == set(range(1, min(folds, len(set(pots))) + 1))


@pytest.mark.parametrize("model", ["covariance", "feature", "cell", "parametric"])
@pytest.mark.parametrize("average", [False, True])
def test_the_error_model_is_refitted_without_the_fold(model, average):
    def held_out(spread):
        values = measured(samples=12)["value"].values.repeat(2, 0)
        errors = 0.01 * np.random.default_rng(1).normal(size=values.shape)
        errors[:2] *= spread
        ds = wb.dataset(values + errors, pot=np.arange(24) // 2)
        ds = wb.errors_from_replicates(ds, "pot", model=model, average=average)
        return ds["value_sd"], wb.cross_validate(ds, folds=12)["value_sd"]

    (fitted, left_out), (wild_fitted, wild_left_out) = held_out(1), held_out(20)
    assert wild_fitted[0].mean() > 2 * fitted[0].mean()
    if model != "cell":  # which also looks at a sample's own scatter
        assert_close(wild_left_out[0], left_out[0], 0.05)


def test_selections_masks_errors_by_sample_and_flips_keep_their_places():
    raw = measured("none", samples=30)
    ds = wb.with_errors(raw, sd=np.linspace(0.01, 0.02, 30)[:, None])
    fit = wb.mlpca(ds.where((ds["sample"] != "s3") | (ds["feature"] != 450)), 3)
    view = wb.flip(wb.pca(fit.sortby("batch").drop_sel(sample="s8"), 3), 2)
    view = view.isel(sample=slice(3, None)).sel(component=[2, 3])
    held_out = wb.cross_validate(view)
    assert_close(held_out["scores"], view["scores"], 0.02)
    assert_close(held_out["scores_cov"], view["scores_cov"], 0.1)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert wb.cross_validate(view).equals(held_out)


def test_an_automatic_choice_is_made_again_in_each_fold(monkeypatch):
    from workbench.steps.pursuit.projection_pursuit import Pursuit

    view, seen, fit = wb.projection_pursuit(noise((20, 8)), 1, starts=4), [], Pursuit.fit
    monkeypatch.setattr(
        Pursuit, "fit", lambda s, t: seen.append((s.gamma, len(t.values))) or fit(s, t)
    )
    wb.cross_validate(view, folds=2)
    assert seen == [("auto", 10)] * 2


def test_a_step_that_reads_its_chain_in_a_fold_finds_the_fold():
    sizes = []

    class Reader(NearestMean):
        call = "chain_reader"

        def fit(self, table):
            sizes.append(len(Chain.of(table).source.values))
            return super().fit(table)

    wb.cross_validate(run(Reader("kind"), wb.scale(shuffled_specimens(0))), folds=2)
    registry._STEPS.pop("chain_reader")
    assert sizes == [90, 45, 45]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: measured(), "not raw data"),
        (lambda: wb.project(wb.pca(measured()), measured()), "held out already"),
        (lambda: wb.pca(noise((6, 4), samples=["a"] * 6)), 'one specimen.*by="sample"'),
        (lambda: wb.pca(noise((4, 9)), 3), "With 1 of 4 samples left out: n_components=3"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        wb.cross_validate(make())
