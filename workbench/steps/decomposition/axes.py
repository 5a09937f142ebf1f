"""Change the sign or the scale of a view's axes, with their uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.checks import one_of
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Edit
from workbench.data.table import Table


def flip(view: xr.Dataset, components: int | Sequence[int] = 1) -> xr.Dataset:
    """Change the sign of some axes of a view. The sign of a component is only a convention.

    Parameters
    ----------
    view
        Any result with ``scores``.
    components
        The numbers of the axes, counted from 1.

    Returns
    -------
    xarray.Dataset
        The view with those scores, loadings and covariances mirrored. ``project`` follows it.

    See Also
    --------
    standardize_scores

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.examples.load("wine"))
    >>> (wb.flip(view, 2)["scores"] / view["scores"])[0].values
    array([ 1., -1.])
    """
    return run(Flip(np.ravel(components).tolist()), view)


def standardize_scores(view: xr.Dataset) -> xr.Dataset:
    """Give each axis of a view a standard deviation of 1.

    Parameters
    ----------
    view
        Any result with ``scores``.

    Returns
    -------
    xarray.Dataset
        The view with its scores and their errors divided by each axis's standard deviation (n − 1),
        and its loadings multiplied by it. ``project`` follows it.

    See Also
    --------
    flip

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.standardize_scores(wb.pca(wb.examples.load("wine")))
    >>> view["scores"].std("sample", ddof=1).values
    array([1., 1.])
    """
    return run(StandardizeScores(), view)


@dataclass(frozen=True)
class AxisScaling(Edit):
    """Multiplies each of the state's ``components`` by its one of the ``factors``."""

    def apply(self, table: Table, state: State) -> Table:
        by_number = dict(zip(state["components"].tolist(), state["factors"], strict=True))
        rows, columns = (
            xr.Variable(dim, [by_number.get(n, 1.0) for n in table.results[dim].values])
            if dim in table.results
            else xr.Variable((), 1.0)
            for dim in ("component", "component_")
        )
        factors: dict[str, Any] = {"scores": rows, "projection": rows, "scores_cov": rows * columns}
        factors |= {"scores_cv": rows, "loadings": 1 / rows, "loadings_sd": 1 / abs(rows)}
        found = {name: table.results[name] for name in factors if name in table.results}
        return table.with_results({n: v.copy(data=v * factors[n]) for n, v in found.items()})

    def numbers(self, table: Table) -> np.ndarray:
        if "scores" not in table.results:
            raise ValueError(f"{self.call} needs a view with scores, such as the result of wb.pca.")
        return table.result("component", "component")


@dataclass(frozen=True)
class Flip(AxisScaling):
    call = "flip"
    components: list[int]

    def fit(self, table: Table) -> State:
        numbers = self.numbers(table)
        for number in self.components:
            one_of("A component", number, numbers.tolist())
        return {
            "components": numbers,
            "factors": np.where(np.isin(numbers, self.components), -1, 1),
        }


@dataclass(frozen=True)
class StandardizeScores(AxisScaling):
    call = "standardize_scores"

    def fit(self, table: Table) -> State:
        numbers = self.numbers(table)
        sd = np.nanstd(table.result("scores", "sample", "component"), axis=0, ddof=1)
        return {"components": numbers, "factors": 1 / np.where(sd > 0, sd, 1.0)}
