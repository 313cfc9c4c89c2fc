"""Counts the bytes that the API server sends to an engine. TLS passes through untouched."""

import asyncio
import json
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit


class Wire:
    def __init__(self):
        self.received = 0

    async def open(self, kubeconfig, copy):
        """Writes a `copy` of the kubeconfig that leads through it. Returns the server to close."""
        config = json.loads(Path(kubeconfig).read_text())
        cluster = config["clusters"][0]["cluster"]
        self._upstream = urlsplit(cluster["server"])
        server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        cluster["server"] = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        copy.write_text(json.dumps(config))
        return server

    async def _relay(self, from_engine, to_engine):
        upstream = self._upstream
        from_server, to_server = await asyncio.open_connection(upstream.hostname, upstream.port)
        await asyncio.gather(
            self._pump(from_engine, to_server, is_counted=False),
            self._pump(from_server, to_engine, is_counted=True),
        )

    async def _pump(self, reader, writer, *, is_counted):
        with closing(writer), suppress(ConnectionError):
            while (piece := await reader.read(2**16)) and not writer.is_closing():
                self.received += len(piece) if is_counted else 0
                writer.write(piece)
                await writer.drain()
