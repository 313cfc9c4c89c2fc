"""Checks plain data against a schema, with messages for the person who wrote it.

A message never quotes a value, unless its schema has a format, since it may be a secret.
"""

import re
from collections.abc import Iterable
from typing import Any

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.placeholders import has_placeholder, is_placeholder
from eventrules.language.problems import MAX_PROBLEMS
from eventrules.language.schema.dialect import (
    JSON_TYPES,
    JsonSchema,
    branches_of,
    has_type,
    types_of,
)
from eventrules.language.schema.formats import FORMATS
from eventrules.language.schema.hints import KeyHint, Level, hint_for_choice, hint_for_key
from eventrules.language.source_text import show_key
from eventrules.language.time.formats import advice_on_units
from eventrules.language.trees import Fault, KeyPath, show_path

INVALID: Any = object()  # Stands in for a value that did not fit.

_TYPE_WORDS = {
    "object": "a map",
    "array": "a list",
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "null": "null",
}
# Where a rule has a map of labels, people write a manifest's selector.
_SELECTOR_PARTS = {
    "matchLabels": "write the labels without `matchLabels` around them",
    "matchExpressions": "write the whole selector as kubectl takes it, such as `tier in (a,b)`",
}
_MINIMUM_SIZE: dict[type, str] = {str: "minLength", list: "minItems", dict: "minProperties"}


def conform(
    value: Any, schema: JsonSchema, path: KeyPath = (), root: Level | None = None
) -> tuple[Any, list[Fault]]:
    """The value in normal form, and all its faults.

    In normal form, one value given for a list is a list, unknown keys are gone, and what did not
    fit is INVALID. `path` is the value's place in `root`, where misplaced keys are looked for.
    """
    walk = _SchemaCheck(root or Level(schema, value))
    return walk.visit(value, schema, path, False), walk.faults


