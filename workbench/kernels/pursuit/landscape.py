"""What the optimiser descends: the logarithm of a regularised index, over subspaces.

A batch of m views is held as frames (q, r, m): q orthonormal rows in whitened coordinates, with
the views on the last axis so that every operation runs along it. Each view has its own γ.
"""

from typing import Any

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.indices import INDICES
from workbench.kernels.stacks import multiplicities, pair_products, pairs, positions

CACHE_CELLS = 2**16  # scores evaluated at once: stays in cache, and bounds the memory
MOMENT_RANK = 64  # beyond this, building the fourth moments costs more than a search saves
# Past so many multiplications they are built in single precision, which leaves eight digits.
MOST_EXACT_PRODUCTS = 2e10
PRECISIONS = (np.dtype(np.float32), np.dtype(np.float64))


class Landscape:
    """One index on one cloud. Lower heights are better, whether minimising or maximising."""

    def __init__(self, cloud: Cloud, index: str, *, maximise: bool) -> None:
        self.cloud, self.maximise, self.index = cloud, maximise, INDICES[index]
        self.sign = -1 if maximise else 1
        variance = cloud.spread**2 / np.mean(cloud.spread**2)
        lengths = cloud.whitened**2 @ variance / cloud.rank  # λᵢ/γ, with mean 1
        self._arrays: dict[object, list[Matrix]] = {
            kind: [
                np.ascontiguousarray(array, kind)
                for array in (cloud.whitened, cloud.shares, lengths, 1 / variance[:, None])
            ]
            for kind in PRECISIONS
        }
        samples, rank = cloud.whitened.shape
        self.uses_moments = index == "kurtosis" and rank <= MOMENT_RANK and rank**3 < 16 * samples
        if self.uses_moments:
            rows, columns = pairs(rank)
            self._upper, self._symmetric = rows * rank + columns, positions(rank)
            moments = fourth_moments(cloud, lengths)
            moments[:, :-1] *= multiplicities(rank)
            self._moments: dict[object, Matrix] = {
                kind: moments.astype(kind) for kind in PRECISIONS
            }

    def cost(self, count: int) -> int:
        """Return the multiplications in one evaluation of a view of ``count`` axes."""
        samples, rank = self.cloud.whitened.shape
        return rank**4 // 4 if self.uses_moments else 2 * samples * rank * count

    def shrinkage(self, gammas: Vector) -> Matrix:
        """Return σ²/(σ² + λ) for each principal axis and view (r, m)."""
        return 1 / (1 + self._arrays[gammas.dtype][3] * gammas)

    def objective(self, heights: Vector) -> Vector:
        return np.exp(self.sign * heights)

    def whitened_directions(self, frames: Stack, gammas: Vector) -> Stack:
        """Return the directions that give the scores. Maximising whitens by XᵀX + λI instead."""
        return frames * np.sqrt(self.shrinkage(gammas)) if self.maximise else frames

    def vectors(self, frames: Stack, gammas: Vector) -> Stack:
        """Return orthonormal V (m, r, q) on the cloud's axes, turned to uncorrelated scores."""
        spread = self.cloud.spread[:, None]
        bases = np.linalg.qr(self.whitened_directions(frames.astype(float), gammas).T / spread).Q
        return bases @ np.linalg.svd(spread * bases, full_matrices=False).Vh.mT

    def frames(self, vectors: Stack, gammas: Vector) -> Stack:
        """Return the frames that span ``vectors`` (m, r, q)."""
        frames = (vectors * self.cloud.spread[:, None]).T
        return orthonormal(frames / self.whitened_directions(np.ones_like(frames), gammas))

    def __call__(self, frames: Stack, gammas: Vector) -> tuple[Vector, Stack]:
        """Return the heights (m,) and their gradients (q, r, m), tangent to the frames."""
        samples, rank = self.cloud.whitened.shape
        cells = rank * rank if self.uses_moments else samples * len(frames)
        # A product with the data is only efficient for a batch that grows with their rank.
        pieces = -(-len(gammas) // max(CACHE_CELLS // cells, 8, rank // (2 * len(frames))))
        value, gradient = np.empty_like(gammas), np.empty_like(frames)
        width = -(-len(gammas) // pieces)
        for first in range(0, len(gammas), width):
            part = np.s_[..., first : first + width]
            value[part], gradient[part] = self._evaluate(frames[part], gammas[part])
        gradient -= np.einsum("arm,abm->brm", frames, np.einsum("arm,brm->abm", frames, gradient))
        gradient *= self.sign / value
        return self.sign * np.log(value), gradient

    def _evaluate(self, frames: Stack, gammas: Vector) -> tuple[Vector, Stack]:
        route = self._from_moments if self.uses_moments else self._from_samples
        if not gammas.any():
            return route(frames, None)[:2]
        if self.maximise:
            scale = np.sqrt(self.shrinkage(gammas))
            value, gradient, _ = route(frames * scale, None)
            return value, gradient * scale
        stiff = frames * self._arrays[frames.dtype][3]
        value, gradient, by_ridge = route(frames, gammas * np.einsum("qrm,qrm->m", stiff, frames))
        stiff *= 2 * gammas * by_ridge
        gradient += stiff
        return value, gradient

    def _from_samples(self, frames: Stack, ridge: Vector | None) -> tuple[Vector, Stack, Vector]:
        """Return the index and its slopes by the frames and by ``ridge``, which is γ tr(A)."""
        whitened, shares, lengths, _ = self._arrays[frames.dtype]
        penalty = 0.0 if ridge is None else lengths[:, None] * ridge
        value, by_scores, by_penalty = self.index(whitened @ frames, shares, penalty)
        return value, whitened.T @ by_scores, lengths @ by_penalty

    def _from_moments(self, frames: Stack, ridge: Vector | None) -> tuple[Vector, Stack, Vector]:
        """The same at a cost free of n: aᵢ is linear in the projector and in the ridge."""
        projector = np.einsum("qim,qjm->ijm", frames, frames).reshape(-1, frames.shape[2])
        moments = self._moments[frames.dtype]
        pulled = moments[:, :-1] @ projector[self._upper]
        if ridge is not None:
            pulled += moments[:, -1:] * ridge
        gradient = np.einsum("ijm,qjm->qim", pulled[self._symmetric], frames)
        value = np.einsum("qrm,qrm->m", gradient, frames)
        return value if ridge is None else value + ridge * pulled[-1], 4 * gradient, 2 * pulled[-1]


def fourth_moments(cloud: Cloud, lengths: Vector) -> Matrix:
    """Return the second moments of the samples' pairwise products and, last, their lengths."""
    size = cloud.rank * (cloud.rank + 1) // 2 + 1
    moments = np.zeros((size, size))
    kind: Any = np.float32 if len(lengths) * size**2 > MOST_EXACT_PRODUCTS else np.float64
    for first in range(0, len(lengths), 1024):
        part = slice(first, first + 1024)
        roots = np.sqrt(cloud.shares[part])
        scores = (cloud.whitened[part].T * np.sqrt(roots)).astype(kind)
        products = np.vstack([pair_products(scores), lengths[part] * roots], dtype=kind)
        moments += products @ products.T
    return moments


def orthonormal(frames: Stack) -> Stack:
    """Make the rows of each frame orthonormal, in place, by Gram–Schmidt."""
    for number, row in enumerate(frames):
        for earlier in frames[:number]:
            row -= earlier * np.einsum("rm,rm->m", earlier, row)
        row /= np.sqrt(np.einsum("rm,rm->m", row, row))
    return frames
