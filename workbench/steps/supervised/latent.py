"""The components that predictions are made from: PLS, principal, or maximum likelihood."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.data.arrays import Array
from workbench.data.history.chain import steps_of
from workbench.data.history.record import State
from workbench.data.history.step import ErrorModel, Estimate
from workbench.data.repeats import progress
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import merged
from workbench.kernels.arrays import fixed_signs
from workbench.kernels.mlpca import fitting, rank_choice, scoring
from workbench.kernels.mlpca.filters import ridged_inverse
from workbench.kernels.mlpca.gross_cells import medians
from workbench.kernels.mlpca.model import Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import Plan, Tolerances
from workbench.kernels.pls import pls_axes
from workbench.kernels.principal import centred, principal_axes
from workbench.kernels.row_space import RowSpace
from workbench.steps.decomposition.mlpca_input import largest_rank, noise_of, shape_of

# Added to the errors' correlation matrix. Where that is nearly singular, as after smoothing or when
# instruments differ, exact whitening would put all its trust in directions that hold little signal.
RIDGE = 1e-3
# MLPCA is fitted at each rank in each fold, and ranks that fit noise settle slowly.
PLAN = Plan(starts=1, tolerances=Tolerances(1e-4, 1e-5, 1e-3))
# In a table of so many cells, noise is told from a component by its gain, and a fit can stop once
# a step gains only this share of what a component of noise does.
LARGE, SETTLED = 50_000, 0.02


class Components(NamedTuple):
    """What places a sample, and the scores (f, k, n) of the samples under each weighting.

    The ``space`` has ``offset`` and ``scale`` (p,), and ``projection`` and ``loadings`` (p, k).
    """

    space: State
    scores: Array
    exhausted: bool = False  # the last components are noise, so no more will help


class Placed(NamedTuple):
    """Samples in a space."""

    scores: Array  # (k, n)
    covariances: Array | None  # (n, k, k)
    q: Array  # (k, n): the squared residual after 1, 2, ..., k components


def has_errors_to_use(table: Table) -> bool:
    """Whether errors are known, and no step such as ``mlpca`` has weighed by them already."""
    steps = [step for step in steps_of(table) if isinstance(step, ErrorModel | Estimate)]
    return table.errors is not None and not (steps and isinstance(steps[-1], Estimate))


def typical_sd(table: Table, weighted: bool) -> Array:
    """Return the median sd of each feature, or ones if the errors are not to be used."""
    if not weighted or table.errors is None:
        return np.ones(table.values.shape[1])
    sd = table.errors.sd[0] if table.errors.shared else medians(table.errors.sd, 0)
    return np.where(sd > 0, sd, np.median(sd[sd > 0]) if sd.any() else 1.0)


class _Whitened:
    """A centred table in coordinates where its typical errors are equal and independent."""

    def __init__(self, table: Table, shares: Array, weighted: bool) -> None:
        self.values, self.offset, self.rounding = centred(table.values, shares)
        self.scale, self.inverse = typical_sd(table, weighted), None
        if not weighted or table.errors is None:
            return
        self.values /= self.scale
        self.rounding /= self.scale.min()
        if table.errors.shared and not table.errors.independent:
            root = merged(table.errors.root) * (1 / self.scale[:, None])
            self.inverse = ridged_inverse(root, RIDGE + (table.errors.sd[0] == 0))
            self.values = self.inverse.inputs(self.values)

    def directions(self, axes: Array) -> Array:
        """Return the directions (p, k) that give the same scores from the values as they were."""
        axes = axes if self.inverse is None else self.inverse.transposed(axes.T).T
        return axes / self.scale[:, None]

    def components(self, projection: Array, loadings: Array, scores: Array) -> Components:
        loadings = loadings if self.inverse is None else self.inverse.outputs(loadings.T).T
        loadings = loadings * self.scale[:, None]
        signs = fixed_signs(loadings)
        space = {"offset": self.offset, "scale": self.scale, "loadings": loadings * signs}
        space["projection"] = self.directions(projection) * signs
        return Components(space, scores * signs[:, None])


def pls_components(
    table: Table, targets: Array, weights: Array, most: int, *, weighted: bool
) -> Components:
    """Return up to ``most`` PLS components. The first of the ``weights`` (f, n) gives the space."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    whitened = _Whitened(table, shares[0], weighted)
    rows = RowSpace.of(whitened.values)
    *axes, scores = pls_axes(rows.coordinates, targets, shares, most)
    directions, rotations, loadings = map(rows.in_features, axes)
    found = whitened.components(rotations, loadings, scores)
    found.space["weights"] = whitened.directions(directions) * whitened.scale[:, None]
    return found


