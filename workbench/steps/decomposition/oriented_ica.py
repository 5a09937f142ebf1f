"""ICA steered towards known groups, with the permutation test that it needs."""

import numbers
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from workbench.data.checks import one_of, whole_number, within_rank
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.data.table import Results, Table
from workbench.kernels.ica import oriented
from workbench.steps.decomposition.ica import ICA, METHODS, check_rank, check_size, checked_seed
from workbench.steps.validation.specimens import class_codes, specimen_labels, specimens_of


def oriented_ica(
    ds: xr.Dataset,
    n_components: int,
    groups: str,
    *,
    permutations: int = 199,
    together: str | None = None,
    weight: float = 1.0,
    method: str = "jade",
    seed: int = 0,
) -> xr.Dataset:
    """Find the source signals that tell known groups apart, and test whether they really do.

    A block of group memberships is unmixed beside the signals; the proportions then come from the
    signals alone. This separates any labels, even on noise, so read ``p_value`` before the picture.

    Parameters
    ----------
    ds
        Raw data or the result of any step.
    n_components
        The number of sources.
    groups
        The name of the label that holds each sample's group.
    permutations
        How often to shuffle the groups and refit. The least p-value is 1/(1 + permutations).
    together
        A label whose equal values are shuffled as one, as replicates of a specimen must be. By
        default the one given to ``errors_from_replicates``, or else samples that had one name.
    weight
        The norm of the centred group block, as a multiple of that of the centred signals.
    method, seed
        As for ``ica``; the seed also fixes the shuffles.

    Returns
    -------
    xarray.Dataset
        What ``ica`` returns, with proportions measured from the mean sample; and ``wilks_lambda``,
        its ``wilks_f``, the ``null_wilks_lambda`` of each shuffle, and ``p_value``.

    See Also
    --------
    ica, cross_validate, compare_classifiers

    Examples
    --------
    >>> import workbench as wb
    >>> coffee = wb.examples.load("coffee")
    >>> float(wb.oriented_ica(coffee, 2, "origin", permutations=19)["p_value"])
    0.05
    """
    if not isinstance(weight, numbers.Real) or not 0 <= float(weight) <= 1e6:
        raise ValueError(f"weight must be a number from 0 to 1e6, not {weight!r}.")
    step = OrientedICA(
        whole_number("n_components", n_components),
        one_of("method", method, METHODS),
        checked_seed(seed),
        groups,
        whole_number("permutations", permutations, most=MOST_REPEATS),
        float(weight),
        together,
    )
    return run(step, ds)


@dataclass(frozen=True)
class OrientedICA(ICA):
    call = "oriented_ica"
    title = "Oriented ICA"
    prefix = "OIC"
    groups: str
    permutations: int
    weight: float
    together: str | None = None

    @property
    def classes(self) -> str:
        return self.groups

    def labels_read(self, table: Table) -> list[str]:
        return [self.groups, *specimen_labels(table, self.together)]

    def fit(self, table: Table) -> State:
        count = self.n_components
        check_size(table, count, self.method)
        members = oriented.memberships(class_codes(table, self.groups)[0])
        block = oriented.signal_block(table.values)
        check_rank(table, 1, len(block.singular))
        # With more components than this, Wilks' Λ is 0 whatever the groups.
        freedom = len(members) - members.shape[1]
        within_rank("n_components", count, min(len(block.singular), freedom))
        found = oriented.oriented_sources(
            block, members, self.weight, count, method=self.method, seed=self.seed
        )
        return {
            "projection": found.projection,
            "loadings": found.sources,
            "offset": block.mean,
            "explained": found.explained,
            "converged": self.reported(found.converged),
        }

    def describe(self, table: Table, state: State) -> Results:
        codes, names = class_codes(table, self.groups)
        members = oriented.memberships(codes)
        # A specimen that was measured in several groups is a unit in each.
        keys = specimens_of(table, self.together, codes) * len(names) + codes
        keys, units = np.unique(keys, return_inverse=True)
        # The shuffles need no axes, which would only be copied to every worker.
        block = oriented.signal_block(table.values)._replace(axes=np.empty((0, 0)))
        wilks = oriented.refitted_wilks(block, members, self.weight, self.n_components)
        task = partial(self._shuffled_wilks, block, keys % len(names), units)
        null = np.array(repeat(task, range(self.permutations), seed=self.seed, label="Shuffling"))
        p_value = (1 + np.sum(null <= wilks * (1 + 1e-9) + 1e-14)) / (1 + self.permutations)
        ratio = oriented.rao_f(wilks, len(members), self.n_components, members.shape[1])
        among = f" among {len(keys):,} specimens" if len(keys) < len(codes) else ""
        wording = {
            "long_name": f'{self.permutations} permutations of "{self.groups}"{among}',
            "comment": "Oriented ICA separates any labels; only a small p shows a real difference.",
        }
        return {
            **super().describe(table, state),
            "wilks_lambda": ((), wilks, {"long_name": "Wilks' Λ"}),
            "wilks_f": ((), ratio, {"long_name": "Rao's F", "comment": "F tables do not apply."}),
            "null_wilks_lambda": ("permutation", null, {"long_name": "Wilks' Λ, groups shuffled"}),
            "p_value": ((), p_value, wording),
        }

    def _shuffled_wilks(
        self,
        block: oriented.SignalBlock,
        codes: np.ndarray,
        units: np.ndarray,
        _: int,
        rng: np.random.Generator,
    ) -> float:
        """Deal the units' ``codes`` out afresh; each sample follows its unit."""
        members = oriented.memberships(rng.permutation(codes)[units])
        return oriented.refitted_wilks(block, members, self.weight, self.n_components)
