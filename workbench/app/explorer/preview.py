"""A file as it was read, with the controls that correct the reading."""

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets
import xarray as xr

from workbench.app.explorer.parts import Text, button, fill, offer, reveal, row
from workbench.app.explorer.source import COUNTED, File, Source, name_of
from workbench.app.explorer.state import Data
from workbench.app.wording import CONTROLS, remedies
from workbench.views.phrases import in_words

ROWS, COLUMNS = 4, 300
AUTOMATIC = {"": "Automatic"}
MENUS: dict[str, dict[Any, str]] = {
    "sheet": {},
    "sd": {},
    "samples": {"rows": "Rows", "columns": "Columns", "stacked": "Stacked", "eem": "One EEM"},
    "axis": {"common": "Their overlap", "first": "The first one's", 1: "Steps of 1"},
    "header_line": {0: "None", **{line: str(line) for line in range(1, 51)}},
    "separator": {",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Space", "|": "Bar"},
    "decimal": {".": "Point", ",": "Comma"},
    "encoding": {
        "utf-8": "Unicode (UTF-8)",
        "utf-16-le": "Unicode (UTF-16)",
        "cp1252": "Western",
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp932": "Japanese",
        "gb18030": "Chinese, simplified",
        "big5": "Chinese, traditional",
        "cp949": "Korean",
    },
    "coverage": {k: f"k = {k:g}" for k in (1, 1.96, 2, 3)},
}
ARRAY_FILES = (".mat", ".nc", ".h5", ".cdf", ".rda", ".rds", ".rdata")
BLOCK_FILES = (".jdx", ".dx", ".jcm", ".jcamp")
REMEDIES = {
    "missing": "Treat {} as missing",
    "labels": "Make {} a label",
    "features": "Use only {}",
}


