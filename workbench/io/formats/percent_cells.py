"""The cells that a workbook shows as percentages. calamine reads no number formats."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import product
from xml.etree import ElementTree

Place = tuple[int, int]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def percent_cells(data: bytes, sheet: str) -> Iterator[Place]:
    """Yield their rows and columns, counted from 0."""
    if not data.startswith(b"PK"):
        yield from _in_xls(data, sheet)
    elif (content := zipfile.Path(io.BytesIO(data), "content.xml")).exists():
        yield from _in_ods(content.read_bytes(), sheet)
    elif (styles := zipfile.Path(io.BytesIO(data), "xl/styles.xml")).exists():
        used = rb'(?s)formatCode="[^"]*%|<cellXfs.*numFmtId="(9|10)".*</cellXfs>'
        if re.search(used, styles.read_bytes()):  # openpyxl is slow, so only then
            yield from _in_xlsx(data, sheet)


def _scales(number_format: str) -> bool:
    """A % that is quoted, escaped, or only pads (``_%``, ``*%``) multiplies nothing by 100."""
    return "%" in number_format and "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", number_format)


def _in_xlsx(data: bytes, name: str) -> list[Place]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of what it cannot keep
        sheet = load_workbook(io.BytesIO(data), read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        return [
            (cell.row - 1, cell.column - 1)
            for row in sheet.iter_rows()
            for cell in row
            if cell.value is not None and _scales(cell.number_format)
        ]


def _in_xls(data: bytes, name: str) -> Iterator[Place]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO()
    )
    formats = {key for key, found in book.format_map.items() if _scales(found.format_str or "")}
    if styles := {k for k, style in enumerate(book.xf_list) if style.format_key in formats}:
        sheet = book.sheet_by_name(name)
        for place in product(range(sheet.nrows), range(sheet.ncols)):
            if sheet.cell_type(*place) == xlrd.XL_CELL_NUMBER:
                yield from [place] * (sheet.cell_xf_index(*place) in styles)


def _in_ods(content: bytes, name: str) -> Iterator[Place]:
    if b'"percentage"' not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table, top = next(table for table in tables if table.get(f"{_TABLE}name") == name), 0
    for row in table.iter(f"{_TABLE}table-row"):
        rows, left = range(top, top := top + int(row.get(f"{_TABLE}number-rows-repeated", 1))), 0
        for cell in row:
            repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if cell.get(f"{_OFFICE}value-type") == "percentage":
                yield from product(rows, range(left, left + repeats))
            left += repeats
