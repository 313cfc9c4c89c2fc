"""Replies in `test`, previews and parameters."""

import json

import pytest

from tests.support.offline import run_offline

RULE = """
params: {project: OPS}
---
name: ticket
watch: {resource: configmaps}
triggers:
  - http: {url: "https://tickets.example.com"}
    as: issue
  - when: params.project && issue.status == `201`
    patch: {data: {ticket: "{{ join('-', [params.project, issue.body.key || 'none']) }}"}}
"""
OBJECT = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
CALL = {"http": {}}


def run_case(folder, rule=RULE, defaults=None, **case):
    cases = {"defaults": defaults or {"object": OBJECT}, "cases": [{"name": "c", **case}]}
    return run_offline(folder, "test r.yaml", {"r.yaml": rule, "r.test.yaml": json.dumps(cases)})


@pytest.mark.parametrize(
    ("reply", "ticket"),
    [
        ({"status": 201, "body": {"key": "7"}}, "OPS-7"),
        ({"status": 201, "body": None}, "OPS-none"),
        ({"status": 201}, "OPS-none"),
        ({"body": {"key": "7"}}, None),
    ],
)
def test_a_case_gives_the_reply(tmp_path, reply, ticket):
    expected = [CALL, {"patch": {"data": {"ticket": ticket}}}] if ticket else [CALL]
    finished = run_case(tmp_path, replies={"issue": reply}, expect=expected)
    assert finished.output == "1 passed, 0 failed\n"


def test_a_webhooks_rule_reads_a_reply(tmp_path):
    rule = """
    name: relay
    watch: {webhook: {path: /a, auth: none}}
    triggers:
      - {http: {url: "https://tickets.example.com"}, as: issue}
      - log: "{{ request.body.word }} {{ issue.body }}"
    """
    defaults = {"request": {"body": {"word": "got"}}, "replies": {"issue": {"body": "7"}}}
    finished = run_case(tmp_path, rule, defaults, expect=[CALL, {"log": "got 7"}])
    assert finished.output == "1 passed, 0 failed\n"


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({}, "a trigger reads the reply `issue`, which the case does not give"),
        ({"oldObject": {}}, "add `replies: {issue: {body: ...}}`"),
        ({"replies": {"isue": {}}}, "no `http` trigger has this name in `as`"),
        ({"replies": {"issue": {"status": 500}}}, "use 200 to 299"),
        ({"replies": {"issue": {"key": "7"}}}, "`key`"),
        ({"replies": {"issue": "7"}}, "{body: {id: 7}}"),
    ],
)
def test_a_case_without_a_proper_reply_is_an_error(tmp_path, given, error):
    finished = run_case(tmp_path, expect=[CALL], **given)
    assert finished.status == 2 and finished.stderr.startswith("r.test.yaml:1: error: ")
    assert error in finished.stderr


@pytest.mark.parametrize("command", ["run r.yaml --dry-run", "explain r.yaml --object configmap/a"])
def test_a_preview_says_which_trigger_depends_on_the_reply(tmp_path, command):
    finished = run_offline(
        tmp_path, f"{command} --from o.json", {"r.yaml": RULE, "o.json": [OBJECT]}
    )
    assert finished.status == 0, finished.output
    _, after = finished.stdout.split("ticket: patch ConfigMap default/a\n")
    assert after.lstrip().startswith("it depends on the reply `issue`, and a preview makes no call")


def test_a_rendered_rule_keeps_its_reply(tmp_path):
    rendered = run_offline(tmp_path, "render r.yaml", {"r.yaml": RULE}).stdout
    assert "params" not in rendered
    reply = {"issue": {"status": 201, "body": {"key": "7"}}}
    expected = [CALL, {"patch": {"data": {"ticket": "OPS-7"}}}]
    assert run_case(tmp_path, rendered, replies=reply, expect=expected).status == 0
