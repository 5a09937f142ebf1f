"""JCAMP-DX spectra, plain or compressed, with the standard's own checks enforced.

The ``jcamp`` package is not used: it decodes some repeat counts wrongly, and only prints a line
when a check fails.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from workbench.data.arrays import Array
from workbench.io.contents import Contents, spectra
from workbench.io.options import ReadOptions
from workbench.io.source import Source, Unreadable, as_text, check_cells, listed, parsing
from workbench.io.stacking import stack_rows
from workbench.io.table.axes import evenly_spaced

Block = dict[str, Any]  # its records; under "PAGES", those of each page of an n-tuple table

_TABLES = ("XYDATA", "XYPOINTS", "PEAKTABLE")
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
    blocks = [b for b in _blocks(as_text(source.data)) if b.keys() & {*_TABLES, "PAGES"}]
    if not blocks:
        raise Unreadable(
            "It holds no spectrum as ##XYDATA, ##XYPOINTS, ##PEAK TABLE or ##NTUPLES. Structures "
            "and peak assignments are not read."
        )
    titles = [" ".join(block.get("TITLE", "").split()) for block in blocks]
    if options.block is None:
        ranks = [_rank(block) for block in blocks]
        chosen = [k for k, rank in enumerate(ranks) if rank == min(ranks)]
    else:
        chosen = [options.chosen_block(titles)]
    parts, used = [], set(chosen)
    for k in chosen:
        with parsing("valid JCAMP-DX"):
            part = _contents(blocks[k], titles[k], options)
            if blocks[k + 1 :] and _is_variance(blocks[k + 1]) and not _is_variance(blocks[k]):
                variance = _contents(blocks[k + 1], "", options)
                if (
                    variance.names("feature").equals(part.names("feature"))
                    and variance.values.min() >= 0
                ):
                    part.state_errors(np.sqrt(variance.values), options.coverage)
                    used.add(k + 1)
        parts.append((f"block {k}: {titles[k]}", part))
    try:
        found = stack_rows(parts, options.axis, by_file=False)
    except Unreadable as cause:
        raise Unreadable(f"{cause} To read one block alone, say block={chosen[0]}.") from None
    if unused := [f"{k}: {title}" for k, title in enumerate(titles) if k not in used]:
        found.notes.append(f"blocks {listed(unused)}")
    return found.choose_columns(options)


def _rank(block: Block) -> int:
    """Spectra come before the raw signals, peak lists and variances that accompany them."""
    if _is_variance(block):
        return 3
    if re.search("FID|INTERFEROGRAM", block.get("DATATYPE", "").upper()):
        return 2
    return int(not block.keys() & {"XYDATA", "XYPOINTS", "PAGES"})


def _is_variance(block: Block) -> bool:
    return block.get("YUNITS", "").strip().upper() == "VARIANCE"


def _blocks(text: str) -> Iterator[Block]:
    """Split into blocks of labelled records; a compound file nests them."""
    open_blocks: list[Block] = []
    paging = False
    for record in re.split(r"(?m)^[ \t]*##", re.sub(r"\$\$.*", "", text))[1:]:
        label, _, content = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if not open_blocks or (label == "TITLE" and "TITLE" in open_blocks[-1] and not paging):
            open_blocks.append({})
        block = open_blocks[-1]
        if label == "PAGE" or (label == "DATATABLE" and not paging):
            block.setdefault("PAGES", []).append({})
        paging = label in ("PAGE", "DATATABLE") or (paging and not label.startswith("END"))
        if label == "END":
            yield open_blocks.pop()
        else:
            (block["PAGES"][-1] if paging else block)[label] = content
    if any(block.keys() & {*_TABLES, "PAGES"} for block in open_blocks) or (
        open_blocks and "##END" not in text.upper()
    ):
        raise Unreadable("The file is cut short: its last spectrum has no ##END= line.")


def _contents(block: Block, title: str, options: ReadOptions) -> Contents:
    """A block's spectrum, or the spectra on its pages. Of NMR pages, the real parts."""
    if "PAGES" not in block:
        return _spectrum(block, title)
    pages = [page for page in block["PAGES"] if not re.search(r"I\.\.I", page["DATATABLE"][:40])]
    if len(pages) == 1:
        return _spectrum(_as_block(pages[0], block), title)
    names = ["".join(page["PAGE"].split()) for page in pages]
    parts = [
        (n, _spectrum(_as_block(page, block), n)) for n, page in zip(names, pages, strict=True)
    ]
    found = stack_rows(parts, options.axis, by_file=False)
    symbol = names[0].partition("=")[0]
    places = [_PLAIN.fullmatch(name.removeprefix(f"{symbol}=")) for name in names]
    if all(places):
        name, unit = (_entry(block, label, symbol).lower() for label in ("VARNAME", "UNITS"))
        found.add_label(name or symbol, [float(place[0]) for place in places if place], unit)
    return found


def _entry(block: Block, label: str, symbol: str) -> str:
    """An n-tuple record has an entry for each symbol."""
    symbols = [name.strip() for name in block.get("SYMBOL", "").split(",")]
    return dict(zip(symbols, block.get(label, "").split(","), strict=False)).get(symbol, "").strip()


