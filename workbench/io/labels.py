"""Label columns as numbers, dates or text, and the one that names the samples."""

import re

import numpy as np
import pandas as pd

from workbench.io import vocabulary
from workbench.io.cells import MISSING, NUMBER
from workbench.io.grid import SHORT_WORD, Array, Grid

_NO_LABEL = {"", "NA", "N/A", "#N/A", "NaN", "nan"}
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def label_values(body: Grid, column: int, name: str = "") -> Array:
    """Return a column in the type that loses nothing of it. A sample may be called NA."""
    absent = {""} if vocabulary.SAMPLE.fullmatch(vocabulary.plain(name)) else _NO_LABEL
    kind, numbers = body.kind[:, column], body.number[:, column]
    if ((kind == NUMBER) | (kind <= MISSING)).all() and (kind == NUMBER).any():
        spellings = [
            body.words[code] for code in np.unique(body.code[kind == NUMBER, column]) if code
        ]
        spelt = numbers[(body.code[:, column] > 0) & (kind == NUMBER)]
        # 007, 1E5, a 20-digit barcode, and 1.1 beside 1.10 are names.
        lossy = any(re.fullmatch(r"0\d+|\d{16,}|\d+[eE]\d+|.*%", word) for word in spellings)
        merged = len({re.sub(r"[.,]0+$", "", word) for word in spellings}) > len(np.unique(spelt))
        if not lossy and not merged:
            whole = (numbers == np.round(numbers)).all() and np.abs(numbers).max() < 2**53
            return numbers.astype(np.int64) if whole else numbers.copy()
    if (words := body.short_words(column)) is not None:
        dates = _dates(words[:1].astype(object), words)
        return words if dates is None else dates
    text = np.array(body.column(column), object)
    for row in np.flatnonzero(kind <= MISSING):
        text[row] = None if text[row] in absent else text[row]
    dates = _dates(text[:1] if (kind > MISSING).all() else text[pd.notna(text)][:1], text)
    if dates is not None:
        return dates
    plain = all(text) and max(map(len, text)) <= SHORT_WORD  # fixed width is quicker to copy
    return text.astype(str) if plain else text


def _dates(known: Array, text: Array) -> Array | None:
    """Parse dates that have one reading only. 01/02/2024 alone stays text."""
    if not len(known) or not re.search(
        r"\d{4}[-/.]\d\d?[-/.]\d|\d[-/., ]+\d{4}|\w{3}[- ]\d{4}", known[0]
    ):
        return None
    if re.match(r"\d{4}-\d\d-\d\d($|[ T][\d:.]+$)", known[0]):
        formats = ["ISO8601"]
    else:
        formats = [day + time for day in _DAYS for time in _TIMES]
    readings: list[Array] = []
    for format in formats:
        try:
            pd.to_datetime(known[:1], format=format)
            parsed = pd.to_datetime(text.astype(object), format=format).as_unit("ns").to_numpy()
        except ValueError:
            continue
        if not any(np.array_equal(parsed, other, equal_nan=True) for other in readings):
            readings.append(parsed)
    return readings[0] if len(readings) == 1 else None


def sample_column(labels: dict[str, Array]) -> str | None:
    """Choose the label that names the samples."""
    complete = [name for name, values in labels.items() if not pd.isna(values).any()]
    for pattern in (vocabulary.SAMPLE, vocabulary.NAME):
        named = [name for name in complete if pattern.fullmatch(vocabulary.plain(name))]
        if named:
            rivals = named if len(named) > 1 else []
            return next((name for name in rivals if pd.Index(labels[name]).is_unique), named[0])
    unique = [name for name in complete if pd.Index(labels[name]).is_unique]
    for name in unique:
        plain = vocabulary.plain(name)
        own_words = labels[name].dtype.kind in "OUM" and not vocabulary.CLASS.fullmatch(plain)
        if own_words or vocabulary.IDENTIFIER.fullmatch(plain):
            return name
    return next(
        (name for name in unique if vocabulary.COUNTER.fullmatch(vocabulary.plain(name))), None
    )


def as_names(values: Array) -> Array:
    """Dates name samples as ISO text, however the file wrote them."""
    return np.asarray(pd.Index(values).astype(str), str) if values.dtype.kind == "M" else values
