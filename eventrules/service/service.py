"""The long-running process: an engine that runs while it leads, kept on the newest rules.

The engine outlasts a lost Lease, with all that it remembers, unless another process leads between.
"""

from collections.abc import Awaitable, Callable, Sequence

import anyio

from eventrules.cluster.api import ApiServer
from eventrules.cluster.client import Client
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer, Observers, RuleStatus, State
from eventrules.engine.settings import Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.language.rules.rule import Rule
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.deliveries.inbox import DEFAULT_BOUNDS, InboxBounds
from eventrules.service.delivery_status import rule_statuses
from eventrules.service.election import Election
from eventrules.service.handover import Handover, warn_of_no_lease
from eventrules.service.lease_state import SavedState, VoidState
from eventrules.service.reload import Reloader
from eventrules.service.tallies import Tallies
from eventrules.service.webhooks.auth import log_unusable_secrets


class Service:
    """Without an election, it leads from start to end."""

    def __init__(
        self,
        client: Client,
        reloader: Reloader,
        settings: Settings,
        observer: Observer,
        election: Election | None = None,
        bounds: InboxBounds = DEFAULT_BOUNDS,
    ) -> None:
        self.reloader = reloader
        self.election = election
        self._client = client
        self._settings = settings
        self.is_leading = False
        self.tallies = Tallies()
        self._observer = Observers([self.tallies, observer])
        self.deliveries = Deliveries(ApiServer(client), settings, self._observer, bounds)
        self.deliveries.set_rules(reloader.rules)
        self._handover = Handover(None, self.tallies)
        self._engine: Engine | None = None
        self._has_run = False  # This engine.
        self._has_started = False
        self._stopping = anyio.Event()

    async def run(self, drain: Callable[[], Awaitable[None]] | None = None) -> None:
        """`drain` finishes the requests in flight. The inbox waits for it, but not the Lease."""
        self._note_rules(self.reloader.rules)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.reloader.run, self._use)
            tasks.start_soon(self.deliveries.watch)
            async with anyio.create_task_group() as draining:
                if drain:
                    draining.start_soon(self._when_stopping, drain)
                await (self.election.run(self._act, self) if self.election else self._act())
            tasks.cancel_scope.cancel()

    def stop(self) -> None:
        """Lets what is in flight finish, and then gives up the Lease."""
        self._stopping.set()
        if self.election:
            self.election.stop()
        if self._engine:
            self._engine.stop()

    def status(self) -> list[RuleStatus]:
        """Empty on a standby."""
        engine = self._engine if self.is_leading else None
        return rule_statuses(engine, self.deliveries) if engine else []

    def why_not_ready(self) -> str:
        """Once ready, it stays so through reloads, takeovers and outages, until it stops."""
        if self._stopping.is_set():
            return "stopping"
        if not self._has_started and self.deliveries.is_starting:
            return "waiting for the first list of the inbox"
        if not self._has_started and not (self.election and self.election.has_stood_by):
            if not self.is_leading:
                return "starting"
            if names := [each.rule for each in self.status() if each.state is State.STARTING]:
                return f"waiting for the first list of: {', '.join(names)}"
        self._has_started = True
        return ""

    def why_unhealthy(self) -> str:
        """Only what a restart would cure. A stuck event loop shows by giving no answer at all."""
        if self.election and self.election.is_stuck:
            return "the Lease was lost, but the work under it has not ended"
        return ""

    # As the Lease's callbacks.

    def on_other_leader(self, found: SavedState | VoidState | None) -> None:
        if not self.is_leading:  # Otherwise someone has merely edited the Lease.
            self._handover = Handover(found, self.tallies)
            self._engine, self._has_run = None, False

    def set_paused(self, paused: frozenset[str]) -> None:
        self._current_engine().set_paused(paused)
        self.deliveries.paused = paused

    def save(self, leader: str, term: int) -> SavedState:
        engine, is_failing = self._current_engine(), self.reloader.is_failing
        return self._handover.save(engine, self.deliveries, leader, term, reload_failing=is_failing)

    def _current_engine(self) -> Engine:
        """It exists before it runs, so that the write that takes the Lease passes the state on."""
        if self._engine is None:
            rules, inherited = self.reloader.rules, self._handover.inherited
            self._engine = Engine(
                ApiServer(self._client),
                HttpSender(),
                rules,
                self._settings,
                self._observer,
                inherited,
                self.election.save if self.election else None,
            )
        return self._engine

    async def _act(self) -> None:
        if self._stopping.is_set():
            return
        engine = self._current_engine()
        if self._has_run:
            engine.start()
            engine.set_rules(self.reloader.rules)
        elif self.election:
            self._handover.report(engine, self._observer)
            self.deliveries.report_leftovers(self._handover.waiting)
        else:
            warn_of_no_lease(engine, self._settings)
        self.is_leading = self._has_run = True
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.deliveries.lead)
                await engine.run()
                tasks.cancel_scope.cancel()
        finally:
            self.is_leading = False

    async def _when_stopping(self, finish: Callable[[], Awaitable[None]]) -> None:
        await self._stopping.wait()
        await finish()

    def _note_rules(self, rules: Sequence[Rule]) -> None:
        self.tallies.set_rules(rules)
        if self._settings.serves_webhooks:
            log_unusable_secrets(rules)

    def _use(self, rules: Sequence[Rule]) -> None:
        self._note_rules(rules)
        self.deliveries.set_rules(rules)
        if self._engine:
            self._engine.set_rules(rules)
