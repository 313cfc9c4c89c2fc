"""`event`: a Kubernetes Event on the target."""

from eventrules.language.rules.rule import Event
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.planning.actions import Action, Notice, PlanError, record_event
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.log import as_text

_TYPES = ["Normal", "Warning"]


def plan(call: Call) -> Action:
    fields = call.trigger.body.render(call.scope.show)
    notice = Notice(
        fields.get("type", "Normal"),
        as_text(fields.get("reason", "RuleFired")),
        as_text(fields.get("message", "")),
    )
    if notice.type not in _TYPES:
        raise PlanError("an Event's type must be Normal or Warning")
    subject = call.scope.subject
    # Every SYNC of an object has the same key, but each change deserves its Event.
    key = call.key + (subject.watched.version if subject.event is Event.SYNC else "")
    write = record_event(call.target, notice, key, call.scope.now)
    return Action(call.target.ref, write, note=f"{notice.type} {notice.reason}: {notice.message}")


KIND = TriggerKind(
    TriggerSyntax(
        "event",
        {
            "type": "object",
            "x-literal": True,
            "description": "Records a Kubernetes Event on the target.",
            "required": ["message"],
            "additionalProperties": False,
            "properties": {
                "type": {"type": "string", "enum": _TYPES, "default": "Normal"},
                "reason": {"type": "string", "minLength": 1, "default": "RuleFired"},
                "message": {"type": "string", "minLength": 1},
            },
        },
    ),
    plan,
    Reach.EVENTS,
    verbs=("create",),
)
