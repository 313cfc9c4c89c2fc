"""Restores a firing that another process began, so that the next attempt goes on with it.

The Lease's state and the object's mark each say how far it got. Its own writes come from the mark,
or from the server's history. The mark is removed once the firing has ended.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from eventrules.cluster.errors import ClusterError
from eventrules.cluster.listwatch.history import is_final
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.accounts import EDITED, REPLACED, Account
from eventrules.engine.checkpoints.format import SavedFiring, SavedWrite
from eventrules.engine.errors import Conflict, Failure, Vanished, failure_of
from eventrules.engine.observer import End
from eventrules.engine.services import Services
from eventrules.engine.task import ObjectTask
from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located, Ref, Resource
from eventrules.language.rules.rule import Event, Rule
from eventrules.log import log
from eventrules.planning.actions import ApiWrite, HttpCall, Outcome
from eventrules.planning.events.state import Presence
from eventrules.planning.events.versions import Due, identified, located
from eventrules.planning.firing import Firing, record_action
from eventrules.planning.label import tick_of
from eventrules.planning.marks import ProgressMark, decode_mark, mark_record, read_mark
from eventrules.planning.progress import Progress
from eventrules.planning.put_back import StepWrite, lookups_without, scope_without
from eventrules.planning.queries import FindResource
from eventrules.planning.record import report_of
from eventrules.planning.replies import UnknownReply
from eventrules.planning.scope import Scope


class _NotInHistory(EventrulesError):
    """The server cannot give an object as it was."""


def has_takeover(task: ObjectTask) -> bool:
    state = task.state
    is_inherited = any(each.inherited for each in task.accounts.of(state.uid))
    return (is_inherited or state.has_new_mark) and not (task.dry_run or state.awaits_list)


async def take_over(task: ObjectTask) -> None:
    """Raises Failure if another try may get more."""
    state = task.state
    for account in task.accounts.of(state.uid):
        if account.inherited:
            await _from_saved_state(task, account, account.inherited)
            account.note_restored()
    if state.has_new_mark:
        await _from_mark(task)


async def remove_mark(task: ObjectTask) -> None:
    """Of a firing that has ended without a last patch of the object. Raises Failure."""
    state = task.state
    assert state.latest
    try:
        state.refresh(await _remove_mark(task.services, task.rule, identified(state.latest)))
    except Vanished:
        state.refresh(None)
    except Conflict:  # The patch names no version, so it is the server that refuses it.
        pass
    if state.mark is not None and not state.has_new_mark:
        raise Failure("the server does not let the progress mark be removed", transient=True)


async def try_to_remove_mark(services: Services, rule: Rule, watched: Located) -> None:
    """For a rule that no longer runs, and may have lost its permissions with that."""
    try:
        await _remove_mark(services, rule, watched)
    except (Conflict, Vanished):
        pass
    except Failure as error:
        about = {"rule": rule.name, "object": watched.ref, "error": error}
        log(logging.WARNING, "cannot remove the mark of a cancelled firing", **about)


async def _remove_mark(services: Services, rule: Rule, watched: Located) -> Snapshot:
    removal = record_action(watched, mark_record(rule.name, None)).effect
    assert isinstance(removal, ApiWrite)
    return await services.patch(removal, rule.name)


async def _from_saved_state(task: ObjectTask, account: Account, saved: SavedFiring) -> None:
    state, accounts = task.state, task.accounts
    if state.presence is Presence.UNSELECTED:
        await _reread(task, account.watched)
    if accounts.end_if_landed(account, state, saved.ending):
        state.note_mark(state.mark or "")
        return
    if state.latest is None and not saved.event.is_change:
        if not (saved.needed or task.matcher.sends_out):
            return  # The object is gone, and no step could run without it.
        with _noting_gap(account):
            state.restore(await _object_at(task, account.watched.resource, saved.path, saved.at))
    mark, text = _mark_of(task)
    if mark and mark.event is saved.event and mark.label != saved.label:
        accounts.end(account, End.CANCELLED, REPLACED)
        return
    if mark := mark if mark and mark.event is saved.event else None:
        state.note_mark(text)
    is_ahead = mark is not None and mark.done.count > saved.done.count
    done = mark.done if mark and is_ahead else saved.done
    if saved.event.is_change and not state.was_replayed(saved.event):
        accounts.end(account, End.LOST, "its event was not replayed", is_reported=True)
    elif (progress := Progress.restored(task.rule, saved.label, done)) is None:
        accounts.end(account, End.CANCELLED, EDITED)
    else:
        progress.occasion = saved.occasion or saved.version
        if mark:
            _add_mark(task, progress, mark, text)
        with _noting_gap(account):
            landed = (each for each in saved.writes if each.kind != "in doubt")
            progress.landed += [await _read_write(task, each) for each in landed]
            if saved.started and not is_ahead:
                await _doubt_again(task, account, saved, progress)
        progress.awaited_save = saved.needed
        _resume(task, account, progress, "" if progress.writes else saved.version)


async def _from_mark(task: ObjectTask) -> None:
    """The Lease does not have the firing, as after a crash."""
    state, accounts = task.state, task.accounts
    assert state.latest
    watched = identified(state.latest)
    await _reread(task, watched)  # A watch that lags can show the mark of a firing that has ended.
    if not state.has_new_mark:
        return
    mark, text = _mark_of(task)
    state.note_mark(text)
    if mark is None or accounts.has_ended(text) or (mark.label and mark.label == state.last_label):
        return
    own = accounts.get(state.uid, mark.event)
    if own and own.progress.triggers_complete >= mark.done.count:
        return
    progress = Progress.restored(task.rule, mark.label, mark.done)
    account = accounts.begin(watched, mark.event, task.rule, progress or Progress(mark.label))
    if progress is None or mark.event not in task.rule.watch.events:
        accounts.end(account, End.CANCELLED, EDITED)
    elif mark.event.is_change and not state.was_replayed(mark.event):
        accounts.end(account, End.LOST, "the engine stopped midway, and no longer has oldObject")
    else:
        _add_mark(task, progress, mark, text)
        _resume(task, account, progress, "")


def _resume(task: ObjectTask, account: Account, progress: Progress, version: str) -> None:
    task.accounts.begin(account.watched, account.event, task.rule, progress)
    if progress.may_go_on(task.rule):
        task.state.resume(account.event, progress, version)
    else:
        reason = "a mark alone, which anyone who edits the object can forge, leads to no removal"
        task.accounts.end(account, End.CANCELLED, reason)


def _mark_of(task: ObjectTask) -> tuple[ProgressMark | None, str]:
    latest = task.state.latest if task.matcher.mark_key else None
    text = (read_mark(task.rule.name, latest) if latest else None) or ""
    return decode_mark(text, task.state.uid), text


def _add_mark(task: ObjectTask, progress: Progress, mark: ProgressMark, text: str) -> None:
    assert task.state.latest
    progress.landed.append(mark.own_write(task.rule, located(task.state.latest)))
    progress.mark, progress.occasion = text, mark.occasion
    progress.rests_on_mark = not task.accounts.redeem(text)


async def _doubt_again(
    task: ObjectTask, account: Account, saved: SavedFiring, progress: Progress
) -> None:
    """Plans the writes that may have landed as they were then. Their steps look for them."""
    then = await _object_at(task, account.watched.resource, saved.path, saved.at)
    old = task.state.old if saved.event is Event.UPDATE else None
    subject = Due(saved.event, then, old, tick=tick_of(saved.label)).subject()
    started = datetime.fromtimestamp(saved.started, UTC)
    doubts = [await _read_write(task, each) for each in saved.writes if each.kind == "in doubt"]

    scope = scope_without(progress.landed, task.scope(subject, started))
    scope = lookups_without(doubts, scope, before_removal=False)
    firing = await task.plan(lambda: Firing(scope, progress, watched=subject.watched))
    await _repeat_calls(task, firing, scope)

    def plan() -> None:
        for step in firing.next_steps():
            planned = firing.plan(step, scope)
            if planned and any(each.is_of(planned.target) for each in doubts):
                firing.doubt(step, planned._replace(awaits_save=True))

    await task.plan(plan)


async def _repeat_calls(task: ObjectTask, firing: Firing, scope: Scope) -> None:
    """The writes in doubt may have been chosen by replies, or planned from them."""
    while (step := firing.next_step()) and (step.is_repeat or step.is_unlisted):
        if task.is_paused or not task.may_act:
            return
        if (planned := await task.plan(partial(firing.plan, step, scope))) is None:
            firing.skip(step)
            continue
        call = planned.action.effect
        assert isinstance(call, HttpCall)
        firing.complete(step, planned, None, await task.services.http.send(call))
        event = firing.subject.event
        task.show(report_of(task.rule.name, event, step.trigger.kind, planned, Outcome.DONE))


async def _read_write(task: ObjectTask, saved: SavedWrite) -> StepWrite:
    """One in doubt stands for all that has become of its object since."""
    resource: Resource = task.matcher.resource
    if saved.resource != str(resource):
        resource = await task.plan(lambda: task.lookups.facts.ask(FindResource(saved.resource)))
    namespace, _, name = saved.path.rpartition("/")
    ref = Ref(resource.api_version, resource.kind, namespace, name)
    if saved.kind == "created":
        return StepWrite(resource, ref, None, {"metadata": {"resourceVersion": saved.after}})
    before = located(await _object_at(task, resource, saved.path, saved.before))
    after: Located | None = None
    if saved.kind == "changed":
        after = located(await _object_at(task, resource, saved.path, saved.after))
    elif saved.kind == "in doubt":
        after = await task.services.writer.reread(before)
    return StepWrite(resource, ref, before.object, after.object if after else None)


async def _object_at(task: ObjectTask, resource: Resource, path: str, version: str) -> Snapshot:
    namespace, _, name = path.rpartition("/")
    try:
        found = (
            await task.services.api.object_at(resource, namespace, name, version)
            if version
            else None
        )
    except ClusterError as error:
        raise _NotInHistory if is_final(error) else failure_of(error) from None
    if found is None:
        raise _NotInHistory
    return found.retain()


async def _reread(task: ObjectTask, watched: Located) -> None:
    live = await task.services.writer.reread(watched)
    task.state.refresh(Snapshot.of_body(live.object, live.resource) if live else None)


@contextmanager
def _noting_gap(account: Account) -> Iterator[None]:
    """The rule may match all the same, so the firing is not lost yet."""
    try:
        yield
    except (_NotInHistory, UnknownReply):  # A pause keeps a call from being repeated.
        account.note_partial()
