"""Runs a set of rules: finds their resources, keeps their watches going, and stops cleanly."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from eventrules.cluster.client import Client
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.reads import Selection
from eventrules.cluster.watch import DEFAULT_POLICY, WatchPolicy
from eventrules.engine.brakes import Brakes
from eventrules.engine.feed import Feed, patiently
from eventrules.engine.log import Complaints, log
from eventrules.engine.lookups import Lookups
from eventrules.engine.observer import Observer, RuleStatus, State
from eventrules.engine.outbound import Outbound
from eventrules.engine.reporter import Reporter
from eventrules.engine.roster import Roster
from eventrules.engine.runner import Runner
from eventrules.engine.services import Services, Settings
from eventrules.engine.sharing import share_watches
from eventrules.engine.tracker import Holders, Tracker
from eventrules.engine.writer import Writer
from eventrules.language.rules.rule import Rule
from eventrules.planning.catalog import UnknownResource
from eventrules.planning.matching import Matcher
from eventrules.planning.resources import Resource

DISCOVERY_SECONDS = 3.0
# Well inside a pod's default grace period of 30 s, with time left to release a Lease.
FINISH_SECONDS = 20.0


class Engine:
    """Runs once. Cancelling it stops all writing at once; `stop` lets what is under way finish."""

    def __init__(
        self,
        client: Client,
        rules: Sequence[Rule],
        settings: Settings,
        observer: Observer,
        policy: WatchPolicy = DEFAULT_POLICY,
    ) -> None:
        self._client = client
        self._observer = observer
        self._policy = policy
        self._discovery = Discovery(client)
        writer = Writer(client, self._discovery)
        lookups = Lookups(client, self._discovery)
        reporter = Reporter(observer, writer)
        self._services = Services(settings, lookups, writer, Outbound(), reporter, Brakes())
        self._feeds: dict[Selection, Feed] = {}
        self._refused_cluster_wide: set[Resource] = set()
        self._unserved: dict[Resource, tuple[float, str]] = {}  # Until when, and the server's word.
        self._holders: Holders = {}
        self._complaints = Complaints()
        self._changed = asyncio.Event()
        self._went_idle = asyncio.Event()
        self._watching = anyio.CancelScope()
        self._roster = Roster(self._services, self._complaints, self._new_runner)
        self._roster.replace(rules)
        self._tasks: TaskGroup  # Set while it runs, which is when rules get their runners.

    def set_rules(self, rules: Sequence[Rule]) -> None:
        """A rule that keeps its name keeps its memory, so nothing fires again."""
        if not self._watching.cancel_called:
            self._roster.replace(rules)
        self._changed.set()

    def stop(self) -> None:
        self._watching.cancel()
        self._roster.stop()

    def status(self) -> list[RuleStatus]:
        return [self._status(name) for name in self._roster.rules]

    async def run(self) -> None:
        """Watches and acts until stopped. No trouble with the cluster ends it."""
        async with self._working():
            with self._watching:
                async with anyio.create_task_group() as watches:
                    while True:
                        self._changed.clear()
                        self._notice_refusals()
                        await self._roster.bind_all(self._resolve)
                        for feed in self._arrange_feeds():
                            watches.start_soon(feed.follow, self._client, self._policy)
                        patience = DISCOVERY_SECONDS if self._roster.waiting else None
                        with anyio.move_on_after(patience):
                            await self._changed.wait()

    async def run_once(self, timeout: float | None = None) -> bool:
        """Handles what exists now. Returns whether it got through every object of every rule."""
        self._services.once = True
        async with self._working():
            with self._watching, anyio.move_on_after(timeout) as deadline:
                await self._roster.bind_all(self._resolve)
                while feeds := self._arrange_feeds():
                    async with anyio.create_task_group() as lists:
                        for feed in feeds:
                            lists.start_soon(feed.list_once, self._client)
                    self._notice_refusals()
                while not all(runner.is_idle for runner in self._roster.runners.values()):
                    await self._next_idle()
                return all(status.state is State.WATCHING for status in self.status())
            if deadline.cancelled_caught:
                left = sum(status.queued for status in self.status())
                log(logging.ERROR, "gave up at the timeout", seconds=timeout, unfinished=left)
                self._tasks.cancel_scope.cancel()
        return False

    @asynccontextmanager
    async def _working(self) -> AsyncIterator[None]:
        try:
            async with anyio.create_task_group() as self._tasks:
                yield
                self.stop()
                with anyio.move_on_after(FINISH_SECONDS):
                    while self._roster.has_workers:
                        await self._next_idle()
                self._tasks.cancel_scope.cancel()
        finally:
            self.stop()
            self._services.lookups.close()
            with anyio.move_on_after(1, shield=True):
                await self._services.outbound.close()

    async def _next_idle(self) -> None:
        self._went_idle.clear()
        await self._went_idle.wait()

    def _new_runner(self, matcher: Matcher) -> Runner:
        runner = Runner(matcher, self._services, self._holders, self._tasks, self._went_idle.set)
        if self._watching.cancel_called:
            runner.stop()
        return runner

    async def _resolve(self, name: str) -> Resource:
        if self._services.once:
            resource: Resource = await patiently()(self._discovery.resolve, name)
            return resource
        resource = await self._discovery.resolve(name)
        until, error = self._unserved.get(resource, (0.0, ""))
        if time.monotonic() < until:  # Or a gateway's 404 would have us list as fast as we can.
            raise UnknownResource(error)
        return resource

    def _notice_refusals(self) -> None:
        for selection, feed in list(self._feeds.items()):
            if feed.fails_with(403) and not selection.namespace:
                self._refused_cluster_wide.add(selection.resource)
            elif feed.fails_with(404) and not self._services.once:
                # Its definition has been removed, or this version of it, or a gateway's route.
                del self._feeds[selection]
                self._discovery.forget()
                until = time.monotonic() + DISCOVERY_SECONDS / 2
                self._unserved[selection.resource] = until, str(feed.error)
                for name in {each.rule.name for each in feed.matchers} & self._roster.rules.keys():
                    self._roster.waiting[name] = str(feed.error)

    def _arrange_feeds(self) -> list[Feed]:
        """Ends the feeds that no longer fit the rules, and returns the new ones."""
        runners, waiting = self._roster.runners, self._roster.waiting
        trackers = [each.tracker for name, each in runners.items() if name not in waiting]
        wanted = share_watches(trackers, self._refused_cluster_wide)
        for selection, feed in list(self._feeds.items()):
            if feed.matchers != [tracker.matcher for tracker in wanted.get(selection, ())]:
                self._feeds.pop(selection).cancel_scope.cancel()
        new = [self._feed(*each) for each in wanted.items() if each[0] not in self._feeds]
        self._feeds |= {feed.selection: feed for feed in new}
        return new

    def _feed(self, selection: Selection, trackers: tuple[Tracker, ...]) -> Feed:
        return Feed(
            selection, trackers, self._holders, self._observer, self._complaints, self._changed.set
        )

    def _status(self, name: str) -> RuleStatus:
        runner = self._roster.runners.get(name)
        counts = runner.count() if runner else (0, 0)
        if name in self._roster.waiting:
            return RuleStatus(name, State.WAITING, self._roster.waiting[name], *counts)
        if runner is None:
            return RuleStatus(name, State.STARTING, "", *counts)
        feeds = [feed for feed in self._feeds.values() if runner.tracker in feed.trackers]
        if error := next((feed.error for feed in feeds if feed.error), None):
            return RuleStatus(name, State.FAILING, str(error), *counts)
        idle = runner.tracker.matcher.namespaces == frozenset()
        listed = idle or (feeds and all(feed.has_listed for feed in feeds))
        return RuleStatus(name, State.WATCHING if listed else State.STARTING, "", *counts)
