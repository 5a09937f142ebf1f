"""Coordinates in which the errors are as near to equal and independent as one map can make them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.mlpca import singular
from workbench.kernels.mlpca.balancing import Mask, balance
from workbench.kernels.mlpca.model import Shape
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.weights import (
    CellWeights,
    FactorWeights,
    GapWeights,
    RowWeights,
    TableWeights,
    Weights,
)


@dataclass(frozen=True)
class Frame:
    """The table becomes ``rows[:, None] * forward(table)``, with errors of about 1."""

    rows: Vector
    columns: Vector
    weights: Weights
    uniform: bool = False  # exactly equal and independent, so that an SVD is the answer
    mixing: Matrix | None = None  # symmetric (p, p)
    unmixing: Matrix | None = None
    floor: float = 0.0  # the variance given to shared null directions
    idle: int = 0  # how many of those hold no information

    def forward(self, vectors: Matrix) -> Matrix:
        scaled = vectors * self.columns
        return scaled if self.mixing is None else scaled @ self.mixing

    def backward(self, vectors: Matrix) -> Matrix:
        return (vectors if self.unmixing is None else vectors @ self.unmixing) / self.columns

    def table(self, values: Matrix) -> Matrix:
        whitened = self.forward(values)
        whitened *= self.rows[:, None]
        return whitened


def whiten(
    values: Matrix,
    seen: Mask,
    noise: Noise,
    shape: Shape,
    *,
    typical: Vector | None = None,
    floor: float | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Frame:
    """Return the frame for a table that is 0 where not ``seen``.

    New samples give the ``typical`` sd of each column and the ``floor`` that the fit found.
    """
    if noise.kind == "shared":
        return _shared(values, seen, noise, shape, typical, floor)
    rows, columns, rest = balance(noise.sd, seen, shape.per_row, typical)
    uniform = noise.kind == "cells" and _all_ones(rest[:1]) and _all_ones(rest)
    frame = Frame(rows, columns, CellWeights(np.square(rest, out=rest)), uniform)
    if noise.factors is not None:
        factors = noise.factors * columns * rows[:, None, None]
        return Frame(rows, columns, FactorWeights(frame.weights.cells, factors))
    if noise.kind == "table":
        return _whole_table(frame, seen, noise.array, shape)
    if noise.kind == "rows":
        return _row_by_row(frame, values, seen, noise.array, shape, floor, tick)
    return frame


def _all_ones(array: Matrix) -> bool:
    return bool(array.min() > 1 - 1e-11 and array.max() < 1 + 1e-11)


def _decorrelated(
    frame: Frame,
    correlation: Matrix,
    values: Matrix,
    trust: Vector,
    shape: Shape,
    floor: float | None,
) -> tuple[Frame, Matrix]:
    """Add the mixing that undoes a correlation. Also return its null directions (p, m).

    ``trust`` scales each row to errors of about 1, and is 0 for a row with missing cells.
    """
    variances, axes = np.linalg.eigh(correlation)
    null, idle = singular.null_directions(variances), 0
    least = singular.least_floor(variances)
    if floor is None and null.any() and trust.any():
        shadow = values[trust > 0] * frame.columns @ axes[:, null]
        shadow = (shadow - shape.column * shadow[0]) * trust[trust > 0, None]
        floor, idle = singular.floor_from_data(shadow, shape.per_row, least)
    variances[null] = floor = max(floor or 0.0, least)
    # The symmetric root stays closest to the features, so cell weights keep some meaning.
    roots = np.sqrt(variances)
    mixing, unmixing = (axes / roots) @ axes.T, (axes * roots) @ axes.T
    return replace(frame, mixing=mixing, unmixing=unmixing, floor=floor, idle=idle), axes[:, null]


def _shared(
    values: Matrix,
    seen: Mask,
    noise: Noise,
    shape: Shape,
    typical: Vector | None,
    floor: float | None,
) -> Frame:
    sd = np.sqrt(np.diag(noise.array).clip(0))
    sd = sd if typical is None else np.where(sd > 0, sd, typical)
    rows = np.ones(len(seen)) if noise.row_scale is None else 1 / noise.row_scale
    frame = Frame(rows, 1 / sd, CellWeights(np.ones(seen.shape)), bool(seen.all()))
    trust = rows * seen.all(axis=1)
    frame, _ = _decorrelated(frame, noise.array / sd / sd[:, None], values, trust, shape, floor)
    if frame.uniform:
        return frame
    # Deleting a cell from Σ is the same as ignoring its direction after whitening.
    assert frame.mixing is not None
    blind = [np.linalg.qr(frame.mixing[:, ~row])[0].T for row in seen if not row.all()]
    return replace(frame, weights=GapWeights(len(seen), np.vstack(blind), np.nonzero(~seen)[0]))


def _row_by_row(
    frame: Frame,
    values: Matrix,
    seen: Mask,
    covariances: Stack,
    shape: Shape,
    floor: float | None,
    tick: Callable[[], None],
) -> Frame:
    scales = seen * frame.rows[:, None] * frame.columns
    matrices = covariances * scales[:, :, None]
    matrices *= scales[:, None, :]
    np.einsum("ijj->ij", matrices)[~seen] = 1
    # Each sample counts alike in the pooled matrix, whatever its few worst cells.
    sizes = np.einsum("ijj->i", matrices) / seen.shape[1]
    pooled = np.tensordot(1 / sizes, matrices, 1) / len(seen)
    trust = seen.all(axis=1) * frame.rows / np.sqrt(sizes)
    frame, null = _decorrelated(frame, pooled, values, trust, shape, floor)
    assert frame.mixing is not None
    filler, cells = null @ null.T, np.empty(seen.shape)
    for row, matrix in enumerate(matrices):
        tick()
        covariance = frame.mixing @ matrix @ frame.mixing + sizes[row] * filler
        root = singular.inverse_root(covariance, shape.per_row)
        cells[row] = 1 / np.diag(covariance).clip(singular.STIFFNESS * sizes[row])
        if not seen[row].all():
            blind = np.linalg.qr(root @ frame.mixing[:, ~seen[row]])[0]
            root -= blind @ (blind.T @ root)
        matrix[:] = root.T @ root
        cells[row] = np.minimum(cells[row], np.diag(matrix))
    return replace(frame, weights=RowWeights(matrices, cells))


def _whole_table(frame: Frame, seen: Mask, covariance: Stack, shape: Shape) -> Frame:
    kept = np.ix_(seen.ravel(), seen.ravel())
    scales = np.outer(frame.rows, frame.columns)[seen]
    scaled = covariance.reshape(seen.size, -1)[kept] * scales * scales[:, None]
    root = singular.inverse_root(scaled, shape.per_row * len(seen))
    precision = np.zeros((seen.size, seen.size))
    precision[kept] = root.T @ root
    weights = TableWeights(precision.reshape(covariance.shape), frame.weights.cells)
    return replace(frame, weights=weights)
