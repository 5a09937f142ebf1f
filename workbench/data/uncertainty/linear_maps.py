"""The linear maps that Jacobians and error roots are made of.

Each acts on every sample's row of features. A step states its Jacobian as a list of
:class:`Diagonal`, :class:`Shared` and :class:`RankOne` maps, in the order that they apply.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from workbench.data.arrays import ALL, Array, Positions, blocks
from workbench.data.uncertainty.low_rank import SparsePlusLowRank, compact, with_columns


@dataclass(frozen=True)
class Diagonal:
    """Multiplies each cell by ``scale``: (n, p), (n, 1) or (1, p)."""

    scale: Array
    linear: bool = True  # the step multiplies the values by it too, as a logarithm does not

    def times(self, columns: Array) -> Array:
        return self.scale[:, :, None] * columns

    def transposed(self) -> Diagonal:
        return self


@dataclass(frozen=True)
class Shared:
    """One matrix for all samples, dense, a scipy sparse array or a `SparsePlusLowRank`."""

    matrix: Any

    @property
    def sparse(self) -> bool:
        return not isinstance(self.matrix, np.ndarray)

    def times(self, columns: Array) -> Array:
        count, width, depth = columns.shape
        # Laid side by side, all samples' columns take one product.
        product = self.matrix @ columns.transpose(1, 0, 2).reshape(width, -1)
        return product.reshape(-1, count, depth).transpose(1, 0, 2)

    def of_rows(self, rows: Array) -> Array:
        """Return the matrix applied to each row of a table."""
        return np.ascontiguousarray(rows @ self.matrix.T)

    def transposed(self) -> Shared:
        return Shared(self.matrix.T)


@dataclass(frozen=True)
class PerSample:
    """A matrix for each sample, (n, m, k)."""

    matrices: Array

    def times(self, columns: Array) -> Array:
        return self.matrices @ columns

    def transposed(self) -> PerSample:
        return PerSample(self.matrices.mT)


@dataclass(frozen=True)
class RankOne:
    """I + u vᵀ, with ``u`` and ``v`` each (n, p) or (1, p)."""

    u: Array
    v: Array
    rescales: bool = False  # ``u`` is the values themselves, noise and all

    @classmethod
    def centring(cls, width: int) -> RankOne:
        """The map that subtracts each sample's mean."""
        return cls(np.full((1, width), -1 / width), np.ones((1, width)))

    @classmethod
    def rescaling(cls, profiles: Array, size: Array, gradient: Array) -> RankOne:
        """The map that comes before ``Diagonal(1 / size)``, where profiles = values / size."""
        return cls(profiles * size, -gradient / size, rescales=True)

    def times(self, columns: Array) -> Array:
        return columns + self.u[:, :, None] * (self.v[:, None, :] @ columns)


Jacobian: TypeAlias = list[Diagonal | Shared | RankOne]
Root: TypeAlias = tuple[Diagonal | Shared | PerSample, ...]  # a product, outermost factor first


def multiply(outer: Diagonal | Shared, root: Root) -> Root:
    """Return ``outer`` times ``root``, merging factors wherever that costs no memory."""
    first, rest = root[0], root[1:]
    match outer, first:
        case _, PerSample(matrices):
            return (PerSample(outer.times(matrices)),)
        case Diagonal(left), Diagonal(right):
            return (Diagonal(left * right), *rest)
        case Diagonal(scale), Shared(matrix) if len(scale) == 1:
            return (Shared(_scaled(matrix, scale.T)), *rest)
        case Diagonal(scale), Shared(matrix) if scale.shape[1] == 1:
            # One number for each sample commutes with a shared matrix.
            return (first, *multiply(outer, rest or (Diagonal(np.ones((1, matrix.shape[1]))),)))
        case Shared(left), Shared(right):
            return (Shared(compact(left @ right)), *rest)
        case Shared(matrix), Diagonal(scale) if len(scale) == 1 and not rest:
            return (Shared(_scaled(matrix, scale)),)
    return (outer, *root)


def _scaled(matrix: Any, scale: Array) -> Any:
    product = matrix * scale
    return product if isinstance(product, np.ndarray | SparsePlusLowRank) else product.tocsr()


