"""The record of where a dataset came from and what was done to it.

It lives in attributes, which no selection touches and no join broadcasts: ``steps`` for people,
``record`` as JSON, and the arrays that the JSON points to as bytes.
"""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.packing import pack, unpack

State: TypeAlias = dict[str, Any]  # arrays and JSON values, nested as needed
Variables: TypeAlias = dict[Hashable, xr.Variable]
SELECT, MASK = "select", "mask"
ATTRIBUTES = ("steps", "record", "record_arrays", "record_source")


@dataclass(frozen=True)
class Entry:
    """One step: the call, what it fitted and chose, and what it warned of."""

    call: str
    options: dict[str, Any]
    state: State = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    used_features: Array | None = None  # where some were wholly missing, the others' positions
    labels: dict[str, xr.Variable] = field(default_factory=dict)  # those that the step read
    borrowed: bool = False  # the state was fitted to other samples, and ``project`` applied it

    @property
    def selects(self) -> bool:
        """Whether this is the user's own selection or masking with xarray, and not a step."""
        return self.call in (SELECT, MASK)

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
    """The origin, the steps, and the dataset that the first step received."""

    # ``call`` and ``arguments`` that give the data again (no ``call`` if it came from memory),
    # its ``checksum``, a fingerprint of its ``labels``, and any ``selection`` before the steps.
    origin: dict[str, Any] = field(default_factory=dict)
    entries: tuple[Entry, ...] = ()
    source_layout: str | None = None
    source_bytes: Array | None = None

    def then(self, *entries: Entry) -> Record:
        """Return this record with more entries."""
        return replace(self, entries=(*self.entries, *entries))

    def source(self) -> xr.Dataset:
        """Return the dataset that the first step received. Its arrays are read-only."""
        assert self.source_layout is not None and self.source_bytes is not None
        return xr.Dataset(**unpack(self.source_layout, self.source_bytes))

    def with_source(self, data_vars: Variables, coords: Variables) -> Record:
        """Return this record with its own copy of the source, given as a dataset's parts."""
        return Record(self.origin, self.entries, *pack({"data_vars": data_vars, "coords": coords}))


@dataclass(frozen=True)
class Stamp:
    """What a dataset looked like when we returned it."""

    samples: xr.Variable
    features: xr.Variable
    results: list[str]  # the variables that the next step makes stale
    error_variables: list[str]
    components: dict[str, list[int]]  # along ``component`` and ``component_``
    key: int  # mixed into the seal


def to_attributes(record: Record, stamp: Stamp) -> dict[str, Any]:
    """Return the attributes that hold a record."""
    text, arrays = pack(
        {
            "origin": record.origin,
            "entries": [vars(entry) for entry in record.entries],
            "source": record.source_layout,
            "stamp": vars(stamp),
        }
    )
    attributes: dict[str, Any] = {"record": text, "record_arrays": arrays}
    if record.entries:
        steps = " → ".join(entry.call for entry in record.entries)
        attributes = {"steps": steps, **attributes, "record_source": record.source_bytes}
    return attributes


def with_origin(attributes: Mapping[Any, Any], origin: dict[str, Any]) -> dict[str, str]:
    """Return the attribute that gives a record another origin, of JSON values."""
    return {"record": json.dumps(json.loads(attributes["record"]) | {"origin": origin})}


def from_attributes(attributes: Mapping[Any, Any]) -> tuple[Record, Stamp] | None:
    """Undo :func:`to_attributes`, or return None for a dataset from elsewhere."""
    if "record_arrays" not in attributes:
        return None
    tree = unpack(attributes["record"], attributes["record_arrays"])
    entries = tuple(Entry(**entry) for entry in tree["entries"])
    record = Record(tree["origin"], entries, tree["source"], attributes.get("record_source"))
    return record, Stamp(**tree["stamp"])
