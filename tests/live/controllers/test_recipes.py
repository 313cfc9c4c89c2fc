"""The recipes whose effect depends on Kubernetes' own controllers."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cluster import config_map, node, pod, priority_class
from tests.support.recipes import (
    ALERTMANAGER,
    GITHUB,
    READY,
    alert,
    application,
    container_status,
    cron_job,
    deployment,
    driver,
    install_spark_operator,
    install_volcano,
    job,
    namespace_named,
    notify,
    push,
    secret,
    set_labels,
    set_status,
    submitted,
    terminated,
    use_of,
    workload,
)
from tests.support.reviews import manifest
from tests.support.waiting import wait_for

# It keeps the pods of other tests off a node.
RESERVED = {"key": "reserved", "effect": "NoSchedule"}
TTL = "eventrules.io/ttl"
QUICK = {"limit: {}": "limit: {count: 100, per: 1s}"}


@pytest.fixture(scope="module", autouse=True)
def volcano(cluster):
    """The garbage collector looks for new kinds every 30 s, so this is first and its test last."""
    install_volcano(cluster)


def pods(cluster, namespace, count):
    """Waits until there are that many."""
    wait_for(lambda: len(cluster.list("v1", "Pod", namespace)) == count)
    return cluster.list("v1", "Pod", namespace)


def rollouts(cluster, web):
    """Waits for the controller to see the Deployment's latest change."""
    generation = cluster.get(web)["metadata"]["generation"]
    wait_for(lambda: cluster.get(web)["status"].get("observedGeneration", 0) >= generation)
    return len(cluster.list("apps/v1", "ReplicaSet", web["metadata"]["namespace"])) - 1


def release(cluster, web, changes):
    template = {"metadata": {"annotations": {"release": "2"}}}
    cluster.patch(web, {**changes, "spec": {"template": template}})
    wait_for(lambda: rollouts(cluster, web) == 1)


def roll_back(cluster, web):
    name, namespace = web["metadata"]["name"], web["metadata"]["namespace"]
    cluster.kubectl("rollout", "undo", f"deployment/{name}", "-n", namespace)


def test_off_hours_removes_the_pods_and_brings_them_back(cluster, namespace, recipe):
    def run_with_morning_in(hours):
        start = datetime.now(UTC) + timedelta(hours=hours)
        window = f"{start:%T}-{start + timedelta(hours=2):%T} UTC"
        return recipe("off-hours", {"Mon-Fri 07:00-19:00 Europe/Berlin": window}).once()

    opt_in = {"eventrules.io/off-hours": "true"}
    web = deployment("web", namespace, opt_in)
    web["spec"]["replicas"] = 2
    cluster.create(web)
    cluster.create(workload("StatefulSet", "db", namespace, opt_in))
    pods(cluster, namespace, 3)

    assert sorted(run_with_morning_in(1).names()) == ["db", "web"]
    pods(cluster, namespace, 0)
    run_with_morning_in(-1)
    apps = [each["metadata"]["labels"]["app"] for each in pods(cluster, namespace, 3)]
    assert apps == ["db", "web", "web"]


def test_off_hours_keeps_its_count_through_a_rollback_of_the_hours(cluster, namespace, recipe):
    web = cluster.create(deployment("web", namespace, {"eventrules.io/off-hours": "true"}))
    wait_for(lambda: rollouts(cluster, web) == 0)
    later = f"{datetime.now(UTC) + timedelta(days=2):%a}"
    metadata = {"annotations": {"eventrules.io/working-hours": later}}
    cluster.patch(web, {"metadata": metadata, "spec": {"template": {"metadata": metadata}}})
    wait_for(lambda: rollouts(cluster, web) == 1)
    rule = recipe("off-hours", {"Mon-Fri 07:00-19:00 Europe/Berlin": "Mon-Sun"})
    rule.once()
    assert cluster.get(web)["spec"]["replicas"] == 0

    roll_back(cluster, web)
    rule.once()
    assert cluster.get(web)["spec"]["replicas"] == 1


