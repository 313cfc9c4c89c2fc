"""The order in which objects get the tokens of a limit that has run out."""

from collections import OrderedDict
from typing import Generic, TypeVar

Group = TypeVar("Group")


class Line(Generic[Group]):
    """The keys that wait for a token. Their groups take turns, and each group keeps its order.

    A key either waits or has been called. A token is reserved for each key that has been called.
    """

    def __init__(self) -> None:
        self._waiting: OrderedDict[Group, OrderedDict[str, None]] = OrderedDict()
        self._called: dict[tuple[Group, str], float] = {}  # With the end of the reservation.

    def __len__(self) -> int:
        return len(self._called) + sum(map(len, self._waiting.values()))

    def reserved_for_others(self, group: Group, key: str) -> int:
        return len(self._called) - ((group, key) in self._called)

    def join(self, group: Group, key: str, *, first: bool) -> None:
        keys = self._waiting.setdefault(group, OrderedDict())
        keys[key] = None
        if first:
            keys.move_to_end(key, last=False)
            self._waiting.move_to_end(group, last=False)

    def leave(self, group: Group, key: str) -> None:
        self._called.pop((group, key), None)
        if keys := self._waiting.get(group):
            keys.pop(key, None)
            if not keys:
                del self._waiting[group]

    def call(self, tokens: int, until: float) -> list[tuple[Group, str]]:
        """Reserves those of the tokens that are not reserved yet. Returns for whom."""
        called = []
        while self._waiting and len(self._called) < tokens:
            group, keys = self._waiting.popitem(last=False)
            called.append(entry := (group, keys.popitem(last=False)[0]))
            self._called[entry] = until
            if keys:
                self._waiting[group] = keys
        return called

    def expire(self, now: float) -> list[tuple[Group, str]]:
        """Ends the reservations that have run out. Returns whose they were."""
        expired = [entry for entry, until in self._called.items() if until <= now]
        for entry in expired:
            del self._called[entry]
        return expired
