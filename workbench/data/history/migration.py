"""Bring a dataset of format version 1 up to date."""

from dataclasses import replace

import xarray as xr

from workbench.data.history import privacy
from workbench.data.history.record import SEAL, history_of, write_history

_RECORD = ("record", "record_arrays", "record_source")


def upgraded(ds: xr.Dataset) -> xr.Dataset:
    """Move the record from the dataset's attributes to its seal, and take the names out of it."""
    if "record_arrays" not in ds.attrs:
        return ds
    ds = ds.copy()
    old = {name: ds.attrs.pop(name) for name in _RECORD if name in ds.attrs}
    if SEAL not in ds.variables:
        return ds
    ds.variables[SEAL].attrs = old
    record, stamp = history_of(ds)  # type: ignore[misc]
    origin = dict(record.origin)
    if origin.pop("labels", None) is not None:
        origin |= {"relabelled": True, "arguments": privacy.without_folders(origin["arguments"])}
    entries = tuple(
        replace(entry, labels={name: privacy.codes(label) for name, label in entry.labels.items()})
        for entry in record.entries
    )
    record = replace(record, origin=origin, entries=entries)
    if entries:
        record = record.with_source(dict(record.source().variables))
    # The old stamp has the samples' names, but nothing of the other labels.
    then = xr.Dataset(coords={"sample": stamp.samples, "feature": stamp.features})
    if "sample" in ds.dims and then.indexes["sample"].equals(ds.get_index("sample")):
        then = ds.drop_vars(stamp.results, errors="ignore")
    return write_history(ds, record, replace(stamp, **privacy.label_marks(then)))