def test_configmap_restart_makes_one_rollout_for_one_change(cluster, namespace, recipe):
    opt_in = {"eventrules.io/restart": "true"}
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}, opt_in))
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    web = cluster.create(deployment("web", namespace, opt_in, volumes=volumes))
    [old] = pods(cluster, namespace, 1)
    rule = recipe("configmap-restart", {"debounce: 10s": "debounce: 50ms"})
    engine = rule.start()
    engine.wait_for_actions(rule="configmap-restart-record")
    assert rollouts(cluster, web) == 0

    cluster.patch(settings, {"data": {"mode": "b"}})
    [new] = (each for each in pods(cluster, namespace, 2) if "annotations" in each["metadata"])
    set_status(cluster, new, READY)
    wait_for(lambda: cluster.get(old) is None)
    assert len(engine.stop().actions("done", "configmap-restart")) == 1
    assert rollouts(cluster, web) == 1


def test_alert_restart_and_kubectl_do_not_undo_or_repeat_each_other(cluster, namespace, replicas):
    web = deployment("web", namespace, {"eventrules.io/restart-on-alert": "true"})
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(web))
    rules = use_of("alert-restart", cooldown="0s", namespaces=namespace)
    engine = replicas.lead(rules, env=ALERTMANAGER)

    def rollouts_after(sent):
        notify(engine, sent)
        engine.wait_for(lambda: not replicas.unfinished())
        return rollouts(cluster, web)

    wait_for(lambda: rollouts(cluster, web) == 0)
    first = alert(namespace, datetime.now(UTC), deployment="web")
    cluster.kubectl("rollout", "restart", "deployment/web", "-n", namespace)
    assert rollouts_after(first) == 1
    second = alert(namespace, datetime.now(UTC) + timedelta(seconds=1), deployment="web")
    assert rollouts_after(second) == 2

    restarted = cluster.get(web)["spec"]["template"]
    for options in ([], ["--server-side"]):
        cluster.kubectl("apply", *options, "-f", "-", stdin=json.dumps(web))
        assert cluster.get(web)["spec"]["template"] == restarted
    roll_back(cluster, web)
    rolled_back = cluster.get(web)["spec"]["template"]
    rollouts_after(second)
    assert cluster.get(web)["spec"]["template"] == rolled_back != restarted


def test_the_job_of_a_push_is_cleaned_up_by_its_cronjob(cluster, namespace, replicas):
    opt_in = {"eventrules.io/run-on-push": "true"}
    cluster.create(cron_job("deploy", namespace, opt_in, successfulJobsHistoryLimit=0))
    rules = use_of("push-job", repository="acme/web", namespaces=namespace)
    assert push(replicas.lead(rules, env=GITHUB), "a" * 40) == 202
    [running] = pods(cluster, namespace, 1)
    set_status(cluster, running, {"phase": "Succeeded"})
    wait_for(lambda: not cluster.list("batch/v1", "Job", namespace))


def test_configmap_restart_leaves_a_rollback_alone(cluster, namespace, recipe):
    opt_in = {"eventrules.io/restart": "true"}
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}, opt_in))
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    web = cluster.create(deployment("web", namespace, opt_in, volumes=volumes))
    rule = recipe("configmap-restart")
    rule.once()
    wait_for(lambda: rollouts(cluster, web) == 0)
    cluster.patch(settings, {"data": {"mode": "b"}})
    rule.once()
    wait_for(lambda: rollouts(cluster, web) == 1)

    roll_back(cluster, web)
    rule.once()
    assert cluster.get(web)["spec"]["template"] == web["spec"]["template"]
    cluster.patch(settings, {"data": {"mode": "c"}})
    assert len(rule.once().actions("done", "configmap-restart")) == 1


def test_ttl_takes_the_pods_of_a_workload_with_it(cluster, namespace, recipe):
    """A Job's pods outlive it, unless the request asks otherwise."""
    owners = [job(name="once", namespace=namespace), deployment("web", namespace)]
    for each in owners:
        cluster.create(each)
    pods(cluster, namespace, 2)
    recipe("ttl", QUICK).start()
    for each in owners:
        set_labels(cluster, each, {TTL: "0s"})
    assert pods(cluster, namespace, 0) == []


