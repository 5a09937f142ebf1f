"""Rank the features by how well they set groups of samples apart."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import quoted, whole_number
from workbench.data.history.chain import Chain
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Diagnostic, ErrorModel, Mask, Select, Step, Transform
from workbench.data.layout import to_table
from workbench.data.table import Results, Table
from workbench.kernels.clusters.effects import Ranking, rank
from workbench.steps.preprocessing.log import Log
from workbench.steps.preprocessing.scale import Center, Scaling
from workbench.steps.validation.specimens import class_codes, specimen_labels, specimens_of

MOST_GROUPS = 50
RANKING = ("effect", "rank", "highest_in", "fold_change", "selected", "cluster_p_value")
SIDES = np.array(["selected", "others"])


def rank_features(ds: xr.Dataset, by: Any, *, seed: int = 0) -> xr.Dataset:
    """Rank the features by how well they set groups of samples apart.

    Only the order of each feature's values counts, so skew and outliers do no harm. The values are
    those before any last centring, scaling, logarithm or MLPCA. Replicates count once. There are
    no p-values: for groups that were found in the same data they would be far too small.

    Parameters
    ----------
    ds
        Any dataset. It may have missing cells.
    by
        A label, such as ``"cluster"`` or a known class; samples that lack it are left out. Or the
        names of some samples, or a mask of them, to compare with all the others.
    seed
        Fixes the resampling.

    Returns
    -------
    xarray.Dataset
        The input, with these along ``feature``. ``effect`` is the size of Cliff's delta, averaged
        over the pairs of groups: 0 where they are alike, and 1 where their values do not overlap.
        Missing cells lower it, unless they mark a group. ``rank`` is 1 for the largest effect.
        ``stability`` is the share of bootstrap resamples with the feature in the top ten (the top
        quarter, of under 40). ``highest_in`` names the group with the highest values, and
        ``fold_change`` is its median over that of the other samples. The stability and p-value of
        clusters become ``cluster_stability`` and ``cluster_p_value``.

    See Also
    --------
    cluster, plot.feature_ranking, plot.feature_boxes

    References
    ----------
    N. Cliff, *Psychol. Bull.* 114 (1993) 494–509.

    Examples
    --------
    >>> import workbench as wb
    >>> ranked = wb.rank_features(wb.examples.load("wine"), "cultivar")
    >>> ranked["rank"].to_series().idxmin()
    'flavanoids'
    """
    table = to_table(ds)
    by = by if isinstance(by, str) else _mask_of(table, by)
    return run(RankFeatures(by, whole_number("seed", seed, least=0)), table)


def _mask_of(table: Table, samples: Any) -> Array:
    """The record may hold no sample's name, so a list of them becomes a mask."""
    if isinstance(samples, xr.DataArray) and samples.dtype == bool and "sample" in samples.indexes:
        samples = samples["sample"].values[samples.values]
    given = np.ravel(list(samples) if isinstance(samples, set) else samples)
    if given.dtype != bool:
        if (unknown := table.samples.get_indexer(given) < 0).any():
            raise ValueError(
                f"There is no sample {quoted(pd.unique(given[unknown]))}. by takes the name of a "
                "label, the names of some samples, or True or False for each sample."
            )
        return table.samples.isin(given)
    if len(given) != len(table.values):
        raise ValueError(f"The mask has {len(given):,} values for {len(table.values):,} samples.")
    return given


def as_measured(table: Table) -> Table:
    """Return the values as a chemist knows them: normalised, not scaled, logged or estimated."""
    chain, end = Chain.of(table), 0
    for at, (_, step) in enumerate(chain, 1):
        reshapes = isinstance(step, Transform) and not isinstance(step, Center | Scaling | Log)
        if reshapes or (isinstance(step, ErrorModel) and step.averages):
            end = at
    kept = (e for at, (e, step) in enumerate(chain) if at < end or isinstance(step, Select | Mask))
    found = Chain(chain.source, tuple(kept)).run()
    return replace(table, values=found.values, errors=found.errors, attrs=found.attrs)


