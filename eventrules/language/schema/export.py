"""The JSON Schema of the rule format, for editors."""

from collections.abc import Mapping
from typing import Any

from eventrules.language.schema.dialect import JsonSchema, branches_of, types_of
from eventrules.language.schema.formats import FORMATS
from eventrules.language.schema.validation import conform
from eventrules.language.text import any_case

_NOTES = ("description", "default")
_PLACEHOLDER = {"type": "string", "pattern": r"^\s*\{\{[\s\S]*\}\}\s*$"}
_TEMPLATE = {"type": "string", "pattern": r"\{\{"}


def json_schema(shape: JsonSchema, templated: bool = False) -> dict[str, Any]:
    """Spells out what shapes imply: one value for a list, placeholders and letter case."""
    templated = templated or shape.get("x-templated", False)
    if "anyOf" in shape:
        forms = [json_schema(branch, templated) for branch in branches_of(shape)]
    else:
        forms = [_plain(shape, templated), *_other_forms(shape, templated)]
    notes = {keyword: shape[keyword] for keyword in _NOTES if keyword in shape}
    return notes | (forms[0] if len(forms) == 1 else {"anyOf": forms})


def _plain(shape: JsonSchema, templated: bool) -> dict[str, Any]:
    schema = {
        keyword: value
        for keyword, value in shape.items()
        if not keyword.startswith("x-") and keyword not in (*_NOTES, "format")
    }
    if "properties" in shape:
        parts = shape["properties"]
        schema["properties"] = {key: json_schema(parts[key], templated) for key in parts}
    for keyword in ("items", "additionalProperties"):
        if isinstance(shape.get(keyword), Mapping):
            schema[keyword] = json_schema(shape[keyword], templated)
    if shape.get("format") in FORMATS:
        schema["pattern"] = f"^({FORMATS[shape['format']].pattern})$"
    elif shape.get("x-literal") and types_of(shape) == ["string"]:
        schema["not"] = {"pattern": r"(^|[^\\])\{\{"}
    return schema


def _other_forms(shape: JsonSchema, templated: bool) -> list[dict[str, Any]]:
    types = types_of(shape)
    forms: list[dict[str, Any]] = []
    if "array" in types:
        one = json_schema(shape.get("items", {}), templated)
        forms.append({"allOf": [{"not": {"type": ["array", "null"]}}, one]})
    if shape.get("x-any-case"):
        words = map(any_case, shape["enum"])
        forms.append({"type": "string", "pattern": f"^({'|'.join(words)})$"})
    if shape.get("x-templated") and types == ["object"] and not conform({}, shape)[1]:
        forms.append({"type": "null"})  # `delete:` stands for `delete: {}`.
    if templated and not shape.get("x-literal"):
        if types and "string" not in types:
            forms.append(_PLACEHOLDER)
        elif "enum" in shape or "format" in shape:
            forms.append(_TEMPLATE)
    return forms
