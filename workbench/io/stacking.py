"""Many files, or the many spectra of one file, as one dataset."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.spectral_axis import (
    check_resampled_size,
    even_axis,
    resampled,
    resampling_weights,
)
from workbench.io.archives import stem
from workbench.io.contents import Contents
from workbench.io.options import Axis
from workbench.io.source import Unreadable, check_cells
from workbench.io.table.axes import whole_if_possible

Parts = list[tuple[str, Contents]]


def on_one_axis(parts: Parts, axis: Axis) -> Parts:
    """Interpolate spectra, or add up lists of peaks in bins. Without ``axis``, change no value."""
    peaks = all(part.peaks for _, part in parts)
    whole_masses = peaks and all(part.names("feature").dtype.kind == "i" for _, part in parts)
    if axis is None and not (whole_masses and len(parts) > 1):
        return parts
    for name, part in parts:
        if part.features is None or part.features.dtype.kind not in "fi":
            raise Unreadable(f'axis= needs spectra, and "{name}" has no numeric axis.')
        _check_alike(name, part.feature_attrs, parts[0][0], parts[0][1].feature_attrs)
    axes, rows = [np.asarray(p.features) for _, p in parts], sum(len(p.values) for _, p in parts)
    points = _shared_points(axes, axis, rows, peaks=peaks)
    check_resampled_size(rows, len(points))
    return [(name, _moved(name, part, points)) for name, part in parts]


def _shared_points(axes: list[Array], axis: Axis, rows: int, *, peaks: bool) -> Array:
    if isinstance(axis, tuple) or axis == "first":
        return axes[0] if axis == "first" else np.array(axis)
    ends = np.array([[own.min(), own.max()] for own in axes])
    if peaks and isinstance(axis, float):
        return even_axis(ends.min(), ends.max(), axis, rows, beyond=True)
    if peaks:
        return reduce(np.union1d, axes)
    low, high = ends[:, 0].max(), ends[:, 1].min()
    if low >= high:
        raise Unreadable(f"The axes do not overlap: one ends at {high:g}, one begins at {low:g}.")
    if isinstance(axis, float):
        return even_axis(low, high, axis, rows, beyond=False)[
            :: -1 if axes[0][0] > axes[0][-1] else 1
        ]
    inside = [own[(own >= low) & (own <= high)] for own in axes]
    return min(inside, key=len)  # the coarsest, so that no detail is made up


def _moved(name: str, part: Contents, points: Array) -> Contents:
    own = np.asarray(part.features)
    if np.array_equal(own, points):
        return part
    weights = resampling_weights(own, points, "sum" if part.peaks else "interpolate")
    if not weights.nnz:
        raise Unreadable(
            f'"{name}" ({own.min():g} to {own.max():g}) lies outside the new axis '
            f"({points.min():g} to {points.max():g})."
        )
    return replace(
        part,
        values=part.values @ weights.T if part.peaks else resampled(part.values, weights),
        sd=None if part.sd is None else np.sqrt(resampled(part.sd**2, weights.power(2))),
        features=whole_if_possible(points.astype(float)),
        below=None,
        in_percent=None,
        feature_labels={},
    )


def _check_alike(name: str, attrs: dict[str, str], lead_name: str, lead: dict[str, str]) -> None:
    if attrs.get("units") != lead.get("units"):
        raise Unreadable(
            f'"{name}" is in {attrs.get("units", "no stated unit")}, but "{lead_name}" is in '
            f"{lead.get('units', 'no stated unit')}. Read them apart, or export them alike."
        )


def stack_rows(parts: Parts, axis: Axis = None, *, by_file: bool = True) -> Contents:
    """Put the samples of all parts, which are files or the spectra of one, on shared features."""
    parts = on_one_axis(parts, axis)
    check_cells(sum(part.values.size for _, part in parts))
    lead_name, lead = parts[0]
    orders = [_order(name, part, lead_name, lead, "feature") for name, part in parts]

    def joined(arrays: list[Array]) -> Array:
        return np.vstack([array[:, order] for array, order in zip(arrays, orders, strict=True)])

    result = Contents(
        joined([part.values for _, part in parts]), features=lead.features, named=True
    )
    for name, part in parts:
        if (part.sd is None) != (lead.sd is None):
            raise Unreadable(f'Only one of "{lead_name}" and "{name}" has uncertainties.')
        _check_alike(name, part.value_attrs, lead_name, lead.value_attrs)
        result.label_units |= part.label_units
        result.multiples |= part.multiples
        result.notes += [f"{name}: {note}" for note in part.notes[:1] if len(result.notes) < 3]
    if lead.sd is not None:
        result.sd = joined([np.asarray(part.sd) for _, part in parts])
    if any(part.below is not None for _, part in parts):
        result.below = joined(
            [np.zeros(p.values.shape, bool) if p.below is None else p.below for _, p in parts]
        )
    result.value_attrs, result.feature_attrs = lead.value_attrs, lead.feature_attrs
    result.feature_labels, result.feature_names = lead.feature_labels, lead.feature_names
    result.peaks, result.encoding = lead.peaks, _encodings(parts)
    labels = pd.concat([pd.DataFrame(p.labels, index=range(len(p.values))) for _, p in parts])
    result.labels = {str(name): labels[name].to_numpy() for name in labels}
    files = np.repeat([name for name, _ in parts], [len(part.values) for _, part in parts])
    own = np.concatenate([np.asarray(part.names("sample")).astype(str) for _, part in parts])
    result.samples = own
    if not by_file:
        result.samples, result.named = (own, True) if lead.named else (None, False)
    elif len(files) == len(set(files)):  # one spectrum to a file: the file names it
        stems = np.array([stem(name) for name in files])
        result.samples = stems if len(set(stems)) == len(stems) else files  # oil.0, oil.1
        if len(set(own)) > 1 and not np.array_equal(own, stems):
            result.labels["title"] = own
    elif len(set(files)) > 1:
        result.labels["file"] = files
    return result


def _encodings(parts: Parts) -> str:
    return ", ".join(sorted({part.encoding for _, part in parts} - {""}))


def stack_cubes(cubes: list[tuple[str, xr.Dataset]]) -> xr.Dataset:
    """Return images of one size as a cube with the further axis ``file``."""
    check_cells(sum(cube["value"].size for _, cube in cubes))
    files: Any = pd.Index([stem(name) for name, _ in cubes], name="file")
    try:
        return xr.concat(
            [cube for _, cube in cubes], files, join="exact", combine_attrs="drop_conflicts"
        )
    except ValueError:
        raise Unreadable("Its cubes differ in size or in their axes. Read them apart.") from None


def stack_eems(parts: Parts) -> xr.Dataset:
    """Return a cube (sample, emission, excitation), ready for ``unfold``."""
    check_cells(sum(part.values.size for _, part in parts))
    lead_name, lead = parts[0]
    layers = [
        part.values[
            np.ix_(*(_order(name, part, lead_name, lead, d) for d in ("sample", "feature")))
        ]
        for name, part in parts
    ]
    coords = {
        "sample": [stem(name) for name, _ in parts],
        "emission": ("emission", lead.samples, {"units": "nm"}),
        "excitation": ("excitation", lead.features, {"units": "nm"}),
    }
    about = {"encoding": _encodings(parts)} if _encodings(parts) else {}
    return xr.Dataset({"intensity": (tuple(coords), np.stack(layers))}, coords, about)


def _order(name: str, part: Contents, lead_name: str, lead: Contents, dim: str) -> Array:
    """Where ``part`` has each entry of the lead's axis. Nothing is ever interpolated."""
    ours, theirs = lead.names(dim), part.names(dim)
    same_unit = part.feature_attrs.get("units") == lead.feature_attrs.get("units")
    if same_unit and len(ours) == len(theirs):
        if ours.dtype.kind in "fi" and theirs.dtype.kind in "fi":
            step = np.abs(np.diff(ours)).min() if len(ours) > 1 else 0
            for order in (np.arange(len(ours)), np.arange(len(ours))[::-1]):
                if np.abs(theirs.to_numpy()[order] - ours.to_numpy()).max() <= step / 10:
                    return order
        if theirs.is_unique and ((order := theirs.get_indexer(ours)) >= 0).all():
            return order
    spans = [
        f"{len(at)} points from {at[0]} to {at[-1]} {c.feature_attrs.get('units', '')}".strip()
        for at, c in ((theirs, part), (ours, lead))
    ]
    way_out = "Read them apart, or export them alike."
    if same_unit and lead.features is not None and ours.dtype.kind in "fi" and not lead.is_eem:
        way_out = 'To interpolate them onto one axis, say axis="common".'
        way_out = "To add them up in bins, give a width, as in axis=1." if lead.peaks else way_out
    raise Unreadable(f'"{name}" has {spans[0]}, but "{lead_name}" has {spans[1]}. {way_out}')
