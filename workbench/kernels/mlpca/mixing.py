"""Anderson's mixing, which hastens an iteration that creeps towards a fixed point."""

import numpy as np

from workbench.kernels.arrays import Vector

MEMORY = 8


class Mixer:
    """Remembers the last few steps, and aims for the point where they say the change is 0."""

    def __init__(self, size: int) -> None:
        self._moves, self._turns = np.zeros((2, MEMORY, size))
        self._end, self._change = np.zeros((2, size))
        self._count = 0

    def onward(self, point: Vector, change: Vector) -> Vector:
        """Return the point to try next, where the plain iteration would add ``change``."""
        end = point + change
        if self._count:
            slot = (self._count - 1) % MEMORY
            self._moves[slot], self._turns[slot] = end - self._end, change - self._change
        moves, turns = self._moves[: self._count], self._turns[: self._count]
        self._end, self._change, self._count = end, change, self._count + 1
        step = change - np.linalg.lstsq(turns @ turns.T, turns @ change, rcond=1e-12)[0] @ moves
        if step @ change > 0:
            return point + step
        # A step backwards aims for a fixed point that the plain iteration is running away from.
        self._count = 1
        return end