def test_ttl_keeps_a_deployment_that_is_rolled_back_past_forever(cluster, namespace, recipe):
    """The first revision has the opt-in everywhere that a chart may put it."""
    expired = {TTL: "0s"}
    web = deployment("web", namespace, expired)
    web["metadata"]["annotations"] = expired
    web["spec"]["template"]["metadata"]["labels"] |= expired
    cluster.create(web)
    [first] = pods(cluster, namespace, 1)
    rule = recipe("ttl", QUICK)
    release(cluster, web, {"metadata": {"labels": {TTL: "forever"}, "annotations": {TTL: None}}})

    roll_back(cluster, web)
    assert cluster.get(web)["metadata"]["annotations"][TTL] == "0s"
    assert [rule.once().actions("done", "ttl") for _ in range(2)] == [[], []]
    assert cluster.get(web)
    assert cluster.get(first)


def test_ttl_keeps_its_time_through_a_rollback(cluster, namespace, recipe):
    web = cluster.create(deployment("web", namespace))
    pods(cluster, namespace, 1)
    release(cluster, web, {})
    cluster.kubectl("label", "deployment/web", "-n", namespace, f"{TTL}=1w")
    rule = recipe("ttl")
    rule.once()
    record = cluster.get(web)["metadata"]["labels"][f"{TTL}-since"]

    roll_back(cluster, web)
    assert rule.once().actions() == []
    assert cluster.get(web)["metadata"]["labels"][f"{TTL}-since"] == record


def test_ttl_deletes_the_job_of_a_cron_job_and_no_other_copy_of_the_label(
    cluster, namespace, recipe
):
    expired = {"metadata": {"labels": {TTL: "0s"}}}
    spec = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {**job(), **expired}}
    del spec["jobTemplate"]["apiVersion"], spec["jobTemplate"]["kind"]
    cluster.create(manifest("CronJob", "batch/v1", {"spec": spec}, name="a", namespace=namespace))
    db = workload("StatefulSet", "db", namespace)
    db["spec"]["template"]["metadata"]["labels"][TTL] = "0s"
    cluster.create(db)
    pods(cluster, namespace, 1)
    cluster.kubectl("create", "job", "nightly", "--from=cronjob/a", "-n", namespace)

    rule = recipe("ttl", QUICK)
    assert {*rule.once().names(), *rule.once().names()} == {"nightly"}
    assert cluster.list("batch/v1", "Job", namespace) == []


def test_finished_pods_leaves_the_job_complete(cluster, namespace, recipe):
    made = cluster.create(job({"eventrules.io/cleanup": "true"}, name="once", namespace=namespace))
    [only] = pods(cluster, namespace, 1)
    ended = [container_status("main", terminated("Completed"))]
    set_status(cluster, only, {"phase": "Succeeded", "containerStatuses": ended})
    wait_for(lambda: cluster.get(made)["status"].get("completionTime"))
    recipe("finished-pods", {"age: 1h": "age: 0s"}).once()
    pods(cluster, namespace, 0)
    assert cluster.get(made)["status"]["succeeded"] == 1


def test_warnings_to_chat_knows_a_deployment_by_its_real_pod_names(cluster, recipe, endpoint):
    home = cluster.new_namespace(labels={"eventrules.io/warnings-to-chat": "true"})
    web = deployment("web", home, nodeSelector={"pool": "absent"})
    web["spec"]["replicas"] = 2
    cluster.create(web)

    def warned_pods():
        events = cluster.list("v1", "Event", home)
        return {each["involvedObject"]["name"] for each in events if each["type"] == "Warning"}

    wait_for(lambda: len(warned_pods()) == 2)
    recipe("warnings-to-chat").once(env={"CHAT_WEBHOOK_URL": endpoint.url})
    [message] = endpoint.requests
    assert message.json["text"].startswith(f"{home}/web: FailedScheduling")


def test_namespace_defaults_sets_a_quota_and_lets_the_namespace_go(cluster, recipe):
    engine = recipe("namespace-defaults", {'pods: "100"': 'pods: "1"'}).start()
    home = cluster.new_namespace(labels={"eventrules.io/defaults": "true"})
    engine.wait_for_actions(3)
    path = cluster.collection_path("v1", "Pod", home)
    wait_for(lambda: cluster.list("v1", "ResourceQuota", home)[0]["status"].get("used"))
    wait_for(lambda: cluster.request("POST", path, pod("first", home))[0] == 201)
    assert "exceeded quota" in cluster.request("POST", path, pod("second", home))[1]["message"]

    cluster.delete(namespace_named(home))
    engine.wait_for(lambda: cluster.get(namespace_named(home)) is None)
    assert [each["outcome"] for each in engine.stop().actions()] == ["done"] * 3


