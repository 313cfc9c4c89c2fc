"""Chooses the fewest watches that serve the rules, and what the server may filter for them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from eventrules.cluster.selection import Selection
from eventrules.engine.routing import R
from eventrules.language.selectors import FieldSelector, LabelSelector
from eventrules.planning.matching import Matcher
from eventrules.planning.resources import Resource

# Any other field is answered with a 400 by some server, so we filter on it ourselves.
_SELECTABLE = {
    "pods": {"spec.nodeName", "spec.schedulerName", "spec.serviceAccountName", "status.phase"},
    "secrets": {"type"},
    "events": {"reason", "type", "involvedObject.kind"},
}


def share_watches(
    rules: Iterable[R], refused_cluster_wide: Collection[Resource] = ()
) -> dict[Selection, tuple[R, ...]]:
    """Rules that name their namespaces ride on a cluster-wide watch, unless it is refused."""
    rules = list(rules)
    wide = {each.matcher.resource for each in rules if watched_namespaces(each.matcher) == [""]}
    groups: dict[tuple[Resource, str], list[R]] = defaultdict(list)
    for rule in rules:
        resource, namespaces = rule.matcher.resource, watched_namespaces(rule.matcher)
        rides = namespaces and resource in wide and resource not in refused_cluster_wide
        for namespace in [""] if rides else namespaces:
            groups[resource, namespace].append(rule)
    return {
        Selection(resource, namespace, *_selectors([each.matcher for each in group])): tuple(group)
        for (resource, namespace), group in groups.items()
    }


def watched_namespaces(matcher: Matcher) -> list[str]:
    """An empty name stands for all."""
    if matcher.namespaces is None:
        return [""]
    return (
        sorted(matcher.namespaces)
        if matcher.resource.namespaced
        else [""][: len(matcher.namespaces)]
    )


def _selectors(matchers: Sequence[Matcher]) -> tuple[str, str]:
    """The label and field requirements that all the rules have."""
    if not all(matcher.server_may_filter for matcher in matchers):
        return "", ""
    filters = [matcher.rule.filter for matcher in matchers]
    labels = [each.labels.requirements if each.labels else () for each in filters]
    fields = [each.fields.requirements if each.fields else () for each in filters]
    selectable = {"metadata.name", *_SELECTABLE.get(str(matchers[0].resource), ())}
    shared_labels = (need for need in labels[0] if all(need in other for other in labels))
    shared_fields = (
        need
        for need in fields[0]
        if need.path in selectable and all(need in other for other in fields)
    )
    return str(LabelSelector(tuple(shared_labels))), str(FieldSelector(tuple(shared_fields)))
