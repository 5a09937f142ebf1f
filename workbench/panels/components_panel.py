"""The components panel."""

from typing import Any

import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.data.checks import one_of, whole_number
from workbench.data.components import component_index
from workbench.panels import payload
from workbench.panels.points_panel import PointsPanel
from workbench.plot import component_plots as plots
from workbench.plot import resolution_plots
from workbench.plot.drawing.style import new_figure, styled
from workbench.views import components as parts
from workbench.views import resolution
from workbench.views.labels import label_names
from workbench.views.points import component_positions, sample_positions
from workbench.views.wording import brief, caption, component_titles


def _to_position(component: Any, panel: "ComponentsPanel") -> int:
    return component_positions(panel.dataset, [component])[0]


def _to_component(position: int, panel: "ComponentsPanel") -> Any:
    return component_index(panel.dataset).tolist()[position]


class ComponentsPanel(PointsPanel):
    """One component at a time: its signal, its histogram or its fit, its scores, and any sample."""

    entry = "components"
    raw_data = (*PointsPanel.raw_data, "cells")

    component = traitlets.Any().tag(sync=True, to_json=_to_position, from_json=_to_component)
    by = traitlets.Unicode().tag(sync=True)
    # These three are for a result of ``mcr``.
    measure = traitlets.Unicode().tag(sync=True)
    rotation = traitlets.Int(0).tag(sync=True)
    check = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, view: xr.Dataset, library: Any, beside: xr.Dataset | None, **settings: Any
    ) -> None:
        signals = parts.signals_of(view)
        self._overlays = parts.overlays(view, library, beside)
        cloud = payload.view_payload(view)
        grids = {along: parts.unfolded_plane(view, along) for along in ("sample", "feature")}
        data = {
            "view": cloud,
            "titles": parts.titles_of(view),
            "signals": payload.compact(signals),
            "histograms": [parts.histogram(signal) for signal in signals],
            "overlays": [
                overlay._asdict() | {"values": payload.compact(overlay.values), "color": color}
                for overlay, color in zip(self._overlays, plots.OVERLAY_COLORS, strict=False)
            ],
            "contours": parts.CONTOUR_SHARES,
            "landscape": grids["feature"] and vars(grids["feature"]),
            "map": grids["sample"] and vars(grids["sample"]),
            "ranges": [parts.map_range(scores) for scores in cloud["scores"].T],
            "abscissas": {by: parts.abscissa(view, by) for by in label_names(view)},
            "note": parts.note_on(view),
        }
        self._checks: dict[str, resolution.Check] = {}
        if resolution.is_resolution(view):
            self._cells = resolution.cells_of(view)
            self._checks = {check.name: check for check in resolution.checks_of(view, self._cells)}
            data |= self._resolution_data(view)
            settings = {"measure": "auto", "check": next(iter(self._checks))} | settings
        settings.setdefault("component", component_index(view).tolist()[0])
        settings["by"] = parts.arrangement(view, settings.get("by", "auto"))
        super().__init__(view, data=data, **settings)

    def _resolution_data(self, view: xr.Dataset) -> payload.Payload:
        cells = self._cells._replace(
            observed=payload.compact(self._cells.observed),
            fitted=payload.compact(self._cells.fitted),
        )
        shown = {
            "measures": resolution.MEASURES,
            "scales": {each: resolution.scale_of(view, each) for each in resolution.MEASURES},
            "axes": {each: resolution.axis_of(view, each) for each in resolution.MEASURES},
            "rotations": resolution.rotations_of(view),
            "ratios": view["signal_to_noise"].values if "signal_to_noise" in view else None,
            "checks": list(self._checks.values()),
            "note": resolution.band_note(view),
        }
        return {"resolution": shown, "cells": cells}

    @styled
    def figure(self) -> Figure:
        """Draw the present component, and the sample selected last, as a matplotlib figure."""
        view, at = self.dataset, _to_position(self.component, self)
        rows, signal = sample_positions(view, self.selection), parts.signals_of(view)[at]
        profile = bool(rows) and "value" in view
        depth = plots.room_for_names(view)
        figure = new_figure(
            9.0, 6.0 + depth + max(depth * profile, plots.room_for_classes(view, self.by))
        )
        halves = figure.add_gridspec(2)
        upper = halves[0].subgridspec(1, 2, width_ratios=(2, 1))
        lower = halves[1].subgridspec(1, 1 + profile)
        source, beside, *below = (
            figure.add_subplot(half[slot]) for half in (upper, lower) for slot in range(half.ncols)
        )
        source.set_title(caption(component_titles(view)[at]))
        scores = None
        if self._checks:
            resolution_plots.draw_profile(
                source, view, at, self.measure, self._overlays, self.rotation
            )
            resolution_plots.draw_check(beside, view, self._cells, self._checks[self.check])
            scores = resolution.solution_at(view, self.rotation)[1][at]
        else:
            matches = [(overlay.names[at], overlay.values[at]) for overlay in self._overlays]
            plots.draw_signal(source, view, signal, matches)
            plots.draw_histogram(beside, signal)
        look, tau = self._styling(), self._transparency_of([self.component])
        plots.draw_proportions(below[0], view, at, self.by, look, tau.values, rows, scores)
        if profile:
            below[1].set_title(brief(f"Sample {self.selection[-1]}", 45))
            values = view["value"].isel(sample=rows[-1]).values
            plots.draw_signal(below[1], view, values, variable="value", room=24)
        plots.draw_key(figure, below[0], view, self.by, look)
        return figure

    def code(self, variable: str) -> str:
        """Return Python that opens this panel; the record does not hold what is drawn over it."""
        hint = "# Add library= or beside= to draw the matches.\n" if self._overlays else ""
        return hint + super().code(variable)

    @traitlets.default("fade")
    def _fades_at_first(self) -> bool:
        # A source's largest contributions have its largest errors: fading would hide its episodes.
        return not resolution.is_resolution(self.dataset)

    @traitlets.validate("component")
    def _known_component(self, proposal: Any) -> Any:
        return _to_component(_to_position(proposal.value, self), self)

    @traitlets.validate("by")
    def _known_arrangement(self, proposal: Any) -> str:
        return parts.arrangement(self.dataset, proposal.value)

    @traitlets.validate("measure")
    def _known_measure(self, proposal: Any) -> str:
        if not (self._checks or proposal.value):
            return ""
        return resolution.measure_of(self.dataset, proposal.value)

    @traitlets.validate("rotation")
    def _known_rotation(self, proposal: Any) -> int:
        reach = resolution.rotations_of(self.dataset).reach
        if proposal.value and not reach:
            raise ValueError("rotation needs all the components of wb.ambiguity(wb.mcr(...)).")
        return whole_number("rotation", proposal.value, least=-reach, most=reach)

    @traitlets.validate("check")
    def _known_check(self, proposal: Any) -> str:
        return one_of("check", proposal.value, self._checks or [""])


