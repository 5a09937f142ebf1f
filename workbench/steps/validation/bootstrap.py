"""Add the model's own error to a view, by Monte Carlo."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import require_errors, whole_number
from workbench.data.history.record import Entry, State
from workbench.data.history.step import Step, advance, run, step_of
from workbench.data.layout import to_table
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.data.table import Table
from workbench.data.uncertainty.sample_weights import weights_around_gaps
from workbench.steps.validation.replay import around_last_fit, follow, follow_all, source_of

SCORES, LOADINGS = ("sample", "component"), ("feature", "component")
BATCH = 10  # draws summed by one task, so that memory does not grow with their number


def bootstrap(result: xr.Dataset, *, draws: int = 200, seed: int = 0) -> xr.Dataset:
    """Widen a view's error ellipses by the uncertainty of the fitted model.

    Propagated errors take the loadings as exact, which flatters a small dataset. This redraws
    the measurement errors, refits every step from the fitted solution with rank and γ fixed, and
    turns each draw to match the view. The samples themselves are not resampled.

    Parameters
    ----------
    result
        A view of data with uncertainties.
    draws
        The number of refits; 100 or more give trustworthy ellipses.
    seed
        The same seed gives the same answer on any number of workers.

    Returns
    -------
    xarray.Dataset
        The same view with the wider ``scores_cov``, and ``loadings_sd`` (feature, component).
    """
    table = to_table(result)
    require_errors(table, "bootstrap")
    if "scores" not in table.results:
        raise ValueError("bootstrap needs a view with scores, such as the result of wb.pca.")
    draws = whole_number("draws", draws, least=20, most=MOST_REPEATS)
    return run(Bootstrap(draws, whole_number("seed", seed, least=0)), table)


@dataclass(frozen=True)
class Bootstrap(Step):
    call = "bootstrap"
    annotates = sees_empty = True
    draws: int
    seed: int

    def fit(self, table: Table) -> State:
        chain = _Chain.of(table)
        sizes = [min(BATCH, self.draws - done) for done in range(0, self.draws, BATCH)]
        sums = repeat(partial(_squared_departures, chain), sizes, seed=self.seed, label="bootstrap")
        scores, loadings = (np.sum(parts, axis=0) / self.draws for parts in zip(*sums, strict=True))
        # Redrawn on top of the real errors, a shrinking method such as factor analysis shrinks
        # more. The model's error cannot make an ellipse smaller.
        plain = chain.view.result("scores_cov", *SCORES, "component_")
        narrower = np.trace(scores - plain, axis1=1, axis2=2) < 0
        scores[narrower] = plain[narrower]
        found = chain.view.with_results(
            {
                "scores_cov": ((*SCORES, "component_"), scores),
                "loadings_sd": (LOADINGS, loadings**0.5),
            }
        )
        found = follow_all(chain.selections, found)
        shown = table.result("component", "component") - 1
        return {
            "scores_cov": found.results["scores_cov"].values[:, shown][:, :, shown],
            "loadings_sd": found.results["loadings_sd"].values[:, shown],
        }

    def apply(self, table: Table, state: State) -> Table:
        loadings = table.results["loadings"].copy()
        loadings.attrs["ancillary_variables"] = "loadings_sd"
        return table.with_results(
            {
                "component_": ("component_", table.result("component", "component")),
                "scores_cov": ((*SCORES, "component_"), state["scores_cov"]),
                "loadings": loadings,
                "loadings_sd": (
                    LOADINGS,
                    state["loadings_sd"],
                    {"long_name": "standard uncertainty"},
                ),
            }
        )


@dataclass(frozen=True)
class _Chain:
    """A record, cut where the errors were last declared and where the view was made."""

    measured: Table
    steps: list[Entry]  # the last one makes the view
    selections: list[Entry]  # made after it
    viewed: Table  # what the last step received
    view: Table
    weights: Array

    @classmethod
    def of(cls, table: Table) -> "_Chain":
        source = source_of(table.record, "bootstrap")
        before, last, selections = around_last_fit(table.record)
        declares = [not entry.selects and step_of(entry).declares_errors for entry in before]
        start = max(np.flatnonzero(declares), default=-1) + 1
        measured = follow_all(before[:start], source)
        viewed = follow_all(before[start:], measured)
        view = follow(last, viewed)
        weights = weights_around_gaps(view)
        return cls(measured, [*before[start:], last], selections, viewed, view, weights)


def _squared_departures(chain: _Chain, draws: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the sums over some draws of Δt Δtᵀ (n, q, q) and Δv² (p, q)."""
    assert chain.measured.errors is not None
    scores, loadings = (
        chain.view.result("scores", *SCORES),
        chain.view.result("loadings", *LOADINGS),
    )
    step = step_of(chain.steps[-1])
    viewed = chain.viewed if step.weighs_by_errors else replace(chain.viewed, errors=None)
    score_sums, loading_sums = np.zeros((*scores.shape, scores.shape[1])), np.zeros(loadings.shape)
    for _ in range(draws):
        table = _refitted(chain, rng)
        # Axes are a convention. The unperturbed data, seen by both fits, says how they differ.
        seen = advance(step, viewed, table.record.entries[-1]).result("scores", *SCORES)
        turn, shift = _alignment(seen, scores, chain.weights, turns=step.axes_turn)
        moved = table.result("scores", *SCORES) @ turn + shift - scores
        score_sums += moved[:, :, None] * moved[:, None, :]
        loading_sums += (table.result("loadings", *LOADINGS) @ turn - loadings) ** 2
    return score_sums, loading_sums


def _refitted(chain: _Chain, rng: np.random.Generator, tries: int = 20) -> Table:
    """Redraw the errors and refit. A draw that a step refuses is one it could not have seen."""
    assert chain.measured.errors is not None
    for _ in range(tries):
        noise = chain.measured.errors.draw(rng)
        table = replace(chain.measured, values=chain.measured.values + noise)
        try:
            return follow_all(chain.steps, table, refit=True)
        except ValueError as error:
            refusal = error
    raise ValueError(
        "The errors are too large to bootstrap these steps: with them redrawn, "
        f"{tries} tries in a row failed. The last said: {refusal}"
    )


def _alignment(moved: Array, fixed: Array, weights: Array, *, turns: bool) -> tuple[Array, Array]:
    """Return the turn (or reordering) and the shift that best take ``moved`` to ``fixed``."""
    from scipy.optimize import linear_sum_assignment

    known = (weights > 0) & np.isfinite(moved).all(axis=1)
    moved, fixed, shares = moved[known], fixed[known], weights[known] / weights[known].sum()
    centre, target = shares @ moved, shares @ fixed
    overlap = (moved - centre).T * shares @ (fixed - target)
    if turns:
        left, _, right = np.linalg.svd(overlap)
        turn = left @ right
    else:
        turn, pairs = np.zeros_like(overlap), linear_sum_assignment(np.abs(overlap), maximize=True)
        turn[pairs] = np.where(overlap[pairs] < 0, -1, 1)
    return turn, target - centre @ turn
