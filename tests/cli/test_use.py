"""`use`, as the commands see it."""

import json

import pytest
import yaml

from eventrules.analysis import loading
from tests.support.offline import run_offline
from tests.support.recipes import RULES

BASE = """
params:
  team: null
  namespaces: []
  size: 1
  dryRun: false
---
name: size
dryRun: "{{ params.dryRun }}"
watch: {resource: deployments.apps, namespaces: "{{ params.namespaces }}"}
filter: {labels: "team={{ params.team }}"}
triggers: {patch: {spec: {replicas: "{{ params.size }}"}}}
"""


def run(folder, command, text, base=BASE, **files):
    return run_offline(folder, command, {"base/b.yaml": base, "eu/u.yaml": text, **files})


def use(params="{team: a}", more=""):
    return f"use: ../base/b.yaml\nparams: {params}\n{more}"


def twice(first, second):
    return use(first) + "---\n" + use(second, "suffix: two\n")


def rendered(folder, text):
    done = run(folder, "render eu", text)
    assert done.status == 0, done.output
    return list(yaml.safe_load_all(done.stdout))


def test_each_use_has_its_own_values_and_names(tmp_path):
    first, second = rendered(tmp_path, twice("{team: a}", "{team: b, size: 3, namespaces: dev}"))
    assert (first["name"], second["name"]) == ("size", "size-two")
    assert (first["watch"].get("namespaces"), second["watch"]["namespaces"]) == (None, ["dev"])
    assert [each["triggers"]["patch"]["spec"]["replicas"] for each in (first, second)] == [1, 3]


def test_a_files_own_parameters_reach_its_uses(tmp_path):
    values = "{team: '{{ params.own }}-1', namespaces: '{{ params.none }}'}"
    [rule] = rendered(tmp_path, "params: {own: eu, none: []}\n---\n" + use(values))
    assert (rule["filter"], rule["watch"]) == (
        {"labels": "team=eu-1"},
        {"resource": "deployments.apps"},
    )


def test_roles_are_as_narrow_as_with_a_literal(tmp_path):
    done = run(tmp_path, "rbac eu --service-account a:b", use("{team: a, namespaces: dev}"))
    roles = [
        (each["kind"], each["metadata"]["namespace"]) for each in yaml.safe_load_all(done.stdout)
    ]
    assert roles == [("Role", "dev"), ("RoleBinding", "dev")]


def test_the_chart_gets_plain_rules(tmp_path):
    text = twice("{team: a}", "{team: b}")
    files = yaml.safe_load(run(tmp_path, "rbac eu --helm-values", text).stdout)["rules"]
    assert list(files) == ["size", "size-two"]
    assert [yaml.safe_load(each) for each in files.values()] == rendered(tmp_path, text)


def test_the_rendered_recipes_are_the_same_rules(tmp_path):
    (tmp_path / "all.yaml").write_text(run_offline(tmp_path, f"render {RULES}").stdout)
    originals, again = loading.load([RULES]), loading.load([tmp_path / "all.yaml"])
    assert [(each, each.digest) for each in again] == [(each, each.digest) for each in originals]
    assert "params" not in (tmp_path / "all.yaml").read_text()


