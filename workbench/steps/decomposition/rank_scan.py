"""MLPCA or MCR at a series of ranks, to choose one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from workbench.data import checks
from workbench.data.arrays import Array, blocks
from workbench.data.history.runner import complete
from workbench.data.layout import to_table
from workbench.data.repeats import MOST_REPEATS, progress, repeat
from workbench.data.sharing import has_gaps
from workbench.data.table import Table
from workbench.kernels.mlpca import rank_choice
from workbench.kernels.mlpca.filling import equal_errors, fit_unweighted
from workbench.kernels.mlpca.fitting import Fit, determined, fit
from workbench.kernels.mlpca.held_out import HeldOutRows
from workbench.kernels.mlpca.model import Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import Plan, Tolerances
from workbench.kernels.resolution import fitting as resolution
from workbench.kernels.resolution.constrained import Constraints
from workbench.kernels.resolution.pairing import pair_up
from workbench.steps.decomposition.mlpca import chi2_p_value
from workbench.steps.decomposition.mlpca_input import (
    affordable_rank,
    check_rank,
    largest_rank,
    noise_of,
    plan_of,
    search_options,
    shape_of,
)
from workbench.steps.resolution import mcr_input
from workbench.steps.resolution.mcr import MCR
from workbench.steps.validation.specimens import specimens_of

FIRST_RANKS, MORE_RANKS, MOST_RANKS = 10, 5, 30
# With this many rows and columns a real component stands far above noise, however many more there
# are, so two ranks in a row that gain nothing end the scan. Ranks of noise are the slowest to fit,
# so there the scan also stops at about six digits of χ².
ROOMY = 60
# From so many cells on, each rank descends from the one below: there the optima of
# a rank of noise are countless and all alike, and a real component is plain in the residuals.
LARGE = 50_000
GROWN = Tolerances(1e-4, 1e-5, 1e-3)
LOCAL = 0.002  # the share of χ² by which a search must do better
EFFORT = 0.25  # a choice of rank does not hang on the last 0.1% of χ²
ROUGH_FILLING = 0.01  # nor on a hundredth of the noise in a filled cell
SPLITS, STABLE = 2, 0.9  # a correlation between the profiles of two halves of the samples
FOLDS, ENOUGH_CELLS, ENOUGH_ROWS = 5, 2000, 5000
REFIT = Tolerances(1e-4, 1e-4, 1e-3)  # leaving samples out changes χ² by far more than this


def rank_scan(
    ds: xr.Dataset,
    ranks: int | Iterable[int] | None = None,
    *,
    method: str = "mlpca",
    intercept: str = "none",
    weak: Any = None,
    total: Any = None,
    starts: int | str = "auto",
    seed: int = 0,
) -> xr.Dataset:
    """Fit MLPCA or MCR at each rank, and suggest one.

    The suggestion is the last rank that lowers χ² by more than a component of pure noise would,
    so the errors need to be right only up to a common factor. Cross-validation gives a second
    opinion: the rank that best predicts held-out cells.

    Parameters
    ----------
    ds
        Raw data, or the result of any step. With no errors known, all cells count alike.
    ranks
        The ranks to list, or the highest one. They do not change the suggestion, which always
        rests on the default scan: 1 to 10, and on up to 30 while each rank still gains much. A
        table of 60 × 60 or more, or of 50,000 cells, stops sooner, once two ranks gain nothing.
    method
        ``"mlpca"``, or ``"mcr"`` to count non-negative components.
    weak, total
        As in :func:`mcr`, and only for it.
    intercept, starts, seed
        As in :func:`mlpca`. ``"auto"`` tries at most a quarter as many starts as it does there.
        From 50,000 cells on, each rank starts from the fit of the rank below, and other starts
        are tried only at the last two ranks that gain.

    Returns
    -------
    xarray.Dataset
        ``suggested_rank``, with the reason as its ``comment``; ``held_out_rank``; and
        ``fits_errors``, which is false if the misfit at the suggested rank is far above the stated
        errors. Along ``rank``: ``chi2``, ``dof``, ``reduced_chi2``, ``chi2_p_value``,
        ``converged``, ``held_out_error``, the ``gain`` over the rank before (about 1 for noise) and
        the ``gain_limit`` that noise seldom passes. With no errors known, ``residual_sd`` stands in
        for everything about χ². For ``"mcr"``, ``reduced_chi2`` is PMF's Q/Qexp. In place of the
        held-out figures it has ``stability``: the worst correlation between the profiles that two
        halves of the samples give.

    See Also
    --------
    mlpca, mcr, plot.rank_scan

    Examples
    --------
    >>> import workbench as wb
    >>> scan = wb.rank_scan(wb.examples.load("st_louis"))
    >>> int(scan["suggested_rank"])
    7
    """
    intercept, starts, seed = search_options(intercept, starts, seed)
    table = complete(to_table(ds), "rank_scan", takes_missing=True)
    if checks.one_of("method", method, ("mlpca", "mcr")) == "mcr":
        checks.one_of('With method="mcr", intercept', intercept, ["none"])
        table = _for_resolution(table, weak, total)
    elif weak is not None or total is not None:
        raise ValueError('weak and total are for method="mcr".')
    wanted = None if ranks is None else _checked_ranks(ranks)
    check_rank(table, wanted[-1] if wanted else 1, intercept)
    plan = plan_of(starts, seed, EFFORT, rough=method == "mcr" or _is_roomy(table))
    scan = (_ResolutionScan if method == "mcr" else _Scan)(table, intercept, plan)
    judged = scan.until_gains_end()
    verdict = scan.verdict(judged)
    listed = wanted or judged
    scan.fit([rank for rank in listed if rank not in scan.fits])
    if unsettled := [rank for rank in listed if not scan.fits[rank].converged]:
        checks.warn(
            f"{method.upper()} did not converge at rank {', '.join(map(str, unsettled))}, so χ² is "
            "a little too high there.",
            checks.ConvergenceWarning,
        )
    return xr.Dataset(verdict | scan.curves(listed), {"rank": listed}, {"intercept": intercept})


def _is_roomy(table: Table) -> bool:
    return min(table.values.shape) >= ROOMY or table.values.size >= LARGE


def _chi2_of_nothing(values: Array, sd: Array) -> float:
    sd = np.broadcast_to(sd, values.shape)
    parts = (values[rows] / np.where(sd[rows] > 0, sd[rows], np.inf) for rows in blocks(*sd.shape))
    return float(sum(np.nansum(part**2) for part in parts))


class _Scan:
    """The fits of one table, by rank."""

    def __init__(self, table: Table, intercept: str, plan: Plan) -> None:
        self.table, self.intercept, self.plan = table, intercept, plan
        self.noise = noise_of(table)
        self.fit_rank: Callable[..., Any] = _fit_rank
        self.grows = table.values.size >= LARGE
        self.is_pca = table.errors is None and not has_gaps(table.values)
        self.deepest: Fit | None = None
        self.fits: dict[int, Fit] = {}
        self.held_out_errors: dict[int, float] = {}
        self.folds = _folds(table, self.noise, intercept, plan.seed)
        # Once a rank fits exactly, what is left of χ² is rounding, and its falls mean nothing.
        self.rounding = 1e-26 * _chi2_of_nothing(table.values, self.noise.sd) + 1e-300

    def fit(self, ranks: list[int]) -> None:
        noise = self.noise if self.table.errors else None
        task = partial(self.fit_rank, self.table.values, noise, self.intercept)
        if self.is_pca:
            self.fits |= {rank: self.truncated(rank) for rank in ranks}
        elif self.grows:
            with progress("rank scan", len(ranks)) as advance:
                for rank in ranks:
                    below = self.below(rank)
                    plan = replace(self.plan, tolerances=GROWN)
                    self.fits[rank] = task(plan, rank, None, below and below.model)
                    advance()
        else:
            found = repeat(partial(task, self.plan), ranks, seed=self.plan.seed, label="rank scan")
            for rank, best in zip(ranks, found, strict=True):
                below = self.below(rank)
                if below and best.chi2 > below.chi2:  # a local optimum
                    best = task(self.plan, rank, None, below.model)
                self.fits[rank] = best
        self.check(ranks)

    def truncated(self, rank: int) -> Fit:
        """Return PCA's leading components, which one decomposition gives for every rank."""
        if self.deepest is None or self.deepest.model.loadings.shape[1] < rank:
            most = max(rank, _default_ranks(self.table, self.intercept)[-1])
            shape = shape_of(most, self.intercept)
            self.deepest = fit(self.table.values, self.noise, shape, self.plan)
        whole, model = self.deepest, self.deepest.model
        dropped = whole.factors.scores[:, rank : model.loadings.shape[1]]
        return replace(
            whole,
            model=replace(model, loadings=model.loadings[:, :rank]),
            chi2=whole.chi2 + float((dropped**2).sum()),
            dof=shape_of(rank, self.intercept).dof(len(dropped), len(model.offset), 0),
        )

    def below(self, rank: int) -> Fit | None:
        return self.fits.get(max((each for each in self.fits if each < rank), default=0))

    def check(self, ranks: list[int]) -> None:
        """Try the fits on samples that they have not seen."""
        check = partial(_held_out_error, self.folds, self.intercept, self.plan)
        models = [self.fits[rank].model for rank in ranks]
        errors = repeat(check, models, seed=self.plan.seed, label="held-out cells")
        self.held_out_errors.update(zip(ranks, errors, strict=True))

    def until_gains_end(self) -> list[int]:
        """Fit the ranks that a suggestion needs, which the data alone decide, and return them."""
        rest = _default_ranks(self.table, self.intercept)
        more = 4 if _is_roomy(self.table) else FIRST_RANKS
        while rest[:more]:
            self.fit([rank for rank in rest[:more] if rank not in self.fits])
            rest = rest[more:]
            gain, limit = self.gains(list(self.fits))
            if len(self.fits) < FIRST_RANKS:
                more = 2 * bool((gain > limit)[-2:].any())
            else:
                more = MORE_RANKS * bool(gain[-1] > rank_choice.IMPERFECT)
        return (
            self.until_gains_end() if self.grows and self.search_last_gains() else list(self.fits)
        )

    def search_last_gains(self) -> bool:
        """Search at the last two ranks that gain. If that does better, forget the ranks above.

        After a local optimum, as where blocks of cells are missing, the next rank gains falsely.
        """
        gain, limit = self.gains(list(self.fits))
        last = 1 + int(np.flatnonzero(gain > limit).max(initial=0))
        if self.table.errors is None or last > FIRST_RANKS:
            return False
        for rank in range(max(last - 1, 2), last + 1):
            found = _fit_rank(self.table.values, self.noise, self.intercept, self.plan, rank, None)
            if found.chi2 < self.fits[rank].chi2 * (1 - LOCAL) - self.rounding:
                self.fits = {each: self.fits[each] for each in range(1, rank)} | {rank: found}
                self.check([rank])
                return True
        return False

    def along(self, ranks: list[int], name: str) -> Array:
        return np.array([getattr(self.fits[rank], name) for rank in ranks])

    def gains(self, ranks: list[int]) -> tuple[Array, Array]:
        shape, (rows, columns) = shape_of(0, self.intercept), self.table.values.shape
        chi2, dof = self.along(ranks, "chi2").clip(self.rounding), self.along(ranks, "dof")
        size = rows - shape.column, columns - shape.row
        return rank_choice.gains(np.array(ranks), chi2, dof, *size)

    def p_values(self, ranks: list[int]) -> Array:
        dof = self.along(ranks, "dof") * (self.table.errors is not None)
        return np.asarray(chi2_p_value(self.along(ranks, "chi2"), dof))

    def verdict(self, ranks: list[int]) -> dict[str, Any]:
        errors = np.array([self.held_out_errors[rank] for rank in ranks])
        rounding = 100 * np.sqrt(self.rounding / self.table.values.size)
        predicting = rank_choice.best_predicting(np.array(ranks), errors, rounding)
        tested = bool(np.isfinite(errors).any())
        p_values = self.p_values(ranks)
        rank, reason = rank_choice.suggest(
            np.array(ranks), *self.gains(ranks), p_values, predicting if tested else ranks[-1]
        )
        verdict: dict[str, Any] = {"held_out_rank": predicting} if tested else {}
        if self.table.errors is not None:
            reduced = self.fits[rank].chi2 / max(self.fits[rank].dof, 1)
            misfit = reduced > rank_choice.MISFIT and p_values[rank - 1] < rank_choice.LEVEL
            verdict["fits_errors"] = not misfit
            if misfit:
                passing = np.array(ranks)[p_values > rank_choice.LEVEL]
                which = f"No rank below {passing[0]}" if len(passing) else "No rank in the scan"
                reason = (
                    f"{which} fits the stated errors: at rank {rank}, χ² per degree of freedom is "
                    f"{reduced:,.{int(reduced < 10)}f}, not 1. The errors are about "
                    f"{np.sqrt(reduced):,.1f} times too small, or the data are not of low rank."
                )
        if tested and predicting != rank:
            reason += f" Held-out cells are predicted best at rank {predicting}."
        return {"suggested_rank": ((), rank, {"comment": reason})} | verdict

    def curves(self, ranks: list[int]) -> dict[str, Any]:
        chi2, dof = self.along(ranks, "chi2"), self.along(ranks, "dof")
        reduced = chi2 / np.where(dof > 0, dof, np.nan)
        gain, limit = self.gains(ranks)
        curves: dict[str, Any] = (
            {
                "chi2": ("rank", chi2, {"long_name": "χ²"}),
                "reduced_chi2": ("rank", reduced, {"long_name": "χ² per degree of freedom"}),
                "chi2_p_value": ("rank", self.p_values(ranks)),
            }
            if self.table.errors
            else {"residual_sd": ("rank", np.sqrt(reduced), {"long_name": "Residual sd"})}
        )
        name = "Mean error of held-out cells" + (", in sd" if self.table.errors else "")
        return curves | {
            "dof": ("rank", dof),
            "gain": ("rank", gain, {"long_name": "Fall in χ², relative to noise"}),
            "gain_limit": ("rank", limit),
            "held_out_error": (
                "rank",
                [self.held_out_errors[rank] for rank in ranks],
                {"long_name": name},
            ),
            "converged": ("rank", self.along(ranks, "converged")),
        }


