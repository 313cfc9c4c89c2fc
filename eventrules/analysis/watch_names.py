"""Which watches ask the server for one name, so that a Role can grant just that name.

Watches are shared, and the server filters only by what all the sharers have in common.
"""

from collections.abc import Iterable, Sequence

from eventrules.analysis.places import ANY
from eventrules.language.selectors import FieldSelector
from eventrules.planning.coverage import Coverage
from eventrules.planning.resources import Resource


def only_name(fields: FieldSelector | None) -> str:
    needs = fields.requirements if fields else ()
    return next((each.value for each in needs if each.path == "metadata.name" and each.equal), ANY)


def common_name(sharers: Iterable[Coverage]) -> str:
    names = {only_name(each.fields) for each in sharers}
    return names.pop() if len(names) == 1 else ANY


def on_resource(resource: Resource, coverages: Sequence[Coverage]) -> list[Coverage]:
    """Two guesses may be one resource, as `widgets.example.com` and the kind Widget are."""
    return [
        each
        for each in coverages
        if each.resource == resource or (resource.is_guess and str(each.resource) == str(resource))
    ]


def sharers_of(coverage: Coverage, coverages: Sequence[Coverage]) -> list[Coverage]:
    """Those in its namespace, or all of them if they can ride on a cluster-wide watch."""
    alike = on_resource(coverage.resource, coverages)
    if any(each.namespace == ANY for each in alike):
        return alike
    return [each for each in alike if each.namespace == coverage.namespace]