def test_render_prints_nothing_too_large_to_load(tmp_path):
    rule = "name: {}\nwatch: {{resource: pods}}\ntriggers: {{log: {}}}"
    files = {f"{name}.yaml": rule.format(name, "a" * 600_000) for name in "ab"}
    done = run_offline(tmp_path, "render .", files)
    assert (done.status, done.stdout) == (2, "")
    assert "limit of 1 MiB" in done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("use: u.yaml", "u.yaml:1: error: this file uses itself"),
        ("use: ../eu/u.yaml", "u.yaml:1: error: this file uses itself"),
        ("use: gone.yaml", "u.yaml:1: error: there is no file eu/gone.yaml"),
        ("use: ../base/", "u.yaml:1: error: there is no file eu/../base"),
        ('use: "a\\0.yaml"', "u.yaml:1: error: there is no file eu/a\\x00.yaml"),
        ("use: off-hours.yaml", "for the recipe, write `use: off-hours`"),
        ("use: u", "for the file, write u.yaml"),
        (use("{team: a, namespaces: a,b}"), "a comma ends a value"),
        ("use: off-hours\nparams: {hours: Mon-Fri Europe/Berln}", "u.yaml:2: error:"),
        ("use: of-hours", "did you mean `off-hours`?"),
        ("use: [ttl, off-hours]", "u.yaml:1: error: `use` must be text"),
        ("use: ../nested.yaml", "u.yaml:1: error: a used file cannot `use` another"),
        ("use: ../empty.yaml", "u.yaml:1: error: there are no rules in eu/../empty.yaml"),
        ("use: ../broken.yaml", "broken.yaml:1: error:"),
        ("use: ../base/b.yaml", "u.yaml:1: error: the parameter `team` has no default"),
        (use("{team: a, sise: 2}"), "did you mean `size`?"),
        (use("{team: a, size: }"), "u.yaml:2: error: the parameter `size` has no value"),
        (use("{team: a, dryRun: 'false'}"), "u.yaml:2: error: the parameter `dryRun` must be true"),
        ("use: off-hours\nparams: {optIn: 1.10}", "takes text, not a number"),
        (use("{team: a, namespaces: no}"), "put it in quotes"),
        (use("\n  size: 2\n  team: a b"), "u.yaml:4: error: 'team=a b' is not a label selector"),
        (use("\n  team: a\n  namespaces:\n  - a\n  - B"), "u.yaml:6: error: `watch.namespaces[1]`"),
        (use(more="suffix: US"), "u.yaml:3: error: `suffix`: 'US' is not a DNS label"),
        (use(more=f"suffix: {'a' * 60}"), "u.yaml:3: error: `name`"),
        (use(more="dryRun: true"), "give it under `params`"),
        (use() + "---\n" + use("{team: b}"), "give it a `suffix` of its own"),
    ],
)
def test_a_mistake_gets_one_clear_error(tmp_path, text, said):
    others = {"nested.yaml": "use: ttl", "empty.yaml": "params: {}", "broken.yaml": "name: 'a"}
    done = run(tmp_path, "check eu", text, **others)
    assert done.status == 2
    assert said in done.output
    assert " 1 error," in done.output


def test_a_used_file_does_not_also_run_with_its_defaults(tmp_path):
    base = BASE.replace("null", "all")
    done = run(tmp_path, "check .", use(more="suffix: a"), base)
    assert done.status == 2
    assert "base/b.yaml is used here, and is also loaded" in done.output


def removal(keys):
    rule = {"name": "a", "watch": {"resource": "pods"}, "filter": {"labels": "a"}}
    rule |= {"triggers": {"delete": {}}} | yaml.safe_load(keys.replace("X", "'{{ params.x }}'"))
    return "params: {x: [a]}\n---\n" + json.dumps(rule)


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("watch: {resource: pods, namespaces: X}", 2),
        ("watch: {resource: pods, namespaces: [X]}", 2),
        ("filter: {labels: a, prefix: X}", 2),
        ("filter: {labels: {a: b, c: X}}", 2),
        ("filter: {labels: a, during: X}", 2),
        ("triggers: {when: X, evict: {}}", 2),
        ("context: {l: {list: {resource: pods, labels: a, fields: X}}}", 2),
        ("watch: {resource: pods, excludeNamespaces: X}", 0),
        ("limit: X", 0),
        ("triggers: [{patch: {spec: {tolerations: X}}}, {delete: {}}]", 0),
    ],
)
def test_an_empty_list_never_widens_a_removal(tmp_path, keys, status):
    done = run(tmp_path, "check eu", use("{x: []}"), removal(keys))
    assert done.status == status, done.output
    assert ("u.yaml:2: error: this empty value leaves out" in done.output) == bool(status)


@pytest.mark.parametrize(
    ("when", "value", "said"),
    [
        ("object.metadata.namespace != params.x", "[prod, staging]", "cannot be a list or a map"),
        ("params.x == '' || object.metadata.name == params.x", "''", "removes all pods"),
    ],
)
def test_a_value_cannot_make_a_removal_take_everything(tmp_path, when, value, said):
    base = removal(json.dumps({"filter": {"when": when}})).replace("[a]", "a", 1)
    assert run(tmp_path, "check eu", use("{x: b}"), base).status == 0
    done = run(tmp_path, "check eu", use(f"{{x: {value}}}"), base)
    assert done.status == 2
    assert said in done.output


def either(keys):
    rule = {"name": "a", "watch": {"resource": "pods"}, "triggers": {"patch": {"spec": {"a": 1}}}}
    rule |= yaml.safe_load(keys.replace("X", '"{{ params.x }}"'))
    return "params: {x: null}\n---\n" + json.dumps(rule)


NAMESPACES = "watch: {resource: pods, namespaces: X}"
LISTED = (
    "{context: {l: {list: {resource: pods, labels: X}}},"
    " triggers: {forEach: l, target: item, delete: {}}}"
)
MANIFEST = "triggers: {apply: {apiVersion: v1, kind: ConfigMap, metadata: X}}"


