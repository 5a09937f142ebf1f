"""The errors of a weighted estimate: the scores', the loadings', and any evident misfit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special

from workbench.data.arrays import ALL, Array, blocks
from workbench.data.history.chain import Chain, Fold
from workbench.data.history.record import Entry, State
from workbench.data.history.step import Diagnostic, ErrorModel, Estimate, Mask, step_of
from workbench.data.table import Table, groups_of
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, PerSample, Shared
from workbench.kernels import stacks
from workbench.steps.validation.specimens import deal_folds

EVIDENT = 0.001  # a misfit that chance gives less often than this widens the errors
FOLDS = 5
BLOCK_CELLS = 2**15


def learn(
    table: Table,
    basis: Array,
    scores: Array,
    roots: Array,
    fit: Mapping[str, Any],
    *,
    intercept: bool,
) -> State:
    """Return what the fitted samples say of the model's own error.

    A row's coefficients on the ``basis`` begin with its ``scores``, and have the covariance R Rᵀ
    for its ``roots``. ``fit`` has the ``chi2`` and its ``dof``. An ``intercept`` is one by feature.
    """
    design, cells = _design(scores, intercept), _Cells(table, basis, scores, roots)
    (size, count), width = (design.shape[1], scores.shape[1]), len(basis)
    products = stacks.pair_products(design.T)
    normal, usual = np.zeros((len(products), width)), np.zeros(width)
    for rows in cells.blocks:
        # A cell that decides its own sample's scores says little about the loadings.
        weights, free = cells.weights(rows), cells.variances(rows)
        np.subtract(1, np.multiply(free, weights, out=free), out=free)
        if free.min() < 1e-6:
            free.clip(1e-6, out=free)
        usual += np.full(len(free), 1 / len(scores)) @ free
        normal += products[:, rows] @ np.multiply(free, weights, out=free)
    # Feature j's loadings have the covariance Dⱼ = (Tᵀ diag(W[:, j]) T)⁻¹.
    half = stacks.inverse_factor(stacks.cholesky(normal / usual, size))
    covariances = np.einsum("caj,cbj->jab", half, half)
    # A sample pulls the loadings towards its own noise, which adds Cᵢ Σⱼ wᵢⱼ Dⱼ tᵢ to its scores.
    packed, pulls = covariances[:, *stacks.pairs(size)], np.empty((len(scores), size, 1))
    for rows in cells.blocks:
        pulls[rows] = (cells.weights(rows) @ packed)[:, stacks.positions(size)] @ design[
            rows, :, None
        ]
    spare = 1 - count / np.maximum(cells.counts[:, 0], count)
    own, chi2, dof = roots[:, :count], fit["chi2"], fit["dof"]
    evident = dof > 0 and scipy.special.chdtrc(dof, chi2) < EVIDENT
    return {
        "loadings_cov": covariances,
        "pull": spare[:, None] * (own @ own.mT @ pulls[:, :count])[..., 0],
        "misfit_factor": float(np.sqrt(chi2 / dof)) if evident else 1.0,
    }


def estimate_errors(
    table: Table, basis: Array, scores: Array, roots: Array, state: State
) -> tuple[Errors, Array]:
    """Return the errors of the estimate on a ``basis`` (p, k), and the scores' covariances."""
    assert table.errors is not None
    factor, count = state.get("misfit_factor", 1.0), scores.shape[1]
    plain, roots = roots, factor * roots
    if "replicate_map" in state:
        roots[:, :count] = state["replicate_map"] @ roots[:, :count]
    covariances = roots[:, :count] @ roots[:, :count].mT
    covariances[np.isnan(scores[:, 0])] = np.nan
    basis, shape = np.nan_to_num(basis), table.errors.shape
    if "loadings_cov" not in state:  # format 1
        return Errors(shape, (Shared(basis), PerSample(roots))), covariances
    design = _design(scores, state["loadings_cov"].shape[1] > count)
    design, loadings_cov = stacks.pair_products(design.T).T, _doubled(state["loadings_cov"]).T
    cells, independent = _Cells(table, basis, scores, plain), table.errors.independent
    added, sd, kept = np.empty(shape), np.empty(shape), np.empty((len(scores), 1))
    for rows in cells.blocks:
        variances, own = np.abs(design[rows] @ loadings_cov), cells.variances(rows)
        part = _with_loadings if independent else _with_correlated_loadings
        variances, kept[rows] = part(variances, own, cells.weights(rows), cells.counts[rows])
        if factor != 1:
            variances *= factor**2
        np.sqrt(variances, out=added[rows])
        np.multiply(own, factor**2 * kept[rows].clip(0), out=sd[rows])
        if independent:
            np.sqrt(np.add(sd[rows], variances, out=own), out=sd[rows])
    common = Errors(shape, (Diagonal(added),))
    if not independent:
        gaps = np.isnan(table.values)
        stated, scale = replace(table.errors, coupled=False), factor * np.sqrt(1 - kept)
        if stated.shared or not gaps.any():
            common = stated.propagate([Diagonal(scale)])
        else:  # the stated errors say nothing of a missing cell
            measured = stated.propagate([Diagonal(scale * ~gaps)])
            common = replace(measured, common=Errors.from_sd(added * gaps))
    kept = kept.clip(0)
    errors = Errors(
        shape, (Shared(basis), PerSample(roots * kept[:, :, None] ** 0.5)), common=common
    )
    if "replicate_map" not in state:
        errors.remember_sd(sd if independent else np.sqrt(sd + common.sd**2, out=sd))
    return errors, covariances


