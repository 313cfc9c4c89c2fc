"""What the triggers that write an object share: the request, its schema and its subresource."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from eventrules.kube.approval import APPROVAL, is_signing_request
from eventrules.kube.field_types import is_custom, shape_of
from eventrules.kube.merge.patch import patch_between
from eventrules.kube.merge.strategies import replacements
from eventrules.kube.objects import Located, Object, Resource, with_metadata
from eventrules.kube.scale import SCALE, is_replica_count, with_replicas
from eventrules.language.rules.rule import Trigger
from eventrules.language.trees import Fault
from eventrules.language.values import equal
from eventrules.planning.actions import MERGE_PATCH, Action, ApiWrite, PlanError
from eventrules.planning.label import Record
from eventrules.planning.ownership import patch_params
from eventrules.planning.queries import Facts, FindReplicasPath, FindSchema, FindSubresources
from eventrules.planning.triggers.interface import Call


def subresource_option(names: list[str], description: str) -> Object:
    schema = {"type": "string", "enum": names, "x-also-field": True, "description": description}
    return {"subresource": schema}


PATCH_OPTIONS = subresource_option(
    ["status", SCALE, APPROVAL],
    "Write only the object's status, its spec.replicas, or a certificate request's approval.",
)


def patch_request(call: Call, body: Any, content_type: str) -> ApiWrite:
    target, part = call.target, call.trigger.subresource
    params = patch_params(target, part)
    return ApiWrite.tied(
        "PATCH", target, body, content_type=content_type, subresource=part, params=params
    )


def scalable(call: Call) -> Located:
    """The target, whose resource says which field its Scale stands for."""
    resource = call.target.resource
    if is_custom(resource):
        resource = replace(resource, replicas_path=call.scope.facts.ask(FindReplicasPath(resource)))
    return Located(resource, call.target.object)


def scale_to(target: Located, replicas: Any) -> Action:
    """It sends a Scale, but its `before` and `after` are those of the object itself."""
    if not is_replica_count(replicas):
        raise PlanError("spec.replicas must be a whole number, 0 or more")
    after = with_replicas(target, replicas)
    if equal(after, target.object):
        return Action(target.ref, None, target.object, target.object)
    return Action(target.ref, scale_request(target, replicas), target.object, after)


def scale_request(target: Located, replicas: int) -> ApiWrite:
    body = {"metadata": preconditions(target), "spec": {"replicas": replicas}}
    return ApiWrite.tied("PATCH", target, body, content_type=MERGE_PATCH, subresource=SCALE)


def tied_merge_patch(body: Object, target: Located) -> Object:
    return {**body, "metadata": {**body["metadata"], **preconditions(target)}}


def joined(patches: Sequence[Action]) -> Action:
    """One write for patches of which each was planned on the result of the one before."""
    first, last = patches[0], patches[-1]
    first = (
        replace(first, note=f"one write for {len(patches)} items") if len(patches) > 1 else first
    )
    writes = [each.effect for each in patches if isinstance(each.effect, ApiWrite)]
    if not (writes and first.before and last.after) or equal(first.before, last.after):
        return replace(first, effect=None, after=first.before)
    schema = next((each.schema for each in patches if each.schema), None)
    body: Any
    if writes[0].subresource == SCALE:
        body = writes[-1].body
    elif writes[0].content_type == MERGE_PATCH:
        target = Located(writes[0].resource, first.before)
        body = tied_merge_patch(patch_between(first.before, last.after), target)
    else:
        body = [operation for write in writes for operation in write.body]
    return replace(first, effect=replace(writes[0], body=body), after=last.after, schema=schema)


def with_record(patch: Action, record: Record) -> Action:
    """The patch, which also writes or removes our label or mark."""
    write = patch.effect
    if not (isinstance(write, ApiWrite) and patch.after):
        return patch
    after = with_metadata(patch.after, record)
    for part in record:
        after["metadata"][part] = {
            k: v for k, v in after["metadata"][part].items() if v is not None
        }
    body: Any
    if write.content_type == MERGE_PATCH:
        body = with_metadata(write.body, record)
    else:
        maps = {f"/metadata/{part}": after["metadata"][part] for part in record}
        body = [*write.body, *({"op": "add", "path": k, "value": v} for k, v in maps.items())]
    return replace(patch, effect=replace(write, body=body), after=after)


def preconditions(target: Located) -> dict[str, str]:
    return {
        key: target.metadata[key] for key in ("uid", "resourceVersion") if key in target.metadata
    }


def refuse(faults: Iterable[Fault]) -> None:
    for fault in faults:
        raise PlanError(f"{fault.cause}; {fault.fix}")


def with_schema(resource: Resource, tree: Object, facts: Facts) -> Resource:
    """`tree` is what a trigger writes. Only its lists merge by the schema."""
    if is_custom(resource) and any(_has_list(v) for key, v in tree.items() if key != "metadata"):
        return replace(resource, schema=facts.ask(FindSchema(resource)))
    return resource


def with_schema_for_patch(target: Located, patch: Object, facts: Facts) -> Resource:
    """A patch may do without the schema only if it then drops nothing."""
    resource = with_schema(target.resource, patch, facts)
    if is_custom(resource) and resource.schema is None:
        replaced = replacements(target.object, patch, shape_of(resource))
        if any(each.may_need_keys() for each in replaced):
            return replace(resource, schema=facts.ask(FindSchema(resource, needed=True)))
    return resource


def as_served(resource: Resource, written: Object, call: Call) -> Resource:
    """With the subresources that it has now, if the write depends on them. A CRD can change them.

    A write to a subresource that has gone needs no look: the server refuses it.
    """
    name = call.trigger.subresource
    depends = name not in resource.subresources if name else "status" in written
    if depends and is_custom(resource):
        return replace(resource, subresources=call.scope.facts.ask(FindSubresources(resource)))
    return resource


def subresource_faults(resource: Resource, trigger: Trigger) -> Iterator[Fault]:
    name = trigger.subresource
    if name == APPROVAL and not is_signing_request(resource):
        cause = f"`subresource: approval` is for certificatesigningrequests, not for {resource}"
        yield Fault(("subresource",), cause, "remove `subresource`")
    elif name and name not in resource.subresources and not resource.is_guess:
        fix = f"remove `subresource`: if they have a {name}, it is a field like any other"
        if name != "status":
            fix = "remove `subresource`, and patch the field itself"
        yield Fault(("subresource",), f"{resource} have no {name} subresource", fix)


def _has_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_list, value.values()))
    return isinstance(value, list)
