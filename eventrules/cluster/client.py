"""Requests to the API server.

Each is sent once, and again only if a 401 led to different credentials. No redirect is followed.
Every failure is a ClusterError.
"""

import asyncio
from collections.abc import AsyncIterator, Hashable, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urlencode

import aiohttp
import anyio
import msgspec
from yarl import URL

from eventrules import __version__
from eventrules.cluster.auth.credentials import Credentials
from eventrules.cluster.auth.identity import Identity
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ApiError, Unreachable
from eventrules.cluster.server_warnings import OnWarning, ServerWarnings
from eventrules.cluster.status import api_error
from eventrules.cluster.stream import Download, Stream
from eventrules.cluster.throttle import Throttle
from eventrules.cluster.transport import NETWORK_ERRORS, Pool, unreachable

JSON = "application/json"
METADATA_ONLY = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
CONNECT_SECONDS = 10.0
# Reading stops at twice this, so a burst of events waits in the server and not in our memory.
READ_BUFFER_BYTES = 256 * 1024
MAX_ERROR_BYTES = 1024 * 1024

_ANY_JSON = msgspec.json.Decoder()
_CONNECT_ONLY = aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS)


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes = field(repr=False)

    def json(self) -> Any:
        return decode(_ANY_JSON, self.body)


@dataclass(slots=True)
class _Call:
    method: str
    url: URL
    headers: list[tuple[str, str]]
    data: bytes | None
    timeout: float
    sender: Hashable = None
    sensitive: bool = False


