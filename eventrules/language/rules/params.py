"""A file's parameters: their defaults, and the values that a `use` or a test case gives."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from eventrules.language.expressions.folding import PARAMS
from eventrules.language.problems import Position, Problem
from eventrules.language.rules.context_reader import check_identifier
from eventrules.language.rules.schema import PARAMS_SCHEMA
from eventrules.language.schema.nodes import Node
from eventrules.language.schema.validation import conform
from eventrules.language.slips import meant_by
from eventrules.language.source_text import show_key
from eventrules.language.trees import KeyPath
from eventrules.language.yaml.reader import Document

_COMMA = "inside { }, a comma ends a value: put the value in quotes, or a list in [ ]"


@dataclass(frozen=True, slots=True)
class Param:
    """A value, and where it was written."""

    value: Any
    document: Document
    path: KeyPath
    is_default: bool = False
    has_scalar_default: bool = False

    def position(self, *within: str | int) -> Position:
        return self.document.position(*self.path, *within)

    def problem(self, cause: str, fix: str) -> Problem:
        return self.document.problem(self.path, cause, fix)


Params = Mapping[str, Param]


def values_in(document: Document, path: KeyPath, values: Mapping[str, Any]) -> dict[str, Param]:
    return {name: Param(value, document, (*path, name)) for name, value in values.items()}


def read_defaults(document: Document) -> tuple[Params, list[Problem]]:
    tree, faults = conform(document.value, PARAMS_SCHEMA)
    node = Node(tree, (), faults)[PARAMS]
    values = values_in(document, node.path, node.get({}))
    for name in values:
        check_identifier(name, node[name])
    defaults = {name: replace(each, is_default=True) for name, each in values.items()}
    return defaults, document.problems(faults)


def with_values(defaults: Params, given: Params) -> tuple[Params, list[Problem]]:
    """The defaults, with each given value that suits its parameter."""
    params, problems = dict(defaults), []
    for name, param in given.items():
        if fault := _fault(name, param.value, defaults):
            problems.append(param.problem(*fault))
        elif isinstance(default := defaults[name].value, list) and not isinstance(
            param.value, list
        ):
            params[name] = replace(param, value=[param.value])
        else:
            params[name] = replace(param, has_scalar_default=isinstance(default, str | int | float))
    return params, problems


def unknown_param(name: str, known: Collection[str]) -> tuple[str, str]:
    """The cause and the fix."""
    cause = f"there is no parameter `{show_key(name)}`"
    if meant := meant_by(name, known):
        return cause, f"did you mean `{meant}`?"
    if not known:
        return cause, "the rule file declares none: begin it with a document of `params`"
    return cause, f"the parameters are {', '.join(f'`{each}`' for each in known)}"


def _fault(name: str, value: Any, defaults: Params) -> tuple[str, str] | None:
    if name not in defaults:
        cause, fix = unknown_param(name, defaults)
        is_rest_of_value = value is None and not meant_by(name, defaults)
        return cause, _COMMA if is_rest_of_value else fix
    default = defaults[name].value
    if value is None:
        otherwise = "" if default is None else ", or remove it to get the default"
        return f"the parameter `{name}` has no value", f"give it one{otherwise}"
    # The text "false" would count as true, and YAML reads the words `no` and `on` as booleans.
    if isinstance(default, bool) and not isinstance(value, bool):
        return f"the parameter `{name}` must be true or false", "write one of them, without quotes"
    if isinstance(value, bool) and not isinstance(default, bool | None):
        return f"the parameter `{name}` takes no boolean", "if this is text, put it in quotes"
    if isinstance(default, str) and isinstance(value, int | float):  # 1.10 would become 1.1.
        return f"the parameter `{name}` takes text, not a number", "put it in quotes, with any unit"
    return None
