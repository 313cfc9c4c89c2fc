"""What a preview did, spelt the way that a case expects it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from eventrules.kube.diff import changes
from eventrules.kube.objects import Object, Ref, looks_like_object
from eventrules.language.rules.variables import FromEnv
from eventrules.offline.cases.schema import TARGET_KEYS
from eventrules.offline.preview import Preview
from eventrules.planning.actions import FILTER, LABEL, Action, ApiWrite, HttpCall, Outcome, Report
from eventrules.planning.label import without_records
from eventrules.planning.progress import Planned
from eventrules.planning.redaction import REDACTED
from eventrules.planning.steps import Step
from eventrules.planning.triggers import http_body
from eventrules.planning.triggers.interface import Reach


@dataclass(frozen=True, slots=True)
class ActualAction:
    key: str  # A trigger's kind, or `unchanged`, `refused` or `failed`.
    real: dict[str, Any]  # To compare with. Not for showing.
    shown: dict[str, Any]  # The same without Secret data and credentials.
    summary: Any  # What to show of `shown[key]` when no expectation picks the parts.
    usual_target: bool  # An expectation need not name it.


def actual_actions(preview: Preview, watched: Ref) -> Iterator[ActualAction]:
    steps = iter(preview.steps)
    for report in preview.reports:
        if report.outcome in (Outcome.REFUSED, Outcome.FAILED):
            entry = _entry(report, report.target, report.outcome.value, report.message)
            yield ActualAction(report.outcome.value, entry, entry, report.message, True)
        elif report.trigger not in (FILTER, LABEL):
            yield _of_step(report, *next(steps), watched)


def _of_step(report: Report, step: Step, planned: Planned, watched: Ref) -> ActualAction:
    key, action = report.trigger, planned.action
    real: Any
    shown: Any
    if action.effect is None:
        key = Outcome.UNCHANGED.value
        real = shown = summary = report.trigger
    elif action.after is not None:
        real, shown = _unlabelled(action.after), _unlabelled(report.after) or REDACTED
        summary = _changed(_unlabelled(report.before), shown)
    else:
        real = _sent(step, action)
        shown = summary = _without_credentials(_sent(step, planned.shown))
    return ActualAction(
        key,
        _entry(report, action.target, key, real),
        _entry(report, report.target, key, shown),
        summary,
        usual_target=step.kind.reach is Reach.MANIFEST or action.target == watched,
    )


def _entry(report: Report, target: Ref, key: str, value: Any) -> dict[str, Any]:
    reference = {name: part for name, part in zip(TARGET_KEYS, target, strict=True) if part}
    return {key: value, "target": reference, "rule": report.rule}


def _sent(step: Step, action: Action) -> Any:
    effect = action.effect
    if effect is None:  # It cannot be worked out without Secret data.
        return REDACTED
    if isinstance(effect, HttpCall):
        return _request(effect)
    if not isinstance(effect, ApiWrite):
        return effect.text
    sent = effect.body.get("deleteOptions", effect.body)
    return {key: sent[key] for key in step.kind.syntax.body["properties"] if key in sent}


def _request(call: HttpCall) -> dict[str, Any]:
    headers = {name: _as_written(value) for name, value in call.headers.items()}
    request = {"method": call.method, "url": _as_written(call.url), "headers": headers}
    if call.body is None:
        return request
    body = http_body.as_written(call.body)
    try:
        return request | {"body": msgspec.json.decode(body)}
    except msgspec.DecodeError:
        return request | {"body": body.decode()}


def _as_written(value: str | FromEnv) -> Any:
    return {"fromEnv": value.name} if isinstance(value, FromEnv) else value


def _without_credentials(sent: Any) -> Any:
    """A webhook's path is its password, and any header may be one."""
    if not isinstance(sent, dict) or "url" not in sent:
        return sent
    headers = {name: _hidden(value) for name, value in sent["headers"].items()}
    return sent | {"url": _hidden(sent["url"]), "headers": headers}


def _hidden(value: Any) -> Any:
    return value if isinstance(value, dict) else REDACTED


def _unlabelled(body: Object | None) -> Object | None:
    """Without idempotency labels, which are no part of what a rule is for."""
    return without_records(body) if body and looks_like_object(body) else body


def _changed(before: Object | None, after: Any) -> Any:
    if before is None or not isinstance(after, dict):
        return after
    tree: Object = {}
    for (*parents, key), _, new in changes(before, after):
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = new
    return tree
