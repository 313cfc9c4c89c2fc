"""Requests and limits that the API server refuses, and the tests that keep ADMIT from them."""

import json
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from eventrules.kube.json import as_list, as_map, is_template
from eventrules.kube.merge.directives import directive_of
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.quantities import parse_quantity
from eventrules.language.trees import Fault, KeyPath
from eventrules.language.values import Map

CONTAINER_LISTS = ("containers", "initContainers")
_REQUESTS, _LIMITS = KINDS = "requests", "limits"
HUGE_PAGES = "hugepages-"
_BASICS = [(kind, name) for kind in KINDS for name in ("cpu", "memory")]  # Huge pages need one.
_NEEDS_LIMIT = (
    f"starts_with(@, '{HUGE_PAGES}') || (contains(@, '/') && !contains(@, 'kubernetes.io/'))"
)


class SpecPatch(NamedTuple):
    """A patch of a pod's spec, or of a template's."""

    path: str  # In the object, as an expression.
    spec: Map
    written: KeyPath  # In the rule.


class Total(NamedTuple):
    """What the containers may request together, apart from those that the patch sizes."""

    path: str
    resource: str
    without: tuple[str, ...]
    most: float

    def __str__(self) -> str:
        lists = ", ".join(f"{self.path}.{field}" for field in CONTAINER_LISTS)
        amount = " || ".join(f"resources.{kind}.{json.dumps(self.resource)}" for kind in KINDS)
        counted = f"[?!contains({as_literal(list(self.without))}, name)]" if self.without else "[*]"
        return f"sum([{lists}][] | {counted}.quantity({amount})) <= `{self.most}`"


class _Amount(NamedTuple):
    text: str
    value: Fraction
    written: KeyPath

    @property
    def is_regular(self) -> bool:
        """Whether it is of a container that is no init container."""
        return self.written[-5:-4] == ("containers",)

    def __str__(self) -> str:
        return f"quantity({as_literal(self.text)})"


class _Resources:
    """What the patches make of one container's resources, or of the pod's own."""

    def __init__(self, path: str, container: str | None = None) -> None:
        self.container = container
        self.given: dict[str, dict[str, _Amount | None]] = {kind: {} for kind in KINDS}
        self.cleared: set[str] = set()
        self.is_told = True
        self._path = path
        self.start = f"{path}.resources" if container is None else "resources"

    def merge(self, holder: Map, written: KeyPath, *, replaces: bool = False) -> None:
        patch = holder.get("resources", {})
        self.is_told &= not is_template(str(patch))
        for kind in KINDS:
            amounts = as_map(patch).get(kind, {})
            if replaces or any(each is None or directive_of(each) for each in (patch, amounts)):
                self.given[kind] = {}
                self.cleared.add(kind)
            for name, value in as_map(amounts).items():
                if not name.startswith("$"):
                    self.given[kind][name] = _amount(value, (*written, "resources", kind, name))

    @property
    def names(self) -> list[str]:
        return list(self.given[_REQUESTS] | self.given[_LIMITS])

    def amounts(self, name: str) -> tuple[_Amount | None, _Amount | None]:
        return self.given[_REQUESTS].get(name), self.given[_LIMITS].get(name)

    def keeps(self, kind: str, name: str) -> bool:
        return kind not in self.cleared and name not in self.given[kind]

    def own(self, kind: str, name: str) -> str:
        return f"{self.start}.{kind}.{json.dumps(name)}"

    def having(self, test: str) -> str:
        if self.container is None:
            return test
        return f"{self._path}[?name == {as_literal(self.container)} && ({test})]"

    def lacking(self, test: str) -> str:
        return f"!({self.having(test)})"


