"""Loops and computed values on a real API server, beyond the differential test."""

import json

import pytest

from tests.support.admission import API, printed_policies
from tests.support.cluster import config_map, pod
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies

OWN = "{{ item.name }}"
TEXT = "{{ object.metadata.annotations.given }}"
NUMBER = "{{ object.spec.tolerations[0].tolerationSeconds }}"
TEXTS = ["a", "Always", "1", "", " a", "a\n", "A_b.c", "a/b", "/a", "..", "a/../b", "a=b", "a:b"]
TEXTS += ["-1", "é", "$patch", "a" * 64, ".".join(["a" * 63] * 4), "a" * 140_000]
TEXTS += ["controller.kubernetes.io/pod-deletion-cost"]
NUMBERS = [-1, 0, 1, 65536, 2**31]


def container(**fields):
    return {"spec": {"containers": [{"name": "a", **fields}]}}


def variable(**source):
    return container(env=[{"name": "A", "valueFrom": source}])


def volume(**source):
    return {"spec": {"volumes": [{"name": "new", **source}]}}


def required(need):
    terms = {"nodeSelectorTerms": [{"$patch": "append"}, {"matchExpressions": [need]}]}
    nodes = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    return {"spec": {"affinity": nodes}}


PATCHES = [
    *({"metadata": {part: {"a": TEXT}}} for part in ("labels", "annotations")),
    *({"metadata": {part: {TEXT: "a"}}} for part in ("labels", "annotations")),
    *({"spec": {key: TEXT}} for key in ("hostname", "subdomain", "schedulerName")),
    *({"spec": {key: [{"name": TEXT}]}} for key in ("imagePullSecrets", "schedulingGates")),
    *({"spec": {"securityContext": {key: NUMBER}}} for key in ("fsGroup", "runAsUser")),
    *(container(**{key: TEXT}) for key in ("image", "imagePullPolicy", "workingDir")),
    *(container(resources={kind: {"cpu": TEXT}}) for kind in ("requests", "limits")),
    *(variable(**{key: {"name": TEXT, "key": "a"}}) for key in ("configMapKeyRef", "secretKeyRef")),
    {"spec": {"nodeSelector": {TEXT: TEXT}}},
    {"spec": {"terminationGracePeriodSeconds": NUMBER}},
    {"spec": {"tolerations": [{"key": TEXT, "value": TEXT}]}},
    {"spec": {"initContainers": [{"name": TEXT, "image": "a"}]}},
    {"spec": {"volumes": [{"name": TEXT, "emptyDir": {}}]}},
    container(env=[{"name": TEXT, "value": TEXT}]),
    container(envFrom=[{"$patch": "append"}, {"secretRef": {"name": TEXT}}]),
    container(livenessProbe={"tcpSocket": {"port": NUMBER}}),
    container(resources={"limits": {"example.com/gpu": TEXT}}),
    container(volumeMounts=[{"name": "own", "mountPath": TEXT, "subPath": TEXT}]),
    container(volumeMounts=[{"name": "own", "mountPath": TEXT}]),
    variable(secretKeyRef={"name": "a", "key": TEXT}),
    volume(secret={"secretName": TEXT}),
    volume(emptyDir={"sizeLimit": TEXT}),
    volume(persistentVolumeClaim={"claimName": TEXT}),
    required({"key": TEXT, "operator": "In", "values": [TEXT]}),
]


@pytest.fixture
def install(policies, tmp_path, namespace):
    def with_rules(*rules, resource="pods"):
        watch = {"resource": resource, "events": "ADMIT", "namespaces": namespace}
        named = ({"name": f"r{at}", "watch": watch} | each for at, each in enumerate(rules))
        (tmp_path / "r.yaml").write_text("\n---\n".join(map(json.dumps, named)))
        policies.install(printed_policies(tmp_path / "r.yaml"))

    return with_rules


