"""Rules with no object in each way of running: as a dry run, with options missing, and reloaded."""

import shlex
import signal
from urllib.parse import urlsplit

import pytest
import yaml

from tests.support.deliveries import WEBHOOKS, post, schedule_rule, webhook_rule
from tests.support.engine_rules import logged, wait_for_line
from tests.support.pages import DOCS, blocks
from tests.support.reviews import LOG, manifest

MAKE = {"create": manifest(generateName="made-", namespace="$NS")}
PAGE = (DOCS / "webhooks.md").read_text("utf-8")


def test_the_manuals_example_is_shown_and_then_done(replicas, cluster, proxy, namespace):
    labels = {"app": "shop"}
    pods = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    spec = {"spec": {"selector": {"matchLabels": labels}, "template": pods}}
    cluster.create(manifest("Deployment", "apps/v1", spec, name="shop", namespace=namespace))
    rule = blocks("yaml", PAGE)[0].replace("namespace: web", "namespace: $NS")
    run, curl = blocks("sh", PAGE)[0].replace(":8081", ":0").replace("\\\n", "").splitlines()
    variable, _, _, _, *options = shlex.split(run)
    env = dict([variable.split("=")])

    def send(engine):
        _, _, url, _, first, _, second, _, body = shlex.split(curl)
        headers = dict(each.split(": ") for each in (first, second))
        return post(engine, body.encode(), urlsplit(url).path, headers, token=None).status

    dry = replicas.spawn(replicas.grant(rule, "--dry-run"), *options, env=env)
    assert send(dry) == 200
    assert dry.wait_for_actions(outcome="dry-run")[0]["target"]["name"] == "shop"
    assert {each.method for each in proxy.requests} == {"GET"}

    options = [each.replace("--dry-run", "--leader-elect") for each in options]
    leader = replicas.lead(rule, *options, env=env)
    assert send(leader) == 202
    leader.wait_for_actions()
    [shop] = cluster.list("apps/v1", "Deployment", namespace)
    assert shop["spec"]["template"]["metadata"]["annotations"] == {"commit": "4f2a9c1"}


def test_a_dry_run_beside_a_rule_that_acts_leaves_nothing_waiting(replicas, maps):
    engine = replicas.lead(
        webhook_rule(MAKE, name="trial", dryRun=True)
        + webhook_rule(LOG, filter={"when": "request.body.real"})
    )
    assert [post(engine, {"real": real}).status for real in (False, True)] == [200, 202]
    engine.wait_for_actions(2, "dry-run", "trial")
    engine.wait_for(lambda: not replicas.unfinished())
    assert (len(replicas.deliveries()), maps.names()) == (1, [])


def test_a_dry_run_shows_each_tick_and_writes_nothing(engines, proxy):
    engine = engines.spawn(schedule_rule("@every 1s", MAKE), "--dry-run")
    first, second, *_ = engine.wait_for_actions(2, "dry-run")
    assert first["target"]["name"] != second["target"]["name"]
    assert {each.method for each in proxy.requests} == {"GET"}


@pytest.mark.parametrize(
    ("rule", "option"),
    [(webhook_rule(LOG), "--webhooks"), (schedule_rule("@every 1s", LOG), "--leader-elect")],
    ids=["webhook", "schedule"],
)
def test_without_its_option_a_rule_waits_and_the_others_run(engines, maps, rule, option):
    watch = {"resource": "configmaps", "namespaces": "$NS"}
    other = yaml.safe_dump({"name": "other", "watch": watch, "triggers": [{"log": "other"}]})
    maps.create("a")
    engine = engines.spawn(rule + other)
    engine.wait_for_log(f"run with {option}")
    wait_for_line(engine, "other")
    assert logged(engine) == ["other"]


def test_n_narrows_the_writes_and_not_the_inbox(replicas, namespace, maps):
    path = replicas.grant(webhook_rule(MAKE), "-n", namespace)
    engine = replicas.lead(path, "--leader-elect", *WEBHOOKS, "-n", namespace)
    assert post(engine).status == 202
    engine.wait_for_actions()
    assert len(maps.names()) == 1


def test_a_delivery_waits_for_a_leader_that_reloads_later(replicas, engines):
    old, new = webhook_rule(LOG), webhook_rule({"log": "new"}, name="new", path="/new")
    path = replicas.grant(old)
    leader = replicas.lead(path)
    standby = replicas.stand_by(engines.write(old + new, "newer.yaml"))
    assert [post(each, path="/new").status for each in (leader, standby)] == [404, 202]
    engines.write(old + new, "next").replace(path)
    leader.signal(signal.SIGHUP)
    wait_for_line(leader, "new")
    assert post(leader, path="/new").status == 202


def test_a_leader_with_no_use_for_the_inbox_reports_what_waited(replicas, endpoint):
    endpoint.refuse(lambda call: True)
    old = replicas.lead(webhook_rule({"http": {"url": endpoint.url}}))
    assert post(old).status == 202
    old.stop()
    watch = {"resource": "configmaps", "namespaces": "$NS"}
    other = yaml.safe_dump({"name": "other", "watch": watch, "triggers": [LOG]})
    new = replicas.spawn(replicas.grant(other, "--leader-elect"), "--leader-elect")
    new.wait_for_log("events were lost rule=r events=1")
