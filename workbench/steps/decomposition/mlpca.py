"""Maximum likelihood principal component analysis."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.special
import xarray as xr

from workbench.data import checks
from workbench.data.arrays import Array
from workbench.data.history.in_blocks import in_blocks, part_of
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Estimate, view_results
from workbench.data.repeats import progress
from workbench.data.table import Results, Table
from workbench.data.uncertainty.noise_pull import widened
from workbench.kernels.mlpca.filling import filled, fit_unweighted
from workbench.kernels.mlpca.model import LowRank, Subspace
from workbench.steps.decomposition.estimate_errors import (
    calibrate_on_replicates,
    estimate_errors,
    learn,
)
from workbench.steps.decomposition.mlpca_input import (
    check_rank,
    fitter,
    plan_of,
    scorer,
    search_options,
    shape_of,
    warn_of_steering,
)
from workbench.steps.decomposition.reweighting import Reweighted, fit_reweighted, score_reweighted
from workbench.steps.decomposition.sampling import random_rows, with_odd_rows


def mlpca(
    ds: xr.Dataset,
    rank: int,
    *,
    intercept: str = "none",
    robust: bool = False,
    starts: int | str = "auto",
    max_samples: int | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Estimate the data by a model of low rank, trusting each cell by its uncertainty.

    Minimises χ² under the dataset's own errors, independent or correlated. Missing cells have no
    weight and are estimated like the rest. With no errors known, this is PCA with each missing cell
    at its expected value, and no uncertainty or χ² test is claimed.

    A noise model from :func:`with_errors` is evaluated at the estimate, not at the noisy values.
    A cell that is flagged in ``below_limit`` is a censored value, between 0 and its limit.

    Parameters
    ----------
    ds
        Raw data, or the result of any step.
    rank
        The number of components. :func:`rank_scan` suggests one; too high is safer than too low.
    intercept
        ``"column"`` fits a level for each feature (the counterpart of centring), ``"row"`` one for
        each sample, ``"both"`` both, ``"none"`` neither.
    robust
        Leave out gross cells, which lie more than 4.5 sd from what the other cells predict, and
        flag them in ``outlier`` (sample, feature). Without it, a warning names any that steer the
        fit.
    starts
        How many random starts to try. ``"auto"`` goes on while they disagree.
    max_samples
        For an image: fit the loadings to this many random samples (at least 10 × rank), and to any
        few that these do not explain. All the samples get scores, but only the fitted ones count in
        ``chi2_p_value``. A few thousand are enough, and save time and memory.
    seed
        Fixes the starts, and the choice of those samples.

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
            checks.whole_number("rank", rank),
            *search_options(intercept, starts, seed),
            bool(checks.one_of("robust", robust, (False, True))),
            None
            if max_samples is None
            else checks.whole_number("max_samples", max_samples, least=10 * rank),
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
    robust: bool = False
    max_samples: int | None = None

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
        return kept | self._fit(self._sample(table), Subspace(**state["model"]))

    def _sample(self, table: Table) -> Table:
        if self.max_samples is None or self.max_samples >= len(table.values):
            return table
        rows = random_rows(table, self.max_samples, self.seed)
        check_rank(table.take(rows), self.rank, self.intercept)
        return part_of(table, with_odd_rows(table, rows, shape_of(self.rank, self.intercept)))

    def fit_apply(self, table: Table) -> tuple[State, Table]:
        if (sample := self._sample(table)) is table:
            return self._fit_apply(table)
        state, fitted = self._fit_apply(sample)
        result = self.apply(table, state)
        if table.errors is not None:
            chi2, dof = (result.result(name, "sample") for name in ("sample_chi2", "sample_dof"))
            spent = np.nansum(fitted.result("sample_dof", "sample")) - state["dof"]
            # The other samples all share the loadings' error, so the fitted ones make the test.
            state["chi2_p_value"] = float(chi2_p_value(state["chi2"], state["dof"]))
            # That error adds as much to each of them as the fit took from each of its own.
            spent *= 2 - len(chi2) / len(sample.values)
            state |= {"chi2": float(np.nansum(chi2)), "dof": round(np.nansum(dof) - spent)}
            state["pull"] = np.zeros((len(chi2), self.rank))  # most samples were not fitted
        return state, result

    def _fit_apply(self, table: Table) -> tuple[State, Table]:
        state = self.fit(table)
        weighed, shape = self._scored(table, state), shape_of(self.rank, self.intercept)
        scored = weighed.found.model
        if not self.robust:
            warn_of_steering(weighed.table, weighed.found, state["model"]["typical_sd"], shape)
        if table.errors is not None:
            if weighed.table is not table:  # scoring has had the last word on the weights
                state["chi2"] = float(np.nansum(chi2_of_measured_cells(weighed)[0]))
            scores, working = scored.coefficients[:, : self.rank], weighed.table
            state |= learn(
                working, scored.basis, scores, scored.roots, state, intercept=shape.column
            )
            state |= calibrate_on_replicates(self, table, state)
        return state, self._estimate(weighed, state)

    def _fit(self, table: Table, warm: Subspace | None) -> State:
        shape = shape_of(self.rank, self.intercept)
        # Before a refit the errors are redrawn, which swamps the model's last digits.
        plan = plan_of(self.starts, self.seed, rough=warm is not None)
        state: State = {}
        with progress("MLPCA", 1.0) as advance:

            def solve(working: Table, last: LowRank | None) -> LowRank:
                if working.errors is not None:
                    return fitter(shape, plan, warm, advance)(working, last)
                found, state["ridge"] = fit_unweighted(working.values, shape, advance)
                return replace(found.factors, model=found)

            weighed = fit_reweighted(table, shape, solve, robust=self.robust)
        found = weighed.found.model
        dof = max(found.dof - int(np.count_nonzero(weighed.censored)), 0)
        if table.errors is None:
            state["residual_sd"] = np.sqrt(found.chi2 / max(dof, 1))
        else:
            state |= {"chi2": found.chi2, "start_chi2": found.start_chi2}
            state["starts_agreed"] = found.agreed
        state["reweighting"] = weighed.state
        return state | {"model": vars(found.model), "dof": dof, "converged": found.converged}

    def apply(self, table: Table, state: State) -> Table:
        def estimate(part: Table) -> Table:
            return self._estimate(self._scored(part, state), state)

        is_plain = table.errors is None or table.errors.independent
        return in_blocks(estimate, table) if is_plain else estimate(table)

    def _scored(self, table: Table, state: State) -> Reweighted:
        model, shape = Subspace(**state["model"]), shape_of(self.rank, self.intercept)

        def solve(working: Table, last: LowRank | None) -> LowRank:
            if working.errors is None:
                values = filled(working.values, shape, model, state["ridge"])
                working = replace(working, values=values)
            return scorer(shape, model)(working, last)

        return score_reweighted(table, state.get("reweighting"), solve, robust=self.robust)

    def _estimate(self, weighed: Reweighted, state: State) -> Table:
        table, scored = weighed.table, weighed.found.model
        model, shape = Subspace(**state["model"]), shape_of(self.rank, self.intercept)
        scores = scored.coefficients[:, : self.rank]
        estimate = scored.coefficients @ scored.basis.T
        if shape.column:
            estimate += model.offset
        errors = covariances = None
        results = dict(weighed.results)
        if table.errors is not None:
            errors, covariances = estimate_errors(table, scored.basis, scores, scored.roots, state)
            chi2, dof = chi2_of_measured_cells(weighed)
            results["sample_chi2"] = ("sample", chi2, {"long_name": "χ² of the sample"})
            results["sample_dof"] = ("sample", dof)
        results |= view_results(self.prefix, scores, covariances, model.loadings)
        results["projection"] = (("feature", "component"), model.loadings)
        results["offset"] = ("feature", model.offset)
        if shape.row:
            results["row_offset"] = ("sample", scored.coefficients[:, -1])
        return replace(table, values=estimate, errors=errors).with_results(results)

    def describe(self, table: Table, state: State) -> Results:
        results: State = {name: value for name, value in state.items() if np.isscalar(value)}
        if "chi2" in state:
            results.setdefault("chi2_p_value", chi2_p_value(state["chi2"], state["dof"]))
            results["start_chi2"] = ("start", state["start_chi2"])
            cov, bias = table.results["scores_cov"], state["misfit_factor"] ** 2 * state["pull"]
            results["scores_cov"] = (cov.dims, widened(cov.values, bias))
        return results


def chi2_of_measured_cells(weighed: Reweighted) -> tuple[Array, Array]:
    """Return each sample's χ² and degrees of freedom, without its cells below a limit."""
    table, scored = weighed.table, weighed.found.model
    if not weighed.censored.any():
        return scored.chi2, scored.dof
    squares = ((table.values - weighed.found.estimate) / table.sd) ** 2
    chi2 = scored.chi2 - np.nansum(squares, axis=1, where=weighed.censored)
    return chi2.clip(0), (scored.dof - weighed.censored.sum(axis=1)).clip(0)


def chi2_p_value(chi2: Any, dof: Any) -> Any:
    """Return the chance of so large a χ², or NaN where there are no degrees of freedom."""
    return np.where(dof > 0, scipy.special.chdtrc(np.maximum(dof, 1), chi2), np.nan)
