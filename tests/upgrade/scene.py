"""The objects on which a release is recorded: work for every trigger of every rule.

Only the recorder reads this. The tests read what it saved, so an edit changes no older release.
"""

from tests.support.cluster import config_map, node, pod
from tests.support.recipes import (
    application,
    container_status,
    deployment,
    driver,
    flavor,
    gates,
    namespace_named,
    secret,
    set_status,
    submitted,
    terminated,
)

NAMESPACES = [
    *("team", "livy", "shared-secrets", "every-message", "once-per", "skip-first", "no-label"),
    *("resync", "apply", "lists", "remove", "refuse", "only-report", "updated", "deleted"),
]
# Every kind that the scene holds or that a rule creates.
KINDS = [
    *(("v1", kind) for kind in ("Namespace", "Node", "Pod", "ConfigMap", "Secret", "Event")),
    *(("v1", kind) for kind in ("ServiceAccount", "LimitRange", "ResourceQuota")),
    ("apps/v1", "Deployment"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("kueue.x-k8s.io/v1beta2", "ResourceFlavor"),
    ("scheduling.volcano.sh/v1beta1", "PodGroup"),
    ("sparkoperator.k8s.io/v1beta2", "SparkApplication"),
]
# Made while the engine for changes.yaml runs.
CHANGES = [
    {"target": config_map("settings", "updated"), "patch": {"data": {"mode": "new"}}},
    {"target": config_map("settings", "deleted"), "patch": None},
]
# The rule files that run on the past, and leave labels and objects for the recorded run to find.
RUN_IN_THE_PAST = ["configmap-restart", "features", "secret-copy"]

ACCEPTS = {"eventrules.io/accept-secrets": "true"}
RESTART = {"eventrules.io/restart": "true"}
OLD = {"mode": "old"}
NEW = {"mode": "new", "text": 'größe < "2"\n'}  # Text that encoders differ on goes into the hashes.
UNSCHEDULED = {"schedulerName": "none"}  # Or the scheduler would write to the pod.


class Scene:
    def __init__(self, cluster):
        self._cluster = cluster
        self.objects = []

    def set_up_the_past(self):
        for name in NAMESPACES:
            self._namespace(name, {"eventrules.io/queue": "root.etl"} if name == "team" else None)
        self._namespace("receiver", ACCEPTS)
        copy_to = {"eventrules.io/copy-to": "receiver"}
        self._add(secret("api", "shared-secrets", {"token": "b2xk"}, copy_to))
        self._add(config_map("settings", "team", OLD, RESTART))
        for name in ("once-per", "skip-first", "resync", "apply"):
            self._add(config_map("earlier", name, OLD))

    def set_up_the_present(self):
        patch = self._cluster.patch
        patch(config_map("settings", "team"), {"data": NEW})
        patch(secret("api", "shared-secrets", None), {"data": {"token": "bmV3"}})
        for name in ("once-per", "skip-first"):
            patch(config_map("earlier", name), {"data": NEW})
        self._add_everyday_jobs()
        self._add_spark_jobs()
        self._add_features()

    def _add_everyday_jobs(self):
        self._namespace("new-team", {"eventrules.io/defaults": "true"})
        self._namespace("late-receiver", ACCEPTS)
        copy_to = {"eventrules.io/copy-to": "late-receiver"}
        self._add(secret("late", "shared-secrets", {"token": "bmV3"}, copy_to))
        volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
        self._add(deployment("web", "team", RESTART, volumes=volumes))

        taint = {"key": "eventrules.io/starting", "effect": "NoSchedule"}
        self._add(node("n1", {"topology.kubernetes.io/zone": "a"}, [taint]))
        agent = pod("agent", "kube-system", {"eventrules.io/untaint": "true"}, nodeName="n1")
        owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "node-agent", "uid": "1"}
        agent["metadata"]["ownerReferences"] = [owner]
        self._add(agent, {"conditions": [{"type": "Ready", "status": "True"}]})

        self._add(pod("zoned", "team", {"eventrules.io/copy-zone": "true"}, nodeName="n1"))
        for name, opt_in, reason in [
            ("old", "cleanup", "Error"),
            ("big", "oom-alert", "OOMKilled"),
        ]:
            statuses = [container_status("main", terminated(reason))]
            ended = pod(name, "team", {f"eventrules.io/{opt_in}": "true"}, nodeName="n1")
            self._add(ended, {"phase": "Failed", "containerStatuses": statuses})

    def _add_spark_jobs(self):
        self._add(pod("livy-session-1-driver", "livy", **UNSCHEDULED))

        spot = [{"key": "spot", "operator": "Exists"}]
        self._add(flavor("spot", nodeLabels={"capacity": "spot"}, tolerations=spot))
        flavors, gate = {"eventrules.io/flavors": "spot"}, gates("eventrules.io/placement")
        self._add(pod("placed", "team", None, flavors, schedulingGates=gate, **UNSCHEDULED))

        gate = gates("eventrules.io/queue")
        self._add(driver("queued", "team", schedulerName="yunikorn", schedulingGates=gate))
        self._add(driver("no-queue", "team", schedulerName="yunikorn"))
        group = {"scheduling.k8s.io/group-name": "etl"}
        self._add(driver("grouped", "team", None, group, schedulerName="volcano"))
        self._add(application("sized", "team", {"eventrules.io/size": "small"}, suspend=True))

        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        self._add({**kind, "metadata": {"name": "high"}, "value": 1})
        recycle, high = {"eventrules.io/recycle-executors": "all"}, {"priorityClassName": "high"}
        self._add(application("etl", "team", recycle, executor=high), submitted())
        executor = {
            "spark-role": "executor",
            "sparkoperator.k8s.io/app-name": "etl",
            "sparkoperator.k8s.io/submission-id": "current",
        }
        self._add(pod("waiting-executor", "team", executor, **UNSCHEDULED))
        self._add(pod("running-executor", "team", executor, nodeName="n1"), {"phase": "Running"})

    def _add_features(self):
        for name in ("every-message", "once-per", "skip-first", "no-label", "resync"):
            self._add(config_map("settings", name, {"mode": "new", "size": "2"}))
        for name in ("apply", "only-report", "updated", "deleted"):
            self._add(config_map("settings", name, OLD))
        self._add(config_map("settings", "refuse"))
        for name, namespace in [("web", "no-label"), ("deleted", "remove"), ("evicted", "remove")]:
            self._add(pod(name, namespace, **UNSCHEDULED))
        own = {"tolerations": [{"key": "own"}], "env": [{"name": "OLD", "value": "1"}]}
        volumes = [{"name": "scratch"}, {"name": "data"}]
        lists = {"arguments": ["--fast"], "deps": {"jars": ["old.jar"]}, "volumes": volumes}
        self._add(application("etl", "lists", {}, driver=own, **lists))

    def _namespace(self, name, labels=None):
        self._cluster.new_namespace(name, labels)
        self.objects.append(namespace_named(name))

    def _add(self, manifest, status=None):
        self.objects.append(self._cluster.create(manifest))
        if status:
            set_status(self._cluster, manifest, status)
