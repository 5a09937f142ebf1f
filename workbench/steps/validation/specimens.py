"""Known classes, the replicates that count as one specimen, and folds that keep them together."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from workbench.data.arrays import Array
from workbench.data.checks import name_samples, quoted
from workbench.data.history.chain import Chain
from workbench.data.table import Table, groups_of

REPLICATE_SET = "replicate_set"  # the result in which a model says what it kept together


def class_codes(table: Table, name: str) -> tuple[Array, Array]:
    """Return each sample's class number and the classes' names, if the label makes classes."""
    if not isinstance(name, str):
        raise ValueError(
            "groups must be the name of a label. Add one with "
            'ds.assign_coords(group=("sample", values)), and pass "group".'
        )
    codes, names = pd.factorize(table.label(name).values)
    if (codes < 0).any():
        raise ValueError(
            f'"{name}" is missing for {name_samples(table, codes < 0)}. Leave them out with '
            f'ds.isel(sample=ds["{name}"].notnull().values); wb.project can place them later.'
        )
    if len(names) < 2:
        raise ValueError(f'Every sample has "{name}" = "{names[0]}"; two groups are needed.')
    if len(names) == len(codes):
        raise ValueError(f'Every sample has its own "{name}", so that label makes no groups.')
    return codes, np.asarray(names)


def specimen_labels(table: Table, by: str | None) -> list[str]:
    """Name the label that replicates share: as given, or the one for names that repeat."""
    return [by] if by is not None else ["name"] * ("name" in table.labels)


def specimens(
    chain: Chain, table: Table, by: str | None = None, classes: Array | None = None
) -> tuple[Array, Array]:
    """Number the specimens: for each source row, and for each sample of the chain's ``table``.

    Replicates share ``by``. Without it they share a name, or the label that their errors were
    estimated by, unless that makes each of the ``classes`` a single specimen.
    """
    origins, recorded, references = chain.lineage()
    links = [(one, other) for one, other, averaged in recorded if averaged or by is None]
    shared = [table.label(name).variable for name in specimen_labels(table, by)]
    if by is None and REPLICATE_SET in table.results:
        shared.append(table.results[REPLICATE_SET])
    for label in shared:
        groups = groups_of([label])
        links.append((origins, origins[np.unique(groups, return_index=True)[1][groups]]))
    ends, count = np.hstack([(origins, origins), *links]), len(chain.source.values)
    ends = ends[:, ~np.isin(ends, references).any(axis=0)]  # QCs are dealt one by one
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
    units = connected_components(graph, directed=False)[1]
    if by is None and classes is not None and _counts(units[origins], classes).max() == 1:
        return specimens(chain, table, "sample")
    return units, units[origins]


def specimens_of(table: Table, by: str | None = None, classes: Array | None = None) -> Array:
    """Number the specimens of the table that a step is fitting."""
    if table.whole is None:
        return specimens(Chain.of(table), table, by, classes)[1]
    whole, rows = table.whole
    strata = (
        None
        if classes is None
        else pd.Series(classes, rows).reindex(range(len(whole.values)), fill_value=-1).to_numpy()
    )
    return specimens(Chain.of(whole), whole, by, strata)[1][rows]


def _counts(units: Array, classes: Array) -> Array:
    """Return the number of specimens in each class."""
    return pd.Series(units[classes >= 0]).groupby(classes[classes >= 0]).nunique().to_numpy()


def deal_folds(
    chain: Chain,
    table: Table,
    count: int,
    *,
    by: str | None = None,
    classes: str | None = None,
    seed: int = 0,
) -> tuple[list[Array], Array]:
    """Deal whole specimens into folds that share the ``classes`` alike.

    Returns each fold's source rows, and each sample's fold from 1, or 0 if it has no values.
    """
    present = ~np.isnan(table.values).all(axis=1)
    strata = np.where(present, 0, -1)
    if classes is not None:
        strata[present], names = class_codes(table.take(np.flatnonzero(present)), classes)
    units, own = specimens(chain, table, by, None if classes is None else strata)
    sizes = _counts(own, strata)
    if classes is not None and sizes.min() < 2:
        raise ValueError(
            f"The class {quoted(names[sizes < 2])} has only one independent sample, which cannot "
            "be both learnt from and held out. Leave it out, or merge it with another."
        )
    if sizes.min() < 2:
        raise ValueError(
            "All the samples are replicates of one specimen, so none can be held out. "
            'If they are independent, pass by="sample".'
        )
    distinct, first = np.unique(own[present], return_index=True)
    shuffled = np.random.default_rng(seed).permutation(len(distinct))
    order = np.lexsort([shuffled, strata[present][first]])
    fold = np.zeros(units.max() + 1, int)
    fold[distinct[order]] = 1 + np.arange(len(order)) % count
    return [np.flatnonzero(fold[units] == k) for k in range(1, fold.max() + 1)], fold[own]
