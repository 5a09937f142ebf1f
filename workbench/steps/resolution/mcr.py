"""Multivariate curve resolution, weighted by the errors."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from workbench.data import checks
from workbench.data.arrays import Array
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Estimate, Step, view_results
from workbench.data.layout import to_table
from workbench.data.repeats import progress
from workbench.data.table import Results, Table, groups_of
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal
from workbench.kernels.mlpca.model import LowRank, ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import ROUGH, Plan, Progress
from workbench.kernels.resolution.constrained import Constraints
from workbench.kernels.resolution.fitting import Resolution, fit
from workbench.kernels.resolution.pairing import pair_up
from workbench.kernels.resolution.rotations import shares_of
from workbench.kernels.resolution.scoring import resolve
from workbench.steps.decomposition.estimate_errors import (
    calibrate_on_replicates,
    estimate_errors,
    learn,
)
from workbench.steps.decomposition.mlpca import chi2_of_measured_cells, chi2_p_value
from workbench.steps.decomposition.mlpca_input import noise_of, plan_of, search_options
from workbench.steps.decomposition.reweighting import Reweighted, fit_reweighted, score_reweighted
from workbench.steps.resolution import mcr_input

WEAK = 3.0  # times the sd, as in EPA PMF
BYSTANDER = 1e3  # and for a total, which then has no say in the contributions


def mcr(
    ds: xr.Dataset,
    n_components: int,
    *,
    closure: float | None = None,
    unimodal: str | bool | None = None,
    runs: str | None = None,
    known: Any = None,
    absent: Any = None,
    weak: Any = None,
    total: Any = None,
    robust: bool = False,
    starts: int | str = "auto",
    seed: int = 0,
) -> xr.Dataset:
    """Resolve mixtures into non-negative profiles and contributions (MCR-ALS, PMF).

    Minimises χ² under the dataset's own errors, as :func:`mlpca` does; with no errors known, all
    cells count alike. Other solutions often fit just as well: :func:`ambiguity` gives their range.

    Parameters
    ----------
    ds
        Raw data or the result of a step, but not centred. Cells may be missing or below a limit.
    n_components
        The number of pure components or sources; ``rank_scan(ds, method="mcr")`` suggests one.
    closure
        The sum of each sample's contributions, such as 1 or 100, if it is known.
    unimodal
        ``"scores"`` (or True) gives each contribution one maximum along the samples, as in a
        chromatogram. ``"loadings"`` does so for each profile, and ``"both"`` for both.
    runs
        The label that tells joined runs apart. Each run then has its own maximum.
    known
        The profiles of the first components, one to a row, in any form that :func:`match` takes.
        NaN marks a value to fit, so a row of NaN and 0 gives known zeros.
    absent
        The samples that lack a component, by name or as a mask: ``{2: ["blank 1", "blank 2"]}``.
    weak
        Features to trust less. Their sd is tripled.
    total
        A feature that is a total of the others, such as ``"Mass"``. It is apportioned to the
        components, and does not steer them.
    robust
        Leave out gross cells, and flag them in ``outlier``.
    starts
        How many starts to try. The first is from the purest samples, and wins among equal fits.
        ``"auto"`` goes on while they disagree.
    seed
        Fixes the other starts.

    Returns
    -------
    xarray.Dataset
        ``scores`` are the contributions and ``loadings`` the profiles; ``value`` is their product.
        Each profile has the sum 1, unless ``closure`` or ``known`` sets its scale. ``share`` is the
        part of each feature that comes from each component. ``starts_agreed`` of the starts in
        ``start_chi2`` reached the best fit, and ``solution_loadings``, ``solution_chi2`` and
        ``solution_starts`` hold up to five distinct ones. With errors known there are ``chi2``,
        ``dof``, ``reduced_chi2`` (Q/Qexp), ``sample_chi2``, ``signal_to_noise`` and ``scores_cov``,
        which takes the profiles as found. Without, there is ``residual_sd``.

    See Also
    --------
    ambiguity, bootstrap : How far to trust the result.
    match, panels.components, plot.profiles

    References
    ----------
    P. Paatero and U. Tapper, *Environmetrics* 5 (1994) 111–126.

    P. D. Wentzell et al., *BMC Bioinformatics* 7 (2006) 343.

    Examples
    --------
    >>> import workbench as wb
    >>> sources = wb.mcr(wb.examples.load("st_louis"), 7)
    >>> round(float(sources["chi2"]))
    2373
    >>> float(sources["share"].sel(feature="Zn").max()) > 0.7  # one source gives most of the zinc
    True
    """
    count, table = checks.whole_number("n_components", n_components), to_table(ds)
    closure, unimodal = mcr_input.checked_closure(closure), mcr_input.checked_unimodal(unimodal)
    mcr_input.check_size(table, count)
    known = mcr_input.checked_known(known, ds, count)
    absent = mcr_input.checked_absent(absent, table, count)
    mcr_input.check_constraints(table, known, absent, closure, unimodal)
    if runs is not None:
        table.label(runs)
    weak = mcr_input.checked_features("weak", weak, table)
    total = mcr_input.checked_features("total", total, table)
    robust = checks.one_of("robust", robust, (False, True))
    search = search_options("none", starts, seed)[1:]
    return run(
        MCR(count, closure, unimodal, runs, known, absent, weak, total, bool(robust), *search),
        table,
    )


@dataclass(frozen=True)
class MCR(Estimate):
    call = "mcr"
    title = "Curve resolution"
    choices = (Choice("projection", "mcr", "Pure components (MCR, PMF)", {}, 3),)
    prefix = "Component"
    panel = "components"
    n_components: int
    closure: float | None = None
    unimodal: str | None = None
    runs: str | None = None
    known: Any = None
    absent: Any = None
    weak: Any = None
    total: Any = None
    robust: bool = False
    starts: int | str = "auto"
    seed: int = 0

    def labels_read(self, table: Table) -> list[str]:
        return [] if self.runs is None else [self.runs]

    def for_samples(self, rows: Array) -> Step:
        return self if self.absent is None else replace(self, absent=self.absent[rows])

    def for_new_samples(self, table: Table) -> Step | None:
        """New samples need not be a run, and nothing is known to be absent from them."""
        unimodal = "loadings" if self.unimodal in ("loadings", "both") else None
        return replace(self, unimodal=unimodal, runs=None, absent=None)

    def fit(self, table: Table) -> State:
        return self.fit_apply(table)[0]

    def fit_apply(self, table: Table) -> tuple[State, Table]:
        mcr_input.check_size(table, self.n_components)
        mcr_input.check_sign(table)
        found, weighing = self._solved(table, plan_of(self.starts, self.seed))
        if not found.converged:
            checks.warn(
                f"mcr with {self.n_components} components did not converge: χ² was still falling. "
                "This happens when some components are mere noise; try fewer.",
                checks.ConvergenceWarning,
            )
        state: State = {"model": vars(found.model), "weighing": weighing}
        scored = self._scored(table, state)
        chi2, dof = float(np.nansum(self._chi2(scored)[0])), found.dof
        state |= {
            "dof": dof,
            "converged": found.converged,
            "starts_agreed": found.agreed,
            "start_chi2": found.start_chi2,
            "solution_chi2": np.r_[chi2, found.solution_chi2[1:]],
            "solution_starts": found.solution_starts,
            "solution_loadings": found.solutions,
        }
        if table.errors is None:
            state["residual_sd"] = np.sqrt(chi2 / max(dof, 1))
            return state, self._estimate(table, scored, state)
        state |= {"chi2": chi2, "signal_to_noise": mcr_input.signal_to_noise(table)}
        weak, roots = self.weakened(scored.table, WEAK), scored.found.model.roots
        state |= learn(
            weak, found.model.loadings, scored.found.scores, roots, state, intercept=False
        )
        del state["pull"]  # a rotation of the profiles, which `ambiguity` covers
        if self.closure is None and self.absent is None:  # these make the covariances singular
            state |= calibrate_on_replicates(self, table, state)
        return state, self._estimate(table, scored, state)

    def refit(self, table: Table, state: State) -> State:
        plan = plan_of(self.starts, self.seed, rough=True)
        found, weighing = self._solved(table, plan, Subspace(**state["model"]))
        return state | {"model": vars(found.model), "weighing": weighing}

    def _solved(
        self, table: Table, plan: Plan, warm: Subspace | None = None
    ) -> tuple[Resolution, State]:
        """Return the best fit, and how the cells were weighed."""
        with progress("MCR", 1.0) as advance:
            solver = partial(self._solve, self.constraints(table), plan, warm, advance)
            best = fit_reweighted(table, ModelForm(self.n_components), solver, robust=self.robust)
        found: Resolution = best.found.model
        totals = ~np.isnan(table.values[:, table.features.isin(self.total or [])])
        idle = (totals.sum(axis=0) - self.n_components).sum() + best.censored.sum()
        return replace(found, dof=max(0, found.dof - int(idle))), best.state

    def _solve(
        self,
        rules: tuple[Constraints, Constraints],
        plan: Plan,
        warm: Subspace | None,
        advance: Progress,
        table: Table,
        last: LowRank | None,
    ) -> LowRank:
        if last is not None:
            plan, warm = replace(plan, tolerances=ROUGH), last.model.model
        noise, count = self.noise(table), self.n_components
        found = fit(table.values, noise, count, rules, plan, warm=warm, progress=advance)
        known = 0 if self.known is None else len(self.known)
        mcr_input.check_resolved(found.contributions, found.model.loadings, known=known)
        if last is not None:
            found = found.after(last.model)
        return LowRank(found, found.contributions, found.model.loadings)

    def constraints(self, table: Table) -> tuple[Constraints, Constraints]:
        """Return what holds for the contributions, and for the profiles."""
        whole, rows = table.whole or (table, np.arange(len(table.samples)))
        absent = None if self.absent is None else np.where(self.absent[rows].T, 0.0, np.nan)
        known = None
        if self.known is not None:
            known = np.full((self.n_components, len(table.features)), np.nan)
            known[: len(self.known)] = self.known[:, whole.features.get_indexer(table.features)]
        runs: tuple[Array, ...] = ()
        if self.unimodal in ("scores", "both"):
            labels = 0 * rows if self.runs is None else groups_of([table.label(self.runs).variable])
            runs = tuple(np.flatnonzero(labels == each) for each in np.unique(labels))
        along = (np.arange(len(table.features)),) * (self.unimodal in ("loadings", "both"))
        return Constraints(absent, self.closure, runs), Constraints(known, None, along)

    def weakened(self, table: Table, total: float) -> Table:
        """Return the table with larger errors for weak features, and by a factor for totals."""
        if not (self.weak or self.total):
            return table
        factors = np.where(table.features.isin(self.weak or []), WEAK, 1.0)
        factors[table.features.isin(self.total or [])] = total
        errors = table.errors or Errors.from_sd(np.ones(table.values.shape))
        return replace(table, errors=errors.propagate([Diagonal(factors[None])]))

    def noise(self, table: Table) -> Noise:
        """Return the errors by which the contributions are fitted."""
        return noise_of(self.weakened(table, BYSTANDER))

    def apply(self, table: Table, state: State) -> Table:
        return self._estimate(table, self._scored(table, state), state)

    def _scored(self, table: Table, state: State) -> Reweighted:
        model, rules = Subspace(**state["model"]), self.constraints(table)[0]

        def solve(cells: Table, _: LowRank | None) -> LowRank:
            scored = resolve(cells.values, self.noise(cells), model, rules)
            return LowRank(scored, scored.coefficients, scored.basis)

        return score_reweighted(table, state["weighing"], solve, robust=self.robust)

    def _chi2(self, scored: Reweighted) -> tuple[Array, Array]:
        if scored.table.errors is None:
            return scored.found.model.chi2, scored.found.model.dof
        return chi2_of_measured_cells(scored._replace(table=self.weakened(scored.table, BYSTANDER)))

    def weighed(self, table: Table, state: State) -> Table:
        """Return the cells as the fit takes them: outliers left out, and limits as measurements."""
        return self._scored(table, state).table

    def _estimate(self, table: Table, scored: Reweighted, state: State) -> Table:
        found, results = scored.found, dict(scored.results)
        errors = covariances = None
        if table.errors is not None:
            weak = self.weakened(scored.table, WEAK)
            errors, covariances = estimate_errors(
                weak, found.basis, found.scores, found.model.roots, state
            )
            chi2, dof = self._chi2(scored)
            results["sample_chi2"] = ("sample", chi2, {"long_name": "χ² of the sample"})
            results["sample_dof"] = ("sample", dof)
        results |= view_results(self.prefix, found.scores, covariances, found.basis)
        view = replace(table, values=found.estimate, errors=errors).with_results(results)
        view.results["scores"].attrs["long_name"] = "Contribution"
        view.results["loadings"].attrs["long_name"] = "Profile"
        return view

    def describe(self, table: Table, state: State) -> Results:
        results: State = {name: value for name, value in state.items() if np.isscalar(value)}
        scores = table.result("scores", "component", "sample")
        shares = shares_of(scores, table.result("loadings", "component", "feature"))
        about = {"long_name": "share of the feature"}
        results |= {
            "share": (("feature", "component"), shares.T, about),
            "start_chi2": ("start", state["start_chi2"]),
            "solution_chi2": ("solution", state["solution_chi2"]),
            "solution_starts": ("solution", state["solution_starts"]),
            "solution_loadings": (("feature", "solution", "component"), state["solution_loadings"]),
        }
        if "chi2" in state:
            results["reduced_chi2"] = state["chi2"] / (state["dof"] or np.nan)
            results["chi2_p_value"] = chi2_p_value(state["chi2"], state["dof"])
            about = {"long_name": "Signal-to-noise ratio"}
            results["signal_to_noise"] = ("feature", state["signal_to_noise"], about)
        return results

    def alignment(self, moved: Array, fixed: Array, weights: Array) -> tuple[Array, Array]:
        """Pair the components by their contributions, and scale them to the same means."""
        known = (weights > 0) & np.isfinite(moved).all(axis=1) & np.isfinite(fixed).all(axis=1)
        moved, fixed, count = moved[known], fixed[known], fixed.shape[1]
        shares = weights[known]
        order = pair_up(moved, fixed, shares)[0]
        means = (shares @ moved)[order]
        ratios = shares @ fixed / np.where(means > 0, means, np.nan)
        scales = np.where(ratios > 0, ratios, 1.0) if self.closure is None else 1.0
        return np.eye(count)[:, order] * scales, np.zeros(count)
