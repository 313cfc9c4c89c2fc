"""Objects, and patches that break each row of the table of what the server would refuse."""

from eventrules.kube.catalog import builtin_catalog
from tests.support.merge_samples import manifest

LABELS = {"app": "a", "tier": "b"}
SELECTOR = {
    "matchLabels": {"app": "a"},
    "matchExpressions": [{"key": "tier", "operator": "In", "values": ["b", "c"]}],
}
FROM_FIELD = {"fieldRef": {"fieldPath": "metadata.name"}}
RUN = {"exec": {"command": ["a"]}}
LOCAL = {"type": "Localhost", "localhostProfile": "a"}
GPU = "example.com/gpu"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
MAIN = {
    "name": "main",
    "image": "i",
    "env": [{"name": "A", "valueFrom": FROM_FIELD}],
    "lifecycle": {"preStop": RUN},
    "livenessProbe": RUN,
    "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}},
    "securityContext": {"seccompProfile": LOCAL, "appArmorProfile": LOCAL},
    "volumeMounts": [{"name": "v", "mountPath": "/v"}],
}


def template(**spec):
    spec |= {"containers": [MAIN], "volumes": [{"name": "v", "emptyDir": {}}]}
    return {"metadata": {"labels": LABELS}, "spec": spec}


def in_spec(**fields):
    return {"spec": fields}


def in_main(**fields):
    return in_spec(containers=[{"name": "main", **fields}])


def labelled(**labels):
    return {"metadata": {"labels": labels}}


def requiring(**need):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", **need}]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
    return in_spec(affinity={"nodeAffinity": required})


def spreading(**fields):
    spread = {"maxSkew": 1, "topologyKey": "a", "whenUnsatisfiable": "ScheduleAnyway"}
    return in_spec(topologySpreadConstraints=[spread | fields])


