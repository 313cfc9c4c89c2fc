"""The generated tables, and the catalog on top of them, agree with the real thing."""

import subprocess
import sys
from pathlib import Path

import pytest

from eventrules.kube.catalog import builtin_catalog

ROOT = Path(__file__).parents[3]


@pytest.mark.kubernetes("1.34", "the kinds and fields in the tables")
def test_the_committed_tables_are_what_the_script_generates(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/generate_tables.py", tmp_path], check=True)
    committed = ROOT / "eventrules/kube/tables"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fields.json", "resources.json"]
    for path in tmp_path.iterdir():
        assert path.read_text().splitlines() == (committed / path.name).read_text().splitlines()


def test_names_mean_what_they_mean_to_kubectl(cluster):
    names = [
        "po",
        "PODS",
        "Pod",
        "events",
        "ev",
        "events.events.k8s.io",
        "Deployment.v1.apps",
        "pods.v1.",
    ]
    names += ["deploy.apps", "hpa", "hpa.autoscal", "horizontalpodautoscalers.v1.autoscaling"]
    for name in names:
        command = [cluster.control_plane.kubectl, "--kubeconfig", cluster.kubeconfig]
        log = subprocess.run([*command, "get", "-A", "-v6", name], capture_output=True, text=True)
        assert f"{builtin_catalog().resolve(name).path()}?limit=" in log.stderr, name