def merged(root: Root) -> Any:
    """Return G as one matrix in its most compact form, for a root that all samples share."""
    *outer, inner = root
    if isinstance(inner, Diagonal):
        from scipy.sparse import diags_array  # slow to import

        inner = Shared(diags_array(inner.scale[0], format="csr"))
    product: Root = (inner,)
    for factor in reversed(outer):
        assert not isinstance(factor, PerSample)
        product = multiply(factor, product)
    assert isinstance(product[0], Shared)
    return product[0].matrix


def typical(root: Root) -> Any:
    """Return the average sample's G as one matrix, or None unless G filters independent errors."""
    match root:
        case (Shared(matrix),):
            return matrix
        case (Shared(matrix), Diagonal(sd)):
            return _scaled(matrix, np.sqrt(np.mean(sd**2, axis=0, keepdims=True)))
    return None


def with_sources(root: Root, columns: Array) -> Root:
    """Add error sources (p, k) to a `typical` root, in proportion to each sample's others."""
    assert isinstance(root[0], Shared)
    outer = Shared(with_columns(root[0].matrix, columns))
    match root:
        case (_, Diagonal(sd)):
            variances = np.mean(sd**2, axis=1, keepdims=True)
            sizes = np.sqrt(variances / variances.mean()).repeat(columns.shape[1], axis=1)
            return outer, Diagonal(np.hstack([sd, sizes]))
    return (outer,)


def multiples(root: Root) -> Array | None:
    """Return each sample's root as a multiple (n or 1,) of the first one's, if they are alike."""
    found = np.ones(1)
    for factor in root:
        if isinstance(factor, PerSample):
            return None
        if isinstance(factor, Diagonal) and len(scale := factor.scale) > 1:
            ratios = scale @ scale[0] / (scale[0] @ scale[0] or 1.0)
            for rows in blocks(len(scale), scale.shape[1], 2**15):
                if not np.allclose(scale[rows], np.outer(ratios[rows], scale[0]), 1e-12, 0):
                    return None
            found = found * np.abs(ratios)
    return found


def take(root: Root, samples: Positions, features: Positions = ALL) -> Root:
    """Return the root of some samples and features."""
    if not root:
        return ()
    match root[0]:
        case Diagonal(scale):
            rows = scale if len(scale) == 1 else scale[samples]
            return (Diagonal(rows[:, features]), *take(root[1:], samples, features))
        case Shared(matrix):
            return (
                Shared(matrix if features is ALL else matrix[features]),
                *take(root[1:], samples),
            )
        case PerSample(matrices):
            return (PerSample(matrices[samples][:, features]),)


def inner_width(root: Root) -> int:
    """Return the number of independent error sources in a sample."""
    match root[-1]:
        case Diagonal(array) | Shared(array) | PerSample(array):
            return array.shape[-1]


def times(root: Root, columns: Array) -> Array:
    """Return G @ columns, for columns (n or 1, k, q)."""
    for factor in reversed(root):
        columns = factor.times(columns)
    return columns


def transposed_times(root: Root, columns: Array) -> Array:
    """Return Gᵀ @ columns, for columns (n or 1, p, q)."""
    for factor in root:
        columns = factor.transposed().times(columns)
    return columns


def expanded(root: Root) -> Array:
    """Return G itself, (n or 1, p, k)."""
    match root[-1]:
        case PerSample(matrices):
            return times(root[:-1], matrices)
        case Shared(np.ndarray() as matrix):
            return times(root[:-1], matrix[None])
    return times(root, np.eye(inner_width(root))[None])


def is_shared(factor: Diagonal | Shared | PerSample) -> bool:
    """Say whether a factor is the same for all samples."""
    return isinstance(factor, Shared) or (isinstance(factor, Diagonal) and len(factor.scale) == 1)


def is_local(factor: Diagonal | Shared | PerSample) -> bool:
    """Say whether a factor mixes each feature with a few others at most."""
    if isinstance(factor, Shared):
        return factor.sparse and not isinstance(factor.matrix, SparsePlusLowRank)
    return isinstance(factor, Diagonal)