def test_secret_copy_cleanup_keeps_the_copies_when_the_sources_namespace_goes(cluster, recipe):
    origin = cluster.new_namespace("shared-secrets", {"eventrules.io/remove-copies": "true"})
    home = cluster.new_namespace(labels={"eventrules.io/accept-secrets": "true"})
    cluster.create(secret("api", origin, {"token": "AA=="}, {"eventrules.io/copy-to": home}))
    recipe("secret-copy").once()
    engine = recipe("secret-copy-cleanup", {"debounce: 1m": "debounce: 50ms"}).start()

    cluster.delete(namespace_named(origin))
    engine.wait_for(lambda: cluster.get(namespace_named(origin)) is None)
    assert engine.stop().actions() == []
    assert [each["metadata"]["name"] for each in cluster.list("v1", "Secret", home)] == ["api"]


def test_executor_priority_waits_for_the_disruption_budget(cluster, namespace, recipe, proxy):
    install_spark_operator(cluster)
    cluster.create(priority_class("high", 1))
    labels = {
        "spark-role": "executor",
        "sparkoperator.k8s.io/app-name": "etl",
        "sparkoperator.k8s.io/submission-id": "current",
    }
    cluster.create(node("elsewhere", taints=[RESERVED]))  # Or its pods would be collected.
    executor = cluster.create(pod("executor", namespace, labels, nodeName="elsewhere"))
    set_status(cluster, executor, READY)
    spec = {"spec": {"minAvailable": 1, "selector": {"matchLabels": labels}}}
    budget = cluster.create(
        manifest("PodDisruptionBudget", "policy/v1", spec, name="etl", namespace=namespace)
    )
    wait_for(lambda: cluster.get(budget)["status"]["currentHealthy"] == 1)
    opt_in = {"eventrules.io/recycle-executors": "all"}
    etl = application("etl", namespace, opt_in, executor={"priorityClassName": "high"})
    set_status(cluster, cluster.create(etl), submitted())

    engine = recipe("executor-priority", {"per: 3s": "per: 10ms"}).start()
    engine.wait_for(lambda: 429 in [each.status for each in proxy.writes("/eviction")])
    assert "deletionTimestamp" not in cluster.get(executor)["metadata"]
    replacement = pod("new", namespace, labels, nodeName="elsewhere", priorityClassName="high")
    set_status(cluster, cluster.create(replacement), READY)
    engine.wait_for(lambda: "deletionTimestamp" in cluster.get(executor)["metadata"])


def test_node_startup_taint_trusts_the_pod_of_a_real_daemon_set(cluster, recipe):
    starting = {"key": "eventrules.io/starting", "effect": "NoSchedule"}
    new = cluster.create(node("n1", {"pool": "new"}, [starting, RESERVED]))
    placement = {"nodeSelector": {"pool": "new"}, "tolerations": [{"operator": "Exists"}]}
    agent = workload("DaemonSet", "node-agent", "kube-system", **placement)
    agent["spec"]["template"]["metadata"]["labels"]["eventrules.io/untaint"] = "true"
    engine = recipe("node-startup-taint").start()
    cluster.create(agent)
    set_status(cluster, pods(cluster, "kube-system", 1)[0], READY)
    engine.wait_for_actions()
    assert cluster.get(new)["spec"]["taints"] == [RESERVED]


def test_volcano_podgroup_is_collected_with_its_driver(cluster, namespace, recipe):
    def groups():
        return cluster.list("scheduling.volcano.sh/v1beta1", "PodGroup", namespace)

    annotations = {"scheduling.k8s.io/group-name": "etl"}
    owner = cluster.create(driver("etl", namespace, None, annotations, schedulerName="volcano"))
    recipe("volcano-podgroup").once()
    assert len(groups()) == 1
    cluster.delete(owner)
    assert wait_for(lambda: groups() == [])
