"""Before a list, gives UPDATE and DELETE rules the changes that the list would skip.

A rule that took over from another process first gets the old objects: the marked ones one by one,
and then a list at its version. Every rule then gets the changes since. Nothing fires until the list
that follows has shown what is there now. A replay that is cut short can run again. Where the
changes are no longer available, UPDATE rules get the objects as of that list.
"""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import aclosing
from functools import partial

import anyio

from eventrules.cluster.errors import ClusterError
from eventrules.cluster.listwatch.history import PastEvent, ServerHistory, is_final
from eventrules.cluster.listwatch.list import Selection
from eventrules.cluster.listwatch.reflector import YIELD_SECONDS
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.checkpoints.format import Mark
from eventrules.engine.checkpoints.journal import Gap, mark_key
from eventrules.engine.controller import Controller
from eventrules.engine.observer import report_loss
from eventrules.engine.routing import Holders, Routes
from eventrules.engine.services import Services
from eventrules.kube.objects import is_older, version_before
from eventrules.language.rules.rule import Event
from eventrules.log import log

# With the watch's backoff, over a minute. The list waits for the replay, and other rules for it.
_TRIES = 8
_MARKS_AT_ONCE = 8


class Replayer:
    """Of one shared watch."""

    def __init__(
        self, selection: Selection, holders: Holders[Controller], services: Services
    ) -> None:
        self.holders = holders
        self.api, self.observer, self.clock = services.api, services.observer, services.clock
        self._selection = selection
        self._failures = 0  # Since the history last answered, so a broken one delays only one list.

    async def replay(
        self, history: ServerHistory, controllers: Iterable[Controller], until: str
    ) -> None:
        """Raises ClusterError if another try may get more."""
        groups: dict[tuple[str, str], dict[Controller, Gap]] = defaultdict(dict)
        for controller in controllers:
            controller.journal.prune()
            for gap in controller.journal.gaps(self._selection.namespace):
                groups[gap.namespace, gap.version][controller] = gap
        resource = self._selection.resource
        replays = (
            partial(_Replay(self, history, Selection(resource, namespace), gaps).run, since, until)
            for (namespace, since), gaps in groups.items()
        )
        try:
            await _together(replays)
        except ClusterError:
            self._failures += 1
            raise

    def note_working_watch(self) -> None:
        self._failures = 0

    def gives_up_on(self, error: ClusterError) -> bool:
        return is_final(error) or self._failures + 1 >= _TRIES


