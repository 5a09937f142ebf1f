"""What the explorer tells the user: progress, errors and warnings."""

from collections.abc import Callable

import ipywidgets as widgets

from workbench.app.explorer.parts import Text, button, reveal, row


class Notices:
    """The lines above the panel. They dim ``root`` while its view is not what the controls say."""

    def __init__(self, root: widgets.DOMWidget, cancel: Callable[[], None]) -> None:
        self._root, self._stale = root, False
        self.error, self.welcome = Text(kind="error"), Text(kind="welcome")
        # Of the file, of the first choices, and of the steps on show.
        self.reading, self.hint, self.warnings = (Text(kind="warning") for _ in range(3))
        self._doing, self._bar = Text(), widgets.FloatProgress(max=1)
        self._busy = row(self._doing, self._bar, button("Cancel", cancel), kind="busy")
        self.widgets = [
            self._busy,
            self.error,
            self.reading,
            self.hint,
            self.warnings,
            self.welcome,
        ]

    def working(self, label: str, share: float | None = None) -> None:
        label = label.replace("_", " ")
        self._doing.text, self._bar.value = f"{label[:1].upper()}{label[1:]}…", share or 0
        self._set(busy=True, stale=True)

    def failed(self, error: Exception) -> None:
        self.error.text = plain_words(error)
        self._set(busy=False, stale=True)

    def settled(self) -> None:
        self.error.text = ""
        self._set(busy=False, stale=False)

    def complain(self, message: str) -> None:
        self.error.text = message

    def clear_complaint(self) -> None:
        """Take away a complaint, unless it says why the view is dimmed."""
        if not self._stale:
            self.error.text = ""

    def _set(self, *, busy: bool, stale: bool) -> None:
        self._stale = stale
        reveal(self._busy, busy)
        (self._root.add_class if stale else self._root.remove_class)("wb-x-stale")


def plain_words(error: Exception) -> str:
    if isinstance(error, ValueError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Exclude some samples or features."
    return f"This failed unexpectedly ({type(error).__name__}: {error})."
