"""Previews, `explain` and `test` for rules that choose objects widely or go by the clock."""

import json
import re
from datetime import UTC, datetime

import pytest

from eventrules.planning.label import label_for_tick, label_key
from tests.support.cluster import config_map, pod
from tests.support.offline import run_offline
from tests.support.plans import secret

SATURDAY = "2030-01-05T12:00:00Z"
NIGHTLY = "schedule: {cron: '0 3 * * *', timeZone: Europe/Berlin}"
OFFICE = "Mon-Fri 07:00-19:00 Europe/Berlin"


def rule(watch="", keys="", trigger="log: hello", resource="pods"):
    return (
        f"{{name: r, watch: {{resource: {resource}, {watch}}}, {keys} triggers: [{{{trigger}}}]}}"
    )


def stored(name="a", namespace="x", **metadata):
    body = pod(name, namespace)
    body["metadata"] |= {"uid": name, "creationTimestamp": "2030-01-01T00:00:00Z", **metadata}
    return body


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def preview(folder, rules, objects, now=SATURDAY):
    command = f"run r.yaml --from m.json -o json --now {now}"
    return run_offline(folder, command, {"r.yaml": rules, "m.json": objects})


def explain(folder, rules, objects, now=SATURDAY):
    command = f"explain r.yaml --from m.json --object pod/a --now {now}"
    return run_offline(folder, command, {"r.yaml": rules, "m.json": objects})


def play(folder, rules, *cases, body=None):
    named = [{"name": f"case {number}", **case} for number, case in enumerate(cases)]
    tests = {"defaults": {"object": body or pod("a", "x")}, "cases": named}
    return run_offline(folder, "test r.yaml", {"r.yaml": rules, "r.test.yaml": json.dumps(tests)})


def names(finished):
    return [action["target"]["name"] for action in finished.actions]


def test_each_listed_resource_is_previewed_once_and_an_absent_one_is_no_news(tmp_path):
    rules = rule(resource="[pods, po, configmaps, deployments.apps]")
    finished = preview(tmp_path, rules, [stored(), config_map("c", "x", {})])
    assert names(finished) == ["a", "c"]
    [warning] = finished.stderr.splitlines()[:-1]
    assert "pods are listed twice" in warning


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        (rule(resource="[cm, secrets]"), "the files hold no configmaps or secrets"),
        (rule(resource="[pods, configmpas]"), "preview may be incomplete"),
        (rule("", "filter: {prefix: b},", resource="[pods, cm]"), "pods in the files: 1;"),
    ],
)
def test_a_list_of_resources_gets_one_warning(tmp_path, rules, warning):
    stderr = preview(tmp_path, rules, [stored()]).stderr
    assert (warning in stderr, stderr.count("WARNING")) == (True, 1), stderr


@pytest.mark.parametrize(
    ("resource", "verdict"),
    [
        ("[cm, configmpas, po, pods]", "r on ADD fires"),
        ("[cm, configmaps, secrets]", "r does not apply: it watches configmaps, secrets\n"),
        ("[cm, podz]", "r cannot run"),
    ],
)
def test_explain_picks_the_object_s_resource(tmp_path, resource, verdict):
    assert explain(tmp_path, rule(resource=resource), [stored()]).stdout.count(verdict) == 1


def test_a_case_tries_a_rule_once_for_its_resource(tmp_path):
    case = {"expect": [{"log": "hello"}]}
    assert play(tmp_path, rule(resource="[cm, po, pods]"), case).stdout == "1 passed, 0 failed\n"
    assert "object of cm, secrets" in play(tmp_path, rule(resource="[cm, secrets]"), case).stderr


def test_patterns_and_exclusions_choose_namespaces(tmp_path):
    rules = rule("namespaces: team-*, excludeNamespaces: '*-old'")
    bare = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "d"}}
    objects = [stored("a", "team-a"), stored("b", "team-old"), stored("c", "other"), bare]
    finished = preview(tmp_path, rules, objects)
    assert names(finished) == ["a"]
    assert "does not watch default: add -n team-example" in finished.stderr


@pytest.mark.parametrize("selector", ["tier=gold", "kubernetes.io/metadata.name=x"])
def test_a_namespace_selector_reads_the_files_and_names_what_they_lack(tmp_path, selector):
    objects = [stored("a", "x"), stored("b", "y"), stored("c", "z")]
    objects += [namespace("x", tier="gold"), namespace("y")]
    finished = preview(tmp_path, rule(f"namespaceSelector: {selector}"), objects)
    assert names(finished) == ["a"]
    assert "the files lack the Namespace z, so" in finished.stderr


