"""`fromEnv` in the body of an `http` trigger."""

from urllib.parse import parse_qs

import pytest

from tests.support.cluster import config_map

VALUE = 'hunter2"&a=é'
FORM = "headers: {Content-Type: application/x-www-form-urlencoded}"


@pytest.fixture
def calling(cluster, namespace, endpoint):
    cluster.create(config_map("settings", namespace, {"fromEnv": "KEY"}))
    return lambda name, rest: (
        f"---\nname: {name}\nwatch: {{resource: configmaps, namespaces: $NS}}\n"
        f"triggers: {{http: {{url: '{endpoint.url}/{name}', {rest}}}}}\n"
    )


def test_the_value_is_sent_and_shown_nowhere(calling, cluster, namespace, engines, endpoint):
    rules = (
        calling("json", "body: {keys: [{fromEnv: KEY}], data: '{{ object.data }}'}")
        + calling("form", FORM + ", body: {key: {fromEnv: KEY}}")
        + calling("text", "headers: {Content-Type: text/plain}, body: {fromEnv: KEY}")
    )
    env = {"KEY": VALUE + "\n"}
    runs = [engines.once(rules, "-v", "--dry-run", env=env)]
    endpoint.reply_with(400)
    runs.append(engines.once(rules, "-v", env=env))

    form, json, text = sorted(endpoint.requests, key=lambda call: call.path)
    assert json.json == {"keys": [VALUE], "data": {"fromEnv": "KEY"}}
    assert parse_qs(form.body.decode()) == {"key": [VALUE]}
    assert text.body.decode() == VALUE
    assert runs[1].actions("failed")
    assert "hunter2" not in "".join(run.stdout + run.stderr for run in runs)
    assert "hunter2" not in str(cluster.list("v1", "Event", namespace))


def test_nothing_is_sent_without_a_usable_value(calling, engines, endpoint):
    rules = "".join(
        calling(name.lower(), f"body: {{key: {{fromEnv: {name}}}}}") for name in ("UNSET", "BINARY")
    )
    run = engines.once(rules, env={"BINARY": "hunter2\udcff"})
    assert {line["rule"]: line["message"] for line in run.actions("failed")} == {
        "unset": "the environment variable UNSET is not set",
        "binary": "the environment variable BINARY is not UTF-8 text",
    }
    assert endpoint.requests == []