def each(field="containers", when=(), **fields):
    patch = {"spec": {field: [{"name": OWN, **fields}]}}
    return {"forEach": f"object.spec.{field}", "patch": patch} | ({"when": when} if when else {})


def tried(cluster, manifest):
    path = cluster.collection_path("v1", "Pod", manifest["metadata"]["namespace"])
    return cluster.expect("POST", path, manifest, query={"dryRun": "All"})


def test_no_computed_value_gets_a_pod_refused(cluster, namespace, install):
    mark = {"patch": {"spec": {"hostIPC": True}}}
    install(*(
        {"filter": {"labels": f"rule={at}"}, "triggers": [mark, {"patch": patch}]}
        for at, patch in enumerate(PATCHES)
    ))  # fmt: skip

    def is_patched(at, text="a", number=1):
        toleration = {"key": "z", "effect": "NoExecute", "tolerationSeconds": number}
        spec = {"tolerations": [toleration], "volumes": [{"name": "own", "emptyDir": {}}]}
        made = pod("a", namespace, containers=[{"name": "a", "image": "i"}], **spec)
        made["metadata"] |= {"labels": {"rule": str(at)}, "annotations": {"given": text}}
        return tried(cluster, made)["spec"].get("hostIPC", False)

    for at, patch in enumerate(PATCHES):
        if NUMBER in json.dumps(patch):
            assert {is_patched(at, number=number) for number in NUMBERS} == {True, False}, patch
        else:
            expected = {True} if "workingDir" in str(patch) else {True, False}
            assert {is_patched(at, text) for text in TEXTS} == expected, patch


def test_a_rule_applies_whole_or_not_at_all(cluster, namespace, install):
    label = {"metadata": {"labels": {"dir-{{ item.name }}": "{{ item.workingDir }}"}}}
    install({"triggers": [each(tty=True), {"forEach": "object.spec.containers", "patch": label}]})
    for last, expected in [("b", True), ("not valid", None), (None, None)]:
        dirs = enumerate(["a", last])
        containers = [{"name": f"c{at}", "image": "i", "workingDir": text} for at, text in dirs]
        made = tried(cluster, pod("a", namespace, containers=containers))
        assert [each.get("tty") for each in made["spec"]["containers"]] == [expected] * 2
        assert ("dir-c0" in made["metadata"].get("labels", {})) == bool(expected)


def test_each_trigger_reads_the_object_as_it_came_and_acts_once(cluster, namespace, install):
    install(
        {"triggers": [each(image="m/{{ item.image }}"), each(workingDir="/{{ item.image }}")]},
        {"triggers": [each(tty=True)]},  # A change makes the server go through its plugins again.
    )
    [made] = tried(cluster, pod("a", namespace, containers=[{"name": "a", "image": "i"}]))["spec"][
        "containers"
    ]
    assert (made["image"], made["workingDir"], made["tty"]) == ("m/i", "/i", True)


def test_a_new_variable_goes_before_its_first_user_also_after_a_removal(
    cluster, namespace, install
):
    added = [{"name": "IP", "value": "a"}, {"name": "URL", "value": "$(IP)"}]
    removed = each(env=[{"$patch": "delete", "name": "OLD"}])
    install(
        {"filter": {"prefix": "adds"}, "triggers": [each(env=added)]},
        {"filter": {"prefix": "both"}, "triggers": [removed, each(env=added)]},
    )

    def names(name, *env):
        containers = [{"name": "a", "image": "i", "env": [{"name": n, "value": v} for n, v in env]}]
        made = tried(cluster, pod(name, namespace, containers=containers))
        return " ".join(each["name"] for each in made["spec"]["containers"][0]["env"])

    assert names("adds", ("OLD", ""), ("USER", "$(IP)")) == "OLD IP USER URL"
    assert names("both", ("OLD", ""), ("OLD", ""), ("USER", "$(IP)")) == "IP USER URL"
    assert names("adds", ("URL", "own"), ("IP", "own")) == "URL IP"


