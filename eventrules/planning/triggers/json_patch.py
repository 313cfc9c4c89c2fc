"""`jsonPatch`: the operations of RFC 6902."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from eventrules.kube.approval import APPROVAL, decision_faults
from eventrules.kube.diff import value_at
from eventrules.kube.merge.patch import merge_patch
from eventrules.kube.objects import Located, Object, looks_like_object
from eventrules.kube.scale import REPLICAS, SCALE, scale_of
from eventrules.kube.validation import ignored
from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.rules.rule import Trigger
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.text import canonical_json
from eventrules.language.trees import Fault
from eventrules.planning.actions import JSON_PATCH, Action, PlanError
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.writes import (
    PATCH_OPTIONS,
    as_served,
    patch_request,
    preconditions,
    refuse,
    scalable,
    scale_to,
    subresource_faults,
    with_schema,
)

_NEEDS = {
    "add": "value",
    "remove": None,
    "replace": "value",
    "move": "from",
    "copy": "from",
    "test": "value",
}
_POINTERS = ("path", "from")


def plan(call: Call) -> Action:
    target = call.target
    operations = [op for n in range(len(call.trigger.body.source)) if (op := _operation(call, n))]
    refuse(subresource_faults(as_served(target.resource, {}, call), call.trigger))
    if call.trigger.subresource == SCALE:
        return _scale(scalable(call), operations, call.trigger)
    result = _apply(operations, target.object)
    changes = merge_patch(target.object, result)
    refuse(ignored.in_patch(as_served(target.resource, changes, call), changes, call.trigger))
    if canonical_json(result) == canonical_json(target.object):
        return Action(target.ref, None, target.object, target.object)
    if call.trigger.subresource == APPROVAL:
        refuse(decision_faults(target.object, result))
    # Setting the version makes a stale patch a conflict; a failed `test` would be a bare 422.
    operations += [
        {"op": "add", "path": f"/metadata/{key}", "value": value}
        for key, value in preconditions(target).items()
    ]
    write = patch_request(call, operations, JSON_PATCH)
    schema = with_schema(target.resource, changes, call.scope.facts).schema
    return Action(target.ref, write, target.object, result, schema=schema)


def _scale(target: Located, operations: list[Object], trigger: Trigger) -> Action:
    before = scale_of(target)
    if not (changes := merge_patch(before, _apply(operations, before))):
        return Action(target.ref, None, target.object, target.object)
    refuse(ignored.in_patch(target.resource, changes, trigger))
    return scale_to(target, value_at(changes, REPLICAS))


def _operation(call: Call, index: int) -> Object | None:
    """None when an optional placeholder leaves part of the operation out."""
    operation: Object = {}
    for key, source in call.trigger.body.source[index].items():
        part = call.trigger.body.part(index, key)
        if source is None or part is None:
            operation[key] = None
            continue
        escape = _pointer_step if key in _POINTERS else None
        operation[key] = part.render(call.evaluate, escape=escape, patch=key == "value")
        if operation[key] is None:
            return None
    return operation


def _pointer_step(text: str) -> str:
    return text.replace("~", "~0").replace("/", "~1")


def _apply(operations: list[Object], live: Object) -> Object:
    import jsonpatch  # Few rules need it.

    result: Any = deepcopy(live)
    for number, operation in enumerate(deepcopy(operations), 1):
        try:
            result = jsonpatch.apply_patch(result, [operation], in_place=True)
        except jsonpatch.JsonPatchTestFailed:
            raise PlanError(f"operation {number}: the test does not hold") from None
        except (
            jsonpatch.JsonPatchException,
            jsonpatch.JsonPointerException,
            TypeError,
            ValueError,
            LookupError,
        ):
            # The library's messages quote the object.
            raise PlanError(
                f"operation {number} ({operation['op']}): the object has no such path"
            ) from None
    if not looks_like_object(result) or not all(
        isinstance(result["metadata"].get(part) or {}, dict) for part in ("labels", "annotations")
    ):
        raise PlanError("the operations leave no valid metadata")
    return dict(result)


def _check(trigger: Trigger) -> Iterable[Fault]:
    for index, operation in enumerate(trigger.body.source):
        needed = _NEEDS[operation["op"]]
        if needed and needed not in operation:
            yield Fault((index,), f"{operation['op']} needs {needed}", f"add `{needed}:`")
        for key in _POINTERS:
            pointer = operation.get(key, "/")
            if not pointer.startswith("/"):
                fix = "write it as /metadata/labels/NAME, with ~1 for a slash in a key"
                if has_placeholder(pointer):
                    fix = "begin with a literal step: a placeholder can fill in one step only"
                yield Fault((index, key), f"{key} must start with a slash", fix)


KIND = TriggerKind(
    TriggerSyntax(
        "jsonPatch",
        {
            "type": "array",
            "minItems": 1,
            "x-literal": True,
            "description": "JSON Patch operations (RFC 6902).",
            "items": {
                "type": "object",
                "x-literal": True,
                "required": ["op", "path"],
                "additionalProperties": False,
                "properties": {
                    "op": {"type": "string", "enum": list(_NEEDS), "x-literal": True},
                    "path": {"type": "string"},
                    "from": {"type": "string"},
                    "value": {},
                },
            },
        },
        options=PATCH_OPTIONS,
        check=_check,
    ),
    plan,
    Reach.TARGET,
    verbs=("patch",),
)
