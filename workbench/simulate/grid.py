"""Methods put to the test on many simulated sets, from easy errors to hard ones."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.checks import whole_number
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.simulate.noisy import triangle


def triangle_grid(
    methods: Mapping[str, Callable[[xr.Dataset], xr.Dataset]],
    judge: Callable[[xr.Dataset, xr.Dataset], Mapping[str, float]],
    *,
    alphas: Sequence[float] = (0.1, 0.3, 0.5, 0.7, 0.9),
    sigma_logs: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0),
    repeats: int = 3,
    seed: int = 0,
    **options: Any,
) -> xr.Dataset:
    """Judge some methods on fresh :func:`triangle` sets at every α and σ_log.

    Parameters
    ----------
    methods
        By name, functions from a dataset to a view. All of them get the same sets.
    judge
        ``judge(view, data)`` returns figures of merit, by name.
    alphas, sigma_logs
        The grid: the share of the sd that lie above 0.2, and the spread of log₁₀ sd.
    repeats
        The number of sets at each point of the grid.
    seed
        The same seed gives the same answer on any number of workers.
    **options
        ``n_samples``, ``n_features`` or ``errors``, as in :func:`triangle`.

    Returns
    -------
    xarray.Dataset
        Each figure of merit along (sigma_log, alpha, repeat, view), ready for
        :func:`workbench.plot.grid_maps`.

    See Also
    --------
    triangle : One such dataset.
    workbench.plot.grid_maps : Draws the result.

    Examples
    --------
    >>> import workbench as wb
    >>> def judge(view, data):
    ...     return {"angle": wb.metrics.subspace_angle(view, data["true_loadings"])}
    >>> grid = wb.simulate.triangle_grid({"PCA": wb.pca}, judge, alphas=[0.1, 0.9], repeats=1)
    >>> grid["angle"].shape
    (5, 2, 1, 1)
    """
    if not (len(methods) and len(alphas) and len(sigma_logs)):
        raise ValueError("methods, alphas and sigma_logs each need at least one entry.")
    axes: dict[str, Any] = {
        "sigma_log": list(sigma_logs),
        "alpha": list(alphas),
        "repeat": range(whole_number("repeats", repeats, most=MOST_REPEATS)),
    }

    def trial(point: tuple[Any, ...], rng: np.random.Generator) -> list[Mapping[str, float]]:
        data = triangle(
            sigma_log=point[0], alpha=point[1], seed=int(rng.integers(2**32)), **options
        )
        return [judge(method(data), data) for method in methods.values()]

    trials = repeat(trial, list(product(*axes.values())), seed=seed, label="triangle_grid")
    axes["view"] = list(methods)  # a dimension named "method" would clash with sel(method=)
    shape = [len(axis) for axis in axes.values()]
    merits = {
        name: (tuple(axes), np.reshape([[float(m[name]) for m in row] for row in trials], shape))
        for name in trials[0][0]
    }
    return xr.Dataset(merits, coords=axes)
