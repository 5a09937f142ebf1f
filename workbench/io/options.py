"""The keywords of ``read`` that settle what a file leaves open."""

import math
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

Texts = tuple[str, ...]


def _keyword(metavar: str | None, help: str, default: Any = None, **flag: Any) -> Any:
    """A keyword of ``read``, with what argparse needs to offer it as a flag."""
    return field(default=default, metadata={"metavar": metavar, "help": help, **flag})


@dataclass(frozen=True)
class ReadOptions:
    """See `workbench.read` for each field."""

    sd: Any = _keyword("FILE", "the uncertainties: a second file, or a sheet of the first")
    labels: Texts = _keyword("COLUMN", "numeric columns that are not measured", (), nargs="+")
    features: Texts | None = _keyword("COLUMN", "the measured columns", nargs="+")
    samples: str = _keyword(None, "where the samples lie", "auto", choices=["rows", "columns"])
    coverage: float | None = _keyword("K", "the errors are K standard deviations", type=float)
    sheet: str | int | None = _keyword("NAME", "the sheet of a workbook")
    variable: str | None = _keyword("NAME", "the array of a MATLAB or NetCDF file")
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

    def __post_init__(self) -> None:
        if isinstance(self.sd, int | float) or hasattr(self.sd, "__array__"):
            raise ValueError(
                "sd names a file, a sheet or a variable. For numbers use wb.with_errors(ds, sd)."
            )
        if self.samples not in ("auto", "rows", "columns"):
            raise ValueError(f'samples must be "auto", "rows" or "columns", not {self.samples!r}.')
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
