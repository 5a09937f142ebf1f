"""A result in a few lines of text and one table."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.components import component_names
from workbench.data.history.record import is_recorded
from workbench.data.layout import to_table

NAMES = {
    "chi2": "χ²",
    "chi2_p_value": "p-value of χ²",
    "dof": "degrees of freedom",
    "gamma": "γ",
    "p_value": "p-value",
    "n_components": "number of components",
    "r2": "R²",
    "rmsec": "RMSEC",
    "rmsecv": "RMSECV",
}
LONGEST_LIST = 8


@dataclass(frozen=True, repr=False)
class Summary:
    """The ``facts`` about a result, and the table of its ``components``."""

    facts: dict[str, str]
    components: pd.DataFrame

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = "\n".join(f"{name:{width}}  {fact}" for name, fact in self.facts.items())
        return lines if self.components.empty else f"{lines}\n\n{self._in_words().to_string()}"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{html.escape(name)}</th><td>{html.escape(fact)}</td></tr>"
            for name, fact in self.facts.items()
        )
        table = "" if self.components.empty else self._in_words().to_html(border=0)
        return f'<div class="mathjax_ignore tex2jax_ignore"><table>{rows}</table>{table}</div>'

    def _in_words(self) -> pd.DataFrame:
        return self.components.map(in_words, digits=4)


def summary(result: xr.Dataset) -> Summary:
    """Describe a dataset or a result in a short table: its size, its steps and its components.

    Parameters
    ----------
    result
        Raw data or the result of any step.

    Returns
    -------
    Summary
        Print it to get text that you can paste. ``facts`` is a dict of the lines at the top, and
        ``components`` is a DataFrame with a row for each component.

    See Also
    --------
    plot.scree : The explained variance as a figure.
    export : All the numbers, for a spreadsheet.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.summary(wb.pca(wb.scale(wb.examples.load("wine"))))
    Source  wine.csv
    Size    178 samples × 13 features, without uncertainties
    Steps   scale → pca
    <BLANKLINE>
         Explained (%) Cumulative (%) Score sd
    PC 1          36.2           36.2    2.169
    PC 2         19.21          55.41     1.58
    """
    table = to_table(result)
    facts = {"Source": result.attrs.get("source", ""), "Size": size_with_errors(result)}
    if is_recorded(result):
        facts["Steps"] = " → ".join(entry.call for entry in table.record.entries)
    columns: dict[str, Any] = {}
    if (shares := table.results.get("explained")) is not None and shares.dims == ("component",):
        columns = {
            "Explained (%)": 100 * shares.values,
            "Cumulative (%)": 100 * shares.values.cumsum(),
        }
    if "scores" in result and result["scores"].ndim == 2:
        columns["Score sd"] = result["scores"].std("sample", ddof=1).values
        if "scores_cov" in result:
            places = pd.Index(result["component_"].values).get_indexer(result["component"].values)
            cov = table.result("scores_cov", "sample", "component", "component_")[:, :, places]
            columns["Median error"] = np.sqrt(np.nanmedian(np.einsum("iaa->ia", cov), axis=0))
    for name, found in table.results.items():
        title = plain_name(name)
        title = title[0].upper() + title[1:] if title[0].isascii() and title[1:2] != "-" else title
        if not found.ndim:
            facts[title] = in_words(found.values)
        elif found.dims in (("target",), ("category",)) and found.dtype.kind == "f":
            pairs = zip(result[found.dims[0]].values, found.values, strict=True)
            listed = in_words([f"{key}: {in_words(value, 4)}" for key, value in pairs])
            facts[found.attrs.get("long_name", title)] = listed
        elif found.dims == ("component",) and name not in ("component", "explained"):
            columns[title] = found.values
    names = component_names(result) if columns else []
    return Summary(
        {name: str(fact) for name, fact in facts.items() if fact}, pd.DataFrame(columns, names)
    )


def plain_name(name: str) -> str:
    """Return the words for a result's name."""
    return NAMES.get(name, name.replace("_", " "))


def size_of(ds: xr.Dataset) -> str:
    """Say how many samples and features a dataset has, and how many cells it lacks."""
    dims = [dim for dim in ("sample", "feature") if dim in ds.dims]
    size = " × ".join(f"{ds.sizes[dim]:,} {dim}{'s' * (ds.sizes[dim] != 1)}" for dim in dims)
    missing = int(ds["value"].isnull().sum()) if "value" in ds else 0
    return size + f", {missing:,} cell{'s' * (missing > 1)} missing" * bool(missing)


def size_with_errors(ds: xr.Dataset) -> str:
    known = "value_sd" in ds or ("value" not in ds and "scores_cov" in ds)
    return f"{size_of(ds)}, {'with' if known else 'without'} uncertainties"


def in_words(value: Any, digits: int = 7) -> str:
    """Write a setting or a figure for a reader."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size > LONGEST_LIST or value.ndim > 1:
            return f"an array of {' × '.join(map(str, value.shape))}"
        value = value.tolist()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        more = f" and {len(value) - LONGEST_LIST} more" * (len(value) > LONGEST_LIST)
        return ", ".join(map(in_words, value[:LONGEST_LIST])) + more
    return str(value)
