"""`log`: a line in the engine's log."""

from typing import Any

from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.text import canonical_json
from eventrules.planning.actions import Action, LogLine
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind


def plan(call: Call) -> Action:
    value = call.trigger.body.render(call.scope.show)
    if value is None:
        return Action(call.target.ref, None)
    text = as_text(value)
    return Action(call.target.ref, LogLine(text), note=text)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else canonical_json(value).decode()


KIND = TriggerKind(
    TriggerSyntax("log", {"type": "string", "minLength": 1, "description": "A line to log."}),
    plan,
    Reach.LOG,
)
