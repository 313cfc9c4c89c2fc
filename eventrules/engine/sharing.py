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
    """Those that name their namespaces ride on a cluster-wide watch, unless it is refused."""
    needs = [(watcher, coverage) for watcher in watchers for coverage in watcher.coverages]
    wide = {each.resource for _, each in needs if not each.namespace} - set(refused_cluster_wide)
    groups: dict[tuple[Resource, str], dict[W, Coverage]] = defaultdict(dict)
    for watcher, coverage in needs:
        namespace = "" if coverage.resource in wide else coverage.namespace
        groups[coverage.resource, namespace][watcher] = coverage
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
