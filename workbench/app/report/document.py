"""One HTML file with live panels, which needs no network and no Python."""

import base64
import os
import platform
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from workbench.app.report.account import account
from workbench.app.report.in_memory import written
from workbench.app.report.script import Script, script
from workbench.data.history.privacy import shareable
from workbench.data.history.record import is_recorded
from workbench.data.history.registry import step_class
from workbench.data.history.step import Model
from workbench.data.layout import record_of
from workbench.io.atomic import replacing
from workbench.io.saving import save
from workbench.panels import page
from workbench.panels.base import Panel
from workbench.panels.compare_panel import ComparePanel
from workbench.panels.components_panel import components
from workbench.panels.points_panel import OWN_QUALITY
from workbench.panels.predictions_panel import predictions
from workbench.panels.scores_panel import scores

View = xr.Dataset | Panel

TEMPLATE = Path(__file__).with_name("report.html.jinja")
PACKAGES = ("chemometrics-workbench", "numpy", "scipy", "pandas", "xarray", "scikit-learn")
SUITED_PANELS: dict[str, Any] = {"components": components, "predictions": predictions}
MOST_ATTACHED_BYTES = 20_000_000


def report(
    views: View | Sequence[View] | Mapping[str, View],
    path: str | os.PathLike[str],
    *,
    title: str = "Exploratory analysis",
    notes: str = "",
    profiles: bool = True,
) -> Path:
    """Write views, and how they were made, to one HTML file that works offline.

    Parameters
    ----------
    views
        A result, which gets the panel that suits its last model, or any panel,
        which keeps its present settings. Or several of them, as a list or as a dict by heading.
    path
        The file to write. An existing one is replaced only once the new one is whole.
    title, notes
        The heading, and plain text to put under it.
    profiles
        False leaves out the samples' measured values. Their scores and labels remain.

    Returns
    -------
    pathlib.Path
        The file.

    See Also
    --------
    explore, export, save

    Examples
    --------
    >>> import workbench as wb
    >>> wb.report(wb.pca(wb.examples.load("wine")), "wine.html", title="Three cultivars").name
    'wine.html'
    """
    target = checked_path(path)
    with ExitStack() as cleanup:
        panels = {heading: _panel(view, cleanup) for heading, view in _by_heading(views).items()}
        files: dict[str, xr.Dataset] = {}
        sections = [_section(*named, files, profiles) for named in panels.items()]
        attached = {
            name: base64.b64encode(written(name, partial(save, ds))).decode("ascii")
            for name, ds in files.items()
            if profiles and ds.nbytes <= MOST_ATTACHED_BYTES
        }
        shown = list(panels.values())
        raw = (panel.data.get(key) is not None for panel in shown for key in panel.raw_data)
        template = jinja2.Template(
            TEMPLATE.read_text(encoding="utf-8"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        html = template.render(
            title=title,
            notes=notes,
            today=date.today().isoformat(),
            sections=sections,
            attached=attached,
            has_values=profiles and (any(raw) or bool(attached)),
            versions={"Python": platform.python_version()} | {p: version(p) for p in PACKAGES},
            stylesheet=page.stylesheet(shown),
            script=page.script(shown),
        )
    with replacing(target) as scratch:
        scratch.write_text(html, encoding="utf-8")
    return target


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a name that is not a web page's: it may be that of the user's data."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f'A report is a web page, so its name must end in ".html", not "{path}".')
    return Path(path).expanduser()


def _by_heading(views: Any) -> dict[str, View]:
    if isinstance(views, list | tuple):
        views = {f"View {number}": view for number, view in enumerate(views, 1)}
    elif isinstance(views, xr.Dataset) or not isinstance(views, Mapping):
        views = {"": views}
    if not views:
        raise ValueError("A report needs at least one result or panel.")
    return dict(views)


def _panel(view: View, cleanup: ExitStack) -> Panel:
    if isinstance(view, Panel):
        return view
    if not isinstance(view, xr.Dataset):
        raise ValueError(
            f"A report shows results and panels, not this {type(view).__name__}. "
            'Write wb.report(view, "report.html").'
        )
    panel: Panel = SUITED_PANELS.get(_suited_panel(view), scores)(view)
    cleanup.callback(panel.close)
    return panel


def _suited_panel(view: xr.Dataset) -> str:
    """Name the panel that the last model asks for."""
    if is_recorded(view) and "loadings" in view:
        for entry in reversed(record_of(view).entries):
            with suppress(ValueError):  # a user's step, whose code has not been run here
                if issubclass(step := step_class(entry.call), Model):
                    return step.panel
    return "scores"


def _section(
    heading: str, panel: Panel, files: dict[str, xr.Dataset], profiles: bool
) -> dict[str, Any]:
    """Describe a panel for the template, and add to ``files`` those that its script loads."""
    for ds in panel.sources.values():
        shareable(ds)
    printed = _script(panel, files)
    files |= printed.files
    return {
        "heading": heading,
        "panel": page.mount_point(panel, profiles=profiles),
        # A picture of another kind of panel may show measured values.
        "picture": panel.picture() if profiles or panel.entry == "scores" else "",
        "accounts": {name: account(ds) for name, ds in panel.sources.items()},
        "script": printed,
    }


def _script(panel: Panel, files: dict[str, xr.Dataset]) -> Script:
    """Return the code that makes a panel's results, and then opens it as it is now."""
    results = panel.sources
    if not results or not all(map(is_recorded, results.values())):
        return Script("", {})
    compares = isinstance(panel, ComparePanel)
    variables = {name: f"view{n}" if compares else "view" for n, name in enumerate(results, 1)}
    if compares and OWN_QUALITY in panel.dataset:
        own = panel.dataset[OWN_QUALITY].reset_coords(drop=True)
        results = {name: ds.assign({OWN_QUALITY: own}) for name, ds in results.items()}
    printed = script(
        {variables[name]: ds for name, ds in results.items()},
        taken=lambda name, ds: name in files and not files[name].identical(ds),
    )
    named = "".join(f"    {name!r}: {variable},\n" for name, variable in variables.items())
    ending = f"\nviews = {{\n{named}}}\n{panel.code('views')}" if compares else panel.code("view")
    return Script(printed.code + ending, printed.files)