def principal_components(table: Table, most: int, *, weighted: bool) -> Components:
    """Return up to ``most`` principal components, which are MLPCA's if all samples share errors."""
    whitened = _Whitened(table, np.ones(len(table.values)), weighted)
    axes = principal_axes(whitened.values, most, noise=whitened.rounding)[1]
    return whitened.components(axes, axes, (whitened.values @ axes).T[None])


def likelihood_components(table: Table, most: int) -> Iterator[Components]:
    """Yield MLPCA at rank 1, 2, ..., each from the one before. They share no components."""
    noise, scale, below = noise_of(table), typical_sd(table, True), None
    (rows, columns), chi2, dof = table.values.shape, np.empty(0), np.empty(0, int)
    large, plan = table.values.size >= LARGE, PLAN
    if large:
        tolerance = SETTLED * (rows**-0.5 + columns**-0.5) ** 2
        plan = replace(PLAN, tolerances=Tolerances(tolerance, tolerance, 1e-3))
    for rank in range(1, largest_rank(table, "column", most) + 1):
        shape = shape_of(rank, "column")
        with progress("MLPCA", 1.0) as advance:
            found = fitting.fit(table.values, noise, shape, plan, warm=below, progress=advance)
        below, chi2, dof = found.model, np.r_[chi2, found.chi2 + 1e-300], np.r_[dof, found.dof]
        gain, limit = rank_choice.gains(np.arange(1, rank + 1), chi2, dof, rows - 1, columns)
        exhausted = large and bool((gain < limit)[-2:].all())
        space = {"offset": below.offset, "scale": scale, "loadings": below.loadings}
        # Each sample has a projection of its own. This is the one for typical errors.
        space["projection"] = np.linalg.pinv(below.loadings / scale[:, None]).T / scale[:, None]
        scores = found.factors.scores @ (found.factors.basis.T @ below.loadings)
        scores += (found.factors.offset - below.offset) @ below.loadings
        yield Components(space | {"subspace": vars(below)}, scores.T[None], exhausted)


def place(space: State, table: Table) -> Placed:
    """Return the scores of any samples, their covariances, and what the scores leave out."""
    errors, scale = table.errors, space["scale"]
    if "subspace" in space:
        typical = Noise("cells", np.broadcast_to(scale, table.values.shape))
        shape = shape_of(space["loadings"].shape[1], "column")
        noise = noise_of(table) if errors else typical
        found = scoring.score(table.values, noise, shape, Subspace(**space["subspace"]))
        q = np.broadcast_to(found.chi2, found.coefficients.T.shape)
        return Placed(found.coefficients.T, found.roots @ found.roots.mT if errors else None, q)
    deviations = table.values - space["offset"]
    scores = (deviations @ space["projection"]).T
    deviations /= scale
    loadings = space["loadings"] / scale[:, None]
    gram, total = loadings.T @ loadings, np.vecdot(deviations, deviations)
    overlaps = (2 * np.tril(gram, -1) + np.diag(np.diag(gram))) @ scores
    q = total + (scores * (overlaps - 2 * (deviations @ loadings).T)).cumsum(axis=0)
    q[q < 1e-12 * total] = 0  # rounding
    return Placed(scores, errors.project(space["projection"]) if errors else None, q)
