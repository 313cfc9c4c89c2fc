"""One rule on one resource: the state of its objects, its queue, and a task for each at work.

The watch calls `seen` and `deleted`. They note the news in the object's state and queue its uid.
When the queue has a worker for it, `_start_task` makes a task that runs a `Reconciler`. It works
with an `ObjectTask`: its lookups, its reports, and a `sleep` that frees the worker.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from enum import Enum, auto
from functools import partial

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.accounts import EDITED, PAUSED, Account, Accounts
from eventrules.engine.checkpoints.format import Checkpoint, SavedFiring, SavedTicks
from eventrules.engine.checkpoints.journal import Cursor, Gap, Journal
from eventrules.engine.known_objects import KnownObjects
from eventrules.engine.limits.rate_limit import RateLimit, RuleBudget
from eventrules.engine.lookups.subscriptions import Subscriptions
from eventrules.engine.observer import End, report_loss
from eventrules.engine.ownership import holds_fields
from eventrules.engine.queue import Lane, WorkQueue
from eventrules.engine.reconcile import Reconciler
from eventrules.engine.routing import Holders, ObjectUpdate
from eventrules.engine.saved_firings import inherited_account, rests_on_state, save_firings
from eventrules.engine.services import Services
from eventrules.engine.task import ControllerContext, ObjectTask
from eventrules.engine.ticks import OwedTicks
from eventrules.kube.objects import is_older
from eventrules.language.rules.rule import Event
from eventrules.log import log
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import identified
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Coverage

# How long a request of a paused rule may stay in flight.
REQUEST_GRACE_SECONDS = 3.0
# So many times more deleted objects may wait for a worker than for a limit or a lookup.
_BURST_OF_DELETIONS = 10


class Grace(Enum):
    """What a stop lets finish. No new task begins after any stop."""

    FIRING = auto()  # Tasks that are awake go on until they end or would sleep.
    REQUEST = auto()  # No task starts another action, and none lasts long.
    NOTHING = auto()  # All writing ends at once.


class Controller:
    """Runs one rule on one resource. Owns its queue. At most one task runs for each uid."""

    def __init__(
        self,
        matcher: Matcher,
        budget: RuleBudget,
        services: Services,
        holders: Holders["Controller"],
        spawn: Callable[[Coroutine[None, None, None]], asyncio.Task[None]],
        on_idle: Callable[[], None],
    ) -> None:
        self.matcher = matcher
        self.journal = Journal(matcher)
        self.subscriptions = Subscriptions(
            self._lookup_changed, lambda uid: self.journal.last_version(uid)
        )
        self.subscriptions.set_matcher(matcher)
        self._services = services
        self._holders = holders
        self._spawn = spawn
        self._on_idle = on_idle
        self._known = KnownObjects(lambda uid: holders.add(uid, self), self._forgotten)
        self._seen_at: dict[str, float] = {}  # When a change arrived that no task has taken up.
        workers = services.settings.workers_per_rule
        self._queue = WorkQueue(workers, self._start_task, self.subscriptions.is_ready)
        self._limit = RateLimit(self._queue.add, budget)
        self._tasks: dict[str, tuple[ObjectTask, asyncio.Task[None]]] = {}
        self._deadline: asyncio.TimerHandle | None = None  # Of Grace.REQUEST.
        self._cursors: dict[str, Cursor] = {}  # By namespace, or "" for all.
        self._accounts = Accounts(services.observer, self._cluster_version)
        self._ticks = OwedTicks(has_lease=services.save is not None)
        self.is_paused = False
        self._is_resuming = False  # Its pause ends once it has seen all the events of that.
        self._retirement = ""  # Why it was stopped, if its firings are not to go on.
        self._deleted: set[str] = set()  # Objects that are gone, and have work left.
        self._deleted_in_line: set[str] = set()  # Those of them that wait for the limit.

    # An object's way.

    def seen(self, update: ObjectUpdate) -> None:
        snapshot = update.snapshot
        if (state := self._track(snapshot)) is None:  # Not known, and not wanted.
            return
        self._known.accounted_for(state.uid)
        (self.journal.note_event if update.fresh else self.journal.note)(state, snapshot)
        self._observe(state, update)  # Stores the version in the state.
        if state.latest is not snapshot:  # A reply has already shown a newer version.
            self._known.hold(state)
            return
        # Try what needs no lookup: the name and labels, and then the rest of the filter.
        is_admitted = self._admits(snapshot)
        could_match = is_admitted and state.fires_on_match and update.passes(self.matcher)
        if could_match:
            state.keep_match()
            if state.schedule:
                now = self._services.clock.now()
                self._ticks.could_match(state, self.matcher, now, listed=not update.fresh)
        has_changed = state.may_have_changed and (is_admitted or bool(state.missed_versions))
        is_busy = self._is_busy(state.uid) or state.uid in self._accounts or state.mark is not None
        if could_match or has_changed or is_busy or (is_admitted and self._holds_fields(snapshot)):
            snapshot.retain()
            self._enqueue(state, Lane.FRESH if update.fresh else Lane.BACKLOG)
            return
        # Nothing is due, so keep only what a later event needs.
        self._release(state, could_match=False)
        if self._known.keep_or_forget(state) and state.keeps_body:
            snapshot.retain()

    def deleted(self, snapshot: Snapshot, *, has_selector: bool) -> None:
        """`has_selector`: the watch has a selector, so the object may merely have left that."""
        if self.knows(snapshot.uid) or Event.DELETE in self.matcher.rule.watch.events:
            self._lose(self._track(snapshot), snapshot.retain(), has_selector)

    def _lookup_changed(self, uid: str) -> None:
        if state := self._known.get(uid):
            state.invalidate_lookups()
            if not self._known.is_unlisted(uid):  # Or its body may be old; the list queues it.
                self._enqueue(state, Lane.BACKLOG)

    def _enqueue(self, state: ObjectState, lane: Lane) -> None:
        self._known.hold(state)
        self._seen_at[state.uid] = self._services.clock.monotonic()
        self._queue.add(state.uid, lane)  # It calls `_start_task` when a worker is free.

    def _start_task(self, uid: str) -> None:
        seen_at = self._seen_at.pop(uid, None) or self._services.clock.monotonic()
        shared = self._queue, self._limit, self.subscriptions, self._holders
        context = ControllerContext(
            self.matcher, *shared, self._accounts, self._ticks, self.is_paused
        )
        task = ObjectTask(self._services, context, self._known[uid], seen_at)
        running = self._spawn(self._run(task))
        self._tasks[uid] = task, running

    async def _run(self, task: ObjectTask) -> None:
        state, uid = task.state, task.state.uid
        try:
            result = await Reconciler(task).run()
        finally:
            task.close()
            self._tasks.pop(uid, None)
            self.journal.note(state)  # Its own write may have put it ahead of the watch.
            if self._retirement:
                self._cancel_firings(self._accounts.of(uid), self._retirement)
        if task.is_interrupted:
            state.set_matcher(self.matcher)  # Undoes what the task noted under the old rule.
        if self._queue.is_stopped:
            self._limit.leave(uid)
            self._queue.done(uid)
        elif task.is_interrupted or (
            result.is_due and self._has_room_in_line(state)
        ):  # Work is left, so it is queued again.
            has_news = task.is_interrupted or uid in self._seen_at
            self._queue.done(uid, 0.0 if has_news else result.again_in)
        else:  # Done, though a timer may bring it back.
            self._limit.leave(uid)
            self._seen_at.pop(uid, None)
            self._release(state)
            is_kept = self._known.keep_or_forget(state)
            self._queue.done(uid, result.again_in if is_kept else None, Lane.BACKLOG)
        self._on_idle()

    # Replay, and lists. What a replay brings is queued by the list that follows.

    def recall(self, snapshot: Snapshot, settled: str) -> None:
        """`settled`: the rule has dealt with the object up to this version of the cluster."""
        if state := self._track(snapshot):
            self.journal.note(state, snapshot, settled)
            state.recall(snapshot.retain(), is_change=is_older(settled, snapshot.version))
            self._known.hold(state)

    def recall_deletion(self, snapshot: Snapshot, last: str = "") -> None:
        """With `last`, the snapshot is the object at that version, and not the event's."""
        if state := self._track(snapshot):
            self.journal.note_deletion(state, snapshot, last)
            state.leave_watch(snapshot.retain(), has_selector=False)
            self._known.hold(state)

    def replayed(self, gap: Gap) -> None:
        if not self._queue.is_stopped:  # Or it has dropped some of the replay.
            self.journal.replayed(gap)

    def knows(self, uid: str) -> bool:
        return uid in self._known.uids()

    def list_started(self, namespace: str, cursor: Cursor, *, rewound: bool) -> None:
        """`rewound`: the cluster's versions went backwards, as after an etcd restore."""
        self._cursors[namespace] = cursor
        self._known.expect_list(namespace)
        if rewound:
            self._known.rewind(namespace)

    def list_finished(self, namespace: str, cursor: Cursor, *, has_selector: bool) -> None:
        """What a complete list did not show is gone."""
        for state in self._known.unlisted(namespace):
            self._lose(state, None, has_selector)
        if not self._queue.is_stopped:
            self.journal.set_cursor(namespace, cursor)
            self._ticks.list_finished(namespace)
            self._resume_if_caught_up()

    # The rule's own life.

    @property
    def is_idle(self) -> bool:
        """Whether it has no work that it could do."""
        is_done = self._queue.is_empty and not self._limit.has_line
        return is_done or not self.subscriptions.is_ready()

    @property
    def coverages(self) -> list[Coverage]:
        return self.matcher.coverages

    @property
    def has_tasks(self) -> bool:
        return bool(self._tasks)

    @property
    def is_acting(self) -> bool:
        """Whether a task from before its pause is still at work."""
        return any(not task.is_paused for task, _ in self._tasks.values())

    def count(self) -> tuple[int, int, int]:
        """The objects with work outstanding, those of them that fail, and the open firings."""
        queued = len((self._queue.active() | self._limit.waited()) & self._known.uids())
        failing = sum(bool(task.problems) for task, _ in self._tasks.values())
        return queued, failing, len(self._accounts)

    def saved_firings(self) -> list[SavedFiring]:
        return save_firings(self._accounts, self._known, self._cluster_version)

    def saved_ticks(self) -> SavedTicks | None:
        if self._retirement or not self.matcher.rule.watch.schedule:
            return None
        return self._ticks.saved(self.matcher, self._known.states(), self._services.clock.now())

    def inherit(
        self,
        checkpoint: Checkpoint | None,
        firings: Iterable[SavedFiring],
        ticks: SavedTicks | None,
    ) -> None:
        """Before its first list."""
        matcher, rule = self.matcher, self.matcher.rule
        if checkpoint:
            self.journal.inherit(checkpoint)
        if checkpoint and checkpoint.omitted:
            why = "the saved state had no room for them"
            report_loss(self._services.observer, rule.name, checkpoint.omitted, why)
        if ticks:
            self._ticks.inherit(ticks, matcher)
        for saved in firings:
            account = inherited_account(saved, matcher, self._services.clock.now())
            self._accounts.begin(account)
            _, _, namespace, name = account.watched.ref
            is_replayed = checkpoint is not None or not saved.event.is_change
            if (
                saved.event in rule.watch.events
                and matcher.admits_name(namespace, name)
                and is_replayed
            ):
                self._known.hold(ObjectState(matcher, saved.uid, namespace))
            else:
                self._accounts.end(account, End.CANCELLED, EDITED)

    def dispatch(self) -> None:
        """Its watched lookups may have become ready."""
        if self.subscriptions.is_ready():
            self._queue.dispatch()

    def set_matcher(self, matcher: Matcher) -> None:
        """Tasks that are awake go on under the old rule. All that waits is planned anew."""
        old, self.matcher = self.matcher, matcher
        self.subscriptions.set_matcher(matcher)
        self.journal.set_matcher(matcher)
        if is_edited := not old.rule.acts_like(matcher.rule):
            self._limit.budget.forfeit_removals()
        if is_edited or old.resource != matcher.resource:
            self._plan_anew()

    def stop(self, grace: Grace = Grace.FIRING) -> None:
        """It keeps what it remembers."""
        if not self._queue.is_stopped:
            self._ticks.stop(self.matcher, self._services.clock.now())
        self._interrupt(may_act=grace is Grace.FIRING)
        self._queue.stop()
        self._limit.clear()
        self.journal.freeze()
        if grace is Grace.NOTHING:
            self._cancel_tasks(self._tasks)

    def retire(self, reason: str, grace: Grace = Grace.FIRING) -> None:
        """Stops it, and cancels each firing that does not end within the grace."""
        self.stop(grace)
        self._retirement = self._retirement or reason
        self._ticks = OwedTicks(has_lease=True)
        for state in self._known.states():
            if state.schedule:
                state.schedule.forgive(self._services.clock.now())
        waiting = (each for each in self._accounts if each.watched.uid not in self._tasks)
        self._cancel_firings(waiting, reason)

    def abandon(self) -> None:
        """The process ends, and saves nothing. The next finds only what the cluster shows."""
        reason, now = "the engine stopped, and has no Lease", self._services.clock.now()
        # The next process finds a mark, and ends that firing itself.
        self._lose_changes((each for each in self._known.states() if each.mark is None), reason)
        schedule = self.matcher.rule.watch.schedule
        is_late = schedule is not None and schedule.open_tick(now) is None
        for account in self._accounts:
            state = self._known[account.watched.uid]
            if (is_late and state.mark is None) or rests_on_state(account, state):
                self._accounts.end_unfired(account, reason, end=End.LOST)

    def pause(self) -> None:
        """From now on its tasks only find out which events are lost."""
        self._is_resuming = False
        if not self.is_paused:
            self.is_paused = True
            self._interrupt(may_act=False)
            self._requeue(self._is_busy)

    def resume(self) -> None:
        """One that has kept watching stays paused until its next list."""
        self._is_resuming = self.is_paused
        self.journal.freeze()
        self._resume_if_caught_up()

    def start(self) -> None:
        """After `stop`. The next list brings back its work, and a replay what it has missed."""
        if self._deadline:
            self._cancel_tasks(self._tasks)
        self._retirement = ""
        self._known.expect_list()
        self._queue.start()
        self._limit.clear()
        self._limit.budget.forfeit_removals()

    def skip_gap(self) -> None:
        """The changes since it was stopped are not replayed."""
        self._lose_changes(self._known.states(), "the rule stopped watching their resource")
        self.journal = Journal(self.matcher)
        for state in self._known.states():
            state.skip_gap()

    def forget_objects(self) -> None:
        for state in self._known.states():
            self._known.forget(state)

    def _interrupt(self, *, may_act: bool) -> None:
        """Tasks that may not act get a moment for the request that is in flight."""
        for task, _ in self._tasks.values():
            task.interrupt(may_act=may_act)
        if self._tasks and not may_act and self._deadline is None:
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(REQUEST_GRACE_SECONDS, self._end_grace)

    def _end_grace(self) -> None:
        self._cancel_tasks(uid for uid, (task, _) in self._tasks.items() if not task.may_act)

    def _cancel_tasks(self, uids: Iterable[str]) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
        for uid in list(uids):
            _, running = self._tasks.pop(uid)
            running.cancel()
            # Its next task must find the progress that this one leaves as it unwinds.
            running.add_done_callback(partial(self._after_cancelling, uid))

    def _after_cancelling(self, uid: str, _: object) -> None:
        if self._retirement:
            self._cancel_firings(self._accounts.of(uid), self._retirement)
        is_wanted = self.knows(uid) and not self._known.is_unlisted(uid)  # Or the list queues it.
        if uid not in self._tasks:
            self._queue.remove(uid)  # If it slept, it may have been woken too.
            self._queue.done(uid, 0.0 if is_wanted else None)
        self._on_idle()

    def _resume_if_caught_up(self) -> None:
        """No event from the pause may fire, even if the watch has yet to bring it."""
        if not (self._is_resuming and (self._queue.is_stopped or self.journal.is_current)):
            return
        self.is_paused = self._is_resuming = False
        self._lose_changes(
            (self._known[uid] for uid in self._queue.active() if self.knows(uid)), PAUSED
        )
        self._cancel_tasks(self._tasks)
        self._requeue(lambda uid: self._known[uid].latest is not None or uid in self._accounts)

    def _requeue(self, is_wanted: Callable[[str], bool]) -> None:
        for uid in list(filter(is_wanted, self._known.uids())):
            self._queue.add(uid, Lane.BACKLOG)

    def _plan_anew(self) -> None:
        self._interrupt(may_act=True)
        for state in self._known.states():
            state.set_matcher(self.matcher)
            if not self.matcher.admits_namespace(state.namespace):
                state.skip_gap()  # The coming list leaves it out, which is no deletion.
                state.leave_watch(None, has_selector=True)
            if self._is_busy(state.uid):
                self._queue.add(state.uid, Lane.BACKLOG)
            elif not state.is_present and not state.owes_change:  # The coming list queues those.
                self._known.keep_or_forget(state)

    # What is remembered.

    def _track(self, snapshot: Snapshot) -> ObjectState | None:
        """Finds or makes the state, unless the rule neither knows nor could want the object."""
        if self._queue.is_stopped:
            return None
        if state := self._known.get(snapshot.uid):
            return state
        matcher = self.matcher
        # For an UPDATE its labels may come to match, and `oldObject` is needed then.
        if not matcher.admits_name(snapshot.namespace, snapshot.name) or not (
            Event.UPDATE in matcher.rule.watch.events
            or matcher.admits_labels(snapshot.labels)
            or matcher.mark_key in snapshot.labels
        ):
            return None
        if state := self._known.take_departed(snapshot.uid):
            state.set_matcher(matcher)
        return state or ObjectState(matcher, snapshot.uid, snapshot.namespace)

    def _observe(self, state: ObjectState, update: ObjectUpdate) -> None:
        was_labelled = state.is_labelled
        state.observe(update.snapshot, listed=not update.fresh)
        if was_labelled and state.last_label and not state.is_labelled and self.matcher.rule.label:
            log(
                logging.WARNING,
                "the idempotency label was removed; the rule will fire again after a restart",
                rule=self.matcher.rule.name,
                object=identified(update.snapshot).ref,
            )

    def _lose(self, state: ObjectState | None, last: Snapshot | None, has_selector: bool) -> None:
        if state is None or self._queue.is_stopped:
            return
        self._known.accounted_for(state.uid)
        self.journal.note_deletion(state, last)
        state.leave_watch(last, has_selector=has_selector)
        uid = state.uid
        is_due = uid in self._accounts or state.is_due(self._services.clock.now())
        if uid in self._tasks or (is_due and self._has_room_for_deletion(state)):
            self._enqueue(state, Lane.FRESH)
            return
        self._queue.remove(uid)
        self._limit.leave(uid)
        self._seen_at.pop(uid, None)
        self._release(state)
        self._known.keep_or_forget(state)
        self._on_idle()

    # Nothing but these two bounds the number of deleted objects, each of which holds its body.

    def _has_room_for_deletion(self, gone: ObjectState) -> bool:
        most, awaited = self._services.settings.max_waiting_deletions, "its watched lookups"
        if self.subscriptions.is_ready():
            most, awaited = most * _BURST_OF_DELETIONS, "a worker"
        return self._admit_deleted(gone, self._deleted, most, awaited)

    def _has_room_in_line(self, state: ObjectState) -> bool:
        if not (state.is_gone and self._limit.is_in_line(state.uid)):
            return True
        most = self._services.settings.max_waiting_deletions
        return self._admit_deleted(state, self._deleted_in_line, most, "its limit")

    def _admit_deleted(self, gone: ObjectState, held: set[str], most: int, awaited: str) -> bool:
        """Returns false if its work is lost."""
        if gone.uid in held or len(held) < most:
            held.add(gone.uid)
            return True
        reason = f"{most:,} deleted objects already wait for {awaited}"
        self._lose_changes([gone], reason)
        for due in gone.due(now := self._services.clock.now()):
            self._accounts.lose(due, self.matcher.rule, reason, now)
        for account in self._accounts.of(gone.uid):
            self._accounts.end_unfired(account, reason, end=End.LOST)
        gone.skip_gap()
        return False

    # Firings that end without a task.

    def _lose_changes(self, states: Iterable[ObjectState], reason: str) -> None:
        """Each UPDATE and DELETE that is due. It is not known whether the filter would pass."""
        now = self._services.clock.now()
        for state in list(states):
            while due := next((each for each in state.due(now) if each.event.is_change), None):
                if not self._services.settings.only_reports(self.matcher.rule):
                    self._accounts.lose(due, self.matcher.rule, reason, now)
                state.end(due, due.version, now)

    def _cancel_firings(self, accounts: Iterable[Account], reason: str) -> None:
        for account in list(accounts):
            self._accounts.end_unfired(account, reason)

    def _cursor_of(self, namespace: str) -> Cursor | None:
        cursors = filter(None, (self._cursors.get(namespace), self._cursors.get("")))
        return max(cursors, key=lambda each: each.is_live, default=None)

    def _cluster_version(self, namespace: str) -> str:
        cursor = self._cursor_of(namespace)
        return cursor.version if cursor else ""

    def _admits(self, snapshot: Snapshot) -> bool:
        matcher = self.matcher
        is_named = matcher.admits_name(snapshot.namespace, snapshot.name)
        return is_named and matcher.admits_labels(snapshot.labels)

    def _holds_fields(self, snapshot: Snapshot) -> bool:
        rule = self.matcher.rule
        return not self._services.settings.only_reports(rule) and holds_fields(rule, snapshot)

    def _is_busy(self, uid: str) -> bool:
        return uid in self._queue or self._limit.has_waited(uid)

    def _release(self, state: ObjectState, *, could_match: bool = True) -> None:
        if not (could_match and state.is_present and state.fires_on_match):
            self.subscriptions.unsubscribe(state.uid)
        state.release_bodies(could_match=could_match, is_subscribed=state.uid in self.subscriptions)

    def _forgotten(self, uid: str) -> None:
        if uid not in self._tasks:  # Or the task ends them.
            self._cancel_firings(self._accounts.of(uid), self._retirement or EDITED)
        self._deleted.discard(uid)
        self._deleted_in_line.discard(uid)
        self._holders.remove(uid, self)
        self.subscriptions.unsubscribe(uid)
        self._seen_at.pop(uid, None)
