"""The printed roles are enough for the engine, and `check --cluster` agrees with the server."""

import pytest
import yaml

from tests.support.cluster import config_map, node, pod
from tests.support.deliveries import Replicas, webhook_rule
from tests.support.engine import Process
from tests.support.reviews import MARK, manifest, rule_text
from tests.support.waiting import wait_for

RBAC = "rbac.authorization.k8s.io"


def eventrules(*arguments):
    return Process(*arguments).wait()


def account_of(user):
    return user.name.removeprefix("system:serviceaccount:")


@pytest.fixture
def grant_printed(cluster):
    def grant(rules, *options):
        user = cluster.user([])
        printed = eventrules("rbac", rules, "--service-account", user.name, *options)
        assert printed.status == 0, printed.stderr
        for each in yaml.safe_load_all(printed.stdout):
            cluster.create(each)
        narrowed = [option for option in options if option == "--dry-run"]
        check = ["check", rules, "--cluster", "--kubeconfig", user.kubeconfig, *narrowed]
        wait_for(lambda: eventrules(*check).status == 0)
        return user

    return grant


@pytest.fixture
def every_trigger(cluster, namespace, engines):
    other = cluster.new_namespace()
    cluster.create(config_map("source", namespace, {"to": other}))
    cluster.create(node("roles-node", taints=[{"key": "closed", "effect": "NoSchedule"}]))
    for name in ("deleted", "evicted"):
        cluster.create(pod(name, namespace, {"fate": name}, schedulerName="none"))
    reader = {"rules": [{"apiGroups": [""], "resources": ["services"], "verbs": ["get"]}]}
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}}
    context = {
        "doomed": {"list": {"resource": "pods", "labels": "fate=deleted"}},
        "guest": {"get": {"resource": "pods", "name": "evicted"}},
        "host": {"get": {"resource": "nodes", "name": "roles-node"}},
    }
    triggers = [
        {"create": manifest("Secret", name="copy", namespace="{{ object.data.to }}")},
        {"apply": manifest("ServiceAccount", name="applied")},
        {"create": manifest("Role", f"{RBAC}/v1", reader, name="reader")},
        {"create": manifest("RoleBinding", f"{RBAC}/v1", binding, name="admins")},
        {"forEach": "doomed", "target": "item", "delete": {}},
        {"target": "guest", "evict": {}},
        {"target": "host", **MARK},
        {"target": "host", "event": {"message": "marked"}},
    ]
    keys = {
        "context": context,
        "allowNamespaces": other,
        "filter": {"fields": "metadata.name=source"},
    }
    return engines.write(rule_text(*triggers, on="cm", within=namespace, **keys), "all.yaml")


def test_every_trigger_works_under_the_printed_roles(every_trigger, grant_printed, engines):
    reader = grant_printed(every_trigger, "--dry-run")
    preview = engines.once(every_trigger, "--dry-run", kubeconfig=reader.kubeconfig)
    assert preview.status == 0, preview.stderr
    assert len(preview.actions("dry-run")) >= 8

    done = engines.once(every_trigger, kubeconfig=grant_printed(every_trigger).kubeconfig)
    assert done.status == 0, done.stdout
    assert [each["trigger"] for each in done.actions("done")][:8] == [
        *("create", "apply", "create", "create", "delete", "evict", "patch", "event")
    ]


def test_a_named_watch_follows_changes_and_shows_no_other_object(
    cluster, namespace, engines, grant_printed
):
    only = {"fields": "metadata.name=source"}
    rules = engines.write(rule_text(MARK, on="cm", within=namespace, filter=only))
    user = grant_printed(rules)
    engine = engines.start(rules, kubeconfig=user.kubeconfig)
    other = cluster.create(config_map("other", namespace))
    cluster.create(config_map("source", namespace))
    engine.wait_for_actions(1)
    for path in (cluster.path(other), cluster.path(other).rpartition("/")[0]):
        assert cluster.request("GET", path, token=user.token)[0] == 403


