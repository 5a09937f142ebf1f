"""Files that instruments and other groups wrote."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb


@pytest.mark.parametrize(
    ("file", "options", "shape", "labels"),
    [
        ("files/Honey2021.csv", {}, (165, 450), ["name"]),
        ("files/ABS_plastic.csv", {}, (500, 228), []),
        ("files/ST000002_AN000002_clean.csv", {}, (12, 142), ["Groups"]),
        ("files/GastricCancer_NMR.xlsx", {}, (140, 149), ["Class", "SampleType"]),
        ("files/arch.xlsx", {"labels": "Quarry"}, (75, 10), ["Quarry"]),
        ("files/Salmon.mat", {}, (74, 1117), ["class"]),
        ("files/corn.mat", {"variable": "m5spec"}, (80, 700), ["Oil"]),
        ("files/hitachi_F-7000.txt", {}, (141, 61), []),
        ("reference/cow_diet.csv", {}, (39, 47), ["Diet"]),
        ("reference/soybean_small.csv", {}, (47, 35), ["class"]),
        ("reference/metals_uvvis_pure.csv", {}, (3, 176), ["conc"]),
        ("reference/corn_nir_3instruments.csv", {}, (240, 700), ["name", "instrument", "oil"]),
    ],
)
def test_shape_and_labels(test_data, file, options, shape, labels):
    ds = wb.read(test_data / file, **options)
    assert ds["value"].shape == shape
    assert set(labels) <= set(ds.coords)
    assert ds.attrs["missing_cells"] == (1069 if "Gastric" in file else 0)


def test_baltimore(test_data):
    con, unc = (test_data / f"files/Dataset-Baltimore_{part}.txt" for part in ("con", "unc"))
    ds = wb.read(con, sd=unc)
    assert ds["value"].shape == (630, 26)
    for name, path in (("value", con), ("value_sd", unc)):
        assert_allclose(ds[name], pd.read_csv(path, sep="\t", index_col=0).dropna(), rtol=1e-12)


def test_niton(test_data):
    ds = wb.read(test_data / "files/niton_bodmerton.csv")
    first = ds.isel(sample=0)
    assert (ds["value"].shape, int(ds["below_limit"].sum()), ds.attrs["coverage"]) == (
        (5, 50),
        76,
        2,
    )
    assert_allclose(first["value"].sel(feature=["SiO2", "Ce"]), [467874.59, 70.94 / 2])
    assert_allclose(first["value_sd"].sel(feature=["SiO2", "Ce", "Ba"]), [0, 70.94 * 5 / 6, 33.11])


def test_matlab_files_equal_their_tables(test_data):
    table = wb.read(
        test_data / "reference/metals_uvvis.csv", sd=test_data / "reference/metals_uvvis_sd.csv"
    )
    matlab = wb.read(test_data / "files/Inorfull.mat", variable="DATA", sd="stdDATA")
    for name in ("value", "value_sd", "feature"):
        assert_array_equal(matlab[name], table[name])
    salmon = wb.read(test_data / "files/Salmon.mat")
    assert_allclose(salmon["feature"], wb.read(test_data / "reference/salmon_nmr.csv")["feature"])
    corn = wb.read(test_data / "files/corn.mat", variable="mp5spec")
    assert_array_equal(corn["feature"], np.arange(1100, 2500, 2))


def test_the_eem_has_both_axes(test_data):
    ds = wb.read(test_data / "files/hitachi_F-7000.txt")
    assert_array_equal(ds["sample"], np.arange(200, 901, 5))
    assert_array_equal(ds["feature"], np.arange(200, 501, 5))
    assert ds["value"].sel(sample=215, feature=215) == 1530


def test_the_gastric_peaks_have_their_names(test_data):
    ds = wb.read(test_data / "files/GastricCancer_NMR.xlsx")
    peak = ds.sel(feature="1-Methylnicotinamide", sample="sample_1")
    assert (peak["code"], peak["value"], peak["QC_RSD"].round(1)) == ("M4", 35.0, 12.8)
