"""The watches that answer a rule's questions about other objects.

The engine keeps these going, and `rbac` grants them.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from eventrules.analysis.places import ALL, ANY, is_text, literal, lookup_places, manifest_places
from eventrules.analysis.uses import Reference, lookup_path, manifest_kind, used_lookups
from eventrules.kube.objects import Resource
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.placeholders import split_placeholders
from eventrules.language.expressions.templates import Template
from eventrules.language.selectors import FieldRequirement, FieldSelector, LabelSelector
from eventrules.language.trees import KeyPath
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import (
    NAMESPACE_SOURCE,
    NAMESPACES,
    Coverage,
    FindResource,
    apply_source,
)

_UNKNOWN = "0unknown0"  # Stands for a placeholder, and is valid anywhere in a selector.


class LookupSource(NamedTuple):
    """The literal parts of a watched lookup, of a watched `apply`, or of `namespaceSelector`."""

    name: str  # The `source` of its queries.
    path: KeyPath
    reference: Reference
    places: frozenset[str]
    object_name: str = ANY
    labels: LabelSelector = LabelSelector()
    fields: FieldSelector = FieldSelector()

    def coverages(self, resource: Resource) -> list[Coverage]:
        named = FieldRequirement("metadata.name", True, self.object_name)
        fields = FieldSelector((named,)) if self.object_name else self.fields
        places = self.places if resource.namespaced and ANY not in self.places else ALL
        return [Coverage(resource, place, self.labels, fields) for place in sorted(places)]


def sources_of(matcher: Matcher) -> Iterator[LookupSource]:
    rule = matcher.rule
    if matcher.reads_namespace:
        yield LookupSource(NAMESPACE_SOURCE, ("watch", "namespaceSelector"), NAMESPACES, ALL)
    for name, lookup in used_lookups(rule).items():
        if lookup.watch:
            yield LookupSource(
                name,
                lookup_path(name, lookup),
                FindResource(lookup.resource),
                lookup_places(matcher, lookup),
                literal(lookup.name),
                _literal_labels(lookup.labels),
                _literal_fields(lookup.fields),
            )
    for index, trigger in enumerate(rule.triggers):
        if trigger.options.get("watch"):
            yield LookupSource(
                apply_source(index),
                ("triggers", index, trigger.kind),
                manifest_kind(trigger),
                manifest_places(matcher, trigger),
                literal(trigger.body.part("metadata", "name")),
                _literal_labels(trigger.body.part("metadata", "labels")),
            )


def _literal_labels(template: Template | None) -> LabelSelector:
    source: Any = template.source if template else {}
    with suppress(LanguageError):  # The write or the lookup reports it.
        if isinstance(source, Mapping):
            known = {key: text for key, text in source.items() if is_text(key) and is_text(text)}
            return LabelSelector.from_map(known)
        needs = LabelSelector.parse(_filled(source)).requirements
        return LabelSelector(tuple(need for need in needs if _UNKNOWN not in str(need)))
    return LabelSelector()


def _literal_fields(template: Template | None) -> FieldSelector:
    with suppress(LanguageError):
        needs = FieldSelector.parse(_filled(template.source if template else "")).requirements
        return FieldSelector(tuple(need for need in needs if _UNKNOWN not in need.value))
    return FieldSelector()


def _filled(selector: Any) -> str:
    pieces = split_placeholders(selector) if isinstance(selector, str) else ()
    return "".join(piece if isinstance(piece, str) else _UNKNOWN for piece in pieces)
