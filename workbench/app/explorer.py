"""The whole workbench in one cell."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, cast

import ipywidgets as widgets
import xarray as xr
from IPython.core.getipython import get_ipython

from workbench.app.controls import Controls
from workbench.app.editing import Editor
from workbench.app.opener import Loader, Opener
from workbench.app.parts import Text, button, close_all, reveal, row, section
from workbench.app.recipe import Outcome, Pipeline, Recipe, as_table, first_recipe
from workbench.app.stage import Stage
from workbench.app.takeaways import Takeaways
from workbench.app.worker import Worker
from workbench.data.checks import one_of
from workbench.data.layout import record_of

STYLE = Path(__file__).with_name("explorer.css").read_text(encoding="utf-8")
SECONDS_TO_WAIT_FOR_PICTURE = 0.3  # longer, and a user had better see the progress bar


def explore(ds: Any = None, **choices: Any) -> "Explorer":
    """Open the whole workbench in one cell.

    Where errors are known it opens on MLPCA at the suggested rank and a weighted PCA, with plain
    PCA in the comparison. Otherwise it opens on PCA, with missing cells estimated first.

    Parameters
    ----------
    ds
        A dataset, or anything that :func:`dataset` takes. With none, it offers the examples and a
        file upload.
    **choices
        Other first choices, such as ``rank=7``, ``scaling="auto"`` or ``projection="clusters"``.

    Returns
    -------
    Explorer
        A widget. ``result`` is the dataset on show, ``panel`` its panel, ``pinned`` the pinned
        results and ``code()`` a script for the view; ``update(**choices)`` moves the controls.
    """
    return Explorer(None if ds is None else as_table(ds), choices)


class Explorer(widgets.Box):
    """Steps down one side, and the panel beside them."""

    def __init__(self, ds: xr.Dataset | None, choices: dict[str, Any]) -> None:
        self.recipe = _changed(Recipe(), choices)
        opening = None if ds is None else first_recipe(ds)  # bad data raises here, in the cell
        self._pipeline: Pipeline | None = None
        self._worker = Worker(self._show_progress, self._show_failure)
        self._opener = Opener(self._open, self._complain)
        self._editor = Editor(self._follow_edits, self._complain)
        self._controls = Controls(self.update)
        self._stage = Stage(self._editor.labelled, self._editor.select)
        self._stage.kind.observe(lambda _: self._attempt(self._redraw), "value")
        self._takeaways = Takeaways(self._stage, self._editor, self._attempt)
        super().__init__(self._lay_out(), _dom_classes=["wb-explorer"])
        self._settle()
        if ds is not None and opening is not None:
            self._start((ds, _changed(opening[0], choices), opening[1]))

    @property
    def result(self) -> xr.Dataset | None:
        """The dataset on show, once any fit that is under way has finished."""
        self._worker.wait()
        outcome = self._stage.outcome
        return None if outcome is None else self._editor.labelled(outcome.view)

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
        return self._error.text

    def update(self, **choices: Any) -> None:
        """Change some choices, and refit from the first step that they touch."""
        with self._worker.lock:
            if (pipeline := self._pipeline) is None:
                raise ValueError("There is no data yet: choose an example or upload a file.")
            before, recipe = self.recipe, _changed(self.recipe, {"tested": False} | choices)
            self._controls.show(recipe)
            self._editor.adopt(recipe.without_samples, recipe.without_features)
            self.recipe = recipe
            if "ica" in (before.projection, recipe.projection) and "projection" in choices:
                self._turn_to("Components" if recipe.projection == "ica" else "Scores")
            self._show_progress("Working", None)
            self._worker.submit(lambda: pipeline.follow(recipe), self._show_outcome)

    def cancel(self) -> None:
        """Stop the fit that is under way, and put the controls back to the view on show."""
        with self._worker.lock:
            self._worker.cancel()
            if (outcome := self._stage.outcome) is not None:
                self.recipe = outcome.recipe
                self._controls.show(self.recipe)
                self._editor.return_to(self.recipe.without_samples, self.recipe.without_features)
            self._settle()

    def code(self) -> str:
        """Return a script for the view on show.

        Data from memory or an upload is saved in the working folder for it, over no other file.
        """
        self._worker.wait()
        return self._takeaways.script()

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
        self._about, self._error = Text(), Text(kind="error")
        self._hint, self._warnings = Text(kind="warning"), Text(kind="warning")
        self._doing = Text()
        self._welcome = Text(kind="welcome")
        self._bar = widgets.FloatProgress(max=1)
        self._busy = row(self._doing, self._bar, button("Cancel", self.cancel), kind="busy")
        self._unpin = button("Clear pins", lambda: self._attempt(self._clear_pins))
        pin = button("Pin view", lambda: self._attempt(stage.pin), "Keep it in the comparison")
        self._actions = row(
            row(stage.kind, *editor.sample_widgets),
            row(pin, self._unpin, *self._takeaways.buttons),
            kind="actions",
        )
        self._choices = row(*self._controls.errors, *editor.feature_widgets, kind="stack")
        data = section("1  Data and errors", *self._opener.widgets, self._about, self._choices)
        notices = (self._error, self._hint, self._warnings, self._takeaways.code, self._welcome)
        return [
            widgets.HTML(f"<style>{STYLE}</style>", layout={"display": "none"}),
            row(data, *self._controls.sections, kind="steps"),
            row(self._actions, self._busy, *notices, stage.main, stage.beside, kind="stage"),
        ]

    def _open(self, load: Loader) -> None:
        with self._worker.lock:
            self._show_progress("Reading", None)
            self._worker.submit(lambda: (ds := load(), *first_recipe(ds)), self._start)

    def _start(self, opening: tuple[xr.Dataset, Recipe, str]) -> None:
        ds, self.recipe, note = opening
        self._hint.text = note and f"{note} Choose a model under Errors, only where the sd is 0."
        self._pipeline = Pipeline(ds)
        self._stage.clear()
        self._turn_to("Components" if self.recipe.projection == "ica" else "Scores")
        self._editor.start(ds)
        self._controls.offer(ds)
        self._controls.advice.text = ""
        self._about.text = _about(ds)
        self._settle()
        self.update(tested=self.recipe.tested)

    def _follow_edits(self) -> None:
        edits = self._editor.edits
        without = {"without_samples": edits.samples, "without_features": edits.features}
        if self.recipe != _changed(self.recipe, without):
            self.update(**without)
        else:
            self._attempt(
                lambda: self._redraw(**{"color": self._editor.label} if edits.classes else {})
            )

    def _turn_to(self, kind: str) -> None:
        """Choose the kind of panel for the next outcome, without redrawing this one."""
        outcome, self._stage.outcome = self._stage.outcome, None
        self._stage.kind.value = kind
        self._stage.outcome = outcome

    def _redraw(self, **look: Any) -> None:
        if self._stage.outcome is not None:
            self._stage.show(self._stage.outcome, **look)

    def _clear_pins(self) -> None:
        self._stage.pinned.clear()
        self._redraw()

    def _show_outcome(self, outcome: Outcome) -> None:
        before = self._stage.outcome
        self._stage.show(outcome)
        if outcome.advice or (before and before.recipe.rank != outcome.recipe.rank):
            self._controls.advice.text = outcome.advice
        if outcome.recipe.noise != "given":
            self._hint.text = ""
        self.recipe = outcome.recipe
        self._controls.show(self.recipe)
        entries = record_of(outcome.view).entries
        self._warnings.text = "\n".join(text for entry in entries for text in entry.warnings)
        self._takeaways.code.text = ""
        self._settle()

    def _show_progress(self, label: str, share: float | None) -> None:
        self._doing.text, self._bar.value = f"{label[:1].upper()}{label[1:]}…", share or 0
        reveal(self._busy, True)
        self.add_class("wb-x-stale")

    def _show_failure(self, error: Exception) -> None:
        self._settle()
        self._complain(_plain_words(error))
        self.add_class("wb-x-stale")  # the view on show is not the one that the controls describe

    def _complain(self, message: str) -> None:
        self._error.text = message

    def _settle(self) -> None:
        """Show what applies now that nothing is running."""
        self._error.text = ""
        loaded = self._pipeline is not None
        self._welcome.text = "" if loaded else "Choose an example, or upload a table of your own."
        for part in (self._choices, *self._controls.sections):
            reveal(part, loaded)
        reveal(self._actions, loaded)
        reveal(self._unpin, bool(self._stage.pinned))
        reveal(self._busy, False)
        self.remove_class("wb-x-stale")

    def _attempt(self, action: Callable[[], Any]) -> Any:
        """Run a button's action. Jupyter would hide its error in the log, so show it."""
        with self._worker.lock:
            try:
                if "wb-x-stale" not in self._dom_classes:
                    self._error.text = ""
                return action()
            except Exception as error:
                return self._complain(_plain_words(error))
            finally:
                reveal(self._unpin, bool(self._stage.pinned))


def _changed(recipe: Recipe, choices: dict[str, Any]) -> Recipe:
    for name in choices:
        one_of("A choice", name, [field.name for field in fields(Recipe)])
    settled = {k: tuple(v) if k.startswith("without_") else v for k, v in choices.items()}
    if choices.get("rank"):
        settled.setdefault("mlpca", True)
    return replace(recipe, **cast(dict[str, Any], settled))


def _someone_is_watching() -> bool:
    """Whether a live front end ran this cell: batch runners such as nbconvert allow no input."""
    request = getattr(get_ipython(), "parent_header", {})
    return bool(request.get("content", {}).get("allow_stdin"))


def _about(ds: xr.Dataset) -> str:
    size = f"{ds.sizes['sample']:,} samples × {ds.sizes['feature']:,} features"
    missing = int(ds["value"].isnull().sum())
    return size + f", {missing:,} cells missing" * bool(missing)


def _plain_words(error: Exception) -> str:
    if isinstance(error, ValueError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Exclude some samples or features."
    return f"This failed unexpectedly ({type(error).__name__}: {error})."
