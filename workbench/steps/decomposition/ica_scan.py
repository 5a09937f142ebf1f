"""How many independent components the data supports."""

import numbers
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import xarray as xr

from workbench.data.checks import one_of, whole_number
from workbench.data.history.chain import Chain, steps_of
from workbench.data.history.runner import complete
from workbench.data.history.step import Diagnostic, ErrorModel, Estimate, LinearView
from workbench.data.layout import to_table
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.data.table import Table
from workbench.kernels.ica import sources
from workbench.steps.decomposition.ica import METHODS, check_rank, check_size, checked_seed

DEFAULT_MOST = 12


def ica_scan(
    ds: xr.Dataset,
    n_components: int | Iterable[int] | None = None,
    *,
    split: str = "random",
    repeats: int = 10,
    blocks: int = 2,
    threshold: float = 0.9,
    method: str = "jade",
    seed: int = 0,
) -> xr.Dataset:
    """Fit ICA to separate parts of the samples, and see how many sources come out alike.

    Parameters
    ----------
    ds
        Any dataset that ``ica`` takes. If it is an MLPCA estimate, each part gets its own.
    n_components
        The numbers to try, or the largest. By default 1 to 12, or as many as the parts allow.
    split
        ``"random"`` deals the samples out afresh ``repeats`` times. ``"blocks"`` cuts them once
        into consecutive runs, which asks whether the same sources hold throughout.
    repeats, blocks
        The number of random splits, and of parts in a split.
    threshold
        The correlation at which two sources count as the same.
    method, seed
        As for ``ica``; the seed also fixes the splits.

    Returns
    -------
    xarray.Dataset
        Along ``n_components``: the ``correlation`` of every matched pair of sources, best first;
        the ``agreement``, which is the worst of these, as a median over the comparisons; and, if
        the features are numbers, each sample's ``durbin_watson``. ``suggested`` is the largest
        number that agrees, or 0 if none does.

    See Also
    --------
    ica, plot.ica_scan

    Examples
    --------
    >>> import workbench as wb
    >>> coffee = wb.examples.load("coffee")
    >>> wb.ica_scan(coffee, 3, repeats=2)["agreement"].shape
    (3,)
    """
    one_of("split", split, ("random", "blocks"))
    one_of("method", method, METHODS)
    repeats = whole_number("repeats", repeats, most=MOST_REPEATS)
    blocks = whole_number("blocks", blocks, least=2)
    if not isinstance(threshold, numbers.Real) or not 0 < float(threshold) < 1:
        raise ValueError(f"threshold must be a correlation between 0 and 1, not {threshold!r}.")
    whole = to_table(ds)
    table = complete(whole, "ica_scan")
    counts, space = _counts_and_space(table, n_components, blocks, method)
    rng = np.random.default_rng(checked_seed(seed))
    # Ranked by their own size, the samples split the same way in whatever order they come.
    ranked = np.argsort(table.values.std(axis=1))
    orders = (
        [rng.permutation(ranked) for _ in range(repeats)]
        if split == "random"
        else [np.sort(ranked)]
    )
    task = partial(
        _compare_parts, partial(_part, *_independent(whole, table)), counts, blocks, method
    )
    correlation = np.concatenate(repeat(task, orders, seed=seed, label="ICA scan"))
    agreement = np.median(np.nanmin(correlation, axis=2), axis=0)
    suggested = int(np.max(counts, where=agreement >= threshold, initial=0))
    verdict = _verdict(suggested, counts, len(space.singular), len(ranked) // blocks)
    scan = xr.Dataset(
        {
            "agreement": ("n_components", agreement, {"threshold": float(threshold)}),
            "correlation": (("comparison", "n_components", "pair"), correlation),
            "suggested": ((), suggested, {"comment": verdict}),
        },
        {"n_components": ("n_components", counts, {"long_name": "Number of components"})},
    )
    if table.features.dtype.kind in "iuf":
        order = slice(None) if table.features.is_monotonic_increasing else table.features.argsort()
        statistic = sources.durbin_watson(table.values[:, order], space.axes[order, : counts[-1]])
        scan["durbin_watson"] = (("sample", "n_components"), statistic[:, counts - 1])
        scan.coords["sample"] = table.labels.variables["sample"]
    return scan


def _counts_and_space(
    table: Table, wanted: int | Iterable[int] | None, blocks: int, method: str
) -> tuple[np.ndarray, sources.SignalSpace]:
    """Return the numbers of components to try, and the axes of the whole table for one more."""
    samples, features = table.values.shape
    if samples < blocks:
        raise ValueError(f"{blocks} blocks need at least {blocks} samples; there are {samples}.")
    if isinstance(wanted, Iterable):
        listed = sorted({whole_number("n_components", count) for count in wanted})
        if not listed:
            raise ValueError("n_components is empty. Give the numbers to try, as in range(1, 9).")
        most = listed[-1]
    else:
        listed, most = [], DEFAULT_MOST if wanted is None else whole_number("n_components", wanted)
    check_size(table, most, method)
    space = sources.signal_space(table.values, most + 1)
    # p − 1 sources fill the whole row-centred space, in which any two parts agree.
    possible = min(len(space.singular), samples // blocks, max(features - 2, 1))
    most = min(most, possible) if wanted is None else most
    check_rank(table, most, possible)
    return np.array(listed or range(1, most + 1)), space


def _independent(whole: Table, table: Table) -> tuple[Chain, np.ndarray]:
    """Return the steps to repeat on each part, and the source row of each sample of ``table``.

    All parts of one MLPCA estimate share its loadings, and would agree even on its noise.
    """
    if not any(isinstance(step, Estimate) for step in steps_of(whole)):
        return Chain(table, ()), np.arange(len(table.values))
    chain = Chain.of(whole).without(Diagnostic | LinearView)
    chain = chain.starting_at(chain.last(ErrorModel) + 1)
    return chain, chain.lineage()[0][whole.samples.get_indexer(table.samples)]


def _part(chain: Chain, origins: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return some samples' values, taken through the steps on their own."""
    if not chain.entries:
        return chain.source.values[rows]
    try:
        part = chain.of_samples(origins[rows])[0].refit()
    except ValueError as error:
        raise ValueError(
            f"ica_scan refits the steps on {len(rows)} samples at a time: {error}"
        ) from None
    values = part.values[np.isfinite(part.values).any(axis=1)]
    # A feature that this part leaves undetermined is 0 once the rows are centred.
    return np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)


def _compare_parts(
    values_of: Callable[[np.ndarray], np.ndarray],
    counts: np.ndarray,
    blocks: int,
    method: str,
    rows: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return |r| of the matched sources as (pair of parts, count, source), best first."""
    spaces = [
        sources.signal_space(values_of(part), counts[-1]) for part in np.array_split(rows, blocks)
    ]
    pairs = np.transpose(np.triu_indices(blocks, 1))
    result = np.full((len(pairs), len(counts), counts[-1]), np.nan)
    for column, count in enumerate(counts):
        fits = {
            part: sources.unmix(space, count, method=method, seed=int(rng.integers(2**32))).sources
            for part, space in enumerate(spaces)
            if len(space.singular) >= count
        }
        for row, (first, second) in enumerate(pairs):
            result[row, column, :count] = 0  # a part of too low a rank lacks a source
            if first in fits and second in fits:
                correlation = np.abs(sources.paired(fits[first], fits[second])[1])
                result[row, column, :count] = -np.sort(-correlation)
    return result


def _verdict(suggested: int, counts: np.ndarray, rank: int, part: int) -> str:
    if suggested == 0:
        few = f"; a part has only {part} samples" if part == counts[-1] else ""
        return f"No number of components gives the same sources in every part{few}"
    if suggested == rank:
        return f"The sources agree at {suggested}, which is the rank of the data"
    if suggested == counts[-1]:
        return f"The sources still agree at {suggested}, the most tried; there may be more"
    return f"The sources agree at {suggested}, and at no larger number tried"
