"""What planning needs to know about a cluster, and how it asks.

Planning does no I/O. When it lacks an answer it raises `Missing`; the caller finds the answer,
adds it to the `Facts` and plans again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from eventrules.kube.objects import Located, Ref, Resource, is_path_segment
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.placeholders import is_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Lookup, Rule
from eventrules.language.selectors import (
    FieldSelector,
    LabelSelector,
    escape_field_value,
    is_dns_label,
    is_label_key,
    is_label_value,
)
from eventrules.planning.actions import PlanError


@dataclass(frozen=True, slots=True)
class FindResource:
    """Answered by a `Resource`."""

    name: str


@dataclass(frozen=True, slots=True)
class FindKind:
    """Answered by a `Resource`."""

    api_version: str
    kind: str


@dataclass(frozen=True, slots=True)
class FindSchema:
    """Answered by a custom resource's OpenAPI schema, or None if there is none to be had."""

    resource: Resource
    needed: bool = False  # On a cluster, None is then a failure.


@dataclass(frozen=True, slots=True)
class FindSubresources:
    """Answered by the names of those that it has now."""

    resource: Resource


@dataclass(frozen=True, slots=True)
class GetObject:
    """Answered by the object, or None."""

    resource: Resource
    namespace: str
    name: str
    optional: bool = False  # Only improves a preview, so a refusal is answered by None too.
    source: str = ""  # Names the watch that answers it, among those of the rule.


@dataclass(frozen=True, slots=True)
class ListObjects:
    """Answered by a list, sorted by namespace and name. An empty namespace means all."""

    resource: Resource
    namespace: str
    labels: str = ""
    fields: str = ""
    source: str = ""


Query = FindResource | FindKind | FindSchema | FindSubresources | GetObject | ListObjects

NAMESPACES = FindResource("namespaces")
# A context entry's source is its name. These cannot be such names.
NAMESPACE_SOURCE = "watch.namespaceSelector"


def apply_source(trigger: int) -> str:
    return f"triggers.{trigger}"


class Missing(Exception):
    def __init__(self, query: Query) -> None:
        self.query = query
        self.sensitive = False  # The query may have been built from Secret data.


class Facts:
    """The answers so far. With a `source`, such as saved manifests, nothing is ever missing."""

    def __init__(self, source: Callable[[Query], Any] | None = None) -> None:
        self._answers: dict[Query, Any] = {}
        self._source = source

    def add(self, query: Query, answer: Any) -> None:
        self._answers[query] = answer

    def replace(self, newer: Located) -> bool:
        """Puts in a newer version of an object. Fails if a list may hold it, or has lost it."""
        resource = newer.resource
        if any(
            isinstance(each, ListObjects) and each.resource == resource for each in self._answers
        ):
            return False
        plain = GetObject(resource, newer.ref.namespace, newer.ref.name)
        asked = (each for each in self._answers if isinstance(each, GetObject))
        for query in [plain, *(each for each in asked if replace(each, source="") == plain)]:
            self._answers[query] = newer.object
        return True

    @property
    def longest_list(self) -> int:
        return max((len(each) for each in self._answers.values() if type(each) is list), default=0)

    def ask(self, query: Query) -> Any:
        if query not in self._answers:
            if self._source is None:
                raise Missing(query)
            self._answers[query] = self._source(query)
        return self._answers[query]


# Any other field is answered with a 400 by some server, so we filter on it ourselves.
_SELECTABLE = {
    "pods": {"spec.nodeName", "spec.schedulerName", "spec.serviceAccountName", "status.phase"},
    "secrets": {"type"},
    "events": {"reason", "type", "involvedObject.kind"},
}


@dataclass(frozen=True, slots=True)
class Coverage:
    """A watch that shows more will do too."""

    resource: Resource
    namespace: str = ""  # Empty: all.
    labels: LabelSelector = LabelSelector()  # noqa: RUF009
    fields: FieldSelector = FieldSelector()  # noqa: RUF009


def selectable(resource: Resource, fields: FieldSelector) -> FieldSelector:
    """The requirements that every API server can apply."""
    paths = {"metadata.name", *_SELECTABLE.get(str(resource), ())}
    return FieldSelector(tuple(need for need in fields.requirements if need.path in paths))


Evaluate = Callable[[Expression], Any]


def query_for(
    lookup: Lookup, resource: Resource, rule: Rule, watched: Located, evaluate: Evaluate
) -> GetObject | ListObjects:
    namespace = _namespace(lookup, rule, watched, evaluate) if resource.namespaced else ""
    if lookup.name is None:
        labels = _labels(lookup.labels, evaluate) if lookup.labels else ""
        fields = _fields(lookup.fields, evaluate) if lookup.fields else ""
        return ListObjects(resource, namespace, labels, fields)
    if resource.namespaced and not namespace:
        raise PlanError(f"to get one of the {resource}, give its namespace")
    return GetObject(resource, namespace, checked_name(lookup.name.render(evaluate)))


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


def checked_namespace(namespace: Any, rule: Rule, watched: Located, *, literal: bool) -> str:
    if not isinstance(namespace, str) or not is_dns_label(namespace):
        raise PlanError("the namespace is empty, or is not one that can exist")
    if literal or not watched.resource.namespaced or namespace == watched.effective_namespace:
        return namespace
    if "*" not in rule.allow_namespaces and namespace not in rule.allow_namespaces:
        raise PlanError(
            "a template gave a namespace that is neither the object's own nor in allowNamespaces"
        )
    return namespace


def _namespace(lookup: Lookup, rule: Rule, watched: Located, evaluate: Evaluate) -> str:
    if lookup.namespace is None:
        return watched.effective_namespace
    if lookup.namespace.source == "*":
        return ""
    namespace = lookup.namespace.render(evaluate)
    if namespace is None:
        return watched.effective_namespace
    return checked_namespace(namespace, rule, watched, literal=lookup.namespace.is_literal)


def _labels(template: Template, evaluate: Evaluate) -> str:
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


def _fields(template: Template, evaluate: Evaluate) -> str:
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
