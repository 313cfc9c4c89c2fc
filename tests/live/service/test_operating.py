"""`status`, `pause` and `resume` on a real engine, all through the real command."""

import json

import pytest

from tests.support.engine import Process
from tests.support.engine_rules import LOG_VALUE, STAMP, logged, rule, wait_for_line
from tests.support.operations import lease
from tests.support.saved_leases import STATE, only_error
from tests.support.waiting import wait_for

ELECT = "--leader-elect"
# It is never paused. Once it has logged an event, the other rules have been given that too.
WITNESS = rule(LOG_VALUE, name="witness", events=["ADD", "UPDATE", "DELETE"])


@pytest.fixture
def command(cluster):
    return lambda *words: Process(*words, "--kubeconfig", cluster.kubeconfig).wait()


@pytest.fixture
def status(command):
    def status(*paths):
        found = json.loads(command("status", *paths, "-o", "json").stdout)
        return {each["name"]: each for each in found["rules"]}

    return status


def test_status_follows_the_engine_from_start_to_end(engines, maps, cluster, command, status):
    good = rule(STAMP, name="good")
    picky = rule({"patch": {"data": {"no spaces": "x"}}}, name="picky")
    absent = rule(LOG_VALUE, name="absent", watch={"resource": "widgets.example.com"})
    rules = engines.write(good, "rules.yaml")
    engine = engines.start(rules, ELECT)
    maps.create("a")
    wait_for(lambda: status()["good"]["matches"] == 1)
    well = command("status", rules)
    assert (well.status, well.stderr) == (0, "")
    assert cluster.get(lease("eventrules"))["spec"]["holderIdentity"] in well.stdout

    edited = engines.write(rule(LOG_VALUE, name="good"), "edited.yaml")
    assert status(edited)["good"]["differs"] == "changed"

    engines.write(good + picky + absent, "rules.yaml")
    wait_for(lambda: status().get("picky", {}).get("failing"))
    found = status(rules)
    assert list(found) == ["picky", "absent", "good"]
    assert "no spaces" in found["picky"]["lastError"]
    assert found["absent"]["state"] == "waiting" and "widgets" in found["absent"]["lastError"]
    assert not any("differs" in each for each in found.values())

    engines.write("name: [", "rules.yaml")
    wait_for(lambda: "files hold bad rules" in command("status").stdout)
    engine.stop()
    assert only_error(command("status")).startswith("nobody leads")


def test_after_a_pause_add_and_sync_catch_up_and_the_rest_replay_nothing(
    engines, maps, command, status
):
    events = ("ADD", "SYNC", "UPDATE", "DELETE")
    rules = "".join(rule(LOG_VALUE, name=each.lower(), events=each) for each in events)
    names = [each.lower() for each in events]
    engine = engines.start(rules + WITNESS, ELECT)
    maps.create("edited", value="1")
    maps.create("deleted", value="1")
    wait_for(lambda: all(len(maps.labels(name)) == 2 for name in ("edited", "deleted")))

    assert command("pause", *names).status == 0
    assert [status()[name]["state"] for name in ("add", "witness")] == ["paused", "watching"]
    before = {name: len(logged(engine, name)) for name in names}

    def since_the_pause(name):
        return logged(engine, name)[before[name] :]

    maps.create("added", value="2")
    maps.set("edited", value="2")
    maps.delete("deleted")
    wait_for_line(engine, "deleted DELETE 1")
    assert command("pause", *names).status == 0  # Takes a renewal, which is time enough to act.
    assert not any(map(since_the_pause, names))

    assert command("resume", "--all").status == 0
    engine.wait_for(lambda: {"added SYNC 2", "edited SYNC 2"} <= set(since_the_pause("sync")))
    engine.wait_for(lambda: len(maps.labels("added")) == 2)
    maps.set("edited", value="3")
    maps.delete("added")
    engine.wait_for(
        lambda: since_the_pause("delete") and "edited UPDATE 3" in logged(engine, "update")
    )
    engine.stop()
    assert since_the_pause("add") == ["added ADD 2"]
    assert [each for each in since_the_pause("update") if "edited" in each] == ["edited UPDATE 3"]
    assert since_the_pause("delete") == ["added DELETE 2"]


def test_a_pause_stops_a_firing_that_has_begun(engines, maps, cluster, endpoint, command):
    http = {"url": endpoint.url + "/{{ item }}", "timeout": "2m"}
    engine = engines.start(rule({"forEach": "['a', 'b', 'c']", "http": http}, STAMP), ELECT)
    endpoint.hang()
    maps.create("one")
    engine.wait_for(lambda: endpoint.requests)
    pausing = Process("pause", "r", "--kubeconfig", cluster.kubeconfig)
    engine.wait_for_log("rule paused")
    endpoint.release()
    assert (pausing.wait().status, pausing.stdout) == (0, "r paused\n")
    assert command("pause", "r").status == 0  # Takes a renewal, which is time enough to act.
    assert ([call.path for call in endpoint.requests], maps.data("one")) == (["/a"], {})

    assert command("resume", "r").status == 0
    engine.wait_for(lambda: maps.data("one"))
    assert [call.path for call in endpoint.requests][-2:] == ["/b", "/c"]


def test_a_pause_outlasts_the_leader_and_binds_the_next(engines, maps, command, status):
    rules = engines.write(rule(STAMP, name="early") + rule(STAMP, name="late") + WITNESS)
    first = engines.start(rules, ELECT)
    assert command("pause", "early").status == 0
    first.stop()
    assert "for the next leader to obey" in only_error(command("pause", "late"))
    assert "did you mean late?" in only_error(command("pause", "lat"))

    maps.create("a")
    second = engines.start(rules, ELECT)
    wait_for_line(second, "a ADD -")
    wait_for(lambda: [each["state"] for each in status().values()] == ["paused"] * 2 + ["watching"])
    assert command("status").status == 0
    assert maps.data("a") == {}
    assert command("resume", "late").status == 0
    second.wait_for(lambda: maps.data("a"))
    assert second.stop().actions(rule="early") == []


def test_a_damaged_state_is_no_obstacle_while_someone_leads(engines, cluster, command):
    engines.start(rule(STAMP), ELECT)
    cluster.patch(lease("eventrules"), {"metadata": {"annotations": {STATE: "{"}}})
    assert command("pause", "--all").stdout == "r paused\n"


def test_a_request_that_hangs_does_not_hold_up_a_pause(engines, maps, endpoint, command):
    engine = engines.start(rule({"http": {"url": endpoint.url, "timeout": "2m"}}), ELECT)
    endpoint.hang()
    maps.create("one")
    engine.wait_for(lambda: endpoint.requests)
    paused = command("pause", "r")
    assert (paused.status, paused.stderr) == (0, "")
