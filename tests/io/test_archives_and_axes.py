import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.io import archives


def spectrum(axis, slope):
    return ("Wavelength (nm),A,A sd\n" + "".join(f"{x},{slope * x},2\n" for x in axis)).encode()


FINE, COARSE = spectrum(range(400, 421), 3), spectrum(np.arange(404.5, 430, 4), 2)


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_a_compressed_file(library, monkeypatch):
    packed = library.compress(FINE)
    assert_array_equal(wb.read(packed)["value"], [range(1200, 1261, 3)])
    with pytest.raises(ValueError, match="cut short"):
        wb.read(packed[:-9])
    monkeypatch.setattr(archives, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        wb.read(packed)


def test_a_zip_archive_is_read_as_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as zipped:
        for name in ("run/s10.csv", "run/s2.csv", "__MACOSX/run/._s2.csv", "run/readme.txt"):
            zipped.writestr(name, FINE)
    assert wb.read(tmp_path / "run.zip")["sample"].values.tolist() == ["s2", "s10"]


@pytest.mark.parametrize(
    ("axis", "points"),
    [
        ("common", [404.5, 408.5, 412.5, 416.5]),
        (5, [405, 410, 415, 420]),
        (np.array([410.25, 406]), [410.25, 406]),
    ],
)
def test_spectra_on_different_axes(axis, points):
    with pytest.raises(ValueError, match='axis="common"'):
        wb.read([FINE, COARSE])
    ds = wb.read([FINE, COARSE], axis=axis)
    assert_array_equal(ds["feature"], points)
    assert_allclose(ds["value"], np.outer([3, 2], points))
    alone = wb.resample(wb.read(COARSE), points)
    assert_allclose(ds["value_sd"][1:], alone["value_sd"])
    assert ds["feature"].units == "nm"


def test_nothing_is_extrapolated():
    ds = wb.read([FINE, COARSE], axis="first")
    assert ds["value"].isnull().sum("feature").values.tolist() == [0, 5]
    with pytest.raises(ValueError, match="outside the new axis"):
        wb.read(FINE, axis=[1, 2])
    with pytest.raises(ValueError, match="Choose a coarser axis"):
        wb.read(FINE, axis=1e-9)
    with pytest.raises(ValueError, match='"common" or "first"'):
        wb.read(FINE, axis="shared")
