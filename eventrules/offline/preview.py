"""What a rule would do to one object, by the same steps as a real firing."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from eventrules.errors import EventrulesError
from eventrules.kube.json import as_map
from eventrules.kube.objects import Object, Ref, is_pod
from eventrules.kube.validation.fields import MAYBE_NEWER, QUOTE_IT
from eventrules.kube.validation.writes import value_faults, write_faults
from eventrules.language.rules.rule import Event
from eventrules.language.trees import Fault
from eventrules.planning.actions import (
    APPLY_PATCH,
    CHECK,
    FILTER,
    LABEL,
    Action,
    ApiWrite,
    Outcome,
    PlanError,
    Report,
    TargetError,
)
from eventrules.planning.events.decider import Decider
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import Due, GivenVersion
from eventrules.planning.firing import Firing
from eventrules.planning.matcher import Decision, Matcher, Verdict
from eventrules.planning.progress import Planned
from eventrules.planning.record import report_of
from eventrules.planning.redaction import masked_change, redact, redact_change
from eventrules.planning.replies import Replies, UnknownReply
from eventrules.planning.scope import Scope, Subject, limit_share
from eventrules.planning.steps import Step
from eventrules.planning.triggers.interface import Reach

_UNKNOWN_NAME = "(unknown)"
_SHOWN_VERDICTS = {
    Verdict.REFUSED: (CHECK, Outcome.REFUSED),
    Verdict.SKIPPED: (FILTER, Outcome.UNCHANGED),
}


class PreviewedStep(NamedTuple):
    """A step as a real run takes it: one request, however many items share it."""

    step: Step | None  # None: the write of the label.
    planned: Planned | None  # None: it has failed, or depends on a reply.
    reports: list[Report]


@dataclass(slots=True)
class Preview:
    decision: Decision | None  # None: the filter could not be evaluated, as the one report says.
    reports: list[Report] = field(default_factory=list)
    # The steps in order, with their real values, Secret data included. Not for showing.
    steps: list[tuple[Step, Planned]] = field(default_factory=list)
    taken: list[PreviewedStep] = field(default_factory=list)  # Not for showing either.
    firing: Firing | None = None
    share: str | None = None  # Of the rule's limit.
    unknown_replies: list[str] = field(default_factory=list)  # That steps depend on.

    @property
    def is_blocked(self) -> bool:
        return any(each.outcome in (Outcome.FAILED, Outcome.REFUSED) for each in self.reports)

    @property
    def why_nothing(self) -> str:
        """For a preview that has no steps."""
        if self.firing is None:
            return self.decision.reason if self.decision else ""
        reasons = sorted(self.firing.skip_reasons.items())
        causes = "; ".join(f"triggers[{index}].{reason}" for index, reason in reasons)
        return f"every trigger is skipped{causes and ': '}{causes}"


def preview(matcher: Matcher, scope: Scope, replies: Replies | None = None) -> Preview:
    """For an object that the rule does not remember. Raises `Missing` for what the facts lack."""
    subject, watched = scope.subject, scope.subject.watched
    state = ObjectState(matcher, watched.uid, watched.ref.namespace)
    state.observe(version := GivenVersion(watched))
    due = Due(subject.event, version, tick=subject.tick)
    return preview_event(state, matcher, due, scope, replies)


def preview_event(
    state: ObjectState, matcher: Matcher, due: Due, scope: Scope, replies: Replies | None = None
) -> Preview:
    """Leaves the state as the engine would, if every write succeeded. Raises `Missing`."""
    if due.event is Event.REQUEST and (
        unwanted := matcher.decide_early(scope.subject.watched, scope.now)
    ):
        return Preview(unwanted)
    decider = Decider(state, matcher, due, scope, debounces=False)
    name = scope.rule.name
    try:
        decision = decider.decide()
        firing = decider.start_firing(is_preview=True) if decision.fires else None
    except EventrulesError as error:
        return Preview(None, [_about(scope.subject, name, FILTER, Outcome.FAILED, str(error))])
    if firing is None:
        decider.decline(scope.now)
        shown = _SHOWN_VERDICTS.get(decision.verdict)
        reports = [_about(scope.subject, name, *shown, decision.reason)] if shown else []
        return Preview(decision, reports)
    dry_run = DryRun(state, firing, decider.scope, replies)
    while dry_run.advance():
        pass
    if dry_run.preview.is_blocked:
        state.suspend_firing(firing, due.version)
    else:
        state.finish_firing(due, firing, due.version, scope.now)
    if dry_run.preview.is_blocked and firing.rule.watch.at_creation:  # It applies whole, or not.
        failures = [each for each in dry_run.preview.reports if each.outcome is Outcome.FAILED]
        return Preview(decision, failures, firing=firing)
    return replace(dry_run.preview, decision=decision)


class DryRun:
    """Takes a firing to its end as if every write succeeded."""

    def __init__(
        self, state: ObjectState, firing: Firing, scope: Scope, replies: Replies | None = None
    ) -> None:
        """`replies`: those that a test case gives to the calls."""
        self.preview = Preview(None, firing=firing)
        self._state = state
        self._firing = firing
        self._scope = scope
        self._replies = replies or {}

    def advance(self) -> bool:
        """Takes one step, and returns whether there may be another. After `Missing`, call again."""
        firing, shown = self._firing, self.preview
        try:
            # Nothing waits for the limit here, but a real firing cannot begin without its share.
            if shown.share is None and not firing.record_only:
                shown.share = limit_share(self._scope)
        except EventrulesError as error:
            failure = _about(firing.subject, firing.rule.name, FILTER, Outcome.FAILED, str(error))
            shown.reports.append(failure)
            return False
        if step := firing.next_step():
            self._note(PreviewedStep(step, *self._take(step)))
            return True
        is_shown = not (firing.failed or firing.rule.watch.is_delivered)  # On the user's object.
        if is_shown and (label := firing.planned_label()):
            self._note(PreviewedStep(None, label, [_report(firing, LABEL, label)]))
        return False

    def _note(self, taken: PreviewedStep) -> None:
        if taken.reports:
            self.preview.taken.append(taken)
            self.preview.reports += taken.reports

    def _take(self, step: Step) -> tuple[Planned | None, list[Report]]:
        """A report for each item, though their patches of one object are one write."""
        firing, name, kind = self._firing, self._firing.rule.name, step.trigger.kind
        planned = None
        try:
            if not self._state.rules_out(firing, step):
                planned = firing.plan(step, self._scope)
            at_creation = firing.rule.watch.at_creation
            doubt = _foresee_refusal(planned, at_creation=at_creation) if planned else ""
        except UnknownReply as unknown:
            firing.mark_done(step)
            self.preview.unknown_replies.append(unknown.name)
            report = _about(firing.subject, name, kind, Outcome.DRY_RUN, str(unknown))
            return None, [_on(_unplanned_target(step, unknown.target, report.target), report)]
        except EventrulesError as error:
            firing.fail(step)
            report = _about(firing.subject, name, kind, Outcome.FAILED, str(error))
            target = planned.shown.target if planned else firing.watched.ref
            target = error.target if isinstance(error, TargetError) else target
            return None, [_on(target, report, planned.uid if planned else "")]
        if planned is None:
            firing.skip(step)
            return None, []
        firing.complete(
            step, planned, planned.action.after, self._replies.get(step.trigger.reply_name)
        )
        parts = planned.parts or [(step, planned)]
        self.preview.steps += parts
        *reports, last = (_report(firing, kind, each) for _, each in parts)
        return planned, [*reports, replace(last, message=doubt) if doubt else last]


def _about(subject: Subject, rule: str, trigger: str, outcome: Outcome, message: str) -> Report:
    """A report on the watched object."""
    ref, uid = subject.watched.ref, str(subject.watched.metadata.get("uid") or "")
    return Report(rule, trigger, ref, outcome, message, event=subject.event, uid=uid)


def _unplanned_target(step: Step, chosen: Ref | None, watched: Ref) -> Ref:
    """As much of it as is known without the reply."""
    if step.kind.reach is Reach.MANIFEST:
        manifest = step.trigger.body.source
        return Ref(manifest["apiVersion"], manifest["kind"], "", _UNKNOWN_NAME)
    if step.trigger.targets_watched:
        return watched
    return chosen or Ref("", "object", "", _UNKNOWN_NAME)


def _on(target: Ref, report: Report, uid: str = "") -> Report:
    return report if target == report.target else replace(report, target=target, uid=uid)


def _report(firing: Firing, trigger: str, planned: Planned) -> Report:
    outcome = Outcome.UNCHANGED if planned.action.effect is None else Outcome.DRY_RUN
    before, after = _shown_change(planned)
    report = report_of(firing.rule.name, firing.subject.event, trigger, planned, outcome)
    return replace(report, before=before, after=after)


def _shown_change(planned: Planned) -> tuple[Object | None, Object | None]:
    real, shown = planned.action, planned.shown
    if real.after is None or shown.after is None:
        return None, None
    before, after, decoy_before, decoy_after = real.before, real.after, shown.before, shown.after
    if (real.target.api_version, real.target.kind) == ("v1", "Secret"):
        before, after = masked_change(before, after)
    before, after = redact_change(before, after, decoy_after)
    before = redact(before, decoy_before)  # An earlier trigger may have put Secret data there.
    is_whole = isinstance(after, dict) and isinstance(before, dict | None)
    return (before, after) if is_whole else (None, None)


def _foresee_refusal(planned: Planned, *, at_creation: bool = False) -> str:
    """Raises if the server would refuse the write. If it only may, returns a text that says so."""
    sure, possible = faults = _faults_of(planned.action, at_creation)
    if not possible:
        return ""
    details = "; ".join(f"{fault.cause} ({fault.fix})" for fault in (sure or possible)[:3])
    details = details.replace("the server would refuse ", "")  # It is said once, below.
    details = details.replace(QUOTE_IT, f"{QUOTE_IT}, or in a placeholder use to_string")
    if planned.shown is not planned.action and _faults_of(planned.shown, at_creation) != faults:
        details = "the details are withheld, since they may quote Secret data"
    if sure:
        raise PlanError(f"the server would refuse this: {details}")
    return f"the server may refuse this: {details}"


def _faults_of(action: Action, at_creation: bool) -> tuple[list[Fault], list[Fault]]:
    """The sure ones, and all."""
    if not isinstance(action.effect, ApiWrite) or action.after is None:
        return [], []
    change = action.effect.resource, action.before, action.after
    # At creation no field is fixed yet, and the rule's conditions have seen to the relations.
    # A write of the status touches neither, and never creates the object.
    judge = value_faults if at_creation or action.effect.subresource else write_faults
    sure = possible = judge(*change)
    if possible and _is_uncertain(action.effect, action.before):
        sure = write_faults(*change, part=action.effect.body)
    return [fault for fault in sure if fault.fix != MAYBE_NEWER], possible


def _is_uncertain(write: ApiWrite, before: Object | None) -> bool:
    """Whether the server may validate another object than the preview shows."""
    is_apply = write.content_type == APPLY_PATCH
    if before is None:
        # An apply may be part of an object that a preview lacks. Admission adds much to a pod.
        return is_apply or is_pod(write.resource)
    # Without `managedFields`, nothing shows which fields the apply would remove as its own.
    return is_apply and "managedFields" not in as_map(before.get("metadata"))
