"""A rectangle of classified cells: the one form that text files and worksheets are read into."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.io import cells
from workbench.io.options import Options
from workbench.io.source import Unreadable, check_cells

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = slice | Sequence[int] | Array

SHORT_WORD = 40  # characters


@dataclass(frozen=True)
class Grid:
    """Cells as parallel matrices, so that a large table is judged without a Python loop."""

    kind: Array  # see cells.py
    number: Array
    error: Array | None  # None if no cell has one
    code: Array  # position in `words`; 0 for an empty cell, or a number whose spelling is lost
    words: list[str]
    rows: Array  # where each row and column is in the file, counted from 1
    columns: Array
    turned: bool = False
    # A long table's names, as fixed-width text and not a million objects. Code -1 is the first.
    names: Array = field(default_factory=lambda: np.array([], str))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.kind.shape

    def take(self, rows: Index = slice(None), columns: Index = slice(None)) -> "Grid":
        rows, columns = _as_slice(rows), _as_slice(columns)
        return replace(
            self,
            kind=self.kind[rows][:, columns],
            number=self.number[rows][:, columns],
            error=None if self.error is None else self.error[rows][:, columns],
            code=self.code[rows][:, columns],
            rows=self.rows[rows],
            columns=self.columns[columns],
        )

    def transposed(self) -> "Grid":
        error = None if self.error is None else self.error.T
        matrices = self.kind.T, self.number.T, error, self.code.T
        return Grid(*matrices, self.words, self.columns, self.rows, not self.turned, self.names)

    def word(self, code: int) -> str:
        return self.words[code] if code >= 0 else str(self.names[~code])

    def text(self, row: int, column: int) -> str:
        if self.code[row, column] or self.kind[row, column] == cells.EMPTY:
            return self.word(self.code[row, column])
        return spelled(self.number[row, column])

    def row(self, row: int) -> list[str]:
        return [self.text(row, column) for column in range(self.shape[1])]

    def column(self, column: int) -> list[str]:
        codes = self.code[:, column]
        text = list(map(self.words.__getitem__, np.maximum(codes, 0).tolist()))
        named = np.flatnonzero(codes < 0)
        for row, name in zip(named.tolist(), self.names[~codes[named]].tolist(), strict=True):
            text[row] = name
        for row in np.flatnonzero((codes == 0) & (self.kind[:, column] != cells.EMPTY)).tolist():
            text[row] = spelled(self.number[row, column])
        return text

    def short_words(self, column: int) -> Array | None:
        """A column as fixed-width text, if it has a short word in every cell."""
        codes = self.code[:, column]
        if not (self.kind[:, column] == cells.WORD).all() or not codes.all():
            return None
        named = codes < 0
        places, distinct = pd.factorize(codes[~named])
        words = [self.words[code] for code in distinct.tolist()]
        if max(map(len, words), default=0) > SHORT_WORD:
            return None
        spelt, names = np.array(words, str), self.names[~codes[named]]
        width = max(np.strings.str_len(part).max(initial=1) for part in (spelt, names))
        text = np.empty(len(codes), f"U{width}")
        text[~named], text[named] = spelt[places], names
        return text

    def place(self, row: int, column: int) -> str:
        line, across = self.rows[row], self.columns[column]
        return f"line {across}, column {line}" if self.turned else f"line {line}, column {across}"


def spelled(value: Any) -> str:
    """Write a cell that a library has already converted, without loss."""
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    return str(value)


def tally(marked: Array, axis: int) -> Array:
    """``marked.sum(axis)``, several times quicker on a large table."""
    if axis == 0 and len(marked) > 5_000 and marked.flags.f_contiguous:
        return np.array([np.count_nonzero(column) for column in marked.T], np.intp)
    narrow = np.min_scalar_type(marked.shape[axis])
    return marked.view(np.uint8).sum(axis, dtype=narrow).astype(np.intp)


def padded(rows: Sequence[Sequence[str]]) -> Array:
    """Return ragged rows as a matrix of text."""
    width = max(map(len, rows), default=0)
    check_cells(len(rows) * width)
    text = np.full((len(rows), width), "", dtype=object)
    for i, row in enumerate(rows):
        text[i, : len(row)] = row
    return text


def classified(text: Array, decimal: str, options: Options) -> Grid:
    """Classify a matrix of text, each distinct spelling once."""
    code, distinct = pd.factorize(np.append(np.array("", object), text.ravel("F")))
    code = np.maximum(code[1:], 0).astype(np.int32).reshape(text.shape, order="F")  # NaN is empty
    words, kind, number, error = cells.parse_all(distinct.tolist(), decimal, options.missing)
    flagged = np.isin(number, missing_numbers(options)) & (kind == cells.NUMBER)
    kind[flagged], number[flagged] = cells.MISSING, np.nan
    return Grid(
        kind[code],
        number[code],
        error[code] if (kind == cells.UNCERTAIN).any() else None,
        code,
        words,
        np.arange(1, text.shape[0] + 1),
        np.arange(1, text.shape[1] + 1),
    )


def missing_numbers(options: Options) -> list[float]:
    """Return the user's numeric marks for a missing cell, such as -999."""
    return [cells.number(mark, ".") for mark in options.missing]


def decimal_mark(text: Array, separator: str = "") -> str:
    """Decide between 1.5 and 1,5, and refuse where 1,234 could be either."""
    words = [cells.tidy(word) for word in pd.unique(text.ravel())]
    if not any("," in word for word in words) and separator != ";":
        return "."
    votes = cells.decimal_votes(words)
    either = [word for word in words if cells.EITHER_MARK.fullmatch(word)]
    if any(votes.values()):
        mark = max(votes, key=votes.__getitem__)
        doubtful = [word for word in either if mark not in word] if all(votes.values()) else []
    else:
        mark = "," if any("," in word for word in either or words) and separator == ";" else "."
        doubtful = [word for word in either if mark not in word]
        if separator == ";" and not doubtful and _beside_small_integers(text):
            doubtful = either
    if doubtful:
        raise Unreadable(
            f'In "{doubtful[0]}" the mark could stand for decimals or for thousands. '
            'Name the decimal mark with decimal="." or decimal=",".'
        )
    return mark


def _beside_small_integers(text: Array) -> bool:
    """Whether a column reads like 987 and 1.234, as grouped whole numbers do."""
    return any(
        any(cells.EITHER_MARK.fullmatch(cell.strip()) for cell in column)
        and any(re.fullmatch(r"[1-9]\d\d", cell.strip()) for cell in column[1:])
        for column in text.T
    )


def _as_slice(index: Index) -> Any:
    """A run of positions as a slice, which takes a view and not a copy."""
    if isinstance(index, slice):
        return index
    index = np.asarray(index, dtype=np.intp)
    if len(index) and (np.diff(index) == 1).all():
        return slice(index[0], index[-1] + 1)
    return index
