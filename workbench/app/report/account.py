"""How a dataset was made, in words and tables, for the report."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.history.record import MASK, SELECT, Entry, is_recorded
from workbench.data.history.registry import listing
from workbench.data.layout import record_of
from workbench.data.lazy import SAMPLED_FROM
from workbench.views.phrases import figure_in_words, in_words, plain_name
from workbench.views.summary import size_with_errors


@dataclass(frozen=True)
class StepAccount:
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
    checksum: tuple[str, str]  # what was hashed, and the hash
    steps: list[StepAccount]


def account(ds: xr.Dataset) -> Account:
    """Describe where a dataset came from."""
    if not is_recorded(ds):
        facts = {"Source": "No record of steps: made elsewhere, or cut down to these results"}
        return Account(facts | {"Size": size_with_errors(ds)}, ("numbers", _checksum(ds)), [])
    record = record_of(ds)
    source = record.source() if record.entries else ds
    facts = {"Source": _source(record.origin), "Size": size_with_errors(source)}
    if "selection" in record.origin:
        facts["Size"] += ", after the first selection"
    if notes := reading_notes(ds):
        facts["Reading"] = " ".join(notes)
    of_files = (record.origin.get("checksum") or "").removeprefix("sha256:")
    checksum = ("input", of_files) if of_files else ("numbers", _checksum(source))
    before = [Entry(SELECT, record.origin["selection"])] if "selection" in record.origin else []
    return Account(facts, checksum, [_step(entry) for entry in (*before, *record.entries)])


def reading_notes(ds: xr.Dataset) -> list[str]:
    """Say what ``read`` made of a file, where that is not simply its numbers."""
    wording = {
        "cells_below_limit": "Cells below a detection limit, set to half of it: {}.",
        "coverage": "The stated errors were divided by {}.",
        "ignored": "Ignored: {}.",
        SAMPLED_FROM: "The samples were drawn at random from {}.",
    }
    return [
        text.format(in_words(ds.attrs[key])) for key, text in wording.items() if key in ds.attrs
    ]


def misfit(entries: Sequence[Entry]) -> str:
    """Say how well the last weighted model fitted, if there was one."""
    fits = [entry.chosen for entry in entries if {"chi2", "dof"} <= set(entry.state)]
    return "χ² is {chi2:,.0f} on {dof:,} degrees of freedom.".format(**fits[-1]) if fits else ""


def _source(origin: dict[str, Any]) -> str:
    if not origin.get("call"):
        return str(origin.get("arguments", {}).get("path", "Data that was passed in from Python"))
    given = {name: value for name, value in origin["arguments"].items() if value is not None}
    kind, name = ("The example ", "name") if origin["call"] == "examples.load" else ("", "path")
    what = kind + in_words(given.pop(name)) if name in given else f"Made by wb.{origin['call']}"
    options = "; ".join(f"{plain_name(key)}: {in_words(value)}" for key, value in given.items())
    return what + f" ({options})" * bool(options)


def _checksum(ds: xr.Dataset) -> str:
    """Hash the values and then their sd (or scores and covariances) as little-endian doubles."""
    digest = hashlib.sha256()
    for name in ("value", "value_sd") if "value" in ds else ("scores", "scores_cov"):
        if name in ds:
            numbers = ds[name].transpose("sample", ..., missing_dims="ignore").values
            digest.update(np.ascontiguousarray(numbers, dtype="<f8").data)
    return digest.hexdigest()


def _step(entry: Entry) -> StepAccount:
    if entry.call == SELECT:
        kept = (f"{len(c['kept']):,} of {c['of']:,} {dim}s" for dim, c in entry.options.items())
        return StepAccount(entry.call, f"Keep {' and '.join(kept)}.", {}, {}, entry.warnings)
    if entry.call == MASK:
        summary = f"Treat {np.count_nonzero(entry.options['cells']):,} cells as missing."
        return StepAccount(entry.call, summary, {}, {}, entry.warnings)
    try:
        found = listing(entry.call)
        summary, options = found.help or found.title, found.options
    except ValueError:  # a loaded result can hold a user's step whose code has not been run
        summary, options = "", entry.options
    if entry.borrowed:
        summary += " Fitted to other samples, and applied to these."
    settings = {
        plain_name(name): in_words(value)
        for name, value in entry.options.items()
        if name in options and value is not None
    }
    results = {
        plain_name(name): figure_in_words(name, value)
        for name, value in entry.chosen.items()
        if settings.get(plain_name(name)) != in_words(value)
    }
    return StepAccount(entry.call, summary, settings, results, entry.warnings)
