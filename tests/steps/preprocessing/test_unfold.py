import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb


def four_way():
    coords = {
        "sample": ["b", "a", "c"],
        "time": pd.date_range("2020-01-01", periods=2, unit="ns"),
        "emission": ("emission", np.float32([500.1, 450.2, 400.3, 350.4]), {"units": "nm"}),
    }
    values = np.random.default_rng(0).normal(size=(3, 2, 4, 5))
    return xr.DataArray(values, coords, (*coords, "pixel"), name="value", attrs={"units": "counts"})


@given(st.permutations(["sample", "time", "emission", "pixel"]), st.integers(1, 3), st.randoms())
def test_refold_undoes_unfold_in_any_order(dims, count, random):
    cube = four_way()
    ds = wb.unfold(cube, dims[:count])
    if count < 3:
        ds = ds.isel(sample=random.sample(range(ds.sizes["sample"]), ds.sizes["sample"]))
    xr.testing.assert_identical(wb.refold(ds["value"]), cube)


def test_each_cell_keeps_its_labels_and_its_sd():
    cube = four_way()
    sd = abs(cube).isel(pixel=0).transpose().sortby("emission")
    cell = wb.unfold(cube, ["emission", "pixel"], sd=sd).isel(sample=3, feature=7)
    where = {name: cell[name].values for name in ("time", "emission")}
    where["sample"] = cell["sample_label"].item()
    assert cell["value"] == cube.sel(where).isel(pixel=int(cell["pixel"]))
    assert cell["value_sd"] == sd.sel(where)


@pytest.mark.parametrize("drop", [False, True])
def test_masked_pixels_come_back_in_place(drop, tmp_path):
    cube = wb.simulate.mixtures("image", n_samples=12, n_features=60)["value"]
    kept = (cube["x"] > 1) & (cube["x"] != cube["y"])
    ds = wb.unfold(cube.where(kept))
    wb.save(wb.ica(ds.dropna("sample", subset=["value"]) if drop else ds, 3), tmp_path / "maps.nc")
    maps = wb.refold(wb.load(tmp_path / "maps.nc")["scores"])
    kept = kept.transpose("y", "x").values
    assert maps.dims == ("y", "x", "component")
    assert np.isnan(maps.values[~kept]).all()
    np.testing.assert_allclose(
        maps.values[kept], wb.ica(wb.dataset(cube.values[kept]), 3)["scores"]
    )


def test_a_scatter_region_comes_back_in_place():
    cube = wb.simulate.mixtures("eem", n_features=30)
    kept = abs(cube["emission"] - 2 * cube["excitation"]) > 15
    result = wb.ica(wb.unfold(cube.where(kept)[["value", "value_sd"]]), 3)
    landscapes = wb.refold(result["loadings"])
    xr.testing.assert_equal(landscapes.notnull().all("component").reset_coords(drop=True), kept)
    assert landscapes["emission"].attrs["units"] == "nm"
    assert np.isfinite(result["scores_cov"]).all()


@pytest.mark.parametrize(
    "method",
    [
        wb.pca,
        wb.ppca,
        wb.factor_analysis,
        lambda ds: wb.mlpca(ds, 2),
        lambda ds: wb.projection_pursuit(wb.scale(ds), compress=3),
    ],
)
def test_other_methods_give_maps_too(method):
    cube = wb.simulate.mixtures("image", n_samples=8, n_features=30)
    result = method(wb.unfold(cube.where(cube["x"] > 0)))
    maps = wb.refold(result["scores"])
    assert maps.shape == (8, 8, 2)
    assert (maps.isnull() == (maps["x"] == 0)).all()
    assert wb.refold(result["scores_cov"]).shape == (8, 8, 2, 2)


def test_a_class_map_becomes_a_label():
    classes = np.arange(6).reshape(2, 3)
    cube = xr.Dataset(
        {"counts": (("y", "x", "band"), np.ones((2, 3, 4))), "kind": (("x", "y"), classes.T)}
    )
    ds = wb.unfold(cube)
    assert ds["kind"].values.tolist() == list(range(6))
    np.testing.assert_array_equal(wb.refold(ds["kind"]), classes)


def test_relabelled_pixels_still_refold():
    ds = wb.unfold(wb.simulate.mixtures("image", n_samples=4, n_features=10))
    ds["x"] = ds["x"].copy(data=ds["x"].values * 0.5)
    assert wb.refold(ds["value"])["x"].values.tolist() == [0, 0.5, 1, 1.5]


def test_bad_input_is_named():
    cube = four_way()
    with pytest.raises(ValueError, match=r'"sample", "time", "emission", "pixel".*\'emision\''):
        wb.unfold(cube, "emision")
    with pytest.raises(ValueError, match='"emission" repeats "1"'):
        wb.unfold(cube.assign_coords(emission=[1, 1, 2, 3]))
    with pytest.raises(ValueError, match="sd does not fit"):
        wb.unfold(cube, sd=abs(cube).isel(emission=[0, 1]))
    with pytest.raises(ValueError, match="Say which variable"):
        wb.unfold(xr.Dataset({"a": cube, "b": cube}))
    with pytest.raises(ValueError, match="nothing to refold"):
        wb.refold(wb.dataset(np.eye(3))["value"])
    scores = wb.pca(wb.unfold(cube, "pixel"))["scores"]
    with pytest.raises(ValueError, match="share a position"):
        wb.refold(xr.concat([scores, scores], "sample"))
