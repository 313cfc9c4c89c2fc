"""Asks for a custom resource's schema, where it can matter."""

from dataclasses import replace
from typing import Any

from eventrules.planning.facts import Facts, FindSchema
from eventrules.planning.merge.shapes import is_custom
from eventrules.planning.objects import Object
from eventrules.planning.resources import Resource


def with_schema(resource: Resource, tree: Object, facts: Facts) -> Resource:
    """`tree` is what a trigger writes. Only its lists merge by the schema."""
    if is_custom(resource) and any(_has_list(v) for key, v in tree.items() if key != "metadata"):
        return replace(resource, schema=facts.ask(FindSchema(resource)))
    return resource


def _has_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_list, value.values()))
    return isinstance(value, list)
