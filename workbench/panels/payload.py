"""What a panel sends to the browser: JSON, with each array as ``{view, dtype, shape}``."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike, NDArray

from workbench.data.components import component_names
from workbench.plot.drawing import style
from workbench.views import framing, wording
from workbench.views import transparency as fading
from workbench.views.axes import feature_axis
from workbench.views.comparison import MOST_FISHER_CLASSES
from workbench.views.labels import label_names, read_label
from workbench.views.points import check_view, cloud_of
from workbench.views.profiles import Curves

Payload = dict[str, Any]

MOST_SAMPLES = 1_000_000
MOST_VIEW_MEGABYTES = 400
MOST_EMBEDDED_PROFILE_BYTES = 2_000_000
DARK_PAGE_LIFT = 0.33
TYPED_ARRAYS = ("uint8", "int32", "float32", "float64")
# The numbers that the scripts share with the figures: ``constants.js`` receives them.
CONSTANTS = {
    name: value
    for module in (fading, framing)
    for name, value in vars(module).items()
    if name.isupper() and isinstance(value, int | float)
} | {"ROTATION": framing.ROTATION, "MOST_FISHER_CLASSES": MOST_FISHER_CLASSES}


def encode(tree: Any) -> Any:
    """Make nested dicts, lists and arrays ready to send. ``decode`` in ``panel.js`` undoes it."""
    if isinstance(tree, np.ndarray) and tree.ndim and tree.dtype.kind in "biuf":
        nearest = {"b": "uint8", "i": "int32", "u": "int32", "f": "float64"}[tree.dtype.kind]
        dtype = tree.dtype.name if tree.dtype.name in TYPED_ARRAYS else nearest
        flat = np.ascontiguousarray(tree, dtype=dtype).ravel()
        return {"view": flat.view(np.uint8).data, "dtype": dtype, "shape": list(tree.shape)}
    if isinstance(tree, np.ndarray | np.generic):
        return encode(tree.tolist())
    if hasattr(tree, "_asdict"):  # a named tuple
        return encode(tree._asdict())
    if isinstance(tree, Mapping):
        return {str(key): encode(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [encode(item) for item in tree]
    return None if isinstance(tree, float) and not math.isfinite(tree) else tree


def compact(values: ArrayLike) -> NDArray[np.floating[Any]]:
    """Halve an array's size, unless single precision would show in a plot of it."""
    array = np.asarray(values, dtype=float)
    known = array[np.isfinite(array)]
    largest = np.abs(known).max(initial=0)
    if largest and not (1e-30 < largest < 1e30 and np.ptp(known) > 1e-3 * largest):
        return array
    return array.astype(np.float32)


def colors() -> Payload:
    """The figures' colours, so that a panel and its figure agree."""
    ramp = style.RAMP(np.arange(style.RAMP.N))[:, :3]
    # On a dark page the ramp's dark end would pass for faded, so it is mixed with white.
    lifted = ramp + np.linspace(DARK_PAGE_LIFT, 0, len(ramp))[:, np.newaxis] * (1 - ramp)
    return {
        "palette": style.PALETTE,
        "missing": style.MISSING,
        "ramp": [to_hex(color) for color in ramp],
        "lifted": [to_hex(color) for color in lifted],
        "diverging": [to_hex(style.DIVERGING(step)) for step in range(style.DIVERGING.N)],
    }


def samples_data(ds: xr.Dataset) -> Payload:
    """The samples with their labels (``Samples`` in ``types.d.ts``), and the features."""
    count = ds.sizes["sample"]
    if count > MOST_SAMPLES:
        raise ValueError(
            f"A panel shows up to {MOST_SAMPLES:,} samples, and this has {count:,}. Thin them "
            f"first, as in ds.isel(sample=slice(None, None, {-(-count // MOST_SAMPLES)}))."
        )
    labels = [vars(read_label(ds, name)) for name in label_names(ds)]
    data: Payload = {"samples": {"count": count, "labels": labels}}
    if "feature" in ds.dims:
        data["features"] = feature_axis(ds)
    return data


def view_payload(view: xr.Dataset) -> Payload:
    """The scores of every component, with their covariances and titles: ``View``."""
    check_view(view)
    count, rank = view.sizes["sample"], view.sizes["component"]
    megabytes = 8e-6 * count * rank * (1 + rank * ("scores_cov" in view))
    if megabytes > MOST_VIEW_MEGABYTES:
        raise ValueError(
            f"{rank} components of {count:,} samples take {megabytes:,.0f} MB, and a panel holds "
            f"{MOST_VIEW_MEGABYTES} MB. Keep fewer, as in view.isel(component=slice(3))."
        )
    cloud = cloud_of(view, range(rank))
    return {
        "scores": cloud.scores,
        "cov": cloud.cov,
        "names": component_names(view),
        "titles": wording.component_titles(view),
        "note": wording.p_value_note(view),
    }


def profiles_payload(curves: Curves, rows: Sequence[int] | None = None) -> Payload | None:
    """The profiles of some samples; or of all, if they are small enough to embed."""
    if rows is None and 4 * sum(c.size for c in curves.values()) > MOST_EMBEDDED_PROFILE_BYTES:
        return None
    chosen = slice(None) if rows is None else list(rows)
    return {name: compact(curve[chosen]) for name, curve in curves.items()}
