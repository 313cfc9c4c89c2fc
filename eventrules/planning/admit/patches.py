"""An ADMIT rule's patches, with a name for each computed part, so that tests can use it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import directive_of
from eventrules.kube.objects import Resource
from eventrules.kube.validation.resources import CONTAINER_LISTS
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, inlined, tree_of
from eventrules.language.expressions.templates import Template
from eventrules.language.expressions.tree import ACCESSORS, SyntaxNode, chain
from eventrules.language.rules.rule import Rule, Trigger
from eventrules.language.rules.scopes import ITEM
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map

_ITEM = SyntaxNode("name", ITEM)
_POD_SPEC = "core.v1.PodSpec"


class OwnName(Computed):
    """`name: "{{ item.name }}"` among the containers or volumes of `forEach`: the item itself."""

    __slots__ = ()


class NamedValue(NamedTuple):
    value: Computed
    tree: SyntaxNode
    written: KeyPath  # In the patch.


class AdmitPatch:
    """One trigger. Its trees have the context values written out. Raises LanguageError."""

    def __init__(self, rule: Rule, index: int, shape: Shape) -> None:
        trigger = rule.triggers[index]
        self.index = index
        self.prefix = f"trigger{index}"
        self.items: tuple[SyntaxNode, ...] = ()  # The path of the list of `forEach`.
        # What an item must meet, each with its place in the trigger.
        self.when: list[tuple[SyntaxNode, KeyPath]] = []
        self.values: dict[str, NamedValue] = {}
        self._context, self._shape = rule.context, shape
        self._read_conditions(trigger)
        if not isinstance(trigger.body.source, dict):
            cause = "with ADMIT, a placeholder cannot give the whole patch"
            raise LanguageError(cause, "write out its fields", ("triggers", index, "patch"))
        self.body: Map = self._outline(trigger.body, ())

    @property
    def guard(self) -> str:
        """The name for whether `when` holds. Empty if it always does."""
        return f"{self.prefix}_when" if self.when else ""

    @property
    def list_path(self) -> KeyPath:
        return _spelled(self.items)

    @property
    def is_literal(self) -> bool:
        return not (self.items or self.when or self.values)

    def _read_conditions(self, trigger: Trigger) -> None:
        if trigger.for_each:
            steps = self._inlined(trigger.for_each.tree, "forEach").steps
            while steps[-1].kind in ("filter", "project") and not steps[-1].children[-1].steps:
                if steps[-1].kind == "filter":
                    self.when.insert(0, (_on_item(steps[-1].children[0]), ("forEach",)))
                steps = steps[:-1]
            self.items = steps[:-1] if steps[-1].kind == "flatten" else steps
        for at, each in enumerate(trigger.when):
            self.when.append((self._inlined(each.tree, "when", at), ("when", at)))

    def _inlined(self, tree: SyntaxNode, *path: str | int) -> SyntaxNode:
        try:
            return inlined(tree, self._context)
        except LanguageError as error:
            raise LanguageError(error.cause, error.fix, ("triggers", self.index, *path)) from None

    def _outline(self, template: Template, path: KeyPath) -> Any:
        if template.is_literal:
            return template.render(lambda _: None)
        if isinstance(template.source, dict):
            return {
                self._key(key, (*path, key.source)): self._outline(value, (*path, key.source))
                for key, value in template.entries
            }
        if isinstance(template.source, list):
            return [self._outline(each, (*path, at.source)) for at, each in template.entries]
        tree = self._inlined(tree_of(template), "patch", *path)
        if self._is_own_name(tree, path):
            return OwnName(template, f"{ITEM}.name")
        return self._named(template, tree, path, _last_key(path))

    def _key(self, template: Template, path: KeyPath) -> Any:
        if template.is_literal:
            return template.render(lambda _: None)
        tree = self._inlined(tree_of(template, is_key=True), "patch", *path)
        return self._named(template, tree, path, "key")

    def _named(self, template: Template, tree: SyntaxNode, path: KeyPath, word: str) -> Computed:
        taken = (*self.values, self.guard)
        name = next(each for each in names_like(f"{self.prefix}_{word}") if each not in taken)
        self.values[name] = NamedValue(Computed(template, name), tree, path)
        return self.values[name].value

    def _is_own_name(self, tree: SyntaxNode, path: KeyPath) -> bool:
        parent, field = path[:-3], path[-3:-2]
        holder = reduce(lambda shape, key: shape.child(str(key)), parent, self._shape)
        is_name = (_spelled(tree.steps), path[-1]) == ((ITEM, "name"), "name")
        if not (
            is_name and holder.name == _POD_SPEC and self.list_path[:-1] == ("object", *parent)
        ):
            return False
        if {*field, self.list_path[-1]} == set(CONTAINER_LISTS):
            cause = f"this is the name of one of the {self.list_path[-1]}"
            written = ("triggers", self.index, "patch", *path)
            raise LanguageError(cause, "patch the list that `forEach` goes through", written)
        return field == self.list_path[-1:] and field[0] in (*CONTAINER_LISTS, "volumes")


def patches_of(rule: Rule, resource: Resource) -> list[AdmitPatch]:
    return [AdmitPatch(rule, index, shape_of(resource)) for index in range(len(rule.triggers))]


def names_like(text: str) -> Iterator[str]:
    """Names that both JMESPath and CEL take."""
    name = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")[:60]
    yield name
    yield from (f"{name}_{number}" for number in count(2))


class PodSpecPatch(NamedTuple):
    patch: AdmitPatch
    path: str  # In the object, as an expression.
    spec: Map
    written: KeyPath  # In the rule.

    def containers(self, field: str) -> Iterator[tuple[Map, KeyPath]]:
        for at, entry in enumerate(as_list(self.spec.get(field))):
            if isinstance(as_map(entry).get("name"), str) and not directive_of(entry):
                yield entry, (*self.written, field, at)


def pod_specs(patches: list[AdmitPatch], resource: Resource) -> list[PodSpecPatch]:
    def found(part: Any, shape: Shape, keys: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
        if shape.name == _POD_SPEC:
            yield keys, as_map(part)
        for key in filter(shape.fields.__contains__, as_map(part)):
            yield from found(part[key], shape.child(key), (*keys, key))

    return [
        PodSpecPatch(
            each, ".".join(("object", *keys)), spec, ("triggers", each.index, "patch", *keys)
        )
        for each in patches
        for keys, spec in found(each.body, shape_of(resource), ())
    ]


def _spelled(steps: tuple[SyntaxNode, ...]) -> KeyPath:
    return tuple(each.value if each.kind in ("name", "field", "index") else "" for each in steps)


def _last_key(path: KeyPath) -> str:
    return (
        next(each for each in reversed(path) if isinstance(each, str)).partition("{{")[0] or "value"
    )


def _on_item(condition: SyntaxNode) -> SyntaxNode:
    """A filter's condition, as it would stand in `when`."""
    first, *rest = condition.steps
    if first.kind == "current":
        return chain(_ITEM, *rest)
    if first.kind in ACCESSORS:
        return chain(_ITEM, first, *rest)
    return chain(replace(first, children=tuple(map(_on_item, first.children))), *rest)
