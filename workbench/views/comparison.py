"""Views made ready to stand side by side: on the same samples, and turned to match."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.alignment import procrustes
from workbench.data.arrays import Array
from workbench.data.components import component_index, component_names
from workbench.data.layout import record_of, to_table
from workbench.data.uncertainty.sample_weights import weights_around_gaps
from workbench.kernels.pursuit.indices import plain_kurtosis
from workbench.metrics import fisher_ratio
from workbench.steps.pursuit.projection_pursuit import choose_optimum
from workbench.views.framing import default_point_size
from workbench.views.labels import read_label
from workbench.views.points import check_view, cloud_of, component_positions
from workbench.views.transparency import INVISIBLE, transparency

MOST_VIEWS = 6

Views = Mapping[str, xr.Dataset] | Sequence[xr.Dataset] | xr.Dataset
MOST_FISHER_CLASSES = 100


def named_views(views: Any) -> dict[str, xr.Dataset]:
    """Return the views by name. A list is named by its methods; one pursuit, by its optima."""
    if isinstance(views, xr.Dataset):
        return _gallery(views)
    if not isinstance(views, Mapping | list | tuple) or not 1 <= len(views) <= MOST_VIEWS:
        raise ValueError(
            f'Compare up to {MOST_VIEWS} results, as in {{"PCA": first, "Pursuit": second}}.'
        )
    for view in views.values() if isinstance(views, Mapping) else views:
        check_view(view)
    if isinstance(views, Mapping):
        return {str(name): view for name, view in views.items()}
    return {
        f"{number}. {view.attrs.get('steps', 'view')}": view for number, view in enumerate(views, 1)
    }


def _gallery(result: xr.Dataset) -> dict[str, xr.Dataset]:
    if "optimum_hits" not in result.variables:
        raise ValueError(
            "One result can be compared only with its own local optima, which needs "
            'wb.projection_pursuit. Name two or more: {"PCA": first, "Pursuit": second}.'
        )
    fit = [entry for entry in record_of(result).entries if "optimum" in entry.options][-1]
    first = result.isel(component=0)  # a stepwise view branches at its first axis
    hits = first["optimum_hits"].values[first["optimum_objective"].notnull()]
    return {
        f"Optimum {number} ({count:,} of {hits.sum():,} starts)": (
            result if fit.options["optimum"] == number else choose_optimum(result, number)
        )
        for number, count in enumerate(hits[:MOST_VIEWS])
    }


def aligned(views: Mapping[str, xr.Dataset]) -> tuple[xr.Dataset, dict[str, xr.Dataset]]:
    """Return the labels of all the views' samples, and each view's first two axes on them.

    A sample that a view lacks has no scores there. ``_kurtosis`` is that of those two axes.
    """
    indexes = {name: view.get_index("sample") for name, view in views.items()}
    first_name, first = next(iter(indexes.items()))
    for name, index in indexes.items():
        if not index.is_unique:
            raise ValueError(f'"{name}" repeats the sample "{index[index.duplicated()][0]}".')
        if not index.isin(first).any():
            raise ValueError(
                f'"{name}" has no sample in common with "{first_name}". Views are linked by their '
                f'"sample" values, such as "{index[0]}" and "{first[0]}".'
            )
    samples = first.append(list(indexes.values())).unique().rename("sample")
    labels = _labels(list(views.values()), samples)
    return labels, {name: _plane(view, samples).merge(labels) for name, view in views.items()}


def _labels(views: Sequence[xr.Dataset], samples: pd.Index) -> xr.Dataset:
    labels = xr.Dataset(coords={"sample": samples})
    along = [
        (name, view) for view in views for name in view.variables if view[name].dims == ("sample",)
    ]
    for name in dict.fromkeys(name for name, _ in along if name != "sample"):
        holders = [view for held, view in along if held == name]
        known = pd.concat(
            [pd.Series(view[name].variable.data, view.get_index("sample")) for view in holders]
        ).dropna()
        merged = known[~known.index.duplicated()].reindex(samples)
        place = labels.coords if name in holders[0].coords else labels
        place[name] = xr.Variable("sample", merged, holders[0][name].attrs)
    return labels


def _plane(view: xr.Dataset, samples: pd.Index) -> xr.Dataset:
    positions = component_positions(view, None)
    cloud, components = cloud_of(view, positions), component_index(view)[positions].values
    plane = xr.Dataset(
        {"scores": (("sample", "component"), cloud.scores, view["scores"].attrs)},
        {"sample": view.get_index("sample").rename("sample"), "component": components},
    )
    if cloud.cov is not None:
        plane["scores_cov"] = (("sample", "component", "component_"), cloud.cov)
    if "scores_cv" in view:
        plane["scores_cv"] = plane["scores"]
    if "explained" in view and view["explained"].dims == ("component",):
        plane["explained"] = ("component", view["explained"].values[positions])
    plane["_kurtosis"] = _kurtosis(view, cloud.scores)
    if "p_value" in view:
        plane["p_value"] = view["p_value"].variable
    return plane.reindex(sample=samples)


def turned(view: xr.Dataset, target: xr.Dataset) -> xr.Dataset:
    """Return an aligned view, rotated or mirrored to look as much like ``target`` as it can.

    A plot stretches each axis to fill its frame, so it is the standardised axes that are turned.
    Faded samples count for less.
    """
    if view is target:
        return view
    weights = (1 - transparency(view).values) * (1 - transparency(target).values)
    known = weights > 0
    if known.sum() < 2:
        return view
    shares = weights[known] / weights.sum()
    own, other = (each["scores"].values[known] for each in (view, target))
    own, other = own - shares @ own, other - shares @ other
    own_sd, other_sd = (np.where(sd := np.sqrt(shares @ each**2), sd, 1) for each in (own, other))
    other = np.pad(other / other_sd, ((0, 0), (0, 1)))[:, : len(own_sd)]
    turn = procrustes(own / own_sd * shares[:, None], other) / own_sd[:, None]
    names = [f"Turned {name}" for name in component_names(view)]
    result = view.drop_vars("explained", errors="ignore").assign_coords(component=names)
    for name in {"scores", "scores_cv"} & set(view):
        result[name] = (view[name].dims, view[name].values @ turn)
    if "scores_cov" in view:
        result["scores_cov"] = (view["scores_cov"].dims, turn.T @ view["scores_cov"].values @ turn)
    return result


def _kurtosis(view: xr.Dataset, scores: Array) -> xr.Variable:
    """Return Mardia's kurtosis of the scores, weighted if the view's own fit was."""
    known = np.flatnonzero(np.isfinite(scores).all(axis=1))
    weights, name = np.ones(len(known)), "Kurtosis"
    if len(known) < 2:
        return xr.Variable((), np.nan, {"long_name": name})
    if "value" in view and "value_sd" in view:
        table = to_table(view)
        fits = [entry.options for entry in table.record.entries if "n_components" in entry.options]
        if fits and fits[-1].get("weighted"):
            weights, name = weights_around_gaps(table)[known] ** 2, "Weighted kurtosis"
    shares = weights / weights.sum()
    value = plain_kurtosis(scores[known] - shares @ scores[known], shares)
    return xr.Variable((), value, {"long_name": name})


def views_per_row(count: int) -> int:
    """Choose how many views stand in a row."""
    return 2 if count == 4 else min(count, 3)


def small_point_size(count: int) -> float:
    """Choose a diameter in pixels that suits a small view."""
    return max(2, default_point_size(count) - 1.5)


def merits(plane: xr.Dataset) -> dict[str, str]:
    """Word the figures of merit that need no classes, by name."""
    figures = {}
    if "explained" in plane:
        figures["Variance"] = f"{float(plane['explained'].sum()):.1%}"
    figures[plane["_kurtosis"].attrs["long_name"]] = f"{float(plane['_kurtosis']):.2f}"
    if "p_value" in plane:
        figures["p"] = f"{float(plane['p_value']):.2g}"
    return figures


def separation(plane: xr.Dataset, name: str, tau: Array) -> dict[str, str]:
    """Word the Fisher ratio of a label's classes among the points that are not invisible.

    The panel does the same in ``separation.js``, as its cut-offs move.
    """
    label = read_label(plane, name)
    counted = (label.codes >= 0) & (tau <= INVISIBLE)
    classes = len(np.unique(label.codes[counted]))
    if label.kind != "class" or not 2 <= classes <= min(MOST_FISHER_CLASSES, counted.sum() - 1):
        return {}
    ratio = fisher_ratio(plane["scores"], np.where(counted, label.codes, np.nan))
    return {"Fisher ratio": f"{ratio:.3g}" if ratio < 1000 else f"{ratio:,.0f}"}


def p_value_notes(planes: Mapping[str, xr.Dataset]) -> str:
    """Say what the p-values test, once for each kind."""
    kinds = [plane["p_value"].attrs for plane in planes.values() if "p_value" in plane]
    notes = (f"p: {kind.get('long_name', 'p-value')}. {kind.get('comment', '')}" for kind in kinds)
    return " ".join(dict.fromkeys(notes)).strip()
