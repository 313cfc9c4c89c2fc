"""`run --once --server-dry-run`: the server judges each write, and stores none."""

import base64
import json
import textwrap

import pytest

from eventrules.engine.server_dry_run import WRITES_PER_SECOND
from tests.support.admission import printed_policies
from tests.support.cluster import config_map, pod, priority_class
from tests.support.faults import Before, Respond, status_object
from tests.support.recipes import deployment
from tests.support.waiting import wait_for

FLAG = "--server-dry-run"
BASELINE = {"pod-security.kubernetes.io/enforce": "baseline"}
CONTAINERS = [{"name": "main", "image": "example.invalid/main"}]
LABEL = "patch: {metadata: {labels: {seen: 'yes'}}}"
HOST_NETWORK = "patch: {spec: {hostNetwork: true}}"
# Only the server knows that this is no key.
BAD_KEY = "patch: {data: {'a b': c}}"


def rule(resource, *triggers, name="tried", events="ADD", more=""):
    watch = f"{{resource: {resource}, events: {events}, namespaces: [$NS]}}"
    steps = "".join(f"  - {textwrap.indent(each, '    ').lstrip()}\n" for each in triggers)
    return f"name: {name}\nwatch: {watch}\n{more}\ntriggers:\n{steps}"


def admit(resource, *triggers):
    return rule(resource, *triggers, events="ADMIT")


def creating(manifest, trigger="create"):
    return f"{trigger}: {json.dumps(manifest)}"


def made(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def verdicts(run):
    return [(each["trigger"], each["outcome"], each.get("server")) for each in run.actions()]


def by_name(run):
    return {each["target"]["name"]: each.get("server") for each in run.actions()}


def until_refused(cluster, manifest):
    """Admission learns of a new policy or quota a moment after it is stored."""
    path = cluster.path(manifest).rpartition("/")[0]
    wait_for(lambda: cluster.request("POST", path, manifest, query={"dryRun": "All"})[0] >= 400)


def use_up_quota(cluster, namespace):
    full = {"pods": "1"}
    quota = cluster.create(made("v1", "ResourceQuota", "full", namespace, spec={"hard": full}))
    cluster.patch(quota, {"status": {"hard": full, "used": full}}, subresource="status")
    until_refused(cluster, pod("probe", namespace))


def test_no_kind_of_write_is_stored_and_no_call_is_made(
    cluster, namespace, engines, proxy, endpoint
):
    for name in ("patched", "deleted", "evicted"):  # Applied, so a real patch would be released.
        cluster.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(pod(name, namespace)))
    cluster.create(config_map("admitted", namespace))
    everything = rule(
        "pods",
        LABEL,
        "jsonPatch: [{op: add, path: /metadata/labels/more, value: x}]",
        "patch: {status: {message: seen}}\nsubresource: status",
        creating(config_map("created", namespace)),
        creating(config_map("applied", namespace), "apply"),
        "event: {message: seen}",
        f"http: {{url: '{endpoint.url}'}}",
        more="filter: {prefix: patched}\ndryRun: true",
    )
    rules = [
        everything,
        rule("pods", "delete: {}", name="deletes", more="filter: {prefix: deleted}"),
        rule("pods", "evict: {}", name="evicts", more="filter: {prefix: evicted}"),
        rule("configmaps", LABEL, name="admits", events="ADMIT"),
    ]

    def stored():
        found = [cluster.list("v1", kind, namespace) for kind in ("ConfigMap", "Pod")]
        ours = {"source": {"component": "eventrules"}}.items()
        events = [each for each in cluster.list("v1", "Event", namespace) if ours <= each.items()]
        return found, events, cluster.list("coordination.k8s.io/v1", "Lease", "default")

    wait_for(lambda: all(each["status"].get("conditions") for each in stored()[0][1]))
    before = stored()
    run = engines.once("---\n".join(rules), FLAG)

    assert stored() == before
    assert endpoint.requests == []
    assert run.status == 0
    assert "The server accepted 10, refused 0 and did not judge 0." in run.stderr
    assert [each.get("server") for each in run.actions(trigger="http")] == [None]
    assert [each.query.get("dryRun") for each in proxy.writes()] == ["All"] * 10
    assert [e.json["dryRun"] for e in proxy.writes() if e.method == "DELETE"] == [["All"]]


