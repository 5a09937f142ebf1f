import pytest

import workbench as wb

TABLES = {
    "st_louis": ((418, 13), "value_sd"),
    "olive_oil": ((572, 8), "region"),
    "wine": ((178, 13), "cultivar"),
    "coffee": ((60, 1841), "origin"),
    "fermentation": ((813, 446), "value"),
    "glucose": ((21, 446), "glucose"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_load_with_their_labels_and_credit(name):
    shape, variable = TABLES[name]
    ds = wb.examples.load(name)
    assert ds["value"].shape == shape and variable in ds.variables and ds.attrs["credit"]
    assert wb.read(wb.examples.path(name))["value"].shape == shape


def test_no_fermentation_spectrum_is_flat():
    assert wb.snv(wb.examples.load("fermentation"))["value"].notnull().all()


def test_the_image_is_a_cube_with_its_ground_truth():
    cube = wb.examples.load("indian_pines")
    assert cube.shape == (145, 145, 100) and cube["ground_truth"].max() == 16


def test_the_examples_stay_under_five_megabytes():
    folder = wb.examples.path("wine").parent
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 5e6


def test_unknown_names_and_files_are_explained():
    with pytest.raises(ValueError, match='"st_louis", "olive_oil"'):
        wb.examples.load("stlouis")
    with pytest.raises(ValueError, match="no file of uncertainties"):
        wb.examples.path("wine", sd=True)
