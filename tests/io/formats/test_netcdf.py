from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import workbench as wb

X = np.arange(12.0).reshape(3, 4) ** 1.5


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_from_another_program(tmp_path, engine):
    dims = ("wavelength", "run")
    other = xr.Dataset(
        {"a": (dims, X.T, {"units": "AU"}), "a_sd": (dims, X.T + 1), "t": ("run", [5, 6, 7])}
    )
    other.assign_coords(wavelength=[1.5, 2, 3, 4]).to_netcdf(tmp_path / "n.nc", engine=engine)
    ds = wb.read(tmp_path / "n.nc")
    assert_array_equal(ds["value"], X)
    assert_array_equal(ds["value_sd"], X + 1)
    assert (ds["value"].attrs["units"], ds["t"].values.tolist(), ds["feature"][0]) == (
        "AU",
        [5, 6, 7],
        1.5,
    )


def test_a_saved_result_is_read_whole(tmp_path):
    view = wb.pca(wb.dataset(X, sd=0.1))
    wb.save(view, tmp_path / "v.nc")
    assert wb.read(tmp_path / "v.nc").equals(view)
    assert wb.read((tmp_path / "v.nc").read_bytes()).equals(view)


@pytest.mark.parametrize("result", [False, True])
def test_our_dataset_written_by_xarray_comes_back_whole(tmp_path, result):
    ds = wb.dataset(X, cov=0.01 * (np.eye(4) + 1), site=["a", "b", "a"])
    ds = wb.pca(wb.normalize(ds)) if result else ds
    path = tmp_path / "plain.nc"
    ds.to_netcdf(path, engine="h5netcdf")
    for back in (wb.read(path), wb.read(path.read_bytes())):
        xr.testing.assert_identical(back, xr.load_dataset(path))
        assert_array_equal(wb.covariance(back), wb.covariance(ds))
        assert_array_equal(wb.center(back)["value_sd"], wb.center(ds)["value_sd"])
        assert back.attrs.get("steps") == ds.attrs.get("steps")
    with pytest.raises(ValueError, match="read whole"):
        wb.read(path, variable="value")


def test_names_in_classic_netcdf_are_text(tmp_path):
    names = np.array([b"oak", "Köln".encode(), b"e  "])
    xr.Dataset({"a": (("run", "x"), X)}, {"run": names}).to_netcdf(
        tmp_path / "n.nc", engine="scipy"
    )
    assert wb.read(tmp_path / "n.nc")["sample"].values.tolist() == ["oak", "Köln", "e"]


def test_a_cdf5_file():
    """cdf5.nc was written with the NetCDF library, which left its last cell unwritten."""
    ds = wb.read(Path(__file__).with_name("cdf5.nc"))
    assert_array_equal(ds["value"], [[1, 2, 3], [4, 5, np.nan]])
    assert ds["feature"].values.tolist() == [400, 410, 420] and ds["feature"].units == "nm"
    assert ds["kind"].values.tolist() == ["oak", "ash"]


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_the_default_fill_value_is_missing(tmp_path, engine, kind):
    cells = np.array([[1, 9.969209968386869e36], [3, 4]], kind)
    stored = xr.Dataset({"x": (("a", "b"), cells)})
    stored.to_netcdf(tmp_path / "f.nc", engine=engine, encoding={"x": {"_FillValue": None}})
    assert_array_equal(wb.read(tmp_path / "f.nc")["value"], [[1, np.nan], [3, 4]])


def test_what_another_program_adds_to_a_saved_file_is_kept(tmp_path):
    wb.save(wb.pca(wb.dataset(np.eye(3)), 1), path := tmp_path / "s.nc")
    added = xr.Dataset({"pH": ("sample", [6.5, 7, 8], {"units": "1"}), "log": ("line", ["a", "b"])})
    added.to_netcdf(path, "a", engine="h5netcdf")
    for ds in (wb.load(path), wb.read(path)):
        assert ds["pH"].variable.identical(added["pH"].variable)
        assert ds["log"].values.tolist() == ["a", "b"]
        assert "pH" in wb.center(ds).coords
