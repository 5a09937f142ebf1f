"""The work on disk, from which a page of ``workbench app`` comes back after a reload."""

import pickle
import uuid
from pathlib import Path
from typing import Any

import xarray as xr

from workbench.app.explorer.history import History
from workbench.io.atomic import replacing

LARGE = 100_000  # bytes


class Journal:
    """Keeps the history and the panel's look in a private folder. Data is written only once."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._latest = folder, folder / "history"
        self._files: dict[int, tuple[Any, str]] = {}  # each part is held, so that its id stays

    def write(self, history: History, look: dict[str, Any]) -> None:
        known, used = self._files, dict[int, tuple[Any, str]]()
        folder = self._folder

        class Writer(pickle.Pickler):
            def persistent_id(self, part: Any) -> str | None:
                if not (
                    isinstance(part, xr.Dataset) or (type(part) is bytes and len(part) > LARGE)
                ):
                    return None
                name = used.setdefault(id(part), known.get(id(part), (part, uuid.uuid4().hex)))[1]
                if not (folder / name).exists():
                    with replacing(folder / name) as scratch, scratch.open("wb") as file:
                        pickle.dump(part, file)
                return name

        with replacing(self._latest) as scratch, scratch.open("wb") as file:
            Writer(file).dump((history, look))
        self._files = used
        for key in known.keys() - used.keys():
            (folder / known[key][1]).unlink(missing_ok=True)

    def read(self) -> tuple[History, dict[str, Any]]:
        folder, parts = self._folder, dict[str, Any]()

        class Reader(pickle.Unpickler):
            def persistent_load(self, name: str) -> Any:
                if name not in parts:
                    with (folder / name).open("rb") as file:
                        parts[name] = pickle.load(file)
                return parts[name]

        if not self._latest.exists():
            return History(), {}
        with self._latest.open("rb") as file:
            history, look = Reader(file).load()
        self._files = {id(part): (part, name) for name, part in parts.items()}
        return history, look
