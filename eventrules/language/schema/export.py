"""Turns a schema in our dialect into standard JSON Schema, for editors."""

from collections.abc import Mapping
from typing import Any

from eventrules.language.schema.dialect import JsonSchema, branches_of, types_of
from eventrules.language.schema.formats import FORMATS
from eventrules.language.schema.validation import conform
from eventrules.language.text import any_case

_NOTES = ("description", "default")
_PLACEHOLDER = {"type": "string", "pattern": r"^\s*\{\{[\s\S]*\}\}\s*$"}
_TEMPLATE = {"type": "string", "pattern": r"\{\{"}


def standard_schema(schema: JsonSchema, templated: bool = False) -> dict[str, Any]:
    """Spells out what schemas imply: one value for a list, placeholders and letter case."""
    templated = templated or schema.get("x-templated", False)
    if "anyOf" in schema:
        forms = [standard_schema(branch, templated) for branch in branches_of(schema)]
    else:
        forms = [_plain(schema, templated), *_other_forms(schema, templated)]
    notes = {keyword: schema[keyword] for keyword in _NOTES if keyword in schema}
    return notes | (forms[0] if len(forms) == 1 else {"anyOf": forms})


def _plain(schema: JsonSchema, templated: bool) -> dict[str, Any]:
    standard = {
        keyword: value
        for keyword, value in schema.items()
        if not keyword.startswith("x-") and keyword not in (*_NOTES, "format")
    }
    if "properties" in schema:
        parts = schema["properties"]
        standard["properties"] = {key: standard_schema(parts[key], templated) for key in parts}
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), Mapping):
            standard[keyword] = standard_schema(schema[keyword], templated)
    if schema.get("format") in FORMATS:
        standard["pattern"] = f"^({FORMATS[schema['format']].pattern})$"
    elif schema.get("x-literal") and types_of(schema) == ["string"]:
        standard["not"] = {"pattern": r"(^|[^\\])\{\{"}
    return standard


def _other_forms(schema: JsonSchema, templated: bool) -> list[dict[str, Any]]:
    types = types_of(schema)
    forms: list[dict[str, Any]] = []
    if "array" in types:
        one = standard_schema(schema.get("items", {}), templated)
        forms.append({"allOf": [{"not": {"type": ["array", "null"]}}, one]})
    if schema.get("x-any-case"):
        words = map(any_case, schema["enum"])
        forms.append({"type": "string", "pattern": f"^({'|'.join(words)})$"})
    if schema.get("x-templated") and types == ["object"] and not conform({}, schema)[1]:
        forms.append({"type": "null"})  # `delete:` stands for `delete: {}`.
    if templated and not schema.get("x-literal"):
        if types and "string" not in types:
            forms.append(_PLACEHOLDER)
        elif "enum" in schema or "format" in schema:
            forms.append(_TEMPLATE)
    return forms
