"""A rectangle of classified cells: the one form that text files and worksheets are read into."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.io.table import cells

Index: TypeAlias = slice | Sequence[int] | Array


@dataclass(frozen=True)
class CellGrid:
    """Cells as parallel matrices, so that a large table is judged without a Python loop."""

    kind: Array  # see cells.py
    number: Array
    error: Array | None  # None if no cell has one
    code: Array  # position in `words`; 0 for an empty cell, or a number whose spelling is lost
    words: Array
    rows: Array  # where each row and column is in the file, counted from 1
    columns: Array
    turned: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.kind.shape

    def take(self, rows: Index = slice(None), columns: Index = slice(None)) -> "CellGrid":
        rows, columns = as_slice(rows), as_slice(columns)
        return replace(
            self,
            kind=self.kind[rows][:, columns],
            number=self.number[rows][:, columns],
            error=None if self.error is None else self.error[rows][:, columns],
            code=self.code[rows][:, columns],
            rows=self.rows[rows],
            columns=self.columns[columns],
        )

    def transposed(self) -> "CellGrid":
        error = None if self.error is None else self.error.T
        matrices = self.kind.T, self.number.T, error, self.code.T
        return CellGrid(*matrices, self.words, self.columns, self.rows, not self.turned)

    def text(self, row: int, column: int) -> str:
        code = self.code[row, column]
        return self.words[code] if code else spelled(self.number[row, column])

    def row(self, row: int) -> list[str]:
        return self.transposed().column(row)

    def column(self, column: int) -> list[str]:
        codes, numbers = self.code[:, column], self.number[:, column]
        text, lost = self.words[codes], (codes == 0) & ~np.isnan(numbers)
        text[lost] = [spelled(number) for number in numbers[lost].tolist()]
        return text.tolist()

    def percentages(self, columns: int | slice = slice(None)) -> Array:
        """Mark the numbers that are written with a % sign."""
        code = self.code[:, columns]
        marked = np.zeros(code.shape, bool)
        spelt = np.nonzero((code > 0) & (self.kind[:, columns] == cells.NUMBER))
        marked[spelt] = [word.endswith("%") for word in self.words[code[spelt]]]
        return marked

    def place(self, row: int, column: int) -> str:
        line, across = self.rows[row], self.columns[column]
        return f"line {across}, column {line}" if self.turned else f"line {line}, column {across}"


def spelled(value: Any) -> str:
    """Write a cell that a library has already converted, without loss."""
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")
    return str(value)


def numeric_columns(kind: Array) -> Array:
    """The columns with more measurements than words."""
    return np.flatnonzero((kind >= cells.NUMBER).sum(axis=0) > (kind == cells.WORD).sum(axis=0))


def classified(text: Array, decimal: str, missing: Collection[str]) -> CellGrid:
    """Classify a matrix of text, each distinct spelling once."""
    code, distinct = pd.factorize(np.append(np.array("", object), text.ravel("F")))
    code = code[1:].astype(np.int32).reshape(text.shape, order="F")
    words, kind, number, error = cells.parse_all(distinct, decimal, missing)
    errors = error[code] if (kind == cells.UNCERTAIN).any() else None
    rows, columns = (np.arange(1, size + 1) for size in text.shape)
    return CellGrid(kind[code], number[code], errors, code, words, rows, columns)


def as_slice(index: Index) -> Any:
    """A run of positions as a slice, which takes a view and not a copy."""
    if isinstance(index, slice):
        return index
    index = np.asarray(index, dtype=np.intp)
    if len(index) and (np.diff(index) == 1).all():
        return slice(index[0], index[-1] + 1)
    return index
