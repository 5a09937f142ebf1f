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
    design, weights = _design(scores, intercept), _weights(table)
    weights[np.isnan(scores[:, 0])] = 0
    size, count = design.shape[1], scores.shape[1]
    # A cell that decides its own sample's scores says little about the loadings.
    free = _cell_variances(roots, basis)
    np.subtract(1, np.multiply(free, weights, out=free), out=free).clip(1e-6, out=free)
    usual = free.mean(axis=0)
    free *= weights
    # Feature j's loadings have the covariance Dⱼ = (Tᵀ diag(W[:, j]) T)⁻¹.
    lower = stacks.cholesky(stacks.pair_products(design.T) @ free / usual, size)
    half = stacks.inverse_factor(lower)
    covariances = np.einsum("caj,cbj->jab", half, half)
    # A sample pulls the loadings towards its own noise, which adds Cᵢ Σⱼ wᵢⱼ Dⱼ tᵢ to its scores.
    pulls = (weights @ covariances.reshape(-1, size**2)).reshape(-1, size, size) @ design[..., None]
    spare = 1 - count / np.maximum((weights > 0).sum(axis=1), count)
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
    design = _pairs(_design(scores, state["loadings_cov"].shape[1] > count))
    loadings_cov, gaps = state["loadings_cov"].reshape(len(basis), -1).T, np.isnan(table.values)
    own, weights = _cell_variances(plain, basis), _weights(table)
    added, kept = np.empty(shape), np.empty((len(scores), 1))
    for rows in blocks(*shape, 2**15):  # many passes, which are quick while a block is in the cache
        variances = np.abs(design[rows] @ loadings_cov)
        part = _with_loadings if table.errors.independent else _with_correlated_loadings
        variances, kept[rows] = part(variances, own[rows], weights[rows])
        added[rows] = factor * np.sqrt(variances)
    common = Errors(shape, (Diagonal(added),))
    if not table.errors.independent:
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
        own *= factor**2 * kept
        own += np.square(common.sd, out=weights)
        errors.remember_sd(np.sqrt(own, out=own))
    return errors, covariances


def _mean_leverage(leverage: Array, weights: Array) -> Array:
    return (leverage.sum(axis=1) / (weights > 0).sum(axis=1).clip(1))[:, None]


def _with_correlated_loadings(variances: Array, own: Array, weights: Array) -> tuple[Array, Array]:
    """As below, for h Σ + (1 − h) V C Vᵀ: the variances serve for the missing cells alone."""
    mean = _mean_leverage(variances * weights, weights)
    return variances + 2 * mean * own, 1 - mean


def _with_loadings(variances: Array, own: Array, weights: Array) -> tuple[Array, Array]:
    """Return the variances that the loadings add, and the factor (n, 1) on the scores' covariance.

    They add (I − P) L (I − P)ᵀ, where P projects a row and L has the ``variances`` tᵀ Dⱼ t. With
    equal errors Σ, the whole covariance is h Σ + (1 − h) V C Vᵀ, where h is the sample's leverage.
    ``own`` is the diagonal of V C Vᵀ.
    """
    leverage = variances * weights
    mean = _mean_leverage(leverage, weights)
    shares = (weights * own).clip(max=1)  # of each cell in its own estimate
    free = 1 - shares
    leverage *= free
    # The leverage of the cells that steer the scores. With unequal errors it is above the mean.
    steering = np.vecdot(leverage, shares) / np.vecdot(free, shares).clip(1e-9)
    steering = steering[:, None].clip(max=1)
    steered = steering * shares
    if (steered + leverage).max() > 1:  # in a tiny table, the two parts can overlap
        steered += free * (steering - (1 - leverage).clip(0) / shares.clip(1e-9)).clip(0)
    # What is taken from the scores' part goes back on the diagonal, which keeps each cell's sd.
    taken = np.clip(2 * mean, steered.max(axis=1, keepdims=True), 1 + steering)
    return (variances * free**2 + own * (taken - steered)).clip(0), 1 + steering - taken


def _cell_variances(roots: Array, basis: Array) -> Array:
    """Return vⱼᵀ Cᵢ vⱼ, (n, p)."""
    variances = (roots @ roots.mT).reshape(len(roots), -1) @ _pairs(np.nan_to_num(basis)).T
    return np.abs(variances, out=variances)


def _pairs(rows: Array) -> Array:
    return (rows[:, :, None] * rows[:, None]).reshape(len(rows), -1)


def _design(scores: Array, intercept: bool) -> Array:
    return np.column_stack([np.nan_to_num(scores), np.ones((len(scores), int(intercept)))])


def _weights(table: Table) -> Array:
    assert table.errors is not None
    sd = table.errors.sd
    weights = np.square(sd)
    if sd.min() == 0 or np.isnan(table.values.sum()):
        weights[(sd == 0) | np.isnan(table.values)] = np.inf
    return np.reciprocal(weights, out=weights)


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
