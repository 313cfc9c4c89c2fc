"""`eventrules test`: paths, mistakes in test files, and what it reports."""

from xml.etree import ElementTree

import jsonschema
import pytest
import yaml

from eventrules.offline.cases.schema import cases_schema
from tests.support.offline import run_offline

RULE = "{name: r, watch: {resource: pods}, filter: {prefix: a}, triggers: [{log: hello}]}"
HEAD = "defaults:\n  object: {apiVersion: v1, kind: Pod, metadata: {name: a}}\ncases:\n"
GOOD = HEAD + "- {name: good, expect: [{log: hello}]}\n"
MISSPELT = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, datta: {}}"


@pytest.mark.parametrize("paths", ["d", "d/e/r.yaml", "d/e/r.test.yaml", "d d/e/r.yaml ./d/e"])
def test_any_path_to_a_case_runs_it_once(tmp_path, paths):
    files = {"d/e/r.yaml": RULE, "d/e/r.test.yaml": GOOD, "d/untested.yaml": RULE}
    assert run_offline(tmp_path, f"test {paths}", files) == (0, "1 passed, 0 failed\n", "")


def test_a_case_sees_a_status_only_where_the_server_would_keep_it(tmp_path):
    def run(key):
        trigger = f"{{patch: {{status: {{message: m}}}}, {key}}}"
        case = "- {name: set, expect: [{patch: {status: {message: m}}}]}\n"
        files = {"r.yaml": RULE.replace("{log: hello}", trigger), "r.test.yaml": HEAD + case}
        return run_offline(tmp_path, "test r.yaml", files)

    assert (run("subresource: status").status, run("").status) == (0, 1)


