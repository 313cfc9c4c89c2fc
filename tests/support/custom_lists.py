"""A custom resource whose lists are declared in each way that a definition allows."""

GROUP = "lists.example.com"
GADGETS = f"gadgets.{GROUP}"
TEXT = {"type": "string"}
TEXT_SET = {"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"}


def free(**properties):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {**schema, "properties": properties} if properties else schema


def keyed(keys, **properties):
    required = [key for key in keys if "default" not in properties[key]]
    return {
        "type": "array",
        "items": {**free(**properties), "required": required},
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": keys,
    }


PORTS = keyed(["port", "protocol"], port={"type": "integer"}, protocol={**TEXT, "default": "TCP"})
SCHEMA = {
    "type": "object",
    "properties": {
        "spec": free(
            ports=PORTS,
            tags=TEXT_SET,
            parts=keyed(["id"], id=TEXT, tags=TEXT_SET, ports=PORTS),
            volumes=keyed(["id"], id=TEXT),
            zones={"type": "object", "additionalProperties": TEXT_SET},
            steps={"type": "array", "items": free()},
        )
    },
}


def gadget(name, namespace, spec):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": f"{GROUP}/v1", "kind": "Gadget", "metadata": metadata, "spec": spec}
