"""Which watches the rules get, and what happens when one cannot be had."""

from tests.support.cluster import config_map
from tests.support.engine_rules import LOG_VALUE, STAMP, rule
from tests.support.waiting import wait_for

ALL_VERBS = ["get", "list", "watch", "patch"]


def everywhere(*triggers, **keys):
    return rule(*triggers, **keys).replace('"namespaces": ["$NS"], ', "")


def watches(proxy):
    return [each for each in proxy.requests if each.is_watch]


def test_rules_on_one_resource_share_a_watch(engines, maps, proxy):
    rules = "".join(rule(STAMP, name=f"r{n}", filter={"prefix": f"p{n}-"}) for n in range(200))
    engine = engines.start(rules + everywhere(STAMP, filter={"prefix": "wide-"}))
    maps.create("p7-a")
    maps.create("wide-a")
    assert {line["rule"] for line in engine.wait_for_actions(2)} == {"r7", "r"}
    assert [each.path for each in watches(proxy)] == ["/api/v1/configmaps"]


def test_the_server_filters_where_that_keeps_the_meaning(engines, proxy):
    picky = {"filter": {"labels": "pick=yes"}}
    secrets = rule(LOG_VALUE, name="s", events="DELETE", watch={"resource": "secrets"}, **picky)
    engines.start(rule(STAMP, **picky) + secrets, watches=2)
    wait_for(lambda: len(watches(proxy)) == 2)
    selectors = {w.path.rpartition("/")[2]: w.query.get("labelSelector") for w in watches(proxy)}
    assert selectors == {"configmaps": "pick=yes", "secrets": None}


def test_n_narrows_and_never_widens(engines, cluster, maps):
    other = cluster.new_namespace()
    maps.create("here")
    cluster.create(config_map("there", other))
    engine = engines.once(rule(STAMP) + everywhere(STAMP, name="wide"), "-n", other)
    assert [(line["rule"], line["target"]["name"]) for line in engine.actions()] == [
        ("wide", "there")
    ]
    assert (engine.status, "rule is idle" in engine.stderr) == (0, True)


def test_a_forbidden_resource_is_visible_and_recovers_alone(engines, cluster, maps, namespace):
    user = cluster.user([{"resources": ["configmaps"], "verbs": ALL_VERBS}], namespace)
    maps.create("a")
    rules = rule(STAMP) + everywhere(LOG_VALUE, name="wide", label=False, filter={"prefix": "a"})
    engine = engines.spawn(rules, kubeconfig=user.kubeconfig)
    engine.wait_for_log("cannot list or watch")
    engine.wait_for_actions(rule="r")
    user.grant([{"resources": ["configmaps"], "verbs": ALL_VERBS}])
    engine.wait_for_actions(rule="wide")
    maps.create("a2")
    engine.wait_for_actions(4)
    assert sorted(engine.stop().names()) == ["a", "a", "a2", "a2"]


def test_a_definition_may_come_late_go_and_come_back(engines, cluster, maps, namespace):
    widgets = rule({"patch": {"spec": {"seen": True}}}, name="w", watch={"resource": "widgets"})
    engine = engines.start(widgets + rule(STAMP))
    engine.wait_for_log("rule is waiting")
    maps.create("a")
    engine.wait_for_actions(rule="r")
    metadata = {"name": "one", "namespace": namespace}
    widget = {"apiVersion": "late.example.com/v1", "kind": "Widget", "metadata": metadata}
    for count in (1, 2):
        definition = cluster.install_crd("late.example.com", "Widget", "widgets")
        cluster.create(widget)
        engine.wait_for_actions(count, rule="w")
        assert cluster.get(widget)["spec"] == {"seen": True}
        cluster.delete(definition)
        engine.wait_for_log("rule is waiting", count + 1)
        wait_for(lambda gone=definition: cluster.get(gone) is None)


def test_many_matches_share_a_few_lookups(engines, maps, proxy):
    maps.create("settings", value="x")
    for number in range(200):
        maps.create(f"a{number}")
    context = {"settings": {"get": {"resource": "configmaps", "name": "settings"}}}
    copy = {"patch": {"data": {"value": "{{ settings.data.value }}"}}}
    engine = engines.once(rule(copy, filter={"prefix": "a"}, context=context))
    assert len(engine.names()) == 200
    assert sum(each.path.endswith("/settings") for each in proxy.requests) < 50


def test_a_lookup_is_never_older_than_the_event(engines, maps):
    maps.create("settings", value="0")
    context = {"settings": {"get": {"resource": "configmaps", "name": "settings"}}}
    engine = engines.start(
        rule({"log": "{{ settings.data.value }}"}, filter={"prefix": "a"}, context=context)
    )
    for count in range(1, 6):
        maps.set("settings", value=str(count))
        maps.create(f"a{count}")
        assert engine.wait_for_actions(count)[-1]["message"] == str(count)
