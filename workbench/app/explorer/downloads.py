"""What a user takes from the explorer: code, figures, tables and the report."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.explorer.editing import exclusions
from workbench.app.explorer.parts import Text, offer, row
from workbench.app.explorer.scripting import script_of
from workbench.app.explorer.settings import with_look
from workbench.app.explorer.stage import DRAWING, Stage
from workbench.app.explorer.transfer import Fetch
from workbench.app.report.in_memory import written
from workbench.app.report.script import Script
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
OF_A_RANKING = {"Ranked features (CSV)": "ranked-features.csv"}
OF_NEW_SAMPLES = {"New predictions (Excel)": "predictions.xlsx"}


class Downloads:
    """The buttons that copy and download. ``attempt`` runs an action and shows any error."""

    def __init__(self, stage: Stage, attempt: Callable[..., Any]) -> None:
        self._stage = stage
        self.code = Text(kind="code")
        self._saved: list[Path] = []  # for the last script
        self._file = widgets.Dropdown(options=list(DOWNLOADS.items()), description="File")
        self.buttons = [
            Fetch("Copy as code", lambda: attempt(self._copy) or {}),
            row(self._file, Fetch("Download", lambda: attempt(self._download) or {})),
        ]

    def show(self) -> None:
        """Offer the files that the view on show has."""
        self.code.text, analysis = "", self._stage.current()[1]
        files = DOWNLOADS | (OF_A_RANKING if analysis.is_ranked else {})
        files |= {} if analysis.new is None else OF_NEW_SAMPLES
        chosen = self._file.value if self._file.value in files.values() else "report.html"
        offer(self._file, {name: title for title, name in files.items()}, chosen)

    def script(self) -> str:
        """Return a script for the view, and save in the working folder any data that it loads."""
        printed = self._script(taken=_holds_something_else, inputs="by path")
        self._saved = [Path(name).resolve() for name in printed.files]
        for name, ds in printed.files.items():
            if not Path(name).exists():
                wb.save(ds, name)
        return printed.code

    def _script(self, **options: Any) -> Script:
        return script_of(*self._stage.current(), self._stage.panel, **options)

    def _copy(self) -> dict[str, Any]:
        code = self.script()
        self.code.text = code + "".join(f"\n# Saved for it: {path}" for path in self._saved)
        return {"text": code}

    def _download(self) -> dict[str, Any]:
        name, (state, analysis) = self._file.value, self._stage.current()
        view = shareable(analysis.view)
        # Only what leaves here names the excluded samples. A result must not: see ``settings``.
        notes = [f"Excluded {k[:-1]}: {n}" for k, names in exclusions(state).items() for n in names]
        noted = view.assign_attrs(notes=notes)
        drawn = set(DRAWING) - {"hidden"}  # which names classes
        look = {key: value for key, value in self._stage.look.items() if key in drawn}
        writers: dict[str, Callable[[Path], object]] = {
            "report": self._write_report,
            "figure": lambda path: self._stage.panel.figure().savefig(path, dpi=300),
            "tables": partial(wb.export, noted),
            "scores": partial(wb.export, view),
            "ranked-features": lambda path: wb.export(view.sortby("rank"), path, table="loadings"),
            "predictions": lambda path: wb.export(analysis.new, path),  # type: ignore[arg-type]
            "result": partial(wb.save, with_look(view, look)),
            "analysis": self._write_archive,
        }
        return {"name": name, "bytes": written(name, writers[Path(name).stem])}

    def _write_report(self, path: Path) -> None:
        stage, (state, analysis) = self._stage, self._stage.current()
        view, panel = analysis.view, stage.panel
        notes = {f"Excluded {k}": ", ".join(names) for k, names in exclusions(state).items()}
        heading = "Errors" if panel.entry == "errors" else analysis.caption
        shown = {heading: view if panel.entry == "ranking" else panel}
        shown |= {"Side by side": stage.comparison} if stage.comparison else {}
        title = {"title": view.attrs["source"]} if "source" in view.attrs else {}
        wb.report(shown, path, notes={"": analysis.flagged, **notes}, **title)

    def _write_archive(self, path: Path) -> None:
        printed = self._script(inputs="copy")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("analysis.py", printed.code)
            for name, ds in printed.files.items():
                archive.writestr(name, written(name, partial(wb.save, ds)))


def _holds_something_else(name: str, ds: xr.Dataset) -> bool:
    try:
        return Path(name).exists() and not wb.load(name).identical(ds)
    except (ValueError, OSError):
        return True
