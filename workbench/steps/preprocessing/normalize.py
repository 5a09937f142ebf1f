"""Remove each sample's overall size."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import name_samples, one_of
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.sharing import has_gaps
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Diagonal, Jacobian, RankOne

# An area below this share of the sum of absolute values is what is left of a cancellation.
SMALLEST_AREA = 1e-6


def normalize(ds: xr.Dataset, norm: str = "length") -> xr.Dataset:
    """Divide each sample by its size, so that only its profile counts.

    Parameters
    ----------
    ds
        Raw data or the result of any step. Only ``"pqn"`` takes missing cells, which stay missing.
    norm
        ``"length"`` gives unit Euclidean length and ``"area"`` a sum of 1. ``"pqn"``
        (probabilistic quotient) divides by the median quotient to a reference: the median of the
        samples at equal area, over its positive features. A median has no useful derivative, so
        that Jacobian is approximate: it is that of a mean of the central quotients.

    Returns
    -------
    xarray.Dataset
        The errors are now correlated within each sample, and have lost one rank.

    See Also
    --------
    snv, msc, clr

    References
    ----------
    F. Dieterle, A. Ross, G. Schlotterbeck and H. Senn, *Anal. Chem.* 78 (2006) 4281–4290 (PQN).

    Examples
    --------
    >>> import workbench as wb
    >>> wb.normalize(wb.dataset([[3.0, 4.0], [30.0, 40.0]]))["value"].values
    array([[0.6, 0.8],
           [0.6, 0.8]])
    """
    return run(Normalize(one_of("norm", norm, ("length", "area", "pqn"))), ds)


@dataclass(frozen=True)
class Normalize(Transform):
    call = "normalize"
    title = "Normalisation"
    choices = (
        Choice("normalisation", "length", "Unit length", {"norm": "length"}, 0),
        Choice("normalisation", "area", "Unit area", {"norm": "area"}, 1),
        Choice("normalisation", "pqn", "Quotient (PQN)", {"norm": "pqn"}, 2),
    )
    norm: str

    @property
    def takes_missing(self) -> bool:  # type: ignore[override]
        return self.norm == "pqn"

    def fit(self, table: Table) -> State:
        if self.norm != "pqn":
            return {}
        area = _area(table)
        reference = np.nanmedian(table.values / area, axis=0) * np.median(area)
        if not (reference > 0).any():
            raise ValueError('norm="pqn" needs features whose median is positive; there are none.')
        return {"reference": reference}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        values = table.values
        if self.norm == "length":
            size = np.linalg.norm(values, axis=1, keepdims=True)
            _refuse(table, size == 0, "length")
            gradient = values / size
        elif self.norm == "area":
            size, gradient = _area(table), np.ones_like(values[:1])
        else:
            size, gradient = _median_quotient(table, state["reference"])
        profiles = values / size
        rescaling = RankOne.rescaling(_without_gaps(profiles), size, gradient)
        return profiles, [rescaling, Diagonal(1 / size)]


def _without_gaps(values: Array) -> Array:
    return np.nan_to_num(values) if has_gaps(values) else values


def _area(table: Table) -> Array:
    """Return each sample's sum (n, 1). Missing cells count for their usual share of it."""
    values = _without_gaps(table.values)
    area = values.sum(axis=1, keepdims=True)
    _refuse(
        table, np.abs(area) <= SMALLEST_AREA * np.abs(values).sum(axis=1, keepdims=True), "area"
    )
    if values is table.values:
        return area
    usual = np.nanmean(np.abs(table.values), axis=0)
    return area * usual.sum() / (~np.isnan(table.values) @ usual)[:, None]


def _median_quotient(table: Table, reference: Array) -> tuple[Array, Array]:
    """Return each sample's median quotient (n, 1) and its smoothed gradient (n, p)."""
    usable = reference > 0
    quotients = table.values[:, usable] / reference[usable]
    seen = ~np.isnan(quotients)
    _refuse(table, seen.sum(axis=1, keepdims=True) == 0, "median quotient")
    median = (np.median if seen.all() else np.nanmedian)(quotients, axis=1, keepdims=True)
    _refuse(table, median == 0, "median quotient")
    # A quotient moves the median as often as its error takes it there.
    shares = 1.0 * seen
    if table.errors is not None:
        sd = np.maximum(table.errors.sd[:, usable] / reference[usable], 1e-12 * np.abs(median))
        log_density = np.where(seen, -0.5 * ((quotients - median) / sd) ** 2 - np.log(sd), -np.inf)
        shares = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    gradient = np.zeros_like(table.values)
    gradient[:, usable] = shares / shares.sum(axis=1, keepdims=True) / reference[usable]
    return median, gradient


def _refuse(table: Table, vanishes: Array, size: str) -> None:
    if vanishes.any():
        other = "" if size == "length" else ', or use norm="length"'
        raise ValueError(
            f"Cannot normalise {name_samples(table, vanishes[:, 0])}: the {size} is 0, or too near "
            f"it to divide by. Drop them with ds.drop_sel(sample=[...]){other}."
        )
