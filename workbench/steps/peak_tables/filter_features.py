"""Drop the features that are too often missing, or that the QCs show to be unreliable."""

import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import quoted, warn
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Select
from workbench.data.layout import to_table
from workbench.data.table import Results, Table
from workbench.kernels.drift import relative_sd
from workbench.steps.peak_tables.qc import UsesQCs, checked_qc
from workbench.steps.preprocessing.log import ZEROS_AS_MISSING

USUAL_RSD = 0.3


def filter_features(
    ds: xr.Dataset, *, missing: float = 0.2, qc: Any = None, rsd: float | None = None
) -> xr.Dataset:
    """Drop the features that are too often missing, or that vary too much in the pooled QCs.

    Parameters
    ----------
    ds
        A peak table, before any logarithm or centring.
    missing
        The largest share of the samples in which a feature may be missing.
    qc
        A label and the value that marks the QCs, such as ``("Class", "QC")``. The label alone will
        do if it is true for the QCs, or calls them "QC".
    rsd
        The largest relative standard deviation in the QCs: 0.3, or 30%, by default.

    Returns
    -------
    xarray.Dataset
        The features that pass, with their errors, their ``missing_share`` and their ``qc_rsd``.

    See Also
    --------
    correct_drift, impute, errors_from_replicates

    Examples
    --------
    >>> import workbench as wb
    >>> peaks = [[10, 5], [11, 1], [9, 9], [30, 4]]
    >>> ds = wb.dataset(peaks, features=["steady", "erratic"], kind=["QC", "QC", "QC", "ill"])
    >>> wb.filter_features(ds, qc=("kind", "QC"))["feature"].values.tolist()
    ['steady']
    """
    if qc is None and rsd is not None:
        raise ValueError(
            'rsd is measured in the QCs. Say which they are, as in qc=("Class", "QC").'
        )
    for name, share in (("missing", missing), ("rsd", USUAL_RSD if rsd is None else rsd)):
        if not isinstance(share, numbers.Real) or not 0 <= float(share) <= 1:
            raise ValueError(f"{name} is a share from 0 to 1, such as 0.2 for 20%, not {share!r}.")
    table = to_table(ds)
    marked = None if qc is None else checked_qc(table, qc)
    step = FilterFeatures(missing=float(missing), qc=marked, rsd=rsd and float(rsd))
    gaps, scatter = step.figures(table)
    passes = step.passes(gaps, scatter)
    if marked and (zeros := table.values == 0).any():
        without = replace(table, values=np.where(zeros, np.nan, table.values))
        if (lost := step.passes(*step.figures(without)) & ~passes).any():
            warn(f"Zeros in the QCs make {quoted(table.features[lost])} fail. {ZEROS_AS_MISSING}")
    if not len(kept := np.flatnonzero(passes)):
        best = "" if scatter is None else f", and the lowest RSD is {np.fmin.reduce(scatter):.0%}"
        raise ValueError(f"No feature passes: the fullest is {gaps.min():.0%} missing{best}.")
    return run(replace(step, feature={"kept": kept, "of": len(gaps)}), table)


@dataclass(frozen=True)
class FilterFeatures(UsesQCs, Select):
    """In a fold the table keeps its shape, and a feature that fails there becomes missing."""

    call = "filter_features"
    missing: float = 0.2
    qc: Any = None
    rsd: float | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {"missing": self.missing, "qc": self.qc, "rsd": self.rsd, "feature": self.feature}

    def labels_read(self, table: Table) -> list[str]:
        return self.qc[:1] if self.qc else []

    def figures(self, table: Table) -> tuple[Array, Array | None]:
        """Return each feature's share of missing cells, and its RSD in the QCs."""
        missing = np.isnan(table.values)
        gaps = missing[~missing.all(axis=1) | missing.all()].mean(axis=0)
        return gaps, relative_sd(table.values[self.is_qc(table.labels)]) if self.qc else None

    def passes(self, gaps: Array, scatter: Array | None) -> Array:
        steady = scatter is None or scatter <= (USUAL_RSD if self.rsd is None else self.rsd)
        return (gaps <= self.missing + 1e-12) & steady

    def fit(self, table: Table) -> State:
        passes = self.passes(*self.figures(table))
        return {"passes": passes[self.feature["kept"]], "features_dropped": int((~passes).sum())}

    def refit(self, table: Table, state: State) -> State:
        return state

    def apply(self, table: Table, state: State) -> Table:
        table = table.take(features=self.feature["kept"])
        return replace(table, values=np.where(state["passes"], table.values, np.nan))

    def describe(self, table: Table, state: State) -> Results:
        gaps, scatter = self.figures(table)
        results = {
            "features_dropped": state["features_dropped"],
            "missing_share": ("feature", gaps),
        }
        return results if scatter is None else results | {"qc_rsd": ("feature", scatter)}
