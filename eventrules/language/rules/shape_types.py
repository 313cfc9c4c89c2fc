"""The JSON types that a shape allows."""

from typing import Any

from eventrules.language.rules.trigger_syntax import JsonSchema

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