class _Columns(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("preview.js").read_text(encoding="utf-8")
    columns = traitlets.Any([]).tag(sync=True)  # each one's name, role, roles and first cells
    picked = traitlets.Dict().tag(sync=True)


class Preview:
    """Shows a reading, or why it failed, and calls ``read(source)`` with the user's correction."""

    def __init__(self, read: Callable[[Source], object]) -> None:
        self._read, self._showing = read, False
        self._source, self._keys = Source(), list[Any]()
        self._data: Data | None = None
        self._table = _Columns()
        self._table.observe(lambda change: self._pick(**change.new), "picked")
        captions = CONTROLS | {"sd": "Errors in sheet", "sd_array": "Errors in array"}
        self._fields = {name: widgets.Dropdown(description=captions[name]) for name in MENUS}
        hints = dict.fromkeys(("variable", "sd_array", "block"), "its name")
        for name, hint in (hints | {"missing": "-999; lost"}).items():
            self._fields[name] = widgets.Text(
                description=captions[name], placeholder=hint, continuous_update=False
            )
        for name, field in self._fields.items():
            field.observe(
                lambda change, name=name: self._set(name.removesuffix("_array"), change.new),
                "value",
            )
        self._title, self._remedies = Text(kind="heading"), row()
        self._transpose = button("Transpose", self._turn, "Swap the samples and the features")
        self.widget = row(
            row(self._title, self._transpose, button("Done", self.hide, "Close the preview")),
            self._remedies,
            self._table,
            row(*self._fields.values(), kind="options"),
            kind="preview",
        )
        self.hide()

    def open(self) -> None:
        reveal(self.widget, bool(self._source.files))

    def hide(self) -> None:
        reveal(self.widget, False)

    def show(self, data: Data) -> None:
        """Show a reading that succeeded."""
        if data is not self._data:
            self._data = data
            self._show_options(data.source, "{} as it was read")
            fill(self._remedies, [])
            columns = _columns(data) if data.source.files else {}
            self._keys, self._table.columns = list(columns), list(columns.values())

    def show_failure(self, source: Source, message: str) -> None:
        """Offer the options of a file that could not be opened, and what the reader proposes."""
        self._data, self._table.columns = None, []
        self._show_options(source, "Read {} in another way")
        fill(self._remedies, [self._remedy(*each) for each in remedies(message).items()])
        self.open()

    def _remedy(self, name: str, value: Any) -> widgets.Button:
        caption = REMEDIES.get(name, f"{CONTROLS.get(name, name)}: {{}}")
        words = f"“{in_words(value)}”"
        if name in ("missing", "labels") and isinstance(value, list):
            value = [*self._source.options.get(name, ()), *value]
        source = self._source.read_with(**{name: value})
        return button(caption.format(words), lambda: self._read(source))

    def _show_options(self, source: Source, title: str) -> None:
        self._source, self._showing, options = source, True, source.options
        if not source.files:
            self.hide()
            return
        more = f" and {len(source.files) - 1} more" * bool(source.files[1:])
        self._title.text = title.format(name_of(source.files[0]) + more)
        sheets = {name: name for name in _sheets(source.files[0])}
        suffix = Path(name_of(source.files[0])).suffix.lower()
        arrays, blocks = suffix in ARRAY_FILES, suffix in BLOCK_FILES or suffix[1:].isdecimal()
        sd_file = isinstance(options.get("sd"), Mapping)
        has_errors = "sd" in options or (self._data and "value_sd" in self._data.table)
        applies = dict.fromkeys(
            ("separator", "decimal", "encoding"), not (sheets or arrays or blocks)
        )
        applies |= {"block": blocks, "axis": bool(more) or blocks or suffix == ".zip"}
        applies |= {"sheet": len(sheets) > 1, "sd": len(sheets) > 1 and not sd_file}
        applies |= {"sd_array": arrays and not sd_file}
        applies |= {"variable": arrays, "header_line": not arrays, "coverage": bool(has_errors)}
        for name, field in self._fields.items():
            reveal(field, applies.get(name, True) or (name in options and name != "sd"))
            keyword = name.removesuffix("_array")
            value = None if keyword == "sd" and sd_file else options.get(keyword)
            if name in MENUS:
                offer(field, AUTOMATIC | (MENUS[name] or sheets), value)
            else:
                field.value = "; ".join(value) if isinstance(value, list) else str(value or "")
        self._showing = False

    def _set(self, name: str, value: Any) -> None:
        if not self._showing:
            if name == "missing":
                value = [mark.strip() for mark in value.split(";") if mark.strip()]
            self._read(self._source.read_with(**{name: None if value in ("", []) else value}))

    def _turn(self) -> None:
        lying = self._source.options.get("samples")
        if lying is None and self._data is not None:
            with suppress(ValueError):  # the reader may have turned it by itself
                turned = self._source.read_with(samples="columns").read()
                lying = "columns" if turned["value"].equals(self._data.table["value"]) else "rows"
        self._read(self._source.read_with(samples="rows" if lying == "columns" else "columns"))

    def _pick(self, place: int, role: str, serial: float) -> None:
        if self._data is not None:
            was, key = self._keys[place]
            self._read(_with_role(self._data, was, key, role))


def _columns(data: Data) -> dict[tuple[str, Any], dict[str, Any]]:
    """Describe the columns for the page, by their role and their name in the dataset."""
    ds, source = data.table.isel(sample=slice(ROWS)), data.source
    columns: dict[tuple[str, Any], dict[str, Any]] = {}

    def add(role: str, key: Any, cells: list[str], **roles: str) -> None:
        titles = {"name": "Name", "label": "Label", "feature": "Feature"} | roles
        name = in_words(key)
        offered = [each for each in titles.items() if each[0] in (role, *roles)]
        columns[role, key] = {"name": name, "role": role, "roles": offered, "cells": cells}

    own = data.table.get_index("sample").astype(str)
    twins = (n for n in data.labels.names if own.equals(data.table[n].to_index().astype(str)))
    if (naming := source.names or next(twins, COUNTED)) == COUNTED:
        add("name", "sample", _cells(ds["sample"]))
    for name in data.labels.names:
        numeric = {"feature": "Feature"} if ds[name].dtype.kind in "fiu" else {}
        role = "name" if name == naming else "label"
        add(role, name, _cells(ds[name]), name="Name", label="Label", **numeric)
    features = ds.get_index("feature")[:COLUMNS].tolist()
    errors = {feature: column for column, feature in source.errors.items()}
    for place, feature in enumerate(features):
        cells, roles = _cells(ds["value"][:, place]), {"name": "Name", "label": "Label"}
        sd = _cells(ds["value_sd"][:, place]) if "value_sd" in ds else []
        if place and feature not in errors and features[place - 1] not in errors:
            roles["error"] = f"Error of {in_words(features[place - 1])}"
        if sd and not errors:
            cells = [
                f"{cell} ± {error}" * bool(cell) for cell, error in zip(cells, sd, strict=True)
            ]
        add("feature", feature, cells, **roles)
        if feature in errors:
            add("error", errors[feature], sd, feature="Feature", error=f"Error of {feature}")
    return columns


def _cells(column: xr.DataArray) -> list[str]:
    index = column.to_index()
    return ["" if gap else in_words(cell, 5) for cell, gap in zip(index, index.isna(), strict=True)]


def _with_role(data: Data, was: str, key: Any, role: str) -> Source:
    """Return the source in which a column has another role."""
    source, features = data.source, data.table.get_index("feature")
    errors = {e: f for e, f in source.errors.items() if key not in (e, f)}
    if role == "error":
        errors[key] = features[features.get_indexer([key])[0] - 1]
    names = None if source.names == key else source.names
    if was == "name" and role == "label" and source.names is None:
        names = COUNTED  # or the reader would choose this column again
    # Where another sheet names the features, the file's own headers are their codes.
    headers = data.table["code"].values.tolist() if "code" in data.table["feature"].coords else []
    header = dict(zip(features, headers or features, strict=True))
    labels = list(source.options.get("labels", ()))
    if was == "feature" and role in ("label", "name"):
        key = header[key] if isinstance(header[key], str) else in_words(header[key], 17)
        source = source.read_with(labels=[*labels, key])
    elif was != "error" and role == "feature" and key in labels:
        source = source.read_with(labels=[name for name in labels if name != key])
    elif was != "error" and role == "feature":
        columns = [c for f in features for c in (header[f], *(e for e in errors if errors[e] == f))]
        source = source.read_with(features=[*columns, key])
    return replace(source, names=key if role == "name" else names, errors=errors)


def _sheets(file: File) -> list[str]:
    from python_calamine import CalamineError, load_workbook

    with suppress(CalamineError, OSError):
        opened = io.BytesIO(file["content"]) if isinstance(file, Mapping) else str(file)
        return load_workbook(opened).sheet_names
    return []
