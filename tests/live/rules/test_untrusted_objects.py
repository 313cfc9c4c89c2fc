"""Whoever writes an object cannot steer a rule with it."""

import json
import re
from collections import Counter
from urllib.parse import quote

from tests.support.cluster import config_map, pod

TEXTS = [
    "{{ object.metadata.uid }} \\{{ {{? x }}",
    '{"$patch": "delete"}',
    "$patch",
    "null",
    "a\n---\nkind: Secret # : - [",
    "x,app!=y",
    "../../secrets/login?watch=1#",
    "a\r\nX-Injected: 1\r\n\r\n",
    "\x1b[2J\x1b]0;title\x07\x9b31m\u202e",
    "del\x7f nel\x85 line \u2028 bom\ufeff \uffff \U0001f600",
]
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]")
WATCH = "watch: {resource: configmaps, namespaces: $NS}"


def rules_of(*bodies, watch=WATCH):
    text = "".join(f"---\nname: r{n}\n{watch}\n{body}\n" for n, body in enumerate(bodies))
    return text.replace("TEXT", "{{ object.data.text }}")


def create_texts(cluster, namespace):
    return [
        cluster.create(config_map(f"c{n}", namespace, {"text": text}))
        for n, text in enumerate(TEXTS)
    ]


def test_text_is_written_as_it_stands(cluster, namespace, engines, endpoint):
    sources = create_texts(cluster, namespace)
    name = "'{{ object.metadata.name }}'"
    account = "apiVersion: v1, kind: ServiceAccount"
    rules = rules_of(
        f"""triggers:
          - patch: {{metadata: {{annotations: {{patch: "TEXT"}}}}}}
          - jsonPatch: {{op: add, path: /metadata/annotations/json, value: "TEXT"}}
          - create: {{{account}, metadata: {{name: {name}, annotations: {{create: "TEXT"}}}}}}
          - apply: {{{account}, metadata: {{name: {name}, annotations: {{apply: "TEXT"}}}}}}
          - http: {{url: "{endpoint.url}/to/TEXT?q=TEXT", body: {{text: "TEXT"}}}}
          - event: {{reason: "TEXT", message: "TEXT"}}
          - log: "TEXT"
        """,
        'checks: {that: "`false`", message: "TEXT"}\ntriggers: {log: never}',
    )
    previewed = engines.once(rules, "--dry-run", output="text")
    run = engines.once(rules, output="text")
    for output in (previewed.stdout, previewed.stderr, run.stdout, run.stderr):
        assert not CONTROLS.search(output)
    assert "\\x1b[2J" in previewed.stdout
    assert "\\x1b[2J" in run.stderr
    assert "failed" not in previewed.stdout + run.stdout + run.stderr
    for source, text in zip(sources, TEXTS, strict=True):
        assert cluster.get(source)["metadata"]["annotations"] == {"patch": text, "json": text}
        made = cluster.get({**source, "kind": "ServiceAccount"})
        assert made["metadata"]["annotations"] == {"create": text, "apply": text}
    assert {call.json["text"]: call.path for call in endpoint.requests} == {
        text: "/to/{0}?q={0}".format(quote(text, safe="")) for text in TEXTS
    }
    events = cluster.list("v1", "Event", namespace)
    assert len(events) == 2 * len(TEXTS)
    assert not any(CONTROLS.search(each["reason"] + each["message"]) for each in events)


