"""Slows a rule that keeps firing on one object, or on a chain of objects that rules made."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from eventrules.engine.limits import Bucket, Clock
from eventrules.engine.recent import Recent
from eventrules.planning.objects import Located, Ref

FREE_FIRINGS = 20
SECONDS_PER_FIRING = 10.0
# Rules may well act on what other rules made. A chain this long is taken for a loop.
_CHAIN_LENGTH = 3
# An object that lasted this long before it was deleted is in no loop, not even a slowed one.
_SETTLED_SECONDS = 6 * SECONDS_PER_FIRING


class _Link(NamedTuple):
    origin: str  # The uid at the start of the chain.
    distance: int
    made_at: float


@dataclass(slots=True)
class Brake:
    bucket: Bucket
    reported: bool = False


class Brakes:
    def __init__(self, clock: Clock = time.monotonic) -> None:
        self._clock = clock
        self._brakes: Recent[tuple[str, str], Brake] = Recent()
        self._links: Recent[Ref, _Link] = Recent()

    def engaged(self, rule: str, watched: Located) -> Brake | None:
        brake = self._brakes.get(self._key(rule, watched))
        if brake and brake.bucket.available() >= FREE_FIRINGS:
            brake.reported = False
        return brake if brake and brake.bucket.available() < 1 else None

    def count_firing(self, rule: str, watched: Located) -> None:
        key = self._key(rule, watched)
        brake = self._brakes.get(key) or Brake(
            Bucket(1 / SECONDS_PER_FIRING, FREE_FIRINGS, FREE_FIRINGS, self._clock)
        )
        brake.bucket.take()
        self._brakes.put(key, brake)

    def note_made(self, made: Ref, cause: Located, *, cause_is_deleted: bool = False) -> None:
        if made == cause.ref and not cause_is_deleted:
            return
        link, now = self._links.get(cause.ref), self._clock()
        if link is None or (cause_is_deleted and now - link.made_at > _SETTLED_SECONDS):
            self._links.put(made, _Link(cause.uid, 1, now))
        else:
            self._links.put(made, _Link(link.origin, link.distance + 1, now))

    def _key(self, rule: str, watched: Located) -> tuple[str, str]:
        link = self._links.get(watched.ref)
        return rule, link.origin if link and link.distance >= _CHAIN_LENGTH else watched.uid
