import numpy as np
import pytest
import xarray as xr
from tables import assert_close, measured

import workbench as wb


def fitted(ds):
    ds = wb.mlpca(ds.drop_sel(feature=400), 3, intercept="column").isel(sample=slice(2, None))
    return wb.pca(wb.scale(wb.msc(wb.savgol(ds, 5)).sel(feature=slice(420, 520))), weighted=True)


@pytest.mark.parametrize("structure", ["none", "by cell", "shared", "by sample"])
def test_training_samples_land_on_their_own_scores_after_saving(structure, tmp_path):
    raw = measured(structure)
    view = fitted(raw)
    wb.save(view, tmp_path / "view.nc")
    new = raw.isel(sample=[7, 0, 4], feature=slice(None, None, -1))
    projected = wb.project(wb.load(tmp_path / "view.nc"), new)
    assert list(projected["sample"].values) == ["s7", "s0", "s4"]
    for name in {"scores", "scores_cov", "value"} & set(view):
        assert_close(
            projected[name].sel(sample=["s7", "s4"]), view[name].sel(sample=["s7", "s4"]), 1e-6
        )
    xr.testing.assert_allclose(wb.replay(projected)["scores"], projected["scores"])


def test_uses_the_training_means_and_scales():
    train, new = measured("none"), measured("none", seed=3).isel(sample=[0])
    values = train["value"].values
    expected = (new["value"].values - values.mean(0)) / values.std(0, ddof=1)
    assert_close(wb.project(wb.scale(train), new)["value"], expected)


def test_new_samples_take_a_general_error_model_unless_they_have_their_own():
    new = measured("none", seed=3)
    model = wb.center(wb.with_errors(measured("none"), proportional=0.1))
    assert_close(wb.project(model, new)["value_sd"], 0.1 * new["value"])
    assert (wb.project(model, wb.with_errors(new, sd=3))["value_sd"] == 3).all()
    shared = measured("shared")
    assert_close(wb.covariance(wb.project(wb.center(shared), new)), wb.covariance(shared))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (measured().drop_sel(feature=450), 'lack features of the fit: "450"'),
        (wb.normalize(measured()), 'through "normalize" already'),
        (measured("none"), "mlpca weighed the training cells"),
        (np.ones((2, 15)), r"wb.dataset"),
    ],
)
def test_unsuitable_samples_are_refused(new, message):
    with pytest.raises(ValueError, match=message):
        wb.project(fitted(measured()), new)


def test_raw_data_is_no_model():
    with pytest.raises(ValueError, match="not raw data"):
        wb.project(measured(), measured())


@pytest.mark.parametrize(
    "declare",
    [
        lambda ds: wb.with_errors(ds, proportional=0.2),
        lambda ds: wb.with_errors(ds, constant=0.5, features=[400, 410]),
        lambda ds: wb.with_errors(wb.log(ds), constant=0.1),
        lambda ds: wb.errors_from_replicates(ds, "batch"),
    ],
)
def test_errors_that_the_chain_changed_are_changed_alike(declare):
    view = wb.pca(wb.mlpca(declare(measured()), 3))
    projected = wb.project(view, measured())
    assert_close(projected["scores"], view["scores"], 1e-6)
    assert_close(wb.covariance(projected), wb.covariance(view), 1e-6)


def test_zeros_are_filled_alike_and_superseded_errors_are_not_kept():
    ds = wb.dataset(measured()["value"].values, sd=np.arange(15) / 100)
    view = wb.pca(wb.mlpca(wb.with_errors(ds, constant=0.3, only_zeros=True), 3))
    assert_close(wb.project(view, ds)["scores_cov"], view["scores_cov"], 1e-6)
    logged = wb.log(ds)
    assert "value_sd" not in wb.project(wb.with_errors(logged, sd=abs(logged["value"])), ds)


def test_a_choice_of_components_is_repeated():
    view = wb.pca(measured(), 3).sel(component=[2, 3])
    assert_close(wb.project(view, measured())["scores"], view["scores"])