def test_explain_and_test_say_that_the_namespace_is_missing(tmp_path):
    rules = rule("namespaceSelector: '!frozen'")
    assert "The Namespace x is missing" in explain(tmp_path, rules, [stored()]).stdout
    finished = play(tmp_path, rules, {"expect": "nothing"})
    assert (finished.status, "add the Namespace" in finished.stderr) == (2, True)
    case = {"lookups": [namespace("x")], "expect": [{"log": "hello"}]}
    assert play(tmp_path, rules, case).status == 0


def test_a_watched_lookup_reads_the_files(tmp_path):
    keys = "context: {c: {get: {resource: cm, name: c}, watch: true}},"
    objects = [stored(), config_map("c", "x", {"k": "found"})]
    [action] = preview(tmp_path, rule("", keys, "log: '{{ c.data.k }}'"), objects).actions
    assert action["message"] == "found"


@pytest.mark.parametrize(
    ("rules", "warning", "verdict", "then"),
    [
        (
            rule(NIGHTLY),
            "waiting for the next tick: 1, the first until 2030-01-06T02:00:00Z",
            "the next tick is at 2030-01-06T02:00:00Z",
            "2030-01-06T02:00:00Z",
        ),
        (
            rule("", f"filter: {{during: {OFFICE}}},"),
            "held back by filter.during: 1",
            "filter.during does not hold until 2030-01-07T06:00:00Z",
            "2030-01-07T06:00:00Z",
        ),
        (
            rule("", "filter: {outside: \"{{ object.spec.hours || 'Sat' }}\"},"),
            "held back by filter.outside: 1",
            "filter.outside does not hold until 2030-01-06T00:00:00Z",
            "2030-01-06T00:00:00Z",
        ),
        (
            rule("", "filter: {olderThan: 1w500ms},"),
            "too young for olderThan: 1, the first until 2030-01-08T00:00:01Z",
            "not old enough until 2030-01-08T00:00:01Z",
            "2030-01-08T00:00:01Z",
        ),
        (
            rule(NIGHTLY, "filter: {olderThan: 1w, outside: Tue-Wed},"),
            "waiting for the next tick: 1",
            "the next tick is at 2030-01-06T02:00:00Z",
            "2030-01-10T02:00:00Z",
        ),
    ],
)
def test_the_time_to_try_is_one_at_which_the_rule_fires(tmp_path, rules, warning, verdict, then):
    waiting = preview(tmp_path, rules, [stored()])
    assert (names(waiting), warning in waiting.stderr) == ([], True), waiting.stderr
    assert f"try --now {then}" in waiting.stderr
    explained = explain(tmp_path, rules, [stored()]).stdout
    assert f"does not fire: {verdict}\n" in explained
    assert f"Try --now {then}\n" in explained
    assert names(preview(tmp_path, rules, [stored()], then)) == ["a"]


@pytest.mark.parametrize(
    ("rules", "body", "advice"),
    [
        (rule(NIGHTLY, f"filter: {{during: {OFFICE}}},"), stored(), "No time was found"),
        (rule("", "filter: {during: Mon, outside: Mon},"), stored(), "its windows never open"),
        (rule("", "filter: {olderThan: 1h},"), pod("a", "x"), "It has no creationTimestamp"),
        (
            rule(NIGHTLY, "filter: {when: \"tick == 'never'\"},"),
            stored(),
            "At 2030-01-06T02:00:00Z, filter.when does not hold",
        ),
        (
            rule("", f"filter: {{olderThan: 1h, during: {OFFICE}}},"),
            stored(creationTimestamp="9999-12-31T00:00:00Z"),
            "No time was found",
        ),
    ],
)
def test_no_time_is_suggested_that_would_not_help(tmp_path, rules, body, advice):
    explained = explain(tmp_path, rules, [body]).stdout
    assert (advice in explained, "Try --now" in explained) == (True, False), explained


def test_after_a_tick_that_is_done_comes_the_next(tmp_path):
    label = label_for_tick("a", datetime(2030, 1, 5, 2, tzinfo=UTC))
    objects, now = [stored(labels={label_key("r"): label})], "2030-01-05T02:05:00Z"
    explained = explain(tmp_path, rule(NIGHTLY), objects, now).stdout
    assert "already done for this tick; the next tick is at 2030-01-06T02:00:00Z" in explained
    assert "try --now 2030-01-06T02:00:00Z" in preview(tmp_path, rule(NIGHTLY), objects, now).stderr
    explained = explain(tmp_path, rule(NIGHTLY), [stored()], now).stdout
    assert "on SCHEDULE fires\n" in explained
    assert "The tick is 2030-01-05T02:00:00Z, and the next is at 2030-01-06T02:00:00Z" in explained


