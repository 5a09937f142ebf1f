"""How much each sample should steer a projection."""

import numpy as np

from workbench.data.arrays import Array, blocks
from workbench.data.sharing import has_gaps
from workbench.data.table import Table


def sample_weights(table: Table) -> Array:
    """Return wᵢ = 1/(uᵢ + s²), scaled to a mean of 1.

    uᵢ is the trace of the sample's error covariance, and s² the median squared distance from the
    plain mean. With no errors known, all samples count alike.
    """
    if table.errors is None:
        return np.ones(len(table.values))
    mean = table.values.mean(axis=0)
    parts = (table.values[rows] - mean for rows in blocks(len(table.values), len(mean), 2**16))
    spread = np.median(np.concatenate([np.vecdot(part, part) for part in parts]))
    doubt = np.vecdot(table.errors.sd, table.errors.sd) + spread
    if doubt.min() == 0:
        return np.ones(len(doubt))
    weights = doubt.min() / doubt
    return weights / weights.mean()


def weights_around_gaps(table: Table) -> Array:
    """Return :func:`sample_weights` of a view's table, in which an empty sample has weight 0."""
    if not has_gaps(table.values):
        return sample_weights(table)
    seen = ~np.isnan(table.values)
    columns = np.flatnonzero(seen.any(axis=0))
    rows = np.flatnonzero(seen[:, columns].all(axis=1))
    weights = np.zeros(len(seen))
    weights[rows] = sample_weights(table.take(rows, columns))
    return weights
