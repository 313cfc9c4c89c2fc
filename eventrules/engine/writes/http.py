"""Sends `http` triggers. No error holds the URL, a header, the body or a proxy's password."""

import asyncio
import os
from http import HTTPStatus

import aiohttp
from yarl import URL

from eventrules.cluster.backoff import retry_after
from eventrules.cluster.errors import CredentialsError
from eventrules.cluster.http.pool import USER_AGENT
from eventrules.cluster.http.tls import connect_failure, proxy_failure, trusting
from eventrules.cluster.proxies import proxy_from_environment
from eventrules.engine.errors import Failure
from eventrules.language.rules.variables import FromEnv
from eventrules.planning.actions import HttpCall
from eventrules.planning.replies import MAX_REPLY_BYTES, HttpReply
from eventrules.planning.triggers import http_body

_PASSING_STATUSES = (HTTPStatus.FORBIDDEN, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class HttpSender:
    """One HTTP session for all rules, opened on first use."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def send(self, call: HttpCall) -> HttpReply | None:
        """Returns the reply if the call wants it. Raises Failure."""
        url = _url(call.url)
        headers = {name: _header(name, value) for name, value in call.headers.items()}
        if call.wants_reply:
            headers.setdefault("accept-encoding", "identity")
        body = None if call.body is None else http_body.filled(call.body, _from_env)
        proxy = _proxy_for(url)
        session, reply = self._open(), None
        try:
            async with (
                asyncio.timeout(call.timeout) as timeout,
                session.request(
                    call.method,
                    url,
                    headers=headers,
                    data=body,
                    allow_redirects=False,
                    proxy=proxy,
                ) as response,
            ):
                if call.wants_reply and _is_success(response):
                    reply = await _read(response)
                else:
                    timeout.reschedule(None)
                    await _drain(response)
        except TimeoutError:
            message = f"{_far_side(proxy)} did not answer within {call.timeout:g} s"
            raise Failure(message, transient=True, may_have_landed=True, timed_out=True) from None
        except (aiohttp.ClientError, OSError) as error:
            raise _network_failure(error, proxy) from None
        except ValueError:
            raise Failure("the url and headers make no valid request", transient=False) from None
        # A proxy has no say in what comes through its tunnel.
        _check_status(response, proxy if url.scheme == "http" else None)
        return reply

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            tls = trusting()
            tls.set_alpn_protocols(["http/1.1"])
            self._session = aiohttp.ClientSession(
                # No shared bound, or one rule's slow endpoint would use up another's connections.
                connector=aiohttp.TCPConnector(limit=0, ssl=tls),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": USER_AGENT},
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
            )
        return self._session


async def _read(response: aiohttp.ClientResponse) -> HttpReply:
    """A body that is cut off or late counts as no reply, so the call is tried again."""
    try:
        body = await response.content.readexactly(MAX_REPLY_BYTES + 1)
    except asyncio.IncompleteReadError as end:
        body = end.partial
    if body and response.headers.get("Content-Encoding", "").lower() not in ("", "identity"):
        return HttpReply(response.status, fault="the body is compressed")
    return HttpReply.parse(response.status, response.content_type, body)


async def _drain(response: aiohttp.ClientResponse) -> None:
    """The status is the answer. A short body is read only so that the connection can be reused."""
    try:
        async with asyncio.timeout(0.1):
            await response.content.readexactly(MAX_REPLY_BYTES)
    except asyncio.IncompleteReadError:
        return
    except (TimeoutError, aiohttp.ClientError, OSError):
        pass
    response.close()


def _is_success(response: aiohttp.ClientResponse) -> bool:
    return 200 <= response.status < 300


def _far_side(proxy: URL | None) -> str:
    return f"the endpoint or the proxy {proxy.origin()}" if proxy else "the endpoint"


def _network_failure(error: Exception, proxy: URL | None) -> Failure:
    if message := proxy_failure(proxy, error):
        return Failure(message, transient=True)
    if isinstance(error, aiohttp.ClientConnectorError):
        return Failure(f"cannot connect to the endpoint: {connect_failure(error)}", transient=True)
    message = f"the reply of {_far_side(proxy)} was cut off, or was not HTTP"
    return Failure(message, transient=True, may_have_landed=True)


def _check_status(response: aiohttp.ClientResponse, proxy: URL | None) -> None:
    status = response.status
    if proxy and status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        raise Failure(f"the proxy {proxy.origin()} answered {status}", transient=True)
    if not _is_success(response):
        redirect = ", and redirects are not followed" if 300 <= status < 400 else ""
        raise Failure(
            f"{_far_side(proxy)} answered {status}{redirect}",
            transient=status >= 500 or status in _PASSING_STATUSES,
            retry_after=retry_after(response.headers.get("Retry-After")),
        )


def _from_env(reference: FromEnv) -> str:
    # A Secret made from a file often ends in a newline.
    value = os.environ.get(reference.name, "").strip()
    if not value:
        raise Failure(f"the environment variable {reference.name} is not set", transient=False)
    try:
        value.encode()
    except UnicodeEncodeError:
        message = f"the environment variable {reference.name} is not UTF-8 text"
        raise Failure(message, transient=False) from None
    return value


def _url(url: str | FromEnv) -> URL:
    try:
        parsed = URL(_from_env(url)) if isinstance(url, FromEnv) else URL(url, encoded=True)
        if parsed.scheme in ("http", "https") and parsed.host and parsed.port:
            return parsed
    except ValueError:
        pass
    source = f"the environment variable {url.name}" if isinstance(url, FromEnv) else "the url"
    raise Failure(f"{source} is no valid http or https URL", transient=False)


def _header(name: str, value: str | FromEnv) -> str:
    text = _from_env(value) if isinstance(value, FromEnv) else value
    if not text.isprintable():
        raise Failure(f"the header {name} has a control character", transient=False)
    return text


def _proxy_for(url: URL) -> URL | None:
    try:
        return proxy_from_environment(url)
    except CredentialsError as error:
        raise Failure(str(error), transient=False) from None