class Sizing:
    """The requests and limits that one rule's patches give to a pod or a template."""

    def __init__(self, patches: list[SpecPatch], *, is_whole: bool = False) -> None:
        self._path = patches[0].path if patches else ""
        self._pod = _Resources(self._path)
        found: dict[tuple[str, str], _Resources] = {}
        for path, spec, written in patches:
            self._pod.merge(spec, written, replaces=is_whole)
            for field in CONTAINER_LISTS:
                entries = as_list(spec.get(field))
                replaces = is_whole or "replace" in map(directive_of, entries)
                for index, entry in enumerate(map(as_map, entries)):
                    if isinstance(name := entry.get("name"), str) and "resources" in entry:
                        each = found.setdefault((field, name), _Resources(f"{path}.{field}", name))
                        each.merge(entry, (*written, field, index), replaces=replaces)
        self._containers = list(found.values())

    def faults(self, *, doubts: bool) -> Iterator[Fault]:
        """What would get any pod refused."""
        for each in (self._pod, *self._containers):
            for name in each.names if each.is_told else ():
                yield from _faults(each, name, self._pod, doubts)
        # Of this, an ADMIT rule makes a condition instead: see `totals`.
        for name, bound in () if doubts else self._pod.given[_REQUESTS].items():
            requests = (each.amounts(name)[0] for each in self._containers)
            if (
                bound
                and sum(each.value for each in requests if each and each.is_regular) > bound.value
            ):
                cause = f"the containers request more {name} than the pod"
                yield Fault(bound.written, cause, "raise the pod's request")

    def requirements(self) -> Iterator[str]:
        for name in self._pod.names:
            yield from _pair(self._pod, name)
            if limit := self._pod.amounts(name)[1]:
                sized = (each for each in self._containers if not each.keeps(_LIMITS, name))
                others = "".join(f"name != {as_literal(each.container)} && " for each in sized)
                own = f"quantity(resources.limits.{json.dumps(name)})"
                yield f"!({self._path}.containers[?{others}{own} > {limit}])"
        for each in self._containers:
            yield from _wholesale(each, self._pod)
            for name in each.names:
                yield from _pair(each, name)
                yield from _within_pod(each, name, self._pod) if _is_shared(name) else ()

    def totals(self) -> Iterator[Total]:
        """Init containers count in full, which is more than the server counts."""
        for name in self._pod.names:
            if bound := _first(self._pod.amounts(name)):
                given = (_first(each.amounts(name)) for each in self._containers)
                left = bound.value - sum(each.value for each in given if each)
                sized = (str(c.container) for c in self._containers if c.amounts(name)[0])
                # Amounts are whole thousandths. Half of one absorbs the rounding of their sum.
                yield Total(self._path, name, tuple(sized), float(left + Fraction(1, 2000)))


def _faults(resources: _Resources, name: str, pod: _Resources, doubts: bool) -> Iterator[Fault]:
    request, limit = resources.amounts(name)
    pod_limit = pod.amounts(name)[1]
    if not (given := request or limit):
        return
    lacks_limit = not limit and not resources.keeps(_LIMITS, name)
    is_unequal = request and limit and request.value != limit.value
    # The server compares only these with the pod's limit, until it fills in the pod's requests.
    is_compared = doubts or (limit and limit.is_regular)
    if resources is pod and not _is_shared(name):
        cause = "a pod's own resources can be only cpu, memory and huge pages"
        yield Fault(given.written, cause, "set it on a container")
    elif is_extended(name) and given.value.denominator != 1:
        yield Fault(given.written, f"{name} comes only in whole units", "round it")
    elif _needs_limit(name) and (lacks_limit or is_unequal):
        cause = f"the request for {name} must equal its limit"
        yield Fault(given.written, cause, "give both the same amount")
    elif _lacks_basics(resources, name) and not any(resources.keeps(*each) for each in _BASICS):
        cause = f"{name} needs cpu or memory beside it"
        yield Fault(given.written, cause, "add a request for one of them")
    elif request and limit and request.value > limit.value:
        cause = f"the request for {name} is above its limit"
        yield Fault(request.written, cause, "lower the request, or raise the limit")
    elif pod_limit and is_compared and (largest := limit or given).value > pod_limit.value:
        cause = f"this amount of {name} is above the pod's limit"
        yield Fault(largest.written, cause, "lower it, or raise the pod's limit")


