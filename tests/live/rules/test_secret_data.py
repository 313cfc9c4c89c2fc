"""Secret data reaches the places that a rule sends it to, and no output."""

import gzip
import json
from base64 import b64encode

import pytest

from tests.support.cluster import config_map
from tests.support.engine import Process
from tests.support.plans import secret

PASSWORD = "zq7 hunter2 kx9!"
PARTS = ("zq7", "hunter2", "2retnuh", "kx9", b64encode(PASSWORD.encode()).decode()[:8].lower())
MAP = "apiVersion: v1, kind: ConfigMap"
# The server quotes the value when it refuses these.
REFUSED = [
    'patch: {metadata: {labels: {a: "{{ PLAIN }}"}}}',
    'patch: {metadata: {"{{ PLAIN }}": a}}',
    'patch: {metadata: {annotations: {"{{ reverse(PLAIN) }}": a}}}',
    "jsonPatch: {op: add, path: /misspelt, value: '{{ LOGIN.data }}'}",
    f'create: {{{MAP}, metadata: {{name: "{{{{ to_upper(PLAIN) }}}}"}}}}',
    f'apply: {{{MAP}, metadata: {{name: a}}, immutable: "{{{{ PLAIN }}}}"}}',
    f'create: {{{MAP}, metadata: {{name: a, namespace: "{{{{ truncate(PLAIN, `3`) }}}}"}}}}',
]
FAILING = [
    *(f"allowNamespaces: '*'\ntriggers: {{{each}}}" for each in REFUSED),
    "filter: {when: 'abs(PLAIN)'}\ntriggers: {log: a}",
    "filter: {when: 'parse_json(PLAIN)'}\ntriggers: {log: a}",
    "filter: {olderThan: {age: 1s, since: 'PLAIN'}}\ntriggers: {log: a}",
    "triggers: {jsonPatch: {op: test, path: /kind, value: '{{ PLAIN }}'}}",
    "triggers: {log: '{{ selected }}'}",
    # The second write holds no Secret data, but the server's refusal quotes the whole object.
    "triggers: [patch: {metadata: {annotations: {copy: '{{ PLAIN }}'}}},"
    " jsonPatch: {op: add, path: /misspelt, value: a}]",
]
TELLING = """
triggers:
  - log: "{{ LOGIN }}"
  - log: "cut: {{ item }}"
    forEach: split(PLAIN, ' ')
  - event: {reason: "{{ truncate(PLAIN, `3`) }}", message: "{{ to_json(LOGIN.data) }}"}
  - http: {url: "URL/{{ PLAIN }}", headers: {X-Key: "{{ PLAIN }}"}, body: "{{ PLAIN }}"}
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: copy, namespace: AWAY}
      data: {a: "{{ PLAIN }}"}
  - create:
      apiVersion: v1
      kind: Secret
      metadata: {name: copy, namespace: AWAY}
      stringData: {a: "{{ PLAIN }}"}
"""
CHECKING = "checks: {that: '`false`', message: 'weak: {{ PLAIN }}'}\ntriggers: {log: a}"


