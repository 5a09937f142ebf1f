"""The keywords of ``read`` that settle what a file leaves open."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real

from workbench.io.table import cells


@dataclass(frozen=True)
class Options:
    """See `workbench.read` for each field."""

    labels: tuple[str, ...] = ()
    features: tuple[str, ...] | None = None
    samples: str = "auto"
    coverage: float | None = None
    sheet: str | int | None = None
    variable: str | None = None
    header_line: int | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    for_errors: bool = False  # a second table, all of whose numbers are uncertainties

    @property
    def missing_numbers(self) -> list[float]:
        """The user's numeric marks for a missing cell, such as -999."""
        return [cells.number(mark, ".") for mark in self.missing]

    def of_errors(self) -> "Options":
        """The options for a table of errors, whose columns are matched to the features."""
        return replace(self, labels=(), features=None, coverage=None, for_errors=True)

    def __post_init__(self) -> None:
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
