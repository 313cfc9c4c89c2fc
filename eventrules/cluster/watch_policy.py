"""The timings of list and watch, in seconds."""

import math
import random
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class WatchPolicy:
    page_size: int = 500
    page_timeout: float = 65.0  # The API server gives up after 60, with a better message than ours.
    page_attempts: int = 4
    # The server ends a watch after about this. So even one with no events or bookmarks shows
    # life before `read_timeout`, and before the 60 s that load balancers let a connection idle.
    lifetime: float = 45.0
    # The lifetime while it is in doubt whether watches work. It must exceed `shortest_watch`.
    trial_lifetime: float = 2.0
    # How long after a watch should have ended we still wait for its headers.
    header_timeout: float = 15.0
    # Longer than any watch lasts, so such a silence means a dead connection.
    read_timeout: float = 75.0
    # A watch that brings nothing and ends sooner has failed. One that lasts this long works.
    shortest_watch: float = 1.0
    first_delay: float = 0.8
    max_delay: float = 30.0
    # After this long in good health, the next failure starts from `first_delay` again.
    forgive_after: float = 10.0

    def watch_seconds(self, *, trial: bool) -> int:
        """Ordinary lifetimes vary, so that watches that began together drift apart."""
        return math.ceil(self.trial_lifetime if trial else self.lifetime * random.uniform(1, 1.2))


DEFAULT_POLICY = WatchPolicy()
