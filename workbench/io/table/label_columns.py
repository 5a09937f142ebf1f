"""Label columns as numbers, dates or text, and the one that names the samples."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.io.table import vocabulary
from workbench.io.table.axes import whole_if_possible
from workbench.io.table.cells import MISSING, NUMBER
from workbench.io.table.grid import CellGrid

_NO_LABEL = {"", "NA", "N/A", "#N/A", "NaN", "nan"}
_NO_QUANTITY = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+|.*%")
_TRAILING_ZEROS = re.compile(r"[.,]0+$")
_FEW, _SHORT = 10_000, 40  # rows, characters
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def label_values(body: CellGrid, column: int, name: str = "") -> Array:
    """Return a column in the type that loses nothing of it. A sample may be called NA."""
    kind, codes = body.kind[:, column], body.code[:, column]
    numeric = kind == NUMBER
    if numeric.any() and (numeric | (kind <= MISSING)).all() and not are_names(body, column):
        return whole_if_possible(body.number[:, column].copy())
    if codes[kind > MISSING].all():  # each distinct spelling once
        used, places = np.unique(codes, return_inverse=True)
        text = body.words[used]
    else:
        places, text = np.arange(len(codes)), np.array(body.column(column), object)
    absent = {""} if vocabulary.SAMPLE.fullmatch(vocabulary.plain(name)) else _NO_LABEL
    gaps = [k for k in np.unique(places[kind <= MISSING]) if text[k] in absent]
    text[gaps] = None
    if (dates := _dates(text)) is not None:
        return dates[places]
    # Fixed width reads best, but is slow to make and to index in a very long table.
    if not gaps and len(places) <= _FEW and max(map(len, text)) <= _SHORT:
        text = text.astype(str)
    return text[places]


def are_names(body: CellGrid, column: int) -> bool:
    """Whether numbers would lose something: 007, 1E5, a 20-digit barcode, 1.1 beside 1.10."""
    spelt = (body.kind[:, column] == NUMBER) & (body.code[:, column] > 0)
    words = body.words[body.code[spelt, column]]
    if any(map(_NO_QUANTITY.fullmatch, words)):
        return True
    spellings = {_TRAILING_ZEROS.sub("", word) for word in set(words)}
    return len(spellings) > len(np.unique(body.number[spelt, column]))


def _dates(text: Array) -> Array | None:
    """Parse dates that have one reading only. 01/02/2024 alone stays text."""
    first = next(filter(None, text), "")
    if not re.search(r"\d{4}[-/.]\d\d?[-/.]\d|\d[-/., ]+\d{4}|\w{3}[- ]\d{4}", first):
        return None
    if re.match(r"\d{4}-\d\d-\d\d($|[ T][\d:.]+$)", first):
        formats = ["ISO8601"]
    else:
        formats = [day + time for day in _DAYS for time in _TIMES]
    readings: list[Array] = []
    for format in formats:
        with suppress(ValueError):
            for cells in ([first], text[:: len(text) // 100 + 1], text):  # most fail at once
                parsed = pd.to_datetime(cells, format=format, cache=False).as_unit("ns").to_numpy()
            if not any(np.array_equal(parsed, other, equal_nan=True) for other in readings):
                readings.append(parsed)
    return readings[0] if len(readings) == 1 else None


def sample_column(labels: dict[str, Array]) -> str | None:
    """Choose the label that names the samples."""
    labels = {name: label for name, label in labels.items() if is_complete(label)}

    def headed(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in labels if pattern.fullmatch(vocabulary.plain(name))]

    def unique(names: list[str]) -> Iterator[str]:
        return (name for name in names if pd.Index(labels[name]).is_unique)

    for pattern in (vocabulary.SAMPLE, vocabulary.NAME):
        if named := headed(pattern):
            return next(unique(named), named[0]) if named[1:] else named[0]
    classes, ids = headed(vocabulary.CLASS), headed(vocabulary.IDENTIFIER)
    own = [n for n in labels if n in ids or (labels[n].dtype.kind in "OUM" and n not in classes)]
    return next(unique(own + headed(vocabulary.COUNTER)), None)


def is_complete(label: Array) -> bool:
    """Whether no cell is missing."""
    return all(label.tolist()) if label.dtype == object else not pd.isna(label).any()


def as_names(values: Array) -> Array:
    """Dates name samples as ISO text, however the file wrote them."""
    if values.dtype.kind != "M":
        return values
    return np.asarray(pd.Index(values).astype(str), str if len(values) <= _FEW else object)
