"""What the triggers that write an object share: the request, its schema and its subresource."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from eventrules.kube.field_types import is_custom, shape_of
from eventrules.kube.merge.strategies import replacements
from eventrules.kube.objects import Located, Object, Resource
from eventrules.language.rules.rule import Trigger
from eventrules.language.trees import Fault
from eventrules.planning.actions import ApiWrite, PlanError
from eventrules.planning.ownership import patch_params
from eventrules.planning.queries import Facts, FindSchema, FindSubresources
from eventrules.planning.triggers.interface import Call

SUBRESOURCE_OPTION = {
    "subresource": {
        "type": "string",
        "enum": ["status"],
        "x-also-field": True,
        "description": "Write the object's status, and nothing else.",
    }
}


def patch_request(call: Call, body: Any, content_type: str) -> ApiWrite:
    target, part = call.target, call.trigger.subresource
    params = patch_params(target, part)
    return ApiWrite.tied(
        "PATCH", target, body, content_type=content_type, subresource=part, params=params
    )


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
    if name and name not in resource.subresources and not resource.is_guess:
        fix = f"remove `subresource`: if they have a {name}, it is a field like any other"
        yield Fault(("subresource",), f"{resource} have no {name} subresource", fix)


def _has_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_list, value.values()))
    return isinstance(value, list)
