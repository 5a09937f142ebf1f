"""Keep what a user has dropped or renamed out of everything that they hand on."""

import os
import re
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.record import Record, Stamp, history_of, write_history

# The arguments with which files were read in this process, by checksum. A record has only names.
LOCAL_PATHS: dict[str, dict[str, Any]] = {}


def hashes(label: xr.Variable) -> Array:
    """Return a number for each cell of a label."""
    cells = label.values if label.chunks else label.data
    return pd.util.hash_array(
        cells.astype(object) if cells.dtype.kind in "UST" else cells, categorize=False
    )


def codes(label: xr.Variable) -> xr.Variable:
    """Return a label's groups as 0, 1, 2, ..., and NaN where it is missing."""
    numbers = pd.factorize(label.to_index())[0]
    return xr.Variable(
        "sample", np.where(numbers < 0, np.nan, numbers) if -1 in numbers else numbers
    )


def without_folders(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of ``read``, with each path that leaves the working folder cut short."""

    def shortened(files: Any) -> Any:
        paths = [Path(file).expanduser() for file in np.atleast_1d(files)]
        if not any(path.anchor or ".." in path.parts for path in paths):
            return files
        shared = os.path.commonpath([path.resolve().parent for path in paths])
        names = [path.resolve().relative_to(shared).as_posix() for path in paths]
        return names if isinstance(files, list) else names[0]

    return arguments | {key: shortened(arguments[key]) for key in {"path", "sd"} & set(arguments)}


def with_folders(origin: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of ``read`` with their whole paths, or none if those are not known."""
    last, own = LOCAL_PATHS.get(origin["checksum"], {}), origin["arguments"]
    files = {key: last[key] for key in {"path", "sd"} & set(own) & set(last)}
    return own | files if files and own | without_folders(files) == own else {}


def label_marks(ds: xr.Dataset, results: Container[str] = ()) -> dict[str, Any]:
    """Return the parts of a stamp that show later which labels were changed."""
    own = _labels(ds, results)
    marks = {name: hashes(label) for name, label in own.items()}
    twins = [
        [names, other]
        for names in {"sample", "name"} & set(own)
        for other, label in own.items()
        if other != names and label.dims == ("sample",) and _names_hold(own[names], label)
    ]
    short = {name: mark.astype(np.uint16) for name, mark in sorted(marks.items())}
    return {"samples": marks["sample"], "labels": short, "twins": sorted(twins)}


def _labels(ds: xr.Dataset, results: Container[str]) -> dict[str, xr.Variable]:
    along = (("sample",), ("feature",))
    return {
        str(name): label
        for name, label in ds.variables.items()
        if label.dims in along and name not in results
    }


def _names_hold(names: xr.Variable, label: xr.Variable) -> bool:
    """Say whether the names are the label's values, or were joined from them and others."""
    own = names.values
    if own.dtype.kind in "iuf" and np.ptp(own) < len(own) > own.min():
        return False  # a mere count
    some, cells = slice(None, None, max(1, len(own) // 20)), label.data
    cells = pd.Index(cells[some]) if cells.dtype.kind == "M" else cells[some]
    pairs = zip(map(str, own[some]), map(str, cells), strict=True)
    return all(cell in (name, *name.split(", ")) for name, cell in pairs)


def positions(then: "pd.Index[Any]", now: "pd.Index[Any]") -> Array:
    """Return the position that each name had when it was stamped."""
    places = np.arange(len(now)) if then.equals(now) else then.get_indexer(now)
    # With unknown names, suppose a plain renaming. The seal then says whether that holds.
    return places if (places >= 0).all() else np.arange(len(now)) % len(then)


def label_changes(
    labels: xr.Dataset, record: Record, stamp: Stamp
) -> tuple[Record, dict[str, Array], set[str]]:
    """Return the record with a note of new labels, each axis's old positions, and what changed."""
    own = _labels(labels, stamp.results)
    marks = {name: hashes(label) for name, label in own.items()}
    rows = marks.get("sample", np.arange(labels.sizes.get("sample", 1)))
    places = {
        "sample": positions(pd.Index(stamp.samples), pd.Index(rows)),
        "feature": positions(
            stamp.features.to_index(), pd.Index(labels.variables["feature"].values.ravel())
        ),
    }
    same = {
        name
        for name in set(own) & set(stamp.labels)
        if np.array_equal(
            stamp.labels[name].take(places[str(own[name].dims[0])], mode="clip"),
            marks[name].astype(np.uint16),
        )
    }
    gone, origin = set(stamp.labels) - same, dict(record.origin)
    if set(own) - same:
        origin["relabelled"] = True
    exposed = {name: twin for name, twin in origin.pop("exposed", {}).items() if name in same}
    exposed |= {a: b for two in stamp.twins for a, b in (two, two[::-1]) if a in same and b in gone}
    # A later step drops a class model's results, but the record still has its classes.
    changed = gone | set(origin.pop("recoded", []))
    recoded = [
        name
        for entry in record.entries
        for name in changed.intersection(entry.state.get("targets", []))
        if name not in (classes := list(entry.state.get("names", [name])))
        and not _holds(labels.get(name, []), classes)
    ]
    notes = {"exposed": exposed, "recoded": recoded}
    record = replace(record, origin=origin | {key: note for key, note in notes.items() if note})
    return _without_names(record) if "sample" in gone else record, places, gone


def _holds(label: Any, values: Any) -> bool:
    return set(np.ravel(values)) <= set(np.ravel(label))


def _without_names(record: Record) -> Record:
    """Warnings can quote the samples' old names, and a list of files can spell them."""
    origin = record.origin
    if isinstance(origin.get("arguments", {}).get("path"), list):
        origin = origin | {"call": None, "arguments": {}}
    entries = (
        replace(entry, warnings=[re.sub(r'"[^"]*"', '"…"', text) for text in entry.warnings])
        for entry in record.entries
    )
    return replace(record, origin=origin, entries=tuple(entries))


def shareable(ds: xr.Dataset) -> xr.Dataset:
    """Return a dataset with no trace of the labels that were dropped, or say where one is left."""
    if (found := history_of(ds)) is None or "feature" not in ds.coords:
        return ds
    squeezed = [dim for dim in ("sample", "feature") if dim in ds.coords and dim not in ds.dims]
    record, _, gone = label_changes(ds, *found)
    gone, stamp = set() if squeezed else gone, found[1]
    for name, twin in record.origin.get("exposed", {}).items():
        way_out = (
            'Number them with .assign_coords(sample=range(ds.sizes["sample"])), or keep the label.'
            if name == "sample"
            else f'Drop it with .drop_vars("{name}"), or keep it as .rename({{"{name}": "id"}}).'
        )
        raise ValueError(f'"{twin}" was dropped or replaced, but "{name}" holds it too. {way_out}')
    for entry in record.entries:
        for name in entry.state.get("targets", []):
            if not {name, f"{name}_label"} & set(ds.variables) and not entry.borrowed:
                raise ValueError(
                    f'"{name}" was dropped, but {entry.call} predicts it, so the result holds its '
                    "values. Keep the label, or replace its values by codes and fit again."
                )
    holders = dict.fromkeys(record.origin.get("recoded", []), "the record")
    for result in set(stamp.results) & set(ds.variables):
        held = ds.variables[result]  # such as a model's classes, which name their label
        name = str(held.attrs.get("label"))
        if name in gone and not _holds(ds.get(name, []), held.values):
            holders[name] = f'"{result}"'
    for name, holder in holders.items():
        raise ValueError(
            f'"{name}" was dropped or replaced, but {holder} holds its old values. Keep the '
            "label, or replace its values by codes before the step that reads it."
        )
    if not gone:
        return ds
    blank = {name: np.zeros_like(stamp.labels[name]) for name in gone}
    samples = np.arange(len(stamp.samples)) if "sample" in gone else stamp.samples
    return write_history(
        ds.copy(), record, replace(stamp, samples=samples, labels=stamp.labels | blank)
    )
