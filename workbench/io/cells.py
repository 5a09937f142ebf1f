"""What one cell says: a number, a number with its error, a detection limit, nothing, or a word."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

# The kinds from NUMBER on are measurements.
EMPTY, MISSING, WORD, NUMBER, UNCERTAIN, BELOW = range(6)

Cell = tuple[int, float, float]  # kind, number (the limit, if BELOW), error
NAN = math.nan

_MISSING = re.compile(
    r"n[./]?\s?[adm]\.?|-?nan|null|none|missing|not (detected|measured|available)|-+|[–—?.]"
    r"|#(n/?[av]|div/0!|value!|wert!|num!|ref!|null!|name\?)|<na>",
    re.I,
)
_LIMIT_NAME = r"(?:l?lo[dq]|m?dl|[ml]dl|ld|lq|rl|d\.l\.|nwg|detection limit)"
_NO_KNOWN_LIMIT = re.compile(
    rf"(?:<|≤|below)\s*{_LIMIT_NAME}|bdl|b\.d\.(l\.)?|bl?o[dq]|lo[dq]", re.I
)
_BELOW = re.compile(rf"(?:<=?|≤)\s*(?:{_LIMIT_NAME}\s*[:=]?\s*)?\(?([^()]+)\)?", re.I)
_PLUS_MINUS = re.compile(r"\(?([^()±]+?)(?:±|\+/-|\+-)([^()]+)(?:\)\s*(e[+-]?\d{1,3}))?", re.I)
_CONCISE = re.compile(r"([+-]?[\d.,]+) ?\(([\d.,]+)\)(e[+-]?\d{1,3})?", re.I)

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}") for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '’])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d+)?")
    for mark, other in (".,", ",.")
}
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about 1, or about 1000
_PLAIN_NAME = re.compile(r"(?:[A-Za-z]|\d+[-/.]\d+[-/.])[\w ./:-]*\d", re.ASCII)  # also dates
_FIGURE = re.compile(r"\d[\d.,]*")
_LONGEST = 80  # characters; anything longer is prose


def tidy(text: str) -> str:
    """Strip what cannot be seen, and store accents in one way."""
    if text[:1] == "'" and text[1:2] in ("=", "+", "-", "@"):  # the guard that `export` writes
        text = text[1:]
    if text.isascii():
        return text.strip(" \t\n\x00\x1a")
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b\x00").strip()


def decimal_votes(words: Iterable[str]) -> dict[str, int]:
    """Count the cells that can only be read with a decimal point, and with a decimal comma."""
    votes = {".": 0, ",": 0}
    for word in words:
        if len(word) > _LONGEST or EITHER_MARK.fullmatch(word):
            continue
        if _PLAIN["."].fullmatch(word):
            votes["."] += "." in word
        elif _PLAIN[","].fullmatch(word):
            votes[","] += 1
        elif parse(word, ".")[0] >= NUMBER or parse(word, ",")[0] >= NUMBER:
            for figure in _FIGURE.findall(word):
                fits = [
                    m for m in ".," if _PLAIN[m].fullmatch(figure) or _GROUPED[m].fullmatch(figure)
                ]
                if len(fits) == 1:
                    votes[fits[0]] += 1
    return votes


def parse_all(
    texts: list[str], decimal: str, missing: Collection[str]
) -> tuple[list[str], NDArray[np.uint8], NDArray[np.float64], NDArray[np.float64]]:
    """Return the tidied texts, and their kinds, numbers and errors."""
    kind = np.full(len(texts), WORD, np.uint8)
    numbers, errors = np.full((2, len(texts)), NAN)
    marks = {mark.casefold() for mark in missing}
    # Half a million sample names need no closer look than this.
    plain_names = map(_PLAIN_NAME.fullmatch, texts)
    others = range(len(texts)) if marks else [k for k, name in enumerate(plain_names) if not name]
    words = list(texts)
    for k in others:
        words[k] = tidy(texts[k])
    if others:
        found = [parse(words[k], decimal, marks) for k in others]
        kind[others], numbers[others], errors[others] = zip(*found, strict=True)
    return words, kind, numbers, errors


def are_plain_names(texts: NDArray[np.bytes_], missing: Collection[str]) -> NDArray[np.bool_]:
    """Mark tidy ASCII cells that begin with a letter and hold a digit: they can only be words."""
    letters = texts.view(np.uint8).reshape(len(texts), -1)
    last = letters[np.arange(len(texts)), np.strings.str_len(texts) - 1]
    plain = ((letters[:, 0] | 32) - np.uint8(ord("a")) < 26) & (last > ord(" "))
    # As fixed-width text, a row of flags is empty if none is set.
    plain &= (letters - np.uint8(ord("0")) < 10).view(texts.dtype)[:, 0] != b""
    if letters.max() > 127:
        plain &= (letters < 128).all(axis=1)
    if marks := [mark.casefold().encode() for mark in missing if mark[:1].isalpha()]:
        plain &= ~np.isin(np.strings.lower(texts), marks)
    return plain


def parse(text: str, decimal: str, missing: Collection[str] = ()) -> Cell:
    """Classify a tidied cell. ``missing`` holds the user's own marks, in lower case."""
    if not text:
        return EMPTY, NAN, NAN
    if missing and text.casefold() in missing:
        return MISSING, NAN, NAN
    if len(text) > _LONGEST and not _PLAIN[decimal].fullmatch(text):
        return WORD, NAN, NAN
    if not text.isascii():
        if re.search("[⁰¹²³⁴-⁹₀-₉]", text):  # 10³ must not turn into 103
            return WORD, NAN, NAN
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        text = re.sub(r"^–(?=\d)", "-", text)
    if math.isfinite(value := number(text, decimal)):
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
    if _PLAIN[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    text = text.removesuffix("%").rstrip()
    if grouped := _GROUPED[decimal].fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    if _PLAIN[decimal].fullmatch(text) or _PLAIN[other].fullmatch(text):
        return float(text.replace(",", "."))
    return NAN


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
            grouped = _GROUPED[decimal].fullmatch(found[1])
            digits = found[1].replace(grouped[1], "") if grouped else found[1]
            places = len(digits.replace(",", ".").partition(".")[2])
            error = float(Decimal(found[2]).scaleb(-places))
    else:
        return NAN, NAN
    scale = float("1" + (found[3] or ""))
    return value * scale, error * scale
