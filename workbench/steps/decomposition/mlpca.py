"""Maximum likelihood principal component analysis."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.special
import xarray as xr

from workbench.data import checks
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Estimate, view_results
from workbench.data.repeats import progress
from workbench.data.table import Results, Table
from workbench.data.uncertainty.noise_pull import widened
from workbench.kernels.mlpca.filling import filled, fit_unweighted
from workbench.kernels.mlpca.fitting import fit
from workbench.kernels.mlpca.model import Subspace
from workbench.kernels.mlpca.scoring import Scored, score
from workbench.steps.decomposition.estimate_errors import (
    calibrate_on_replicates,
    estimate_errors,
    learn,
)
from workbench.steps.decomposition.mlpca_input import (
    check_rank,
    noise_of,
    plan_of,
    search_options,
    shape_of,
)


def mlpca(
    ds: xr.Dataset, rank: int, *, intercept: str = "none", starts: int | str = "auto", seed: int = 0
) -> xr.Dataset:
    """Estimate the data by a model of low rank, trusting each cell by its uncertainty.

    Minimises χ² under the dataset's own errors, independent or correlated. Missing cells have no
    weight and are estimated like the rest. With no errors known, this is PCA with each missing cell
    at its expected value, and no uncertainty or χ² test is claimed.

    Parameters
    ----------
    ds
        Raw data, or the result of any step.
    rank
        The number of components. :func:`rank_scan` suggests one; too high is safer than too low.
    intercept
        ``"column"`` fits a level for each feature (the counterpart of centring), ``"row"`` one for
        each sample, ``"both"`` both, ``"none"`` neither.
    starts
        How many random starts to try. ``"auto"`` goes on while they disagree.
    seed
        Fixes the starts.

    Returns
    -------
    xarray.Dataset
        ``value`` is the estimate, with its own errors; a sample or feature with too few cells for
        the rank is NaN. Also ``scores``, ``scores_cov``, ``loadings``, ``offset`` (the column
        intercept), ``row_offset``, ``chi2``, ``dof``, ``chi2_p_value``, ``sample_chi2``,
        ``sample_dof``, ``start_chi2``, ``starts_agreed`` and ``converged``. With no errors known,
        ``residual_sd`` stands in for everything about χ². The errors include those of the loadings.
        They are multiplied by ``misfit_factor``, which is √(χ²/dof) if χ² is evidently too large.

    See Also
    --------
    rank_scan : Choose the rank.
    pca : The usual next step, for a view.

    References
    ----------
    P. D. Wentzell, D. T. Andrews, D. C. Hamilton, K. Faber and B. R. Kowalski, *J. Chemometrics* 11
    (1997) 339–366.

    Examples
    --------
    >>> import workbench as wb
    >>> air = wb.examples.load("st_louis")
    >>> round(float(wb.mlpca(air, 4)["chi2"]))
    20641
    """
    return run(
        MaximumLikelihoodPCA(
            checks.whole_number("rank", rank), *search_options(intercept, starts, seed)
        ),
        ds,
    )


@dataclass(frozen=True)
class MaximumLikelihoodPCA(Estimate):
    call = "mlpca"
    title = "MLPCA"
    prefix = "MLPC"
    rank: int
    intercept: str
    starts: int | str
    seed: int

    def fit(self, table: Table) -> State:
        check_rank(table, self.rank, self.intercept)
        state = self._fit(table, None)
        if not state["converged"]:
            checks.warn(
                f"MLPCA at rank {self.rank} did not converge: χ² was still falling. This happens "
                "when the rank is more than the precise cells can determine; try a lower one.",
                checks.ConvergenceWarning,
            )
        return state

    def refit(self, table: Table, state: State) -> State:
        kept = {name: state[name] for name in state if name != "pull"}
        return kept | self._fit(table, Subspace(**state["model"]))

    def fit_apply(self, table: Table) -> tuple[State, Table]:
        state = self.fit(table)
        scored = self._scored(table, state)
        if table.errors is not None:
            scores, column = (
                scored.coefficients[:, : self.rank],
                self.intercept in ("column", "both"),
            )
            state |= learn(table, scored.basis, scores, scored.roots, state, intercept=column)
            state |= calibrate_on_replicates(self, table, state)
        return state, self._estimate(table, scored, state)

    def _fit(self, table: Table, warm: Subspace | None) -> State:
        shape = shape_of(self.rank, self.intercept)
        state: State
        with progress("MLPCA", 1.0) as advance:
            if table.errors is None:
                found, ridge = fit_unweighted(table.values, shape, advance)
                state = {"ridge": ridge, "residual_sd": np.sqrt(found.chi2 / max(found.dof, 1))}
            else:
                # Before a refit the errors are redrawn, which swamps the model's last digits.
                plan = plan_of(self.starts, self.seed, rough=warm is not None)
                found = fit(table.values, noise_of(table), shape, plan, warm=warm, progress=advance)
                state = {"chi2": found.chi2, "start_chi2": found.start_chi2}
                state["starts_agreed"] = found.agreed
        return state | {"model": vars(found.model), "dof": found.dof, "converged": found.converged}

    def apply(self, table: Table, state: State) -> Table:
        return self._estimate(table, self._scored(table, state), state)

    def _scored(self, table: Table, state: State) -> Scored:
        model, shape = Subspace(**state["model"]), shape_of(self.rank, self.intercept)
        values = table.values
        if table.errors is None:
            values = filled(values, shape, model, state["ridge"])
        return score(values, noise_of(table), shape, model)

    def _estimate(self, table: Table, scored: Scored, state: State) -> Table:
        model, shape = Subspace(**state["model"]), shape_of(self.rank, self.intercept)
        scores = scored.coefficients[:, : self.rank]
        estimate = scored.coefficients @ scored.basis.T
        if shape.column:
            estimate += model.offset
        errors = covariances = None
        results: dict[str, Any] = {}
        if table.errors is not None:
            errors, covariances = estimate_errors(table, scored.basis, scores, scored.roots, state)
            results["sample_chi2"] = ("sample", scored.chi2, {"long_name": "χ² of the sample"})
            results["sample_dof"] = ("sample", scored.dof)
        results |= view_results(self.prefix, scores, covariances, model.loadings)
        results["projection"] = (("feature", "component"), model.loadings)
        results["offset"] = ("feature", model.offset)
        if shape.row:
            results["row_offset"] = ("sample", scored.coefficients[:, -1])
        return replace(table, values=estimate, errors=errors).with_results(results)

    def describe(self, table: Table, state: State) -> Results:
        results: State = {name: value for name, value in state.items() if np.isscalar(value)}
        if "chi2" in state:
            results["chi2_p_value"] = chi2_p_value(state["chi2"], state["dof"])
            results["start_chi2"] = ("start", state["start_chi2"])
            cov, bias = table.results["scores_cov"], state["misfit_factor"] ** 2 * state["pull"]
            results["scores_cov"] = (cov.dims, widened(cov.values, bias))
        return results


def chi2_p_value(chi2: Any, dof: Any) -> Any:
    """Return the chance of so large a χ², or NaN where there are no degrees of freedom."""
    return np.where(dof > 0, scipy.special.chdtrc(np.maximum(dof, 1), chi2), np.nan)
