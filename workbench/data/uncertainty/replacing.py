"""Give some cells errors of their own, and leave the covariance of the others as it is."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from workbench.data.arrays import Array
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, PerSample, Root, Shared
from workbench.data.uncertainty.low_rank import SparsePlusLowRank


def with_independent_cells(errors: Errors, cells: Array, sd: Array) -> Errors:
    """Return the errors with this ``sd`` in the masked ``cells``, independent of all the rest."""
    whole = errors.sd.copy()
    whole[cells] = sd
    if errors.independent:
        return Errors.from_sd(whole)
    kept, own, width = errors.propagate([Diagonal(1.0 - cells)]), whole * cells, cells.shape[1]
    root: Root
    if isinstance(first := kept.root[0], PerSample):
        # Samples that share their error sources need a new source for each cell.
        rows, columns = np.nonzero(cells)
        sources = np.arange(len(rows)) if errors.coupled else cells.cumsum(axis=1)[cells] - 1
        added = np.zeros((*cells.shape, sources.max() + 1))
        added[rows, columns, sources] = sd
        root = (PerSample(np.concatenate([first.matrices, added], axis=2)),)
    else:  # [G, D] = [I, I] · diag(G, D), one factor at a time
        twice = scipy.sparse.hstack([scipy.sparse.eye_array(width)] * 2, format="csr")
        factors, size = [Shared(twice), Diagonal(np.hstack([1.0 - cells, own]))], width
        for factor in errors.root:
            if isinstance(factor, Diagonal):
                scale = np.broadcast_to(factor.scale, (len(factor.scale), size))
                factors.append(Diagonal(np.pad(scale, ((0, 0), (0, width)), constant_values=1)))
            elif isinstance(factor, Shared):
                factors.append(Shared(_beside_identity(factor.matrix, width)))
                size = factor.matrix.shape[1]
        root = tuple(factors)  # type: ignore[arg-type]
    replaced = replace(kept, root=root, common=None)
    replaced.remember_sd(whole)
    return replaced


def _beside_identity(matrix: Any, width: int) -> Any:
    """Return diag(M, I), in the form that M has."""
    if isinstance(matrix, SparsePlusLowRank):
        sides = (np.pad(side, ((0, width), (0, 0))) for side in (matrix.left, matrix.right))
        return SparsePlusLowRank(_beside_identity(matrix.sparse, width), *sides)
    blocks = scipy.sparse.csr_array(matrix), scipy.sparse.eye_array(width)
    joined = scipy.sparse.block_diag(blocks, format="csr")
    return joined.toarray() if isinstance(matrix, np.ndarray) else joined
