"""What a patch does to a list, on the server and in its preview."""

from functools import partial

import pytest

from eventrules.analysis import loading
from eventrules.analysis.admission.policies import manifests_for
from eventrules.analysis.guesses import resolve_offline
from tests.support.admission import Policies
from tests.support.engine_rules import rule
from tests.support.merge_samples import APPEND, DELETE, REPLACE, deployment_spec, named
from tests.support.offline import run_offline
from tests.support.reviews import manifest
from tests.support.versions import needs_admission_policies

HOST = {"name": "HOST", "value": "node"}
COLLECTOR = {"name": "COLLECTOR", "value": "$(HOST):4317"}
TCP, UDP = ({"containerPort": 53, "protocol": protocol} for protocol in ("TCP", "UDP"))
SOFT, HARD = (
    {"topologyKey": "zone", "whenUnsatisfiable": action, "maxSkew": 1}
    for action in ("ScheduleAnyway", "DoNotSchedule")
)


def level(value):
    return {"name": "LEVEL", "value": value}


def variables(*texts):
    return ([{"name": each[0], "value": each[2:]} for each in text.split()] for text in texts)


def first(name):
    return {"$setElementOrder/initContainers": named(name)}


def alias(ip, name):
    return {"ip": f"192.0.2.{ip}", "hostnames": [name]}


def mount(path):
    return {"name": "data", "mountPath": path}


def source(name):
    return {"configMapRef": {"name": name}}


def app(**fields):
    return {"containers": [{"name": "app", "image": "app:1", **fields}]}


def in_app(field, *lists):
    return tuple(app(**{field: each}) for each in lists)


def in_pod(field, *lists):
    return tuple({field: each} for each in lists)


# A pod's spec before, the patch of it, and the spec afterwards.
CASES = {
    "the-last-of-a-repeated-variable-is-set": in_app(
        "env",
        [level("info"), HOST, level("debug")],
        [level("warn")],
        [level("info"), HOST, level("warn")],
    ),
    "other-repeated-variables-stay-in-place": in_app(
        "env",
        [level("info"), HOST, level("$(HOST)")],
        [{**HOST, "value": "b"}],
        [level("info"), {**HOST, "value": "b"}, level("$(HOST)")],
    ),
    "a-patch-may-repeat-a-variable": in_app(
        "env", [HOST], [level("a"), level("$(LEVEL)b")], [HOST, level("a"), level("$(LEVEL)b")]
    ),
    "a-repeated-variable-is-deleted-everywhere": in_app(
        "env", [level("a"), HOST, level("b")], named("LEVEL", **DELETE), [HOST]
    ),
    "a-new-variable-goes-last": in_app(
        "env", [level("a"), HOST], [COLLECTOR, level("b")], [level("b"), HOST, COLLECTOR]
    ),
    "a-variable-moves-behind-one-that-it-uses": in_app(
        "env",
        [{**COLLECTOR, "value": "old"}, HOST, level("a")],
        [COLLECTOR],
        [HOST, COLLECTOR, level("a")],
    ),
    "a-new-variable-precedes-one-that-uses-it": in_app(
        "env", *variables("X=$$(H) U=$(H)", "H=1 Z=1", "X=$$(H) H=1 U=$(H) Z=1")
    ),
    "new-variables-that-build-on-each-other-all-do": in_app(
        "env", *variables("U=$(C)", "A=1 B=$(A) C=$(B)", "A=1 B=$(A) C=$(B) U=$(C)")
    ),
    "a-variable-stays-before-one-that-uses-it": in_app(
        "env", *variables("A=1 U=$(A) H=1", "A=$(H):1", "H=1 A=$(H):1 U=$(A)")
    ),
    "variables-in-a-cycle-stay": in_app(
        "env", *variables("A=1 U=$(A) H=$(U)", "A=$(A):$(H)", "A=$(A):$(H) U=$(A) H=$(U)")
    ),
    "an-init-container-is-put-first": (
        {"initContainers": named("a", "b", image="a")},
        {"initContainers": named("c", image="a"), **first("c")},
        {"initContainers": named("c", "a", "b", image="a")},
    ),
    "an-init-container-is-put-first-as-another-goes": (
        {"initContainers": named("a", "b", image="a")},
        {"initContainers": named("b", **DELETE) + named("c", image="a"), **first("c")},
        {"initContainers": named("c", "a", image="a")},
    ),
    "a-new-container-goes-last": in_pod(
        "containers",
        named("app", image="a"),
        named("proxy", "app", image="b"),
        named("app", "proxy", image="b"),
    ),
    "a-new-init-container-goes-last": in_pod(
        "initContainers", named("a", image="a"), named("b", image="a"), named("a", "b", image="a")
    ),
    "a-port-of-another-protocol-is-added": in_app("ports", [TCP], [UDP], [TCP, UDP]),
    "only-the-port-of-that-protocol-changes": in_app(
        "ports", [TCP, UDP], [{**UDP, "name": "dns"}], [TCP, {**UDP, "name": "dns"}]
    ),
    "only-the-port-of-that-protocol-is-deleted": in_app(
        "ports", [TCP, UDP], [{**UDP, **DELETE}], [TCP]
    ),
    "only-the-constraint-with-both-keys-changes": in_pod(
        "topologySpreadConstraints",
        [SOFT, HARD],
        [{**HARD, "maxSkew": 2}],
        [SOFT, {**HARD, "maxSkew": 2}],
    ),
    "aliases-of-one-address-stay-apart": in_pod(
        "hostAliases",
        [alias(1, "a")],
        [alias(2, "b"), alias(2, "c")],
        [alias(1, "a"), alias(2, "b"), alias(2, "c")],
    ),
    "a-volume-is-mounted-twice": tuple(
        app(volumeMounts=each) | {"volumes": named("data", emptyDir={})}
        for each in ([mount("/a")], [mount("/a/b")], [mount("/a"), mount("/a/b")])
    ),
    "a-pull-secret-is-added-beside-a-blank-one": in_pod(
        "imagePullSecrets", named(""), named("regcred"), [{}, *named("regcred")]
    ),
    "a-blank-pull-secret-is-deleted": in_pod(
        "imagePullSecrets", named("", "own"), named("", **DELETE), named("own")
    ),
    "an-absent-map-is-replaced": (
        {},
        {"nodeSelector": {**REPLACE, "a": "1"}},
        {"nodeSelector": {"a": "1"}},
    ),
}


