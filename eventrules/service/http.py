"""Serves /healthz, /readyz and /metrics, from the event loop that does the work."""

from collections import Counter
from contextlib import AbstractAsyncContextManager

from aiohttp import web

from eventrules.service.address import Address
from eventrules.service.listener import Listener
from eventrules.service.metrics import CONTENT_TYPE, Metrics
from eventrules.service.service import Service


def serve(address: Address, service: Service) -> AbstractAsyncContextManager[Listener]:
    metrics = Metrics(service)
    pages = {
        "/healthz": lambda: _probe(service.why_unhealthy()),
        "/readyz": lambda: _probe(service.why_not_ready()),
        "/metrics": lambda: web.Response(
            body=metrics.render(), headers={"Content-Type": CONTENT_TYPE}
        ),
    }

    async def answer(request: web.BaseRequest) -> web.Response:
        if request.path not in pages:
            return web.Response(status=404, text=f"there are only {', '.join(pages)}\n")
        if request.method not in ("GET", "HEAD"):
            return web.Response(status=405, text="send a GET\n", headers={"Allow": "GET, HEAD"})
        return pages[request.path]()

    return Listener(answer, Counter()).open(address, "--listen")


def _probe(objection: str) -> web.Response:
    return web.Response(status=503 if objection else 200, text=f"{objection or 'ok'}\n")