def components(
    view: xr.Dataset, library: Any = None, *, beside: xr.Dataset | None = None, **settings: Any
) -> ComponentsPanel:
    """Show each source or loading with its histogram and its scores.

    A component is a curve, bars or a landscape, as its axes call for. The scores of an
    unfolded image are a map, on which a click shows that pixel's spectrum. A result of ``mcr``
    shows its fit in place of the histogram. After ``ambiguity`` it has bands, and a slider that
    moves through solutions that fit equally well.

    Parameters
    ----------
    view
        Any result with ``scores`` and ``loadings``: MCR, ICA, PCA, MLPCA and the rest.
    library
        Spectra as for ``match``. The best match is drawn over each component.
    beside
        Another result on the same features. Its closest loading is drawn over each component.
    **settings
        ``component``; ``by`` (``"map"``, ``"sample"`` or a label); ``selection``; and the settings
        of the points, such as ``color`` and ``fade``, as in the scores panel. For ``mcr``,
        ``fade`` starts off, and there are three more: ``measure``, as in ``plot.profiles``;
        ``rotation``, from −10 to 10; and ``check``, which is ``"signal_to_noise"``, or ``"all"`` or
        a species to plot fitted against observed.

    Returns
    -------
    ComponentsPanel
        A widget on which each setting can be read and set, with ``selected`` and ``figure()``.

    See Also
    --------
    workbench.plot.sources : The signals, as a figure.
    workbench.match : Compares the components with a library.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.ica(wb.simulate.mixtures(), 3)
    >>> wb.panels.components(view, component=2)
    <components panel>
    """
    return ComponentsPanel(view, library, beside, **settings)
