"""Which decimal mark a table uses."""

import re
from collections import Counter

import pandas as pd

from workbench.io.source import Unreadable
from workbench.io.table import cells
from workbench.io.table.cells import GROUPED, NUMBER, PLAIN
from workbench.io.table.grid import Array

EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about 1, or about 1000
_ONES = str.maketrans("23456789", "1" * 8)  # leaves few cells to tell apart
_FIGURE = re.compile(r"\d[\d.,]*")


def decimal_mark(text: Array, separator: str = "") -> str:
    """Decide between 1.5 and 1,5, and refuse where 1,234 could be either."""
    if separator != ";" and "," not in "".join(text.flat):
        return "."
    words = [cells.tidy(word) for word in pd.unique(text.ravel())]
    votes = _votes(words)
    either = [word for word in words if EITHER_MARK.fullmatch(word)]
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
        any(EITHER_MARK.fullmatch(cell.strip()) for cell in column)
        and any(re.fullmatch(r"[1-9]\d\d", cell.strip()) for cell in column[1:])
        for column in text.T
    )


def _votes(words: list[str]) -> dict[str, int]:
    """Count the cells that can only be read with a decimal point, and with a decimal comma."""
    votes = {".": 0, ",": 0}
    for word, count in Counter(word.translate(_ONES) for word in words).items():
        if EITHER_MARK.fullmatch(word):
            continue
        if PLAIN["."].fullmatch(word):
            votes["."] += count * ("." in word)
        elif PLAIN[","].fullmatch(word):
            votes[","] += count
        elif cells.parse(word, ".")[0] >= NUMBER or cells.parse(word, ",")[0] >= NUMBER:
            for figure in _FIGURE.findall(word):
                fits = [
                    m for m in ".," if PLAIN[m].fullmatch(figure) or GROUPED[m].fullmatch(figure)
                ]
                if len(fits) == 1:
                    votes[fits[0]] += count
    return votes
