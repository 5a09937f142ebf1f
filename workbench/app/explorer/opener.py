"""Choose the data: the start page, the examples and the uploads."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench.app.explorer.parts import Text, button, reveal, row
from workbench.app.explorer.source import File, Source, name_of
from workbench.app.explorer.state import Data
from workbench.app.explorer.transfer import Upload
from workbench.app.report.account import reading_notes
from workbench.views.summary import size_of

ABOUT = (
    "See the patterns in a table of measurements: groups, outliers, pure components and "
    "calibrations. If you know the uncertainties, every picture takes them into account."
)
A_FILE = (
    "Put one sample in each row and one measured feature in each column, under a line of names. "
    "Columns of text become labels. Uncertainties are optional: use a column such as “Fe sd” "
    "beside each feature, or a second file of the same shape. Text, Excel, MATLAB, NetCDF and "
    "JCAMP-DX files work, as do many instruments' own files and a result that you downloaded here."
)
A_TABLE = """\
Sample   Site    Fe     Fe sd   Cu     Cu sd
A1       north   12.5   0.4     3.1    0.2
A2       south   23.1   0.6     <0.5   0.2"""


class Opener:
    """Calls ``open_source`` with new data, and ``add_errors`` with a file of uncertainties."""

    def __init__(
        self,
        open_source: Callable[[Callable[[], Source]], object],
        add_errors: Callable[[File], object],
        preview: Callable[[], None],
        refuse: Callable[[str], None],
    ) -> None:
        self._open, self._showing = open_source, False
        titles = {name: name.replace("_", " ").title() for name in wb.examples.names()}
        options = [("", ""), *((title, name) for name, title in titles.items())]
        self._example = widgets.Dropdown(description="Example", options=options)
        self._example.observe(lambda change: self._open_example(change.new), "value")
        self._sd = Upload("Add sd file", lambda files: add_errors(files[0]), refuse)
        self._preview = button(
            "Check the reading", preview, "See and correct how the file was read"
        )
        self.about = Text()
        uploads = row(Upload("Upload data", self._open_files, refuse), self._sd)
        self.widgets = [self._example, uploads, self.about, self._preview]
        cards = [self._card(name, titles[name], text) for name, text in wb.examples.names().items()]
        self.start_page = row(
            Text("Explore your measurements", kind="title"),
            Text(ABOUT, kind="prose"),
            Upload("Drop files or a folder here", self._open_files, refuse, zone=True),
            Text("Or try an example", kind="heading"),
            row(*cards, kind="cards"),
            Text("What a file should look like", kind="heading"),
            Text(A_TABLE, kind="sample"),
            Text(A_FILE, kind="prose"),
            kind="start",
        )

    def show(self, data: Data | None) -> None:
        """Say what was opened, so that a misread file does not go unseen."""
        source = data.source if data else Source()
        self._showing = True
        self._example.value, self._showing = source.example, False
        reveal(self.start_page, data is None)
        for widget in (self._sd, self._preview):
            reveal(widget, bool(source.files) and not (data and data.is_result))
        self.about.text = "\n".join(_described(data)) if data else ""

    def _card(self, name: str, title: str, text: str) -> widgets.Box:
        return row(button(title, lambda: self._open_example(name), text), Text(text), kind="card")

    def _open_example(self, name: str) -> None:
        if name and not self._showing:
            self._open(lambda: Source(example=name))

    def _open_files(self, files: list[dict[str, Any]]) -> None:
        self._open(lambda: Source.uploaded(files))


def _described(data: Data) -> list[str]:
    ds, sd = data.table, data.source.options.get("sd")
    lines = [str(ds.attrs["source"])] if "source" in ds.attrs else []
    lines += [f"Errors: {name_of(sd)}"] if sd else []
    labels = [f"Labels: {ds.attrs['label_columns']}."] if "label_columns" in ds.attrs else []
    return [*lines, size_of(ds), *labels, *reading_notes(ds)]
