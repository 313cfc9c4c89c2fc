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
_LAST_RESENDS = 20


class Sender:
    """After a 503 or no answer, most requests are tried again with the same id."""

    def __init__(self, ports, random):
        self._ports, self._random = ports, random
        self.sent = {}  # By id.
        self._messages = {}  # The body and headers of each.

    def run(self, stopped):
        asyncio.run(self._run(stopped))

    def resend_latest(self):
        """Of those whose ConfigMap has gone. The faults of a short run may leave no time for it."""
        deleted = [name for name, each in self.sent.items() if each.is_deleted]
        asyncio.run(self._resend_all(deleted[-_LAST_RESENDS:]))

    async def _resend_all(self, names):
        async with _session() as self._session:
            for name in names:
                await self._resend(name)

    async def _run(self, stopped):
        async with _session() as self._session, asyncio.TaskGroup() as tasks:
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
        self._messages[name] = body, headers
        while wait := await self._post(name):
            if gives_up or not await _sleep(wait, stopped):
                return
        for pause in resends if sent.delivery else ():
            if await _sleep(pause, stopped):
                await self._resend(name)

    async def _resend(self, name):
        sent = self.sent[name]
        was_deleted = sent.is_deleted
        if not await self._post(name):
            sent.resent_after_deletion |= was_deleted

    async def _post(self, name):
        """Returns the seconds to wait before another try, or 0 if the answer is final."""
        sent, (body, headers) = self.sent[name], self._messages[name]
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


def _session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=_TIMEOUT)


async def _sleep(seconds, stopped):
    """Returns false if it was stopped first."""
    for _ in range(seconds):
        if not stopped.is_set():
            await asyncio.sleep(1)
    return not stopped.is_set()
