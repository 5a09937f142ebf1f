"""What a user takes from the explorer: code, figures, tables and the report."""

import io
import itertools
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.editing import Editor
from workbench.app.parts import Text, row
from workbench.app.stage import Stage
from workbench.app.transfer import Fetch
from workbench.data.script import script

DOWNLOADS = {
    "Report (HTML)": "report.html",
    "Figure (PNG)": "figure.png",
    "Figure (SVG)": "figure.svg",
    "Figure (PDF)": "figure.pdf",
    "Tables (Excel)": "tables.xlsx",
    "Scores (CSV)": "scores.csv",
    "Result (NetCDF)": "result.nc",
    "Script and data (zip)": "analysis.zip",
}


class Takeaways:
    """The buttons that copy and download. ``attempt`` runs an action and shows any error."""

    def __init__(self, stage: Stage, editor: Editor, attempt: Callable[..., Any]) -> None:
        self._stage, self._editor = stage, editor
        self.code = Text(kind="code")
        self._file = widgets.Dropdown(options=list(DOWNLOADS.items()), description="File")
        self.buttons = [
            Fetch("Copy as code", lambda: attempt(self._copy) or {}),
            row(self._file, Fetch("Download", lambda: attempt(self._download) or {})),
        ]

    def script(self) -> str:
        return runnable_code(self._stage.shown().view) + self._ending()

    def _ending(self) -> str:
        panel = self._stage.panel
        opening = "" if panel.entry == "errors" else panel.code("view")
        return self._editor.code(self._stage.shown().view) + opening

    def _copy(self) -> dict[str, Any]:
        self.code.text = self.script()
        return {"text": self.code.text}

    def _download(self) -> dict[str, Any]:
        name, stage = self._file.value, self._stage
        view = self._editor.labelled(stage.shown().view)
        if name.endswith(".zip"):
            return {"name": name, "bytes": script_archive(view, self._ending())}
        panels = {stage.shown().recipe.title: stage.panel, "Side by side": stage.comparison}
        writers: dict[str, Callable[[Path], object]] = {
            "report": lambda path: wb.report({k: p for k, p in panels.items() if p}, path),
            "figure": lambda path: stage.panel.figure().savefig(path, dpi=300),
            "tables": partial(wb.export, view),
            "scores": partial(wb.export, view),
            "result": partial(wb.save, view),
        }
        return {"name": name, "bytes": written(name, writers[Path(name).stem])}


def runnable_code(view: xr.Dataset) -> str:
    """Return a script for a view, having saved in the working folder any data that it loads."""
    printed = script(view)
    code = printed.code
    for name, ds in printed.files.items():
        code = code.replace(f'load("{name}")', f'load("{_kept(ds, Path(name))}")')
    return code


def _kept(ds: xr.Dataset, wanted: Path) -> Path:
    """Save under the first name that is free or holds this dataset already."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    paths = itertools.chain([wanted], numbered)
    path = next(path for path in paths if not path.exists() or _holds(path, ds))
    if not path.exists():
        wb.save(ds, path)
    return path


def _holds(path: Path, ds: xr.Dataset) -> bool:
    try:
        return wb.load(path).identical(ds)
    except (ValueError, OSError):
        return False


def written(name: str, write: Callable[[Path], object]) -> bytes:
    """Return the bytes that ``write`` puts in a file of this name."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        return Path(folder, name).read_bytes()


def script_archive(view: xr.Dataset, ending: str) -> bytes:
    """Return a zip file with a view's script, and the data that it loads."""
    printed, buffer = script(view), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("analysis.py", printed.code + ending)
        for name, ds in printed.files.items():
            archive.writestr(name, written(name, partial(wb.save, ds)))
    return buffer.getvalue()
