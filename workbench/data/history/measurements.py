"""The measurements behind a table of estimates, so that neither is taken for the other."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.arrays import Array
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
    seen = ~np.isnan(pair[0].values + pair[1].values) * weights[:, None]
    counts, scores = seen.sum(axis=0).clip(np.finfo(float).tiny), np.nan_to_num(scores)
    scores = scores - (weights @ scores)[..., None, :] / weights.sum()
    squares = scores.mT**2 @ seen - (scores.mT @ seen) ** 2 / counts
    shares = []
    for each in pair:
        values = np.nan_to_num(each.values)
        values -= (seen * values).sum(axis=0) / counts
        explained = (scores.mT @ (seen * values)) ** 2 / np.where(squares > 0, squares, np.inf)
        shares.append(explained.sum(axis=-1) / (np.vdot(seen * values, values) or 1.0))
    return np.asarray(shares[0] / np.where(shares[1] > 0, shares[1], 1.0))
