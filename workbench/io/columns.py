"""Sorting a table's columns into features and labels."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.io import cells, vocabulary
from workbench.io.axes import is_counter, monotonic, whole_if_possible
from workbench.io.bounds import Table
from workbench.io.cells import BELOW, EMPTY, MISSING, NUMBER, UNCERTAIN, WORD
from workbench.io.contents import Contents
from workbench.io.grid import Array, Grid, tally
from workbench.io.header import is_unit_row
from workbench.io.labels import as_names, label_values, sample_column
from workbench.io.options import Options
from workbench.io.side_rows import without_limits, without_totals
from workbench.io.source import Unreadable, listed

_NUMBER_AND_UNIT = re.compile(r"(\d[\d.,]*) ?(nm|cm\^?-1|cm⁻¹|ppm|µm|k?eV|min)|X(\d+(?:\.\d+)?)")
_NEARLY_A_NUMBER = re.compile(
    r"[<>~≥(]\s*-?\d[\d.,]*\)?|-?\d+[.,]\d+\s*[^\d.,\s]{1,6}|\d+ ?(mg|g|ppm)\S*"
)


def sort_columns(table: Table, options: Options) -> Contents:
    """Return the measurements and labels of a table whose samples are in rows."""
    table = _with_numbered_names(without_totals(without_limits(table)))
    body, names = table.body, table.names
    features, labels = _roles(table, options)
    _check_features(table, features)
    measured = body.take(columns=features)
    contents = _measurements(measured, [names[j] for j in features])
    contents.notes = list(table.notes)
    if unused := [
        names[j] for j in np.setdiff1d(range(len(names)), [*features, *labels]) if names[j]
    ]:
        contents.notes.append(f"empty columns {listed(unused)}")
    if table.headed:
        numbers = table.numbers[features]
        axis = np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers)
        contents.features = whole_if_possible(numbers) if axis else _distinct(names, features)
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


def _roles(table: Table, options: Options) -> tuple[list[int], list[int]]:
    """Return the feature columns and the label columns. Empty ones are neither."""
    body, names = table.body, table.names
    measured, worded = tally(body.kind >= NUMBER, 0), tally(body.kind == WORD, 0)
    numbered = np.isfinite(table.numbers)
    used = (body.kind != EMPTY).any(axis=0) | numbered
    is_feature = used & (measured >= worded)
    if options.features is not None:
        is_feature[:] = False
        is_feature[_positions(table, options.features, "features")] = True
    else:
        for j in np.flatnonzero(used & ~numbered).tolist():
            if _is_label(table, j):
                is_feature[j] = False
            elif j and not is_feature[j]:
                is_feature[j] = _is_nearly_numeric(body.take(slice(50), [j]))
        is_feature |= numbered & (measured > 0)
        if (numbered & is_feature).sum() >= max(2, is_feature.sum() / 2):
            is_feature &= numbered
        if (uncertain := (body.kind == UNCERTAIN).any(axis=0)).any():
            is_feature &= uncertain | ~(body.kind == NUMBER).any(axis=0)
    asked = _positions(table, options.labels, "labels")
    is_feature[asked], used[asked] = False, True
    if not is_feature.any():
        raise Unreadable(
            f"No column holds measurements: {listed(filter(None, names))} were taken as labels. "
            "Name the measured columns with features=."
        )
    features = np.flatnonzero(is_feature).tolist()
    if options.features is not None:
        features = [j for j in _positions(table, options.features, "features") if is_feature[j]]
    return features, np.flatnonzero(used & ~is_feature).tolist()


def _is_label(table: Table, column: int) -> bool:
    """Whether a column is a label by its name or its place, whatever it holds."""
    name = vocabulary.plain(table.names[column])
    numbers, kind = table.body.number[:, column], table.body.kind[:, column]
    if (kind > NUMBER).any() and not (kind == WORD).any():
        return False
    if not name:
        return table.headed and not any(table.names[:column])
    if any(word.fullmatch(name) for word in (vocabulary.SAMPLE, vocabulary.NAME, vocabulary.TIME)):
        return True
    known = numbers[np.isfinite(numbers)]
    if name in ("NO", "no") and not monotonic(numbers):  # nitric oxide
        return False
    if column == 0 and len(numbers) > 9 and is_counter(numbers):
        return True
    return vocabulary.names_label(name) and bool((known == np.round(known)).all())


def _is_nearly_numeric(column: Grid) -> bool:
    """Cells such as "1.5 mg" or ">100" are measurements to be refused, and not a quiet label."""
    nearly = sum(bool(_NEARLY_A_NUMBER.fullmatch(cell)) for cell in column.column(0))
    return bool(
        nearly and nearly + (column.kind >= NUMBER).sum() > (column.kind > MISSING).sum() / 2
    )


def _positions(table: Table, wanted: tuple[str, ...], keyword: str) -> list[int]:
    """Find columns by name, in any letter case, or by the number in their header."""
    lookup: dict[object, int] = {}
    for keys in (table.numbers.tolist(), [name.casefold() for name in table.names], table.names):
        lookup.update({key: j for j, key in reversed(list(enumerate(keys)))})
    positions = []
    for name in wanted:
        spellings = name, name.strip().casefold(), cells.number(name, ".")
        found = [lookup[key] for key in spellings if key in lookup]
        if not found:
            raise Unreadable(
                f'{keyword}= names "{name}", which is not among the columns: '
                f"{listed(filter(None, table.names), 20)}."
            )
        positions.append(found[0])
    return list(dict.fromkeys(positions))


def _check_features(table: Table, features: list[int]) -> None:
    body = table.body.take(columns=features)
    worded = body.kind == WORD
    if worded.any():
        row, column = np.argwhere(worded)[0]
        name, text = table.names[features[column]], body.text(row, column)[:40]
        where = f' in "{name}"' if name else ""
        label = f', or make the column a label with labels=["{name}"]' if name else ""
        raise Unreadable(
            f'"{text}"{where} ({body.place(row, column)}) is not a number. Correct it, '
            f'mark it as missing with missing=["{text}"]{label}.'
        )
    for column in (j for j in features if table.headed and not table.names[j]):
        row = int(np.argmax(table.body.kind[:, column] != EMPTY))
        raise Unreadable(
            f"The numbers from {table.body.place(row, column)} have no header. Give them one, "
            "or name the columns to use with features=."
        )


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


def _distinct(names: list[str], columns: list[int]) -> Array:
    """Number the repeats of a name: Fe, Fe (2)."""
    seen: dict[str, int] = {}
    result = []
    for name in (names[j] or f"column {j + 1}" for j in columns):
        unique = name
        while unique in seen:
            seen[name] += 1
            unique = f"{name} ({seen[name]})"
        seen[unique] = 1
        result.append(unique)
    return np.array(result, dtype=str)


def _add_labels(contents: Contents, table: Table, columns: list[int]) -> None:
    names = _distinct(table.names, columns).tolist()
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
        chosen = chosen if pd.isna(labels[unnamed[0]]).any() else unnamed[0]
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
            message = (
                f'The samples are in different units ({listed(units)}; see the label "{name}").'
            )
            warnings.warn(f"{message} Convert or select them before comparing.", stacklevel=2)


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
