"""Checks on arguments, and messages in the user's own labels."""

import math
import numbers
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from workbench.data.arrays import Array
from workbench.data.labels import sample_names
from workbench.data.repeats import listener
from workbench.data.table import Table

# The running step's warnings. warnings.catch_warnings would mix up the threads of an app.
_recorded: ContextVar[list[str] | None] = ContextVar("recorded", default=None)


class ConvergenceWarning(UserWarning):
    """An iterative fit stopped before it settled.

    See Also
    --------
    mlpca, projection_pursuit, ica, factor_analysis : Each result says whether it ``converged``.

    Examples
    --------
    >>> import workbench as wb
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", wb.ConvergenceWarning)  # stop at a fit that fails
    ...     view = wb.ica(wb.examples.load("coffee"), 2)
    """


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """Yield a list that receives each warning of the block."""
    token = _recorded.set(recorded := list[str]())
    try:
        yield recorded
    finally:
        _recorded.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn the user, and keep the warning in the running step's record."""
    if (recorded := _recorded.get()) is not None:
        recorded.append(message)
    if listener.get() is None:  # an app shows the record's warnings itself
        warnings.warn(message, category, stacklevel=2)


def one_of(name: str, value: Any, choices: Iterable[Any]) -> Any:
    """Return ``value`` if it is among the choices, and list them if not."""
    choices = list(choices)
    if not any(np.isscalar(value) == np.isscalar(choice) and value == choice for choice in choices):
        listed = ", ".join(f'"{c}"' if isinstance(c, str) else repr(c) for c in choices)
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.")
    return value


def whole_number(name: str, value: Any, *, least: int = 1, most: float = math.inf) -> int:
    """Return ``value`` as an int, if it is a whole number from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} may be at most {most:,}, not {value:,}.")
    return int(value)


def within_rank(name: str, wanted: int, rank: int) -> None:
    """Refuse more components than the data has."""
    if rank < 1:
        raise ValueError("The samples do not differ, so there are no components to find.")
    if wanted > rank:
        raise ValueError(
            f"{name}={wanted} is more than this data allows: the largest possible is {rank}."
        )


def quoted(labels: Sequence[Any] | Any, most: int = 5) -> str:
    """Return the first few labels in quotes: ``"a", "b" and 7 more``."""
    shown = ", ".join(f'"{label}"' for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def name_samples(table: Table, which: Array) -> str:
    """Name the samples in a mask (n,): ``2 samples ("a", "b")``."""
    names = sample_names(table.labels, which)
    return (
        f"sample {quoted(names)}"
        if len(names) == 1
        else f"{len(names):,} samples ({quoted(names)})"
    )


def name_cells(table: Table, which: Array) -> str:
    """Name the cells in a mask (n, p): ``5 cells of "SiO2" (first: sample "22")``."""
    count, columns = int(which.sum()), np.flatnonzero(which.any(axis=0))
    [sample] = sample_names(table.labels, [np.argmax(which[:, columns[0]])])
    cells, first = ("1 cell", "") if count == 1 else (f"{count:,} cells", "first: ")
    return f'{cells} of {quoted(table.features[columns])} ({first}sample "{sample}")'


def require_errors(table: Table, call: str) -> None:
    """Refuse a dataset whose uncertainty is unknown."""
    if table.errors is None:
        raise ValueError(
            f"{call} needs uncertainties, and this dataset has none. Give them with "
            "wb.read(..., sd=...), wb.with_errors(ds, ...) or wb.errors_from_replicates(ds, by)."
        )
