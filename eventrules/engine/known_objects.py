"""The objects that one rule remembers."""

from collections.abc import Callable, Iterator, KeysView

from eventrules.cluster.caches import Recent
from eventrules.planning.events.state import ObjectState, Presence


class KnownObjects:
    """The objects that one rule remembers, by uid. `on_held` and `on_forgotten` hear of changes."""

    def __init__(self, on_held: Callable[[str], None], on_forgotten: Callable[[str], None]) -> None:
        self._on_held = on_held
        self._on_forgotten = on_forgotten
        self._states: dict[str, ObjectState] = {}
        # Objects that a selector lost after an ADD. Most were deleted, but some may come back.
        self._departed: Recent[str, ObjectState] = Recent()
        self._unlisted: set[str] = set()  # Held, but not yet shown by the list that is under way.

    def __getitem__(self, uid: str) -> ObjectState:
        return self._states[uid]

    def get(self, uid: str) -> ObjectState | None:
        return self._states.get(uid)

    def uids(self) -> KeysView[str]:
        return self._states.keys()

    def states(self, namespace: str = "") -> list[ObjectState]:
        return [each for each in self._states.values() if namespace in ("", each.namespace)]

    def hold(self, state: ObjectState) -> None:
        if state.uid not in self._states:
            self._states[state.uid] = state
            self._on_held(state.uid)

    def keep_or_forget(self, state: ObjectState) -> bool:
        """For an object with no work left. Returns whether it is kept."""
        if state.presence in (Presence.PRESENT, Presence.VANISHED) and not state.is_empty:
            self.hold(state)
            return True
        if state.may_return and state.has_fired:
            self._departed.put(state.uid, state)
        self.forget(state)
        return False

    def forget(self, state: ObjectState) -> None:
        if self._states.pop(state.uid, None):
            self._unlisted.discard(state.uid)
            self._on_forgotten(state.uid)

    def take_departed(self, uid: str) -> ObjectState | None:
        return self._departed.pop(uid)

    def rewind(self, namespace: str) -> None:
        self._departed = Recent()
        for state in self.states(namespace):
            state.rewind()

    # Lists.

    def expect_list(self, namespace: str = "") -> None:
        self._unlisted.update(state.uid for state in self.states(namespace))

    def accounted_for(self, uid: str) -> None:
        self._unlisted.discard(uid)

    def is_unlisted(self, uid: str) -> bool:
        return uid in self._unlisted

    def unlisted(self, namespace: str) -> Iterator[ObjectState]:
        missing = [self._states[uid] for uid in sorted(self._unlisted)]
        return (each for each in missing if namespace in ("", each.namespace))
