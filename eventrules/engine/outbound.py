"""Sends `http` triggers. Its errors never hold a URL or a header, which may be credentials."""

import asyncio
import os
import ssl
from http import HTTPStatus
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from eventrules import __version__
from eventrules.cluster.transport import trusting
from eventrules.engine.retry import Failure
from eventrules.planning.actions import FromEnv, HttpCall

MAX_REPLY_BYTES = 64 * 1024
_PASSING_STATUSES = (HTTPStatus.FORBIDDEN, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Outbound:
    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def send(self, call: HttpCall) -> None:
        url = _url(call.url)
        headers = {name: _header(name, value) for name, value in call.headers.items()}
        session = self._open()
        try:
            async with (
                asyncio.timeout(call.timeout) as timeout,
                session.request(
                    call.method,
                    url,
                    headers=headers,
                    data=call.body,
                    allow_redirects=False,
                    proxy=_proxy_for(url),
                ) as response,
            ):
                timeout.reschedule(None)
                await _drain(response)
        except TimeoutError:
            message = f"the endpoint did not answer within {call.timeout:g} s"
            raise Failure(message, transient=True, may_have_landed=True) from None
        except aiohttp.ClientConnectorError as error:
            raise Failure(
                f"cannot connect to the endpoint: {_cause(error)}", transient=True
            ) from None
        except (aiohttp.ClientError, OSError):
            message = "the endpoint's reply was cut off, or was not HTTP"
            raise Failure(message, transient=True, may_have_landed=True) from None
        except ValueError:
            raise Failure("the url and headers make no valid request", transient=False) from None
        _check_status(response)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            tls = trusting()
            tls.set_alpn_protocols(["http/1.1"])
            self._session = aiohttp.ClientSession(
                # No shared bound, or one rule's slow endpoint would use up another's connections.
                connector=aiohttp.TCPConnector(limit=0, ssl=tls),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": f"eventrules/{__version__}"},
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
            )
        return self._session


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


def _check_status(response: aiohttp.ClientResponse) -> None:
    status = response.status
    if not 200 <= status < 300:
        wait = response.headers.get("Retry-After", "")
        redirect = ", and redirects are not followed" if 300 <= status < 400 else ""
        raise Failure(
            f"the endpoint answered {status}{redirect}",
            transient=status >= 500 or status in _PASSING_STATUSES,
            retry_after=float(wait) if wait.isdecimal() else None,
        )


def _from_env(reference: FromEnv) -> str:
    # A Secret made from a file often ends in a newline.
    value = os.environ.get(reference.name, "").strip()
    if not value:
        raise Failure(f"the environment variable {reference.name} is not set", transient=False)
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


def _proxy_for(url: URL) -> str | None:
    """aiohttp's `trust_env` would do this, but it also sends passwords from .netrc."""
    proxies = getproxies_environment()
    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass_environment(url.host, proxies):
        return None
    return proxies.get(url.scheme)


def _cause(error: aiohttp.ClientConnectorError) -> str:
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name is unknown"
    if isinstance(error, aiohttp.ClientSSLError) or isinstance(error.os_error, ssl.SSLError):
        return "TLS failed, or its certificate is not trusted"
    return os.strerror(error.errno).lower() if error.errno else "no route"
