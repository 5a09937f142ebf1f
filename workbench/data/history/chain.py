"""The one reader of a record: it applies the steps to new samples, refits and cross-validates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.record import Entry, Variables
from workbench.data.history.runner import advance
from workbench.data.history.step import (
    Addition,
    Diagnostic,
    Edit,
    ErrorModel,
    Estimate,
    Select,
    Step,
    step_of,
)
from workbench.data.layout import to_table
from workbench.data.repeats import repeat
from workbench.data.table import Table, groups_of
from workbench.data.uncertainty.errors import Errors

Result = TypeVar("Result")


class Fold(NamedTuple):
    """A chain's result for the samples that it was fitted to and for the others."""

    fitted: Table
    held_out: Table
    fitted_rows: Array  # positions in the result of the whole chain
    held_out_rows: Array
    held_out_input: Table  # what the last step received


class Lineage(NamedTuple):
    """What the record says of the source's rows."""

    origins: Array  # a row for each sample of the result
    replicates: list[tuple[Array, Array, bool]]  # rows, rows that they belong with, and if averaged
    references: Array  # such as QCs


@dataclass(frozen=True)
class Chain:
    """A table, and the recorded steps that it goes through."""

    source: Table
    entries: tuple[Entry, ...]

    @classmethod
    def of(cls, table: Table, asker: str | None = None) -> Chain:
        """Return the chain that made a table. With an ``asker``, raw data is refused."""
        record = table.record
        if not record.entries:
            if asker and "scores" in table.results:
                raise ValueError(
                    f"{asker} needs the record of steps, which this result has lost: it was "
                    "edited, cut down, or projected lazily. Fit it again, or project samples that "
                    "you have loaded with .compute()."
                )
            if asker:
                raise ValueError(
                    f"{asker} needs the result of a step such as wb.pca, not raw data."
                )
            return cls(table, ())
        if record.refitted_source is not None:
            return cls(record.refitted_source, record.entries)
        source = replace(to_table(record.source()), record=replace(record, entries=()))
        chain = cls(source, record.entries)
        if not chain.keeps_samples:
            return chain
        alike = table.features.equals(source.features)
        labels = table.labels if alike else table.labels.drop_dims("feature")
        unnamed = source.labels.drop_vars("sample")
        labels = labels.assign_coords(unnamed.coords).assign(unnamed.data_vars)
        return cls(replace(source, labels=labels), record.entries)

    def __iter__(self) -> Iterator[tuple[Entry, Step]]:
        return ((entry, step_of(entry)) for entry in self.entries)

    @property
    def keeps_samples(self) -> bool:
        """Whether the result has the source's samples, in their order."""
        return np.array_equal(self.lineage()[0], np.arange(len(self.source.values)))

    def last(self, kind: Any) -> int:
        """Return the position of the last step of a kind, or −1."""
        return max((at for at, (_, s) in enumerate(self) if isinstance(s, kind)), default=-1)

    def without(self, kind: Any) -> Chain:
        """Return the chain with no steps of a kind."""
        return Chain(self.source, tuple(e for e, step in self if not isinstance(step, kind)))

    def starting_at(self, at: int) -> Chain:
        """Return the later steps, with what the earlier ones give as their source."""
        return Chain(Chain(self.source, self.entries[:at]).run(), self.entries[at:])

    def split(self, later: Any = Addition | Edit) -> tuple[Chain, tuple[Entry, ...]]:
        """Return the chain up to its last fitted step, and the ``later`` kinds of step after it."""
        chain = self.without(Diagnostic)
        end = max(
            (at + 1 for at, (_, s) in enumerate(chain) if not isinstance(s, later)), default=0
        )
        return Chain(self.source, chain.entries[:end]), chain.entries[end:]

    def run(self) -> Table:
        """Take the source through the steps as they were fitted."""
        table = self.source
        for entry, step in self:
            table = advance(step, _labelled(table, entry), entry)
        return table

    def refit(self, *, warm: bool = False) -> Table:
        """Fit each step to the source: afresh, or from its fitted state and with its choices."""
        table = self.source
        if not table.record.entries:  # a step that reads its chain must not find the whole data
            table = replace(table, record=replace(table.record, refitted_source=table))
        for entry, step in self:
            fitted = entry if warm or entry.borrowed else None
            table = advance(step, _labelled(table, entry), fitted, refit=not entry.borrowed)
        return table

    def as_source(self, new: Table) -> Table:
        """Return other raw samples. If they have no errors, they get any that the source shares."""
        errors = self.source.errors
        if new.errors is None and errors is not None and errors.shared:
            new = replace(new, errors=Errors(new.values.shape, errors.root))
        return replace(new, results={})

    def apply(self, table: Table, *, own_errors: bool) -> Table:
        """Take other samples, from :meth:`as_source`, through the fitted steps."""
        known, as_measured = self.source.errors is not None, True  # of the fitted samples, so far
        for entry, fitted in self:
            step = fitted.for_new_samples(table)
            if isinstance(fitted, ErrorModel):
                # Their own errors stand in for a first declaration, or one that is not theirs.
                if own_errors and as_measured and not (known and step):
                    step = None
                elif step is None:
                    table = replace(table, errors=None)
                known = True
            if step is None:
                continue
            if isinstance(step, Estimate) and known and table.errors is None:
                raise ValueError(
                    f"{step.call} weighed the training cells by their uncertainties, and the new "
                    "samples have none. Give them with wb.read(..., sd=...) or wb.with_errors."
                )
            as_measured &= isinstance(step, ErrorModel | Edit)
            borrowed = replace(entry, options=step.options, labels={}, warnings=[], borrowed=True)
            table = advance(step, table, borrowed)
        return table

    def lineage(self) -> Lineage:
        """Trace the samples of the result back to the source."""
        origins, links = np.arange(len(self.source.values)), []
        references = [origins[:0]]
        for entry, step in self:
            if (marked := step.references(entry.labels)) is not None:
                references.append(origins[marked])
            if isinstance(step, Select) and step.sample:
                origins = origins[step.sample["kept"]]
            elif isinstance(step, ErrorModel) and entry.labels:
                groups = groups_of(entry.labels.values())
                firsts = origins[np.unique(groups, return_index=True)[1]]
                links.append((origins, firsts[groups], step.averages))
                origins = firsts if step.averages else origins
        return Lineage(origins, links, np.concatenate(references))

    def of_samples(self, rows: Array) -> tuple[Chain, Array]:
        """Return the chain for some source rows, and their positions in the whole one's result."""
        source, entries = self.source.take(rows), []
        for entry, step in self:
            labels = {name: label[rows] for name, label in entry.labels.items()}
            entries.append(replace(entry, options=step.for_samples(rows).options, labels=labels))
            if isinstance(step, Select) and step.sample:
                copies = np.bincount(rows, minlength=step.sample["of"])[step.sample["kept"]]
                rows = np.repeat(np.arange(len(copies)), copies)
            elif isinstance(step, ErrorModel) and step.averages:
                rows = pd.unique(groups_of(entry.labels.values())[rows])
        return Chain(source, tuple(entries)), rows

    def fitted_as(self, other: Table) -> Chain:
        """Return the chain with the states that it found when it was refitted to give ``other``."""
        fits = other.record.entries[len(other.record.entries) - len(self.entries) :]
        pairs = zip(self.entries, fits, strict=True)
        entries = (replace(e, state=fit.state, used_features=fit.used_features) for e, fit in pairs)
        return Chain(self.source, tuple(entries))

    def cross_validate(
        self,
        folds: list[Array],
        task: Callable[[Fold, np.random.Generator], Result],
        *,
        warm: bool = False,
        seed: int = 0,
    ) -> list[Result]:
        """Refit every step without each fold of source rows, and return ``task`` of each."""
        return repeat(partial(self._fold, task, warm), folds, seed=seed, label="Cross-validating")

    def _fold(
        self, task: Callable[..., Result], warm: bool, rows: Array, rng: np.random.Generator
    ) -> Result:
        kept, kept_rows = self.of_samples(np.setdiff1d(np.arange(len(self.source.values)), rows))
        left_out, left_out_rows = self.of_samples(rows)
        try:
            fitted = kept.refit(warm=warm)
            last = left_out.fitted_as(fitted).starting_at(max(len(self.entries) - 1, 0))
            held_out = last.run()
        except ValueError as error:
            raise ValueError(
                f"With {len(rows):,} of {len(self.source.values):,} samples left out: {error}"
            ) from None
        return task(Fold(fitted, held_out, kept_rows, left_out_rows, last.source), rng)


def lacking_labels(labels: xr.Dataset, entry: Entry) -> Variables:
    """Return the labels that a step read, unless the table's own make the same groups."""
    own = labels.variables
    return {
        name: label
        for name, label in entry.labels.items()
        if name != "sample"
        and not (name in own and label.equals(step_of(entry).kept_label(name, own[name])))
    }


def _labelled(table: Table, entry: Entry) -> Table:
    lacking = lacking_labels(table.labels, entry)
    return replace(table, labels=table.labels.assign_coords(lacking)) if lacking else table


def steps_of(table: Table) -> list[Step]:
    """Return the steps on a table's record."""
    return [step_of(entry) for entry in table.record.entries]
