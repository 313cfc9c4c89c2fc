from datetime import UTC, datetime

from tests.support.admission import Policies, printed_policies
from tests.support.cluster import config_map, node, pod
from tests.support.deliveries import post
from tests.support.pages import DOCS, Shell, blocks
from tests.support.recipes import (
    ALERTMANAGER,
    GITHUB,
    RULES,
    alert,
    application,
    container_status,
    cron_job,
    deployment,
    driver,
    flavor,
    gates,
    install_kueue,
    install_spark_operator,
    install_volcano,
    namespace_named,
    notify,
    push,
    secret,
    set_labels,
    set_status,
    submitted,
    terminated,
    warnings,
)
from tests.support.versions import needs_admission_policies, needs_scheduling_gates

KILLED = {
    "phase": "Failed",
    "containerStatuses": [container_status("main", terminated("OOMKilled"))],
}


@needs_scheduling_gates
def test_nothing_is_written_to_a_cluster_that_did_not_opt_in(cluster, namespace, recipe, proxy):
    for name in ("livy", "shared-secrets"):
        cluster.new_namespace(name)
    for install in (install_kueue, install_spark_operator, install_volcano):
        install(cluster)
    cluster.create(flavor("spot", nodeLabels={"capacity": "spot"}))
    taint = {"key": "eventrules.io/starting", "effect": "NoSchedule"}
    cluster.create(node("n1", {"topology.kubernetes.io/zone": "a"}, [taint]))
    agent = cluster.create(pod("agent", "kube-system", nodeName="n1"))
    set_status(cluster, agent, {"conditions": [{"type": "Ready", "status": "True"}]})
    set_status(cluster, cluster.create(pod("killed", namespace, nodeName="n1")), KILLED)
    cluster.create(pod("gated", namespace, schedulingGates=gates("example.com/quota")))
    cluster.create(pod("livy-0", "livy"))
    cluster.create(driver("etl-driver", namespace))
    cluster.create(application("suspended", namespace, {}, suspend=True))
    running = application("etl", namespace, {}, executor={"priorityClassName": "high"})
    set_status(cluster, cluster.create(running), submitted())
    cluster.create(secret("api", "shared-secrets", {"token": "AA=="}))
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}))
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    cluster.create(deployment("web", namespace, volumes=volumes))

    cluster.create(secret("orphan", namespace, {}, labels={"eventrules.io/copy": "true"}))
    set_labels(cluster, namespace_named(namespace), {"team": "sales"})

    library = recipe()
    assert library.once().status == 0
    cluster.patch(settings, {"data": {"mode": "b"}})
    assert library.once().status == 0
    assert library.once("--dry-run").status == 0
    assert proxy.writes() == []


def test_the_folder_takes_no_request_without_a_secret_and_acts_on_nothing_unwilling(
    cluster, namespace, replicas, monkeypatch
):
    for name in (*GITHUB, *ALERTMANAGER):
        monkeypatch.delenv(name, raising=False)
    for name in ("livy", "shared-secrets"):
        cluster.new_namespace(name)
    cluster.create(deployment("web", namespace))
    unwilling = cron_job("deploy", namespace, {})
    unwilling["metadata"]["annotations"] = {"eventrules.io/repository": "acme/web"}
    cluster.create(unwilling)

    engine = replicas.spawn(replicas.grant(RULES))
    assert push(engine, "a" * 40, secret="") == 401
    assert post(engine, path="/alert-restart", headers={"Authorization": "Bearer"}).status == 401
    engine.stop()

    engine = replicas.spawn(RULES, env=GITHUB | ALERTMANAGER)
    engine.wait_for_log("listed resource=controllerrevisions.apps")
    assert push(engine, "a" * 40) == 202
    notify(engine, alert(namespace, datetime.now(UTC), deployment="web"))
    engine.wait_for(lambda: not replicas.unfinished())
    assert engine.stop().actions() == []


@needs_admission_policies
def test_no_policy_changes_a_pod_that_did_not_opt_in(cluster):
    home = cluster.new_namespace(labels={"team": "analytics", "eventrules.io/queue": "root.etl"})
    before = cluster.create(driver("before", home))
    with Policies(cluster) as policies:
        policies.install(printed_policies(RULES))
        assert cluster.create(driver("after", home))["spec"] == before["spec"]


def test_the_commands_on_the_page_work(cluster, namespace, tmp_path):
    cluster.create(node("n1", {"topology.kubernetes.io/zone": "a"}))
    cluster.create(pod("web", namespace, {"eventrules.io/copy-zone": "true"}, nodeName="n1"))
    [script] = blocks("sh", (DOCS / "recipes.md").read_text())
    output = Shell(cluster, tmp_path).run(script)
    for expected in ("livy-tolerations", "topology.kubernetes.io/zone: a", "name: eventrules"):
        assert expected in output


def test_a_missing_crd_flag_or_webhook_address_stops_no_other_rule(
    cluster, namespace, recipe, monkeypatch
):
    monkeypatch.delenv("CHAT_WEBHOOK_URL", raising=False)
    cluster.new_namespace("shared-secrets")
    engine = recipe().start()
    killed = cluster.create(pod("killed", namespace, {"eventrules.io/oom-alert": "true"}))
    set_status(cluster, killed, KILLED)
    for said in ("rule is waiting rule=kueue-flavors", "with --webhooks", "with --leader-elect"):
        engine.wait_for_log(said)
    group = {"scheduling.k8s.io/group-name": "etl"}
    grouped = cluster.create(driver("d", namespace, None, group, schedulerName="volcano"))
    for stuck, cause in ((killed, "CHAT_WEBHOOK_URL"), (grouped, "PodGroup")):
        assert cause in engine.wait_for(lambda stuck=stuck: warnings(cluster, stuck))[0]

    cluster.create(pod("livy-session-1-driver", cluster.new_namespace("livy")))
    engine.wait_for_actions(rule="livy-tolerations")
    cluster.new_namespace(labels={"eventrules.io/defaults": "true"})
    engine.wait_for_actions(3, rule="namespace-defaults")
