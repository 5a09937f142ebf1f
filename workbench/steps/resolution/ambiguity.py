"""The range of resolutions that fit equally well."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from workbench.data.arrays import ALL, Array
from workbench.data.history.chain import Chain
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Diagnostic
from workbench.data.repeats import progress
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.kernels import stacks
from workbench.kernels.mlpca.model import ModelForm, Subspace, padded
from workbench.kernels.mlpca.scoring import score
from workbench.kernels.resolution.objective import cell_weights
from workbench.kernels.resolution.rotations import Factor, Ranges, ranges
from workbench.steps.decomposition.mlpca_input import noise_of
from workbench.steps.resolution.fitted import FittedResolution
from workbench.steps.resolution.mcr import WEAK

MOST_COMPONENTS = 12  # the time grows with their seventh power
ROUNDING = 1e-6  # as a share of the signal: the least noise that a fit can tell


def ambiguity(result: xr.Dataset) -> xr.Dataset:
    """Find the range of profiles and contributions that fit as well as those of :func:`mcr`.

    Profiles can be mixed with each other, and the contributions unmixed to match, with no change in
    the fit. This rotational ambiguity is limited only by non-negativity and the other constraints,
    and a bootstrap does not see it. The bands cover every rotation whose negative values are within
    the noise, and add each value's own 95% interval.

    Parameters
    ----------
    result
        A result of :func:`mcr`, with up to 12 components. With no errors known, the residuals give
        the noise.

    Returns
    -------
    xarray.Dataset
        The same result with ``loadings_low``, ``loadings_high``, ``scores_low`` and
        ``scores_high``. Each profile is scaled to the sum of the result's own. ``share_low`` and
        ``share_high`` do not depend on that scale. ``rotation`` holds
        21 matrices R that lead between two extreme solutions, each with the profiles
        ``loadings @ R.T``. The components panel has a slider for them.

    See Also
    --------
    bootstrap : How the result changes with the samples.
    panels.components, plot.profiles

    Examples
    --------
    >>> import workbench as wb
    >>> sources = wb.ambiguity(wb.mcr(wb.examples.load("st_louis"), 4))
    >>> bool((sources["loadings_low"] <= sources["loadings_high"]).all())
    True
    """
    return run(Ambiguity(), result)


@dataclass(frozen=True)
class Ambiguity(Diagnostic):
    call = "ambiguity"
    title = "Rotational ambiguity"

    def fit(self, table: Table) -> State:
        fitted = FittedResolution.of(table, self.call)
        if fitted.entry.borrowed:
            raise ValueError(
                "These samples came through wb.project. Give ambiguity the fit itself."
            )
        if fitted.step.n_components > MOST_COMPONENTS:
            raise ValueError(
                f"ambiguity takes up to {MOST_COMPONENTS} components, and this result has "
                f"{fitted.step.n_components}."
            )
        view = fitted.chain.run()
        found, rows, columns = _ranges(fitted, view)
        bands = {}
        for name, dim, ends, kept in (
            ("scores", "sample", found.left, rows),
            ("loadings", "feature", found.right, columns),
            ("share", "feature", found.shares, columns),
        ):
            for end, values in zip(("low", "high"), ends, strict=True):
                bands[f"{name}_{end}"] = ((dim, "component"), padded(values.T, kept))
        edited = Chain(view.with_results(bands), fitted.edits).run().results
        state: State = {name: edited[name].values for name in bands}
        # A rotation mixes all the components, so it means nothing for a selection of them.
        whole = np.array_equal(edited["component"], view.results["component"])
        return state | {"rotation": found.path} if whole else state

    def apply(self, table: Table, state: State) -> Table:
        results: State = {
            name: (("sample" if name.startswith("scores") else "feature", "component"), values)
            for name, values in state.items()
            if name != "rotation"
        }
        if "rotation" in state:
            results["component_"] = ("component_", table.result("component", "component"))
            results["rotation"] = (("rotation_step", "component", "component_"), state["rotation"])
        return table.with_results(results)


def _ranges(fitted: FittedResolution, view: Table) -> tuple[Ranges, Array, Array]:
    """Return the ranges, and the samples and features that have them."""
    step, state, source = fitted.step, fitted.entry.state, fitted.chain.source
    scores = view.result("scores", "sample", "component")
    profiles = view.result("loadings", "feature", "component")
    rows, columns = (~np.isnan(each[:, 0]) for each in (scores, profiles))
    scores, profiles, places = scores[rows], profiles[columns], np.flatnonzero(rows)
    used, model = fitted.entry.used_features, Subspace(**state["model"])
    table = replace(source.take(places, ALL if used is None else used), whole=(source, places))
    determined = np.flatnonzero(~np.isnan(model.offset))
    table, typical = step.weighed(table, state).take(ALL, determined), model.typical_sd[determined]
    model = Subspace(profiles, 0 * typical, typical, model.floor)
    free = score(table.values, step.noise(table), ModelForm(step.n_components), model)
    weights = _weights(step.weakened(table, WEAK), step.n_components)
    misfit = max(
        state["misfit_factor" if "chi2" in state else "residual_sd"],
        ROUNDING * np.sqrt(np.nanmean(table.values**2 * weights)),
    )
    lower = stacks.cholesky(stacks.pair_products(scores.T) @ weights, step.n_components)
    residuals = np.nan_to_num(table.values - scores @ profiles.T)
    half = misfit * stacks.inverse_factor(lower)
    roots = misfit * state.get("replicate_map", np.eye(step.n_components)) @ free.roots
    left = Factor(free.coefficients.T, roots @ roots.mT)
    right = Factor(
        profiles.T + stacks.solve(lower, scores.T @ (weights * residuals)),
        np.einsum("caj,cbj->jab", half, half),
    )
    with progress("Ambiguity", 1.0) as advance:
        found = ranges(left, right, (scores.T, profiles.T), step.constraints(table), advance)
    return found, rows, columns


def _weights(table: Table, count: int) -> Array:
    """Return how much each cell says about its feature's profiles."""
    if table.errors is not None and (common := table.errors.common) is not None:
        # An earlier model's loadings gave all samples one error, which does not average out.
        shared = (len(table.values) / count - 1) * common.sd**2
        table = replace(table, errors=Errors.from_sd(np.sqrt(table.errors.sd**2 + shared)))
    return cell_weights(table.values, noise_of(table), count)[0]
