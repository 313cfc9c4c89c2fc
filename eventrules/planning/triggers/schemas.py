"""Asks for a custom resource's schema, where it can matter."""

from dataclasses import replace
from typing import Any

from eventrules.planning.facts import Facts, FindSchema
from eventrules.planning.merge.replacements import replacements
from eventrules.planning.merge.shapes import is_custom, shape_of
from eventrules.planning.objects import Located, Object
from eventrules.planning.resources import Resource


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


def _has_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_list, value.values()))
    return isinstance(value, list)
