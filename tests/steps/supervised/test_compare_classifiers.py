import numpy as np
import pytest
import xarray as xr
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workbench as wb

VALUES, CULTIVAR = load_wine(return_X_y=True)


def test_predictions_are_those_of_scikit_learn_pipelines_with_scaling_inside():
    ds = wb.dataset(VALUES, cultivar=CULTIVAR).isel(sample=slice(5, 170))
    ds = wb.scale(ds).isel(feature=slice(12))
    values, classes = VALUES[5:170, :12], CULTIVAR[5:170]
    result = wb.compare_classifiers(wb.pca(ds), "cultivar", 3)
    folds, found = PredefinedSplit(result["fold"]), result["predicted"].sel(n_components=2)
    pca = make_pipeline(StandardScaler(), PCA(2), LinearDiscriminantAnalysis())
    np.testing.assert_array_equal(found[1], cross_val_predict(pca, values, classes, cv=folds))
    pls = make_pipeline(StandardScaler(), PLSRegression(2, scale=False))
    expected = cross_val_predict(pls, values, np.eye(3)[classes], cv=folds).argmax(axis=1)
    np.testing.assert_array_equal(found[2], expected)
    for train, test in folds.split():
        scaled = StandardScaler().fit(values[train]).transform(values)
        scores = scaled @ FastICA(2, random_state=0).fit_transform(scaled[train].T)
        discriminant = LinearDiscriminantAnalysis().fit(scores[train], classes[train])
        np.testing.assert_array_equal(found[0, test], discriminant.predict(scores[test]))
    np.testing.assert_allclose(result["accuracy"][:, 1], (found == classes).mean("sample"))


def test_noise_stays_at_chance_even_after_a_supervised_view():
    ds = wb.dataset(np.random.default_rng(0).normal(size=(60, 300)), kind=np.arange(60) % 2)
    result = wb.compare_classifiers(wb.oriented_ica(ds, 2, "kind", permutations=1), "kind", 4)
    assert result["chance"] == 0.5
    assert result["accuracy"].max() < 0.68


def test_replicates_share_a_fold():
    rng = np.random.default_rng(1)
    specimen = np.repeat(np.arange(30), 3)
    values = rng.normal(size=(30, 200))[specimen] + 0.01 * rng.normal(size=(90, 200))
    ds = wb.dataset(values, kind=specimen % 2, specimen=specimen)
    assert wb.compare_classifiers(ds, "kind", 3)["accuracy"].max() > 0.9
    apart = wb.compare_classifiers(ds, "kind", 3, together="specimen")
    assert apart["accuracy"].mean() < 0.65
    named = wb.dataset(values, kind=specimen % 2, samples=specimen)
    for known in (named, wb.errors_from_replicates(ds, "specimen")):
        xr.testing.assert_equal(wb.compare_classifiers(known, "kind", 3), apart)


def test_mlpca_is_refitted_and_limits_the_components(tmp_path):
    ds = wb.simulate.mixtures(n_features=60)
    ds = ds.assign(value=ds["value"].where(ds["sample"] != 3))
    result = wb.compare_classifiers(wb.mlpca(ds, 3), "main_source")
    assert result["n_components"].values.tolist() == [1, 2, 3]
    assert result["accuracy"].sel(n_components=3).min() > 0.8
    wb.save(result, tmp_path / "folds.nc")
    xr.testing.assert_identical(wb.load(tmp_path / "folds.nc"), result)
    with pytest.raises(ValueError, match="largest possible is 3"):
        wb.compare_classifiers(wb.mlpca(ds, 3), "main_source", 4)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_units_change_nothing(factor):
    first, second = (
        wb.compare_classifiers(wb.dataset(VALUES * scale, cultivar=CULTIVAR), "cultivar", 4)
        for scale in (1, factor)
    )
    xr.testing.assert_equal(first, second)


def test_a_class_of_one_is_named():
    ds = wb.dataset(VALUES[:7], kind=list("aaabbbc"))
    with pytest.raises(ValueError, match='class "c" has only one'):
        wb.compare_classifiers(ds, "kind")


def test_a_specimen_measured_once_in_each_class_stays_in_one_fold():
    specimen = np.arange(40) // 2
    values = np.random.default_rng(0).normal(size=(40, 6))
    ds = wb.dataset(values, kind=np.arange(40) % 2, specimen=specimen)
    fold = wb.compare_classifiers(ds, "kind", 2, together="specimen")["fold"].values
    np.testing.assert_array_equal(fold[::2], fold[1::2])
