"""MLPCA at a series of ranks, to choose one."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import xarray as xr

from workbench.data import checks
from workbench.data.arrays import Array
from workbench.data.history.runner import complete
from workbench.data.layout import to_table
from workbench.data.repeats import MOST_REPEATS, progress, repeat
from workbench.data.table import Table
from workbench.kernels.mlpca import rank_choice
from workbench.kernels.mlpca.filling import fit_unweighted
from workbench.kernels.mlpca.fitting import Fit, fit
from workbench.kernels.mlpca.model import Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.search import Plan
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

FIRST_RANKS, MORE_RANKS, MOST_RANKS = 10, 5, 30
# With this many rows and columns a real component stands far above noise, however many more there
# are, so two ranks in a row that gain nothing end the scan. Ranks of noise are the slowest to fit,
# so there the scan also stops at about six digits of χ².
ROOMY = 60
EFFORT = 0.25  # a choice of rank does not hang on the last 0.1% of χ²
ROUGH_FILLING = 0.01  # nor on a hundredth of the noise in a filled cell


def rank_scan(
    ds: xr.Dataset,
    ranks: int | Iterable[int] | None = None,
    *,
    intercept: str = "none",
    starts: int | str = "auto",
    seed: int = 0,
) -> xr.Dataset:
    """Fit MLPCA at each rank, and suggest one.

    The suggestion is the last rank that lowers χ² by more than a component of pure noise would,
    so the errors need to be right only up to a common factor.

    Parameters
    ----------
    ds
        Raw data, or the result of any step. With no errors known, all cells count alike.
    ranks
        The ranks to fit, or the highest one. By default 1 to 10, and on up to 30 while each rank
        still gains much; a table of 60 × 60 or more stops sooner, once two ranks gain nothing.
    intercept, starts, seed
        As in :func:`mlpca`. ``"auto"`` tries at most a quarter as many starts as it does there.

    Returns
    -------
    xarray.Dataset
        ``suggested_rank``, with the reason as its ``comment``, and along ``rank``: ``chi2``,
        ``dof``, ``reduced_chi2``, ``chi2_p_value``, ``converged``, the ``gain`` over the rank
        before (about 1 for noise) and the ``gain_limit`` that noise seldom passes. With no errors
        known, ``residual_sd`` stands in for everything about χ².

    See Also
    --------
    mlpca, plot.rank_scan

    Examples
    --------
    >>> import workbench as wb
    >>> scan = wb.rank_scan(wb.examples.load("st_louis"), [1, 2, 3])
    >>> scan["reduced_chi2"].dims
    ('rank',)
    """
    intercept, starts, seed = search_options(intercept, starts, seed)
    table = complete(to_table(ds), "rank_scan", takes_missing=True)
    wanted = _default_ranks(table, intercept) if ranks is None else _checked_ranks(ranks)
    check_rank(table, wanted[-1], intercept)
    noise = noise_of(table)
    roomy = min(table.values.shape) >= ROOMY
    plan = plan_of(starts, seed, EFFORT, rough=roomy)
    task = partial(_fit_rank, table.values, noise if table.errors else None, intercept, plan)
    fits: dict[int, Fit] = {}
    first = len(wanted) if ranks is not None else 4 if roomy else FIRST_RANKS
    batch, rest = wanted[:first], wanted[first:]
    while batch:
        for rank, found in zip(
            batch, repeat(task, batch, seed=seed, label="rank scan"), strict=True
        ):
            if fits and found.chi2 > (below := fits[max(fits)]).chi2:
                found = task(rank, None, below.model)  # a local optimum: the rank below is better
            fits[rank] = found
        scan = _summary(table, noise, intercept, fits)
        if len(fits) < FIRST_RANKS:
            more = 2 * (scan["gain"] > scan["gain_limit"]).values[-2:].any()
        else:
            more = MORE_RANKS * (scan["gain"].values[-1] > rank_choice.IMPERFECT)
        batch, rest = rest[:more], rest[more:]
    if unsettled := [rank for rank, found in fits.items() if not found.converged]:
        checks.warn(
            f"MLPCA did not converge at rank {', '.join(map(str, unsettled))}, so χ² is a little "
            "too high there.",
            checks.ConvergenceWarning,
        )
    return scan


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


def _summary(table: Table, noise: Noise, intercept: str, fits: dict[int, Fit]) -> xr.Dataset:
    ranks = np.array(list(fits))
    chi2, dof, converged = (
        np.array([getattr(found, name) for found in fits.values()])
        for name in ("chi2", "dof", "converged")
    )
    p_values = chi2_p_value(chi2, dof if table.errors else 0 * dof)
    # Once a rank fits exactly, what is left of χ² is rounding, and its falls mean nothing.
    rounding = 1e-26 * np.nansum((table.values / np.where(noise.sd > 0, noise.sd, np.inf)) ** 2)
    shape, (rows, columns) = shape_of(0, intercept), table.values.shape
    gain, limit = rank_choice.gains(
        ranks, chi2.clip(rounding + 1e-300), dof, rows - shape.column, columns - shape.row
    )
    rank, reason = rank_choice.suggest(ranks, gain, limit, p_values)
    reduced = chi2 / np.where(dof > 0, dof, np.nan)
    misfit = (
        {
            "chi2": ("rank", chi2, {"long_name": "χ²"}),
            "reduced_chi2": ("rank", reduced, {"long_name": "χ² per degree of freedom"}),
            "chi2_p_value": ("rank", p_values),
        }
        if table.errors
        else {"residual_sd": ("rank", np.sqrt(reduced), {"long_name": "Residual sd"})}
    )
    variables = {
        "suggested_rank": ((), rank, {"comment": reason}),
        **misfit,
        "dof": ("rank", dof),
        "gain": ("rank", gain, {"long_name": "Fall in χ², relative to noise"}),
        "gain_limit": ("rank", limit),
        "converged": ("rank", converged),
    }
    return xr.Dataset(variables, {"rank": ranks}, {"intercept": intercept})