class _Replay:
    """One gap, for all the rules that have it."""

    def __init__(
        self,
        replayer: Replayer,
        history: ServerHistory,
        selection: Selection,
        gaps: dict[Controller, Gap],
    ) -> None:
        self._replayer = replayer
        self._history = history
        self._selection = selection
        self._gaps = gaps
        self._marks = {
            controller: {mark.key: mark for mark in gap.marks} for controller, gap in gaps.items()
        }
        self._inherited = [controller for controller, gap in gaps.items() if gap.is_inherited]
        self._routes = Routes(gaps, replayer.holders)
        self._has_old_objects = not self._inherited
        self._base = next(iter(gaps.values())).version  # That of the old objects.
        self._changes = 0
        self._lost: Counter[Controller] = Counter()
        self._yield_at = 0.0

    async def run(self, since: str, until: str) -> None:
        if is_older(until, since):
            # A list is never older than what a watch gave before it, and a replaced watch gives
            # nothing more. So only a restore puts a rule ahead of this list.
            self._report_gap(self._gaps, "the cluster was restored to before the rule's version")
            for controller, gap in self._gaps.items():
                controller.journal.rewind(gap.namespace)
        else:
            await self._recall_marked(since)
            await self._recall_objects(since)
            is_covered = await self._succeeds(self._recall_changes(since, until))
            if is_covered:
                self._replayer.note_working_watch()
            uninformed = [] if is_covered or self._has_old_objects else self._inherited
            # The live watch may overtake the list, and an UPDATE then needs an older version.
            if not self._has_old_objects:
                await self._recall_objects(until)
            elif not is_covered:
                await self._succeeds(self._recall_list(until, filter(_has_update, self._gaps)))
            self._report(uninformed, is_covered=is_covered)
        for controller, gap in self._gaps.items():
            controller.replayed(gap)

    async def _recall_marked(self, since: str) -> None:
        marks = iter([(each, mark) for each in self._inherited for mark in self._gaps[each].marks])

        async def work() -> None:
            for controller, mark in marks:
                if not await self._recall_mark(controller, mark) and is_older(mark.done, since):
                    self._lost[controller] += 1
                    self._marks[controller].pop(mark.key, None)

        await _together([work] * _MARKS_AT_ONCE)

    async def _recall_mark(self, controller: Controller, mark: Mark) -> bool:
        """Whether the history had all of it."""
        versions = (mark.done, *mark.later)
        found = [await self._object_at(mark, version) for version in versions]
        for snapshot in filter(None, found):
            controller.recall(snapshot, mark.done)
        if mark.deletion == "due" and found[-1]:
            controller.recall_deletion(found[-1], last=versions[-1])
        return all(found)

    async def _object_at(self, mark: Mark, version: str) -> Snapshot | None:
        api, resource = self._replayer.api, self._selection.resource
        try:
            found = await api.object_at(resource, mark.namespace, mark.name, version)
        except ClusterError as error:
            self._give_up_or_raise(error)
            return None
        return found if found and mark_key(found) == mark.key else None

    async def _recall_objects(self, version: str) -> None:
        if not self._has_old_objects:
            self._base = version
            self._has_old_objects = await self._succeeds(
                self._recall_list(version, self._inherited)
            )

    async def _recall_list(self, version: str, controllers: Iterable[Controller]) -> None:
        if not (wanting := set(controllers)):
            return
        async with aclosing(self._history.objects_at(self._selection, version)) as objects:
            async for snapshot in objects:
                for controller in filter(wanting.__contains__, await self._rules_for(snapshot)):
                    self._recall(controller, snapshot)

    async def _recall_changes(self, since: str, until: str) -> None:
        async with aclosing(self._history.changes(self._selection, since, until)) as changes:
            async for change in changes:
                if not self._changes:  # The objects were still the same, and this is more recent.
                    await self._recall_objects(version_before(change.snapshot.version))
                self._changes += 1
                for controller in await self._rules_for(change.snapshot):
                    self._recall_change(controller, change)

    def _recall_change(self, controller: Controller, change: PastEvent) -> None:
        snapshot = change.snapshot
        if change.type == "DELETED":
            controller.recall_deletion(snapshot)
            return
        lacks_old = not self._has_old_objects and self._gaps[controller].is_inherited
        if lacks_old and change.type == "MODIFIED" and _misses_update(controller, snapshot):
            self._lost[controller] += 1
        self._recall(controller, snapshot)

    def _recall(self, controller: Controller, snapshot: Snapshot) -> None:
        mark = self._marks[controller].get(mark_key(snapshot))
        controller.recall(snapshot, mark.done if mark else self._base)

    async def _rules_for(self, snapshot: Snapshot) -> list[Controller]:
        """Those that could want this version, and have not finished with its object."""
        if self._replayer.clock.monotonic() >= self._yield_at:
            await asyncio.sleep(0)
            self._yield_at = self._replayer.clock.monotonic() + YIELD_SECONDS
        return [each for each in self._routes.candidates(snapshot) if self._wants(each, snapshot)]

    def _wants(self, controller: Controller, snapshot: Snapshot) -> bool:
        mark = self._marks[controller].get(mark_key(snapshot))
        return not ((mark and mark.deletion == "done") or controller.journal.is_over(snapshot))

    async def _succeeds(self, reading: Awaitable[None]) -> bool:
        try:
            await reading
        except ClusterError as error:
            self._give_up_or_raise(error)
            return False
        return True

    def _give_up_or_raise(self, error: ClusterError) -> None:
        if not self._replayer.gives_up_on(error):
            raise error
        log(logging.DEBUG, "the history is not available", **self._names, error=str(error))

    def _report(self, uninformed: list[Controller], *, is_covered: bool) -> None:
        """`uninformed`: the rules that got neither the old objects nor the changes."""
        for controller, events in self._lost.items():
            reason = "the API server no longer has the old versions of their objects"
            report_loss(self._replayer.observer, controller.matcher.rule.name, events, reason)
        if is_covered:
            level = logging.INFO if self._inherited or self._changes else logging.DEBUG
            log(level, "replayed", **self._names, changes=self._changes)
            return
        self._report_gap(
            uninformed, "the gap since the last leader is older than the server's history"
        )
        if names := [each.matcher.rule.name for each in self._gaps if each not in uninformed]:
            log(
                logging.WARNING,
                "a gap in the watch is made up from two lists: what came and went in it is missed",
                **self._names,
                rules=",".join(names),
            )

    def _report_gap(self, controllers: Iterable[Controller], reason: str) -> None:
        for controller in controllers:
            report_loss(self._replayer.observer, controller.matcher.rule.name, None, reason)

    @property
    def _names(self) -> dict[str, object]:
        return {"resource": self._selection.resource, "namespace": self._selection.namespace or "*"}


def _has_update(controller: Controller) -> bool:
    return Event.UPDATE in controller.matcher.rule.watch.events


def _misses_update(controller: Controller, snapshot: Snapshot) -> bool:
    matcher = controller.matcher
    return (
        _has_update(controller)
        and matcher.admits_name(snapshot.namespace, snapshot.name)
        and matcher.admits_labels(snapshot.labels)
        and not controller.knows(snapshot.uid)
    )


async def _together(jobs: Iterable[Callable[[], Coroutine[None, None, None]]]) -> None:
    """The first error ends them all, and is raised alone."""
    try:
        async with anyio.create_task_group() as tasks:
            for job in jobs:
                tasks.start_soon(job)
    except ExceptionGroup as group:
        raise min(group.exceptions, key=lambda error: isinstance(error, ClusterError)) from None
