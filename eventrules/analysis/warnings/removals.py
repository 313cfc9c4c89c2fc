"""Rules that would delete or evict every object that they can see."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.warnings.resources import resources_by_name
from eventrules.language.rules.rule import Event, Lookup, Rule, Trigger
from eventrules.language.trees import Fault
from eventrules.planning.objects import is_namespace
from eventrules.planning.resources import Resource
from eventrules.planning.triggers import KINDS

_IF_MEANT = 'if you mean all of them, say so with when: "`true`"'


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    resources = resources_by_name(rule, resolved)
    for index, trigger in enumerate(rule.triggers):
        if not KINDS[trigger.kind].removes or trigger.when:
            continue
        path = ("triggers", index, trigger.kind)
        if _takes_all_watched(rule, trigger, resources[WATCHED]):
            where = ", ".join(rule.watch.namespaces) or "the cluster"
            cause = f"with no filter, this removes all {resources[WATCHED]} in {where}"
            yield Fault(path, cause, f"add a `filter`; {_IF_MEANT}")
        elif _takes_all_listed(rule, trigger, resources):
            name = str(trigger.for_each)
            cause = (
                f"`{name}` has no selector, so this removes all {resources[name]} in the cluster"
            )
            yield Fault(path, cause, f"give the lookup `labels` or `fields`; {_IF_MEANT}")


def _takes_all_watched(rule: Rule, trigger: Trigger, watched: Resource) -> bool:
    if str(trigger.target or WATCHED) != WATCHED or trigger.for_each:
        return False
    if rule.watch.events == {Event.DELETE} or (is_namespace(watched) and rule.watch.namespaces):
        return False
    chosen = rule.filter
    selectors = (each.requirements for each in (chosen.labels, chosen.fields) if each)
    has_prefix = bool(chosen.prefixes) and all(chosen.prefixes)
    has_age = chosen.older_than and (chosen.older_than.age or chosen.older_than.since)
    others = (chosen.when, has_age, chosen.created_after, rule.checks, rule.skip_first)
    return not any((has_prefix, *selectors, *others))


def _takes_all_listed(rule: Rule, trigger: Trigger, resources: dict[str, Resource]) -> bool:
    name = str(trigger.for_each)
    lookup = rule.context.get(name)
    if str(trigger.target) != "item" or not isinstance(lookup, Lookup):
        return False
    if lookup.name or lookup.labels or lookup.fields:
        return False
    if not resources[name].namespaced:
        return True
    if lookup.namespace:
        return bool(lookup.namespace.source == "*")
    return not (resources[WATCHED].namespaced or is_namespace(resources[WATCHED]))
