"""Logarithms, plain and as centred log-ratios."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import name_cells
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Diagonal, Jacobian, RankOne

ZEROS_AS_MISSING = "If 0 means that nothing was found, read the file with missing=0."


def log(ds: xr.Dataset, *, base: float = math.e, shift: float = 0.0) -> xr.Dataset:
    """Take the logarithm of ``value + shift``, which turns proportional errors into equal ones.

    The errors follow to first order, which holds while they are well below the values.
    Missing cells stay missing.

    Parameters
    ----------
    ds
        Raw data or the result of any step.
    base
        The base of the logarithm, such as 10.
    shift
        A number to add first, if some values are 0 or less.

    Returns
    -------
    xarray.Dataset
        The logarithms, with their errors.

    See Also
    --------
    clr : For compositions.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.log(wb.dataset([[10.0, 1000.0]]), base=10)["value"].values
    array([[1., 3.]])
    """
    if not base > 0 or base == 1:
        raise ValueError(f"base must be positive and not 1, not {base!r}.")
    return run(Log(float(base), float(shift)), ds)


def clr(ds: xr.Dataset, *, shift: float = 0.0) -> xr.Dataset:
    """Take centred log-ratios: ln(value + shift), less each sample's mean of them.

    This suits compositions, where only the ratios between the parts mean anything.

    Parameters
    ----------
    ds
        Positive values with no missing cells.
    shift
        A number to add first, if some values are 0 or less.

    Returns
    -------
    xarray.Dataset
        Log-ratios that sum to 0 in each sample, with their errors.

    See Also
    --------
    log, normalize

    References
    ----------
    J. Aitchison, *The Statistical Analysis of Compositional Data*, Chapman & Hall, 1986.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.clr(wb.dataset([[1.0, 4.0], [10.0, 40.0]]))["value"].values.round(2)
    array([[-0.69,  0.69],
           [-0.69,  0.69]])
    """
    return run(CentredLogRatio(float(shift)), ds)


def _positive(table: Table, shift: float) -> Array:
    if not np.isfinite(shift):
        raise ValueError(f"shift must be a finite number, not {shift}.")
    values = table.values + shift
    if (bad := values <= 0).any():
        least = np.nanmin(table.values)
        advice = f"{ZEROS_AS_MISSING} Otherwise drop" if least == 0 else "Drop"
        raise ValueError(
            f"Cannot take the logarithm of 0 or less, as in {name_cells(table, bad)}. "
            f"{advice} them, or pass a shift above {0 - least:.4g}."
        )
    return values


@dataclass(frozen=True)
class Log(Transform):
    call = "log"
    title = "Logarithm"
    choices = (Choice("transform", "log", "Logarithm", {}, 0),)
    takes_missing = True
    base: float
    shift: float

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        values, unit = _positive(table, self.shift), np.log(self.base)
        return np.log(values) / unit, [Diagonal(1 / (values * unit), linear=False)]


@dataclass(frozen=True)
class CentredLogRatio(Transform):
    call = "clr"
    title = "Centred log-ratio"
    choices = (Choice("transform", "clr", "Centred log-ratio", {}, 1),)
    shift: float

    def transform(self, table: Table, state: State) -> tuple[Array, Jacobian]:
        values = _positive(table, self.shift)
        logs = np.log(values)
        jacobian: Jacobian = [Diagonal(1 / values, linear=False), RankOne.centring(values.shape[1])]
        return logs - logs.mean(axis=1, keepdims=True), jacobian
