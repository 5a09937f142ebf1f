import calibration_studies as studies
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import assert_close

import workbench as wb
from workbench.steps.preprocessing.scale import Scaling


def linear(shape=(30, 12), seed=0, **more):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape) * rng.uniform(0.5, 3, shape[1]) + 10
    a, b = (values @ rng.normal(size=(shape[1], 2)) + rng.normal(size=(shape[0], 2))).T
    return wb.dataset(values, a=a, b=b, **more)


def peer(method, count):
    if method is wb.pls:
        return PLSRegression(count, scale=False, tol=1e-28, max_iter=100_000)
    return make_pipeline(PCA(count, svd_solver="full"), LinearRegression())


@settings(max_examples=12)
@given(st.sampled_from([wb.pls, wb.pcr]), st.integers(5, 90), st.integers(1, 5), st.booleans())
def test_predictions_equal_scikit_learns(method, features, count, several):
    old, new = linear((25, features)), linear((5, features), seed=1)
    names = ["a", "b"][: 1 + several]
    known = np.column_stack([old[name] for name in names])
    theirs = peer(method, count).fit(old["value"].values, known).predict(new["value"].values)
    model = method(old, names, count)
    assert_close(wb.predict(model, new)["predicted"], theirs.reshape(5, -1), 1e-8)
    by_hand = new["value"].values @ model["coefficients"].values + model["intercept"].values
    assert_close(by_hand, theirs.reshape(5, -1), 1e-8)


def test_many_components_of_real_spectra_equal_scikit_learns():
    ds, new = wb.examples.load("glucose"), wb.examples.load("fermentation")
    theirs = peer(wb.pls, 18).fit(ds["value"].values, ds["glucose"].values)
    ours = wb.predict(wb.pls(ds, "glucose", 18), new)["predicted"]
    assert_close(ours[:, 0], theirs.predict(new["value"].values), 1e-8)


def test_the_figures_are_those_of_a_pipeline_refitted_in_each_fold():
    ds = linear()
    model, x, y = wb.pls(wb.scale(ds), "a", 3), ds["value"].values, ds["a"].values
    pipeline = make_pipeline(StandardScaler(), peer(wb.pls, 3))
    misses = cross_val_predict(pipeline, x, y, cv=PredefinedSplit(model["fold"].values)) - y
    fitted = pipeline.fit(x, y)[-1]
    expected = {
        "rmsecv": np.sqrt(np.mean(misses**2)),
        "bias": misses.mean(),
        "r2": 1 - np.mean(misses**2) / y.var(),
        "rmsec": np.sqrt(np.mean((pipeline.predict(x) - y) ** 2)),
    }
    assert {name: model[name].item() for name in expected} == pytest.approx(expected)
    assert model["rmsecv_curve"].sel(tried=3).item() == pytest.approx(expected["rmsecv"])
    explained = fitted.y_loadings_[0] ** 2 * (fitted.x_scores_**2).sum(axis=0)
    assert_close(model["vip"], np.sqrt(12 * fitted.x_weights_**2 @ explained / explained.sum()))


@pytest.mark.parametrize("method", [wb.pls, wb.pcr])
def test_a_held_out_prediction_does_not_depend_on_its_own_fold(method):
    ds = linear((30, 40))
    model = method(wb.scale(ds), "a")
    for number in (1, 2, 3):
        out = (model["fold"] == number).values
        spoilt = ds.assign_coords(a=ds["a"] + 100 * out * np.arange(30))
        assert_close(method(wb.scale(spoilt), "a")["predicted_cv"][out], model["predicted_cv"][out])


def test_no_preprocessing_is_fitted_on_a_held_out_sample(monkeypatch):
    scaled, seen, fit = wb.scale(linear()), [], Scaling.fit
    monkeypatch.setattr(Scaling, "fit", lambda s, t: seen.append(set(t.samples)) or fit(s, t))
    fold = wb.pls(scaled, "a")["fold"]
    assert seen == [set(fold["sample"].values[fold != number]) for number in range(1, 11)]


def test_shuffled_targets_are_not_predicted(select_by_target):
    r2 = []
    for seed in range(6):
        ds = studies.shuffled(seed)
        models = wb.pls(ds, "y"), wb.pcr(ds, "y"), wb.pls(select_by_target(ds, "y"), "y")
        r2.append([model["r2"].item() for model in models])
        assert models[2]["rmsec"] < 0.7 * ds["y"].std()  # though the fit looks good
    assert (np.mean(r2, axis=0) < 0.02).all()