def test_a_refusal_is_shown_and_holds_up_the_later_triggers(cluster, namespace, engines, proxy):
    cluster.create(config_map("a", namespace))
    rules = rule("configmaps", BAD_KEY, "event: {message: later}", "log: later")

    assert engines.once(rules, "--dry-run").status == 0
    assert proxy.writes() == []
    run = engines.once(rules, FLAG, "--dry-run", output="text")

    assert run.status == 1
    assert f"tried: patch ConfigMap {namespace}/a (failed)\n    the API server ans" in run.stdout
    assert "a valid config key" in run.stdout
    assert "later" not in run.stdout
    assert len(proxy.writes()) == 1


def test_a_long_quoted_value_hides_no_cause(cluster, namespace, engines):
    container = CONTAINERS[0] | {"args": ["long"] * 300}
    template = {"spec": {"containers": [container], "restartPolicy": "Never"}}
    spec = {"template": template, "suspend": True}
    cluster.create(made("batch/v1", "Job", "a", namespace, spec=spec))
    change = "patch: {spec: {template: {spec: {hostname: other}}}}"

    [failed] = engines.once(rule("jobs", change), FLAG).actions("failed")

    assert "field is immutable" in failed["message"]


@pytest.mark.kubernetes("1.27", "OpenAPI v3")
def test_a_scale_is_judged_and_not_stored(cluster, namespace, engines, proxy):
    cluster.install_crd("scaled.example.com", "Pool", "pools", scale=".spec.size")
    pool = made("scaled.example.com/v1", "Pool", "a", namespace, spec={"size": 1})
    workloads = [cluster.create(each) for each in (pool, deployment("a", namespace))]
    scale = "patch: {spec: {replicas: 0}}\nsubresource: scale"

    run = engines.once(rule("[pools, deployments]", LABEL, scale, LABEL), FLAG)

    assert (run.status, [cluster.get(each) for each in workloads]) == (0, workloads)
    assert "The server accepted 6, refused 0 and did not judge 0." in run.stderr
    assert sum(each.path.endswith("/scale") for each in proxy.writes()) == 2


def test_a_role_that_you_may_not_grant_is_no_refusal(cluster, namespace, engines, proxy):
    cluster.create(config_map("a", namespace))
    group = "rbac.authorization.k8s.io"
    rights = [
        {"resources": ["configmaps"], "verbs": ["list"]},
        {"apiGroups": [group], "resources": ["roles"], "verbs": ["get", "create"]},
    ]
    granted = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    role = made(f"{group}/v1", "Role", "reader", namespace, rules=granted)
    rules = rule("configmaps", creating(role), events="SYNC", more="filter: {prefix: a}")
    user = cluster.user(rights, namespace)

    run = engines.once(rules, FLAG, kubeconfig=proxy.kubeconfig_for(user))

    assert (run.status, by_name(run)) == (1, {"reader": "unknown"})
    assert "permission is missing" in run.stderr


def test_a_refusal_quotes_no_secret_data(cluster, namespace, engines):
    data = {"token": base64.b64encode(b"hunter2 hunter2").decode()}
    cluster.create(made("v1", "Secret", "a", namespace, data=data))
    leak = pod("b", namespace, hostname="{{ base64_decode(object.data.token) }}")

    run = engines.once(rule("secrets", creating(leak)), FLAG)

    assert verdicts(run) == [("create", "failed", "refused")]
    assert "withheld" in run.stdout
    assert "hunter2" not in run.stdout + run.stderr


def test_a_write_that_needs_an_earlier_one_is_not_refused(cluster, namespace, engines):
    cluster.create(config_map("a", namespace))
    new = f"{namespace}-new"
    rules = rule(
        "configmaps",
        creating(made("v1", "Namespace", new)),
        creating(config_map("inside", new)),
        creating(priority_class(new, 1)),
        creating(pod("classy", namespace, priorityClassName=new)),
        creating(config_map(new, namespace, {"a b": "c"})),
        more=f"allowNamespaces: [{new}]",
    )

    run = engines.once(rules, FLAG)

    servers = [each["server"] for each in run.actions()]
    assert servers == ["accepted", "unknown", "accepted", "unknown", "refused"]
    assert f"the create of Namespace {new} was not stored" in run.actions()[1]["message"]


