"""JCAMP-DX spectra, plain or compressed, with the standard's own checks enforced.

The ``jcamp`` package is not used: it decodes some repeat counts wrongly, and only prints a line
when a check fails.
"""

import re
from collections.abc import Iterator

import numpy as np

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Source, Unreadable, as_text, check_cells, parsing
from workbench.io.stacking import stack_rows
from workbench.io.table.axes import whole_if_possible

Block = dict[str, str]

_SYMBOLS = {"nanometers": "nm", "micrometers": "µm", "hz": "Hz"}
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)"
_PLAIN = re.compile(rf"{_NUMBER}(?:[eE][+-]?\d+)?|\?")
_TOKEN = re.compile(rf"{_NUMBER}(?:[eE][+-]\d+)?|[@%A-Za-s]\d*\.?\d*|[^\s,;]")
_COMPRESSED_TOKEN = re.compile(rf"{_NUMBER}|[@%A-Za-s]\d*\.?\d*|[^\s,;]")
# A letter stands for a sign and a first digit: of a value, a difference, or a repeat count.
_VALUE = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCE = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_REPEAT = dict(zip("STUVWXYZs", range(1, 10), strict=True))


def read(source: Source, options: ReadOptions) -> Contents:
    """Return the spectra in the file, one to a row."""
    spectra = []
    for block in _blocks(as_text(source.utf8(options.encoding))):
        with parsing("valid JCAMP-DX"):
            found = _spectrum(block)
        if found is not None:
            x, y = found
            spectrum = Contents(y[None], features=whole_if_possible(x), named=True)
            spectrum.samples = np.array([" ".join(block.get("TITLE", "").split())])
            spectrum.feature_attrs = _units(block.get("XUNITS", ""))
            spectrum.value_attrs = _units(block.get("YUNITS", ""))
            spectra.append((source.name, spectrum))
    if not spectra:
        raise Unreadable(
            "It holds no spectrum as ##XYDATA, ##XYPOINTS or a one-dimensional ##NTUPLES table. "
            "Peak tables have no common axis, and are not read."
        )
    return stack_rows(spectra).choose_columns(options)


def _units(text: str) -> dict[str, str]:
    unit = text.strip().lower()
    return {"units": _SYMBOLS.get(unit, unit)} if unit else {}


def _blocks(text: str) -> Iterator[Block]:
    """Split into blocks of labelled records; a compound file nests them."""
    open_blocks: list[Block] = []
    for record in re.split(r"(?m)^[ \t]*##", re.sub(r"\$\$.*", "", text))[1:]:
        label, _, content = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if not open_blocks or (label == "TITLE" and "TITLE" in open_blocks[-1]):
            open_blocks.append({})
        if label == "END":
            yield open_blocks.pop()
        elif label == "DATATABLE" and label in open_blocks[-1]:
            open_blocks[-1]["FURTHERPAGES"] = open_blocks[-1].get("FURTHERPAGES", "") + content[:40]
        else:
            open_blocks[-1][label] = content
    if any({"XYDATA", "XYPOINTS", "DATATABLE"} & set(block) for block in open_blocks) or (
        open_blocks and "##END" not in text.upper()
    ):
        raise Unreadable("The file is cut short: its last spectrum has no ##END= line.")


def _spectrum(block: Block) -> tuple[Array, Array] | None:
    if "DATATABLE" in block:
        block |= _first_page(block)
    form, _, data = block.get("XYDATA", block.get("XYPOINTS", "")).partition("\n")
    if not form:
        return None

    def setting(label: str, default: str | None = None) -> float:
        if (text := block.get(label, default)) is None:
            raise Unreadable(f"Its spectrum has no ##{label}= line.")
        return float(text.replace(",", "."))

    if "++" in form:
        count = int(setting("NPOINTS"))
        check_cells(count)
        x, y = np.linspace(setting("FIRSTX"), setting("LASTX"), count), _ordinates(data, count)
    else:
        numbers = np.array([token.replace("?", "nan") for token in _PLAIN.findall(data)], float)
        x, y = numbers.reshape(-1, 2).T
        x, count = x * setting("XFACTOR", "1"), int(setting("NPOINTS", str(len(x))))
    if len(y) != count or not count:
        raise Unreadable(f"It promises {count} points (##NPOINTS), but holds {len(y)}.")
    return x, y * setting("YFACTOR", "1")


def _first_page(block: Block) -> Block:
    """NMR files keep the real part of the spectrum on the first page of an n-tuple table."""
    further = block.get("FURTHERPAGES")
    if further and ("R..R" in further or "R..R" not in block["DATATABLE"][:40]):
        raise Unreadable("It holds a series or a 2-D spectrum as ##NTUPLES. Export single spectra.")
    symbols = [symbol.strip() for symbol in block["SYMBOL"].split(",")]
    x, y = symbols.index("X"), symbols.index("R" if "R" in symbols else "Y")

    def part(label: str, column: int) -> str:
        return block[label].split(",")[column]

    return {
        "XYDATA": block["DATATABLE"],
        "NPOINTS": part("VARDIM", x),
        "FIRSTX": part("FIRST", x),
        "LASTX": part("LAST", x),
        "YFACTOR": part("FACTOR", y),
        "XUNITS": part("UNITS", x),
    }


def _ordinates(data: str, count: int) -> Array:
    """Decode lines of one x and many y. After a difference, the next line repeats the last y."""
    compressed = re.search(r"[@%A-DF-Za-df-s]", data)
    # E5 is an exponent after a decimal point, and otherwise the squeezed value 55.
    exponents = re.search(r"\.\d*[eE]\d+\s+[+-]?\d*\.\d*[eE]", data)
    pattern = _COMPRESSED_TOKEN if compressed else _PLAIN if exponents else _TOKEN
    values: list[float] = []
    step = None
    for line in filter(str.strip, data.split("\n")):
        expected = values.pop() if step is not None else None
        start, step = len(values), None
        for token in pattern.findall(line)[1:]:
            letter, digits = token[0], token[1:]
            if letter in _REPEAT:
                repeats = min(int(f"{_REPEAT[letter]}{digits}"), max(count + 2 - len(values), 1))
                values += [values[-1] + k * (step or 0) for k in range(1, repeats)]
            elif letter in _DIFFERENCE:
                step = float(f"{_DIFFERENCE[letter]}{digits}")
                values.append(values[-1] + step)
            else:
                step = None
                text = f"{_VALUE[letter]}{digits}" if letter in _VALUE else token
                values.append(np.nan if token == "?" else float(text))
        if expected is not None:
            closing = len(values) == count and values[start:] in ([], [0])  # some writers end so
            if closing or len(values) == start:
                values[start:] = [expected]
            elif not np.isclose(values[start], expected, rtol=1e-9, atol=1e-6):
                raise Unreadable(f'The check value of the line "{line[:30]}" fails: it is damaged.')
    return np.array(values)