class Client:
    def __init__(
        self, credentials: Credentials, concurrency: int, on_warning: OnWarning | None = None
    ) -> None:
        self.credentials = credentials
        self.throttle = Throttle(concurrency)
        self._warnings = ServerWarnings(on_warning) if on_warning else None
        self._endpoint = credentials.endpoint
        self._server = credentials.server
        self._headers = [
            ("User-Agent", f"eventrules/{__version__}"),
            ("Accept-Encoding", "gzip" if self._endpoint.compress else "identity"),
            *credentials.impersonation,
        ]
        self._pool: Pool | None = None
        self._retired: list[Pool] = []  # Replaced, but perhaps still carrying a request.
        self._closed = False

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = JSON,
        metadata_only: bool = False,
        timeout: float = 30.0,
        urgent: bool = False,
        accept: str = JSON,
        sender: Hashable = None,
        sensitive: bool = False,
    ) -> Reply:
        """`path` is already percent-encoded. `timeout` starts when it is this request's turn.

        Requests that may hang together, such as one rule's writes, name the same `sender`.
        A `sensitive` body holds Secret data.
        """
        headers = [*self._headers, ("Accept", METADATA_ONLY if metadata_only else accept)]
        data = None
        if body is not None:
            data = body if isinstance(body, bytes) else msgspec.json.encode(body)
            headers.append(("Content-Type", content_type))
        call = _Call(method, self._url(path, params), headers, data, timeout, sender, sensitive)
        if urgent:
            return await self._fetch(call)
        async with self._throttled(sender):
            return await self._fetch(call)

    @asynccontextmanager
    async def download(
        self, path: str, params: Mapping[str, str], timeout: float, sender: Hashable = None
    ) -> AsyncIterator[Download]:
        """A GET like any other, but read piece by piece. Headers and body each get `timeout`."""
        async with self._throttled(sender), self._opened(path, params, timeout) as (pool, response):
            yield Download(response, timeout, partial(self._unreachable, pool))

    @asynccontextmanager
    async def stream(
        self, path: str, params: Mapping[str, str], timeout: float
    ) -> AsyncIterator[Stream]:
        """Opens a watch. `timeout` is for the headers."""
        async with self._opened(path, params, timeout) as (_, response):
            with closing(Stream(response)) as stream:
                yield stream

    def distrust_connections(self) -> None:
        """After one has gone silent, its idle neighbours would each cost another timeout."""
        if self._pool:
            self._retired.append(self._pool)
            self._pool = None

    async def close(self) -> None:
        self._closed = True
        self.distrust_connections()
        await self.credentials.identity.close()
        while self._retired:
            await self._retired.pop().session.close()

    def _url(self, path: str, params: Mapping[str, str] | None) -> URL:
        query = _query(tuple(params.items())) if params else ""
        return URL(f"{self._server}{path}{query}", encoded=True)

    @asynccontextmanager
    async def _throttled(self, sender: Hashable) -> AsyncIterator[None]:
        """Holds a place for one request, and tells the throttle how it went."""
        ticket = await self.throttle.acquire(sender)
        try:
            yield
        except ApiError as error:
            if _is_overload(error):
                self.throttle.overloaded(ticket)
            raise
        finally:
            self.throttle.release(sender)
        self.throttle.answered()

    def _unreachable(self, pool: Pool, error: BaseException) -> Unreachable:
        if isinstance(error, TimeoutError) and pool is self._pool:
            self.distrust_connections()
        return unreachable(self._endpoint, error)

    @asynccontextmanager
    async def _opened(
        self, path: str, params: Mapping[str, str], timeout: float
    ) -> AsyncIterator[tuple[Pool, aiohttp.ClientResponse]]:
        headers = [*self._headers, ("Accept", JSON)]
        call = _Call("GET", self._url(path, params), headers, None, timeout)
        pool, response, _ = await self._authenticated(call, whole=False)
        pool.users += 1
        try:
            yield pool, response
        finally:
            pool.users -= 1
            response.release()

    async def _fetch(self, call: _Call) -> Reply:
        _, response, body = await self._authenticated(call, whole=True)
        return Reply(response.status, body)

    async def _authenticated(
        self, call: _Call, whole: bool
    ) -> tuple[Pool, aiohttp.ClientResponse, bytes]:
        if self._retired:
            await self._close_unused_pools()
        identity = await self.credentials.identity.get()
        try:
            return await self._send(call, identity, whole)
        except ApiError as error:
            if error.status != 401:
                raise
            renewed = await self.credentials.identity.get(rejected=identity)
            if renewed == identity:
                raise
        return await self._send(call, renewed, whole)

    async def _send(
        self, call: _Call, identity: Identity, whole: bool
    ) -> tuple[Pool, aiohttp.ClientResponse, bytes]:
        headers = call.headers
        if identity.authorization:
            headers = [*headers, ("Authorization", identity.authorization)]
        pool = self._pool_for(identity)
        pool.users += 1
        try:
            async with asyncio.timeout(call.timeout):
                response = await pool.session.request(
                    call.method,
                    call.url,
                    headers=headers,
                    data=call.data,
                    allow_redirects=False,
                    proxy=self._endpoint.proxy,
                    ssl=pool.tls,
                    server_hostname=self._endpoint.tls_server_name or None,
                    timeout=_CONNECT_ONLY,
                    read_bufsize=READ_BUFFER_BYTES,
                )
                if self._warnings and (warnings := response.headers.getall("Warning", ())):
                    self._warnings.note(warnings, call.sender, sensitive=call.sensitive)
                if not 200 <= response.status < 300:
                    raise await _refusal(response, identity)
                return pool, response, await response.read() if whole else b""
        except NETWORK_ERRORS as error:
            raise self._unreachable(pool, error) from None
        finally:
            pool.users -= 1

    def _pool_for(self, identity: Identity) -> Pool:
        if self._pool is None or self._pool.certificate != identity.certificate:
            if self._closed:
                raise Unreachable("the connection to the API server has been closed")
            self.distrust_connections()
            self._pool = Pool(self._endpoint, identity)
        return self._pool

    async def _close_unused_pools(self) -> None:
        while unused := next((pool for pool in self._retired if not pool.users), None):
            self._retired.remove(unused)
            await unused.session.close()


@asynccontextmanager
async def connect(
    credentials: Credentials, concurrency: int = 32, on_warning: OnWarning | None = None
) -> AsyncIterator[Client]:
    """Nothing is sent, and no plugin runs, before the first request."""
    client = Client(credentials, concurrency, on_warning)
    try:
        yield client
    finally:
        with anyio.move_on_after(3, shield=True):
            await client.close()


@lru_cache(maxsize=32)  # Every write has the same few parameters.
def _query(params: tuple[tuple[str, str], ...]) -> str:
    return "?" + urlencode(params)


async def _refusal(response: aiohttp.ClientResponse, identity: Identity) -> ApiError:
    try:
        body = await response.content.readexactly(MAX_ERROR_BYTES)
    except asyncio.IncompleteReadError as end:
        body = end.partial
    except NETWORK_ERRORS:
        body = b""  # The status says enough.
    finally:
        response.release()
    # A token as short as a word would blank out that word in every message.
    token = identity.authorization.partition(" ")[2]
    secrets = [token] if len(token) >= 12 else []
    return api_error(body, response.status, response.headers.get("Retry-After"), secrets)


def _is_overload(error: ApiError) -> bool:
    """An eviction that a disruption budget refuses is a 429 too, but says nothing of load."""
    return error.status == 429 and all(cause.reason != "DisruptionBudget" for cause in error.causes)
