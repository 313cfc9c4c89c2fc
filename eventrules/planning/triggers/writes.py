"""What the triggers that write to an existing object have in common."""

from collections.abc import Iterable, Mapping

from eventrules.language.trees import Fault
from eventrules.planning.errors import PlanError
from eventrules.planning.objects import Located, Object


def preconditions(target: Located) -> dict[str, str]:
    return {
        key: target.metadata[key] for key in ("uid", "resourceVersion") if key in target.metadata
    }


def with_labels(body: Object, labels: Mapping[str, str]) -> Object:
    if not labels:
        return body
    metadata = body.get("metadata") or {}
    return {
        **body,
        "metadata": {**metadata, "labels": {**(metadata.get("labels") or {}), **labels}},
    }


def refuse(faults: Iterable[Fault]) -> None:
    for fault in faults:
        raise PlanError(f"{fault.cause}; {fault.fix}")
