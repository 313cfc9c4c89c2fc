"""Finds the crashes from the writes of the Lease. The engine is never asked.

A leader has crashed if another took the Lease and it had not released that: it was killed, frozen
or cut off. What it did after its last write was never saved.
"""

import time
from itertools import pairwise
from typing import NamedTuple

# The state in a write is a little older than the write's arrival.
_STATE_AGE_SECONDS = 1


class Span(NamedTuple):
    since: float  # Unix times.
    until: float

    def overlaps(self, since, until):
        return self.since <= until and since <= self.until


def crashes_in(writes):
    """`writes` has the time and the holder of each. A release has no holder."""
    return [
        Span(last - _STATE_AGE_SECONDS, first)
        for (last, old), (first, new) in pairwise(writes)
        if old and new and old != new
    ]


def lease_writes(proxy):
    offset = time.time() - time.monotonic()
    return [
        (each.time + offset, each.json["spec"].get("holderIdentity"))
        for each in proxy.writes("/leases")
        if each.status in (200, 201)
    ]
