"""Fields that a policy cannot set, because of what the server does before or after it."""

from collections.abc import Iterator

from eventrules.kube.creation import FROM_PRIORITY_CLASS, LATER_METADATA
from eventrules.kube.json import as_map
from eventrules.kube.objects import Resource, is_pod
from eventrules.language.trees import Fault
from eventrules.language.values import Map

_IN_A_POD = {
    **dict.fromkeys(FROM_PRIORITY_CLASS, ("whose class gives another", "set `priorityClassName`")),
    "nodeName": ("that has a scheduling gate", "choose the node with `nodeSelector`"),
    "ephemeralContainers": ("that has any", "remove it"),
    "overhead": ("whose RuntimeClass gives another", "set `runtimeClassName`"),
}
_IN_TEMPLATE = "set it in the workload's template"


def refused_parts(resource: Resource, patch: Map) -> Iterator[Fault]:
    for key in as_map(patch.get("metadata")):
        if key in (*LATER_METADATA, "name", "namespace"):
            yield Fault(("metadata", key), f"ADMIT cannot set metadata.{key}", "leave it out")
    if as_map(patch.get("metadata")).get("generateName", "") is None:
        cause = "metadata.generateName cannot be removed"
        yield Fault(("metadata", "generateName"), cause, "leave it out")
    for key in sorted(patch.keys() & {"apiVersion", "kind", "status"}):
        yield Fault((key,), f"ADMIT cannot set {key}", "leave it out")
    spec = as_map(patch.get("spec")) if is_pod(resource) else {}
    for key, value in spec.items():
        if key in _IN_A_POD and value is not None:
            which, fix = _IN_A_POD[key]
            yield Fault(("spec", key), f"with {key}, the server would refuse a pod {which}", fix)
    # ServiceAccount admission runs before policies, and takes back nothing that it added.
    if spec.get("automountServiceAccountToken", True) is not True:
        cause = "a pod's token is already mounted when a policy runs, and would stay"
        fix = f"{_IN_TEMPLATE}, or on the ServiceAccount"
        yield Fault(("spec", "automountServiceAccountToken"), cause, fix)
    for key in sorted(spec.keys() & {"serviceAccount", "serviceAccountName"}):
        cause = "a pod already has its account's pull secrets and token volume when a policy runs"
        yield Fault(("spec", key), cause, _IN_TEMPLATE)