def test_discovery_settles_a_custom_resource(cluster, engines):
    cluster.install_crd("roles.example.com", "Mouse", "mice", namespaced=False)
    rules = engines.write(rule_text(on="mouse"))
    options = ["--service-account=a:b", "--cluster", "--kubeconfig", cluster.kubeconfig]
    wide, _, events, _ = yaml.safe_load_all(eventrules("rbac", rules, *options).stdout)
    assert [(each["apiGroups"], each["resources"]) for each in wide["rules"]] == [
        (["roles.example.com"], ["mice"])
    ]
    assert events["metadata"]["namespace"] == "default"


def test_check_names_what_is_missing_for_the_caller_or_an_account(cluster, namespace, engines):
    texts = rule_text(MARK, within=namespace), rule_text(name="absent", on="gadgets.example.com")
    rules = engines.write("\n---\n".join(texts))
    user = cluster.user([{"resources": ["pods"], "verbs": ["list", "watch"]}], namespace)
    check = ["check", rules, "--cluster", "--kubeconfig"]

    own = eventrules(*check, user.kubeconfig)
    theirs = eventrules(*check, cluster.kubeconfig, "--service-account", account_of(user))

    assert (own.status, theirs.status) == (1, 1)
    assert f":1: error: you may not patch or get pods in the namespace {namespace}" in own.stdout
    assert "you may not create events" in own.stdout
    assert ":3: error: unknown resource 'gadgets.example.com'" in own.stdout
    assert own.stdout.endswith("3 errors, 0 warnings\n")
    assert theirs.stdout == own.stdout.replace("you may", f"{account_of(user)} may")
    assert "may not" not in eventrules(*check, user.kubeconfig, "--dry-run").stdout


def test_check_asks_for_the_inbox_beside_the_lease(cluster, namespace, engines, proxy):
    replicas = Replicas(cluster, engines, proxy)
    context = {"map": {"get": {"resource": "configmaps", "namespace": namespace, "name": "a"}}}
    rules = engines.write(webhook_rule({"target": "map", **MARK}, context=context))
    as_itself = ["check", rules, "--cluster", "--strict", "--kubeconfig", replicas.kubeconfig]
    as_admin = [*as_itself[:-1], cluster.kubeconfig, "--service-account", replicas.user.name]

    for call in (as_itself, as_admin):
        assert (
            "may not create or delete or get or list or patch or watch controllerrevisions.apps"
            f" in the namespace {replicas.namespace}, where the engine stores requests"
        ) in eventrules(*call).stdout
    assert eventrules(*as_itself, "--dry-run").stdout.endswith("1 error, 0 warnings\n")
    replicas.grant(rules)
    assert eventrules(*as_itself).stdout == "1 valid rule, 0 errors, 0 warnings\n"


def test_check_finds_a_create_that_may_not_get(cluster, namespace, engines):
    creates = {"create": manifest("Service", name="s")}
    rules = engines.write(rule_text(creates, within=namespace, events="SYNC"))
    reads = {"resources": ["pods"], "verbs": ["get", "list", "watch"]}
    user = cluster.user([reads, {"resources": ["events", "services"], "verbs": ["create"]}])
    checked = eventrules("check", rules, "--cluster", "--kubeconfig", user.kubeconfig)
    assert (checked.status, "error: you may not get services" in checked.stdout) == (1, True)


def test_check_goes_on_with_the_listed_resources_that_are_served(cluster, namespace, engines):
    context = {"s": {"get": {"resource": "secrets", "name": "s"}, "watch": True}}
    keys = {"context": context, "filter": {"when": "s"}, "watch": {"namespaceSelector": "team"}}
    listed = ["gadgets.example.com", "pods", "services"]
    rules = engines.write(rule_text(on=listed, within="team-*", **keys))
    user = cluster.user([{"resources": ["pods", "events"], "verbs": ["*"]}])

    checked = eventrules(
        "check", rules, "--cluster", "--kubeconfig", user.kubeconfig, "-n", "team-a"
    )

    lines = [line.partition(" error: ")[2] for line in checked.stdout.splitlines()]
    assert sorted(filter(None, lines)) == [
        "unknown resource 'gadgets.example.com'",
        "you may not list or watch or get namespaces cluster-wide",
        "you may not list or watch or get secrets named s in the namespace team-a",
        "you may not list or watch or get services in the namespace team-a",
        "you may not patch services in the namespace team-a",
    ]
