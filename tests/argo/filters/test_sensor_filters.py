import pytest

from tests.support.argo import (
    LOG,
    dependency,
    done,
    event_source,
    imported,
    old_dialect,
    refusal,
    sample_pod,
    sensor,
)

POD = sample_pod(
    labels={"app.kubernetes.io/name": "web", "size": "3", "1": "one"},
    annotations={"note": "it's a\\b", "code": "aGk=", "on": "True", "line": "7\n"},
    priority=7,
    hostNetwork=False,
    status={
        "phase": "Running",
        "conditions": [{"type": "Init", "status": "False"}, {"type": "Ready", "status": "True"}],
    },
)
MISSING = "body.spec.nodeName"
VARIABLES = {
    "phase": "body.status.phase",
    "priority": "body.spec.priority",
    "host": "body.spec.hostNetwork",
}


def manifests(filters, **keys):
    source = event_source(metadata={"team": "blue"})
    return source, sensor(LOG, dependency(filters=filters, **keys))


def fires(filters, **keys):
    return bool(done(imported(*manifests(filters, **keys)), POD))


def data(path, value, type="string", comparator="", **keys):
    return {"path": path, "type": type, "value": value.split(), "comparator": comparator, **keys}


def expr(text, **more):
    return {"expr": text, "fields": [{"name": k, "path": v} for k, v in (VARIABLES | more).items()]}


YES, NO, ERROR = data("type", "ADD"), data("type", "DELETE"), data(MISSING, "x")


@pytest.mark.parametrize(
    ("path", "type", "comparator", "matching", "other"),
    [
        ("body.status.phase", "string", "", "unn", "^unn"),
        ("body.status.phase", "string", "=", "Failed ^Running$", "Failed ^Run$"),
        ("body.status.phase", "string", "!=", "Running Failed", "Run ning"),
        (r"body.metadata.labels.app\.kubernetes\.io/name", "string", "", "web", "db"),
        ("body.metadata.labels.1", "string", "", "one", "two"),
        ("body.metadata.annotations.note", "string", "", r"'s.a\\", r"b\\"),
        ("body.spec.priority", "string", "", "^7$", "8"),
        ("body.spec.containers", "string", "", '"name":"main"', "side"),
        ("body.spec.containers.0.name", "string", "", "main", "side"),
        ("body.status.conditions.#.type", "string", "", "Ready", "True"),
        ('body.status.conditions.#(type=="Ready").status', "string", "", "True", "False"),
        ("body.status.conditions.#(type!=Ready)#.status", "string", "", "False", "True"),
        ("body.status.conditions.#", "number", "", "2", "1"),
        ("body.spec.priority", "number", ">", "6.5", "7"),
        ("body.spec.priority", "number", ">=", "7", "8"),
        ("body.spec.priority", "number", "<", "8", "7"),
        ("body.spec.priority", "number", "<=", "7", "-1"),
        ("body.spec.priority", "number", "!=", "0", "7"),
        ("body.metadata.labels.size", "number", "=", "2 3", "4"),
        ("body.status.phase", "number", "=", "0", "1"),  # Other text counts as zero.
        ("body.metadata.annotations.line", "number", "=", "0", "7"),
        ("body.spec.hostNetwork", "bool", "", "false", "true"),
        ("body.spec.priority", "bool", "", "T", "0"),
        ("body.metadata.annotations.on", "bool", "", "true", "false"),
        ("metadata.team", "string", "", "blue", "red"),
        ("resource", "string", "", "pods", "nodes"),
    ],
)
def test_data_filters(path, type, comparator, matching, other):
    assert fires({"data": [data(path, matching, type, comparator)]})
    assert not fires({"data": [data(path, other, type, comparator)]})


@pytest.mark.parametrize("path", [MISSING, "body.spec.overhead", "oldBody.spec.priority"])
@pytest.mark.parametrize(
    ("type", "comparator", "value"),
    [
        ("string", "=", ".* null"),
        ("string", "!=", "x ^x$"),
        ("number", "<", "5"),
        ("number", "!=", "0 5"),
        ("number", "=", "0"),
        ("bool", "", "false"),
    ],
)
def test_a_missing_path_never_matches(path, type, comparator, value):
    assert not fires({"data": [data(path, value, type, comparator)]})


def test_a_data_filter_may_have_a_template():
    path, decoded = "body.metadata.annotations.code", "{{ b64dec .Input }}"
    assert fires({"data": [data(path, "^hi$", template=decoded)]})
    assert not fires({"data": [data(path, "aGk", template=decoded)]})
    assert not fires({"data": [data(MISSING, "x", template='{{ default "x" .Input }}')]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('phase == "Running" && priority > 6', True),
        ("phase == 'Running' && priority > 7", False),
        ("priority == 7 || priority == 1 && host", True),
        ("(priority == 7 || priority == 1) && host", False),
        ("!host && [priority] >= -1", True),
        ("!(phase != 'Failed')", False),
        ("phase =~ 'unn' && phase !~ '^unn'", True),
        ("phase in ('Failed', 'Running')", True),
        ("priority in (1, 2)", False),
        ("priority == '7'", False),
        ("host == false", True),
        ("phase || priority == 7", False),  # To Argo, text is no boolean but an error.
        ("!(phase > 3)", False),
    ],
)
def test_expressions(text, expected):
    assert fires({"exprs": [expr(text)]}) is expected


