"""An object, and a patch of it, at the moment when the API server admits it."""

import re
from collections.abc import Collection

from eventrules.kube.field_types import shape_of
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.defaulting import stored_object, with_defaults, with_object_defaults
from eventrules.kube.objects import NAME_LABEL, Located, Object, Resource, is_namespace, is_pod

GATES = "schedulingGates"
# The server works these out from the class, and refuses a pod whose values differ.
FROM_PRIORITY_CLASS = ("priority", "preemptionPolicy")
_FROM_CLASS = {"priorityClassName": FROM_PRIORITY_CLASS, "runtimeClassName": ("overhead",)}
LATER_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
)
_LONGEST_NAME_BASE = 58
_RANDOM_SUFFIX = "[bcdfghjklmnpqrstvwxz2456789]{5}"
TOLERATED_BY_DEFAULT = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def as_created(watched: Located) -> Located:
    """With its defaults, and without what it got later."""
    resource, shape = watched.resource, shape_of(watched.resource)
    metadata = {key: part for key, part in watched.metadata.items() if key not in LATER_METADATA}
    if _has_generated_name(metadata):
        del metadata["name"]
    if is_namespace(resource) and "name" in metadata:
        metadata["labels"] = {**watched.labels, NAME_LABEL: metadata["name"]}
    stored = stored_object(watched.object | {"metadata": metadata}, {}, shape)
    body = with_object_defaults(with_defaults(stored, shape), shape)
    body.pop("status", None)
    if is_pod(resource):
        body["spec"] = _pod_spec(as_map(body["spec"]), as_map(watched.object.get("status")))
    elif str(resource) == "jobs.batch":
        body = _job(body)
    elif str(resource) == "replicationcontrollers":
        spec = as_map(body.get("spec"))
        body["spec"] = spec | {"selector": spec.get("selector") or _template_labels(spec)}
    return Located(resource, body)


def complete_patch(resource: Resource, patch: Object) -> Object:
    """With what the server needs beside it."""
    spec = as_map(patch.get("spec"))
    derived = [each for key, fields in _FROM_CLASS.items() if key in spec for each in fields]
    if is_pod(resource) and derived:
        return patch | {"spec": spec | dict.fromkeys(derived)}
    return patch


def split_gates(resource: Resource, patch: Object) -> tuple[Object, Object]:
    """The patch for a pod that has a node, which the server refuses with a gate; and the rest."""
    spec = as_map(patch.get("spec"))
    if not (is_pod(resource) and GATES in spec):
        return patch, {}
    others = {key: value for key, value in spec.items() if key != GATES}
    return patch | {"spec": others}, {"spec": {GATES: spec[GATES]}}


def patch_for(created: Located, patch: Object) -> Object:
    patch = complete_patch(created.resource, patch)
    has_node = (as_map(created.object.get("spec")) | as_map(patch.get("spec"))).get("nodeName")
    return split_gates(created.resource, patch)[0] if has_node else patch


def _has_generated_name(metadata: Object) -> bool:
    """A StatefulSet's pod has a `generateName` too, but its controller names it."""
    base = re.escape(str(metadata.get("generateName") or "")[:_LONGEST_NAME_BASE])
    return bool(base and re.fullmatch(base + _RANDOM_SUFFIX, str(metadata.get("name"))))


def _pod_spec(spec: Object, status: Object) -> Object:
    tolerations = as_list(spec.get("tolerations"))
    added = [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in TOLERATED_BY_DEFAULT
        if not any(_covers(as_map(each), key) for each in tolerations)
    ]
    spec = {**spec, "tolerations": [*tolerations, *added]}
    for key in spec.keys() & {"containers", "initContainers"}:
        spec[key] = [_with_requests(as_map(each)) for each in as_list(spec[key])]
    # The pod's own limit is its request too, but only where no container has a request.
    containers = [*as_list(spec.get("containers")), *as_list(spec.get("initContainers"))]
    spec = _with_requests(spec, {name for each in containers for name in _given(each, "requests")})
    if "PodScheduled" in (as_map(each).get("type") for each in as_list(status.get("conditions"))):
        spec.pop("nodeName", None)
    return spec


def _with_requests(holder: Object, without: Collection[str] = ()) -> Object:
    limits = {name: each for name, each in _given(holder, "limits").items() if name not in without}
    if not limits:
        return holder
    requests = limits | _given(holder, "requests")
    return holder | {"resources": holder["resources"] | {"requests": requests}}


def _given(holder: Object, kind: str) -> Object:
    return as_map(as_map(holder.get("resources")).get(kind))


def _job(body: Object) -> Object:
    labels = _template_labels(as_map(body["spec"]))
    metadata = ({"labels": labels} if labels else {}) | body["metadata"]
    return body | {"metadata": metadata}


def _template_labels(spec: Object) -> Object:
    return as_map(as_map(as_map(spec.get("template")).get("metadata")).get("labels"))


def _covers(toleration: Object, key: str) -> bool:
    has_key = toleration.get("key") in (None, key)
    return has_key and toleration.get("effect") in (None, "NoExecute")