def test_an_object_can_be_deleted_and_made_again(cluster, namespace, engines):
    cluster.create(config_map("a", namespace))
    again = creating(config_map("a", namespace))

    run = engines.once(rule("configmaps", "delete: {}", again, more="filter: {prefix: a}"), FLAG)

    assert verdicts(run) == [("delete", "dry-run", "accepted"), ("create", "dry-run", "unknown")]
    assert run.status == 0


def test_a_second_patch_is_judged_on_top_of_the_first(cluster, namespace, engines):
    cluster.create(config_map("a", namespace))
    change = "jsonPatch: [{op: replace, path: /data/a, value: c}]"

    run = engines.once(rule("configmaps", "patch: {data: {a: b}}", change, BAD_KEY), FLAG)

    assert [each["server"] for each in run.actions()] == ["accepted", "accepted", "refused"]


def test_patches_that_are_valid_only_in_turn_are_not_refused(cluster, namespace, engines):
    template = {"spec": {"containers": CONTAINERS, "restartPolicy": "Never"}}
    cluster.create(made("batch/v1", "Job", "a", namespace, spec={"template": template}))
    place = "patch: {spec: {template: {spec: {nodeSelector: {pool: a}}}}}"
    rules = rule("jobs", "patch: {spec: {suspend: true}}", place)

    run = engines.once(rules, FLAG)

    assert [each["server"] for each in run.actions()] == ["accepted", "unknown"]
    assert (run.status, engines.once(rules).status) == (0, 0)


@pytest.mark.parametrize(
    ("trigger", "meanwhile", "verdict"),
    [
        (LABEL, "patch", "accepted"),
        ("delete: {}", "patch", "accepted"),
        ("jsonPatch: [{op: remove, path: /data/a}]", "patch", "unknown"),
        (LABEL, "delete", "unknown"),
    ],
)
def test_a_change_since_the_list_is_no_refusal(
    cluster, namespace, engines, proxy, trigger, meanwhile, verdict
):
    listed = cluster.create(config_map("a", namespace, {"a": "b"}))
    change = {
        "patch": lambda: cluster.patch(listed, {"data": None}),
        "delete": lambda: cluster.delete(listed),
    }
    proxy.inject(Before(change[meanwhile]), path="/configmaps/a")

    run = engines.once(rule("configmaps", trigger, more="filter: {prefix: a}"), FLAG)

    assert (run.status, by_name(run)) == (0, {"a": verdict})


def test_a_missing_permission_is_said_once_and_writes_are_paced(cluster, namespace, engines, proxy):
    for number in range(30):
        cluster.create(config_map(f"map-{number}", namespace))
    reader = cluster.user([{"resources": ["configmaps"], "verbs": ["list"]}], namespace)

    run = engines.once(rule("configmaps", LABEL), FLAG, kubeconfig=proxy.kubeconfig_for(reader))

    assert run.status == 1
    assert verdicts(run) == [("patch", "dry-run", "unknown")] * 30
    assert run.stderr.count("permission is missing") == run.stderr.count("cannot patch") == 1
    # A lower bound from the start of the list, which a slow machine cannot break.
    listed = next(each for each in proxy.requests if each.path.endswith("/configmaps"))
    assert proxy.writes()[-1].time - listed.time > 28 / WRITES_PER_SECOND


def test_a_webhook_with_side_effects_is_no_refusal(cluster, namespace, engines, proxy):
    """Only a webhook from before Kubernetes 1.22 can declare them."""
    cluster.create(config_map("a", namespace))
    message = 'admission webhook "old.example.com" does not support dry run'
    proxy.inject(Respond(503), "PATCH")
    proxy.inject(Respond(400, status_object(400) | {"message": message}), "PATCH")

    run = engines.once(rule("configmaps", LABEL), FLAG)

    assert (run.status, run.actions()[0]["message"]) == (0, f"not judged: {message}")


@pytest.mark.kubernetes("1.27", "OpenAPI v3")
def test_a_custom_resource_is_tried_unless_its_api_may_be_aggregated(
    cluster, namespace, engines, proxy
):
    cluster.install_crd("tried.example.com", "Widget", "widgets")
    cluster.create(made("tried.example.com/v1", "Widget", "a", namespace))
    rules, path = rule("widgets", LABEL), "/openapi/v3/apis/tried.example.com/v1"
    assert by_name(engines.once(rules, FLAG)) == {"a": "accepted"}

    proxy.inject(Respond(200, cluster.expect("GET", path) | {"info": {"title": "x"}}), path=path)

    assert by_name(engines.once(rules, FLAG)) == {"a": "unknown"}
    assert len(proxy.writes()) == 1


