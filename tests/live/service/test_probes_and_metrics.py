import re
import socket
from pathlib import Path

from tests.support.cluster import config_map, pod
from tests.support.operations import LISTEN, Listener
from tests.support.proxy import Hold, Respond

PAGE = Path(__file__).parents[3] / "docs" / "operations.md"
PODS = """
name: pods
watch: {resource: pods, namespaces: [$NS]}
checks: [{that: "object.metadata.name != 'private-refused'", message: refused}]
triggers:
  - patch: {metadata: {annotations: {seen: "yes"}}}
"""
MAPS = """
name: maps
watch: {resource: configmaps, namespaces: [$NS]}
triggers:
  - log: seen
"""


def test_ready_once_each_first_list_is_in_and_from_then_on(engines, proxy):
    first_list = Hold()
    proxy.inject(first_list, "GET", "/pods", watch=False)
    rules = engines.write(PODS + "---" + MAPS, "rules.yaml")
    engine = engines.start(rules, *LISTEN)
    listener = Listener(engine)
    engine.wait_for(lambda: first_list.arrived)
    reply = listener.get("/readyz")
    assert (reply.status, reply.data) == (503, b"waiting for the first list of: pods\n")
    assert listener.is_healthy()
    first_list.release()
    listener.wait_until_ready()

    later_list = Hold()
    proxy.inject(later_list, "GET", "/services", watch=False)
    engines.write(MAPS.replace("configmaps", "services"), "rules.yaml")
    engine.wait_for(lambda: later_list.arrived)
    assert listener.is_ready()

    assert listener.get("/").status == 404
    with socket.create_connection(("127.0.0.1", listener.port)) as stranger:
        stranger.sendall(b"hello\r\n\r\n")
        assert b" 400 " in stranger.recv(100)
    assert engine.stop().status == 0
    assert "ERROR" not in engine.stderr


def test_metrics_start_at_zero_and_count_what_happens(engines, cluster, namespace, proxy):
    engine = engines.start(PODS + "---" + MAPS, *LISTEN, watches=2)
    listener = Listener(engine).wait_until_ready()
    assert listener.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    at_start = [each for each in listener.samples() if "_process_" not in each.name]
    assert {(each.name, each.labels.get("state")) for each in at_start if each.value} == {
        ("eventrules_build_info", None),
        ("eventrules_leader", None),
        ("eventrules_rules", None),
        ("eventrules_watch_state", "watching"),
    }

    proxy.inject(Respond(400), "PATCH", "private-failed", times=None)
    for name in ("private-1", "private-2", "private-failed", "private-refused"):
        cluster.create(pod(name, namespace))
    cluster.create(config_map("private-map", namespace))
    listener.wait_for("failing_objects", 2, rule="pods")
    listener.wait_for("queue_depth", 2, rule="pods")
    listener.wait_for("actions_total", 2, rule="pods", outcome="done")
    listener.wait_for("actions_total", 1, rule="maps", outcome="done")
    listener.wait_for("queue_depth", 0, rule="maps")
    assert listener.value("actions_total", rule="maps", outcome="done") == 1  # Not its label.
    assert listener.value("actions_total", rule="pods", outcome="refused") == 1
    assert listener.value("actions_total", rule="pods", outcome="failed") >= 1
    assert listener.value("matches_total", rule="pods") == 3
    assert listener.value("action_latency_seconds_count", rule="pods") == 2
    assert listener.value("action_latency_seconds_bucket", rule="pods", le="300.0") == 2
    assert listener.value("action_latency_seconds_sum", rule="pods") > 0

    # No series has appeared, so none has a label from an object, and `increase` sees each first.
    now = [(each.name, each.labels) for each in listener.samples() if "_process_" not in each.name]
    assert now == [(each.name, each.labels) for each in at_start]


def test_the_page_lists_every_metric_with_its_type_and_labels(engines):
    served = {}
    for family in Listener(engines.start(PODS, *LISTEN)).families():
        name = family.name + "_total" * (family.type == "counter")
        labels = {label for sample in family.samples for label in sample.labels} - {"le"}
        served[name] = (family.type, labels)
    rows = re.findall(r"^\| `(eventrules_\w+)` \| (\w+) \|([^|]*)\|", PAGE.read_text(), re.M)
    listed = {name: (kind, set(re.findall(r"`(\w+)`", labels))) for name, kind, labels in rows}
    process = re.search(r"prefix `(\w+)`: (.*?)\.", PAGE.read_text(), re.S)
    for name in re.findall(r"`(\w+)`", process[2]):
        listed[process[1] + name] = ("counter" if name.endswith("_total") else "gauge", set())
    assert listed == served


def test_a_rule_that_keeps_firing_counts_as_slowed(engines, cluster, namespace):
    rules = """
    name: nagging
    watch: {resource: configmaps, namespaces: [$NS], events: UPDATE}
    triggers:
      - patch: {data: {copy: "{{ object.data.count }}"}}
    """
    target = cluster.create(config_map("busy", namespace, {"count": "start"}))
    engine = engines.start(rules, *LISTEN)
    listener = Listener(engine)
    for count in range(200):
        cluster.patch(target, {"data": {"count": str(count)}})
        engine.wait_for(lambda n=count: len(engine.actions()) > n or "slowed" in engine.stderr)
        if "slowed" in engine.stderr:
            break
    assert listener.value("slowdowns_total", rule="nagging") == 1


def test_a_403_for_one_resource_is_visible_spares_other_rules_and_heals(
    engines, cluster, namespace
):
    verbs = ["get", "list", "watch", "patch"]
    user = cluster.user([{"resources": ["configmaps"], "verbs": verbs}], namespace)
    cluster.create(pod("early", namespace))
    engine = engines.start(PODS + "---" + MAPS, *LISTEN, kubeconfig=user.kubeconfig)
    listener = Listener(engine).wait_until_ready()
    assert listener.is_healthy()
    assert listener.value("watch_state", rule="pods", state="failing") == 1
    assert listener.value("watch_state", rule="maps", state="watching") == 1
    engine.wait_for_log("403 Forbidden")
    cluster.create(config_map("works", namespace))
    engine.wait_for_actions(rule="maps")

    user.grant([{"resources": ["pods"], "verbs": verbs}], namespace)
    listener.wait_for("watch_state", 1, rule="pods", state="watching")
    engine.wait_for_actions(rule="pods")
    assert listener.value("watch_state", rule="pods", state="failing") == 0
    assert engine.stderr.count("403 Forbidden") == 1


def test_an_outage_at_the_start_is_visible_but_fails_no_probe(engines, proxy):
    outage = proxy.inject(Respond(503), times=None)
    listener = Listener(engines.spawn(PODS, *LISTEN)).wait_until_ready()
    assert listener.is_healthy()
    assert listener.value("watch_state", rule="pods", state="waiting") == 1
    outage.remove()
    listener.wait_for("watch_state", 1, rule="pods", state="watching")


def test_a_busy_address_is_one_message_and_nothing_is_done(engines, proxy):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        engine = engines.spawn(PODS, "--leader-elect", "--listen", address).wait()
    assert engine.status == 1
    assert engine.stderr.splitlines()[1:] == [
        f"error: cannot listen on {address}: address already in use; give --listen another address"
    ]
    assert proxy.requests == []


def test_without_listen_the_server_and_the_metrics_are_not_imported(engines):
    imports = engines.start(PODS, env={"PYTHONPROFILEIMPORTTIME": "1"}).stop().stderr
    assert "aiohttp.client" in imports
    assert "aiohttp.web" not in imports
    assert "prometheus_client" not in imports
