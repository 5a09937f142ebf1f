"""Declare a dataset's errors, from an array or a noise model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import name_cells, quoted
from workbench.data.history.chain import steps_of
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import ErrorModel, Estimate, Step, Transform
from workbench.data.layout import CELLS, to_table
from workbench.data.sharing import handed_over
from workbench.data.table import Table
from workbench.data.uncertainty.declaring import covariance_array, declare_errors, per_cell


def with_errors(
    ds: xr.Dataset,
    sd: Any = None,
    *,
    cov: Any = None,
    constant: Any = None,
    proportional: Any = None,
    counting: Any = None,
    detection_limit: Any = None,
    features: Any = None,
    only_zeros: bool = False,
) -> xr.Dataset:
    """Set the errors of a dataset, in place of any that it had.

    Give ``sd``, or ``cov``, or any parts of a noise model, whose variances add. Each part is one
    number, or one for each feature (a dict or Series goes by name), sample or cell.

    Parameters
    ----------
    ds
        Any dataset, also one whose errors were spoilt by xarray arithmetic.
    sd, cov
        As in :func:`dataset`.
    constant
        An sd that does not depend on the signal.
    proportional
        A relative sd: 0.05 is 5% of the value.
    counting
        Poisson noise: True if the values are counts, or else the value of one count. A cell has
        at least the variance of one count.
    detection_limit
        The limit L, as the US EPA treats it: the sd is 5L/6 at or below it, and above it L/2 is
        one more part. Without it, a cell that was read as ``<L`` gets at least 5L/6.
    features
        Set these features only; the others keep their errors.
    only_zeros
        Set only the cells whose sd is now 0, as instruments write where they have no figure.

    Returns
    -------
    xarray.Dataset
        The same values, with ``value_sd``.

    See Also
    --------
    errors_from_replicates : Estimate the errors from the data.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.with_errors(wb.dataset([[0.0, 80.0]]), constant=3, proportional=0.05)
    >>> ds["value_sd"].values
    array([[3., 5.]])
    """
    table = to_table(ds, trust_errors=False)
    parts = {
        "constant": constant,
        "proportional": proportional,
        "counting": None if counting is False else counting,
        "detection_limit": detection_limit,
    }
    ways = (sd is not None) + (cov is not None) + any(part is not None for part in parts.values())
    if ways != 1:
        raise ValueError(
            "Give one of sd, cov, or a noise model (constant, proportional, counting, "
            "detection_limit)."
        )
    if cov is not None and (features is not None or only_zeros):
        raise ValueError("A covariance covers all features: leave out features and only_zeros.")
    listed = np.atleast_1d(np.asarray(features, object))
    names = None if features is None else pd.Index(listed).unique().tolist()
    chosen = table if names is None else table.take(features=_positions(table, names))
    given = {name: _compact(chosen, part, name) for name, part in {"sd": sd, **parts}.items()}
    cov = None if cov is None else covariance_array(table, cov)
    return run(WithErrors(cov=cov, features=names, only_zeros=bool(only_zeros), **given), table)


def below_limit(table: Table) -> Array:
    """Return the flagged cells, while their values are still the L/2 that reading put there."""
    changed = any(isinstance(step, Transform | Estimate) for step in steps_of(table))
    if "below_limit" not in table.labels or changed:
        return np.zeros(table.values.shape, bool)
    return table.labels["below_limit"].transpose(*CELLS).to_numpy() == 1


def modelled_variance(values: Array, constant: Any, proportional: Any, counting: Any) -> Array:
    """Return the sum of the variances of those parts of a noise model that are not None."""
    variance = np.zeros(values.shape) if proportional is None else proportional * values
    np.square(variance, out=variance)
    if constant is not None:
        variance += constant**2
    if counting is not None:
        variance += counting * np.maximum(values, counting)
    return variance


def _positions(table: Table, names: list[Any]) -> Array:
    places = table.features.get_indexer(pd.Index(names))
    if (places < 0).any() or not names:
        absent = [name for name, place in zip(names, places, strict=True) if place < 0]
        raise ValueError(f"There is no feature {quoted(absent)} among {quoted(table.features)}.")
    return places


def _compact(table: Table, part: Any, name: str) -> float | Array | None:
    """Return a part as a number, or as the smallest array that spreads over the table."""
    if part is None:
        return None
    cells = per_cell(table, part, name)
    if (negative := cells < 0).any():
        raise ValueError(f"{name} is negative for {name_cells(table, negative)}.")
    if name != "sd" and (unknown := np.isnan(cells) & ~np.isnan(table.values)).any():
        raise ValueError(f"{name} is not a number for {name_cells(table, unknown)}.")
    cells = cells[:1] if (cells == cells[:1]).all() else cells
    cells = cells[:, :1] if (cells == cells[:, :1]).all() else cells
    return cells.item() if cells.size == 1 else cells


@dataclass(frozen=True)
class WithErrors(ErrorModel):
    call = "with_errors"
    title = "Stated errors"
    sd: Any
    cov: Any
    constant: Any
    proportional: Any
    counting: Any
    detection_limit: Any
    features: list[Any] | None
    only_zeros: bool

    def for_samples(self, rows: Array) -> Step:
        parts: dict[str, Any] = {name: part[rows] for name, part in self._by_sample().items()}
        if np.ndim(self.cov) == 4:
            parts["cov"] = parts["cov"][:, :, rows]
        return replace(self, **parts)

    def for_new_samples(self, table: Table) -> Step | None:
        needs_errors = table.errors is None and (self.only_zeros or self.features)
        return None if needs_errors or self._by_sample() else self

    def _by_sample(self) -> dict[str, Array]:
        return {
            name: part
            for name, part in vars(self).items()
            if isinstance(part, np.ndarray) and part.ndim >= 2 + (name == "cov") and len(part) > 1
        }

    def apply(self, table: Table, state: State) -> Table:
        if self.cov is not None:
            return declare_errors(table, cov=self.cov)
        columns = slice(None) if self.features is None else _positions(table, self.features)
        sd = self._modelled(table, columns) if self.sd is None else self.sd
        if not self.only_zeros and self.features is None:
            return declare_errors(table, sd=np.broadcast_to(sd, table.values.shape))
        if not self.only_zeros and table.values[:1, columns].size == len(table.features):
            kept = np.empty(table.values.shape)
        elif table.errors is None or not table.errors.independent:
            raise ValueError(
                "features and only_zeros change some errors and keep the rest, which must be known "
                "and independent. Declare the errors of all features first."
            )
        else:
            kept = table.sd.copy()
        kept[:, columns] = (
            np.where(kept[:, columns] == 0, sd, kept[:, columns]) if self.only_zeros else sd
        )
        return declare_errors(table, sd=kept)

    def _modelled(self, table: Table, columns: Any) -> Array:
        values = table.values[:, columns]
        variance = modelled_variance(values, self.constant, self.proportional, self.counting)
        if (limit := self.detection_limit) is not None:
            variance = np.where(values <= limit, (5 * limit / 6) ** 2, variance + (limit / 2) ** 2)
        elif (below := below_limit(table)[:, columns]).any():  # L/2 is uncertain by 5L/6
            variance = np.where(below, np.fmax(variance, (5 * values / 3) ** 2), variance)
        return handed_over(np.sqrt(variance, out=variance))
