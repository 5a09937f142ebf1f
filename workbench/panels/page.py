"""Panels in a page of their own, with no kernel and no network."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from workbench.panels import bundle
from workbench.panels.base import Panel


def as_json(tree: Any) -> str:
    """Write encoded state as JSON that cannot end the script element that holds it."""
    text = json.dumps(tree, default=lambda view: base64.b64encode(view).decode("ascii"))
    return text.replace("<", r"\u003c")


def mount_point(panel: Panel, *, profiles: bool = True) -> str:
    """Return the HTML that holds a panel's state, and in which it will be drawn."""
    state = as_json(panel.snapshot(profiles=profiles))
    return f'<div data-panel="{panel.entry}"><script type="application/json">{state}</script></div>'


def script(panels: Sequence[Panel]) -> str:
    """Return the module that brings every mount point of a page to life."""
    entries = ["core/stand_in.js", *(f"panels/{panel.entry}.js" for panel in panels)]
    return f'{bundle.link(entries)}modules["core/stand_in.js"].mountPanels(modules);\n'


def stylesheet(panels: Sequence[Panel]) -> str:
    """Return the CSS of the given panels."""
    return bundle.stylesheet(panel.entry for panel in panels)
