"""Knows the marks that a delete or an eviction leaves on an object that does not go at once."""

from eventrules.kube.objects import Object
from eventrules.planning.label import fingerprint

_METADATA = ("deletionTimestamp", "deletionGracePeriodSeconds", "generation")
_FINALIZERS = ("foregroundDeletion", "orphan")


class Removal:
    def __init__(self, before: Object, *, evicted: bool) -> None:
        self._evicted = evicted
        self._deadline = before["metadata"].get("deletionTimestamp")
        self._fingerprint = fingerprint(self._unmarked(before))

    def explains(self, body: Object) -> bool:
        """Whether nothing else has changed since."""
        return fingerprint(self._unmarked(body)) == self._fingerprint

    def shows_in_full(self, body: Object) -> bool:
        """An eviction writes a condition first, and the deadline in a second version."""
        return bool(body["metadata"].get("deletionTimestamp") != self._deadline)

    def _unmarked(self, body: Object) -> Object:
        metadata = {key: value for key, value in body["metadata"].items() if key not in _METADATA}
        finalizers = metadata.get("finalizers") or ()
        metadata["finalizers"] = [name for name in finalizers if name not in _FINALIZERS]
        status = body.get("status", {})
        if self._evicted:
            conditions = status.get("conditions") or ()
            others = [each for each in conditions if each["type"] != "DisruptionTarget"]
            status = {**status, "conditions": others}
        elif (body["apiVersion"], body["kind"]) == ("v1", "Namespace"):
            status = {**status, "phase": None}
        return {**body, "metadata": metadata, "status": status}
