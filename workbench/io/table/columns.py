"""A table's columns as measurements, with their names, limits and labels."""

import re
from dataclasses import replace

import numpy as np

from workbench.data.checks import warn
from workbench.data.labels import numbered
from workbench.io.contents import Contents
from workbench.io.options import Options
from workbench.io.source import Unreadable, listed
from workbench.io.table import cells, vocabulary
from workbench.io.table.axes import is_counter, whole_if_possible
from workbench.io.table.bounds import Table
from workbench.io.table.cells import BELOW, NUMBER, UNCERTAIN
from workbench.io.table.grid import Grid, tally
from workbench.io.table.header import is_unit_row
from workbench.io.table.label_columns import as_names, is_complete, label_values, sample_column
from workbench.io.table.roles import find_roles
from workbench.io.table.summary_rows import without_limits, without_totals

_NUMBER_AND_UNIT = re.compile(r"(\d[\d.,]*) ?(nm|cm\^?-1|cm⁻¹|ppm|µm|k?eV|min)|X(\d+(?:\.\d+)?)")


def sort_columns(table: Table, options: Options) -> Contents:
    """Return the measurements and labels of a table whose samples are in rows."""
    table = _with_numbered_names(without_totals(without_limits(table)))
    body, names = table.body, table.names
    features, labels = find_roles(table, options)
    measured = body.take(columns=features)
    contents = _measurements(measured, [names[j] for j in features])
    contents.in_percent = tally(measured.take(slice(50)).percentages(), 0) > 0
    contents.notes = list(table.notes)
    if unused := [j for j in np.setdiff1d(range(len(names)), [*features, *labels]) if names[j]]:
        what = "columns" if np.isfinite(table.numbers[unused]).any() else "empty columns"
        contents.notes.append(f"{what} {listed(names[j] for j in unused)}")
    if table.headed:
        numbers = table.numbers[features]
        axis = np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers)
        contents.features = (
            whole_if_possible(numbers) if axis else np.array(_distinct(names, features))
        )
        contents.name_axis(table.axis_name)
    _add_labels(contents, table, labels)
    if table.extra is not None:
        _add_feature_labels(contents, table.extra, features)
    return contents


def _with_numbered_names(table: Table) -> Table:
    """Read headers such as "400 nm", or R's "X400" in a long run, as numbers."""
    found = {j: m for j, name in enumerate(table.names) if (m := _NUMBER_AND_UNIT.fullmatch(name))}
    units = {match[2] for match in found.values()}
    if len(units) != 1 or len(found) < max(len(table.names) / 2, 20 if None in units else 2):
        return table
    numbers = table.numbers.copy()
    for j, match in found.items():
        numbers[j] = cells.number((match[1] or match[3]).replace(",", "."), ".")
    unit = units.pop()
    return replace(table, numbers=numbers, axis_name=f"({unit})" if unit else "")


def _measurements(body: Grid, names: list[str]) -> Contents:
    """A cell below its limit L becomes L/2 with an sd of 5L/6."""
    values, sd = body.number, body.error
    below = body.kind == BELOW
    if sd is not None and not (body.kind == UNCERTAIN).any():
        sd = None
    if sd is not None and (bare := body.kind == NUMBER).any():
        row, column = np.argwhere(bare)[0]
        raise Unreadable(
            f'"{body.text(row, column)}" in "{names[column]}" ({body.place(row, column)}) has no '
            "uncertainty, though other cells have. Give it one, or set it aside with labels=."
        )
    if not below.any():
        return Contents(values, sd)
    values = np.where(below, np.where(values > 0, values / 2, np.nan), values)
    return Contents(values, sd, below=below)


def _distinct(names: list[str], columns: list[int]) -> list[str]:
    return numbered([names[j] or f"column {j + 1}" for j in columns])


def _add_labels(contents: Contents, table: Table, columns: list[int]) -> None:
    names = _distinct(table.names, columns)
    labels = {
        name: label_values(table.body, j, name) for name, j in zip(names, columns, strict=True)
    }
    unnamed = [
        name for name, j in zip(names, columns, strict=True) if not any(table.names[: j + 1])
    ]
    for name in list(unnamed):
        if labels[name].dtype.kind == "i" and is_counter(labels[name]):
            unnamed.remove(name)
            counter = labels.pop(name)
            contents.samples = counter
    chosen = sample_column(labels)
    if unnamed and not (chosen and vocabulary.SAMPLE.fullmatch(vocabulary.plain(chosen))):
        chosen = unnamed[0] if is_complete(labels[unnamed[0]]) else chosen
    if chosen is not None:
        contents.samples, contents.named = as_names(labels[chosen]), True
        if chosen in unnamed or chosen in ("sample", "name"):
            del labels[chosen]
    contents.labels = labels
    for name in (name for name in labels if name.casefold() in ("unit", "units")):
        units = sorted({str(unit) for unit in labels[name] if unit is not None})
        if len(units) == 1:
            contents.value_attrs["units"] = units[0]
        elif units:
            warn(
                f'The samples are in different units ({listed(units)}; see the label "{name}"). '
                "Convert or select them before comparing."
            )


def _add_feature_labels(contents: Contents, extra: Grid, features: list[int]) -> None:
    """Further header rows describe the features."""
    for row in range(extra.shape[0]):
        text = extra.row(row)
        values = label_values(extra.take([row], features).transposed(), 0)
        if is_unit_row(text, np.array(features)):
            units = [text[j].strip("()[]") for j in features]
            if len(set(units)) == 1:
                contents.value_attrs["units"] = units[0]
            else:
                contents.feature_labels["feature_units"] = np.array(units)
        else:
            name = text[0] if text[0] and 0 not in features else f"header {row + 2}"
            contents.feature_labels[name] = values
