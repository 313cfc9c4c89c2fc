"""What an ADMIT rule must leave alone in an object that a controller made.

A controller that does not recognise its object makes another, which the policy changes too, and
so on without end. A policy cannot read the owner's selector, so any label may be in it.
"""

from collections.abc import Iterator
from typing import Any

from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import DELETE_FROM, directive_of
from eventrules.kube.objects import Resource, is_pod
from eventrules.kube.validation.constraints import changed_value
from eventrules.language.expressions.computed import as_operand
from eventrules.language.values import Map

# The controller compares these with what it wants.
_COMPARED = {
    "controllerrevisions.apps": ("data", "revision"),
    "endpointslices.discovery.k8s.io": ("addressType", "ports"),
    "replicasets.apps": ("spec.selector", "spec.template"),
}
# How a Job knows an indexed pod, and a kubelet the mirror of a static one.
_POD_ANNOTATIONS = ("batch.kubernetes.io/job-completion-index", "kubernetes.io/config.mirror")
_JOB_FINALIZER = "batch.kubernetes.io/job-tracking"
_REQUIRED_NODES = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"


def owner_clashes(patch: Map, resource: Resource) -> Iterator[str]:
    """Tests for an object that its controller would disown or replace after the patch."""
    owned = _owned()
    compared = ("metadata.ownerReferences", *_COMPARED.get(str(resource), ()))
    if any(_touches(patch, each) for each in compared):
        yield owned
        return
    tests = list(_changed_entries(patch, "metadata.labels"))
    if is_pod(resource):
        tests += _changed_entries(patch, "metadata.annotations", _POD_ANNOTATIONS)
        unwanted = as_list(_at(patch, f"metadata.{DELETE_FROM}finalizers"))
        if _JOB_FINALIZER in unwanted or _replaces(patch, "metadata.finalizers"):
            tests.append(f"object.metadata.finalizers[?@ == '{_JOB_FINALIZER}']")
        if _touches(patch, _REQUIRED_NODES):  # It says which node the pod is for.
            yield _owned("DaemonSet")
        yield from (f"{_owned('StatefulSet')} && {each}" for each in _changed_claims(patch))
    yield from (f"{owned} && {each}" for each in tests)


def _owned(kind: str = "") -> str:
    of_kind = f" && kind == '{kind}'" if kind else ""
    return f"object.metadata.ownerReferences[?controller{of_kind}]"


def _changed_entries(patch: Map, path: str, only: tuple[str, ...] = ()) -> Iterator[str]:
    values, is_replaced = as_map(_at(patch, path)), _replaces(patch, path)
    if is_replaced and not only:
        yield f"object.{path}"
        return
    for key in only or values:
        if is_replaced or key in values:
            yield changed_value(f"object.{path}", key, values.get(key))


def _changed_claims(patch: Map) -> Iterator[str]:
    if _replaces(patch, "spec.volumes"):
        yield "object.spec.volumes[?persistentVolumeClaim]"
    for entry in map(as_map, as_list(_at(patch, "spec.volumes"))):
        if isinstance(name := entry.get("name"), str):
            yield f"object.spec.volumes[?persistentVolumeClaim && name == {as_operand(name)}]"


def _at(patch: Any, path: str) -> Any:
    for key in path.split("."):
        patch = as_map(patch).get(key)
    return patch


def _touches(patch: Map, path: str) -> bool:
    return _at(patch, path) is not None or _replaces(patch, path)


def _replaces(patch: Any, path: str) -> bool:
    """Whether it removes or replaces the whole field, or a map on the way to it."""
    for key in path.split("."):
        if key not in as_map(patch):
            return False
        patch = patch[key]
        if patch is None or directive_of(patch) or "replace" in map(directive_of, as_list(patch)):
            return True
    return False
