"""One view of a report: its panel or figure, what it shows and found, and its code."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from workbench import panels, plot
from workbench.app.report.opening import opening
from workbench.app.report.pictures import Picture, stills
from workbench.app.report.script import Script, script
from workbench.data.history.privacy import shareable
from workbench.data.history.record import is_recorded
from workbench.data.history.registry import step_class
from workbench.data.history.step import Model
from workbench.data.layout import record_of
from workbench.data.plain_tables import is_plain
from workbench.panels import payload
from workbench.panels.base import Panel
from workbench.panels.compare_panel import ComparePanel
from workbench.panels.points_panel import OWN_QUALITY, PointsPanel
from workbench.views.findings import COMPONENTS, RANKING, Finding
from workbench.views.points import sample_positions
from workbench.views.summary import summary

View = xr.Dataset | Panel | Figure
Files = dict[str, xr.Dataset]

# What a result needs for the panel that its model asks for.
NEEDS = {"components": {"scores", "loadings"}, "predictions": {"predicted", "unlike"}}
SCANS = {"suggested_rank": "rank_scan", "agreement": "ica_scan"}  # by a variable that each has
BYTES_PER_CELL = 12  # a value, its sd and its estimate


@dataclass(frozen=True)
class Section:
    """What the page shows of a view. The ``stills`` replace the panel on paper."""

    heading: str
    opening: list[str] = field(default_factory=list)
    panel: Panel | None = None
    state: dict[str, Any] = field(default_factory=dict)
    stills: list[Picture] = field(default_factory=list)
    figure: Picture | None = None  # in place of a panel
    illustrations: dict[str, Picture] = field(default_factory=dict)  # of findings, by title
    findings: list[Finding] = field(default_factory=list)
    sources: dict[str, xr.Dataset] = field(default_factory=dict)
    code: Script | None = None


def section(heading: str, view: View, files: Files, cleanup: ExitStack, profiles: bool) -> Section:
    """Prepare a view for the page, and add to ``files`` those that its code loads."""
    if isinstance(view, Figure):
        return Section(heading, figure=Picture.of(view))
    if not isinstance(view, Panel | xr.Dataset):
        raise ValueError(
            f"A report shows results, panels and figures, not this {type(view).__name__}. "
            'Write wb.report(view, "report.html").'
        )
    if (
        isinstance(view, xr.Dataset)
        and is_plain(view)
        and "scores" not in view
        and (scan := _scan(heading, view))
    ):
        return scan
    sources = view.sources if isinstance(view, Panel) else {"": view}
    for ds in sources.values():
        shareable(ds)
    panel = view if isinstance(view, Panel) else _suited_panel(view, cleanup)
    result = None if panel and panel.entry in ("compare", "errors", "ridge") else sources.get("")
    found = summary(result).findings if result is not None and is_recorded(result) else []
    if panel and panel.entry == "predictions":  # which shows no components
        found = [finding for finding in found if finding.title != COMPONENTS]
    ranked = any(finding.title == RANKING for finding in found)
    ranking = Picture.of(plot.feature_ranking(sources[""])) if ranked else None
    code = _code(panel, sources, files)
    files |= code.files if code else {}
    return Section(
        heading,
        opening(panel, [finding.verdict for finding in found if finding.verdict]),
        panel,
        _state(panel, profiles) if panel else {},
        stills(panel, profiles=profiles) if panel else [],
        None if panel else ranking,
        {RANKING: ranking} if panel and ranking else {},
        found,
        sources,
        code,
    )


def _scan(heading: str, scan: xr.Dataset) -> Section | None:
    """Show a result that has only figures and tables, with its plot if it has one."""
    if not (found := summary(scan)).findings:
        return None
    drawn = next((getattr(plot, name)(scan) for key, name in SCANS.items() if key in scan), None)
    facts = [f"{name}: {fact}." for name, fact in found.facts.items()]
    return Section(heading, facts, figure=drawn and Picture.of(drawn), findings=found.findings)


def _suited_panel(view: xr.Dataset, cleanup: ExitStack) -> Panel | None:
    """Open the panel that the last model asks for. A ranking with no scores has none."""
    groups = view["effect"].attrs.get("by") if "effect" in view.coords else None
    if groups and "scores" not in view:
        return None
    if "gamma" in view.dims:
        cleanup.callback((trace := panels.ridge(view)).close)
        return trace
    name = _panel_asked_for(view)
    name = name if NEEDS.get(name, {"unknown"}) <= set(view.variables) else "scores"
    groups = groups or ("cluster" if "verdict" in view.variables else None)
    look = {"color": groups} if groups in view.variables else {}
    panel = getattr(panels, name)(view, **look)
    cleanup.callback(panel.close)
    return panel


def _panel_asked_for(view: xr.Dataset) -> str:
    for entry in reversed(record_of(view).entries if is_recorded(view) else ()):
        with suppress(ValueError):  # a user's step, whose code has not been run here
            if issubclass(step := step_class(entry.call), Model):
                return step.panel
    return "scores"


def _state(panel: Panel, profiles: bool) -> dict[str, Any]:
    """Return a panel's state. If not all the profiles fit in it, the selected ones do."""
    state = panel.snapshot(profiles=profiles)
    too_large = profiles and "profiles" in panel.data and panel.data["profiles"] is None
    if too_large and isinstance(panel, PointsPanel) and panel.selection:
        rows = np.array(sample_positions(panel.dataset, panel.selection))
        size = BYTES_PER_CELL * len(rows) * panel.dataset.sizes["feature"]
        kept = rows[:: -(-size // payload.MOST_EMBEDDED_PROFILE_BYTES)].tolist()
        curves = panel.answer_profiles(kept) or {}
        state["data"]["profiles"] = payload.encode(curves | {"rows": kept})
    return state


def _code(panel: Panel | None, results: dict[str, xr.Dataset], files: Files) -> Script | None:
    """Return the code that makes a panel's results, and then opens it as it is now."""
    if not results or not all(map(is_recorded, results.values())):
        return None
    compares = isinstance(panel, ComparePanel)
    variables = {name: f"view{n}" if compares else "view" for n, name in enumerate(results, 1)}
    if isinstance(panel, ComparePanel) and OWN_QUALITY in panel.dataset:
        own = panel.dataset[OWN_QUALITY].reset_coords(drop=True)
        results = {name: ds.assign({OWN_QUALITY: own}) for name, ds in results.items()}
    printed = script(
        {variables[name]: ds for name, ds in results.items()},
        taken=lambda name, ds: name in files and not files[name].identical(ds),
    )
    if panel is None:
        ending = "wb.plot.feature_ranking(view)\n"
    elif compares:
        named = "".join(f"    {name!r}: {variable},\n" for name, variable in variables.items())
        ending = f"\nviews = {{\n{named}}}\n{panel.code('views')}"
    else:
        ending = panel.code("view")
    return Script(printed.code + ending, printed.files)
