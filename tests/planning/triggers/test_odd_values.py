"""Whatever an object holds, a trigger plans something or reports one failure."""

import json
import re

import pytest

from eventrules.planning.actions import ApiWrite
from tests.support.cluster import pod
from tests.support.plans import failure, plan, plan_rule, rule_of, secret, stored


def nested(depth):
    value = "x"
    for _ in range(depth):
        value = {"a": value}
    return value


VALUES = [
    *(
        None,
        True,
        0,
        -1,
        1.5,
        2**70,
        "",
        " ",
        "x",
        "0abc",
        "9" * 5000,
        "-",
        "é\x00\x7f\n",
        "{{ a }}",
    ),
    *([], [None], [[1]], ["a"], [{"a": 1}], [{"name": []}], [{"metadata": {"uid": []}}], {}),
    *({"$patch": "delete"}, {"a": None}, {"name": 1}, {"name": "a", "labels": 1}, nested(2000)),
    *({"metadata": {}}, {"metadata": {"name": {}}}, {"labels": ["a"]}, {"containers": 1}),
]
MAP = "apiVersion: v1, kind: ConfigMap"
RULES = [
    *(
        f"triggers: {{{trigger}}}"
        for trigger in [
            "patch: V",
            "patch: {metadata: V}",
            "patch: {metadata: {labels: V, finalizers: V}}",
            "patch: {metadata: {labels: {V: V}}}",
            "patch: {spec: V}",
            "patch: {spec: {containers: V}}",
            "patch: {spec: {containers: [{name: V, env: V, resources: {limits: {cpu: V}}}]}}",
            "patch: {spec: {tolerations: [V, {$patch: delete, key: V}]}}",
            "patch: {odd: [{$patch: append}, V]}",
            'jsonPatch: {op: add, path: "/spec/containers/{{ object.odd }}", value: V}',
            'jsonPatch: {op: move, from: "/spec/containers/{{ object.odd }}/a", path: /odd/a}',
            "jsonPatch: {op: replace, path: /metadata, value: V}",
            "jsonPatch: {op: add, path: /metadata/labels, value: V}",
            f"create: {{{MAP}, metadata: V}}",
            f"create: {{{MAP}, metadata: {{generateName: V, namespace: V}}}}",
            f"create: {{{MAP}, metadata: {{name: a, ownerReferences: V}}}}, owned: true",
            f"apply: {{{MAP}, metadata: {{name: a, labels: V}}, data: V}}",
            "apply: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: V}",
            "apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, data: V, stringData: V}",
            "delete: {gracePeriodSeconds: V, propagationPolicy: V}",
            "evict: {gracePeriodSeconds: V}",
            "event: {reason: V, message: V}",
            "event: {type: V, message: a}",
            'http: {url: "https://example.com/{{ object.odd }}"}',
            'http: {url: "https://example.com/", headers: {a: V}, body: V}',
            "log: V",
            "log: a, forEach: object.odd",
            "delete: {}, target: object.odd",
            "delete: {}, forEach: object.odd, target: item",
        ]
    ),
    *(
        f"{start}\ntriggers: {{log: a}}"
        for start in [
            "oncePer: object.odd",
            "filter: {olderThan: {age: 1s, since: object.odd}}",
            "filter: {fields: odd=a}",
            "checks: {that: '`false`', message: V}",
            "context: {a: {get: {resource: pods, name: V, namespace: V}}}\nfilter: {when: a}",
            "context: {a: {list: {resource: pods, labels: V}}}\nfilter: {when: a}",
            "context: {a: {list: {resource: pods, labels: {V: V}}}}\nfilter: {when: a}",
        ]
    ),
]


@pytest.mark.parametrize("body", [pod("web", "shop"), secret("s", "shop", a="b")], ids=["", "s"])
@pytest.mark.parametrize("text", RULES)
def test_a_value_of_any_type_costs_one_error_at_most(text, body):
    rule = rule_of(re.sub(r"\bV\b", '"{{ object.odd }}"', text), body["kind"])
    for value in VALUES:
        planned = plan_rule(rule, stored({**body, "odd": value}))
        assert sum(report.outcome in ("failed", "refused") for report in planned.reports) <= 1
        for _, step in planned.steps:
            if isinstance(write := step.action.effect, ApiWrite):
                assert write.path.startswith("/api/v1/namespaces/shop/")
                assert json.loads(write.payload) == write.body


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("gracePeriodSeconds", value) for value in ("30", -1, True, 1.5)),
        ("propagationPolicy", "Sideways"),
    ],
)
def test_a_bad_option_of_a_deletion_fails_in_a_preview_too(key, value):
    rule = f'triggers: {{delete: {{{key}: "{{{{ object.odd }}}}"}}}}'
    assert key in failure(plan(rule, {**pod("web", "shop"), "odd": value}))


def test_a_check_writes_a_value_as_json():
    rule = "checks: {that: '`false`', message: '{{ object.odd }}'}\ntriggers: {log: a}"
    assert plan(rule, {**pod("web", "shop"), "odd": [True]}).reports[0].message == "[true]"
