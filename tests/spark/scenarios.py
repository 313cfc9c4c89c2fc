"""What the page says of each `spark-submit` command, as checks on a real run of it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from tests.spark.errors import CheckError, expect
from tests.spark.page import Command
from tests.spark.releases import CURRENT, OLD, Release
from tests.support.cluster import node
from tests.support.recipes import gates, install_kueue, install_volcano

LIVY_NODE, SPOT_NODE, PLAIN_NODE = "livy-pool-1", "spot-1", "plain-1"


def livy_pool(testbed, command):
    """A job on a tainted pool hangs until the engine starts"""
    job = _hung_on_livy_pool(testbed, command)
    testbed.start_recipe("livy-tolerations")
    job.finish()
    expect(
        "the set of nodes used",
        _nodes(job.started("driver") + job.started("executor")),
        {LIVY_NODE},
    )


def livy_pool_with_app_name(testbed, command):
    """The executors of a job that sets its appName match by the tag that Livy gives them"""
    tag = "spark.kubernetes.executor.label.spark-app-tag=livy-session-1-q2hc8kzu"
    options = (*command.options, "--conf", tag)
    livy_pool(testbed, replace(command, options=options, arguments=("nightly etl",)))


def placement_by_template(testbed, command):
    """A pod template gates the executors, and the engine places them by their flavor"""
    install_kueue(testbed.cluster)
    flavor = testbed.cluster.create(testbed.page.manifest("ResourceFlavor"))["spec"]
    taints = [{"key": each["key"], "effect": each["effect"]} for each in flavor["tolerations"]]
    testbed.cluster.create(node(SPOT_NODE, flavor["nodeLabels"], taints))
    testbed.cluster.create(node(PLAIN_NODE))
    job = testbed.submit(command)
    job.wait_until_hung("executor", "SchedulingGated")
    testbed.start_recipe("kueue-flavors")
    job.finish()
    executors = job.started("executor")
    expect("the driver's node", _nodes(job.started("driver")), {PLAIN_NODE})
    expect("the set of executors' nodes", _nodes(executors), {SPOT_NODE})
    expect("an executor's selector", executors[0]["spec"].get("nodeSelector"), flavor["nodeLabels"])


def placement_by_policy(testbed, command):
    """With no template, placement-gate gates the executors, and the engine places them"""
    testbed.install_policies("placement-gate")
    placement_by_template(testbed, command.without("spark.kubernetes.executor.podTemplateFile"))


def yunikorn_by_template(testbed, command):
    """A pod template gates the driver, and the engine gives it the namespace's queue"""
    namespace = testbed.cluster.create(testbed.page.manifest("Namespace"))
    job = testbed.submit(command)
    spec = job.wait_for_pod("driver")["spec"]
    expect("the driver's scheduler", spec["schedulerName"], "yunikorn")
    expect("the driver's gates", spec.get("schedulingGates"), gates("eventrules.io/queue"))
    testbed.start_recipe("yunikorn-queue")
    [driver] = job.wait(
        "the gate to go",
        lambda: [pod for pod in job.pods("driver") if "schedulingGates" not in pod["spec"]],
    )
    queue = driver["metadata"]["labels"].get("yunikorn.apache.org/queue")
    expect("the driver's queue", queue, namespace["metadata"]["labels"]["eventrules.io/queue"])


def yunikorn_by_policy(testbed, command):
    """With no settings, yunikorn-scheduler gates the driver, and the engine gives it the queue"""
    testbed.install_policies("yunikorn-scheduler")
    settings = "spark.kubernetes.scheduler.name", "spark.kubernetes.driver.podTemplateFile"
    yunikorn_by_template(testbed, command.without(*settings))


def volcano_group(testbed, command):
    """The engine creates the PodGroup that the driver names"""
    install_volcano(testbed.cluster)
    job = testbed.submit(command)
    driver = job.wait_for_pod("driver")
    expect("the driver's scheduler", driver["spec"]["schedulerName"], "volcano")
    testbed.start_recipe("volcano-podgroup")
    [group] = job.wait(
        "a PodGroup", lambda: testbed.cluster.list("scheduling.volcano.sh/v1beta1", "PodGroup")
    )

    def annotation(role, key):
        return command.settings[f"spark.kubernetes.{role}.annotation.{key}"]

    for role in ("driver", "executor"):
        named = annotation(role, "scheduling.k8s.io/group-name")
        expect(f"the {role}'s group", named, group["metadata"]["name"])
    owners = [owner["uid"] for owner in group["metadata"].get("ownerReferences", [])]
    expect("whether the driver owns the group", owners == [driver["metadata"]["uid"]], True)
    wanted = {
        "minMember": 1,
        "queue": annotation("driver", "scheduling.volcano.sh/queue-name"),
        "minResources": json.loads(annotation("driver", "eventrules.io/min-resources")),
    }
    expect("the group's spec", group["spec"], wanted)


def _hung_on_livy_pool(testbed, command):
    taint = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
    testbed.cluster.new_namespace("livy")
    testbed.cluster.create(node(LIVY_NODE, {"pool": "livy"}, [taint]))
    testbed.cluster.create(node(PLAIN_NODE))
    print(f"The node {LIVY_NODE} has the label pool=livy and the taint livy-only=true:NoSchedule.")
    job = testbed.submit(command)
    job.wait_until_hung("driver", "Unschedulable")
    return job


def _nodes(pods):
    return {pod["spec"]["nodeName"] for pod in pods}


BY_SECTION = {
    "Tolerations for a Livy pool": [
        (livy_pool, CURRENT),
        (livy_pool, OLD),
        (livy_pool_with_app_name, CURRENT),
    ],
    "Placement by Kueue ResourceFlavors": [
        (placement_by_template, CURRENT),
        (placement_by_policy, OLD),
    ],
    "YuniKorn queues": [(yunikorn_by_template, CURRENT), (yunikorn_by_policy, CURRENT)],
    "Volcano PodGroups": [(volcano_group, CURRENT)],
}


@dataclass(frozen=True)
class Scenario:
    check: Callable
    release: Release
    command: Command

    @property
    def name(self):
        return f"{self.check.__name__.replace('_', '-')}-{self.release.version}"


def scenarios_of(page):
    """Each command of the page with each of its checks. Neither may lack the other."""
    sections = {command.section for command in page.commands}
    if unchecked := sections - BY_SECTION.keys():
        raise CheckError(f"no scenario checks the command under {sorted(unchecked)}")
    if missing := BY_SECTION.keys() - sections:
        raise CheckError(f"the page has no spark-submit command under {sorted(missing)}")
    return [
        Scenario(check, release, command)
        for command in page.commands
        for check, release in BY_SECTION[command.section]
    ]
