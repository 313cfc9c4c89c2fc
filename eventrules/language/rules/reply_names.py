"""The names that a rule's `http` triggers give their replies with `as`."""

from collections.abc import Collection

from eventrules.language.expressions.folding import PARAMS
from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.rules.context_reader import RESERVED_NAMES, check_identifier
from eventrules.language.rules.rule import AS
from eventrules.language.rules.scopes import REQUEST, TICK
from eventrules.language.schema.nodes import Node

_RESERVED = (*RESERVED_NAMES, PARAMS, REQUEST, TICK)


def read_reply_names(triggers: Node, context_names: Collection[str]) -> list[str]:
    """One for each trigger. It is empty if the trigger has no `as`, or its name is taken."""
    names: list[str] = []
    for trigger in triggers.entries():
        node = trigger[AS]
        name = node.value if isinstance(node.value, str) else ""
        if name and (holder := _holder_of(name, context_names, names)):
            node.fail(f"the name `{name}` is taken by {holder}", "choose another name")
            name = ""
        elif name and not has_placeholder(name):  # The trigger's schema refuses that.
            check_identifier(name, node)
        if node.usable and trigger["http"].given and trigger["forEach"].given:
            cause = "`as` names one reply, and `forEach` makes a call for each item"
            node.fail(cause, "remove one of them, or send all the items in one call")
        names.append(name)
    return names


def _holder_of(name: str, context_names: Collection[str], earlier: list[str]) -> str:
    if name in context_names:
        return "a context entry"
    if name in earlier:
        return f"the reply of trigger {earlier.index(name) + 1}"
    return "a built-in one" if name in _RESERVED else ""
