"""Kubernetes Events about objects."""

import re
from datetime import datetime
from typing import NamedTuple

from eventrules.language.text import digest, printable
from eventrules.language.times import format_timestamp
from eventrules.planning.actions import ApiWrite
from eventrules.planning.objects import Located
from eventrules.planning.resources import Resource

EVENTS = Resource("", "v1", "Event", "events", namespaced=True)
# Where the server wants Events about objects that are in no namespace.
CLUSTER_EVENT_NAMESPACE = "default"
_MAX_MESSAGE = 1024
_MAX_REASON = 128


class Notice(NamedTuple):
    type: str
    reason: str
    message: str


def is_event(resource: Resource) -> bool:
    return resource.plural == "events" and resource.group in ("", "events.k8s.io")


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
