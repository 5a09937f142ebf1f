"""Fill the gaps of a table, and leave its measured cells alone."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of, whole_number
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Transform
from workbench.data.layout import CELLS
from workbench.data.repeats import progress
from workbench.data.table import Results, Table
from workbench.data.uncertainty.replacing import with_independent_cells
from workbench.kernels import imputation
from workbench.kernels.imputation import Cells, Factors, Imputer, Scale
from workbench.steps.errors.recorded import limits_of

MOST_RANK = 50
# More samples than these limits allow would add time, and next to no accuracy.
MOST_CHOOSING, MOST_FITTED = 2_000, 20_000  # samples
MOST_FEATURES_CHOOSING = 3_000


def impute(ds: xr.Dataset, rank: int | str = "auto", *, seed: int = 0) -> xr.Dataset:
    """Fill the missing cells, and those below a detection limit. Measured cells do not change.

    Each gap gets its most likely value, given the other cells of its sample, under a factor model.
    The features may have different units, and one that is never negative stays so. A cell that is
    flagged in ``below_limit`` is censored: it is estimated between 0 and its limit, or if that is
    unknown, the lowest value of its feature.

    Parameters
    ----------
    ds
        Raw data, or the result of any step. A sample or feature with no values stays missing.
    rank
        The number of factors. ``"auto"`` hides some measured cells and takes the rank that
        predicts them best. The same test chooses between a linear and a logarithmic scale.
    seed
        Fixes which cells are hidden.

    Returns
    -------
    xarray.Dataset
        ``imputed`` flags the filled cells. If the data have errors, a filled cell gets an sd such
        that ±1.96 sd holds 95% of the hidden cells. Also the ``rank``, and the ``held_out_error``:
        the mean error of hidden cells, as a share of their feature's standard deviation. About 0.8
        means that the other features tell nothing about a gap.

    See Also
    --------
    mlpca : Estimates every cell, and so removes noise too.

    Examples
    --------
    >>> import workbench as wb
    >>> oil = wb.examples.load("olive_oil").isel(sample=slice(100))
    >>> gap = (oil["sample"] == oil["sample"][0]) & (oil["feature"] == "oleic")
    >>> filled = wb.impute(oil.where(~gap))
    >>> int(filled["imputed"].sum())
    1
    >>> [round(float(ds["value"].sel(feature="oleic")[0])) for ds in (oil, filled)]
    [78, 78]
    """
    if isinstance(rank, str):
        one_of("rank, if not a number,", rank, ["auto"])
    else:
        rank = whole_number("rank", rank, most=MOST_RANK)
    return run(Impute(rank, whole_number("seed", seed, least=0)), ds)


@dataclass(frozen=True)
class Impute(Transform):
    call = "impute"
    title = "Imputation"
    takes_missing = keeps_units = True
    rank: int | str
    seed: int

    def fit(self, table: Table) -> State:
        rows, columns = table.values.shape
        largest = max(1, min(rows, columns) - 1)
        if isinstance(self.rank, str):
            ranks = sorted({min(rank, largest) for rank in imputation.RANKS})
        elif self.rank > largest:
            raise ValueError(
                f"rank={self.rank} is more than this {rows:,} × {columns:,} table can bear: the "
                f"largest possible is {largest}."
            )
        else:
            ranks = [self.rank]
        with progress("Choosing how to impute") as advance:
            cells = self._some(_cells(table, _least(table)), MOST_CHOOSING)
            if columns > MOST_FEATURES_CHOOSING:
                drawn = np.random.default_rng(self.seed).permutation(columns)
                cells = Cells(*(each.take(drawn[:MOST_FEATURES_CHOOSING], 1) for each in cells))
            choice = imputation.choose(cells, ranks, self.seed, partial(advance, 0))
            state = choice._asdict() | {"widening": 1.0}
            if table.errors is not None:
                state["widening"] = imputation.widening(
                    cells, choice, self.seed, partial(advance, 0)
                )
        return self.refit(table, state)

    def refit(self, table: Table, state: State) -> State:
        with progress("Imputing") as advance:
            cells = self._some(_cells(table, least := _least(table)), MOST_FITTED)
            found = imputation.fit(state["rank"], state["scale"], partial(advance, 0), cells)
        return state | {
            "least": least,
            "scaling": vars(found.scale),
            "factors": vars(found.factors),
        }

    def _some(self, cells: Cells, most: int) -> Cells:
        """Return about so many samples, with the lowest value of each feature among them."""
        if len(cells.values) <= most:
            return cells
        drawn = np.random.default_rng(self.seed).choice(len(cells.values), most, replace=False)
        known = np.where(np.isnan(cells.values), cells.high, cells.values)
        return cells.take(np.union1d(drawn, known.argmin(axis=0)))

    def apply(self, table: Table, state: State) -> Table:
        cells = _cells(table, state["least"])
        gaps, values, errors = np.isnan(cells.values), table.values.copy(), table.errors
        imputer = Imputer(Scale(**state["scaling"]), Factors(**state["factors"]))
        values[gaps], sd = imputer.predict(cells, gaps)
        if errors is not None and gaps.any():
            errors = with_independent_cells(errors, gaps, state["widening"] * sd)
        flags = {"imputed": (CELLS, gaps, {"long_name": "filled by impute"})}
        return replace(table, values=values, errors=errors).with_results(flags)

    def describe(self, table: Table, state: State) -> Results:
        return {"rank": state["rank"], "held_out_error": state["error"]}


def _least(table: Table) -> Array:
    return np.asarray(np.fmin.reduce(table.values))


def _cells(table: Table, least: Array) -> Cells:
    """A flagged cell whose limit is unknown lies below the ``least`` value of its feature."""
    low, high = np.full(table.values.shape, -np.inf), np.full(table.values.shape, np.inf)
    if (limits := limits_of(table)) is not None:
        low[limits.cells], high[limits.cells] = limits.low, limits.high
    if "below_limit" in table.labels:
        flagged = table.labels["below_limit"].transpose(*CELLS).to_numpy() == 1
        flagged &= np.isnan(table.values)
        low, high = np.where(flagged & (least > 0), 0.0, low), np.where(flagged, least, high)
    sd = np.zeros(table.values.shape) if table.errors is None else table.errors.sd
    return Cells(np.where(np.isfinite(high), np.nan, table.values), sd, low, high)
