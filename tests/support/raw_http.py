"""A client that sends any bytes to a port on loopback, at its own pace."""

import asyncio
from contextlib import suppress
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    headers: dict
    text: str


def head(length=None, path="/hook", method="POST", **headers):
    """In a header's name, an underscore stands for a dash."""
    lines = [f"{method} {path} HTTP/1.1", "Host: here"]
    lines += [] if length is None else [f"Content-Length: {length}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode(errors="surrogateescape")


def chunked(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in (*pieces, b""))


class Caller(asyncio.Protocol):
    """It keeps what it has received, even if the connection is then reset."""

    def __init__(self):
        self.received = b""
        self.is_closed = False
        self._news = asyncio.Event()

    @classmethod
    async def connect(cls, port, data=b""):
        _, caller = await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port)
        caller.send(data)
        return caller

    def send(self, data):
        if not self.transport.is_closing():
            self.transport.write(data)

    def hang_up(self):
        self.transport.abort()

    async def answer(self):
        """The next one, or None if the server closes without one."""
        async with asyncio.timeout(60):
            while not (answer := self._take()) and not self.is_closed:
                self._news.clear()
                await self._news.wait()
        return answer

    def _take(self):
        top, end, rest = self.received.partition(b"\r\n\r\n")
        first, *lines = top.decode().split("\r\n")
        with suppress(ValueError):
            headers = dict(line.split(": ", 1) for line in lines)
            if end and len(rest) >= (length := int(headers.get("Content-Length", 0))):
                self.received = rest[length:]
                return Answer(int(first.split()[1]), headers, rest[:length].decode())
        return None

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        self._news.set()

    def connection_lost(self, exc):
        self.is_closed = True
        self._news.set()


async def call(port, data):
    caller = await Caller.connect(port, data)
    try:
        return await caller.answer()
    finally:
        caller.hang_up()
