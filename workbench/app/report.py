"""One HTML file with live panels, which needs no network and no Python."""

import base64
import os
import platform
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from workbench.app.account import account
from workbench.io.atomic import replacing
from workbench.io.netcdf import save
from workbench.panels import page
from workbench.panels.base import Panel
from workbench.panels.scores_panel import scores

View = xr.Dataset | Panel

TEMPLATE = Path(__file__).with_name("report.html.jinja")
PACKAGES = ("chemometrics-workbench", "numpy", "scipy", "pandas", "xarray", "scikit-learn")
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
        A result, which gets a scores panel, or any panel, which keeps its present settings. Or
        several of them, as a list or as a dict by heading.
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
    """
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f'A report is a web page, so its name must end in ".html", not "{path}".')
    with ExitStack() as cleanup:
        panels = {heading: _panel(view, cleanup) for heading, view in _by_heading(views).items()}
        attachments = _Attachments(allowed=profiles)
        sections = [_section(*named, attachments, profiles) for named in panels.items()]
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
            files=attachments.files,
            has_values=profiles and (any(raw) or any(file.content for file in attachments.files)),
            versions={"Python": platform.python_version()} | {p: version(p) for p in PACKAGES},
            stylesheet=page.stylesheet(shown),
            script=page.script(shown),
        )
    with replacing(target) as scratch:
        scratch.write_text(html, encoding="utf-8")
    return target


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
    panel = scores(view)
    cleanup.callback(panel.close)
    return panel


@dataclass(frozen=True)
class _File:
    name: str
    dataset: xr.Dataset
    content: str | None  # in base 64; None if it is left out


class _Attachments:
    """The files that the scripts load: each once, and under a name of its own."""

    def __init__(self, *, allowed: bool) -> None:
        self.allowed = allowed
        self.files: list[_File] = []

    def add(self, name: str, ds: xr.Dataset) -> _File:
        for file in self.files:
            if file.dataset.identical(ds):
                return file
        if any(file.name == name for file in self.files):
            name = f"{Path(name).stem}-{len(self.files) + 1}.nc"
        content = None
        if self.allowed and ds.nbytes <= MOST_ATTACHED_BYTES:
            with tempfile.TemporaryDirectory() as folder:
                save(ds, Path(folder, name))
                content = base64.b64encode(Path(folder, name).read_bytes()).decode("ascii")
        self.files.append(_File(name, ds, content))
        return self.files[-1]


def _section(
    heading: str, panel: Panel, attachments: _Attachments, profiles: bool
) -> dict[str, Any]:
    methods = []
    for name, ds in panel.sources.items():
        made = account(ds)
        code, files = made.script.code if made.script else "", []
        for file_name, dataset in made.script.files.items() if made.script else ():
            files.append(attachments.add(file_name, dataset))
            code = code.replace(f'load("{file_name}")', f'load("{files[-1].name}")')
        if code and len(panel.sources) == 1:
            used = [panel.settings.get(name) for name in ("color", "marker", "quality")]
            for label in (label for label in made.unrecorded_labels if label in used):
                code += f"# The label {label!r} came from outside these steps: assign it here.\n"
            code += panel.code("view")
        methods.append({"name": name, "account": made, "code": code, "files": files})
    # A picture of another kind of panel may show measured values.
    picture = panel.picture() if profiles or panel.entry == "scores" else ""
    return {
        "heading": heading,
        "panel": page.mount_point(panel, profiles=profiles),
        "picture": picture,
        "methods": methods,
    }
