"""The real files may not be passed on, so most of these tests need the folder of test data."""

import shutil
import struct
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

FILES = {
    "test.0000": ((1, 2567), 3998.34, "1/cm", "acquired"),
    "7_CZ0-100_Pd_101.SPA": ((1, 5549), 5999.71, "1/cm", "acquired"),
    "BENZENE.SPC": ((1, 1842), 449.43, "1/cm", "acquired"),
    "LC_DIODE_ARRAY.SPC": ((350, 181), 190, "nm", "z"),
    "line.wdf": ((235, 1015), 2787.51, "1/cm", "x"),
    "single_PE_spectrum.sp": ((1, 1626), 4000, "1/cm", "acquired"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_real_file_alone_uploaded_in_a_folder_and_cut_short(test_data, tmp_path, name):
    (shape, first, unit, label), path = FILES[name], test_data / "vendor" / name
    ds = wb.read(path)
    assert (ds["value"].shape, ds["feature"].units, ds[label].dims) == (shape, unit, ("sample",))
    assert_allclose(ds["feature"][0], first, atol=0.01)
    assert_array_equal(wb.read(path.read_bytes())["value"], ds["value"])
    for copy in "ab":
        shutil.copy(path, tmp_path / f"{copy}{path.suffix}")
    (tmp_path / "notes.txt").touch()
    both = wb.read(tmp_path)
    assert_array_equal(both["value"], np.vstack([ds["value"]] * 2))
    assert both[label].attrs == ds[label].attrs
    with pytest.raises(ValueError, match="cut short"):
        wb.read(path.read_bytes()[: path.stat().st_size // 3 + 1])


def test_values_agree_with_what_the_files_say_of_themselves(test_data):
    blocks = {key: wb.read(test_data / "vendor/test.0000", block=key) for key in ("a", "sm", "rf")}
    sample, reference = (wb.resample(blocks[key], blocks["a"])["value"] for key in ("sm", "rf"))
    ratio = np.median(10 ** -blocks["a"]["value"] / (sample / reference).values)
    assert_allclose(ratio, 1, atol=1e-3)
    values = wb.read(test_data / "vendor/single_PE_spectrum.sp")["value"]
    assert_allclose([values.min(), values.max()], [81.470337, 101.32457])  # in its header


def test_real_cubes(test_data):
    path = test_data / "vendor/4_noimage_agg256.dat"
    stored = np.fromfile(path, "<f4", offset=1020).reshape(9, 8, 8)
    for file in (path, path.with_suffix(".hdr")):
        assert_array_equal(wb.read(file)["value"], stored.transpose(1, 2, 0))
    eems = wb.read(test_data / "vendor/dorrit.rda")
    assert (eems["sample"][0], eems["mode_2"][0]) == ("PAM", 251)
    assert wb.unfold(eems)["value"].shape == (27, 116 * 18)


def test_envi_images_with_gaps_and_positions(tmp_path):
    for name in "ab":
        np.array([-9999, 200, 300, 400], ">i2").tofile(tmp_path / f"{name}.dat")
        (tmp_path / f"{name}.hdr").write_bytes(
            b"ENVI\nsamples = 2\nlines = 1\nbands = 2\ndata type = 2\ninterleave = bsq\n"
            b"byte order = 1\ndata ignore value = -9999\nreflectance scale factor = 1000\n"
            b"wavelength = {500, 600}\nwavelength units = Nanometers\n"
            b"map info = {UTM, 1, 1, 1000, 5000, 30, 30, 13, North}\n"
        )
    cube = wb.read(tmp_path / "a.hdr")
    assert_array_equal(cube["value"], [[[np.nan, 0.3], [0.2, 0.4]]])
    assert (cube["x"].values.tolist(), cube["wavelength"].units) == ([1015, 1045], "nm")
    assert wb.unfold(wb.read(tmp_path))["file"].values.tolist() == ["a", "a", "b", "b"]
    (tmp_path / "a.dat").unlink()
    with pytest.raises(ValueError, match="not in the same folder"):
        wb.read(tmp_path / "a.hdr")


def test_r_objects(tmp_path):
    import rdata

    frame = pd.DataFrame({"kind": pd.Categorical(["oak", "ash"]), "Fe": [0.1 + 0.2, np.nan]})
    rdata.write_rds(
        tmp_path / "t.rds", frame.assign(Cu=[1, 2]).set_axis(pd.Index(["a", "b"], object))
    )
    ds = wb.read(tmp_path / "t.rds")
    assert_array_equal(ds["value"], [[0.1 + 0.2, 1], [np.nan, 2]])
    assert ds["kind"].to_series().to_dict() == {"a": "oak", "b": "ash"}
    spectra, axis = np.arange(10.0).reshape(2, 5), np.arange(900.0, 905)
    oils = {"NIR": spectra, "wavelength": axis, "octane": np.array([85.5, 88.0])}
    rdata.write_rda(tmp_path / "o.rda", {"oils": oils})
    ds = wb.read(tmp_path / "o.rda")
    xr.testing.assert_equal(
        ds["value"], wb.dataset(spectra, features=axis, octane=oils["octane"])["value"]
    )


def test_the_old_spc_format_keeps_the_high_word_first():
    head = struct.pack("<BBhfffBB", 0, 0x4D, 3, 2, 400, 402, 3, 2).ljust(256, b"\0")
    ds = wb.read(head + struct.pack("<hHhH", 0x4000, 0x8000, -0x4000, 0))
    assert_array_equal(ds["value"], [[2 + 2**-14, -2]])


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "brukeropus", None)
    with pytest.raises(ValueError, match=r"OPUS.*chemometrics-workbench\[vendor\]"):
        wb.read(b"\n\n\xfe\xfe" + bytes(100))


def test_an_unknown_binary_file_is_told_to_be_exported():
    with pytest.raises(ValueError, match=r"unknown binary.*Export") as refusal:
        wb.read(np.random.default_rng(0).bytes(5000))
    assert "encoding" not in str(refusal.value)


def test_a_wdf_block_of_no_length_is_refused():
    with pytest.raises(ValueError, match="damaged"):
        wb.read(b"WDF1\1" + bytes(600))
