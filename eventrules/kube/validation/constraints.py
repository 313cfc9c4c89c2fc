"""The kinds of row in the table. No message quotes a value, apart from a key or a name.

A `Predicate` or a `Choice` is about one value, so it is judged wherever that value is known. A
`Relation` is about several fields, of which a patch may give only some. It finds `faults` in what
is known, and gives an ADMIT rule tests for the objects that the rest `clashes` with.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum
from typing import Any, NamedTuple

from eventrules.kube.diff import value_at
from eventrules.kube.field_types import Shape
from eventrules.kube.json import as_list, as_map, is_template
from eventrules.kube.merge.directives import directive_of
from eventrules.kube.validation.resources import CONTAINER_LISTS, Sizing, SpecPatch
from eventrules.language.expressions.computed import Computed, as_operand
from eventrules.language.expressions.tokens import as_key
from eventrules.language.trees import Fault, KeyPath, key_text, path_text
from eventrules.language.values import Map

_BLANK = (None, "")
KEEP_ONE = "keep one"
APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
_ADMIN = "CAP_SYS_ADMIN"


class Severity(IntEnum):
    """What the server does with a value that breaks a row, and so who objects to it."""

    DOUBTFUL = 1  # Some places or versions refuse it. ADMIT must not risk that.
    USELESS = 2  # It is stored, but means nothing. `check` warns too.
    REFUSED = 3  # A preview fails too.


class Predicate(NamedTuple):
    """A test that a value must pass. The cause can name its `{path}`, or its `{key}` in a map."""

    is_valid: Callable[[Any], object]
    fix: str
    cause: str = "the server would refuse this value of {path}"
    of_key: bool = False  # The test is of the key instead.
    severity: Severity = Severity.REFUSED

    def faults(self, value: Any, path: KeyPath) -> Iterator[Fault]:
        if not self.is_valid(path[-1] if self.of_key else value):
            cause = self.cause.format(path=path_text(path), key=key_text(str(path[-1])))
            yield Fault(path, cause, self.fix)


class Choice:
    """One of a few words, or none."""

    of_key = False

    def __init__(self, *words: str, severity: Severity = Severity.REFUSED) -> None:
        self.words, self.severity = words, severity

    def faults(self, value: str, path: KeyPath) -> Iterator[Fault]:
        if value not in ("", *self.words):
            by_lower = {word.lower(): word for word in self.words}
            close = get_close_matches(value.lower(), by_lower, n=1)
            fix = f"did you mean {by_lower[close[0]]}?" if close else "use one of those"
            yield Fault(path, f"{path_text(path)} is one of {', '.join(self.words)}", fix)


class Struct(NamedTuple):
    """What is known of one struct in an object or a patch."""

    fields: Map  # Without those that are placeholders. A null is absent.
    shape: Shape
    path: KeyPath
    is_whole: bool  # Whether a field that is left out is absent too.
    whole_object: Map | None  # None in a patch.
    doubts: bool  # Whether what only may be refused counts.


class Relation:
    """A row about the fields of one struct. Its tests are expressions, whose paths begin `at`."""

    def faults(self, struct: Struct) -> Iterator[Fault]:
        return iter(())

    def is_lacking(self, fields: Map) -> bool:
        """Whether the struct would be refused if it had only these fields."""
        return False

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        return iter(())


@dataclass(frozen=True)
class Required(Relation):
    """A field that must have a value."""

    key: str
    fix: str

    def faults(self, struct: Struct) -> Iterator[Fault]:
        path = (*struct.path, self.key)
        if struct.fields.get(self.key, True) is None:
            yield Fault(path, f"{path_text(path)} cannot be removed", "leave it out")
        elif struct.is_whole and self.is_lacking(struct.fields):
            yield Fault(struct.path, f"{path_text(path)} would be missing", self.fix)

    def is_lacking(self, fields: Map) -> bool:
        return not fields.get(self.key)


@dataclass(frozen=True)
class OneOf(Relation):
    """Fields that exclude each other: all of the struct's, but for the `common` ones."""

    common: tuple[str, ...] = ()
    needs_one: bool = False

    def faults(self, struct: Struct) -> Iterator[Fault]:
        given = [key for key in self._choices(struct.shape) if struct.fields.get(key) not in _BLANK]
        where = path_text(struct.path)
        if len(given) > 1:
            yield _both(struct, *given)
        elif struct.is_whole and self.is_lacking(struct.fields):
            fix = f"give it one of {', '.join(self._choices(struct.shape))}"
            yield Fault(struct.path, f"{where} would be incomplete", fix)

    def is_lacking(self, fields: Map) -> bool:
        return self.needs_one and all(key in self.common for key in fields)

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        named = [key for key in self._choices(shape) if key in patch]
        others = [key for key in self._choices(shape) if key not in patch]
        if all(patch[key] in _BLANK for key in named):
            return
        if len(others) > len(named) and "name" in shape.fields:  # A volume has thirty sources.
            yield " && ".join(f"{at}{key} == `null`" for key in named)
        else:
            yield from (f"{at}{key} != `null`" for key in others)

    def _choices(self, shape: Shape) -> list[str]:
        return [key for key in shape.fields if key not in self.common]


