"""Rows at the edges of a table that are not samples: totals, and detection limits."""

from dataclasses import replace
from itertools import dropwhile, groupby

import numpy as np

from workbench.io.table import vocabulary
from workbench.io.table.bounds import Table
from workbench.io.table.cells import BELOW, WORD
from workbench.io.table.grid import tally


def without_totals(table: Table) -> Table:
    """Drop the rows of sums and means that end a worksheet, and those that end its blocks."""
    body, size = table.body, table.body.shape[0]
    column = int(np.argmax(body.kind[-1] == WORD))
    if _summary(body.text(size - 1, column)) is None:
        return table
    names, alone = body.column(column), tally(body.kind == WORD, 1) == 1
    kinds = [_summary(name) if alone[row] else None for row, name in enumerate(names)]
    others = [name for name, kind in zip(names, kinds, strict=True) if kind is None]
    unique = len(set(others)) == len(others)
    totals: list[int] = []
    for _, run in groupby(range(2, size), lambda row: kinds[row] is None):
        rows = list(dropwhile(lambda row: kinds[row] != "total", run))
        last = size - 1 in rows and names.count(names[rows[0]]) == 1
        # Among classes that repeat, "average" may be one of them.
        if others and (last or unique or "spread" in (kinds[r] for r in rows)):
            totals += rows
    if not totals:
        return table
    note = f"the totals from {body.place(totals[0], 0)}"
    return replace(
        table, body=body.take(np.delete(np.arange(size), totals)), notes=[*table.notes, note]
    )


def _summary(name: str) -> str | None:
    name = vocabulary.plain(name)
    if vocabulary.TOTAL.fullmatch(name):
        return "total"
    return "spread" if vocabulary.SPREAD.fullmatch(name) else None


def without_limits(table: Table) -> Table:
    """Drop rows named like "LOD". If there is one, it gives each "< LOD" cell its limit."""
    body, size = table.body, table.body.shape[0]
    rows = [
        row
        for row in sorted({*range(size)[:3], *range(size)[-3:]})
        if vocabulary.LIMIT.fullmatch(vocabulary.split_unit(body.text(row, 0))[0])
    ]
    named = (body.kind[:, 0] == WORD).any()  # in a column of numbers, "LOD" is a measurement
    if not rows or not named or len(rows) == size:
        return table
    if len(rows) == 1:
        unknown = (body.kind == BELOW) & np.isnan(body.number)
        body = replace(body, number=np.where(unknown, body.number[rows[0]], body.number))
    note = f"the detection limits from {body.place(rows[0], 0)}, as a sample"
    return replace(
        table, body=body.take(np.delete(np.arange(size), rows)), notes=[*table.notes, note]
    )
