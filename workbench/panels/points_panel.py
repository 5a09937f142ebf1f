"""The settings of any panel that shows samples as points, and of one that shows a view."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import traitlets
import xarray as xr

from workbench.data.components import component_index
from workbench.panels import payload
from workbench.panels.base import Bounded, Choice, Panel, encoded
from workbench.plot import score_plots
from workbench.plot.drawing import points
from workbench.views import framing
from workbench.views import transparency as fading
from workbench.views.labels import automatic_color, checked_hidden, read_label
from workbench.views.points import cloud_of, component_positions, sample_positions
from workbench.views.profiles import profiles_of

# The label under which an array of qualities is kept.
OWN_QUALITY = "own_quality"


def _to_rows(selection: list[Any], panel: "PointsPanel") -> list[int]:
    return sample_positions(panel.dataset, selection)


def _to_samples(positions: list[int], panel: "PointsPanel") -> list[Any]:
    return panel.dataset.get_index("sample")[positions].tolist()


class PointsPanel(Panel):
    """A panel with a selection, colours, markers and transparency.

    ``dataset`` supplies the samples and their labels, which reach the browser as ``data.samples``.
    If it has values, ``data.features`` and ``data.profiles`` go too.
    """

    selection = traitlets.Any([]).tag(sync=True, to_json=_to_rows, from_json=_to_samples)
    tool = Choice("lasso", "pan", "nearest")
    nearest = Bounded(5, 1, payload.MOST_SAMPLES)
    color = traitlets.Unicode("auto", allow_none=True).tag(sync=True)
    marker = traitlets.Unicode("auto", allow_none=True).tag(sync=True)
    hidden = traitlets.Dict().tag(sync=True)
    point_size = Bounded(1.0, *framing.POINT_SIZES)
    opacity = Bounded(0.0, 0, 1)
    ellipses = Choice(*framing.ELLIPSES, default="selected")
    fade = traitlets.Bool(True).tag(sync=True)
    quality = traitlets.Unicode("eigenvalue").tag(sync=True)
    transform = Choice(*fading.TRANSFORMS)
    mapping = Choice(*fading.MAPPINGS)
    cutoffs = traitlets.Any(None).tag(sync=True)

    def __init__(self, dataset: xr.Dataset, *, data: payload.Payload, **settings: Any) -> None:
        if not isinstance(settings.get("quality", ""), str):
            own = fading.own_quality(dataset, settings["quality"])
            dataset = dataset.assign({OWN_QUALITY: ("sample", own, {"long_name": "Your quality"})})
            settings["quality"] = OWN_QUALITY
        self.dataset = dataset
        count = dataset.sizes["sample"]
        sample_positions(dataset, dataset.get_index("sample")[:1].tolist())  # refuses repeats
        if settings.get("color", "auto") == "auto":
            settings["color"] = automatic_color(dataset)
        if settings.get("point_size") is None:
            settings["point_size"] = framing.default_point_size(count)
        if settings.get("opacity") is None:
            settings["opacity"] = framing.default_opacity(count)
        data = payload.samples_data(dataset) | data
        if "value" in dataset:
            self._curves, title = profiles_of(dataset)
            data = {"profiles": payload.profiles_payload(self._curves), "value_title": title} | data
        super().__init__(data=data, **{"selection": [], **settings})

    @property
    def selected(self) -> xr.Dataset:
        """The selected samples, as a dataset."""
        return self.dataset.isel(sample=np.array(_to_rows(self.selection, self), dtype=int))

    @property
    def figure_settings(self) -> dict[str, Any]:
        """The present look, as keywords of ``plot.scores``."""
        options = inspect.signature(score_plots.scores).parameters
        return {name: value for name, value in self.settings.items() if name in options}

    def _styling(self) -> points.Styling:
        look = self.color, self.marker, self.hidden, self.point_size, self.opacity
        return points.styling(self.dataset, *look)

    @property
    def _drawn(self) -> xr.Dataset:
        """The dataset, with its scores where they are on screen."""
        return self.dataset

    def _transparency_of(self, components: list[Any]) -> xr.DataArray:
        rule = {
            name: getattr(self, name) for name in ("quality", "transform", "mapping", "cutoffs")
        }
        view = self._drawn
        tau = fading.transparency(view, components=components, **rule)
        placed = cloud_of(view, component_positions(view, components)).placed
        return tau if self.fade else tau.copy(data=1.0 - placed)

    def answer_profiles(self, rows: list[int]) -> payload.Payload | None:
        """Send profiles that were too large to embed."""
        return payload.profiles_payload(self._curves, rows)

    @traitlets.validate("selection")
    def _known_samples(self, proposal: Any) -> list[Any]:
        return _to_samples(list(dict.fromkeys(_to_rows(proposal.value, self))), self)

    @traitlets.validate("color", "marker")
    def _known_label(self, proposal: Any) -> str | None:
        if proposal.value == "auto":
            return automatic_color(self.dataset) if proposal.trait.name == "color" else "auto"
        if proposal.value is not None:
            read_label(self.dataset, proposal.value, option=proposal.trait.name)
        return proposal.value

    @traitlets.validate("hidden")
    def _known_classes(self, proposal: Any) -> Mapping[str, list[str]]:
        return checked_hidden(self.dataset, proposal.value)

    @traitlets.validate("quality")
    def _known_quality(self, proposal: Any) -> str:
        if proposal.value not in fading.QUALITIES:
            fading.own_quality(self.dataset, proposal.value)
        return proposal.value

    @traitlets.observe("quality")
    def _drop_cutoffs_in_old_units(self, _change: Any) -> None:
        being_built = self.comm is None
        if not being_built:
            self.cutoffs = None

    @traitlets.validate("cutoffs")
    def _ordered_cutoffs(self, proposal: Any) -> list[float] | None:
        return None if proposal.value is None else list(fading.checked_cutoffs(proposal.value))


class ScatterPanel(PointsPanel):
    """A panel of scores, with names, group ellipses and each sample's held-out position."""

    names = traitlets.Bool(False).tag(sync=True)
    class_ellipses = traitlets.Bool(False).tag(sync=True)
    hotelling = traitlets.Bool(False).tag(sync=True)
    held_out = traitlets.Bool(False).tag(sync=True)
    # What the script needs to draw those positions; None until they are first asked for.
    _held_out = traitlets.Any(None).tag(sync=True, to_json=encoded)

    @property
    def figure_settings(self) -> dict[str, Any]:
        """The present look. The panel has its held-out positions, so no figure need refit."""
        return {name: each for name, each in super().figure_settings.items() if name != "held_out"}

    def _cross_validate(self) -> payload.Payload:
        """Find the held-out positions, keep them for figures, and return them for the script."""
        raise NotImplementedError

    def answer_held_out(self, _time: float = 0) -> None:
        """Send the held-out positions, unless the browser has them."""
        if self._held_out is None:
            self._held_out = self._cross_validate()

    @traitlets.validate("held_out")
    def _positions_known(self, proposal: Any) -> bool:
        if proposal.value:
            self.answer_held_out()
        return proposal.value