def test_equal_reference_values_share_a_fold_unless_they_are_levels_of_a_design():
    ds = studies.shuffled(0).drop_vars("name")
    model = wb.pls(ds, "y", 1)
    for result in model, wb.cross_validate(model, folds=3):
        assert (np.ptp(result["fold"].values.reshape(-1, 3), axis=1) == 0).all()
    levels = wb.pls(ds.assign_coords(y=("sample", np.arange(90.0) % 3)), "y", 1)
    assert levels["fold"].max() == 10


@pytest.mark.parametrize("noise", studies.NOISES)
def test_intervals_cover_new_samples(noise):
    coverage, flagged = studies.simulated_coverage(wb.pls, noise, 16 if noise == "wide" else 6)
    assert 0.90 <= coverage <= 0.98 and flagged < 0.1


def test_mlpcr_regresses_on_the_scores_of_mlpca_and_beats_pcr():
    old, new = studies.mixtures(0, "by cell")
    ours = wb.predict(wb.pcr(old, "y", 3), new)
    fit = wb.mlpca(old, 3, intercept="column")
    line = LinearRegression().fit(fit["scores"].values, old["y"].values)
    assert_close(ours["predicted"][:, 0], line.predict(wb.project(fit, new)["scores"].values), 2e-3)
    plain = wb.predict(wb.pcr(old, "y", 3, weighted=False), new)
    misses = [float((each["predicted"] - new["y"]).std()) for each in (ours, plain)]
    assert misses[0] < 0.4 * misses[1] and studies.covered(ours, new["y"]).mean() > 0.85


def test_pls_with_an_sd_for_each_feature_is_pls_of_the_scaled_values():
    ds, sd = linear(), np.geomspace(1e-4, 1e-3, 12)
    theirs = peer(wb.pls, 2).fit(ds["value"].values / sd, ds["a"].values)
    ours = wb.pls(wb.with_errors(ds, sd=sd[None]), "a", 2)["predicted"]
    assert_close(ours[:, 0], theirs.predict(ds["value"].values / sd), 1e-8)


def test_intervals_widen_with_a_samples_errors_and_leverage_and_strangers_are_flagged():
    old, new = studies.mixtures(0, "by sample")
    typical, odd = old["value"].values.mean(axis=0), np.eye(30)[4]
    values = [typical, typical, 5 * typical, typical + 3 * odd]
    new = wb.dataset(values, sd=np.array([[0.02], [0.3], [0.02], [0.02]]))
    found = wb.predict(wb.pls(old, "y"), new)
    width = (found["predicted_high"] - found["predicted_low"]).values[:, 0]
    assert width[1] > 2 * width[0] and width[2] > 1.5 * width[0]
    assert found["unlike"].values.tolist() == [False, False, True, True]


@pytest.mark.parametrize("method", [wb.pls, wb.pcr])
def test_missing_targets_are_predicted(method):
    ds, _ = studies.mixtures(1, "unknown")
    gaps = ds.assign_coords(y=ds["y"].where(ds["sample"] >= 8), z=ds["y"].where(ds["sample"] < 30))
    for names in ["y"], ["y", "z"]:
        model = method(gaps, names)
        assert_close(model["predicted"], np.tile(ds["y"], (len(names), 1)).T, 0.1)
        assert (model["r2"] > 0.95).all() and model["measured"][:8, 0].isnull().all()


def test_an_uncertain_reference_value_counts_for_little():
    ds, new = studies.mixtures(2, "unknown")
    wild = np.arange(40) < 4
    ds = ds.assign_coords(y=ds["y"] + 3 * wild, y_sd=("sample", np.where(wild, 3, 0.01)))
    models = wb.pls(ds, "y", 3, y_sd="y_sd"), wb.pls(ds, "y", 3)
    misses = [float(abs(wb.predict(m, new)["predicted"] - new["y"]).mean()) for m in models]
    assert misses[0] < 0.04 and misses[1] > 0.2


def test_a_saved_model_predicts_through_its_chain(tmp_path):
    ds = wb.examples.load("glucose").rename(glucose="target")  # a name that the result has too
    model = wb.pls(wb.savgol(wb.snv(ds.isel(sample=slice(16))), 9), "target")
    wb.save(model, tmp_path / "model.nc")
    found = wb.predict(wb.load(tmp_path / "model.nc"), ds)
    assert_close(found["predicted"][:16], model["predicted"])
    assert studies.covered(found, ds["target"]).mean() > 0.9


