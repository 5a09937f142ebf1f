"""The labels and the names of a view's components."""

import pandas as pd
import xarray as xr


def component_index(view: xr.Dataset) -> pd.Index:
    """Return the components' labels, which are 1, 2, ... unless the view has its own."""
    return view.indexes.get("component", pd.RangeIndex(1, view.sizes["component"] + 1))


def component_names(view: xr.Dataset) -> list[str]:
    """Name each component, as in ``PC 1``."""
    prefix = view["scores"].attrs.get("prefix", "Component") if "scores" in view else "Component"
    return [n if isinstance(n, str) else f"{prefix} {n}" for n in component_index(view).tolist()]
