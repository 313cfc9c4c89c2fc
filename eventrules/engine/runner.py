"""One rule at work: its memory, its queue and its own workers, so that it holds up no other."""

import asyncio
import traceback
from collections.abc import Callable
from pathlib import Path

from anyio.abc import TaskGroup

from eventrules.engine.alarm import AT_ONCE
from eventrules.engine.limits import Gate
from eventrules.engine.queue import WorkQueue
from eventrules.engine.services import Services
from eventrules.engine.tracked import Tracked
from eventrules.engine.tracker import Holders, Tracker
from eventrules.engine.turn import Turn
from eventrules.engine.visit import Visit
from eventrules.planning.actions import FILTER, Outcome
from eventrules.planning.matching import Matcher
from eventrules.planning.objects import Ref


class Runner:
    def __init__(
        self,
        matcher: Matcher,
        services: Services,
        holders: Holders,
        tasks: TaskGroup,
        on_idle: Callable[[], None],
    ) -> None:
        self._services = services
        self._tasks = tasks
        self._on_idle = on_idle
        self._queue = WorkQueue(self._add_worker)
        self._gate = Gate(self._wake)
        self._gate.set_limit(matcher.rule.limit)
        self.tracker = Tracker(matcher, self._queue, holders)
        self.workers = 0  # Not counting the spare one.
        self._spare: asyncio.Future[None] | None = None
        self._stopped = False

    @property
    def is_idle(self) -> bool:
        return self._queue.is_empty and not len(self._gate)

    def count(self) -> tuple[int, int]:
        """How many objects have work outstanding, and how many of those are failing."""
        objects = self.tracker.objects.values()
        failing = sum(1 for each in objects if each.work and each.work.is_failing)
        return sum(1 for each in objects if each.work or self._queue.is_active(each.uid)), failing

    def replace(self, matcher: Matcher) -> None:
        """Turns under way end under the old rule. All that waits is planned anew."""
        old = self.tracker.matcher
        is_edited = not old.rule.acts_like(matcher.rule)
        has_moved = old.resource.version != matcher.resource.version
        self.tracker.use(matcher)
        self._gate.set_limit(matcher.rule.limit)
        if is_edited:
            self._gate.forfeit_removals()
        for tracked in list(self.tracker.objects.values()):
            if not matcher.admits_namespace(tracked.namespace):
                self.tracker.forget(tracked)
                continue
            if is_edited or has_moved:
                tracked.synced = tracked.resync_at = tracked.said = None
                if tracked.work:
                    tracked.work.outdated = True
            if is_busy := self.tracker.is_busy(tracked):
                self._queue.add(tracked.uid, fresh=False)
            if has_moved or not is_busy:
                tracked.version = ""  # So that the coming list counts as news.

    def stop(self) -> None:
        """Turns under way go on to their end. No other begins."""
        self._stopped = True
        self._queue.clear()
        self._gate.clear()
        if self._spare and not self._spare.done():
            self._start_worker()  # It finds us stopped, and ends.

    def resume(self, matcher: Matcher) -> None:
        """After `stop`. As after a restart, the changes meanwhile are not replayed."""
        self._queue.clear()
        self._stopped = False
        self._gate.forfeit_removals()
        for tracked in self.tracker.objects.values():
            if not self._queue.is_active(tracked.uid):
                tracked.keep_only_firings()
        self.replace(matcher)

    def retire(self) -> None:
        self.stop()
        for tracked in list(self.tracker.objects.values()):
            self.tracker.forget(tracked)

    def _wake(self, uid: str) -> None:
        self._queue.add(uid)

    def _add_worker(self) -> None:
        if not self._stopped and self.workers < self._services.settings.workers_per_rule:
            self._start_worker()

    def _start_worker(self) -> None:
        self.workers += 1
        spare, self._spare = self._spare, None
        if spare is None or spare.done():
            self._tasks.start_soon(self._work)
        else:
            spare.set_result(None)

    async def _work(self) -> None:
        """One worker stays as a spare, since waking a task costs far less than starting one."""
        await self._drain_queue()
        while self._spare is None and not self._stopped:
            self._spare = asyncio.get_running_loop().create_future()
            await self._spare
            await self._drain_queue()

    async def _drain_queue(self) -> None:
        try:
            while not self._stopped and (uid := self._queue.take()) is not None:
                tracked = self.tracker.objects.get(uid)
                wait = await self._take_turn(tracked) if tracked else None
                self._settle(uid, tracked, wait)
                if self._queue.has_ready:
                    await asyncio.sleep(0)  # A turn with no request would never let the watch in.
        finally:
            self.workers -= 1
            self._on_idle()

    def _settle(self, uid: str, tracked: Tracked | None, wait: float | None) -> None:
        if wait == AT_ONCE:
            self._queue.add(uid)
        elif wait is not None and not self._stopped:
            # A retry is as urgent as it was at first. A mere timer is not.
            self._queue.add_after(
                uid, wait, fresh=bool(tracked and tracked.work and not tracked.work.is_failing)
            )
        self._queue.done(uid)
        if tracked is None or tracked.work is None:
            self._gate.leave(uid)
        if (
            tracked
            and self.tracker.objects.get(uid) is tracked
            and not self.tracker.is_busy(tracked)
        ):
            self.tracker.release(tracked)

    async def _take_turn(self, tracked: Tracked) -> float | None:
        visit = Visit(self._services, self.tracker.matcher, self._gate, tracked)
        try:
            return await Turn(visit).take()
        except Exception as error:  # One object's surprise must not end the work on all others.
            # Not its text, which could hold anything.
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}:{place.lineno}"
            message = f"internal error: {type(error).__name__} at {where}"
            resource, name = visit.matcher.resource, tracked.latest.name if tracked.latest else ""
            if tracked.is_news(message):
                target = Ref(resource.api_version, resource.kind, tracked.namespace, name)
                visit.report(FILTER, target, Outcome.FAILED, message)
            tracked.work = None
            tracked.baseline = tracked.latest
            return None
