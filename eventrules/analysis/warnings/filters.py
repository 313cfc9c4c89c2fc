"""Filters and choices of namespaces that no object can pass, or that every object passes."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.resources import watched_resource
from eventrules.kube.objects import Resource
from eventrules.language.rules.rule import Filter, Rule, is_among
from eventrules.language.selectors import LabelSelector, Operator
from eventrules.language.trees import Fault, KeyPath

_DELETED_AT = "object.metadata.deletionTimestamp"


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    chosen, watched = rule.filter, watched_resource(rule, resolved)
    if watched and watched.group in ("", "apps", "batch") and watched.kind != "Event":
        for index, prefix in enumerate(chosen.prefixes):
            if not all(c.isascii() and (c.islower() or c.isdigit() or c in "-.") for c in prefix):
                cause = f"no name of {watched} can start with `{prefix}`"
                fix = "a prefix is plain text: use lower-case letters, digits, - and ."
                yield Fault(("filter", "prefix", index), cause, fix)
    if not rule.watch.has_changes and not chosen.terminating:
        since = chosen.older_than.since if chosen.older_than else None
        if any(
            str(each) in (_DELETED_AT, f"{_DELETED_AT} != `null`") for each in (*chosen.when, since)
        ):
            cause = "the filter wants objects that are being deleted, but those are passed over"
            yield Fault(("filter",), cause, "add `terminating: true` to the filter")
    if watched and not watched.namespaced:
        yield from _reads_of_the_namespace(chosen, watched)
    yield from _contradictions(chosen.labels, ("filter", "labels"))
    yield from _contradictions(rule.watch.namespace_selector, ("watch", "namespaceSelector"))


def namespace_faults(rule: Rule, _: Resolved) -> Iterator[Fault]:
    watch = rule.watch
    # An exclusion that matches a pattern's own text matches all that the pattern does.
    if all(is_among(each, watch.exclude_namespaces) for each in watch.namespaces or ["*"]):
        cause = "this leaves the rule no namespace, since it wins over the keys that choose them"
        yield Fault(("watch", "excludeNamespaces"), cause, "exclude less, or remove it")


def _contradictions(labels: LabelSelector | None, path: KeyPath) -> Iterator[Fault]:
    allowed: dict[str, set[str]] = {}
    for need in labels.requirements if labels else ():
        if need.operator is Operator.IN:
            allowed[need.key] = allowed.get(need.key, set(need.values)) & set(need.values)
    for key, values in allowed.items():
        if not values:
            cause = f"the label {key} cannot have two values at once"
            yield Fault(path, cause, f"for either of them, write `{key} in (a,b)`")


def _reads_of_the_namespace(chosen: Filter, watched: Resource) -> Iterator[Fault]:
    cause = f"{watched} have no metadata.namespace, so this is the same for all of them"
    fix = "to choose them by name, use metadata.name"
    if chosen.fields and any(n.path == "metadata.namespace" for n in chosen.fields.requirements):
        yield Fault(("filter", "fields"), cause, fix)
    for index, expression in enumerate(chosen.when):
        if ("metadata", "namespace") in expression.keys_read("object"):
            yield Fault(("filter", "when", index), cause, fix)
