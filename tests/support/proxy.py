"""A loopback proxy to the real API server that records requests and injects faults."""

import asyncio
import json
import ssl
import threading
import time
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from tests.support.faults import (
    Before,
    CutBody,
    Expire,
    Hold,
    HoldHeaders,
    HoldReply,
    LoseReply,
    Rechunk,
    Respond,
    Silence,
    Stall,
)

__all__ = [
    "Before",
    "CutBody",
    "Expire",
    "Hold",
    "HoldHeaders",
    "HoldReply",
    "LoseReply",
    "Proxy",
    "Rechunk",
    "Respond",
    "Silence",
    "Stall",
]

PER_HOP = {"accept-encoding", "connection", "content-length", "host", "transfer-encoding"}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object  # Looked up in any letter case.
    body: bytes
    time: float  # time.monotonic() on arrival.
    status: int | None = None  # None until the server or a fault has answered.

    @property
    def is_watch(self):
        return self.query.get("watch", "false").lower() not in ("false", "0")

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Injection:
    fault: object
    method: str | None
    path: str
    watch: bool | None
    times: int | None
    hits: int = 0
    removed: bool = False

    def remove(self):
        self.removed = True

    def applies_to(self, request):
        return (
            not self.removed
            and (self.times is None or self.hits < self.times)
            and self.method in (None, request.method)
            and self.path in request.path
            and self.watch in (None, request.is_watch)
        )


class Proxy:
    """A context manager. It serves from its own thread, and passes bearer tokens on."""

    def __init__(self, control_plane):
        self.requests = []
        self._control_plane = control_plane
        self._injections = []
        self._exchanges = set()
        self._errors = []

    def __enter__(self):
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())
        self.kubeconfig = self.kubeconfig_for(self._control_plane)
        return self

    def __exit__(self, *exception):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._errors:
            raise ExceptionGroup("an injected fault failed", self._errors)

    def kubeconfig_for(self, user):
        return self._control_plane.write_kubeconfig({"token": user.token}, self.server)

    def writes(self, path_part=""):
        return [each for each in self.requests if each.method != "GET" and path_part in each.path]

    def inject(self, fault, method=None, path="", watch=None, times=1):
        """Apply a fault to the next `times` requests that fit (None: all). The oldest wins."""
        injection = Injection(fault, method, path, watch, times)
        self._injections.append(injection)
        return injection

    def cut_watches(self):
        """Cut the open watches, and drop whatever a pause was holding back."""
        self._run(self._cut(lambda exchange: exchange.record.is_watch))

    def pause_watches(self):
        """Hold back the events of open and future watches."""
        self._run(self._set_flowing(False))

    def resume_watches(self):
        self._run(self._set_flowing(True))

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _set_flowing(self, flowing):
        if flowing:
            self._flowing.set()
        else:
            self._flowing.clear()

    async def _cut(self, is_chosen):
        for exchange in filter(is_chosen, self._exchanges):
            exchange.cut()
            exchange.task.cancel()

    async def _start(self):
        self._flowing = asyncio.Event()
        self._flowing.set()
        trust = ssl.create_default_context(cafile=self._control_plane.ca_file)
        self._session = aiohttp.ClientSession(
            self._control_plane.server,
            connector=aiohttp.TCPConnector(ssl=trust, limit=0),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
        )
        identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        identity.load_cert_chain(*self._control_plane.serving_certificate)
        self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._listener = await self._loop.create_server(self._server, "127.0.0.1", 0, ssl=identity)
        self.server = f"https://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"

    async def _stop(self):
        self._listener.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        # Closing TLS politely would wait for peers that may never answer.
        for transport in list(self._loop._transports.values()):
            transport.abort()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._session.close()  # Only now, or a request that was just released would fail.
        await self._loop.shutdown_default_executor()

    async def _handle(self, request):
        body = await request.content.read()
        record = Request(
            request.method,
            request.path,
            dict(request.query),
            request.headers,
            body,
            time.monotonic(),
        )
        exchange = Exchange(request, record, self._session, self._flowing)
        fault = self._take_fault(record)
        self.requests.append(record)
        self._exchanges.add(exchange)
        try:
            await fault(exchange)
        except (aiohttp.ClientError, ConnectionError):
            exchange.cut()  # One side is gone, so the other loses its connection too.
        except Exception as error:
            self._errors.append(error)
            exchange.cut()
        finally:
            self._exchanges.remove(exchange)
            exchange.close()
        return exchange.response

    def _take_fault(self, request):
        for injection in self._injections:
            if injection.applies_to(request):
                injection.hits += 1
                return injection.fault
        return _pass_through


class Exchange:
    """One request in progress, and the steps that faults are made of."""

    def __init__(self, request, record, session, flowing):
        self.record = record
        self.response = web.StreamResponse()
        self.task = asyncio.current_task()
        self._request = request
        self._session = session
        self._flowing = flowing
        self._reply = None

    async def forward(self, without=()):
        """`without`: the parameters that the server does not get."""
        self._reply = await self._session.request(
            self.record.method,
            self._request.rel_url.without_query_params(*without),
            headers=_end_to_end(self.record.headers),
            data=self.record.body or None,
            allow_redirects=False,
        )
        self.record.status = self._reply.status
        return self._reply

    async def begin(self, status, headers):
        self.record.status = status
        self.response.set_status(status)
        self.response.headers.extend(headers)
        await self.response.prepare(self._request)

    async def begin_like(self, reply):
        await self.begin(reply.status, _end_to_end(reply.headers))

    async def write(self, data):
        await self.response.write(data)

    async def relay(self, reply, chunk_size=None):
        await self.begin_like(reply)
        async for piece in reply.content.iter_any():
            if self.record.is_watch:
                await self._flowing.wait()
            size = chunk_size or len(piece)
            for start in range(0, len(piece), size):
                await self.write(piece[start : start + size])

    def cut(self):
        if transport := self._request.transport:
            transport.abort()

    def close(self):
        if self._reply is not None:
            self._reply.release()


async def _pass_through(exchange):
    await exchange.relay(await exchange.forward())


def _end_to_end(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in PER_HOP]
