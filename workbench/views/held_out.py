"""A view with each sample where it fell while the steps were fitted without it."""

from collections.abc import Mapping

import xarray as xr

from workbench.data.history.record import is_recorded
from workbench.data.layout import record_of
from workbench.steps.validation.cross_validate import CrossValidate, cross_validate


def is_held_out(view: xr.Dataset) -> bool:
    """Whether the scores on show come from fits that had not seen their samples."""
    if "scores_cv" in view:
        return True
    entries = record_of(view).entries if is_recorded(view) else ()
    return any(entry.call == CrossValidate.call for entry in entries[-1:])


def held_out_view(view: xr.Dataset) -> xr.Dataset:
    """Move the samples to their held-out positions. They keep their labels and their clusters."""
    if is_held_out(view):
        return view
    if not is_recorded(view):
        raise ValueError(
            "These scores have no record of their steps, so they cannot be fitted again."
        )
    return moved_to(view, cross_validate(view))


def moved_to(view: xr.Dataset, held: xr.Dataset) -> xr.Dataset:
    """Give a view the held-out scores of ``held``, and their errors if it shows errors."""
    moved = {name: held[name].variable for name in ("scores", "scores_cov") if name in view}
    return view.assign(moved | {"scores_cv": moved["scores"]})


def held_out_views(views: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Do the same for several views, and name the one that fails."""
    moved = {}
    for name, view in views.items():
        try:
            moved[name] = held_out_view(view)
        except ValueError as error:
            raise ValueError(f'"{name}": {error}') from error
    return moved
