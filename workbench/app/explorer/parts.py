"""The small ipywidgets that the explorer is laid out with."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets


class Text(widgets.HTML):
    """A paragraph that shows any string as text, and takes no room while it is empty."""

    def __init__(self, text: str = "", *, kind: str = "note") -> None:
        super().__init__(_dom_classes=[f"wb-x-{kind}"])
        self.text = text

    @property
    def text(self) -> str:
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        self._text = text
        # The class keeps MathJax away from a label with dollar signs in it.
        self.value = f'<div class="mathjax_ignore tex2jax_ignore">{html.escape(text)}</div>'
        reveal(self, bool(text))


def reveal(widget: widgets.DOMWidget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


def button(text: str, action: Callable[[], object], tooltip: str = "") -> widgets.Button:
    made = widgets.Button(description=text, tooltip=tooltip or text)
    made.on_click(lambda _: action())
    return made


def tick(title: str) -> widgets.Checkbox:
    return widgets.Checkbox(description=title, indent=False)


def offer(menu: widgets.Dropdown, titles: Mapping[Any, str], value: Any) -> None:
    """Give a menu its items and its value. The key "" stands for None."""
    value = "" if value is None else value
    items = titles if value in titles else {value: str(value), **titles}
    options = tuple((title, key) for key, title in items.items())
    if tuple(menu.options) != options:
        menu.options = options
    menu.value = value


def fill(box: widgets.Box, children: Sequence[widgets.Widget]) -> None:
    """Replace what a box holds, and close what goes. An empty box takes no room."""
    old, box.children = box.children, tuple(children)
    reveal(box, bool(children))
    close_all(child for child in old if child not in children)


def row(*children: widgets.Widget, kind: str = "row") -> widgets.Box:
    return widgets.Box(children, _dom_classes=[f"wb-x-{kind}"])


def section(title: str, *children: widgets.Widget) -> widgets.Box:
    return row(Text(title, kind="heading"), *children, kind="section")


def close_all(roots: Iterable[Any]) -> None:
    """Close widgets with all that they hold: the registry keeps each alive until then."""
    for widget in roots:
        if isinstance(widget, widgets.Widget):
            close_all([getattr(widget, "layout", None), getattr(widget, "style", None)])
            close_all(getattr(widget, "children", ()))
            widget.close()
