"""What the server has given to an existing object, and would not take in a new one."""

from copy import deepcopy

from eventrules.kube.creation import FROM_PRIORITY_CLASS
from eventrules.kube.diff import value_at
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Located, Object

_JOB_LABELS = [
    f"{prefix}{key}"
    for prefix in ("", "batch.kubernetes.io/")
    for key in ("controller-uid", "job-name")
]


def resubmitted(created: Located, patched: Object) -> Object:
    """`patched` as a client could send it. `created` is the `as_created` that it was made from.

    A value that the patch has changed stays. So does a pod's token volume: a policy sees it too,
    and the server adds no second one.
    """
    body = deepcopy(patched)
    old, spec = as_map(created.object.get("spec")), as_map(body.get("spec"))
    match str(created.resource):
        case "pods":
            _drop_unchanged(spec, old, "ephemeralContainers", "overhead", *FROM_PRIORITY_CLASS)
        case "jobs.batch" if not old.get("manualSelector"):
            _drop_unchanged(spec, old, "selector")
            for path in (("metadata", "labels"), ("spec", "template", "metadata", "labels")):
                labels, before = (as_map(value_at(each, path)) for each in (body, created.object))
                _drop_unchanged(labels, before, *_JOB_LABELS)
        case "services":
            addresses = () if old.get("clusterIP") == "None" else ("clusterIP", "clusterIPs")
            _drop_unchanged(spec, old, "healthCheckNodePort", *addresses)
            taken = [as_map(each).get("nodePort") for each in as_list(old.get("ports"))]
            for port in map(as_map, as_list(spec.get("ports"))):
                if port.get("nodePort") in taken:
                    port.pop("nodePort", None)
    return body


def _drop_unchanged(new: Object, old: Object, *keys: str) -> None:
    for key in keys:
        if new.get(key) == old.get(key):
            new.pop(key, None)
