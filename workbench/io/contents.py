"""What every format's reader hands over, and the dataset made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.build import labelled
from workbench.data.labels import free_name
from workbench.data.layout import CELLS
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable, listed
from workbench.io.table import vocabulary
from workbench.io.table.axes import whole_if_possible
from workbench.io.table.cells import equals_any
from workbench.io.table.grid import spelled

_SYMBOLS = {"nanometers": "nm", "micrometers": "µm", "um": "µm", "hz": "Hz", "unknown": ""}
_SYMBOLS |= dict.fromkeys(("cm-1", "cm^-1", "wavenumber", "1/cm"), "1/cm") | {"nm": "nm"}


@dataclass
class Contents:
    """The measurements in a file, samples in rows."""

    values: Array
    sd: Array | None = None
    below: Array | None = None  # cells under a detection limit
    in_percent: Array | None = None  # features whose cells are written with a % sign
    samples: Array | None = None
    features: Array | None = None
    feature_names: Array | None = None  # what `features` stand for, if they are codes
    named: bool = False  # whether `samples` are names, and not a count of the rows
    labels: dict[str, Array] = field(default_factory=dict)
    feature_labels: dict[str, Array] = field(default_factory=dict)
    value_attrs: dict[str, str] = field(default_factory=dict)
    feature_attrs: dict[str, str] = field(default_factory=dict)
    sample_attrs: dict[str, str] = field(default_factory=dict)
    multiples: set[float] = field(default_factory=set)  # what the stated errors were divided by
    notes: list[str] = field(default_factory=list)  # what was left out
    label_units: dict[str, str] = field(default_factory=dict)
    peaks: bool = False  # a list of peaks, between which there is nothing to interpolate
    encoding: str = ""

    @property
    def is_eem(self) -> bool:
        return self.sample_attrs.get("long_name") == "emission"

    def add_label(self, name: str, values: Any, unit: str = "") -> None:
        """Label the samples with a value each, or with one for all."""
        self.labels[name] = np.broadcast_to(values, len(self.values)).copy()
        self.label_units |= {name: unit_symbol(unit)} if unit else {}

    def with_units(self, axis: str, values: str) -> "Contents":
        """Take the units of the axis and of the values, where they are given."""
        for attrs, unit in ((self.feature_attrs, axis), (self.value_attrs, values)):
            attrs |= {"units": unit_symbol(unit)} if unit_symbol(unit) else {}
        return self

    def state_errors(self, figures: Array, coverage: float | None) -> None:
        """Take an array of errors that are ``coverage`` standard deviations."""
        self.sd, self.multiples = figures / (coverage or 1), {coverage or 1}

    def name_axis(self, name: str) -> None:
        """Describe the feature axis from a header such as ``Wavelength (nm)``."""
        long_name, unit = vocabulary.split_unit(name)
        if vocabulary.UNIT.fullmatch(name.strip("()")):
            long_name, unit = "", name.strip("()")
        self.feature_attrs |= {k: v for k, v in (("long_name", long_name), ("units", unit)) if v}

    def choose_columns(self, options: ReadOptions) -> "Contents":
        """Apply ``labels=`` and ``features=`` to an array, whose columns are all numeric."""
        names = [spelled(name) for name in self.names("feature").tolist()]
        asked = (*options.labels, *(options.features or ()))
        places = {name: j for j, name in enumerate(names)}
        if absent := [name for name in asked if name not in places and name not in self.labels]:
            raise Unreadable(f"It has no column {listed(absent)}. Its columns are {listed(names)}.")
        if options.missing:
            self.values = np.where(equals_any(self.values, options.missing), np.nan, self.values)
        if not asked:
            return self
        self.labels |= {n: self.values[:, places[n]] for n in options.labels if n in places}
        wanted = dict.fromkeys(options.features or names)
        kept = [places[name] for name in wanted if name in places and name not in options.labels]
        self.features, self.values = self.names("feature").to_numpy()[kept], self.values[:, kept]
        self.sd = None if self.sd is None else self.sd[:, kept]
        self.feature_labels = {key: label[kept] for key, label in self.feature_labels.items()}
        return self

    def to_dataset(self, source: str) -> xr.Dataset:
        """Build the dataset, with a summary of the reading in its attributes."""
        sd = self.sd
        if sd is not None and self.below is not None:
            sd = np.where(self.below, self.values * 5 / 3, sd)  # 5L/6, the value being L/2
        features, feature_labels = self.features, self.feature_labels
        if self.feature_names is not None and self.features is not None:
            features = self.feature_names
            feature_labels = {free_name("code", feature_labels): self.features} | feature_labels
        try:
            ds = labelled(
                self.values, sd=sd, samples=self.samples, features=features, labels=self.labels
            )
        except ValueError as error:
            raise Unreadable(str(error)) from None
        summary: dict[str, Any] = {"source": source}
        summary |= {"encoding": self.encoding} if self.encoding else {}
        if labels := [
            str(name) for name in ds.coords if name != "sample" and ds[name].dims == ("sample",)
        ]:
            summary["label_columns"] = ", ".join(labels)
        summary["missing_cells"] = int(np.count_nonzero(np.isnan(ds["value"].values)))
        if self.below is not None:
            ds["below_limit"] = CELLS, self.below, {"long_name": "below detection limit"}
            summary["cells_below_limit"] = int(self.below.sum())
        if self.multiples - {1}:
            multiples = sorted(self.multiples)
            summary["coverage"] = multiples[0] if len(multiples) == 1 else multiples
        if self.notes:
            summary["ignored"] = "; ".join(self.notes)
        for name, values in feature_labels.items():
            ds.coords[free_name(name, ds.variables)] = "feature", values
        for name in self.label_units.keys() & set(ds.coords):
            ds[name].attrs["units"] = self.label_units[name]
        ds["value"].attrs |= self.value_attrs
        if sd is not None and "units" in self.value_attrs:
            ds["value_sd"].attrs["units"] = self.value_attrs["units"]
        ds["feature"].attrs |= self.feature_attrs
        ds["sample"].attrs |= self.sample_attrs
        ds.attrs = summary | ds.attrs
        return ds

    def names(self, dim: str) -> "pd.Index[Any]":
        """The names along ``"sample"`` or ``"feature"``; positions if the file has none."""
        given = self.samples if dim == "sample" else self.features
        return (
            pd.RangeIndex(self.values.shape[dim == "feature"]) if given is None else pd.Index(given)
        )


def unit_symbol(unit: str) -> str:
    """Spell a unit in one way, whichever program wrote it."""
    return _SYMBOLS.get(unit.strip().lower(), unit.strip())


def spectra(
    values: Any, axis: Any, axis_unit: str, value_unit: str, names: Sequence[str] = ()
) -> Contents:
    """Return one spectrum, or a row for each. They are named if there is a name for each."""
    found = Contents(np.array(values, float, ndmin=2))
    found.features = whole_if_possible(np.array(axis, float))
    if found.values.shape[1:] != found.features.shape:
        raise Unreadable(
            f"It is cut short or damaged: the axis has {len(found.features)} points, and a "
            f"spectrum {found.values.shape[-1]}."
        )
    if len(names) == len(found.values):
        found.samples, found.named = np.array(names, str), True
    return found.with_units(axis_unit, value_unit)
