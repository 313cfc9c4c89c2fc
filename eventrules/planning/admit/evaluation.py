"""Evaluates a requirement for a preview, as the policy does for the server."""

import re
from collections.abc import Iterator
from typing import Any

from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.tree import chain
from eventrules.language.rules.scopes import ITEM
from eventrules.language.values import truthy
from eventrules.planning.admit.patches import AdmitPatch
from eventrules.planning.admit.requirements import NAME_IN_TEXT, PatchRequirement
from eventrules.planning.scope import Scope


class RequirementTest:
    def __init__(self, requirement: PatchRequirement, patches: list[AdmitPatch]) -> None:
        self._test = requirement.expression
        self._guard = requirement.patch.guard if requirement.patch else ""
        self._guarded = {each.guard: each.index for each in patches if each.guard}
        self._values = {name: v.value for each in patches for name, v in each.values.items()}
        self._items = Expression("", chain(*requirement.items)).operands()
        where = "".join(f"for each item of {each}: " for each in self._items)
        self.text = where + (
            requirement.words or NAME_IN_TEXT.sub(self._as_written, requirement.text)
        )

    def holds(self, scope: Scope) -> bool:
        return next(self._failing(scope), None) is None

    def saw(self, scope: Scope) -> dict[str, Any]:
        """If it does not hold, also in the first item that fails it."""
        failing = next(self._failing(scope), None)
        read = [each for each in self._test.operands() if each.names == {"object"}]
        if failing:
            read += (each for each in self._test.operands() if each.names == {ITEM})
            values = (self._values[name] for name in sorted(self._test.names & self._values.keys()))
            read += (p for v in values for each in v.template.expressions for p in each.operands())
        return {each.source: (failing or scope).show(each) for each in read}

    def value_of(self, name: str, scope: Scope) -> Any:
        if name in self._values:
            return self._values[name].template.render(scope.evaluate)
        if name not in self._guarded:
            return scope.get(name)
        trigger = scope.rule.triggers[self._guarded[name]]
        if trigger.for_each and scope.item and scope.item.key not in scope.items(trigger.for_each):
            return False
        return all(truthy(scope.evaluate(each)) for each in trigger.when)

    def _failing(self, scope: Scope) -> Iterator[Scope]:
        items = scope.items(self._items[0]).values() if self._items else [None]
        for each in map(scope.with_item, items):
            counts = not self._guard or self.value_of(self._guard, each)
            if counts and not truthy(self._test.evaluate(_PatchBindings(self, each))):
                yield each

    def _as_written(self, found: re.Match[str]) -> str:
        if found[1] in self._guarded:
            return f"triggers[{self._guarded[found[1]]}].when"
        return f'"{self._values[found[1]]}"' if found[1] in self._values else found[1]


class _PatchBindings:
    def __init__(self, test: RequirementTest, scope: Scope) -> None:
        self._test, self._scope = test, scope
        self.now = scope.now

    def get(self, name: str, /) -> Any:
        return self._test.value_of(name, self._scope)
