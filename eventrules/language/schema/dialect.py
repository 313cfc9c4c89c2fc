"""The dialect of JSON Schema in which formats are written, and the types that a schema allows.

It has type, description, properties, required, additionalProperties, items, minItems,
minProperties, minLength, minimum, enum, anyOf, default and format (see formats.py), and also:

    maxItems      as in JSON Schema; the entries of a longer list are not looked at
    x-templated   placeholders may stand for this value and its parts, as in a trigger's body
    x-literal     this value may not be, or as text contain, a placeholder; its parts still may
    x-any-case    the enum is matched in any letter case
    x-aliases     maps keys, or words of an enum, that people guess to the right ones
    x-advice      maps such guesses, where they have no equal, to what to do instead
    x-section     people write this map's keys at the top level, or in another such map
    x-also-field  a trigger's body may have a field named like this option, as released rules may
    examples      the first is shown in fixes, as YAML text
"""

from collections.abc import Mapping
from typing import Any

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


def types_of(schema: JsonSchema) -> list[str]:
    """Empty for any."""
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def branches_of(schema: JsonSchema) -> list[JsonSchema]:
    """A schema with no `anyOf` is its own one branch."""
    shared = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
    return [{**shared, **branch} for branch in schema.get("anyOf", [{}])]


def has_type(value: Any, schema: JsonSchema) -> bool:
    if "anyOf" in schema:
        return any(has_type(value, branch) for branch in branches_of(schema))
    types, actual = types_of(schema), JSON_TYPES[type(value)]
    return not types or actual in types or (actual == "integer" and "number" in types)