class _ResolutionScan(_Scan):
    """Non-negative fits, which are also compared between halves of the samples."""

    def __init__(self, table: Table, intercept: str, plan: Plan) -> None:
        super().__init__(table, intercept, plan)
        self.fit_rank, self.stabilities = _resolve_rank, dict[int, float]()
        self.grows = self.is_pca = False  # a new profile changes all the others

    def check(self, ranks: list[int]) -> None:
        # A source with one tracer is real, though no other cell can predict that tracer.
        self.held_out_errors.update(dict.fromkeys(ranks, np.nan))
        halves = [_dealt(self.table, 2, self.plan.seed + split) == 0 for split in range(SPLITS)]
        task = partial(_stability, self.table.values, self.noise, self.plan, halves)
        found = repeat(task, ranks, seed=self.plan.seed, label="stability")
        self.stabilities.update(zip(ranks, found, strict=True))

    def verdict(self, ranks: list[int]) -> dict[str, Any]:
        verdict = super().verdict(ranks)
        _, rank, about = verdict["suggested_rank"]
        if self.stabilities[rank] < STABLE:
            stable = [below for below in range(1, rank) if self.stabilities[below] >= STABLE]
            about["comment"] += " At this rank the profiles change with the samples" + (
                f"; they are stable at rank {stable[-1]}." if stable else "."
            )
        return verdict

    def curves(self, ranks: list[int]) -> dict[str, Any]:
        about = {"long_name": "Stability of the profiles", "threshold": STABLE}
        stability = ("rank", [self.stabilities[rank] for rank in ranks], about)
        curves = super().curves(ranks) | {"stability": stability}
        del curves["held_out_error"]
        return curves


