"""Between the user's ``xarray.Dataset`` and the steps' :class:`Table`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import require_errors
from workbench.data.history import privacy, seal
from workbench.data.history.integrity import (
    Spoilt,
    account_for_changes,
    restarted,
    score_marks,
    unrecorded,
)
from workbench.data.history.migration import upgraded
from workbench.data.history.record import SEAL, Record, Stamp, Variables, history_of, write_history
from workbench.data.labels import free_name, with_unique_axes
from workbench.data.lazy import refuse_loading, sampled
from workbench.data.sharing import detached, handed_over, has_gaps, is_shared
from workbench.data.table import Table
from workbench.data.uncertainty import error_variables
from workbench.data.uncertainty.declaring import check_cells

CELLS = ("sample", "feature")
COMPONENTS = ("component", "component_")
VIEW_RESULTS = ("scores", "scores_cov", "loadings", "projection", "offset", *COMPONENTS)
EMPTY_SLICE = (
    " A slice must lie within the axis and run the same way: if the axis falls, as wavenumbers and "
    "ppm often do, put the high end first, as in ds.sel(feature=slice(1800, 900))."
)
MAX_COVARIANCE_CELLS = 250_000_000


def to_table(ds: xr.Dataset, *, trust_errors: bool = True) -> Table:
    """Return the table in a dataset, with the user's selections added to its record.

    Raises if its uncertainty has been corrupted, unless that is about to be replaced. Of a table
    that is larger than the memory, it is a random sample.
    """
    if isinstance(ds, xr.DataArray):
        raise ValueError(
            "Expected a dataset, not a single array. Give the whole result that it came from, or "
            "make a dataset with wb.dataset(values); for an image or a cube, with wb.unfold(cube)."
        )
    if not isinstance(ds, xr.Dataset) or "value" not in ds.variables:
        raise ValueError(
            f'Expected a dataset with a "value" variable, not this {type(ds).__name__}. '
            "Make one with wb.dataset(values) or wb.read(path)."
        )
    for dim in CELLS:
        if dim not in ds.dims and dim in ds.coords and ds[dim].ndim == 0:
            ds = ds.expand_dims(dim)  # undoes the squeeze of isel(sample=3)
    value = ds.variables["value"]
    if set(value.dims) != set(CELLS):
        raise ValueError(
            f'"value" must have the dimensions (sample, feature), not {value.dims}. '
            "Averaging or reshaping with xarray loses the uncertainty: use "
            "wb.errors_from_replicates to average, or wb.dataset to start afresh."
        )
    if 0 in value.shape:
        dim = "feature" if ds.sizes["sample"] else "sample"
        sliced = dim == "feature" and ds[dim].dtype.kind in "iuf"
        raise ValueError(f"The dataset has no {dim}s." + EMPTY_SLICE * sliced)
    found = history_of(ds := upgraded(sampled(ds)))
    values, sd = _cells(ds, "value"), _cells(ds, "value_sd") if "value_sd" in ds else None
    result_names = found[1].results if found else VIEW_RESULTS
    results = {name: ds.variables[name] for name in result_names if name in ds.variables}
    attrs = {key: item for key, item in value.attrs.items() if key != "ancillary_variables"}
    table = Table(values, None, _labels(ds, results), attrs, results)
    if "component" in results and not results["component"].ndim:
        table = replace(table, results={})  # one squeezed axis is no view to build on
    try:
        record = account_for_changes(table, ds, sd, *found) if found else unrecorded(table, ds, sd)
    except Spoilt as fault:
        if sd is not None and trust_errors:
            raise ValueError(str(fault)) from None
        record = privacy.label_changes(table.labels, *found)[0] if found else Record()
        record, sd = restarted(record), None
        table = replace(table, values=check_cells(table, None), results={})
    if not found:
        table = replace(table, values=check_cells(table, sd))
    table = replace(table, record=record)
    if sd is not None:
        errors = error_variables.from_variables(ds.variables, sd)
        untouched = (
            found is not None and found[0].entries and len(record.entries) == len(found[0].entries)
        )
        if (is_shared(sd) if errors.independent else untouched) and not has_gaps(sd):
            errors.remember_sd(sd)
        table = replace(table, errors=errors)
    return replace(table, labels=with_unique_axes(table.labels))


def _cells(ds: xr.Dataset, name: str) -> Array:
    cells = ds.variables[name].set_dims(ds.variables["value"].sizes).transpose(*CELLS)
    # One memory order gives one order of summing, so that a replay agrees to the last bit.
    return np.ascontiguousarray(cells.values, float)


def _labels(ds: xr.Dataset, results: dict[str, xr.Variable]) -> xr.Dataset:
    stale_dims = {dim for result in results.values() for dim in result.dims} - set(CELLS)
    ours = [
        name
        for name, variable in ds.variables.items()
        if name in ("value", "value_sd", SEAL, *results)
        or str(name).startswith(error_variables.PREFIX)
        or stale_dims & set(variable.dims)
    ]
    labels = ds.drop_vars(ours)
    labels.attrs = {key: value for key, value in ds.attrs.items() if key != "steps"}
    unnamed = {dim: np.arange(ds.sizes[dim]) for dim in CELLS if dim not in ds.coords}
    return labels.assign_coords(unnamed) if unnamed else labels


def to_dataset(table: Table, *, given: Table | None = None) -> xr.Dataset:
    """Return a sealed dataset that shares nothing writable with any other.

    ``given`` is what the step received. If that had no steps yet, the record keeps it.
    """
    record, values = table.record, table.values
    if given is not None and not given.record.entries:
        record = record.with_source(_source_variables(given))
        if values is given.values:  # one copy serves a large view and its record
            values = record.source_cells["record_value"].view(float).reshape(values.shape)
    is_new = given is not None and not np.may_share_memory(table.values, given.values)
    values = handed_over(np.ascontiguousarray(values)) if is_new else detached(values)
    sd = detached(table.sd) if table.errors else None
    calls = [f"{entry.call}{entry.chosen}" for entry in record.entries]
    cells = _cell_variables(table, values, sd)
    if table.errors is not None:  # for when they are taken out without the seal
        sums = seal.margin_sums(values, sd) if table.errors.independent else np.empty(0)
        cells["value_sd"].attrs["checksums"] = sums
    sealing, key = seal.make(values, sd, table.errors, calls)
    ds = _assembled(table, cells, xr.Variable(CELLS, sealing))
    stamp = Stamp(
        **privacy.label_marks(ds, table.results),
        scores=score_marks(table.results),
        features=ds.variables["feature"],
        results=list(table.results),
        error_variables=[str(n) for n in ds.coords if str(n).startswith(error_variables.PREFIX)],
        components={d: ds.variables[d].values.tolist() for d in COMPONENTS if d in table.results},
        key=key,
    )
    ds.attrs = dict(table.labels.attrs)
    return write_history(ds, record, stamp)


def _cell_variables(table: Table, values: Array, sd: Array | None) -> Variables:
    value = xr.Variable(CELLS, values, dict(table.attrs))
    if sd is None:
        return {"value": value}
    value.attrs["ancillary_variables"] = "value_sd"
    about = {"long_name": "standard uncertainty"}
    about |= {"units": table.attrs["units"]} if "units" in table.attrs else {}
    return {"value": value, "value_sd": xr.Variable(CELLS, sd, about)}


def cell_variables(table: Table) -> Variables:
    """Return ``value`` and any ``value_sd``, uncopied."""
    return _cell_variables(table, table.values, table.sd if table.errors else None)


def _source_variables(table: Table) -> Variables:
    """Return the variables of a table with no results, uncopied."""
    variables = dict(table.labels.variables)
    if table.errors is not None:
        variables |= error_variables.to_variables(table.errors)
    return cell_variables(table) | variables


def _assembled(table: Table, cells: Variables, sealing: xr.Variable) -> xr.Dataset:
    """Join the parts in one go: each later assignment would align everything again."""
    labels = table.labels
    taken = {*table.results, *(dim for result in table.results.values() for dim in result.dims)}
    if clashes := (taken - set(CELLS)) & set(labels.variables):
        taken |= set(labels.variables)
        labels = labels.rename({name: free_name(name, taken) for name in clashes})
    indexes = dict(labels.xindexes)
    own = {  # a deep copy would visit each cell of a label of text
        name: label if name in indexes else label.copy(data=label.data.copy())
        for name, label in labels.variables.items()
    }
    variables, coords = dict(cells), {name: own.pop(name) for name in labels.coords}
    for name, result in table.results.items():
        # As coordinates, arrays with no sample axis keep their shape in concat and where.
        is_plain_coordinate = "sample" not in result.dims and result.dims != (name,)
        (coords if is_plain_coordinate else variables)[name] = result.to_base_variable().copy()
    if table.errors is not None:
        coords |= error_variables.to_variables(table.errors)
    return xr.Dataset(variables | own | {SEAL: sealing}, xr.Coordinates(coords, indexes))


def verify(ds: xr.Dataset) -> None:
    """Raise if xarray operations have corrupted the uncertainty of a dataset of ours.

    Also if it is too large to be shown.
    """
    refuse_loading(ds)
    if "value" in ds.variables and SEAL in ds.variables:
        to_table(ds)


def record_of(ds: xr.Dataset) -> Record:
    """Return a dataset's record, up to its latest selection."""
    return to_table(ds).record


