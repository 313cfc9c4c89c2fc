import copy
import json
from datetime import UTC, datetime

import pytest

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules, read_rules
from eventrules.language.rules.rule import Event, Filter, Limit, RetryPolicy, Watch
from eventrules.language.yaml.reader import parse_documents
from tests.support.syntaxes import EVERY_KEY, SYNTAXES

BASE = {"name": "name: a", "watch": "watch: {resource: pods}", "triggers": "triggers: {log: hi}"}


def rule_with(text=""):
    """The text, followed by whichever required keys it lacks."""
    rest = [line for key, line in BASE.items() if f"\n{key}:" not in f"\n{text}"]
    return "\n".join([text, *rest, ""])


def parse(text):
    [rule] = parse_rules(text, "r.yaml", SYNTAXES)
    return rule


def problems(text):
    with pytest.raises(InvalidInput) as caught:
        parse_rules(text, "r.yaml", SYNTAXES)
    return caught.value.problems


def test_every_key_is_read():
    rule = parse(EVERY_KEY)
    assert (rule.name, rule.description, rule.dry_run) == ("everything", "Uses each key.", True)
    assert rule.allow_namespaces == ("shared", "*")
    assert rule.watch == Watch(("deployments.apps",), ("a", "b"), frozenset({"ADD", "UPDATE"}))
    chosen = rule.filter
    assert (chosen.prefixes, chosen.terminating) == (("web-", "api-"), True)
    assert chosen.labels.matches({"tier": "front"})
    assert not chosen.labels.matches({"tier": "front", "canary": ""})
    assert not chosen.fields.matches({"metadata": {"name": "web-0"}})
    assert [when.source for when in chosen.when] == ["!(object.spec.paused)", "settings"]
    assert (chosen.older_than.age, chosen.older_than.since.source) == (
        5400,
        "object.status.startTime",
    )
    assert chosen.created_after == datetime(2025, 1, 31, 9, tzinfo=UTC)
    assert rule.once_per.source == "object.metadata.generation"
    assert (rule.skip_first, rule.label) == (True, False)
    settings, pods, nothing = rule.context.values()
    assert (settings.resource, settings.namespace.source) == ("configmaps", "shared")
    assert (pods.name, pods.labels.source) == (None, {"app": "{{ settings.metadata.name }}"})
    assert nothing.source is None
    assert [check.that.source for check in rule.checks] == ["pods"]
    delete, apply = rule.triggers
    assert (delete.kind, delete.for_each.source, delete.target.source) == ("delete", "pods", "item")
    assert [when.source for when in delete.when] == ["item.spec.nodeName"]
    assert (apply.body.source, apply.options) == ({"kind": "ConfigMap"}, {"force": True})
    assert (delete.owned, apply.owned) == (False, True)
    assert (rule.retry, rule.limit) == (RetryPolicy(2, 1, 60, 0), Limit(3, 86400))


def test_the_defaults():
    rule = parse(rule_with())
    assert (rule.watch, rule.filter, rule.retry) == (Watch(("pods",)), Filter(), RetryPolicy())
    assert (rule.label, rule.dry_run, rule.limit) == (True, False, None)


def test_short_forms():
    rule = parse(
        rule_with(
            "watch: {resource: po, namespaces: a, events: sync, resync: 5m}\n"
            "filter: {olderThan: 10m, createdAfter: start, prefix: a-, labels: {app: web}}\n"
            "triggers:\n- delete:\n- jsonPatch: {op: add}"
        )
    )
    assert rule.watch == Watch(("po",), ("a",), frozenset({Event.SYNC}), 300)
    assert (rule.filter.older_than.age, rule.filter.created_after) == (600, "start")
    assert rule.filter.prefixes == ("a-",)
    assert [trigger.body.source for trigger in rule.triggers] == [{}, [{"op": "add"}]]


def test_a_default_delay_gives_way_to_a_written_one():
    assert parse(rule_with("retry: {delay: 1m}")).retry == RetryPolicy(5, 60, 60)
    assert parse(rule_with("retry: {maxDelay: 50ms}")).retry == RetryPolicy(5, 0.05, 0.05)


def test_a_rule_is_the_same_as_json_and_knows_where_it_was_written():
    [document] = parse_documents(EVERY_KEY.encode(), "r.yaml")
    assert parse(json.dumps(document.value, indent="\t").encode("utf-16")) == parse(EVERY_KEY)
    assert str(parse(EVERY_KEY).position("triggers", 1, "force")) == "r.yaml:35"
    single = parse(rule_with("triggers:\n  patch:\n    spec: {}"))
    assert single.position("triggers", 0, "patch", "spec", "more").line == 3


