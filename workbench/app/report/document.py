"""One HTML file with live panels, which needs no network and no Python."""

import base64
import os
import platform
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from workbench.app.report.account import Account, account
from workbench.app.report.contents import VALUES, contents
from workbench.app.report.in_memory import written
from workbench.app.report.section import Files, Section, View, section
from workbench.io.atomic import replacing
from workbench.io.saving import save
from workbench.panels import page
from workbench.views.phrases import listed
from workbench.views.summary import as_html

TEMPLATE = Path(__file__).with_name("report.html.jinja")
PACKAGES = ("chemometrics-workbench", "numpy", "scipy", "pandas", "xarray", "scikit-learn")
MOST_ATTACHED_BYTES = 20_000_000


def report(
    views: View | Sequence[View] | Mapping[str, View],
    path: str | os.PathLike[str],
    *,
    title: str = "Exploratory analysis",
    notes: str | Mapping[str, str] = "",
    profiles: bool = True,
) -> Path:
    """Write views, and how they were made, to one HTML file that works offline.

    Parameters
    ----------
    views
        A result, which gets the panel that suits it, with its verdict and key tables; any panel,
        which keeps its present settings; or a matplotlib figure. Or several of them, as a list or
        as a dict by heading.
    path
        The file to write. An existing one is replaced only once the new one is whole.
    title
        The heading.
    notes
        Plain text to put under the title; or a dict of texts by heading, such as ``"Question"``
        and ``"Conclusion"``.
    profiles
        False leaves out the samples' measured values. Their scores and labels remain, and so do
        the figures that you pass.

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
        files: Files = {}
        sections = [section(*named, files, cleanup, profiles) for named in _by_heading(views)]
        attached = {
            n: ds for n, ds in files.items() if profiles and ds.nbytes <= MOST_ATTACHED_BYTES
        }
        panels = [each.panel for each in sections if each.panel]
        held = contents(sections, list(attached.values()))
        notes = notes if isinstance(notes, Mapping) else {"": notes}
        template = jinja2.Template(
            TEMPLATE.read_text(encoding="utf-8"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        html = template.render(
            title=title,
            notes={heading: text.strip() for heading, text in notes.items() if text},
            today=date.today().isoformat(),
            sections=sections,
            accounts=_accounts(sections),
            attached={
                name: base64.b64encode(written(name, partial(save, ds))).decode("ascii")
                for name, ds in attached.items()
            },
            contents=listed(held),
            has_values=any(VALUES in kind for kind in held),
            versions={"Python": platform.python_version()} | {p: version(p) for p in PACKAGES},
            panels=panels,
            page=page,
            as_html=as_html,
            listed=listed,
        )
    with replacing(target) as scratch:
        scratch.write_text(html, encoding="utf-8")
    return target


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a name that is not a web page's: it may be that of the user's data."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f'A report is a web page, so its name must end in ".html", not "{path}".')
    return Path(path).expanduser()


def _by_heading(views: Any) -> list[tuple[str, View]]:
    if isinstance(views, list | tuple):
        views = {f"View {number}": view for number, view in enumerate(views, 1)}
    elif isinstance(views, xr.Dataset) or not isinstance(views, Mapping):
        views = {"": views}
    if not views:
        raise ValueError("A report needs at least one result or panel.")
    return list(views.items())


def _accounts(sections: Sequence[Section]) -> list[tuple[Account, list[str]]]:
    """Return each different account once, with the names of all the views that it tells of."""
    told: list[tuple[Account, list[str]]] = []
    for each in sections:
        for name, ds in each.sources.items():
            made = account(ds)
            if (names := next((names for other, names in told if other == made), None)) is None:
                told.append((made, names := []))
            places = [f"“{place}”" for place in (name, each.heading) if place]
            names += [" in ".join(places)] * bool(places)
    return told