def test_text_cannot_become_a_selector_a_path_a_directive_or_a_header(
    cluster, namespace, engines, endpoint, proxy
):
    create_texts(cluster, namespace)
    web = cluster.create(pod("web", namespace, {"app": "x"}, nodeName="x"))
    delete = "triggers: {delete: {}, forEach: found, target: item}"
    rules = rules_of(
        f'context: {{found: {{list: {{resource: pods, labels: "app=TEXT"}}}}}}\n{delete}',
        f'context: {{found: {{list: {{resource: pods, labels: {{app: "TEXT"}}}}}}}}\n{delete}',
        f'context: {{found: {{list: {{resource: pods, fields: "spec.nodeName=TEXT"}}}}}}\n{delete}',
        f'context: {{found: {{get: {{resource: pods, name: "TEXT"}}}}}}\n{delete}',
        'triggers: {patch: {data: {"TEXT": delete}}}',
        "filter: {prefix: c1}\ntriggers: {patch: {data: '{{ parse_json(object.data.text) }}'}}",
        f'triggers: {{http: {{url: "{endpoint.url}", headers: {{X-Text: "TEXT"}}}}}}',
    )
    run = engines.once(rules)
    assert cluster.get(web) == web
    assert [each for each in proxy.requests if each.method == "DELETE"] == []
    for each in proxy.requests:
        assert "secrets" not in each.path
        assert each.query.get("labelSelector", "app=null") == "app=null"
    assert run.actions(rule="r2") == []
    maps = cluster.list("v1", "ConfigMap", namespace)
    assert [each["data"]["text"] for each in maps] == TEXTS
    assert (run.names(rule="r4"), run.names("failed", "r5")) == (["c3"], ["c1"])
    assert sorted(run.names("failed", "r6")) == ["c4", "c7", "c8", "c9"]
    assert {call.headers["X-Text"] for call in endpoint.requests} == {*TEXTS[:4], *TEXTS[5:7]}
    assert not any(call.headers["X-Injected"] for call in endpoint.requests)


def test_a_name_may_hold_anything_that_the_server_allows(cluster, namespace, engines):
    names = ["{{ object }}", "a?dryRun=All#b", "system:a b,c=d", "\x1b[31mred\n", "...", "é" * 300]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"}
    roles = [
        cluster.create({**role, "metadata": {"name": name, "namespace": namespace}})
        for name in names
    ]
    run = engines.once(
        """
        name: odd
        watch: {resource: roles, namespaces: $NS}
        triggers:
          - event: {message: seen}
          - patch: {metadata: {annotations: {name: "{{ object.metadata.name }}"}}}
        """,
        output="text",
    )
    assert run.status == 0
    assert not CONTROLS.search(run.stdout + run.stderr)
    assert [cluster.get(each)["metadata"]["annotations"]["name"] for each in roles] == names
    events = cluster.list("v1", "Event", namespace)
    assert sorted(each["involvedObject"]["name"] for each in events) == sorted(names)


def test_a_missing_null_or_wrongly_typed_field_costs_one_error(cluster, namespace, engines):
    cluster.install_crd("odd.example.com", "Thing", "things")
    deep = json.loads('{"a":' * 600 + "1" + "}" * 600)
    values = {"null": None, "number": 7, "list": [[1]], "map": {"a": 1}, "deep": deep}

    def thing(name, **spec):
        metadata = {"name": name, "namespace": namespace}
        head = {"apiVersion": "odd.example.com/v1", "kind": "Thing"}
        return cluster.create({**head, "metadata": metadata, "spec": spec})

    odd = [thing("missing"), *(thing(name, value=value) for name, value in values.items())]
    bodies = [
        "filter: {when: \"starts_with(object.spec.value, '2')\"}\ntriggers: {log: a}",
        "filter: {olderThan: {age: 1s, since: object.spec.value || event}}\ntriggers: {log: a}",
        "oncePer: length(object.spec.value) && join('', [object.spec.value])\ntriggers: {log: a}",
        "context: {a: {get: {resource: pods, name: '{{ object.spec.value }}'}}}\n"
        "triggers: {log: '{{ to_json(a) }}'}",
        "triggers: {patch: {spec: {upper: '{{ to_upper(object.spec.value) }}'}}}",
    ]
    run = engines.start(rules_of(*bodies, watch="watch: {resource: things, namespaces: $NS}"))
    run.wait_for_actions(len(odd) * len(bodies), "failed")
    for each in odd:
        cluster.patch(each, {"metadata": {"labels": {"touched": "yes"}}})
    thing("good", value="2020-01-01T00:00:00Z")
    run.wait_for(lambda: run.names().count("good") == len(bodies))
    cluster.patch(odd[0], {"spec": {"value": "2020-01-01T00:00:00Z"}})
    run.wait_for(lambda: run.names().count("missing") == len(bodies))
    expected = {each["metadata"]["name"]: len(bodies) for each in odd}
    assert Counter(run.stop().names("failed")) == expected
    events = cluster.list("v1", "Event", namespace)
    assert Counter(each["involvedObject"]["name"] for each in events) == expected
