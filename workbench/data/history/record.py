"""The record of where a dataset came from and what was done to it.

It lives in the attributes of ``_seal``, which no selection touches, no join broadcasts and no
printout shows: JSON, and the arrays that the JSON points to as bytes. It holds no sample's name
or label and no folder's name, so whatever a user drops from a dataset is gone from it.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.packing import pack, unpack
from workbench.data.sharing import detached

State: TypeAlias = dict[str, Any]  # arrays and JSON values, nested as needed
Variables: TypeAlias = dict[Hashable, xr.Variable]
SELECT, MASK, SEAL = "select", "mask", "_seal"
# The attributes for the source's large variables, which a dataset can then share with its record.
SOURCE_CELLS = {"record_value": "value", "record_value_sd": "value_sd"}


@dataclass(frozen=True)
class Entry:
    """One step: the call, what it fitted and chose, and what it warned of."""

    call: str
    options: dict[str, Any]
    state: State = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    used_features: Array | None = None  # where some were wholly missing, the others' positions
    labels: dict[str, xr.Variable] = field(default_factory=dict)  # groups as codes, and targets
    borrowed: bool = False  # the state was fitted to other samples, and ``project`` applied it

    @property
    def chosen(self) -> dict[str, Any]:
        """The single numbers and words of the state, such as a chosen γ or the χ² reached."""
        return {
            name: np.asarray(value).item()
            for name, value in self.state.items()
            if np.isscalar(value) or getattr(value, "shape", None) == ()
        }


@dataclass(frozen=True)
class Record:
    """The origin, the steps, and the numbers that the first step received."""

    # ``call`` and ``arguments`` that give the data again (no ``call`` if it came from memory),
    # its ``checksum``, any ``selection`` before the steps, and what ``label_changes`` has noted.
    origin: dict[str, Any] = field(default_factory=dict)
    entries: tuple[Entry, ...] = ()
    source_layout: str | None = None
    source_bytes: Array | None = None
    source_cells: dict[str, Array] = field(default_factory=dict)  # by their names in SOURCE_CELLS
    # While a chain is refitted: the table that it began with, such as the samples of a fold.
    refitted_source: Any = None

    def then(self, *entries: Entry) -> Record:
        """Return this record with more entries."""
        return replace(self, entries=(*self.entries, *entries))

    def source(self) -> xr.Dataset:
        """Return the dataset that the first step received. Its arrays are read-only."""
        assert self.source_layout is not None and self.source_bytes is not None
        parts = unpack(self.source_layout, self.source_bytes)
        for key, cells in self.source_cells.items():
            values = cells.view(float).reshape(-1, parts["coords"]["feature"].size)
            values.flags.writeable = False
            name = SOURCE_CELLS[key]
            parts["data_vars"][name] = ("sample", "feature"), values, parts["data_vars"][name]
        return xr.Dataset(**parts)

    def with_source(self, variables: Variables) -> Record:
        """Return this record with a source that cannot change, less the samples' labels."""
        parts: dict[str, dict[Hashable, Any]] = {"data_vars": {}, "coords": {}}
        cells = {}
        for name, variable in variables.items():
            if name in SOURCE_CELLS.values():
                cells[f"record_{name}"] = as_bytes(detached(variable.values))
                parts["data_vars"][name] = variable.attrs
            elif name == "below_limit":
                parts["data_vars"][name] = variable
            elif variable.dims == ("feature",) or str(name).startswith("_error"):
                parts["coords"][name] = variable
        return Record(self.origin, self.entries, *pack(parts), cells)


def as_bytes(cells: Array) -> Array:
    """Return a flat, read-only view of an array in C order, which suits an attribute."""
    flat = cells.reshape(-1).view(np.uint8)
    flat.flags.writeable = False
    return flat


@dataclass(frozen=True)
class Stamp:
    """What a dataset looked like when we returned it."""

    samples: Array  # a hash of each name
    features: xr.Variable
    results: list[str]  # the variables that the next step makes stale
    error_variables: list[str]
    components: dict[str, list[int]]  # along ``component`` and ``component_``
    key: int  # mixed into the seal
    labels: dict[str, Array] = field(default_factory=dict)  # a short hash of each cell
    twins: list[list[str]] = field(default_factory=list)  # labels that hold the same names
    scores: dict[str, xr.Variable] = field(default_factory=dict)  # hashes, with ``scores_cov``


def write_history(ds: xr.Dataset, record: Record, stamp: Stamp) -> xr.Dataset:
    """Put a record and a stamp in a sealed dataset, and return it."""
    entries = [vars(entry) for entry in record.entries]
    tree = {"origin": record.origin, "entries": entries, "source": record.source_layout}
    attrs: dict[str, Any] = {"comment": "the record, and a check that the errors still fit"}
    attrs["record"], attrs["record_arrays"] = pack(tree | {"stamp": vars(stamp)})
    if record.entries:
        attrs |= {"record_source": record.source_bytes, **record.source_cells}
        ds.attrs["steps"] = " → ".join(entry.call for entry in record.entries)
    ds.variables[SEAL].attrs = attrs
    return ds


def is_recorded(ds: xr.Dataset) -> bool:
    """Say whether we know how a dataset was made."""
    return SEAL in ds.variables and "record" in ds.variables[SEAL].attrs and "value" in ds


def history_of(ds: xr.Dataset) -> tuple[Record, Stamp] | None:
    """Undo :func:`write_history`, or return None for a dataset from elsewhere."""
    attrs = ds.variables[SEAL].attrs if SEAL in ds.variables else {}
    if "record" not in attrs:
        return None
    tree = unpack(attrs["record"], np.asarray(attrs["record_arrays"], np.uint8))
    entries = tuple(Entry(**entry) for entry in tree["entries"])
    cells = {key: attrs[key] for key in SOURCE_CELLS if key in attrs}
    record = Record(tree["origin"], entries, tree["source"], attrs.get("record_source"), cells)
    return record, Stamp(**tree["stamp"])
