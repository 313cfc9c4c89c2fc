"""Which watches ask the server for one name, so that a Role can grant just that name.

Watches are shared, and the server filters only by what all the sharers have in common.
"""

from collections import defaultdict
from collections.abc import Iterable

from eventrules.analysis.places import ANY
from eventrules.kube.objects import Resource
from eventrules.language.selectors import FieldSelector
from eventrules.planning.queries import Coverage


def only_name(fields: FieldSelector | None) -> str:
    needs = fields.requirements if fields else ()
    return next((each.value for each in needs if each.path == "metadata.name" and each.equal), ANY)


def common_name(names: Iterable[str]) -> str:
    distinct = set(names)
    return distinct.pop() if len(distinct) == 1 else ANY


class WatchNames:
    """The names that some watches ask for, by resource and namespace."""

    def __init__(self, coverages: Iterable[Coverage]) -> None:
        self._alike: dict[str, set[Resource]] = defaultdict(set)
        self._anywhere: dict[Resource, str] = {}
        self._by_place: dict[tuple[Resource, str], str] = {}
        for each in coverages:
            resource, name = each.resource, only_name(each.fields)
            place = (resource, each.namespace)
            self._alike[str(resource)].add(resource)
            self._anywhere[resource] = common_name([name, self._anywhere.get(resource, name)])
            self._by_place[place] = common_name([name, self._by_place.get(place, name)])

    def on_resource(self, resource: Resource) -> list[str]:
        return [self._anywhere[each] for each in self._same_as(resource)]

    def of_sharers(self, coverage: Coverage) -> list[str]:
        """Those in its namespace, or all of them if they can ride on a cluster-wide watch."""
        same = self._same_as(coverage.resource)
        if any((each, ANY) in self._by_place for each in same):
            return self.on_resource(coverage.resource)
        places = ((each, coverage.namespace) for each in same)
        return [self._by_place[place] for place in places if place in self._by_place]

    def _same_as(self, resource: Resource) -> set[Resource]:
        """Two guesses may be one resource, as `widgets.example.com` and the kind Widget are."""
        alike = self._alike[str(resource)]
        return alike if resource.is_guess else alike & {resource}
