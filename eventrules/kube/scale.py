"""The `scale` subresource. It takes and gives a Scale, which stands for one field of its parent."""

from typing import Any

from eventrules.kube.diff import value_at
from eventrules.kube.json import as_map
from eventrules.kube.objects import Located, Object
from eventrules.language.trees import FieldPath

SCALE = "scale"
REPLICAS = ("spec", "replicas")  # In a Scale, and in each built-in parent.
_MAX_REPLICAS = 2**31 - 1


def is_replica_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= _MAX_REPLICAS


def scale_of(parent: Located) -> Object:
    """As far as a patch can change it. Unlike the server, it keeps a count of 0."""
    replicas = value_at(parent.object, parent.resource.replicas_path)
    return {"metadata": parent.metadata, "spec": {} if replicas is None else {"replicas": replicas}}


def with_replicas(parent: Located, replicas: int) -> Object:
    return _with_value(parent.object, parent.resource.replicas_path, replicas)


def after_scaling(parent: Located, reply: Object) -> Object:
    """The parent as a write of this very version left it, but for its `managedFields`.

    A read could not tell, since its controller may have written again by then.
    """
    version = as_map(reply.get("metadata")).get("resourceVersion", parent.version)
    if version == parent.version:
        return parent.object
    metadata = {**parent.metadata, "resourceVersion": version}
    scaled = with_replicas(parent, value_at(reply, REPLICAS) or 0)
    if "generation" in metadata and scaled != parent.object:
        metadata["generation"] += 1
    return {**scaled, "metadata": metadata}


def _with_value(tree: Object, path: FieldPath, value: Any) -> Object:
    key, rest = path[0], path[1:]
    return {**tree, key: _with_value(as_map(tree.get(key)), rest, value) if rest else value}
