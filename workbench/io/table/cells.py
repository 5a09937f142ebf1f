"""What a cell says: a number, a number with its error, a detection limit, nothing, or a word.

Also which decimal mark the cells of a table use.
"""

import math
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection
from decimal import Decimal

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.io.source import Unreadable

# The kinds from NUMBER on are measurements.
EMPTY, MISSING, WORD, NUMBER, UNCERTAIN, BELOW = range(6)

Cell = tuple[int, float, float]  # kind, number (the limit, if BELOW), error
NAN = math.nan

_MISSING = re.compile(
    r"n[./]?\s?[adm]\.?|n\.\s?[nb]\.?|-?nan|null|none|missing|not (detected|measured|available)"
    r"|-+|[–—?.]|<na>|#(n/?[avd]|[¡¿]?\w+(/0)?[!?])",  # a spreadsheet's errors, in any language
    re.I,
)
_LIMIT_NAME = r"(?:l?lo[dq]|m?dl|[ml]dl|ld|lq|lc|rl|bg|ng|d\.l\.|nwg|detection limit)"
_NO_KNOWN_LIMIT = re.compile(
    rf"(?:<|≤|below)\s*{_LIMIT_NAME}|bdl|b\.d\.(l\.)?|bl?o[dq]|lo[dq]", re.I
)
_BELOW = re.compile(rf"(?:<=?|≤)\s*(?:{_LIMIT_NAME}\s*[:=]?\s*)?\(?([^()]+)\)?", re.I)
_PLUS_MINUS = re.compile(r"\(?([^()±]+?)(?:±|\+/-|\+-)([^()]+)(?:\)\s*(e[+-]?\d{1,3}))?", re.I)
_CONCISE = re.compile(r"([+-]?[\d.,]+) ?\(([\d.,]+)\)(e[+-]?\d{1,3})?", re.I)

_EXPONENT = r"(?:[eE][+-]?\d+)?"
PLAIN = {mark: re.compile(rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}") for mark in ".,"}
GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '’])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d+)?")
    for mark, other in (".,", ",.")
}
_LETTERS = re.sub("[eE]", "", string.ascii_letters)  # e may stand in a number
_MASK = bytes.maketrans(f"{string.digits}{_LETTERS}".encode(), b"1" * 10 + b"a" * len(_LETTERS))
_LONGEST = 80  # characters; anything longer is prose
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about 1, or about 1000
_ONES = str.maketrans("23456789", "1" * 8)  # leaves few cells to tell apart
_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")  # the no-break ones
_FIGURE = re.compile(r"\d[\d.,]*")


def tidy(text: str) -> str:
    """Strip what cannot be seen, and store accents and spaces in one way."""
    if text[:1] == "'" and text[1:2] in ("=", "+", "-", "@"):  # the guard that `export` writes
        text = text[1:]
    if text.isascii():
        return text.strip(" \t\r\n\x1a")
    text = unicodedata.normalize("NFC", text).translate(_SPACES)
    return text.strip().strip("\ufeff\u200b").strip()


def parse_all(texts: Array, decimal: str, missing: Collection[str]) -> tuple[Array, ...]:
    """Return the tidied texts, which hold no NUL, and their kinds, numbers and errors.

    A million names or numbers have few shapes (``a111``, ``1.11``), and each is judged once.
    """
    words = texts.copy()
    kind = np.full(len(texts), WORD, np.uint8)
    numbers, errors = np.full((2, len(texts)), NAN)
    marks = {mark.casefold() for mark in missing}
    joined = "\0".join(texts.tolist())
    masked, first = _shape(joined), _shape(texts[0])
    alike = masked + b"\0" == (first + b"\0") * len(texts)  # as numbered names mostly are
    shapes = [first] if alike else masked.split(b"\0")
    certain = dict.fromkeys(shapes, EMPTY)
    if unicodedata.is_normalized("NFC", joined):
        marked = {_shape(mark).decode() for mark in marks}
        certain = {shape: _certain_kind(shape.decode(), decimal, marked) for shape in certain}
    if set(certain.values()) == {WORD}:
        return words, kind, numbers, errors
    kind[:] = np.frombuffer(bytes(map(certain.__getitem__, shapes)), np.uint8)
    plain = words[kind == NUMBER]
    numbers[kind == NUMBER] = (
        [float(w.replace(",", ".")) for w in plain] if decimal == "," else plain
    )
    others = np.flatnonzero((kind == EMPTY) | np.isinf(numbers))
    if len(others):
        places, distinct = pd.factorize(words[others])
        tidied = np.array([tidy(text) for text in distinct], object)
        found = np.array([parse(text, decimal, marks) for text in tidied])
        words[others] = tidied[places]
        kind[others], numbers[others], errors[others] = found[places].T
    return words, kind, numbers, errors