def _with_correlated_loadings(
    variances: Array, own: Array, weights: Array, counts: Array
) -> tuple[Array, Array]:
    """As below, for h Σ + (1 − h) V C Vᵀ: the variances serve for the missing cells alone."""
    mean = np.vecdot(variances, weights)[:, None] / counts
    return variances + 2 * mean * own, 1 - mean


def _with_loadings(
    variances: Array, own: Array, weights: Array, counts: Array
) -> tuple[Array, Array]:
    """Return the variances that the loadings add, and the factor (n, 1) on the scores' covariance.

    They add (I − P) L (I − P)ᵀ, where P projects a row and L has the ``variances`` tᵀ Dⱼ t. With
    equal errors Σ, the whole covariance is h Σ + (1 − h) V C Vᵀ, where h is the sample's leverage.
    ``own`` is the diagonal of V C Vᵀ. The ``variances`` are overwritten.
    """
    mean = np.vecdot(variances, weights)[:, None] / counts
    shares = weights * own  # of each cell in its own estimate
    if (largest := shares.max(axis=1, keepdims=True)).max() > 1:
        shares, largest = shares.clip(max=1), largest.clip(max=1)
    free = 1 - shares
    leverage = np.multiply(variances, free, out=variances) * weights
    # The leverage of the cells that steer the scores. With unequal errors it is above the mean.
    steering = np.vecdot(leverage, shares) / np.vecdot(free, shares).clip(1e-9)
    steering = steering[:, None].clip(max=1)
    steered, largest = steering * shares, steering * largest
    if largest.max() + leverage.max() > 1:  # in a tiny table, the two parts can overlap
        steered += free * (steering - (1 - leverage).clip(0) / shares.clip(1e-9)).clip(0)
        largest = steered.max(axis=1, keepdims=True)
    # What is taken from the scores' part goes back on the diagonal, which keeps each cell's sd.
    taken = np.clip(2 * mean, largest, 1 + steering)
    variances *= free
    variances += np.multiply(np.subtract(taken, steered, out=steered), own, out=steered)
    return variances, 1 + steering - taken


class _Cells:
    """Each cell's weight, and the variance of its estimate if the loadings were exact.

    They come by blocks of rows, so that the many passes stay in the cache and take little memory.
    """

    def __init__(self, table: Table, basis: Array, scores: Array, roots: Array) -> None:
        assert table.errors is not None
        self.sd, self.unweighed = table.errors.sd, None
        count, width = table.values.shape
        self.blocks = list(blocks(count, width, max(BLOCK_CELLS, 16 * width)))
        self.counts = np.full((count, 1), width)  # of the cells that have a weight
        if self.sd.min() == 0 or np.isnan(table.values.sum() + scores.sum()):
            self.unweighed = (self.sd == 0) | np.isnan(table.values) | np.isnan(scores[:, :1])
            self.counts = (width - self.unweighed.sum(axis=1, keepdims=True)).clip(1)
        self.covariances = _doubled(roots @ roots.mT)
        self.products = stacks.pair_products(np.nan_to_num(basis).T)

    def weights(self, rows: slice) -> Array:
        weights = np.square(self.sd[rows])
        if self.unweighed is not None:
            weights[self.unweighed[rows]] = np.inf
        return np.divide(1, weights, out=weights)

    def variances(self, rows: slice) -> Array:
        """Return vⱼᵀ Cᵢ vⱼ."""
        variances = self.covariances[rows] @ self.products
        return np.abs(variances, out=variances)


def _doubled(matrices: Array) -> Array:
    """Pack symmetric matrices (m, k, k), so that a product with `pair_products` gives vᵀ M v."""
    columns, rows = stacks.pairs(matrices.shape[1])
    return matrices[:, columns, rows] * stacks.multiplicities(matrices.shape[1])


def _design(scores: Array, intercept: bool) -> Array:
    return np.column_stack([np.nan_to_num(scores), np.ones((len(scores), int(intercept)))])


