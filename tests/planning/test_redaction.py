import gzip
import json
from base64 import b64encode
from hashlib import sha256

import pytest

from eventrules.planning.label import without_records
from eventrules.planning.redaction import (
    REDACTED,
    REDACTED_OLD,
    masked_change,
    redact,
    redact_change,
)
from tests.support.cluster import config_map, pod
from tests.support.offline import run_offline
from tests.support.plans import plan, secret, stored
from tests.support.recipes import RULES

PASSWORD = "Zq7-hunter2-Kx9"
ENCODED = b64encode(PASSWORD.encode()).decode()
PLAIN = "base64_decode(login.data.password)"
LOGIN = stored(secret("login", "shop", password=PASSWORD))
WEB = stored(pod("web", "shop", annotations={"old": "value"}))
COPY = "{patch: {metadata: {annotations: {copy: '{{ PLAIN }}'}}}}"


def with_login(*triggers, web=WEB, others=()):
    text = f"triggers: [{', '.join(triggers)}]".replace("PLAIN", PLAIN)
    context = "context: {login: {get: {resource: secrets, name: login}}}\n"
    return plan(context + text, web, LOGIN, *others)


def assert_hidden(planned):
    assert planned.reports
    shown = repr(planned.reports).lower()
    for part in ("hunter2", "2retnuh", "zq7", ENCODED[:8].lower()):
        assert part not in shown


def test_only_what_differs_from_the_decoys_is_hidden():
    real = {"same": 1, "text": "a", "list": [1, "b"], "longer": [1, 2], "keys": {"c": 1}}
    decoys = {"same": 1, "text": "x", "list": [1, "y"], "longer": [1], "keys": {"z": 1}}
    hidden = dict.fromkeys(["text", "longer", "keys"], REDACTED)
    assert redact(real, decoys) == {"same": 1, "list": [1, REDACTED], **hidden}


def test_a_diff_says_whether_a_hidden_value_changes():
    before, after = redact_change({"a": "1", "b": "2"}, {"a": "1", "b": "3"}, {"a": "", "b": ""})
    assert (before, after) == ({"a": REDACTED, "b": REDACTED_OLD}, {"a": REDACTED, "b": REDACTED})
    old, new = secret("s", "shop", a="1", b="2"), secret("s", "shop", a="1", b="3")
    assert masked_change(old, new)[0]["data"] == before


@pytest.mark.parametrize(
    "expression",
    [
        "login",
        "to_json(login)",
        "login.data.password",
        PLAIN,
        f"to_upper({PLAIN})",
        f"reverse({PLAIN})",
        f"truncate({PLAIN}, `3`)",
        f"split({PLAIN}, '-')",
        f"regex_find('hunter[0-9]', {PLAIN})",
        f"object_from_lists([{PLAIN}], ['x'])",
        f"parse_json({PLAIN})",
        f"quantity({PLAIN})",
        f"regex_match(concat('(', {PLAIN}), 'x')",
        f"time_add({PLAIN}, '1h')",
    ],
)
@pytest.mark.parametrize(
    "trigger",
    [
        'log: "{{ EXPR }}"',
        'event: {message: "{{ EXPR }}"}',
        'log: "{{ item }}", forEach: "to_array(EXPR)"',
        'http: {url: "https://example.com/", body: {text: "{{ EXPR }}"}}',
        'patch: {metadata: {annotations: {a: "{{ EXPR }}"}}}',
        'patch: {metadata: {annotations: {"{{ EXPR }}": a}}}',
        'patch: {"{{ EXPR }}": {containers: [{$patch: delete, name: a}]}}',
        'patch: {spec: {$retainKeys: [containers], "{{ EXPR }}": a}}',
        'jsonPatch: {op: add, path: "/metadata/annotations/{{ EXPR }}", value: "{{ EXPR }}"}',
        'create: {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ EXPR }}"}}',
        'apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: "{{ EXPR }}"}}',
    ],
)
def test_no_trigger_shows_the_data_however_it_is_changed(trigger, expression):
    assert_hidden(with_login(f"{{{trigger.replace('EXPR', expression)}}}"))


