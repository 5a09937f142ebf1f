"""Peak tables of LC-MS and GC-MS: a row for each peak, and a column for each sample."""

import re
from typing import NamedTuple

import numpy as np

from workbench.data.arrays import Array
from workbench.data.labels import numbered
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable
from workbench.io.table.bounds import FileTable, find_table, without_totals
from workbench.io.table.cells import EMPTY, NUMBER, WORD
from workbench.io.table.columns import table_contents
from workbench.io.table.grid import CellGrid, spelled
from workbench.io.table.label_columns import is_complete, label_values


class Program(NamedTuple):
    """How a program heads its table. A header is matched with the cells above it, on lines."""

    signature: str  # one of its headers
    sample: str = ""  # the header of a sample's column, with the name as group 1
    after: str = ""  # or the header after which the samples begin
    first: str = ""  # or the first of them
    until: str = "(?!)"


PROGRAMS = (
    Program("row m/z", sample="(.+) Peak area"),  # MZmine 2
    Program("row m/z", sample="(.+) Peak height"),
    Program("datafile:.+", sample="datafile:(.+):area"),  # MZmine 3
    Program("datafile:.+", sample="datafile:(.+):height"),
    Program("Area: .+", sample=r"Area: (.+?)(?: \(F\d+\))?"),  # Compound Discoverer
    Program("Alignment ID", after="MS/MS spectrum|EI spectrum", until="Average|Stdev"),  # MS-DIAL
    Program(
        "Normalised abundance", first="Normalised abundance", until="Raw abundance"
    ),  # Progenesis
    Program("mzmin"),  # XCMS and CAMERA
)
_TIME_UNIT = r"([ _.]*[(\[]?(min|s|sec|minutes|seconds)[)\].]?)?"
_MASS = re.compile(r"(?i)(row |average |med)?(m[/._]?z|(quant )?mass)(med)?")
_TIME = re.compile(
    rf"(?i)(row |average |med)?(rt|r?time|ret(ention|\.)?[ _.]?time)(med)?{_TIME_UNIT}"
)
_OF_THE_PEAK = re.compile(
    r"(?i)|(row|peak|feature|compound|alignment)?[ _.]?(id|no|index|number)|x|#|(mz|rt)(min|max)"
    r"|npeaks|pcgroup|ms_level|fold|log2fold|tstat|[pq][ _.-]?value|anova|maxint|mean\d|sd\d|charge"
    r"|(neutral|exact|monoisotopic)[ _.]mass|ccs|ri|retention[ _.]index|score|s/?n|ppm"
)
_NAMING = re.compile(r"(?i)|name|compound|(feature|peak)[ _.]?(id|name)?")
_RAW_FILE = re.compile(r"(?i)\.(mzml|mzxml|mzdata|cdf|raw|d|wiff)$")


def _places(names: list[str]) -> list[int]:
    """The columns of m/z and of retention time, as far as there are any."""
    found = ([j for j, name in enumerate(names) if word.fullmatch(name)] for word in (_MASS, _TIME))
    return [columns[0] for columns in found if columns]


