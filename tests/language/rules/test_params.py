"""A filled rule is compared with the one that has the values written out."""

import json

import pytest
import yaml

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.language.yaml.writer import dump_yaml
from eventrules.planning.triggers import SYNTAX
from tests.support.expressions import FixedScope

BASE = {"name": "a", "watch": {"resource": "pods"}, "triggers": [{"log": "hi"}]}


def load(keys, params=None):
    rule = dump_yaml(BASE | yaml.safe_load(keys))
    [loaded] = parse_rules(
        rule if params is None else f"params: {params}\n---\n{rule}", "r", SYNTAX
    )
    return loaded


def problem(text):
    with pytest.raises(InvalidInput) as caught:
        parse_rules(text, "r", SYNTAX)
    [only] = caught.value.problems
    return only


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("name: X", "other"),
        ("dryRun: X", True),
        ("watch: {resource: X}", ["pods", "services"]),
        ("watch: {resource: pods, namespaces: X}", ["a", "team-*"]),
        ("watch: {resource: pods, events: X}", "SYNC"),
        ("watch: {resource: pods, schedule: {cron: '0 3 * * *', timeZone: X}}", "Asia/Tokyo"),
        ("filter: {labels: X}", {"app": "web"}),
        ("filter: {labels: {X: web}}", "example.com/app"),
        ("filter: {during: X}", "Mon-Fri 07:00-19:00"),
        ("filter: {when: X}", ["object.spec", "object.status"]),
        ("limit: X", {"count": 2, "per": "1m"}),
        ("limit: {count: X, per: 1m}", 5),
        ("context: {c: X}", {"list": {"resource": "secrets"}, "watch": True}),
        ("context: {c: {value: X}}", []),
        ("triggers: {http: {url: X}}", {"fromEnv": "URL"}),
        ("triggers: {patch: {spec: {tolerations: X}}}", [{"key": "a", "operator": "Exists"}]),
        ("triggers: {jsonPatch: [{op: add, path: /a, value: X}]}", []),
    ],
)
def test_a_placeholder_acts_as_its_value_written_there(template, value):
    filled = load(template.replace("X", '"{{ params.x }}"'), json.dumps({"x": value}))
    written = load(template.replace("X", json.dumps(value)))
    assert (filled, filled.digest) == (written, written.digest)


@pytest.mark.parametrize(
    ("template", "written"),
    [
        ("filter: {labels: 'app={{ params.app }},!b'}", "filter: {labels: 'app=web,!b'}"),
        ("filter: {when: object.a == params.app}", "filter: {when: object.a == 'web'}"),
        ("filter: {when: '{{ params.size > `2` }}'}", "filter: {when: '`false`'}"),
        ("filter: {when: ['{{ params.size > `1` }}', params.list]}", "{}"),
        ("description: 'Like {{ .Values.params }}'", "description: 'Like {{ .Values.params }}'"),
        ("oncePer: '[object.a, params.size]'", "oncePer: '[object.a, `2`]'"),
        ("watch: {resource: pods, namespaces: '{{ params.empty }}'}", "{}"),
        ("watch: {resource: pods, namespaces: ['{{ params.empty }}']}", "{}"),
        ("debounce: '{{? params.map.other }}'", "{}"),
        ("filter: {prefix: [a, '{{ params.list }}']}", "filter: {prefix: [a, b, c]}"),
        (
            "triggers: {forEach: '{{ params.empty }}', log: a}",
            "triggers: {forEach: '`[]`', log: a}",
        ),
        (
            "triggers: {http: {url: 'https://{{ params.app }}:8{{ params.size }}/{{ object.a }}'}}",
            "triggers: {http: {url: 'https://web:82/{{ object.a }}'}}",
        ),
        (
            "triggers: {patch: {a: [{$patch: replace}, '{{ [params.map] }}']}}",
            "triggers: {patch: {a: [{$patch: replace}, {k: v}]}}",
        ),
        ("triggers: {patch: {a: ['{{ params.list }}']}}", "triggers: {patch: {a: [b, c]}}"),
        ("context: {a: {value: ['{{ params.list }}']}}", "context: {a: {value: [[b, c]]}}"),
        (
            "triggers: {patch: {a: ['{{? params.map.other }}'], b: '{{ params.empty }}', c: []}}",
            "triggers: {patch: {c: []}}",
        ),
    ],
)
def test_parameters_in_text_lists_and_expressions(template, written):
    params = "{app: web, size: 2, empty: [], list: [b, c], map: {k: v}}"
    assert load(template, params) == load(written)