@pytest.mark.parametrize(
    ("keys", "first", "second", "fights"),
    [
        ("filter: {outside: X}", "Sat", "Sun", True),
        ("filter: {during: X}", "Mon-Fri", "Sat-Sun", False),
        ("filter: {during: X}", "Fri 22:00-02:00", "Sat-Sun", True),
        ("watch: {resource: pods, schedule: X}", "0 7 * * *", "0 19 * * *", False),
        ("watch: {resource: X}", "deploy", "deployments.apps", True),
        ("triggers: {when: object.a == params.x, patch: {a: b}}", "a", "b", False),
        (LISTED, "app=a", "app=b", False),
        (LISTED, "app=a", "app=a", True),
        ("filter: {labels: X}", "a=b", "a=c", False),
        ("filter: {labels: X}", "a=b", "c=d", True),
        ("filter: {labels: X}", "a in (b,c)", "a!=b", True),
        ("filter: {labels: X}", "a", "!a", False),
        ("filter: {labels: X}", "a>1", "a<3", True),
        ("filter: {labels: X}", "a>1", "a<2", False),
        ("filter: {fields: X}", "spec.a=b", "spec.a!=b", False),
        ("filter: {fields: X}", "spec.a=b", "spec.a!=c", True),
        ("filter: {prefix: X}", "web", "web-1", True),
        ("filter: {prefix: X}", "web", "api", False),
        ("filter: {when: object.a == params.x}", "a", "b", False),
        ("filter: {when: '!(params.x) || object.a == params.x'}", "", "b", True),
        ("filter: {when: params.x}", True, False, False),
        ("watch: {resource: X}", "pods", "services", False),
        ("watch: {resource: pods, namespaceSelector: X}", "a=b", "a=c", False),
        (NAMESPACES, ["a", "b"], ["b", "c"], True),
        (NAMESPACES, "a", [], True),
        (NAMESPACES, "team-*", "*-dev", True),
        (NAMESPACES, "team-*", "ops-*", False),
        (NAMESPACES, "team-*", "ops", False),
        (
            "watch: X",
            {"resource": "pods", "namespaces": "a"},
            {"resource": "pods", "excludeNamespaces": "a"},
            False,
        ),
        ("dryRun: X", False, True, False),
        ("triggers: {log: X}", "a", "b", False),
        ("triggers: {patch: {metadata: {labels: X}}}", {"a": "1"}, {"b": "1"}, False),
        (
            "triggers: {patch: {spec: {tolerations: X}}}",
            [{"key": "a", "value": "1"}],
            [{"key": "b", "value": "1"}],
            False,
        ),
        (
            "triggers: {patch: {spec: {env: X}}}",
            [{"name": "A", "value": "1"}],
            [{"name": "A", "value": "2"}],
            True,
        ),
        ("triggers: {jsonPatch: [{op: add, path: X, value: 1}]}", "/a", "/a", True),
        ("triggers: {jsonPatch: [{op: add, path: X, value: 1}]}", "/a/-", "/a/-", False),
        (MANIFEST, {"name": "a"}, {"name": "a", "labels": {"a": "b"}}, True),
        (MANIFEST, {"name": "a"}, {"name": "b"}, False),
        ("{filter: {olderThan: X}, triggers: {delete: {}}}", "1h", "1d", True),
    ],
)
def test_two_uses_that_would_fight_are_refused(tmp_path, keys, first, second, fights):
    text = twice(json.dumps({"x": first}), json.dumps({"x": second}))
    done = run(tmp_path, "render eu", text, either(keys))
    assert done.status == (2 if fights else 0), done.output
    assert ("u.yaml:4: error: this use would fight with the one at" in done.output) == fights


CASES = """
defaults:
  params: {team: a}
  object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d, labels: {team: a}}}
cases:
  - {name: adds to the defaults, params: {size: 4}, expect: [patch: {spec: {replicas: 4}}]}
  - {name: replaces one, params: {team: b}, expect: nothing}
"""


def test_a_case_gives_parameters(tmp_path):
    done = run(tmp_path, "test base", "", **{"base/b.test.yaml": CASES})
    assert (done.status, done.output) == (0, "2 passed, 0 failed\n")


def test_a_cases_bad_value_is_reported_in_its_file(tmp_path):
    done = run(
        tmp_path, "test base", "", **{"base/b.test.yaml": CASES.replace("team: b", "team: '!'")}
    )
    assert done.status == 2
    assert done.stderr.startswith("base/b.test.yaml:6: error: ")
