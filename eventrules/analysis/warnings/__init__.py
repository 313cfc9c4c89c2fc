"""Finds where a rule is legal but cannot work. When in doubt, it says nothing."""

from eventrules.analysis import deliveries, removals, resources, signers
from eventrules.analysis.guesses import Resolved
from eventrules.analysis.resource_lists import in_each, in_every
from eventrules.analysis.warnings import (
    bodies,
    deployers,
    filters,
    lists,
    names,
    owned,
    paths,
    reapplied,
    requests,
    targets,
    times,
)
from eventrules.analysis.wording import warning
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Rule

_REVIEWS = (
    resources.scope_faults,
    resources.repeated_resources,
    in_each(resources.usage_faults),
    in_each(resources.placement_faults),
    deliveries.namespace_faults,
    filters.namespace_faults,
    in_each(filters.faults),
    times.faults,
    names.faults,
    requests.faults,
    signers.faults,
    in_every(paths.faults),
    in_each(targets.faults),
    in_each(removals.faults),
    in_each(bodies.faults),
    in_each(lists.faults),
    in_each(deployers.faults),
    in_each(reapplied.faults),
    in_each(owned.faults),
)


def warnings_for(rule: Rule, resolved: Resolved) -> list[Problem]:
    faults = (fault for review in _REVIEWS for fault in review(rule, resolved))
    return list(dict.fromkeys(warning(rule, fault) for fault in faults))
