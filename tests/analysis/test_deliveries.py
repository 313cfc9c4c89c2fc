"""What a rule with no object is refused at load."""

import json

import pytest

from eventrules.analysis import loading
from eventrules.analysis.deliveries import keys_named
from eventrules.language.problems import InvalidInput
from tests.support.deliveries import BY_TOKEN, schedule_rule, webhook_rule
from tests.support.reviews import LOG, MARK, manifest

NAMED = "{{ request.body.namespace }}"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "r.yaml").write_text(text)
        return loading.load([tmp_path / "r.yaml"])

    return load


def says(expression, **keys):
    return webhook_rule({"log": f"{{{{ {expression} }}}}"}, **keys)


def getting(**lookup):
    context = {"found": {"get": {"resource": "configmaps", "name": "a", **lookup}}}
    return webhook_rule({"target": "found", **MARK}, context=context)


def watching(**watch):
    return json.dumps({"name": "r", "watch": watch, "triggers": [LOG]})


HOOK = {"path": "/a", "auth": "none"}
OWN_HEADER = {**BY_TOKEN, "header": "X-Key"}
REFUSED = [
    (watching(webhook={"path": "/a"}), "`auth`"),
    (watching(webhook=HOOK, resource="pods"), "in place of `resource`"),
    (watching(webhook=HOOK, schedule="@daily"), "in place of `schedule`"),
    (watching(webhook=HOOK, namespaces="a"), "`namespaces` needs an object"),
    (watching(schedule="@daily", namespaces="a"), "add `watch.resource`"),
    (webhook_rule(LOG, auth={"token": "in-the-rule"}), "fromEnv"),
    (webhook_rule(LOG, auth={}), "exactly one of"),
    (webhook_rule(LOG, auth={**BY_TOKEN, "github": {"fromEnv": "A"}}), "exactly one of"),
    (webhook_rule(LOG, auth={"github": {"fromEnv": "A"}, "header": "a"}), "headers of its own"),
    (webhook_rule(LOG, auth={**BY_TOKEN, "header": "a b"}), "no header name"),
    (webhook_rule(LOG) + webhook_rule(LOG, name="b", auth="none"), "with another `auth`"),
    *[(webhook_rule(LOG, path=p), "no plain path") for p in ("a", "/a/../b", "/a?b", "/a\n", "//")],
    (webhook_rule(LOG, filter={"prefix": "a"}), "`prefix` needs an object"),
    (webhook_rule(LOG, oncePer="request.body"), "`oncePer` needs an object"),
    (webhook_rule(LOG, debounce="1s"), "`debounce` needs an object"),
    (webhook_rule(LOG, label=False), "needs the label"),
    (says("a", context={"a": {"list": {"resource": "nodes"}, "watch": True}}), "remove `watch`"),
    (says("object.metadata.name"), "`object`"),
    (schedule_rule("@daily", {"log": "{{ object.kind }}"}), "`object`"),
    (schedule_rule("@daily", {"log": "{{ request.body }}"}), "`request`"),
    (says("request.method"), "has no `method`"),
    (says("request"), "that a rule names"),
    (says("request.headers.*"), "that a rule names"),
    (says("lookup(request.headers, request.body.name)"), "that a rule names"),
    (says('request.headers."X-User"'), 'write "x-user"'),
    (says("request.headers.authorization"), "holds a credential"),
    (says("request.body[?$.request.headers.authorization]"), "holds a credential"),
    (says('request.headers."x-key"', auth=OWN_HEADER), "holds a credential"),
    (webhook_rule(MARK), "needs a `target`"),
    (webhook_rule({"delete": {}}), "needs a `target`"),
    (getting(), "no object to take a namespace from"),
    (getting(namespace=NAMED), "needs `allowNamespaces`"),
    (webhook_rule({"create": manifest(name="a")}), "no object to take a namespace from"),
    (webhook_rule({"apply": manifest(name="a", namespace=NAMED)}), "needs `allowNamespaces`"),
    (getting(resource="namespaces", name=NAMED), "needs `allowNamespaces`"),
    (webhook_rule({"apply": manifest("Namespace", name=NAMED)}), "needs `allowNamespaces`"),
    (webhook_rule({"create": manifest(name="a", namespace="a"), "owned": True}), "be the owner"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_it_is_refused_with_one_problem(load, text, message):
    with pytest.raises(InvalidInput) as caught:
        load(text)
    [problem] = caught.value.problems
    assert message in f"{problem.cause}; {problem.fix}"
    assert "in-the-rule" not in str(caught.value)


def test_headers_and_query_keys_are_found_wherever_a_rule_names_them(load):
    [rule] = load(
        webhook_rule(
            {"when": "request.query.a", "log": "{{ who }} {{ request.headers.c }}"},
            filter={"when": "request.body[?$.request.headers.a]"},
            context={"who": {"value": "{{ request.headers.b || request.query.b }}"}},
            checks={"that": "request.headers.d", "message": "{{ request.headers.e }}"},
            limit={"count": 1, "per": "1m", "by": "request.query.c"},
        )
    )
    assert (keys_named(rule, "headers"), keys_named(rule, "query")) == ({*"abcde"}, {*"abc"})


def test_a_rule_with_an_object_may_call_a_lookup_request(load):
    context = {"request": {"value": "mine"}}
    watch = {"resource": "pods"}
    text = {"name": "r", "watch": watch, "context": context, "triggers": [{"log": "{{ request }}"}]}
    assert [*load(json.dumps(text))[0].context] == ["request"]
