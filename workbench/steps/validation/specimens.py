"""Known groups, and the replicates that count as one specimen when the groups are put to a test."""

import numpy as np
import pandas as pd

from workbench.data.checks import name_samples
from workbench.data.table import Table


def group_codes(table: Table, groups: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's group number and the groups' names, if the label makes groups."""
    if not isinstance(groups, str):
        raise ValueError(
            "groups must be the name of a label. Add one with "
            'ds.assign_coords(group=("sample", values)), and pass "group".'
        )
    codes, names = pd.factorize(table.label(groups).values)
    if (codes < 0).any():
        raise ValueError(
            f'"{groups}" is missing for {name_samples(table, codes < 0)}. Leave them out with '
            f'ds.isel(sample=ds["{groups}"].notnull().values); wb.project can place them later.'
        )
    if len(names) < 2:
        raise ValueError(f'Every sample has "{groups}" = "{names[0]}"; two groups are needed.')
    if len(names) == len(codes):
        raise ValueError(f'Every sample has its own "{groups}", so that label makes no groups.')
    return codes, np.asarray(names)


def sharing(table: Table, names: list[str]) -> np.ndarray:
    """Number the sets of samples that share these labels. One with no label is a set of its own."""
    frame = pd.DataFrame({name: table.label(name).to_index() for name in names})
    numbers = frame.groupby(list(frame), observed=True).ngroup().to_numpy()
    return pd.factorize(np.where(np.isnan(numbers), -1 - np.arange(len(frame)), numbers))[0]


def replicate_labels(table: Table, together: str | None) -> list[str]:
    """Name the labels that replicates share: as given, as their errors were found, or "name"."""
    if together is not None:
        return [together]
    declared = [e.labels for e in table.record.entries if e.call == "errors_from_replicates"]
    usable = (list(n) for n in (*declared[::-1], ["name"]) if all(k in table.labels for k in n))
    return next(usable, [])


def specimens(table: Table, codes: np.ndarray, together: str | None) -> np.ndarray:
    """Return each sample's specimen number, given its group number."""
    if names := replicate_labels(table, together):
        units = sharing(table, names)
        # Where a whole group has one name, the names are classes and not specimens.
        if together is not None or pd.Series(units).groupby(codes).nunique().min() > 1:
            return units
    return np.arange(len(codes))
