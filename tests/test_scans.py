"""Results that hold no table of values still have a summary, an export and a report."""

import numpy as np
import pandas as pd
import pytest
from tables import assert_close

import workbench as wb

WINE = wb.scale(wb.examples.load("wine").isel(sample=slice(None, None, 4)))
SCANS = {
    "held_out_error": lambda: wb.rank_scan(WINE, 3),
    "agreement": lambda: wb.ica_scan(WINE, 3, repeats=3),
    "accuracy": lambda: wb.compare_classifiers(WINE, "cultivar", 2, folds=2),
    "overlap": lambda: wb.match(view := wb.pca(WINE), view["loadings"].values.T),
}


@pytest.mark.parametrize("name", SCANS)
def test_a_scan_is_summarised_exported_and_reported(name, tmp_path):
    scan = SCANS[name]()
    figures, found = scan[name].values.ravel(), wb.summary(scan)
    columns = [column for table in found.tables.values() for _, column in table.items()]
    assert any(np.array_equal(column, figures) for column in columns)
    wb.export(scan, tmp_path / "scan.xlsx")
    sheet = pd.read_excel(tmp_path / "scan.xlsx", ", ".join(scan[name].dims), engine="openpyxl")
    assert_close(sheet[name], figures)
    page = wb.report(scan, tmp_path / "scan.html").read_text(encoding="utf-8")
    assert all(title in page and title in str(found) for title in found.tables)
    assert ("data:image/png" in page) == (name in ("held_out_error", "agreement"))


def test_a_scan_of_ranks_gives_its_suggestion_and_the_reason(tmp_path):
    scan = wb.rank_scan(wb.simulate.triangle(n_samples=30), 3)
    assert wb.summary(scan).facts["Suggested rank"] == "2"
    assert scan["suggested_rank"].comment in str(wb.summary(scan))
    wb.export(scan, tmp_path / "scan.csv")
    assert_close(pd.read_csv(tmp_path / "scan.csv", index_col="rank")["chi2"], scan["chi2"])


def test_a_ridge_trace_is_reported_in_its_panel(tmp_path):
    trace = wb.ridge_trace(WINE, gammas=[0.1, 0.3, 0.5], starts=5)
    assert 'data-panel="ridge"' in wb.report(trace, tmp_path / "t.html").read_text(encoding="utf-8")


def test_a_single_array_and_an_empty_slice_are_explained():
    with pytest.raises(ValueError, match="whole result"):
        wb.summary(wb.pca(WINE)["scores"])
    falling = wb.dataset(np.eye(3), features=[1800, 1400, 900])
    with pytest.raises(ValueError, match=r"no features.*high end first"):
        wb.pca(falling.sel(feature=slice(900, 1800)))
