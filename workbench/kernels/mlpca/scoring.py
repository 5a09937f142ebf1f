"""Maximum likelihood projection of samples, old or new, on a fitted model."""

from dataclasses import dataclass

import numpy as np

from workbench.data.arrays import ALL, blocks
from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.mlpca.model import ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.whitening import whiten


@dataclass(frozen=True)
class Scored:
    """Each sample's estimate, ``coefficients @ basis.T + offset``: NaN if it is undetermined."""

    basis: Matrix  # (p, k): the loadings, then ones if there is a row intercept
    coefficients: Matrix  # (n, k)
    roots: Stack  # (n, k, k): R Rᵀ is the covariance of the coefficients; 0 if undetermined
    chi2: Vector  # (n,)
    dof: Vector  # (n,): cells less coefficients


def score(values: Matrix, noise: Noise, shape: ModelForm, model: Subspace) -> Scored:
    """Project each row of a table that is NaN where missing, trusting each cell by its error."""
    basis = np.hstack([model.loadings, np.ones((len(model.loadings), int(shape.row)))])
    count, size = len(values), shape.per_row
    scored = Scored(
        basis,
        np.full((count, size), np.nan),
        np.zeros((count, size, size)),
        np.full(count, np.nan),
        np.full(count, np.nan),
    )
    for rows in blocks(*values.shape) if noise.kind == "cells" else [ALL]:
        part = Noise("cells", noise.array[rows]) if noise.kind == "cells" else noise
        results = (scored.coefficients, scored.roots, scored.chi2, scored.dof)
        _fill(Scored(basis, *(each[rows] for each in results)), values[rows], part, shape, model)
    return scored


def _fill(scored: Scored, values: Matrix, noise: Noise, shape: ModelForm, model: Subspace) -> None:
    columns, basis, size = ~np.isnan(model.offset), scored.basis, shape.per_row
    values = values if columns.all() else values[:, columns]
    seen = ~np.isnan(values)
    complete = seen.all()
    cells = np.full(len(seen), seen.shape[1]) if complete else np.count_nonzero(seen, axis=1)
    rows = cells >= size
    if not rows.any():
        return
    if not rows.all():
        values, seen = values[rows], seen[rows]
    values = values - model.offset[columns] if shape.column else values
    values = values if complete else np.where(seen, values, 0.0)
    frame = whiten(
        values,
        seen,
        noise.take(rows, columns),
        shape,
        typical=model.typical_sd[columns],
        floor=model.floor,
    )
    # The loadings are orthonormal in the user's units, which may be far from the errors' own.
    axes, triangle = np.linalg.qr(frame.forward(basis[columns].T).T)
    table = frame.table(values)
    scores, roots, known = frame.weights.score(table, axes.T)
    table -= scores @ axes.T
    chi2 = np.vecdot(table, frame.weights.weigh(table[None])[0])
    back = np.linalg.inv(triangle)
    places, scales = np.flatnonzero(rows)[known], frame.rows[known, None]
    scored.coefficients[places] = scores[known] @ back.T / scales
    scored.roots[places] = back @ roots[known] / scales[:, :, None]
    scored.chi2[places], scored.dof[places] = np.abs(chi2[known]), cells[places] - size