MISTAKES = [
    ("filtr: {}", "did you mean `filter`?"),
    ("dry_run: true", "did you mean `dryRun`?"),
    ("prefix: a-", "belongs under `filter`"),
    ("labels: a=b", "belongs under `filter`"),
    ("filter: {oncePer: object}", "belongs at the top level"),
    ("watch: {resource: pods, namespace: a}", "did you mean `namespaces`?"),
    ("watch: {kind: Pod}", "did you mean `resource`?"),
    ("watch: {resource:pods, resource: pods}", "space after the colon"),
    ("colour: red", "the keys here are `name`"),
    ("name: My_Rule", "such as my-rule"),
    ("name: ''", "`name` is empty"),
    ("name: 12", "put it in quotes"),
    ("filter:", "`filter` has no value"),
    ("filter: {prefix: }", "`filter.prefix` has no value"),
    ("dryRun: 'true'", "without quotes"),
    ("watch: pods", "must be a map"),
    ("watch: {}", "lacks the required key `resource`"),
    ("watch: {resource: apps/v1/deployments}", "not the name of a resource"),
    ("watch: {resource: '{{ event }}'}", "cannot come from a template"),
    ("watch: {resource: pods, namespaces: []}", "is empty"),
    ("watch: {resource: pods, namespaces: 'a,b'}", "[a, b]"),
    ("watch: {resource: pods, namespaces: 'a*,*b,'}", '[a*, "*b"]'),
    ("watch: {resource: pods, events: [SYNK], resync: 1m}", "did you mean `SYNC`?"),
    ("watch: {resource: pods, events: [SYNC, ADD]}", "SYNC cannot be combined"),
    ("watch: {resource: pods, resync: 1m}", "only with SYNC"),
    ("watch: {resource: pods, events: SYNC, resync: 0s}", "longer than zero"),
    ("oncePer: event\nwatch: {resource: pods, events: UPDATE}", "only with ADD"),
    ("skipFirst: true", "needs `oncePer`"),
    ("filter: {prefix: [a, '']}", "`filter.prefix[1]` is empty"),
    ("filter: {prefix: a-*}", "remove the *"),
    ("filter: {labels: {}}", "is empty"),
    ("filter: {labels: ' '}", "selector is empty"),
    ("filter: {labels: {app: true}}", "put it in quotes"),
    ("filter: {labels: [a]}", "text or a map"),
    ("filter: {labels: 'a in b'}", ""),
    ("filter: {fields: a}", ""),
    ("filter: {when: object.a == Running}", "'Running'"),
    ("filter: {olderThan: 10}", "add a unit: 10s"),
    ("filter: {olderThan: {age: soon}}", "not a duration"),
    ("filter: {createdAfter: today}", "not a timestamp"),
    ("retry: {attempts: 0}", "use 1 or more"),
    ("retry: {attempts: true}", "must be a whole number"),
    ("retry: {delay: 1m, maxDelay: 1s}", "shorter than `delay`"),
    ("limit: {count: 1}", "required key `per`"),
    ("checks: {that: object}", "required key `message`"),
    ("context: {object: {value: 1}}", "hide a built-in"),
    ("context: {item: {value: 1}}", "hide a built-in"),
    ("context: {my-pods: {value: 1}}", "underscores"),
    ("context: {a: {value: '{{ b }}'}, b: {value: 1}}", "`b` is used before"),
    ("context: {a: {value: ['{{ a }}']}}", "`a` is used before"),
    ("context: {a: {}}", "is empty"),
    ("context: {a: '{{ object }}'}", "value:"),
    ("context: {a: {value: 1, list: {resource: pods}}}", "has both"),
    ("context: {a: {get: {resource: pods}}}", "required key `name`"),
    ("context: {a: {get: {resource: pods, name: ''}}}", "is empty"),
    ("context: {a: {get: {resource: pods, name: b/c}}}", "no object can have"),
    ("context: {a: {get: {resource: pods, name: b, namespace: '*'}}}", "not a DNS label"),
    ("context: {a: {list: {resource: '{{ event }}'}}}", "cannot come from a template"),
    ("context: {a: {list: {resource: pods, labels: 'a in b'}}}", ""),
    ("context: {a: {list: {resource: pods, labels: {'a b': '{{ event }}'}}}}", "a b"),
    ("context: {a: {list: {resource: pods, fields: a}}}", ""),
    ("triggers: []", "is empty"),
    ("triggers: [delete]", "must be a map"),
    ("triggers: {pach: {a: 1}}", "did you mean `patch`?"),
    ("triggers: {when: object}", "has no action"),
    ("triggers: {log: a, delete: {}}", "two actions"),
    ("triggers: {patch: }", "is empty"),
    ("triggers: {log: }", "has no value"),
    ("triggers: {log: '{{ item }}'}", "add `forEach`"),
    ("triggers: {log: a, forEach: item.list}", "`item` has a value only"),
    ("triggers: {log: a, target: object}", "does not apply to `log`"),
    ("triggers: {delete: {}, force: true}", "it is for `apply`"),
    ("triggers: {delete: {}, gracePeriodSeconds: 1}", "belongs under `triggers.delete`"),
    ("triggers: {delete: {gracePeriodSeconds: 'a{{ event }}'}}", "must be a whole number"),
    ("triggers: {patch: {spec: {}, when: object}}", "belongs beside it"),
    ("triggers: {patch: {spec: [{$patch: '{{ event }}'}]}}", "$patch"),
    ("triggers: {patch: {status: {}}}", "status cannot be patched"),
    ("triggers: {apply: {kind: 'A{{ event }}'}}", "cannot come from a template"),
    ("triggers: {apply: '{{ object }}'}", "cannot come from a template"),
    ("triggers: {apply: {kind: A}, force: '{{ event }}'}", "cannot come from a template"),
    ("triggers: {http: {url: {fromenv: A}}}", "did you mean `fromEnv`?"),
    ("triggers: {log: {{ event }}}", "template is not in quotes"),
]