def _to_positions(components: list[Any], panel: PointsPanel) -> list[int]:
    return component_positions(panel.dataset, components)


def _to_components(positions: list[int], panel: PointsPanel) -> list[Any]:
    return component_index(panel.dataset)[positions].tolist()


class ViewPanel(ScatterPanel):
    """A panel whose ``dataset`` is a view, of which it shows one to three components."""

    components = traitlets.Any().tag(sync=True, to_json=_to_positions, from_json=_to_components)
    limits = traitlets.Any(None).tag(sync=True)
    rotation = traitlets.Any(list(framing.ROTATION)).tag(sync=True)

    def __init__(self, view: xr.Dataset, *, data: payload.Payload, **settings: Any) -> None:
        positions = framing.checked_axes(view, settings.get("components"))
        settings["components"] = component_index(view)[positions].tolist()
        settings.setdefault("tool", "pan" if len(positions) == 3 else "lasso")
        super().__init__(view, data=data, **settings)

    @property
    def transparency(self) -> xr.DataArray:
        """τ of each sample, under the present settings."""
        return self._transparency_of(self.components)

    @traitlets.validate("components")
    def _known_components(self, proposal: Any) -> list[Any]:
        return _to_components(framing.checked_axes(self.dataset, proposal.value), self)

    @traitlets.observe("components", "held_out")
    def _reframe(self, _change: Any) -> None:
        being_built = self.comm is None
        if not being_built:
            self.limits = None

    @traitlets.validate("limits")
    def _ordered_limits(self, proposal: Any) -> list[list[float]] | None:
        if proposal.value is None:
            return None
        axes = max(2, len(self.components))
        return [list(pair) for pair in framing.checked_limits(proposal.value, axes)]

    @traitlets.validate("rotation")
    def _two_angles(self, proposal: Any) -> list[float]:
        angles = np.asarray(proposal.value, dtype=float)
        if angles.shape != (2,) or not np.isfinite(angles).all():
            raise ValueError(
                f"rotation must be (azimuth, elevation) in degrees, not {proposal.value!r}."
            )
        return angles.tolist()
