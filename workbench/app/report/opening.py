"""Two or three plain sentences on what a picture shows, for a reader who knows no chemometrics."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from workbench.data.components import component_names
from workbench.panels.base import Panel
from workbench.panels.compare_panel import ComparePanel
from workbench.panels.components_panel import ComponentsPanel
from workbench.panels.errors_panel import ErrorsPanel
from workbench.panels.oblique_panel import ObliquePanel
from workbench.panels.points_panel import PointsPanel, ViewPanel
from workbench.panels.predictions_panel import PredictionsPanel
from workbench.views.labels import read_label
from workbench.views.phrases import counted, listed
from workbench.views.points import cloud_of, component_positions
from workbench.views.resolution import is_resolution
from workbench.views.transparency import INVISIBLE, QUALITIES

MOST_SENTENCES = 3
FAINT_BECAUSE = "A point is faint if measurement errors make its place uncertain"
ABOUT_BARS = "Each bar is a feature: the longer it is, the more the groups of samples differ in it."


def opening(panel: Panel | None, verdicts: Sequence[str]) -> list[str]:
    """Say what a panel shows (or a ranking, which has none), then the verdicts that have room."""
    sentences = [ABOUT_BARS] if panel is None else list(filter(None, _about(panel)))
    return [*sentences, *verdicts][:MOST_SENTENCES]


def _about(panel: Panel) -> list[str]:
    if isinstance(panel, PredictionsPanel):
        return _predictions(panel)
    if isinstance(panel, ComponentsPanel):
        return _components(panel.dataset)
    if isinstance(panel, ComparePanel):
        fades = panel.fade and any("scores_cov" in view for view in panel.views.values())
        return [
            f"Each plot shows the samples as points{_colours(panel)}, by a different analysis.",
            "Points that lie close together are samples that the analysis finds alike.",
            f"{FAINT_BECAUSE}." * fades,
        ]
    if isinstance(panel, ViewPanel):
        return _scores(panel)
    if isinstance(panel, ErrorsPanel):
        shown = "These plots show how large the measurement errors are, and where."
        return [shown, panel.structure.description]
    if isinstance(panel, ObliquePanel):
        return [
            "The point is one made-up measurement, and the ellipse is its error.",
            "PCA moves it straight to the line, and MLPCA moves it in the way that its error "
            "makes most likely.",
        ]
    return []


def _colours(panel: PointsPanel) -> str:
    return f", coloured by {read_label(panel.dataset, panel.color).title}" if panel.color else ""


def _scores(panel: ViewPanel) -> list[str]:
    view = panel.dataset
    positions = component_positions(view, panel.components)
    axes = listed([component_names(view)[at] for at in positions])
    if "explained" in view.variables and view["explained"].dims == ("component",):
        axes += f" ({view['explained'].values[positions].sum():.0%} of the variation in the data)"
    return [
        f"Each point is one of {counted(view.sizes['sample'], 'sample')}{_colours(panel)}, and "
        f"points that lie close together are alike in {axes}.",
        _fading(panel, cloud_of(view, positions).placed),
    ]


def _fading(panel: ViewPanel, placed: np.ndarray) -> str:
    own_quality = panel.quality not in QUALITIES
    unplaced = f"; {counted((~placed).sum(), 'sample')} could not be placed" * (not placed.all())
    if not own_quality and "scores_cov" not in panel.dataset:
        return f"The measurement errors are not known, so all points are drawn alike{unplaced}."
    if not panel.fade:
        return f"Fading is off, so uncertain points look as firm as the others{unplaced}."
    tau = panel.transparency.values[placed]
    reason = FAINT_BECAUSE
    if own_quality:
        reason = "A point is faint if the author's own measure of its quality is poor"
    gone, faint = (tau > INVISIBLE).sum(), ((tau > 1 - INVISIBLE) & (tau <= INVISIBLE)).sum()
    counts = [
        f"{count:,} {'is' if count == 1 else 'are'} {state}"
        for count, state in ((faint, "faint"), (gone, "too faint to see"))
        if count
    ]
    return f"{reason}: here {listed(counts) or 'none is'}{unplaced}."


def _components(view: xr.Dataset) -> list[str]:
    parts = counted(view.sizes["component"], "component")
    found = f"The plots show {parts} found in {counted(view.sizes['sample'], 'sample')}"
    if not is_resolution(view):
        return [
            f"{found}: each one's pattern, and how much of it is in each sample.",
            f"{FAINT_BECAUSE}." * ("scores_cov" in view),
        ]
    others = "bands cover other solutions that fit equally well"
    if "loadings_low" not in view:
        others = "other solutions may fit equally well"
    faint = ", and faint points are uncertain amounts" * ("scores_cov" in view)
    return [
        f"{found}, such as sources or pure substances: each one's profile, and its amount in each "
        "sample.",
        f"{others.capitalize()}{faint}.",
    ]


def _predictions(panel: PredictionsPanel) -> list[str]:
    shown = panel.shown
    held_out = " while it was held out of the fit" * ("fold" in shown.dataset)
    if held_out and panel.has_new:
        held_out = " without having seen it"
    if not shown.is_calibration:
        what = f"The grid counts the samples by the class that the model gave each one{held_out}"
        what += ", and each point is one sample"
    elif shown.main_axes[0] == "measured":
        what = f"Each point is a sample's {panel.target}, as measured and as the model predicted it"
        what += f"{held_out}: the nearer to the diagonal, the better"
    else:
        what = f"Each point is the {panel.target} that the model predicts for one sample"
    count = counted(panel.n_components, "component")
    trial = f"The plots are for {count}, but the model and the figures here are for {shown.chosen}."
    return [f"{what}.", trial * (panel.n_components != shown.chosen)]
