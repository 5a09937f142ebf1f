"""What the explorer tells the user: progress, errors, warnings and findings."""

from collections.abc import Callable

import ipywidgets as widgets

from workbench.app.explorer.parts import Text, button, reveal, row
from workbench.app.explorer.pipeline import Analysis
from workbench.app.explorer.state import State
from workbench.app.explorer.transfer import Pulse
from workbench.app.wording import on_screen
from workbench.data.layout import record_of

ZERO_SD = "Exclude them, or choose a model under Errors, only where the sd is 0. Then tick MLPCA."


class Notices:
    """The lines above the panel. They dim ``root`` while a fit is under way."""

    def __init__(
        self, root: widgets.DOMWidget, cancel: Callable[[], None], dismiss: Callable[[], None]
    ) -> None:
        self._root, self.error = root, Text(kind="message")
        self._failure = row(self.error, button("Dismiss", dismiss), kind="error")
        # Of the file, of the first choices, and of the steps on show.
        self.reading, self.hint, self.warnings = (Text(kind="warning") for _ in range(3))
        self.findings = Text(kind="finding")
        self._doing, self._bar = Text(), widgets.FloatProgress(max=1)
        self._busy = row(self._doing, self._bar, button("Cancel", cancel), kind="busy")
        self.urgent = [Pulse(), self._busy, self._failure]
        self.lasting = [self.reading, self.hint, self.warnings, self.findings]
        self.complain("")

    def working(self, label: str, share: float | None = None) -> None:
        label = label.replace("_", " ")
        self._doing.text, self._bar.value = f"{label[:1].upper()}{label[1:]}…", share or 0
        reveal(self._busy, True)
        self._root.add_class("wb-x-stale")

    def settled(self) -> None:
        reveal(self._busy, False)
        self._root.remove_class("wb-x-stale")

    def complain(self, message: str) -> None:
        self.error.text = message
        reveal(self._failure, bool(message))

    def show(self, state: State, analysis: Analysis) -> None:
        recipe = analysis.recipe
        self.reading.text = "\n".join(map(on_screen, state.data.warnings))
        hint = f"{state.note} {ZERO_SD}" if state.note else analysis.advice
        self.hint.text = on_screen(hint) if recipe.family == "view" and not recipe.mlpca else ""
        notes = [analysis.flagged]
        if recipe.estimates and recipe.axes != (recipe.components or 2):
            notes.append(f"The view has no more axes than MLPCA's rank, which is {recipe.rank}.")
        notes += [text for step in record_of(analysis.view).entries for text in step.warnings]
        self.warnings.text = "\n".join(on_screen(note) for note in notes if note)
        self.findings.text = "\n".join(map(on_screen, analysis.findings))


def plain_words(error: Exception) -> str:
    if isinstance(error, ValueError | OSError):
        return on_screen(str(error))
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Exclude some samples or features."
    return f"This failed unexpectedly ({type(error).__name__}: {error})."
