"""What a webhook's rule takes from a request, and cannot have meant.

`auth: none` gets no warning. It is no default, so whoever wrote it out has chosen it.
"""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.uses import expressions_in, lone_expression
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Lookup, Rule, Trigger
from eventrules.language.rules.scopes import REQUEST
from eventrules.language.trees import Fault, FieldPath, path_text
from eventrules.planning.triggers import KINDS


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    if not rule.watch.webhook:
        return
    for path, expression in expressions_in(rule):
        yield from (Fault(path, *each) for each in _compared_with_no_text(expression.tree))
    for index, trigger in enumerate(rule.triggers):
        if KINDS[trigger.kind].removes and _takes_any_name(rule, trigger):
            name = trigger.target_source
            resource = resources_by_name(rule, resolved)[name]
            cause = f"a request can name any of the {resource}, and have it removed"
            fix = (
                f"test a field of `{name}` in `when` or `checks`, or start its name with a prefix;"
                ' if you mean any of them, say so with when: "`true`"'
            )
            yield Fault(("triggers", index, trigger.kind), cause, fix)


def _compared_with_no_text(tree: SyntaxNode) -> Iterator[tuple[str, str]]:
    for node in (each for each in tree.walk() if each.kind == "compare"):
        for side, other in (node.children, node.children[::-1]):
            keys = _keys_of(side)
            is_text = len(keys) == 2 and keys[0] in ("headers", "query")
            if is_text and other.kind == "literal" and isinstance(other.value, bool | int | float):
                cause = f"{path_text((REQUEST, *keys))} is text, but is compared with another type"
                yield cause, "write the value in single quotes, like 'true', or use `to_number`"


def _takes_any_name(rule: Rule, trigger: Trigger) -> bool:
    """Whether the request gives the target's whole name, and no condition looks at either."""
    name = trigger.target_source
    lookup = rule.context.get(name)
    source = lone_expression(lookup.name, rule) if isinstance(lookup, Lookup) else None
    keys = _keys_of(source.tree) if source else ()
    if not keys or any(not when.names for when in trigger.when):
        return False
    written = (*rule.filter.when, *(each.that for each in rule.checks), *trigger.when)
    conditions = [each for each in written if str(each) != name]  # That it exists is no test.
    entries = rule.entries_used_by(conditions)
    conditions += (each for entry in entries.values() for each in entry.expressions)
    read = (each for condition in conditions for each in condition.keys_read(REQUEST))
    return name not in entries and not any(keys[: len(each)] == each for each in read)


def _keys_of(node: SyntaxNode) -> FieldPath:
    """Of a plain path into the request. Empty for anything else."""
    root, *steps = node.steps
    if (root.kind, root.value) != ("name", REQUEST) or any(s.kind != "field" for s in steps):
        return ()
    return tuple(step.value for step in steps)