@dataclass(frozen=True)
class OnlyWithType(Relation):
    """A field that is allowed with only one value of `type`."""

    key: str
    type: str

    def faults(self, struct: Struct) -> Iterator[Fault]:
        has_other_type = struct.fields.get("type") not in (*_BLANK, self.type)
        if has_other_type and struct.fields.get(self.key) is not None:
            path = (*struct.path, self.key)
            yield Fault(path, f"{path_text(path)} needs the type {self.type}", "set it to null")

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        if patch.get("type", self.type) != self.type and self.key not in patch:
            yield f"{at}{self.key} != `null`"


class SelectsTemplate(Relation):
    """A workload's selector must match its template. A ReplicationController's is a plain map."""

    def faults(self, struct: Struct) -> Iterator[Fault]:
        spec, place = struct.fields, (*struct.path, "selector")
        selected, labels = self._selected(spec, struct.shape), as_map(self._labels(spec))
        if is_template(str([spec.get("selector"), value_at(spec, ("template", "metadata"))])):
            return
        differ = [k for k, v in selected.items() if v is not None and labels.get(k) != v]
        differ = [key for key in differ if not key.startswith("$")]
        # The server adds labels to a Job's template, unless its selector is manual.
        is_final = spec.get("manualSelector", "manualSelector" not in struct.shape.fields)
        if struct.is_whole and is_final:
            needs = map(as_map, as_list(value_at(spec, ("selector", "matchExpressions"))))
            differ += (str(need.get("key")) for need in needs if not self._meets(labels, need))
        elif not struct.doubts:
            differ = [key for key in differ if key in labels]
        if differ and struct.doubts:
            fix = "give the same labels in template.metadata.labels"
            yield Fault(place, "this selector may not match the template", fix)
        elif differ:
            cause = f"{path_text(place)} would not match the template's label {key_text(differ[0])}"
            yield Fault(place, cause, "give the label a value that the selector asks for")

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        labels = self._labels(patch)
        if labels is None or directive_of(labels):
            yield f"{at}selector"
            return
        for key in (key for key in as_map(labels) if key not in self._selected(patch, shape)):
            if shape.child("selector").type == "map":
                yield changed_value(f"{at}selector", key, labels[key])
            else:
                yield changed_value(f"{at}selector.matchLabels", key, labels[key])
                yield f"{at}selector.matchExpressions[?key == {as_operand(key)}]"

    def _selected(self, spec: Map, shape: Shape) -> Map:
        is_map = shape.child("selector").type == "map"
        return as_map(value_at(spec, ("selector",) if is_map else ("selector", "matchLabels")))

    def _labels(self, spec: Map) -> Any:
        return as_map(value_at(spec, ("template", "metadata"))).get("labels", {})

    def _meets(self, labels: Map, need: Map) -> bool:
        value, operator = labels.get(str(need.get("key"))), need.get("operator")
        has = value in as_list(need.get("values")) if "In" in str(operator) else value is not None
        return has == (operator in ("In", "Exists"))


class NamesFit(Relation):
    """In a pod's spec, no two containers share a name, and each mount names a volume.

    One trigger may add what another needs, so an ADMIT rule gets its tests from all at once.
    """

    def faults(self, struct: Struct) -> Iterator[Fault]:
        if not (struct.is_whole and struct.whole_object):
            return
        # A StatefulSet's claims are volumes too.
        claims = value_at(struct.whole_object, ("spec", "volumeClaimTemplates"))
        sources = str([struct.fields.get("volumes"), claims])
        volumes = {str(value_at(each, ("name",))) for each in as_list(struct.fields.get("volumes"))}
        volumes |= {str(value_at(each, ("metadata", "name"))) for each in as_list(claims)}
        seen, are_told = set(), not is_template(sources)
        for field in CONTAINER_LISTS:
            for index, container in enumerate(as_list(struct.fields.get(field))):
                path, name = (*struct.path, field, index), as_map(container).get("name")
                if name and str(name) in seen and not is_template(name):
                    yield Fault(path, f"two containers would be named {name}", "rename one")
                seen.add(str(name))
                for mount in as_list(value_at(container, ("volumeMounts",))) if are_told else ():
                    volume = as_map(mount).get("name")
                    if volume and str(volume) not in volumes and not is_template(volume):
                        cause = f"the container {name} would mount {volume}, which is no volume"
                        yield Fault(path, cause, "add the volume, or remove the mount")


