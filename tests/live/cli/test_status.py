"""`eventrules status`, on Leases that the tests write."""

import json
import re
from pathlib import Path

import pytest

from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine import Process
from tests.support.operations import LEASES, lease
from tests.support.proxy import Before, Respond
from tests.support.saved_leases import LEADER, only_error, saved_rule, saved_state

PAGE = (Path(__file__).parents[3] / "docs/status.md").read_text("utf-8")
WELL = saved_state({"a": saved_rule()})
LOSS = {"events": 7, "at": 1772442847, "reason": "the history was compacted"}
PUSH = {"path": "/push", "waiting": 3, "oldestSeconds": 130}
DAILY = {"schedule": "0 8 * * * (Europe/Berlin)", "nextTick": 1772521200}
INBOX = {"deliveries": 41, "maxDeliveries": 5000, "bytes": 1_260_000, "maxBytes": 32 * 2**20}
INBOX |= {"waiting": 3, "waitingBytes": 92_000}
NOBODY = {"leader": None, "version": None, "rules": []}


def rule_text(name, message="hello"):
    return f"name: {name}\nwatch: {{resource: pods}}\ntriggers: [log: {message}]\n"


def running(name, **fields):
    return saved_rule(digest=parse_rules(rule_text(name), "-", SYNTAX)[0].digest, **fields)


def notes(finished):
    return finished.stdout.split("\n\n")[2].replace("\n  ", " ").splitlines()


def test_the_example_on_the_page_is_real(written, operate):
    error = "the endpoint answered 503 Service Unavailable"
    rules = {
        "job-on-push": saved_rule("paused", matches=310, source=PUSH),
        "failed-jobs": saved_rule(matches=1, source=DAILY),
        "livy-tolerations": saved_rule(matches=4456),
        "oom-alert": saved_rule(matches=12, failing=3, lastError=error),
        "pod-zone": saved_rule(matches=87, dryRun=True),
    }
    leader = "eventrules-6d5f7c9b8-x2k4q_9f3a61c0"
    state = saved_state(rules, leader=leader, inbox=INBOX, answers={202: 160, 401: 2})
    written.write(state, ["job-on-push"], leader)
    shown = re.search(r"(?s)```console\n\$ eventrules status -n \w+\n(.*?)```", PAGE)[1]
    assert operate("status") == (1, shown, "")


def test_one_get_is_enough_and_json_has_only_the_fixed_keys(
    written, operate, cluster, namespace, proxy
):
    role = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get"]}
    user = cluster.user([role | {"resourceNames": ["eventrules"]}], namespace)
    written.write(saved_state({"a": saved_rule(matches=2)}))
    finished = operate("status -o json", user=user)
    rule = {"name": "a", "state": "watching", "matches": 2, "failing": 0, "lastError": None}
    assert finished.actions == [{"leader": LEADER, "version": "0.3.0", "rules": [rule]}]
    assert (finished.status, finished.stderr, len(proxy.requests)) == (0, "", 1)


def test_the_namespace_is_the_contexts_unless_given(cluster):
    cluster.create(lease("team.a"))
    command = Process("status", "--lease", "team.a", "--kubeconfig", cluster.kubeconfig).wait()
    assert command.status == 1
    assert "the Lease default/team.a has no holder" in command.stderr


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        (saved_rule("starting"), 0),
        (saved_rule("paused"), 0),
        (saved_rule(lastError="long ago", lost=LOSS, dryRun=True), 0),
        (saved_rule("waiting"), 1),
        (saved_rule("failing"), 1),
        (saved_rule(failing=1), 1),
    ],
)
def test_the_exit_status(written, operate, rule, status):
    written.write(saved_state({"a": saved_rule(), "b": rule}), ["b"])
    assert (operate("status").status, operate("status -o json").status) == (status, status)


def test_trouble_comes_first(written, operate):
    rules = {
        "f": saved_rule("failing"),
        "e": saved_rule(failing=2),
        "d": saved_rule("waiting"),
        "c": saved_rule(lost=LOSS),
        "b": saved_rule("paused"),
        "a": saved_rule(),
    }
    written.write(saved_state(dict(sorted(rules.items()))), ["b"])
    rows = operate("status").stdout.split("\n\n")[1].splitlines()[1:]
    assert [row.split()[0] for row in rows] == list(rules)


