"""The namespaces and names that a rule's lookups and manifests can reach."""

from typing import Any

from eventrules.kube.objects import is_namespace
from eventrules.language.expressions.placeholders import has_placeholder, is_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Lookup, Trigger
from eventrules.language.selectors import is_dns_label
from eventrules.planning.lookups import chosen_namespaces, namespaces_to_list
from eventrules.planning.matcher import Matcher

ANY = ""  # As a namespace or a name.
ALL = frozenset({ANY})


def watched_namespaces(matcher: Matcher) -> frozenset[str]:
    """With no object, a list that names no namespace is of all, as it is for a node."""
    return ALL if matcher.rule.watch.is_delivered else matcher.namespaces or ALL


def lookup_places(matcher: Matcher, lookup: Lookup) -> frozenset[str]:
    if (chosen := chosen_namespaces(lookup, matcher.rule, matcher.only_namespaces)) is not None:
        return frozenset(namespaces_to_list(chosen))
    everywhere = lookup.namespace is not None and lookup.namespace.source == "*"
    return ALL if everywhere else _places(matcher, lookup.namespace)


def manifest_places(matcher: Matcher, trigger: Trigger) -> frozenset[str]:
    if not isinstance(trigger.body.source["metadata"], dict):
        return _allowed_places(matcher)
    return _places(matcher, trigger.body.part("metadata", "namespace"))


def literal(template: Template | None) -> str:
    return template.source if template and is_text(template.source) else ANY


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not has_placeholder(value)


def _places(matcher: Matcher, namespace: Template | None) -> frozenset[str]:
    if namespace is None:
        return watched_namespaces(matcher)
    if not isinstance(namespace.source, str) or namespace.is_literal:
        return frozenset(filter(is_dns_label, [literal(namespace)]))
    own = "name" if is_namespace(matcher.resource) else "namespace"
    is_own = str(namespace.expressions[0]) == f"object.metadata.{own}"
    is_only_own = is_own and is_placeholder(namespace.source)
    return watched_namespaces(matcher) if is_only_own else _allowed_places(matcher)


def _allowed_places(matcher: Matcher) -> frozenset[str]:
    allowed = matcher.rule.allow_namespaces
    if "*" in allowed or not matcher.resource.namespaced:
        return ALL
    own = () if matcher.rule.watch.is_delivered else watched_namespaces(matcher)
    return frozenset((*own, *allowed))
