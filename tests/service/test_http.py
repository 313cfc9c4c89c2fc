import socket
from types import SimpleNamespace

import aiohttp

from eventrules.engine.settings import Settings
from eventrules.service.address import Address
from eventrules.service.http import serve
from eventrules.service.service import Service


async def test_healthz_fails_while_work_outlives_its_term():
    election = SimpleNamespace(is_stuck=False)
    service = Service(None, SimpleNamespace(rules=[]), Settings(), None, election)
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        address = Address(*reservation.getsockname())
        async with serve(address, service), aiohttp.ClientSession() as session:
            for election.is_stuck, status, text in [(False, 200, "ok"), (True, 503, "not ended")]:
                async with session.get(f"http://{address}/healthz") as reply:
                    assert reply.status == status
                    assert text in await reply.text()