def _pair(resources: _Resources, name: str) -> Iterator[str]:
    """Where the patches give one of a request and its limit, and the object has the other."""
    request, limit = resources.amounts(name)
    own_request, own_limit = (f"quantity({resources.own(kind, name)})" for kind in KINDS)
    if request and resources.keeps(_LIMITS, name):
        if _needs_limit(name):
            yield resources.having(f"{own_limit} == {request}")
        else:
            yield resources.lacking(f"{own_limit} < {request}")
    elif resources.keeps(_REQUESTS, name):
        if _needs_limit(name):
            differs = f" && {own_request} != {limit}" if limit else ""
            yield resources.lacking(resources.own(_REQUESTS, name) + differs)
        elif limit:
            yield resources.lacking(f"{own_request} > {limit}")
    if (request or limit) and _lacks_basics(resources, name):
        yield resources.having(" || ".join(resources.own(*each) for each in _BASICS))


def _lacks_basics(resources: _Resources, name: str) -> bool:
    has_basics = any(resources.given[kind].get(each) for kind, each in _BASICS)
    return name.startswith(HUGE_PAGES) and not has_basics


def _wholesale(container: _Resources, pod: _Resources) -> Iterator[str]:
    if _REQUESTS in container.cleared:  # A missing request becomes the limit, which may be more.
        if pod.cleared != set(KINDS):
            yield f"!({pod.start}.requests || {pod.start}.limits)"
    elif _LIMITS in container.cleared:
        others = "".join(f"@ != {as_literal(name)} && " for name in container.names)
        requests = f"{container.start}.requests"
        yield container.lacking(f"{requests} && keys({requests})[?{others}({_NEEDS_LIMIT})]")


def _within_pod(container: _Resources, name: str, pod: _Resources) -> Iterator[str]:
    request, limit = container.amounts(name)
    if limit and pod.keeps(_LIMITS, name):
        yield f"!(quantity({pod.own(_LIMITS, name)}) < {limit})"
    if pod.amounts(name)[0] or (container.keeps(_REQUESTS, name) and not limit):
        return
    # Given any limit, the server fixes the pod's requests at what its containers request by then.
    # So a container's request must not grow.
    own = container.own(_REQUESTS, name)
    if request:
        no_growth = [container.having(f"quantity({own}) >= {request}")]
    elif container.keeps(_REQUESTS, name):
        no_growth = [container.having(own)]
    elif limit:
        no_growth = [container.having(f"quantity({own}) >= {limit}")]
    elif container.keeps(_LIMITS, name):
        no_growth = [container.lacking(container.own(_LIMITS, name))]
    else:
        return
    if not any(pod.given[_LIMITS].values()):
        if pod.cleared == set(KINDS):
            return
        no_growth.append(f"!({pod.own(_REQUESTS, name)} || {pod.start}.limits)")
    yield " || ".join(no_growth)


def _amount(value: Any, written: KeyPath) -> _Amount | None:
    quantity = parse_quantity(str(value))
    amount = quantity.amount() if quantity else None
    if amount is None:
        return None
    # The server rounds up to thousandths before it compares.
    return _Amount(str(value), Fraction(math.ceil(amount * 1000), 1000), written)


def _first(amounts: tuple[_Amount | None, _Amount | None]) -> _Amount | None:
    """The request, or else the limit, which the server then takes for it."""
    return amounts[0] or amounts[1]


def is_extended(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name


def _needs_limit(name: str) -> bool:
    """Whether its request must equal its limit."""
    return is_extended(name) or name.startswith(HUGE_PAGES)


def _is_shared(name: str) -> bool:
    """Whether the pod as a whole can have it."""
    return name in ("cpu", "memory") or name.startswith(HUGE_PAGES)