def with_origin(
    ds: xr.Dataset, *, call: str | None, arguments: dict[str, Any], checksum: str | None = None
) -> xr.Dataset:
    """Return a raw dataset that knows its source: ``wb.<call>(**arguments)`` gives it again."""
    _, stamp = history_of(ds)  # type: ignore[misc]
    if checksum and call:  # an upload of the same bytes has no path
        privacy.LOCAL_PATHS[checksum] = arguments
    origin = {"call": call, "arguments": privacy.without_folders(arguments), "checksum": checksum}
    return write_history(ds.copy(), Record(origin), replace(stamp, **privacy.label_marks(ds)))


def covariance(ds: xr.Dataset) -> xr.DataArray:
    """Return each sample's dense error covariance.

    Parameters
    ----------
    ds
        Any dataset with uncertainties. Select the samples first if it is large: the result may
        have at most 250 million cells (2 GB).

    Returns
    -------
    xarray.DataArray
        (sample, feature, feature_), NaN in the row and column of a missing cell.

    See Also
    --------
    with_errors, errors_from_replicates

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.normalize(wb.dataset([[3.0, 1.0]], sd=0.4), "area")
    >>> wb.covariance(ds).values.round(5)
    array([[[ 0.00625, -0.00625],
            [-0.00625,  0.00625]]])
    """
    table = to_table(ds)
    require_errors(table, "covariance")
    assert table.errors is not None
    count, width = table.values.shape
    if count * width**2 > MAX_COVARIANCE_CELLS:
        raise ValueError(
            f"{count:,} covariances of {width:,} features take more than the limit of 2 GB. "
            "Select first, as in wb.covariance(ds.isel(sample=[0]))."
        )
    dense, missing = table.errors.dense(), np.isnan(table.values)
    dense[missing] = dense.mT[missing] = np.nan
    coords = {"sample": table.samples, "feature": table.features}
    coords["feature_"] = pd.Index(table.features, name="feature_")
    result = xr.DataArray(dense, coords, (*CELLS, "feature_"), name="covariance")
    return result if "sample" in ds.dims else result.squeeze("sample")
