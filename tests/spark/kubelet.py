"""Stands in for the kubelet: it runs each bound Spark pod as a local process."""

import re

from tests.spark.entrypoint import command_for
from tests.support.cluster import config_map


class Kubelet:
    def __init__(self, cluster, processes, spark, environment):
        self.started = {}  # Each pod as it was when it started, by name.
        self._cluster, self._processes = cluster, processes
        self._spark, self._environment = spark, environment
        self._running = {}

    def sync(self, pods):
        for pod in pods:
            name = pod["metadata"]["name"]
            if "deletionTimestamp" in pod["metadata"]:
                if process := self._running.pop(name, None):
                    process.kill()
                self._cluster.request("DELETE", self._cluster.path(pod), {"gracePeriodSeconds": 0})
            elif name in self._running and self._running[name].poll() is not None:
                self._set_phase(pod, "Failed" if self._running.pop(name).poll() else "Succeeded")
            elif name not in self.started and "nodeName" in pod["spec"]:
                self._start(pod)

    def _start(self, pod):
        name, [container] = pod["metadata"]["name"], pod["spec"]["containers"]
        files = self._files(pod, container)
        if files is None:
            return
        root = self._processes.folder / name
        mounts = [mount["mountPath"] for mount in container.get("volumeMounts", [])]

        def relocate(text):
            """With no container to mount them in, the volumes are under the pod's folder."""
            if not mounts:
                return text
            return re.sub("|".join(map(re.escape, mounts)), lambda path: f"{root}{path[0]}", text)

        for mount in mounts:
            (root / mount.lstrip("/")).mkdir(parents=True)
        for path, text in files.items():
            (root / path.lstrip("/")).write_text(relocate(text))
        variables = {each["name"]: relocate(_value(each, pod)) for each in container["env"]}
        command = command_for(self._spark, map(relocate, container["args"]), variables)
        environment = variables | self._environment
        self._running[name] = self._processes.start_logged(name, command, environment)
        self.started[name] = pod
        self._set_phase(pod, "Running")

    def _files(self, pod, container):
        """The text of each mounted file by its path, or None while a ConfigMap is yet to come."""
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
        files = {}
        for mount in container.get("volumeMounts", []):
            if source := volumes[mount["name"]].get("configMap"):
                found = self._cluster.get(config_map(source["name"], pod["metadata"]["namespace"]))
                if not found:
                    return None
                paths = {item["key"]: item["path"] for item in source.get("items", [])}
                for key, text in found.get("data", {}).items():
                    files[f"{mount['mountPath']}/{paths.get(key, key)}"] = text
        return files

    def _set_phase(self, pod, phase):
        path = f"{self._cluster.path(pod)}/status"
        self._cluster.expect("PATCH", path, {"status": {"phase": phase}}, missing_ok=True)


def _value(variable, pod):
    if "valueFrom" not in variable:
        return variable.get("value", "")
    fields = {"status.podIP": "127.0.0.1", "metadata.name": pod["metadata"]["name"]}
    return fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