@pytest.mark.parametrize(
    "later",
    [
        "{log: only the label follows}",
        "{patch: {metadata: {labels: {a: b}}}}",
        "{patch: {metadata: {annotations: {copy: null}}}}",
        "{patch: {metadata: {annotations: {copy: plain}}}}",
        "{jsonPatch: {op: move, from: /metadata/annotations/copy, path: /metadata/annotations/b}}",
        "{apply: {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {a: b}}}}",
    ],
)
@pytest.mark.parametrize("first", [COPY, COPY.replace("{copy", "{'{{ PLAIN }}': a, copy")])
def test_what_one_trigger_copied_stays_hidden_in_the_next(first, later):
    planned = with_login(first, later)
    assert {report.outcome for report in planned.reports} == {"dry-run"}
    assert_hidden(planned)


def test_the_rest_of_a_diff_is_still_shown():
    planned = with_login(COPY, "{patch: {metadata: {annotations: {old: new}}}}")
    first, second = planned.reports
    assert first.after["metadata"]["annotations"] == {"old": "value", "copy": REDACTED}
    assert second.before["metadata"]["annotations"] == {"old": "value", "copy": REDACTED}
    shown = without_records(second.after)["metadata"]["annotations"]
    assert shown == {"old": "new", "copy": REDACTED}
    assert all(step.is_sensitive for _, step in planned.steps)


def test_a_copy_that_is_there_already_stays_hidden_in_the_next_trigger():
    web = stored(pod("web", "shop", annotations={"copy": PASSWORD}))
    assert_hidden(with_login(COPY, "{patch: {metadata: {labels: {a: b}}}}", web=web))


def test_a_write_that_holds_no_secret_data_keeps_the_servers_message():
    planned = with_login("{patch: {metadata: {labels: {a: '{{ login.metadata.name }}'}}}}")
    assert not planned.steps[0][1].is_sensitive


def test_a_copy_that_exists_already_is_not_shown():
    manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ PLAIN }}'}}"
    for writer in ("create", "apply"):
        copy = config_map("a", "shop", {"a": PASSWORD})
        assert_hidden(with_login(f"{{{writer}: {manifest}}}", others=[copy]))


@pytest.mark.parametrize(
    "trigger",
    [
        "patch: {metadata: {labels: {a: b}}}",
        "patch: {stringData: {password: Zq7-new}}",
        "patch: {data: null}",
        "jsonPatch: {op: copy, from: /data/password, path: /metadata/annotations/a}",
        "jsonPatch: {op: move, from: /data, path: /metadata/labels}",
        'log: "{{ object }}"',
    ],
)
def test_a_watched_secret_is_hidden_with_the_copies_that_tools_keep_on_it(trigger):
    copies = ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"]
    login = secret("login", "shop", dict.fromkeys(copies, ENCODED), password=PASSWORD)
    assert_hidden(plan(f"triggers: [{{{trigger}}}, {{log: next}}]", stored(login)))


def test_a_diff_of_a_secret_marks_the_value_that_changes():
    login = stored(secret("login", "shop", user="app", password=PASSWORD))
    [report] = plan("triggers: {patch: {stringData: {password: new}}}", login).reports
    assert report.before["data"] == {"user": REDACTED, "password": REDACTED_OLD}
    assert report.after["data"] == {"user": REDACTED, "password": REDACTED}


def test_a_check_and_an_old_version_show_no_data():
    rule = """
    checks: {that: "`false`", message: "{{ base64_decode(oldObject.data.password) }} was weak"}
    triggers: {log: never}
    """
    planned = plan(rule, secret("login", "shop", password="new"), event="UPDATE", old=LOGIN)
    assert planned.reports[0].message == f"{REDACTED} was weak"


