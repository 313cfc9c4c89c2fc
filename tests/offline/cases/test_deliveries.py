"""Cases for webhooks, and for schedules with no object."""

import re

import pytest

from tests.support.offline import run_offline

APP = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, namespace: web}}"
POD = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"
FORM = "headers: {Content-Type: application/x-www-form-urlencoded}"


def hook(keys="triggers: [{log: hook}]", name="hook", path="/push", auth="none"):
    return f"---\n{{name: {name}, watch: {{webhook: {{path: {path}, auth: {auth}}}}}, {keys}}}\n"


def echo(expression, **more):
    return hook(f"triggers: [{{log: 'got {{{{ to_string({expression}) }}}}'}}]", **more)


DAILY = "---\n{name: daily, watch: {schedule: '0 8 * * *'}, triggers: [{log: 'at {{ tick }}'}]}\n"
PODS = "---\n{name: pods, watch: {resource: pods}, triggers: [{log: pod}]}\n"


@pytest.fixture
def run(tmp_path):
    def run(rules, *cases, defaults=""):
        listed = "".join(f"- {{name: c{n}, {case}}}\n" for n, case in enumerate(cases))
        files = {"r.yaml": rules, "r.test.yaml": f"defaults: {{{defaults}}}\ncases:\n{listed}"}
        return run_offline(tmp_path, "test r.yaml", files)

    return run


def test_a_request_patches_creates_and_calls(run):
    rules = hook("""
        filter: {when: "request.body.ref == 'main'"},
        context: {app: {get: {resource: deploy, namespace: web, name: "{{ request.body.app }}"}}},
        triggers: [
          {target: app, patch: {metadata: {annotations: {commit: "{{ request.body.after }}"}}}},
          {create: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: c-, namespace: ci}}},
          {http: {url: "https://example.com", body: {app: "{{ request.body.app }}"}}}]""")
    defaults = f"request: {{body: {{ref: main, app: shop, after: abc}}}}, lookups: [{APP}]"
    expect = """expect: [
        {patch: {metadata: {annotations: {commit: abc}}}, target: shop},
        {create: {kind: ConfigMap, metadata: {generateName: c-, namespace: ci}}},
        {http: {body: {app: shop}}}]"""
    other = "request: {body: {ref: dev}}"
    wrong = f"{other}, {expect}", expect.replace("abc", "x"), expect.replace("c-", "c")
    cases = expect, f"{other}, expect: nothing", *wrong
    status, stdout, _ = run(rules, *cases, defaults=defaults)
    assert (status, stdout.splitlines()[-1]) == (1, "2 passed, 3 failed")
    assert "hook: filter.when does not hold: request.body.ref == 'main'" in stdout
    assert re.findall(r"FAIL \S+ (\w+)", stdout) == ["c2", "c3", "c4"]
    assert "redacted" not in stdout


@pytest.mark.parametrize(
    ("expression", "given", "seen"),
    [
        ('request.headers."x-event"', "headers: {X-EVENT: ' push '}", "push"),
        ('request.headers."x-event"', "headers: {X-Event: [a, b]}", "a, b"),
        ("request.query.k", "query: {k: [a, b]}", '["a","b"]'),
        ("request.query.k", "query: {K: a}", "null"),
        ("request.body", "body: {a: null, b: 1}", '{"a":null,"b":1}'),
        ("request.body", "", "null"),
        ("request.body.a", """body: '{"a": 1}'""", "null"),
        ("request.body.a", """body: '{"a": 1}', headers: {content-type: application/json}""", "1"),
        ("request.body.a", "body: {a: 1}, headers: {Content-Type: text/plain}", "null"),
        ("request.body", f"body: {{a: x y, b: ['1', '2']}}, {FORM}", '{"a":"x y","b":["1","2"]}'),
        ("request.body.a", f"body: a=x+y, {FORM}", "x y"),
    ],
)
def test_a_rule_sees_a_request_as_the_port_would_store_it(run, expression, given, seen):
    case = f"request: {{{given}}}, expect: [{{log: 'got {seen}'}}]"
    assert run(echo(expression), case) == (0, "1 passed, 0 failed\n", "")


def test_a_misspelt_expectation_is_judged_by_the_kinds_that_the_rule_writes(run):
    rules = hook("""context: {app: {get: {resource: deploy, namespace: web, name: shop}}},
        triggers: [{target: app, patch: {spec: {paused: true}}}]""")
    case = "request: {}, expect: [{patch: {sepc: null}, target: shop}]"
    assert "Deployment has no field sepc" in run(rules, case).stderr


@pytest.mark.parametrize("slip", [("Deployment", "deployment"), ("apps/v1", "v1")])
def test_a_lookup_of_a_misspelt_kind_is_an_error(run, slip):
    rules = hook("""context: {app: {get: {resource: deploy, namespace: web, name: shop}}},
        triggers: [{when: app, log: found}]""")
    finished = run(rules, f"request: {{}}, lookups: [{APP.replace(*slip)}], expect: nothing")
    assert finished.status == 2
    assert "did you mean Deployment in apps/v1?" in finished.stderr


