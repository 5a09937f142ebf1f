"""Datasets and results as CSV or Excel, with their uncertainties."""

import csv
import datetime
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.checks import one_of
from workbench.data.layout import to_table
from workbench.data.repeats import progress
from workbench.data.table import Table
from workbench.io.atomic import replacing

Columns = list[tuple[Any, Any]]  # header and cells; headers may repeat

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384
_BLOCK_CELLS = 200_000
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def export(ds: xr.Dataset, path: str | os.PathLike[str], *, table: str | None = None) -> None:
    """Write a dataset or result for a spreadsheet or another program.

    A workbook gets a sheet for each table: ``scores`` (with their sd and correlations),
    ``loadings``, ``values``, ``sd`` and ``summary``. A text file holds one table, with each sd
    beside its value. Errors that are correlated between features are written as their sd only;
    :func:`save` keeps everything. An existing file is replaced only if the export succeeds.

    Parameters
    ----------
    ds
        Any dataset or result.
    path
        Ends in ``.xlsx``, ``.csv``, or ``.tsv`` or ``.txt`` for tabs.
    table
        ``"scores"``, ``"loadings"``, ``"values"`` or ``"summary"``. By default a workbook has them
        all, and a text file has the scores if there are any, and otherwise the values.

    Notes
    -----
    A label that a spreadsheet would run as a formula (it begins with ``=``, ``+``, ``-`` or ``@``)
    stays text. In a text file it gets a leading apostrophe, which :func:`read` removes.
    """
    suffix = one_of("The file's ending", Path(path).suffix.lower(), [".xlsx", *_SEPARATORS])
    data = to_table(ds)
    present = [name for name in ("scores", "loadings") if name in data.results]
    present += ["values", "summary"]
    chosen = present if table is None else [one_of("table", table, present)]
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(scratch, dict(s for name in chosen for s in _sheets(data, name)))
        else:
            columns = _paired_values(data) if chosen[0] == "values" else _TABLES[chosen[0]](data)
            _write_text(scratch, columns, _SEPARATORS[suffix])


def _along(data: Table, dim: str, *, results: bool = False) -> Columns:
    """The names along one dimension, their labels and, if asked, their one-number results."""
    variables: dict[Any, xr.Variable] = {
        **data.labels.variables,
        **(data.results if results else {}),
    }
    found = {name: v for name, v in variables.items() if v.dims == (dim,) and name != dim}
    return [(dim, data.labels.get_index(dim)), *((str(k), v.to_index()) for k, v in found.items())]


def _axis_names(data: Table) -> list[str]:
    prefix = (
        data.results["scores"].attrs.get("prefix", "Component")
        if "scores" in data.results
        else "Component"
    )
    count = data.results["scores" if "scores" in data.results else "loadings"].sizes["component"]
    numbers = (
        data.results["component"].values if "component" in data.results else range(1, count + 1)
    )
    return [f"{prefix} {number}" for number in numbers]


def _scores(data: Table) -> Columns:
    names, scores = _axis_names(data), data.result("scores", "sample", "component")
    columns = _along(data, "sample", results=True)
    if "scores_cov" not in data.results:
        return [*columns, *zip(names, scores.T, strict=True)]
    cov = data.result("scores_cov", "sample", "component", "component_")
    if "component_" in data.results:  # selecting components leaves the second axis whole
        second = pd.Index(data.results["component_"].values)
        cov = cov[:, :, second.get_indexer(data.results["component"].values)]
    sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
    for k, name in enumerate(names):
        columns += [(name, scores[:, k]), (f"{name}_sd", sd[:, k])]
    with np.errstate(invalid="ignore", divide="ignore"):
        for a, b in zip(*np.triu_indices(len(names), 1), strict=True):
            columns.append((f"corr({names[a]}, {names[b]})", cov[:, a, b] / (sd[:, a] * sd[:, b])))
    return columns


def _loadings(data: Table) -> Columns:
    columns = _along(data, "feature")
    for k, name in enumerate(_axis_names(data)):
        for variable, suffix in (("loadings", ""), ("loadings_sd", "_sd")):
            if variable in data.results:
                columns.append((name + suffix, data.result(variable, "feature", "component")[:, k]))
    return columns


def _summary(data: Table) -> Columns:
    facts: list[tuple[str, Any]] = [("source", data.labels.attrs.get("source"))]
    facts.append(("steps", " → ".join(entry.call for entry in data.record.entries)))
    facts.append(("units", data.attrs.get("units")))
    for name, result in data.results.items():
        if result.ndim == 0:
            facts.append((name, result.values.item()))
        elif result.dims == ("component",) and name != "component":
            facts += [
                (f"{name}, {a}", v)
                for a, v in zip(_axis_names(data), result.values.tolist(), strict=True)
            ]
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


def _rows(columns: Columns) -> Iterator[Sequence[Any]]:
    """The header and then each row, as plain Python values with None where missing."""
    yield [_plain(header) for header, _ in columns]
    step = max(1, _BLOCK_CELLS // len(columns))
    for start in range(0, len(columns[0][1]), step):
        block = [_plain_cells(cells[start : start + step]) for _, cells in columns]
        yield from zip(*block, strict=True)


def _plain_cells(cells: Any) -> list[Any]:
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
        return np.where(np.isnan(cells), np.array(None), cells).tolist()
    return [_plain(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return None if cell != cell else float(cell)
    if cell is None or cell is pd.NaT or cell is pd.NA:
        return None
    if isinstance(cell, datetime.datetime):
        return cell if cell.tzinfo is None else cell.isoformat()  # Excel has no time zones
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, int | float) else str(cell)


def _write_text(path: Path, columns: Columns, separator: str) -> None:
    # The byte-order mark tells Excel that the text is UTF-8.
    with (
        path.open("w", encoding="utf-8-sig", newline="") as file,
        progress("Exporting", len(columns[0][1]) + 1) as advance,
    ):
        # Text is quoted, or a spreadsheet that splits at semicolons could find a formula inside it.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        for row in _rows(columns):
            writer.writerow([_guarded(cell) for cell in row])
            advance()


def _guarded(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def _write_workbook(path: Path, sheets: dict[str, Columns]) -> None:
    from workbench.io.xlsx import write_workbook  # XlsxWriter is loaded only when needed

    for name, columns in sheets.items():
        if len(columns) > _EXCEL_COLUMNS or len(columns[0][1]) >= _EXCEL_ROWS:
            raise ValueError(
                f"The {name} have {len(columns[0][1]):,} rows and {len(columns):,} columns, "
                f"and an Excel sheet holds {_EXCEL_ROWS - 1:,} by {_EXCEL_COLUMNS:,}. Use .csv."
            )
    total = sum(len(columns) * (len(columns[0][1]) + 1) for columns in sheets.values())
    write_workbook(path, {name: _rows(columns) for name, columns in sheets.items()}, total)