KOPF = "kopf.zalando.org/last-handled-configuration"
COPIES = {
    "plain": PASSWORD,
    "base64": ENCODED,
    "json": json.dumps({"data": {"password": ENCODED}}),
    "escaped": json.dumps(json.dumps({"stringData": {"password": PASSWORD}})),
    "yaml": "password: hunter2",
    "env": "PASSWORD=hunter2",
    "url": "postgres://app:hunter2@db/shop",
    "gzip": b64encode(gzip.compress(PASSWORD.encode(), mtime=0)).decode(),
    "uuid": "550e8400-e29b-41d4-a716-446655440000",
    "hex": PASSWORD.encode().hex(),
    "checksum": sha256(PASSWORD.encode()).hexdigest(),
}
LABELLING = "patch: {metadata: {labels: {a: b}}}"
SAME_SECRET = "apiVersion: v1, kind: Secret, metadata: {name: login, labels: {a: b}}"


def annotated(value, **data):
    return stored(secret("login", "shop", {KOPF: value}, **data))


def labelled(value, **data):
    login = stored(secret("login", "shop", **data))
    return {**login, "metadata": {**login["metadata"], "labels": {"note": value}}}


def logged(login, path=f'annotations."{KOPF}"'):
    [report] = plan(
        f"triggers: {{log: '{{{{ object.metadata.{path} }}}}'}}\nlabel: false", login
    ).reports
    return report.message


