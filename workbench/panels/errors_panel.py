"""The errors panel: what the uncertainties look like, and whether they matter."""

from typing import Any

import numpy as np
import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.panels import payload
from workbench.panels.base import Panel
from workbench.plot import error_plots
from workbench.views.axes import feature_axis, named_axis
from workbench.views.error_structure import ErrorStructure, color_range, error_structure


class ErrorsPanel(Panel):
    """See :func:`errors`."""

    entry = "errors"
    raw_data = ("cells",)

    relative = traitlets.Bool(False).tag(sync=True)

    def __init__(self, ds: xr.Dataset, **settings: Any) -> None:
        self.dataset = ds
        self.structure = error_structure(ds)
        super().__init__(data=_data(ds, self.structure), **settings)

    @property
    def summary(self) -> str:
        """The error structure, and whether MLPCA is likely to change the picture."""
        return f"{self.structure.description} {self.structure.verdict}"

    def figure(self) -> Figure:
        """Draw the present view as a matplotlib figure."""
        return error_plots.overview(self.structure, relative=self.relative)


def errors(ds: xr.Dataset, **settings: Any) -> ErrorsPanel:
    """Show a dataset's errors: sd against signal, a map of the sd, and their correlation.

    A plain sentence above them names the error structure, and says whether MLPCA is likely to
    change what PCA shows. It is also ``panel.summary``.

    Parameters
    ----------
    ds
        Any dataset with uncertainties. A large one is thinned evenly for the pictures.
    **settings
        ``relative=True`` shows each sd as a percentage of its value.

    Returns
    -------
    ErrorsPanel
        A widget with ``relative``, ``summary`` and ``figure()``.

    See Also
    --------
    workbench.with_errors : States the errors.
    workbench.plot.sd_map : One of the pictures, as a figure.

    References
    ----------
    .. [1] Leger, Vega-Montoto and Wentzell (2005). Methods for systematic investigation of
       measurement error covariance matrices. Chemometrics and Intelligent Laboratory Systems 77,
       181–205.

    Examples
    --------
    >>> import workbench as wb
    >>> air = wb.examples.load("st_louis")
    >>> panel = wb.panels.errors(air)
    >>> print(panel.summary)
    The errors are independent and differ from cell to cell. ...
    """
    return ErrorsPanel(ds, **settings)


def _data(ds: xr.Dataset, structure: ErrorStructure) -> payload.Payload:
    cells, scales = structure.cells, {}
    for name, relative in (("absolute", False), ("relative", True)):
        sd, title = structure.plotted_sd(relative)
        scales[name] = {"title": title, "domain": np.log10(color_range(sd)).tolist()}
    correlation = None
    if (matrix := structure.correlation) is not None:
        correlation = {"features": feature_axis(matrix), "values": payload.compact(matrix)}
    thinned = [
        f"{cells.sizes[dim]:,} of {ds.sizes[dim]:,} {dim}s"
        for dim in ("sample", "feature")
        if cells.sizes[dim] < ds.sizes.get(dim, 1)
    ]
    return {
        "description": structure.description,
        "verdict": structure.verdict,
        "thinned": f"Showing {' and '.join(thinned)}, evenly spaced." if thinned else "",
        "scales": scales,
        "signal_title": structure.signal_title(),
        "correlation": correlation,
        "cells": {
            "samples": named_axis(cells, "sample"),
            "features": feature_axis(cells),
            "value": payload.compact(cells["value"]),
            "sd": payload.compact(cells["value_sd"]),
            "points": structure.signal_points(),
            "trend": structure.trend,
        },
    }
