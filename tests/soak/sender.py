"""Posts requests to the two replicas, as a sender behind a load balancer does."""

import asyncio
import itertools
import re

import aiohttp

from tests.soak.delivery_ledger import Sent
from tests.soak.delivery_rules import PATH
from tests.support.deliveries import TOKEN

REQUESTS_PER_SECOND = 3
# 20 kB on average. So the leader must make room in the inbox, late in a whole run.
_SIZES = (100, 100, 1_000, 10_000, 90_000)
# The seconds after a 202 at which it is sent again. The inbox keeps it for longer.
_RESENDS = ((), (), (0,), (2,), (20,), (20, 40))
_TIMEOUT = aiohttp.ClientTimeout(total=10)  # As GitHub's.
_GIVING_UP_SHARE = 0.2


class Sender:
    """After a 503 or no answer, most requests are tried again with the same id."""

    def __init__(self, ports, random):
        self._ports, self._random = ports, random
        self.sent = {}  # By id.

    def run(self, stopped):
        asyncio.run(self._run(stopped))

    async def _run(self, stopped):
        connector = aiohttp.TCPConnector(limit=0)
        async with (
            aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT) as self._session,
            asyncio.TaskGroup() as tasks,
        ):
            for number in itertools.takewhile(lambda _: not stopped.is_set(), itertools.count()):
                tasks.create_task(self._send(f"id-{number}", stopped))
                await asyncio.sleep(1 / REQUESTS_PER_SECOND)

    async def _send(self, name, stopped):
        [expected] = self._random.choices([202, 200, 401], [18, 1, 1])
        sent = self.sent[name] = Sent(expected)
        size, resends = self._random.choice(_SIZES), self._random.choice(_RESENDS)
        gives_up = self._random.random() < _GIVING_UP_SHARE
        body = {"id": name, "wanted": expected != 200, "padding": "x" * size}
        token = "wrong" if expected == 401 else TOKEN
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": name}
        while wait := await self._post(sent, body, headers):
            if gives_up or not await _sleep(wait, stopped):
                return
        for pause in resends if sent.delivery else ():
            if await _sleep(pause, stopped):
                was_deleted = sent.is_deleted
                if not await self._post(sent, body, headers):
                    sent.resent_after_deletion |= was_deleted

    async def _post(self, sent, body, headers):
        """Returns the seconds to wait before another try, or 0 if the answer is final."""
        url = f"http://127.0.0.1:{self._random.choice(self._ports)}{PATH}"
        try:
            async with self._session.post(url, json=body, headers=headers) as reply:
                text = await reply.text()
        except (aiohttp.ClientError, TimeoutError):
            sent.answers.append(None)
            return 1
        sent.answers.append(reply.status)
        if reply.status == 202:
            sent.delivery = re.search(r"request-\w+", text)[0]
        return int(reply.headers["Retry-After"]) if reply.status == 503 else 0


async def _sleep(seconds, stopped):
    """Returns false if it was stopped first."""
    for _ in range(seconds):
        if not stopped.is_set():
            await asyncio.sleep(1)
    return not stopped.is_set()