def test_a_disruption_budget_refuses_an_eviction(cluster, namespace, engines, proxy):
    running = cluster.create(pod("a", namespace, {"app": "a"}, nodeName="n"))
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    cluster.patch(running, {"status": ready}, subresource="status")
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "a"}}}
    budget = cluster.create(made("policy/v1", "PodDisruptionBudget", "b", namespace, spec=spec))
    cluster.patch(budget, {"status": {"observedGeneration": 1}}, subresource="status")

    run = engines.once(rule("pods", "evict: {}", more="filter: {prefix: a}"), FLAG)

    assert verdicts(run) == [("evict", "failed", "refused")]
    assert len(proxy.writes()) == 1


def test_the_writes_of_a_request_are_tried(namespace, engines):
    manifest = config_map("a", namespace, {"{{ request.body.key }}": "c"})
    rules = f"""
        name: hook
        watch: {{webhook: {{path: /hook, auth: {{token: {{fromEnv: TOKEN}}}}}}}}
        allowNamespaces: [$NS]
        triggers: [{{{creating(manifest)}}}]
    """

    run = engines.spawn(rules, FLAG, "--request", engines.write('{"key": "a b"}', "body")).wait()

    assert verdicts(run) == [("create", "failed", "refused")]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ([], "is for --once"),
        (["--leader-elect"], "is for --once"),
        (["--once", "--leader-elect"], "leave them out with --once"),
        (["--once", "--webhooks", "127.0.0.1:0"], "--webhooks is for a run that keeps going"),
        (["--from", "-"], "--from uses n"),
    ],
)
def test_options_that_do_not_fit_are_refused(engines, proxy, options, error):
    run = engines.spawn(rule("configmaps", LABEL), FLAG, *options).wait()

    assert (run.status, proxy.requests) == (2, [])
    assert error in run.stderr


# ADMIT.


def test_one_copy_is_tried_for_each_controller(cluster, engines, proxy):
    namespace = cluster.new_namespace(labels=BASELINE)
    for name, owner in {"a-1": "a", "a-2": "a", "b-1": "b", "bare-1": "", "bare-2": ""}.items():
        manifest = pod(name, namespace)
        reference = {"apiVersion": "v1", "kind": "X", "name": owner, "uid": owner}
        manifest["metadata"]["ownerReferences"] = [reference | {"controller": True}] * bool(owner)
        cluster.create(manifest)
    rules = admit("pods", LABEL, HOST_NETWORK).replace("$NS", namespace)

    run = engines.once(rules, FLAG)

    assert run.status == 1
    assert run.names("failed") == ["a-1", "b-1", "bare-1", "bare-2"]
    assert by_name(run)["a-2"] == "unknown"
    assert "violates PodSecurity" in run.actions("failed")[0]["message"]
    assert proxy.writes()[0].json["metadata"]["labels"] == {"seen": "yes"}


def test_a_loop_is_tried_as_one_copy(cluster, engines, proxy):
    namespace = cluster.new_namespace(labels=BASELINE)
    two = [{"name": name, "image": name} for name in ("one", "two")]
    cluster.create(pod("a", namespace, containers=two))

    def run(change):
        entry = f'{{name: "{{{{ item.name }}}}", {change}}}'
        loop = f"forEach: object.spec.containers\npatch: {{spec: {{containers: [{entry}]}}}}"
        return engines.once(admit("pods", loop).replace("$NS", namespace), FLAG)

    assert set(verdicts(run('image: "mirror/{{ item.image }}"'))) == {
        ("patch", "dry-run", "accepted")
    }
    [copy] = proxy.writes()
    assert [e["image"] for e in copy.json["spec"]["containers"]] == ["mirror/one", "mirror/two"]
    refused = run("securityContext: {capabilities: {add: [SYS_ADMIN]}}")
    assert verdicts(refused) == [("patch", "failed", "refused")]


