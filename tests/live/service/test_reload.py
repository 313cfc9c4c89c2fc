"""A reload fires nothing again: running firings end under the old rule, and waiting work is
planned anew."""

import signal

import pytest

from tests.support.cluster import config_map
from tests.support.engine import Process
from tests.support.operations import LISTEN, Listener, project
from tests.support.proxy import Hold, Respond

WATCH = "watch: {resource: configmaps, namespaces: [$NS]}"


def rule(name, *lines, mark="old", watch=WATCH, first=None):
    """A rule that writes `mark` into the data, under its own name."""
    triggers = [*filter(None, [first]), f"patch: {{data: {{{name}: {mark}}}}}"]
    return "\n".join([f"name: {name}", watch, *lines, "triggers:", *(f"- {t}" for t in triggers)])


def logging_rule(name, events, *lines, text="old"):
    watch = WATCH.replace("}", f", events: {events}}}")
    return "\n".join([f"name: {name}", watch, *lines, f"triggers: [log: {text}]"])


class Reloading:
    def __init__(self, engines, *rules):
        self._engines = engines
        self._path = engines.write("\n---\n".join(rules), "rules.yaml")
        self.process = engines.start(self._path, *LISTEN)
        self.metrics = Listener(self.process)

    def reload(self, *rules, relists=True):
        reloads, lists = map(self.process.stderr.count, ("rules reloaded", " listed "))
        self._engines.write("\n---\n".join(rules), "next").replace(self._path)
        self.process.signal(signal.SIGHUP)
        self.process.wait_for_log("rules reloaded", reloads + 1)
        self.process.wait_for_log(" listed ", lists + relists)

    def finish(self):
        """Lets all queued work run, and ends the process."""
        self.process.wait_for(
            lambda: not any(s.value for s in self.metrics.samples() if "queue_depth" in s.name)
        )
        assert self.process.stop().status == 0
        return self.process


@pytest.fixture
def create(cluster, namespace):
    return lambda name, **data: cluster.create(config_map(name, namespace, data or None))


@pytest.fixture
def data(cluster, namespace):
    return lambda name: cluster.get(config_map(name, namespace)).get("data", {})


def test_a_mounted_config_map_is_followed_through_good_and_bad_versions(
    engines, tmp_path, namespace, create, data
):
    def mount(**files):
        texts = {f"{name}.yaml": text.replace("$NS", namespace) for name, text in files.items()}
        return project(tmp_path / "mount", texts)

    engine = engines.start(mount(a=rule("a"), b=rule("b")), *LISTEN)
    metrics = Listener(engine).wait_until_ready()

    mount(a=rule("a", mark="new"), c=rule("c", "filtre: {prefix: x}"))
    engine.wait_for_log("reload failed; the last good rules keep running")
    assert f"at={tmp_path}/mount/c.yaml:3 " in engine.stderr
    assert "filtre" in engine.stderr
    assert metrics.value("reload_failing") == 1
    assert metrics.is_ready() and metrics.is_healthy()
    create("first")
    engine.wait_for_actions(2)
    assert data("first") == {"a": "old", "b": "old"}

    mount(a=rule("a", mark="new"), c=rule("c"))
    engine.wait_for_log("rules reloaded rules=2 added=c changed=a removed=b")
    create("second")
    engine.wait_for_actions(5)
    assert data("first") == {"a": "old", "b": "old", "c": "old"}
    assert data("second") == {"a": "new", "c": "old"}
    assert metrics.value("reload_failing") == 0
    assert [metrics.value("reloads_total", outcome=each) for each in ("done", "failed")] == [1, 1]
    assert [metrics.value("matches_total", rule=each) for each in "abc"] == [2, None, 2]


