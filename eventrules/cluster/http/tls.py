"""TLS and TCP as kubectl sets them up, and their failures in plain words."""

import os
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aiohttp
from anyio.lowlevel import checkpoint_if_cancelled
from yarl import URL

from eventrules.cluster.auth.endpoint import Endpoint
from eventrules.cluster.auth.identity import Identity
from eventrules.cluster.errors import CredentialsError, Unreachable, short_line

# Probes keep NAT entries alive, and find a vanished peer in about a minute.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


async def next_chunk(content: aiohttp.StreamReader) -> bytes:
    """Waits for more of a body. A task that was cancelled meanwhile gets none of it.

    anyio cancels a task only while it waits. On a busy event loop, the next chunk has always
    arrived by then, so the reader of a busy watch would never end.
    """
    chunk = await content.readany()
    await checkpoint_if_cancelled()
    return chunk


def trusting(authority: str | None = None) -> ssl.SSLContext:
    """Trusts the certificates in that file, or else the system's, as Go does."""
    context = ssl.create_default_context(cafile=authority)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # They need not be roots.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Older clusters' certificates would fail.
    return context


def tls_context(endpoint: Endpoint, identity: Identity) -> ssl.SSLContext:
    if b"ENCRYPTED" in identity.key:  # OpenSSL would prompt, and block the event loop.
        raise CredentialsError("the client key has a passphrase; use a key without one")
    with as_file(endpoint.authority) as authority:
        context = trusting(authority)
    with as_file(identity.certificate) as certificate, as_file(identity.key) as key:
        if certificate:
            context.load_cert_chain(certificate, key)
    if endpoint.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def keepalive_socket(address: tuple[Any, ...]) -> socket.socket:
    sock = socket.socket(*address[:3])
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return sock


@contextmanager
def as_file(content: bytes) -> Iterator[str | None]:
    """OpenSSL wants paths. On Linux they lead to memory, so a read-only file system will do."""
    if not content:
        yield None
    elif hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
        with os.fdopen(os.memfd_create("pem"), "wb") as file:
            file.write(content)
            file.flush()
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory() as private:
            path = Path(private, "pem")
            path.write_bytes(content)
            yield str(path)


def unreachable(endpoint: Endpoint, error: BaseException) -> Unreachable:
    """Never quotes aiohttp's own text, which can hold a proxy's password or our headers."""
    place = f"the API server at {endpoint}"
    if cause := proxy_failure(endpoint.proxy, error):
        return Unreachable(
            f"cannot reach {place}: {cause}; check proxy-url, HTTPS_PROXY and NO_PROXY"
        )
    if endpoint.proxy:
        place += f" through the proxy {endpoint.proxy.origin()}"
    if advice := _connect_advice(error):
        return Unreachable(f"cannot reach {place}: {connect_failure(error)}; {advice}")
    if isinstance(error, TimeoutError):
        return Unreachable(f"{place} did not answer in time", may_have_landed=True, timed_out=True)
    cause = "the connection ended before the reply was complete"
    if isinstance(error, aiohttp.ClientResponseError):
        cause = "the reply is not HTTP; check the kubeconfig's server"
    return Unreachable(f"no answer from {place}: {cause}", may_have_landed=True)


def proxy_failure(proxy: URL | None, error: BaseException) -> str:
    """What went wrong, if it is certain that the request got no further than the proxy."""
    match error:
        case aiohttp.ClientHttpProxyError() if proxy:
            return f"the proxy {proxy.origin()} answered {error.status}"
        case aiohttp.ClientConnectorError() if proxy:
            if (error.host, error.port) == (proxy.raw_host, proxy.port):
                return f"cannot connect to the proxy {proxy.origin()}: {connect_failure(error)}"
    return ""


def connect_failure(error: BaseException) -> str:
    """Why no connection was made, to whichever host."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            detail = short_line(getattr(error.certificate_error, "verify_message", "invalid"))
            return f"its certificate is not trusted ({detail})"
        case aiohttp.ClientConnectorDNSError():
            return "its host name does not resolve"
        case aiohttp.ClientConnectorError(os_error=ssl.SSLError() as cause):
            return f"the TLS handshake failed ({cause.reason})"
        case aiohttp.ClientConnectorError(errno=int(number)):
            return os.strerror(number).lower()
        case aiohttp.ConnectionTimeoutError():
            return "connecting timed out"
        case aiohttp.InvalidURL():
            return "that is not a valid address"
    return "the connection failed"


def _connect_advice(error: BaseException) -> str:
    """Empty unless the error came before the request was sent."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "check the kubeconfig's certificate-authority and tls-server-name"
        case aiohttp.ClientConnectorDNSError() | aiohttp.ConnectionTimeoutError():
            return "check the address and your network or VPN"
        case aiohttp.ClientConnectorError(os_error=ssl.SSLError()):
            return "check the scheme and the port"
        case aiohttp.ClientConnectorError():
            return "check that it is running and that the address is right"
        case aiohttp.InvalidURL():
            return "check the kubeconfig's server"
    return ""
