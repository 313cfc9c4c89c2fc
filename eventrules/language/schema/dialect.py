"""The JSON types that a shape allows."""

from collections.abc import Mapping
from typing import Any

# A subset of JSON Schema: type, description, properties, required, additionalProperties, items,
# minItems, minProperties, minLength, minimum, enum, anyOf, default and "format": "duration".
# In a trigger's body a placeholder may stand for any value, unless its shape has
# "x-literal": true; the parts of such a value may still hold placeholders.
# shapes.py describes a few more keywords.
JsonSchema = Mapping[str, Any]

JSON_TYPES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def types_of(shape: JsonSchema) -> list[str]:
    """Empty for any."""
    types = shape.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def branches_of(shape: JsonSchema) -> list[JsonSchema]:
    """A shape with no `anyOf` is its own one branch."""
    shared = {keyword: value for keyword, value in shape.items() if keyword != "anyOf"}
    return [{**shared, **branch} for branch in shape.get("anyOf", [{}])]


def has_type(value: Any, shape: JsonSchema) -> bool:
    if "anyOf" in shape:
        return any(has_type(value, branch) for branch in branches_of(shape))
    types, actual = types_of(shape), JSON_TYPES[type(value)]
    return not types or actual in types or (actual == "integer" and "number" in types)
