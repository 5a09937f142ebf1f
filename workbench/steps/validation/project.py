"""Use a result's steps again: on new samples, or on the same ones."""

from dataclasses import replace

import numpy as np
import xarray as xr

from workbench.data.checks import quoted
from workbench.data.history.chain import Chain, steps_of
from workbench.data.history.record import Record
from workbench.data.history.step import Edit, ErrorModel
from workbench.data.layout import to_dataset, to_table
from workbench.data.spectral_axis import cube_coordinates
from workbench.steps.validation.distances import with_training


def project(result: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Take new samples through the fitted steps of a result, with the training means and scales.

    Parameters
    ----------
    result
        The result of any chain of steps, also after ``save`` and ``load``.
    new
        Raw samples, as the training samples were before the first step. Features are matched by
        name. If they have no errors, they take the training set's error model where it has one
        that holds for all samples. Steps that changed the training errors change theirs too.

    Returns
    -------
    xarray.Dataset
        The new samples in the layout of ``result``. Nothing is refitted.

    See Also
    --------
    cross_validate : Treat each fitted sample as a new one.
    distances : Whether the new samples are like the fitted ones.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.examples.load("wine")
    >>> model = wb.pca(wb.scale(wine.isel(sample=slice(0, None, 2))))
    >>> wb.project(model, wine.isel(sample=slice(1, None, 2)))["scores"].shape
    (89, 2)
    """
    fitted, given = to_table(result), to_table(new)
    chain = Chain.of(fitted, "project")
    source = chain.source
    if lost := fitted.record.origin.get("edited_after"):
        raise ValueError(
            f"The values were changed with xarray after {lost[-1]}, and the record cannot repeat "
            "that on new samples. Use workbench steps all the way."
        )
    if done := [step.call for step in steps_of(given) if not isinstance(step, Edit | ErrorModel)]:
        raise ValueError(
            f"The new samples have been through {quoted(done)} already. "
            "project does every step itself: give it the raw samples."
        )
    places = given.features.get_indexer(source.features)
    if (places < 0).any():
        raise ValueError(
            f"The new samples lack features of the fit: {quoted(source.features[places < 0])}."
        )
    exposed = {key: note for key, note in given.record.origin.items() if key == "exposed"}
    start = chain.as_source(replace(given.take(features=places), record=Record(exposed)))
    for axis in cube_coordinates(source):
        if not np.array_equal(start.labels.get(axis, []), source.labels[axis]):
            raise ValueError(f'The new samples must have the same "{axis}" axis as the fit.')
    placed = chain.apply(start, own_errors=given.errors is not None)
    return to_dataset(with_training(placed, fitted), given=start)


def replay(result: xr.Dataset) -> xr.Dataset:
    """Compute a result again from its record: the same source, selections, steps and seeds.

    Parameters
    ----------
    result
        The result of any chain of steps, also after ``save`` and ``load``.

    Returns
    -------
    xarray.Dataset
        The result with every step fitted afresh. A later release may give other numbers.

    See Also
    --------
    report : Prints the steps as a script.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")))
    >>> wb.replay(view)["scores"].equals(view["scores"])
    True
    """
    final = to_table(result)
    return to_dataset(replace(Chain.of(final, "replay").refit(), labels=final.labels))
