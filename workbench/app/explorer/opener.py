"""Choose the data: an example, or uploaded files."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.explorer.first_view import as_table
from workbench.app.explorer.parts import Text, reveal, row
from workbench.app.explorer.pipeline import Pipeline
from workbench.app.explorer.recipe import Recipe
from workbench.app.explorer.transfer import Upload
from workbench.app.report.account import reading_notes
from workbench.data.checks import one_of, recording_warnings
from workbench.views.summary import size_of

Loader = Callable[[], xr.Dataset]


@dataclass(frozen=True)
class Opened:
    """A dataset that is ready for its first view."""

    pipeline: Pipeline
    recipe: Recipe
    note: str  # on the recipe
    warnings: list[str]  # from reading


def opened(load: Loader, choices: dict[str, Any]) -> Opened:
    """Load a dataset, and settle its first choices."""
    with recording_warnings() as warnings:
        pipeline = Pipeline(as_table(load()))
    return Opened(pipeline, *pipeline.first_recipe(**choices), warnings)


class Opener:
    """Hands ``open_with`` a function that reads whatever the user chose."""

    def __init__(self, open_with: Callable[[Loader], None], refuse: Callable[[str], None]) -> None:
        self._open_with = open_with
        self._files: dict[str, Any] = {}
        names = [(name.replace("_", " ").title(), name) for name in wb.examples.names()]
        self.example = widgets.Dropdown(description="Example", options=[("", ""), *names])
        self.example.observe(self._open_example, "value")
        self._values = Upload("Upload data", lambda *file: self._uploaded("path", *file), refuse)
        self._sd = Upload("Add sd file", lambda *file: self._uploaded("sd", *file), refuse)
        self._options = widgets.Text(
            description="Read with", placeholder='sheet="Data"', continuous_update=False
        )
        self._options.observe(lambda _: self._read(), "value")
        self._about = Text()
        self.widgets = [self.example, row(self._values, self._sd), self._options, self._about]
        self._show_what_applies()

    def describe(self, ds: xr.Dataset) -> None:
        """Say what was opened, so that a misread file does not go unseen."""
        name = [str(ds.attrs["source"])] if "source" in ds.attrs else []
        labels = [f"Labels: {ds.attrs['label_columns']}."] if "label_columns" in ds.attrs else []
        self._about.text = "\n".join([*name, size_of(ds), *labels, *reading_notes(ds)])

    def _open_example(self, change: Any) -> None:
        if name := change.new:
            self._files = {}
            self._show_what_applies()
            self._open_with(lambda: wb.examples.load(name))

    def _uploaded(self, role: str, name: str, content: bytes) -> None:
        if role == "path":
            self._files = {}  # the old file's errors and options do not belong to the new one
            self._options.value = self.example.value = ""
        self._files[role] = {"name": name, "content": content}
        self._show_what_applies()
        self._read()

    def _read(self) -> None:
        if files := dict(self._files):
            text, data = self._options.value, files.pop("path")
            self._open_with(lambda: wb.read(data, **files | keywords(text)))

    def _show_what_applies(self) -> None:
        for widget in (self._sd, self._options):
            reveal(widget, bool(self._files))


def keywords(text: str) -> dict[str, Any]:
    """Read ``sheet="Data", coverage=2`` as literals. Nothing in it is run."""
    try:
        call = ast.parse(f"read({text})", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise SyntaxError
        options = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError):
        raise ValueError(
            f'Cannot understand {text}. Write options of wb.read, as in sheet="Data", coverage=2.'
        ) from None
    for name in options:
        one_of("An option", name, [key for key in signature(wb.read).parameters if key != "path"])
    return options
