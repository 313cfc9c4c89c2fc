"""What an operator sees of a running engine: its probes, metrics, log lines and Lease."""

import json
import os
import re
import secrets

import urllib3
from prometheus_client.parser import text_string_to_metric_families

LISTEN = ("--listen", "127.0.0.1:0")
LEASES = "/leases"


class Listener:
    """The endpoints of a process that was started with LISTEN."""

    def __init__(self, process):
        self._process = process
        pattern = re.compile(r"listening.*?127\.0\.0\.1:(\d+)")
        self.port = int(process.wait_for(lambda: pattern.search(process.stderr))[1])

    def get(self, path):
        with urllib3.HTTPConnectionPool("127.0.0.1", self.port, retries=False, timeout=60) as pool:
            return pool.request("GET", path)

    def is_ready(self):
        return self.get("/readyz").status == 200

    def is_healthy(self):
        return self.get("/healthz").status == 200

    def families(self):
        return list(text_string_to_metric_families(self.get("/metrics").data.decode()))

    def samples(self):
        return [sample for family in self.families() for sample in family.samples]

    def value(self, name, **labels):
        """Of the one series with these labels, or None. `name` is without `eventrules_`."""
        wanted = (f"eventrules_{name}", labels)
        return next((s.value for s in self.samples() if (s.name, s.labels) == wanted), None)

    def wait_for(self, name, value, **labels):
        __tracebackhide__ = True
        self._process.wait_for(lambda: self.value(name, **labels) == value)

    def wait_until_ready(self):
        self._process.wait_for(self.is_ready)
        return self


def log_lines(process):
    """Of a process with `--log-format json`."""
    return [json.loads(line) for line in process.stderr.splitlines()]


def lease(name, namespace="default", **spec):
    metadata = {"name": name, "namespace": namespace}
    return {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": metadata,
        "spec": spec,
    }


def holder_of(cluster, name, namespace="default"):
    found = cluster.get(lease(name, namespace))
    return found and found["spec"].get("holderIdentity")


def project(folder, files):
    """Writes a ConfigMap's or a token's volume in the kubelet's steps."""
    version = folder / f"..{secrets.token_hex(4)}"
    version.mkdir(parents=True)
    for name, text in files.items():
        (version / name).write_text(text)
    data = folder / "..data"
    previous = data.resolve() if data.exists() else None
    (folder / "..data_tmp").symlink_to(version.name)
    (folder / "..data_tmp").replace(data)
    for name in files:
        if not os.path.lexists(folder / name):
            (folder / name).symlink_to(f"..data/{name}")
    for file in list(previous.iterdir()) if previous else ():
        if file.name not in files:
            (folder / file.name).unlink()
        file.unlink()
    if previous:
        previous.rmdir()
    return folder