class AmountsFit(Relation):
    """A pod's requests and limits. `Sizing` gives an ADMIT rule its tests, for all triggers."""

    def faults(self, struct: Struct) -> Iterator[Fault]:
        sizing = Sizing([SpecPatch("", struct.fields, struct.path)], is_whole=struct.is_whole)
        return sizing.faults(doubts=struct.doubts)


@dataclass(frozen=True)
class Excludes(Relation):
    """Two fields, of which an object may have only one."""

    one: tuple[str, ...]
    other: tuple[str, ...]
    severity: Severity = Severity.REFUSED

    def faults(self, struct: Struct) -> Iterator[Fault]:
        counts = struct.doubts or self.severity is Severity.REFUSED
        if counts and value_at(struct.fields, self.one) and value_at(struct.fields, self.other):
            yield _both(struct, self.one[-1], self.other[-1])

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        for given, kept in ((self.one, self.other), (self.other, self.one)):
            if value_at(patch, given) and kept[-1] not in as_map(value_at(patch, kept[:-1])):
                yield at + ".".join(map(as_key, kept))


@dataclass(frozen=True)
class ExcludesFlags(Relation):
    """With this value of a flag, none of the others may be true."""

    key: str
    value: bool
    others: tuple[str, ...]

    def faults(self, struct: Struct) -> Iterator[Fault]:
        if struct.fields.get(self.key) is self.value:
            given = f"{self.key}: {json.dumps(self.value)}"
            yield from (_both(struct, given, key) for key in self.others if struct.fields.get(key))

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        if patch.get(self.key) is self.value:
            yield from (f"{at}{each}" for each in self.others if each not in patch)
        elif self.key not in patch and any(map(patch.get, self.others)):
            yield f"{at}{self.key} == {as_operand(self.value)}"


class NamesPortsOnce(Relation):
    """No two ports of a container share a name."""

    def faults(self, struct: Struct) -> Iterator[Fault]:
        ports = (each for each in as_list(struct.fields.get("ports")) if not directive_of(each))
        names = [str(name) for each in ports if (name := as_map(each).get("name"))]
        if len(set(names)) < len(names):
            yield Fault((*struct.path, "ports"), "two ports would have one name", "rename one")

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        ports = as_list(patch.get("ports"))
        for port in () if "replace" in map(directive_of, ports) else map(as_map, ports):
            if port.get("name") and not directive_of(port):
                name, number = as_operand(port["name"]), as_operand(port.get("containerPort"))
                yield f"{at}ports[?name == {name} && containerPort != {number}]"


class AppArmorAgrees(Relation):
    """The annotation must name a container, and cannot contradict a profile in its fields."""

    severity = Severity.DOUBTFUL  # That depends on the version, and on what the object had before.

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        profile = "securityContext.appArmorProfile"
        for key, value in as_map(value_at(patch, ("metadata", "annotations"))).items():
            if key.startswith(APPARMOR) and value is not None:
                test = f"concat('{APPARMOR}', name) == {as_operand(key)} && !({profile})"
                fits = " || ".join(f"{at}spec.{field}[?{test}]" for field in CONTAINER_LISTS)
                yield from (f"{at}spec.{profile}", f"!({fits})")


class NotPrivileged(Relation):
    """A container that may not escalate its privileges cannot have them from the start."""

    def faults(self, struct: Struct) -> Iterator[Fault]:
        if self._is_barred(struct.fields) and self._has_privileges(struct.fields):
            cause = f"{path_text(struct.path)} would be privileged, but may not escalate"
            yield Fault(struct.path, cause, "change privileged or allowPrivilegeEscalation")

    def clashes(self, patch: Map, shape: Shape, at: str) -> Iterator[str]:
        if self._is_barred(patch):
            yield from [f"{at}privileged"] * ("privileged" not in patch)
            yield f"{at}capabilities.add[?@ == '{_ADMIN}']"
        elif self._has_privileges(patch) and "allowPrivilegeEscalation" not in patch:
            yield f"{at}allowPrivilegeEscalation == `false`"

    def _is_barred(self, fields: Map) -> bool:
        return fields.get("allowPrivilegeEscalation") is False

    def _has_privileges(self, fields: Map) -> bool:
        added = as_list(value_at(fields, ("capabilities", "add")))
        return fields.get("privileged") is True or _ADMIN in added


def _both(struct: Struct, *given: str) -> Fault:
    cause = f"{path_text(struct.path) or 'it'} cannot have both {' and '.join(given)}"
    return Fault(struct.path, cause, KEEP_ONE)


def changed_value(path: str, key: str, value: Any) -> str:
    """A test for a map that has the key, with another value."""
    own = f"{path}.{json.dumps(key)}"
    if isinstance(key, Computed):
        own = f"lookup({path}, {as_operand(key)})"
    tests = [f"{own} != `null`"]
    if isinstance(value, Computed) and value.is_optional:
        tests.append(f"{as_operand(value)} != `null`")
    if value is not None:
        tests.append(f"{own} != {as_operand(value)}")
    return " && ".join(tests)
