"""The work outlives failures, other readings, reloads and downloads."""

import io
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from explorer_support import control, download, explore, pick, upload
from tables import measured

import workbench as wb
from workbench.app.explorer.source import Source
from workbench.app.explorer.widget import Explorer
from workbench.app.wording import at_the_shell, on_screen

__all__ = ["explore"]
SOIL = b"Site,Depth,Fe,spread,Cu\nx,11,1.5,0.1,2\nx,25,2.5,0.2,5.5\ny,32,4.5,0.3,1\ny,47,3,0.4,8\n"


def test_the_preview_gives_columns_their_roles(explore):
    app = explore()
    upload(app, "Upload data", "soil.csv", SOIL)
    app.update(without_samples=[1])
    pick(app, "Depth", "name")
    assert app.result["sample"].values.tolist() == ["11", "32", "47"]
    pick(app, "spread", "error")
    assert app._wanted.data.table["value_sd"].sel(feature="Fe").values.tolist() == [
        0.1,
        0.2,
        0.3,
        0.4,
    ]
    pick(app, "spread", "feature")
    pick(app, "Depth", "feature")
    assert app.result["feature"].values.tolist() == ["Depth", "Fe", "spread", "Cu"]
    assert app.result["sample"].values.tolist() == [0, 2, 3]


def test_the_script_reads_a_file_as_the_view_on_show_did(explore, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "soil.csv").write_bytes(SOIL)
    app = explore(tmp_path / "data" / "soil.csv")
    upload(explore(), "Upload data", "soil.csv", SOIL)
    exec(app.code(), {})
    pick(app, "Cu", "label")
    app.undo()
    exec(app.code(), names := {})
    assert "Cu" in names["view"]["feature"]


def test_transposing_twice_and_choosing_a_sheet(explore):
    cells = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 3)), list("abcde"), list("XYZ"))
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, rows in {"June": 4, "July": 5}.items():
            cells[:rows].to_excel(writer, sheet_name=name)
    app = explore()
    assert "“Sheet”" in upload(app, "Upload data", "two.xlsx", book.getvalue())
    control(app, "Sheet").value = "July"
    for shape in [(5, 3), (3, 5), (5, 3)]:
        assert app.result["value"].shape == shape
        control(app, "Transpose").click()


def test_uploads_are_paired_or_taken_as_a_folder():
    def names(*given):
        source = Source.uploaded([{"name": name, "content": b""} for name in given])
        return [file["name"] for file in source.files], source.options.get("sd", {}).get("name")

    assert names("air_unc.csv", "air_con.csv") == (["air_con.csv"], "air_unc.csv")
    assert names("s10.csv", ".DS_Store", "s2.csv", "README.txt") == (["s2.csv", "s10.csv"], None)


def test_exclusions_bring_fresh_advice_and_are_listed_only_in_downloads(explore):
    ds = measured(samples=30)
    values = ds["value"].values.copy()
    values[:6] += np.outer(np.arange(1, 7), np.random.default_rng(0).uniform(0, 3, 15))
    app = explore(
        wb.dataset(values, sd=ds["value_sd"].values, samples=[f"Ann{n}" for n in range(30)])
    )
    assert app.recipe.rank == 4
    app.update(without_samples=[f"Ann{n}" for n in range(6)], without_features=[1, 2, 3])
    assert not app.error and app.recipe.rank == 3 and "rank 3" in app._controls.advice.text
    assert '# Excluded samples: "Ann0", "Ann1"' in app.code() and '"1 to 3"' in app.code()
    assert b"Ann0, Ann1" in download(app, "report.html")
    book = io.BytesIO(download(app, "tables.xlsx"))
    assert "Excluded sample: Ann5" in set(
        pd.read_excel(book, "summary", engine="openpyxl")["value"]
    )
    for result in (app.result, wb.load(download(app, "result.nc"))):
        wb.save(result.assign_coords(sample=range(24)), "anonymous.nc")
        assert b"Ann" not in Path("anonymous.nc").read_bytes().replace(b"\0", b"")


def test_a_result_reopens_with_its_settings_unless_it_was_taken_further(explore):
    app = explore(wb.normalize(measured(), "area"), rank=4, scaling="pareto", without_samples="s1")
    app.panel.point_size = 7
    result = wb.load(download(app, "result.nc"))
    again = explore(result)
    assert (again.recipe.rank, again.recipe.scaling, again.panel.point_size) == (4, "pareto", 7)
    xr.testing.assert_allclose(again.result["scores"], app.result["scores"])
    assert explore(wb.snv(result)).result.attrs["steps"].endswith("pca → snv → pca")


def test_the_journal_writes_data_once(tmp_path):
    app = Explorer(measured(), {}, journal=tmp_path)
    assert not app.error
    files = {file.name for file in tmp_path.iterdir()}
    app.update(scaling="pareto")
    assert not app.error and {file.name for file in tmp_path.iterdir()} == files
    app.panel.point_size = 7
    again = Explorer(None, {}, journal=tmp_path)
    xr.testing.assert_identical(again.result["scores"], app.result["scores"])
    assert again.panel.point_size == 7
    again.undo()
    assert not again.error and again.recipe.scaling is None
    for each in (app, again):
        each.close()


@pytest.mark.parametrize("host", ["colab", "no threads"])
def test_it_works_without_threads(explore, monkeypatch, host):
    def refuse(thread):
        raise (AssertionError if host == "colab" else RuntimeError)("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    if host == "colab":
        monkeypatch.setitem(sys.modules, "google.colab", object())
    app = explore(measured("none"))
    control(app, "Scale").value = "pareto"
    assert app._stage.analysis.title == "Pareto → PCA"


def test_rank_one_gives_one_axis_or_the_true_cause(explore):
    assert explore(wb.dataset(np.outer([1, 2, 3, 5], [1, 2, 3]))).result.sizes["component"] == 1
    app = explore(measured(), rank=1)
    assert app.result.sizes["component"] == 1
    app.update(normalisation="length")
    assert "At rank 1" in app.error


@pytest.mark.parametrize(
    ("message", "screen", "shell"),
    [
        ('Use missing=["n a"].', "Use “Missing marks” = n a.", "Use --missing 'n a'."),
        ('Use missing=["-x"].', "Use “Missing marks” = -x.", "Use --missing=-x."),
        ("Gaps. Use wb.impute(ds).", "Gaps. Use “Fill only the gaps”.", "Gaps."),
        ('"rank=2" in "wb.pca" is text.',) * 3,
    ],
)
def test_messages_name_controls_or_flags(message, screen, shell):
    assert (on_screen(message), at_the_shell(message)) == (screen, shell)
