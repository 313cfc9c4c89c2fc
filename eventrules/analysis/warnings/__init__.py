"""Finds where a rule is legal but cannot work. When in doubt, it says nothing."""

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.warnings import (
    bodies,
    filters,
    lists,
    names,
    order,
    paths,
    removals,
    resources,
    targets,
)
from eventrules.analysis.warnings.wording import warning
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Rule

_REVIEWS = (
    resources.scope_faults,
    resources.usage_faults,
    resources.placement_faults,
    filters.faults,
    names.faults,
    paths.faults,
    targets.faults,
    removals.faults,
    bodies.faults,
    lists.faults,
    order.faults,
)


def warnings_for(rule: Rule, resolved: Resolved) -> list[Problem]:
    faults = (fault for review in _REVIEWS for fault in review(rule, resolved))
    return [warning(rule, fault) for fault in dict.fromkeys(faults)]
