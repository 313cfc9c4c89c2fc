"""The manifests on the page, and the pods that Spark would build from its settings."""

import re

import pytest
import yaml

from tests.spark.page import read_page
from tests.support.cluster import pod, priority_class
from tests.support.recipes import (
    install_kueue,
    install_spark_operator,
    install_volcano,
    set_status,
    submitted,
)
from tests.support.versions import needs_scheduling_gates

pytestmark = needs_scheduling_gates
PAGE = read_page()
TEMPLATES = {name: yaml.safe_load(text) for name, text in PAGE.templates.items()}


def spark_pod(role, command, namespace):
    """Spark names pods after `--name`, or else the script. `make spark` runs the real one."""
    [application] = command.values("--name") or [re.sub(r"\W", "-", command.script)]
    name = f"{application}-{PAGE.commands.index(command)}-{role}"
    settings = command.settings

    def under(prefix):
        start = f"spark.kubernetes.{prefix}"
        return {k.removeprefix(start): v for k, v in settings.items() if k.startswith(start)}

    common, template = under(""), TEMPLATES.get(under(f"{role}.").get("podTemplateFile"), {})
    return pod(
        name,
        common.get("namespace", namespace),
        {"spark-role": role},
        under(f"{role}.annotation."),
        schedulerName=common.get("scheduler.name", "default-scheduler"),
        nodeSelector=under("node.selector."),
        **template.get("spec", {}),
    )


@pytest.fixture(autouse=True)
def surroundings(cluster):
    for install in (install_kueue, install_spark_operator, install_volcano):
        install(cluster)
    for name in ("livy", "shared-secrets"):
        cluster.new_namespace(name)
    cluster.create(priority_class("high", 1))


def test_each_example_fires_its_recipe(cluster, namespace, recipe):
    for manifest in PAGE.manifests:
        if manifest["kind"] == "SparkApplication":
            manifest["metadata"]["namespace"] = namespace
        created = cluster.create(manifest)
        if "executor" in manifest.get("spec", {}):
            set_status(cluster, created, submitted())
    for command in PAGE.commands:
        for role in ("driver", "executor"):
            cluster.create(spark_pod(role, command, namespace))

    run = recipe().once()
    assert run.status == 0
    assert sorted((each["rule"], each["target"]["name"]) for each in run.actions()) == [
        ("dynamic-allocation", "report"),
        ("executor-priority", "etl"),
        ("kueue-flavors", "etl-py-1-executor"),
        ("livy-tolerations", "livy-session-1-0-driver"),
        ("livy-tolerations", "livy-session-1-0-executor"),
        ("volcano-podgroup", "etl-run-42"),
        ("yunikorn-queue", "etl-py-2-driver"),
    ]
