"""Rules that would delete or evict every object that they can see."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.warnings.resources import resources_by_name
from eventrules.language.rules.rule import Event, Lookup, Rule, Trigger, Watch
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
            lack = "no filter but the time" if rule.filter.hours else "no filter"
            cause = f"with {lack}, this removes all {resources[WATCHED]} in {_reach(rule.watch)}"
            fix = "filter the objects too" if rule.filter.hours else "add a `filter`"
            yield Fault(path, cause, f"{fix}; {_IF_MEANT}")
        elif _takes_all_listed(rule, trigger, resources):
            name = str(trigger.for_each)
            cause = (
                f"`{name}` has no selector, so this removes all {resources[name]} in the cluster"
            )
            yield Fault(path, cause, f"give the lookup `labels` or `fields`; {_IF_MEANT}")


def _reach(watch: Watch) -> str:
    where = ", ".join(watch.namespaces) or "the cluster"
    if watch.namespace_selector:
        where += f" whose namespace has {watch.namespace_selector}"
    if watch.exclude_namespaces:
        where += f", except in {', '.join(watch.exclude_namespaces)}"
    return where


def _takes_all_watched(rule: Rule, trigger: Trigger, watched: Resource) -> bool:
    if str(trigger.target or WATCHED) != WATCHED or trigger.for_each:
        return False
    watch = rule.watch
    picks_namespaces = watch.namespace_selector or (
        watch.namespaces and "*" not in watch.namespaces
    )
    if watch.events == {Event.DELETE} or (is_namespace(watched) and picks_namespaces):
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
