"""How far each sample lies from the others within a view, and from the view itself."""

import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.special
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.chain import Chain
from workbench.data.history.record import Entry, State
from workbench.data.history.runner import run
from workbench.data.history.step import Diagnostic, LinearView, Mask, Model, Select, step_of
from workbench.data.layout import CELLS, to_table
from workbench.data.table import Results, Table
from workbench.data.uncertainty.errors import correlation
from workbench.data.uncertainty.sample_weights import weights_around_gaps
from workbench.kernels import limits


def distances(result: xr.Dataset, *, level: float = 0.95) -> xr.Dataset:
    """Find the samples that are extreme within a view (T²), or that it fails to describe (Q).

    Parameters
    ----------
    result
        A linear view, such as that of ``pca``, or the result of ``mlpca``. The limits always come
        from the fitted samples, also after a selection or ``project``.
    level
        The share of ordinary samples that should lie below each limit.

    Returns
    -------
    xarray.Dataset
        The same result, with ``t2``, ``t2_limit``, ``t2_contribution``, and ``residual``. Then
        ``q`` and ``q_limit``; or, for MLPCA with errors, ``sample_chi2_limit``,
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
            "distances needs a linear view as the last step, such as wb.pca(ds) or "
            "wb.mlpca(ds, rank)."
        )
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
        results = _leverage(view, shown, training, self.level)
        results["residual"] = (CELLS, residuals, {**view.given.attrs, "long_name": "Residual"})
        if view.is_weighted:
            results |= _chi2_parts(view, residuals, training["spent"], self.level)
        else:
            squares = np.where(np.isnan(results["t2"][1]), np.nan, np.nansum(residuals**2, axis=1))
            results["q"] = ("sample", squares, {"long_name": "Q, the squared residual"})
            results["q_limit"] = limits.q_limit(training["moments"], self.level)
        results["level"] = self.level
        found = replace(view.result, results={}).with_results(results)
        return Chain(found, view.selections).run().results


def with_training(projected: Table, fitted: Table) -> Table:
    """Return new samples that remember the spread of the ``fitted`` ones, for their limits."""
    if not _is_linear(fitted):
        return projected
    view = _Fitted.of(fitted)
    shown = np.arange(view.result.results["scores"].sizes["component"])
    training = view.training(shown, view.residuals(shown))
    entries = list(projected.record.entries)
    last = max(place for place, entry in enumerate(entries) if isinstance(step_of(entry), Model))
    entries[last] = replace(entries[last], state=entries[last].state | {"training": training})
    return replace(projected, record=replace(projected.record, entries=tuple(entries)))


def _is_linear(table: Table) -> bool:
    return "projection" in table.results and set(table.results["projection"].dims) <= {
        "feature",
        "component",
    }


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

    def scores(self, shown: Array) -> Array:
        return self.result.result("scores", "sample", "component")[:, shown]

    def residuals(self, shown: Array) -> Array:
        """Return what is left after the estimate, or else after the span of the loadings."""
        if not isinstance(step := step_of(self.entry), LinearView):
            return self.given.values - self.result.values
        deviations = self.given.values - self.result.result("offset", "feature")
        known = ~np.isnan(deviations)
        basis = np.linalg.qr(step.span(self.axes("loadings", shown)))[0]
        deviations[~known] = 0
        residuals = deviations - deviations @ basis @ basis.T
        if np.linalg.norm(residuals) <= 1e-13 * np.linalg.norm(deviations):
            residuals[:] = 0  # the view has every dimension of the data
        return np.where(known, residuals, np.nan)

    def training(self, shown: Array, residuals: Array) -> dict[str, Any]:
        """Return what the limits need to know of the samples that were fitted."""
        if self.entry.borrowed:
            return self.entry.state["training"]
        scores = self.scores(shown)
        rows = ~np.isnan(scores).any(axis=1)
        # Wild samples, which a weighted view ignores, must not widen its limits either.
        by_quality = self.entry.options.get("weighted")
        weights = weights_around_gaps(self.result)[rows] if by_quality else np.ones(rows.sum())
        roots = np.sqrt(weights)[:, None]
        centred = roots * (scores[rows] - weights @ scores[rows] / len(weights))
        training = {
            "count": round(len(weights) ** 2 / (weights @ weights)),
            "centre": weights @ np.nan_to_num(self.result.values[rows]) / len(weights),
            "covariance": centred.T @ centred / max(len(centred) - 1, 1),
        }
        if not self.is_weighted:
            moments = limits.residual_moments(roots * np.nan_to_num(residuals[rows]))
            return training | {"moments": moments}
        by_sample = np.nansum(self.result.result("sample_dof", "sample"))
        return training | {"spent": 1 - self.entry.state["dof"] / max(by_sample, 1)}


def _leverage(
    view: _Fitted, shown: Array, training: dict[str, Any], level: float
) -> dict[str, Any]:
    """Return T², the Mahalanobis distance of the scores, and each feature's share of it."""
    order = np.arange(len(shown)) if not view.entry.borrowed else shown
    scaled, sizes = correlation(training["covariance"][np.ix_(order, order)])
    projection = (
        view.axes("projection", shown) / np.where(sizes > 1e-13 * sizes.max(), sizes, np.inf).T
    )
    deviations = view.result.values - training["centre"]
    scores = np.nan_to_num(deviations) @ projection
    scores[np.isnan(view.scores(shown))] = np.nan
    pulled = scores @ np.linalg.pinv(scaled, hermitian=True)
    contributions = deviations * (pulled @ projection.T)
    return {
        "t2": ("sample", np.vecdot(scores, pulled), {"long_name": "Hotelling's T²"}),
        "t2_limit": limits.t2_limit(training["count"], len(shown), level),
        "t2_contribution": (CELLS, contributions, {"long_name": "Contribution to T²"}),
    }


def _chi2_parts(view: _Fitted, residuals: Array, spent: float, level: float) -> dict[str, Any]:
    """Return χ² by sample and by feature.

    The loadings have ``spent`` a share of the fitted samples' degrees of freedom, which makes
    their residuals that much smaller, and those of new samples that much larger.
    """
    scale = 1 + spent if view.entry.borrowed else 1 - spent
    sd = np.where(view.given.sd > 0, view.given.sd, np.nan)
    weighted = residuals / sd
    expected = np.where(np.isnan(weighted), np.nan, 1 - (view.result.sd / sd) ** 2).clip(0)
    measured = ~np.isnan(weighted).all(axis=0)
    by_feature = [np.where(measured, np.nansum(a, axis=0), np.nan) for a in (weighted**2, expected)]
    chi2, dof = (view.result.result(name, "sample") for name in ("sample_chi2", "sample_dof"))
    dof, scale = np.where(dof > 0, dof, np.nan), scale or np.nan
    return {
        "weighted_residual": (CELLS, weighted, {"long_name": "Residual / sd"}),
        "sample_chi2_limit": ("sample", scale * scipy.special.chdtri(dof, 1 - level)),
        "sample_p_value": ("sample", scipy.special.chdtrc(dof, chi2 / scale)),
        "feature_chi2": ("feature", by_feature[0], {"long_name": "χ² of the feature"}),
        "feature_dof": ("feature", scale * by_feature[1]),
    }
