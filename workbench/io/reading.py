"""``read``: from a user's file to a dataset."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.layout import with_origin
from workbench.io.contents import Contents
from workbench.io.formats.delimited import read_delimited
from workbench.io.formats.excel import read_workbook
from workbench.io.formats.jcamp import read_jcamp
from workbench.io.formats.matlab import read_matlab
from workbench.io.formats.netcdf import read_netcdf
from workbench.io.options import Options
from workbench.io.source import File, Source, Unreadable, as_text, naming, open_source
from workbench.io.stacking import files_in, stack_eems, stack_rows
from workbench.io.table.grid import spelled
from workbench.io.table.interpret import read_grid
from workbench.io.table.matching import attach_errors

Names = str | float | Iterable[str | float]


def read(
    path: File | Sequence[File],
    *,
    sd: File | None = None,
    labels: Names = (),
    features: Names | None = None,
    samples: str = "auto",
    coverage: float | None = None,
    sheet: str | int | None = None,
    variable: str | None = None,
    header_line: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Names = (),
    encoding: str | None = None,
    name: str | None = None,
) -> xr.Dataset:
    """Read measurements, with their labels and uncertainties, from a file as it was saved.

    The format is judged by the contents: delimited text, Excel, MATLAB, NetCDF or JCAMP-DX. Where
    a file can be read in two ways, the error names the keyword that settles it.

    Parameters
    ----------
    path
        A path, bytes, an open file or an entry of ``ipywidgets.FileUpload``; or a folder or a list
        of files that share their features. A file may have up to 1 GB and 100 million cells.
    sd
        The uncertainties: a second file, or the name of a sheet or variable in the first. Errors
        in paired columns (``Fe Error``) or in the cells (``1.23 ± 0.04``) need no keyword.
    labels
        Numeric columns that describe the samples and are not measurements.
    features
        The measured columns. The others become labels, unless their headers are numbers.
    samples
        Whether the samples lie in ``"rows"`` or ``"columns"``.
    coverage
        How many standard deviations the stated errors are. By default what the file says, or 1.
    sheet, variable
        A workbook's sheet (a name, or a position from 0); a MATLAB or NetCDF file's array.
    header_line
        The line that holds the column names, counted from 1, or 0 if there is none.
    separator, decimal, encoding
        For text: the character between cells, the decimal mark, and an encoding other than UTF-8,
        UTF-16 or Western Windows text.
    missing
        Further marks for a missing cell, such as ``-999`` or ``"lost"``.
    name
        What to call uploaded bytes, in messages and in the dataset.

    Returns
    -------
    xarray.Dataset
        ``value``; ``value_sd`` if errors are given; ``below_limit`` if a cell is under a detection
        limit. Its attributes say what was read and what was ignored. An array of three dimensions
        or more, or several EEMs, come back as a cube for :func:`unfold`.

    See Also
    --------
    dataset : Builds a dataset from an array or a DataFrame.
    load : Opens a file that :func:`save` wrote.
    with_errors, errors_from_replicates : Add errors where the file has none.

    Examples
    --------
    >>> import workbench as wb
    >>> from pathlib import Path
    >>> _ = Path("soil.csv").write_text("Sample;Fe;Fe 2SE\\nA1;12,5;0,4\\nA2;23,1;0,6\\n")
    >>> soil = wb.read("soil.csv")
    >>> soil["value"].values.ravel(), soil["value_sd"].values.ravel()
    (array([12.5, 23.1]), array([0.2, 0.3]))
    """
    options = Options(
        labels=_texts(labels),
        features=None if features is None else _texts(features),
        samples=samples,
        coverage=coverage,
        sheet=sheet,
        variable=variable,
        header_line=header_line,
        separator=separator,
        decimal=decimal,
        missing=_texts(missing),
        encoding=encoding,
    )
    if isinstance(sd, int | float) or hasattr(sd, "__array__"):
        raise ValueError(
            "sd names a file, a sheet or a variable. For numbers use wb.with_errors(ds, sd)."
        )
    title, sources = _open(path, name)
    with naming(title):
        if len(sources) == 1:
            found, error_file = _read_one(sources[0], sd, options)
        else:
            found, error_file = _read_many(sources, options), sd
        if isinstance(found, xr.Dataset):
            if error_file is not None:
                raise Unreadable("It holds a cube or a saved result, which takes no sd file.")
            return found
    if error_file is not None:
        sources.append(open_source(error_file))
        _add_error_file(found, sources[-1], options)
    origin = _origin(title, path, sd, sources, options)
    sources.clear()  # frees the files' bytes before the dataset takes its memory
    with naming(title):
        if coverage not in (None, 1) and found.sd is None:
            raise Unreadable("coverage= is given, but there are no uncertainties to divide.")
        return with_origin(found.to_dataset(title), **origin)


def _texts(names: Names | None) -> tuple[str, ...]:
    if names is None:
        return ()
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(spelled(np.asarray(name).item()) for name in several)


def _open(path: Any, name: str | None) -> tuple[str, list[Source]]:
    """Return what to call the input, and its files."""
    if isinstance(path, str | os.PathLike) and (folder := Path(path).expanduser()).is_dir():
        name = name or folder.resolve().name
        with naming(name):
            path = files_in(folder)
    if not isinstance(path, list | tuple):
        source = open_source(path, name)
        return source.name, [source]
    if not path:
        raise ValueError("The list of files is empty.")
    sources = [open_source(file) for file in path]
    if len({source.name for source in sources}) < len(sources):  # run1/scan.csv, run2/scan.csv
        sources = [
            replace(s, name=f"{s.path.parent.name}/{s.name}") if s.path else s for s in sources
        ]
    more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
    return name or sources[0].name + more, sources


def _read_one(
    source: Source, sd: File | None, options: Options
) -> tuple[Contents | xr.Dataset, File | None]:
    """Return the contents, and ``sd`` unless it named a part of this file."""
    format = source.format
    for keyword, formats in (("sheet", ["workbook"]), ("variable", ["matlab", "netcdf"])):
        if getattr(options, keyword) is not None and format not in formats:
            raise Unreadable(f"This is a {format} file, which has no {keyword} to choose.")
    if format == "text":
        return read_grid(*read_delimited(source.utf8(options.encoding), options), options), sd
    if format == "workbook":
        return read_workbook(source.data, sd, options)
    # A string that is no file's path names a variable.
    inner = sd if isinstance(sd, str) and not Path(sd).expanduser().is_file() else None
    found: Contents | xr.Dataset
    if format == "matlab":
        found = read_matlab(source.data, inner, options)
    elif format == "netcdf":
        found = read_netcdf(source, inner, options)
    else:
        spectra = read_jcamp(as_text(source.utf8(options.encoding)))
        found, inner = stack_rows([(source.name, spectrum) for spectrum in spectra]), None
    if isinstance(found, Contents):
        found.choose_columns(options)
    return found, None if inner else sd


def _read_many(sources: list[Source], options: Options) -> Contents | xr.Dataset:
    parts = []
    for source in sources:
        with naming(source.name):
            found, _ = _read_one(source, None, options)
            if isinstance(found, xr.Dataset):
                raise Unreadable("It holds a cube or a saved result, and must be read alone.")
        parts.append((source.name, found))
    if all(part.sample_attrs.get("long_name") == "emission" for _, part in parts):
        return stack_eems(parts)
    return stack_rows(parts)


def _add_error_file(contents: Contents, source: Source, options: Options) -> None:
    with naming(source.name):
        stated, _ = _read_one(source, None, replace(options.of_errors(), sheet=None, variable=None))
        if isinstance(stated, xr.Dataset):
            raise Unreadable("It holds a cube or a saved result, not a table of uncertainties.")
        attach_errors(contents, stated, options.coverage)


def _origin(
    title: str, path: Any, sd: File | None, sources: list[Source], options: Options
) -> dict[str, Any]:
    """Return the call that reads the same data again, and a checksum of its files."""
    checksums = [source.checksum for source in sources]
    if len(checksums) > 1:
        checksums = ["sha256:" + hashlib.sha256(" ".join(checksums).encode()).hexdigest()]
    if any(source.path is None for source in sources):
        return {"call": None, "arguments": {"path": title}, "checksum": checksums[0]}
    many = isinstance(path, list | tuple)
    arguments: dict[str, Any] = {"path": [str(file) for file in path] if many else str(path)}
    if sd is not None:
        arguments["sd"] = str(sd)
    defaults = asdict(Options())
    for key, value in asdict(options).items():
        if value != defaults[key]:
            arguments[key] = np.asarray(value).tolist()
    return {"call": "read", "arguments": arguments, "checksum": checksums[0]}
