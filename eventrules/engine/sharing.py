"""Chooses the fewest watches that serve the rules, and what the server may filter for them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol, TypeVar

from eventrules.cluster.selection import Selection
from eventrules.language.selectors import FieldSelector, LabelSelector
from eventrules.planning.coverage import Coverage, selectable
from eventrules.planning.resources import Resource


class Watcher(Protocol):
    """A rule's controller, or a mirror."""

    @property
    def coverages(self) -> list[Coverage]: ...


W = TypeVar("W", bound=Watcher)


def share_watches(
    watchers: Iterable[W], refused_cluster_wide: Collection[Resource] = ()
) -> dict[Selection, tuple[W, ...]]:
    """Those that name their namespaces ride on a cluster-wide watch that shows all they need."""
    needs = [(watcher, coverage) for watcher in watchers for coverage in watcher.coverages]
    wide: dict[Resource, list[Coverage]] = defaultdict(list)
    for _, coverage in needs:
        if not coverage.namespace and coverage.resource not in refused_cluster_wide:
            wide[coverage.resource].append(coverage)
    groups: dict[tuple[Resource, str], dict[W, Coverage]] = defaultdict(dict)
    for watcher, coverage in needs:
        hosts = wide.get(coverage.resource) if coverage.namespace else None
        rides = hosts and _selectors([*hosts, coverage]) == _selectors(hosts)
        groups[coverage.resource, "" if rides else coverage.namespace][watcher] = coverage
    return {
        Selection(resource, namespace, *_selectors(list(group.values()))): tuple(group)
        for (resource, namespace), group in groups.items()
    }


def _selectors(coverages: Sequence[Coverage]) -> tuple[str, str]:
    """The label and field requirements that all of them have."""
    first = coverages[0]
    labels = (
        need
        for need in first.labels.requirements
        if all(need in each.labels.requirements for each in coverages)
    )
    fields = (
        need
        for need in selectable(first.resource, first.fields).requirements
        if all(need in each.fields.requirements for each in coverages)
    )
    return str(LabelSelector(tuple(labels))), str(FieldSelector(tuple(fields)))
