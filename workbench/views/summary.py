"""A result in a few lines of text and its key tables."""

import html
import math
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from workbench.data import plain_tables
from workbench.data.history.record import is_recorded
from workbench.data.layout import CELLS, to_table
from workbench.views.findings import COMPONENTS, Finding, findings
from workbench.views.phrases import (
    NAMES,
    column_in_words,
    counted,
    figure_in_words,
    listed,
    plain_name,
)

MOST_ROWS = 20
MOST_IN_SCAN = 10_000  # rows of a table; more are the pixels of a map
# Results that a verdict states, or that only the model's own arithmetic needs.
UNLISTED = {"verdict", "accuracy", "chance", "reduced_chi2", "t2_limit", "q_limit", "level"}


@dataclass(frozen=True, repr=False)
class Summary:
    """The ``facts`` about a result, and its ``findings``: tables, some with a verdict."""

    facts: dict[str, str]
    findings: list[Finding]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each whole table, by its title."""
        return {finding.title: finding.table for finding in self.findings}

    @property
    def components(self) -> pd.DataFrame:
        """A row for each component."""
        return self.tables.get(COMPONENTS, pd.DataFrame())

    def __repr__(self) -> str:
        width = max(map(len, self.facts), default=0)
        parts = ["\n".join(f"{name:{width}}  {fact}" for name, fact in self.facts.items())]
        for finding in self.findings:
            cells, rest = first_rows(finding.table)
            lines = (finding.title, finding.verdict, cells.to_string() if len(cells) else "", rest)
            parts.append("\n".join(filter(None, lines)))
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{html.escape(name)}</th><td>{html.escape(fact)}</td></tr>"
            for name, fact in self.facts.items()
        )
        tables = "".join(
            f"<p><b>{html.escape(finding.title)}.</b> {html.escape(finding.verdict)}</p>"
            + as_html(finding)
            for finding in self.findings
        )
        return f'<div class="mathjax_ignore tex2jax_ignore"><table>{rows}</table>{tables}</div>'


def first_rows(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the top of a table in words, and a sentence on the rest."""
    rest = len(table) - MOST_ROWS
    return table[:MOST_ROWS].apply(column_in_words), f"And {rest:,} more." * (rest > 0)


def as_html(finding: Finding) -> str:
    """Return a finding's table, and the key to it."""
    cells, rest = first_rows(finding.table)
    key = html.escape(f"{rest} {finding.key}".strip())
    return f"{cells.to_html(border=0)}<p><small>{key}</small></p>" if len(cells) else ""


def summary(result: xr.Dataset) -> Summary:
    """Describe a dataset or a result in brief: its size, its steps, its verdict and key tables.

    Parameters
    ----------
    result
        Raw data, the result of any step, or a scan such as that of ``rank_scan``.

    Returns
    -------
    Summary
        Print it to get text that you can paste. ``facts`` is a dict of the lines at the top.
        ``components`` is a DataFrame with a row for each component. ``tables`` has every table by
        its title: also clusters, top features, errors of prediction, the confusion matrix and the
        cells that a robust fit left out, where the result has them.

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
    Components
         Explained (%) Cumulative (%) Score sd
    PC 1         36.20          36.20    2.169
    PC 2         19.21          55.41    1.580
    """
    if plain_tables.is_plain(result):
        return _plain_summary(result)
    table = to_table(result)
    facts = {"Source": result.attrs.get("source", ""), "Size": size_with_errors(result)}
    if is_recorded(result):
        facts["Steps"] = " → ".join(entry.call for entry in table.record.entries)
    figures = {name: found for name, found in table.results.items() if not found.ndim}
    facts |= _in_words({name: figures[name] for name in figures.keys() - UNLISTED})
    facts = {name: str(fact) for name, fact in facts.items() if fact}
    return Summary(facts, findings(result, table))


def _plain_summary(result: xr.Dataset) -> Summary:
    """List a scan's figures and tables, but for those with a row for each sample or feature."""
    figures = plain_tables.single_figures(result)
    why = " ".join(each.attrs["comment"] for each in figures.values() if "comment" in each.attrs)
    found: list[Finding] = []
    for group in plain_tables.by_dimensions(result):
        if not set(group.dims) & set(CELLS) and math.prod(group.sizes.values()) <= MOST_IN_SCAN:
            frame = plain_tables.flat(group)
            frame.columns = pd.Index([_title(str(name), group[name]) for name in group])
            dims = [plain_name(str(dim)) for dim in frame.index.names]
            frame.index.names = dims
            found.append(Finding(f"By {listed(dims)}", frame, "" if found else why))
    sizes = ", ".join(f"{count:,} along {dim}" for dim, count in result.sizes.items())
    facts = {} if found else {"Size": sizes}
    return Summary(facts | _in_words(figures), found)


def _in_words(figures: dict[str, xr.Variable]) -> dict[str, str]:
    names = (*(name for name in NAMES if name in figures), *sorted(figures.keys() - NAMES.keys()))
    return {_title(n, figures[n]): figure_in_words(n, figures[n].values) for n in names}


def _title(name: str, found: xr.Variable | xr.DataArray) -> str:
    title = plain_name(name, found.attrs.get("long_name"))
    return title[0].upper() + title[1:] if title[0].isascii() and title[1:2] != "-" else title


def size_of(ds: xr.Dataset) -> str:
    """Say how many samples and features a dataset has, and how many cells it lacks."""
    dims = [dim for dim in ("sample", "feature") if dim in ds.dims]
    size = " × ".join(counted(ds.sizes[dim], dim) for dim in dims)
    missing = int(ds["value"].isnull().sum()) if "value" in ds else 0
    return size + f", {counted(missing, 'cell')} missing" * bool(missing)


def size_with_errors(ds: xr.Dataset) -> str:
    known = "value_sd" in ds or ("value" not in ds and "scores_cov" in ds)
    return f"{size_of(ds)}, {'with' if known else 'without'} uncertainties"
