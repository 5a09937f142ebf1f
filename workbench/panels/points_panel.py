"""The settings of any panel that shows samples as points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import traitlets
import xarray as xr

from workbench.panels import payload
from workbench.panels.base import Choice, Panel
from workbench.views import transparency as fading
from workbench.views.axes import feature_axis
from workbench.views.framing import ELLIPSES, check_range, default_opacity, default_point_size
from workbench.views.labels import automatic_color, checked_hidden, read_label
from workbench.views.points import sample_positions
from workbench.views.wording import axis_title

# The settings that ``plot.scores`` takes too.
FIGURE_SETTINGS = (
    *("color", "marker", "hidden", "point_size", "opacity", "ellipses", "selection"),
    *("fade", "quality", "transform", "mapping", "cutoffs"),
)
# The label under which an array of qualities is kept.
OWN_QUALITY = "own_quality"


def _to_positions(selection: list[Any], panel: "PointsPanel") -> list[int]:
    return sample_positions(panel.dataset, selection)


def _to_samples(positions: list[int], panel: "PointsPanel") -> list[Any]:
    return panel.dataset.get_index("sample")[positions].tolist()


class PointsPanel(Panel):
    """A panel with a selection, colours, markers and transparency.

    ``dataset`` supplies the samples and their labels, which reach the browser as ``data.samples``.
    If it has values, ``data.features`` and ``data.profiles`` go too.
    """

    selection = traitlets.Any([]).tag(sync=True, to_json=_to_positions, from_json=_to_samples)
    tool = Choice("lasso", "pan", "nearest")
    nearest = traitlets.CInt(5).tag(sync=True)
    color = traitlets.Unicode("auto", allow_none=True).tag(sync=True)
    marker = traitlets.Unicode("auto", allow_none=True).tag(sync=True)
    hidden = traitlets.Dict().tag(sync=True)
    point_size = traitlets.CFloat().tag(sync=True)
    opacity = traitlets.CFloat().tag(sync=True)
    ellipses = Choice(*ELLIPSES, default="selected")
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
            settings["point_size"] = default_point_size(count)
        if settings.get("opacity") is None:
            settings["opacity"] = default_opacity(count)
        super().__init__(data=self.samples_data() | data, **{"selection": [], **settings})

    @property
    def selected(self) -> xr.Dataset:
        """The selected samples, as a dataset."""
        return self.dataset.isel(sample=np.array(_to_positions(self.selection, self), dtype=int))

    @property
    def figure_settings(self) -> dict[str, Any]:
        """The present look, as keywords of ``plot.scores``."""
        return {name: getattr(self, name) for name in FIGURE_SETTINGS}

    def samples_data(self) -> payload.Payload:
        """Describe the samples, and their profiles if the dataset has any."""
        ds = self.dataset
        data: payload.Payload = {"samples": payload.samples_payload(ds)}
        if "feature" in ds.dims:
            data["features"] = feature_axis(ds)
        if "value" in ds:
            data |= {
                "profiles": payload.profiles_payload(ds),
                "value_title": axis_title(ds["value"]),
            }
        return data

    def answer_profiles(self, rows: list[int]) -> payload.Payload | None:
        """Send profiles that were too large to embed."""
        return payload.profiles_payload(self.dataset, rows)

    @traitlets.validate("selection")
    def _known_samples(self, proposal: Any) -> list[Any]:
        return _to_samples(list(dict.fromkeys(_to_positions(proposal.value, self))), self)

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

    @traitlets.validate("point_size", "opacity", "nearest")
    def _in_range(self, proposal: Any) -> float:
        name = proposal.trait.name
        ranges = {"point_size": (1, 30), "opacity": (0, 1), "nearest": (1, payload.MOST_SAMPLES)}
        check_range(name, proposal.value, *ranges[name])
        return proposal.value
