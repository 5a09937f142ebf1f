"""Workbooks as people lay them out by hand."""

import datetime
import io

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")


def read(rows, merged=(), formats=None, hidden=None):
    book = openpyxl.Workbook()
    for sheet, cells in ((book.active, rows), (book.create_sheet("Old"), hidden or [])):
        for row in cells:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    for span in merged:
        book.active.merge_cells(span)
    for cell, format in (formats or {}).items():
        book.active[cell].number_format = format
    file = io.BytesIO()
    book.save(file)
    return wb.read(file.getvalue())


def test_a_label_merged_down_belongs_to_each_row():
    rows = [["Site", "Sample", "Fe"], ["N", "a", 1], [None, "b", 2], ["S", "c", 4], [None, "d", 3]]
    assert read(rows, ["A2:A3"])["Site"].to_pandas().fillna("").tolist() == ["N", "N", "S", ""]


def test_groups_merged_over_samples_in_columns():
    rows = [
        ["Group", "ctl", None, "fed"],
        ["Sample", *"abcd"],
        ["ala", 1, 2, 4, 3],
        ["ser", 2, 1, 5, 4],
    ]
    ds = read(rows, ["B1:C1", "D1:E1"])
    assert ds["Group"].values.tolist() == ["ctl", "ctl", "fed", "fed"]
    assert ds["value"].sel(sample="c").values.tolist() == [4, 5]


def test_merged_titles_tiers_and_footnotes():
    rows = [
        ["Survey"],
        ["Operator", "Kim"],
        [],
        ["Sample", "pH", "Metals"],
        [None, None, "Fe", "Cu"],
    ]
    rows += [["a", 7.5, 1, 2], ["b", 6.5, 3, 1], [], ["All were measured twice"]]
    ds = read(rows, ["A1:D1", "B2:D2", "A4:A5", "B4:B5", "C4:D4", "A9:D9"])
    assert ds["feature"].values.tolist() == ["pH", "Fe", "Cu"]
    assert_array_equal(ds["value"].sel(sample=["a", "b"]), [[7.5, 1, 2], [6.5, 3, 1]])


@pytest.mark.parametrize("header", ["Fe %RSD", "Fe error"])
@pytest.mark.parametrize("format", ["0%", "0.0 %"])
def test_a_cell_formatted_as_percent_is_read_as_it_is_shown(header, format):
    rows = [["id", "Fe", header], ["a", 100, 0.05], ["b", 200, 0.07]]
    assert_allclose(read(rows, formats={"C2": format, "C3": format})["value_sd"], [[5], [14]])


def test_a_percent_sign_that_is_only_printed_scales_nothing():
    ds = read([["id", "fat"], ["a", 3.5], ["b", 0.07]], formats={"B2": '0.0"%"', "B3": "0.00%"})
    assert_array_equal(ds["value"], [[3.5], [7]])


def test_a_hidden_sheet_is_no_rival():
    ds = read([["id", "Fe"], ["a", 1], ["b", 2]], hidden=[["id", "Fe"], ["a", 9], ["b", 9]])
    assert_array_equal(ds["value"], [[1], [2]])


def test_numbers_that_excel_turned_into_dates_are_named():
    day = datetime.date(2024, 5, 1)
    with pytest.raises(ValueError, match='"2024-05-01" in "Fe"'):
        read([["id", "Fe", "Cu"], ["a", day, 2], ["b", day, 1], ["c", 13.45, 4]])


def test_an_empty_workbook_is_named():
    with pytest.raises(ValueError, match="empty"):
        read([])


def test_stored_numbers_keep_every_digit():
    ds = read([["id", 400.5, 401], ["a", 1 / 3, "1,5"], ["b", 1e-300, None]])
    assert_array_equal(ds["value"], [[1 / 3, 1.5], [1e-300, np.nan]])
    assert ds["feature"].values.tolist() == [400.5, 401]
