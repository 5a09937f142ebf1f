"""Rows at the edges of a table that are not samples: totals, and detection limits."""

from dataclasses import replace

import numpy as np

from workbench.io import vocabulary
from workbench.io.bounds import Table
from workbench.io.cells import BELOW, WORD


def without_totals(table: Table) -> Table:
    """Drop the rows of sums and means that end a worksheet."""
    body, size = table.body, table.body.shape[0]
    stop = size
    for row in range(size - 1, max(size - 9, 1), -1):
        words = [
            vocabulary.plain(body.text(row, j))
            for j in np.flatnonzero(body.kind[row] == WORD).tolist()
        ]
        if len(words) != 1:
            break
        if vocabulary.TOTAL.fullmatch(words[0]):
            column = int(np.argmax(body.kind[row] == WORD))
            if (body.code[:row, column] == body.code[row, column]).any():
                break  # a class of that name
            stop = row
        elif not vocabulary.SPREAD.fullmatch(words[0]):
            break
    if stop == size:
        return table
    note = f"the totals from {body.place(stop, 0)}"
    return replace(table, body=body.take(slice(stop)), notes=[*table.notes, note])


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
