"""Find the fit behind a result of ``mcr``."""

from typing import NamedTuple

from workbench.data.history.chain import Chain
from workbench.data.history.record import Entry
from workbench.data.history.step import step_of
from workbench.data.table import Table
from workbench.steps.resolution.mcr import MCR


class FittedResolution(NamedTuple):
    """The step as it was fitted, and the user's selections since."""

    step: MCR
    chain: Chain  # of that step alone; its source is what the step received
    edits: tuple[Entry, ...]

    @classmethod
    def of(cls, table: Table, asker: str) -> "FittedResolution":
        chain, edits = Chain.of(table).split()
        step = step_of(chain.entries[-1]) if chain.entries else None
        if not isinstance(step, MCR) or "scores" not in table.results:
            raise ValueError(f"{asker} needs the result of wb.mcr(ds, n_components).")
        return cls(step, chain.starting_at(len(chain.entries) - 1), edits)

    @property
    def entry(self) -> Entry:
        return self.chain.entries[0]

    def observed(self) -> Table:
        """Return the measurements of the result's samples and features."""
        return Chain(self.chain.source, self.edits).run()
