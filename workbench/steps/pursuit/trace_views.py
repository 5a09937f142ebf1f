"""Choosing a view from a ridge trace, by one γ or by one for each stepwise axis."""

from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.data.history.runner import run
from workbench.data.layout import to_table
from workbench.data.uncertainty.noise_pull import noise_pull, widened
from workbench.steps.pursuit.options import PursuitOptions, searched_table
from workbench.steps.pursuit.projection_pursuit import Pursuit
from workbench.steps.pursuit.traces import RidgeTrace


def check_whole(trace: xr.Dataset) -> None:
    """Refuse a trace that has been cut, since choosing from it repeats the search."""
    entry = searched_table(to_table(trace), RidgeTrace, "Choosing γ")[1]
    if not np.array_equal(trace["gamma"], entry.options["gammas"]):
        raise ValueError(
            "Choosing γ needs the whole grid. For another, use wb.ridge_trace(ds, gammas=...)."
        )


def levels_of(trace: xr.Dataset, gamma: Any) -> list[int]:
    """Find ``gamma`` on the trace's grid: one position, or one for each stepwise axis."""
    grid, wanted, searches = trace["gamma"].values, np.ravel(gamma), trace["chosen_gamma"].size
    if wanted.dtype.kind in "iuf" and len(wanted) in (1, searches):
        close = np.isclose(np.broadcast_to(wanted, searches)[:, None], grid, rtol=0, atol=1e-11)
        if close.any(axis=1).all():
            return close.argmax(axis=1).tolist()
    each = f", or one for each of the {searches} axes" if searches > 1 else ""
    raise ValueError(
        f"gamma must be a value of the trace ({quoted(grid)}){each}, not {gamma!r}. "
        "For others, use wb.ridge_trace(ds, gammas=...)."
    )


def view_at(trace: xr.Dataset, gamma: Any) -> xr.Dataset:
    """Return the view that the trace shows at ``gamma``, as a pursuit result of its own."""
    return _rerun(Pursuit, trace, gamma)


def following(trace: xr.Dataset, gamma: Any) -> xr.Dataset:
    """Return the trace, with its later axes refitted if ``gamma`` changes an earlier one."""
    levels = levels_of(trace, gamma)
    if levels[:-1] == levels_of(trace, trace["chosen_gamma"].values)[:-1]:
        return trace
    return _rerun(RidgeTrace, trace, trace["gamma"].values[levels])


def _rerun(step: type[PursuitOptions], trace: xr.Dataset, gamma: Any) -> xr.Dataset:
    table, entry = searched_table(to_table(trace), RidgeTrace, "Choosing γ")
    return run(step.checked(**entry.options | {"gamma": gamma}), table)


def shown_at(trace: xr.Dataset, gamma: Any) -> xr.Dataset:
    """Return the scores at ``gamma`` with the samples' labels, at once: all that a plot needs."""
    levels = np.broadcast_to(levels_of(trace, gamma), trace.sizes["component"])
    picked = trace[["scores", "explained"]].isel(gamma=xr.Variable("component", levels))
    view = to_table(trace).labels.drop_dims("feature")
    view["scores"] = picked["scores"].variable.transpose("sample", "component")
    view = view.assign_coords(
        component=trace["component"].variable, explained=picked["explained"].variable
    )
    if "scores_cov" in trace:
        cov = _covariances_at(trace, [levels])[0]
        view["scores_cov"] = (("sample", "component", "component_"), cov)
    return view


def covariances(trace: xr.Dataset) -> Array | None:
    """Return (γ, n, q, q): row j, up to its diagonal, holds for axis j at that γ.

    The other axes of a stepwise trace stay at their chosen γ.
    """
    if "scores_cov" not in trace:
        return None
    grid, count = range(trace.sizes["gamma"]), trace.sizes["component"]
    if not trace["chosen_gamma"].ndim:
        return _covariances_at(trace, [[level] * count for level in grid])
    chosen, axes = levels_of(trace, trace["chosen_gamma"].values), np.arange(count)
    moved = ([np.where(axes == axis, level, chosen) for level in grid] for axis in axes)
    return np.stack([_covariances_at(trace, each)[:, :, j] for j, each in enumerate(moved)], 2)


def _covariances_at(trace: xr.Dataset, choices: list[Any]) -> Array:
    """Return the covariances that a pursuit has with its axes at each choice of levels."""
    table = to_table(trace)
    assert table.errors is not None
    projections = trace["projection"].transpose("gamma", "component", "feature").values
    scores = trace["scores"].transpose("gamma", "component", "sample").values
    used = np.flatnonzero(np.isfinite(projections[0]).all(axis=0))  # not the empty features
    errors, axes = table.errors.take(slice(None), used), np.arange(scores.shape[1])
    found = []
    for levels in choices:
        projection = projections[levels, axes].T
        cov = errors.project(projection[used])
        if "scores_cv" not in trace:  # a held-out sample's noise has not pulled the axes
            linear = {
                "projection": (("feature", "component"), np.nan_to_num(projection)),
                "scores": (("sample", "component"), np.nan_to_num(scores[levels, axes].T)),
            }
            cov = widened(cov, noise_pull(table.with_results(linear)))
        found.append(cov)
    return np.array(found)
