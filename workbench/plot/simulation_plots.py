"""Maps of how well each method does, over the size and the spread of the errors."""

import numpy as np
import xarray as xr
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from workbench.plot.drawing.marks import color_bar
from workbench.plot.drawing.style import INK, RAMP, new_figure, styled
from workbench.views.wording import plain


@styled
def grid_maps(grid: xr.Dataset) -> Figure:
    """Map the median of each figure of merit over α and σ_log, with the methods side by side.

    Parameters
    ----------
    grid
        The result of :func:`workbench.simulate.triangle_grid`.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each figure of merit, on one colour scale.

    See Also
    --------
    workbench.simulate.triangle_grid : Makes the grid.

    Examples
    --------
    >>> import workbench as wb
    >>> def judge(view, data):
    ...     return {"Fisher ratio": wb.metrics.fisher_ratio(view, "group")}
    >>> grid = wb.simulate.triangle_grid({"PCA": wb.pca}, judge, alphas=[0.1, 0.9], repeats=1)
    >>> figure = wb.plot.grid_maps(grid)
    """
    if not isinstance(grid, xr.Dataset) or not {"view", "sigma_log", "alpha"} <= set(grid.dims):
        raise ValueError("This is not a grid of results. Make one with wb.simulate.triangle_grid.")
    medians = grid.median("repeat").transpose("view", "sigma_log", "alpha")
    shape = len(medians), medians.sizes["view"]
    figure = new_figure(1.0 + 2.9 * shape[1], 0.4 + 2.3 * shape[0])
    rows = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    for row, (name, merit) in zip(rows, medians.items(), strict=True):
        scale = Normalize()
        scale.autoscale(np.ma.masked_invalid(merit.values))
        for axes, table in zip(row, merit, strict=True):
            image = axes.imshow(table, cmap=RAMP, norm=scale, origin="lower", aspect="auto")
            for (y, x), value in np.ndenumerate(table.values):
                color = "white" if np.isfinite(value) and scale(value) < 0.55 else INK
                text = f"{value:.0f}" if abs(value) >= 9.95 else f"{value:.1f}"
                axes.text(x, y, text, color=color, ha="center", va="center", fontsize=8)
            for axis, dim in ((axes.xaxis, "alpha"), (axes.yaxis, "sigma_log")):
                axis.set_ticks(range(grid.sizes[dim]), [f"{v:g}" for v in grid[dim].values])
            axes.set_title(plain(table["view"].item()))
            axes.set(xlabel="α, the share of sd above 0.2", ylabel=r"$\sigma_\mathrm{log}$")
            axes.label_outer()
        color_bar(row, image, str(name))
    return figure
