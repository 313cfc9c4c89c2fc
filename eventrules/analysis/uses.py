"""What a rule's text refers to, and where: expressions, context entries and resources."""

from collections.abc import Iterator

from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.placeholders import is_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Lookup, Rule, Trigger
from eventrules.language.trees import KeyPath
from eventrules.planning.queries import NAMESPACES, FindKind, FindResource
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach

Reference = FindResource | FindKind
_ByPath = Iterator[tuple[KeyPath, Expression]]


def expressions_in(rule: Rule) -> _ByPath:
    for path, part in _parts_of(rule):
        if isinstance(part, Expression):
            yield path, part
        else:
            yield from _in_template(part, path)


def _parts_of(rule: Rule) -> Iterator[tuple[KeyPath, Expression | Template | None]]:
    for index, when in enumerate(rule.filter.when):
        yield ("filter", "when", index), when
    if age := rule.filter.older_than:
        if isinstance(age.age, Template):
            yield ("filter", "olderThan", "age"), age.age
        if age.since:
            yield ("filter", "olderThan", "since"), age.since
    for windows in rule.filter.computed_windows:
        yield ("filter", windows.key), windows.entries
    if rule.limit and rule.limit.by:
        yield ("limit", "by"), rule.limit.by
    if rule.once_per:
        yield ("oncePer",), rule.once_per
    for name, entry in rule.context.items():
        if isinstance(entry, Lookup):
            for key, template in entry.templates.items():
                yield (*lookup_path(name, entry), key), template
        else:
            yield ("context", name, "value"), entry
    for index, check in enumerate(rule.checks):
        yield ("checks", index, "that"), check.that
        yield ("checks", index, "message"), check.message
    for index, trigger in enumerate(rule.triggers):
        for key, expression in (("forEach", trigger.for_each), ("target", trigger.target)):
            if expression:
                yield ("triggers", index, key), expression
        for number, when in enumerate(trigger.when):
            yield ("triggers", index, "when", number), when
        yield ("triggers", index, trigger.kind), trigger.body


def used_context(rule: Rule) -> set[str]:
    """The entries that can be evaluated. The others cause no lookup."""
    reading: list[Expression] = []
    for path, part in _parts_of(rule) if rule.context else ():
        if part and path[0] != "context":
            reading += [part] if isinstance(part, Expression) else part.expressions
    return set(rule.entries_used_by(reading))


def used_lookups(rule: Rule) -> dict[str, Lookup]:
    used = used_context(rule)
    return {
        n: entry for n, entry in rule.context.items() if n in used and isinstance(entry, Lookup)
    }


def references_in(rule: Rule) -> Iterator[tuple[KeyPath, Reference]]:
    for index, resource in enumerate(rule.watch.resources):
        yield ("watch", "resource", index), FindResource(resource)
    if rule.watch.namespace_selector:
        yield ("watch", "namespaceSelector"), NAMESPACES
    for name, lookup in used_lookups(rule).items():
        yield (*lookup_path(name, lookup), "resource"), FindResource(lookup.resource)
    for index, trigger in enumerate(rule.triggers):
        if KINDS[trigger.kind].reach is Reach.MANIFEST:
            yield ("triggers", index, trigger.kind, "kind"), manifest_kind(trigger)


def lone_expression(template: Template | Lookup | None, rule: Rule) -> Expression | None:
    """That of a template which is one placeholder, or that of the context value which it names."""
    if not isinstance(template, Template) or not isinstance(template.source, str):
        return None
    if not is_placeholder(template.source):
        return None
    expression = template.expressions[0]
    return lone_expression(rule.context.get(str(expression)), rule) or expression


def manifest_kind(trigger: Trigger) -> FindKind:
    return FindKind(trigger.body.source["apiVersion"], trigger.body.source["kind"])


def lookup_path(name: str, lookup: Lookup) -> KeyPath:
    return "context", name, "logs" if lookup.log else lookup.verb


def _in_template(template: Template | None, path: KeyPath) -> _ByPath:
    if template is None or template.is_literal:
        return
    source = template.source
    steps = range(len(source)) if isinstance(source, list) else source
    in_parts = set()
    for step in steps if isinstance(source, dict | list) else ():
        for place, expression in _in_template(template.part(step), (*path, step)):
            in_parts.add(expression)
            yield place, expression
    yield from ((path, each) for each in template.expressions if each not in in_parts)
