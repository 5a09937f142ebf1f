"""The forms in which the solver takes known errors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench.kernels.arrays import Mask, Matrix, Stack, Vector


@dataclass(frozen=True)
class Noise:
    """Known errors: ``"cells"`` is an sd (n, p); the others are covariances.

    ``"shared"`` is (p, p), ``"rows"`` is (n, p, p) and ``"table"`` is (n, p, n, p). Entries that
    belong to missing cells are ignored.
    """

    kind: Literal["cells", "shared", "rows", "table"]
    array: Stack
    row_scale: Vector | None = None  # with "shared": multiplies each row's errors
    factors: Stack | None = None  # with "cells": F (n, m, p) adds Fᵀ F to a row's covariance

    @property
    def sd(self) -> Matrix:
        """Each cell's standard deviation, (n or 1, p), without any ``factors``."""
        if self.kind == "cells":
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
            "shared": (columns, columns),
            "rows": (rows, columns, columns),
            "table": (rows, columns, rows, columns),
        }
        return Noise(
            self.kind,
            self.array[np.ix_(*axes[self.kind])],
            None if self.row_scale is None else self.row_scale[rows],
            None if self.factors is None else self.factors[rows][:, :, columns],
        )
