"""The one optimiser: preconditioned memoryless BFGS, all starts as a batch."""

from collections.abc import Callable

import numpy as np

from workbench.kernels.arrays import Mask, Stack, Vector
from workbench.kernels.pursuit.landscape import Landscape, orthonormal

LONGEST_STEP = 0.7  # about 35°
BAR_LAG = 0.85  # how slowly the height that a step must beat follows the descent
FASTEST_RATE = 1000.0
MAX_STEPS = 10_000
# The gradient norm that ends a descent: single precision finds basins, double their floors.
TOLERANCE = {np.dtype(np.float32): 3e-4, np.dtype(np.float64): 1e-8}


def descend(
    landscape: Landscape,
    frames: Stack,
    gammas: Vector,
    steps: int | None = None,
    report: Callable[[], None] = lambda: None,
) -> tuple[Stack, Vector, Mask]:
    """Take each frame (q, r, m) to a local optimum at its own γ, in the frames' precision.

    Returns the frames, their heights, and whether each converged within ``steps``. ``report`` is
    called at every step, and may raise to cancel.
    """
    steps = steps or MAX_STEPS
    frames, gammas = orthonormal(frames.copy()), gammas.astype(frames.dtype)
    ends, heights, converged = frames.copy(), np.empty_like(gammas), np.zeros(len(gammas), bool)
    tolerance, rounding = TOLERANCE[frames.dtype] ** 2, np.finfo(frames.dtype).eps
    # The ridge stiffens the weak axes when minimising; when maximising it is in the coordinates.
    # Slopes and moves are held in units that undo this.
    units = np.sqrt(landscape.shrinkage(gammas * (not landscape.maximise)))
    running = np.arange(len(gammas))

    height, slope = landscape(frames, gammas)
    slope *= units
    steepness = _inner(slope, slope)
    # ``fall`` is the slope down along the move, and ``bar`` the height that the move must beat.
    move, fall, bar, rate = -slope, steepness, height, np.ones_like(height)
    for step in range(steps + 1):
        report()
        # A start that can only creep is at a cliff, as where the re-centred index changes its root.
        length = np.sqrt(_inner(move, move))
        done = (steepness < tolerance) | (length < rounding)
        # Repacking costs as much as a step, so finished starts leave in groups.
        if step == steps or 6 * np.count_nonzero(done) >= len(done):
            leaving = done | (step == steps)
            slots = running[leaving]
            ends[..., slots], heights[slots] = frames.compress(leaving, -1), height[leaving]
            converged[slots] = steepness[leaving] < tolerance
            if leaving.all():
                break
            stay = np.flatnonzero(~leaving)
            frames, slope, move, units = (a.take(stay, -1) for a in (frames, slope, move, units))
            running, done = running[stay], done[stay]
            gammas, height, steepness, length, fall, bar, rate = (
                a[stay] for a in (gammas, height, steepness, length, fall, bar, rate)
            )

        reach = ~done / np.maximum(length / LONGEST_STEP, 1)
        trial = frames + move * (units * reach)
        new_height, new_slope = landscape(orthonormal(trial), gammas)
        new_slope *= units
        held = np.flatnonzero(~(new_height <= bar + 30 * rounding))
        if held.size:
            trial[..., held], new_slope[..., held] = frames[..., held], slope[..., held]
            new_height[held] = height[held]

        # With s the move made and y the change of slope, the next move is −H g, where H is the
        # BFGS update of (s·y / y·y) I. It mixes s and the two slopes.
        new_steepness, overlap, rise = (_inner(a, new_slope) for a in (new_slope, slope, move))
        change = new_steepness - overlap
        s_y, y_y = (rise + fall) * reach, change - overlap + steepness
        bowl = np.minimum(s_y, y_y) > 30 * rounding * steepness * np.minimum(rate, 1)
        s_y, y_y = np.where(bowl, s_y, np.inf), np.where(bowl, y_y, np.inf)
        rate = np.divide(s_y, y_y, out=np.minimum(3 * rate, FASTEST_RATE), where=bowl)
        past = rise * reach / s_y
        of_move, of_old = (change / y_y - 2 * past) * reach, -rate * past
        of_new = -rate - of_old
        if held.size:
            of_move[held], of_old[held], of_new[held] = reach[held] / 4, 0, 0
        move *= of_move
        move += np.multiply(slope, of_old, out=slope)
        move += np.multiply(new_slope, of_new, out=slope)
        fall = -(of_move * rise + of_old * overlap + of_new * new_steepness)
        frames, height, slope, steepness = trial, new_height, new_slope, new_steepness
        bar = height + BAR_LAG * (bar - height)
    return ends, heights, converged


def _inner(left: Stack, right: Stack) -> Vector:
    return np.einsum("qrm,qrm->m", left, right)
