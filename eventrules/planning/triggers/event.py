"""`event`: a Kubernetes Event on the target."""

import re
from datetime import datetime
from typing import NamedTuple

from eventrules.kube.objects import Located, Resource
from eventrules.language.rules.rule import Event
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.text import digest, printable
from eventrules.language.time.formats import format_timestamp
from eventrules.planning.actions import Action, ApiWrite, PlanError
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.log import as_text

EVENTS = Resource("", "v1", "Event", "events", namespaced=True)
# Where the server wants Events about objects that are in no namespace.
CLUSTER_EVENT_NAMESPACE = "default"
_MAX_MESSAGE = 1024
_MAX_REASON = 128

_TYPES = ["Normal", "Warning"]


class Notice(NamedTuple):
    """What an Event says."""

    type: str
    reason: str
    message: str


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


def record_event(about: Located, notice: Notice, key: str, now: datetime) -> ApiWrite:
    """The name comes from `key` and the notice, so a second write of it makes no twin."""
    ref = about.ref
    namespace = ref.namespace or CLUSTER_EVENT_NAMESPACE
    stem = re.sub("[^a-z0-9]+", "-", ref.name.lower())[:200].strip("-") or "event"
    involved = {"apiVersion": ref.api_version, "kind": ref.kind, "name": ref.name}
    if ref.namespace:
        involved["namespace"] = ref.namespace
    if "uid" in about.metadata:
        involved["uid"] = about.uid
    body = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "name": f"{stem}.{digest([key, about.uid, *notice])[:16]}",
            "namespace": namespace,
        },
        "involvedObject": involved,
        "type": notice.type,
        "reason": printable(notice.reason)[:_MAX_REASON],
        "message": printable(notice.message)[:_MAX_MESSAGE],
        "source": {"component": "eventrules"},
        "firstTimestamp": format_timestamp(now),
        "lastTimestamp": format_timestamp(now),
        "count": 1,
    }
    return ApiWrite("POST", EVENTS, namespace, "", body)


def is_event(resource: Resource) -> bool:
    return resource.plural == "events" and resource.group in ("", "events.k8s.io")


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