def _for_resolution(table: Table, weak: Any, total: Any) -> Table:
    """Return the table as ``mcr`` weighs it. A total has no say there."""
    weak = mcr_input.checked_features("weak", weak, table)
    totals = table.features.isin(mcr_input.checked_features("total", total, table) or [])
    if weak and table.errors is None:
        raise ValueError("rank_scan takes weak features only if the uncertainties are known.")
    mcr_input.check_sign(table)
    return MCR(1, weak=weak).weakened(table, 1).take(features=np.flatnonzero(~totals))


def _resolve_rank(
    values: Array,
    noise: Noise | None,
    intercept: str,
    plan: Plan,
    rank: int,
    _: np.random.Generator | None,
    warm: Subspace | None = None,
) -> resolution.Resolution:
    noise, rules = noise or equal_errors(values), (Constraints(), Constraints())
    with progress("MCR", 1.0) as advance:
        return resolution.fit(values, noise, rank, rules, plan, warm=warm, progress=advance)


def _stability(
    values: Array, noise: Noise, plan: Plan, halves: list[Array], rank: int, _: np.random.Generator
) -> float:
    """Return the worst correlation of paired profiles, in units of the noise."""
    worst, every = [], np.ones(values.shape[1], bool)
    for half in halves:
        models = []
        for rows in (half, ~half):
            if not determined(~np.isnan(values[rows]), shape_of(rank, "none"))[0].any():
                return np.nan
            part = values[rows], noise.take(rows, every)
            models.append(_resolve_rank(*part, "none", plan, rank, None).model)
        first, second = (model.loadings / models[0].typical_sd[:, None] for model in models)
        worst.append(pair_up(first, second)[1].min())
    return float(np.mean(worst))


