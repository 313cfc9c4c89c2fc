"""Names that are never used, or never have the value that an expression expects."""

from collections.abc import Iterator

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.uses import expressions_in, used_context
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import AS, Event, Rule
from eventrules.language.trees import Fault


def faults(rule: Rule, _: Resolved) -> Iterator[Fault]:
    used = used_context(rule)
    for name in rule.context:
        if name not in used:
            cause = f"the context entry `{name}` is never used, so it is never worked out"
            yield Fault(("context", name), cause, "use it, as in `checks`, or remove it")
    unread = rule.reply_names.difference(*(each.replies_read for each in rule.triggers))
    for index, trigger in enumerate(rule.triggers):
        if trigger.reply_name in unread:
            cause = f"the reply `{trigger.reply_name}` is never used"
            yield Fault(("triggers", index, AS), cause, "use it in a later trigger, or remove `as`")
    events = sorted(rule.watch.events)
    for path, expression in expressions_in(rule):
        if "oldObject" in expression.names and Event.UPDATE not in events:
            cause = "`oldObject` is always null, since the rule does not watch UPDATE"
            fix = "add UPDATE to `watch.events`, or use `oncePer`"
            yield Fault(path, cause, "use `object`" if rule.watch.schedule else fix)
        if "event" in expression.names:
            for text in _compared_with_event(expression.tree):
                if text not in events:
                    yield Fault(path, f"`event` is never '{text}'", f"it is {' or '.join(events)}")


def _compared_with_event(tree: SyntaxNode) -> Iterator[str]:
    for node in tree.walk():
        if node.kind == "compare":
            sides = {side.kind: side.value for side in node.children}
            if sides.get("name") == "event" and isinstance(sides.get("literal"), str):
                yield sides["literal"]
