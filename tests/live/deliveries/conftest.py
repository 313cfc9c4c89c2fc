from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Clock, Settings
from eventrules.planning.deliveries import InboxName
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.deliveries.inbox import InboxBounds
from tests.support.model import parse
from tests.support.waiting import eventually


class Inboxes(Observer):
    """Replicas in this process, with no engine, on a clock that the test moves."""

    def __init__(self, proxy, namespace):
        self.name = InboxName(namespace, "lease")
        self.now = datetime(2027, 1, 1, 8, 0, 0, 990_000, tzinfo=UTC)  # So a tick's wait is short.
        self.losses = []
        self._proxy = proxy

    def lost(self, rule, events, reason):
        self.losses.append((rule, events, reason))

    def advance(self, **time):
        self.now += timedelta(**time)

    @asynccontextmanager
    async def replica(self, rules, *, leads=False, paused=(), **bounds):
        clock = Clock(lambda: self.now.timestamp(), lambda: self.now)
        settings = Settings(inbox=self.name, clock=clock)
        async with (
            connect(load_credentials(self._proxy.kubeconfig, None)) as client,
            anyio.create_task_group() as tasks,
        ):
            deliveries = Deliveries(ApiServer(client), settings, self, InboxBounds(**bounds))
            deliveries.set_rules(parse(rules))
            deliveries.paused = frozenset(paused)
            tasks.start_soon(deliveries.watch)
            if leads:
                tasks.start_soon(deliveries.lead)
            await eventually(lambda: deliveries.inbox.is_current)
            yield deliveries
            tasks.cancel_scope.cancel()


@pytest.fixture
def inboxes(proxy, namespace):
    return Inboxes(proxy, namespace)
