"""Text files of instruments and programs whose layout is known from their signature.

Each blanks the lines that are no part of the table, so that messages keep their line numbers, and
tells the general reader what it would otherwise have to guess.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.io.contents import Contents
from workbench.io.formats import delimited
from workbench.io.options import ReadOptions
from workbench.io.source import Source, Unreadable, as_text
from workbench.io.stacking import stack_rows
from workbench.io.table import cells
from workbench.io.table.axes import monotonic
from workbench.io.table.eem import as_eem, is_optical_axis

SETTING = r"#(?:[^=,;\t()\r\n]|\([^=()\r\n]*\))++="  # but not a header such as "#Fe (k=2)"
_NUMBER = r"[+-]?[\d.][\d.,]*(?:[eE][+-]?\d+)?"
_POINT = re.compile(rf"\s*({_NUMBER})(?:\s*[;\t]\s*|, *| +){_NUMBER}\s*")


def _table(lines: list[str], options: ReadOptions, **known: Any) -> Contents:
    """Read the lines with what is known of them, unless the user has said otherwise."""
    unsaid = {key: item for key, item in known.items() if getattr(options, key) in (None, "auto")}
    return delimited.read(Source("", "\n".join(lines).encode()), replace(options, **unsaid))


def _lines(source: Source) -> list[str]:
    return as_text(source.data).split("\n")


def _settings(lines: list[str]) -> dict[str, str]:
    pairs = (line.lstrip("#").partition("=") for line in lines if "=" in line)
    return {key.strip(): value.strip() for key, _, value in pairs}


def read_after_settings(source: Source, options: ReadOptions) -> Contents:
    """``#key=value`` lines, then a spectrum, a series or a map (Horiba LabSpec, RRUFF)."""
    if options.header_line:
        return delimited.read(source, options)
    lines = _lines(source)
    hashed = [k for k, line in enumerate(lines) if re.match(SETTING, line)]
    about = _settings([lines[k] for k in hashed])
    for k in hashed:
        lines[k] = ""
    body = [k for k, line in enumerate(lines) if line.strip() and line[0] != "#"]
    points = [_POINT.fullmatch(lines[k]) for k in body[:50]]
    known: dict[str, Any] = {}
    if all(points) and monotonic(np.array([cells.number(p[1], ".") for p in points if p])):
        known = {"samples": "columns"}
    elif body and (corner := re.match(rf"(\t+){_NUMBER}\t", lines[body[0]])):
        # The axis, over rows that begin with a time or with the position in a map.
        count = len(corner[1])
        names = [f"position {k + 1}" for k in range(count)]
        names = [about.get("AxisType[2]", "position").lower()] if count == 1 else names
        lines[body[0]] = "\t".join([*names, lines[body[0]][count:]])
        options = replace(options, labels=(*options.labels, *names))
        known = {"samples": "rows", "header_line": body[0] + 1}
    found = _table(lines, options, **known)
    found.notes.insert(0, f"{len(hashed)} lines of settings")
    return found.with_units(about.get("AxisUnit[1]", ""), about.get("AxisUnit[0]", ""))


def read_perkin_elmer(source: Source, options: ReadOptions) -> Contents:
    """Settings, the units under ``#GR``, and the points under ``#DATA``."""
    lines = [line.strip() for line in _lines(source)]
    units, start = lines.index("#GR") + 1, lines.index("#DATA") + 1
    found = _table([""] * start + lines[start:], options, samples="columns", header_line=0)
    found.notes.insert(0, f"lines 1–{start}")
    return found.with_units(*lines[units : units + 2])


def read_renishaw(source: Source, options: ReadOptions) -> Contents:
    """A spectrum, or a long list of them. The header has more tabs than the lines under it."""
    header, *lines = _lines(source)
    layout = "columns" if len(names := header.split()) == 2 else "stacked"
    return _table(["\t".join(names), *lines], options, samples=layout, header_line=1)


def read_blocks(source: Source, options: ReadOptions) -> Contents:
    """For each spectrum a ``[SpectrumHeader]`` and its ``[SpectrumData]`` (WITec)."""
    parts, settings = [], []
    for k, block in enumerate(as_text(source.data).split("[SpectrumHeader]")[1:]):
        head, _, data = block.partition("[SpectrumData]")
        settings.append(about := _settings(head.split("\n")))
        title = about.get("Title", f"spectrum {k + 1}")
        points = [line for line in data.partition("\n[")[0].split("\n") if _POINT.fullmatch(line)]
        if str(len(points)) != (size := about.get("SpectrumSize", str(len(points)))):
            raise Unreadable(f'"{title}" promises {size} points, but holds {len(points)}.')
        part = _table(points, options, samples="columns", header_line=0)
        part.samples, part.named = np.array([title]), True
        parts.append((title, part.with_units(about.get("XDataKind", ""), "")))
    found = stack_rows(parts, options.axis, by_file=False)
    for key in settings[0]:  # what changes from spectrum to spectrum, such as a position
        numbers = np.array([cells.number(about.get(key, ""), ".") for about in settings])
        if key != "Title" and np.ptp(numbers) > 0:
            found.add_label(key, numbers)
    return found


def read_cary(source: Source, options: ReadOptions) -> Contents:
    """Each scan's name over its own axis and values, and after an empty line the method."""
    lines = _lines(source)
    names, header = lines[0].split(",")[:-1:2], lines[1].split(",")
    if options.header_line is not None or header[::2] != [*[header[0]] * len(names), ""]:
        return delimited.read(source, options)
    quantity = header[1]
    header[1 : 2 * len(names) : 2] = names
    end = next((k for k, line in enumerate(lines) if not line.strip(", ")), len(lines))
    table = ["", ",".join(header), *lines[2:end]]
    found = _table(table, options, samples="columns", header_line=2, separator=",", decimal=".")
    found.value_attrs.setdefault("long_name", quantity)
    found.notes += [f"the lines from {end + 1}"] if any(map(str.strip, lines[end:])) else []
    scans = [re.search(r"_(E[XM])_(\d+\.?\d*)$", name) for name in names]
    held = np.array([float(scan[2]) for scan in scans if scan])
    if options.samples == "auto" and len(held) == len(found.values) and is_optical_axis(held):
        return as_eem(found, held, excitation_in_rows=bool(scans[0] and scans[0][1] == "EX"))
    return found


def read_aqualog(source: Source, options: ReadOptions) -> Contents:
    """The excitation wavelengths, lines of units and remarks, and a row for each emission."""
    lines = _lines(source)
    start = next((k for k, line in enumerate(lines) if k and re.match(r"\d", line)), 1)
    lines[1:start] = [""] * (start - 1)
    found = _table(lines, options, samples="columns", header_line=1)
    found.notes.append(f"lines 2–{start}")
    held = np.array([cells.number(name, ".") for name in lines[0].strip().split("\t")[1:]])
    if options.samples == "auto" and is_optical_axis(held):
        return as_eem(found, held, excitation_in_rows=True)
    return found


def read_orange(source: Source, options: ReadOptions) -> Contents:
    """Orange and Quasar give each column's type and role under its name."""
    lines = _lines(source)
    separator = "\t" if "\t" in lines[1] else ","
    names, types, roles = (next(delimited.row_reader([line], separator)) for line in lines[:3])
    roles += [""] * len(names)
    labels = [
        name
        for name, kind, role in zip(names, types, roles, strict=False)
        if role or kind not in ("c", "continuous")
    ]
    lines[1:3] = "", ""
    options = replace(options, labels=(*options.labels, *labels))
    return _table(lines, options, samples="rows", header_line=1, separator=separator)
