"""The one optimiser: preconditioned Barzilai–Borwein descent, all starts as a batch."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Stack, Vector
from workbench.kernels.pursuit.landscape import Landscape, orthonormal

BATCH_CELLS = 2**17
LONGEST_STEP = 0.7  # about 35°
MEMORY = 0.85  # how slowly the height that a step must beat follows the descent
MAX_STEPS = 10_000
# The gradient norm that ends a descent: single precision finds basins, double their floors.
TOLERANCE = {np.dtype(np.float32): 3e-4, np.dtype(np.float64): 1e-8}

Descent = tuple[Stack, Vector, NDArray[np.bool_]]


def descend(
    landscape: Landscape,
    frames: Stack,
    gammas: Vector,
    steps: int | None = None,
    report: Callable[[], None] = lambda: None,
) -> Descent:
    """Take each frame (q, r, m) to a local optimum at its own γ, in the frames' precision.

    Returns the frames, their heights, and whether each converged within ``steps``. ``report`` is
    called every few steps, and may raise to cancel.
    """
    gammas = gammas.astype(frames.dtype)
    pieces = min(-(-frames.size // BATCH_CELLS), len(gammas))
    batches = zip(np.array_split(frames, pieces, -1), np.array_split(gammas, pieces), strict=True)
    parts = zip(
        *(_descend(landscape, *batch, steps or MAX_STEPS, report) for batch in batches), strict=True
    )
    ends, heights, converged = (np.concatenate(part, axis=-1) for part in parts)
    return ends, heights, converged


def _descend(
    landscape: Landscape, frames: Stack, gammas: Vector, steps: int, report: Callable[[], None]
) -> Descent:
    frames = orthonormal(frames.copy())
    ends, heights, converged = frames.copy(), np.empty_like(gammas), np.zeros(len(gammas), bool)
    tolerance, rounding = TOLERANCE[frames.dtype] ** 2, 30 * np.finfo(frames.dtype).eps
    tiny = np.finfo(frames.dtype).tiny ** 0.5
    # The ridge stiffens the weak axes when minimising; when maximising it is in the coordinates.
    softness = landscape.shrinkage(gammas * (not landscape.maximise))
    running = np.arange(len(gammas))

    height, gradient = landscape(frames, gammas)
    direction = gradient * softness
    steepness = _inner(gradient, direction)
    bar, rate = height.copy(), np.ones_like(height)
    for step in range(steps + 1):
        if step % 20 == 0:
            report()
        done = steepness < tolerance
        # Repacking costs as much as a step, so finished starts leave in groups.
        if step == steps or 5 * np.count_nonzero(done) >= len(done):
            leaving = done | (step == steps)
            slots = running[leaving]
            ends[..., slots], heights[slots] = frames.compress(leaving, -1), height[leaving]
            converged[slots] = done[leaving]
            if leaving.all():
                break
            state = running, gammas, softness, frames, height, direction, steepness, bar, rate, done
            running, gammas, softness, frames, height, direction, steepness, bar, rate, done = (
                array.compress(~leaving, -1) for array in state
            )

        rate = np.minimum(rate, LONGEST_STEP / np.sqrt(steepness + tiny))
        trial = direction * -rate
        trial += frames
        trial_height, gradient = landscape(orthonormal(trial), gammas)
        overlap = _inner(gradient, direction)
        trial_direction = gradient * softness
        trial_steepness = _inner(gradient, trial_direction)

        # The two Barzilai–Borwein rates, as multiples of the last; the short one when they differ.
        fall = steepness - overlap
        long = steepness / np.maximum(fall, 1e-3 * steepness + tiny)
        short = fall / np.maximum(fall - overlap + trial_steepness, tiny)
        factor = np.where((fall > 0) & (short < 0.5 * long), short, long)

        held = np.flatnonzero(done | ~(trial_height <= bar + rounding))
        if held.size:
            trial[..., held], trial_direction[..., held] = frames[..., held], direction[..., held]
            trial_height[held], trial_steepness[held] = height[held], steepness[held]
            factor[held] = 0.25
        frames, height, direction, steepness = trial, trial_height, trial_direction, trial_steepness
        rate = np.maximum(rate * factor, 1e-6)
        bar = height + MEMORY * (bar - height)
    return ends, heights, converged


def _inner(left: Stack, right: Stack) -> Vector:
    return np.einsum("qrm,qrm->m", left, right)
