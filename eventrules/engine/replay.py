"""Before a list, gives UPDATE and DELETE rules the changes that the list would skip.

A rule that took over from another process first gets the old objects: the marked ones one by one,
and then a list at its version. Every rule then gets the changes since. Nothing fires until the list
that follows has shown what is there now. A replay that is cut short can run again. Where the
changes are no longer available, UPDATE rules get the objects as of that list. A loss is reported
only to a rule that can have missed an event.
"""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import aclosing
from functools import partial

import anyio

from eventrules.cluster.errors import ClusterError
from eventrules.cluster.listwatch.history import PastEvent, ServerHistory, is_final
from eventrules.cluster.listwatch.list import Selection
from eventrules.cluster.listwatch.reflector import YIELD_SECONDS
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.checkpoints.format import Mark
from eventrules.engine.checkpoints.journal import Gap, key_of
from eventrules.engine.controller import Controller
from eventrules.engine.observer import report_loss
from eventrules.engine.routing import Holders, Routes
from eventrules.engine.services import Services
from eventrules.kube.objects import Located, is_older, version_before
from eventrules.language.rules.rule import Event
from eventrules.log import log
from eventrules.planning.events.versions import located
from eventrules.planning.queries import NAMESPACES

# With the watch's backoff, over a minute. The list waits for the replay, and other rules for it.
_TRIES = 8
_MARKS_AT_ONCE = 8