def deployment(name, namespace, spec):
    body = {"spec": deployment_spec(app() | spec)}
    return manifest("Deployment", "apps/v1", body, name=name, namespace=namespace)


def stored_spec(cluster, namespace, spec, name="any"):
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    made = cluster.expect("POST", path, deployment(name, namespace, spec), query={"dryRun": "All"})
    return made["spec"]["template"]["spec"]


def patching(spec, name="r", **keys):
    patch = {"patch": {"spec": {"template": {"spec": spec}}}}
    return rule(patch, name=name, watch={"resource": "deployments"}, **keys)


def rule_for_each_case(event):
    return "".join(
        patching(case[1], name, events=event, filter={"fields": f"metadata.name={name}"})
        for name, case in CASES.items()
    )


def test_entries_are_merged_by_all_their_keys_and_in_order(cluster, namespace, engines):
    spec_of = partial(stored_spec, cluster, namespace)
    made = {n: cluster.create(deployment(n, namespace, case[0])) for n, case in CASES.items()}
    rules = rule_for_each_case("SYNC")
    previews = engines.once(rules, "--dry-run").actions("dry-run")
    engines.once(rules)

    wanted = {name: spec_of(case[2]) for name, case in CASES.items()}
    stored = {name: cluster.get(each)["spec"]["template"]["spec"] for name, each in made.items()}
    assert [name for name in CASES if stored[name] != wanted[name]] == []
    previewed = {a["rule"]: spec_of(a["result"]["spec"]["template"]["spec"]) for a in previews}
    assert previewed == wanted
    assert engines.once(rules).actions("done") == []


@needs_admission_policies
def test_a_policy_merges_entries_alike(cluster, namespace, engines):
    rules = loading.load([engines.write(rule_for_each_case("ADMIT"))])
    resolved = resolve_offline(rules)
    spec_of = partial(stored_spec, cluster, namespace)
    with Policies(cluster) as policies:
        policies.install(each for one in rules for each in manifests_for(one, resolved, "v1beta1"))
        admitted = {name: spec_of(case[0], name) for name, case in CASES.items()}
    assert admitted == {name: spec_of(case[2]) for name, case in CASES.items()}


@pytest.mark.parametrize(
    ("directives", "names"),
    [([], ["own", "regcred"]), ([APPEND], ["own", "regcred"]), ([REPLACE], ["regcred"])],
)
def test_a_service_account_keeps_its_own_pull_secret(
    cluster, namespace, engines, tmp_path, directives, names
):
    own = {"imagePullSecrets": named("own")}
    account = cluster.create(manifest("ServiceAccount", body=own, name="a", namespace=namespace))
    patch = {"patch": {"imagePullSecrets": [*named("regcred"), *directives]}}
    path = engines.write(rule(patch, watch={"resource": "serviceaccounts"}))

    checked, engine = run_offline(tmp_path, f"check {path} --strict"), engines.once(path)

    assert cluster.get(account)["imagePullSecrets"] == named(*names)
    assert (checked.status, engine.status) == (0, 0)


@pytest.mark.parametrize("entry", [source("new"), "{{ wanted }}"], ids=["written", "computed"])
def test_a_patch_drops_a_map_from_a_keyless_list_only_when_it_says_replace(
    cluster, namespace, engines, proxy, tmp_path, entry
):
    def sources():
        return cluster.get(made)["spec"]["template"]["spec"]["containers"][0]["envFrom"]

    made = cluster.create(deployment("a", namespace, app(envFrom=[source("own")])))
    keys = {"context": {"wanted": {"value": [source("new")]}}} if isinstance(entry, str) else {}
    path = engines.write(patching(app(envFrom=entry if keys else [entry]), **keys))

    checked, [failure] = run_offline(tmp_path, f"check {path}"), engines.once(path).actions()

    assert (failure["outcome"], proxy.writes("/deployments/")) == ("failed", [])
    for text in (checked.stdout, failure["message"]):
        assert "containers[0].envFrom" in text and "$patch: replace" in text
    engines.once(patching(app(envFrom=[REPLACE, entry]), **keys))
    assert sources() == [source("new")]
