"""Reads one entry of a rule's `triggers`."""

from collections.abc import Iterator, Mapping
from typing import Any

from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.rules import guessed_keys
from eventrules.language.rules.rule import Trigger
from eventrules.language.rules.schema import TRIGGER_KEYS, full_rule_schema, trigger_schema
from eventrules.language.rules.scopes import ITEM, VisibleNames
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.rules.variables import read_variables
from eventrules.language.schema.dialect import types_of
from eventrules.language.schema.hints import Level
from eventrules.language.schema.nodes import Node
from eventrules.language.schema.validation import conform
from eventrules.language.trees import KeyPath


class TriggerReader:
    def __init__(self, syntaxes: Mapping[str, TriggerSyntax]) -> None:
        self._syntaxes = syntaxes
        self.rule_schema = full_rule_schema(syntaxes)

    def read(self, node: Node, scope: VisibleNames, root: Level) -> Trigger | None:
        if not node.usable or (syntax := self._syntax_of(node, root)) is None:
            return None
        earlier_faults = len(node.faults)
        node = self._conformed(node, syntax, root)
        action = node[syntax.name]
        _check_indentation(action, syntax)
        inner = scope.plus(ITEM) if node["forEach"].given else scope
        for_each = scope.expression(node["forEach"])
        when, target = inner.conditions(node["when"]), inner.expression(node["target"])
        inner = inner.plus(*scope.item_logs) if node["forEach"].given else inner
        body = inner.template(read_variables(action) if syntax.takes_variables else action)
        for path in _templated_directives(action.value, ()):
            action.fail("`$patch` cannot come from a template", "write the directive out", path)
        if body is None or len(node.faults) > earlier_faults:
            return None
        options = {key: node[key].value for key in syntax.options if node[key].given}
        owned = node["owned"].get(False)
        expressions = filter(None, (for_each, *when, target, *body.expressions))
        replies = scope.reply_names & {name for each in expressions for name in each.names}
        trigger = Trigger(syntax.name, body, options, for_each, when, target, owned, replies)
        for fault in syntax.check(trigger) if syntax.check else ():
            action.fail(fault.cause, fault.fix, fault.path)
        return trigger

    def _syntax_of(self, node: Node, root: Level) -> TriggerSyntax | None:
        actions = [key for key in node.value if key in self._syntaxes]
        if len(actions) == 1:
            return self._syntaxes[actions[0]]
        if actions:
            cause = f"one trigger has two actions, `{actions[0]}` and `{actions[1]}`"
            node[actions[1]].fail(cause, "start each action with a dash of its own")
            return None
        known = {name: syntax.body for name, syntax in self._syntaxes.items()} | {**TRIGGER_KEYS}
        for syntax in self._syntaxes.values():
            known |= syntax.options
        schema = {"properties": known, "additionalProperties": False, **guessed_keys.TRIGGER}
        unknown = {key: value for key, value in node.value.items() if key not in known}
        _, faults = conform(unknown, schema, node.path, root)
        node.faults.extend(faults)
        if not faults:
            actions = [f"`{name}`" for name in self._syntaxes]
            fix = f"add one of {', '.join(actions)}; keys beside an action take no dash"
            node.fail("the trigger has no action", fix)
        return None

    def _conformed(self, node: Node, syntax: TriggerSyntax, root: Level) -> Node:
        schema = trigger_schema(syntax)
        entry = {}
        for key, value in node.value.items():
            kinds = [] if key in schema["properties"] else self._kinds_that_take(key)
            if kinds:
                fix = f"remove it; it is for {', '.join(kinds)}"
                node[key].fail(f"`{key}` does not apply to `{syntax.name}`", fix)
            else:
                entry[key] = value
        if entry[syntax.name] is None and types_of(syntax.body) == ["object"]:
            entry[syntax.name] = {}
        value, faults = conform(entry, schema, node.path, root)
        node.faults.extend(faults)
        return Node(value, node.path, node.faults)

    def _kinds_that_take(self, key: str) -> list[str]:
        schemas = {name: trigger_schema(syntax) for name, syntax in self._syntaxes.items()}
        return [f"`{name}`" for name, schema in schemas.items() if key in schema["properties"]]


def _check_indentation(action: Node, syntax: TriggerSyntax) -> None:
    """A body of free form would swallow a `when` that is indented too far, and act without it."""
    options = (key for key, schema in syntax.options.items() if not schema.get("x-also-field"))
    for key in (*TRIGGER_KEYS, *options):
        inner = action[key]
        # A Binding has a map called target.
        if inner.usable and key not in syntax.body.get("properties", ()) and not inner.keys():
            fix = f"indent it less, so that it lines up with `{syntax.name}`"
            inner.fail(f"`{key}` is inside `{syntax.name}`, but belongs beside it", fix)


def _templated_directives(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, list):
        for index, entry in enumerate(value):
            yield from _templated_directives(entry, (*path, index))
    elif isinstance(value, dict):
        for key, entry in value.items():
            if key == "$patch" and isinstance(entry, str) and has_placeholder(entry):
                yield (*path, key)
            yield from _templated_directives(entry, (*path, key))
