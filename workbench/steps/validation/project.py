"""Use a result's steps again: on new samples, or on the same ones."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.checks import quoted
from workbench.data.history.chain import Chain, steps_of
from workbench.data.history.record import SEAL, Record
from workbench.data.history.step import Edit, ErrorModel
from workbench.data.labels import free_name
from workbench.data.layout import CELLS, cell_variables, to_dataset, to_table
from workbench.data.lazy import by_blocks, is_lazy, with_numbers
from workbench.data.spectral_axis import cube_coordinates
from workbench.data.table import Table
from workbench.data.uncertainty.error_variables import PREFIX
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
        The new samples in the layout of ``result``. Nothing is refitted. If Dask holds ``new``,
        the result is lazy too: ``compute`` works it out block by block. It then has no record.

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
    fitted = to_table(result)
    chain = Chain.of(fitted, "project")
    if lost := fitted.record.origin.get("edited_after"):
        raise ValueError(
            f"The values were changed with xarray after {lost[-1]}, and the record cannot repeat "
            "that on new samples. Use workbench steps all the way."
        )
    if is_lazy(new):
        return _projected_lazily(chain, new)
    start, placed = _through(chain, new)
    return to_dataset(with_training(placed, fitted), given=start)


def _through(chain: Chain, new: xr.Dataset) -> tuple[Table, Table]:
    """Return new samples as the first step receives them, and after the last one."""
    source, given = chain.source, to_table(new)
    done = [step.call for step in steps_of(given) if not isinstance(step, Edit | ErrorModel)]
    # A result that has lost its record, as a lazy one has, still names its steps.
    named = " → ".join(given.record.origin.get("edited_after", [])).split(" → ")
    done += [e.call for e, s in chain if e.call in named and not isinstance(s, Edit | ErrorModel)]
    if done:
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
    return start, chain.apply(start, own_errors=given.errors is not None)


def _projected_lazily(chain: Chain, new: xr.Dataset) -> xr.Dataset:
    """Return what ``project`` would, with each sample's results still to be computed."""
    # The blocks need none of the fitted samples. Two still show whether their errors are shared.
    fullest = np.argsort(np.isnan(chain.source.values).sum(axis=1), kind="stable")[:2]
    chain = replace(chain, source=replace(chain.source.take(fullest), record=Record()))
    new = with_numbers(new)
    read = {"sample", *(name for entry in chain.entries for name in entry.labels)}
    labels = [name for name, variable in new.variables.items() if variable.dims == ("sample",)]
    unlabelled = new.drop_vars(set(labels) - read)
    start, placed = _through(chain, _stand_ins(chain.source, unlabelled))
    example = _unsealed(to_dataset(placed, given=start), new)
    results = [name for name in example.variables if "sample" in example[name].dims]
    results = [name for name in results if name not in {*read, *labels} or name in placed.results]
    answers = xr.Dataset({name: example.variables[name] for name in results})
    lazy = by_blocks(partial(_block, chain, answers), unlabelled, answers)
    taken = {*example.variables} - read
    kept = {free_name(n, taken) if n in taken else n: new.variables[n] for n in labels}
    made = example.drop_dims("sample").assign(lazy.data_vars).assign_coords(kept)
    return made.set_coords([name for name in results if name in example.coords])


def _unsealed(result: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Leave out the record and the errors' factors, whose form differs from block to block."""
    factors = [name for ds in (result, new) for name in ds.coords if str(name).startswith(PREFIX)]
    if "value_sd" in result and factors:  # empty checksums tell a later step that the sd is not all
        result["value_sd"].attrs["checksums"] = np.empty(0)
    elif "value_sd" in result:
        result["value_sd"].attrs.pop("checksums", None)
    return result.drop_vars([SEAL, *factors], errors="ignore")


def _stand_ins(source: Table, new: xr.Dataset) -> xr.Dataset:
    """Return a fitted sample and an empty one as if they were new, to learn the result's layout."""
    values = pd.Series(source.values[0], source.features).reindex(new.get_index("feature"))
    cells = {"value": (CELLS, np.stack([values, values * np.nan]), new["value"].attrs)}
    cells |= {"value_sd": (CELLS, np.ones((2, len(values))), {})} if "value_sd" in new else {}
    labels = new.drop_vars([name for name, v in new.variables.items() if v.ndim > 1])
    labels = labels.isel(sample=[0, -1]).assign_coords(sample=[0, 1]).compute()
    return labels.assign(cells)


def _block(chain: Chain, answers: xr.Dataset, block: xr.Dataset) -> xr.Dataset:
    """Return the variables of ``answers``, whose second sample is an empty one, for a block."""
    if np.isnan(block["value"].values).all():  # such as the masked edge of an image
        return answers.isel(sample=np.ones(block.sizes["sample"], int))
    placed = _through(chain, block)[1]
    found: dict[Any, xr.Variable] = {
        **placed.labels.variables,
        **placed.results,
        **cell_variables(placed),
    }
    # Copies, since a view would keep its whole working array until the last block is done.
    return xr.Dataset({name: found[name].astype(v.dtype) for name, v in answers.variables.items()})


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
