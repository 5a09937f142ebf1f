import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tables import workbook

import workbench as wb

VALUES = [["id", "Fe", "Cu"], ["a", 1.234, 2], ["b", 3.5, 4.125]]
ERRORS = [["id", "Cu", "Fe"], ["b", 0.4, 0.3], ["a", 0.2, 0.1]]


def test_a_workbook_as_typed(tmp_path):
    day = datetime.datetime(2024, 1, 2)
    rows = [
        ["Survey"],
        [],
        [None, "id", "day", "Fe", "Cu"],
        [None, "a", day, 1.234, "2,5"],
        [None, "b", day, "#N/A", "<0,5"],
    ]
    ds = wb.read(
        workbook(tmp_path / "w.dat", Notes=[["About"], ["version", 2]], Sheet2=rows), sheet="sheet2"
    )
    assert_array_equal(ds["value"], [[1.234, 2.5], [np.nan, 0.25]])
    assert ds["day"].values[0] == np.datetime64(day)


@pytest.mark.parametrize(("name", "sd"), [("Uncertainty", None), ("Second", "second")])
def test_a_sheet_of_errors(tmp_path, name, sd):
    path = workbook(tmp_path / "w.xlsx", Readme=[["Text"]], **{name: ERRORS}, First=VALUES)
    assert_array_equal(wb.read(path, sd=sd)["value_sd"], [[0.1, 0.2], [0.3, 0.4]])


def test_like_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "w.xlsx", May=VALUES, June=ERRORS)
    with pytest.raises(ValueError, match='sheet="May"'):
        wb.read(path)
    with pytest.raises(ValueError, match=r'no sheet.*"May", "June"'):
        wb.read(path, sheet="July")
    assert wb.read(path, sheet=1)["value"][0, 0] == 0.4


def test_a_stray_cell_far_away_is_refused_quickly(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = 1, 2
    book.save(tmp_path / "w.xlsx")
    with pytest.raises(ValueError, match="limit"):
        wb.read(tmp_path / "w.xlsx")


def test_an_excel_97_workbook():
    """soil.xls was written with xlwt: a title, dates, a limit, a gap, and errors in other order."""
    path = Path(__file__).with_name("soil.xls")
    assert path.read_bytes().startswith(b"\xd0\xcf\x11\xe0")
    ds = wb.read(path)
    assert ds["sample"].values.tolist() == ["007", "Åsa", "c"]
    assert ds["feature"].values.tolist() == ["Fe", "Cu"]
    assert_array_equal(ds["day"], np.array(["2024-03-01", "2024-03-02", "2024-03-03"], "M8[ns]"))
    assert_array_equal(ds["value"], [[1.234, 2], [1 / 3, 0.03], [np.nan, 4.125]])
    assert_allclose(ds["value_sd"], [[0.1, 0.2], [0.3, 0.05], [np.nan, 0.6]])
    assert np.argwhere(ds["below_limit"].values).tolist() == [[1, 1]]


CODED = [["id", "M1", "M2", "M3", "Age"], ["a", 1.5, 2, 3, 40], ["b", 4.5, 5, 6, 50]]
PEAKS = [
    ["Peaks"],
    ["Name", "Label", "ppm"],
    ["M3", "Citrate", 2.7],
    ["M1", "Citrate", 2.5],
    ["M9", "Urea", 5.8],
    ["M2", None, 1.1],
]


def test_a_sheet_names_the_features(tmp_path):
    ds = wb.read(workbook(tmp_path / "w.xlsx", Data=CODED, Peak=PEAKS))
    assert ds["feature"].values.tolist() == ["Citrate", "M2", "Citrate (2)", "Age"]
    assert ds["code"].values.tolist() == ["M1", "M2", "M3", "Age"]
    assert_array_equal(ds["ppm"], [2.5, 1.1, 2.7, np.nan])
    assert "ignored" not in ds.attrs


def test_keywords_and_errors_go_by_the_codes(tmp_path):
    errors = [["id", "M3", "M1"], ["a", 0.3, 0.1], ["b", 0.6, 0.4]]
    both = workbook(tmp_path / "w.xlsx", Data=CODED, Peak=PEAKS, SD=errors)
    for sd in (None, workbook(tmp_path / "sd.xlsx", Data=errors)):
        ds = wb.read(both, features=["M1", "M3"], sd=sd)
        assert ds["feature"].values.tolist() == ["Citrate", "Citrate (2)"]
        assert_array_equal(ds["value_sd"], [[0.1, 0.3], [0.4, 0.6]])


def test_features_that_have_names_keep_them(tmp_path):
    about = [["Element", "Name"], ["Cu", "copper"], ["Fe", "iron"]]
    ds = wb.read(workbook(tmp_path / "w.xlsx", Data=VALUES, About=about))
    assert ds["Name"].to_series().to_dict() == {"Fe": "iron", "Cu": "copper"}


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_percentages_read_alike_in_every_kind_of_workbook(tmp_path, suffix):
    """The sd of Fe is shown as 5%. Cu has the format 0.0_%, which only pads (not in the ods)."""
    path = Path(__file__).with_name(f"percent.{suffix}")  # written with xlwt and odfpy
    if suffix == "xlsx":
        rows = [["a", 200, 0.05, 4.3, 0.1], ["b", 300, 0.05, 5.5, 0.2]]
        path = workbook(tmp_path / "p.xlsx", Data=[["id", "Fe", "Fe sd", "Cu", "Cu sd"], *rows])
        book = openpyxl.load_workbook(path)
        for row in book["Data"]["C2:D3"]:
            row[0].number_format, row[1].number_format = "0%", "0.0_%"
        book.save(path)
    ds = wb.read(path)
    assert_array_equal(ds["value"], [[200, 4.3], [300, 5.5]])
    assert_allclose(ds["value_sd"], [[10, 0.1], [15, 0.2]])