def test_a_schedule_s_case_is_at_its_first_tick_unless_it_gives_the_time(tmp_path):
    finished = play(
        tmp_path,
        rule(NIGHTLY, "", "log: '{{ tick }}'"),
        {"event": "SCHEDULE", "expect": [{"log": "2030-01-01T02:00:00Z"}]},
        {
            "event": "SCHEDULE",
            "now": "2030-07-01T01:10:00Z",
            "expect": [{"log": "2030-07-01T01:00:00Z"}],
        },
        {"event": "SCHEDULE", "now": "2030-07-01T01:10:01Z", "expect": [{"log": "too late"}]},
    )
    assert "r: waiting for the next tick (until 2030-07-02T01:00:00Z)" in finished.stdout
    assert finished.stdout.endswith("2 passed, 1 failed\n")


def test_a_case_that_tries_no_schedule_is_told_its_event(tmp_path):
    assert "add `event: SCHEDULE`" in play(tmp_path, rule(NIGHTLY), {"expect": "nothing"}).stderr


def test_explain_notes_what_would_delay_a_run(tmp_path):
    keys = "debounce: 30s, limit: {count: 1, per: 10m, by: object.kind, overflow: drop},"
    explained = explain(tmp_path, rule("", keys), [stored()]).stdout
    assert "r on ADD fires\n" in explained
    assert "has stayed the same for 30s." in explained
    assert '1 per 10m for each object.kind, and drops the rest.\n  limit.by is "Pod".' in explained


def test_explain_shows_an_object_s_hours_but_not_secret_data(tmp_path):
    own, hidden = "object.metadata.annotations.hours", "base64_decode(s.data.hours)"
    keys = (
        f"filter: {{during: '{{{{ {own} }}}}', outside: '{{{{ {hidden} }}}}'}},"
        " context: {s: {get: {resource: secrets, name: s}}},"
    )
    objects = [stored(annotations={"hours": "Fri-Sun"}), secret("s", "x", hours="Wed")]
    shown = explain(tmp_path, rule("", keys), objects).output
    assert [word in shown for word in ("Fri-Sun", "[redacted]", "Wed")] == [True, True, False]


def test_a_limit_s_key_does_not_show_secret_data(tmp_path):
    keys = "context: {s: {get: {resource: secrets, name: s}}},"
    keys += "limit: {per: 1m, count: 1, by: s.data.k},"
    secret = config_map("s", "x", {"k": "aHVudGVyMg=="}) | {"kind": "Secret"}
    explained = explain(tmp_path, rule("", keys), [stored(), secret]).stdout
    assert 'limit.by is "[redacted]".' in explained


@pytest.mark.parametrize("steps", ["forEach: '`[1, 2]`'", "when: object.status"])
def test_an_unreadable_limit_key_fails_the_firing_once_before_any_step(tmp_path, steps):
    keys = "limit: {count: 1, per: 1m, by: 'length(object.status)'},"
    finished = preview(tmp_path, rule("", keys, f"{steps}, log: hi"), [stored()])
    [action] = finished.actions
    assert (finished.status, action["outcome"], action["message"][:9]) == (1, "failed", "limit.by:")
    assert action["trigger"] == "filter"
    case = {"expect": [{"failed": "limit.by"}]}
    assert play(tmp_path, rule("", keys, f"{steps}, log: hi"), case).status == 0


@pytest.mark.parametrize(
    ("limit", "dropped"),
    [
        ("count: 1, overflow: drop", ["3"]),
        ("count: 1, overflow: drop, by: object.metadata.namespace", ["2"]),
        ("count: 4, overflow: drop", []),
        ("count: 1", []),
    ],
)
def test_a_preview_says_how_many_firings_the_limit_may_drop(tmp_path, limit, dropped):
    trigger = "patch: {metadata: {annotations: {k: v}}}"
    rules = rule("events: SYNC", f"limit: {{per: 10m, {limit}}},", trigger, "[pods, cm]")
    objects = [stored("a"), stored("b"), config_map("c", "x", {}), stored("d", "y")]
    finished = preview(tmp_path, rules, [*objects, stored("unchanged", annotations={"k": "v"})])
    assert re.findall(r"a run may drop (\d+) of these", finished.stderr) == dropped


