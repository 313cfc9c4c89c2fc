"""Applies a review of one resource to a rule that lists several.

Such a rule has parts that are meant for only some of them, as in `object.spec.template ||
object.spec.jobTemplate`, or a trigger with `when: object.kind == 'CronJob'`. Those are at fault
only if they fit none.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault

Review = Callable[[Rule, Resolved], Iterable[Fault]]


def in_each(review: Review) -> Review:
    """What is wrong for any of the resources, unless the rule may pass over it there."""

    def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
        found = [list(review(each, resolved)) for each in rule.per_resource()]
        for index, own in enumerate(found):
            for fault in own:
                if fault.path == ("watch", "resource"):
                    yield fault._replace(path=(*fault.path, index))
                elif not _may_be_skipped(rule, fault) or _fits_none(fault, found):
                    yield fault

    return faults


def in_every(review: Review) -> Review:
    """What is wrong for all of the resources, once."""

    def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
        found = [list(review(each, resolved)) for each in rule.per_resource()]
        for index, own in enumerate(found):
            told = {fault.path for earlier in found[:index] for fault in earlier}
            yield from (each for each in own if each.path not in told and _fits_none(each, found))

    return faults


def _fits_none(fault: Fault, found: list[list[Fault]]) -> bool:
    """Whether each resource has a fault in that place, or on the way to it."""
    return all(any(fault.path[: len(each.path)] == each.path for each in own) for own in found)


def _may_be_skipped(rule: Rule, fault: Fault) -> bool:
    if fault.path[:1] != ("triggers",) or rule.watch.at_creation:
        return False
    trigger = rule.triggers[int(fault.path[1])]
    is_optional = re.search(r"\{\{\s*\?", str(trigger.body.source))
    return bool(trigger.when or trigger.for_each or trigger.target or is_optional)