def peak_table(grid: CellGrid, widths: Array | None, options: ReadOptions) -> Contents | None:
    """Return the table, if a row of headers has both an m/z and a retention time."""
    start = grid.take(slice(min(12, grid.shape[0] - 1)), slice(60))
    top = next((r for r in range(start.shape[0]) if len(_places(start.row(r))) == 2), None)
    if (
        top is None
        or options.samples == "rows"
        or options.header_line not in (None, grid.rows[top])
    ):
        return None
    table = without_totals(find_table(grid, widths, grid.rows[top]))
    body, headers = table.body, table.names
    head = grid.take(slice(top + 1), np.searchsorted(grid.columns, body.columns))
    mass, time = _places(headers)
    samples = _sample_columns(head, headers, body, options)
    if not samples:
        return None
    columns = list(samples)
    names = np.array([_RAW_FILE.sub("", name) for name in samples.values()])
    cells = FileTable(
        numbered(names.tolist()), np.full(len(names), np.nan), body.take(columns=columns)
    )
    read = table_contents(cells, ReadOptions(features=tuple(cells.names)))
    found = Contents(read.values.T, below=None if read.below is None else read.below.T)
    found.samples, found.named, found.notes = names, True, table.notes
    if not options.for_errors and (zeros := found.values == 0).any():  # a peak has some area
        found.values = np.where(zeros, np.nan, found.values)
        found.notes.append(f"zeros, as missing peaks ({zeros.sum():,} of {zeros.size:,} cells)")
    for row in range(top):  # such as "Class" and "Injection order"
        if (head.kind[row, columns] != EMPTY).all() and (name := head.text(row, columns[0] - 1)):
            found.labels[name] = label_values(head.take([row], columns).transposed(), 0)
    of_samples = re.compile("|".join(map(re.escape, samples.values())))
    filled = np.flatnonzero((body.kind != EMPTY).any(axis=0)).tolist()
    others = [j for j in filled if j not in samples]
    described = [
        j
        for j in others
        if j < columns[0] or not of_samples.match(headers[j].removeprefix("datafile:"))
    ]
    for name, j in zip(numbered([headers[j] or "peak" for j in described]), described, strict=True):
        found.feature_labels[name] = label_values(body, j)
    if len(described) < len(others):
        found.notes.append(f"{len(others) - len(described)} further columns for the samples")
    own = (label_values(body, j) for j in described if _NAMING.fullmatch(headers[j]))
    places = zip(body.number[:, mass].round(4), body.number[:, time].round(3), strict=True)
    by_place = np.array([f"{spelled(m)}@{spelled(t)}" for m, t in places])
    chosen = next((n for n in own if n.dtype.kind in "OU" and is_complete(n)), by_place)
    found.features = np.array(numbered(chosen.tolist()))
    labels = tuple(name for name in options.labels if name not in headers)
    return found.choose_columns(ReadOptions(labels=labels, features=options.features))


def _sample_columns(
    head: CellGrid, headers: list[str], body: CellGrid, options: ReadOptions
) -> dict[int, str]:
    """Map the column of each sample to its name. Ask if the program is not known."""
    tiers = [[*head.column(j)[:-1], header] for j, header in enumerate(headers)]

    def having(pattern: str) -> list[int]:
        return [
            j for j, tier in enumerate(tiers) if any(re.fullmatch(pattern, c, re.I) for c in tier)
        ]

    known = [program for program in PROGRAMS if having(program.signature)]
    for program in known:
        if program.sample and (columns := having(program.sample)):
            return {j: re.sub(f"(?i)^{program.sample}$", r"\1", headers[j]) for j in columns}
        if (marker := program.after or program.first) and (marked := having(marker)):
            start = marked[0] + bool(program.after)
            stop = next((j for j in having(program.until) if j > start), len(headers))
            return {j: headers[j] for j in range(start, stop) if headers[j]}
    numeric = (body.kind >= NUMBER).sum(axis=0) > (body.kind == WORD).sum(axis=0)
    columns = [
        j
        for j in np.flatnonzero(numeric).tolist()
        if headers[j] not in options.labels
        and not any(word.fullmatch(headers[j]) for word in (_OF_THE_PEAK, _MASS, _TIME))
    ]
    if "npeaks" in headers:  # XCMS then counts, for each class, the samples that have the peak
        peaks = body.number[:, headers.index("npeaks")]
        while columns and ((count := body.number[:, columns[0]]) <= peaks).all():
            if (count % 1).any():
                break
            del columns[0]
    if known or options.samples == "columns":
        return {j: headers[j] for j in columns}
    if len(columns) > 1 and options.features is None:
        raise Unreadable(
            f'It has columns for m/z and retention time. Say samples="columns" if each row is a '
            f'peak and "{headers[columns[0]]}" is a sample, or samples="rows" if each row is a '
            "sample."
        )
    return {}
