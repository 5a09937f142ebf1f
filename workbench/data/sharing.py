"""Large arrays are read-only, so that datasets and records share them instead of copying them.

Small ones stay the user's to edit: copying them costs nothing that anyone would notice.
"""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from workbench.data.arrays import Array

SHARED_CELLS = 500_000

# The flag alone proves nothing: a read-only view of a user's array changes with that array.
_frozen: WeakValueDictionary[int, Array] = WeakValueDictionary()


def _owner(array: Array) -> Any:
    return array if array.base is None else array.base


def is_shared(array: Array) -> bool:
    """Say whether this is a large array of ours, or a large part of one, which cannot change."""
    return array.size > SHARED_CELLS and _frozen.get(id(_owner(array))) is _owner(array)


def handed_over(array: Array) -> Array:
    """Return an array that nothing else holds as users get it: read-only if it is large."""
    if array.size <= SHARED_CELLS or is_shared(array):
        return array
    if not isinstance(_owner(array), np.ndarray) or _owner(array).nbytes > array.nbytes:
        array = array.copy()
    owner = _frozen[id(_owner(array))] = _owner(array)
    array.flags.writeable = owner.flags.writeable = False
    return array.view()  # whose flag cannot be set back


def detached(array: Array) -> Array:
    """Return these numbers, in C order, where no change to ``array`` can reach them."""
    return array if is_shared(array) and array.flags.c_contiguous else handed_over(array.copy())


def are_identical(one: Array, other: Array) -> bool:
    """Say whether two arrays are the same memory, seen in the same way."""
    return bool(one.__array_interface__ == other.__array_interface__)
