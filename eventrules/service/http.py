"""Serves /healthz, /readyz and /metrics, from the event loop that does the work."""

import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import anyio
from aiohttp import web
from aiohttp.typedefs import Handler

from eventrules.errors import EventrulesError
from eventrules.log import log
from eventrules.service.address import Address
from eventrules.service.metrics import CONTENT_TYPE, Metrics
from eventrules.service.service import Service

_LISTENING = {"--listen": "listening", "--webhooks": "taking requests"}


def serve(address: Address, service: Service) -> AbstractAsyncContextManager[None]:
    metrics = Metrics(service)

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=metrics.render(), headers={"Content-Type": CONTENT_TYPE})

    app = web.Application()
    app.router.add_get("/healthz", _probe(service.why_unhealthy))
    app.router.add_get("/readyz", _probe(service.why_not_ready))
    app.router.add_get("/metrics", scrape)
    return listening(app, address, "--listen", 0.5)


@asynccontextmanager
async def listening(
    app: web.Application, address: Address, option: str, drain_seconds: float
) -> AsyncIterator[None]:
    # A client that speaks no HTTP gets its 400, and is no error of ours.
    quiet = logging.Logger("eventrules.listener", logging.CRITICAL)
    runner = web.AppRunner(app, access_log=None, logger=quiet, shutdown_timeout=drain_seconds)
    await runner.setup()
    try:
        await _listen(runner, address, option)
        yield
    finally:
        with anyio.move_on_after(drain_seconds + 1.5, shield=True):
            await runner.cleanup()


def _probe(objection: Callable[[], str]) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        reason = objection()
        return web.Response(status=503 if reason else 200, text=f"{reason or 'ok'}\n")

    return answer


async def _listen(runner: web.AppRunner, address: Address, option: str) -> None:
    try:
        await web.TCPSite(runner, address.host or None, address.port).start()
    except OSError as error:
        if isinstance(error, socket.gaierror):
            cause = "the host name is unknown"
        else:
            cause = os.strerror(error.errno).lower() if error.errno else "it cannot be bound"
        message = f"cannot listen on {address}: {cause}; give {option} another address"
        raise EventrulesError(message) from None
    for host, port, *_ in runner.addresses:
        log(logging.INFO, _LISTENING[option], address=Address(host, port))
