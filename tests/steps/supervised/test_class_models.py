import calibration_studies as studies
import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix, recall_score

import workbench as wb


@pytest.fixture(scope="module")
def oil():
    return wb.examples.load("olive_oil")


def test_plsda_is_a_discriminant_on_scikit_learns_scores(oil):
    model, values, area = wb.plsda(oil, "area", 3), oil["value"].values, oil["area"].values
    members = area[:, None] == np.unique(area)
    scores = PLSRegression(3, scale=False, tol=1e-20).fit(values, members).transform(values)
    theirs = LinearDiscriminantAnalysis().fit(scores, area).predict(scores)
    assert (model["predicted"] == theirs).mean() > 0.995  # its covariance divides by n − g
    held_out = model["predicted_cv"].values
    assert (model["confusion"] == confusion_matrix(area, held_out)).all()
    assert model["sensitivity"].values == pytest.approx(recall_score(area, held_out, average=None))
    others = area != (first := model["category"].values[0])
    assert model["specificity"][0] == pytest.approx(np.mean(held_out[others] != first))


def test_a_class_between_two_others_is_not_masked():
    kind = np.arange(90) % 3
    values = np.random.default_rng(0).normal(6 * kind[:, None], 1, (90, 4))
    assert wb.plsda(wb.dataset(values, kind=kind), "kind", 1)["sensitivity"].min() > 0.95


def test_shuffled_classes_are_at_chance(select_by_target):
    accuracy = []
    for seed in range(6):
        ds = studies.shuffled(seed)
        steps = ds, select_by_target(ds, "kind"), wb.oriented_ica(ds, 2, "kind", permutations=1)
        models = [wb.plsda(each, "kind") for each in steps]
        accuracy.append([model["accuracy"] for model in models])
        assert (models[1]["predicted"] == ds["kind"]).mean() > 0.85
    assert (abs(np.mean(accuracy, axis=0) - 0.5) < 0.1).all()


def test_features_picked_by_hand_from_the_classes_are_refused():
    ds = studies.shuffled(0)
    ranked, model = wb.rank_features(ds, "kind"), wb.plsda(ds, "kind", 1)
    for picked in ranked.isel(feature=ranked["rank"] < 9), model.isel(feature=model["vip"] > 1):
        with pytest.raises(ValueError, match=r'selected after \w+ had used "kind"'):
            wb.plsda(picked, "kind")


def test_held_out_scores_of_noise_do_not_separate():
    model = wb.plsda(studies.shuffled(0), "kind", 2)
    ill = (model["kind"] == "ill").values
    fitted, held_out = (np.corrcoef(model[s][:, 0], ill)[0, 1] for s in ("scores", "scores_cv"))
    assert abs(fitted) > 0.9 and held_out * np.sign(fitted) < 0.4


def test_the_permutation_test_repeats_the_selection(select_by_target):
    ds = studies.shuffled(1, replicates=2)
    null = wb.permutation_test(wb.plsda(select_by_target(ds, "kind"), "kind", 1, folds=3), draws=19)
    assert null["p_value"] > 0.05 and abs(null["null_statistic"].mean() - 0.5) < 0.08
    real = wb.permutation_test(wb.pls(wb.examples.load("glucose"), "glucose", 5, folds=3), draws=19)
    assert real["p_value"] == 0.05 and real["null_statistic"].mean() < 0
    assert wb.plot.null_distribution(real).axes[0].patches[0].get_label() == "19 shuffles"
    with pytest.raises(ValueError, match=r"needs the result of wb\.pls"):
        wb.permutation_test(wb.pca(ds))


def test_the_permutation_test_follows_averaging_and_selection():
    ds = wb.errors_from_replicates(studies.shuffled(0), "name", model="feature", average=True)
    model = wb.pls(wb.scale(ds).isel(sample=slice(4, None)), "y", 1, folds=3)
    tested = wb.permutation_test(model, draws=5)
    assert (
        tested["statistic"] == model["r2"].item() and len(set(tested["null_statistic"].values)) == 5
    )


def test_simca_accepts_its_members(oil):
    assert 0.90 <= studies.members_accepted(oil, "region", wb.scale, 3) <= 0.98
    coffee = wb.examples.load("coffee")
    assert 0.90 <= wb.simca(coffee, "origin")["sensitivity"].mean() <= 0.98


def test_simca_says_none_of_these():
    coffee = wb.examples.load("coffee")
    stranger = (coffee["origin"] == coffee["origin"][0]).values
    model = wb.simca(coffee.isel(sample=~stranger), "origin")
    found = wb.predict(model, coffee.isel(sample=stranger))
    assert (found["predicted"] == "none of these").all() and found["unlike"].all()
    assert found["accepted"].dims == ("sample", "category") and not found["accepted"].any()
    assert model["confusion"].shape == (2, 3) and model["confusion"].sum() == 40


@pytest.mark.parametrize("method", [wb.plsda, wb.simca])
def test_a_sample_with_no_class_is_classified_and_the_model_is_saved(method, tmp_path):
    wine = wb.examples.load("wine")
    unknown = np.arange(178) % 10 == 0
    model = method(wb.scale(wine.assign_coords(c=wine["cultivar"].where(~unknown))), "c", 3)
    assert (model["predicted"] == wine["cultivar"])[unknown].mean() > 0.75
    assert model["predicted_cv"][unknown].isnull().all() and model["confusion"].sum() == 160
    wb.save(model, tmp_path / "model.nc")
    again = wb.predict(wb.load(tmp_path / "model.nc"), wine)["predicted"]
    assert again.variable.equals(model["predicted"].variable)


@pytest.mark.parametrize(
    ("method", "kind", "message"),
    [
        (wb.plsda, ["a"] * 11 + ["b"] * 8 + ["lone"], 'class "lone" has only one independent'),
        (wb.simca, ["a"] * 17 + ["few"] * 3, 'class "few" has only 3 independent.*needs 5'),
        (wb.plsda, ["a"] * 20, "plsda needs two classes"),
        (wb.simca, list("abcdefghijklmnopqrst"), "makes no classes"),
        (wb.plsda, np.arange(20) % 4 / 10, r"looks like a concentration.*wb\.pls\("),
        (wb.compare_classifiers, np.arange(20) % 4 / 10, "looks like a concentration"),
    ],
)
def test_bad_classes_are_named(method, kind, message):
    with pytest.raises(ValueError, match=message):
        method(wb.dataset(np.random.default_rng(0).normal(size=(20, 5)), kind=kind), "kind")


def test_simca_keeps_its_level_where_folds_set_limits_on_part_of_a_class(monkeypatch):
    monkeypatch.setattr("workbench.steps.supervised.class_models.ENOUGH_MEMBERS", 300)
    rng = np.random.default_rng(0)
    kind = np.repeat(["common", "rare"], [2000, 100])
    values = rng.normal(size=(2100, 8)) * np.arange(1, 9) + 40 * (kind == "rare")[:, None]
    model = wb.simca(wb.dataset(values, kind=kind), "kind", 2, folds=5)
    accepted = model["accepted_cv"].values
    assert accepted[:2000, 0].mean() == pytest.approx(0.95, abs=0.025)
    assert accepted[2000:, 1].mean() > 0.88
    assert not accepted[:2000, 1].any()