@dataclass(frozen=True)
class Contrasts:
    """A table made ready to compare many groups of its samples, as a panel's lasso does."""

    values: Array  # as measured
    specimens: Array

    @classmethod
    def of(cls, ds: xr.Dataset) -> "Contrasts":
        table = to_table(ds)
        return cls(as_measured(table).values, specimens_of(table))

    def selected(self, rows: Array, shown: Array | None = None) -> Ranking:
        """Compare the samples at some positions (group 0) with the others that are ``shown``.

        This leaves out the resampling, so ``stability`` is NaN.
        """
        codes = np.ones(len(self.values), int) if shown is None else np.where(shown, 1, -1)
        codes[rows] = 0
        return self.ranked(codes, resample=False)

    def ranked(self, codes: Array, *, seed: int = 0, resample: bool = True) -> Ranking:
        """Compare the groups 0 to k − 1. Samples with the code −1 are left out."""
        used = (codes >= 0) & ~np.isnan(self.values).all(axis=1)
        present, codes = np.unique(codes[used], return_inverse=True)
        if len(present) < 2:
            raise ValueError("Select some of the samples, but not all: two groups are needed.")
        values, units = self.values[used], self.specimens[used] * len(present) + codes
        if not pd.Index(units).is_unique:
            means = pd.DataFrame(values).groupby(units).mean()
            values, codes = means.to_numpy(), means.index.to_numpy() % len(present)
        found = rank(values, codes, np.random.default_rng(seed), resample=resample)
        return found._replace(highest=present[found.highest])


@dataclass(frozen=True)
class RankFeatures(Diagnostic):
    call = "rank_features"
    title = "Ranking of features"
    by: Any
    seed: int

    def labels_read(self, table: Table) -> list[str]:
        return [self.by] * isinstance(self.by, str) + specimen_labels(table, None)

    def for_samples(self, rows: Array) -> Step:
        return self if isinstance(self.by, str) else replace(self, by=self.by[rows])

    def apply(self, table: Table, state: State) -> Table:
        results = dict(table.results)
        if "verdict" in results and "cluster_stability" not in results:
            results |= {f"cluster_{name}": results.pop(name) for name in ("stability", "p_value")}
        results.pop("selected", None)
        return replace(table, results=results)

    def describe(self, table: Table, state: State) -> Results:
        codes, names = self._groups(table)
        contrasts = Contrasts(as_measured(table).values, specimens_of(table, None, codes))
        found = contrasts.ranked(codes, seed=self.seed)
        label = self.by if isinstance(self.by, str) else "selected"
        return {
            "effect": ("feature", found.effect, {"long_name": "Cliff's delta", "by": label}),
            "stability": (
                "feature",
                found.stability,
                {"long_name": "share of resamples at the top"},
            ),
            "rank": ("feature", found.rank),
            "highest_in": ("feature", names[found.highest], {"label": label}),
            "fold_change": ("feature", found.fold_change),
        } | ({} if isinstance(self.by, str) else {"selected": ("sample", SIDES[codes])})

    def _groups(self, table: Table) -> tuple[Array, Array]:
        if not isinstance(self.by, str):
            return 1 - self.by.astype(int), SIDES
        label = table.label(self.by).to_series()
        known, codes = (label.notna() & (label != "")).to_numpy(), np.full(len(label), -1)
        if not known.any():
            raise ValueError(f'"{self.by}" is missing for every sample.')
        labels = replace(table, labels=table.labels.isel(sample=known))
        codes[known], names = class_codes(labels, self.by)
        if len(names) > MOST_GROUPS:
            raise ValueError(
                f'"{self.by}" has {len(names):,} different values, and at most {MOST_GROUPS} '
                "groups can be compared. Put its values in classes first."
            )
        return codes, names
