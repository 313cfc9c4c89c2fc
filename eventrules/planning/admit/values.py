"""Tests that keep a computed value from failing its field's validation."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import Any, NamedTuple

from eventrules.kube.field_types import Shape
from eventrules.kube.json import as_map
from eventrules.kube.merge.directives import PATCH, is_directive
from eventrules.kube.validation.constraints import APPARMOR
from eventrules.kube.validation.formats import (
    CHECKED_KEYS,
    FieldFormat,
    is_required,
    key_format,
    value_format,
)
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, as_operand, computed_in, may_be_equal
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.trees import KeyPath, path_text
from eventrules.planning.admit.patches import AdmitPatch, OwnName

_METADATA = "meta.v1.ObjectMeta."
_UNIQUE_KEYS = (".schedulingGates", ".volumeMounts", ".volumes")
_SAME = "this could come out the same as another key"
_WRITE_OUT = "write it out, in a trigger with `when` for each value"


class FormattedValue(NamedTuple):
    value: Computed
    format: FieldFormat
    avoids_checked_keys: bool = False

    @property
    def words(self) -> str:
        types, pattern, longest, bounds = self.format
        parts = [
            f"is a {' or '.join(types)}",
            pattern and f"matches {pattern}",
            longest and f"has at most {longest:,} characters",
            bounds and f"is from {bounds[0]:,} to {bounds[1]:,}",
            self.avoids_checked_keys and "is no key whose value Kubernetes checks",
        ]
        return f'"{self.value}" ' + ", and ".join(str(each) for each in parts if each)

    @property
    def test(self) -> str:
        name, (types, pattern, longest, bounds) = as_operand(self.value), self.format
        tests = [" || ".join(f"type({name}) == '{each}'" for each in types)]
        if longest:
            tests.append(f"length({name}) <= `{longest}`")
        if pattern:
            tests.append(f"regex_match({as_literal(f'^({pattern})$')}, {name})")
        if bounds:
            within = f"{name} >= `{bounds[0]}` && {name} <= `{bounds[1]}`"
            tests.append(f"!(type({name}) == 'number') || {within}" if types[1:] else within)
        if self.avoids_checked_keys:
            tests.append(f"!regex_match({as_literal(CHECKED_KEYS)}, {name})")
        test = " && ".join(f"({each})" if " || " in each else each for each in tests)
        return f"{name} == `null` || {test}" if self.value.is_optional else test


def formatted_values(patch: AdmitPatch, shape: Shape) -> list[FormattedValue]:
    """Raises LanguageError for a value whose field has no known format."""

    def refusal(cause: str, fix: str, value: Computed) -> LanguageError:
        written = patch.values[value.name].written
        cause = cause.format(path=path_text(written))
        return LanguageError(cause, fix, ("triggers", patch.index, "patch", *written))

    def of_key(key: Computed, field: str, shape: Shape, siblings: list[str]) -> FormattedValue:
        found = key_format(field, shape)
        # The table has a test for AppArmor's.
        is_checked = field.startswith(_METADATA) and _is_checked(key) and key.start != APPARMOR
        if found is None or key.is_optional or is_directive(key.start) or is_checked:
            raise refusal("ADMIT cannot compute this key, or leave it out", _WRITE_OUT, key)
        if any(may_be_equal(key, each) for each in siblings if each is not key):
            fix = "begin it with text of its own, or give it a trigger of its own"
            raise refusal(_SAME, fix, key)
        return FormattedValue(key, found, field.startswith(_METADATA) and not _is_checked(key))

    def of_value(value: Computed, field: str, shape: Shape, path: KeyPath) -> FormattedValue:
        if shape.type in ("list", "map", "struct"):
            fix = "write out its entries, each with a placeholder"
            raise refusal("with ADMIT, a placeholder cannot give a whole list or map", fix, value)
        found = value_format(field, shape)
        # A workload's selector must match its template, and a node's fields take other values.
        is_selector = "selector" in path or "matchFields" in path
        is_checked = field.startswith(_METADATA) and _is_checked(path[-1])
        if found is None or is_selector or is_checked or path[-1] == PATCH:
            cause = "ADMIT cannot tell which values the server takes for {path}"
            raise refusal(cause, _WRITE_OUT, value)
        if value.is_optional and is_required(field, shape):
            raise refusal("the server refuses an object without {path}", "use `when`", value)
        return FormattedValue(value, found)

    def require_distinct(entries: list[Any], shape: Shape) -> None:
        """A list may be written whole, and the server refuses two entries of one key."""
        keys = [each.get(shape.merge_key) for each in map(as_map, entries) if PATCH not in each]
        keys = [each for each in keys if not isinstance(each, OwnName)]
        for one, other in permutations(keys, 2) if any(computed_in(keys)) else ():
            if isinstance(one, Computed) and may_be_equal(one, other):
                raise refusal(_SAME, "begin it with text of its own", one)

    def walk(part: Any, field: str, shape: Shape, path: KeyPath) -> Iterator[FormattedValue]:
        if isinstance(part, Computed) and not isinstance(part, OwnName):
            yield of_value(part, field, shape, path)
        elif isinstance(part, list):
            if field.endswith(_UNIQUE_KEYS):
                require_distinct(part, shape)
            for entry in part:
                yield from walk(entry, field, shape.item, path)
        elif isinstance(part, dict):
            for key, value in part.items():
                if isinstance(key, Computed):
                    yield of_key(key, field, shape, [each for each in part if each != PATCH])
                name = key.partition("/")[2] if is_directive(key) else key
                own = f"{shape.name}.{name}" if shape.name else field
                yield from walk(value, own, shape.child(name), (*path, key))

    return list(walk(patch.body, "", shape, ()))


def _is_checked(key: str | int) -> bool:
    return bool(re.match(CHECKED_KEYS, str(key)))