def test_the_rules_are_compared_with_the_files(written, operate):
    written.write(saved_state({name: running(name) for name in ("same", "edited", "removed")}))
    files = {
        f"old/{name}.yaml": "# New.\n" + rule_text(name) for name in ("same", "edited", "removed")
    }
    same = operate("status old", files)
    assert (same.status, notes(same)) == (0, ["The running rules are the same as your files."])

    files = {"edited.yaml": rule_text("edited", "bye"), "added.yaml": rule_text("added")}
    finished = operate("status old/same.yaml edited.yaml added.yaml", files)
    assert notes(finished) == [
        "edited: differs from the rule in your files.",
        "removed: runs, but is not in your files.",
        "added: is in your files, but does not run.",
    ]
    [found] = operate("status old/same.yaml edited.yaml added.yaml -o json").actions
    assert [each.get("differs") for each in found["rules"]] == ["changed", "onlyRunning", None]
    assert found["onlyInFiles"] == ["added"]
    for paths in ("old added.yaml", "old/same.yaml", "old/same.yaml old/removed.yaml edited.yaml"):
        assert operate(f"status {paths}").status == 1


def test_what_has_no_column_gets_a_line_and_a_documented_key(written, operate):
    rules = {"a": saved_rule(lost=LOSS), "b": saved_rule(), "c": saved_rule("paused", dryRun=True)}
    state = saved_state(rules, omittedRules=2, reloadFailing=True, void="it was damaged")
    written.write(state, ["b", "gone"])
    assert notes(operate("status")) == [
        "The engine's files hold bad rules, so the last good ones run. Its log says why.",
        "The leader could not use the state that it found: it was damaged",
        "Rules left out, because the Lease has no room for them: 2.",
        "c: was asked to resume, and the leader has not yet obeyed.",
        "c: is a dry run, and writes nothing.",
        "a: lost events or gaps: 7, the latest at 2026-03-02T09:14:07Z: the history was compacted",
        "b: was asked to pause, and the leader has not yet obeyed.",
        "gone: has a pause, but does not run, unless it is one of those left out. "
        "`eventrules resume gone` removes it.",
    ]
    [found] = operate("status -o json").actions
    c, a, b = found.pop("rules")
    assert found == {"leader": LEADER, "version": "0.3.0"} | {
        "omittedRules": 2,
        "reloadFailing": True,
        "unmatchedPauses": ["gone"],
        "void": "it was damaged",
    }
    assert a["lost"] == LOSS | {"at": "2026-03-02T09:14:07Z"}
    assert (b["pending"], c["pending"], c["dryRun"]) == ("pause", "resume", True)
    assert [key for key in [*found, *a, *b, *c] if f"{key}`" not in PAGE] == []


def test_deliveries_that_no_rule_takes_get_a_line_and_documented_keys(written, operate):
    rules = {"a": saved_rule(source=PUSH), "b": saved_rule(source=DAILY)}
    inbox = INBOX | {"unclaimed": {"gone": 2}, "expired": 4}
    written.write(saved_state(rules, inbox=inbox))
    assert operate("status").stdout.replace("\n  ", " ").splitlines()[-4:] == [
        "Answers of the leader alone, since it started: none.",
        "",
        "Deliveries lost, because their rule was missing or a dry run: 4.",
        "gone: is missing or a dry run, but has deliveries waiting: 2. "
        "Each is lost when it is an hour old.",
    ]
    [found] = operate("status -o json").actions
    a, b = (each["source"] for each in found["rules"])
    assert (found["inbox"], a) == (inbox, PUSH)
    assert b == DAILY | {"nextTick": "2026-03-03T07:00:00Z", "waiting": 0, "oldestSeconds": 0}
    assert [key for key in [*found, *inbox, *a, *b] if f"{key}`" not in PAGE] == []


