"""Columns of errors, such as ``Fe Error``, folded into the columns of their values."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.io.options import Options
from workbench.io.source import Unreadable
from workbench.io.table import vocabulary
from workbench.io.table.bounds import Table
from workbench.io.table.cells import BELOW, EMPTY, MISSING, NUMBER, UNCERTAIN, WORD
from workbench.io.table.grid import Array, tally
from workbench.io.table.vocabulary import ErrorName


def fold_pairs(table: Table, options: Options) -> tuple[Table, set[float]]:
    """Return the table with standard uncertainties in its cells, and the multiples divided out."""
    pairs = {} if options.for_errors else _find_pairs(table, options)
    if not pairs:
        return table, set()
    body = table.body
    kept = np.delete(np.arange(len(table.names)), [column for column, _ in pairs.values()])
    kind, number = body.kind[:, kept], body.number[:, kept]  # copies
    error = np.empty_like(number) if body.error is None else body.error[:, kept]
    if body.error is None:
        error[:, ~np.isin(kept, list(pairs))] = np.nan
    stated, used = _stated_multiples(table), set()
    any_percent = "%" in "".join(body.words.tolist())
    for value, (column, name) in pairs.items():
        for row in np.flatnonzero(body.kind[:, column] == WORD)[:1]:
            raise Unreadable(
                f'"{body.text(row, column)[:40]}" in "{table.names[column]}" '
                f"({body.place(row, column)}) is not a number. Correct it, or list it in missing=."
            )
        j = np.searchsorted(kept, value)
        kinds, numbers, figure = kind[:, j], number[:, j], body.number[:, column]
        multiple = options.coverage or name.multiple or stated
        used.update(np.unique(multiple).tolist())
        np.divide(figure, multiple, out=error[:, j])
        error[body.kind[:, column] == BELOW, j] = np.nan
        relative: Any = is_relative(name, table.names[value], table.names[column])
        if any_percent and "%" not in table.names[value]:  # 12 ± 5% in two cells, unlike 12% ± 5%
            relative |= body.percentages(column) > body.percentages(value)
        if np.any(relative):
            error[:, j] *= np.where(relative, np.abs(numbers) / 100, 1)
        elif (below := kinds == BELOW).any():  # beside "< LOD" the figure is the limit
            unknown = below & np.isnan(numbers)
            numbers[unknown] = figure[unknown]
        kinds += (kinds == NUMBER) * np.uint8(UNCERTAIN - NUMBER)  # far quicker than a mask
        kinds[kinds == EMPTY] = MISSING
    return replace(
        table,
        names=[table.names[j] for j in kept],
        numbers=table.numbers[kept],
        body=replace(
            body,
            kind=kind,
            number=number,
            error=error,
            code=body.code[:, kept],
            columns=body.columns[kept],
        ),
        extra=table.extra and table.extra.take(columns=kept),
    ), used


def is_relative(error: ErrorName, value_name: str, error_name: str) -> bool:
    """Whether the errors are a percentage of the value, and not in the value's own unit."""
    unit = vocabulary.split_unit(value_name)[1]
    if error.relative or not error.unit or error.unit.casefold() == unit.casefold():
        return error.relative
    if "%" in error.unit:
        return "%" not in unit
    if unit:
        raise Unreadable(
            f'"{value_name}" and "{error_name}" are in different units. Convert one of them.'
        )
    return False


def _find_pairs(table: Table, options: Options) -> dict[int, tuple[int, ErrorName]]:
    """Map each value column to its error column."""
    names, kind = table.names, table.body.kind
    chosen = {name.casefold() for name in (*options.labels, *(options.features or ()))}
    worded = [
        j
        for j in np.flatnonzero(np.isnan(table.numbers)).tolist()
        if names[j].casefold() not in chosen
    ]
    readings = {j: found for j in worded if (found := vocabulary.error_names(names[j]))}
    if not readings:
        return {}
    numeric = tally(kind >= NUMBER, 0) >= tally(kind == WORD, 0)
    exact, loose = defaultdict(list), defaultdict(list)
    for j in np.flatnonzero(numeric).tolist():
        exact[vocabulary.stem(names[j])].append(j)
        loose[vocabulary.stem(names[j]).casefold()].append(j)
    pairs: dict[int, tuple[int, ErrorName]] = {}
    for column in (j for j in readings if numeric[j]):
        for reading in readings[column]:
            stem = vocabulary.stem(reading.base)
            owners = exact.get(stem) or loose.get(stem.casefold(), [])
            if not reading.base:  # a bare "±" or "Error" belongs to the column on its left
                owners = (
                    _left_neighbour(table, column, numeric) if column - 1 not in readings else []
                )
            owners = [j for j in owners if j != column]
            if owners:
                owner = min(owners, key=lambda j: (j > column, abs(j - column)))
                if owner in pairs:
                    raise Unreadable(
                        f'"{names[pairs[owner][0]]}" and "{names[column]}" are both errors of '
                        f'"{names[owner]}". Set one aside with labels=["{names[column]}"].'
                    )
                pairs[owner] = column, reading
                break
    return pairs


def _left_neighbour(table: Table, column: int, numeric: Array) -> list[int]:
    """One lone "CV" or "sigma" among many features is a feature or a setting, not an error."""
    name = table.names[column]
    if not column or not numeric[column - 1] or vocabulary.names_label(table.names[column - 1]):
        return []
    lone = sum(other.casefold() == name.casefold() for other in table.names) == 1
    left = table.names[column - 1]
    alike = left != left.title() and left.isupper() == name.isupper()
    if lone and alike and all(vocabulary.ELEMENT.fullmatch(n.title()) for n in (left, name)):
        return []  # AS, SE: selenium
    others = sum(
        bool(numeric[j]) and not vocabulary.names_label(n) for j, n in enumerate(table.names)
    )
    return [] if lone and others > 3 and name not in ("±", "+/-") else [column - 1]


def _stated_multiples(table: Table) -> Array | float:
    """How many standard deviations each row's errors are, from a column like ``Sigma Value``."""
    for j, name in enumerate(table.names):
        if vocabulary.MULTIPLE.fullmatch(vocabulary.plain(name)):
            multiples = table.body.number[:, j]
            if ((multiples >= 1) & (multiples <= 6)).all():
                return multiples
            if " " in vocabulary.plain(name) and not np.isnan(multiples).all():
                raise Unreadable(
                    f'"{name}" does not give every row a multiple of the standard deviation. '
                    "Complete it, or leave the column out and pass coverage=."
                )
    return 1.0
