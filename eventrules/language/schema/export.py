"""Turns a schema in our dialect into standard JSON Schema, for editors."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from eventrules.language.schema.dialect import JsonSchema, branches_of, has_type, types_of
from eventrules.language.schema.formats import FORMATS
from eventrules.language.schema.validation import conform
from eventrules.language.text import any_case

_Convert = Callable[[JsonSchema], dict[str, Any]]

_NOTES = ("description", "default")
_PLACEHOLDER = {"type": "string", "pattern": r"^\s*\{\{[\s\S]*\}\}\s*$"}
_TEMPLATE = {"type": "string", "pattern": r"\{\{"}
# Only the loader can tell whether the placeholder reads anything else.
_READS_PARAMS = r"(^|[^\\])\{\{([\s\S]*([^\w.]|\$\.))?params\b"
_TEXT_FROM_PARAMS = {"type": "string", "pattern": _READS_PARAMS}
_VALUE_FROM_PARAMS = {"allOf": [_PLACEHOLDER, _TEXT_FROM_PARAMS]}
_KEY_FROM_PARAMS = {"type": "object", "not": {"propertyNames": {"not": _TEXT_FROM_PARAMS}}}


def standard_schema(
    schema: JsonSchema, templated: bool = False, *, has_params: bool = False
) -> dict[str, Any]:
    """Spells out what schemas imply: one value for a list, placeholders and letter case.

    With `has_params`, a placeholder that reads `params` may stand for any of the value's parts.
    """
    templated = templated or schema.get("x-templated", False)
    convert = partial(_part_with_params if has_params else standard_schema, templated=templated)
    if "anyOf" in schema:
        branches = branches_of(schema)
        forms = [standard_schema(each, templated, has_params=has_params) for each in branches]
    else:
        forms = [_plain(schema, convert), *_other_forms(schema, templated, convert)]
    notes = {keyword: schema[keyword] for keyword in _NOTES if keyword in schema}
    return notes | (forms[0] if len(forms) == 1 else {"anyOf": forms})


def _part_with_params(schema: JsonSchema, templated: bool) -> dict[str, Any]:
    standard = standard_schema(schema, templated, has_params=True)
    notes = {keyword: standard.pop(keyword) for keyword in _NOTES if keyword in standard}
    if not standard:  # Anything fits already.
        return notes
    forms = standard.get("anyOf", [standard])
    takes_text = has_type("", schema)
    forms.append(_TEXT_FROM_PARAMS if takes_text else _VALUE_FROM_PARAMS)
    if any("properties" in branch for branch in branches_of(schema)):
        forms.append(_KEY_FROM_PARAMS)
    return notes | {"anyOf": forms}


def _plain(schema: JsonSchema, convert: _Convert) -> dict[str, Any]:
    standard = {
        keyword: value
        for keyword, value in schema.items()
        if not keyword.startswith("x-") and keyword not in (*_NOTES, "format")
    }
    if "properties" in schema:
        standard["properties"] = {key: convert(part) for key, part in schema["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), Mapping):
            standard[keyword] = convert(schema[keyword])
    if schema.get("format") in FORMATS:
        standard["pattern"] = f"^({FORMATS[schema['format']].pattern})$"
    elif schema.get("x-literal") and types_of(schema) == ["string"]:
        standard["not"] = {"pattern": r"(^|[^\\])\{\{"}
    return standard


def _other_forms(schema: JsonSchema, templated: bool, convert: _Convert) -> list[dict[str, Any]]:
    types = types_of(schema)
    forms: list[dict[str, Any]] = []
    if "array" in types:
        one = convert(schema.get("items", {}))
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
