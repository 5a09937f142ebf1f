"""Coordinates in which the errors are as near to equal and independent as one map can make them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from workbench.kernels.arrays import Mask, Matrix, Stack, Vector
from workbench.kernels.mlpca.filters import (
    NULL,
    InverseFilter,
    inverse_of,
    refuse_beyond,
    row_lengths,
    without_unused_inputs,
)
from workbench.kernels.mlpca.model import ModelForm
from workbench.kernels.mlpca.noise import Noise, Sources
from workbench.kernels.mlpca.weights import (
    STIFFNESS,
    CellWeights,
    GapWeights,
    RowWeights,
    SourceWeights,
    TableWeights,
    Weights,
)

# Past this ratio of sd, geometric means are being led by a few extreme cells.
EXTREME = 1e3
# A cell this many times as precise as those that determine its row is fitted exactly anyway,
# and more weight would only drown its neighbours in rounding.
MOST_PRECISE = 1e5
MOST_LOST_CELLS = 25_000_000  # each row keeps a square matrix for the inputs that a filter loses
SOFT_CAP = 20.0  # on a ratio of weights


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

    def transposed(self, vectors: Matrix) -> Matrix:
        """Apply the transpose of `forward`, which takes a gradient back to the features."""
        return (vectors if self.mixing is None else vectors @ self.mixing) * self.columns

    def backward(self, vectors: Matrix) -> Matrix:
        return (vectors if self.unmixing is None else vectors @ self.unmixing) / self.columns

    def table(self, values: Matrix) -> Matrix:
        whitened = self.forward(values)
        whitened *= self.rows[:, None]
        return whitened


@dataclass(frozen=True, kw_only=True)
class UnfilteredFrame(Frame):
    """The coordinates are a filter's inputs, and then the outputs that it leaves silent."""

    inverse: InverseFilter

    def forward(self, vectors: Matrix) -> Matrix:
        scaled = vectors * self.columns
        silent = scaled @ self.inverse.silent / np.sqrt(self.floor)
        return np.hstack([self.inverse.inputs(scaled), silent])

    def transposed(self, vectors: Matrix) -> Matrix:
        inputs, silent = np.hsplit(vectors, [self.inverse.matrix.shape[1]])
        unheard = silent @ self.inverse.silent.T / np.sqrt(self.floor)
        return (self.inverse.transposed(inputs) + unheard) * self.columns

    def backward(self, vectors: Matrix) -> Matrix:
        inputs, silent = np.hsplit(vectors, [self.inverse.matrix.shape[1]])
        scaled = self.inverse.outputs(inputs) + np.sqrt(self.floor) * silent @ self.inverse.silent.T
        return scaled / self.columns

    def table(self, values: Matrix) -> Matrix:
        table = super().table(values)
        if isinstance(self.weights, SourceWeights) and self.weights.gaps is not None:
            # Undoing the filter blows up the 0 in a missing cell.
            table -= self.weights.gaps.unseen(table) / self.weights.cells
        return table


