import inspect
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import workbench as wb
from workbench.app import serving
from workbench.app.cli import main
from workbench.app.serving import QUICK_START, copy_course
from workbench.io.options import KEYWORDS


def test_report_does_the_main_job_with_no_other_option(tmp_path):
    files = [wb.examples.path("st_louis"), "--sd", wb.examples.path("st_louis", sd=True)]
    command = [sys.executable, "-m", "workbench", "report", *files, "-o", "air.html"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "Wrote air.html" and not run.stderr.count("Traceback")
    page = (tmp_path / "air.html").read_text("utf-8")
    assert all(words in page for words in ("wb.mlpca", "wb.scale", "weighted=True", "Plain PCA"))
    assert (tmp_path / "air.html").stat().st_size < 1e6


def test_report_takes_reading_options_and_names_its_own_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["report", str(wb.examples.path("wine")), "--labels", "cultivar", "hue"]) == 0
    assert "178 samples × 12 features" in (tmp_path / "wine-report.html").read_text("utf-8")


def test_predict_takes_a_file_through_a_saved_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wb.save(model := wb.pls(wb.snv(wb.examples.load("glucose")), "glucose"), "model.nc")
    new = pd.read_csv(wb.examples.path("glucose")).drop(columns="glucose")
    new.iloc[2, 100:120] += 0.2
    new.to_csv("new.csv", index=False)
    assert main(["predict", "model.nc", "new.csv", "-o", "out.xlsx"]) == 0
    assert "1 of 21 samples are unlike the model's own" in capsys.readouterr().err
    sheet = pd.read_excel("out.xlsx", engine="openpyxl")
    assert sheet["unlike"].tolist() == [row == 2 for row in range(21)]
    for name in "predicted", "predicted_low":
        assert sheet[f"{name}, glucose"][3:].values == pytest.approx(model[name].values[3:, 0])
    named = (
        new.select_dtypes("float").copy().assign(Sample=[f"flask {row // 3}" for row in range(21)])
    )
    named.to_csv("named.csv", index=False)
    assert main(["predict", "model.nc", "named.csv", "-o", "out.csv"]) == 0
    assert 'predictions: "flask 0 #2".' in capsys.readouterr().err
    assert pd.read_csv("out.csv")["name"].tolist() == named["Sample"].tolist()
    assert main(["predict", "model.nc", "new.csv", "-o", "new.csv"]) == 1
    assert pd.read_csv("new.csv").shape == new.shape


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["report", "absent.csv"], "absent.csv"),
        (["report", "empty.csv"], "empty.csv"),
        (["report", "table.csv", "-o", "table.csv"], ".html"),
        (["report", "table.csv", "-o", "absent/out.html"], "folder does not exist"),
        (["report", "table.csv", "--rank", "9"], "largest possible"),
        (["report", "table.csv", "--rank", "many"], "--rank"),
        (["report", "table.csv", "--rnak", "2"], "--rnak"),
        (["predict", "absent.nc", "table.csv"], "absent.nc"),
        (["predict", "table.csv", "table.csv"], "table.csv"),
        (["reprot"], "report"),
        (["--folder", "table.csv"], "table.csv"),
    ],
)
def test_errors_are_one_line_and_a_failure(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.csv").touch()
    (tmp_path / "table.csv").write_text("Fe,Cu\n1.5,2\n2.5,5\n4.5,1\n", encoding="utf-8")
    with pytest.raises(SystemExit) as stop:
        sys.exit(main(arguments))
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code and line.startswith("workbench: ") and words in line


def test_a_flag_in_a_message_works_as_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("Fe,Cu\n1.5,2\n2.5,oh no\n4.5,1\n3,7\n", encoding="utf-8")
    assert main(["report", "t.csv"]) == 1
    printed = re.search(r"--missing [^,]+", capsys.readouterr().err).group()
    assert main(["report", "t.csv", *shlex.split(printed)]) == 0


def test_report_unfolds_a_cube(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wb.examples.load("indian_pines")[:6, :6].rename("radiance").to_netcdf("c.nc", engine="h5netcdf")
    assert main(["report", "c.nc"]) == 0
    assert "36 samples" in (tmp_path / "c-report.html").read_text("utf-8")


def test_copying_the_course_never_replaces_an_edit(tmp_path):
    copied = copy_course(tmp_path / "course")
    (tmp_path / "course" / QUICK_START).write_text("mine", encoding="utf-8")
    copied[-1].unlink()
    assert copy_course(tmp_path / "course") == copied[-1:]
    assert (tmp_path / "course" / QUICK_START).read_text(encoding="utf-8") == "mine"


def test_other_options_reach_jupyter_with_their_values(monkeypatch):
    calls = []
    monkeypatch.setattr(
        serving, "open_course", lambda folder, rest: calls.append((folder.name, rest))
    )
    monkeypatch.setattr(serving, "serve_app", calls.append)
    main(["--browser", "firefox", "--no-browser", "--port", "8890", "--folder", "app"])
    main(["--no-browser", "app", "--port", "8890"])
    assert calls == [
        ("app", ["--browser=firefox", "--no-browser", "--port=8890"]),
        ["--no-browser", "--port", "8890"],
    ]


def test_report_says_when_it_leaves_mlpca_out(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "con.csv").write_text("Fe,Cu\n1.5,2\n2.5,5\n4.5,1\n", encoding="utf-8")
    (tmp_path / "unc.csv").write_text("Fe,Cu\n0.1,0.2\n0.1,0\n0.1,0.3\n", encoding="utf-8")
    assert main(["report", "con.csv", "--sd", "unc.csv"]) == 0
    assert "warning: MLPCA is left out" in capsys.readouterr().err


def test_every_keyword_of_read_is_an_option_with_the_same_default():
    parameters = inspect.signature(wb.read).parameters
    defaults = {key: p.default for key, p in parameters.items() if key not in ("path", "name")}
    assert defaults == {key: option.default for key, option in KEYWORDS.items()}
