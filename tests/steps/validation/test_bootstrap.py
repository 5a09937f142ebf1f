import joblib
import numpy as np
import pytest
from coverage_study import coverage
from tables import assert_close, measured

import workbench as wb


def test_ellipses_cover_for_fitted_and_new_samples():
    found = coverage(6, 30, 12, 0.03, "independent", draws=40)
    assert 0.92 < found["Bootstrap"] < 0.99 and 0.92 < found["Bootstrap, new samples"] < 0.995


@pytest.mark.parametrize("structure", ["none", "by cell"])
def test_new_samples_keep_the_widening(structure, tmp_path):
    ds = measured(structure, samples=8, size=0.1)
    view = wb.pca(ds, 3).sel(component=[2, 3])
    wb.save(wide := wb.bootstrap(view, draws=60), tmp_path / "wide.nc")
    placed = wb.project(wb.load(tmp_path / "wide.nc"), ds)
    assert_close(placed["scores_cov"].mean("sample"), wide["scores_cov"].mean("sample"), 0.2)
    assert placed["loadings_sd"].equals(wide["loadings_sd"])


def test_loading_errors_agree_with_perturbation_theory():
    ds = measured("equal", samples=40)
    view = wb.bootstrap(wb.pca(ds, 3), draws=400)
    loadings, singular = view["loadings"].values, np.linalg.norm(view["scores"], axis=0)
    expected = 0.01 * np.sqrt(1 - (loadings**2).sum(axis=1))[:, None] / singular
    np.testing.assert_allclose(view["loadings_sd"], expected, rtol=0.2)
    assert_close(view["scores_cov"].mean("sample"), 1e-4 * np.eye(3), 0.1)


def test_the_view_stays_and_the_answer_repeats_on_any_workers(tmp_path):
    view = wb.pca(wb.normalize(wb.with_errors(measured("none"), proportional=0.02)))
    wide = wb.bootstrap(view, draws=30)
    assert wide["scores"].equals(view["scores"])
    wb.save(view, tmp_path / "view.nc")
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert wb.bootstrap(wb.load(tmp_path / "view.nc"), draws=30).equals(wide)
    assert "loadings_sd" not in wb.pca(wide)


def test_selections_and_empty_samples_keep_their_places():
    raw = measured()
    view = wb.pca(raw.where(raw["sample"] != "s2"), 3)
    part = {"sample": [5, 2, 0], "feature": [3, 1], "component": [2], "component_": [2]}
    whole, selected = wb.bootstrap(view, draws=20), wb.bootstrap(view.isel(part), draws=20)
    for name in ("scores_cov", "loadings_sd"):
        assert_close(selected[name], whole.isel(part)[name])
    assert selected["scores_cov"].isnull().sum() == 1


def test_without_errors_specimens_are_resampled_as_theory_expects():
    values = np.random.default_rng(0).normal(size=(300, 3)) * [3, 1.5, 0.5]
    view = wb.bootstrap(wb.pca(wb.dataset(values), 1))
    variances = np.linalg.eigvalsh(np.cov(values.T))[::-1]
    expected = np.sqrt(variances[0] * variances[1:] / 300) / (variances[0] - variances[1:])
    np.testing.assert_allclose(view["loadings_sd"][1:, 0], expected, rtol=0.2)
    copies = wb.dataset(values.repeat(4, 0), samples=np.arange(1200) // 4)
    np.testing.assert_allclose(
        wb.bootstrap(wb.pca(copies, 1))["loadings_sd"], view["loadings_sd"], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (wb.center(measured()), "needs a view"),
        (wb.pca(wb.log(measured(size=50))), "too large to bootstrap.*logarithm"),
    ],
)
def test_bad_input_is_named(result, message):
    with pytest.raises(ValueError, match=message):
        wb.bootstrap(result)
