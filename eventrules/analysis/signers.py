"""The signers whose certificate requests a rule can approve, going by its text."""

from collections.abc import Iterable, Iterator
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED, target_origins
from eventrules.analysis.places import literal
from eventrules.kube.approval import APPROVAL
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Lookup, Rule, Trigger
from eventrules.language.selectors import FieldSelector
from eventrules.language.trees import Fault

_Names = frozenset[str] | None  # None: any signer.
_FIELD = "spec.signerName"
_PATH = [("name", "object"), ("field", "spec"), ("field", "signerName")]


def signers_of(rule: Rule, trigger: Trigger, origin: str) -> _Names:
    """`origin` is that of the trigger's target. None if the rule does not fix them."""
    if origin == WATCHED:
        tests = (_in_test(each.tree) for each in (*rule.filter.when, *trigger.when))
        names = _common([_in_selector(rule.filter.fields), *tests])
    else:
        lookup = rule.context[origin]
        assert isinstance(lookup, Lookup)
        try:
            names = _in_selector(FieldSelector.parse(literal(lookup.fields)))
        except LanguageError:
            return None
    # To the server, DOMAIN/* in a Role stands for all the signers of that domain.
    return None if names is None or any(not each or "*" in each for each in names) else names


def unfixed_signer(index: int) -> Fault:
    cause = "the rule names no signer, so `rbac` grants `approve` on none"
    fix = f"add `fields: {_FIELD}=NAME` to the filter, or to the `list` that finds them"
    return Fault(("triggers", index, "subresource"), cause, fix)


def faults(rule: Rule, _: Resolved) -> Iterator[Fault]:
    for index, trigger, origins in target_origins(rule):
        if trigger.subresource == APPROVAL and any(
            signers_of(rule, trigger, origin) is None for origin in origins
        ):
            yield unfixed_signer(index)


def _in_selector(fields: FieldSelector | None) -> _Names:
    needs = fields.requirements if fields else ()
    return _common(frozenset({each.value}) for each in needs if each.path == _FIELD and each.equal)


def _in_test(node: SyntaxNode) -> _Names:
    """The names for which the condition can hold."""
    match node.kind, node.value:
        case "and", _:
            return _common(map(_in_test, node.children))
        case "or", _:
            each_side = [_in_test(child) for child in node.children]
            return None if None in each_side else frozenset().union(*filter(None, each_side))
        case "compare", "eq" if any(map(_is_signer, node.children)):
            return _texts([_value(child) for child in node.children if not _is_signer(child)])
        case "call", "contains" if _is_signer(node.children[1]):
            among = node.children[0]
            return _texts([*map(_value, among.children)] if among.kind == "list" else _value(among))
    return None


def _is_signer(node: SyntaxNode) -> bool:
    return [(step.kind, step.value) for step in node.steps] == _PATH


def _value(node: SyntaxNode) -> Any:
    return node.value if node.kind == "literal" else None


def _texts(values: Any) -> _Names:
    are_texts = isinstance(values, list) and all(isinstance(each, str) for each in values)
    return frozenset(values) if values and are_texts else None


def _common(choices: Iterable[_Names]) -> _Names:
    fixed = [each for each in choices if each is not None]
    return frozenset.intersection(*fixed) if fixed else None
