"""The keywords of ``read`` that settle what a file leaves open."""

import math
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from workbench.data.spectral_axis import checked_axis
from workbench.io.source import Unreadable, listed

Texts = tuple[str, ...]
Axis = str | float | tuple[float, ...] | None

_LAYOUTS = ["rows", "columns", "stacked", "eem"]
_SHARED_AXES = ("common", "first")


def _keyword(metavar: str | None, help: str, default: Any = None, **flag: Any) -> Any:
    """A keyword of ``read``, with what argparse needs to offer it as a flag."""
    return field(default=default, metadata={"metavar": metavar, "help": help, **flag})


@dataclass(frozen=True)
class ReadOptions:
    """See `workbench.read` for each field."""

    sd: Any = _keyword("FILE", "the uncertainties: a second file, or a sheet of the first")
    labels: Texts = _keyword("COLUMN", "numeric columns that are not measured", (), nargs="+")
    features: Texts | None = _keyword("COLUMN", "the measured columns", nargs="+")
    samples: str = _keyword(None, "where the samples lie", "auto", choices=_LAYOUTS)
    coverage: float | None = _keyword("K", "the errors are K standard deviations", type=float)
    sheet: str | int | None = _keyword("NAME", "the sheet of a workbook")
    variable: str | None = _keyword("NAME", "the array of a MATLAB, NetCDF or R file")
    block: str | int | None = _keyword("NAME", "the block of a JCAMP-DX or OPUS file")
    axis: Axis = _keyword("AXIS", 'one axis for all spectra: "common", "first" or a spacing')
    header_line: int | None = _keyword("N", "the line with the names; 0 for none", type=int)
    separator: str | None = _keyword("CHAR", "the character between cells")
    decimal: str | None = _keyword("CHAR", "the decimal mark")
    missing: Texts = _keyword("MARK", "further marks for a missing cell", (), nargs="+")
    encoding: str | None = _keyword("NAME", "an unusual text encoding")
    for_errors: bool = False  # a second table, all of whose numbers are uncertainties

    @property
    def sd_part(self) -> str | None:
        """The sheet or variable that ``sd`` names: any text that is no file's path."""
        named = isinstance(self.sd, str) and not Path(self.sd).expanduser().is_file()
        return self.sd if named else None

    def of_errors(self) -> "ReadOptions":
        """The options for a table of errors, whose columns are matched to the features."""
        return replace(self, sd=None, labels=(), features=None, coverage=None, for_errors=True)

    def chosen_block(self, names: list[str]) -> int:
        """The position of the block that ``block`` names or counts."""
        wanted = str(self.block).strip().casefold()
        titles = [name.casefold() for name in names]
        if isinstance(self.block, str) and wanted in titles:
            return titles.index(wanted)
        if wanted.isdecimal() and int(wanted) < len(names):
            return int(wanted)
        raise Unreadable(
            f"There is no block {self.block!r}. It has {listed(names)}, which count from 0."
        )

    def __post_init__(self) -> None:
        if isinstance(self.sd, int | float) or hasattr(self.sd, "__array__"):
            raise ValueError(
                "sd names a file, a sheet or a variable. For numbers use wb.with_errors(ds, sd)."
            )
        if self.samples not in ("auto", *_LAYOUTS):
            raise ValueError(
                f'samples must be "auto", "rows" or "columns" (or "stacked" or "eem"), '
                f"not {self.samples!r}."
            )
        if not (self.axis is None or (isinstance(self.axis, str) and self.axis in _SHARED_AXES)):
            try:
                axis = checked_axis(self.axis)
            except ValueError as error:
                raise ValueError(f'{error} It may also be "common" or "first".') from None
            object.__setattr__(self, "axis", tuple(axis) if isinstance(axis, np.ndarray) else axis)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}.")
        if self.coverage is not None and not (
            isinstance(self.coverage, Real) and 0 < self.coverage < math.inf
        ):
            raise ValueError(
                "coverage is the number of standard deviations that the stated errors stand "
                f"for, such as 2, not {self.coverage!r}."
            )
        if self.header_line is not None and not (
            isinstance(self.header_line, Integral) and self.header_line >= 0
        ):
            raise ValueError(
                "header_line is the line of the column names, counted from 1, or 0 if there is "
                f"none; not {self.header_line!r}."
            )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise ValueError(
                    f'There is no encoding {self.encoding!r}. Try "utf-8", "cp1250" or "shift_jis".'
                ) from None


KEYWORDS = {option.name: option for option in fields(ReadOptions) if option.metadata}
