"""Errors laid over their values: from paired columns, or by name from a second table."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable, listed
from workbench.io.table import vocabulary
from workbench.io.table.bounds import FileTable
from workbench.io.table.cells import BELOW, EMPTY, MISSING, NUMBER, UNCERTAIN, WORD
from workbench.io.table.grid import spelled
from workbench.io.table.vocabulary import ErrorName


def fold_pairs(table: FileTable, options: ReadOptions) -> tuple[FileTable, set[float]]:
    """Return the table with standard uncertainties in its cells, and the multiples divided out."""
    pairs = {} if options.for_errors else _find_pairs(table, options)
    if not pairs:
        return table, set()
    body = table.body
    kept = np.delete(np.arange(len(table.names)), [column for column, _ in pairs.values()])
    folded = body.take(columns=kept)
    error = np.full_like(folded.number, np.nan) if folded.error is None else folded.error
    stated, used = _stated_multiples(table), set()
    for value, (column, name) in pairs.items():
        for row in np.flatnonzero(body.kind[:, column] == WORD)[:1]:
            raise Unreadable(
                f'"{body.text(row, column)[:40]}" in "{table.names[column]}" '
                f"({body.place(row, column)}) is not a number. Correct it, or list it in missing=."
            )
        j = np.searchsorted(kept, value)
        kinds, numbers, figure = folded.kind[:, j], folded.number[:, j], body.number[:, column]
        multiple = options.coverage or name.multiple or stated
        used.update(np.unique(multiple).tolist())
        np.divide(figure, multiple, out=error[:, j])
        error[body.kind[:, column] == BELOW, j] = np.nan
        relative: Any = _is_relative(name, table.names[value], table.names[column])
        if "%" not in table.names[value]:  # 12 ± 5% in two cells, unlike 12% ± 5%
            relative |= body.percentages(column) > body.percentages(value)
        if np.any(relative):
            error[:, j] *= np.where(relative, np.abs(numbers) / 100, 1)
        else:  # beside "< LOD" the figure is the limit
            np.copyto(numbers, figure, where=(kinds == BELOW) & np.isnan(numbers))
        kinds += (kinds == NUMBER) * np.uint8(UNCERTAIN - NUMBER)  # far quicker than a mask
        kinds[kinds == EMPTY] = MISSING
    return replace(
        table,
        names=[table.names[j] for j in kept],
        numbers=table.numbers[kept],
        body=replace(folded, error=error),
        paired=frozenset(table.names[j] for j in pairs),
        extra=table.extra and table.extra.take(columns=kept),
    ), used


def _is_relative(error: ErrorName, value_name: str, error_name: str) -> bool:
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


def _find_pairs(table: FileTable, options: ReadOptions) -> dict[int, tuple[int, ErrorName]]:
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
    numeric = (kind >= NUMBER).sum(axis=0) >= (kind == WORD).sum(axis=0)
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


def _left_neighbour(table: FileTable, column: int, numeric: Array) -> list[int]:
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


def _stated_multiples(table: FileTable) -> Array | float:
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


def attach_errors(
    values: Contents, errors: Contents, coverage: float | None, sheet: str = ""
) -> None:
    """Give ``values`` the standard uncertainties in ``errors``; a sheet's name may say "2SD"."""
    if values.sd is not None:
        raise Unreadable("The table of values has uncertainties of its own. Leave out sd=.")
    columns, multiples, relative = _match_features(values, errors)
    if stated := vocabulary.error_name(sheet, alone=True):
        multiples = np.full(len(columns), stated.multiple) if stated.multiple else multiples
        relative |= stated.relative
    if errors.in_percent is not None and values.in_percent is not None:
        bare = np.array(["%" not in str(name) for name in values.names("feature")])
        relative |= errors.in_percent[columns] & ~values.in_percent & bare
    rows = _match_samples(values, errors)
    multiples = np.full(len(columns), coverage) if coverage else multiples
    sd = errors.values[np.ix_(rows, columns)] / multiples
    if errors.below is not None:
        sd[errors.below[np.ix_(rows, columns)]] = np.nan
    sd[:, relative] *= np.abs(values.values[:, relative]) / 100
    if np.array_equal(sd * multiples, values.values, equal_nan=True):
        raise Unreadable("It holds the values themselves, not their uncertainties.")
    values.sd, values.multiples = sd, set(multiples.tolist())


