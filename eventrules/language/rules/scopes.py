"""Compiles a rule's expressions and templates against the names that each may use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.templates import Template, compile_template, template_errors
from eventrules.language.rules.variables import refuse_variables
from eventrules.language.schema.nodes import Node
from eventrules.language.schema.validation import INVALID

BUILT_IN_NAMES = ("object", "oldObject", "event")
ITEM = "item"
TICK = "tick"  # Built in only in a rule with a schedule.
REQUEST = "request"  # Built in only in a rule with a webhook.

_NO_OBJECT = "add `watch.resource`, or `get` an object in `context` and use that entry's name"
_ELSEWHERE = {
    "object": ("a rule with no `resource` has no `object`", _NO_OBJECT),
    "oldObject": ("a rule with no `resource` has no `oldObject`", _NO_OBJECT),
    REQUEST: (
        "`request` has a value only in a rule with a webhook",
        "use `watch.webhook`; a watched object is `object`",
    ),
    ITEM: (
        "`item` has a value only in the action, `when` and `target` of a trigger with `forEach`",
        "add `forEach` beside the action, or use `object` if the rule has one",
    ),
    TICK: (
        "`tick` has a value only in a rule with a schedule",
        "add `watch.schedule`, or use `time_now_utc()`",
    ),
}


@dataclass(frozen=True, slots=True)
class VisibleNames:
    """The names that an expression may use at one place in a rule."""

    names: frozenset[str]
    # These two are all of the rule's, whether or not in scope yet.
    context_names: frozenset[str]
    reply_names: frozenset[str]
    item_logs: frozenset[str] = frozenset()  # The `logs` entries that read `item`.

    def plus(self, *names: str) -> "VisibleNames":
        return replace(self, names=self.names.union(names))

    def expression(self, node: Node) -> Expression | None:
        return node.parse(self._compile_expression)

    def conditions(self, node: Node) -> tuple[Expression, ...]:
        compiled = (self.expression(entry) for entry in node.entries())
        return tuple(expression for expression in compiled if expression is not None)

    def template(self, node: Node) -> Template | None:
        if not node.usable:
            return None
        refuse_variables(node)
        tree = _without_invalid(node.value)
        try:
            return compile_template(tree, self.names)
        except LanguageError:
            errors = template_errors(tree, self.names)
        for error in errors:
            error = self._explained(error, _texts_at(tree, error))
            node.fail(error.cause, error.fix, error.path)
        return None

    def _compile_expression(self, source: str) -> Expression:
        try:
            return compile_expression(source, self.names)
        except LanguageError as error:
            wrapped = "{{ " + source + " }}"
            raise self._explained(error, [wrapped]) from None

    def _explained(self, error: LanguageError, texts: list[str]) -> LanguageError:
        """Says why a name is unknown here, if the rule knows it elsewhere."""
        words = dict.fromkeys(re.findall(r"\w+", " ".join(texts)))
        unseen = {w: why for w in words if w not in self.names and (why := self._why_unseen(w))}
        if not unseen or template_errors(texts, self.names.union(unseen)):
            return error
        for name in unseen:
            if template_errors(texts, self.names.union(unseen) - {name}):
                cause, fix = unseen[name]
                return LanguageError(cause, fix, error.path)
        return error

    def _why_unseen(self, name: str) -> tuple[str, str] | None:
        if name in self.item_logs:
            cause = f"the log `{name}` depends on `item`, so it has no value here"
            return cause, "use it only in the action of a trigger with `forEach`"
        if name in self.context_names:
            cause = f"the context name `{name}` is used before it has a value"
            return cause, "an entry may use only those above it; reorder them"
        if name in self.reply_names:
            cause = f"the reply `{name}` has a value only in the triggers after its call"
            return cause, f"use it in a trigger below the one with `as: {name}`"
        if name in ("object", "oldObject") and REQUEST in self.names:
            fix = "read what was sent from `request.body`, or `get` an object in `context`"
            return f"a webhook has no `{name}`", fix
        return _ELSEWHERE.get(name)


def _texts_at(tree: Any, error: LanguageError) -> list[str]:
    """The key and the text at the error's place; either may hold the placeholder."""
    for step in error.path:
        try:
            tree = tree[step]
        except (LookupError, TypeError):
            return []
    return list(_strings(*error.path[-1:], tree))


def _strings(*values: Any) -> Iterator[str]:
    return (value for value in values if isinstance(value, str))


def _without_invalid(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_invalid(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_without_invalid(entry) for entry in value]
    return "" if value is INVALID else value
