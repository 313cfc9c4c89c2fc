"""The manifest of a k8s trigger, and the object that it names."""

import re
from dataclasses import dataclass
from typing import Any

from eventrules.argo.expressions import payload
from eventrules.argo.expressions.text import spell
from eventrules.argo.fields import Field, Notes
from eventrules.argo.parameters import TriggerBinding
from eventrules.argo.sources.resource import ResourceSource, resource_name
from eventrules.kube.catalog import offline_catalog
from eventrules.kube.objects import Resource, is_namespace
from eventrules.language.problems import InvalidInput
from eventrules.language.yaml.manifests import manifest_documents, repeated_keys
from eventrules.language.yaml.reader import limited_source

_ELSEWHERE = ("s3", "file", "url", "configmap", "git")
_OWN_NAME = f"{{{{ {payload.NAME} }}}}"
# A fallback is never needed, since the namespace is always there.
_OWN_NAMESPACE = re.compile(
    rf"\{{\{{ (?:not_null\()?{re.escape(payload.NAMESPACE)}"
    r"(?:(?:,| \|\|) (?:`null`|'[\w-]*')\)?)? \}\}"
)


@dataclass(frozen=True, slots=True)
class Target:
    """The name and namespace are spelt for a rule."""

    resource: Resource
    name: str
    namespace: str  # Empty: the watched object's, or none.

    def is_watched(self, source: ResourceSource | None) -> bool:
        if source is None:
            return False
        same_resource = resource_name(self.resource) == resource_name(source.resource)
        return same_resource and self.name == _OWN_NAME and self.namespace in ("", source.namespace)

    def lookup(self) -> dict[str, str]:
        place = {"namespace": self.namespace} if self.namespace else {}
        return {"resource": resource_name(self.resource), "name": self.name, **place}


def read_content(source: Field, notes: Notes) -> Field:
    notes.add_ignored(source, "resource", "inline", *_ELSEWHERE)
    for key in _ELSEWHERE:
        if source[key]:
            cause = "the manifest is kept elsewhere"
            source[key].refuse(cause, "paste it under source.resource, and import again")
    return _inline(source["inline"], notes) if source["inline"] else source["resource"]


def _inline(field: Field, notes: Notes) -> Field:
    try:
        source = limited_source(field.text().encode(), "inline", excerpts=False)
        documents = manifest_documents(source)
    except InvalidInput as error:
        problem = error.problems[0]
        field.refuse(f"in its line {problem.position.line}, {problem.cause}", problem.fix)
    for warning in repeated_keys(documents):
        notes.add(field, f"in its line {warning.position.line}, {warning.cause}", warning.fix)
    if len(documents) != 1:
        field.refuse("Argo needs one manifest here", "give each a trigger of its own")
    return Field(field.document, field.path, documents[0].value)


def resource_of(trigger: Field, manifest: Field, source: ResourceSource | None) -> Resource:
    if not manifest.names():
        manifest.refuse("it is missing", "add the manifest")
    manifest["metadata"].names()  # Refuses what is not a map.
    api_version, kind = manifest["apiVersion"].required(), manifest["kind"].required()
    plural = trigger["resource"].text()  # Only older Sensors give it.
    stub = {"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "any"}}
    names = [plural] if plural else [resource_name(source.resource)] if source else []
    resource = offline_catalog([stub], names).by_kind(api_version, kind)
    named = (trigger["group"].text(), trigger["version"].text(), plural)
    if plural and named != (resource.group, resource.version, resource.plural):
        cause = f"with group and version, it does not name the manifest's {api_version} {kind}"
        trigger["resource"].refuse(cause, "make them agree, or remove all three")
    return resource


def locate(
    binding: TriggerBinding, field: Field, resource: Resource, manifest: Any, *, creates: bool
) -> Target:
    metadata = manifest.get("metadata")
    if not isinstance(metadata, dict):
        field["metadata"].refuse("the manifest needs a map here, with its name")
    name, namespace = (spell(metadata.get(key) or "") for key in ("name", "namespace"))
    if not isinstance(name, str) or not isinstance(namespace, str):
        field["metadata"].refuse("Argo needs text as name and namespace", "put them in quotes")
    watched = binding.watched and binding.watched.resource
    if not resource.namespaced or (watched and is_namespace(watched) and namespace == _OWN_NAME):
        return Target(resource, name, "")
    if watched and _OWN_NAMESPACE.fullmatch(namespace):
        if watched.namespaced:
            return Target(resource, name, "")
        if "'" not in namespace:
            cause = f"{watched} are in no namespace, so the event never supplies this"
            field["metadata"]["namespace"].refuse(cause, "correct the parameter")
    # Only where a wrong guess cannot change some other object.
    may_guess = creates or Target(resource, name, "").is_watched(binding.watched)
    return Target(resource, name, namespace or _sensor_namespace(binding, field, may_guess))


def _sensor_namespace(binding: TriggerBinding, field: Field, may_guess: bool) -> str:
    origin, source = binding.source.origin, binding.watched
    # A Sensor hears only the EventSources of its own namespace.
    beside = "" if origin.is_old else origin.publisher.namespace
    if known := binding.sensor.namespace or beside:
        return known
    cause = "Argo uses the Sensor's namespace here, which the input does not give"
    fix = "name it with --namespace"
    if not (source and source.namespace and may_guess):
        field["metadata"]["namespace"].refuse(cause, fix)
    difference = f"{cause}; the rule uses the watched one, {source.namespace}"
    binding.notes.add_wider(field["metadata"]["namespace"], difference, fix)
    return source.namespace
