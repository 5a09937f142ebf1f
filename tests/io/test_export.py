import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.data import repeats

NAMES = ["=1+1", "@home", "-20 °C", 'a;"b"', "#REF!"]


@pytest.fixture
def ds():
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=5)
    sd = rng.uniform(0.1, 0.2, (5, 3))
    return wb.dataset(
        rng.normal(size=(5, 3)), sd=sd, samples=NAMES, features=["=Fe", "Cu", "Zn"], day=days
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("features", [["=Fe", "Cu", "Zn"], [1, 2, 3], [-0.5, 400.25, 401]])
def test_an_export_reads_back(ds, tmp_path, suffix, features):
    values = ds["value"].values.copy()
    values[1, 1] = np.nan
    ds = wb.dataset(
        values, sd=ds["value_sd"].values, samples=NAMES, features=features, day=ds["day"].values
    )
    wb.export(ds, tmp_path / f"out.{suffix}")
    back = wb.read(tmp_path / f"out.{suffix}")
    for name in ("value", "value_sd"):
        assert_allclose(back[name], ds[name], rtol=1e-15)
    for name in ("sample", "feature", "day"):
        assert_array_equal(back[name], ds[name])


def test_detection_limits_read_back(tmp_path):
    ds = wb.read(b"id,a,a sd\nx,<0.06,\ny,<LOD,\nz,5,1\n")
    wb.export(ds, tmp_path / "out.csv")
    assert wb.read(tmp_path / "out.csv")[["value", "value_sd", "below_limit"]].equals(
        ds[["value", "value_sd", "below_limit"]]
    )


def test_labels_stay_text(ds, tmp_path):
    wb.export(wb.pca(ds), tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["scores", "loadings", "values", "sd", "summary"]
    assert [cell.value for cell in book["scores"]["A"]][1:] == NAMES
    assert not {cell.data_type for sheet in book for row in sheet for cell in row} & {"f", "e"}
    wb.export(ds, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    assert [rows[0][2], *(row[0] for row in rows[1:4])] == ["'=Fe", "'=1+1", "'@home", "'-20 °C"]


def test_scores_come_with_their_whole_covariance(ds, tmp_path):
    view = wb.pca(ds, 3)
    wb.export(view.sel(component=[1, 3]), tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert_allclose(table[["PC 1", "PC 3"]], view["scores"][:, [0, 2]])
    covariance = table["corr(PC 1, PC 3)"] * table["PC 1_sd"] * table["PC 3_sd"]
    assert_allclose(covariance, view["scores_cov"][:, 0, 2])
    wb.export(view, tmp_path / "out.csv", table="loadings")
    assert_allclose(pd.read_csv(tmp_path / "out.csv", index_col=0), view["loadings"])


def test_refusals_leave_the_old_file(ds, tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="16,384"):
        wb.export(wb.dataset(np.ones((1, 17_000))), path)
    with pytest.raises(ValueError, match='"values", "summary"'):
        wb.export(ds, path, table="scores")
    with pytest.raises(ValueError, match="xlsx"):
        wb.export(ds, tmp_path / "out.doc")
    assert path.read_bytes() == b"old"


def test_a_workbook_keeps_every_kind_of_label(tmp_path):
    names = ["<r><t>x</t></r>", "{=1+1}", "https://example.org", " a & b ", "007"]
    labels = {
        "flag": [True, False, True, True, False],
        "count": [1, -2, 3, 2**40, 0],
        "ratio": [np.inf, np.nan, 1e-300, 1 / 3, -np.inf],
        "day": pd.to_datetime(["2024-03-01 12:30", None, *["1999-12-31 00:00"] * 3]),
    }
    wb.export(wb.dataset(np.eye(5)[:, :2], samples=names, **labels), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["values"]
    found = {header: cells for header, *cells in sheet.iter_cols(values_only=True)}
    assert (found["sample"], found["count"]) == (names, labels["count"])
    assert all(cell is flag for cell, flag in zip(found["flag"], labels["flag"], strict=True))
    assert found["ratio"] == ["inf", None, 1e-300, 1 / 3, "-inf"]
    assert found["day"][:3] == [labels["day"][0], None, labels["day"][2]]
    assert found["1"] == [0, 1, 0, 0, 0]
    assert not any(cell.hyperlink for cell in sheet["A"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_reports_progress_and_can_be_cancelled(ds, tmp_path, suffix):
    shares = []

    def cancel_midway(label, done, total):
        shares.append(done / total)
        if len(shares) == 4:
            raise KeyboardInterrupt

    path = tmp_path / f"out.{suffix}"
    path.write_bytes(b"old")
    token = repeats.listener.set(cancel_midway)
    with pytest.raises(KeyboardInterrupt):
        wb.export(ds, path)
    repeats.listener.reset(token)
    assert 0 < shares[0] < shares[-1] < 1
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_workbook_keeps_columns_of_one_name_and_early_dates(tmp_path):
    ds = wb.dataset(np.eye(2), features=["Fe", "Cu"], Fe=["low", "high"])
    ds.coords["day"] = "sample", pd.to_datetime(["1850-01-02", "1950-01-02"])
    wb.export(ds, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["values"]
    assert list(sheet.values)[:2] == [
        ("sample", "Fe", "day", "Fe (2)", "Cu"),
        (0, "low", "1850-01-02T00:00:00", 1, 0),
    ]
    assert sheet.freeze_panes == "B2"


def test_a_text_too_long_for_excel_is_named(tmp_path):
    ds = wb.dataset([[1, 2], [3, 4]], sequence=["A" * 40_000, "C"])
    with pytest.raises(ValueError, match=r'"sequence" has a text .* Use \.csv'):
        wb.export(ds, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_times_keep_their_fractions_of_a_second(tmp_path, suffix):
    times = pd.Timestamp("2024-03-01 23:59:58") + pd.to_timedelta([0, 1, 250, 1999], "ms")
    wb.export(wb.dataset(np.eye(4) / 2, samples=list("abcd"), time=times), tmp_path / f"t.{suffix}")
    assert_array_equal(wb.read(tmp_path / f"t.{suffix}")["time"], times)


def test_control_characters_survive_in_a_workbook(tmp_path):
    names = ["a\x1bb", "well_x0041_", "two\nlines"]
    wb.export(wb.dataset(np.eye(3) / 2, samples=names), tmp_path / "out.xlsx")
    assert wb.read(tmp_path / "out.xlsx")["sample"].values.tolist() == names
