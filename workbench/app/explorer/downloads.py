"""What a user takes from the explorer: code, figures, tables and the report."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.explorer.editing import Editor
from workbench.app.explorer.parts import Text, row
from workbench.app.explorer.stage import Stage
from workbench.app.explorer.transfer import Fetch
from workbench.app.report.in_memory import written
from workbench.app.report.script import script
from workbench.data.history.privacy import shareable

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


class Downloads:
    """The buttons that copy and download. ``attempt`` runs an action and shows any error."""

    def __init__(self, stage: Stage, editor: Editor, attempt: Callable[..., Any]) -> None:
        self._stage, self._editor = stage, editor
        self.code = Text(kind="code")
        self._saved: list[Path] = []  # for the last script
        self._file = widgets.Dropdown(options=list(DOWNLOADS.items()), description="File")
        self.buttons = [
            Fetch("Copy as code", lambda: attempt(self._copy) or {}),
            row(self._file, Fetch("Download", lambda: attempt(self._download) or {})),
        ]

    def script(self) -> str:
        """Return a script for the view, and save in the working folder any data that it loads."""
        printed = script(self._view(), taken=_holds_something_else, inputs="by path")
        self._saved = [Path(name).resolve() for name in printed.files]
        for name, ds in printed.files.items():
            if not Path(name).exists():
                wb.save(ds, name)
        return printed.code + self._ending()

    def _view(self) -> xr.Dataset:
        return self._editor.labelled(self._stage.current().view)

    def _ending(self) -> str:
        panel = self._stage.panel
        return "" if panel.entry == "errors" else panel.code("view")

    def _copy(self) -> dict[str, Any]:
        code = self.script()
        self.code.text = code + "".join(f"\n# Saved for it: {path}" for path in self._saved)
        return {"text": code}

    def _download(self) -> dict[str, Any]:
        name, view = self._file.value, shareable(self._view())
        writers: dict[str, Callable[[Path], object]] = {
            "report": self._write_report,
            "figure": lambda path: self._stage.panel.figure().savefig(path, dpi=300),
            "tables": partial(wb.export, view),
            "scores": partial(wb.export, view),
            "result": partial(wb.save, view),
            "analysis": self._write_archive,
        }
        return {"name": name, "bytes": written(name, writers[Path(name).stem])}

    def _write_report(self, path: Path) -> None:
        stage, analysis = self._stage, self._stage.current()
        heading = "Errors" if stage.panel.entry == "errors" else analysis.title
        panels = {heading: stage.panel, "Side by side": stage.comparison}
        title = {"title": analysis.view.attrs["source"]} if "source" in analysis.view.attrs else {}
        wb.report({name: panel for name, panel in panels.items() if panel}, path, **title)

    def _write_archive(self, path: Path) -> None:
        printed = script(self._view(), inputs="copy")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("analysis.py", printed.code + self._ending())
            for name, ds in printed.files.items():
                archive.writestr(name, written(name, partial(wb.save, ds)))


def _holds_something_else(name: str, ds: xr.Dataset) -> bool:
    try:
        return Path(name).exists() and not wb.load(name).identical(ds)
    except (ValueError, OSError):
        return True
