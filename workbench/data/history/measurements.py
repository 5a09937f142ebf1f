"""The measurements behind a table of estimates, so that neither is taken for the other."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.arrays import Array, blocks
from workbench.data.history.chain import Chain, steps_of
from workbench.data.history.step import Edit, ErrorModel, Estimate, Transform
from workbench.data.table import Table


def measured_and_estimated(table: Table, estimating: Any = Estimate) -> tuple[Table, Table] | None:
    """Return the measurements and their estimate in the same units; None if there is no estimate.

    The measurements are what the first ``estimating`` step received. They go through the later
    steps as the estimate did. If they cannot, as with the logarithm of a negative one, both are
    returned without those steps.
    """
    kinds = [isinstance(step, estimating) for step in steps_of(table)]
    if not any(kinds):
        return None
    chain = Chain.of(table).starting_at(kinds.index(True))
    measured = replace(chain.source, results={})
    first, later = Chain(measured, chain.entries[:1]), Chain(measured, chain.entries[1:])

    def through(start: Table, kind: Any = Edit | ErrorModel) -> Table:
        return Chain(start, tuple(e for e, step in later if isinstance(step, kind))).run()

    filled, gaps = measured, np.isnan(measured.values)
    if gaps.any():
        filled = replace(measured, values=np.where(gaps, first.run().values, measured.values))
    try:
        processed = through(filled, Edit | ErrorModel | Transform)
    except ValueError:
        return through(measured), through(first.run())
    if (
        gaps.any()
        and (unmeasured := np.isnan(through(measured).values)).shape == table.values.shape
    ):
        processed = replace(processed, values=np.where(unmeasured, np.nan, processed.values))
    return processed, table


def share_of_measured(table: Table, scores: Array, weights: Array) -> Array:
    """Return the factors (..., q) that turn shares of an estimate's variance into the data's.

    Each is the share of the measurements' variance that an axis of ``scores`` (..., n, q) explains
    by regression, over the share of the estimate's.
    """
    pair = measured_and_estimated(table)
    assert pair is not None
    scores = np.nan_to_num(scores)
    scores = (scores - (weights @ scores)[..., None, :] / weights.sum()).mT
    shares = [
        _share(each.values, other.values, scores, weights) for each, other in (pair, pair[::-1])
    ]
    return np.asarray(shares[0] / np.where(shares[1] > 0, shares[1], 1.0))


def _share(values: Array, other: Array, scores: Array, weights: Array) -> Array:
    """Regress each feature on each axis of ``scores`` (..., q, n), where both tables have it."""
    # Any value of each feature will do as its origin, which spares the digits under an offset.
    origin = np.nan_to_num(values[np.isnan(values).argmin(axis=0), np.arange(values.shape[1])])
    factors = np.stack([np.ones_like(scores), scores, scores**2]) * weights
    moments, products, total = 0.0, 0.0, 0.0
    for rows in blocks(len(values), len(origin), 2**16):
        part = values[rows] - origin
        seen = ~np.isnan(part + other[rows])
        part[~seen] = 0
        moments += factors[..., rows] @ seen.astype(float)
        products += factors[:2, ..., rows] @ part
        total += weights[rows] @ np.vecdot(part, part)
    (counts, firsts, seconds), (sums, crossed) = np.asarray(moments), np.asarray(products)
    counts = counts.clip(np.finfo(float).tiny)
    squares = seconds - firsts**2 / counts
    explained = (crossed - firsts * sums / counts) ** 2 / np.where(squares > 0, squares, np.inf)
    variance = total - (sums**2 / counts).sum(axis=-1)
    return np.asarray(explained.sum(axis=-1) / np.where(variance > 0, variance, 1.0))
