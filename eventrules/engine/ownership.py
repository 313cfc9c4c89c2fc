"""Sends the request by which a patch gives up its fields. `planning/ownership.py` says why."""

import math
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from eventrules.analysis.warnings.changes import changes_of
from eventrules.cluster.errors import ClusterError
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import Conflict, Vanished
from eventrules.engine.retry import retry_conflicts
from eventrules.engine.services import Services
from eventrules.engine.writes.warning_events import Problems
from eventrules.kube.objects import Located, is_older
from eventrules.language.rules.rule import Rule, Trigger
from eventrules.planning.actions import OWNERSHIP, ApiWrite
from eventrules.planning.events.versions import Version, located
from eventrules.planning.ownership import may_hold_fields, own_patches, release_of
from eventrules.planning.redaction import is_secret

# Reports the failure of this try, and returns whether another may succeed.
OnFailure = Callable[[Hashable, Located, Exception, int], Awaitable[bool]]


class _Patched(NamedTuple):
    target: Located
    triggers: Sequence[Trigger]

    def release(self) -> ApiWrite | None:
        resource = self.target.resource
        patches = (change.tree for each in self.triggers for change in changes_of(each, resource))
        return release_of(self.target, patches)


def holds_fields(rule: Rule, version: Version) -> bool:
    """Whether the rule has yet to give up fields of an object that it watches, as after a crash."""
    if isinstance(version, Snapshot) and (triggers := own_patches(rule)):
        with suppress(ClusterError):  # The rule cannot have patched what it cannot read.
            if may_hold_fields(version.managers):
                return _Patched(located(version), triggers).release() is not None
    return False


class TakenFields:
    """The objects of which one task has yet to give up fields."""

    def __init__(
        self, services: Services, rule: Rule, problems: Problems, on_failure: OnFailure
    ) -> None:
        self.due_at = math.inf  # When `give_up` is to be called at the latest.
        self._services = services
        self._rule = rule
        self._problems = problems
        self._on_failure = on_failure
        self._patched: dict[str, _Patched] = {}
        self._failed_tries = 0

    def __bool__(self) -> bool:
        return bool(self._patched)

    def add(self, target: Located, triggers: Sequence[Trigger]) -> None:
        known = self._patched.get(target.uid)
        if known and is_older(target.version, known.target.version):
            target = known.target
        if (patched := _Patched(target, triggers)).release():
            self._patched[target.uid] = patched
            self.due_at = self.due_at if self._failed_tries else 0.0

    async def give_up(self) -> None:
        """One try for each object, unless the last has only just failed."""
        clock, retry = self._services.clock, self._rule.retry
        if clock.monotonic() < self.due_at:
            return
        for uid, patched in list(self._patched.items()):
            try:
                with suppress(Vanished):
                    await retry_conflicts(partial(self._send, uid), retry, _stop_trying)
                self._problems.remove((OWNERSHIP, uid))
            except Exception as error:
                attempt = self._failed_tries + 1
                if await self._on_failure((OWNERSHIP, uid), patched.target, error, attempt):
                    continue
            del self._patched[uid]
        self._failed_tries = self._failed_tries + 1 if self._patched else 0
        delay = min(retry.delay * 2 ** min(self._failed_tries - 1, 20), retry.max_delay)
        self.due_at = clock.monotonic() + delay if self._patched else math.inf

    async def _send(self, uid: str, _: int) -> None:
        services, patched = self._services, self._patched[uid]
        with closing(services.locks.new_lock()) as lock:
            await lock.take(uid)
            written = services.locks.last_written(uid)
            if written and is_older(patched.target.version, written.version):
                patched = patched._replace(target=located(written))
            if (write := patched.release()) is None:
                return
            try:
                sensitive = is_secret(write.resource)
                reply = await services.writer.send(write, self._rule.name, sensitive=sensitive)
            except Conflict:
                services.locks.forget(uid)
                if (live := await services.writer.reread(patched.target)) is None:
                    return
                self._patched[uid] = patched._replace(target=live)
                raise
            assert reply is not None
            after = Snapshot.of(reply.body, write.resource)
            services.locks.wrote(after, len(reply.body))
            services.caches.offer(after)


async def _stop_trying(_: float) -> None:
    """A wait would hold the worker, so a run of conflicts counts as one failed try."""
    raise Conflict
