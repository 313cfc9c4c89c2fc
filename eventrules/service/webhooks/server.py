"""Serves the webhooks on a port of their own, in plain HTTP."""

from contextlib import AbstractAsyncContextManager

from aiohttp import web

from eventrules.service.address import Address
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.http import listening
from eventrules.service.webhooks.receiver import Receiver

_DRAIN_SECONDS = 10.0


def serve_webhooks(address: Address, deliveries: Deliveries) -> AbstractAsyncContextManager[None]:
    app = web.Application(handler_args={"auto_decompress": False})
    app.router.add_route("*", "/{path:.*}", Receiver(deliveries).answer)
    return listening(app, address, "--webhooks", _DRAIN_SECONDS)
