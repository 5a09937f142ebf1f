"""What a run of numbers looks like: an axis, or a count of rows."""

import numpy as np

from workbench.data.arrays import Array


def monotonic(numbers: Array, *, strictly: bool = True) -> bool:
    steps = np.diff(numbers)
    if not len(steps) or numbers[0] == numbers[-1]:
        return False
    steps = steps * np.sign(numbers[-1] - numbers[0])
    return bool((steps > 0).all() if strictly else (steps >= 0).all())


def evenly_spaced(numbers: Array) -> bool:
    steps = np.abs(np.diff(numbers))
    return len(steps) > 1 and monotonic(numbers) and bool(np.ptp(steps) < 0.03 * steps.mean())


def is_counter(numbers: Array) -> bool:
    """Whether a column only counts the rows, from 0 or 1."""
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def has_fractions(numbers: Array) -> bool:
    return bool((numbers > np.floor(numbers)).any())


def whole_if_possible(numbers: Array) -> Array:
    whole = (numbers == np.round(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if whole else numbers
