"""Finds Argo's objects among documents, and follows a Sensor's dependency to its event."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from eventrules.argo.fields import Field, Untranslatable
from eventrules.language.yaml.reader import Document

_KINDS = ("EventSource", "Gateway", "Sensor")
_TOP_KEYS = ("apiVersion", "kind", "metadata", "spec", "status")
_REQUEST_SOURCES = ("webhook", "github", "gitlab")
_TRANSLATED_SOURCES = ("resource", "calendar", *_REQUEST_SOURCES)
_SOURCE_KEYS = ("type", "eventBusName", "template", "service", "replicas", "replica")
_OTHER_SOURCES = (
    *("amqp", "azureEventsHub", "azureQueueStorage", "azureServiceBus", "bitbucket"),
    *("bitbucketserver", "emitter", "file", "generic", "gerrit"),
    *("hdfs", "kafka", "minio", "mns", "mqtt", "nats", "nsq", "pubSub", "pulsar", "redis"),
    *("redisStream", "sftp", "slack", "sns", "sqs", "storageGrid", "stripe"),
)
_GATEWAY_KEYS = (
    *("type", "eventSourceRef", "subscribers"),
    *("template", "service", "processorPort", "replica"),
)
_ONLY_RESOURCES = ("behind a Gateway, only resource events have a translation", "keep it in Argo")


@dataclass(frozen=True, slots=True)
class Manifest:
    kind: str
    name: str
    namespace: str  # Empty where it is left to `kubectl apply`.
    root: Field

    @property
    def spec(self) -> Field:
        return self.root.only(*_TOP_KEYS)["spec"]


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a dependency's events come from."""

    event: Field  # An entry of the EventSource's `spec.resource`, `spec.webhook` and so on.
    publisher: Manifest  # The EventSource, or in the old dialect the Gateway.
    on_same_path: tuple[Field, ...]  # The input's other events that take requests there.
    qualifier: str  # Its namespace, if the input has several. It keeps their names apart.

    @property
    def kind(self) -> str:
        return str(self.event.path[-2])

    @property
    def name(self) -> str:
        return str(self.event.path[-1])

    @property
    def is_old(self) -> bool:
        return self.publisher.kind == "Gateway"


class Inventory:
    def __init__(self, documents: Iterable[Document], default_namespace: str) -> None:
        found = (
            manifest
            for document in documents
            for manifest in _manifests(Field(document, (), document.value), default_namespace)
        )
        self.manifests = sorted(found, key=lambda manifest: (manifest.name, manifest.namespace))
        self._by_name: dict[tuple[str, str], list[Manifest]] = {}
        for manifest in self.manifests:
            self._by_name.setdefault((manifest.kind, manifest.name), []).append(manifest)
        self._used: set[tuple[str, str]] = set()
        self._by_path = _events_by_path(self.manifests)
        self._has_many_namespaces = len({each.namespace for each in self.manifests} - {""}) > 1

    def sensors(self) -> list[Manifest]:
        sensors = (manifest for manifest in self.manifests if manifest.kind == "Sensor")
        return list({(sensor.name, sensor.namespace): sensor for sensor in sensors}.values())

    def unused_sources(self) -> list[Manifest]:
        sources = (manifest for manifest in self.manifests if manifest.kind == "EventSource")
        return [source for source in sources if (source.name, source.namespace) not in self._used]

    def require_one_version(self, manifest: Manifest) -> None:
        for other in self._by_name[manifest.kind, manifest.name]:
            if other.namespace == manifest.namespace and other.spec.value != manifest.spec.value:
                place = other.root.document.position(*other.root.path)
                cause = f"a different {manifest.kind} of this name is at {place}"
                manifest.root["metadata"]["name"].refuse(cause, "give only one of them")

    def origin(self, sensor: Manifest, dependency: Field) -> Origin:
        if dependency["gatewayName"] and not dependency["eventSourceName"]:
            publisher = self._find("Gateway", dependency["gatewayName"], sensor.namespace)
            spec = publisher.spec.only(*_GATEWAY_KEYS)
            if spec["type"].text("resource") != "resource":
                spec["type"].refuse(*_ONLY_RESOURCES)
            reference = spec["eventSourceRef"].only("name", "namespace")
            namespace = reference["namespace"].text(publisher.namespace)
            source = self._find("EventSource", reference["name"], namespace)
        else:
            name = dependency["eventSourceName"]
            publisher = source = self._find("EventSource", name, sensor.namespace)
            bus = sensor.spec["eventBusName"]
            if bus.text("default") != source.spec["eventBusName"].text("default"):
                cause = f"the EventSource {source.name} is on another bus, so Argo never fires this"
                bus.refuse(cause, "name the same bus in both")
        self._used.add((source.name, source.namespace))
        event = _event(source, dependency["eventName"])
        if publisher is not source and event.path[-2] != "resource":
            event.refuse(*_ONLY_RESOURCES)
        sharing = self._by_path.get(_path_of(event), {})
        own = (source.namespace, source.name, event.path[-2:])
        others = tuple(other for key, other in sharing.items() if key != own)
        qualifier = publisher.namespace if self._has_many_namespaces else ""
        return Origin(event, publisher, others, qualifier)

    def _find(self, kind: str, name: Field, namespace: str) -> Manifest:
        named = self._by_name.get((kind, name.required()), [])
        found = [manifest for manifest in named if manifest.namespace == namespace] or [
            manifest for manifest in named if not (manifest.namespace and namespace)
        ]
        if not found:
            where = f" in the namespace {namespace}" if named else ""
            name.refuse(f"the input has no {kind} {name.value}{where}", "give its file as well")
        if len({manifest.namespace for manifest in found}) > 1:
            name.refuse(f"several namespaces have this {kind}", "choose one with --namespace")
        self.require_one_version(found[0])
        return found[0]


