"""The explorer's settings in a result, so that the result opens as it was made.

They hold no sample's name or class: those stay in the labels, where a user can drop them.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.app.explorer.recipe import Recipe
from workbench.data.history.chain import Chain, lacking_labels
from workbench.data.history.record import Record
from workbench.data.layout import to_dataset, to_table

SETTINGS = "explorer"
BY_NAME = ("without_samples", "without_features", "classes")


def with_settings(view: xr.Dataset, recipe: Recipe, data: xr.Dataset) -> xr.Dataset:
    """Note in a view the recipe that made it from ``data``, which is less any exclusions."""
    settings = {
        "recipe": {name: value for name, value in asdict(recipe).items() if name not in BY_NAME},
        "earlier": len(to_table(data).record.entries) if "steps" in data.attrs else 0,
        "steps": view.attrs["steps"],
    }
    return view.assign_attrs({SETTINGS: json.dumps(settings, default=np.generic.item)})


def with_look(view: xr.Dataset, look: Mapping[str, Any]) -> xr.Dataset:
    """Add to a view's settings how its panel draws the points."""
    settings = json.loads(view.attrs[SETTINGS]) | ({"look": dict(look)} if look else {})
    return view.assign_attrs({SETTINGS: json.dumps(settings)})


def reopened(ds: xr.Dataset) -> tuple[xr.Dataset, dict[str, Any], dict[str, Any]]:
    """Return the data that a result was made from, its choices and its look; or ``ds`` alone."""
    settings = json.loads(ds.attrs.get(SETTINGS, "{}"))
    table = to_table(ds) if settings else None
    if table is None or settings["steps"] != " → ".join(e.call for e in table.record.entries):
        return ds, {}, {}  # it has been through other steps since
    chain, choices = Chain.of(table), settings["recipe"]
    source = replace(chain.source, record=Record(), labels=_source_labels(chain, table.labels))
    earlier = chain.entries[: settings["earlier"]]
    if earlier:
        source = Chain(replace(chain.source, labels=source.labels), earlier).run()
    data = to_dataset(source).drop_vars(["cluster"] * bool(choices["cluster"]), errors="ignore")
    data.attrs = {
        k: v for k, v in data.attrs.items() if k != SETTINGS and (earlier or k != "steps")
    }
    choices["qc"] = choices["qc"] and tuple(choices["qc"])
    return data, choices, settings.get("look", {})


def _source_labels(chain: Chain, labels: xr.Dataset) -> xr.Dataset:
    """Give the source the result's labels. Of samples left out midway, only their roles remain."""
    own = chain.source.labels
    if chain.keeps_samples:
        return own
    along = {n: v for n, v in labels.variables.items() if v.dims == ("sample",)}
    rows, count = chain.lineage()[0], own.sizes["sample"]
    spread = xr.Dataset({n: v.to_base_variable() for n, v in along.items() if n != "sample"})
    spread = spread.assign_coords(sample=rows).drop_duplicates("sample")
    own = own.assign_coords(spread.reindex(sample=range(count)).drop_vars("sample").variables)
    for entry in chain.entries:
        for name, kept in lacking_labels(own, entry).items():
            if len(kept) < count:
                continue  # a later step read it, of the samples that have their labels
            if name not in own.coords or kept.notnull().all():
                own = own.assign_coords({name: kept})
            else:
                own = own.assign_coords({name: own[name].variable.fillna(kept)})
    names = np.array([f"left out {row + 1}" for row in range(count)], object)
    names[rows] = labels.get_index("sample")
    return own.assign_coords(sample=names)