def _default_ranks(table: Table, intercept: str) -> list[int]:
    """Return the ranks that leave some degrees of freedom, or else rank 1."""
    (rows, columns), missing = table.values.shape, int(np.isnan(table.values).sum())
    ranks = range(1, largest_rank(table, intercept, min(MOST_RANKS, affordable_rank(table))) + 1)
    return [r for r in ranks if shape_of(r, intercept).dof(rows, columns, missing)] or [1]


def _checked_ranks(ranks: int | Iterable[int]) -> list[int]:
    if isinstance(ranks, str) or not isinstance(ranks, Iterable):
        return list(range(1, checks.whole_number("ranks", ranks, most=MOST_REPEATS) + 1))
    wanted = sorted({checks.whole_number("Each rank", rank, most=MOST_REPEATS) for rank in ranks})
    if not wanted:
        raise ValueError("ranks is empty. Give some, such as range(1, 9), or leave it out.")
    return wanted


def _fit_rank(
    values: Array,
    noise: Noise | None,
    intercept: str,
    plan: Plan,
    rank: int,
    _: np.random.Generator | None,
    warm: Subspace | None = None,
) -> Fit:
    """Each rank takes the user's own seed, and so begins with the starts that `mlpca` would."""
    with progress("MLPCA", 1.0) as advance:
        if noise is None:
            return fit_unweighted(values, shape_of(rank, intercept), advance, ROUGH_FILLING)[0]
        return fit(values, noise, shape_of(rank, intercept), plan, warm=warm, progress=advance)


