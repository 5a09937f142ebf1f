"""What figures and panels show of ranked features."""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import whole_number
from workbench.views.labels import Label, read_label


def top_features(ranked: xr.Dataset, top: int) -> Array:
    """Return the positions of the best features, best first."""
    if not isinstance(ranked, xr.Dataset) or "effect" not in ranked.coords:
        raise ValueError(
            'The features are not ranked yet. Use wb.rank_features(ds, "label") first.'
        )
    return np.argsort(ranked["rank"].values)[: whole_number("top", top)]


def feature_names(ds: xr.Dataset) -> list[str]:
    """Name each feature. Places on a spectral axis get few digits, and their units."""
    index, units = ds.get_index("feature"), ds["feature"].attrs.get("units", "")
    if index.dtype.kind not in "iuf":
        return [str(name) for name in index]
    return [f"{number:.6g} {units}".strip() for number in index]


def groups_compared(ranked: xr.Dataset) -> tuple[Label, Array]:
    """Return the groups, and for each feature the code of the one in which it is highest."""
    name, count = ranked["effect"].attrs["by"], ranked.sizes["sample"]
    if name not in ranked.variables:
        raise ValueError(f'The features were ranked by "{name}", which is gone. Rank them again.')
    # Read as one label, since a selection may have left a group with no samples.
    own = pd.Series(ranked[name].variable.data)
    both = pd.concat([own, ranked["highest_in"].to_series().astype(own.dtype)], ignore_index=True)
    joint = xr.Dataset({name: ("sample", both.values, ranked[name].attrs)})
    label = read_label(joint, name)
    codes, classes = label.codes, label.classes
    if label.kind != "class":  # such as doses or days
        numbers, values = pd.factorize(both, sort=True)
        codes, classes = numbers.astype(np.int32), values.astype(str).tolist()
    return Label(name, label.title, "class", classes, codes[:count]), codes[count:]