_RESTORED = "the cluster was restored to before the rule's version"
_NO_OLD_OBJECTS = "the API server no longer has the old versions of their objects"
_TOO_OLD = "the gap since the last leader is older than the server's history"
_TWO_LISTS = "a gap in the watch is made up from two lists: what came and went in it is missed"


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
        self._uninformed = set(self._inherited)  # Those that have yet to get the old objects.
        self._base = next(iter(gaps.values())).version  # That of the old objects.
        self._changes = 0
        self._lost_marks: Counter[Controller] = Counter()
        self._yield_at = 0.0

    async def run(self, since: str, until: str) -> None:
        if is_older(until, since):
            # A list is never older than what a watch gave before it, and a replaced watch gives
            # nothing more. So only a restore puts a rule ahead of this list.
            for controller, gap in self._gaps.items():
                self._report(controller, None, _RESTORED)
                controller.journal.rewind(gap.namespace)
        else:
            await self._recall_gap(since, until)
        for controller, gap in self._gaps.items():
            controller.replayed(gap)

    async def _recall_gap(self, since: str, until: str) -> None:
        await self._recall_marked(since)
        await self._recall_objects(since)
        is_covered = await self._succeeds(self._recall_changes(since, until))
        # The live watch may overtake the list, and an UPDATE then needs an older version.
        if is_covered:
            self._replayer.note_working_watch()
            await self._recall_objects(until)
        is_compared = is_covered or await self._succeeds(self._compare_list(since, until))
        # All reads come first, since one that fails has the whole replay run again.
        missed = {each: await self._count_missed(each) for each in self._gaps}
        for controller, events in missed.items():
            if lost := self._lost_marks[controller] + (events if is_covered else 0):
                self._report(controller, lost, _NO_OLD_OBJECTS)
            if not is_covered and (events or _fires_when_gone(controller) or not is_compared):
                reason = _TOO_OLD if controller in self._uninformed else _TWO_LISTS
                self._report(controller, None, reason)
        if is_covered:
            level = logging.INFO if self._inherited or self._changes else logging.DEBUG
            log(level, "replayed", **self._names, changes=self._changes)

    async def _recall_marked(self, since: str) -> None:
        marks = iter([(each, mark) for each in self._inherited for mark in self._gaps[each].marks])

        async def work() -> None:
            for controller, mark in marks:
                if not await self._recall_mark(controller, mark) and is_older(mark.done, since):
                    self._lost_marks[controller] += 1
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
        return found if found and key_of(found) == mark.key else None

    async def _recall_objects(self, version: str) -> None:
        async def recall() -> None:
            async for controller, snapshot in self._objects_for(self._uninformed, version):
                self._recall(controller, snapshot, version)

        if self._uninformed:
            self._base = version
            if await self._succeeds(recall()):
                self._uninformed.clear()

    async def _compare_list(self, since: str, until: str) -> None:
        """In place of the changes: what is there at the end of the gap."""
        wanting = self._uninformed | set(filter(_has_update, self._gaps))
        async for controller, snapshot in self._objects_for(wanting, until):
            if is_older(since, snapshot.version):
                self._note_if_missed(controller, snapshot)
            settled = until if controller in self._uninformed else self._base
            self._recall(controller, snapshot, settled)

    async def _objects_for(
        self, controllers: set[Controller], version: str
    ) -> AsyncIterator[tuple[Controller, Snapshot]]:
        if not controllers:
            return
        async with aclosing(self._history.objects_at(self._selection, version)) as objects:
            async for snapshot in objects:
                for controller in filter(controllers.__contains__, await self._rules_for(snapshot)):
                    yield controller, snapshot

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
        if change.type == "MODIFIED" and controller in self._uninformed:
            self._note_if_missed(controller, snapshot)
        self._recall(controller, snapshot, self._base)

    def _recall(self, controller: Controller, snapshot: Snapshot, settled: str) -> None:
        mark = self._marks[controller].get(key_of(snapshot))
        controller.recall(snapshot, mark.done if mark else settled)

    async def _rules_for(self, snapshot: Snapshot) -> list[Controller]:
        """Those that could want this version, and have not finished with its object."""
        if self._replayer.clock.monotonic() >= self._yield_at:
            await asyncio.sleep(0)
            self._yield_at = self._replayer.clock.monotonic() + YIELD_SECONDS
        return [each for each in self._routes.candidates(snapshot) if self._wants(each, snapshot)]

    def _wants(self, controller: Controller, snapshot: Snapshot) -> bool:
        mark = self._marks[controller].get(key_of(snapshot))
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

    # Losses.

    def _note_if_missed(self, controller: Controller, changed: Snapshot) -> None:
        mark = self._marks[controller].get(key_of(changed))
        is_done = mark and not is_older(mark.done, changed.version)
        if not (is_done or controller.knows(changed.uid)) and _may_update(controller, changed):
            controller.journal.note_missed(changed)

    async def _count_missed(self, controller: Controller) -> int:
        """Leaves out those in a namespace that `namespaceSelector` does not choose."""
        missed, matcher = controller.journal.missed_in(self._gaps[controller]), controller.matcher
        selector = matcher.rule.watch.namespace_selector if matcher.reads_namespace else None
        if selector is None:
            return len(missed)
        labels = {name: await self._labels_of(name, at) for name, at in dict(missed).items()}
        others = {
            name for name, each in labels.items() if not (each is None or selector.matches(each))
        }
        return sum(name not in others for name, _ in missed)

    async def _labels_of(self, namespace: str, version: str) -> Mapping[str, str] | None:
        """Those that it has now, or had at that version if it is gone. None if they are unknown."""
        api = self._replayer.api
        try:
            resource = await api.discovery.find(NAMESPACES.look_up)
            if body := await api.get_object(resource, "", namespace):
                return Located(resource, body).labels
            departed = await api.deleted_object(resource, "", namespace, version)
        except ClusterError as error:
            self._give_up_or_raise(error)
            return None
        return departed.labels if departed else None

    def _report(self, controller: Controller, events: int | None, reason: str) -> None:
        report_loss(self._replayer.observer, controller.matcher.rule.name, events, reason)

    @property
    def _names(self) -> dict[str, object]:
        return {"resource": self._selection.resource, "namespace": self._selection.namespace or "*"}


def _has_update(controller: Controller) -> bool:
    return Event.UPDATE in controller.matcher.rule.watch.events


def _may_update(controller: Controller, snapshot: Snapshot) -> bool:
    try:
        return _has_update(controller) and controller.matcher.admits_update(located(snapshot))
    except ClusterError:  # It cannot be decoded.
        return True


def _fires_when_gone(controller: Controller) -> bool:
    """Whether it has events for an object that came and went, of which no list shows a trace."""
    return Event.DELETE in controller.matcher.rule.watch.events or controller.matcher.sends_out


async def _together(jobs: Iterable[Callable[[], Coroutine[None, None, None]]]) -> None:
    """The first error ends them all, and is raised alone."""
    try:
        async with anyio.create_task_group() as tasks:
            for job in jobs:
                tasks.start_soon(job)
    except ExceptionGroup as group:
        raise min(group.exceptions, key=lambda error: isinstance(error, ClusterError)) from None