def test_what_a_container_cannot_have_skips_its_pod(cluster, namespace, install):
    probe = {"tcpSocket": {"port": 1}}
    hardened = each(securityContext={"allowPrivilegeEscalation": False})
    install({"triggers": [hardened, each("initContainers", startupProbe=probe)]})
    plain, first = {"name": "a", "image": "i"}, {"name": "b", "image": "i"}
    admin = {"securityContext": {"capabilities": {"add": ["CAP_SYS_ADMIN"]}}}
    for spec, is_patched in [
        ({"initContainers": [first | {"restartPolicy": "Always"}]}, True),
        ({"initContainers": [first]}, False),
        ({"containers": [plain, first | admin]}, False),
        ({"os": {"name": "windows"}}, False),
    ]:
        made = tried(cluster, pod("a", namespace, **{"containers": [plain]} | spec))
        assert ("securityContext" in made["spec"]["containers"][0]) == is_patched, spec


PROFILE = {"securityContext": {"appArmorProfile": {"type": "Unconfined"}}}
APPARMOR = {"container.apparmor.security.beta.kubernetes.io/{{ item.name }}": "runtime/default"}
UNMOUNT = container(volumeMounts=[{"$patch": "delete", "mountPath": "/a"}])
UNMOUNT["spec"]["volumes"] = [{"$patch": "delete", "name": "own"}]
# Each with a container that it fits, and one that it does not.
CLASHES = [
    (
        {"forEach": "object.spec.containers", "patch": {"metadata": {"annotations": APPARMOR}}},
        {},
        PROFILE,
    ),
    (
        each(volumeMounts=[{"name": "own", "mountPath": "/a", "subPath": "a"}]),
        {},
        {"volumeMounts": [{"name": "own", "mountPath": "/a", "subPathExpr": "a"}]},
    ),
    (
        each(ports=[{"containerPort": 1, "name": "a"}]),
        *({"ports": [{"containerPort": number, "name": "a"}]} for number in (1, 2)),
    ),
    (
        {"patch": UNMOUNT},
        *({"volumeMounts": [{"name": "own", "mountPath": at}]} for at in ("/a", "/b")),
    ),
    (
        each(env=[{"name": "A", "value": "{{ item.workingDir }}"}, {"name": "B", "value": "b"}]),
        *({"workingDir": text} for text in ("a", "$(B)")),
    ),
]


def test_a_patch_skips_the_container_that_it_would_clash_with(cluster, namespace, install):
    mark = {"patch": {"spec": {"hostIPC": True}}}
    install(
        *(
            {"filter": {"prefix": f"p{at}"}, "triggers": [mark, one[0]]}
            for at, one in enumerate(CLASHES)
        )
    )
    for at, (trigger, *given) in enumerate(CLASHES):
        for fields, expected in zip(given, (True, None), strict=True):
            spec = {"containers": [{"name": "a", "image": "i"} | fields]}
            made = pod(f"p{at}", namespace, volumes=[{"name": "own", "emptyDir": {}}], **spec)
            assert tried(cluster, made)["spec"].get("hostIPC") == expected, trigger


def sleeping(seconds):
    return {"lifecycle": {"preStop": {"sleep": {"seconds": seconds}}}}


def with_container(**fields):
    return {"containers": [{"name": "a", "image": "i"} | fields]}


SIDECAR = {"containers": [{"name": "s", "image": "i", "ports": [{"containerPort": 9}]}]}
# Each with a spec that it fits, and one that it does not.
POD_CLASHES = [
    (each(**sleeping(5)), {}, {"terminationGracePeriodSeconds": 1}),
    (
        {"patch": {"spec": {"terminationGracePeriodSeconds": 3}}},
        *(with_container(**sleeping(n)) for n in (3, 4)),
    ),
    ({"patch": {"spec": {"hostUsers": False}}}, {}, {"hostNetwork": True}),
    ({"patch": {"spec": {"hostPID": True}}}, {}, {"shareProcessNamespace": True}),
    (
        {"patch": {"spec": SIDECAR}},
        *({"hostNetwork": True} | with_container(ports=[{"containerPort": n}]) for n in (8, 9)),
    ),
    (
        each(ports=[{"containerPort": 8}]),
        {"hostNetwork": True},
        {"hostNetwork": True, "containers": [{"name": n, "image": "i"} for n in "ab"]},
    ),
]


