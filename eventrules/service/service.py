"""The long-running process: an engine for each term of leadership, kept on the newest rules."""

from collections.abc import Sequence

import anyio

from eventrules.cluster.client import Client
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer, RuleStatus, State
from eventrules.engine.services import Settings
from eventrules.language.rules.rule import Rule
from eventrules.service.leader import Election
from eventrules.service.reload import Reloader


class Service:
    """Without an election, it leads from start to end."""

    def __init__(
        self,
        client: Client,
        reloader: Reloader,
        settings: Settings,
        observer: Observer,
        election: Election | None = None,
    ) -> None:
        self.reloader = reloader
        self.election = election
        self._client = client
        self._settings = settings
        self._observer = observer
        self._engine: Engine | None = None
        self._has_started = False
        self._stopping = False

    @property
    def is_leading(self) -> bool:
        return self._engine is not None

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.reloader.run, self._use)
            await (self.election.run(self._act) if self.election else self._act())
            tasks.cancel_scope.cancel()

    def stop(self) -> None:
        """Lets what is in flight finish, and then gives up the Lease."""
        self._stopping = True
        if self.election:
            self.election.stop()
        if self._engine:
            self._engine.stop()

    def status(self) -> list[RuleStatus]:
        """Empty on a standby."""
        return self._engine.status() if self._engine else []

    def why_not_ready(self) -> str:
        """Once ready, it stays so through reloads, takeovers and outages, until it stops."""
        if self._stopping:
            return "stopping"
        if not self._has_started and not (self.election and self.election.has_stood_by):
            if self._engine is None:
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

    async def _act(self) -> None:
        if self._stopping:
            return
        self._engine = Engine(self._client, self.reloader.rules, self._settings, self._observer)
        try:
            await self._engine.run()
        finally:
            self._engine = None

    def _use(self, rules: Sequence[Rule]) -> None:
        if self._engine:
            self._engine.set_rules(rules)
