"""An EventSource's resource event: what to watch, and what the Sensor receives."""

from dataclasses import dataclass

from eventrules.argo.expressions import payload
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import PayloadPart
from eventrules.argo.fields import Field
from eventrules.argo.inventory import Origin
from eventrules.argo.sources.source import Source, event_context, metadata_entry
from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.field_types import CUSTOM, Shape, shape_of
from eventrules.kube.objects import Resource

_KEYS = ("namespace", "group", "version", "resource", "filter", "metadata")
_EVENTS = ("ADD", "UPDATE", "DELETE")
_ID = "hash([event, object.metadata.uid, object.metadata.resourceVersion])"


@dataclass(frozen=True, slots=True)
class ResourceSource(Source):
    """An event about objects in the cluster."""

    resource: Resource  # Of a custom resource, the kind and scope are not known.
    namespace: str
    events: tuple[str, ...]
    events_field: Field
    shape: Shape


def read_resource_source(origin: Origin) -> ResourceSource:
    field = origin.event.only(*_KEYS, "eventTypes", "eventType")
    resource = read_resource(field)
    namespace = field["namespace"].text()
    if namespace and not resource.namespaced:
        field["namespace"].refuse(
            f"{resource} are in no namespace, so Argo sees none of them", "remove it"
        )
    single, listed = field["eventType"], field["eventTypes"]  # One, before v0.14.
    named = {entry.choice(_EVENTS) for entry in (listed if listed or not single else [single])}
    if not named:
        listed.refuse("Argo sends nothing without it", "list any of ADD, UPDATE and DELETE")
    events = tuple(event for event in _EVENTS if event in named)
    shape = shape_of(resource) if resource.kind else CUSTOM
    return ResourceSource(
        origin,
        _data(origin, shape, events),
        event_context(origin, _ID, "time_now_utc()"),
        log_line="{{ event }} {{ to_json(object) }}",
        inexact={_ID: "the event's id is a hash here, and its time is that of the firing"},
        resource=resource,
        namespace=namespace,
        events=events,
        events_field=listed or single,
        shape=shape,
    )


def resource_name(resource: Resource) -> str:
    """The shortest name that keeps the version, which decides the form of an object."""
    for known in builtin_catalog().resources:
        if (known.group, known.plural) == (resource.group, resource.plural):
            if known.version == resource.version:
                return str(resource)
            break
    return f"{resource.plural}.{resource.version}.{resource.group}"


def read_resource(field: Field) -> Resource:
    group, version = field["group"].text(), field["version"].required()
    plural = field["resource"].required()
    for known in builtin_catalog().resources:
        if (known.group, known.version) == (group, version):
            if known.plural == plural:
                return known
            if plural.lower() in (known.plural, known.singular, *known.short_names):
                cause = "Argo needs the plural in lower case, and sees nothing under this name"
                field["resource"].refuse(cause, f"write {known.plural}")
    if group in ("", "core"):
        field["group"].refuse(
            f"no {version} {plural} are served in this group, so Argo sees none",
            'name the API group; that of pods and other core resources is ""',
        )
    return Resource(group, version, "", plural, namespaced=True)


def _data(origin: Origin, shape: Shape, events: tuple[str, ...]) -> PayloadPart:
    field = origin.event
    entries = {
        "type": PayloadPart(Value("event", is_text=True, is_filled=True), entries={}),
        "body": payload.body(shape),
    }
    for key in ("group", "version", "resource"):
        entries[key] = PayloadPart.constant(field[key].text())
    if origin.is_old:
        return PayloadPart.of(entries)
    entries["oldBody"] = payload.body(shape, "oldObject")
    entries |= metadata_entry(field)
    # `check` warns of a needless `oldObject`, so the whole payload has none without UPDATE.
    whole = entries if "UPDATE" in events else entries | {"oldBody": PayloadPart.of({})}
    return PayloadPart(PayloadPart.of(whole).value, entries=entries)
