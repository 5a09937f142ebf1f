"""The states that the work has been in, for undo and redo."""

from workbench.app.explorer.state import State

MOST_STATES = 100
MOST_BYTES = 300_000_000  # of the tables that only undo keeps alive


class History:
    """States in order, of which one is the present."""

    def __init__(self) -> None:
        self._states: list[State] = []
        self._place = -1

    @property
    def present(self) -> State | None:
        return self.at(self._place)

    def at(self, place: int) -> State | None:
        return self._states[place] if 0 <= place < len(self._states) else None

    def place_of(self, state: State | None) -> int | None:
        return next((place for place, each in enumerate(self._states) if each is state), None)

    def arrive(self, asked: State, state: State) -> None:
        """Make the present the ``state`` that came of ``asked``. A new one ends what was undone."""
        place = self.place_of(asked)
        if place is None:
            self._states = [*self._states[: self._place + 1], state][-MOST_STATES:]
            while len(self._states) > 2 and self._bytes_besides(state) > MOST_BYTES:
                del self._states[0]
            place = len(self._states) - 1
        self._states[place], self._place = state, place

    def _bytes_besides(self, state: State) -> int:
        earlier = {each.data for each in self._states} - {state.data}
        return sum(data.table.nbytes for data in earlier)
