"""Keeps each container's requests within its limits, where the object decides what a rule gives it.

The tests are of the amounts that a container ends up with, whichever triggers act on it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import directive_of
from eventrules.kube.validation.resources import HUGE_PAGES, KINDS, is_extended
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, as_operand
from eventrules.language.expressions.tokens import as_key
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map
from eventrules.planning.admit.patches import OwnName, PodSpecPatch

_OWN_RULE = "do it in a rule that has no `forEach`, no trigger's `when` and no placeholder"


class _Given(NamedTuple):
    """An amount, and the tests for the containers that get it."""

    kind: str
    name: str
    value: Any
    tests: tuple[str, ...]


def container_tests(specs: list[PodSpecPatch], field: str) -> Iterator[tuple[str, str]]:
    """For each `item` of the list, and each in words. Raises LanguageError."""
    given: list[_Given] = []
    for each in specs:
        _require_told(each, field)
        for container, written in each.containers(field):
            tests = [f"$.{each.patch.guard}"] if each.patch.guard else []
            if not isinstance(container["name"], OwnName):
                tests.append(f"$.item.name == {as_operand(container['name'])}")
                if each.patch.items and "resources" in container:
                    cause = "under `forEach`, ADMIT sets the resources of only the item itself"
                    fix = 'go through this list, and write `name: "{{ item.name }}"`'
                    raise LanguageError(cause, fix, (*written, "resources"))
            given += _amounts(container, tuple(tests), written)
    yield from _fitting(given, "$.item.resources")
    growing = (each for each in given if (each.kind, each.value) != ("limits", None))
    if changes := dict.fromkeys(" && ".join(each.tests) for each in growing):
        test = _unless_unchanged(changes, _lacks_own_resources(specs[0].path))
        yield test, "it gets no request or limit, or the pod has no pod-level resources"


def new_container_tests(path: str, container: Map, written: KeyPath) -> Iterator[str]:
    if given := list(_amounts(container, (), written)):
        yield from (test for test, _ in _fitting(given, ""))
        yield _lacks_own_resources(path)


def _lacks_own_resources(path: str) -> str:
    """The pod's own must cover its containers'."""
    return f"!($.{path}.resources.requests || $.{path}.resources.limits)"


def _require_told(each: PodSpecPatch, field: str) -> None:
    directives = {directive_of(entry) for entry in (each.spec, *as_list(each.spec.get(field)))}
    if "replace" in directives or ("delete" in directives and field == "containers"):
        cause = "ADMIT cannot replace or remove containers in a rule that depends on the object"
        raise LanguageError(cause, _OWN_RULE, (*each.written, field))
    if "resources" in each.spec:
        cause = "ADMIT cannot set a pod's own resources in a rule that depends on the object"
        raise LanguageError(cause, _OWN_RULE, (*each.written, "resources"))


def _amounts(container: Map, tests: tuple[str, ...], written: KeyPath) -> Iterator[_Given]:
    resources = container.get("resources", {})
    for kind in KINDS:
        amounts = as_map(resources).get(kind, {})
        names = list(as_map(amounts))
        if None in (resources, amounts) or directive_of(resources) or directive_of(amounts):
            cause = (
                "ADMIT cannot replace all requests or limits in a rule that depends on the object"
            )
            raise LanguageError(cause, "name each, as in `cpu: null`", (*written, "resources"))
        if any(name.startswith(HUGE_PAGES) for name in names):
            cause = "ADMIT cannot set huge pages in a rule that depends on the object"
            raise LanguageError(cause, _OWN_RULE, (*written, "resources", kind))
        for name in names:
            value = amounts[name]
            is_optional = isinstance(value, Computed) and value.is_optional
            is_given = [f"{as_operand(value)} != `null`"] if is_optional else []
            yield _Given(kind, name, value, (*tests, *is_given))


def _fitting(given: list[_Given], own: str) -> Iterator[tuple[str, str]]:
    for name in dict.fromkeys(each.name for each in given):
        of_name = [each for each in given if each.name == name]
        request, limit = (_final(of_name, kind, name, own) for kind in KINDS)
        if is_extended(name):
            is_whole = f"regex_match('^[0-9]{{1,15}}$', {limit} || '0')"
            test = f"{is_whole} && (!({request}) || quantity({request}) == quantity({limit}))"
            words = f"its limit for {name} is whole, and equals any request"
        else:
            test = f"!(quantity({request}) > quantity({limit}))"
            words = f"its request for {name} is not above its limit"
        changes = dict.fromkeys(" && ".join(each.tests) for each in of_name)
        yield _unless_unchanged(changes, test), f"after the patch, {words}"


def _final(given: list[_Given], kind: str, name: str, own: str) -> str:
    # The `if` keeps two literals from being compared, which does not compile.
    amount = f"{own}.{kind}.{as_key(name)}" if own else "if(`true`, `null`)"
    for each in (each for each in given if each.kind == kind):
        amount = f"if({' && '.join(each.tests) or '`true`'}, {as_operand(each.value)}, {amount})"
    return amount


def _unless_unchanged(changes: dict[str, None], test: str) -> str:
    return test if "" in changes else f"!({' || '.join(changes)}) || {test}"
