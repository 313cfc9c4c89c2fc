"""Serves HTTP with aiohttp, within bounds that it does not have.

- A connection carries one request. So none stays idle, no sender reuses one that is closing, and
  a Service spreads the requests over the replicas.
- To make room, the oldest connection without a complete request is closed. So slow and silent
  clients cannot lock a sender out.
- The handler of a complete request runs to its end, even if the client hangs up.
- Nothing that a client sent is logged, or quoted in an answer.
"""

import asyncio
import logging
import os
import socket
import sys
import traceback
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, cast

import anyio
from aiohttp import web
from aiohttp.http import HttpProcessingError, RawRequestMessage

from eventrules.errors import EventrulesError
from eventrules.log import log
from eventrules.service.address import Address
from eventrules.service.loop_share import LoopShare

_Answerer = Callable[[web.BaseRequest], Awaitable[web.Response]]

_LISTENING = {"--listen": "listening", "--webhooks": "taking requests"}
_BACKLOG = 1024  # A client that finds it full tries again only after a second.
# The most for the headers; with it and the largest body, a delivery still fits in etcd.
# A request of this size is never closed for its memory.
_HEAD_BYTES = 32 * 1024
# uvloop accepts one connection from each socket in a turn of the loop, so on a busy loop clients
# would queue for seconds. Each copy of the socket accepts one more. Windows has no uvloop.
_SOCKET_COPIES = 0 if sys.platform == "win32" else 31
_LINGER_SECONDS = 5.0  # Closing on a client that is still sending would destroy its answer.
_PARSING_SHARE = 0.1  # A body in chunks of one byte takes a thousand times the usual.
_BUSY = HTTPStatus.SERVICE_UNAVAILABLE
# aiohttp's own lines quote the request, and a client that speaks no HTTP is no error of ours.
_QUIET = logging.Logger("eventrules.listener", logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class ListenerBounds:
    """What all the clients of one port can take up."""

    connections: int = 256
    size: int = 16 * 1024 * 1024  # Of the requests that have no answer yet.
    request_seconds: float = 10.0  # From connecting to the last byte of the body.
    # While it drains: for a connection to send its first byte, and for all to be answered.
    silent_seconds: float = 0.5
    drain_seconds: float = 9.0


DEFAULT_BOUNDS = ListenerBounds()


class Listener:
    """One port and its connections. It counts its answers by status, in `answers`.

    The 400 for malformed HTTP is aiohttp's own, and is not counted.
    """

    def __init__(
        self, handler: _Answerer, answers: Counter[int], bounds: ListenerBounds = DEFAULT_BOUNDS
    ) -> None:
        self.handler = handler
        self.answers = answers
        self.bounds = bounds
        self.addresses: list[Address] = []  # Once it is open.
        self.parsing = LoopShare(_PARSING_SHARE)
        self._connections: list[_Connection] = []  # The oldest first.
        self._emptied = asyncio.Event()
        self._servers: list[asyncio.Server] = []

    @asynccontextmanager
    async def open(self, address: Address, option: str) -> AsyncIterator["Listener"]:
        """`option` gave the address. Leaving waits for no request: call `drain` first."""
        try:
            await self._start_accepting(address, option)
            yield self
        finally:
            self._stop_accepting()
            for connection in list(self._connections):
                connection.close(_BUSY, "this replica is stopping")
            with anyio.CancelScope(shield=True):
                await self._until_empty(self.bounds.silent_seconds)

    async def drain(self) -> None:
        """Accepts no more connections, and waits for the requests that have begun."""
        self._stop_accepting()
        await self._until_empty(self.bounds.silent_seconds)
        for connection in [each for each in self._connections if not each.size]:
            connection.close(_BUSY, "this replica is stopping")
        await self._until_empty(self.bounds.drain_seconds - self.bounds.silent_seconds)

    # For its connections.

    def add(self, connection: "_Connection") -> None:
        self._connections.append(connection)
        if len(self._connections) > self.bounds.connections:
            counted = [each for each in self._connections if not each.is_ending]
            if len(counted) > self.bounds.connections:
                oldest = next(each for each in counted if not each.is_complete)
                oldest.close(_BUSY, "there are too many connections")

    def remove(self, connection: "_Connection") -> None:
        self._connections.remove(connection)
        if not self._connections:
            self._emptied.set()

    def make_room(self) -> None:
        excess = sum(each.size for each in self._connections) - self.bounds.size
        for each in self._connections:
            if excess <= 0:
                break
            if each.size > _HEAD_BYTES and not each.is_complete:
                excess -= each.size
                each.close(_BUSY, "too many large requests are coming in")

    async def _start_accepting(self, address: Address, option: str) -> None:
        loop = asyncio.get_running_loop()
        serve = partial(loop.create_server, lambda: _Connection(self), backlog=_BACKLOG)
        try:
            self._servers.append(first := await serve(address.host or None, address.port))
            for each in [*first.sockets] * _SOCKET_COPIES:
                self._servers.append(await serve(sock=each.dup()))
        except OSError as error:
            message = f"cannot listen on {address}: {_cause(error)}; give {option} another address"
            raise EventrulesError(message) from None
        self.addresses = [Address(*each.getsockname()[:2]) for each in first.sockets]
        for bound in self.addresses:
            log(logging.INFO, _LISTENING[option], address=bound)

    def _stop_accepting(self) -> None:
        while self._servers:
            self._servers.pop().close()

    async def _until_empty(self, seconds: float) -> None:
        self._emptied.clear()
        if self._connections:
            with anyio.move_on_after(seconds):
                await self._emptied.wait()


class _Connection(asyncio.Protocol):
    """Stands between a socket and aiohttp's protocol. It lasts until its handler has returned."""

    def __init__(self, listener: Listener) -> None:
        self.size = 0  # Of the request so far. Zero again once it is answered.
        self._listener = listener
        self._http = _protocol_for(self._answer, listener.bounds)
        self._early = bytearray()  # What has come before the handler began.
        self._request: web.BaseRequest | None = None  # While its handler runs.
        self._handling = anyio.CancelScope()
        self._is_answered = False
        self._is_lost = False
        self._transport: asyncio.Transport
        self._deadline: asyncio.TimerHandle

    @property
    def is_complete(self) -> bool:
        """The whole request has come, and its handler is at work."""
        return self._request is not None and self._request.content.is_eof()

    @property
    def is_ending(self) -> bool:
        return self._transport.is_closing() and not self.is_complete

    def close(self, status: HTTPStatus, reason: str) -> None:
        """Answers with this, unless it has answered."""
        if not (self._is_answered or self._transport.is_closing()):
            self._transport.write(_refusal(status, reason))
            self._note_answer(status)
        self._handling.cancel()
        self._transport.close()
        # At once: in this turn of the loop, all the other connections may yet be read.
        self._early.clear()
        if self._request is not None and not self.is_complete:
            with suppress(RuntimeError, HttpProcessingError, web.RequestPayloadError):
                self._request.content.read_nowait()  # It fails if the handler has read all.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        seconds = self._listener.bounds.request_seconds
        self._deadline = asyncio.get_running_loop().call_later(seconds, self._expire)
        self._http.connection_made(transport)
        self._listener.add(self)

    def data_received(self, data: bytes) -> None:
        if self._is_answered or self.is_complete:
            return
        self.size += len(data)
        if self._request is not None:
            self._parse(data)
        else:
            parsed = len(self._early)
            self._early += data
            if self.size > _HEAD_BYTES and self._early.find(b"\r\n\r\n", 0, _HEAD_BYTES) < 0:
                self.close(
                    HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "the headers are over 32 KiB"
                )
            self._parse(bytes(self._early[parsed:_HEAD_BYTES]))
        if self.size > _HEAD_BYTES:
            self._listener.make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        self._deadline.cancel()
        if not self.is_complete:
            self._handling.cancel()
        if self._request is None:
            self._end()

    def _parse(self, data: bytes) -> None:
        """Piece by piece. aiohttp would keep a second request until the garbage collector runs."""
        if not data:
            return
        if self._listener.parsing.wait():
            self.close(_BUSY, "requests come faster than this replica can read them")
        with self._listener.parsing.charge():
            for start in range(0, len(data), _HEAD_BYTES):
                if self.is_complete or self._transport.is_closing():
                    break
                self._http.data_received(data[start : start + _HEAD_BYTES])

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        response = web.Response(status=_BUSY)  # If it is closing, no one gets this.
        if not self._transport.is_closing():
            self._request = request
            try:
                self._parse(bytes(self._early[_HEAD_BYTES:]))
                self._early.clear()
                with self._handling:
                    response = await self._handled(request)
                    self._note_answer(response.status)
            finally:
                self._request = None
                if self._is_lost:
                    self._end()
        response.force_close()
        return response

    async def _handled(self, request: web.BaseRequest) -> web.Response:
        try:
            return await self._listener.handler(request)
        except (HttpProcessingError, web.RequestPayloadError):
            return web.Response(status=HTTPStatus.BAD_REQUEST, text="the body is not valid HTTP\n")
        except Exception as error:
            # A fault of ours. Its text may quote the request.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}:{frame.lineno}"
            log(logging.ERROR, "cannot answer a request", error=type(error).__name__, at=place)
            return web.Response(status=HTTPStatus.INTERNAL_SERVER_ERROR, text="internal error\n")

    def _note_answer(self, status: int) -> None:
        self._listener.answers[int(status)] += 1
        self._is_answered, self.size = True, 0
        self._deadline.cancel()
        if not self._is_lost:
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(_LINGER_SECONDS, self._transport.abort)

    def _expire(self) -> None:
        if not self.is_complete:
            self.close(HTTPStatus.REQUEST_TIMEOUT, "the request did not come in time")

    def _end(self) -> None:
        self._early.clear()
        self._http.connection_lost(None)  # Only now, since it discards a body that is unread.
        self._listener.remove(self)


class _HttpProtocol(web.RequestHandler):
    """aiohttp's protocol. Its own answer quotes a malformed line, which may hold a credential."""

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        reason = "the request is not valid HTTP, or has a header or URL of over 8,190 bytes\n"
        return super().handle_error(request, status, exc, reason)


def _protocol_for(handler: _Answerer, bounds: ListenerBounds) -> asyncio.Protocol:
    # It hears of a loss only when no handler runs.
    server = web.Server(handler, handler_cancellation=True)
    make_request = server.request_factory

    def without_host(message: RawRequestMessage, *rest: Any) -> web.BaseRequest:
        """On a target like http://xn--/, aiohttp would fail where nothing catches it."""
        url = message.url.relative() if message.url.absolute else message.url
        return make_request(message._replace(url=url), *rest)

    server.request_factory = without_host
    return _HttpProtocol(
        server,
        loop=asyncio.get_running_loop(),
        access_log=_QUIET,
        logger=_QUIET,
        auto_decompress=False,
        lingering_time=_LINGER_SECONDS,
        read_bufsize=bounds.size,  # So that it puts off no parsing, which would go uncharged.
    )


def _refusal(status: HTTPStatus, reason: str) -> bytes:
    """aiohttp can answer only a request whose headers have all come."""
    lines = [
        f"HTTP/1.1 {status.value} {status.phrase}",
        "Connection: close",
        "Content-Type: text/plain; charset=utf-8",
        f"Content-Length: {len(reason) + 1}",
        "Retry-After: 5",
    ]
    return "\r\n".join([*lines, "", f"{reason}\n"]).encode()


def _cause(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return "the host name is unknown"
    return os.strerror(error.errno).lower() if error.errno else "it cannot be bound"