@pytest.mark.parametrize(
    ("path", "files", "message"),
    [
        ("d", {"d/x.yaml": RULE}, "d: error: there are no cases here"),
        ("x.yaml", {"x.yaml": RULE}, "x.yaml: error: there are no cases here"),
        ("gone", {}, "gone: error: cannot be read"),
        ("x.test.yaml", {"x.test.yaml": GOOD}, "there is no x.yaml beside it"),
        ("x.yaml", {"x.yaml": RULE, "x.test.yaml": "# later\n"}, "there are no cases here"),
        ("x.yaml", {"x.yaml": RULE, "x.test.yaml": "cases: []"}, "`cases` is empty"),
        ("x.yaml", {"x.yaml": RULE, "x.test.yaml": "- name: a"}, "must be a map, not a list"),
        ("x.yaml", {"x.yaml": "name: x", "x.test.yaml": GOOD}, "x.yaml:1: error: the document"),
        ("x.yaml", {"x.yaml": RULE, "x.test.yaml": GOOD + "#" * 2**20}, "limit of 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_path_is_an_error_even_beside_a_good_one(tmp_path, path, files, message):
    files = files | {"r.yaml": RULE, "r.test.yaml": GOOD}
    status, stdout, stderr = run_offline(tmp_path, f"test r.yaml {path}", files)
    assert (status, stdout) == (2, "")
    assert message in stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "lacks the required key `expect`"),
        ("expect: null", "has no value"),
        ("expect: []", "is empty"),
        ("expect: {}", "expects nothing at all"),
        ("expect: [{rule: r}]", "expects nothing at all"),
        ("expect: none", "`nothing`"),
        ("expct: nothing", "did you mean `expect`?"),
        ("expect: [{pach: {}}]", "did you mean `patch`?"),
        ("expect: [{http: {bdy: 1}}]", "did you mean `body`?"),
        ("expect: [{patch: {}, log: x}]", "both `patch` and `log`"),
        ("expect: [{log: x, rule: other}]", "no rule of this name"),
        ("expect: nothing, rule: other", "no rule of this name"),
        ("expect: [{patch: {spec: {toleratons: []}}}]", "did you mean tolerations?"),
        ("expect: [{patch: {metadata: {lables: null}}, target: b}]", "did you mean labels?"),
        ("expect: nothing, object: {spec: {nodename: m}}", "did you mean nodeName?"),
        ("expect: nothing, oldObject: {labels: {a: b}}", "did you mean metadata.labels?"),
        (f"expect: nothing, lookups: [{MISSPELT}]", "did you mean data?"),
        ("expect: nothing, now: noon", "not a timestamp"),
        ("expect: nothing, event: UPDATE", "needs an `oldObject`"),
        ("expect: nothing, event: DELETE, oldObject: {}", "no meaning for DELETE"),
        ("expect: nothing, oldObject: {kind: Node}", "another kind"),
        ("expect: nothing, object: {metadata: null}", "no `metadata`"),
        ("expect: nothing, object: {metadata: {labels: {a: 1}}}", "is not text"),
        ("expect: nothing, lookups: [{kind: Pod, metadata: {name: b}}]", "no `apiVersion`"),
        ("expect: nothing, object: {apiVersion: v1, kind: Node, metadata: {name: a}}", "no rule w"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_a_fix(tmp_path, keys, message):
    files = {"r.yaml": RULE, "r.test.yaml": GOOD + f"- {{name: bad, {keys}}}\n"}
    status, stdout, stderr = run_offline(tmp_path, "test .", files)
    assert (status, stdout) == (2, "")
    assert stderr.startswith("r.test.yaml:5: error: ")
    assert message in stderr
    assert stderr.count("error:") == stderr.count("\n  fix: ") == 1


@pytest.mark.parametrize(("event", "fix"), [("UPDATE", "`oldObject`"), ("DELETE", "event: DELETE")])
def test_a_case_that_tries_no_rule_must_say_that_it_means_to(tmp_path, event, fix):
    rules = RULE.replace("pods}", f"pods, events: {event}}}")
    files = {"r.yaml": rules, "r.test.yaml": HEAD + "- {name: a, expect: nothing}"}
    status, _, stderr = run_offline(tmp_path, "test .", files)
    assert (status, "no rule is tried" in stderr, fix in stderr) == (2, True, True)
    files["r.test.yaml"] = HEAD + "- {name: a, event: ADD, expect: nothing}"
    assert run_offline(tmp_path, "test .", files).status == 0


def test_junit_does_not_take_a_rule_file_for_its_own(tmp_path):
    files = {"r.yaml": RULE, "r.test.yaml": GOOD, "s.yaml": RULE}
    assert run_offline(tmp_path, "test --junit s.yaml r.yaml", files).status == 2
    assert (tmp_path / "s.yaml").read_text() == RULE


def test_every_mistake_is_found_in_one_pass(tmp_path):
    cases = GOOD + "- {name: good, expect: nothing}\n- {name: other, now: x, expect: nothing}\n"
    files = {"r.yaml": RULE, "r.test.yaml": cases, "s.yaml": RULE, "s.test.yaml": "cases: 1"}
    lines = run_offline(tmp_path, "test .", files).stderr.splitlines()
    places = [line.partition(": error")[0] for line in lines if ": error" in line]
    assert places == ["r.test.yaml:5", "r.test.yaml:6", "s.test.yaml:1"]


def test_a_failure_says_why_the_rule_did_nothing_and_goes_into_junit(tmp_path):
    bad = '- {name: "<b> \\e[2J \\uffff", object: {metadata: {name: b}}, expect: {log: hello}}\n'
    files = {"r.yaml": RULE, "r.test.yaml": GOOD + bad}
    status, stdout, _ = run_offline(tmp_path, "test . -v --junit out/j.xml", files)
    assert status == 1
    assert stdout.splitlines() == [
        "ok   r.test.yaml:4: good",
        "FAIL r.test.yaml:5: <b> \\x1b[2J \uffff (- expected, + actual)",
        "  - - log: hello",
        "  + nothing",
        "  r: filter.prefix does not hold: a",
        "",
        "1 passed, 1 failed",
    ]
    (suite,) = ElementTree.parse(tmp_path / "out/j.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [len(case) for case in suite] == [0, 1]
    assert "+ nothing" in suite[1].find("failure").text


def test_a_junit_file_that_cannot_be_written_is_a_bad_call(tmp_path):
    files = {"r.yaml": RULE, "r.test.yaml": GOOD}
    status, _, stderr = run_offline(tmp_path, "test . --junit r.yaml/j.xml", files)
    assert status == 2
    assert "cannot write r.yaml/j.xml" in stderr


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ("expect: nothing, event: delete", True),
        ("expect: {evict: null, target: {name: a}}", True),
        ("expect: [{patch: {a: null}, target: a}, {refused: x}, {unchanged: create}]", True),
        ("expect: [{pach: {}}]", False),
        ("expect: []", False),
        ("now: x", False),
        ("expect: nothing, request: {body: [1], headers: {a: [b], c: null}, query: {k: v}}", True),
        ("expect: nothing, request: {ref: main}", False),
        ("expect: nothing, request: {headers: {a: 1}}", False),
    ],
)
def test_the_schema_judges_as_the_reader_does(keys, valid):
    validator = jsonschema.Draft7Validator(cases_schema())
    validator.check_schema(validator.schema)
    assert validator.is_valid(yaml.safe_load(HEAD + f"- {{name: a, {keys}}}")) is valid
