import json

import pytest
from jsonschema import Draft7Validator

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.language.rules.schema import schema_for_editors
from eventrules.language.yaml.reader import parse_documents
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
    keys = SCHEMA["properties"]
    for properties in (keys, keys["watch"]["properties"], keys["filter"]["properties"]):
        assert all(shape["description"] for shape in properties.values())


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
