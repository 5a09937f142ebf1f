"""The errors of a weighted estimate: the scores', the loadings', and any evident misfit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special

from workbench.data.arrays import Array
from workbench.data.history.chain import Chain, Fold
from workbench.data.history.record import Entry, State
from workbench.data.history.step import Diagnostic, ErrorModel, Estimate, Mask
from workbench.data.table import Table, groups_of
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, PerSample, Shared
from workbench.kernels import stacks
from workbench.steps.validation.specimens import deal_folds

EVIDENT = 0.001  # a misfit that chance gives less often than this widens the errors
FOLDS = 5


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
    design, weights = _design(scores, intercept), _weights(table) * ~np.isnan(scores[:, :1])
    size, count = design.shape[1], scores.shape[1]
    # A cell that decides its own sample's scores says little about the loadings.
    free = 1 - (weights * _cell_variances(roots, basis)).clip(max=1 - 1e-6)
    informing = weights * free / free.mean(axis=0)
    # Feature j's loadings have the covariance Dⱼ = (Tᵀ diag(W[:, j]) T)⁻¹.
    lower = stacks.cholesky(stacks.pair_products(design.T) @ informing, size)
    half = stacks.inverse_factor(lower)
    covariances = np.einsum("caj,cbj->jab", half, half)
    # A sample pulls the loadings towards its own noise, which adds Cᵢ Σⱼ wᵢⱼ Dⱼ tᵢ to its scores.
    pulls = (weights @ covariances.reshape(-1, size**2)).reshape(-1, size, size) @ design[..., None]
    spare = 1 - count / np.maximum(np.count_nonzero(weights, axis=1), count)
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
    own = _cell_variances(plain, basis)
    common, kept = _loadings_errors(table, scores, own, state["loadings_cov"], factor)
    errors = Errors(
        shape, (Shared(basis), PerSample(roots * np.sqrt(kept)[:, :, None])), common=common
    )
    if "replicate_map" not in state:
        own *= factor**2 * kept
        errors.remember_sd(np.sqrt(own + common.sd**2))
    return errors, covariances


def _loadings_errors(
    table: Table, scores: Array, own: Array, loadings_cov: Array, factor: float
) -> tuple[Errors, Array]:
    """Return the errors that the loadings add, and the factor (n, 1) on the scores' covariance.

    They add (I − P) L (I − P)ᵀ, where P projects a row and L has the variances tᵀ Dⱼ t. With equal
    errors Σ, the whole covariance is h Σ + (1 − h) V C Vᵀ, where h is the sample's leverage.
    ``own`` is the diagonal of V C Vᵀ.
    """
    assert table.errors is not None
    design, weights = _design(scores, loadings_cov.shape[1] > scores.shape[1]), _weights(table)
    variances = np.abs(_pairs(design) @ loadings_cov.reshape(len(loadings_cov), -1).T)
    leverage = variances * weights
    mean = (leverage.sum(axis=1) / np.count_nonzero(weights, axis=1).clip(1))[:, None]
    if not table.errors.independent:
        errors, scale = replace(table.errors, coupled=False), factor * np.sqrt(mean)
        gaps = np.isnan(table.values)
        if errors.shared or not gaps.any():
            return errors.propagate([Diagonal(scale)]), 1 - mean.clip(max=1)
        in_gaps = Errors.from_sd(factor * np.sqrt(variances + 2 * mean * own) * gaps)
        measured = errors.propagate([Diagonal(scale * ~gaps)])
        return replace(measured, common=in_gaps), 1 - mean.clip(max=1)
    shares = (weights * own).clip(max=1)  # of each cell in its own estimate
    # The leverage of the cells that steer the scores. With unequal errors it is above the mean.
    free = 1 - shares
    steering = np.vecdot(leverage * free, shares) / np.vecdot(free, shares).clip(1e-9)
    steering = steering[:, None].clip(max=1)
    # What is taken from the scores' part goes back on the diagonal, which keeps each cell's sd.
    steered = steering * shares
    if steering.max() + leverage.max() > 1:  # in a tiny table, the two parts can overlap
        steered += free * (steering - (1 - leverage * free).clip(0) / shares.clip(1e-9)).clip(0)
    taken = np.clip(2 * mean, steered.max(axis=1, keepdims=True), 1 + steering)
    variances *= free**2
    variances += own * (taken - steered)
    return Errors(own.shape, (Diagonal(factor * np.sqrt(variances.clip(0))),)), 1 + steering - taken


def _cell_variances(roots: Array, basis: Array) -> Array:
    """Return vⱼᵀ Cᵢ vⱼ, (n, p)."""
    return np.abs((roots @ roots.mT).reshape(len(roots), -1) @ _pairs(np.nan_to_num(basis)).T)


def _pairs(rows: Array) -> Array:
    return (rows[:, :, None] * rows[:, None]).reshape(len(rows), -1)


def _design(scores: Array, intercept: bool) -> Array:
    return np.column_stack([np.nan_to_num(scores), np.ones((len(scores), int(intercept)))])


def _weights(table: Table) -> Array:
    assert table.errors is not None
    sd, weights = table.errors.sd, np.zeros(table.values.shape)
    np.divide(1, sd, out=weights, where=(sd > 0) & ~np.isnan(table.values))
    return np.square(weights, out=weights)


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
    chain = replace(chain, entries=(*chain.entries, fitted))
    loadings = np.zeros((len(whole.features), state["model"]["loadings"].shape[1]))
    # The dual basis, which is the loadings themselves if they are orthonormal.
    loadings[used] = np.linalg.pinv(np.nan_to_num(state["model"]["loadings"])).T
    try:
        folds = deal_folds(chain, whole, FOLDS)[0]
        parts = chain.cross_validate(folds, partial(_scatter, chain, loadings), warm=True)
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


def _scatter(
    chain: Chain, loadings: Array, fold: Fold, _: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return the held-out scores less their replicates' mean, their covariances and their dof."""
    held_out, rows = fold.held_out, chain.lineage()[0][fold.held_out_rows]
    groups = groups_of(chain.entries[0].labels.values())
    if any(isinstance(step, ErrorModel) and step.averages for _, step in chain):
        rows = np.flatnonzero(np.isin(groups, groups[rows]))
    if len(rows) > len(held_out.values) or chain.last(Mask) < 0:  # as ``project`` will see them
        held_out = chain.fitted_as(fold.fitted).apply(chain.source.take(rows), own_errors=False)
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
