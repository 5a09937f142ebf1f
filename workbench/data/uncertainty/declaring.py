"""Check the values, sd and covariances that a user declares."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import name_cells, name_samples, quoted
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors, correlation

# On the correlation scale. Loose enough for a matrix that was stored in single precision.
TOLERANCE = 1e-6
MAX_COUPLED_CELLS = 5_000


def as_floats(data: Any, name: str) -> Array:
    """Return ``data`` in float64, with NaN for every kind of missing value."""
    try:
        if isinstance(data, pd.DataFrame | pd.Series):
            data = data.to_numpy(na_value=np.nan, dtype=complex if np.iscomplexobj(data) else float)
        if np.iscomplexobj(data):
            raise TypeError("these are complex; take their real part or their magnitude")
        if isinstance(data, np.ma.MaskedArray):
            return np.ma.filled(data.astype(float), np.nan)
        return np.asarray(data, float)
    except (TypeError, ValueError) as cause:
        raise ValueError(f"{name} must be real numbers in rows of one length: {cause}") from None


def check_cells(table: Table, sd: Array | None) -> Array:
    """Return the values, missing wherever the sd is. Refuse what no measurement can be."""
    values = table.values
    with np.errstate(invalid="ignore", over="ignore"):
        suspect = not np.isfinite(values.sum())
    if suspect and (infinite := np.isinf(values)).any():
        raise ValueError(
            f"The value is infinite in {name_cells(table, infinite)}. Use NaN for a missing cell."
        )
    if sd is None or (sd.min() >= 0 and sd.max() < np.inf):
        return values
    present = ~np.isnan(values)
    if not (present & ~((sd >= 0) & (sd < np.inf))).any():
        return values
    for fault, cells in (("negative", sd < 0), ("infinite", np.isinf(sd))):
        if (cells := cells & present).any():
            raise ValueError(
                f"The sd is {fault} in {name_cells(table, cells)}. "
                "Give a positive uncertainty, or NaN to mark the cell as missing."
            )
    return np.where(np.isnan(sd), np.nan, values)


def declare_errors(table: Table, *, sd: Any = None, cov: Any = None) -> Table:
    """Return the table with the errors that the user gave."""
    if sd is not None and cov is not None:
        raise ValueError(
            "Give sd or cov, not both: a covariance has the variances on its diagonal."
        )
    if cov is not None:
        return _with_covariance(table, covariance_array(table, cov))
    cells = None if sd is None else per_cell(table, sd, "sd")
    errors = None if cells is None else Errors.from_sd(cells)
    return replace(table, values=check_cells(table, cells), errors=errors)


def per_cell(table: Table, given: Any, name: str) -> Array:
    """Spread one number, or one for each feature, sample or cell, over the table."""
    count, width = shape = table.values.shape
    if isinstance(given, dict):
        given = pd.Series(given)
    if isinstance(given, xr.DataArray) and set(given.dims) <= {"sample", "feature"}:
        array = as_floats(given.variable.set_dims(("sample", "feature")).values, name)
        indexes = [given.indexes.get(dim) for dim in ("sample", "feature")]
        array = _matched(table, array, indexes, name)
    elif isinstance(given, pd.DataFrame):
        known = given.columns.isin(table.features)
        given = given.loc[:, known] if known.any() else given
        array = _matched(table, as_floats(given, name), [given.index, given.columns], name)
    elif isinstance(given, pd.Series) and not given.index.equals(pd.RangeIndex(len(given))):
        by_sample = table.samples.isin(given.index).mean() > table.features.isin(given.index).mean()
        array = as_floats(given, name).reshape((-1, 1) if by_sample else (1, -1))
        array = _matched(table, array, [given.index, None][:: 1 if by_sample else -1], name)
    else:
        array = as_floats(given, name)
    if array.ndim == 1 and len(array) == count > 1:
        if count == width:
            raise ValueError(
                f"{name} has {count} numbers, and there are {count} samples and {count} features. "
                f"Say which: {name}[None, :] goes by feature, and {name}[:, None] by sample."
            )
        array = array[:, None]
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"{name} has the shape {array.shape}, but there are {count} samples and {width} "
            "features. Give one number, or one for each feature, sample or cell."
        ) from None


def _matched(table: Table, array: Array, indexes: list[Any], name: str) -> Array:
    """Put labelled rows and columns in the table's order. Axis 0 is samples, the rest features."""
    for axis, theirs in enumerate(indexes):
        kind, ours = ("feature", table.features) if axis else ("sample", table.samples)
        if theirs is None or theirs.equals(ours):
            continue
        if theirs.is_unique and (places := theirs.get_indexer(ours)).min() >= 0:
            array = array.take(places, axis=axis)
        elif not theirs.equals(pd.RangeIndex(len(theirs))):  # plain numbering names nothing
            absent = ours[~ours.isin(theirs)]
            fault = f"has no {kind} {quoted(absent)}" if len(absent) else f"repeats {kind} names"
            raise ValueError(
                f"{name} {fault}. Labelled tables are matched by name; "
                "pass a plain array to match by position."
            )
    return array


