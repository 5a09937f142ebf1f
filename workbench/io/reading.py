"""``read``: from a user's file to a dataset."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.layout import with_origin
from workbench.io.archives import files_in, unpacked
from workbench.io.contents import Contents
from workbench.io.formats import read_source
from workbench.io.formats.vendor import envi
from workbench.io.options import KEYWORDS, ReadOptions
from workbench.io.source import File, Source, Unreadable, naming, open_source
from workbench.io.stacking import on_one_axis, stack_cubes, stack_eems, stack_rows
from workbench.io.table.cells import number
from workbench.io.table.eem import is_optical_axis
from workbench.io.table.grid import spelled
from workbench.io.table.uncertainties import attach_errors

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
    block: str | int | None = None,
    axis: Any = None,
    header_line: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Names = (),
    encoding: str | None = None,
    name: str | None = None,
) -> xr.Dataset:
    """Read measurements, with their labels and uncertainties, from a file as it was saved.

    The format is judged by the contents: delimited text, Excel, MATLAB, NetCDF or JCAMP-DX; and,
    with the extra ``vendor``, OPUS, OMNIC, SPC, WDF, PerkinElmer, ENVI or R data. Where a file can
    be read in two ways, the error names the keyword that settles it.

    Parameters
    ----------
    path
        A path, bytes, an open file or an entry of ``ipywidgets.FileUpload``; or a folder, a zip
        archive or a list of files. A file may be compressed, and may have up to 1 GB and 100
        million cells.
    sd
        The uncertainties: a second file, or the name of a sheet or variable in the first. Errors
        in paired columns (``Fe Error``) or in the cells (``1.23 ± 0.04``) need no keyword.
    labels
        Numeric columns that describe the samples and are not measurements.
    features
        The measured columns. The others become labels, unless their headers are numbers.
    samples
        Whether the samples lie in ``"rows"`` or ``"columns"``; ``"stacked"`` for spectra one under
        another, whose axis repeats; ``"eem"`` for one excitation–emission matrix.
    coverage
        How many standard deviations the stated errors are. By default what the file says, or 1.
    sheet, variable, block
        A workbook's sheet; the array of a MATLAB, NetCDF or R file; the block of a JCAMP-DX or OPUS
        file. A sheet or block has a name, or a position from 0.
    axis
        Interpolates spectra onto one axis: ``"common"`` (the coarsest one, where all overlap),
        ``"first"``, the points themselves, or one number for their spacing. Lists of peaks are
        added up in bins.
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
    resample : Interpolates or bins a dataset.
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
    given = {key: value for key, value in locals().items() if key in KEYWORDS}
    given["features"] = None if features is None else _texts(features)
    given |= {"labels": _texts(labels), "missing": _texts(missing)}
    options = ReadOptions(**given)
    # A label or a header may well be 0, so that mark is kept for the measurements.
    marks = tuple(mark for mark in options.missing if number(mark, ".") != 0)
    reading = replace(options, missing=marks)
    title, sources = _open(path, name)
    with naming(title):
        if len(sources) == 1:
            found, error_file = read_source(sources[0], reading)
        else:
            found, error_file = _read_many(sources, reading), sd
        if isinstance(found, xr.Dataset):
            if error_file is not None or options.axis is not None:
                raise Unreadable(
                    "It holds a cube or a saved result, which takes no sd file and no axis."
                )
            return found if marks == options.missing else found.map(_without_zeros, keep_attrs=True)
    if error_file is not None:
        with naming((given_errors := open_source(error_file)).name):
            sources.append(unpacked(given_errors)[0])
            alone = replace(reading.of_errors(), sheet=None, variable=None, block=None)
            attach_errors(found, _read_table(sources[-1], alone), coverage)
    if marks != options.missing:
        found.values = np.where(found.values == 0, np.nan, found.values)
    origin = _origin(title, path, sources, options)
    sources.clear()  # frees the files' bytes before the dataset takes its memory
    with naming(title):
        if coverage not in (None, 1) and found.sd is None:
            raise Unreadable("coverage= is given, but there are no uncertainties to divide.")
        [(_, found)] = on_one_axis([(title, found)], options.axis)
        return with_origin(found.to_dataset(title), **origin)


def _without_zeros(array: xr.DataArray) -> xr.DataArray:
    return array.where(array != 0) if array.ndim > 1 else array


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
        # The header stands for an image's numbers, which may be larger than the memory.
        is_path = isinstance(path, str | os.PathLike)
        header = envi.header_beside(Path(path).expanduser() if is_path else None)
        source = header or open_source(path, name)
        return source.name, _unpacked([source])
    if not path:
        raise ValueError("The list of files is empty.")
    sources = [open_source(file) for file in path]
    if len({source.name for source in sources}) < len(sources):  # run1/scan.csv, run2/scan.csv
        sources = [
            replace(s, name=f"{s.path.parent.name}/{s.name}") if s.path else s for s in sources
        ]
    more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
    return name or sources[0].name + more, _unpacked(sources)


def _unpacked(sources: list[Source]) -> list[Source]:
    files = []
    for source in sources:
        with naming(source.name):
            files += unpacked(source)
    return files


def _read_table(source: Source, options: ReadOptions) -> Contents:
    found, _ = read_source(source, options)
    if isinstance(found, xr.Dataset):
        raise Unreadable("It holds a cube or a saved result, and must be read alone.")
    return found


def _read_many(sources: list[Source], options: ReadOptions) -> Contents | xr.Dataset:
    parts, cubes = [], []
    for source in sources:
        with naming(source.name):
            found, _ = read_source(source, replace(options, sd=None))
            if isinstance(found, Contents):
                parts.append((source.name, found))
            elif "value" in found and "sample" not in found.dims and not parts:
                cubes.append((source.name, found))
            else:
                raise Unreadable("It holds a cube or a saved result, and must be read alone.")
    if cubes and parts:
        raise Unreadable(f'"{cubes[0][0]}" holds a cube, and "{parts[0][0]}" a table.')
    if cubes:
        return stack_cubes(cubes)
    if all(part.is_eem for _, part in parts):
        return stack_eems(parts)
    if options.samples == "auto" and all(_may_be_eem(part) for _, part in parts):
        raise Unreadable(
            'Each file has wavelengths along both edges. Say samples="eem" if it is one '
            'excitation–emission matrix, or else samples="columns" or samples="rows".'
        )
    return stack_rows(parts, options.axis)


def _may_be_eem(part: Contents) -> bool:
    down, across = (part.names(dim).to_numpy() for dim in ("sample", "feature"))
    optical = all(edge.dtype.kind in "fi" and is_optical_axis(edge) for edge in (down, across))
    return optical and abs(down[1] - down[0]) != 1  # else they may number the samples


def _origin(title: str, path: Any, sources: list[Source], options: ReadOptions) -> dict[str, Any]:
    """Return the call that reads the same data again, and a checksum of its files."""
    checksums = [source.checksum for source in sources]
    if len(checksums) > 1:
        checksums = ["sha256:" + hashlib.sha256(" ".join(checksums).encode()).hexdigest()]
    if any(source.path is None for source in sources):
        return {"call": None, "arguments": {"path": title}, "checksum": checksums[0]}
    many = isinstance(path, list | tuple)
    arguments: dict[str, Any] = {"path": [str(file) for file in path] if many else str(path)}
    for key, option in KEYWORDS.items():
        if (value := getattr(options, key)) != option.default:
            arguments[key] = str(value) if key == "sd" else np.asarray(value).tolist()
    return {"call": "read", "arguments": arguments, "checksum": checksums[0]}
