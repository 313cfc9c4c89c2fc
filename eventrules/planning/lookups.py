"""Turns a rule's lookup into a query, and refuses names and selectors that would reach too far."""

from collections.abc import Callable, Collection
from typing import Any

from eventrules.kube.logs import MAX_LOG_BYTES, default_container
from eventrules.kube.objects import Located, Ref, Resource, is_namespace, is_path_segment
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.placeholders import is_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Lookup, Rule, is_among
from eventrules.language.rules.schema import DEFAULT_LOG_LINES
from eventrules.language.selectors import (
    FieldSelector,
    LabelSelector,
    escape_field_value,
    is_dns_label,
    is_label_key,
    is_label_value,
)
from eventrules.planning.actions import PlanError
from eventrules.planning.queries import GetObject, ListObjects, ReadLog

_Evaluate = Callable[[Expression], Any]


def query_for(
    lookup: Lookup, resource: Resource, rule: Rule, watched: Located, evaluate: _Evaluate
) -> GetObject | ListObjects:
    namespace = _namespace(lookup, rule, watched, evaluate) if resource.namespaced else ""
    if lookup.name is None:
        labels = _labels(lookup.labels, evaluate) if lookup.labels else ""
        fields = _fields(lookup.fields, evaluate) if lookup.fields else ""
        return ListObjects(resource, namespace, labels, fields)
    if resource.namespaced and not namespace:
        raise PlanError(f"to get one of the {resource}, give its namespace")
    name = checked_name(lookup.name.render(evaluate))
    if names_a_namespace(rule, resource):
        checked_namespace(name, rule, watched, literal=lookup.name.is_literal)
    return GetObject(resource, namespace, name)


def log_query_for(
    lookup: Lookup, pods: Resource, rule: Rule, watched: Located, evaluate: _Evaluate
) -> ReadLog:
    pod, templates = query_for(lookup, pods, rule, watched, evaluate), lookup.templates
    assert isinstance(pod, GetObject)

    def option(key: str, default: Any) -> Any:
        value = templates[key].render(evaluate) if key in templates else None
        return default if value is None else value

    container = option("container", None)
    previous, lines = option("previous", False), option("lines", DEFAULT_LOG_LINES)
    if container is None:
        container = default_container(watched) if pod.covers(watched.resource, watched.ref) else ""
    elif not isinstance(container, str) or not is_dns_label(container):
        raise PlanError("the container's name is empty, or is not one that can exist")
    if not isinstance(previous, bool):
        raise PlanError("`previous` must be true or false")
    if type(lines) is not int or lines < 1:
        raise PlanError("`lines` must be a whole number, 1 or more")
    # No more lines than bytes can fit, and the server refuses a number that is too large.
    return ReadLog(pods, pod.namespace, pod.name, container, previous, min(lines, MAX_LOG_BYTES))


def chosen_namespaces(lookup: Lookup, rule: Rule, only: Collection[str]) -> tuple[str, ...] | None:
    """The names and patterns that a list covers. None: its query's namespace says it all.

    A rule with no object finds its objects in lists, so those are what -n narrows.
    """
    if not (only and rule.watch.is_delivered) or lookup.name or lookup.namespace:
        return lookup.namespaces or None
    return tuple(name for name in only if is_among(name, lookup.namespaces or ("*",)))


def namespaces_to_list(chosen: Collection[str]) -> list[str]:
    """A pattern takes one list of all namespaces, whose name is empty."""
    return [""] if any("*" in each for each in chosen) else sorted(set(chosen))


def narrowed(query: GetObject | ListObjects, ref: Ref) -> GetObject | ListObjects:
    """The same list for one object alone. Unlike a `get`, it needs no other permission."""
    if not isinstance(query, ListObjects):
        return query
    fields = ",".join(filter(None, [query.fields, f"metadata.name={escape_field_value(ref.name)}"]))
    return ListObjects(query.resource, ref.namespace, query.labels, fields, query.source)


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise PlanError("the name is empty, or is not text")
    if not is_path_segment(name) or not name.isprintable():
        raise PlanError("the name is not one that an object can have")
    return name


def names_a_namespace(rule: Rule, resource: Resource) -> bool:
    """Whether `allowNamespaces` bounds the name. Or a request could have any Namespace deleted."""
    return rule.watch.is_delivered and is_namespace(resource)


def own_namespace(rule: Rule, watched: Located) -> str:
    """Empty if there is none. A delivery's is the engine's own, which no rule gets by default."""
    return "" if rule.watch.is_delivered else watched.effective_namespace


def checked_namespace(namespace: Any, rule: Rule, watched: Located, *, literal: bool) -> str:
    if not isinstance(namespace, str) or not is_dns_label(namespace):
        raise PlanError("the namespace is empty, or is not one that can exist")
    if literal or not watched.resource.namespaced or namespace == own_namespace(rule, watched):
        return namespace
    if "*" not in rule.allow_namespaces and namespace not in rule.allow_namespaces:
        neither = "not" if rule.watch.is_delivered else "neither the object's own nor"
        raise PlanError(f"a template gave a namespace that is {neither} in allowNamespaces")
    return namespace


def _namespace(lookup: Lookup, rule: Rule, watched: Located, evaluate: _Evaluate) -> str:
    if lookup.namespace is None:
        return "" if lookup.namespaces else own_namespace(rule, watched)
    if lookup.namespace.source == "*":
        return ""
    namespace = lookup.namespace.render(evaluate)
    # A request that names no namespace must not reach them all.
    if namespace is None and not rule.watch.is_delivered:
        return watched.effective_namespace
    return checked_namespace(namespace, rule, watched, literal=lookup.namespace.is_literal)


def _labels(template: Template, evaluate: _Evaluate) -> str:
    source = template.source
    try:
        if isinstance(source, str) and not is_placeholder(source):
            selector = LabelSelector.parse(template.render(evaluate, escape=_label_word) or "")
        else:
            labels = template.render(evaluate)
            if not isinstance(labels, dict):
                raise PlanError("labels that come from one placeholder must be a map")
            selector = LabelSelector.from_map(labels)
    except LanguageError:
        # Its text would quote the value.
        raise PlanError("the labels are empty, or are not valid label keys and values") from None
    if not selector.requirements:
        raise PlanError("the label selector is empty, and would select everything")
    return str(selector)


def _label_word(text: str) -> str:
    if not text or not (is_label_value(text) or is_label_key(text)):
        raise PlanError("a placeholder in a label selector must give one label key or value")
    return text


def _fields(template: Template, evaluate: _Evaluate) -> str:
    try:
        selector = FieldSelector.parse(template.render(evaluate, escape=_field_value) or "")
    except LanguageError:
        raise PlanError("the field selector is empty or not valid") from None
    if not selector.requirements:
        raise PlanError("the field selector is empty, and would select everything")
    return str(selector)


def _field_value(text: str) -> str:
    if not text:
        raise PlanError("a placeholder in a field selector gave empty text")
    return escape_field_value(text)