def test_dry_run_stops_deletions_while_another_file_has_a_typo(engines, tmp_path, namespace, maps):
    def mount(keys, other):
        deleting = f"name: reaper\n{WATCH}\n{keys}\ntriggers: [delete: {{}}]"
        texts = {"reaper.yaml": deleting, "other.yaml": logging_rule("other", "UPDATE", other)}
        return project(
            tmp_path / "mount", {n: t.replace("$NS", namespace) for n, t in texts.items()}
        )

    engine = engines.start(mount("", ""), *LISTEN)
    maps.create("before")
    engine.wait_for_actions(trigger="delete")

    mount("dryRun: true\nfilter: {prefix: not-taken}", "filtre: {}")
    engine.wait_for_log("dryRun is turned on, though the rules are not reloaded rule=reaper")
    maps.create("spared")
    engine.wait_for(lambda: "spared" in engine.names("dry-run"))
    assert Listener(engine).value("reload_failing") == 1

    mount("", "filtre: {}")
    engine.wait_for_log("reload failed; the last good rules keep running", 2)
    maps.create("spared-too")
    engine.wait_for(lambda: "spared-too" in engine.names("dry-run"))
    assert maps.names() == ["spared", "spared-too"]

    mount("", "")
    engine.wait_for(lambda: maps.names() == [])


def test_a_reload_fires_nothing_again(engines, cluster, create):
    def rules(text):
        return [
            logging_rule("labelled", "ADD", text=text),
            logging_rule("remembered", "ADD", "label: false", text=text),
            logging_rule("keyed", "ADD", "oncePer: object.metadata.name", text=text),
            logging_rule("updated", "UPDATE", text=text),
            logging_rule("deleted", "DELETE", text=text),
            logging_rule("untouched", "SYNC", "filter: {prefix: calm}"),
            logging_rule("described", "SYNC", "filter: {prefix: calm}", f"description: {text}"),
        ]

    _, changed, doomed = map(create, ("calm", "changed", "doomed"))
    engine = Reloading(engines, *rules("old"))
    engine.process.wait_for_actions(11)
    cluster.patch(changed, {"data": {"a": "1"}})
    cluster.delete(doomed)
    engine.process.wait_for_actions(13)

    engine.reload(*rules("old"), relists=False)
    engine.reload(*rules("new"))
    create("later")
    engine.process.wait_for_actions(16)
    after = engine.finish().actions()[13:]
    assert sorted((each["rule"], each["target"]["name"], each["message"]) for each in after) == [
        (name, "later", "new") for name in ("keyed", "labelled", "remembered")
    ]


def test_changes_made_while_a_reload_lists_again_are_not_missed(engines, cluster, proxy, create):
    def rules(text):
        return [logging_rule(each.lower(), each, text=text) for each in ("UPDATE", "DELETE")]

    changed, doomed = create("changed"), create("doomed")
    engine = Reloading(engines, *rules("old"))
    proxy.pause_watches()
    cluster.patch(changed, {"data": {"a": "1"}})
    cluster.delete(doomed)
    engine.reload(*rules("new"), relists=False)
    proxy.resume_watches()
    engine.process.wait_for_actions(2)
    done = engine.finish()
    assert (done.names(rule="update"), done.names(rule="delete")) == (["changed"], ["doomed"])


@pytest.mark.parametrize("change", ["edited", "removed"])
def test_a_running_firing_finishes_under_the_old_rule(
    engines, cluster, endpoint, create, data, change
):
    call = f"http: {{url: '{endpoint.url}', timeout: 2m}}"
    engine = Reloading(engines, rule("a", first=call))
    endpoint.hang()
    target = create("in-flight")
    engine.process.wait_for(lambda: endpoint.requests)
    changed = {
        "edited": rule("a", first=call, mark="new"),
        "removed": logging_rule("other", "DELETE"),
    }
    engine.reload(changed[change])
    endpoint.release()
    engine.process.wait_for_actions(trigger="patch")
    assert engine.finish().names(trigger="patch") == ["in-flight"]
    assert data("in-flight") == {"a": "old"}
    assert "done.eventrules.io/a" in cluster.get(target)["metadata"]["labels"]
    assert len(endpoint.requests) == 1


