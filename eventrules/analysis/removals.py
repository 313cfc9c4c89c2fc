"""Removals that reach further than their author is likely to have meant.

One that nothing narrows is an error. One that only a namespace narrows gets a warning.
"""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved, resolve_offline
from eventrules.analysis.origins import WATCHED, unselected_origins
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.uses import lookup_path
from eventrules.kube.objects import NAME_LABEL, Resource, has_namespace, is_namespace
from eventrules.language.rules.context_reader import parse_labels
from eventrules.language.rules.rule import Event, Lookup, Rule, Trigger, Watch
from eventrules.language.selectors import FieldSelector, LabelSelector, Operator
from eventrules.language.trees import Fault, KeyPath, show_path
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.removals import (
    optional_expressions,
    selector_values_behind,
    selectors_behind,
)

_IF_MEANT = 'if you mean all of them, say so with when: "`true`"'
_SELECT_NOTHING = (
    "allowNamespaces",
    "description",
    "excludeNamespaces",
    "limit",
    "resync",
    "retry",
)
_NAME_FIELDS = ("metadata.name", "metadata.namespace")


def errors(rule: Rule) -> list[Fault]:
    found = [
        Fault(
            ("triggers", index, "forEach"),
            f"this `{trigger.kind}` would remove the watched object, not the items of `forEach`",
            "add `target: item`; if you mean the watched object, add `target: object`",
        )
        for index, trigger in _removals(rule)
        if trigger.for_each and not trigger.target
    ]
    if found or not _removals(rule):
        return found
    if widened := list(_left_out(rule)):
        return widened
    resolved = resolve_offline([rule])
    return [fault for each in rule.per_resource() for fault in _unbounded(each, resolved)]


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    yield from _unbounded(rule, resolved)  # A CRD may show a scope that loading had to guess.
    watched = resources_by_name(rule, resolved)[WATCHED]
    has_only_namespaces = _chooses_namespaces(rule.watch) and not _has_filter(rule)
    for index, trigger in _removals(rule):
        takes_all = has_only_namespaces and _takes_watched(rule, trigger)
        if takes_all and not is_namespace(watched):
            yield _all_watched(rule, index, watched)
        for path in () if trigger.when else _optional_selectors(rule, trigger):
            cause = f"if this is left out it selects more, so the `{trigger.kind}` then fails"
            fix = "write {{ }} for {{? }}, and filter out what lacks the value"
            yield Fault(path, cause, fix)


def _left_out(rule: Rule) -> Iterator[Fault]:
    """An empty list of namespaces looks like none, and without its key it would be all."""
    kind = _removals(rule)[0][1].kind
    for path in rule.left_out:
        keys = [step for step in path if isinstance(step, str)]
        is_in_action = keys[0] == "triggers" and len(keys) > 2
        if not is_in_action and keys[-1] not in _SELECT_NOTHING:
            cause = f"this empty value leaves out {show_path(path)}, so `{kind}` could remove more"
            every = ', or "*" for all' if keys[-1] == "namespaces" else ""
            yield Fault(path, cause, f"give it a value{every}")


def _optional_selectors(rule: Rule, trigger: Trigger) -> Iterator[KeyPath]:
    for name, key, template in selectors_behind(rule, trigger):
        if isinstance(lookup := rule.context[name], Lookup) and optional_expressions(template):
            yield (*lookup_path(name, lookup), key)
    values = selector_values_behind(rule, trigger)
    for name in dict.fromkeys(name for name, part in values if optional_expressions(part)):
        yield ("context", name, "value")


def _removals(rule: Rule) -> list[tuple[int, Trigger]]:
    return [(at, each) for at, each in enumerate(rule.triggers) if KINDS[each.kind].removes]


