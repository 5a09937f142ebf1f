"""Which columns of a table are features and which are labels, and what they hold."""

import re
from dataclasses import replace

import numpy as np

from workbench.data.checks import warn
from workbench.data.labels import numbered
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable, listed
from workbench.io.table import cells, vocabulary
from workbench.io.table.axes import has_fractions, is_counter, monotonic, whole_if_possible
from workbench.io.table.bounds import FileTable, without_limits, without_totals
from workbench.io.table.cells import BELOW, EMPTY, MISSING, NUMBER, UNCERTAIN, WORD
from workbench.io.table.grid import CellGrid
from workbench.io.table.header import is_unit_row
from workbench.io.table.label_columns import as_names, is_complete, label_values, sample_column

_NUMBER_AND_UNIT = re.compile(r"(\d[\d.,]*) ?(nm|cm\^?-1|cm⁻¹|ppm|µm|k?eV|min)|X(\d+(?:\.\d+)?)")
_NEARLY_A_NUMBER = re.compile(
    r"[<>~≥(]\s*-?\d[\d.,]*\)?|\d+ ?(mg|g|ppm)\S*|\d+ [UJB]"  # the last are a lab's qualifiers
    r"|-?\d+[.,]\d+\s*([^\d.,\s]{1,6}|[x×] ?10.+|D[+-]\d+)|-?\d[\d.,]*\s*(±|\+/-).+"
)


def table_contents(table: FileTable, options: ReadOptions) -> Contents:
    """Return the measurements and labels of a table whose samples are in rows."""
    table = _with_numbered_names(without_totals(without_limits(table)))
    body, names = table.body, table.names
    features, labels = find_roles(table, options)
    measured = body.take(columns=features)
    contents = _measurements(measured, [names[j] for j in features])
    contents.in_percent = measured.take(slice(50)).percentages().sum(axis=0) > 0
    contents.notes = list(table.notes)
    _blank_placeholders(contents)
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


def _with_numbered_names(table: FileTable) -> FileTable:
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


def _measurements(body: CellGrid, names: list[str]) -> Contents:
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


def _blank_placeholders(contents: Contents) -> None:
    """0 ± 0 is no measurement, unless the feature is counted or has other exact values."""
    if contents.sd is None or not (exact := contents.sd == 0).any():
        return
    values = contents.values
    blank = exact & (values == 0)
    blank &= (blank == exact).all(axis=0) & (values > np.floor(values)).any(axis=0)
    if blank.any():
        contents.values = np.where(blank, np.nan, values)
        contents.notes.append(f"{blank.sum()} cells of 0 ± 0, as missing")


def _distinct(names: list[str], columns: list[int]) -> list[str]:
    return numbered([names[j] or f"column {j + 1}" for j in columns])


def _add_labels(contents: Contents, table: FileTable, columns: list[int]) -> None:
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
            contents.samples = labels.pop(name)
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


def _add_feature_labels(contents: Contents, extra: CellGrid, features: list[int]) -> None:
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


def find_roles(table: FileTable, options: ReadOptions) -> tuple[list[int], list[int]]:
    """Return the feature columns and the label columns. Some are neither."""
    body, names = table.body, table.names
    measured, worded = (body.kind >= NUMBER).sum(axis=0), (body.kind == WORD).sum(axis=0)
    numbered = np.isfinite(table.numbers)
    used = (body.kind != EMPTY).any(axis=0) | numbered
    is_feature = used & (measured >= worded)
    if options.features is not None:
        is_feature[:] = False
        used &= ~numbered  # the rest of a spectrum labels nothing
        is_feature[_positions(table, options.features, "features")] = True
    else:
        for j in np.flatnonzero(used & ~numbered).tolist():
            if _is_label(table, j):
                is_feature[j] = False
            elif j and not is_feature[j]:
                is_feature[j] = _hides_measurements(body.take(slice(500), [j]), names[j])
        is_feature |= numbered & (measured > 0)
        if (numbered & is_feature).sum() >= max(2, is_feature.sum() / 2):
            is_feature &= numbered
        if (uncertain := (body.kind == UNCERTAIN).any(axis=0)).any():
            is_feature &= uncertain | ~(body.kind == NUMBER).any(axis=0)
        if table.paired:
            is_feature &= (measured > 0) | numbered | np.isin(names, list(table.paired))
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
    _check_features(table, features)
    if options.features is None:
        _check_not_long(table, features)
    if options.features is None and not options.labels and not options.for_errors:
        _check_no_design(table, features)
    return features, np.flatnonzero(used & ~is_feature).tolist()


def _is_label(table: FileTable, column: int) -> bool:
    """Whether a column is a label by its name or its place, whatever it holds."""
    name = vocabulary.plain(table.names[column])
    numbers, kind = table.body.number[:, column], table.body.kind[:, column]
    if not name:
        labels = table.headed and not any(table.names[:column])
    elif name in ("NO", "no"):  # nitric oxide, unless it counts
        labels = is_counter(numbers) or (column == 0 and monotonic(numbers))
    else:
        labels = (
            vocabulary.never_measured(table.names[column])
            or (column == 0 and len(numbers) > 9 and is_counter(numbers))
            or (vocabulary.names_label(name) and not has_fractions(numbers))
        )
    return labels and bool((kind == WORD).any() or not (kind > NUMBER).any())


def _hides_measurements(column: CellGrid, name: str) -> bool:
    """A column of "1.5 mg", or of "trace" beside 0.2, is to be refused, and no quiet label."""
    if has_fractions(column.number) and not vocabulary.names_label(name):
        return True
    nearly = sum(bool(_NEARLY_A_NUMBER.fullmatch(cell)) for cell in column.column(0))
    return bool(
        nearly and nearly + (column.kind >= NUMBER).sum() > (column.kind > MISSING).sum() / 2
    )


def _positions(table: FileTable, wanted: tuple[str, ...], keyword: str) -> list[int]:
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


def _check_features(table: FileTable, features: list[int]) -> None:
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


def _check_not_long(table: FileTable, features: list[int]) -> None:
    """A laboratory's list of results has every analyte in one column, which is no feature."""
    for j, name in enumerate(table.names if len(features) == 1 else []):
        if vocabulary.FEATURE.fullmatch(vocabulary.plain(name)) and j not in features:
            raise Unreadable(
                f'It has a row for each "{name}" of each sample. Pivot it to a column for each '
                f'"{name}", or keep it as it is with features="{table.names[features[0]]}".'
            )


def _check_no_design(table: FileTable, features: list[int]) -> None:
    """Among measurements, a column that has each of 1, 2, 3 equally often is likely a design."""
    numbers = table.body.number
    if len(numbers) < 8 or table.body.turned or not table.headed:
        return
    worded = [j for j in features if np.isnan(table.numbers[j])]
    whole = [j for j in worded if not has_fractions(numbers[:50, j])]
    design = []
    for j in whole if len(whole) < len(features) else []:
        levels, counts = np.unique(numbers[:, j], return_counts=True)
        if (
            len(levels) > 1
            and levels[0] == 1
            and is_counter(levels)
            and counts.min() == counts.max() > 1
        ):
            design.append(table.names[j])
    if design:
        raise Unreadable(
            f"{listed(design)} could number the groups of a design, or be measured. Say "
            f"labels=[{listed(design, len(design))}], or name the measured columns with features=."
        )
