"""The whole workbench in one cell."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr
from IPython.core.getipython import get_ipython

from workbench.app.explorer.controls import Controls
from workbench.app.explorer.downloads import Downloads
from workbench.app.explorer.editing import Editor
from workbench.app.explorer.first_view import as_table
from workbench.app.explorer.history import History
from workbench.app.explorer.journal import Journal
from workbench.app.explorer.notices import Notices, plain_words
from workbench.app.explorer.opener import Opener
from workbench.app.explorer.parts import button, close_all, reveal, row, section
from workbench.app.explorer.pipeline import Analysis, Pipeline
from workbench.app.explorer.preview import Preview
from workbench.app.explorer.recipe import Recipe
from workbench.app.explorer.source import File, Source
from workbench.app.explorer.stage import Stage
from workbench.app.explorer.state import State
from workbench.app.explorer.transfer import Upload
from workbench.app.explorer.worker import Worker
from workbench.panels.still import with_picture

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
        examples and a file upload. A result that was made here opens with its settings.
    **choices
        Other first choices, such as ``rank=7``, ``scaling="auto"`` or ``projection="clusters"``.

    Returns
    -------
    Explorer
        A widget. ``result`` is the dataset on show, ``panel`` its panel, ``pinned`` the pinned
        results and ``code()`` a script for the view; ``update(**choices)`` moves the controls,
        and ``undo()`` and ``redo()`` go through the changes.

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
    """Steps down one side, and the panel beside them.

    The work is one :class:`State`. A change asks for another, which the controls show at once and
    which becomes the present one only if its fit succeeds.
    """

    def __init__(self, ds: Any, choices: dict[str, Any], *, journal: Path | None = None) -> None:
        Recipe().changed(**choices)  # bad choices and bad data raise in the cell
        self._first_choices, self._journal = choices, Journal(journal) if journal else None
        self._history, look = self._journal.read() if self._journal else (History(), {})
        opening = self._history.present if ds is None else State.opened(Source.of(ds), choices)
        super().__init__(_dom_classes=["wb-explorer"])
        self._wanted: State | None = None  # what the controls show
        self._unread: Source | None = None  # a file that is being opened
        self._pipeline: Pipeline | None = None
        self._notices = Notices(self, self.cancel, self._dismiss)
        complain = self._notices.complain
        self._worker = Worker(self._notices.working, self._failed)
        self._preview = Preview(lambda source: self._open(lambda: source))
        self._opener = Opener(self._open, self._add_errors, self._preview.open, complain)
        self._editor = Editor(self._change, complain)
        new_samples = Upload("Upload new samples", self._add_samples, complain)
        self._controls = Controls(self._change, new_samples)
        self._stage = Stage(self._editor.select, self._write_down, self._unpin, self._attempt)
        self._stage.look = look
        self._downloads = Downloads(self._stage, self._attempt)
        self.children = self._lay_out()
        self._settle()
        if opening is not None:
            with self._worker.lock:
                self._go_to(opening)

    @property
    def recipe(self) -> Recipe:
        """The choices that the controls show."""
        return self._wanted.recipe if self._wanted else Recipe().changed(**self._first_choices)

    @property
    def result(self) -> xr.Dataset | None:
        """The dataset on show, once any fit that is under way has finished."""
        self._worker.wait()
        return self._stage.analysis.view if self._stage.analysis else None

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
        self._worker.wait()
        state = self._history.present
        return {pin.name: pin.view for pin in state.pins} if state else {}

    @property
    def error(self) -> str:
        """What went wrong with the last change, or an empty string."""
        self._worker.wait()
        return self._notices.error.text

    def update(self, **choices: Any) -> None:
        """Change some choices, and refit from the first step that they touch."""
        with self._worker.lock:
            self._go_to(self._loaded().changed(**choices))
            self._preview.hide()

    def undo(self) -> None:
        """Take back the last change."""
        self._travel(-1)

    def redo(self) -> None:
        """Make again the change that was last taken back."""
        self._travel(1)

    def cancel(self) -> None:
        """Stop the fit that is under way, and put the controls back to the view on show."""
        with self._worker.lock:
            self._worker.cancel()
            self._settle()
            if self._wanted and not self._history.present:
                self._notices.complain("Cancelled. Change any setting to fit again.")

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
            self._history, self._wanted, self._pipeline = History(), None, None
            super().close()

    def __del__(self) -> None:
        """Do nothing: an open widget is collected only as Python exits, too late to close it."""

    def __repr__(self) -> str:
        return "<explorer>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Add a picture, for viewers that run no widgets. ipywidgets 7 never asks for this."""
        formats: Any = getattr(super(), "_repr_mimebundle_", lambda **_: {})(**options)
        patience = SECONDS_TO_WAIT_FOR_PICTURE if _someone_is_watching() else None
        if not self._journal and self._worker.wait(patience) and self._stage.panel is not None:
            return with_picture(formats, self._stage.panel.picture())
        return formats

    def _lay_out(self) -> list[widgets.Widget]:
        editor, stage, notices = self._editor, self._stage, self._notices
        self._undo, self._redo = button("Undo", self.undo), button("Redo", self.redo)
        pin = button("Pin view", lambda: self._attempt(self._pin), "Keep it in the comparison")
        self._actions = row(
            row(stage.kinds, *editor.sample_widgets, row(self._undo, self._redo)),
            row(pin, *self._downloads.buttons),
            kind="actions",
        )
        self._choices = row(*self._controls.errors, *editor.feature_widgets, kind="stack")
        data = section("Data and errors", *self._opener.widgets, self._choices)
        above = (*notices.urgent, self._preview.widget, *notices.lasting, self._downloads.code)
        views = (self._opener.start_page, stage.pins, stage.main, stage.beside)
        return [
            widgets.HTML(f"<style>{STYLE}</style>", layout={"display": "none"}),
            row(data, self._controls.sections, kind="steps"),
            row(self._actions, *above, *views, kind="stage"),
        ]

    def _loaded(self) -> State:
        if self._wanted is None:
            raise ValueError("There is no data yet: choose an example or upload a file.")
        return self._wanted

    def _change(self, **choices: Any) -> None:
        self._attempt(lambda: self.update(**choices))

    def _open(self, choose: Callable[[], Source]) -> None:
        """Open new data, or carry the work over to another reading of the present files."""
        with self._worker.lock:
            if (source := self._attempt(choose)) is None:
                return
            work, first = self._wanted, {} if self._history.present else self._first_choices
            if work and source.rereads(work.data.source):
                self._fit("Reading", lambda: work.read_again(source), unread=source)
            else:
                self._fit("Reading", lambda: State.opened(source, first), unread=source)

    def _add_errors(self, file: File) -> None:
        self._open(lambda: replace(self._loaded().data.source, errors={}).read_with(sd=file))

    def _add_samples(self, files: list[File]) -> None:
        def with_new(state: State) -> State:
            new = state.data.source.like(files, state.data.labels.names)
            return replace(state, new=as_table(new, whole=True))

        with self._worker.lock:
            state = self._loaded()
            self._fit("Reading", lambda: with_new(state))

    def _pin(self) -> None:
        state, analysis = self._stage.current()
        if (pinned := state.pinned(analysis, self._stage.panel.picture())) is not state:
            self._go_to(replace(self._loaded(), pins=pinned.pins))

    def _unpin(self, number: int) -> None:
        self._attempt(lambda: self._go_to(self._loaded().unpinned(number)))

    def _travel(self, steps: int) -> None:
        with self._worker.lock:
            # A change that is still being fitted is the first to be taken back.
            start = self._history.place_of(self._wanted)
            if start is None and steps < 0:
                self.cancel()
            elif start is not None and (state := self._history.at(start + steps)):
                self._go_to(state)

    def _go_to(self, state: State) -> None:
        self._wanted = state
        self._show_controls()
        self._fit("Working", lambda: state)

    def _fit(self, doing: str, make: Callable[[], State], unread: Source | None = None) -> None:
        def fitted() -> tuple[State, Analysis]:
            state = make()
            if self._pipeline is None or self._pipeline.data is not state.data.table:
                self._pipeline = Pipeline(state.data.table)
            return state, self._pipeline.follow(state.recipe, state.new)

        self._unread = unread
        self._notices.complain("")
        self._notices.working(doing)
        self._worker.submit(fitted, lambda outcome: self._commit(*outcome))

    def _commit(self, asked: State, analysis: Analysis) -> None:
        """The one place where the work changes."""
        state = asked.fitted(analysis)
        self._stage.show(state, analysis)
        self._history.arrive(asked, state)
        self._notices.show(state, analysis)
        self._downloads.show()
        opened = self._unread is not None
        self._settle()
        if opened and not state.data.is_result:
            self._preview.open()
        self._write_down()

    def _write_down(self) -> None:
        if self._journal:
            with self._worker.lock:
                self._journal.write(self._history, self._stage.look)

    def _failed(self, error: Exception) -> None:
        unread = self._unread
        self._settle()
        self._notices.complain(plain_words(error))
        if unread is not None and unread.files:
            self._preview.show_failure(unread, str(error))

    def _dismiss(self) -> None:
        with self._worker.lock:
            self._notices.complain("")
            self._preview.hide()
            self._show_controls()

    def _settle(self) -> None:
        """Put the controls back to the present state, now that nothing is running."""
        self._wanted, self._unread = self._history.present or self._wanted, None
        self._show_controls()
        if self._stage.analysis is not None:
            self._controls.describe(self._stage.analysis)
        self._notices.settled()

    def _show_controls(self) -> None:
        state, place = self._wanted, self._history.place_of(self._wanted)
        self._opener.show(state.data if state else None)
        for part in (self._choices, self._controls.sections):
            reveal(part, state is not None)
        reveal(self._actions, self._history.present is not None)
        if state is not None:
            self._controls.show(state)
            self._editor.show(state)
            self._preview.show(state.data)
        self._undo.disabled = place == 0
        self._redo.disabled = place is None or self._history.at(place + 1) is None

    def _attempt(self, action: Callable[[], Any]) -> Any:
        """Run a control's action. Jupyter would hide its error in the log, so show it."""
        with self._worker.lock:
            self._notices.complain("")
            self._downloads.code.text = ""
            try:
                return action()
            except Exception as error:
                self._show_controls()
                return self._notices.complain(plain_words(error))


def _someone_is_watching() -> bool:
    """Whether a live front end ran this cell: batch runners such as nbconvert allow no input."""
    request = getattr(get_ipython(), "parent_header", {})
    return bool(request.get("content", {}).get("allow_stdin"))
