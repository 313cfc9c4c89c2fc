"""A patch of either kind as a list of trees, so that one review serves both."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.objects import Resource
from eventrules.language.rules.rule import Trigger
from eventrules.language.trees import KeyPath

UNTOLD = "{{ … }}"  # A value that the rule's text does not give. It passes for any type.


class PatchChange(NamedTuple):
    tree: dict[str, Any]  # As a strategic patch would have it: null removes.
    operation: int | None = None  # Its index in a JSON patch.
    whole_at: int | None = None  # The depth of a value that is written just as it is.

    def place(self, path: KeyPath) -> KeyPath:
        """Where, in the trigger's body, this part of the tree was written."""
        return path if self.operation is None else (self.operation,)


def changes_of(trigger: Trigger, resource: Resource) -> Iterator[PatchChange]:
    source = trigger.body.source
    if trigger.kind == "patch" and isinstance(source, dict):
        yield PatchChange(source)
    for index, operation in enumerate(source if trigger.kind == "jsonPatch" else ()):
        if operation["op"] != "test":
            steps = [s.replace("~1", "/").replace("~0", "~") for s in operation["path"].split("/")]
            value = None if operation["op"] == "remove" else operation.get("value", UNTOLD)
            # A later operation may fill in what this value lacks.
            parent = operation["path"].rpartition("/")[0]
            later = (each["path"] for each in source[index + 1 :])
            is_last = not any(p.startswith(parent) and p.count("/") >= len(steps) for p in later)
            tree = nested(steps[1:], value, shape_of(resource))
            yield PatchChange(tree, index, len(steps) - 1 if is_last else None)


def nested(steps: Sequence[str], value: Any, shape: Shape) -> Any:
    """The value inside the maps and lists that the steps lead through."""
    in_list = []
    for step in steps:
        in_list.append(shape.type == "list" and (step == "-" or step.isdecimal() or "{{" in step))
        shape = shape.item if in_list[-1] else shape.child(step)
    for step, is_index in zip(reversed(steps), reversed(in_list), strict=True):
        value = [value] if is_index else {step: value}
    return value


def leaves(tree: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """What a tree sets. A list counts as one value, as does a map with a directive."""
    if isinstance(tree, dict) and not any(key in tree for key in ("$patch", "$retainKeys")):
        for key, value in tree.items():
            yield from leaves(value, (*path, key.partition("/")[2] if key[:1] == "$" else key))
    else:
        yield path, tree
