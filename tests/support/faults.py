"""What the proxy can do to a request. Each fault is called with the exchange in progress."""

import asyncio
import json
import threading
from dataclasses import dataclass
from http import HTTPStatus

REASONS = {410: "Expired", 422: "Invalid", 500: "InternalError", 504: "Timeout"}


def status_object(code):
    reason = REASONS.get(code) or HTTPStatus(code).phrase.replace(" ", "")
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "message": f"injected {code}",
        "reason": reason,
        "code": code,
    }


@dataclass
class Respond:
    """Answer without asking the server: with a Status by default, and a str as plain text."""

    status: int
    body: object = None
    headers: dict | None = None

    async def __call__(self, exchange):
        body = status_object(self.status) if self.body is None else self.body
        content_type = "text/plain" if isinstance(body, str) else "application/json"
        if not isinstance(body, str | bytes):
            body = json.dumps(body)
        await exchange.begin(self.status, {"Content-Type": content_type, **(self.headers or {})})
        await exchange.write(body.encode() if isinstance(body, str) else body)


class Expire:
    """Answer a watch with 200, and a 410 as its only event."""

    async def __call__(self, exchange):
        event = {"type": "ERROR", "object": status_object(410)}
        await Respond(200, json.dumps(event).encode() + b"\n")(exchange)


class LoseReply:
    """Let the server act, then cut the connection."""

    async def __call__(self, exchange):
        await exchange.forward()
        exchange.cut()


class ListTheLatest:
    """Answer a list with what is there now, whatever version it asks for, as Calico does."""

    async def __call__(self, exchange):
        await exchange.relay(await exchange.forward(["resourceVersion", "resourceVersionMatch"]))


class CutBody:
    """Pass on the headers and half of the body's first piece, then cut the connection."""

    async def __call__(self, exchange):
        reply = await exchange.forward()
        await exchange.begin_like(reply)
        piece = await reply.content.readany()
        await exchange.write(piece[: len(piece) // 2])
        exchange.cut()


class Stall:
    """Never send headers."""

    async def __call__(self, exchange):
        await asyncio.Future()


class Silence:
    """Send the headers of a 200, then nothing. The server is not asked."""

    async def __call__(self, exchange):
        await exchange.begin(200, {"Content-Type": "application/json"})
        await asyncio.Future()


class HoldHeaders:
    """Keep the reply's headers until its body begins or ends, as a buffering proxy does."""

    async def __call__(self, exchange):
        reply = await exchange.forward()
        piece = await reply.content.readany()
        await exchange.begin_like(reply)
        while piece:
            await exchange.write(piece)
            piece = await reply.content.readany()


class Flag(threading.Event):
    """An event that is also true once set."""

    __bool__ = threading.Event.is_set


class Hold:
    """Keep the request from the server until `release`. It is dropped if its client leaves."""

    def __init__(self):
        self.arrived = Flag()
        self._released = Flag()

    def release(self):
        self._released.set()

    async def __call__(self, exchange):
        await self._wait()
        await exchange.relay(await exchange.forward())

    async def _wait(self):
        self.arrived.set()
        while not self._released:
            await asyncio.sleep(0.01)


class HoldReply(Hold):
    """Let the server act, and keep its reply until `release`."""

    async def __call__(self, exchange):
        reply = await exchange.forward()
        await self._wait()
        await exchange.relay(reply)


@dataclass
class Before:
    """Call a function with no arguments in a thread, then forward the request."""

    action: object

    async def __call__(self, exchange):
        await asyncio.to_thread(self.action)
        await exchange.relay(await exchange.forward())


@dataclass
class Rechunk:
    """Pass the body on in HTTP chunks of at most this many bytes."""

    size: int

    async def __call__(self, exchange):
        await exchange.relay(await exchange.forward(), self.size)


class CountObjects:
    """Pass replies on, and count the objects in them: alone, in a list or in a watch event."""

    def __init__(self):
        self._bodies = []

    @property
    def objects(self):
        return sum(body.count(b'"creationTimestamp":') for body in list(self._bodies))

    async def __call__(self, exchange):
        reply = await exchange.forward()
        await exchange.begin_like(reply)
        self._bodies.append(body := bytearray())
        async for piece in reply.content.iter_any():
            body += piece
            await exchange.write(piece)


class Chatter:
    """Pass a watch's events on amid a steady run of bookmarks, as on a resource that is busy."""

    _BOOKMARK = b'{"type":"BOOKMARK","object":{"metadata":{}}}\n'  # It moves no cursor.

    def __init__(self):
        self.client_left = Flag()

    async def __call__(self, exchange):
        reply, unsent = await exchange.forward(), b""
        await exchange.begin_like(reply)
        try:
            while True:
                events, end, unsent = (unsent + reply.content.read_nowait()).rpartition(b"\n")
                await exchange.write(events + end + self._BOOKMARK)
                await asyncio.sleep(0.001)
        finally:
            self.client_left.set()
