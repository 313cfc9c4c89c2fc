"""Plans a rule on objects that are in no cluster."""

from base64 import b64encode
from datetime import UTC, datetime
from textwrap import dedent

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.language.rules.rule import Event
from eventrules.offline.preview import preview
from eventrules.offline.saved import SavedObjects
from eventrules.planning.matcher import Matcher
from eventrules.planning.scope import Scope, Subject
from eventrules.planning.triggers import SYNTAX

NOW = datetime(2026, 1, 31, 12, tzinfo=UTC)


def rule_of(text, resource="pods", events="ADD"):
    """`text` is the rule without its name and watch."""
    head = f"name: sample\nwatch: {{resource: {resource}, events: {events}}}\n"
    return parse_rules(head + dedent(text), "sample.yaml", SYNTAX)[0]


def load_error(text, **watch):
    try:
        rule_of(text, **watch)
    except InvalidInput as error:
        return " ".join(f"{each.cause}; {each.fix}" for each in error.problems)
    raise AssertionError("the rule loaded")


def scope_of(rule, body, *others, event="ADD", old=None, now=NOW):
    saved, schedule = SavedObjects([body, *others], [rule]), rule.watch.schedule
    tick = schedule and schedule.open_tick(now)
    return Scope(rule, Subject(Event(event), saved.place(body), old, tick), saved.facts, now)


def as_saved(body):
    """With the defaults that a preview fills in."""
    return SavedObjects([], []).place(body).object


def plan(text, body, *others, event="ADD", **given):
    return plan_rule(rule_of(text, body["kind"], event), body, *others, event=event, **given)


def plan_rule(rule, body, *others, event="ADD", old=None, now=NOW, replies=None):
    scope = scope_of(rule, body, *others, event=event, old=old, now=now)
    return preview(Matcher(rule, scope.subject.watched.resource, NOW), scope, replies)


def effects(planned):
    assert [report.message for report in planned.reports if report.outcome == "failed"] == []
    return [step.action.effect for _, step in planned.steps]


def failure(planned):
    """The message of its one report, which must be a failure."""
    [report] = planned.reports
    assert report.outcome == "failed"
    return report.message


def stored(manifest, version="1"):
    """With what the server adds."""
    metadata = manifest["metadata"]
    return {
        **manifest,
        "metadata": {**metadata, "uid": f"uid-{metadata['name']}", "resourceVersion": version},
    }


def secret(name, namespace, annotations=None, **texts):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations or {}}
    data = {key: b64encode(text.encode()).decode() for key, text in texts.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