def test_a_patch_skips_the_pod_that_it_would_clash_with(cluster, namespace, install):
    mark = {"patch": {"spec": {"subdomain": "marked"}}}
    install(
        *(
            {"filter": {"prefix": f"p{at}"}, "triggers": [mark, one[0]]}
            for at, one in enumerate(POD_CLASHES)
        )
    )
    for at, (trigger, *specs) in enumerate(POD_CLASHES):
        made = (tried(cluster, pod(f"p{at}", namespace, **spec)) for spec in specs)
        assert [each["spec"].get("subdomain") for each in made] == ["marked", None], trigger


def test_a_limit_can_be_removed_beside_pod_level_resources(cluster, namespace, install):
    install({"triggers": [each(resources={"limits": {"cpu": None}})]})
    limits = {"resources": {"limits": {"cpu": "1"}}}
    made = tried(cluster, pod("a", namespace, **limits, **with_container(**limits)))
    assert made["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "1"}}


def test_the_last_trigger_counts_whatever_its_fields_are_named(cluster, namespace, install):
    def labelling(value, **keys):
        return {"patch": {"metadata": {"labels": {"a": value}}}, **keys}

    named = {"metadata": {"labels": {"when": "{{ object.metadata.name }}", "b": "a{{? unset }}"}}}
    triggers = [labelling("x"), labelling("z", when="object.metadata.name"), labelling("x")]
    triggers.append({"when": "object.metadata.name", "patch": named})
    install({"context": {"unset": {"value": None}}, "triggers": triggers})
    assert tried(cluster, pod("p", namespace))["metadata"]["labels"] == {"a": "x", "when": "p"}


def test_each_of_a_rules_resources_has_its_own_variables(cluster, namespace, install):
    labels = {"copy": "{{ object.metadata.name }}", "text": "variables.a"}
    trigger = {"when": "!(object.immutable)", "patch": {"metadata": {"labels": labels}}}
    cluster.install_crd("loops.example.com", "Thing", "things")
    install({"triggers": [trigger]}, resource=["configmaps", "things.loops.example.com"])
    assert "variables.resource1_" in str(cluster.list(API, "MutatingAdmissionPolicy"))
    made = cluster.create(config_map("a", namespace))
    assert made["metadata"]["labels"] == {"copy": "a", "text": "variables.a"}


def test_a_pod_of_fifty_containers_with_a_hundred_variables_is_within_the_cost_limit(
    cluster, namespace, install
):
    names = [f"NEW_{number}" for number in range(20)]
    added = [
        each(
            env=[{"name": name, "value": "{{ item.image }}"}],
            when=f"!(item.env[?name == '{name}'])",
        )
        for name in names[:10]
    ]
    added.append(each(env=[{"name": name, "value": "a"} for name in names[10:]]))
    removed = each(env=[{"$patch": "delete", "name": "V7"}])
    install({"triggers": [*added, removed, each(resources={"requests": {"cpu": "1m"}})]})
    env = [{"name": f"V{number}", "value": "x" * 40} for number in range(100)]
    containers = [{"name": f"c{number}", "image": "i", "env": env} for number in range(50)]
    made = tried(cluster, pod("a", namespace, containers=containers))
    expected = [each["name"] for each in env if each["name"] != "V7"] + names
    found = [[each["name"] for each in one["env"]] for one in made["spec"]["containers"]]
    assert found == [expected] * 50
