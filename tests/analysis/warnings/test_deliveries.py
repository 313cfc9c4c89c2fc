"""What `check` says of webhooks, and of schedules with no object."""

import json

import pytest

from tests.support.deliveries import schedule_rule, webhook_rule
from tests.support.offline import run_offline
from tests.support.reviews import LOG, manifest

NAMED = "{{ request.body.name }}"
DELETE = {"target": "it", "delete": {}}
EACH = {"forEach": "pods", "target": "item", "delete": {}}
CLOSED = {"when": "request.body.action == 'closed'"}
WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True}],
    },
}


def getting(name=NAMED, **values):
    entries = {key: {"value": text} for key, text in values.items()}
    return entries | {"it": {"get": {"resource": "deploy", "namespace": "web", "name": name}}}


def listing(**keys):
    return {"pods": {"list": {"resource": "pods", **keys}}}


def when(condition, **keys):
    return webhook_rule(LOG, filter={"when": condition}, **keys)


def check(folder, rules):
    return run_offline(folder, "check r.yaml --crd c.json", {"r.yaml": rules, "c.json": [WIDGETS]})


ANY = "a request can name any of the deployments.apps"
WARNED = [
    ("not evenly spaced", schedule_rule("*/45 * * * *", LOG)),
    ("IANA reverses", schedule_rule({"cron": "@daily", "timeZone": "Etc/GMT+2"}, LOG)),
    ("`event` is never 'ADD'", when("event == 'ADD'")),
    ("is never used", webhook_rule(LOG, context=listing())),
    ("has no field replica", when("it.spec.replica", context=getting())),
    ("request.query.force is text", when("request.query.force == `true`")),
    ('request.headers."x-n" is text', when('`1` < request.headers."x-n"')),
    ("not a looked-up object", webhook_rule({"target": "request.body", "delete": {}})),
    ("only pods can be evicted", webhook_rule({"target": "it", "evict": {}}, context=getting("a"))),
    (
        "spec.selector",
        webhook_rule(
            {"target": "it", "patch": {"spec": {"selector": {"matchLabels": {"a": "b"}}}}},
            context=getting(),
        ),
    ),
    (
        "no object to take a namespace from",
        webhook_rule({"create": manifest("Widget", "example.com/v1", name="w")}),
    ),
    (
        "if this is left out",
        webhook_rule(EACH, context=listing(labels={"a": "b", "c": "{{? request.body.c }}"})),
    ),
    (ANY, webhook_rule(DELETE, context=getting())),
    (ANY, webhook_rule(DELETE | {"when": "it"}, context=getting())),
    (ANY, webhook_rule(DELETE, context=getting(), filter=CLOSED)),
    (ANY, webhook_rule(DELETE, context=getting("{{ n }}", n=NAMED))),
]
REASONABLE = [
    webhook_rule({"create": manifest(name="c", namespace="web")}, auth="none"),
    when("request.query.force == 'true' && request.body.n == `1` && request.query.a != `null`"),
    schedule_rule("@daily", LOG, filter={"when": "event == 'SCHEDULE' && tick"}),
    webhook_rule(DELETE, context=getting(f"preview-{NAMED}")),
    webhook_rule(DELETE, context=getting("{{ concat('preview-', request.body.name) }}")),
    webhook_rule(DELETE, context=getting(), filter={"when": "it.metadata.labels.preview"}),
    webhook_rule(DELETE, context=getting(), checks=[{"that": "it.spec.paused", "message": "m"}]),
    webhook_rule(DELETE, context=getting(), filter={"when": "starts_with(request.body.name, 'p')"}),
    webhook_rule(DELETE | {"when": "`true`"}, context=getting()),
    webhook_rule(EACH, context=listing(namespace=NAMED), allowNamespaces=["a", "b"]),
    schedule_rule("@daily", EACH, context=listing(labels="done")),
]
UNBOUNDED = [
    webhook_rule(EACH, context=listing()),
    webhook_rule(EACH, context=listing(), filter=CLOSED),
    webhook_rule(EACH | CLOSED, context=listing()),
    webhook_rule(EACH, context=listing(namespace=NAMED), allowNamespaces=["*"]),
    schedule_rule("@daily", EACH, context=listing(), filter={"when": "tick"}),
]


@pytest.mark.parametrize(("text", "rules"), WARNED, ids=[text for text, _ in WARNED])
def test_a_rule_that_cannot_work_gets_one_warning(tmp_path, text, rules):
    status, stdout, _ = check(tmp_path, rules)
    assert (status, stdout.splitlines()[-1]) == (0, "1 valid rule, 0 errors, 1 warning")
    assert text in stdout.splitlines()[0]
    assert "controllerrevision" not in stdout.lower()


@pytest.mark.parametrize("rules", REASONABLE, ids=range(len(REASONABLE)))
def test_a_reasonable_rule_gets_none(tmp_path, rules):
    assert check(tmp_path, rules).output == "1 valid rule, 0 errors, 0 warnings\n"


@pytest.mark.parametrize("rules", UNBOUNDED, ids=range(len(UNBOUNDED)))
def test_no_condition_on_the_request_narrows_a_list_of_the_whole_cluster(tmp_path, rules):
    status, stdout, _ = check(tmp_path, rules)
    assert status == 2
    assert "`pods` has no selector, so this can remove all pods in the cluster" in stdout


def test_two_uses_fight_only_on_one_path(tmp_path):
    made = {"create": manifest(name="c", namespace="web")}
    used = "params: {path: /a}\n---\n" + webhook_rule(made, path="{{ params.path }}")
    (tmp_path / "used.yaml").write_text(used)

    def two_uses(path):
        second = {"use": "./used.yaml", "suffix": "b", "params": {"path": path}}
        return check(tmp_path, f"{{use: ./used.yaml}}\n---\n{json.dumps(second)}")

    assert "take the same requests, and both create the same ConfigMap" in two_uses("/a").stdout
    assert two_uses("/b").status == 0
