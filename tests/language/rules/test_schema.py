import json

import pytest
from jsonschema import Draft7Validator

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.language.rules.schema import schema_for_editors
from eventrules.language.yaml.reader import parse_documents
from eventrules.planning.triggers import SYNTAX
from tests.support.recipes import NAMES, RULES
from tests.support.syntaxes import EVERY_KEY, SYNTAXES

SCHEMA = json.loads(json.dumps(schema_for_editors(SYNTAXES)))
BASE = {"name": "a", "watch": {"resource": "pods"}, "triggers": [{"log": "hi"}]}


def verdicts(text):
    rule = BASE | parse_documents(text.encode(), "r.yaml")[0].value
    try:
        loads = bool(parse_rules(json.dumps(rule), "r.yaml", SYNTAXES))
    except InvalidInput:
        loads = False
    return Draft7Validator(SCHEMA).is_valid(rule), loads


def test_the_schema_is_well_formed_and_describes_its_keys():
    Draft7Validator.check_schema(SCHEMA)
    rule, use, params = SCHEMA["anyOf"]
    watch, filter = (rule["properties"][key]["anyOf"][0] for key in ("watch", "filter"))
    for each in (rule, watch, filter, use, params):
        assert all(shape["description"] for shape in each["properties"].values())


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(EVERY_KEY, id="every key"),
        "watch: {resource: Pod, namespaces: a, events: sync, resync: 1.5h}",
        "filter: {olderThan: 10m, prefix: a, when: object, labels: {a: ''}}",
        "triggers: {delete: }",
        "triggers: {delete: {propagationPolicy: '{{ event }}ground'}}",
        "triggers: [{jsonPatch: {op: add}}, {jsonPatch: '{{ object.ops }}'}]",
        "triggers: {http: {url: {fromEnv: A}, timeout: '{{ object.wait }}', body: null}}",
    ],
)
def test_schema_and_loader_both_accept(text):
    assert verdicts(text) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "name: A",
        "colour: red",
        "filter:",
        "filter: {olderThan: 10 months}",
        "filter: {prefix: []}",
        "filter: {labels: {a: true}}",
        "watch: {resource: pods, events: CREATE}",
        "limit: {count: 0, per: 1s}",
        "context: {a: {value: 1, list: {resource: pods}}}",
        "context: {a: {list: {resource: '{{ event }}'}}}",
        "triggers: {patch: }",
        "triggers: {log: a, delete: {}}",
        "triggers: {log: a, owned: true}",
        "triggers: {apply: {kind: '{{ event }}'}}",
        "triggers: {delete: {gracePeriodSeconds: soon}}",
    ],
)
def test_schema_and_loader_both_refuse(text):
    assert verdicts(text) == (False, False)


def file_verdicts(text):
    """With the real triggers, which the recipes need."""
    validator = Draft7Validator(schema_for_editors(SYNTAX))
    try:
        loads = bool(parse_rules(text, "r.yaml", SYNTAX))
    except InvalidInput:
        loads = False
    documents = parse_documents(text.encode(), "r.yaml")
    return all(validator.is_valid(each.value) for each in documents), loads


def with_param(value, text):
    rule = BASE | parse_documents(text.encode(), "r.yaml")[0].value
    return f"params: {{x: {value}}}\n---\n{json.dumps(rule)}"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("b", "name: a-{{ params.x }}"),
        ("true", "dryRun: '{{params.x}}'"),
        ("{resource: pods}", "watch: '{{ params.x }}'"),
        ("[a, b]", "watch: {resource: pods, namespaces: '{{ params.x }}'}"),
        ("a", "watch: {resource: pods, namespaces: 'team-{{ params.x }}'}"),
        ("[a]", "watch: {resource: pods, namespaces: [b, '{{ params.x }}']}"),
        ("pods", "watch: {resource: '{{ $.params.x }}'}"),
        ("SYNC", "watch: {resource: pods, events: '{{ params.x }}'}"),
        ("3", "watch: {resource: pods, schedule: '0 {{ params.x }} * * *'}"),
        ("a", "filter: {prefix: '{{ params.x }}-'}"),
        ("a", "filter: {labels: {'{{ params.x }}': b}}"),
        ("during", "filter: {'{{ params.x }}': Mon-Fri}"),
        ("3", "limit: {count: '{{ params.x }}', per: '{{ params.x }}m'}"),
        ("true", "context: {a: '{{ if(params.x, {value: `1`}, {value: `2`}) }}'}"),
        ("pods", "context: {a: {list: {resource: '{{ params.x }}'}}}"),
        ("[{log: a}]", "triggers: '{{ params.x }}'"),
        ("log", "triggers: [{'{{ params.x }}': a}]"),
        ("{fromEnv: A}", "triggers: {http: {url: '{{ params.x }}'}}"),
        ("Pod", "triggers: {apply: {apiVersion: v1, kind: '{{ params.x }}', metadata: {name: a}}}"),
    ],
)
def test_both_accept_a_parameter_in_any_key(value, text):
    assert file_verdicts(with_param(value, text)) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "dryRun: '{{ object.params }}'",
        "dryRun: '{{ my_params }}'",
        "dryRun: 'is {{ params.x }}'",
        "dryRun: params.x",
        r"name: '\{{ params.x }}'",
        "filter: {'{{ event }}': Mon-Fri}",
        "{colour: '{{ params.x }}'}",
        "limit: {count: '{{ params.x }}'}",
    ],
)
def test_both_refuse_what_only_looks_like_a_parameter_or_stands_beside_one(text):
    assert file_verdicts(with_param("1", text)) == (False, False)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("use: ttl", True),
        ("{use: ttl, params: , suffix: us}", True),
        ("params: {x: us}\n---\n{use: ttl, suffix: '{{ params.x }}'}", True),
        ("{use: ttl, name: a}", False),
        ("{use: ttl, suffix: US}", False),
        ("{use: ttl, params: [a]}", False),
        ("use: [ttl]", False),
        ("params: [a]\n---\nuse: ttl", False),
        (json.dumps(BASE | {"params": {}}), False),
        ("'{{ params.x }}'", False),
    ],
)
def test_both_agree_on_use_and_params(text, is_valid):
    assert file_verdicts(text) == (is_valid, is_valid)


def test_use_suggests_the_recipes_and_takes_a_path():
    assert SCHEMA["anyOf"][1]["properties"]["use"]["examples"] == NAMES
    assert Draft7Validator(SCHEMA).is_valid({"use": "../base/alerts.yaml"})


@pytest.mark.parametrize("name", NAMES)
def test_both_accept_each_recipe(name):
    assert file_verdicts((RULES / f"{name}.yaml").read_text()) == (True, True)
