"""The scores panel."""

from typing import Any

import numpy as np
import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.panels import payload
from workbench.panels.base import Choice
from workbench.panels.points_panel import PointsPanel
from workbench.plot import loading_plot, score_plot
from workbench.steps.shown import component_index, component_positions
from workbench.steps.transparency import transparency


def _to_positions(components: list[Any], panel: "ScoresPanel") -> list[int]:
    return component_positions(panel.dataset, components)


def _to_components(positions: list[int], panel: "ScoresPanel") -> list[Any]:
    return component_index(panel.dataset)[positions].tolist()


class ScoresPanel(PointsPanel):
    """Scores in 2-D or 3-D, with the selected samples' profiles or the loadings below."""

    entry = "scores"

    components = traitlets.Any().tag(sync=True, to_json=_to_positions, from_json=_to_components)
    limits = traitlets.Any(None).tag(sync=True)
    rotation = traitlets.Any(list(score_plot.ROTATION)).tag(sync=True)
    detail = Choice("profiles", "loadings")

    def __init__(self, view: xr.Dataset, **settings: Any) -> None:
        data = {"view": payload.view_payload(view), "loadings": _loadings(view)}
        positions = score_plot.checked_axes(view, settings.get("components"))
        settings["components"] = component_index(view)[positions].tolist()
        settings.setdefault("detail", "profiles" if "value" in view else "loadings")
        settings.setdefault("tool", "pan" if len(positions) == 3 else "lasso")
        super().__init__(view, data=data, **settings)

    @property
    def transparency(self) -> xr.DataArray:
        """τ of each sample, under the present settings."""
        names = ("components", "quality", "transform", "mapping", "cutoffs")
        tau = transparency(self.dataset, **{name: getattr(self, name) for name in names})
        placed = np.isfinite(self.dataset["scores"]).all("component").values
        return tau if self.fade else tau.copy(data=1.0 - placed)

    def figure(self) -> Figure:
        """Draw the present view of the scores as a matplotlib figure."""
        camera = {name: getattr(self, name) for name in ("components", "limits", "rotation")}
        return score_plot.scores(self.dataset, **camera, **self.figure_settings)

    def loadings_figure(self) -> Figure:
        """Draw the loadings of the components on show as a matplotlib figure."""
        return loading_plot.loadings(self.dataset, components=self.components)

    @traitlets.validate("components")
    def _known_components(self, proposal: Any) -> list[Any]:
        return _to_components(score_plot.checked_axes(self.dataset, proposal.value), self)

    @traitlets.observe("components")
    def _reframe(self, change: Any) -> None:
        if change.old is not None:
            self.limits = None

    @traitlets.validate("limits")
    def _ordered_limits(self, proposal: Any) -> list[list[float]] | None:
        if proposal.value is None:
            return None
        axes = max(2, len(self.components))
        return [list(pair) for pair in score_plot.checked_limits(proposal.value, axes)]

    @traitlets.validate("rotation")
    def _two_angles(self, proposal: Any) -> list[float]:
        angles = np.asarray(proposal.value, dtype=float)
        if angles.shape != (2,) or not np.isfinite(angles).all():
            raise ValueError(
                f"rotation must be (azimuth, elevation) in degrees, not {proposal.value!r}."
            )
        return angles.tolist()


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
        ``"pan"`` or ``"nearest"``), ``nearest`` (how many that tool picks) and ``detail``
        (``"profiles"`` or ``"loadings"``).

    Returns
    -------
    ScoresPanel
        A widget on which each setting can be read and set. ``selection`` holds the selected
        ``sample`` values, ``selected`` is those samples as a dataset, and ``figure()`` draws the
        present view for a paper.
    """
    return ScoresPanel(view, **settings)
