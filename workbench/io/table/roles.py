"""Which columns of a table are features, and which are labels."""

import re

import numpy as np

from workbench.io.options import Options
from workbench.io.source import Unreadable, listed
from workbench.io.table import cells, vocabulary
from workbench.io.table.axes import has_fractions, is_counter, monotonic
from workbench.io.table.bounds import Table
from workbench.io.table.cells import EMPTY, MISSING, NUMBER, UNCERTAIN, WORD
from workbench.io.table.grid import Grid, tally

_NEARLY_A_NUMBER = re.compile(
    r"[<>~≥(]\s*-?\d[\d.,]*\)?|\d+ ?(mg|g|ppm)\S*|\d+ [UJB]"  # the last are a lab's qualifiers
    r"|-?\d+[.,]\d+\s*([^\d.,\s]{1,6}|[x×] ?10.+|D[+-]\d+)|-?\d[\d.,]*\s*(±|\+/-).+"
)


def find_roles(table: Table, options: Options) -> tuple[list[int], list[int]]:
    """Return the feature columns and the label columns. Some are neither."""
    body, names = table.body, table.names
    measured, worded = tally(body.kind >= NUMBER, 0), tally(body.kind == WORD, 0)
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
    return features, np.flatnonzero(used & ~is_feature).tolist()


def _is_label(table: Table, column: int) -> bool:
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


def _hides_measurements(column: Grid, name: str) -> bool:
    """A column of "1.5 mg", or of "trace" beside 0.2, is to be refused, and no quiet label."""
    if has_fractions(column.number) and not vocabulary.names_label(name):
        return True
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


def _check_not_long(table: Table, features: list[int]) -> None:
    """A laboratory's list of results has every analyte in one column, which is no feature."""
    for j, name in enumerate(table.names if len(features) == 1 else []):
        if vocabulary.FEATURE.fullmatch(vocabulary.plain(name)) and j not in features:
            raise Unreadable(
                f'It has a row for each "{name}" of each sample. Pivot it to a column for each '
                f'"{name}", or keep it as it is with features="{table.names[features[0]]}".'
            )