@pytest.mark.parametrize("text", ["node != 'a'", "priority == 7", "node == 'a' || priority == 7"])
def test_an_expression_needs_all_of_its_fields(text):
    assert not fires({"exprs": [expr(text, node=MISSING)]})


def test_operators_within_a_group():
    assert not fires({"data": [YES, NO]})
    assert fires({"data": [ERROR, NO, YES], "dataLogicalOperator": "or"})
    assert not fires({"data": [ERROR, NO], "dataLogicalOperator": "or"})
    both = [expr("host"), expr("!host")]
    assert not fires({"exprs": both})
    assert fires({"exprs": both, "exprLogicalOperator": "or"})
    assert not fires({"exprs": both, "exprLogicalOperator": "or", "data": [NO]})


@pytest.mark.parametrize(
    ("entries", "joiner", "expected"),
    [
        ([NO], "and", True),
        ([NO, ERROR], "and", True),
        ([YES, ERROR], "and", False),
        ([ERROR, YES], "or", True),
        ([ERROR, NO], "or", False),
    ],
)
def test_an_error_in_one_group_outweighs_a_match_in_another(entries, joiner, expected):
    filters = {"exprs": [expr("!host")], "data": entries, "dataLogicalOperator": joiner}
    assert fires(filters, filtersLogicalOperator="or") is expected


def test_or_across_groups_needs_one_of_them():
    assert fires({"exprs": [expr("host")], "data": [YES]}, filtersLogicalOperator="or")
    assert not fires({"exprs": [expr("host")], "data": [NO]}, filtersLogicalOperator="or")


def test_a_context_that_every_event_has_is_no_condition():
    assert fires({"context": {"source": "source", "subject": "event", "id": "", "time": None}})


@pytest.mark.parametrize(("team", "expected"), [("blue", True), ("red", False)])
def test_a_filter_on_a_constant_of_the_source_is_still_imported(team, expected):
    assert fires({"data": [data("metadata.team", f"^{team}$")]}) is expected
    assert fires({"data": [data("metadata.team", f"^{team}$", comparator="!=")]}) is not expected
    assert fires({"exprs": [expr(f"team == '{team}'", team="metadata.team")]}) is expected


def test_the_old_dialect_searches_only_strings():
    def old(entry):
        return event_source(), *old_dialect(filters={"data": [entry]})

    assert done(imported(*old(data("body.status.phase", "Run"))), POD)
    assert not done(imported(*old(data("body.spec.priority", "7"))), POD)
    assert "comparator`" in refusal(*old(data("type", "x", comparator="!=")))


@pytest.mark.parametrize(
    ("filters", "named"),
    [
        ({"script": "return true"}, "filters.script`: Lua"),
        ({"context": {"source": "other"}}, "context.source`"),
        ({"data": [data("body.*.name", "x")]}, "data[0].path`"),
        ({"data": [data("body.kind|@tostr", "x")]}, "data[0].path`"),
        ({"data": [data("[body.kind,type]", "x")]}, "data[0].path`"),
        ({"data": [data("body.a.#(b>1).c", "x")]}, "data[0].path`"),
        ({"data": [data("status.phase", "x")]}, "never has this path"),
        ({"data": [data("type", "")]}, "data[0].value`"),
        ({"data": [data("type", "(")]}, "data[0].value[0]`"),
        ({"data": [data("type", "x", comparator=">")]}, "comparator`"),
        ({"data": [data("type", "many", "number")]}, "not a number"),
        ({"exprs": [expr("priority + 1 > 2")]}, "`+` has no translation"),
        ({"exprs": [expr("phase > '2026-01-01'")]}, "looks like a time"),
        ({"exprs": [expr("phase > '2Gi'")]}, "uses quantity"),
        ({"exprs": [expr("phase in ('Running')")]}, "one value"),
        ({"exprs": [expr("other == 1")]}, "none of its fields"),
        ({"exprs": [expr("(" * 3000)]}, "nested too deeply"),
        ({"exprs": [{"expr": "true"}]}, "exprs[0].fields`"),
    ],
)
def test_a_condition_with_no_translation_leaves_the_rule_out(filters, named):
    assert named in refusal(*manifests(filters))


@pytest.mark.parametrize("language", ["jq", "script"])
def test_a_transform_leaves_the_rule_out(language):
    assert f"transform.{language}`" in refusal(*manifests(None, transform={language: "."}))