SELECTING = {"selector": SELECTOR, "template": template()}
JOB = {"template": template(restartPolicy="Never")}
# By resource: the object without its metadata, and the way to its pod template.
WORKLOADS = {
    "cronjobs": (
        in_spec(schedule="0 0 * * *", jobTemplate={"spec": JOB}),
        "spec.jobTemplate.spec.template",
    ),
    "daemonsets": (in_spec(**SELECTING), "spec.template"),
    "deployments": (in_spec(**SELECTING), "spec.template"),
    "jobs": (in_spec(**JOB, selector=SELECTOR, manualSelector=True), "spec.template"),
    "podtemplates": ({"template": template()}, "template"),
    "replicasets": (in_spec(**SELECTING), "spec.template"),
    "replicationcontrollers": (in_spec(template=template()), "spec.template"),
    "statefulsets": (
        in_spec(**SELECTING, volumeClaimTemplates=[{"metadata": {"name": "c"}, "spec": CLAIM}]),
        "spec.template",
    ),
}
# Patches of a pod template. The server accepts some, to show where each row ends.
TEMPLATE_PATCHES = [
    *(labelled(**{key: value}) for key in ("app", "tier", "new") for value in ("c", "d", None)),
    labelled(new="two words"),
    labelled(**{"two words": "a"}),
    {"metadata": {"annotations": {"two words": "a"}}},
    {"metadata": {"creationTimestamp": "today"}},
    in_main(env=[{"name": "A", "value": "a"}]),
    in_main(env=[{"name": "A", "value": ""}]),
    in_main(env=[{"name": "A", "value": "a", "valueFrom": None}]),
    in_main(env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "a"}}}]),
    *(in_main(env=[{"name": name}]) for name in ("A=B", "1 a")),
    in_main(image=None),
    in_main(image=""),
    in_main(imagePullPolicy="Sometimes"),
    in_main(lifecycle={"preStop": {"sleep": {"seconds": 1}}}),
    in_main(livenessProbe={"tcpSocket": {"port": 1}}),
    in_main(livenessProbe={"timeoutSeconds": 5}),
    in_main(readinessProbe={"timeoutSeconds": 5}),
    in_main(ports=[{"containerPort": 1, "protocol": "HTTP"}]),
    *(in_main(resources={"requests": {"cpu": cpu}}) for cpu in ("2000m", "2001m", "2 cores")),
    in_main(resources={"requests": {"cpu": 3}, "limits": None}),
    in_main(resources={"limits": {"cpu": "500m"}}),
    in_main(resources={"requests": {"cpu": "334m"}, "limits": {"cpu": "0.3333"}}),
    *(in_main(resources={kind: {GPU: 1}}) for kind in ("requests", "limits")),
    in_main(resources={"limits": {GPU: "500m"}}),
    *(in_main(resources={kind: {"memory": "-1Gi"}}) for kind in ("requests", "limits")),
    in_main(resources={"limits": {"hugepages-2Mi": "2Mi"}}),
    in_main(resources={"limits": {"hugepages-2Mi": "2Mi", "cpu": None}, "requests": None}),
    *(in_spec(resources={"requests": {"cpu": cpu}}) for cpu in ("999m", "1")),
    in_main(resources={"requests": {GPU: 1}, "limits": {GPU: 2}}),
    in_main(securityContext={"seccompProfile": {"type": "RuntimeDefault"}}),
    in_main(securityContext={"appArmorProfile": {"type": "RuntimeDefault"}}),
    *(in_main(volumeMounts=[{"name": name, "mountPath": "/a"}]) for name in "vc"),
    in_spec(containers=[{"name": "side", "tty": True}]),
    *(in_spec(containers=[{"name": name, "image": "i"}]) for name in ("side", "Side")),
    in_spec(containers=[{"name": "main", "$patch": "delete"}]),
    *(in_spec(initContainers=[{"name": name, "image": "i"}]) for name in ("init", "main")),
    in_spec(dnsPolicy="Cluster"),
    in_spec(nodeSelector={"a": "two words"}),
    in_spec(nodeSelector={"two words": "a"}),
    in_spec(nodeName="n", schedulingGates=[{"name": "a"}]),
    *(in_spec(resources={"limits": {name: 1}}) for name in ("cpu", "memory", GPU)),
    in_spec(priorityClassName="Bad_Name"),
    in_spec(restartPolicy="Sometimes"),
    *(in_spec(runtimeClassName=name) for name in ("Bad_Name", "", "good")),
    *(in_spec(serviceAccountName=name) for name in ("Bad_Name", "", "good.name")),
    in_spec(schedulingGates=[{"name": "two words"}]),
    *(
        in_spec(tolerations=[each])
        for each in (
            {"key": "two words"},
            {"key": "k", "value": "two words"},
            {"key": "k", "operator": "Exist"},
            {"key": "k", "effect": "Noschedule"},
            {"key": "k", "operator": "Exists", "value": "v"},
            {"key": "k", "tolerationSeconds": 1},
            {"key": "k", "tolerationSeconds": 1, "effect": "NoSchedule"},
            {"value": "v"},
        )
    ),
    in_spec(volumes=[{"name": "v", "secret": {"secretName": "a"}}]),
    in_spec(volumes=[{"name": "v", "secret": {"secretName": "a"}, "emptyDir": None}]),
    in_spec(volumes=[{"name": "v", "$patch": "delete"}]),
    in_spec(volumes=[{"name": "Bad_Name", "emptyDir": {}}]),
    requiring(operator="Exist"),
    requiring(key="two words", operator="Exists"),
    spreading(whenUnsatisfiable="Never"),
    spreading(labelSelector={"matchExpressions": [{"key": "a", "operator": "Exist"}]}),
    requiring(key="a", operator="Exists", values=["a"]),
    in_main(resources={"requests": {"memroy": "1"}}),
    in_main(resources={"limits": {"memroy": "1"}}),
    in_main(ports=[{"containerPort": number, "name": "same"} for number in (7, 8)]),
    in_main(
        securityContext={
            "allowPrivilegeEscalation": False,
            "capabilities": {"add": ["CAP_SYS_ADMIN"]},
        }
    ),
    in_spec(hostUsers=False, hostIPC=True),
    in_spec(shareProcessNamespace=True, hostPID=True),
    in_spec(
        volumes=[{"name": "new", "emptyDir": {}}],
        containers=[
            {
                "name": "main",
                "volumeMounts": [
                    {"name": "new", "mountPath": "/new", "subPath": "a", "subPathExpr": "b"}
                ],
            }
        ],
    ),
]
METADATA_PATCHES = [
    labelled(a="two words"),
    labelled(**{"two words": "a"}),
    {"metadata": {"annotations": {"two words": "a"}}},
    {"metadata": {"finalizers": ["two words"]}},
]
TAINT = {"key": "a", "effect": "NoSchedule"}
INDEXED = {"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 1}
SUCCESS = {"rules": [{"succeededCount": 1}]}
BOUND = {"selector": {"matchLabels": {"a": "a"}}, "storageClassName": "a", "volumeName": "a"}
# A resource, an object without its metadata, and patches of it.
OTHERS = [
    ("cronjobs", WORKLOADS["cronjobs"][0], [in_spec(concurrencyPolicy="Never")]),
    (
        "deployments",
        in_spec(**SELECTING),
        [
            in_spec(strategy={"type": "Recreate"}),
            in_spec(strategy={"type": "Rolling", "rollingUpdate": None}),
            in_spec(strategy={"type": "Recreate", "rollingUpdate": None}),
        ],
    ),
    (
        "jobs",
        in_spec(**JOB, **INDEXED, managedBy="example.com/a", successPolicy=SUCCESS),
        [
            in_spec(backoffLimitPerIndex=2),
            in_spec(managedBy="example.com/b"),
            in_spec(successPolicy={"rules": [{"$patch": "replace"}, {"succeededCount": 2}]}),
        ],
    ),
    ("namespaces", {}, [{"status": {"phase": "Gone"}}]),
    (
        "nodes",
        {},
        [in_spec(taints=[TAINT | {key: "two words"}]) for key in ("key", "value", "effect")],
    ),
    ("persistentvolumeclaims", in_spec(**CLAIM), [in_spec(storageClassName="b")]),
    (
        "persistentvolumeclaims",
        in_spec(**CLAIM, **BOUND),
        [
            in_spec(selector={"matchLabels": {"a": "b"}}),
            in_spec(storageClassName="b"),
            in_spec(volumeName="b"),
        ],
    ),
    # The server stores any phase of these two.
    ("persistentvolumeclaims", in_spec(**CLAIM), [{"status": {"phase": "Gone"}}]),
    ("pods", in_spec(**template()["spec"]), [{"status": {"phase": "Gone"}}]),
    ("secrets", {}, [{"data": {"a": "plain text"}}, *METADATA_PATCHES]),
    (
        "services",
        in_spec(ports=[{"port": 1}]),
        [in_spec(type="Balanced"), in_spec(ports=[{"port": 1, "protocol": "HTTP"}])],
    ),
    (
        "statefulsets",
        in_spec(**SELECTING),
        [in_spec(updateStrategy={"type": "OnDelete"}), in_spec(podManagementPolicy="Parallel")],
    ),
    ("storageclasses", {"provisioner": "a.b/c"}, [{"volumeBindingMode": "WaitForFirstConsumer"}]),
]


def made(resource, name, body, namespace):
    return manifest(builtin_catalog().resolve(resource), name, namespace, **body)


def nested(dotted, tree):
    for key in reversed(dotted.split(".")):
        tree = {key: tree}
    return tree
