"""Array types, and blocks of rows that keep working arrays small."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Positions: TypeAlias = Array | slice
ALL = slice(None)

BLOCK_CELLS = 2**19


def blocks(rows: int, cells_per_row: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Split the rows into runs whose working arrays stay small."""
    length = max(1, cells // max(1, cells_per_row))
    return (slice(start, start + length) for start in range(0, rows, length))
