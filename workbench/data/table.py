"""A dataset as the steps see it: plain arrays, with the labels alongside."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import ALL, Array, Positions
from workbench.data.history.record import Record
from workbench.data.sharing import has_gaps
from workbench.data.uncertainty.errors import Errors

Results: TypeAlias = Mapping[str, Any]  # Variables, (dims, data[, attrs]) tuples or scalars


@dataclass(frozen=True)
class Table:
    """Values (n, p) in float64, NaN where missing, and what belongs to them.

    Nothing may write to its arrays: they can be the user's own.
    """

    values: Array
    errors: Errors | None
    labels: xr.Dataset  # the coordinates, and the user's own variables and attributes
    attrs: Mapping[Hashable, Any] = field(default_factory=dict)  # of ``value``, such as units
    results: Mapping[str, xr.Variable] = field(default_factory=dict)  # of the last step
    record: Record = field(default_factory=Record)
    # While a step sees only the part that has values: the whole table, and that part's rows.
    whole: tuple[Table, Array] | None = None

    @property
    def samples(self) -> pd.Index[Any]:
        return self.labels.get_index("sample")

    @property
    def features(self) -> pd.Index[Any]:
        return self.labels.get_index("feature")

    @property
    def sd(self) -> Array:
        """Each cell's standard deviation, NaN where the cell is missing. It is read-only."""
        assert self.errors is not None
        if has_gaps(self.values):
            return np.where(np.isnan(self.values), np.nan, self.errors.sd)
        return self.errors.sd

    def label(self, name: str) -> xr.DataArray:
        """Return a per-sample label, or say which ones exist."""
        names = [key for key, label in self.labels.variables.items() if label.dims == ("sample",)]
        if name not in names:
            listed = ", ".join(f'"{key}"' for key in names)
            raise ValueError(f'There is no sample label "{name}". The labels are {listed}.')
        return self.labels[name]

    def result(self, name: str, *dims: str) -> Array:
        """Return a result of the last step, with its dimensions in the order given."""
        if extra := set(self.results[name].dims) - set(dims):
            raise ValueError(
                f"This result holds a view for each value of {min(map(str, extra))}. "
                "Fit the one that you want with wb.projection_pursuit."
            )
        return self.results[name].set_dims(dims).values

    def score_covariances(self) -> Array:
        """Return ``scores_cov``, square also after a selection of ``component`` alone."""
        covariances = self.result("scores_cov", "sample", "component", "component_")
        if "component_" not in self.results:
            return covariances
        second = pd.Index(self.results["component_"].values)
        return covariances[:, :, second.get_indexer(self.results["component"].values)]

    def with_results(self, results: Results) -> Table:
        """Return this table with more results."""
        added = {name: xr.as_variable(value) for name, value in results.items()}
        return replace(self, results={**self.results, **added})

    def take(self, samples: Positions = ALL, features: Positions = ALL) -> Table:
        """Return some samples and features, by position."""
        where = {"sample": samples, "feature": features}
        return replace(
            self,
            values=np.ascontiguousarray(self.values[samples][:, features]),
            errors=self.errors and self.errors.take(samples, features),
            labels=self.labels.isel(where),
            results={
                name: result.isel(where, missing_dims="ignore")
                for name, result in self.results.items()
            },
        )


def groups_of(labels: Iterable[xr.Variable]) -> Array:
    """Number the sets of samples that share these labels. One with no label is a set of its own."""
    frame = pd.DataFrame(dict(enumerate(label.to_index() for label in labels)))
    numbers = frame.groupby(list(frame), observed=True).ngroup().to_numpy()
    return pd.factorize(np.where(np.isnan(numbers), -1 - np.arange(len(frame)), numbers))[0]
