"""The scores panel."""

from functools import cached_property
from typing import Any

import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.panels import payload
from workbench.panels.base import Choice, encoded
from workbench.panels.points_panel import ViewPanel
from workbench.plot import component_plots, score_plots
from workbench.steps.clusters.rank_features import Contrasts
from workbench.views.differences import differences
from workbench.views.held_out import held_out_view, is_held_out
from workbench.views.points import sample_positions


class ScoresPanel(ViewPanel):
    """Scores in 2-D or 3-D, with the selected samples' profiles or the loadings below."""

    entry = "scores"

    detail = Choice("profiles", "loadings", "differences")
    log_profiles = traitlets.Bool(False).tag(sync=True)
    _differences = traitlets.Dict().tag(sync=True, to_json=encoded)

    def __init__(self, view: xr.Dataset, **settings: Any) -> None:
        data: payload.Payload = {"view": payload.view_payload(view), "loadings": _loadings(view)}
        data["always_held_out"] = is_held_out(view)
        settings.setdefault("detail", "profiles" if "value" in view else "loadings")
        super().__init__(view, data=data, **settings)

    def figure(self) -> Figure:
        """Draw the present view of the scores as a matplotlib figure."""
        return score_plots.scores(self._drawn, **self.figure_settings)

    def loadings_figure(self) -> Figure:
        """Draw the loadings of the components on show as a matplotlib figure."""
        return component_plots.loadings(self.dataset, components=self.components)

    def snapshot(self, *, profiles: bool = True) -> dict[str, Any]:
        """Return the state for a page with no kernel. Ratios of values count as profiles."""
        return super().snapshot(profiles=profiles) | ({} if profiles else {"_differences": {}})

    @property
    def _drawn(self) -> xr.Dataset:
        return self._moved if self.held_out else self.dataset

    def _cross_validate(self) -> payload.Payload:
        self._moved = held_out_view(self.dataset)
        return payload.view_payload(self._moved)

    @cached_property
    def _contrasts(self) -> Contrasts:
        return Contrasts.of(self.dataset)

    @traitlets.observe("selection", "detail", "hidden", "color", "marker")
    def _compare_selection(self, _change: Any) -> None:
        if self.detail != "differences" or "value" not in self.dataset or not self.selection:
            return
        rows = sample_positions(self.dataset, self.selection)
        try:
            found = differences(self.dataset, self._contrasts, rows, self._styling().visible)
            self._differences = {"rows": rows, "found": found}
        except ValueError as error:
            self._differences = {"rows": rows, "error": str(error)}


def _loadings(view: xr.Dataset) -> payload.Payload | None:
    if "loadings" not in view:
        return None
    arrays = {"value": view["loadings"], "sd": view.get("loadings_sd")}
    return {
        name: payload.compact(array.transpose("component", "feature"))
        for name, array in arrays.items()
        if array is not None
    } | {"title": view["loadings"].attrs.get("long_name", "Loading")}


def scores(view: xr.Dataset, **settings: Any) -> ScoresPanel:
    """Show a view's scores in a panel, each sample faded by its uncertainty.

    Parameters
    ----------
    view
        Any result with ``scores``. Its ``scores_cov``, ``value`` and ``loadings`` are used if it
        has them.
    **settings
        Any option of :func:`workbench.plot.scores` but ``ax``; also ``tool`` (``"lasso"``,
        ``"pan"`` or ``"nearest"``), ``nearest`` (how many that tool picks), ``detail``
        (``"profiles"``, ``"loadings"``, or the ``"differences"`` of the selection) and
        ``log_profiles``.

    Returns
    -------
    ScoresPanel
        A widget on which each setting can be read and set. ``selection`` holds the selected
        ``sample`` values, ``selected`` is those samples as a dataset, and ``figure()`` draws the
        present view for a paper.

    See Also
    --------
    workbench.plot.scores : The same plot, as a figure.
    compare : Several views side by side.

    References
    ----------
    .. [1] Wentzell and Hou (2012). Exploratory data analysis with noisy measurements. Journal of
       Chemometrics 26, 264–281.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> panel = wb.panels.scores(view, color="cultivar")  # end a cell with `panel` to show it
    >>> panel.selection = view["sample"][:5]
    >>> panel.selected.sizes["sample"]
    5
    """
    return ScoresPanel(view, **settings)
