from types import SimpleNamespace

from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.service.address import Address
from eventrules.service.http import serve
from eventrules.service.service import Service
from tests.support.raw_http import call, head

ANY_PORT = Address("127.0.0.1", 0)


def service_with(election):
    return Service(None, SimpleNamespace(rules=[]), Settings(), Observer(), election)


async def test_healthz_fails_while_work_outlives_its_term():
    election = SimpleNamespace(is_stuck=False)
    async with serve(ANY_PORT, service_with(election)) as listener:
        for election.is_stuck, status, text in [(False, 200, "ok"), (True, 503, "not ended")]:
            answer = await call(listener.addresses[0].port, head(path="/healthz", method="GET"))
            assert answer.status == status
            assert text in answer.text


async def test_a_probe_takes_no_post():
    async with serve(ANY_PORT, service_with(None)) as listener:
        answer = await call(listener.addresses[0].port, head(path="/healthz"))
    assert (answer.status, answer.headers["Allow"]) == (405, "GET, HEAD")