@pytest.mark.parametrize("text", ["{{ object }}", "\\{{ a", "{", "a\\", "' || '", "`}}", ""])
def test_a_value_is_never_read_as_a_template_or_an_expression(text):
    body = {
        "alone": "{{ params.x }}",
        "before": "{{ params.x }}{{ object.n }}",
        "inside": "{{ concat(params.x, to_string(object.n)) }}",
        "nested": "{{ params.map }}",
        "{{ params.x }}!": "key",
    }
    params = json.dumps({"x": text, "map": {text: [text]}})
    rule = load(json.dumps({"triggers": {"patch": body}}), params)
    [again] = parse_rules(dump_yaml(rule.source), "rendered", SYNTAX)
    assert again == rule
    scope = FixedScope(object={"n": 1})
    assert rule.triggers[0].body.render(lambda each: each.evaluate(scope)) == {
        "alone": text,
        "before": f"{text}1",
        "inside": f"{text}1",
        "nested": {text: [text]},
        f"{text}!": "key",
    }


def test_params_is_an_ordinary_name_in_a_file_that_declares_none():
    rule = load("{context: {params: {value: {a: 1}}}, triggers: {log: '{{ params.a }}'}}")
    assert rule.triggers[0].body.source == "{{ params.a }}"


RULE = "---\nname: a\nwatch: {resource: pods}\n"
LOG = "triggers: {log: hi}\n"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("params:\n  a: null\n" + RULE + LOG, 2, "has no default, and is not given"),
        ("params:\n  a-b: 1\n" + RULE + LOG, 2, "could not use `a-b` as a name"),
        ("params: [a]\n" + RULE + LOG, 1, "`params` must be a map"),
        ("params: {a: 1}\nb: 2\n" + RULE + LOG, 2, "unknown key `b`"),
        (RULE + LOG + "---\nparams: {a: 1}\n", 6, "must be the first"),
        (RULE + LOG + "params: {a: 1}\n", 5, "at the start of the file"),
        ("params: {a: 1}\n", 0, "there are no rules here"),
        (RULE + LOG + "debounce: '{{ params.wait }}'", 5, "declares none"),
        ("params: {wait: 1s}\n" + RULE + LOG + "debounce: '{{ params.wiat }}'", 6, "mean `wait`"),
        ("params: {wait: soon}\n" + RULE + LOG + "debounce: '{{ params.wait }}'", 1, "at: r:6"),
        ("params: {a: 1}\n" + RULE + LOG + "context: {params: {value: 1}}", 6, "would hide"),
        ("params: {a: 1}\n" + RULE + LOG + "oncePer: objet.a == params.a", 6, "unknown name objet"),
        ("params: {a: 1}\n" + RULE + LOG + "oncePer: object[?b == params.a]", 6, "$.params"),
        ("params: {a: 1}\n" + RULE + LOG + "oncePer: object == '{{ params.a }}'", 6, "no braces"),
        ("params: {a: b}\n" + RULE + LOG + "filter: {when: object && params.a}", 6, "any text"),
        ("params: {a: {b: c}}\n" + RULE + LOG + "oncePer: object == params.a.c", 6, "missing"),
        ("params: {a: {fromEnv: A}}\n" + RULE + LOG + "oncePer: object != params.a", 6, "fromEnv"),
        ("params: {a: b}\n" + RULE + LOG + "oncePer: contains(params.a, event)", 6, "be a list"),
        ("params: {a: [b]}\n" + RULE + "triggers: {log: 'a {{ params.a }}'}", 1, "part of a text"),
        (
            "params: {a: {}}\n" + RULE + "triggers: {patch: {b: '{{ params.a.b }}'}}",
            1,
            "gives null",
        ),
        ("params: {a: b}\n" + RULE + "triggers: {patch: {b: 1, '{{ params.a }}': 2}}", 1, "twice"),
        (
            "params: {a: {}}\n" + RULE + "triggers:\n"
            "  patch: {l: [{$patch: delete, key: k, value: '{{? params.a.b }}'}]}",
            1,
            "would remove more",
        ),
    ],
)
def test_a_mistake_is_reported_at_its_line(text, line, said):
    found = problem(text)
    assert found.position.line == line
    assert said in str(found)


@pytest.mark.parametrize(
    "rest",
    [
        "triggers: {http: {url: '{{ params.a }}'}}",
        LOG + "debounce: '{{ params.b }}'",
        LOG + "oncePer: object.a == params.a && object.b == word",
    ],
)
def test_an_error_shows_no_value_that_may_be_a_credential(rest):
    assert "hunter2" not in str(problem("params: {a: hooks/hunter2, b: soon}\n" + RULE + rest))


def test_values_cannot_make_a_file_much_larger():
    uses = "".join(f"\n    k{number}: '{{{{ params.a }}}}'" for number in range(5000))
    text = f"params: {{a: {'a' * 500_000}}}\n{RULE}triggers:\n  patch:{uses}"
    assert "limit of 1 MiB" in problem(text).cause


def test_a_value_cannot_nest_a_rule_deeper_than_a_file_may_be():
    deep = "{a: " * 60 + "%s" + "}" * 60
    body = deep % "'{{ params.a }}'"
    text = f"params: {{a: {deep % 1}}}\n{RULE}triggers: {{patch: {body}}}"
    assert "nested more than 100 deep" in problem(text).cause
