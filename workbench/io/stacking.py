"""Many files, or the many spectra of one file, as one dataset."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.source import Unreadable, check_cells

_SPECTRA = {".jdx", ".dx", ".jcm", ".jcamp"}
_TABLES = {".csv", ".tsv", ".txt", ".dat", ".dpt", ".asc", ".xy", ".prn", ".xlsx", ".xls"}


def files_in(folder: Path) -> list[Path]:
    """Return a folder's JCAMP-DX files or, if it has none, its tables; scan2 before scan10."""
    files = [path for path in folder.iterdir() if path.is_file() and path.name[0] not in ".~"]
    files = [path for path in files if not path.name.lower().startswith(("readme", "licen"))]
    for suffixes in (_SPECTRA, _TABLES):
        if chosen := [path for path in files if path.suffix.lower() in suffixes]:
            return sorted(chosen, key=lambda path: _natural(path.name))
    raise Unreadable(
        f"The folder holds no file that ends in {', '.join(sorted(_SPECTRA | _TABLES))}."
    )


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def _stem(name: str) -> str:
    return name.removesuffix(Path(name).suffix)


def stack_rows(parts: list[tuple[str, Contents]]) -> Contents:
    """Put the samples of all parts, each with its name, on the features of the first."""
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
        if (units := part.value_attrs.get("units")) != lead.value_attrs.get("units"):
            raise Unreadable(
                f'"{name}" is in {units}, but "{lead_name}" is in {lead.value_attrs.get("units")}. '
                "Read them apart, or export them alike."
            )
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
    labels = pd.concat([pd.DataFrame(p.labels, index=range(len(p.values))) for _, p in parts])
    result.labels = {str(name): labels[name].to_numpy() for name in labels}
    files = np.repeat([name for name, _ in parts], [len(part.values) for _, part in parts])
    own = np.concatenate([np.asarray(part.names("sample")).astype(str) for _, part in parts])
    result.samples = own
    if len(files) == len(set(files)):  # one spectrum to a file: the file names it
        result.samples = np.array([_stem(name) for name in files])
        if len(set(own)) > 1:
            result.labels["title"] = own
    elif len(set(files)) > 1:
        result.labels["file"] = files
    return result


def stack_eems(parts: list[tuple[str, Contents]]) -> xr.Dataset:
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
        "sample": [_stem(name) for name, _ in parts],
        "emission": ("emission", lead.samples, {"units": "nm"}),
        "excitation": ("excitation", lead.features, {"units": "nm"}),
    }
    return xr.Dataset({"intensity": (tuple(coords), np.stack(layers))}, coords)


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
    raise Unreadable(
        f'"{name}" has {spans[0]}, but "{lead_name}" has {spans[1]}. Pass a list of the files '
        "that share an axis, or export them on one."
    )
