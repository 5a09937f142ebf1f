"""How far each sample lies from the others within a view, and from the view itself."""

import numbers
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import scipy.special
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.chain import Chain, Fold
from workbench.data.history.record import Entry, State
from workbench.data.history.runner import run
from workbench.data.history.step import (
    Diagnostic,
    Estimate,
    LinearView,
    Mask,
    Model,
    Select,
    step_of,
)
from workbench.data.layout import CELLS, to_table
from workbench.data.table import Results, Table
from workbench.data.uncertainty.errors import correlation
from workbench.data.uncertainty.sample_weights import weights_around_gaps
from workbench.kernels import limits
from workbench.kernels.limits import Reference
from workbench.steps.errors.recorded import limits_of
from workbench.steps.validation.specimens import deal_folds

SINGULAR = 1e-12  # of the scores' largest variance
# The last model's figures, so that projecting batch after batch cross-validates it only once.
_LAST_TRAINING: dict[str, dict[str, Any]] = {}


def distances(result: xr.Dataset, *, level: float = 0.95) -> xr.Dataset:
    """Find the samples that are extreme within a view (T²), or that it fails to describe (Q).

    Parameters
    ----------
    result
        A linear view, such as that of ``pca``, or the result of ``mlpca`` or ``mcr``; or new
        samples that ``project`` placed in one. Their limits come from cross-validation.
    level
        The share of ordinary samples that should lie below each limit. The limits allow for skewed
        data.

    Returns
    -------
    xarray.Dataset
        The same result, with ``t2``, ``t2_limit``, ``t2_contribution``, and ``residual``. Then
        ``q`` and ``q_limit``; or, for MLPCA or MCR with errors, ``sample_chi2_limit``,
        ``sample_p_value``, ``feature_chi2``, ``feature_dof`` and ``weighted_residual``.

    See Also
    --------
    plot.distances, plot.contributions, project

    References
    ----------
    J. E. Jackson and G. S. Mudholkar, *Technometrics* 21 (1979) 341–349.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> checked = wb.distances(wb.pca(wine, 3))
    >>> int((checked["t2"] > checked["t2_limit"]).sum()) < 10
    True
    """
    if not isinstance(level, numbers.Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    table = to_table(result)
    if not _is_linear(table):
        raise ValueError(
            "distances needs a linear view as the last step, such as wb.pca(ds), "
            "wb.mlpca(ds, rank) or wb.mcr(ds, n_components)."
        )
    Chain.of(table, "distances")
    return run(Distances(float(level)), table)


@dataclass(frozen=True)
class Distances(Diagnostic):
    call = "distances"
    level: float

    def describe(self, table: Table, state: State) -> Results:
        view = _Fitted.of(table)
        shown = table.result("component", "component") - 1
        if view.entry.borrowed and len(shown) < len(view.entry.state["training"]["covariance"]):
            raise ValueError(
                "The limits for new samples hold for all components together. Call distances "
                "before selecting components, or fit fewer."
            )
        residuals = view.residuals(shown)
        training = view.training(shown, residuals)
        results = _leverage(view, shown, training)
        t2_limit = partial(_t2_limit, training)
        results["t2_limit"] = view.limit(results["t2"][1], t2_limit, self.level)
        results["residual"] = (CELLS, residuals, {**view.given.attrs, "long_name": "Residual"})
        if view.is_weighted:
            results |= _chi2_parts(view, residuals, training, self.level)
        else:
            q = view.misfits(residuals)
            results["q"] = ("sample", q, {"long_name": "Q, the squared residual"})
            results["q_limit"] = view.limit(q, partial(_q_limit, training), self.level)
        results["level"] = self.level
        found = replace(view.result, results={}).with_results(results)
        return Chain(found, view.selections).run().results


def with_training(projected: Table, fitted: Table) -> Table:
    """Return new samples that remember how far held-out samples lay, for their limits."""
    entries = list(projected.record.entries)
    chain = Chain(projected, tuple(entries))
    at = chain.last(Model)
    if not _is_linear(fitted) or "targets" in entries[at].state:
        return projected
    record = fitted.record
    key = joblib.hash((record.source_bytes, record.source_cells, record.entries))
    training = _LAST_TRAINING.get(key) or _held_out_training(fitted)
    _LAST_TRAINING.clear()
    _LAST_TRAINING[key] = training
    entries[at] = replace(entries[at], state=entries[at].state | {"training": training})
    return replace(projected, record=replace(projected.record, entries=tuple(entries)))


def _held_out_training(fitted: Table) -> dict[str, Any]:
    """Return what the limits need, with the distances that left-out samples reach."""
    view, whole = _Fitted.of(fitted), Chain.of(fitted)
    shown, (count, width) = view.components, view.given.values.shape
    training = view.training(shown, view.residuals(shown))
    if view.entry.borrowed:
        return training
    chain, weights = whole.split()[0], view.weights
    rows, found = np.arange(count), _distances(view, training)
    # The fit shrinks a sample's own Q by about 2k/n, and Q scatters by about √(2/p).
    if count < 20 * len(shown) * np.sqrt(width):
        with suppress(ValueError):  # too few specimens to leave one out
            folds = deal_folds(chain, view.result, 20 if count <= 40 else 10)[0]
            parts = chain.cross_validate(folds, _held_out_distances, warm=True)
            rows, found = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    t2, misfits = (Reference.of(each, weights[rows]) for each in found)
    usual = np.nanmean(view.result.result("sample_dof", "sample")) if view.is_weighted else 0
    return training | {"t2": t2, "misfits": misfits, "sample_dof": usual}


def _held_out_distances(fold: Fold, _: np.random.Generator) -> tuple[Array, Array]:
    fitted, held_out = (
        _Fitted(given, result.record.entries[-1], result, ())
        for given, result in ((fold.fitted, fold.fitted), (fold.held_out_input, fold.held_out))
    )
    return fold.held_out_rows, _distances(held_out, fitted.spread(fitted.components))


def _distances(view: "_Fitted", training: dict[str, Any]) -> Array:
    """Return each sample's T² and misfit, (2, n)."""
    t2 = _leverage(view, view.components, training)["t2"][1]
    return np.array([t2, view.misfits(view.residuals(view.components))])


def _t2_limit(training: dict[str, Any], level: float) -> Any:
    if "t2" in training:
        return Reference(*training["t2"]).limit(level)
    scaled = correlation(training["covariance"])[0]  # closure takes a dimension from the scores
    components = max(np.linalg.matrix_rank(scaled, hermitian=True, rtol=SINGULAR), 1)
    # The usual F limit is too high for a few samples, which cannot lie far from their own mean.
    limit = limits.t2_limit if training["count"] >= 25 * components else limits.own_t2_limit
    return limit(training["count"], components, level)


def _q_limit(training: dict[str, Any], level: float) -> Any:
    if "misfits" in training:
        return Reference(*training["misfits"]).limit(level)
    return limits.q_limit(training["moments"], level)


def _is_linear(table: Table) -> bool:
    """Say whether the scores are a linear map of the values, or of an estimate of them."""
    if "projection" in table.results:
        return set(table.results["projection"].dims) <= {"feature", "component"}
    if not {"scores", "loadings"} <= set(table.results):
        return False
    fitted = Chain.of(table).split()[0].entries
    return bool(fitted) and isinstance(step_of(fitted[-1]), Estimate)


@dataclass(frozen=True)
class _Fitted:
    """The step that made a view, taken again from the record, since MLPCA's input is only there."""

    given: Table
    entry: Entry
    result: Table
    selections: tuple[Entry, ...]  # made after it

    @classmethod
    def of(cls, table: Table) -> "_Fitted":
        chain, edits = Chain.of(table).split()
        last = chain.starting_at(len(chain.entries) - 1)
        cuts = tuple(edit for edit in edits if isinstance(step_of(edit), Select | Mask))
        return cls(last.source, last.entries[0], last.run(), cuts)

    @property
    def is_weighted(self) -> bool:
        return "sample_chi2" in self.result.results

    def axes(self, name: str, shown: Array) -> Array:
        return np.nan_to_num(self.result.result(name, "feature", "component")[:, shown])

    def projection(self, shown: Array) -> Array:
        """Return the map from the result's values to its scores."""
        if "projection" in self.result.results:
            return self.axes("projection", shown)
        return np.linalg.pinv(self.axes("loadings", self.components)).T[:, shown]

    @property
    def left_out(self) -> Array:
        """The gross cells, which a robust fit flagged and did not use."""
        flags = self.result.results.get("outlier")
        return np.zeros((1, 1), bool) if flags is None else flags.transpose(*CELLS).values == 1

    def scores(self, shown: Array) -> Array:
        return self.result.result("scores", "sample", "component")[:, shown]

    def residuals(self, shown: Array) -> Array:
        """Return what is left after the estimate, or else after the span of the loadings."""
        if not isinstance(step := step_of(self.entry), LinearView):
            residuals = self.given.values - self.result.values
            if (below := limits_of(self.given)) is not None:
                residuals[below.cells] = np.nan  # half of a limit is no measurement
            return residuals
        deviations = self.given.values - self.result.result("offset", "feature")
        known = ~np.isnan(deviations)
        basis = np.linalg.qr(step.span(self.axes("loadings", shown)))[0]
        deviations[~known] = 0
        residuals = deviations - deviations @ basis @ basis.T
        if np.linalg.norm(residuals) <= 1e-13 * np.linalg.norm(deviations):
            residuals[:] = 0  # the view has every dimension of the data
        return np.where(known, residuals, np.nan)

    @property
    def components(self) -> Array:
        return np.arange(self.result.results["scores"].sizes["component"])

    @property
    def weights(self) -> Array:
        """Wild samples, which a weighted view ignores, must not widen its limits either."""
        placed = ~np.isnan(self.scores(self.components)).any(axis=1)
        return placed.astype(float) * (
            weights_around_gaps(self.result) if self.entry.options.get("weighted") else 1.0
        )

    def misfits(self, residuals: Array) -> Array:
        """Return each sample's Q or, for a weighted estimate, its χ² per degree of freedom."""
        if self.is_weighted:
            chi2, dof = (
                self.result.result(name, "sample") for name in ("sample_chi2", "sample_dof")
            )
            return chi2 / np.where(dof > 0, dof, np.nan)
        squares = np.nansum(residuals**2, axis=1, where=~self.left_out)
        return np.where(self.weights > 0, squares, np.nan)

    def limit(self, found: Array, usual: Callable[[float], float], level: float) -> Any:
        """Return the limit of a distance. That of new samples has the data's own shape already."""
        if self.entry.borrowed:
            return usual(level)
        limit = limits.long_tail_limit(found, self.weights, usual, level)
        return (), limit, {"if_normal": float(usual(level))}

    def spread(self, shown: Array) -> dict[str, Any]:
        """Return the number, the mean and the scores' covariance of the samples."""
        rows = self.weights > 0
        scores, weights = self.scores(shown)[rows], self.weights[rows]
        centred = np.sqrt(weights)[:, None] * (scores - weights @ scores / len(weights))
        return {
            "count": round(len(weights) ** 2 / (weights @ weights)),
            "centre": weights @ np.nan_to_num(self.result.values[rows]) / len(weights),
            "covariance": centred.T @ centred / max(len(centred) - 1, 1),
        }

    def training(self, shown: Array, residuals: Array) -> dict[str, Any]:
        """Return what the limits need to know of the samples that were fitted."""
        if self.entry.borrowed:
            return self.entry.state["training"]
        training, weights = self.spread(shown), self.weights
        if self.is_weighted:
            by_sample = np.nansum(self.result.result("sample_dof", "sample"))
            return training | {"spent": 1 - self.entry.state["dof"] / max(by_sample, 1)}
        # Jackson and Mudholkar need the residuals' covariance, and the same one in every sample.
        if training["count"] < 5 * residuals.shape[1] or self.given.errors is not None:
            return training | {
                "misfits": Reference.of(self.misfits(residuals), weights, shaped=False)
            }
        scaled = np.sqrt(weights)[:, None] * np.nan_to_num(residuals) * ~self.left_out
        return training | {"moments": limits.residual_moments(scaled[weights > 0])}


def _leverage(view: _Fitted, shown: Array, training: dict[str, Any]) -> dict[str, Any]:
    """Return T², the Mahalanobis distance of the scores, and each feature's share of it."""
    order = np.arange(len(shown)) if not view.entry.borrowed else shown
    scaled, sizes = correlation(training["covariance"][np.ix_(order, order)])
    projection = view.projection(shown) / np.where(sizes > 1e-13 * sizes.max(), sizes, np.inf).T
    deviations = view.result.values - training["centre"]
    scores = np.nan_to_num(deviations) @ projection
    scores[np.isnan(view.scores(shown))] = np.nan
    pulled = scores @ np.linalg.pinv(scaled, hermitian=True, rtol=SINGULAR)
    contributions = deviations * (pulled @ projection.T)
    return {
        "t2": ("sample", np.vecdot(scores, pulled), {"long_name": "Hotelling's T²"}),
        "t2_contribution": (CELLS, contributions, {"long_name": "Contribution to T²"}),
    }


def _chi2_parts(
    view: _Fitted, residuals: Array, training: dict[str, Any], level: float
) -> dict[str, Any]:
    """Return χ² by sample and by feature.

    The loadings have spent a share of the fitted samples' degrees of freedom, which makes their
    residuals that much smaller. New samples are compared with held-out ones.
    """
    assert view.result.errors is not None
    sd = np.where((view.given.sd > 0) & ~view.left_out, view.given.sd, np.nan)
    weighted, misfits = residuals / sd, view.misfits(residuals)
    dof = np.where(np.isnan(misfits), np.nan, view.result.result("sample_dof", "sample"))
    scale = 1 + training["spent"] if view.entry.borrowed else 1 - _spent(view, training["spent"])
    if "misfits" in training:
        reference, stretch = Reference(*training["misfits"]), np.sqrt(training["sample_dof"] / dof)
        limit, p_values = (
            dof * reference.limit(level, stretch),
            reference.p_values(misfits, stretch),
        )
    else:
        scale = np.where(scale > 0, scale, np.nan)
        limit = scale * scipy.special.chdtri(dof, 1 - level)
        p_values = scipy.special.chdtrc(dof, dof * misfits / scale)
    followed = replace(view.result.errors, common=None).sd / view.entry.state.get(
        "misfit_factor", 1
    )
    expected = np.where(np.isnan(weighted), np.nan, 1 - (followed / sd) ** 2).clip(0)
    expected *= np.nansum(scale * dof) / (np.nansum(expected) or 1)
    measured = ~np.isnan(weighted).all(axis=0)
    by_feature = [np.where(measured, np.nansum(a, axis=0), np.nan) for a in (weighted**2, expected)]
    return {
        "weighted_residual": (CELLS, weighted, {"long_name": "Residual / sd"}),
        "sample_chi2_limit": ("sample", limit),
        "sample_p_value": ("sample", p_values),
        "feature_chi2": ("feature", by_feature[0], {"long_name": "χ² of the feature"}),
        "feature_dof": ("feature", by_feature[1]),
    }


def _spent(view: _Fitted, share: float) -> Array:
    """Deal the mean ``share`` out among the fitted samples, by their leverage."""
    with np.errstate(divide="ignore"):
        precision = np.sqrt(
            np.nan_to_num(view.given.sd**-2.0, posinf=0).mean(axis=1, keepdims=True)
        )
    scores = np.nan_to_num(view.scores(view.components))
    if np.nan_to_num(view.result.results.get("offset", 0)).any():
        scores = np.column_stack([scores, view.weights])
    leverage = np.sum(np.linalg.qr(precision * scores)[0] ** 2, axis=1)
    dof = np.nan_to_num(view.result.result("sample_dof", "sample"))
    return leverage * share * dof.sum() / (leverage @ dof or 1)