def _as_block(page: Block, block: Block) -> Block:
    """Return a page with the records that a plain spectrum has."""
    form = page["DATATABLE"].partition("\n")[0].replace(" ", "")
    symbols = re.match(r"\((\w+)\+\+\((\w+)\.\.", form) or re.match(r"\((\w)(\w)", form)
    if symbols is None:
        raise Unreadable(f'It has a ##DATA TABLE of the unknown form "{form[:40]}".')
    x, y = symbols.groups()
    wanted = {"NPOINTS": ("VARDIM", x), "FIRSTX": ("FIRST", x), "LASTX": ("LAST", x)}
    wanted |= {"XFACTOR": ("FACTOR", x), "YFACTOR": ("FACTOR", y)}
    wanted |= {"XUNITS": ("UNITS", x), "YUNITS": ("UNITS", y)}
    entries = {key: _entry(block | page, *at) or _entry(block, *at) for key, at in wanted.items()}
    table = {"PEAKTABLE" if "PEAKS" in form.upper() else "XYDATA": page["DATATABLE"]}
    return block | {key: entry for key, entry in entries.items() if entry} | page | table


def _setting(block: Block, label: str, default: float | None = None) -> float:
    if text := block.get(label, "").strip():
        return float(text.replace(",", "."))
    if default is None:
        raise Unreadable(f"Its spectrum has no ##{label}= line.")
    return default


def _spectrum(block: Block, title: str) -> Contents:
    table = next(label for label in _TABLES if label in block)
    form, _, data = block[table].partition("\n")
    if "++" in form:
        count = int(_setting(block, "NPOINTS"))
        check_cells(count)
        y, (place, abscissa) = _ordinates(data, count)
        x = np.linspace(_setting(block, "FIRSTX"), _setting(block, "LASTX"), len(y))
        # Some programs count one point too many. The x of the last line shows that none is lost.
        if len(y) == count - 1 and place > len(y) / 2:
            off = abs(abscissa * _setting(block, "XFACTOR", 1) - x[min(place, len(y) - 1)])
            count -= off < abs(x[1] - x[0]) / 10
    else:
        columns = re.sub(r"[^A-Z]|M", "", form.upper().partition("..")[0].partition(")")[0])
        numbers = np.array([token.replace("?", "nan") for token in _PLAIN.findall(data)], float)
        x, y = numbers.reshape(-1, len(columns) or 2).T[:2]
        x, count = x * _setting(block, "XFACTOR", 1), int(_setting(block, "NPOINTS", len(x)))
    if len(y) != count or not count:
        raise Unreadable(f"It promises {count} points (##NPOINTS), but holds {len(y)}.")
    x_unit, y_unit = (block.get(label, "").strip().lower() for label in ("XUNITS", "YUNITS"))
    if x_unit == "hz" and (shifts := _chemical_shifts(block, x)) is not None:
        x, x_unit = shifts, "ppm"
    found = spectra(y * _setting(block, "YFACTOR", 1), x, x_unit, y_unit, [title])
    found.peaks = table == "PEAKTABLE" and (x_unit == "m/z" or not evenly_spaced(x))
    return found


def _chemical_shifts(block: Block, hertz: Array) -> Array | None:
    """Return an NMR axis in ppm, if the file gives the spectrometer's frequency."""
    stated = _PLAIN.search(block.get("$SF") or block.get(".OBSERVEFREQUENCY", ""))
    if not stated or stated[0] == "?" or not (frequency := float(stated[0])):
        return None
    reference = re.search(
        rf",\s*(\d+)[.0]*\s*,\s*({_PLAIN.pattern})\W*$", block.get(".SHIFTREFERENCE", "")
    )
    point, shift = (int(reference[1]), float(reference[2])) if reference else (0, 0.0)
    if "$OFFSET" in block and not point:  # Bruker's shift of the first point
        point, shift = 1, _setting(block, "$OFFSET")
    if not point and not shift:  # the axis itself begins at the reference
        return hertz / frequency
    return shift + (hertz - hertz[np.clip(point, 1, len(hertz)) - 1]) / frequency


def _ordinates(data: str, count: int) -> tuple[Array, tuple[int, float]]:
    """Decode lines of one x and many y. After a difference, the next line repeats the last y.

    Returns the y values, and the position and the x with which the last line begins.
    """
    compressed = re.search(r"[@%A-DF-Za-df-s]", data)
    # E5 is an exponent after a decimal point, and otherwise the squeezed value 55.
    exponents = re.search(r"\.\d*[eE]\d+\s+[+-]?\d*\.\d*[eE]", data)
    pattern = _COMPRESSED_TOKEN if compressed else _PLAIN if exponents else _TOKEN
    values: list[float] = []
    step, start, abscissa = None, 0, ""
    for line in filter(str.strip, data.split("\n")):
        expected = values.pop() if step is not None else None
        start, step = len(values), None
        abscissa, *tokens = pattern.findall(line) or [""]
        for token in tokens:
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
    return np.array(values), (start, float(abscissa) if re.match(_NUMBER, abscissa) else np.nan)
