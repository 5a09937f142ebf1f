"""Names, numbers and lists, written for a reader and not for a program."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

# The words for settings and results, in the order in which a summary lists them.
NAMES = {
    "n_components": "number of components",
    "n_clusters": "number of clusters",
    "n_features": "number of features",
    "y": "target",
    "by": "groups",
    "qc": "QC samples",
    "chi2": "χ²",
    "reduced_chi2": "reduced χ²",
    "dof": "degrees of freedom",
    "chi2_p_value": "p-value of χ²",
    "misfit_factor": "errors widened by",
    "gamma": "γ",
    "objective": "objective",
    "choice": "choice",
    "compress": "principal components searched",
    "separation": "held-out separation",
    "pca_separation": "held-out separation of PCA",
    "p_value": "p-value",
    "cluster_p_value": "p-value of the clusters",
    "freedom": "degrees of freedom of the clusters' tails",
    "t2_limit": "limit of T²",
    "q_limit": "limit of Q",
    "starts_agreed": "starts that agreed",
    "converged": "converged",
}
LONGEST_LIST = 8
SMALLEST_P_VALUE = 0.0001


def plain_name(name: str, long_name: str | None = None) -> str:
    """Return the words for the name of a setting or a result."""
    return NAMES.get(name) or long_name or name.replace("_", " ")


def counted(count: Any, noun: str) -> str:
    """Write ``1 sample`` or ``1,200 samples``."""
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def listed(names: Sequence[str], most: int = LONGEST_LIST) -> str:
    """Write ``a, b and c``, or ``a, b and 5 more``."""
    shown = [*names[:most], *[f"{len(names) - most:,} more"] * (len(names) > most)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def figure_in_words(name: str, value: Any) -> str:
    """Write a result with no more digits than a reader can use."""
    if name.endswith("p_value") and value < SMALLEST_P_VALUE:
        return f"below {SMALLEST_P_VALUE}"
    return in_words(value, 4)


def column_in_words(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Write a column with the same decimals throughout, unless its numbers differ too much."""
    sizes = column.abs()[np.isfinite(column) & (column != 0)] if column.dtype.kind == "f" else []
    if not len(sizes) or not 1e-4 < max(sizes) < min(1e9, 1000 * min(sizes)):
        return column.map(lambda cell: in_words(cell, 4))
    decimals = max(0, (3 if max(sizes) >= 1 else 2) - int(np.floor(np.log10(max(sizes)))))
    decimals = max(decimals, 1 - int(np.floor(np.log10(min(sizes)))))  # two digits for the least
    return column.map(lambda cell: f"{cell:.{decimals}f}" if np.isfinite(cell) else in_words(cell))


def in_words(value: Any, digits: int = 7) -> str:
    """Write a setting or a figure for a reader."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size > LONGEST_LIST or value.ndim > 1:
            return f"an array of {' × '.join(map(str, value.shape))}"
        value = value.tolist()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if np.isnan(value):
            return "–"
        return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        more = f" and {len(value) - LONGEST_LIST} more" * (len(value) > LONGEST_LIST)
        return ", ".join(map(in_words, value[:LONGEST_LIST])) + more
    return str(value)
