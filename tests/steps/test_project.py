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