def test_the_metals(test_data):
    model = wb.pcr(wb.errors_from_replicates(studies.metals(test_data), "mixture"), studies.METALS)
    assert (model["rmsecv"] <= [0.07, 0.30, 0.15]).all() and model["n_components"] == 3
    held_out = wb.cross_validate(model, folds=5)
    assert 0.90 <= studies.covered(held_out, model["measured"]).mean() <= 0.98


def test_the_corn(test_data):
    model = wb.pls(studies.corn(test_data), "oil")
    others = [wb.pls(studies.corn(test_data), "oil", seed=seed) for seed in (1, 2, 3)]
    assert np.mean([each["rmsecv"] for each in (model, *others)]) <= 0.085
    assert 0.90 <= studies.covered(wb.cross_validate(model, folds=5), model["oil"]).mean() <= 0.98


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.full(30, 2.5), '"y" is constant: it is 2.5'),
        (["oak", "ash"] * 15, 'holds text, such as "oak".*wb.plsda'),
        ([*map(str, range(29)), "<LOD"], 'such as "<LOD", in sample "29".*NaN'),
        ([1, 2, *[np.nan] * 28], "known for 2 of the samples"),
        ([np.inf, *range(29)], 'infinite for sample "0"'),
    ],
)
def test_a_bad_target_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        wb.pls(linear(y=y), "y")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ds: wb.pls(ds, ds["a"]), "name of a sample label"),
        (lambda ds: wb.pls(ds, "c"), 'no sample label "c"'),
        (lambda ds: wb.pcr(ds, "a", 13), "largest possible is 12"),
        (lambda ds: wb.pls(ds, ["a", "b"], y_sd="a"), "must name as many"),
        (lambda ds: wb.pls(linear(samples=list("xyz") * 10), "a"), 'together="sample"'),
        (lambda ds: wb.pls(wb.dataset(np.ones((30, 3)), a=ds["a"].values), "a"), "do not differ"),
        (lambda ds: wb.predict(wb.pca(ds), ds), "predicts nothing"),
        (
            lambda ds: wb.predict(wb.pls(ds, "a"), ds.assign_coords(feature=np.arange(12) + 0.5)),
            "another axis: they have 12 points from 0.5 to 11.5, and the model has 12 points",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(linear())


@pytest.mark.parametrize("duplicate", [False, True])
def test_a_wide_table_gives_the_same_models_in_the_space_of_its_rows(monkeypatch, duplicate):
    rng = np.random.default_rng(0)
    amounts = rng.uniform(size=(30, 3))
    values = rng.normal(amounts @ rng.uniform(size=(3, 1000)), 0.02)
    values[1] = values[0] if duplicate else values[1]
    ds = wb.dataset(values, y=amounts[:, 0], kind=np.where(amounts[:, 1] > 0.5, "high", "low"))
    fits = []
    for wide in 3, np.inf:
        monkeypatch.setattr("workbench.kernels.row_space.WIDE", wide)
        fits.append((wb.pls(ds, "y", 4, folds=3), wb.simca(ds, "kind", 2, folds=3)))
    for name in "coefficients", "predicted_cv", "loadings", "vip":
        np.testing.assert_allclose(fits[0][0][name], fits[1][0][name], atol=1e-8)
    np.testing.assert_allclose(*(fit[1]["class_distance_cv"] for fit in fits), rtol=1e-7)


def test_mlpcr_on_a_large_table_stops_at_the_noise_and_predicts_as_well(monkeypatch):
    rng = np.random.default_rng(0)
    amounts, sd = rng.uniform(size=(200, 3)), 0.02 * np.exp(rng.normal(size=(200, 400)))
    values = rng.normal(amounts @ rng.uniform(size=(3, 400)), sd)
    ds = wb.dataset(values, sd=sd, y=amounts[:, 0])
    quick = wb.pcr(ds, "y", folds=3)
    monkeypatch.setattr("workbench.steps.supervised.latent.LARGE", np.inf)
    slow = wb.pcr(ds, "y", folds=3)
    assert quick["n_components"] == slow["n_components"] == 3
    assert quick.sizes["tried"] < slow.sizes["tried"]
    np.testing.assert_allclose(quick["rmsecv"], slow["rmsecv"], rtol=0.01)
