"""Cuts a watch's bytes into events, wherever the network happened to split them."""

import msgspec

from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ClusterError

# Far above anything that etcd stores, even after JSON's escapes.
MAX_EVENT_BYTES = 64 * 1024 * 1024


class WatchEvent(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


_EVENT = msgspec.json.Decoder(WatchEvent)


class EventReader:
    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[WatchEvent]:
        """The events that this chunk completes."""
        events = []
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            line = chunk[start:end]
            if self._unfinished:
                line = b"".join((self._unfinished, line))
                self._unfinished.clear()
            if line and not line.isspace():
                events.append(decode(_EVENT, line))
            start = end + 1
        self._unfinished += chunk[start:]
        if len(self._unfinished) > MAX_EVENT_BYTES:
            raise ClusterError("a watch event is larger than 64 MiB, which no API server sends")
        return events
