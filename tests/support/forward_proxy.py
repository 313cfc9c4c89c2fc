"""The kind of proxy that HTTP_PROXY names, on loopback."""

import asyncio
import ssl
from contextlib import suppress

VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def set_proxy_variables(monkeypatch, **variables):
    """These and no others, whatever the machine has."""
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


class ForwardProxy:
    """Answers each request itself with `status`, or never if that is None.

    It looks up no name: each tunnel leads to `tunnel_port` on loopback.
    """

    def __init__(self, status=200, tunnel_port=None, certificate=None):
        self.requests = []  # The head of each, as text.
        self._status = status
        self._tunnel_port = tunnel_port
        self._identity = None
        self._writers = []
        self._handlers = []
        if certificate:
            self._identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._identity.load_cert_chain(*certificate)

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self._identity)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*self._handlers)

    async def _serve(self, reader, writer):
        self._handlers.append(asyncio.current_task())
        self._writers.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            self.requests.append(head)
            if head.startswith("CONNECT") and self._status == 200:
                await self._tunnel(reader, writer)
            elif self._status:
                reply = f"HTTP/1.1 {self._status} -\r\nContent-Length: 0\r\nConnection: close"
                writer.write(f"{reply}\r\n\r\n".encode())

    async def _tunnel(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._tunnel_port)
        self._writers.append(far_writer)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))


async def _pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.transport.abort()