def test_an_unchanged_copy_is_not_tried_and_warnings_are_shown(cluster, engines, proxy):
    namespace = cluster.new_namespace(labels={"pod-security.kubernetes.io/warn": "baseline"})
    cluster.create(pod("changed", namespace))
    cluster.create(pod("unchanged", namespace, hostNetwork=True))

    run = engines.once(admit("pods", HOST_NETWORK).replace("$NS", namespace), FLAG)

    assert (run.status, by_name(run)) == (0, {"changed": "accepted", "unchanged": None})
    assert "would violate PodSecurity" in run.stderr
    assert len(proxy.writes()) == 1


def test_a_copy_lacks_what_the_server_gave_the_original(cluster, namespace, engines):
    cluster.create(priority_class(namespace, 5))
    debugged = cluster.create(pod("pod", namespace))
    debugger = {"spec": {"ephemeralContainers": [{"name": "debug", "image": "debug"}]}}
    cluster.patch(debugged, debugger, "strategic", "ephemeralcontainers")
    template = {"spec": {"containers": CONTAINERS, "restartPolicy": "Never"}}
    cluster.create(made("batch/v1", "Job", "job", namespace, spec={"template": template}))
    ports = {"ports": [{"port": 80}]}
    exposed = ports | {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    cluster.create(made("v1", "Service", "exposed", namespace, spec=exposed))
    cluster.create(made("v1", "Service", "headless", namespace, spec=ports | {"clusterIP": "None"}))
    classy = f"patch: {{spec: {{priorityClassName: {namespace}}}}}"
    rules = [admit("[pods, jobs, services]", LABEL), rule("pods", classy, name="b", events="ADMIT")]

    run = engines.once("---\n".join(rules), FLAG)

    assert verdicts(run) == [("patch", "dry-run", "accepted")] * 5


def test_a_full_quota_is_not_blamed_on_the_rule_and_hides_no_fault(cluster, namespace, engines):
    cluster.create(pod("a", namespace))
    use_up_quota(cluster, namespace)

    run = engines.once(admit("pods", LABEL), FLAG)

    assert (run.status, by_name(run)) == (0, {"a": "unknown"})
    assert "without the patch is refused too (the API server answered 403" in run.stdout

    limits = [{"type": "Container", "max": {"cpu": "1"}}]
    cluster.create(made("v1", "LimitRange", "small", namespace, spec={"limits": limits}))
    big = "patch: {spec: {containers: [{name: main, resources: {limits: {cpu: '2'}}}]}}"

    run = engines.once(admit("pods", big), FLAG)

    assert (run.status, by_name(run)) == (1, {"a": "refused"})
    assert "maximum cpu usage per Container" in run.stdout


@pytest.mark.kubernetes("1.30", "ValidatingAdmissionPolicy")
def test_a_validating_policy_is_heard(cluster, namespace, engines):
    cluster.create(config_map("a", namespace))
    api = "admissionregistration.k8s.io/v1"
    maps = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    spec = {
        "matchConstraints": {
            "resourceRules": [maps | {"operations": ["CREATE", "UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        },
        "validations": [{"expression": "!has(object.metadata.labels)", "message": "no labels"}],
    }
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    cluster.create(made(api, "ValidatingAdmissionPolicy", namespace, spec=spec))
    cluster.create(made(api, "ValidatingAdmissionPolicyBinding", namespace, spec=binding))
    until_refused(cluster, config_map("probe", namespace, labels={"a": "b"}))
    rules = [admit("configmaps", LABEL), rule("configmaps", "log: a", name="labels")]

    run = engines.once("---\n".join(rules), FLAG)

    failed = run.actions("failed")
    assert [each["trigger"] for each in failed] == ["label", "patch"]
    assert all("no labels" in each["message"] for each in failed)


@pytest.mark.kubernetes("1.34", "MutatingAdmissionPolicy")
def test_an_installed_policy_does_not_clear_its_own_rule(cluster, engines, policies):
    namespace = cluster.new_namespace(labels=BASELINE)
    cluster.create(pod("a", namespace))
    path = engines.write(admit("pods", HOST_NETWORK).replace("$NS", namespace))
    policies.install(printed_policies(path))

    run = engines.once(path, FLAG)

    assert (run.status, by_name(run)) == (1, {"a": "unknown"})
    assert "perhaps because of the rule's installed policy" in run.stdout
    assert run.stderr.count("policy is installed") == 1
