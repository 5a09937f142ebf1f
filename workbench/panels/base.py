"""What every panel shares: its script, its data, requests to the kernel and a static picture."""

import base64
import json
from typing import Any, ClassVar

import anywidget
import pandas as pd
import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.data.checks import one_of
from workbench.panels import bundle, payload
from workbench.panels.still import with_picture
from workbench.plot.drawing.style import png
from workbench.views import framing

PICTURE_DPI = 80


class Choice(traitlets.Unicode):  # type: ignore[type-arg]
    """A synced setting that is one of a few words, the first by default."""

    def __init__(self, *choices: str, default: str | None = None) -> None:
        super().__init__(default or choices[0])
        self.choices = choices
        self.tag(sync=True)

    def validate(self, obj: Any, value: Any) -> Any:
        return one_of(str(self.name), value, self.choices)


class Bounded(traitlets.Float):  # type: ignore[type-arg]
    """A synced number that stays within a range, and is whole if its default is."""

    def __init__(self, default: float, low: float, high: float) -> None:
        super().__init__(default, min=low, max=high)
        self.tag(sync=True)

    def validate(self, obj: Any, value: Any) -> float:
        framing.check_range(str(self.name), value, self.min, self.max)
        return int(value) if isinstance(self.default_value, int) else float(value)


def encoded(value: Any, _panel: Any) -> Any:
    """Serialise a trait that holds arrays."""
    return payload.encode(value)


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str | pd.Timestamp):
        return json.dumps(str(value), ensure_ascii=False)
    return repr(value)


class Panel(anywidget.AnyWidget):
    """A widget drawn by ``js/panels/<entry>.js``, and styled by ``<entry>.css`` if there is one.

    A subclass names its ``entry``, passes what it shows as ``data``, declares each setting as a
    synced trait and implements ``figure``. The browser's ``panel.ask("name", {...})`` is answered
    by the method ``answer_name(...)``.
    """

    entry: ClassVar[str]
    # The keys of ``data`` that hold measured values, which a report may be asked to leave out.
    raw_data: ClassVar[tuple[str, ...]] = ("profiles",)

    data = traitlets.Dict().tag(sync=True, to_json=encoded)
    request = traitlets.Unicode().tag(sync=True)
    reply = traitlets.Dict().tag(sync=True, to_json=encoded)
    _colors = traitlets.Dict(payload.colors()).tag(sync=True)
    _constants = traitlets.Dict(payload.CONSTANTS).tag(sync=True)
    _has_kernel = traitlets.Bool(True).tag(sync=True)

    def __init__(self, *, data: payload.Payload, **settings: Any) -> None:
        for name in settings:
            one_of("A setting", name, [*self.setting_names(), "layout"])
        self._esm = bundle.widget_module(self.entry)
        self._css = bundle.stylesheet([self.entry])
        super().__init__(data=data, **settings)

    @classmethod
    def setting_names(cls) -> list[str]:
        """Name the traits that the user may set."""
        names = set(cls.class_trait_names(sync=True)) - set(Panel.class_trait_names())
        return sorted(name for name in names if not name.startswith("_"))

    @property
    def settings(self) -> dict[str, Any]:
        """The present settings, as keywords that reproduce this view."""
        return {name: getattr(self, name) for name in self.setting_names()}

    @property
    def sources(self) -> dict[str, xr.Dataset]:
        """The datasets on show, whose steps a report lists; by name, if there are several."""
        dataset = getattr(self, "dataset", None)
        return {} if dataset is None else {"": dataset}

    def figure(self) -> Figure:
        """Draw the present view as a matplotlib figure."""
        raise NotImplementedError

    def picture(self) -> str:
        """Return a small PNG of the present view, in base 64."""
        return base64.b64encode(png(self.figure(), dpi=PICTURE_DPI)).decode("ascii")

    def code(self, variable: str) -> str:
        """Return a line of Python that opens this panel on ``variable``, as it is now."""
        changed = [
            f"{name}={_literal(value)}"
            for name, value in self.settings.items()
            if value != self.trait_defaults(name)
        ]
        arguments = [variable] * bool(self.sources) + changed
        line = f"wb.panels.{self.entry}({', '.join(arguments)})\n"
        if len(line) <= 100:
            return line
        return f"wb.panels.{self.entry}(\n" + "".join(f"    {a},\n" for a in arguments) + ")\n"

    def snapshot(self, *, profiles: bool = True) -> dict[str, Any]:
        """Return the state with which the panel runs in a page that has no kernel."""
        own = set(self.trait_names(sync=True)) - set(anywidget.AnyWidget.class_trait_names())
        state = self.get_state(sorted(own - {"_esm", "_css", "_anywidget_id"}))
        if not profiles:
            state["data"] |= dict.fromkeys(self.raw_data)
        return state | {"_has_kernel": False, "request": "", "reply": {}}

    @traitlets.observe("data")
    def _forget_replies(self, _change: Any) -> None:
        self.request, self.reply = "", {}

    @traitlets.observe("request")
    def _answer(self, change: Any) -> None:
        if not change.new:
            return
        kind, arguments = json.loads(change.new)
        try:
            answer = {"result": getattr(self, f"answer_{kind}")(**arguments)}
        except ValueError as error:
            answer = {"error": str(error)}
        self.reply = {"request": change.new, **answer}

    def close(self) -> None:
        """Release the panel. ipywidgets would keep its layout alive for good."""
        if self.comm is not None:
            super().close()
            self.layout.close()

    def __repr__(self) -> str:
        return f"<{self.entry} panel>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Add a picture, for viewers that run no widgets."""
        formats, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return with_picture(formats, self.picture()), metadata