@pytest.mark.parametrize(("resource", "name"), [("secrets", "object"), ("configmaps", "login")])
def test_secret_data_is_in_no_output(cluster, namespace, engines, endpoint, resource, name):
    login = secret("login", namespace, password=PASSWORD)
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(login))  # Keeps a copy in an annotation.
    cluster.create(config_map("login", namespace, annotations={"a": "b"}))
    away = cluster.new_namespace()
    head = f"""
watch: {{resource: {resource}, namespaces: $NS}}
retry: {{attempts: 1}}
context:
  login: {{get: {{resource: secrets, name: login}}}}
  selected: {{list: {{resource: pods, labels: {{a: "{{{{ PLAIN }}}}"}}}}}}
"""
    bodies = [TELLING, CHECKING, *FAILING]
    rules = "".join(f"---\nname: r{n}{head}{body}\n" for n, body in enumerate(bodies))
    rules = rules.replace("PLAIN", "base64_decode(LOGIN.data.password)").replace("LOGIN", name)
    rules = rules.replace("URL", endpoint.url).replace("AWAY", away)

    previews = [engines.once(rules, "--dry-run", "-v", output=form) for form in ("text", "json")]
    run = engines.once(rules, "-v")
    failed = {line["rule"] for line in run.actions("failed")}
    assert failed == {f"r{n}" for n in range(2, len(bodies))}
    assert run.actions("refused")[0]["message"] == "weak: [redacted]"
    assert previews[1].actions(rule="r0", trigger="apply")[0]["result"]["data"] == {
        "a": "[redacted]"
    }
    [call] = endpoint.requests
    assert call.json == call.headers["X-Key"] == PASSWORD
    assert cluster.get(config_map("copy", away))["data"] == {"a": PASSWORD}
    assert cluster.get(secret("copy", away))["data"] == {"a": login["data"]["password"]}

    events = [json.dumps(each) for each in cluster.list("v1", "Event", namespace)]
    assert len(events) == len(bodies)
    outputs = [each.stdout + each.stderr for each in (*previews, run)]
    for line in "\n".join([*outputs, *events]).lower().splitlines():
        assert not any(part in line for part in PARTS), line


ANNOTATED = """
name: tell
watch: {resource: RESOURCE, namespaces: $NS}
context: {login: {get: {resource: secrets, name: login}}}
filter: {when: LOGIN.metadata.annotations}
triggers:
  - target: LOGIN
    patch: {metadata: {annotations: {docs: "https://example.com/?a=b", gzip: null}}}
  - log: "for {{ LOGIN.metadata.annotations.owner }}: {{ to_json(LOGIN.metadata) }}"
  - event: {message: "{{ LOGIN.metadata.annotations }}"}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: login, labels: {a: b}}}
---
name: refuse
watch: {resource: RESOURCE, namespaces: $NS}
context: {login: {get: {resource: secrets, name: login}}}
checks: {that: "!(LOGIN.metadata.annotations)", message: "{{ LOGIN.metadata.annotations }}"}
triggers: {log: a}
---
name: fail
watch: {resource: RESOURCE, namespaces: $NS}
context: {login: {get: {resource: secrets, name: login}}}
triggers:
  create:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: a, labels: {a: "{{ LOGIN.metadata.annotations.plain }}"}}
"""


@pytest.mark.parametrize(("resource", "name"), [("secrets", "object"), ("configmaps", "login")])
def test_old_data_in_a_secrets_annotations_is_in_no_output(
    cluster, namespace, engines, resource, name
):
    handled = json.dumps({"data": secret("login", namespace, password=PASSWORD)["data"]})
    packed = b64encode(gzip.compress(handled.encode())).decode()
    annotations = {
        "kopf.zalando.org/last-handled-configuration": handled,
        "gzip": packed,
        "plain": PASSWORD,
        "owner": "team-a",
    }
    cluster.create(secret("login", namespace, annotations, password="rotated"))
    cluster.create(config_map("login", namespace))
    rules = engines.write(ANNOTATED.replace("RESOURCE", resource).replace("LOGIN", name))

    about = ["--object", f"{resource}/login", "-n", namespace, "--kubeconfig", cluster.kubeconfig]
    explanation = Process("explain", rules, *about).wait()
    text, lines = (engines.once(rules, "--dry-run", output=form) for form in ("text", "json"))
    run = engines.once(rules, "-v")

    events = [json.dumps(each) for each in cluster.list("v1", "Event", namespace)]
    outputs = [each.stdout + each.stderr for each in (explanation, text, lines, run)]
    for line in "\n".join([*outputs, *events]).lower().splitlines():
        assert not any(part in line for part in (*PARTS, packed[20:40].lower())), line
    assert len(events) == 3
    assert all("for team-a: " in output for output in outputs)
    assert all("https://example.com/?a=b" in output for output in outputs[:3])
    assert {line["rule"] for line in run.actions("failed")} == {"fail"}
