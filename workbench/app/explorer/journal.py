"""The state on disk, from which a page of ``workbench app`` comes back after a reload."""

import pickle
import uuid
from pathlib import Path
from typing import Any

import xarray as xr

from workbench.app.explorer.state import State
from workbench.io.atomic import replacing

LARGE = 100_000  # bytes


class Journal:
    """Keeps the latest state in a private folder. Data is written once, and not at each change."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._latest = folder, folder / "state"
        self._written: dict[int, tuple[Any, str]] = {}  # each part is held, so that its id stays

    def write(self, state: State) -> None:
        used: dict[int, tuple[Any, str]] = {}

        def file_of(part: Any) -> str | None:
            if not (isinstance(part, xr.Dataset) or (type(part) is bytes and len(part) > LARGE)):
                return None
            name = (self._written | used).get(id(part), (part, uuid.uuid4().hex))[1]
            if not (self._folder / name).exists():
                with (self._folder / name).open("wb") as file:
                    pickle.dump(part, file)
            used[id(part)] = part, name
            return name

        with replacing(self._latest) as scratch, scratch.open("wb") as file:
            type("Writer", (pickle.Pickler,), {"persistent_id": staticmethod(file_of)})(file).dump(
                state
            )
        for key in self._written.keys() - used.keys():
            (self._folder / self._written[key][1]).unlink(missing_ok=True)
        self._written = used

    def read(self) -> State | None:
        if not self._latest.exists():
            return None

        def part_in(name: str) -> Any:
            with (self._folder / name).open("rb") as file:
                part = pickle.load(file)
            self._written[id(part)] = part, name
            return part

        reader = type("Reader", (pickle.Unpickler,), {"persistent_load": staticmethod(part_in)})
        with self._latest.open("rb") as file:
            state: State = reader(file).load()
        return state
