"""Widgets that carry files, text and signs of life between the browser and the kernel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

HERE = Path(__file__).parent
MOST_UPLOAD_BYTES = 500_000_000


class Upload(anywidget.AnyWidget):
    """Takes files and sends them in pieces: a single message over 10 MB closes the connection.

    It is a button, or a ``zone`` that takes a folder too. Files can be dropped on either.
    """

    _esm = (HERE / "upload.js").read_text(encoding="utf-8")
    label = traitlets.Unicode().tag(sync=True)
    zone = traitlets.Bool().tag(sync=True)
    limit = traitlets.Int(MOST_UPLOAD_BYTES).tag(sync=True)
    # A file's name, size, place in the upload, start and bytes; the upload's total size, whether
    # more files follow, and a serial number. An echo would send the whole file back.
    piece = traitlets.Dict().tag(sync=True, echo_update=False)
    received = traitlets.Float().tag(sync=True)  # the serial number of the last piece

    def __init__(
        self,
        label: str,
        deliver: Callable[[list[dict[str, Any]]], object],
        refuse: Callable[[str], None],
        *,
        zone: bool = False,
    ) -> None:
        super().__init__(label=label, zone=zone)
        self._deliver, self._refuse, self._content = deliver, refuse, bytearray()
        self._files: list[dict[str, Any]] = []

    @traitlets.observe("piece")
    def _add_piece(self, change: Any) -> None:
        piece = change.new
        self._content[piece["start"] :] = piece["bytes"]
        self.received = piece["serial"]
        if (total := piece.get("total", piece["size"])) > self.limit:
            self._refuse(
                f"This is {total / 1e6:,.0f} MB, and the limit is {self.limit / 1e6:.0f} MB."
                " Save the part that you need, or open it from a notebook."
            )
        elif len(self._content) == piece["size"]:
            content, self._content = bytes(self._content), bytearray()
            self._files[piece.get("place", 0) :] = [{"name": piece["name"], "content": content}]
            if not piece.get("more"):
                files, self._files = self._files, []
                self._deliver(files)


class Pulse(anywidget.AnyWidget):
    """Asks for Python whenever the user acts, and says so on the page if no answer comes."""

    _esm = (HERE / "pulse.js").read_text(encoding="utf-8")
    asked = traitlets.Float().tag(sync=True)
    answered = traitlets.Float().tag(sync=True)

    @traitlets.observe("asked")
    def _answer(self, change: Any) -> None:
        self.answered = change.new


class Fetch(anywidget.AnyWidget):
    """Asks the kernel for a file to download, or for text to copy.

    ``make`` returns ``{"name": ..., "bytes": ...}``, ``{"text": ...}``, or ``{}`` if it failed.
    """

    _esm = (HERE / "fetch.js").read_text(encoding="utf-8")
    label = traitlets.Unicode().tag(sync=True)
    requests = traitlets.Int().tag(sync=True)
    parcel = traitlets.Dict().tag(sync=True)

    def __init__(self, label: str, make: Callable[[], dict[str, Any]]) -> None:
        super().__init__(label=label)
        self._make = make

    @traitlets.observe("requests")
    def _answer(self, change: Any) -> None:
        self.parcel = {"request": change.new, **self._make()}
        self.parcel = {}  # or the file would stay in memory, and in the notebook's widget state
