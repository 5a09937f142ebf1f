"""The forms in which the solver takes known errors."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench.kernels.arrays import Mask, Matrix, Stack, Vector


@dataclass(frozen=True)
class Sources:
    """Independent errors that were filtered and normalised: Σᵢ = S Dᵢ² Sᵀ + Fᵢᵀ Cᵢ Fᵢ."""

    sd: Matrix  # D, (n, q)
    filter: Any  # S, (p, q), dense or sparse; None for the identity
    factors: Stack  # F, (n, m, p)
    core: Stack  # C, (n, m, m), which may take variance away

    def take(self, rows: Mask, columns: Mask) -> "Sources":
        if self.filter is None:
            sd, matrix = self.sd[np.ix_(rows, columns)], None
        else:
            sd, matrix = self.sd[rows], self.filter[np.flatnonzero(columns)]
        return Sources(sd, matrix, self.factors[rows][:, :, columns], self.core[rows])


@dataclass(frozen=True)
class Noise:
    """Known errors: ``"cells"`` and ``"sources"`` are an sd (n, p); the others are covariances.

    ``"shared"`` is (p, p), ``"rows"`` is (n, p, p) and ``"table"`` is (n, p, n, p). Entries that
    belong to missing cells are ignored.
    """

    kind: Literal["cells", "sources", "shared", "rows", "table"]
    array: Stack
    row_scale: Vector | None = None  # with "shared": multiplies each row's errors
    sources: Sources | None = None  # with "sources": how the errors are correlated

    @property
    def sd(self) -> Matrix:
        """Each cell's standard deviation, (n or 1, p)."""
        if self.kind in ("cells", "sources"):
            return self.array
        diagonal = {"shared": "jj->j", "rows": "ijj->ij", "table": "ijij->ij"}[self.kind]
        sd = np.atleast_2d(np.sqrt(np.einsum(diagonal, self.array).clip(0)))
        return sd if self.row_scale is None else self.row_scale[:, None] * sd

    def take(self, rows: Mask, columns: Mask) -> "Noise":
        """Return the errors of some rows and columns."""
        if rows.all() and columns.all():
            return self
        axes = {
            "cells": (rows, columns),
            "sources": (rows, columns),
            "shared": (columns, columns),
            "rows": (rows, columns, columns),
            "table": (rows, columns, rows, columns),
        }
        return Noise(
            self.kind,
            self.array[np.ix_(*axes[self.kind])],
            None if self.row_scale is None else self.row_scale[rows],
            self.sources and self.sources.take(rows, columns),
        )
