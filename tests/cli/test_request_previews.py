"""`run --from` and `explain` on webhooks, and on schedules with no object."""

import json

import pytest

from tests.support.deliveries import schedule_rule, webhook_rule
from tests.support.offline import run_offline
from tests.support.reviews import LOG, manifest, rule_text

BODY = '{\n  "name": "settings",\n  "by": "Zoë"\n}\n'
SETTINGS = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "settings", "namespace": "web"},
}
REVISION = {
    "apiVersion": "apps/v1",
    "kind": "ControllerRevision",
    "metadata": {"name": "db-1", "namespace": "web"},
}
FOUND = {"it": {"get": {"resource": "cm", "namespace": "web", "name": "{{ request.body.name }}"}}}
NAMED_NAMESPACE = manifest("Namespace", name="{{ request.body.name }}")
STAMP = webhook_rule(
    {"target": "it", "patch": {"data": {"by": "{{ request.body.by }}"}}},
    {"log": "done"},
    name="stamp",
    filter={"when": "request.headers.\"x-event\" == 'push'"},
    context=FOUND,
)
DAILY = schedule_rule("0 8 * * *", {"log": "at {{ tick }}"}, name="daily")
RULES = STAMP + DAILY + rule_text(LOG, on="configmaps", name="maps")
ECHO = webhook_rule({"log": "{{ to_string([request.body, request.query.k]) }}"})
PUSH = "--request body -H 'X-Event: push'"
AT_TICK, LATER = "--now 2030-01-01T08:05:00Z", "--now 2030-01-01T09:00:00Z"


@pytest.fixture
def run(tmp_path):
    def run(command, options, rules=RULES, body=BODY, stdin=b""):
        files = {"r.yaml": rules, "objects": [SETTINGS, REVISION], "body": body}
        return run_offline(tmp_path, f"{command} r.yaml --from objects {options}", files, stdin)

    return run


def echoed(finished):
    [line] = finished.stdout.splitlines()
    return json.loads(json.loads(line)["message"])


def test_a_request_goes_only_to_the_rules_on_its_path(run):
    assert run("run", f"{PUSH} {AT_TICK}") == (
        0,
        "stamp: patch ConfigMap web/settings\n+   data:\n+     by: Zoë\n\n"
        "stamp: log for the request\n    done\n\n"
        "Dry run: 2 actions planned. Nothing was written.\n",
        "",
    )


def test_a_payload_without_its_headers_says_what_is_missing(run):
    status, _, stderr = run("run", "--request body")
    assert status == 0
    assert "add --header 'x-event: VALUE'" in stderr
    assert "rule would do nothing rule=stamp" in stderr
    assert "add --header 'x-event: VALUE'" in run("explain", "--request body").stderr


def test_without_a_request_only_a_tick_that_is_due_is_previewed(run):
    due, later = run("run", AT_TICK, STAMP + DAILY), run("run", LATER, STAMP + DAILY)
    assert due.stdout.startswith(
        "daily: log for the tick\n    at 2030-01-01T08:00:00Z\n\nDry run: 1"
    )
    assert later.stdout.startswith("Dry run: 0 actions")
    assert "--request FILE" in due.stderr
    assert "try --now 2030-01-02T08:00:00Z" in later.stderr
    assert "controllerrevision" not in (due.output + later.output).lower()


def test_a_rule_that_looks_nothing_up_needs_no_manifests(tmp_path):
    command = "run r.yaml --from /dev/null --request - -o json"
    assert echoed(run_offline(tmp_path, command, {"r.yaml": ECHO}, b"[1]")) == [[1], None]


@pytest.mark.parametrize(
    ("body", "options", "seen"),
    [
        (BODY.encode("utf-16"), "", [json.loads(BODY), None]),
        (BODY.replace("\n", "\r\n").encode("utf-8-sig"), "", [json.loads(BODY), None]),
        ("{}", "--path '/hook?k=a+b&k=c'", [{}, ["a b", "c"]]),
        ("{}", "--path 'https://example.com/hook?k=a'", [{}, "a"]),
        ("{}", "--path '?k='", [{}, ""]),
        ("a=b+c\n", "-H content-type:application/x-www-form-urlencoded", [{"a": "b c"}, None]),
        ("{}\n", "-H 'Content-Type: text/plain; charset=utf-8'", ["{}\n", None]),
        ('{"body": "a comment"}', "", [{"body": "a comment"}, None]),
    ],
    ids=range(8),
)
def test_the_file_is_the_body(run, body, options, seen):
    finished = run("run", f"--request body -o json {options}", ECHO, body)
    assert echoed(finished) == seen
    assert "WARNING" not in finished.stderr


def test_a_file_in_the_form_of_a_case_is_still_the_body_but_gets_a_warning(run):
    body = {"headers": {"a": "b"}, "body": {"c": 1}}
    finished = run("run", "--request body -o json", ECHO, json.dumps(body))
    assert echoed(finished) == [body, None]
    assert "the file is the body alone" in finished.stderr


