"""A check number for each cell, which tells selection from corruption.

xarray arithmetic and averaging treat ``value_sd`` like any other variable, and so get it wrong
without a word. A cell's seal moves with it through every valid operation. Its upper 16 bits hash
the value, the sd and the fit; its lower 16 bits say which cell of which table it was.
"""

import zlib
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from workbench.data.arrays import Array, blocks
from workbench.data.sharing import Deferred, are_identical, is_shared
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Shared

_VALUE_MIX, _SD_MIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_FITTED = 256  # the upper half of a key is below this only for raw data


class Finding(Enum):
    """What has happened to a dataset since it was sealed."""

    INTACT = auto()
    MOVED = auto()  # every cell is whole, but not where its labels say: joined or relabelled
    JOINED_ERRORS = auto()  # raw tables whose error structures differ
    JOINED_FITS = auto()
    EDITED = auto()


def cell_hashes(values: Array, sd: Array | None) -> Array:
    hashes = np.empty(values.shape, np.uint32)
    for rows in blocks(len(values), values.shape[1], 2**15):
        mixed = values[rows].view(np.uint64) * _VALUE_MIX
        if sd is not None:
            mixed += sd[rows].view(np.uint64) * _SD_MIX
        mixed >>= np.uint64(32)
        hashes[rows] = mixed
        hashes[rows] &= np.uint32(0xFFFF0000)
    return hashes


def margin_sums(values: Array, sd: Array | None) -> Array:
    """Return a checksum of each row and then each column, which ``value_sd`` carries."""
    across, down = np.empty(len(values)), np.zeros(values.shape[1], np.uint64)
    for rows in blocks(*values.shape):
        hashes = cell_hashes(values[rows], None if sd is None else sd[rows])
        across[rows] = hashes.sum(axis=1)
        down += hashes.sum(axis=0, dtype=np.uint64)
    return np.r_[across, down]


def _sealed(values: Array, sd: Array | None, key: int, samples: Array, features: Array) -> Array:
    hashes = cell_hashes(values, sd)
    for places in _places(key, samples, features):
        hashes ^= places
    return hashes


def _places(key: int, samples: Array, features: Array) -> tuple[Array, Array]:
    down, across = samples * 40503 % 65536 ^ key, features * 28411 % 65536
    return down.astype(np.uint32)[:, None], across.astype(np.uint32)


@dataclass(eq=False, repr=False)
class _OfShared(Deferred):
    """The seal of cells that cannot change. Until they are selected or replaced, none is needed."""

    values: Array
    sd: Array | None
    key: int
    dtype = np.dtype(np.uint32)

    def __post_init__(self) -> None:
        self.shape = self.values.shape

    def __getitem__(self, index: Any) -> Any:
        values = self.values[index]
        rows = (-1, values.shape[-1] if values.ndim and values.size else 1)
        sd = None if self.sd is None else np.reshape(self.sd[index], rows)
        seal = cell_hashes(np.reshape(values, rows), sd).reshape(values.shape)
        for places in _places(self.key, *map(np.arange, self.shape)):
            seal ^= np.broadcast_to(places, self.shape)[index]
        return seal

    def is_of(self, values: Array, sd: Array | None, key: int) -> bool:
        same_sd = sd is self.sd if sd is None or self.sd is None else are_identical(sd, self.sd)
        return key == self.key and same_sd and are_identical(values, self.values)


def make(
    values: Array, sd: Array | None, errors: Errors | None, calls: list[str]
) -> tuple[Any, int]:
    """Return the seal and its key, for a table that came out of ``calls``."""
    # Some rows are enough to tell one table, or one fit, from another.
    content, rows = len(values), slice(None, None, 1 + values.size // 2**17)
    for cells in (values,) if sd is None else (values, sd):
        content = zlib.crc32(cells[rows].view(np.uint64).sum(axis=1), content)
        content = zlib.crc32(cells[0], content)  # the sums miss an even number of changed signs
    if calls:
        fit = _FITTED + zlib.crc32(repr(calls).encode(), content) % (65536 - _FITTED)
    elif errors is None or errors.independent:
        fit = 0
    else:
        first = errors.root[0]
        shared = first.matrix.tobytes() if isinstance(first, Shared) and not first.sparse else b""
        fit = 1 + zlib.crc32(shared) % (_FITTED - 1)
    key = fit << 16 | content % 65536
    if is_shared(values):
        return _OfShared(values, sd, key), key
    return _sealed(values, sd, key, *map(np.arange, values.shape)), key


def examine(
    seal: Any, values: Array, sd: Array | None, key: int, samples: Array, features: Array
) -> tuple[Finding, Array | None]:
    """Return what happened to the cells, and which ones were masked since, if any.

    ``samples`` and ``features`` are the positions that the labels had at sealing.
    """
    in_place = all(np.array_equal(axis, np.arange(len(axis))) for axis in (samples, features))
    if in_place and isinstance(seal, _OfShared) and seal.is_of(values, sd, key):
        return Finding.INTACT, None
    seal, expected = np.asarray(seal), _sealed(values, sd, key, samples, features)
    if np.array_equal(seal, expected):
        return Finding.INTACT, None
    present = ~np.isnan(values)
    whole = (seal >= 0) & (seal < 2**32)
    difference = np.where(whole, seal, 0).astype(np.uint32) ^ expected
    if (present & ~(whole & (seal == np.floor(seal)))).any():
        return Finding.EDITED, None
    if not difference[present].any():
        return Finding.INTACT, ~present & (difference != 0)
    fits = (difference ^ np.uint32(key)) >> 16
    own = fits[present] == key >> 16
    if own.all():
        return Finding.MOVED, None
    row_fits = fits.max(axis=1, where=present, initial=0, keepdims=True)
    if (fits == row_fits)[present].all() and values.shape[1] > 1 and own.any():
        return Finding.JOINED_FITS if row_fits.max() >= _FITTED else Finding.JOINED_ERRORS, None
    return Finding.EDITED, None


def holds_without_key(seal: Array, values: Array, sd: Array) -> bool:
    """Say whether the cells are whole and of one fit, where the record with the key is lost."""
    present = ~np.isnan(values)
    numbers = seal[present]
    if not ((numbers >= 0) & (numbers < 2**32) & (numbers == np.floor(numbers))).all():
        return False
    return len(np.unique((numbers.astype(np.uint32) ^ cell_hashes(values, sd)[present]) >> 16)) < 2
