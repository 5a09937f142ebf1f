"""Rules for the names of samples, features and labels."""

from collections.abc import Container, Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array

MANY_NAMES = 100_000  # from here on, sorting their hashes is quicker than pandas's table of them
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
        elif _names_each_once(index):
            continue
        elif dim == "feature" and index.inferred_type == "string":
            labels = labels.assign_coords(feature=numbered(list(index)))
        else:
            names = labels.variables[dim].to_base_variable()
            labels = labels.assign_coords({dim: numbers, free_name(home, labels.variables): names})
    return labels


def sample_names(ds: xr.Dataset, rows: Any = slice(None)) -> Array:
    """Return what to call some samples. Numbered ones keep their ``name`` too: "Oil A #3"."""
    index = ds.get_index("sample")[rows]
    if index.dtype.kind not in "iu" or "name" not in ds.variables or ds["name"].dims != ("sample",):
        return index.to_numpy(object)
    pairs = zip(ds["name"].to_index()[rows], index, strict=True)
    return np.array([at if pd.isna(name) else f"{name} #{at}" for name, at in pairs], object)


def is_text(cells: Array) -> bool:
    """Say whether an array holds Python strings only, none of them missing."""
    return cells.dtype == object and pd.api.types.infer_dtype(cells, skipna=False) == "string"


def _names_each_once(index: "pd.Index[Any]") -> bool:
    if len(index) > MANY_NAMES and is_text(names := np.asarray(index)):
        hashes = np.sort(np.fromiter(map(hash, names.tolist()), np.intp, len(names)))
        if (hashes[1:] != hashes[:-1]).all():
            return True
    return index.is_unique and not index.hasnans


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
