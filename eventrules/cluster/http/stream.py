"""The body of a watch, which may end or fall silent at any point, and the events in it."""

import asyncio
import time

import aiohttp
import msgspec

from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ClusterError
from eventrules.cluster.http.tls import NETWORK_ERRORS, next_chunk

# Far above anything that etcd stores, even after JSON's escapes.
MAX_EVENT_BYTES = 64 * 1024 * 1024


class WatchEvent(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


_EVENT = msgspec.json.Decoder(WatchEvent)


class Stream:
    """Reads a watch's bytes, and tells its end from its silence."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._content = response.content
        self._waiting_since: float | None = None
        self._watchdog: asyncio.TimerHandle | None = None
        self._went_silent = False

    @property
    def is_complete(self) -> bool:
        """Whether the server ended it, and all of it has been read."""
        return self._content.at_eof() and self._content.exception() is None

    async def read(self, timeout: float) -> bytes | None:
        """What has arrived: empty at the end, clean or not, and None after `timeout` of silence."""
        try:
            if ready := self._content.read_nowait():
                return ready
            async with asyncio.timeout(timeout):
                return await next_chunk(self._content)
        except TimeoutError:
            return None
        except NETWORK_ERRORS:
            return b""

    async def read_or_close(self, timeout: float) -> bytes | None:
        """Like `read`, but silence ends the stream. So one timer can serve all reads."""
        self._waiting_since = time.monotonic()
        if self._watchdog is None:
            self._check_silence(timeout)
        try:
            chunk = await next_chunk(self._content)
        except NETWORK_ERRORS:
            chunk = b""
        self._waiting_since = None
        return None if self._went_silent and not chunk else chunk

    def close(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()

    def _check_silence(self, timeout: float) -> None:
        waited = 0.0 if self._waiting_since is None else time.monotonic() - self._waiting_since
        if waited < timeout:
            loop = asyncio.get_running_loop()
            self._watchdog = loop.call_later(timeout - waited, self._check_silence, timeout)
        else:
            self._went_silent = True
            self._response.close()


class EventReader:
    """Cuts a watch's bytes into events, one on each line."""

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
