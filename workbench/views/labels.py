"""Turn a per-sample label into classes or a colour scale, for figures and panels alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.views.wording import axis_title

MISSING_CLASS = "(missing)"
# Whole numbers with no more distinct values than this are class codes, not measurements.
MOST_NUMBERED_CLASSES = 10
MOST_AUTOMATIC_CLASSES = 12
MOST_SORTED_CLASSES = 100  # as many as a legend lists


@dataclass(frozen=True)
class Label:
    """One label of the samples.

    ``kind`` is ``"class"``, ``"number"`` or ``"date"``. ``codes`` index ``classes``, and are -1
    where the label is missing; numbers and dates are classed by quartile, for markers, and keep
    their ``values`` (dates as milliseconds of wall-clock time since 1970).
    """

    name: str
    title: str
    kind: str
    classes: list[str]
    codes: NDArray[np.int32]
    values: Array | None = None


def label_names(ds: xr.Dataset) -> list[str]:
    """List what has one value for each sample: the labels, the results, and ``sample`` itself."""
    names = [str(n) for n in (*ds.coords, *ds.data_vars) if ds.variables[n].dims == ("sample",)]
    return [*(name for name in names if name != "sample" and not name.startswith("_")), "sample"]


def read_label(ds: xr.Dataset, name: str, *, option: str = "The label") -> Label:
    """Describe the label of the given name; ``option`` words the error if there is none."""
    one_of(option, name, label_names(ds))
    title = axis_title(ds[name])
    column = pd.Series(ds.indexes[name] if name in ds.indexes else ds[name].variable.data)
    column = column.infer_objects()
    if column.dtype.kind == "M":
        dates = column.dt.tz_localize(None)
        since_1970 = (dates - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1)
        return _continuous(name, title, "date", since_1970.to_numpy(float, na_value=np.nan))
    if column.dtype.kind == "m":
        title, column = f"{title} (s)", column.dt.total_seconds()
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        distinct = np.unique(values[np.isfinite(values)])
        numbered = len(distinct) <= MOST_NUMBERED_CLASSES or "made_by" in ds[name].attrs
        if not numbered or (distinct % 1).any():
            return _continuous(name, title, "number", values)
        codes = np.where(np.isfinite(values), np.searchsorted(distinct, values), -1)
        classes = [f"{number:.0f}" for number in distinct]
        return Label(name, title, "class", classes, codes.astype(np.int32))
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.map(str, na_action="ignore").replace("", None).astype("category")
        if len(column.cat.categories) <= MOST_SORTED_CLASSES:
            column = column.cat.reorder_categories(sorted(column.cat.categories, key=_counting))
    classes = [str(category) for category in column.cat.categories]
    return Label(name, title, "class", classes, column.cat.codes.to_numpy(np.int32))


def color_and_marker(
    ds: xr.Dataset, color: str | None, marker: str | None
) -> tuple[Label | None, Label | None]:
    """Read the two labels. ``"auto"`` is the first set of classes, and markers that follow it."""
    color = automatic_color(ds) if color == "auto" else color
    colors = None if color is None else read_label(ds, color, option="color")
    if marker == "auto":
        return colors, colors if colors and colors.kind == "class" else None
    return colors, None if marker is None else read_label(ds, marker, option="marker")


def automatic_color(ds: xr.Dataset) -> str | None:
    """Name the clusters that were found, or the first label with a few classes, or with dates."""
    if "verdict" in ds.coords and "cluster" in label_names(ds):
        return "cluster"
    most = min(MOST_AUTOMATIC_CLASSES, ds.sizes["sample"] - 1)
    dated = None
    for label in (read_label(ds, name) for name in label_names(ds) if name in ds.coords):
        classes = len(np.unique(label.codes[label.codes >= 0]))
        if label.kind == "class" and 2 <= classes <= most:
            return label.name
        if label.kind == "date" and classes > 1:
            dated = dated or label.name
    return dated


def checked_hidden(ds: xr.Dataset, hidden: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the names of the classes to hide, by label, if they all exist."""
    checked = {label: np.atleast_1d(names).astype(str).tolist() for label, names in hidden.items()}
    for label, names in checked.items():
        classes = [*read_label(ds, label, option="A hidden label").classes, MISSING_CLASS]
        for name in names:
            one_of(f'A hidden class of "{label}"', name, classes)
    return checked


def _counting(name: str) -> str:
    """A key that sorts "day 2" before "day 10"."""
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), name)


def _continuous(name: str, title: str, kind: str, values: Array) -> Label:
    known = np.isfinite(values)
    edges = np.unique(np.quantile(values[known], np.linspace(0, 1, 5)) if known.any() else [])
    if kind == "date":
        words = pd.to_datetime(edges, unit="ms").round("s").astype(str).tolist()
    else:
        words = _distinct_words(list(edges))
    classes = [f"{low} to {high}" for low, high in pairwise(words)] or words
    codes = np.where(known, np.searchsorted(edges[1:-1], values), -1).astype(np.int32)
    return Label(name, title, kind, classes, codes, np.where(known, values, np.nan))


def _distinct_words(numbers: list[float]) -> list[str]:
    """Write numbers with as few digits as tell them apart, and at least four."""
    attempts = ([f"{number:.{digits}g}" for number in numbers] for digits in range(4, 18))
    return next(words for words in attempts if len(set(words)) == len(words))