def covariance_array(table: Table, given: Any) -> Array:
    """Return a user's covariance as an array in the table's order."""
    count, width = table.values.shape
    cov = as_floats(given, "cov")
    if isinstance(given, pd.DataFrame):
        cov = _matched(table, cov[None], [None, given.index, given.columns], "cov")[0]
    elif isinstance(given, xr.DataArray) and {"feature", "feature_"} == set(given.dims) - {
        "sample"
    }:
        dims = ("sample", "feature", "feature_")
        cov = _matched(
            table, given.variable.set_dims(dims).values, [*map(given.indexes.get, dims)], "cov"
        )
        cov = cov if "sample" in given.dims else cov[0]
    shapes = [(width, width), (count, width, width), (count, width, count, width)]
    if cov.shape not in shapes:
        raise ValueError(
            f"cov has the shape {cov.shape}. For {count} samples and {width} features it must be "
            f"{shapes[0]} if they share it, {shapes[1]} for one each, "
            f"or {shapes[2]} across samples."
        )
    if cov.ndim == 4 and count * width > MAX_COUPLED_CELLS:
        raise ValueError(
            f"A covariance across samples can cover {MAX_COUPLED_CELLS:,} cells, and this table "
            f"has {count * width:,}. Give each sample's own covariance, {shapes[1]}."
        )
    return cov


def _with_covariance(table: Table, cov: Array) -> Table:
    count, width = table.values.shape
    matrices = cov.reshape(1, count * width, -1) if cov.ndim == 4 else cov.reshape(-1, width, width)
    variances = np.diagonal(matrices, axis1=1, axis2=2)
    unknown = np.isnan(variances)
    matrices = np.where(unknown[:, :, None] | unknown[:, None, :], 0.0, matrices)
    _check_matrices(table, matrices)
    sd = np.broadcast_to(np.sqrt(np.abs(variances)).reshape(-1, width), (count, width))
    if np.count_nonzero(matrices) == np.count_nonzero(variances[~unknown]):
        return declare_errors(table, sd=sd)
    cov = matrices.reshape(cov.shape)
    if cov.ndim == 3 and (cov == cov[0]).all():
        cov = cov[0]
    return replace(table, values=check_cells(table, sd), errors=Errors.from_covariance(cov, count))


def _check_matrices(table: Table, matrices: Array) -> None:
    def refuse(faulty: Any, fault: str) -> None:
        if faulty.any():
            whose = f" of {name_samples(table, faulty)}" if len(faulty) > 1 else ""
            raise ValueError(f"The covariance{whose} {fault}.")

    refuse(~np.isfinite(matrices).all(axis=(1, 2)), "has entries that are not finite")
    for fault, faulty in covariance_faults(correlation(matrices)[0], TOLERANCE).items():
        refuse(faulty, fault)


def covariance_faults(matrices: Array, tolerance: float) -> dict[str, Array]:
    """Say, for each fault, which finite matrices have it by more than a share of their size."""
    asymmetry, size = (np.abs(each).max(axis=(1, 2)) for each in (matrices - matrices.mT, matrices))
    eigenvalues = np.linalg.eigvalsh(matrices)
    negative = eigenvalues[:, 0] < -tolerance * eigenvalues[:, -1]
    return {
        "is not symmetric": asymmetry > tolerance * size,
        "has a negative eigenvalue, which rounding or pairwise estimation can cause": negative,
    }
