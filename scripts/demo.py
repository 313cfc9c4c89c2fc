"""The Livy job from start to finish, on a throwaway control plane. Run it with `make demo`."""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from eventrules.errors import EventrulesError
from eventrules.sandbox import ControlPlane, UnsupportedPlatformError

Manifest = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
RULES = "rules/livy-tolerations.yaml"
EVENTRULES = [sys.executable, "-m", "eventrules"]
NAMESPACE = "livy"
NODE = "livy-pool-1"
POOL = {"pool": "livy"}
TAINT = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
PATIENCE = 120  # Seconds for the scheduler and the engine, on however slow a machine.


def manifest(kind: str, metadata: Manifest, **fields: Any) -> Manifest:
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


def pod(name: str, **spec: Any) -> Manifest:
    spec = {"nodeSelector": POOL, "containers": [{"name": "spark", "image": "spark"}], **spec}
    return manifest("Pod", {"name": name, "namespace": NAMESPACE}, spec=spec)


CLUSTER = [
    manifest("Namespace", {"name": NAMESPACE}),
    manifest(
        "Node",
        {"name": NODE, "labels": POOL},
        spec={"taints": [TAINT]},
        status={"capacity": {"cpu": "16", "memory": "64Gi", "pods": "110"}},
    ),
]
WAITING = [
    pod("livy-session-1-driver"),
    pod("livy-session-1-exec-1", tolerations=[{"key": "spot", "operator": "Exists"}]),
]
LATECOMER = pod("livy-session-2-driver")
BYSTANDER = pod("notebook")


class Cluster:
    def __init__(self, control_plane: ControlPlane) -> None:
        self.kubeconfig = str(control_plane.kubeconfig)
        self._kubectl = [
            str(control_plane.kubectl),
            f"--kubeconfig={self.kubeconfig}",
            f"--cache-dir={control_plane.folder / 'kubectl-cache'}",
            f"--namespace={NAMESPACE}",
        ]

    def create(self, *manifests: Manifest) -> None:
        print(self._run("create", "-f", "-", stdin=yaml.safe_dump_all(manifests)), end="")

    def scheduling(self) -> dict[str, str]:
        """Each pod's node, or else the scheduler's reason for giving it none."""
        pods = json.loads(self._run("get", "pods", "-o", "json"))["items"]
        return {
            each["metadata"]["name"]: each["spec"].get("nodeName")
            or each["status"].get("conditions", [{}])[0].get("reason", "")
            for each in pods
        }

    def show_pods(self) -> None:
        columns = (
            "POD:.metadata.name,NODE:.spec.nodeName,"
            "SCHEDULED:.status.conditions[0].status,REASON:.status.conditions[0].reason"
        )
        print(self._run("get", "pods", "-o", f"custom-columns={columns}"), end="")

    def _run(self, *arguments: str, stdin: str = "") -> str:
        command = [*self._kubectl, *arguments]
        return subprocess.check_output(command, input=stdin, text=True)


def main() -> None:
    try:
        with ControlPlane() as control_plane:
            on_cluster(Cluster(control_plane))
    except UnsupportedPlatformError as error:
        print(f"No live demo: {error}")
        offline()
    else:
        print("\nThe Livy pods are bound, and the other pod was left alone. The sandbox is gone.")


def on_cluster(cluster: Cluster) -> None:
    heading("1. A node with the taint livy-only, and pods that are aimed at it but stay Pending")
    cluster.create(*CLUSTER, *WAITING, BYSTANDER)
    wait_until(lambda: set(cluster.scheduling().values()) == {"Unschedulable"}, "Pending")
    cluster.show_pods()

    heading("2. A dry run shows what the rule would change")
    preview("--dry-run", "--once", "--kubeconfig", cluster.kubeconfig)

    heading("3. The engine patches the waiting pods, and one that is created while it runs")
    run_engine(cluster)

    heading("4. The scheduler has bound them. With no kubelet here, they will not start")
    cluster.show_pods()
    if cluster.scheduling()[BYSTANDER["metadata"]["name"]] == NODE:
        raise EventrulesError("a pod that is not Livy's was let onto the node")


def run_engine(cluster: Cluster) -> None:
    with subprocess.Popen(announce("--kubeconfig", cluster.kubeconfig), cwd=ROOT) as engine:

        def bound(*pods: Manifest) -> bool:
            if engine.poll() is not None:
                raise EventrulesError(f"the engine exited with {engine.returncode}")
            nodes = cluster.scheduling()
            return all(nodes[each["metadata"]["name"]] == NODE for each in pods)

        try:
            wait_until(lambda: bound(*WAITING), "bound")
            cluster.create(LATECOMER)
            wait_until(lambda: bound(LATECOMER), "bound")
        finally:
            engine.terminate()


def offline() -> None:
    heading("What the rule would change, shown on saved pods with no cluster")
    with tempfile.TemporaryDirectory() as folder:
        pods = Path(folder) / "pods.yaml"
        pods.write_text(yaml.safe_dump_all([*WAITING, LATECOMER, BYSTANDER]))
        preview("--from", str(pods))


def preview(*options: str) -> None:
    if status := subprocess.call(announce(*options), cwd=ROOT):
        raise EventrulesError(f"the preview exited with {status}")


def announce(*options: str) -> list[str]:
    arguments = ["run", RULES, *options]
    print(f"$ eventrules {shlex.join(arguments)}")
    return [*EVENTRULES, *arguments]


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}")


def wait_until(condition: Callable[[], bool], state: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise EventrulesError(f"the pods were not {state} after {PATIENCE} s")
        time.sleep(0.2)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # Stay in order with the commands' output.
    try:
        main()
    except (EventrulesError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