def _unbounded(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    resources = resources_by_name(rule, resolved)
    watched = resources[WATCHED]
    is_narrowed = _chooses_namespaces(rule.watch) or _has_filter(rule)
    has_own_namespace = has_namespace(watched) and not rule.watch.is_delivered
    if rule.watch.is_delivered:  # Its placeholders can name only the namespaces that it allows.
        is_narrowed |= "*" not in rule.allow_namespaces
    for index, trigger in _removals(rule):
        if not is_narrowed and _takes_watched(rule, trigger):
            yield _all_watched(rule, index, watched)
        for name in unselected_origins(rule, trigger):
            if not isinstance(lookup := rule.context.get(name), Lookup):
                continue
            resource, place = resources[name], lookup.namespace
            is_everywhere = place.source == "*" if place else not has_own_namespace
            is_everywhere |= bool(lookup.namespaces)  # Only one namespace counts as a selector.
            # Whether it is the watched objects, one by one, that say where it looks.
            is_per_object = not (is_narrowed or trigger.when or (place and place.is_literal))
            if lookup.name:
                if is_per_object and resource == watched and _has_own_name(lookup):
                    yield _all_watched(rule, index, watched)
            elif not _has_selector(lookup) and (
                is_everywhere or is_per_object or not resource.namespaced
            ):
                cause = (
                    f"`{name}` has no selector, so this can remove all {resource} in the cluster"
                )
                fix = "give it `labels`, `fields` or one `namespace`, or test `item` in `when`"
                yield Fault(("triggers", index, trigger.kind), cause, f"{fix}; {_IF_MEANT}")


def _all_watched(rule: Rule, index: int, watched: Resource) -> Fault:
    lack = "no filter but the time" if rule.filter.has_windows else "no filter"
    cause = f"with {lack}, this removes all {watched} in {_reach(rule.watch)}"
    fix = (
        "filter the objects too" if rule.filter.has_windows else "add a `filter` that selects some"
    )
    return Fault(("triggers", index, rule.triggers[index].kind), cause, f"{fix}; {_IF_MEANT}")


def _reach(watch: Watch) -> str:
    where = ", ".join(watch.namespaces) or "the cluster"
    if watch.namespace_selector:
        where += f" whose namespace has {watch.namespace_selector}"
    if watch.exclude_namespaces:
        where += f", except in {', '.join(watch.exclude_namespaces)}"
    return where


def _takes_watched(rule: Rule, trigger: Trigger) -> bool:
    return rule.watch.events != {Event.DELETE} and WATCHED in unselected_origins(rule, trigger)


def _has_own_name(lookup: Lookup) -> bool:
    return lookup.name is not None and lookup.name.source.strip("{?} ") == "object.metadata.name"


def _chooses_namespaces(watch: Watch) -> bool:
    is_listed = bool(watch.namespaces) and all(each.strip("*") for each in watch.namespaces)
    return is_listed or _selects_by_label(watch.namespace_selector)


def _has_filter(rule: Rule) -> bool:
    chosen = rule.filter
    has_age = chosen.older_than and (chosen.older_than.age or chosen.older_than.since)
    selects = _selects_by_label(chosen.labels) or _selects_by_field(chosen.fields)
    others = (chosen.when, has_age, chosen.created_after, rule.checks, rule.skip_first)
    return any((chosen.prefixes, selects, *others))


def _has_selector(lookup: Lookup) -> bool:
    labels, fields = lookup.labels, lookup.fields
    if any(each and not each.is_literal for each in (labels, fields)):
        return True  # A lookup whose selector comes out empty fails.
    by_label = labels and _selects_by_label(parse_labels(labels.source))
    return bool(by_label or (fields and _selects_by_field(FieldSelector.parse(fields.source))))


def _selects_by_label(selector: LabelSelector | None) -> bool:
    """Like `excludeNamespaces`, leaving out a few by name selects nothing."""
    needs = selector.requirements if selector else ()
    return any((need.key, need.operator) != (NAME_LABEL, Operator.NOT_IN) for need in needs)


def _selects_by_field(selector: FieldSelector | None) -> bool:
    needs = selector.requirements if selector else ()
    return any(need.equal or need.path not in _NAME_FIELDS for need in needs)
