import pytest

from tests.support.merge_samples import WIDGET


@pytest.fixture
def widgets(cluster):
    """A custom resource with each kind of list and map that an apply tells apart."""
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    strings = {"type": "array", "items": {"type": "string"}}
    part = {**free, "required": ["name"], "properties": {"name": {"type": "string"}}}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    properties = {
        "parts": {"type": "array", "items": part, **keyed},
        "tags": {**strings, "x-kubernetes-list-type": "set"},
        "steps": strings,
        "selector": {**free, "x-kubernetes-map-type": "atomic"},
    }
    schema = {"type": "object", "properties": {"spec": {**free, "properties": properties}}}
    cluster.install_crd(WIDGET.group, WIDGET.kind, WIDGET.plural, schema=schema)
