"""Requests to the API server.

A request waits for a place in the throttle, gets the current credentials, and is sent once. It is
sent again only if a 401 led to different credentials. No redirect is followed. Every failure is a
ClusterError. A `dry_run` client asks the server to store nothing, whoever makes the request.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Mapping
from contextlib import ExitStack, asynccontextmanager, closing, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import anyio
import msgspec

from eventrules.cluster.auth.credentials import Credentials
from eventrules.cluster.auth.identity import Identity
from eventrules.cluster.caches import Recent
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ApiError, Unreachable, api_error
from eventrules.cluster.http.pool import USER_AGENT, ApiRequest, ApiResponse, Connections
from eventrules.cluster.http.stream import Stream
from eventrules.cluster.http.throttle import Throttle
from eventrules.language.text import printable

JSON = "application/json"
METADATA_ONLY = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
MAX_ERROR_BYTES = 1024 * 1024
SLOW_NODE_SECONDS = 0.25  # A request that waits longer for a node makes way for others.

_ANY_JSON = msgspec.json.Decoder()

# Kubernetes uses the code 299 alone. A proxy may add others, or join several headers into one.
_WARNING = re.compile(r'\b299 \S+ "((?:[^"\\]|\\.)*)"')
_ESCAPED = re.compile(r"\\(.)")
_WITHHELD = "the text is withheld, since it may quote Secret data"
_REMEMBERED = 1000  # A policy can word its warning anew for each object.

# Takes the text, and the sender of the first request that drew it: a rule or a resource.
OnWarning = Callable[[str, Hashable], None]


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes = field(repr=False)

    def json(self) -> Any:
        return decode(_ANY_JSON, self.body)


class Client:
    """One API server, with the credentials, connections and throttle for it."""

    def __init__(
        self,
        credentials: Credentials,
        concurrency: int,
        on_warning: OnWarning | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        self.credentials = credentials
        self.dry_run = dry_run
        self.throttle = Throttle(concurrency)
        self._connections = Connections(credentials.endpoint)
        self._warnings = _ServerWarnings(on_warning) if on_warning else None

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
        """`path` is already percent-encoded. `timeout` starts once the request has a place.

        An `urgent` request does not wait for a place. Requests that may all stall name the same
        `sender`. A write's is its rule's name, which the audit log gets through the User-Agent.
        A `sensitive` body holds Secret data.
        """
        accept = METADATA_ONLY if metadata_only else accept
        headers = [("Accept", accept), *self.credentials.impersonation]
        if sender and isinstance(sender, str) and method != "GET":
            headers.append(("User-Agent", f"{USER_AGENT} rule/{sender}"))
        data = b""
        if body is not None:
            data = body if isinstance(body, bytes) else msgspec.json.encode(body)
            headers.append(("Content-Type", content_type))
        if self.dry_run and method != "GET":
            params, data = _as_dry_run(method, params, data)
        target = _target(path, params)
        request = ApiRequest(method, target, headers, timeout, data, sender, sensitive)
        with (
            nullcontext() if urgent else await self.throttle.permit(sender),
            closing(await self._send(request)) as response,
        ):
            return Reply(response.http.status, await response.read())

    async def _send(self, request: ApiRequest) -> ApiResponse:
        identity = await self.credentials.identity.get()
        try:
            return await self._send_as(identity, request)
        except ApiError as error:
            if error.status != 401:
                raise
            renewed = await self.credentials.identity.get(rejected=identity)
            if renewed == identity:
                raise
        return await self._send_as(renewed, request)

    async def _send_as(self, identity: Identity, request: ApiRequest) -> ApiResponse:
        """Returns a success, with its body unread. Raises any other answer as an ApiError."""
        response = await self._connections.send(request, identity)
        if self._warnings and (warnings := response.http.headers.getall("Warning", ())):
            self._warnings.note(warnings, request.sender, sensitive=request.sensitive)
        if 200 <= response.http.status < 300:
            return response
        with closing(response):
            raise await _refusal(response, identity)

    @asynccontextmanager
    async def download(
        self, path: str, params: Mapping[str, str], timeout: float, sender: Hashable = None
    ) -> AsyncIterator[ApiResponse]:
        """A GET like any other, but the caller reads the body piece by piece."""
        with (
            await self.throttle.permit(sender),
            closing(await self._get(path, params, timeout)) as response,
        ):
            yield response

    async def tail(
        self, path: str, params: Mapping[str, str], size: int, seconds: float, sender: Hashable
    ) -> bytes:
        """The last `size` bytes of a body that the server passes on from a node.

        Raises TimeoutError `seconds` after it got a place. Unlike a request's own timeout, that
        casts no doubt on the other connections. It keeps the place for `SLOW_NODE_SECONDS` at most.
        """
        kept = b""
        with ExitStack() as place:
            place.enter_context(await self.throttle.permit(sender))
            timer = asyncio.get_running_loop().call_later(SLOW_NODE_SECONDS, place.close)
            place.callback(timer.cancel)
            async with asyncio.timeout(seconds):
                with closing(await self._get(path, params, 2 * seconds)) as response:
                    while chunk := await response.read_some():
                        kept = (kept + chunk)[-size:]
        return kept

    @asynccontextmanager
    async def stream(
        self, path: str, params: Mapping[str, str], timeout: float
    ) -> AsyncIterator[Stream]:
        """Opens a watch, which takes no place. `timeout` is for the headers."""
        with (
            closing(await self._get(path, params, timeout)) as response,
            closing(Stream(response.http)) as stream,
        ):
            yield stream

    async def _get(self, path: str, params: Mapping[str, str], timeout: float) -> ApiResponse:
        headers = [("Accept", JSON), *self.credentials.impersonation]
        return await self._send(ApiRequest("GET", _target(path, params), headers, timeout))

    def distrust_connections(self) -> None:
        """After one has gone silent, its idle neighbours would each cost another timeout."""
        self._connections.retire_pool()

    async def close(self) -> None:
        await self.credentials.identity.close()
        await self._connections.close()


@asynccontextmanager
async def connect(
    credentials: Credentials,
    concurrency: int = 32,
    on_warning: OnWarning | None = None,
    *,
    dry_run: bool = False,
) -> AsyncIterator[Client]:
    """Nothing is sent, and no plugin runs, before the first request."""
    client = Client(credentials, concurrency, on_warning, dry_run=dry_run)
    try:
        yield client
    finally:
        with anyio.move_on_after(3, shield=True):
            await client.close()


class _ServerWarnings:
    """Reports the text of each of the server's Warning headers once."""

    def __init__(self, on_warning: OnWarning) -> None:
        self._on_warning = on_warning
        self._seen: Recent[str, bool] = Recent(_REMEMBERED)

    def note(self, headers: Iterable[str], sender: Hashable, *, sensitive: bool) -> None:
        for quoted in _WARNING.findall(", ".join(headers)):
            if not self._seen.get(quoted):
                text = _WITHHELD if sensitive else printable(_ESCAPED.sub(r"\1", quoted))
                self._on_warning(text, sender)
            self._seen.put(quoted, True)


def _as_dry_run(
    method: str, params: Mapping[str, str] | None, data: bytes
) -> tuple[Mapping[str, str], bytes]:
    if method == "DELETE" and data:
        # The server ignores the query of a DELETE that has a body, and would delete the object.
        data = msgspec.json.encode(_ANY_JSON.decode(data) | {"dryRun": ["All"]})
    return {**(params or {}), "dryRun": "All"}, data


def _target(path: str, params: Mapping[str, str] | None) -> str:
    return path + _query(tuple(params.items())) if params else path


@lru_cache(maxsize=32)  # Every write has the same few parameters.
def _query(params: tuple[tuple[str, str], ...]) -> str:
    return "?" + urlencode(params)


async def _refusal(response: ApiResponse, identity: Identity) -> ApiError:
    try:
        body = await response.read(MAX_ERROR_BYTES)
    except Unreachable:
        body = b""  # The status says enough.
    # A token as short as a word would blank out that word in every message.
    token = identity.authorization.partition(" ")[2]
    secrets = [token] if len(token) >= 12 else []
    return api_error(body, response.http.status, response.http.headers.get("Retry-After"), secrets)