@pytest.mark.parametrize("options", ["", "--once", "--dry-run"])
def test_only_a_preview_that_ends_takes_another_time(tmp_path, options):
    command = f"run r.yaml --kubeconfig absent --now {SATURDAY} {options}"
    finished = run_offline(tmp_path, command, {"r.yaml": rule()})
    assert (finished.status, "--now is for a preview" in finished.stderr) == (2, True)


@pytest.mark.parametrize(
    ("now", "status"),
    [
        ("0001-01-01", 2),
        ("9999-12-31T23:59:59Z", 2),
        ("noon", 2),
        ("1980-01-01", 0),
        ("8999-12-31", 0),
    ],
)
def test_an_extreme_time_works_or_is_refused(tmp_path, now, status):
    rules = rule("schedule: '0 0 29 2 *'", f"filter: {{outside: {OFFICE}}},")
    case = {"event": "SCHEDULE", "now": now, "expect": "nothing"}
    for finished in (
        preview(tmp_path, rules, [stored()], now),
        explain(tmp_path, rules, [stored()], now),
        play(tmp_path, rules, case),
    ):
        assert (finished.status, "Traceback" in finished.stderr) == (status, False)


def test_an_age_may_come_from_the_object(tmp_path):
    rules = rule("", "filter: {olderThan: '{{ object.metadata.annotations.ttl }}'},")
    ages = {"due": "4d", "young": "1w", "odd": "soon"}
    objects = [stored(), *(stored(name, annotations={"ttl": age}) for name, age in ages.items())]
    finished = preview(tmp_path, rules, objects)
    outcomes = [action["outcome"] for action in finished.actions]
    assert (names(finished), outcomes) == (["due", "odd"], ["dry-run", "failed"])
    assert "too young for olderThan: 1, the first until 2030-01-08T00:00:00Z" in finished.stderr
    cases = [
        {"expect": "nothing"},
        {"object": objects[1], "now": SATURDAY, "expect": [{"log": "hello"}]},
        {"object": objects[2], "now": SATURDAY, "expect": "nothing"},
        {"object": objects[3], "expect": [{"failed": "is not a duration"}]},
    ]
    assert play(tmp_path, rules, *cases).stdout == "4 passed, 0 failed\n"


def test_a_case_goes_by_its_own_time_and_waits_for_no_debounce(tmp_path):
    rules = rule("events: SYNC", f"filter: {{outside: {OFFICE}}}, debounce: 1h,")
    cases = [
        {"now": now, "expect": [{"log": "hello"}]} for now in (SATURDAY, "2030-01-07T06:00:00Z")
    ]
    stdout = play(tmp_path, rules, *cases).stdout
    assert f"r: filter.outside does not hold: {OFFICE} (until 2030-01-07T18:00:00Z)" in stdout
    assert stdout.endswith("1 passed, 1 failed\n")


FOLLOWS = "context: {c: {get: {resource: cm, name: c}, watch: true}}, filter: {when: c},"
COPY = "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: v}}, watch: true"


@pytest.mark.parametrize(
    ("events", "others", "is_noted"),
    [
        ("ADD", [], True),
        ("ADD", [config_map("c", "x", {})], False),
        ("SYNC", [config_map("c", "x", {})], True),
        ("UPDATE", [], False),
    ],
)
def test_explain_names_a_watched_lookup_if_a_change_to_it_counts(
    tmp_path, events, others, is_noted
):
    explained = explain(tmp_path, rule(f"events: {events}", FOLLOWS), [stored(), *others]).stdout
    assert ("A run looks again when context.c changes." in explained) == is_noted, explained


def test_a_watched_apply_is_compared_with_what_is_there(tmp_path):
    rules = rule("events: SYNC", "", COPY)
    cases = [
        {"expect": [{"apply": {"data": {"k": "v"}}}]},
        {
            "lookups": [config_map("c", "x", {"k": "x"})],
            "expect": [{"apply": {"data": {"k": "v"}}}],
        },
        {
            "lookups": [config_map("c", "x", {"k": "v", "added": "x"})],
            "expect": [{"unchanged": "apply"}],
        },
    ]
    assert play(tmp_path, rules, *cases).stdout == "3 passed, 0 failed\n"
    assert "changes or deletes what it applied" in explain(tmp_path, rules, [stored()]).stdout