def server_of(event: Field) -> Field:
    """Where an event that takes requests has its `endpoint` and `port`."""
    return event if event.path[-2] == "webhook" else event["webhook"]


def _event(source: Manifest, name: Field) -> Field:
    kinds, wanted = (*_TRANSLATED_SOURCES, *_OTHER_SOURCES), name.required()
    spec = source.spec.only(*_SOURCE_KEYS, *kinds)
    found = [kind for kind in kinds if wanted in spec[kind].names()]
    if not found:
        name.refuse(f"the EventSource {source.name} has no event {wanted}", "correct the name")
    if found[1:]:
        spec[found[1]][wanted].refuse(f"a {found[0]} event has this name too", "rename one")
    if found[0] in _OTHER_SOURCES:
        cause = f"only these events have a translation: {', '.join(_TRANSLATED_SOURCES)}"
        spec[found[0]].refuse(cause, "keep it in Argo")
    return spec[found[0]][wanted]


def _events_by_path(manifests: list[Manifest]) -> dict[str, dict[object, Field]]:
    """An EventSource that the input repeats counts once."""
    found: dict[str, dict[object, Field]] = {}
    for source in (manifest for manifest in manifests if manifest.kind == "EventSource"):
        for kind in _REQUEST_SOURCES:
            with suppress(Untranslatable):  # It is reported if a Sensor uses it.
                events = source.root["spec"][kind]
                for name in events.names():
                    if path := _path_of(events[name]):
                        key = (source.namespace, source.name, (kind, name))
                        found.setdefault(path, {})[key] = events[name]
    return found


def _path_of(event: Field) -> str:
    with suppress(Untranslatable):
        return server_of(event)["endpoint"].text() if event.path[-2] in _REQUEST_SOURCES else ""
    return ""


def _manifests(field: Field, default_namespace: str, kind: str = "") -> Iterator[Manifest]:
    if isinstance(field.value, list):
        for entry in field:
            yield from _manifests(entry, default_namespace, kind)
    if not isinstance(field.value, dict):
        return
    kind = str(field["kind"].value or kind)
    # Pasted from a thread, the first document may have lost its apiVersion.
    in_argo = str(field["apiVersion"].value or "argoproj.io/").startswith("argoproj.io/")
    if kind == "List" or (in_argo and kind.endswith("List")):
        yield from _manifests(field["items"], default_namespace, kind.removesuffix("List"))
    elif in_argo and kind in _KINDS:
        metadata = field["metadata"]
        namespace = metadata["namespace"].text(default_namespace)
        yield Manifest(kind, metadata["name"].required(), namespace, field)
    elif in_argo and field["apiVersion"]:
        for known in (known for known in _KINDS if re.fullmatch(f"(?i){known}s?\\W*", kind)):
            field["kind"].refuse("Argo has no kind of this spelling", f"write {known}")
