"""The whole workbench in one cell."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr
from IPython.core.getipython import get_ipython

from workbench.app.explorer.controls import Controls
from workbench.app.explorer.downloads import Downloads
from workbench.app.explorer.editing import Editor
from workbench.app.explorer.notices import Notices, plain_words
from workbench.app.explorer.opener import Opened, Opener, opened
from workbench.app.explorer.parts import button, close_all, reveal, row, section
from workbench.app.explorer.pipeline import Analysis, Pipeline
from workbench.app.explorer.recipe import Recipe
from workbench.app.explorer.stage import Stage
from workbench.app.explorer.worker import Worker
from workbench.app.report.account import misfit
from workbench.data.layout import record_of

STYLE = Path(__file__).with_name("explorer.css").read_text(encoding="utf-8")
SECONDS_TO_WAIT_FOR_PICTURE = 0.3  # longer, and a user had better see the progress bar


def explore(ds: Any = None, **choices: Any) -> "Explorer":
    """Open the whole workbench in one cell.

    It opens on PCA, with features of very different spreads scaled and any gaps imputed. Where
    errors are known, MLPCA at the suggested rank comes first if it fits them, the PCA is weighted,
    and plain PCA stands in the comparison.

    Parameters
    ----------
    ds
        A dataset, a file's path, or anything that :func:`dataset` takes. With none, it offers the
        examples and a file upload.
    **choices
        Other first choices, such as ``rank=7``, ``scaling="auto"`` or ``projection="clusters"``.

    Returns
    -------
    Explorer
        A widget. ``result`` is the dataset on show, ``panel`` its panel, ``pinned`` the pinned
        results and ``code()`` a script for the view; ``update(**choices)`` moves the controls.

    See Also
    --------
    panels.scores : One view, for a result that you made yourself.

    Examples
    --------
    >>> import workbench as wb
    >>> app = wb.explore(wb.examples.load("wine"))
    >>> app.result.attrs["steps"]
    'scale → pca'
    >>> app.close()
    """
    return Explorer(ds, choices)


class Explorer(widgets.Box):
    """Steps down one side, and the panel beside them."""

    def __init__(self, ds: Any, choices: dict[str, Any]) -> None:
        self.recipe, self._first_choices = Recipe().changed(**choices), choices
        opening = None if ds is None else opened(lambda: ds, choices)  # bad data raises in the cell
        super().__init__(_dom_classes=["wb-explorer"])
        self._pipeline: Pipeline | None = None
        self._notices = notices = Notices(self, self.cancel)
        self._worker = Worker(notices.working, notices.failed)
        self._opener = Opener(self._open, notices.complain)
        self._editor = Editor(self._follow_edits, notices.complain)
        self._controls = Controls(self.update)
        self._stage = Stage(self._editor.labelled, self._editor.select, self._attempt)
        self._downloads = Downloads(self._stage, self._editor, self._attempt)
        self.children = self._lay_out()
        self._settle()
        if opening is not None:
            self._start(opening)

    @property
    def result(self) -> xr.Dataset | None:
        """The dataset on show, once any fit that is under way has finished."""
        self._worker.wait()
        analysis = self._stage.analysis
        return None if analysis is None else self._editor.labelled(analysis.view)

    @property
    def panel(self) -> Any:
        """The panel on show, once any fit that is under way has finished."""
        self._worker.wait()
        return self._stage.panel

    @property
    def comparison(self) -> Any:
        """The panel that sets this view beside plain PCA and the pinned ones, or None."""
        self._worker.wait()
        return self._stage.comparison

    @property
    def pinned(self) -> dict[str, xr.Dataset]:
        """The pinned results, by name."""
        return dict(self._stage.pinned)

    @property
    def error(self) -> str:
        """What went wrong with the last change, or an empty string."""
        self._worker.wait()
        return self._notices.error.text

    def update(self, **choices: Any) -> None:
        """Change some choices, and refit from the first step that they touch."""
        with self._worker.lock:
            if (pipeline := self._pipeline) is None:
                raise ValueError("There is no data yet: choose an example or upload a file.")
            recipe = self.recipe.changed(**{"tested": False} | choices)
            self._controls.show(recipe)
            self._editor.adopt(recipe.without_samples, recipe.without_features)
            self.recipe = recipe
            self._notices.working("Working")
            self._worker.submit(lambda: pipeline.follow(recipe), self._show_analysis)

    def cancel(self) -> None:
        """Stop the fit that is under way, and put the controls back to the view on show."""
        with self._worker.lock:
            self._worker.cancel()
            if (analysis := self._stage.analysis) is not None:
                self.recipe = analysis.recipe
                self._controls.show(self.recipe)
                self._editor.return_to(self.recipe.without_samples, self.recipe.without_features)
            self._settle()
            if analysis is None and self._pipeline is not None:
                self._notices.welcome.text = "Cancelled. Change any setting to fit again."

    def code(self) -> str:
        """Return a script for the view on show.

        Data from memory or an upload is saved in the working folder for it, over no other file.
        """
        self._worker.wait()
        return self._downloads.script()

    def close(self) -> None:
        """Stop any fit, and release every widget."""
        if getattr(self, "comm", None) is not None:
            self._worker.cancel()
            self._stage.clear()
            close_all([*self.children, self.layout])
            self._pipeline = None
            super().close()

    def __del__(self) -> None:
        """Do nothing: an open widget is collected only as Python exits, too late to close it."""

    def __repr__(self) -> str:
        return "<explorer>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Add a picture, for viewers that run no widgets."""
        formats = super()._repr_mimebundle_(**options)
        patience = SECONDS_TO_WAIT_FOR_PICTURE if _someone_is_watching() else None
        if self._worker.wait(patience) and self._stage.panel is not None:
            formats["image/png"] = self._stage.panel.picture()
        return formats

    def _lay_out(self) -> list[widgets.Widget]:
        editor, stage = self._editor, self._stage
        self._unpin = button("Clear pins", lambda: self._attempt(stage.unpin))
        pin = button("Pin view", lambda: self._attempt(stage.pin), "Keep it in the comparison")
        self._actions = row(
            row(stage.kinds, *editor.sample_widgets),
            row(pin, self._unpin, *self._downloads.buttons),
            kind="actions",
        )
        self._choices = row(*self._controls.errors, *editor.feature_widgets, kind="stack")
        data = section("1  Data and errors", *self._opener.widgets, self._choices)
        notices = (*self._notices.widgets, self._downloads.code)
        return [
            widgets.HTML(f"<style>{STYLE}</style>", layout={"display": "none"}),
            row(data, *self._controls.sections, kind="steps"),
            row(self._actions, *notices, stage.main, stage.beside, kind="stage"),
        ]

    def _open(self, load: Callable[[], xr.Dataset]) -> None:
        with self._worker.lock:
            self._notices.working("Reading")
            self._worker.submit(lambda: opened(load, self._first_choices), self._start)

    def _start(self, opening: Opened) -> None:
        self._pipeline, self.recipe, self._first_choices = opening.pipeline, opening.recipe, {}
        ds, notices = opening.pipeline.data, self._notices
        remedy = "Exclude them, or choose a model under Errors, only where the sd is 0."
        notices.hint.text = opening.note and f"{opening.note} {remedy} Then tick MLPCA."
        notices.reading.text = "\n".join(opening.warnings)
        notices.warnings.text = self._controls.advice.text = ""
        self._stage.clear()
        self._editor.start(ds)
        self._controls.offer(ds)
        self._opener.describe(ds)
        self._settle()
        self.update(tested=self.recipe.tested)

    def _follow_edits(self) -> None:
        edits = self._editor.edits
        without = {"without_samples": edits.samples, "without_features": edits.features}
        if self.recipe != self.recipe.changed(**without):
            self.update(**without)
        else:
            look = {"color": self._editor.label} if edits.classes else {}
            self._attempt(lambda: self._stage.relabel(**look))

    def _show_analysis(self, analysis: Analysis) -> None:
        before, self.recipe = self._stage.analysis, analysis.recipe
        if analysis.advice or (before and before.recipe.rank != self.recipe.rank):
            self._controls.advice.text = analysis.advice
        if self.recipe.mlpca:
            self._notices.hint.text = ""
        elif analysis.advice:
            self._notices.hint.text = analysis.advice
        self._controls.show(self.recipe)
        self._stage.show(analysis)
        entries = record_of(analysis.view).entries
        notes = [analysis.flagged, *(text for step in entries for text in step.warnings)]
        self._notices.warnings.text = "\n".join(filter(None, notes))
        self._controls.misfit.text = misfit(entries) if "value_sd" in analysis.measured else ""
        self._downloads.code.text = ""
        self._settle()

    def _settle(self) -> None:
        """Show what applies now that nothing is running."""
        loaded = self._pipeline is not None
        welcome = "Choose an example, or upload a table of your own."
        self._notices.welcome.text = "" if loaded else welcome
        for part in (self._choices, self._actions, *self._controls.sections):
            reveal(part, loaded)
        reveal(self._unpin, bool(self._stage.pinned))
        self._notices.settled()

    def _attempt(self, action: Callable[[], Any]) -> Any:
        """Run a button's action. Jupyter would hide its error in the log, so show it."""
        with self._worker.lock:
            self._notices.clear_complaint()
            self._downloads.code.text = ""
            try:
                return action()
            except Exception as error:
                return self._notices.complain(plain_words(error))
            finally:
                reveal(self._unpin, bool(self._stage.pinned))


def _someone_is_watching() -> bool:
    """Whether a live front end ran this cell: batch runners such as nbconvert allow no input."""
    request = getattr(get_ipython(), "parent_header", {})
    return bool(request.get("content", {}).get("allow_stdin"))