def whiten(
    values: Matrix,
    seen: Mask,
    noise: Noise,
    shape: ModelForm,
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
    if noise.sources is not None:
        return _from_sources(values, seen, noise.sources, shape, floor)
    rows, columns, rest = _balance(noise.sd, seen, shape.per_row, typical)
    uniform = noise.kind == "cells" and _all_ones(rest)
    frame = Frame(rows, columns, CellWeights(np.square(rest, out=rest)), uniform)
    if noise.kind == "table":
        return _whole_table(frame, seen, noise.array, shape)
    if noise.kind == "rows":
        return _row_by_row(frame, values, seen, noise.array, shape, floor, tick)
    return frame


def _all_ones(rest: Matrix) -> bool:
    return bool(rest.min() > 1 - 1e-11 and rest.max() < 1 + 1e-11)


def _balance(
    sd: Matrix, seen: Mask, unknowns: int, typical: Vector | None = None
) -> tuple[Vector, Vector, Matrix]:
    """Split 1/sd, or 0 if missing, into factors for rows (n,) and columns (p,), and the rest.

    Each row has so many ``unknowns``. ``typical`` is the sd to assume in a column with no cell.
    """
    sd = np.broadcast_to(sd, seen.shape)
    complete = bool(seen.all() and sd.min() > 0)
    if complete and typical is not None:
        rest = typical / sd
        if rest.max() < MOST_PRECISE * rest.min():
            return np.ones(len(sd)), 1 / typical, rest
    if complete:
        logs = np.log(sd)
        columns = np.ones(len(sd)) @ logs / len(sd)
        rows = logs @ np.ones(len(columns)) / len(columns) - columns.mean()
    else:
        seen = seen & (sd > 0)
        logs, counts = np.log(sd, out=np.zeros(seen.shape), where=seen), seen.sum(axis=0)
        unseen = 0.0 if typical is None else np.log(typical)
        columns = np.where(counts > 0, logs.sum(axis=0) / counts.clip(1), unseen)
        rows = logs.sum(axis=1) - np.einsum("ij,j->i", seen, columns)
        rows /= np.count_nonzero(seen, axis=1).clip(1)
    rows, columns = np.exp(-rows), np.exp(-columns)
    rest = np.divide(1 / columns, sd, out=logs, where=complete or seen)
    rest *= 1 / rows[:, None]
    if rest.max() < EXTREME:
        return rows, columns, rest

    # Some users mark a cell as unknown with an sd of 1e10: go by the precise cells alone.
    rest *= rows[:, None]
    if typical is None:
        levels = _largest(rest.T, max(unknowns, len(rest) // 10))
    else:
        levels = 1 / (typical * columns)
    rest /= levels
    rows = _largest(rest, unknowns)
    return rows, columns * levels, (rest / rows[:, None]).clip(max=MOST_PRECISE)


def softened(weights: Matrix, unknowns: int) -> Matrix:
    """Return the weights as the loadings feel them: the very array, if none stands out.

    A row's scores follow its few heaviest cells, whatever the loadings are, so those cells resist
    a change of loadings no more than the next heaviest does. Steps sized by the plain weights would
    be far too short.
    """
    if weights.max() < SOFT_CAP**2:
        return weights
    cap = SOFT_CAP * _largest(weights, unknowns + 1)[:, None]
    return weights * cap / (weights + cap)


def _largest(table: Matrix, place: int) -> Vector:
    """Return each row's ``place``-th largest element, or its least positive one if it has fewer."""
    ordered = np.sort(table, axis=1)
    places = np.count_nonzero(table, axis=1).clip(1, place)
    found = ordered[np.arange(len(table)), -places]
    return np.where(found > 0, found, 1.0)


def _decorrelated(
    frame: Frame,
    correlation: Matrix,
    values: Matrix,
    trust: Vector,
    shape: ModelForm,
    floor: float | None,
) -> tuple[Frame, Matrix]:
    """Add the mixing that undoes a correlation. Also return its null directions (p, m).

    ``trust`` scales each row to errors of about 1, and is 0 for a row with missing cells.
    """
    variances, axes = np.linalg.eigh(correlation)
    null, least = _null_directions(variances)
    idle = 0
    if floor is None and null.any() and trust.any():
        shadow = values[trust > 0] * frame.columns @ axes[:, null]
        shadow = (shadow - shape.column * shadow[0]) * trust[trust > 0, None]
        floor, idle = _floor_from_data(shadow, shape.per_row, least)
    variances[null] = floor = max(floor or 0.0, least)
    # The symmetric root stays closest to the features, so cell weights keep some meaning.
    roots = np.sqrt(variances)
    mixing, unmixing = (axes / roots) @ axes.T, (axes * roots) @ axes.T
    return replace(frame, mixing=mixing, unmixing=unmixing, floor=floor, idle=idle), axes[:, null]


def _shared(
    values: Matrix,
    seen: Mask,
    noise: Noise,
    shape: ModelForm,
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


def _from_sources(
    values: Matrix,
    seen: Mask,
    sources: Sources,
    shape: ModelForm,
    floor: float | None,
) -> Frame:
    """Return the frame in which the errors are independent but for a few directions in each row."""
    sd, matrix = sources.sd, sources.filter
    if matrix is not None:
        matrix, sd = without_unused_inputs(matrix, sd)
    if not sd.all():
        least = np.min(sd, axis=1, where=sd > 0, initial=sd.max(), keepdims=True)
        sd = np.where(sd > 0, sd, np.sqrt(STIFFNESS) * least)
    rows, inputs, rest = _balance(sd, seen if matrix is None else sd > 0, shape.per_row)
    alike = _all_ones(rest)
    frame, idle = Frame(rows, inputs, CellWeights(np.square(rest, out=rest))), 0
    lost, hidden = np.empty((len(inputs), 0)), {}
    complete = seen.all(axis=1)
    variation = (values[complete] - shape.column * values[complete][:1]) * rows[complete, None]
    if shape.row and len(variation):  # an exact direction that fixes the intercept is not idle
        variation = np.vstack([variation, np.full(seen.shape[1], np.abs(variation).max())])
    if matrix is not None:
        matrix, most = matrix * (1 / inputs[None]), math.isqrt(MOST_LOST_CELLS // len(rows))
        columns = 1 / row_lengths(matrix)
        inverse = inverse_of(matrix * columns[:, None], most)
        if not alike:  # with equal weights, the shortest inputs are the likeliest
            refuse_beyond(most, inverse.lost_count)
            lost = inverse.lost()
        count = inverse.silent.shape[1]
        if floor is None and count and len(variation):
            shadow = variation * columns @ inverse.silent
            floor, idle = _floor_from_data(shadow, shape.per_row, inverse.least)
        cells = CellWeights(np.pad(rest, ((0, 0), (0, count)), constant_values=1))
        floor = max(floor or 0.0, inverse.least)
        frame = UnfilteredFrame(rows, columns, cells, floor=floor, inverse=inverse)
        lost, places = np.pad(lost, ((0, count), (0, 0))), np.arange(len(columns))
        for row in np.flatnonzero(~complete):
            hidden[int(row)] = frame.forward(1.0 * (places[~seen[row], None] == places))
    if alike and complete.all() and not sources.core.size:
        return replace(frame, uniform=True, idle=idle)
    factors = np.empty((len(rows), sources.core.shape[1], len(lost)))
    for term in range(factors.shape[1]):
        factors[:, term] = frame.forward(sources.factors[:, term]) * rows[:, None]
    weights = SourceWeights(frame.weights.cells, factors, sources.core, lost, hidden)
    frame = replace(frame, weights=weights)
    if len(variation) and len(exact := weights.exact_for_all):
        shadow = frame.forward(variation) @ exact.T
        idle += _floor_from_data(shadow, shape.per_row, STIFFNESS)[1]
    return replace(frame, idle=idle)


def _row_by_row(
    frame: Frame,
    values: Matrix,
    seen: Mask,
    covariances: Stack,
    shape: ModelForm,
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
        root = _inverse_root(covariance, shape.per_row)
        cells[row] = 1 / np.diag(covariance).clip(STIFFNESS * sizes[row])
        if not seen[row].all():
            blind = np.linalg.qr(root @ frame.mixing[:, ~seen[row]])[0]
            root -= blind @ (blind.T @ root)
        matrix[:] = root.T @ root
        cells[row] = np.minimum(cells[row], np.diag(matrix))
    return replace(frame, weights=RowWeights(matrices, cells))


def _whole_table(frame: Frame, seen: Mask, covariance: Stack, shape: ModelForm) -> Frame:
    kept = np.ix_(seen.ravel(), seen.ravel())
    scales = np.outer(frame.rows, frame.columns)[seen]
    scaled = covariance.reshape(seen.size, -1)[kept] * scales * scales[:, None]
    root = _inverse_root(scaled, shape.per_row * len(seen))
    precision = np.zeros((seen.size, seen.size))
    precision[kept] = root.T @ root
    weights = TableWeights(precision.reshape(covariance.shape), frame.weights.cells)
    return replace(frame, weights=weights)


def _null_directions(variances: Vector) -> tuple[Mask, float]:
    """Say which of the ascending eigenvalues are 0, and return the variance that means "exact".

    A pseudo-inverse would give them weight 0, the opposite of what is meant: after normalising, the
    model 0 would fit perfectly. They get a very small variance instead, unless the data refute it.
    """
    null = variances <= NULL * variances[-1]
    return null, float(max(STIFFNESS * variances[~null][0], NULL * variances[-1]))


def _floor_from_data(shadow: Matrix, factors: int, least: float) -> tuple[float, int]:
    """Return the variance for shared null directions, and how many of them hold no information.

    ``shadow`` (n, m) is the data along them. Whatever in it the model's ``factors`` cannot explain
    is error that the covariance missed, as one estimated from a few replicates does.
    """
    rows, count = shadow.shape
    squares = np.linalg.svd(shadow, compute_uv=False) ** 2
    if min(rows, count) > factors:
        left_over = float(squares[factors:].sum()) / ((rows - factors) * (count - factors))
        if left_over > 2 * least:
            return left_over, 0
    return least, count - int((squares > 4 * least * (rows + count)).sum())


def _inverse_root(covariance: Matrix, absorbed: int) -> Matrix:
    """Return R with Rᵀ R = Σ⁻¹, for a covariance whose null directions are its own.

    The scores can meet ``absorbed`` exact conditions. More than that cannot be meant as exact,
    and are trusted like the best-measured direction.
    """
    sd = np.sqrt(np.diag(covariance).clip(0))
    sd = np.where(sd > np.sqrt(NULL) * 1e-3 * sd.max(), sd, sd.max())
    variances, axes = np.linalg.eigh(covariance / sd / sd[:, None])
    null, least = _null_directions(variances)
    variances[null] = least if null.sum() <= absorbed else variances[~null][0]
    return (axes / np.sqrt(variances)).T / sd