@pytest.mark.parametrize("password", [PASSWORD, "rotated"], ids=["present", "old"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=list(COPIES))
def test_a_copy_in_any_annotation_is_hidden_in_any_form(copy, password):
    login = annotated(copy, password=password)
    [report] = plan(f"triggers: {{{LABELLING}}}", login).reports
    assert report.before["metadata"]["annotations"] == {KOPF: REDACTED}
    assert report.after["metadata"]["annotations"] == {KOPF: REDACTED}
    assert logged(login) == REDACTED


@pytest.mark.parametrize(
    ("copy", "password"),
    [
        ("hunter2", "postgres://app:hunter2@db/shop"),
        ("hunter2", "hunter2\n"),
        ("it is hunter2", "hunter2"),
        ("1234", "1234"),
        ("d293", "wow"),
    ],
)
def test_a_copy_that_reads_like_words_is_hidden_while_the_secret_holds_it(copy, password):
    assert logged(annotated(copy, password=password)) == REDACTED


@pytest.mark.parametrize(
    "trigger",
    [
        'log: "{{ login }}"',
        'log: "{{ item.metadata.annotations }}", forEach: "[login]"',
        'event: {message: "{{ reverse(values(login.metadata.annotations)[0]) }}"}',
        'http: {url: "https://example.com/", body: "{{ login.metadata }}"}',
        'patch: {metadata: {annotations: "{{ login.metadata.annotations }}"}}',
        f"target: login, {LABELLING}",
        "target: login, patch: {metadata: {annotations: null}}",
        f"target: login, patch: {{metadata: {{annotations: {{{KOPF}: new}}}}}}",
        "target: login, jsonPatch: {op: move, from: /metadata/annotations, path: /stringData}",
        f"create: {{{SAME_SECRET}}}",
        f"apply: {{{SAME_SECRET}}}",
        "create: {apiVersion: v1, kind: Secret,"
        ' metadata: {name: new, annotations: "{{ login.metadata.annotations }}"}}',
    ],
)
def test_no_trigger_shows_old_data_in_an_annotation_of_a_secret_that_is_not_watched(trigger):
    context = "context: {login: {get: {resource: secrets, name: login}}}\n"
    login = annotated(COPIES["escaped"], password="rotated")
    planned = plan(f"{context}triggers: [{{{trigger}}}]", WEB, login)
    assert "failed" not in {report.outcome for report in planned.reports}
    assert_hidden(planned)


@pytest.mark.parametrize(
    "text",
    [
        "test-0a1b2c3d",
        ", ".join(f"team-{number}" for number in range(100)),
        "*",
        "",
        "2030-01-01",
        "2030-01-01T12:00:00Z",
        "2030-01-01 12:00:00.5+01:00",
        "1h30m",
        "ops@example.com",
        "ClusterIssuer",
        "ArgoCD",
        "PostgreSQL",
        "Zoë's key for the app (see OPS-12).",
    ],
)
def test_an_annotation_of_names_dates_or_words_is_shown(text):
    assert logged(annotated(text, user="app", password=PASSWORD, empty="")) == text


def test_an_annotation_that_is_a_plain_name_may_be_part_of_the_data():
    assert logged(annotated("postgres", url="postgres://db/shop")) == "postgres"


def test_a_diff_shows_the_annotation_that_the_rule_writes_but_not_the_one_it_replaces():
    written = {KOPF: '{"by": "rule"}', "docs": "https://example.com/?a=b"}
    patch = json.dumps({"patch": {"metadata": {"annotations": written}}})
    [report] = plan(f"triggers: {patch}", annotated(COPIES["json"], password=PASSWORD)).reports
    assert report.before["metadata"]["annotations"] == {KOPF: REDACTED_OLD}
    assert report.after["metadata"]["annotations"] == written


@pytest.mark.parametrize(("old", "new"), [("hunter2", "rotated"), ("earlier", "hunter2")])
def test_a_diff_hides_a_copy_of_the_data_from_either_side(old, new):
    rule = f"triggers: {{patch: {{stringData: {{password: {new}}}}}}}"
    assert_hidden(plan(rule, annotated("hunter2", password=old)))


def test_a_label_is_hidden_if_it_holds_the_data_and_is_more_than_a_name():
    login = labelled(PASSWORD, password=PASSWORD)
    assert logged(login, "labels.note") == REDACTED
    assert_hidden(plan(f"triggers: {{{LABELLING}}}", login))
    assert logged(labelled("postgres", user="postgres"), "labels.note") == "postgres"
    assert logged(labelled("Xy7-z", password=PASSWORD), "labels.note") == "Xy7-z"


def test_explain_hides_a_label_that_holds_the_data(tmp_path):
    rule = "name: r\nwatch: {resource: secrets}\nfilter: {labels: note=a}\ntriggers: {log: a}"
    files = {"r.yaml": rule, "saved.json": [labelled(PASSWORD, password=PASSWORD)]}
    command = "explain r.yaml --from saved.json --object secrets/login -n shop"
    explained = run_offline(tmp_path, command, files)
    assert REDACTED in explained.stdout and PASSWORD not in explained.output


def test_a_failing_rule_test_shows_no_annotation_that_may_hold_data(tmp_path):
    rule = f"name: note\nwatch: {{resource: secrets}}\ntriggers: {{{LABELLING}}}"
    case = {
        "name": "wrong",
        "object": annotated(COPIES["escaped"], password="rotated"),
        "expect": [{"patch": {"metadata": {"annotations": {KOPF: "other"}}}}],
    }
    files = {"note.yaml": rule, "note.test.yaml": json.dumps({"cases": [case]})}
    finished = run_offline(tmp_path, "test note.yaml", files)
    assert finished.status == 1
    assert KOPF in finished.output
    assert PASSWORD not in finished.output


def test_a_preview_of_secret_copy_names_the_receiver(tmp_path):
    annotations = {"eventrules.io/copy-to": "ci, team-a", KOPF: COPIES["json"]}
    source = secret("api", "shared-secrets", annotations, password=PASSWORD)
    metadata = {"name": "team-a", "labels": {"eventrules.io/accept-secrets": "true"}}
    files = {
        "saved.json": [source, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}]
    }
    preview = run_offline(tmp_path, f"run {RULES}/secret-copy.yaml --from saved.json", files)
    assert "secret-copy: create Secret team-a/api" in preview.stdout
