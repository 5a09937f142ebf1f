"""Remove each spectrum's offset and gain, as light scattering causes them."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import name_samples, one_of
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Diagonal, Jacobian, RankOne

ROUNDING = 1e-13


def snv(ds: xr.Dataset) -> xr.Dataset:
    """Standard normal variate: give each spectrum a mean of 0 and a standard deviation of 1.

    The standard deviation divides by p − 1, as in ``scipy.stats.zscore(x, axis=1, ddof=1)``.
    chemotools divides by p, so its values are larger by √(p/(p − 1)).

    Parameters
    ----------
    ds
        Spectra with no missing cells.

    Returns
    -------
    xarray.Dataset
        The corrected spectra, with their errors.

    See Also
    --------
    msc, normalize

    References
    ----------
    R. J. Barnes, M. S. Dhanoa and S. J. Lister, *Appl. Spectrosc.* 43 (1989) 772–777.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.snv(wb.dataset([[10.0, 20.0, 30.0]]))["value"].values
    array([[-1.,  0.,  1.]])
    """
    return run(SNV(), ds)


def msc(ds: xr.Dataset, *, reference: str = "mean") -> xr.Dataset:
    """Multiplicative scatter correction: fit x ≈ a + b·reference and return (x − a)/b.

    Parameters
    ----------
    ds
        Spectra with no missing cells.
    reference
        The ``"mean"`` or the ``"median"`` spectrum, which is taken as exact.

    Returns
    -------
    xarray.Dataset
        The corrected spectra, with their errors.

    See Also
    --------
    snv

    References
    ----------
    P. Geladi, D. MacDougall and H. Martens, *Appl. Spectrosc.* 39 (1985) 491–500.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.msc(wb.dataset([[1.0, 2, 4], [3, 6, 12]]))["value"].values
    array([[2., 4., 8.],
           [2., 4., 8.]])
    """
    return run(MSC(one_of("reference", reference, ("mean", "median"))), ds)


def _refuse(table: Table, gain: Array, fault: str) -> None:
    vanishes = np.abs(gain[:, 0]) <= ROUNDING * np.abs(table.values).max(axis=1)
    if vanishes.any():
        raise ValueError(
            f"Cannot correct {name_samples(table, vanishes)}: {fault}, so there is nothing to "
            "divide by. Drop them with ds.drop_sel(sample=[...])."
        )


@dataclass(frozen=True)
class SNV(Transform):
    call = "snv"
    title = "SNV"
    choices = (Choice("normalisation", "snv", "SNV", {}, 3),)

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        width = table.values.shape[1]
        shapes = table.values - table.values.mean(axis=1, keepdims=True)
        spread = np.linalg.norm(shapes, axis=1, keepdims=True) / np.sqrt(max(width - 1, 1))
        _refuse(table, spread, "the spectrum is flat")
        shapes /= spread
        rescaling = RankOne.rescaling(shapes, spread, shapes / (width - 1))
        return shapes, [RankOne.centring(width), rescaling, Diagonal(1 / spread)]


@dataclass(frozen=True)
class MSC(Transform):
    call = "msc"
    title = "MSC"
    choices = (Choice("normalisation", "msc", "MSC", {}, 4),)
    keeps_units = True
    reference: str

    def fit(self, table: Table) -> State:
        average = np.mean if self.reference == "mean" else np.median
        reference = average(table.values, axis=0)
        if np.ptp(reference) <= ROUNDING * np.abs(table.values).max():
            raise ValueError(
                f"The {self.reference} spectrum is flat, so it cannot be a reference. "
                "Run msc before centring or scaling."
            )
        return {"reference": reference}

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        level = state["reference"].mean()
        shape = state["reference"] - level
        to_gain = shape[None] / (shape @ shape)
        shapes = table.values - table.values.mean(axis=1, keepdims=True)
        gain = shapes @ to_gain.T
        _refuse(table, gain * np.abs(shape).max(), "the spectrum has nothing of the reference")
        shapes /= gain
        rescaling = RankOne.rescaling(shapes, gain, to_gain)
        return shapes + level, [RankOne.centring(len(shape)), rescaling, Diagonal(1 / gain)]
