"""What is shown of a ridge or compression trace: its levels and its leading features."""

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.views.axes import feature_axis

ALL_NAMED, LEADING = 10, 6  # features: up to the first, each has a colour; beyond, the leading do
LARGEST_DISTANCE = 0.1  # the Procrustes distance at which the map's colours end


def trace_dimension(trace: xr.Dataset) -> str:
    """Name the dimension along which a trace runs."""
    if isinstance(trace, xr.Dataset) and "procrustes" in trace.variables:
        for dim in ("gamma", "compress"):
            if dim in trace.dims:
                return dim
    raise ValueError("This needs a whole trace: wb.ridge_trace(ds) or wb.compression_trace(ds).")


def suggested_levels(trace: xr.Dataset) -> list[float]:
    """Return the suggested level for each component."""
    return np.broadcast_to(
        trace[f"suggested_{trace_dimension(trace)}"], trace.sizes["component"]
    ).tolist()


def distance_maps(trace: xr.Dataset) -> Array:
    """Return the Procrustes distances (search, level, level) between the views of a trace."""
    dim = trace_dimension(trace)
    square = trace["procrustes"].sel({f"{dim}_": trace[dim].values}).transpose(..., dim, f"{dim}_")
    return square.values.reshape(-1, *square.shape[-2:])


def feature_names(trace: xr.Dataset) -> list[str]:
    positions, names, *_ = feature_axis(trace)
    units = trace["feature"].attrs.get("units", "")
    return names or [f"{position:g} {units}".strip() for position in positions]


def leading_features(trace: xr.Dataset) -> list[int]:
    """Find the features to name: those that weigh most at the suggestion, one to a peak."""
    dim = trace_dimension(trace)
    loadings = trace["loadings"].transpose(dim, "component", "feature").values
    if loadings.shape[2] <= ALL_NAMED:
        return list(range(loadings.shape[2]))
    levels = np.abs(trace[dim].values[:, None] - suggested_levels(trace)).argmin(axis=0)
    weight = np.nan_to_num(np.linalg.norm(loadings[levels, range(len(levels))], axis=0))
    apart = 1 + (len(weight) // 100 if feature_axis(trace).names is None else 0)
    leading = []
    for _ in range(LEADING):
        leading.append(best := int(weight.argmax()))
        weight[max(best - apart + 1, 0) : best + apart] = -1
    return leading


def crowd_opacity(count: int) -> float:
    """Choose an opacity at which a crowd of curves still shows its density."""
    return float(np.clip(3 / np.sqrt(count), 0.06, 0.5))
