"""What a user takes from the explorer: code, figures, tables and the report."""

import io
import itertools
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import xarray as xr

import workbench as wb
from workbench.data.script import script


def runnable_code(view: xr.Dataset) -> str:
    """Return a script for a view, having saved in the working folder any data that it loads."""
    printed = script(view)
    code = printed.code
    for name, ds in printed.files.items():
        code = code.replace(f'load("{name}")', f'load("{_kept(ds, Path(name))}")')
    return code


def _kept(ds: xr.Dataset, wanted: Path) -> Path:
    """Save under the first name that is free or holds this dataset already."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    paths = itertools.chain([wanted], numbered)
    path = next(path for path in paths if not path.exists() or _holds(path, ds))
    if not path.exists():
        wb.save(ds, path)
    return path


def _holds(path: Path, ds: xr.Dataset) -> bool:
    try:
        return wb.load(path).identical(ds)
    except (ValueError, OSError):
        return False


def written(name: str, write: Callable[[Path], object]) -> bytes:
    """Return the bytes that ``write`` puts in a file of this name."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        return Path(folder, name).read_bytes()


def script_archive(view: xr.Dataset, ending: str) -> bytes:
    """Return a zip file with a view's script, and the data that it loads."""
    printed, buffer = script(view), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("analysis.py", printed.code + ending)
        for name, ds in printed.files.items():
            archive.writestr(name, written(name, partial(wb.save, ds)))
    return buffer.getvalue()
