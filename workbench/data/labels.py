"""Rules for the names of samples, features and labels."""

import zlib
from collections.abc import Container, Hashable

import numpy as np
import pandas as pd
import xarray as xr

RESERVED = frozenset(
    {"sample", "feature", "feature_", "component", "component_", "value", "value_sd"}
    | {"scores", "scores_cov", "loadings", "projection", "offset", "explained"}
    | {"chi2", "dof", "chi2_p_value", "p_value", "kurtosis", "objective", "gamma"}
)


def free_name(name: Hashable, taken: Container[Hashable]) -> str:
    """Return ``name``, with a suffix if it is taken."""
    free = str(name)
    while free in taken or free in RESERVED:
        free += "_label"
    return free


def with_unique_axes(labels: xr.Dataset) -> xr.Dataset:
    """Make ``sample`` and ``feature`` flat and unique, so that ``sel`` works.

    Samples whose names repeat are numbered, and the names go in the label ``name``.
    Features whose names repeat become "Fe", "Fe (2)"; on a numeric axis they are numbered too.
    """
    for dim, home in (("sample", "name"), ("feature", "feature_name")):
        index = labels.get_index(dim)
        numbers = np.arange(len(index))
        if isinstance(index, pd.MultiIndex):
            labels = labels.reset_index(dim).assign_coords({dim: numbers})
        elif index.is_unique and not index.hasnans:
            continue
        elif dim == "feature" and index.inferred_type == "string":
            labels = labels.assign_coords(feature=numbered(list(index)))
        else:
            names = labels.variables[dim].to_base_variable()
            labels = labels.assign_coords({dim: numbers, free_name(home, labels.variables): names})
    return labels


def numbered(names: list[str]) -> list[str]:
    """Tell repeated names apart, as "Fe" and "Fe (2)"."""
    given, unique = set(names), dict[str, None]()
    for name in names:
        candidate, count = name, 1
        while candidate in unique or (count > 1 and candidate in given):
            count += 1
            candidate = f"{name} ({count})"
        unique[candidate] = None
    return list(unique)


def fingerprint(label: xr.Variable) -> int:
    """Return a number that changes when a label does."""
    return zlib.crc32(pd.util.hash_pandas_object(label.to_index()).to_numpy())