@pytest.mark.parametrize("width", [None, 70, 120])
def test_long_names_and_errors_fit_and_stay_whole(written, cluster, namespace, width):
    name, error = "n" * 63, f"patch {'x' * 150} failed: {'because ' * 30}{'理由' * 60} the end"
    rules = {name: saved_rule(matches=10**9, lastError=error), "short": saved_rule()}
    written.write(saved_state(rules)).keep_renewing()
    options = ("-n", namespace, "--kubeconfig", cluster.kubeconfig)
    text = Process("status", *options, env={"COLUMNS": str(width or "")}).wait().stdout
    columns = [len(line) + len(re.findall("[理由]", line)) for line in text.splitlines()]
    assert (width or 80) - 2 <= max(columns) <= (width or 80)
    assert name in text
    assert "".join(error.split()) in "".join(text.split())
    rows = [line for line in text.splitlines() if re.search("STATE|watching", line)]
    assert len(rows) == 3 and len(set(map(len, rows))) == 1


def test_text_from_the_lease_stays_text(written, operate):
    odd = "\x1b[2J\r\n\x9b\u202e[red]"
    lost = {"events": 1, "at": 2**35, "reason": odd}
    source = {"schedule": odd, "nextTick": 2**35, "waiting": 1, "oldestSeconds": 2**53}
    rules = {odd: saved_rule(odd, lastError=odd, lost=lost, source=source)}
    inbox = {"bytes": 2**53, "unclaimed": {odd: 1}}
    written.write(saved_state(rules, leader=odd, version=odd, void=odd, inbox=inbox), holder=odd)
    text, as_json = operate("status"), operate("status -o json")
    assert all(line.isprintable() for line in (text.output + as_json.output).split("\n"))
    assert text.stdout.count("[red]") == 9
    assert as_json.actions[0]["rules"][0]["lastError"] == odd


def test_a_missing_lease(operate, namespace):
    message = only_error(operate("status"))
    assert message.startswith(f"there is no Lease {namespace}/eventrules in the context ")
    assert "choose another with -n and --lease" in message and "--leader-elect" in message
    assert operate("status -o json").actions == [NOBODY]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"holder": ""}, "has no holder"),
        ({"age": 1000}, f"is held by {LEADER}, which stopped renewing it at 20"),
        ({"age": -3600}, f"is held by {LEADER}, which stopped renewing it at 20"),
    ],
)
def test_nobody_leads(written, operate, impatient, record, cause):
    written.write(WELL, **record)
    finished = operate("status")
    assert re.match(f"nobody leads, .* {cause}.*; check the engine's pods", only_error(finished))
    assert finished.stdout == ""
    assert operate("status -o json")[:2] == (1, json.dumps(NOBODY) + "\n")


@pytest.mark.parametrize("age", [3600, -3600])
def test_a_wrong_clock_does_not_hide_a_leader(written, operate, age):
    written.write(WELL, age=age).keep_renewing()
    assert operate("status").status == 0


def test_reads_that_fail_are_not_taken_for_a_dead_leader(written, operate, impatient, proxy):
    written.write(WELL, age=3600)
    proxy.inject(Before(lambda: None), path=LEASES)
    proxy.inject(Respond(500), path=LEASES, times=None)
    assert only_error(operate("status")).startswith("the API server answered 500")


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (None, "saves no state"),
        (WELL | {"term": 2}, "a leader that saves none came after it"),
        (WELL | {"format": 2}, "has format 2"),
        ('{"format": 1, "rules": [', "cannot be read"),
    ],
)
def test_a_leader_without_a_usable_state(written, operate, state, cause):
    written.write(state).keep_renewing()
    finished = operate("status -o json")
    assert re.match(f"the leader {LEADER} .*{cause}.*; check its log", only_error(finished))
    assert finished.actions == [NOBODY | {"leader": LEADER}]


def test_a_missing_permission(written, operate, cluster, namespace):
    written.write(WELL)
    message = only_error(operate("status", user=cluster.user([])))
    assert message.startswith(f"you may not get the Lease {namespace}/eventrules; ")
    assert "`get` on leases" in message and "rbac" not in message
