"""What `create` and `apply` have in common: a manifest, placed and named."""

from collections.abc import Iterable

from eventrules.kube.objects import Located, Object, Resource, uid_of
from eventrules.kube.validation import ignored
from eventrules.language.rules.rule import Trigger
from eventrules.language.schema.dialect import JsonSchema
from eventrules.language.trees import Fault
from eventrules.planning.actions import PlanError
from eventrules.planning.lookups import (
    checked_name,
    checked_namespace,
    names_a_namespace,
    own_namespace,
)
from eventrules.planning.queries import FindKind, GetObject
from eventrules.planning.redaction import is_secret
from eventrules.planning.triggers.interface import Call
from eventrules.planning.triggers.writes import as_served, refuse, subresource_faults

_SUFFIX_LENGTH = 10
_MAX_GENERATED_NAME = 63  # The strictest kinds allow no more.


def manifest_schema(description: str) -> JsonSchema:
    literal_text = {"type": "string", "minLength": 1, "x-literal": True}
    return {
        "type": "object",
        "x-literal": True,
        "description": description,
        "required": ["apiVersion", "kind", "metadata"],
        "properties": {
            "apiVersion": literal_text,
            "kind": literal_text,
            "metadata": {"type": "object"},
        },
    }


def check_manifest(trigger: Trigger) -> Iterable[Fault]:
    metadata = trigger.body.source["metadata"]
    if isinstance(metadata, dict) and not (metadata.get("name") or metadata.get("generateName")):
        yield Fault(("metadata",), "the manifest has no name", "add `name:` or `generateName:`")
    if trigger.owned and trigger.subresource:
        cause = "`owned` writes metadata, and `subresource: status` writes only the status"
        yield Fault((), cause, "move `owned` to the trigger that makes the object")


def render_manifest(call: Call) -> Located:
    source = call.trigger.body.source
    resource: Resource = call.scope.facts.ask(FindKind(source["apiVersion"], source["kind"]))
    manifest = call.trigger.body.render(call.evaluate)
    served = as_served(resource, manifest, call)
    refuse(subresource_faults(served, call.trigger))
    refuse(ignored.in_manifest(served, manifest, call.trigger))
    metadata = manifest.get("metadata")
    if not isinstance(metadata, dict):
        raise PlanError("the manifest's metadata must be a map")
    metadata = manifest["metadata"] = dict(metadata)
    if "name" not in metadata:
        stem = checked_name(metadata.pop("generateName", None))
        metadata["name"] = stem[: _MAX_GENERATED_NAME - _SUFFIX_LENGTH] + call.key[:_SUFFIX_LENGTH]
    elif names_a_namespace(call.scope.rule, resource):
        _allowed_namespace(call, metadata, "name")
    checked_name(metadata["name"])
    if resource.namespaced:
        metadata["namespace"] = _namespace(call, resource, metadata)
    else:
        metadata.pop("namespace", None)
    if call.trigger.owned:
        if call.watched.uid in call.deleted:
            raise PlanError("owned: the owner is deleted, so this would be collected as garbage")
        _add_owner(metadata, call.watched)
    return Located(resource, manifest)


def is_generated_from(stem: str, name: str) -> bool:
    return name[:-_SUFFIX_LENGTH] == stem[: _MAX_GENERATED_NAME - _SUFFIX_LENGTH]


def may_get_made(trigger: Trigger, resource: Resource) -> bool:
    """Whether the engine's Role has `get` on the object. No rule is worth reading every Secret."""
    name = trigger.body.part("metadata", "name")
    return not is_secret(resource) or (name is not None and name.is_literal)


def existing(call: Call, manifest: Located) -> Object | None:
    """Looked up for a preview only. A real write leaves that to the server."""
    if not call.previewing:
        return None
    ref = manifest.ref
    query = GetObject(manifest.resource, ref.namespace, ref.name, optional=True)
    found: Object | None = call.scope.facts.ask(query)
    return None if found is None or uid_of(found) in call.deleted else found


def _namespace(call: Call, resource: Resource, metadata: Object) -> str:
    if "namespace" not in metadata:
        if not (own := own_namespace(call.scope.rule, call.watched)):
            has_none = call.scope.rule.watch.is_delivered
            lack = "the manifest gives none" if has_none else "the watched object is in none"
            raise PlanError(f"{resource} need a namespace, and {lack}")
        return own
    return _allowed_namespace(call, metadata, "namespace")


def _allowed_namespace(call: Call, metadata: Object, key: str) -> str:
    written = call.trigger.body.part("metadata", key)
    literal = written is not None and written.is_literal
    return checked_namespace(metadata[key], call.scope.rule, call.watched, literal=literal)


def _add_owner(metadata: Object, owner: Located) -> None:
    ref = owner.ref
    if ref.namespace and ref.namespace != metadata.get("namespace"):
        # The garbage collector would take the owner for gone.
        raise PlanError("owned: an object can only own what is in its own namespace")
    others = metadata.get("ownerReferences") or []
    if not isinstance(others, list):
        raise PlanError("the manifest's ownerReferences must be a list")
    reference = {
        "apiVersion": ref.api_version,
        "kind": ref.kind,
        "name": ref.name,
        "uid": owner.uid,
    }
    others = [each for each in others if not isinstance(each, dict) or each.get("uid") != owner.uid]
    metadata["ownerReferences"] = [*others, reference]
