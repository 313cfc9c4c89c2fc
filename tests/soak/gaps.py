"""Finds the gaps that no watch could cover, from what passes the proxy. The engine is never asked.

A gap begins at a version from which a watch got a 410 and was not tried again. It ends where the
next watch starts, which is at the version of the list between them.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tests.soak.direct import PODS
from tests.support.proxy import Proxy

_EXPIRED = re.compile(rb'"code": ?410\b')


class Gap(NamedTuple):
    after: int
    until: int


@dataclass
class Watch:
    since: int
    has_expired: bool = False


def gaps_in(watches):
    gaps = []
    for index, watch in enumerate(watches):
        if watch.has_expired:
            later = (each.since for each in watches[index + 1 :] if each.since >= watch.since)
            if (until := next(later, watch.since)) > watch.since:
                gaps.append(Gap(watch.since, until))
    return gaps


class WitnessingProxy(Proxy):
    """Notes each watch of the pods, and whether the server or a fault answered it with a 410."""

    def __init__(self, control_plane):
        super().__init__(control_plane)
        self._watches = {}  # By the header that has the token.

    def gaps_of(self, user):
        return gaps_in(list(self._watches.get(f"Bearer {user.token}", ())))

    def _take_fault(self, request):
        fault = super()._take_fault(request)
        if not (request.is_watch and request.path == PODS):
            return fault
        watch = Watch(int(request.query["resourceVersion"]))
        self._watches.setdefault(request.headers["Authorization"], []).append(watch)

        async def witnessed(exchange):
            write = exchange.write

            async def look_and_write(data):
                watch.has_expired |= bool(_EXPIRED.search(data))
                await write(data)

            exchange.write = look_and_write
            await fault(exchange)

        return witnessed