def calibrate_on_replicates(step: Estimate, table: Table, state: State) -> State:
    """Compare the scores' covariances with the scatter of replicates that were left out.

    Errors that came from replicates are a fitted model too, and the weights learn to ignore just
    the noise that those replicates had. If the scatter is evidently another, the result has the
    ``replicate_map`` A that makes A C Aᵀ fit it, and its mean ``replicate_factor``.
    """
    whole = table.whole[0] if table.whole else table
    if not any(entry.labels for entry in whole.record.entries):
        return {}
    chain = Chain.of(whole).without(Diagnostic)
    if (at := chain.last(ErrorModel)) < 0 or not chain.entries[at].labels:
        return {}
    used = np.flatnonzero(whole.features.isin(table.features))
    fitted = Entry(step.call, step.options, state, used_features=used)
    chain = chain.starting_at(at)
    whole_chain = replace(chain, entries=(*chain.entries, fitted))
    loadings = np.zeros((len(whole.features), state["model"]["loadings"].shape[1]))
    # The dual basis, which is the loadings themselves if they are orthonormal.
    loadings[used] = np.linalg.pinv(np.nan_to_num(state["model"]["loadings"])).T
    try:
        folds = deal_folds(whole_chain, whole, FOLDS)[0]
        parts = chain.cross_validate(folds, partial(_scatter, whole_chain, loadings), warm=True)
    except ValueError:
        return {}  # too few specimens to leave some out
    deviations, claimed, shares = (np.concatenate(each) for each in zip(*parts, strict=True))
    count, dof = loadings.shape[1], shares.sum()
    if dof < count + 2:
        return {}
    sizes = np.einsum("ab,iab->i", np.linalg.pinv(claimed.mean(axis=0)), claimed)
    expected = np.tensordot(shares / sizes, claimed, 1)
    ratios, axes = scipy.linalg.eigh((deviations.T / sizes) @ deviations, expected)
    ratios = ratios.clip(1e-6)
    surprise = dof * np.sum(ratios - 1 - np.log(ratios))  # the likelihood-ratio statistic
    if scipy.special.chdtrc(count * (count + 1) / 2, surprise) > 10 * EVIDENT:
        return {}
    # A covariance from few replicates needs Hotelling's ellipse in place of the χ² one.
    ratios *= dof / (dof - 1) * scipy.special.fdtri(2, dof - 1, 0.95) / -np.log(0.05)
    return {
        "replicate_map": np.linalg.solve(axes.T, np.sqrt(ratios)[:, None] * axes.T),
        "replicate_factor": float(np.sqrt(ratios.mean())),
    }


def _refitted(entry: Entry, table: Table) -> Entry:
    assert entry.used_features is not None
    whole = len(entry.used_features) == len(table.features)
    rows = np.arange(len(table.values))
    used = table if whole else replace(table.take(ALL, entry.used_features), whole=(table, rows))
    return replace(entry, state=step_of(entry).refit(used, entry.state))


def _scatter(
    chain: Chain, loadings: Array, fold: Fold, _: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return the held-out scores less their replicates' mean, their covariances and their dof.

    The ``fold`` stops short of the chain's last step, whose estimate of the fitted samples would
    cost as much as its fit.
    """
    entry, rows = _refitted(chain.entries[-1], fold.fitted), chain.lineage()[0][fold.held_out_rows]
    groups = groups_of(chain.entries[0].labels.values())
    if any(isinstance(step, ErrorModel) and step.averages for _, step in chain):
        rows = np.flatnonzero(np.isin(groups, groups[rows]))
    if len(rows) > len(fold.held_out.values) or chain.last(Mask) < 0:  # as ``project`` sees them
        refitted = chain.fitted_as(replace(fold.fitted, record=fold.fitted.record.then(entry)))
        held_out = refitted.apply(chain.source.take(rows), own_errors=False)
    else:
        held_out = Chain(fold.held_out, (entry,)).run()
    turn = np.nan_to_num(held_out.result("loadings", "feature", "component")).T @ loadings
    scores = held_out.result("scores", "sample", "component") @ turn
    claimed = turn.T @ held_out.result("scores_cov", "sample", "component", "component_") @ turn
    placed = ~np.isnan(scores[:, 0])
    members = np.unique(groups[rows][placed], return_inverse=True)[1]
    sizes = np.bincount(members)
    means = np.zeros((len(sizes), scores.shape[1]))
    np.add.at(means, members, scores[placed] / sizes[members, None])
    repeated = sizes[members] > 1
    deviations = scores[placed] - means[members]
    return deviations[repeated], claimed[placed][repeated], 1 - 1 / sizes[members][repeated]