def test_waiting_work_is_planned_anew(engines, proxy, create, data):
    def only(name, more=""):
        return f"filter: {{prefix: {name}{more}}}"

    slow = "retry: {attempts: 1, delay: 1h, maxDelay: 1h}"
    refusing = "checks: [{that: object.data.missing, message: missing}]"
    logs = "log: before the failure"
    faults = [
        proxy.inject(Respond(status), "PATCH", f"/configmaps/{name}", times=None)
        for name, status in (("retrying", 500), ("rejected", 400), ("dropped", 500))
    ]
    engine = Reloading(
        engines,
        rule("timer", only("timer", ", olderThan: 1h")),
        rule("limited", only("limited"), "limit: {count: 1, per: 1h}"),
        rule("retrying", only("retrying"), slow, first=logs),
        rule("rejected", only("rejected"), slow),
        rule("refused", only("refused"), slow, refusing),
        rule("narrowed", only("dropped"), slow),
        rule("removed", only("dropped"), slow),
    )
    create("limited-1")
    engine.process.wait_for_actions(rule="limited")
    for name in ("timer", "limited-2", "limited-3", "retrying", "rejected", "refused", "dropped"):
        create(name)
    engine.process.wait_for_actions(4, "failed")
    engine.process.wait_for_actions(1, "refused")
    engine.metrics.wait_for("queue_depth", 2, rule="limited")
    for fault in faults:
        fault.remove()

    engine.reload(
        rule("timer", only("timer", ", olderThan: 1ms"), mark="new"),
        rule("limited", only("limited"), "limit: {count: 2, per: 1h}", mark="new"),
        rule("retrying", only("retrying"), slow, first=logs, mark="new"),
        rule("rejected", only("rejected"), slow, mark="new"),
        rule("refused", only("refused"), slow, mark="new"),
        rule("narrowed", only("nothing"), slow),
    )
    engine.process.wait_for_actions(6, trigger="patch")
    for name in ("timer", "retrying", "rejected", "refused"):
        assert data(name) == {name: "new"}
    engine.metrics.wait_for("queue_depth", 0, rule="narrowed")
    engine.metrics.wait_for("queue_depth", 1, rule="limited")
    done = engine.process.stop()
    assert data("dropped") == {}
    assert done.names(trigger="log") == ["retrying"]  # It resumed at the trigger that failed.
    # What the old limit had used counts against the new one.
    marks = sorted(data(f"limited-{number}").get("limited", "") for number in (1, 2, 3))
    assert marks == ["", "new", "old"]


def test_a_renamed_rule_fires_again_and_the_old_name_no_more(engines, create, data):
    create("early")
    engine = Reloading(engines, rule("before"))
    engine.process.wait_for_actions()
    engine.reload(rule("after"))
    create("late")
    engine.process.wait_for_actions(3)
    engine.finish()
    assert (data("early"), data("late")) == ({"before": "old", "after": "old"}, {"after": "old"})


@pytest.mark.parametrize("label", ["true", "false"])
def test_dry_run_can_be_turned_on_and_off(engines, create, data, label):
    def version(dry):
        return rule("a", f"label: {label}", f"dryRun: {dry}", first="log: fired")

    create("first")
    engine = Reloading(engines, version("true"))
    engine.process.wait_for_actions(outcome="dry-run", trigger="patch")
    assert data("first") == {}

    engine.reload(version("false"))  # What was only shown is now done.
    engine.process.wait_for_actions(trigger="patch")
    engine.reload(version("true"))
    create("second")
    engine.process.wait_for(lambda: "second" in engine.process.names("dry-run"))
    assert data("second") == {}

    engine.reload(version("false"))  # What was really done is not done again.
    engine.process.wait_for_actions(2, trigger="patch")
    assert engine.finish().names(trigger="log") == ["first", "second"]


def test_a_removed_rule_stops_even_while_another_waits_for_the_cluster(
    engines, proxy, create, data
):
    unknown = rule("unknown", watch="watch: {resource: widgets.example.com}")
    witness = logging_rule("witness", "ADD", "label: false")
    engine = Reloading(engines, rule("a"), witness, unknown)
    proxy.inject(discovery := Hold(), "GET", "/apis")
    engine.process.wait_for(lambda: discovery.arrived)
    engine.reload(witness, unknown, relists=False)
    create("after")
    engine.process.wait_for_actions(rule="witness")
    discovery.release()
    engine.finish()
    assert data("after") == {}


def test_a_pipe_is_read_once(proxy, namespace, create):
    text = rule("a").replace("$NS", namespace)
    engine = Process("run", "/dev/stdin", "-ojson", "--kubeconfig", proxy.kubeconfig, stdin=text)
    try:
        engine.wait_for_log(" listed ")
        engine.signal(signal.SIGHUP)
        engine.wait_for_log("rules from a pipe cannot be reloaded")
        create("still-handled")
        engine.wait_for_actions()
    finally:
        engine.kill()
    assert "ERROR" not in engine.stderr
