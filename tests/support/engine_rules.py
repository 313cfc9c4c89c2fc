"""Short rules on ConfigMaps, for tests of the engine."""

import json

from tests.support.cluster import config_map

STAMP = {"patch": {"data": {"stamp": "yes"}}}
LOG_VALUE = {"log": "{{ object.metadata.name }} {{ event }} {{ object.data.value || '-' }}"}
QUICK_RETRY = {"attempts": 3, "delay": "10ms", "maxDelay": "100ms"}


def rule(*triggers, name="r", events="ADD", watch=None, **keys):
    watch = {"resource": "configmaps", "namespaces": ["$NS"], "events": events, **(watch or {})}
    return json.dumps({"name": name, "watch": watch, "triggers": triggers, **keys}) + "\n---\n"


def create_copy(**metadata):
    """Creates a Secret, which the rules here do not watch."""
    metadata = metadata or {"generateName": "{{ object.metadata.name }}-"}
    return {"create": {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}}


def logged(engine, rule=None):
    return [line["message"] for line in engine.actions("done", rule, "log")]


def wait_for_line(engine, text):
    __tracebackhide__ = True
    engine.wait_for(lambda: text in logged(engine))


class Maps:
    """ConfigMaps by name."""

    def __init__(self, cluster, namespace):
        self._cluster, self._namespace = cluster, namespace

    def create(self, name, labels=None, **data):
        return self._cluster.create(config_map(name, self._namespace, data or None, labels))

    def get(self, name):
        return self._cluster.get(config_map(name, self._namespace))

    def data(self, name):
        return self.get(name).get("data", {})

    def labels(self, name):
        return self.get(name)["metadata"].get("labels", {})

    def patch(self, name, body):
        return self._cluster.patch(config_map(name, self._namespace), body)

    def set(self, name, **data):
        return self.patch(name, {"data": data})

    def label(self, name, labels):
        return self.patch(name, {"metadata": {"labels": labels}})

    def delete(self, name):
        self._cluster.delete(config_map(name, self._namespace))

    def names(self, kind="ConfigMap"):
        found = self._cluster.list("v1", kind, self._namespace)
        return [each["metadata"]["name"] for each in found]

    def warnings(self):
        events = self._cluster.list("v1", "Event", self._namespace)
        return [(e["involvedObject"]["name"], e["reason"]) for e in events if e["type"] != "Normal"]
