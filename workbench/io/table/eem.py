"""Excitation–emission matrices."""

import re
from dataclasses import replace

import numpy as np

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable
from workbench.io.table import vocabulary
from workbench.io.table.axes import monotonic, whole_if_possible
from workbench.io.table.bounds import FileTable
from workbench.io.table.columns import table_contents

_OPTICAL = 170, 1700  # nm


def is_optical_axis(numbers: Array) -> bool:
    if len(numbers) < 3 or not monotonic(numbers):
        return False
    return bool(_OPTICAL[0] <= numbers.min() and numbers.max() <= _OPTICAL[1])


def is_eem(table: FileTable) -> bool:
    """Wavelengths along both edges, and a word on fluorescence or nothing in the corner."""
    corner = table.names[0]
    if not is_optical_axis(table.numbers[1:]) or not is_optical_axis(table.body.number[:, 0]):
        return False
    if vocabulary.FLUORESCENCE.search(f"{table.title} {vocabulary.plain(corner)}"):
        return not vocabulary.names_label(corner)
    return not corner and bool(np.ptp(table.body.number[:, 0]) >= 50)


def eem_contents(table: FileTable, options: ReadOptions) -> Contents:
    """Return the matrix in a table that has wavelengths along both edges."""
    if np.isnan(table.numbers[1:]).any() or np.isnan(table.body.number[:, 0]).any():
        raise Unreadable('samples="eem" needs wavelengths in the header and in the first column.')
    contents = table_contents(replace(table, names=["sample", *table.names[1:]]), options)
    down, across = table.body.number[: len(contents.values), 0], np.asarray(contents.features)
    words = re.findall(r"\b(e[xm])(?:citation|ission)?\b", vocabulary.plain(table.names[0]).lower())
    # Emission lies at the longer wavelengths. The corner decides only between equal ranges.
    longer = (down.max() + down.min()) - (across.max() + across.min())
    turn = longer < 0 or (longer == 0 and words[:1] == ["ex"])
    return as_eem(contents, down, excitation_in_rows=turn)


def as_eem(contents: Contents, down: Array, *, excitation_in_rows: bool) -> Contents:
    """Return the contents with emission down the rows. ``down`` is each row's wavelength."""
    down, across = whole_if_possible(down), np.asarray(contents.features)
    if excitation_in_rows:
        down, across = across, down
        for name in ("values", "sd", "below"):
            if (cells := getattr(contents, name)) is not None:
                setattr(contents, name, cells.T)
        contents.labels, contents.feature_labels, contents.in_percent = {}, {}, None
    contents.samples, contents.features = down, across
    contents.sample_attrs = {"long_name": "emission", "units": "nm"}
    contents.feature_attrs = {"long_name": "excitation", "units": "nm"}
    return contents