def _shape(text: str) -> bytes:
    return text.encode().translate(_MASK)


def _certain_kind(shape: str, decimal: str, marked: Collection[str]) -> int:
    """NUMBER or WORD if every cell of this shape is one as it stands, and otherwise EMPTY."""
    if PLAIN[decimal].fullmatch(shape):
        return NUMBER
    by_letters = "1" not in shape or shape[0] in "<≤＜#" or shape.casefold() in marked
    return EMPTY if by_letters or tidy(shape) != shape or parse(shape, decimal)[0] != WORD else WORD


def parse(text: str, decimal: str, missing: Collection[str] = ()) -> Cell:
    """Classify a tidied cell. ``missing`` holds the user's own marks, in lower case."""
    if not text:
        return EMPTY, NAN, NAN
    if missing and text.casefold() in missing:
        return MISSING, NAN, NAN
    if len(text) > _LONGEST and not PLAIN[decimal].fullmatch(text):
        return WORD, NAN, NAN
    if not text.isascii():
        if re.search("[⁰¹²³⁴-⁹₀-₉]", text):  # 10³ must not turn into 103
            return WORD, NAN, NAN
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        text = re.sub(r"^–(?=\d)", "-", text)
    figure = text.removeprefix("±").removeprefix("+/-").lstrip()  # as in a column of errors
    if math.isfinite(value := number(figure, decimal)):
        return NUMBER, value, NAN
    if _MISSING.fullmatch(text):
        return MISSING, NAN, NAN
    if _NO_KNOWN_LIMIT.fullmatch(text):
        return BELOW, NAN, NAN
    if (found := _BELOW.fullmatch(text)) and (limit := number(found[1].strip(), decimal)) >= 0:
        return BELOW, limit, NAN
    value, error = _with_error(text, decimal)
    if math.isfinite(value) and math.isfinite(error):
        return UNCERTAIN, value, error
    return WORD, NAN, NAN


def number(text: str, decimal: str) -> float:
    """Return the number in ``text``, or NaN. The other decimal mark counts where it is plain."""
    other = "," if decimal == "." else "."
    if PLAIN[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    text = text.removesuffix("%").rstrip()
    if grouped := GROUPED[decimal].fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    if PLAIN[decimal].fullmatch(text) or PLAIN[other].fullmatch(text):
        return float(text.replace(",", "."))
    return NAN


def equals_any(numbers: Array, marks: Collection[str]) -> Array:
    """Which numbers are among the user's marks for a missing cell, such as -999."""
    return np.isin(numbers, [number(mark, ".") for mark in marks])


def _with_error(text: str, decimal: str) -> tuple[float, float]:
    """Read ``1.23 ± 0.04``, ``1.23 ± 3%``, ``(1.23 ± 0.04)e-3`` and ``1.23(4)``."""
    if found := _PLUS_MINUS.fullmatch(text):
        left, right = found[1].strip(), found[2].strip()
        value, error = number(left, decimal), number(right, decimal)
        if right.endswith("%") and not left.endswith("%"):
            error *= abs(value) / 100
    elif found := _CONCISE.fullmatch(text):
        value, error = number(found[1], decimal), number(found[2], decimal)
        if found[2].isdigit() and math.isfinite(value):  # in units of the last digit
            grouped = GROUPED[decimal].fullmatch(found[1])
            digits = found[1].replace(grouped[1], "") if grouped else found[1]
            places = len(digits.replace(",", ".").partition(".")[2])
            error = float(Decimal(found[2]).scaleb(-places))
    else:
        return NAN, NAN
    scale = float("1" + (found[3] or ""))
    return value * scale, error * scale


def decimal_mark(text: Array, separator: str = "") -> str:
    """Decide between 1.5 and 1,5, and refuse where 1,234 could be either."""
    if separator != ";" and "," not in "".join(text.flat):
        return "."
    words = [tidy(word) for word in pd.unique(text.ravel())]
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
        elif parse(word, ".")[0] >= NUMBER or parse(word, ",")[0] >= NUMBER:
            for figure in _FIGURE.findall(word):
                fits = [
                    m for m in ".," if PLAIN[m].fullmatch(figure) or GROUPED[m].fullmatch(figure)
                ]
                if len(fits) == 1:
                    votes[fits[0]] += count
    return votes
