"""Reads a rule's `context`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.placeholders import (
    has_placeholder,
    is_placeholder,
    split_placeholders,
)
from eventrules.language.expressions.templates import Template, compile_template
from eventrules.language.expressions.tokens import IDENTIFIER
from eventrules.language.rules.rule import LogOptions, Lookup
from eventrules.language.rules.scopes import BUILT_IN_NAMES, ITEM, VisibleNames
from eventrules.language.schema.nodes import Node
from eventrules.language.selectors import FieldSelector, LabelSelector, is_dns_label
from eventrules.language.source_text import show_key

MAX_CONTEXT_ENTRIES = 500  # Each has a scope of its own, so their cost grows with the square.

RESERVED_NAMES = (*BUILT_IN_NAMES, ITEM, "true", "false", "null")
_WATCHED_NAME = compile_template("{{ object.metadata.name }}", ["object"])


def read_context(
    node: Node, built_in: tuple[str, ...], replies: frozenset[str]
) -> tuple[dict[str, Lookup | Template], VisibleNames]:
    """The entries, and the scope that follows them."""
    names = node.keys()
    if len(names) > MAX_CONTEXT_ENTRIES:
        cause = f"`context` has more than {MAX_CONTEXT_ENTRIES} entries"
        node.fail(cause, "put a table of values in one entry, as a map")
        return {}, VisibleNames(frozenset((*built_in, *names)), frozenset(), replies)
    scope = VisibleNames(frozenset(built_in), frozenset(names), replies)
    context, reserved = {}, (*built_in, *RESERVED_NAMES)
    for name in names:
        _check_name(name, node[name], reserved)
        if (entry := _read_entry(node[name], scope)) is not None:
            context[name] = entry
        if isinstance(entry, Lookup) and any(ITEM in each.names for each in entry.expressions):
            scope = replace(scope, item_logs=scope.item_logs | {name})
        else:
            scope = scope.plus(name)
    return context, scope


def parse_labels(value: str | Mapping[str, Any]) -> LabelSelector:
    if isinstance(value, str):
        return LabelSelector.parse(_not_blank(value))
    return LabelSelector.from_map(value)


def parse_fields(text: str) -> FieldSelector:
    return FieldSelector.parse(_not_blank(text))


def _not_blank(selector: str) -> str:
    if not selector.strip(" \t\n,"):
        raise LanguageError("the selector is empty", "fill it in, or remove the key")
    return selector


def _check_name(name: str, entry: Node, reserved: tuple[str, ...]) -> None:
    if name in reserved:
        entry.fail(f"the context name `{name}` would hide a built-in one", "choose another name")
    else:
        check_identifier(name, entry)


def check_identifier(name: str, entry: Node) -> None:
    if not IDENTIFIER.fullmatch(name):
        fix = "use letters, digits and underscores, and start with a letter"
        entry.fail(f"an expression could not use `{show_key(name)}` as a name", fix)


def _read_entry(entry: Node, scope: VisibleNames) -> Lookup | Template | None:
    kinds = [key for key in entry.keys() if key != "watch"]  # noqa: SIM118
    if entry["watch"].usable and kinds in ([], ["value"]):
        entry["watch"].fail("`watch` needs a `get` or a `list` beside it", "add one, or remove it")
    if entry["watch"].get(False) and kinds == ["logs"]:
        fix = "remove `watch`; to read it again and again, use SYNC with `resync`"
        entry["watch"].fail("a log cannot be watched", fix)
    if len(kinds) > 1:
        cause = f"a context entry has both `{kinds[0]}` and `{kinds[1]}`"
        entry[kinds[1]].fail(cause, "give each an entry of its own")
    if entry["value"].given:
        return scope.template(entry["value"])
    if entry["logs"].given:
        return _read_logs(entry["logs"], scope.plus(ITEM))
    node = entry["get"] if entry["get"].given else entry["list"]
    return _read_lookup(node, scope, watch=entry["watch"].get(False))


def _read_lookup(node: Node, scope: VisibleNames, *, watch: bool) -> Lookup:
    node["name"].parse(_check_literal_name)
    node["labels"].parse(_check_literal_labels)
    node["fields"].parse(_check_literal_fields)
    if node["namespace"].usable and node["namespaces"].usable:
        node["namespaces"].fail("a list has both `namespace` and `namespaces`", "keep one")
    return Lookup(
        resource=node["resource"].get(""),
        name=scope.template(node["name"]),
        namespace=scope.template(node["namespace"]),
        labels=scope.template(node["labels"]),
        fields=scope.template(node["fields"]),
        watch=watch,
        namespaces=node["namespaces"].texts(),
    )


def _read_logs(node: Node, scope: VisibleNames) -> Lookup:
    node["name"].parse(_check_literal_name)
    node["container"].parse(_check_literal_container)
    options = LogOptions(
        names_pod=node["name"].given,
        container=scope.template(node["container"]),
        previous=scope.template(node["previous"]),
        lines=scope.template(node["lines"]),
    )
    name = scope.template(node["name"]) or _WATCHED_NAME
    return Lookup("pods", name, scope.template(node["namespace"]), log=options)


def _check_literal_container(name: str) -> None:
    if not has_placeholder(name) and not is_dns_label(name):
        fix = "name one container, in lower-case letters, digits and hyphens"
        raise LanguageError("no container can have this name", fix)


def _check_literal_name(name: str) -> None:
    if not has_placeholder(name) and (name.strip() in ("", ".", "..") or re.search("[/%]", name)):
        fix = "give the name alone; the namespace has a key of its own"
        raise LanguageError("no object can have this name", fix)


def _filled(selector: str, word: str) -> str:
    """With this word for each placeholder. Empty if one is malformed: the template says so."""
    try:
        pieces = list(split_placeholders(selector))
    except LanguageError:
        return ""
    return "".join(piece if isinstance(piece, str) else word for piece in pieces)


def _check_literal_fields(fields: str) -> None:
    marker = "\0"
    if any(marker in term.partition("=")[0] for term in _filled(fields, marker).split(",")):
        cause = "in a field selector, only a value can come from a placeholder"
        raise LanguageError(cause, "write it like spec.nodeName={{ object.metadata.name }}")
    if sample := _filled(fields, "0"):
        parse_fields(sample)


def _check_literal_labels(labels: str | dict[str, str]) -> None:
    if isinstance(labels, str):
        if not is_placeholder(labels) and (sample := _filled(labels, "0")):
            parse_labels(sample)
        return
    for key, value in labels.items():
        parse_labels(
            {"a" if has_placeholder(key) else key: "" if has_placeholder(value) else value}
        )