def test_a_form_from_github_is_its_payload(run):
    rules = echo("request.body.a", auth="{github: {fromEnv: S}}")
    case = f"""request: {{body: {{payload: '{{"a": 1}}'}}, {FORM}}}, expect: [{{log: got 1}}]"""
    assert run(rules, case).status == 0


def test_a_request_is_laid_over_the_default_one(run):
    rules = echo("[request.body, request.headers.a, request.headers.b, request.query.k]")
    defaults = "request: {body: {x: 1, z: {k: 1}}, headers: {A: a, B: b}, query: {k: v}}"
    request = "request: {body: {x: null, z: {m: 2}}, headers: {a: c, b: null}}"
    seen = '[{"z":{"k":1,"m":2}},"c",null,"v"]'
    assert run(rules, f"{request}, expect: [{{log: 'got {seen}'}}]", defaults=defaults).status == 0


def test_a_request_that_the_port_would_not_store_fails_no_rule(run):
    when = "filter: {when: ['length(request.body.n) > `0`', request.body.ok]}"
    unwanted = "request: {body: {n_: 1}}, expect: nothing"
    wanted = "request: {body: {ok: true}}, expect: [{failed: length}]"
    assert run(hook(f"{when}, triggers: [{{log: x}}]"), unwanted, wanted).status == 0


def test_a_request_goes_to_the_rules_on_one_path(run):
    rules = hook() + hook("triggers: [{log: two}]", "two") + hook("triggers: [{log: b}]", "b", "/b")
    cases = (
        "request: {path: /push}, expect: [{log: hook}, {log: two}]",
        "request: {path: /b}, expect: [{log: b}]",
        "request: {}, rule: two, expect: [{log: two}]",
    )
    assert run(rules, *cases) == (0, "3 passed, 0 failed\n", "")


def test_a_schedule_with_no_object_gets_the_tick_that_is_due(run):
    cases = (
        "expect: [{log: 'at 2030-01-01T08:00:00Z'}]",
        "now: '2031-05-05T08:09:00Z', expect: [{log: 'at 2031-05-05T08:00:00Z'}]",
        "now: '2031-05-05T09:00:00Z', expect: [{log: x}]",
    )
    stdout = run(DAILY, *cases).stdout
    assert "daily: the next tick is at 2031-05-06T08:00:00Z\n\n2 passed, 1 failed" in stdout


def test_a_default_counts_only_for_the_rules_that_can_take_it(run):
    tick = "expect: [{log: 'at 2030-01-01T08:00:00Z'}]"
    cases = (
        "object: {}, expect: [{log: pod}]",
        "request: {}, expect: [{log: hook}]",
        "rule: hook, expect: [{log: hook}]",
        "event: ADD, expect: [{log: pod}]",
        f"rule: daily, {tick}",
        f"event: SCHEDULE, {tick}",
    )
    finished = run(PODS + hook() + DAILY, *cases, defaults=f"object: {POD}, request: {{}}")
    assert finished == (0, "6 passed, 0 failed\n", "")


@pytest.mark.parametrize(
    ("rules", "keys", "message"),
    [
        (hook(), f"object: {POD}", "`object` does not fit hook, which is a webhook"),
        (DAILY, f"object: {POD}", "does not fit daily, which is a schedule with no object"),
        (DAILY, "request: {}", "`request` does not fit daily"),
        (PODS, "request: {}", "`request` does not fit pods, which watches objects"),
        (PODS + hook(), f"request: {{}}, object: {POD}", "both `object` and `request`"),
        (PODS + hook(), f"object: {POD}, event: REQUEST", "an object has no REQUEST"),
        (PODS + hook(), "lookups: []", "has no `object` or `request`"),
        (hook() + DAILY, "lookups: []", "for a tick, add `event: SCHEDULE`"),
        (hook(), "request: {}, event: ADD", "the event of a request is REQUEST"),
        (DAILY, "event: ADD", "the event of a tick is SCHEDULE"),
        (hook(), "request: {}, oldObject: {}", "`oldObject` has no meaning for REQUEST"),
        (hook() + hook(name="b", path="/b"), "request: {}", "request.path to one of /push, /b"),
        (hook(), "request: {path: /b}", "none of the case's rules has this path"),
        (hook(), "request: {ref: main}", "unknown key `ref`"),
        (hook(), "request: {headers: {a: 1}}", "put it in quotes"),
        (hook(), "request: {headers: {'a b': c}}", "no header name"),
        (hook(), 'request: {headers: {a: "b\\nc"}}', "cannot hold a line break"),
        (hook(), f"request: {{body: {{a: 1}}, {FORM}}}", "a form holds only text"),
        (hook(), "request: {body: x, headers: {content-type: a/b+json}}", "the body is not JSON"),
        (
            PODS + hook(),
            "object: {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: a}}",
            "watches the kind ControllerRevision in apps/v1\n  fix: give an object of pods;",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_case_that_does_not_fit_its_rules_is_an_error(run, rules, keys, message):
    status, stdout, stderr = run(rules, f"{keys}, expect: nothing")
    assert (status, stdout, stderr.count("error:")) == (2, "", 1)
    assert message in stderr
