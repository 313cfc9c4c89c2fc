"""What a delete or an eviction writes on an object that does not go at once."""

from eventrules.planning.identity import fingerprint
from eventrules.planning.objects import Object

_METADATA = ("deletionTimestamp", "deletionGracePeriodSeconds", "generation")
_FINALIZERS = ("foregroundDeletion", "orphan", "customresourcecleanup.apiextensions.k8s.io")
_CONDITIONS = {"Pod": "DisruptionTarget", "CustomResourceDefinition": "Terminating"}


def differ_only_by_deletion(before: Object, after: Object) -> bool:
    return fingerprint(_unmarked(before)) == fingerprint(_unmarked(after))


def _unmarked(body: Object) -> Object:
    metadata = {key: value for key, value in body["metadata"].items() if key not in _METADATA}
    finalizers = metadata.get("finalizers") or ()
    metadata["finalizers"] = [name for name in finalizers if name not in _FINALIZERS]
    status = body.get("status")
    if body["apiVersion"] in ("v1", "apiextensions.k8s.io/v1") and isinstance(status, dict):
        if body["kind"] == "Namespace":
            status = {**status, "phase": None}
        elif mark := _CONDITIONS.get(body["kind"]):
            conditions = status.get("conditions") or ()
            status = {**status, "conditions": [each for each in conditions if each["type"] != mark]}
    return {**body, "metadata": metadata, "status": status}