def _key(name: Any) -> str:
    return " ".join(spelled(name).split())


def _matches(wanted: list[str], offered: list[str]) -> Array:
    """Where each wanted name is offered, or -1. Repeats pair off in order; case matters last."""
    found = np.full(len(wanted), -1)
    for fold in (str, str.casefold):
        keys = [pd.Series(list(map(fold, names)), dtype=object) for names in (wanted, offered)]
        ours, theirs = (pd.MultiIndex.from_arrays([k, k.groupby(k).cumcount()]) for k in keys)
        found = np.where(found < 0, theirs.get_indexer(ours), found)
        if (found >= 0).all():
            break
    return found


def _match_features(values: Contents, errors: Contents) -> tuple[Array, Array, Array]:
    """Return each feature's column, multiple of the sd, and whether it is a percentage."""
    count = values.values.shape[1]
    multiples, relative = np.ones(count), np.zeros(count, bool)
    if values.features is None or errors.features is None:
        if errors.values.shape[1] != count:
            raise Unreadable(
                f"It has {errors.values.shape[1]} columns of numbers and the values have {count}, "
                "and there are no headers to match them by."
            )
        return np.arange(count), multiples, relative
    wanted, offered = ([_key(name) for name in c.features.tolist()] for c in (values, errors))  # type: ignore[union-attr]
    columns = _matches(wanted, offered)
    if (columns < 0).any():  # the headers may read "Fe_sd" or "Fe %RSD"
        readings = {
            vocabulary.stem(reading.base).casefold(): (j, reading)
            for j, name in enumerate(offered)
            for reading in vocabulary.error_names(name)
        }
        for k in np.flatnonzero(columns < 0):
            if found := readings.get(vocabulary.stem(wanted[k]).casefold()):
                columns[k], multiples[k] = found[0], found[1].multiple or 1
                relative[k] = _is_relative(found[1], wanted[k], offered[found[0]])
    if (columns < 0).any():
        absent = listed(wanted[k] for k in np.flatnonzero(columns < 0))
        raise Unreadable(
            f"It has no uncertainties for {absent} (its columns are {listed(offered)}). Add them, "
            "or set those columns aside with labels=."
        )
    return columns, multiples, relative


def _match_samples(values: Contents, errors: Contents) -> Array:
    """Match by the sample names, then by the other labels that both tables have."""
    count, offered_count = len(values.values), len(errors.values)
    theirs = {name.casefold(): label for name, label in errors.labels.items()}
    shared = [
        (v, theirs[name.casefold()])
        for name, v in values.labels.items()
        if name.casefold() in theirs
    ]
    numbered = values.samples is not None and errors.samples is not None
    if (values.named and errors.named) or (
        numbered and values.names("sample").isin(errors.names("sample")).all() and not shared
    ):
        names = np.asarray(values.samples), np.asarray(errors.samples)
        shared = [names] if all(pd.Index(n).is_unique for n in names) else [names, *shared]
    if not shared:  # the names may stand under another header
        pairs = product(_naming_columns(values), _naming_columns(errors))
        shared = [(a, b) for a, b in pairs if set(a.tolist()) <= set(b.tolist())][:1]
    if offered_count == 1 and count > 1:
        own = shared and errors.named and _keys([shared[0][1]])[0] in _keys([shared[0][0]])
        if not own:  # one sd for each feature
            return np.zeros(count, int)
    if not shared:
        if offered_count != count:
            raise Unreadable(
                f"It has {offered_count} rows and the values have {count}, and they share no "
                "column of sample names to match them by."
            )
        return np.arange(count)
    wanted = _keys([ours for ours, _ in shared])
    rows = _matches(wanted, _keys([other for _, other in shared]))
    if (rows < 0).any():
        absent = [wanted[i] for i in np.flatnonzero(rows < 0)]
        raise Unreadable(
            f"It has no row for {len(absent)} of the samples: {listed(absent, 4)}. Samples are "
            "matched by name, so write them alike in both tables."
        )
    return rows


def _naming_columns(contents: Contents) -> list[Array]:
    columns = [contents.samples, *contents.labels.values()]
    return [c for c in columns if c is not None and c.dtype.kind in "UO" and pd.Index(c).is_unique]


def _keys(labels: list[Array]) -> list[str]:
    return [", ".join(map(_key, row)) for row in zip(*(a.tolist() for a in labels), strict=True)]
