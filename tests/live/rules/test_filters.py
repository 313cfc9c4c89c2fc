"""The keys of `filter`, apart from `olderThan`."""

from datetime import UTC, datetime, timedelta

from tests.support.cluster import config_map, pod
from tests.support.waiting import wait_for

LABELS = {"absent": None, "empty": {"a": ""}, "x": {"a": "x"}, "five": {"a": "5", "b": "x"}}
SELECTORS = [
    *("a", "!a", "a=x", "a==x", "a!=x", "a=", "a!=", "a>4", "a<5", "a,!b"),
    *("a in (x,5)", "a in (x,)", "a notin (x,5)", "a notin (,x)"),
]


def rules_for(resource, filters, trigger="log: hit"):
    watch = f"watch: {{resource: {resource}, namespaces: $NS}}"
    return "".join(
        f"---\nname: {name}\n{watch}\nfilter: {each}\ntriggers: {{{trigger}}}\n"
        for name, each in filters.items()
    )


def test_each_label_operator_selects_as_kubectl_does(cluster, namespace, engines):
    for name, labels in LABELS.items():
        cluster.create(config_map(name, namespace, labels=labels))
    filters = {f"r{number}": f"{{labels: '{text}'}}" for number, text in enumerate(SELECTORS)}
    run = engines.once(rules_for("configmaps", {**filters, "map": "{labels: {a: '5', b: x}}"}))
    for rule, text in zip([*filters, "map"], [*SELECTORS, "a=5,b=x"], strict=True):
        chosen = cluster.list("v1", "ConfigMap", namespace, text)
        assert sorted(run.names(rule=rule)) == [each["metadata"]["name"] for each in chosen], text


def test_an_object_fires_when_it_comes_to_match_a_selector_that_the_server_applies(
    cluster, namespace, engines, proxy
):
    late = cluster.create(pod("late", namespace, {"skip": ""}, nodeName="n"))
    cluster.create(pod("elsewhere", namespace, nodeName="other"))
    filters = {"both": "{labels: '!skip', fields: 'spec.nodeName=n,status.phase!=Pending'}"}
    run = engines.start(rules_for("pods", filters, "patch: {metadata: {annotations: {a: b}}}"))
    cluster.patch(late, {"metadata": {"labels": None}})
    running = cluster.patch(late, {"status": {"phase": "Running"}}, subresource="status")
    run.wait_for_actions()
    [write] = proxy.writes()
    assert write.json["metadata"]["resourceVersion"] == running["metadata"]["resourceVersion"]
    assert any(each.query.get("labelSelector") == "!skip" for each in proxy.requests)


def test_prefix_fields_when_and_terminating(cluster, namespace, engines):
    cluster.create(pod("web-1", namespace, nodeName="a", hostname="front"))
    cluster.create(pod("db-web-1", namespace, nodeName="b", hostNetwork=True))
    leaving = pod("web-leaving", namespace, nodeName="a")
    leaving["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.delete(cluster.create(leaving))
    cases = {
        "prefix": ("{prefix: web-}", ["web-1"]),
        "prefixes": ("{prefix: [db-, web-1]}", ["db-web-1", "web-1"]),
        "field": ("{fields: spec.nodeName!=a}", ["db-web-1"]),
        "defaulted-field": ("{fields: spec.hostNetwork=false}", ["web-1"]),
        "any-field": ("{fields: spec.hostname=front}", ["web-1"]),
        "when": ("{when: [object.spec.nodeName, '!(object.spec.hostname)']}", ["db-web-1"]),
        "terminating": ("{prefix: web-, terminating: true}", ["web-1", "web-leaving"]),
    }
    run = engines.once(rules_for("pods", {name: case[0] for name, case in cases.items()}))
    assert {name: sorted(run.names(rule=name)) for name in cases} == {
        name: case[1] for name, case in cases.items()
    }
    assert list(cluster.get(leaving)["metadata"]["labels"]) == ["done.eventrules.io/terminating"]


def test_a_terminating_rule_can_remove_a_finalizer(cluster, namespace, engines):
    held = config_map("held", namespace)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.delete(cluster.create(held))
    run = engines.once("""
        name: release
        watch: {resource: configmaps, namespaces: $NS}
        filter: {terminating: true, when: object.metadata.deletionTimestamp}
        triggers:
          - patch: {metadata: {$deleteFromPrimitiveList/finalizers: [example.com/hold]}}
          - log: released
    """)
    assert (run.status, run.names(), cluster.get(held)) == (0, ["held", "held"], None)


def test_created_after(cluster, namespace, engines):
    stamp = cluster.create(config_map("old", namespace))["metadata"]["creationTimestamp"]
    later = datetime.fromisoformat(stamp) + timedelta(seconds=1)
    wait_for(lambda: datetime.now(UTC) > later)
    times = {"same": stamp, "later": later.isoformat(), "start": "start"}
    filters = {name: f"{{createdAfter: '{time}'}}" for name, time in times.items()}
    run = engines.start(rules_for("configmaps", filters))
    cluster.create(config_map("new", namespace))
    run.wait_for(lambda: run.names().count("new") == 3 and "old" in run.names())
    assert [line["rule"] for line in run.stop().actions() if line["target"]["name"] == "old"] == [
        "same"
    ]
