"""Add the model's own error to a view, by Monte Carlo."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import ALL, Array, Positions
from workbench.data.checks import whole_number
from workbench.data.history.chain import Chain
from workbench.data.history.record import SELECT, Entry, State
from workbench.data.history.runner import run
from workbench.data.history.step import Diagnostic, ErrorModel, LinearView, Model, Step, step_of
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.data.table import Table
from workbench.data.uncertainty.errors import square_root
from workbench.data.uncertainty.sample_weights import weights_around_gaps
from workbench.kernels.resolution.pairing import pair_up
from workbench.steps.decomposition.reweighting import redrawn
from workbench.steps.validation.specimens import specimen_labels, specimens, specimens_of

SCORES, LOADINGS = ("sample", "component"), ("feature", "component")
COVARIANCES = (*SCORES, "component_")
RECOVERED = 0.6  # the correlation at which EPA PMF maps a factor
BATCH = 10  # draws summed by one task, so that memory does not grow with their number


def bootstrap(
    result: xr.Dataset, *, draws: int = 200, block: int | None = None, seed: int = 0
) -> xr.Dataset:
    """Find the uncertainty of a view's scores and loadings by refitting it many times.

    With errors known, each draw adds new measurement errors to the same samples. Without them, it
    resamples the samples with replacement, and replicates go together. Every step is refitted from
    its fitted solution, with rank and γ fixed. Each draw is aligned with the view by Procrustes
    rotation; for ``mcr`` and ICA, by the order and the scale or sign of the components.

    Parameters
    ----------
    result
        Any result with ``scores``.
    draws
        The number of refits; 100 or more give trustworthy ellipses.
    block
        Resample the samples in runs of this many, even if errors are known. Use it for a time
        series, where neighbours are alike: 24 takes a day of hourly samples at a time.
    seed
        The same seed gives the same answer on any number of workers.

    Returns
    -------
    xarray.Dataset
        The same view with ``loadings_sd`` (feature, component) and ``scores_cov``. Without errors,
        ``scores_cov`` shows only how the view moves with the choice of samples. For ``mcr``
        and ICA, ``recovered`` is the share of the draws in which each component came back, with
        scores that correlate at least 0.6.

    See Also
    --------
    ambiguity : The other solutions of ``mcr``, which a bootstrap does not see.
    cross_validate : Whether the view holds for samples that it has not seen.

    References
    ----------
    B. Efron and R. J. Tibshirani, *An Introduction to the Bootstrap*, Chapman & Hall, 1993.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.bootstrap(wb.pca(wb.scale(wb.examples.load("wine"))), draws=20)
    >>> view["loadings_sd"].shape
    (13, 2)
    """
    draws = whole_number("draws", draws, least=20, most=MOST_REPEATS)
    block = None if block is None else whole_number("block", block)
    return run(Bootstrap(draws, whole_number("seed", seed, least=0), block=block), result)


@dataclass(frozen=True)
class Bootstrap(Diagnostic):
    call = "bootstrap"
    draws: int
    seed: int
    new_samples: bool = False
    block: int | None = None

    def for_new_samples(self, table: Table) -> Step | None:
        return replace(self, new_samples=True)

    def labels_read(self, table: Table) -> list[str]:
        return [] if table.errors else specimen_labels(table, None)

    def fit(self, table: Table) -> State:
        if "scores" not in table.results:
            raise ValueError("bootstrap needs a view with scores, such as the result of wb.pca.")
        whole = Chain.of(table, "bootstrap")
        chain, edits = whole.split()
        chain = chain.starting_at(chain.last(ErrorModel) + 1)
        last = chain.starting_at(len(chain.entries) - 1)
        view = last.run()
        task = partial(_squared_departures, chain, last, view, self._units(whole, chain, table))
        sizes = [min(BATCH, self.draws - done) for done in range(0, self.draws, BATCH)]
        sums = repeat(task, sizes, seed=self.seed, label="bootstrap")
        scores, loadings, recovered = (
            np.sum(parts, axis=0) / self.draws for parts in zip(*sums, strict=True)
        )
        plain = view.result("scores_cov", *COVARIANCES) if table.errors else 0 * scores
        if self.block is not None:  # resampling moves the model, and leaves each sample's noise
            scores += plain
        # Redrawn on top of the real errors, a shrinking method such as factor analysis shrinks
        # more. The model's error cannot make an ellipse smaller.
        narrower = np.trace(scores - plain, axis1=1, axis2=2) < 0
        scores[narrower] = plain[narrower]
        found: State = {
            "scores_cov": (COVARIANCES, scores),
            "loadings_sd": (LOADINGS, loadings**0.5),
        }
        if getattr(step_of(last.entries[0]), "panel", None) == "components":
            found["recovered"] = (("component",), recovered)
        view = view.with_results({"component_": ("component_", view.results["component"].values)})
        wide, narrow = (
            Chain(view.with_results(results), tuple(map(_square, edits))).run()
            for results in (found, {"scores_cov": (COVARIANCES, plain)})
        )
        state = {name: wide.results[name].values for name in found}
        before = narrow.result("scores_cov", *COVARIANCES)
        if table.errors and not np.allclose(
            own := table.score_covariances(), before, 1e-6, 0, True
        ):
            # The view allows for the pull of each sample's noise, of which the draws see a part.
            extra = square_root(np.nan_to_num(state["scores_cov"] - own), rescale=False)
            state["scores_cov"], before = own + extra @ extra.mT, own
        return state | _widening(wide, state["scores_cov"] - before)

    def _units(self, whole: Chain, chain: Chain, table: Table) -> "_Units | None":
        if table.errors and self.block is None:
            return None
        numbers = specimens_of(chain.source) if table.errors else specimens(whole, table)[0]
        if self.block is None:
            return _Units(numbers, 1)
        numbers = pd.factorize(numbers)[0]
        if self.block > (most := (numbers.max() + 1) // 4):
            raise ValueError(
                f"block={self.block} leaves too few blocks to resample: with "
                f"{numbers.max() + 1:,} independent samples it may be at most {most:,}."
            )
        return _Units(numbers, self.block)

    def apply(self, table: Table, state: State) -> Table:
        if "recovered" in state:
            about = {"long_name": "share of the draws in which the component came back"}
            table = table.with_results({"recovered": ("component", state["recovered"], about)})
        loadings = table.results["loadings"].copy()
        loadings.attrs["ancillary_variables"] = "loadings_sd"
        about, covariances = {"long_name": "standard uncertainty"}, state["scores_cov"]
        if self.new_samples:
            if "widening" not in state:  # format 1
                return table
            covariances = _widened(table, state)
        return table.with_results(
            {
                "component_": ("component_", table.result("component", "component")),
                "scores_cov": (COVARIANCES, covariances),
                "loadings": loadings,
                "loadings_sd": (LOADINGS, state["loadings_sd"], about),
            }
        )


class _Units(NamedTuple):
    """Each source row's specimen, and how many specimens in a row are drawn together."""

    numbers: Array
    block: int

    def resampled(self, rng: np.random.Generator) -> Array:
        """Return the rows of one draw. A block may wrap around the end."""
        count = self.numbers.max() + 1
        firsts = rng.integers(count, size=-(-count // self.block))
        drawn = (firsts[:, None] + np.arange(self.block)).ravel()[:count] % count
        copies = np.bincount(drawn, minlength=count)
        return np.repeat(np.arange(len(self.numbers)), copies[self.numbers])


def _widening(wide: Table, added: Array) -> State:
    """Return what the draws added to a typical covariance, and the spread of the scores."""
    scores, weights = wide.result("scores", *SCORES), weights_around_gaps(wide)
    rows = (weights > 0) & np.isfinite(scores).all(axis=1)
    root = square_root(np.average(added[rows], axis=0, weights=weights[rows]), rescale=False)
    centre = np.average(scores[rows], axis=0, weights=weights[rows])
    spread = np.average((scores[rows] - centre) ** 2, axis=0, weights=weights[rows])
    return {
        "widening": root @ root.T,
        "centre": centre,
        "spread": np.where(spread > 0, spread, np.inf),
    }


def _widened(table: Table, state: State) -> Array:
    """Return new samples' covariances. The model's error grows away from the centre."""
    distance = np.mean(
        (table.result("scores", *SCORES) - state["centre"]) ** 2 / state["spread"], axis=1
    )
    added = (1 + distance[:, None, None]) / 2 * state["widening"]
    return added + table.score_covariances() if "scores_cov" in table.results else added


def _square(edit: Entry) -> Entry:
    """Make a selection of components hold for both axes of the covariances."""
    if edit.call != SELECT:
        return edit
    return replace(edit, options=edit.options | {"component_": edit.options.get("component")})


def _squared_departures(
    chain: Chain,
    last: Chain,
    view: Table,
    units: _Units | None,
    draws: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Return the sums over some draws of Δt Δtᵀ (n, q, q), Δv² (p, q) and what came back (q,)."""
    scores, loadings = view.result("scores", *SCORES), view.result("loadings", *LOADINGS)
    model, weights = step_of(last.entries[0]), weights_around_gaps(view)
    assert isinstance(model, Model)
    if isinstance(model, LinearView):  # its scores do not depend on the errors
        last = replace(last, source=replace(last.source, errors=None))
    score_sums, loading_sums = np.zeros((*scores.shape, scores.shape[1])), np.zeros(loadings.shape)
    recovered = np.zeros(scores.shape[1])
    for _ in range(draws):
        table, drawn = _refitted(chain, units, rng)
        # Axes are a convention. The unperturbed data, seen by both fits, says how they differ.
        seen = last.fitted_as(table).run() if units is None else table
        turn, shift = model.alignment(seen.result("scores", *SCORES), scores, weights)
        moved = table.result("scores", *SCORES) @ turn + shift - scores
        if model.panel == "components":
            recovered += _came_back(seen.result("scores", *SCORES) @ turn, view, drawn)
        score_sums += moved[:, :, None] * moved[:, None, :]
        turned = table.result("loadings", *LOADINGS) @ np.linalg.pinv(turn).T
        loading_sums += (turned - loadings) ** 2
    return score_sums, loading_sums, recovered


def _came_back(aligned: Array, view: Table, drawn: Positions) -> list[bool]:
    """Say which of a draw's scores follow the view's. Uncertain samples count for less."""
    scores = view.result("scores", *SCORES)
    variances = np.nanvar(scores, axis=0) + np.finfo(float).tiny + 0 * scores
    if "scores_cov" in view.results:
        variances += np.einsum("iaa->ia", view.result("scores_cov", *COVARIANCES))
    columns = zip(aligned[drawn].T, scores[drawn].T, 1 / variances[drawn].T, strict=True)
    return [
        pair_up(a[:, None], b[:, None], weights)[1][0] >= RECOVERED for a, b, weights in columns
    ]


def _refitted(
    chain: Chain, units: _Units | None, rng: np.random.Generator, tries: int = 20
) -> tuple[Table, Positions]:
    """Refit with new errors, or to resampled ``units``, and return the result for every sample.

    Also return the samples that were drawn. A draw that a step refuses is one that it could not
    have seen.
    """
    source = chain.source
    for _ in range(tries):
        try:
            if units is None and source.errors is not None:
                misfit = np.prod([entry.state.get("misfit_factor", 1) for entry in chain.entries])
                return replace(chain, source=redrawn(source, rng, misfit)).refit(warm=True), ALL
            assert units is not None
            part, drawn = chain.of_samples(units.resampled(rng))
            return chain.fitted_as(part.refit(warm=True)).run(), drawn
        except ValueError as error:
            refusal = error
    fault = "The errors are too large" if units is None else "There are too few samples"
    raise ValueError(
        f"{fault} to bootstrap these steps: {tries} draws in a row failed. The last said: {refusal}"
    )
