"""Performs a firing's planned actions within the rule's limit, and follows up on lost replies."""

from typing import NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.retry import Failure
from eventrules.engine.visit import Visit
from eventrules.language.rules.rule import Event
from eventrules.offline.preview import is_sensitive
from eventrules.planning.actions import Action, ApiWrite, HttpCall, Outcome
from eventrules.planning.changes import shows_change
from eventrules.planning.firing import Firing, Planned, Step, StepKey
from eventrules.planning.identity import fingerprint
from eventrules.planning.objects import Located
from eventrules.planning.secrets import is_secret
from eventrules.planning.triggers.interface import Reach


class Result(NamedTuple):
    outcome: Outcome
    version: str | None = None
    written: Snapshot | None = None  # The whole target afterwards, where something will need it.


class Effects:
    def __init__(self, firing: Firing) -> None:
        self._firing = firing
        self.last_target = firing.watched.ref  # For the report, should the step fail.
        self.has_acted = False  # On more than the log.
        self.in_doubt: dict[StepKey, Planned] = {}  # Writes whose reply was lost.
        self._unsent: dict[StepKey, Planned] = {}
        self._counted: set[str] = set()

    def unsent(self, step: Step) -> Planned | None:
        """A failed HTTP call, so that each try under one Idempotency-Key says the same."""
        return self._unsent.get(step.key)

    def forget_plans(self) -> None:
        self._unsent.clear()

    async def perform(self, visit: Visit, step: Step, planned: Planned) -> Result | None:
        """None: over the limit. Raises Conflict, Vanished or Failure."""
        self.last_target = planned.shown.target
        if planned.action.effect is None:
            return Result(Outcome.UNCHANGED)
        own_item = step.item.key if step.item and step.trigger.target is None else ""
        target = own_item or planned.target.uid
        refund = None
        if target not in self._counted and visit.gate.applies(removes=step.kind.removes):
            refund = visit.gate.take(visit.tracked.uid)
            if refund is None:
                return None
        acted = False
        try:
            result = await self._send(visit, step, planned)
            acted = result.outcome is Outcome.DONE
            return result
        except Failure as failure:
            acted = failure.may_have_landed
            if isinstance(planned.action.effect, HttpCall):
                self._unsent[step.key] = planned
            elif acted:
                self.in_doubt[step.key] = planned
            raise
        finally:
            self.has_acted |= acted and step.kind.reach is not Reach.LOG
            if refund and acted:
                self._counted.add(target)
            elif refund:
                refund()

    async def write_label(self, visit: Visit, action: Action) -> str | None:
        """The version that carries it. The reply may hold others' changes, so it is not kept."""
        write = action.effect
        assert isinstance(write, ApiWrite)
        reply = await visit.services.writer.send(
            write, visit.rule.name, sensitive=is_secret(write.resource)
        )
        return Snapshot.of(reply.body, write.resource).version if reply else None

    async def find_landed(self, visit: Visit, step: Step) -> tuple[Planned, Result] | None:
        """Looks whether a write that lost its reply took effect, so that it is not made twice."""
        planned = self.in_doubt.get(step.key)
        write = planned.action.effect if planned else None
        if planned is None or not isinstance(write, ApiWrite) or write.tied_to is None:
            return None
        seen = write.tied_to
        live = await visit.services.writer.reread_as_served(seen)
        if step.kind.removes:
            landed = live is None or bool(live.metadata.get("deletionTimestamp"))
            result = Result(Outcome.DONE) if landed else None
        else:
            result = _as_landed(planned.action, seen, live) if live else None
        if result is None:
            if live and (live.version, live.resource) != (seen.version, seen.resource):
                del self.in_doubt[step.key]  # Tied to an earlier version, it can land no more.
            return None
        del self.in_doubt[step.key]
        if live and live.uid == visit.tracked.uid and live.resource == seen.resource:
            visit.tracked.offer(Snapshot.of_body(live.object, live.resource))
        return planned, result

    async def _send(self, visit: Visit, step: Step, planned: Planned) -> Result:
        effect, services = planned.action.effect, visit.services
        if isinstance(effect, HttpCall):
            await services.outbound.send(effect)
        if not isinstance(effect, ApiWrite):
            return Result(Outcome.DONE)
        services.brakes.note_write(self._firing, planned.action, effect)
        rule, sensitive, patches = visit.rule.name, is_sensitive(planned), effect.method == "PATCH"
        whole = patches and effect.tied_to is not None and self._needs_result(planned.action)
        if step.kind.reach is Reach.MANIFEST and not patches:
            reply = await services.writer.create(effect, rule, sensitive=sensitive)
        else:
            reply = await services.writer.send(effect, rule, sensitive=sensitive, whole_reply=whole)
        was_in_doubt = self.in_doubt.pop(step.key, None) is not None
        if reply is None:
            return Result(Outcome.DONE if was_in_doubt else Outcome.UNCHANGED)
        if not patches:
            return Result(Outcome.DONE)
        after = Snapshot.of(reply.body, effect.resource)
        changed = after.version != _version_before(visit, effect, after.version)
        changed |= was_in_doubt or _frees_for_deletion(planned.action)
        outcome = Outcome.DONE if changed else Outcome.UNCHANGED
        return Result(outcome, after.version, after if whole else None)

    def _needs_result(self, action: Action) -> bool:
        """After its last write, a rule that only handles ADD has no use for the object."""
        return not action.carries_label or self._firing.rule.watch.events != {Event.ADD}


def _version_before(visit: Visit, write: ApiWrite, version_after: str) -> str | None:
    """An `apply` reads nothing first, so its only measure is the version that it got last time."""
    if write.tied_to is not None:
        return write.tied_to.version
    applied = visit.tracked.applied = visit.tracked.applied or {}
    before, applied[write.path] = applied.get(write.path), version_after
    return before


def _frees_for_deletion(action: Action) -> bool:
    """The server answers the removal of the last finalizer with the version from before it."""
    before, after = ((body or {}).get("metadata", {}) for body in (action.before, action.after))
    was_held = "deletionTimestamp" in before and bool(before.get("finalizers"))
    return was_held and not after.get("finalizers")


def _as_landed(action: Action, before: Located, live: Located) -> Result | None:
    if live.version == before.version or action.after is None:
        return None
    if not shows_change(live.object, before.object, action.after):
        return None
    # If others have written since, the object as predicted keeps their change from passing as ours.
    alone = fingerprint(live.object) == fingerprint(action.after)
    written = Snapshot.of_body(live.object if alone else action.after, live.resource)
    return Result(Outcome.DONE, live.version, written)
