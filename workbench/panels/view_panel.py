"""The settings of a panel that shows one view: its axes and its camera."""

from typing import Any

import numpy as np
import traitlets
import xarray as xr

from workbench.data.components import component_index
from workbench.panels import payload
from workbench.panels.points_panel import PointsPanel
from workbench.views.framing import ROTATION, checked_axes, checked_limits
from workbench.views.points import cloud_of, component_positions
from workbench.views.transparency import transparency


def _to_positions(components: list[Any], panel: "ViewPanel") -> list[int]:
    return component_positions(panel.dataset, components)


def _to_components(positions: list[int], panel: "ViewPanel") -> list[Any]:
    return component_index(panel.dataset)[positions].tolist()


class ViewPanel(PointsPanel):
    """A panel whose ``dataset`` is a view, of which it shows one to three components."""

    components = traitlets.Any().tag(sync=True, to_json=_to_positions, from_json=_to_components)
    limits = traitlets.Any(None).tag(sync=True)
    rotation = traitlets.Any(list(ROTATION)).tag(sync=True)

    def __init__(self, view: xr.Dataset, *, data: payload.Payload, **settings: Any) -> None:
        positions = checked_axes(view, settings.get("components"))
        settings["components"] = component_index(view)[positions].tolist()
        settings.setdefault("tool", "pan" if len(positions) == 3 else "lasso")
        super().__init__(view, data=data, **settings)

    @property
    def figure_settings(self) -> dict[str, Any]:
        """The present look and camera, as keywords of ``plot.scores``."""
        camera = {name: getattr(self, name) for name in ("components", "limits", "rotation")}
        return super().figure_settings | camera

    @property
    def transparency(self) -> xr.DataArray:
        """τ of each sample, under the present settings."""
        names = ("components", "quality", "transform", "mapping", "cutoffs")
        tau = transparency(self.dataset, **{name: getattr(self, name) for name in names})
        placed = cloud_of(self.dataset, _to_positions(self.components, self)).placed
        return tau if self.fade else tau.copy(data=1.0 - placed)

    @traitlets.validate("components")
    def _known_components(self, proposal: Any) -> list[Any]:
        return _to_components(checked_axes(self.dataset, proposal.value), self)

    @traitlets.observe("components")
    def _reframe(self, change: Any) -> None:
        if change.old is not None:
            self.limits = None

    @traitlets.validate("limits")
    def _ordered_limits(self, proposal: Any) -> list[list[float]] | None:
        if proposal.value is None:
            return None
        axes = max(2, len(self.components))
        return [list(pair) for pair in checked_limits(proposal.value, axes)]

    @traitlets.validate("rotation")
    def _two_angles(self, proposal: Any) -> list[float]:
        angles = np.asarray(proposal.value, dtype=float)
        if angles.shape != (2,) or not np.isfinite(angles).all():
            raise ValueError(
                f"rotation must be (azimuth, elevation) in degrees, not {proposal.value!r}."
            )
        return angles.tolist()
