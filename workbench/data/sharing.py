"""Large arrays are read-only, so that datasets and records share them instead of copying them.

Small ones stay the user's to edit: copying them costs nothing that anyone would notice.
"""

import math
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from workbench.data.arrays import Array

SHARED_CELLS = 500_000

# The flag alone proves nothing: a read-only view of a user's array changes with that array.
_frozen: WeakValueDictionary[int, Array] = WeakValueDictionary()
_complete: WeakValueDictionary[int, Array] = WeakValueDictionary()  # those known to have no NaN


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


def has_gaps(array: Array) -> bool:
    """Say whether any cell is NaN. A shared array is searched only once."""
    if is_shared(array) and id(_owner(array)) in _complete:
        return False
    found = bool(np.isnan(array.sum()))
    is_whole = is_shared(array) and array.flags.c_contiguous and array.size == _owner(array).size
    if is_whole and not found:
        _complete[id(_owner(array))] = _owner(array)
    return found


def are_identical(one: Array, other: Array) -> bool:
    """Say whether two arrays are the same memory, seen in the same way."""
    return bool(one.__array_interface__ == other.__array_interface__)


class Deferred(NDArrayOperatorsMixin):
    """An array whose cells are worked out when they are read. xarray takes it as it is."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError

    @property
    def _array(self) -> Array:
        return handed_over(self[...])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __repr__(self) -> str:
        return "..."

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self._array, name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray, (np.asarray(self),)  # pickles and deep copies are plain arrays

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self.__array_function__(getattr(ufunc, method), (), inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return function(*_plain(arguments), **{key: _plain(o) for key, o in options.items()})


def _plain(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return type(argument)(map(_plain, argument))
    return np.asarray(argument) if isinstance(argument, Deferred) else argument
