"""Datasets and results as CSV or Excel, with their uncertainties."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from workbench.data import plain_tables
from workbench.data.checks import one_of
from workbench.data.components import component_names
from workbench.data.history.privacy import shareable
from workbench.data.layout import CELLS, VIEW_RESULTS, to_table
from workbench.data.lazy import refuse_loading
from workbench.data.table import Table
from workbench.io.atomic import replacing
from workbench.io.writers import Columns, write_text, write_workbook

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_DIMS = {"scores": "sample", "loadings": "feature"}
_TEXT_DEFAULTS = {
    "scores",
    "predicted",
    "effect",
}  # results that a text file holds before the values
LONGEST_SHEET_NAME = 31
MOST_SUMMARY_CELLS = 1_000  # of one result


def export(ds: xr.Dataset, path: str | os.PathLike[str], *, table: str | None = None) -> None:
    """Write a dataset or result for a spreadsheet or another program.

    A workbook gets a sheet for each table. ``scores`` has everything that the result says of each
    sample, such as its scores with their sd, its cluster or its predictions. ``loadings`` has the
    same for each feature. ``values`` and ``sd`` have the cells, and ``summary`` the rest. A text
    file holds one table, with each sd beside its value.

    Errors that are correlated between features are written as their sd only; :func:`save` keeps
    everything. An existing file is replaced only if the export succeeds.

    Parameters
    ----------
    ds
        Any dataset or result.
    path
        Ends in ``.xlsx``, ``.csv``, or ``.tsv`` or ``.txt`` for tabs.
    table
        ``"scores"``, ``"loadings"``, ``"values"`` or ``"summary"``. By default a workbook has them
        all, and a text file has the scores if there are any, and otherwise the values. The tables
        of a scan are named by what they lie along, such as ``"rank"``; a text file has the first.

    See Also
    --------
    save : Keeps everything, for the workbench itself.

    Notes
    -----
    A label that a spreadsheet would run as a formula (it begins with ``=``, ``+``, ``-`` or ``@``)
    stays text. In a text file it gets a leading apostrophe, which :func:`read` removes.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.export(wb.pca(wb.examples.load("wine")), "scores.csv")
    >>> wb.read("scores.csv")["feature"].values[-2:].tolist()
    ['PC 1', 'PC 2']
    """
    suffix = one_of("The file's ending", Path(path).suffix.lower(), [".xlsx", *_SEPARATORS])
    if isinstance(ds, xr.Dataset):
        refuse_loading(ds := shareable(ds))
    if plain_tables.is_plain(ds):
        return _export_plain(ds, path, suffix, table)
    data = to_table(ds)
    present = [name for name, dim in _DIMS.items() if _results_along(data, dim)]
    present += ["values", "summary"]
    if table is None and suffix != ".xlsx" and not _TEXT_DEFAULTS & set(data.results):
        table = "values"
    chosen = present if table is None else [one_of("table", table, present)]
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            write_workbook(scratch, dict(s for name in chosen for s in _sheets(data, name)))
        else:
            columns = _paired_values(data) if chosen[0] == "values" else _TABLES[chosen[0]](data)
            write_text(scratch, columns, _SEPARATORS[suffix])


def _export_plain(
    ds: xr.Dataset, path: str | os.PathLike[str], suffix: str, table: str | None
) -> None:
    """Write a result that has no values, such as a scan of ranks."""
    tables: dict[str, Columns] = {}
    for group in plain_tables.by_dimensions(ds):
        frame = plain_tables.flat(group)
        tables[", ".join(map(str, frame.index.names))] = [*frame.reset_index().items()]
    figures = {name: each.values[()] for name, each in plain_tables.single_figures(ds).items()}
    tables["summary"] = [("quantity", [*figures]), ("value", [*figures.values()])]
    chosen = [*tables] if table is None else [one_of("table", table, tables)]
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            write_workbook(scratch, {name[:LONGEST_SHEET_NAME]: tables[name] for name in chosen})
        else:
            write_text(scratch, tables[chosen[0]], _SEPARATORS[suffix])


def _along(data: Table, dim: str) -> Columns:
    """The names along one dimension, and their labels."""
    found = {n: v for n, v in data.labels.variables.items() if v.dims == (dim,) and n != dim}
    return [(dim, data.labels.get_index(dim)), *((str(k), v.to_index()) for k, v in found.items())]


def _results_along(data: Table, dim: str) -> list[str]:
    """Name the results that have a number, or a few, for each sample or for each feature."""
    return [
        name
        for name, result in data.results.items()
        if set(result.dims) & set(CELLS) == {dim} and result.ndim <= 2 + (name in VIEW_RESULTS)
    ]


def _ticks(data: Table, dim: Any, size: int) -> list[Any]:
    if dim == "component":
        return component_names(xr.Dataset(data.results))
    return data.results[dim].values.tolist() if dim in data.results else [*range(1, size + 1)]


def _other_results(data: Table, dim: str) -> Columns:
    """A column for each result, or one for each of its classes, targets or components."""
    columns: Columns = []
    for name in _results_along(data, dim):
        if name in (*VIEW_RESULTS, "loadings_sd"):
            continue
        result = data.results[name].transpose(dim, ...)
        if result.ndim == 1:
            columns.append((name, result.to_index()))
        else:
            ticks = _ticks(data, result.dims[1], result.shape[1])
            columns += [
                (f"{name}, {t}", cells) for t, cells in zip(ticks, result.values.T, strict=True)
            ]
    return columns


def _scores(data: Table) -> Columns:
    columns = _along(data, "sample") + _other_results(data, "sample")
    if "scores" not in data.results:
        return columns
    scores = data.result("scores", "sample", "component")
    names = _ticks(data, "component", scores.shape[1])
    if "scores_cov" not in data.results:
        return [*columns, *zip(names, scores.T, strict=True)]
    cov = data.score_covariances()
    sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
    for k, name in enumerate(names):
        columns += [(name, scores[:, k]), (f"{name}_sd", sd[:, k])]
    with np.errstate(invalid="ignore", divide="ignore"):
        for a, b in zip(*np.triu_indices(len(names), 1), strict=True):
            columns.append((f"corr({names[a]}, {names[b]})", cov[:, a, b] / (sd[:, a] * sd[:, b])))
    return columns


def _loadings(data: Table) -> Columns:
    columns = _along(data, "feature")
    for k, name in enumerate(_ticks(data, "component", 0) if "loadings" in data.results else []):
        for variable, suffix in (("loadings", ""), ("loadings_sd", "_sd")):
            if variable in data.results:
                columns.append((name + suffix, data.result(variable, "feature", "component")[:, k]))
    return columns + _other_results(data, "feature")


def _summary(data: Table) -> Columns:
    facts: list[tuple[str, Any]] = [("source", data.labels.attrs.get("source"))]
    facts.append(("steps", " → ".join(entry.call for entry in data.record.entries)))
    facts.append(("units", data.attrs.get("units")))
    for name, result in data.results.items():
        if set(result.dims) & {*CELLS, name} or result.size > MOST_SUMMARY_CELLS:
            continue
        places = itertools.product(*(_ticks(data, *axis) for axis in result.sizes.items()))
        titles = (", ".join(map(str, (name, *place))) for place in places)
        facts += zip(titles, result.values.ravel().tolist(), strict=True)
    facts += [("note", note) for note in np.ravel(data.labels.attrs.get("notes", [])).tolist()]
    facts = [(name, fact) for name, fact in facts if fact not in (None, "")]
    return [("quantity", [name for name, _ in facts]), ("value", [fact for _, fact in facts])]


_TABLES = {"scores": _scores, "loadings": _loadings, "summary": _summary}


def _value_cells(data: Table) -> Any:
    """The values; in data as it was read, a cell below its limit is written as <L again."""
    if "below_limit" not in data.labels or data.record.entries:
        return data.values
    below = data.labels["below_limit"].transpose("sample", "feature").values.astype(bool)
    cells = data.values.astype(object)
    cells[below] = [f"<{2 * v!r}" if v == v else "<LOD" for v in data.values[below].tolist()]
    return cells


def _paired_values(data: Table) -> Columns:
    columns, cells = _along(data, "sample"), _value_cells(data)
    sd = data.sd if data.errors else None
    for j, name in enumerate(data.features):
        columns.append((name, cells[:, j]))
        if sd is not None:
            columns.append((f"{name}_sd", sd[:, j]))
    return columns


def _sheets(data: Table, name: str) -> Iterator[tuple[str, Columns]]:
    if name != "values":
        yield name, _TABLES[name](data)
        return
    labels = _along(data, "sample")
    yield "values", [*labels, *zip(data.features, _value_cells(data).T, strict=True)]
    if data.errors:
        yield "sd", [*labels, *zip(data.features, data.sd.T, strict=True)]
    for flag, cells in data.results.items():  # such as the cells that were imputed
        if set(cells.dims) == set(CELLS) and cells.dtype == bool:
            yield (
                flag,
                [*labels, *zip(data.features, cells.transpose(*CELLS).values.T, strict=True)],
            )
