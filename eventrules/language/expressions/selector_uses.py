"""The maps that an expression uses as label selectors, and whether it drops keys from them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

from eventrules.language.errors import EvaluationError
from eventrules.language.expressions.compiler import Bindings
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.tokens import Tokens
from eventrules.language.expressions.tree import ACCESSORS, SyntaxNode, parse

_DROPPING = ("compact", "pick")


@dataclass(frozen=True, slots=True)
class SelectorUse:
    """The part of an expression that gives a selector."""

    source: str
    node: SyntaxNode
    # The smallest part around it that can be evaluated alone: `node`, unless that reads `@`.
    enclosing: SyntaxNode

    def inputs(self) -> list[Expression]:
        """What the selector is made from."""
        nodes = [self.node] if self.enclosing is self.node else [self.node, _head(self.enclosing)]
        return [Expression(self.source, node) for node in nodes]

    def losses(self, scope: Bindings) -> list[str]:
        """The calls of `compact` that drop a key, and of `pick` that miss one."""
        calls = {node.token for node in self.node.walk() if _is_call(node, *_DROPPING)}
        found: list[str] = []

        def note(function: str, kept: Any, wanted: Any) -> Any:
            keys = [wanted] if isinstance(wanted, str) else wanted or ()
            if isinstance(kept, dict) and any(key not in kept for key in keys):
                found.append(f"{function}()")
            return kept

        def probed(node: SyntaxNode) -> SyntaxNode:
            inner = replace(node, children=tuple(map(probed, node.children)))
            if node.token not in calls:
                return inner
            return SyntaxNode("probe", partial(note, node.value), (inner, node.children[-1]))

        if calls:
            # Inside a filter, `[a, b]` and `{a: b}` give null unless there is a current value.
            steps = (SyntaxNode("literal", value=True), probed(self.enclosing))
            with suppress(EvaluationError):  # It is on a branch that was not taken.
                Expression(self.source, SyntaxNode("chain", children=steps)).evaluate(scope)
        return found


@lru_cache(maxsize=1024)  # Each of a rule's objects asks.
def as_selector(expression: Expression) -> SelectorUse:
    tree = parse(Tokens(expression.source.strip()))
    return SelectorUse(expression.source, tree, tree)


@lru_cache(maxsize=1024)
def selectors_in(expression: Expression) -> tuple[SelectorUse, ...]:
    """The `s` of each `label_match(s, labels)` and `pick(labels, keys(s))`."""
    tree = as_selector(expression).node
    return tuple(SelectorUse(expression.source, *each) for each in _selectors(tree, tree))


def list_behind(expression: Expression) -> Expression:
    """What it takes its entries from, before any filter."""
    return Expression(expression.source, _head(as_selector(expression).node))


def _selectors(node: SyntaxNode, enclosing: SyntaxNode) -> Iterator[tuple[SyntaxNode, SyntaxNode]]:
    if not _reads_current(node) and node.kind != "reference":
        enclosing = node
    user = node.children[-1] if _is_call(node, "pick") else node
    if _is_call(user, "label_match" if user is node else "keys"):
        selector = user.children[0]
        yield selector, enclosing if _reads_current(selector) else selector
    for child in node.children:
        yield from _selectors(child, enclosing)


def _is_call(node: SyntaxNode, *functions: str) -> bool:
    return node.kind == "call" and node.value in functions


def _reads_current(node: SyntaxNode) -> bool:
    if node.kind in (*ACCESSORS, "current"):
        return True
    children = node.children[:1] if node.kind == "chain" else node.children
    return any(_reads_current(child) for child in children if child.kind != "reference")


def _head(node: SyntaxNode) -> SyntaxNode:
    first, *rest = node.steps
    steps = (first, *takewhile(lambda step: step.kind != "filter", rest))
    return SyntaxNode("chain", children=steps)
