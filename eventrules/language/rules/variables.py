"""`{fromEnv: NAME}`, which names an environment variable of the engine.

Only the loader makes a FromEnv. So a map of the same form that an expression gives stays data.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.schema.nodes import Node
from eventrules.language.schema.validation import INVALID

KEY = "fromEnv"


class FromEnv(NamedTuple):
    """A value that is read from the environment only as it is sent, so no plan holds it."""

    name: str


def looks_like_key(key: str) -> bool:
    return key.lower().replace("_", "").replace("-", "") == KEY.lower()


def as_field(key: str) -> str:
    """The spelling of a key that is not to be taken for a variable."""
    return f"{{{{ '{key}' }}}}"


def read_variables(node: Node) -> Node:
    """The same tree, with a FromEnv for each variable."""
    return replace(node, value=_read(node))


def refuse_variables(node: Node) -> None:
    if isinstance(node[KEY].value, str):
        node[KEY].fail(
            f"`{KEY}` works only in the url, headers and body of `http`",
            f"write the value out, or `get` it from a Secret in `context`; {_if_field(KEY)}",
        )
    for part in (*node.entries(), *(node[key] for key in node.keys())):  # noqa: SIM118
        refuse_variables(part)


def _read(node: Node) -> Any:
    if isinstance(node.value, list):
        return [_read(entry) for entry in node.entries()]
    if not isinstance(node.value, dict):
        return node.value
    keys = node.keys()
    if KEY in keys:
        return _variable(node)
    if len(keys) == 1 and looks_like_key(keys[0]):
        fix = f"did you mean `{KEY}`? Or, {_if_field(keys[0])}"
        node[keys[0]].fail(f"`{keys[0]}` would be sent as written", fix)
    return {key: _read(node[key]) for key in keys}


def _variable(node: Node) -> Any:
    name = node[KEY].value
    if name is INVALID:
        return INVALID
    if len(node.keys()) > 1:
        cause = f"`{KEY}` stands for a whole value, so it takes no other key beside it"
        fix = f"write it like `token: {{{KEY}: TOKEN}}`"
    elif not isinstance(name, str) or not name or has_placeholder(name):
        cause = f"`{KEY}` needs the name of a variable, with no placeholder"
        fix = f"write it like {{{KEY}: TOKEN}}"
    else:
        return FromEnv(name)
    node[KEY].fail(cause, f"{fix}; {_if_field(KEY)}")
    return INVALID


def _if_field(key: str) -> str:
    return f'for a field of this name, write the key as "{as_field(key)}"'