@pytest.mark.parametrize("command", ["run", "explain"])
@pytest.mark.parametrize(
    ("options", "keys", "message"),
    [
        ("--request body", {"body": '{\n"a": 1,\n"b": x}'}, "body:3: error: this is not JSON"),
        ("--request body", {"body": "a: b"}, "body:1: error: this is not JSON"),
        ("--request body", {"body": '{"a": NaN}'}, "the body is not JSON"),
        ("--request body", {"body": b'\n"\xe9"'}, "body:2: error: this line is not valid UTF-8"),
        ("--request body", {"body": "\n"}, "there is nothing in it"),
        ("--request body", {"body": "[" * 9999 + "]" * 9999}, "nested too deeply"),
        ("--request body", {"body": "1" * 2**21}, "over 1 MiB"),
        ("--request gone", {}, "gone: error: cannot be read"),
        ("--request - --from -", {}, "cannot both read standard input"),
        ("--request body -H hunter2", {}, "'NAME: VALUE'"),
        ("--request body --path /b", {}, "no rule has this --path: give --path one of /hook"),
        ("--request body --path //[", {}, "no rule has this --path"),
        ("--request body", {"rules": STAMP + webhook_rule(LOG, path="/b")}, "one of /hook, /b"),
        ("--request body", {"rules": DAILY}, "`watch.webhook`, and there is none"),
        ("-H a:b", {}, "are for --request"),
    ],
    ids=range(15),
)
def test_a_bad_request_is_an_error(run, command, options, keys, message):
    status, stdout, stderr = run(command, options, **keys)
    assert (status, stdout) == (2, "")
    assert message in stderr
    assert "hunter2" not in stderr


def headings(finished):
    assert (finished.status, finished.stderr) == (0, "")
    return [block.splitlines()[0] for block in finished.stdout.split("\n\n")[1:]]


def test_explain_shows_what_a_rule_saw_of_a_request(run):
    finished = run("explain", PUSH)
    assert headings(finished)[::2] == [
        "stamp on REQUEST fires",
        "maps does not apply: it watches configmaps",
    ]
    assert 'request.headers."x-event" = "push"' in finished.stdout
    assert "stamp: patch ConfigMap web/settings" in finished.stdout
    assert "daily does not apply" in run("explain", f"{PUSH} {AT_TICK}").stdout


def test_explain_says_when_a_schedule_next_fires(run):
    assert headings(run("explain", LATER, DAILY)) == [
        "daily on SCHEDULE does not fire: the next tick is at 2030-01-02T08:00:00Z"
    ]
    due = run("explain", AT_TICK, DAILY)
    assert headings(due) == ["daily on SCHEDULE fires"]
    assert "and the next is at 2030-01-02T08:00:00Z" in due.stdout


def test_explain_takes_no_controller_revision_for_a_delivery(run):
    stamp, daily, _ = headings(run("explain", f"--object controllerrevision/db-1 {AT_TICK}"))
    assert stamp == "stamp does not apply: it takes requests to /hook"
    assert daily.startswith("daily does not apply: it is a schedule with no object")


@pytest.mark.parametrize(
    ("options", "message"),
    [("", "say what to explain"), (f"{PUSH} --object cm/settings", "a request has no object")],
)
def test_explain_needs_one_thing_to_explain(run, options, message):
    status, _, stderr = run("explain", options, STAMP)
    assert status == 2
    assert message in stderr


@pytest.mark.parametrize(("name", "status"), [("web", 0), ("kube-system", 1)])
@pytest.mark.parametrize("trigger", [{"when": "!it", **LOG}, {"apply": NAMED_NAMESPACE}])
def test_a_request_can_name_only_a_namespace_object_that_is_allowed(run, trigger, name, status):
    context = {"it": {"get": {"resource": "namespaces", **NAMED_NAMESPACE["metadata"]}}}
    rules = webhook_rule(trigger, context=context, allowNamespaces=["web"])
    finished = run("run", "--request body", rules, json.dumps({"name": name}))
    assert (finished.status, "not in allowNamespaces" in finished.output) == (status, bool(status))


@pytest.mark.parametrize(
    ("trigger", "reason"),
    [
        (
            {"target": "it", "log": "a"},
            "triggers[0].target is null, since context.it finds no such object",
        ),
        ({"target": "it.x", "log": "a"}, "triggers[0].target is null: it.x"),
        ({"when": ["event", "it"], "log": "a"}, "triggers[0].when does not hold: it"),
        ({"forEach": "it", "log": "a"}, "triggers[0].forEach gives no items: it"),
    ],
)
@pytest.mark.parametrize("command", ["run", "explain"])
def test_a_rule_that_skips_every_trigger_says_why(run, command, trigger, reason):
    rules = webhook_rule(trigger, context=FOUND)
    _, stdout, stderr = run(command, "--request body", rules, '{"name": "missing"}')
    assert f"every trigger is skipped: {reason}" in stdout + stderr


def test_a_number_where_text_belongs_suggests_to_string(run):
    patch = {"metadata": {"annotations": {"build": "{{ request.body.build }}"}}}
    rules = webhook_rule({"target": "it", "patch": patch}, context=FOUND)
    _, stdout, _ = run("run", "--request body", rules, '{"name": "settings", "build": 7}')
    assert "not a number (put it in quotes, or in a placeholder use to_string)" in stdout


@pytest.mark.parametrize(
    ("keys", "text", "said"),
    [
        ({}, "{{ body.ref }}", "fix: write request.body.ref"),
        ({}, "{{ headers.host }}", "fix: write request.headers.host"),
        ({}, "{{ object.ref }}", "fix: read what was sent from `request.body`"),
        ({"context": {"object": FOUND["it"]}}, "{{ object.kind }}", "would hide a built-in one"),
    ],
)
def test_another_tools_name_for_the_request_is_one_error(run, keys, text, said):
    _, _, stderr = run("run", "--request body", webhook_rule({"log": text}, **keys))
    assert said in stderr
    assert stderr.count("fix: ") == 1
