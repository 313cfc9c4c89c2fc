"""A dry run writes nothing, and shows each firing once."""

from tests.support.engine_rules import STAMP, create_copy, rule

READ = [{"resources": ["configmaps"], "verbs": ["get", "list", "watch"]}]


def test_a_reader_sees_everything_and_changes_nothing(engines, maps, proxy, cluster, endpoint):
    before = maps.create("a", value="1")
    triggers = [STAMP, create_copy(), {"event": {"message": "hi"}}, {"http": {"url": endpoint.url}}]
    rules = rule(*triggers, {"delete": {}})
    rules += rule(STAMP, name="refusing", checks=[{"that": "object.data.no", "message": "no"}])
    rules += rule({"log": "{{ object.data.no }}"}, name="failing")
    kubeconfig = proxy.kubeconfig_for(cluster.user(READ, before["metadata"]["namespace"]))
    engine = engines.once(rules, "--dry-run", kubeconfig=kubeconfig)

    planned = engine.actions("dry-run")
    assert [line["trigger"] for line in planned] == ["patch", "create", "event", "http", "delete"]
    assert planned[0]["result"]["data"] == {"value": "1", "stamp": "yes"}
    assert (engine.names("refused"), engine.names("failed"), engine.status) == (["a"], ["a"], 1)
    assert (proxy.writes(), endpoint.requests, maps.get("a")) == ([], [], before)


def test_it_plans_what_the_real_run_then_does(engines, maps):
    maps.create("a", value="1")
    rules = rule(create_copy(), STAMP)
    create, patch = engines.once(rules, "--dry-run").actions()
    engines.once(rules)
    assert maps.names("Secret") == [create["target"]["name"]]
    result = patch["result"]
    assert (maps.data("a"), maps.labels("a")) == (result["data"], result["metadata"]["labels"])


def test_each_firing_is_shown_once(engines, maps):
    maps.create("a")
    engine = engines.start(rule(STAMP) + rule(STAMP, name="sync", events="SYNC"), "--dry-run")
    engine.wait_for_actions(2, "dry-run")
    maps.label("a", {"touched": "yes"})
    maps.create("later")
    engine.wait_for_actions(4, "dry-run")
    assert engine.stop().names(None) == ["a", "a", "later", "later"]
    assert "Dry run: 4 actions planned. Nothing was written." in engine.stderr


def test_one_rule_can_report_while_the_others_act(engines, maps):
    maps.create("a")
    trial = rule({"patch": {"data": {"trial": "yes"}}}, name="trial", dryRun=True)
    engine = engines.once(trial + rule(STAMP), output="text")
    assert (maps.data("a"), list(maps.labels("a"))) == ({"stamp": "yes"}, ["done.eventrules.io/r"])
    assert "patch dry-run rule=trial" in engine.stderr and "trial: " in engine.stderr
    assert engine.stdout == "1 action done, 1 dry-run.\n"


def test_piped_text_is_a_plain_diff_and_a_summary(engines, maps, namespace):
    maps.create("a", stamp="no")
    assert engines.once(rule(STAMP, label=False), "--dry-run", output="text").stdout.split(
        "\n"
    ) == [
        f"r: patch ConfigMap {namespace}/a",
        "    data:",
        '-     stamp: "no"',
        '+     stamp: "yes"',
        "",
        "Dry run: 1 action planned. Nothing was written.",
        "",
    ]