class _Fold(NamedTuple):
    values: Array  # of the samples to fit
    noise: Noise | None
    held_out: HeldOutRows


def _dealt(table: Table, parts: int, seed: int) -> Array:
    """Return each sample's part, with replicates together."""
    specimens = specimens_of(table)
    if len(np.unique(specimens)) < parts:
        specimens = np.arange(len(specimens))
    specimens = np.unique(specimens, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(specimens.max() + 1)[specimens] % parts


def _folds(table: Table, noise: Noise, intercept: str, seed: int) -> list[_Fold]:
    """Hold out a fifth of the specimens at a time, until enough cells have been.

    Of a tall table, some thousands of samples say as much as all of them.
    """
    dealt, every = _dealt(table, FOLDS, seed), np.ones(table.values.shape[1], bool)
    used = np.random.default_rng(seed).permutation(len(dealt)) < ENOUGH_ROWS
    folds, cells = [], 0
    for fold in np.unique(dealt[used]):
        out, kept = used & (dealt == fold), used & (dealt != fold)
        if cells < ENOUGH_CELLS and kept.any():
            rows = HeldOutRows(table.values[out], noise.take(out, every), shape_of(1, intercept))
            errors = noise.take(kept, every) if table.errors else None
            folds.append(_Fold(table.values[kept], errors, rows))
            cells += int(rows.seen.sum())
    return folds


def _held_out_error(
    folds: list[_Fold],
    intercept: str,
    plan: Plan,
    model: Subspace,
    _: np.random.Generator,
) -> float:
    shape, misses = shape_of(model.loadings.shape[1], intercept), [np.empty(0)]
    for values, noise, held_out in folds:
        if not determined(~np.isnan(values), shape)[0].any():
            return np.nan
        rough = replace(plan, tolerances=REFIT)
        found = _fit_rank(values, noise, intercept, rough, shape.rank, None, model)
        misses.append(held_out.misses(found.model))
    return rank_choice.typical_miss(np.concatenate(misses))