@pytest.mark.parametrize(("text", "words"), MISTAKES)
def test_one_mistake_gives_one_problem_with_a_fix(text, words):
    [problem] = problems(rule_with(text))
    assert str(problem.position) == "r.yaml:1"
    assert problem.fix
    assert words in f"{problem.cause} {problem.fix}"


def test_all_mistakes_are_found_in_one_pass():
    text = """\
name: Bad
watch:
  resource: pods
  event: ADD
filter:
  when:
    - !(object.spec)
    - nothing
triggers:
  - http:
      timeout: 5
      url: "{{ first }}"
      body:
        a: "{{ second }}"
  - lgo: hi
---
name: b
"""
    found = problems(text)
    assert [problem.position.line for problem in found] == [1, 4, 7, 8, 11, 12, 14, 15, 17, 17]
    assert found[1].excerpt == "event: ADD"


def every_path(value, path=()):
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield (*path, step)
            yield from every_path(value[step], (*path, step))


@pytest.mark.parametrize("odd", [None, "", "{{", "{{ x }}", -1, 1.5, True, [], [[1]], {"a": None}])
def test_any_value_anywhere_gives_a_rule_or_problems(odd):
    [document] = parse_documents(EVERY_KEY.encode(), "r.yaml")
    for *parents, last in every_path(document.value):
        value = holder = copy.deepcopy(document.value)
        for step in parents:
            holder = holder[step]
        holder[last] = odd
        try:
            assert len(parse(json.dumps(value)).triggers) == 2
        except InvalidInput as error:
            assert all(problem.position.line and problem.fix for problem in error.problems)


@pytest.mark.parametrize(
    "action",
    [
        "http:\n    url: https://example.com/hunter2\n    methd: PUT",
        "http: {url: [https://example.com/hunter2], headers: {X-Mine hunter2}}",
        "http:\n    url: a\n    headers:\n      X-Mine: 'hunter2 {{ nothing }}'",
        "http:\n    url: 'https://example.com/hunter2/{{ object'",
        "http:\n    url: a\n    headers: {X-Mine: '{{ object hunter2'}",
        "apply:\n    kind: Secret\n    stringData:\n      a: 'hunter2{{ }}'",
    ],
)
def test_no_problem_shows_a_credential(action):
    assert "hunter2" not in "".join(map(str, problems(rule_with(f"triggers:\n- {action}"))))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("apiVersion: v1\nkind: Pod\n---\napiVersion: v1\nkind: Pod", "a Kubernetes manifest"),
        ("apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway", "a Kubernetes manifest"),
        ("apiVersion: argoproj.io/v1alpha1\nkind: Workflow", "a Kubernetes manifest"),
        ("apiVersion: argoproj.io/v1alpha1\nkind: Sensor", "`eventrules import argo r.yaml`"),
        ("kind: Role\n---\nkind: EventSource", "`eventrules import argo r.yaml`"),
        ("kind: List\nitems: [{kind: Gateway}]", "`eventrules import argo r.yaml`"),
        ("- name: a", "a list, not a rule"),
        ("hello", "not a rule"),
        ("name:\u00a0a\nwatch: {}", "non-breaking"),
        ("# nothing\n---\n", "no rules"),
    ],
)
def test_something_other_than_a_rule_gets_one_message(text, words):
    [problem] = problems(text)
    assert words in str(problem)


def test_valid_rules_are_kept_beside_broken_ones(tmp_path):
    (tmp_path / "a.yaml").write_text(rule_with("name: a") + "---\n" + rule_with("name: b\nx: 1"))
    (tmp_path / "b.yaml").write_text(rule_with("name: a"))
    (tmp_path / "c.yaml").write_text(rule_with("name: c\nname: d") + "---\n" + rule_with("name: e"))
    (tmp_path / "empty.yaml").touch()
    rules, found = read_rules([tmp_path, tmp_path / "gone.yaml"], SYNTAXES)
    assert [rule.name for rule in rules] == ["a", "e"]
    assert len(found) == 4
    assert f"b.yaml:1: error: the name `a` is already used at {tmp_path}/a.yaml:1" in str(found[2])
    assert read_rules([tmp_path], SYNTAXES)[1] == found[1:]


def test_a_flood_of_errors_is_cut_short():
    found = problems(rule_with("".join(f"key{number}: 1\n" for number in range(20_000))))
    assert len(found) == 101
    assert "too many errors" in found[-1].cause


def test_the_context_has_at_most_500_entries():
    entries = [f"\n  c{number}: {{value: 1}}" for number in range(501)]
    assert len(parse(rule_with("context:" + "".join(entries[:500]))).context) == 500
    [problem] = problems(rule_with("context:" + "".join(entries)))
    assert "more than 500" in problem.cause
