"""What sets the selected samples apart from the others."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.steps.clusters.rank_features import Contrasts
from workbench.views.axes import feature_axis
from workbench.views.ranking import feature_names

MOST_NAMED = 3
LARGE_EFFECT = 0.5  # a selected sample is then beyond another in 3 pairs of 4


class Differences(NamedTuple):
    """Each feature's Cliff's delta, positive where the selection is higher, and a summary."""

    effect: Array
    order: Array  # the features' positions, the most telling first
    summary: str


def differences(ds: xr.Dataset, contrasts: Contrasts, rows: list[int], shown: Array) -> Differences:
    """Compare the samples at some positions with the others that are ``shown``."""
    found = contrasts.selected(np.array(rows, dtype=int), shown)
    effect = np.where(found.highest == 0, found.effect, -found.effect)
    order, names = np.argsort(found.rank), feature_names(ds)
    if ds["feature"].dtype.kind in "iuf" and not ds["feature"].attrs.get("units"):
        names = [f"feature {name}" for name in names]
    # The runners-up in a spectrum would only be the best one's neighbours.
    most = MOST_NAMED if feature_axis(ds).names else 1
    sentences = []
    for word, sign in (("Higher", 1), ("Lower", -1)):
        best = order[sign * effect[order] >= LARGE_EFFECT][:most]
        ratios = found.fold_change[best] ** sign
        listed = [
            names[at] + f" (×{ratio:.3g})" * bool(np.isfinite(ratio))
            for at, ratio in zip(best, ratios, strict=True)
        ]
        sentences += [f"{word} in the selection: {', '.join(listed)}."] * bool(listed)
    summary = " ".join(sentences) or "No single feature sets the selection clearly apart."
    return Differences(effect, order, summary)