class _SchemaCheck:
    def __init__(self, root: Level) -> None:
        self.faults: list[Fault] = []
        self._root = root

    def visit(self, value: Any, schema: JsonSchema, path: KeyPath, templated: bool) -> Any:
        if len(self.faults) > MAX_PROBLEMS:
            return INVALID
        templated = templated or schema.get("x-templated", False)
        if isinstance(value, str) and has_placeholder(value):
            if schema.get("x-literal"):
                fix = f"write it like {_example(schema)}" if _example(schema) else "write it out"
                return self._fail(path, "cannot come from a template", fix)
            if templated and (is_placeholder(value) or has_type(value, schema)):
                return value
        if "anyOf" in schema:
            return self._any_of(value, schema, path, templated)
        if not has_type(value, schema):
            if "array" not in types_of(schema) or value is None:
                return self._wrong_type(value, schema, path)
            value = [value]
        if isinstance(value, dict | list | str) and (fault := _size_fault(value, schema)):
            return self._fail(path, *fault)
        if isinstance(value, dict):
            return self._map(value, schema, path, templated)
        if isinstance(value, list):
            part = schema.get("items", {})
            return [self.visit(item, part, (*path, n), templated) for n, item in enumerate(value)]
        return self._scalar(value, schema, path, templated)

    def _any_of(self, value: Any, schema: JsonSchema, path: KeyPath, templated: bool) -> Any:
        branches = branches_of(schema)
        fitting = [branch for branch in branches if has_type(value, branch)] or [
            branch for branch in branches if "array" in types_of(branch)
        ]
        if not fitting:
            types = dict.fromkeys(name for branch in branches for name in types_of(branch))
            return self._wrong_type(value, {**branches[0], "type": list(types)}, path)
        walks = [_SchemaCheck(self._root) for _ in fitting]
        results = [w.visit(value, b, path, templated) for w, b in zip(walks, fitting, strict=True)]
        best = min(range(len(walks)), key=lambda index: len(walks[index].faults))
        self.faults += walks[best].faults
        return results[best]

    def _map(
        self, value: dict[str, Any], schema: JsonSchema, path: KeyPath, templated: bool
    ) -> Any:
        properties = schema.get("properties", {})
        others = schema.get("additionalProperties", True)
        result = {}
        for key, entry in value.items():
            if len(self.faults) > MAX_PROBLEMS:
                return INVALID
            part = properties.get(key, {} if others is True else others)
            if part is not False:
                result[key] = self.visit(entry, part, (*path, key), templated)
            elif meant := self._unknown_key(key, Level(schema, value), path):
                result[meant] = INVALID  # So that it is not also reported as missing.
        for key in schema.get("required", ()):
            if key not in result:
                example = _example(properties.get(key, {}))
                fix = f"add it, such as `{key}: {example}`" if example else f"add `{key}`"
                self._fail(path, f"lacks the required key `{key}`", fix)
                result[key] = INVALID
        return result

    def _unknown_key(self, key: str, here: Level, path: KeyPath) -> str | None:
        known = here.schema.get("properties", {})
        plain = KeyHint(f"the keys here are {_listed(known)}" if known else "remove it")
        if " " in key and here.value[key] is None:  # The rest of the value before it.
            plain = KeyHint("inside { }, quote a value that has a comma")
        fix, meant = hint_for_key(key, here, path, self._root) or plain
        where = f" in {show_path(path)}" if path else ""
        self.faults.append(Fault((*path, key), f"unknown key `{show_key(key)}`{where}", fix))
        return meant

    def _scalar(self, value: Any, schema: JsonSchema, path: KeyPath, templated: bool) -> Any:
        if "enum" in schema:
            return self._choice(value, schema, path)
        if type(value) in (int, float) and value < schema.get("minimum", value):
            return self._fail(path, "is too small", f"use {schema['minimum']} or more")
        if isinstance(value, str) and schema.get("format") in FORMATS:
            try:
                FORMATS[schema["format"]].check(value)
            except LanguageError as error:
                is_expression = templated and re.fullmatch(r"object\.[\w.]{1,200}", value)
                fix = f'write "{{{{ {value} }}}}"' if is_expression else error.fix
                self.faults.append(Fault(path, f"{show_path(path)}: {error.cause}", fix))
                return INVALID
        return value

    def _choice(self, value: Any, schema: JsonSchema, path: KeyPath) -> Any:
        choices = schema["enum"]
        for choice in choices:
            if value == choice or (schema.get("x-any-case") and value.upper() == choice.upper()):
                return choice
        fix = hint_for_choice(str(value), schema)
        return self._fail(path, f"must be one of {_listed(choices)}", fix)

    def _wrong_type(self, value: Any, schema: JsonSchema, path: KeyPath) -> Any:
        types = types_of(schema)
        wanted = " or ".join(_TYPE_WORDS[name] for name in types)
        example = _example(schema)
        fix = f"write it like {example}" if example else f"write {wanted}"
        if value is None:
            return self._fail(path, "has no value", f"{fix}, and check the indentation")
        if schema.get("format") == "duration" and type(value) in (int, float):
            return self._fail(path, "has no unit", advice_on_units(value))
        if path and path[-1] in _SELECTOR_PARTS:
            fix = _SELECTOR_PARTS[str(path[-1])]
        elif "string" in types and not isinstance(value, dict | list):
            fix = "put it in quotes"
        elif isinstance(value, str) and {"boolean", "integer", "number"} & set(types):
            fix += ", without quotes"
        found = _TYPE_WORDS[JSON_TYPES[type(value)]].replace("true or false", "a boolean")
        return self._fail(path, f"must be {wanted}, not {found}", fix)

    def _fail(self, path: KeyPath, predicate: str, fix: str) -> Any:
        self.faults.append(Fault(path, f"{show_path(path)} {predicate}", fix))
        return INVALID


def _size_fault(value: Any, schema: JsonSchema) -> tuple[str, str] | None:
    if isinstance(value, list) and len(value) > (most := schema.get("maxItems", len(value))):
        cause = f"has {len(value):,} entries, over the limit of {most:,}"
        return cause, "list fewer, or split the rule"
    minimum = schema.get(_MINIMUM_SIZE[type(value)], 0)
    if len(value) >= minimum:
        return None
    if value:
        return "is too short", f"give it a length of at least {minimum}"
    example = _example(schema)
    return "is empty", f"fill it in, like {example}" if example else "fill it in"


def _example(schema: JsonSchema) -> str:
    default = "30s" if schema.get("format") == "duration" else ""
    return str(schema.get("examples", [default])[0])


def _listed(words: Iterable[Any]) -> str:
    return ", ".join(f"`{word}`" for word in words)
