"""`http`, `event` and `log`."""

import pytest

from tests.support.cluster import config_map, pod
from tests.support.endpoint import Endpoint

WATCH = "watch: {resource: configmaps, namespaces: $NS}"


def calling(name, http, attempts=2):
    retry = f"retry: {{attempts: {attempts}, delay: 10ms}}"
    return f"---\nname: {name}\n{WATCH}\n{retry}\ntriggers: {{http: {{{http}}}}}\n"


@pytest.fixture
def settings(cluster, namespace):
    return cluster.create(config_map("settings", namespace, {"a": "1"}))


def test_http_sends_what_the_rule_says(settings, namespace, engines, endpoint):
    full = f"""
        url: "{endpoint.url}/full/{{{{ object.metadata.name }}}}?a=1", method: PUT,
        headers: {{Authorization: {{fromEnv: TOKEN}}, X-Size: "{{{{ length(object.data) }}}}",
          X-Team: "{{{{? object.metadata.labels.team }}}}"}},
        body: {{data: "{{{{ object.data }}}}"}}"""
    rules = (
        calling("plain", "url: {fromEnv: HOOK}")
        + calling("full", full)
        + calling("get", f"url: '{endpoint.url}/get', method: GET")
    )
    env = {"HOOK": f"{endpoint.url}/plain/hunter2\n", "TOKEN": "Bearer hunter2"}
    run = engines.once(rules, "-v", env=env)
    full, get, plain = sorted(endpoint.requests, key=lambda call: call.path)
    assert (plain.method, plain.path) == ("POST", "/plain/hunter2")
    assert plain.headers["Content-Type"] == "application/json"
    target = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "settings"}
    assert plain.json == {"rule": "plain", "event": "ADD", "target": target}
    assert (full.method, full.path) == ("PUT", "/full/settings?a=1")
    assert full.json == {"data": {"a": "1"}}
    sent = [full.headers[name] for name in ("Authorization", "X-Size", "X-Team")]
    assert sent == ["Bearer hunter2", "1", None]
    assert (get.method, get.body, get.headers["Content-Type"]) == ("GET", b"", None)
    assert len({call.headers["Idempotency-Key"] for call in endpoint.requests}) == 3
    assert run.status == 0
    assert "hunter2" not in run.stdout + run.stderr
    assert "/full" not in run.stdout + run.stderr


def test_http_retries_only_what_may_pass_and_keeps_its_key(settings, engines, endpoint):
    endpoint.reply_with(403, 408, 429, 500, 503, 404)
    rules = calling("hook", f"url: '{endpoint.url}/hunter2'", attempts=9)
    run = engines.once(rules + calling("unset", "url: {fromEnv: NOT_SET}", attempts=1000))
    assert {line["rule"]: line["message"] for line in run.actions("failed")} == {
        "hook": "the endpoint answered 404",
        "unset": "the environment variable NOT_SET is not set",
    }
    assert (run.status, len(endpoint.requests)) == (1, 6)
    endpoint.reply_with(204)
    assert engines.once(rules).status == 0
    assert len(endpoint.requests) == 7
    assert len({(call.headers["Idempotency-Key"], call.body) for call in endpoint.requests}) == 1


def test_http_follows_no_redirect_and_waits_for_no_endless_reply(settings, engines, endpoint):
    with Endpoint() as moved, Endpoint() as flooding, Endpoint() as silent:
        moved.redirect(endpoint.url)
        flooding.flood()
        silent.hang()
        run = engines.once(
            calling("moved", f"url: '{moved.url}'")
            + calling("flooding", f"url: '{flooding.url}', timeout: 1h")
            + calling("silent", f"url: '{silent.url}', timeout: 200ms")
        )
    assert {line["rule"]: line["message"] for line in run.actions("failed")} == {
        "moved": "the endpoint answered 307, and redirects are not followed",
        "silent": "the endpoint did not answer within 0.2 s",
    }
    assert [line["rule"] for line in run.actions("done")] == ["flooding"]
    assert (len(moved.requests), endpoint.requests) == (1, [])


def test_an_endpoint_that_hangs_delays_no_other_rule(cluster, namespace, engines, endpoint):
    endpoint.hang()
    for number in range(8):
        cluster.create(config_map(f"c{number}", namespace))
    rules = calling("slow", f"url: '{endpoint.url}', timeout: 1h")
    rules += f"---\nname: quick\n{WATCH}\ntriggers: {{patch: {{data: {{a: b}}}}}}"
    run = engines.start(rules, "--concurrency", "4")
    run.wait_for(lambda: len(endpoint.requests) >= 2)
    cluster.create(config_map("late", namespace))
    run.wait_for_actions(9, rule="quick")
    assert run.actions(rule="slow") == []
    endpoint.release()
    run.wait_for_actions(9, rule="slow")
    assert len(endpoint.requests) == 9


def test_events_and_log_lines(cluster, namespace, settings, engines):
    web = cluster.create(pod("web", namespace, nodeName="n"))
    rules = """
        name: tell
        watch: {resource: configmaps, namespaces: $NS}
        label: false
        context: {pods: {list: {resource: pods}}}
        triggers:
          - event: {message: "{{ length(pods) }} pod"}
          - event: {type: Warning, reason: Reconfigured, message: "see {{ object.metadata.name }}"}
            forEach: pods
            target: item
          - log: "{{ event }} of {{ object.metadata.name }}"
    """
    run = engines.once(rules, output="text")
    assert 'detail="ADD of settings"' in run.stderr
    assert engines.once(rules).names("unchanged") == ["settings", "web"]
    assert {
        (each["involvedObject"]["uid"], each["type"], each["reason"], each["message"])
        for each in cluster.list("v1", "Event", namespace)
    } == {
        (settings["metadata"]["uid"], "Normal", "RuleFired", "1 pod"),
        (web["metadata"]["uid"], "Warning", "Reconfigured", "see settings"),
    }
    assert "see settings" in cluster.kubectl("describe", "pod", "web", "-n", namespace)
