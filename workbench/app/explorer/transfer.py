"""Buttons that carry files and text between the browser and the kernel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

HERE = Path(__file__).parent
MOST_UPLOAD_BYTES = 500_000_000


class Upload(anywidget.AnyWidget):
    """Picks a file and sends it in pieces: a single message over 10 MB closes the connection."""

    _esm = (HERE / "upload.js").read_text(encoding="utf-8")
    label = traitlets.Unicode().tag(sync=True)
    limit = traitlets.Int(MOST_UPLOAD_BYTES).tag(sync=True)
    # Name, size, start, bytes and a serial number. An echo would send the whole file back.
    piece = traitlets.Dict().tag(sync=True, echo_update=False)
    received = traitlets.Float().tag(sync=True)  # the serial number of the last piece

    def __init__(
        self, label: str, deliver: Callable[[str, bytes], None], refuse: Callable[[str], None]
    ) -> None:
        super().__init__(label=label)
        self._deliver, self._refuse, self._content = deliver, refuse, bytearray()

    @traitlets.observe("piece")
    def _add_piece(self, change: Any) -> None:
        name, size, start = (change.new[key] for key in ("name", "size", "start"))
        self._content[start:] = change.new["bytes"]
        self.received = change.new["serial"]
        if size > self.limit:
            self._refuse(
                f'"{name}" has {size / 1e6:,.0f} MB, and the limit is {self.limit / 1e6:.0f} MB.'
                " Open it with wb.explore(wb.read(path))."
            )
        elif len(self._content) == size:
            content, self._content = bytes(self._content), bytearray()
            self._deliver(name, content)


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
