"""The timings of list and watch, in seconds."""

import random
from dataclasses import dataclass

from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.reads import PAGE_SECONDS, PAGE_SIZE


@dataclass(frozen=True, slots=True)
class WatchPolicy:
    page_size: int = PAGE_SIZE
    page_timeout: float = PAGE_SECONDS
    page_attempts: int = 4
    header_timeout: float = 15.0
    # Bookmarks come every minute, so a longer silence suggests a dead connection.
    read_timeout: float = 75.0
    # The server ends a watch after one to two times this, which spreads us over its replicas.
    lifetime: float = 300.0
    # A watch that brings nothing and ends sooner has failed. One that lasts this long works.
    shortest_watch: float = 1.0
    first_delay: float = 0.8
    max_delay: float = 30.0
    # After this long in good health, the next failure starts from `first_delay` again.
    forgive_after: float = 10.0


class Backoff:
    def __init__(self, policy: WatchPolicy) -> None:
        self._policy = policy
        self._base = policy.first_delay

    def reset(self) -> None:
        self._base = self._policy.first_delay

    def delay_after(self, error: ClusterError) -> float:
        """Between the base and its double, so that replicas drift apart even at the maximum."""
        base = min(self._base, self._policy.max_delay / 2)
        self._base = base * 2
        asked = error.retry_after if isinstance(error, ApiError) else None
        return max(random.uniform(base, base * 2), asked or 0.0)
