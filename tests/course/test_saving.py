"""The report template suits other data than its own, and no notebook replaces earlier results."""

import re
from pathlib import Path

import nbformat
import pytest
from course_support import NOTEBOOKS

import workbench as wb

NO_ERRORS = {"SD": "None", "RANK": "2", "NORMALISE": "False", "SOURCES": "None"}
PROJECTS = {
    "st_louis": {"RANK": "2", "SOURCES": "2", "CLUSTERS": "False"},
    "glucose": NO_ERRORS
    | {"SCALING": "None", "LABELS": "['glucose']", "TARGET": "'glucose'", "CLUSTERS": "False"},
    "wine": NO_ERRORS
    | {"SCALING": "'auto'", "LABELS": "['cultivar']", "TARGET": "'cultivar'", "METHOD": "wb.plsda"},
}
SAVED = {"st_louis": {"components"}, "glucose": {"model"}, "wine": {"clusters", "model"}}


def code_of(start):
    (path,) = (path for path in NOTEBOOKS if path.name.startswith(start))
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def earlier_work(folder):
    Path(folder).mkdir(parents=True)
    (report := Path(folder, "report.html")).write_text("mine", "utf-8")
    return report


@pytest.mark.parametrize("project", PROJECTS)
def test_the_template_reports_a_project(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, earlier = "\n".join(code_of("report")), earlier_work("results/report-1")
    for name, value in (PROJECTS[project] | {"VALUES": f"wb.examples.path({project!r})"}).items():
        code, found = re.subn(rf"^{name} = .*", f"{name} = {value}", code, flags=re.MULTILINE)
        assert found == 1, name
    exec(code, names := {})
    page = Path("results/report-2/report.html").read_text("utf-8")
    assert names["QUESTION"] in page and names["CONCLUSION"].strip() in page
    assert all(f'alt="{name}"' in page for name in ("Loadings", "Choice of rank", "Residuals"))
    assert {file.stem for file in names["folder"].glob("*.nc")} == {"result", *SAVED[project]}
    assert earlier.read_text("utf-8") == "mine"


def test_the_last_lesson_keeps_earlier_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = earlier_work("results/tablets-1")
    Path("tablets.csv").touch()
    clusters = wb.pca(wb.examples.load("wine"))
    exec(code_of("13")[0], names := {})
    with names["temporary"]:
        exec(code_of("13")[-1], names | {"folder": tmp_path, "clusters": clusters})
    assert earlier.read_text("utf-8") == "mine"
    assert wb.load("results/tablets-2/result.nc").sizes == clusters.sizes
