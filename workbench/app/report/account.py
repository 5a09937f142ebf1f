"""How a dataset was made, in words and tables, for the report."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

import workbench
from workbench.data.history.record import MASK, SELECT, Entry
from workbench.data.layout import record_of

LONGEST_LIST = 8
NAMES = {"chi2": "χ²", "chi2_p_value": "p-value of χ²", "dof": "degrees of freedom", "gamma": "γ"}


@dataclass(frozen=True)
class Step:
    """One step: what it does, how it was set, what it found, and what it warned of."""

    call: str
    summary: str
    settings: dict[str, str]
    results: dict[str, str]
    warnings: list[str]


@dataclass(frozen=True)
class Account:
    """A dataset's input and steps, if we know them."""

    facts: dict[str, str]
    steps: list[Step]


def is_recorded(ds: xr.Dataset) -> bool:
    """Whether we know how a dataset was made."""
    return "value" in ds and "record" in ds.attrs


def account(ds: xr.Dataset) -> Account:
    """Describe where a dataset came from."""
    if not is_recorded(ds):
        facts = {"Source": "No record of steps: made elsewhere, or cut down to these results"}
        return Account(facts | {"Size": _size(ds), "SHA-256 of the numbers": _checksum(ds)}, [])
    record = record_of(ds)
    source = record.source() if record.entries else ds
    facts = {"Source": _source(record.origin), "Size": _size(source)}
    if "selection" in record.origin:
        facts["Size"] += ", after the first selection"
    if notes := reading_notes(ds):
        facts["Reading"] = " ".join(notes)
    if checksum := record.origin.get("checksum"):
        facts["SHA-256 of the input"] = checksum.removeprefix("sha256:")
    else:
        facts["SHA-256 of the numbers"] = _checksum(source)
    before = [Entry(SELECT, record.origin["selection"])] if "selection" in record.origin else []
    return Account(facts, [_step(entry) for entry in (*before, *record.entries)])


def reading_notes(ds: xr.Dataset) -> list[str]:
    """Say what ``read`` made of a file, where that is not simply its numbers."""
    wording = {
        "cells_below_limit": "Cells below a detection limit, set to half of it: {}.",
        "coverage": "The stated errors were divided by {}.",
        "ignored": "Ignored: {}.",
    }
    return [text.format(_words(ds.attrs[key])) for key, text in wording.items() if key in ds.attrs]


def misfit(entries: Sequence[Entry]) -> str:
    """Say how well the last MLPCA fitted, if there was one."""
    fits = [entry.chosen for entry in entries if entry.call == "mlpca"]
    return "χ² is {chi2:,.0f} on {dof:,} degrees of freedom.".format(**fits[-1]) if fits else ""


def _source(origin: dict[str, Any]) -> str:
    if not origin.get("call"):
        return str(origin.get("arguments", {}).get("path", "Data that was passed in from Python"))
    given = {name: value for name, value in origin["arguments"].items() if value is not None}
    arguments = ", ".join(f"{name}: {_words(value)}" for name, value in given.items())
    return f"wb.{origin['call']} ({arguments})"


def size_of(ds: xr.Dataset) -> str:
    """Say how many samples and features a dataset has, and how many cells it lacks."""
    dims = [dim for dim in ("sample", "feature") if dim in ds.dims]
    size = " × ".join(f"{ds.sizes[dim]:,} {dim}{'s' * (ds.sizes[dim] != 1)}" for dim in dims)
    missing = int(ds["value"].isnull().sum()) if "value" in ds else 0
    return size + f", {missing:,} cell{'s' * (missing > 1)} missing" * bool(missing)


def _size(ds: xr.Dataset) -> str:
    known = "value_sd" in ds or "scores_cov" in ds
    return f"{size_of(ds)}, {'with' if known else 'without'} uncertainties"


def _checksum(ds: xr.Dataset) -> str:
    """Hash the values and then their sd (or scores and covariances) as little-endian doubles."""
    digest = hashlib.sha256()
    for name in ("value", "value_sd") if "value" in ds else ("scores", "scores_cov"):
        if name in ds:
            numbers = ds[name].transpose("sample", ..., missing_dims="ignore").values
            digest.update(np.ascontiguousarray(numbers, dtype="<f8").data)
    return digest.hexdigest()


def _step(entry: Entry) -> Step:
    if entry.call == SELECT:
        kept = (f"{len(c['kept']):,} of {c['of']:,} {dim}s" for dim, c in entry.options.items())
        return Step(entry.call, f"Keep {' and '.join(kept)}.", {}, {}, entry.warnings)
    if entry.call == MASK:
        summary = f"Treat {np.count_nonzero(entry.options['cells']):,} cells as missing."
        return Step(entry.call, summary, {}, {}, entry.warnings)
    described = inspect.getdoc(getattr(workbench, entry.call)) or ""
    summary = described.partition("\n")[0].replace("``", "")
    if entry.borrowed:
        summary += " Fitted to other samples, and applied to these."
    settings = {name: _words(value) for name, value in entry.options.items() if value is not None}
    results = {
        NAMES.get(name, name.replace("_", " ")): _words(value)
        for name, value in entry.chosen.items()
        if settings.get(name) != _words(value)
    }
    return Step(entry.call, summary, settings, results, entry.warnings)


def _words(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        if value.size > LONGEST_LIST or value.ndim > 1:
            return f"an array of {' × '.join(map(str, value.shape))}"
        value = value.tolist()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, list | tuple):
        more = f" and {len(value) - LONGEST_LIST} more" * (len(value) > LONGEST_LIST)
        return ", ".join(map(_words, value[:LONGEST_LIST])) + more
    return str(value)
