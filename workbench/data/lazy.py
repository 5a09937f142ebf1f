"""Tables that Dask holds in blocks, and that may be larger than the memory."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.checks import warn

MOST_LOADED_CELLS = 16_000_000  # 128 MB
BLOCK_CELLS = 1_000_000
SAMPLED_FROM = "sampled_from"  # the attribute that says how many samples there were
_AXES = ("sample", "feature")


def is_lazy(ds: object) -> bool:
    """Say whether this is a table whose values Dask holds."""
    value = ds.variables.get("value") if isinstance(ds, xr.Dataset) else None
    return value is not None and value.chunks is not None and set(value.dims) == {*_AXES}


def with_numbers(ds: xr.Dataset) -> xr.Dataset:
    """Number the samples and features that have no names, so that a part knows its place."""
    return ds.assign_coords({d: pd.RangeIndex(ds.sizes[d]) for d in _AXES if d not in ds.coords})


def rows_in_a_block(cells_per_row: int) -> int:
    return max(1, BLOCK_CELLS // cells_per_row)


def sampled(ds: xr.Dataset) -> xr.Dataset:
    """Load a lazy table: all of it, or as many random samples as the limit allows."""
    if not is_lazy(ds):
        return ds
    count, most = ds.sizes["sample"], max(2, MOST_LOADED_CELLS // ds.sizes["feature"])
    if count <= most:
        return ds.compute()
    warn(
        f"This table is too large to load, so a random {most:,} of its {count:,} samples are used. "
        "The result holds only those. To take all of them through the steps afterwards, give the "
        "raw table to wb.project or wb.predict."
    )
    chosen = np.zeros(count, bool)
    chosen[np.random.default_rng(0).choice(count, most, replace=False)] = True
    return with_numbers(ds).isel(sample=chosen).compute().assign_attrs({SAMPLED_FROM: f"{count:,}"})


def is_too_large(variable: xr.Variable) -> bool:
    return variable.chunks is not None and variable.size > MOST_LOADED_CELLS


def refuse_loading(ds: xr.Dataset) -> None:
    """Stop a call that would load the whole of a large lazy variable."""
    for name, variable in ds.variables.items():
        if is_too_large(variable):
            raise ValueError(
                f'"{name}" has {variable.size:,} cells that are not in memory, and this call would '
                "load them all. Select some samples first, or compute what you need, as in "
                'result["scores"].compute(). xarray\'s to_netcdf writes a file block by block.'
            )


def by_blocks(
    work: Callable[[xr.Dataset], xr.Dataset], ds: xr.Dataset, example: xr.Dataset
) -> xr.Dataset:
    """Return what ``work`` makes of each block of samples, as lazy as the table.

    ``example`` has the variables that ``work`` returns, for any samples.
    """
    import dask.array

    lengths = ds.variables["value"].chunksizes["sample"]
    if max(lengths) > 4 * (rows := rows_in_a_block(ds.sizes["feature"])):
        lengths = dask.array.core.normalize_chunks(rows, (ds.sizes["sample"],))[0]
    chunks = dict.fromkeys(ds.dims, -1) | {"sample": lengths}
    ds = ds.assign({n: v.chunk(chunks) for n, v in ds.variables.items() if v.chunks is not None})
    template = {}
    for name, variable in example.variables.items():
        shape = (variable.sizes | {"sample": ds.sizes["sample"]}).values()
        cuts = [lengths if dim == "sample" else -1 for dim in variable.dims]
        empty = dask.array.empty(tuple(shape), dtype=variable.dtype, chunks=cuts)
        template[name] = variable.dims, empty, variable.attrs
    return xr.map_blocks(work, ds, template=xr.Dataset(template))
