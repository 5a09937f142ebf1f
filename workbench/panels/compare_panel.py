"""The panel that sets several views side by side."""

from typing import Any

import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.panels import payload
from workbench.panels.points_panel import OWN_QUALITY, ScatterPanel
from workbench.plot import score_plots
from workbench.views import comparison
from workbench.views.held_out import held_out_views


class ComparePanel(ScatterPanel):
    """Views of the same samples, which share one selection, hover, colour and transparency."""

    entry = "compare"

    match = traitlets.Bool(False).tag(sync=True)

    def __init__(self, views: comparison.Views, **settings: Any) -> None:
        self.views = comparison.named_views(views)
        labels, planes = self._aligned = comparison.aligned(self.views)
        cells = _cells(planes)
        note, columns = comparison.p_value_notes(planes), comparison.views_per_row(len(cells))
        settings.setdefault("point_size", comparison.small_point_size(labels.sizes["sample"]))
        super().__init__(
            labels, data={"cells": cells, "note": note, "columns": columns}, **settings
        )

    @property
    def sources(self) -> dict[str, xr.Dataset]:
        """The results on show, by name."""
        return self.views

    @property
    def selected(self) -> xr.Dataset:
        """The selected samples, from the first view that has them all; or else their labels."""
        for view in self.views.values():
            if view.get_index("sample").isin(self.selection).sum() == len(self.selection):
                return view.isel(sample=view.get_index("sample").get_indexer(self.selection))
        return super().selected

    def figure(self) -> Figure:
        """Draw the views, as they are now, as a matplotlib figure."""
        settings = self.figure_settings
        if self.quality == OWN_QUALITY:
            settings["quality"] = self.dataset[OWN_QUALITY]
        labels, planes = self._aligned
        planes = self._moved if self.held_out else planes
        return score_plots.draw_aligned(labels, planes, match=self.match, **settings)

    def _cross_validate(self) -> payload.Payload:
        self._moved = comparison.aligned(held_out_views(self.views))[1]
        return {"cells": _cells(self._moved)}


def _cells(planes: dict[str, xr.Dataset]) -> list[payload.Payload]:
    """Each view as it is and as it is turned: ``Cell`` in ``compare.js``."""
    first = next(iter(planes.values()))
    return [
        {
            "name": name,
            "view": payload.view_payload(plane),
            "turned": payload.view_payload(comparison.turned(plane, first)),
            "merits": list(comparison.merits(plane).items()),
        }
        for name, plane in planes.items()
    ]


def compare(views: comparison.Views | None = None, /, **settings: Any) -> ComparePanel:
    """Show up to six results side by side, linked by their samples.

    Parameters
    ----------
    views
        Results by name, or a list of them. Each shows its first two components. One pursuit
        result gives a gallery of its best local optima.
    **settings
        ``match`` turns or mirrors each view to look like the first. The colour, marker,
        transparency, selection and ``held_out`` settings are those of
        :func:`workbench.panels.scores`. Results
        may be named here too: ``compare(PCA=first, Pursuit=second)``.

    Returns
    -------
    ComparePanel
        A widget with ``selection``, ``selected``, the results as ``views``, and ``figure()``.

    See Also
    --------
    workbench.plot.compare : The same views, as a figure.
    scores : One view, with its profiles and loadings.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.triangle(n_samples=90)
    >>> wb.panels.compare({"PCA": wb.pca(ds), "MLPCA": wb.mlpca(ds, 2)}, match=True)
    <compare panel>
    """
    if views is None:
        views = {name: value for name, value in settings.items() if isinstance(value, xr.Dataset)}
        settings = {name: value for name, value in settings.items() if name not in views}
    return ComparePanel(views, **settings)
