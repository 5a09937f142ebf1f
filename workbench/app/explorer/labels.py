"""What a dataset's labels can serve as."""

from dataclasses import dataclass
from typing import Any

import xarray as xr

from workbench.io.table import vocabulary
from workbench.steps.peak_tables.qc import FEWEST_QCS, qc_values

MOST_CLASSES = 30


@dataclass(frozen=True)
class Labels:
    """The labels for each use, the likeliest first."""

    names: list[str]
    shared: list[str]  # by several samples, as replicates and batches are
    classes: list[str]
    amounts: list[str]
    orders: list[str]
    qcs: list[tuple[str, Any]]

    @classmethod
    def of(cls, ds: xr.Dataset) -> "Labels":
        names = [str(n) for n in ds.coords if ds[n].dims == ("sample",) and n != "sample"]
        groups = {name: ds[name].to_index().nunique() for name in names}
        kinds = {name: ds[name].dtype.kind for name in names}
        shared = [name for name in names if groups[name] < ds[name].count()]
        shared.sort(key=lambda name: -groups[name])
        classes = [name for name in shared if 1 < groups[name] <= MOST_CLASSES]
        amounts = [name for name in names if kinds[name] in "fiu" and groups[name] > 2]
        marks = [n for n in classes if kinds[n] in "OUT" or "qc" in vocabulary.plain(n).lower()]
        return cls(
            names,
            shared,
            sorted(classes, key=lambda name: kinds[name] == "f"),
            sorted(amounts, key=lambda name: kinds[name] != "f"),
            [name for name in names if kinds[name] in "fiuM" and groups[name] > MOST_CLASSES / 3],
            [
                (name, value)
                for name in reversed(marks)
                for value in qc_values(ds[name])
                if (ds[name] == value).sum() >= FEWEST_QCS
            ],
        )

    def targets(self, option: str | None, own: list[str]) -> list[str]:
        """Return what a model's option may predict, given the labels that the user has made."""
        return self.amounts if option == "y" else [*own, *self.classes] if option else []
